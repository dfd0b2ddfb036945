#include "core/places/jit_map.h"

#include "core/places/search.h"
#include "core/places/symbol_text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define MAX_JIT_MAP_SIZE MIB(1024)
#define TWO_NAMES "'%.100s' and '%.100s'"

static void read_map(struct image *image, struct symbols *symbols, const char *name)
{
    const char *path = search_jit_map(image->catalog, name);
    size_t size = 0;
    char *data = path ? os_read_file(path, MAX_JIT_MAP_SIZE, &size) : NULL;
    int failure = errno;
    if (path && !data && os_path_status(path).type == OS_REGULAR)
        catalog_warn(image->catalog, "%s gives no symbols: %s", name, strerror(failure));
    struct string text = {data, data ? size : 0};
    symbols_add_jit_map(symbols, text);
    if (text.size && !symbols->list.count)
        catalog_warn(image->catalog, "%s gives no symbols: %s", name,
                     symbol_text_fault(text, "no line has the form START SIZE NAME"));
    free(data);
}

void jit_add_symbols(struct image *image, struct image_symbols *symbols)
{
    char name[32];
    snprintf(name, sizeof name, "perf-%d.map", image->is.pid);
    if (!image_add_listed_symbols(image, symbols, name))
        read_map(image, &symbols->table, name);
    jit_separate_overlaps(&symbols->table);
}

static const char *name_of(const struct symbol *line)
{
    return line->name ? line->name : "";
}

/* 0 if both give the same name and offset to any address that they share. */
static int compare_functions(const struct symbol *a, const struct symbol *b)
{
    int order = compare_u64(symbol_start(a), symbol_start(b));
    return order ? order : strcmp(name_of(a), name_of(b));
}

static int compare_lines(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    int order = compare_functions(a, b);
    return order ? order : compare_u64(b->end, a->end);
}

/* Adds what lies from `start` to `end`, where no other line starts. Of the lines that start earlier,
 * `longest` reaches furthest and `second` next furthest. */
static void add_parts(struct symbols *symbols, const struct symbol *longest, const struct symbol *second,
                      uint64_t start, uint64_t end)
{
    struct symbol shared = {.address = start, .end = min_u64(second->end, end), .is_ambiguous = true};
    if (shared.address < shared.end) {
        shared.name = arena_format(&symbols->names, TWO_NAMES, name_of(longest), name_of(second));
        symbols->exhausted |= !shared.name || !ARRAY_PUSH(symbols->list, shared);
    }
    struct symbol own = {
        .address = max_u64(start, shared.end), .end = min_u64(longest->end, end), .name = longest->name};
    own.is_fragment = own.address != longest->address || own.end != longest->end;
    own.outer = (uint32_t)(own.address - longest->address);
    if (own.address < own.end && own.address - longest->address <= UINT32_MAX)
        symbols->exhausted |= !ARRAY_PUSH(symbols->list, own);
}

void jit_separate_overlaps(struct symbols *symbols)
{
    static const struct symbol none;
    ARRAY_SORT(symbols->list, compare_lines);
    __typeof__(symbols->list) lines = symbols->list;
    memset(&symbols->list, 0, sizeof symbols->list);
    const struct symbol *longest = &none, *second = &none;
    uint64_t done = 0;
    ARRAY_EACH (line, lines) {
        if (line->is_label || (line > lines.items && !compare_functions(line - 1, line)))
            continue;
        add_parts(symbols, longest, second, done, line->address);
        done = line->address;
        second = line->end > longest->end ? longest : line->end > second->end ? line : second;
        longest = line->end > longest->end ? line : longest;
    }
    add_parts(symbols, longest, second, done, UINT64_MAX);
    free(lines.items);
}

/* Each image has one warning. It names the lowest such address that was met, so that it does not depend on
 * the order in which threads decode. `other` is from the map of an ancestor, or NULL. */
static void tell_ambiguity(struct image *image, const struct symbol *symbol, const struct symbol *other)
{
    struct catalog *catalog = image->catalog;
    uint64_t address = max_u64(symbol->address, other ? other->address : 0);
    os_lock(&catalog->lock);
    if (!image->ambiguity_warning || address < image->lowest_ambiguity) {
        const char *names =
            other ? catalog_format(catalog, TWO_NAMES, symbol->name, other->name) : symbol->name;
        const char *warning = catalog_format(
            catalog,
            "perf-%d.map%s more than one function at some traced addresses, such as %s at 0x%" PRIx64
            ". A map has no times to tell which ran, so those addresses have no symbol; a jitdump file has "
            "times",
            image->is.pid, other ? " and the map of its parent process have" : " has", names ? names : "",
            address);
        if (warning && image->ambiguity_warning)
            catalog->warnings.items[image->ambiguity_warning - 1] = warning;
        else if (warning && catalog_allocated(catalog, ARRAY_PUSH(catalog->warnings, warning)))
            image->ambiguity_warning = catalog->warnings.count;
        image->lowest_ambiguity = address;
    }
    os_unlock(&catalog->lock);
}

struct symbol *jit_find_symbol(struct image *image, uint64_t address)
{
    struct symbol *found = NULL;
    for (struct image *each = image, *finder = NULL; each; each = each->is.parent) {
        struct symbol *symbol = symbols_find(&each->code_symbols.table, address);
        if (symbol && symbol->is_ambiguous) {
            tell_ambiguity(each, symbol, NULL);
            return NULL;
        }
        if (symbol && found && compare_functions(symbol, found)) {
            tell_ambiguity(finder, found, symbol);
            return NULL;
        }
        if (symbol) {
            found = symbol;
            finder = each;
        }
    }
    return found;
}
