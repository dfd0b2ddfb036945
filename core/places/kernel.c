#include "core/places/kernel.h"

#include "core/places/elf_symbols.h"
#include "core/places/file_index.h"
#include "core/places/search.h"
#include "core/places/spaces.h"
#include "core/places/symbol_text.h"

#include <errno.h>

#define MAX_KALLSYMS_SIZE MIB(256)

enum { LAST_SYMBOL_REACH = 8192, NOTE_BUILD_ID = 3 };

struct kernel {
    const char *kcore; /* or NULL */
    const char *kcore_kallsyms;
    struct segments kcore_segments;
    struct string kcore_module_lines; /* of its kallsyms; no data until they are read */

    bool has_looked;
    char *owned_text;
    struct string kallsyms;
    struct string module_lines; /* from the first line of a module */
    uint64_t anchor_address;    /* in kallsyms, which may be from another boot */

    bool has_exports;
    struct symbol_names exports;
};

/* 0 if the symbol is not there, or if its address was hidden from the reader. */
static uint64_t kallsyms_address(struct string text, const char *name)
{
    for (struct kallsyms_line line; kallsyms_next(&text, &line);) {
        if (name ? string_is(line.name, name) : line.address != 0)
            return line.address;
    }
    return 0;
}

static struct string read_kallsyms(const char *path, char **owned)
{
    size_t size = 0;
    *owned = path ? os_read_file(path, MAX_KALLSYMS_SIZE, &size) : NULL;
    return (struct string){*owned ? *owned : "", *owned ? size : 0};
}

static bool use_kcore(struct catalog *catalog, const char *directory, int size)
{
    struct kernel *kernel = catalog->kernel;
    kernel->kcore = catalog_format(catalog, "%.*s/kcore", size, directory);
    kernel->kcore_kallsyms = catalog_format(catalog, "%.*s/kallsyms", size, directory);
    if (kernel->kcore)
        catalog_allocated(catalog, segments_read(&kernel->kcore_segments, kernel->kcore));
    return kernel->kcore_segments.list.count;
}

/* The cache has a copy for each boot. Only one with the kernel at the recorded address will do. */
static bool try_cached_kcore(void *context, const char *path, const char *name)
{
    struct catalog *catalog = context;
    if (strcmp(name, "kallsyms") != 0)
        return true;
    const struct image *image = catalog->kernel_image;
    char *owned;
    bool fits = kallsyms_address(read_kallsyms(path, &owned), image->anchor) == image->is.base;
    free(owned);
    return !fits || !use_kcore(catalog, path, (int)(os_file_name(path) - path - 1));
}

void kernel_load(struct catalog *catalog)
{
    if (catalog->kernel)
        return;
    catalog->kernel = calloc(1, sizeof *catalog->kernel);
    if (!catalog_allocated(catalog, catalog->kernel))
        return;
    const char *directory = catalog->recording->directory;
    directory = directory ? catalog_format(catalog, "%s/kcore_dir", directory) : NULL;
    if (directory && use_kcore(catalog, directory, (int)strlen(directory)))
        return;
    const struct image *image = catalog->kernel_image;
    directory = image && image->anchor ? search_cache(catalog, "[kernel.kcore]", &image->is.id) : NULL;
    if (directory)
        os_list_directory(directory, true, try_cached_kcore, catalog);
}

static bool is_running_kernel(const struct build_id *id)
{
    size_t size = 0;
    char *data = os_read_file("/sys/kernel/notes", KIB(64), &size);
    bool matches = false;
    for (struct cursor notes = {.next = (const uint8_t *)data, .left = data ? size : 0}; notes.left;) {
        uint64_t name_size = cursor_u32(&notes), value_size = cursor_u32(&notes), type = cursor_u32(&notes);
        struct string name = cursor_padded_string(&notes, (name_size + 3) & ~UINT64_C(3));
        const uint8_t *value = cursor_take(&notes, (value_size + 3) & ~UINT64_C(3));
        if (value && type == NOTE_BUILD_ID && string_is(name, "GNU")) {
            struct build_id own = build_id_make(value, value_size);
            matches = build_id_equal(&own, id);
        }
    }
    free(data);
    return matches;
}

static const char *explain_empty_kallsyms(struct string text)
{
    struct kallsyms_line line;
    if (kallsyms_next(&(struct string){text.data, text.size}, &line))
        return "its addresses are all 0; copy /proc/kallsyms as root, with kernel.kptr_restrict below 2";
    return symbol_text_fault(text, "no line has the form ADDRESS TYPE NAME");
}

/* Takes a list if none was taken yet. One that is not known to be from the recorded boot must have the
 * anchor, to show how far the kernel has moved. */
static void try_kallsyms(struct catalog *catalog, const char *path, struct string text, bool needs_anchor)
{
    struct kernel *kernel = catalog->kernel;
    const struct image *image = catalog->kernel_image;
    if (kernel->kallsyms.size || !(path || text.size))
        return;
    char *owned = NULL;
    text = path ? read_kallsyms(path, &owned) : text;
    int failure = errno;
    uint64_t anchor = image && image->anchor ? kallsyms_address(text, image->anchor) : 0;
    if (!anchor && (needs_anchor || !kallsyms_address(text, NULL))) {
        if (path && path == catalog->recording->options.kallsyms)
            catalog_warn(catalog, "%s gives no symbols: %s", path,
                         owned ? explain_empty_kallsyms(text) : strerror(failure));
        free(owned);
        return;
    }
    kernel->owned_text = owned;
    kernel->kallsyms = text;
    kernel->module_lines = kallsyms_module_lines(text);
    kernel->anchor_address = anchor || !image ? anchor : image->is.base;
}

static void find_kallsyms(struct catalog *catalog)
{
    const struct string none = {"", 0};
    const struct image *image = catalog->kernel_image;
    if (catalog->kernel->has_looked)
        return;
    catalog->kernel->has_looked = true;
    try_kallsyms(catalog, catalog->recording->options.kallsyms, none, false);
    try_kallsyms(catalog, catalog->kernel->kcore_kallsyms, none, false);
    try_kallsyms(catalog, NULL, catalog->kallsyms, false);
    if (!image || !image->is.id.size)
        return;
    const char *cached = search_cache(catalog, NULL, &image->is.id);
    if (cached) {
        try_kallsyms(catalog, catalog_format(catalog, "%s/kallsyms", cached), none, true);
        try_kallsyms(catalog, cached, none, true);
    }
    if (!catalog->kernel->kallsyms.size)
        try_kallsyms(catalog, search_archived_kallsyms(catalog, &image->is.id), none, true);
    if (is_running_kernel(&image->is.id))
        try_kallsyms(catalog, "/proc/kallsyms", none, true);
}

static bool is_code(char type)
{
    return type == 't' || type == 'T' || type == 'w' || type == 'W';
}

static bool is_data(char type)
{
    return type && strchr("bBdDrRvV", type);
}

/* `module` is empty for the kernel proper, and NULL for every module. */
static bool add_kallsyms(struct symbols *symbols, struct string text, const char *module)
{
    for (struct kallsyms_line line; kallsyms_next(&text, &line);) {
        if ((module ? !string_is(line.module, module) : !line.module.size) || line.name.data[0] == '$' ||
            !line.address)
            continue;
        enum strength strength = (line.type | 0x20) == 'w' ? STRENGTH_WEAK
                                 : line.type < 'a'         ? STRENGTH_GLOBAL
                                                           : STRENGTH_LOCAL;
        bool is_wanted = symbols->kind == SYMBOLS_OF_CODE ? is_code(line.type) : is_data(line.type);
        line.name.size = is_wanted ? line.name.size : 0;
        symbols_add(symbols, line.name, line.address, 0, UINT64_MAX, strength);
    }
    return symbols->list.count;
}

static bool add_elf_symbols(struct image *image, struct image_symbols *symbols)
{
    Elf *elf = search_symbol_table(image);
    if (!elf)
        return false;
    symbols_add_elf(&symbols->table, elf, &image->placed_sections);
    symbols->base = image->is.base;
    if (image->anchor)
        elf_symbol_address(elf, image->anchor, &symbols->base);
    return symbols->table.list.count;
}

static void add_kernel_symbols(struct image *image, struct image_symbols *symbols)
{
    const struct td_open_options *options = &image->catalog->recording->options;
    const struct kernel *kernel = image->catalog->kernel;
    if (options->vmlinux && !options->kallsyms && add_elf_symbols(image, symbols))
        return;
    find_kallsyms(image->catalog);
    if (add_kallsyms(&symbols->table, kernel->kallsyms, "")) {
        symbols->base = image->anchor ? kernel->anchor_address : image->is.base;
        /* The kernel's mapping may run to the top of memory, but its last symbol does not. */
        uint64_t highest = 0, reach = symbols->table.kind == SYMBOLS_OF_CODE ? LAST_SYMBOL_REACH : 1;
        ARRAY_EACH (symbol, symbols->table.list)
            highest = max_u64(highest, symbol->address);
        symbols_add(&symbols->table, (struct string){"", 0}, add_saturating(highest, reach), 0, 0,
                    STRENGTH_WEAK);
    } else if (!add_elf_symbols(image, symbols)) {
        image_add_listed_symbols(image, symbols, KERNEL_NAME);
    }
}

/* Modules move by themselves from boot to boot, so kallsyms from another boot says nothing of them. */
static struct string module_kallsyms(struct catalog *catalog)
{
    find_kallsyms(catalog);
    const struct image *kernel = catalog->kernel_image;
    bool same_boot = !kernel || !kernel->anchor || catalog->kernel->anchor_address == kernel->is.base;
    return same_boot ? catalog->kernel->module_lines : (struct string){"", 0};
}

/* Whether kallsyms has a module where it was mapped. It may instead have been unloaded or loaded again
 * elsewhere, or the list be from another boot without KASLR. */
static bool lists_module(struct string text, const struct image *image)
{
    struct module_name module = module_name_of(image->is.name.data);
    for (struct kallsyms_line line; *module.text && !image->two_ids && kallsyms_next(&text, &line);) {
        if (string_is(line.module, module.text) && line.address - image->is.base < image->mapped_size)
            return true;
    }
    return false;
}

bool kernel_add_module_kallsyms(const struct image *image, struct symbols *symbols)
{
    if (!image->catalog->kernel)
        return false;
    struct string text = module_kallsyms(image->catalog);
    return lists_module(text, image) && add_kallsyms(symbols, text, module_name_of(image->is.name.data).text);
}

static void add_module_symbols(struct image *image, struct image_symbols *symbols)
{
    if (kernel_add_module_kallsyms(image, &symbols->table))
        symbols->base = image->is.base;
    else if (!(image->placed_sections.count && add_elf_symbols(image, symbols)))
        image_add_listed_symbols(image, symbols, image->is.name.data);
}

static void list_exports(struct catalog *catalog)
{
    struct symbol_names *exports = &catalog->kernel->exports;
    struct symbols of_modules = {0};
    add_kallsyms(&of_modules, module_kallsyms(catalog), NULL);
    catalog_allocated(catalog, symbol_names_add(exports, &of_modules, 0, false));
    symbols_free(&of_modules);
    struct image *image = catalog->kernel_image;
    if (!image)
        return;
    /* The image's own table has lost all but one name for each address. */
    struct image_symbols all = {0};
    add_kernel_symbols(image, &all);
    catalog_allocated(catalog, symbol_names_add(exports, &all.table, image->is.base - all.base, false));
    symbols_free(&all.table);
}

uint64_t kernel_export_address(struct catalog *catalog, const char *name)
{
    if (!catalog->kernel)
        return 0;
    if (!catalog->kernel->has_exports)
        list_exports(catalog);
    catalog->kernel->has_exports = true;
    return symbol_names_find(&catalog->kernel->exports, name);
}

void kernel_add_symbols(struct image *image, struct image_symbols *symbols)
{
    if (image->is.kind == IMAGE_KSYMBOL)
        symbols_add(&symbols->table, image->is.name, 0, 0, UINT64_MAX, STRENGTH_WEAK);
    else if (image->catalog->kernel && image->is.kind == IMAGE_MODULE)
        add_module_symbols(image, symbols);
    else if (image->catalog->kernel)
        add_kernel_symbols(image, symbols);
}

/* `base` is the address, among the segments', of the image's offset 0. */
static bool find_code(const char *path, const struct segments *segments, uint64_t base, uint64_t offset,
                      struct code_file *code)
{
    const struct segment *segment = segment_at_address(segments, base + offset);
    if (!segment)
        return false;
    uint64_t ahead = min_u64(base + offset - segment->address, offset);
    uint64_t skip = base + offset - ahead - segment->address;
    *code = (struct code_file){path, offset - ahead, segment->offset + skip, segment->size - skip};
    return true;
}

static struct string kcore_module_lines(struct catalog *catalog)
{
    struct string *lines = &catalog->kernel->kcore_module_lines;
    if (lines->data)
        return *lines;
    char *owned;
    *lines = kallsyms_module_lines(read_kallsyms(catalog->kernel->kcore_kallsyms, &owned));
    lines->data = arena_copy(&catalog->arena, lines->data, lines->size);
    free(owned);
    if (!catalog_allocated(catalog, lines->data))
        *lines = (struct string){"", 0};
    return *lines;
}

bool kernel_kcore_holds(const struct image *image)
{
    const struct kernel *kernel = image->catalog->kernel;
    if (!kernel || !kernel->kcore_segments.list.count)
        return false;
    /* perf also records parts of the kernel proper, such as entry trampolines, as it does modules. */
    const char *name = image->is.name.data;
    if (image->is.kind != IMAGE_MODULE || (*name != '[' && !strstr(name, ".ko")))
        return true;
    struct string lines = kcore_module_lines(image->catalog);
    return lines.size ? lists_module(lines, image)
                      : segment_at_address(&kernel->kcore_segments, image->is.base) != NULL;
}

bool kernel_code(const struct image *image, uint64_t offset, struct code_file *code)
{
    const struct kernel *kernel = image->catalog->kernel;
    if (image->is_in_kcore)
        return find_code(kernel->kcore, &kernel->kcore_segments, image->is.base, offset, code);
    if (image->is.kind == IMAGE_MODULE) {
        /* Each call that stays unknown splits the code, so there can be many parts. */
        size_t rank = ARRAY_RANK(image->relocated.list, address, image->is.base + offset);
        return rank && find_code(image->catalog->module_code_path,
                                 &(struct segments){{&image->relocated.list.items[rank - 1], 1, 1}},
                                 image->is.base, offset, code);
    }
    return image->is.kind == IMAGE_KERNEL &&
           find_code(image->path, &image->segments, image->link_base, offset, code);
}

bool kernel_given_extent(struct catalog *catalog, struct td_span *extent)
{
    *extent = (struct td_span){UINT64_MAX, 0};
    kernel_load(catalog);
    if (!catalog->kernel)
        return false;
    find_kallsyms(catalog);
    struct string text = catalog->kernel->kallsyms;
    for (struct kallsyms_line line; kallsyms_next(&text, &line);) {
        if (is_code(line.type) && line.address && !line.module.size)
            *extent = span_around(*extent, span_of(line.address, LAST_SYMBOL_REACH));
    }
    const char *vmlinux = catalog->recording->options.vmlinux;
    struct segments segments = {0};
    if (vmlinux && !extent->last)
        catalog_allocated(catalog, segments_read(&segments, vmlinux));
    ARRAY_EACH (segment, segments.list) {
        if (segment->address) /* per-CPU data is linked at 0 */
            *extent = span_around(*extent, span_of(segment->address, segment->size));
    }
    free(segments.list.items);
    return extent->last;
}

void kernel_free(struct kernel *kernel)
{
    if (!kernel)
        return;
    free(kernel->kcore_segments.list.items);
    free(kernel->owned_text);
    table_free(&kernel->exports.table);
    free(kernel);
}
