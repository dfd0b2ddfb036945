#include "core/places/symbols.h"

enum { MAX_MANGLED_SIZE = 4096, MAX_GROWTH = 1 << 20, MILESTONE_SPACING = 8 };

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
                 uint32_t strength)
{
    struct symbol symbol = {.address = address,
                            .end = size ? add_saturating(address, size) : limit,
                            .name = name.size ? arena_copy(&symbols->names, name.data, name.size) : NULL,
                            .strength = strength & INT32_MAX,
                            .is_label = !size};
    if ((name.size && !symbol.name) || !ARRAY_PUSH(symbols->list, symbol))
        symbols->exhausted = true;
}

/* By address, and there the best name first. */
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->address != b->address)
        return compare_u64(a->address, b->address);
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
        place = list[place - 1].outer;
    return place;
}

void symbols_finish(struct symbols *symbols)
{
    ARRAY_SORT(symbols->list, compare_symbols);
    struct symbol *list = symbols->list.items;
    size_t kept = 0;
    ARRAY_EACH (symbol, symbols->list) {
        struct symbol *last = kept ? &list[kept - 1] : NULL;
        if (last && last->address == symbol->address)
            continue;
        if (last && last->is_label)
            last->end = min_u64(last->end, symbol->address);
        symbol->outer = (uint32_t)holder(list, kept, symbol->address);
        if (symbol->name && !(symbol->is_label && symbol->outer))
            list[kept++] = *symbol;
    }
    symbols->list.count = kept;
    symbols->milestones.count = 0;
    for (size_t i = MILESTONE_SPACING; i < kept; i += MILESTONE_SPACING)
        symbols->exhausted |= !ARRAY_PUSH(symbols->milestones, list[i].address);
}

struct symbol *symbols_find(const struct symbols *symbols, uint64_t address)
{
    size_t first = MILESTONE_SPACING * array_rank(symbols->milestones.items, symbols->milestones.count,
                                                  sizeof(uint64_t), address);
    size_t rank = first, end = min_u64(first + MILESTONE_SPACING, symbols->list.count);
    for (size_t i = first; i < end; i++)
        rank += symbols->list.items[i].address <= address;
    size_t place = holder(symbols->list.items, rank, address);
    return place ? &symbols->list.items[place - 1] : NULL;
}

void symbols_free(struct symbols *symbols)
{
    free(symbols->list.items);
    free(symbols->milestones.items);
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
