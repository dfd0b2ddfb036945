#include "core/places/symbols.h"

#include "base/os.h"
#include "base/sort.h"

enum { MAX_MANGLED_SIZE = 4096, MAX_GROWTH = 1 << 20 };

// NOLINTNEXTLINE(bugprone-reserved-identifier): the C++ runtime has no C header
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

/* A name can refer to its own earlier parts, as in S3_ and T0_, and so spell out to an exponential size. */
static bool stays_small(const char *name)
{
    uint16_t uses[256] = {0};
    double growth = 1;
    for (const char *at = name; (at = strpbrk(at, "ST")); at++) {
        size_t size = strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
        if (size > 2 || at[1 + size] != '_')
            continue;
        uint16_t *count = &uses[table_hash(table_key_of(at, size + 1)) % COUNT_OF(uses)];
        ++*count;
        growth *= (*count + 1.0) / *count;
    }
    return growth <= MAX_GROWTH;
}

char *demangle(const char *name)
{
    int status;
    bool is_mangled = !strncmp(name, "_Z", 2) && strlen(name) <= MAX_MANGLED_SIZE;
    return is_mangled && stays_small(name) ? __cxa_demangle(name, NULL, NULL, &status) : NULL;
}

void symbols_add(struct symbols *symbols, struct string name, uint64_t address, uint64_t size, uint64_t limit,
                 enum strength strength)
{
    const char *copy = name.size ? arena_copy(&symbols->names, name.data, name.size) : NULL;
    symbols->exhausted |= symbols->names.exhausted;
    symbols_add_lasting(symbols, copy, address, size, limit, strength);
}

static bool sort_by_address(struct symbols *symbols)
{
    struct symbol *list = symbols->list.items;
    size_t count = symbols->list.count, sorted = 1;
    while (sorted < count && list[sorted - 1].address <= list[sorted].address)
        sorted++;
    if (sorted >= count)
        return true;
    struct symbol *spare = os_allocate_huge(count * sizeof *spare);
    if (!spare)
        return false;
    if (radix_sort(list, spare, count, sizeof *list) == list) {
        free(spare);
        return true;
    }
    free(list);
    symbols->list.items = spare;
    symbols->list.capacity = count;
    return true;
}

/* Of two at one address, the better name comes first. */
static int compare_aliases(const struct symbol *a, const struct symbol *b)
{
    if (!a->name || !b->name)
        return !a->name - !b->name;
    if (a->is_label != b->is_label)
        return a->is_label - b->is_label;
    if (a->strength != b->strength)
        return compare_u64(b->strength, a->strength);
    int order = compare_u64(strspn(a->name, "_"), strspn(b->name, "_"));
    order = order ? order : compare_u64(strlen(b->name), strlen(a->name));
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : compare_u64(b->end, a->end);
}

/* The index plus one of the innermost symbol that holds the address, looking outward from `place`. */
static size_t holder(const struct symbol *list, size_t place, uint64_t address)
{
    while (place && address >= list[place - 1].end)
        place = list[place - 1].is_fragment ? 0 : list[place - 1].outer;
    return place;
}

static size_t bucket_of(const struct symbols *symbols, uint64_t address)
{
    uint64_t distance = max_u64(address, symbols->bucket_base) - symbols->bucket_base;
    return min_u64(distance >> symbols->bucket_bits, symbols->last_bucket);
}

/* The buckets span all but the outermost few symbols, which can lie far from the rest, as a kernel's per-CPU
 * ones do. Those go in the first and the last. */
static bool make_buckets(struct symbols *symbols)
{
    const struct symbol *list = symbols->list.items;
    size_t count = symbols->list.count, outliers = count / 64;
    if (!count)
        return true;
    symbols->bucket_base = list[outliers].address;
    uint64_t extent = list[count - 1 - outliers].address - symbols->bucket_base;
    while (extent >> symbols->bucket_bits > count)
        symbols->bucket_bits++;
    symbols->last_bucket = extent >> symbols->bucket_bits;
    if (!(symbols->buckets = calloc(symbols->last_bucket + 2, sizeof *symbols->buckets)))
        return false;
    for (size_t i = 0; i < count; i++)
        symbols->buckets[bucket_of(symbols, list[i].address) + 1]++;
    for (size_t i = 0; i <= symbols->last_bucket; i++)
        symbols->buckets[i + 1] += symbols->buckets[i];
    return true;
}

void symbols_finish(struct symbols *symbols)
{
    symbols->exhausted |= symbols->list.count >= UINT32_MAX || !sort_by_address(symbols);
    struct symbol *list = symbols->list.items;
    size_t count = symbols->exhausted ? 0 : symbols->list.count, kept = 0;
    for (size_t next = 0; next < count;) {
        struct symbol *best = &list[next++];
        for (; next < count && list[next].address == best->address; next++)
            best = compare_aliases(&list[next], best) < 0 ? &list[next] : best;
        if (kept && list[kept - 1].is_label)
            list[kept - 1].end = min_u64(list[kept - 1].end, best->address);
        if (!best->is_fragment)
            best->outer = (uint32_t)holder(list, kept, best->address);
        if (best->name && !(best->is_label && best->outer))
            list[kept++] = *best;
    }
    symbols->list.count = kept;
    symbols->exhausted |= !make_buckets(symbols);
}

struct symbol *symbols_find(const struct symbols *symbols, uint64_t address)
{
    if (!symbols->buckets)
        return NULL;
    struct symbol *list = symbols->list.items;
    const uint32_t *bucket = &symbols->buckets[bucket_of(symbols, address)];
    size_t rank = bucket[0];
    if (bucket[1] > rank)
        rank += array_rank(&list[rank].address, bucket[1] - rank, sizeof *list, address);
    size_t place = holder(list, rank, address);
    return place ? &list[place - 1] : NULL;
}

void symbols_free(struct symbols *symbols)
{
    free(symbols->list.items);
    free(symbols->buckets);
    arena_free(&symbols->names);
    *symbols = (struct symbols){0};
}

struct named_address {
    struct table_key key;
    uint64_t address;
    bool is_ambiguous;
};

bool symbol_names_add(struct symbol_names *names, const struct symbols *symbols, uint64_t shift,
                      bool takes_locals)
{
    ARRAY_EACH (symbol, symbols->list) {
        if (!symbol->name || (symbol->strength == STRENGTH_LOCAL && !takes_locals))
            continue;
        struct named_address *entry =
            table_find_or_add(&names->table, sizeof *entry, table_key_of(symbol->name, strlen(symbol->name)));
        if (!entry)
            return false;
        entry->is_ambiguous |= entry->address && entry->address != symbol->address + shift;
        entry->address = symbol->address + shift;
    }
    return !symbols->exhausted;
}

uint64_t symbol_names_find(const struct symbol_names *names, const char *name)
{
    const struct named_address *entry =
        table_find(&names->table, sizeof *entry, table_key_of(name, strlen(name)));
    return entry && !entry->is_ambiguous ? entry->address : 0;
}
