#include "core/places/listing.h"
#include "core/model/error.h"

#include "core/places/elf_symbols.h"
#include "core/places/search.h"

#include <tracedump/code.h>

static size_t read_code(const struct code_file *source, uint64_t offset, void *code, size_t size)
{
    int file = os_open_regular(source->path);
    if (file < 0)
        return 0;
    uint64_t into = offset - source->address;
    int64_t got = os_read_at(file, code, min_u64(size, source->size - into), source->file_offset + into);
    os_close(file);
    return got > 0 ? (size_t)got : 0;
}

size_t td_image_read(const struct td_image *image, uint64_t dso_offset, void *code, size_t size)
{
    struct code_file source;
    return image_code(image_of(image), dso_offset, &source) ? read_code(&source, dso_offset, code, size) : 0;
}

/* NULL unless the image is a module whose file has the offset. */
static const struct segment *module_section(struct image *image, uint64_t offset)
{
    image_load(image, STAGE_FILE);
    return image->is.kind == IMAGE_MODULE ? segment_at_address(&image->segments, image->is.base + offset)
                                          : NULL;
}

size_t image_read_unrelocated(struct image *image, uint64_t offset, void *code, size_t size)
{
    const struct segment *section = module_section(image, offset);
    if (!section)
        return td_image_read(&image->shown, offset, code, size);
    struct code_file source = {image->path, section->address - image->is.base, section->offset,
                               section->size};
    return read_code(&source, offset, code, size);
}

uint64_t image_listed_address(struct image *image, uint64_t offset)
{
    const struct segment *section = module_section(image, offset);
    uint64_t address;
    if (section)
        return image->is.base + offset - section->address;
    if (td_image_address(&image->shown, offset, &address))
        return address;
    return image->is.kind >= IMAGE_KERNEL ? image->is.base + offset : offset;
}

/* The lock must be held. */
static void load_markers(struct image *image)
{
    Elf *table = search_symbol_table(image), *own = table ? NULL : elf_read_symbols(image->path);
    struct symbols found = {.kind = SYMBOLS_OF_MARKERS};
    symbols_add_elf(&found, table ? table : own, &image->placed_sections);
    symbols_finish(&found);
    image->markers = arena_alloc(&image->catalog->arena, (found.list.count + 1) * sizeof *image->markers);
    catalog_allocated(image->catalog, image->markers && !found.exhausted);
    if (image->markers) {
        ARRAY_EACH (symbol, found.list)
            image->markers[image->marker_count++] = (struct marker){symbol->address, symbol->name[1]};
    }
    symbols_free(&found);
    elf_end(own);
}

int image_arm_marker(struct image *image, uint64_t offset, uint64_t *reach)
{
    uint64_t address =
        module_section(image, offset) ? image->is.base + offset : image_listed_address(image, offset);
    os_lock(&image->catalog->lock);
    if (image->path && !image->markers)
        load_markers(image);
    os_unlock(&image->catalog->lock);
    if (!image->marker_count)
        return 0;
    size_t rank = array_rank(&image->markers->address, image->marker_count, sizeof *image->markers, address);
    if (rank < image->marker_count)
        *reach = min_u64(*reach, image->markers[rank].address - address);
    return rank ? image->markers[rank - 1].letter : 0;
}

bool td_image_function_sized(const struct td_image *shown, uint64_t dso_offset, struct td_function *function,
                             size_t size)
{
    struct image *image = image_of(shown);
    uint64_t address;
    struct symbol *symbol = image_find_symbol(image, dso_offset, &address);
    const struct td_text *name = symbol ? image_spell_symbol(image, symbol) : NULL;
    if (!name)
        return false;
    uint64_t into = min_u64(address - symbol_start(symbol), dso_offset);
    bool has_end = symbol->end != UINT64_MAX && !symbol->is_fragment;
    const struct td_function found = {name, symbol->name, dso_offset - into,
                                      has_end ? into + (symbol->end - address) : 0};
    fill_sized(function, size, &found, sizeof found);
    return true;
}

bool td_image_next_function_sized(const struct td_image *shown, size_t *position,
                                  struct td_function *function, size_t size)
{
    struct image *image = image_of(shown);
    image_load(image, STAGE_SYMBOLS);
    const struct image_symbols *symbols = &image->code_symbols;
    while (*position < symbols->table.list.count) {
        const struct symbol *symbol = &symbols->table.list.items[(*position)++];
        uint64_t address = symbol->address;
        if (symbol->is_ambiguous || symbol_start(symbol) != address)
            continue;
        const struct segment *segment =
            symbols->are_linked ? segment_at_address(&image->segments, address) : NULL;
        uint64_t offset = segment ? segment->offset + (address - segment->address) : address - symbols->base;
        if ((segment || !symbols->are_linked) && td_image_function_sized(shown, offset, function, size))
            return true;
    }
    return false;
}

bool td_image_line_sized(const struct td_image *image, uint64_t dso_offset, uint32_t flags,
                         struct td_source_line *line, size_t size)
{
    struct source_texts texts =
        image_source(image_of(image), dso_offset, NULL, flags | TD_SELECT_NO_INLINE_FRAMES);
    if (!texts.source)
        return false;
    const char *end = texts.source->data + texts.source->size;
    const char *colon = memrchr(texts.source->data, ':', texts.source->size);
    struct td_source_line found = {texts.source, texts.file, 0};
    for (const char *digit = colon ? colon + 1 : end; digit < end; digit++)
        found.number = 10 * found.number + (uint32_t)(*digit - '0');
    fill_sized(line, size, &found, sizeof found);
    return true;
}
