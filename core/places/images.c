#include "core/places/images.h"

#include "core/places/elf_symbols.h"
#include "core/places/jit_map.h"
#include "core/places/kernel.h"
#include "core/places/module_code.h"
#include "core/places/module_layout.h"
#include "core/places/search.h"

static bool is_in_kernel(const struct image *image)
{
    return image->is.kind >= IMAGE_KERNEL;
}

static const char *explain_want_of_code(struct image *image, const struct finding *found)
{
    const char *name = image->is.name.data, *id = image->shown.build_id;
    if (image->is.kind == IMAGE_ANONYMOUS || image->is.kind == IMAGE_KSYMBOL)
        return catalog_format(image->catalog, "%s holds generated code, which no file has", name);
    if (image->two_ids)
        return image->two_ids;
    const char *fault = !found->path ? "was not found"
                        : image->is.kind == IMAGE_MODULE
                            ? "leaves some code open, such as a call whose target no symbol gives"
                            : "has no code at a traced address";
    const char *aside = found->path ? NULL : found->passed_over;
    return catalog_format(image->catalog, "%s (%s%s) %s%s%s", name, id ? "build-id " : "no build-id recorded",
                          id ? id : "", fault, aside ? "; " : "", aside ? aside : "");
}

static void load_file(struct image *image)
{
    struct catalog *catalog = image->catalog;
    struct finding found = search_binary(image, CONTENT_CODE);
    const char *words = explain_want_of_code(image, &found);
    image->want_of_code = words ? words : "code is missing";
    image->has_namesake = found.passed_over;
    if (image->two_ids)
        catalog_warn(catalog, "%s", image->two_ids);
    if (!found.path)
        return;
    image->path = found.path;
    image->origin = found.origin;
    image->facts = found.facts;
    if (image->is.kind == IMAGE_MODULE)
        module_lay_out(image);
    else
        catalog_allocated(catalog, segments_read(&image->segments, found.path));
    image->link_base = image->is.base;
    if (image->anchor)
        elf_symbol_address(search_symbol_table(image), image->anchor, &image->link_base);
}

static void read_own_symbols(struct image *image)
{
    struct td_error error = {0};
    if (!(image->facts->contents & CONTENT_SYMBOLS))
        image->dynamic_symbols = elf_read_symbols(image->path);
    if (!image->symbol_table)
        image->debugdata = elf_read_debugdata(image->path, &error);
    if (error.status != TD_OK)
        catalog_warn(image->catalog, "the symbols in the .gnu_debugdata of %s cannot be read: %s",
                     image->origin, error.message);
    image->has_read_own_symbols = true;
}

static void add_file_symbols(struct image *image, struct image_symbols *symbols)
{
    /* Only the binary itself can turn an offset into the address that a debug file has. */
    Elf *table = image->path ? search_symbol_table(image) : NULL;
    bool are_listed = !table && image_add_listed_symbols(image, symbols, image->is.name.data);
    symbols->are_linked = !are_listed || image->segments.list.count;
    if (image->path && !image->has_read_own_symbols)
        read_own_symbols(image);
    symbols_add_elf(&symbols->table, table, &image->placed_sections);
    symbols_add_elf(&symbols->table, image->dynamic_symbols, &image->placed_sections);
    symbols_add_elf(&symbols->table, image->debugdata, &image->placed_sections);
}

static void load_symbols(struct image *image, struct image_symbols *symbols, enum symbol_kind kind)
{
    symbols->table.kind = kind;
    if (is_in_kernel(image))
        kernel_add_symbols(image, symbols);
    else if (image->is.kind == IMAGE_ANONYMOUS)
        jit_add_symbols(image, symbols);
    else
        add_file_symbols(image, symbols);
    symbols_finish(&symbols->table);
    catalog_allocated(image->catalog, !symbols->table.exhausted);
}

void image_load(struct image *image, enum image_stage stage)
{
    if (LIKELY(atomic_load_explicit(&image->stages, memory_order_acquire) & stage))
        return;
    os_lock(&image->catalog->lock);
    unsigned due = (stage | STAGE_FILE) & ~image->stages;
    if (due & STAGE_FILE) {
        if (is_in_kernel(image)) {
            kernel_load(image->catalog);
            image->is_in_kcore = kernel_kcore_holds(image);
        }
        load_file(image);
    }
    if (due & STAGE_SYMBOLS)
        load_symbols(image, &image->code_symbols, SYMBOLS_OF_CODE);
    if (due & STAGE_DATA_SYMBOLS) {
        load_symbols(image, &image->data_symbols, SYMBOLS_OF_DATA);
        if (image->path)
            catalog_allocated(image->catalog, segments_read_memory(&image->memory, image->path));
    }
    if (due & STAGE_LINES && image->segments.list.count)
        image->lines = lines_open(image);
    if (due & STAGE_UNWIND_TABLES && image->path)
        catalog_allocated(image->catalog, unwind_tables_read(&image->unwind_tables, image->path));
    if (due & STAGE_MODULE_CODE)
        module_relocate(image);
    image->stages |= due;
    os_unlock(&image->catalog->lock);
}

bool image_code(struct image *image, uint64_t offset, struct code_file *code)
{
    image_load(image, STAGE_FILE);
    if (image->is.kind == IMAGE_MODULE && image->path && !image->is_in_kcore) {
        if (image->catalog->kernel_image)
            image_load(image->catalog->kernel_image, STAGE_FILE);
        image_load(image, STAGE_MODULE_CODE);
    }
    if (is_in_kernel(image))
        return kernel_code(image, offset, code);
    if (!image->path || offset >= image->facts->size)
        return false;
    *code = (struct code_file){image->path, 0, 0, image->facts->size};
    return true;
}

uint64_t image_gap_size(struct image *image, uint64_t offset)
{
    enum { PAGE = 4096 };
    uint64_t address = image->is.base + offset;
    if (!(image->stages & STAGE_MODULE_CODE))
        return image->path ? PAGE - address % PAGE : 0; /* a later segment of the file may have code */
    size_t rank = ARRAY_RANK(image->relocated.list, address, address);
    return rank < image->relocated.list.count ? image->relocated.list.items[rank].address - address : 0;
}

bool image_may_run(struct image *image, uint64_t offset, struct td_span *alike)
{
    if (image->is.kind > IMAGE_VDSO)
        return true;
    image_load(image, STAGE_FILE);
    if (!image->path || !image->facts->code.last)
        return true;
    struct td_span code = image->facts->code;
    struct td_span part = offset < code.first  ? (struct td_span){0, code.first - 1}
                          : offset > code.last ? (struct td_span){code.last + 1, UINT64_MAX}
                                               : code;
    *alike = (struct td_span){max_u64(alike->first, part.first), min_u64(alike->last, part.last)};
    return offset >= code.first && offset <= code.last;
}

enum entry_point image_entry_point(struct image *image, uint64_t offset)
{
    if (image->is.kind != IMAGE_FILE)
        return ENTRY_POSSIBLE;
    image_load(image, STAGE_FILE);
    if (image->path && !image->facts->is_elf)
        return ENTRY_IN_FLAT_CODE;
    const struct segment *segment = image->path ? segment_at_offset(&image->segments, offset) : NULL;
    return segment && segment->address + (offset - segment->offset) != image->facts->entry ? ENTRY_RULED_OUT
                                                                                           : ENTRY_POSSIBLE;
}

bool image_code_is_assumed(struct image *image)
{
    if (!is_in_kernel(image))
        return false;
    image_load(image, STAGE_FILE);
    return !image->is_in_kcore;
}

const char *td_image_path(const struct td_image *image)
{
    image_load(image_of(image), STAGE_FILE);
    return image_of(image)->path;
}

const char *td_image_origin(const struct td_image *image)
{
    image_load(image_of(image), STAGE_FILE);
    return image_of(image)->origin;
}

/* The address that symbols and lines go by. The file stage must be loaded. */
static bool linked_address(const struct image *image, uint64_t offset, uint64_t *address)
{
    if (is_in_kernel(image)) {
        *address = image->link_base + offset;
        return image->path;
    }
    const struct segment *segment = segment_at_offset(&image->segments, offset);
    if (segment)
        *address = segment->address + (offset - segment->offset);
    return segment;
}

bool td_image_address(const struct td_image *shown, uint64_t dso_offset, uint64_t *address)
{
    struct image *image = image_of(shown);
    image_load(image, STAGE_FILE);
    uint64_t linked;
    if (!linked_address(image, dso_offset, &linked))
        return false;
    if (image->is.kind == IMAGE_MODULE && linked - image->text_address >= image->text_size)
        return false;
    *address = linked - image->text_address;
    return true;
}

bool td_image_file_offset(const struct td_image *shown, uint64_t dso_offset, uint64_t *file_offset)
{
    struct image *image = image_of(shown);
    image_load(image, STAGE_FILE);
    if (!is_in_kernel(image)) {
        *file_offset = dso_offset;
        return image->is.kind != IMAGE_ANONYMOUS;
    }
    uint64_t address = image->link_base + dso_offset;
    const struct segment *segment = segment_at_address(&image->segments, address);
    if (segment)
        *file_offset = segment->offset + (address - segment->address);
    return segment;
}

const char *image_want_of_code(struct image *image)
{
    image_load(image, STAGE_FILE);
    return image->want_of_code;
}

const struct td_text *image_spell_symbol(struct image *image, struct symbol *symbol)
{
    const struct td_text *shown = atomic_load_explicit(&symbol->shown, memory_order_acquire);
    if (UNLIKELY(!shown)) {
        char *plain = demangle(symbol->name);
        const char *name = plain ? plain : symbol->name;
        os_lock(&image->catalog->lock);
        symbol->shown = shown = catalog_intern(image->catalog, (struct string){name, strlen(name)});
        os_unlock(&image->catalog->lock);
        free(plain);
    }
    return shown;
}

struct symbol *image_find_symbol(struct image *image, uint64_t offset, uint64_t *address)
{
    image_load(image, STAGE_SYMBOLS);
    *address = offset + image->code_symbols.base;
    if (image->is.kind == IMAGE_ANONYMOUS)
        return jit_find_symbol(image, *address);
    if (image->code_symbols.are_linked && !linked_address(image, offset, address))
        return NULL;
    return symbols_find(&image->code_symbols.table, *address);
}

static const struct td_text *name_with_offset(struct image *image, struct symbol *symbol, uint64_t address,
                                              uint64_t *symbol_offset)
{
    if (!symbol)
        return NULL;
    *symbol_offset = address - symbol_start(symbol);
    return image_spell_symbol(image, symbol);
}

const struct td_text *image_symbol(struct image *image, uint64_t offset, uint64_t *symbol_offset)
{
    uint64_t address;
    struct symbol *symbol = image_find_symbol(image, offset, &address);
    return name_with_offset(image, symbol, address, symbol_offset);
}

const struct td_text *image_data_symbol(struct image *image, uint64_t address, uint64_t *symbol_offset)
{
    return name_with_offset(image, symbols_find(&image->data_symbols.table, address), address, symbol_offset);
}

struct image *image_after_fork(struct image *image, int32_t child_pid)
{
    struct image_identity identity = {
        .kind = IMAGE_ANONYMOUS, .name = image->is.name, .pid = child_pid, .parent = image};
    os_lock(&image->catalog->lock);
    struct image *child = catalog_image(image->catalog, identity);
    os_unlock(&image->catalog->lock);
    image_load(image, STAGE_SYMBOLS);
    if (child)
        image_load(child, STAGE_SYMBOLS);
    return child && child->code_symbols.table.list.count ? child : image;
}

bool image_starts_program(struct image *image, uint64_t offset)
{
    uint64_t address;
    image_load(image, STAGE_FILE);
    return !is_in_kernel(image) && image->path && image->facts->is_elf && image->facts->entry &&
           linked_address(image, offset, &address) &&
           address == (image->facts->entry & (image->facts->machine == EM_ARM ? ~BIT(0) : UINT64_MAX));
}

bool image_landing_pad(struct image *image, uint64_t call_offset, uint64_t *pad_offset)
{
    uint64_t call, pad;
    image_load(image, STAGE_UNWIND_TABLES);
    if (!linked_address(image, call_offset, &call) ||
        !(pad = unwind_tables_find_landing_pad(&image->unwind_tables, call)))
        return false;
    *pad_offset = call_offset + (pad - call);
    return true;
}

const struct unwind_range *image_unwind_range(struct image *image, uint64_t offset, uint64_t *range_offset)
{
    uint64_t address;
    if (is_in_kernel(image))
        return NULL;
    image_load(image, STAGE_UNWIND_TABLES);
    const struct unwind_range *range = linked_address(image, offset, &address)
                                           ? unwind_tables_find_range(&image->unwind_tables, address)
                                           : NULL;
    if (range)
        *range_offset = address - range->begin;
    return range;
}

size_t image_inlined_calls(struct image *image, uint64_t offset, struct inlined_call *calls, size_t most)
{
    image_load(image, STAGE_LINES);
    uint64_t address;
    if (!image->lines || !linked_address(image, offset, &address))
        return 0;
    os_lock(&image->catalog->lock);
    size_t count = lines_find_calls(image->lines, address, calls, most);
    os_unlock(&image->catalog->lock);
    return count;
}

struct source_texts image_source(struct image *image, uint64_t offset, const struct td_text *symbol,
                                 uint32_t flags)
{
    image_load(image, STAGE_LINES);
    uint64_t address;
    if (!image->lines || !linked_address(image, offset, &address))
        return (struct source_texts){0};
    os_lock(&image->catalog->lock);
    struct source_texts texts = lines_find(image->lines, address, symbol, flags);
    os_unlock(&image->catalog->lock);
    return texts;
}

void images_free(struct catalog *catalog)
{
    TABLE_EACH (struct image_entry, entry, catalog->images) {
        if (!entry->image)
            continue;
        free(entry->image->segments.list.items);
        free(entry->image->relocated.list.items);
        table_free(&entry->image->placed_sections);
        free(entry->image->memory.list.items);
        free(entry->image->members.items);
        symbols_free(&entry->image->code_symbols.table);
        symbols_free(&entry->image->data_symbols.table);
        elf_end(entry->image->symbol_table);
        elf_end(entry->image->dynamic_symbols);
        elf_end(entry->image->debugdata);
        unwind_tables_free(&entry->image->unwind_tables);
        lines_close(entry->image->lines);
    }
    if (catalog->patch_file >= 0)
        os_close(catalog->patch_file);
    if (catalog->own_vdso >= 0)
        os_close(catalog->own_vdso);
    if (catalog->module_code >= 0)
        os_close(catalog->module_code);
    td_file_index_free(catalog->own_files);
    free(catalog->warnings.items);
    kernel_free(catalog->kernel);
    table_free(&catalog->images);
    table_free(&catalog->descriptions);
    table_free(&catalog->texts);
    arena_free(&catalog->arena);
}
