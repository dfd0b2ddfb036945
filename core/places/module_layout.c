#include "core/places/module_layout.h"

#include "core/places/elf_symbols.h"
#include "core/places/kernel.h"

/* The symbols of one section disagree about its address, so this is not the file that was loaded. */
#define CONTRADICTED UINT64_MAX

/* Upper bounds for what Arm kernels add: a veneer for each relocation, ftrace's stubs, and alignment. */
enum { VENEER_SIZE = 16, MOST_SLACK = 256 };

static void state_address(struct section_addresses *stated, size_t index, uint64_t address)
{
    uint64_t before = section_address(stated, index);
    if (index < stated->list.count)
        stated->list.items[index] = before && before != address ? CONTRADICTED : address;
}

static void take_kallsyms(const struct image *image, Elf *elf, struct section_addresses *stated)
{
    uint64_t thumb_bit = image->facts->machine == EM_ARM;
    struct symbols symbols = {0};
    struct symbol_names names = {0};
    kernel_add_module_kallsyms(image, &symbols);
    catalog_allocated(image->catalog, symbol_names_add(&names, &symbols, 0, true));
    for (struct symbol_walk walk = {.elf = elf}; names.table.count && elf_next_symbol(&walk);) {
        uint64_t address = symbol_names_find(&names, walk.name);
        if (address && GELF_ST_TYPE(walk.symbol.st_info) == STT_FUNC)
            state_address(stated, walk.symbol.st_shndx,
                          (address & ~thumb_bit) - (walk.symbol.st_value & ~thumb_bit));
    }
    table_free(&names.table);
    symbols_free(&symbols);
}

/* simpleperf stores where one symbol of .text lay, or two zeros if it could not tell. */
static void take_listed_offset(const struct image *image, Elf *elf, struct section_addresses *stated)
{
    const struct description *description = catalog_description(image->catalog, image->is.name.data);
    const struct listed_file *file = description && description->is_listed ? &description->listed : NULL;
    GElf_Shdr header;
    size_t text = elf_ndxscn(elf_find_section(elf, ".text", &header));
    if (file && file->has_lowest_offset && (file->lowest_offset || file->lowest_address) &&
        !section_address(stated, text))
        state_address(stated, text, image->is.base + file->lowest_offset - file->lowest_address);
}

/* A kernel that cannot unload modules frees their exit code too. */
static bool keeps_exit_code(Elf *elf)
{
    GElf_Shdr header;
    Elf_Data *info = elf_getdata(elf_find_section(elf, ".modinfo", &header), NULL);
    return !info || !info->d_buf || !memmem(info->d_buf, info->d_size, "vermagic=", 9) ||
           memmem(info->d_buf, info->d_size, "mod_unload", 10);
}

static uint64_t most_veneer_bytes(Elf *elf)
{
    uint64_t count = 1;
    for (struct relocation_walk walk = {.elf = elf, .target_flags = SHF_ALLOC | SHF_EXECINSTR};
         elf_next_relocation(&walk);)
        count++;
    return count * VENEER_SIZE;
}

static uint64_t align_up(uint64_t offset, uint64_t alignment)
{
    return alignment > 1 ? add_saturating(offset, alignment - 1) / alignment * alignment : offset;
}

static void place(struct image *image, struct table_key key, Elf *elf, const GElf_Shdr *header,
                  uint64_t address)
{
    uint64_t file_size = image->facts->size;
    if (header->sh_type == SHT_NOBITS || header->sh_offset > file_size ||
        header->sh_size > file_size - header->sh_offset)
        return;
    struct placed_section *placed = table_find_or_add(&image->placed_sections, sizeof *placed, key);
    struct segment segment = {address, header->sh_offset, header->sh_size, true};
    catalog_allocated(image->catalog, placed && ARRAY_PUSH(image->segments.list, segment));
    if (!placed)
        return;
    placed->address = address;
    if (!image->text_size && elf_section_is(elf, header, ".text")) {
        image->text_address = address;
        image->text_size = header->sh_size;
    }
}

static void place_sections(struct image *image, Elf *elf, const struct section_addresses *stated)
{
    bool is_arm = image->facts->machine == EM_AARCH64 || image->facts->machine == EM_ARM;
    bool keeps_exit = keeps_exit_code(elf);
    uint64_t veneer_bytes = is_arm ? most_veneer_bytes(elf) : 0;
    struct td_span next = {0, 0}; /* the offsets at which the next section may start */
    struct table seen = {0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf_next_section(elf, &section, &header);) {
        if (!(header.sh_flags & SHF_EXECINSTR))
            continue;
        struct table_key key = section_key(&seen, elf, &header);
        const char *name = elf_section_name(elf, &header);
        if (!(header.sh_flags & SHF_ALLOC) || !strncmp(name, ".init", 5) ||
            (!keeps_exit && !strncmp(name, ".exit", 5)))
            continue;
        uint64_t address = section_address(stated, elf_ndxscn(section));
        if (address == CONTRADICTED || (address && address < add_saturating(image->is.base, next.first))) {
            catalog_warn(image->catalog,
                         "%s is not the module that was loaded: its %s does not fit the recorded symbols",
                         image->origin, name);
            break;
        }
        next = address ? (struct td_span){address - image->is.base, address - image->is.base}
                       : (struct td_span){align_up(next.first, header.sh_addralign),
                                          align_up(next.last, header.sh_addralign)};
        bool is_plt = !strcmp(name, ".plt");
        bool grows = is_arm && (is_plt || !strcmp(name, ".text.ftrace_trampoline"));
        if (next.first == next.last && !grows)
            place(image, key, elf, &header, image->is.base + next.first);
        else if (!strcmp(name, ".text") && header.sh_size)
            catalog_warn(image->catalog,
                         "nothing says where the .text of %s lay; give the kallsyms of the recorded boot",
                         image->origin);
        uint64_t growth = grows ? MOST_SLACK + (is_plt ? veneer_bytes : 0) : 0;
        next.first = add_saturating(next.first, header.sh_size);
        next.last = add_saturating(add_saturating(next.last, header.sh_size), growth);
    }
    table_free(&seen);
}

void module_lay_out(struct image *image)
{
    struct elf_file file;
    if (image->facts->type != ET_REL || !elf_file_open(&file, image->path))
        return;
    struct section_addresses stated = {0};
    catalog_allocated(image->catalog, section_addresses_read(&stated, file.elf, &(struct table){0}));
    take_kallsyms(image, file.elf, &stated);
    take_listed_offset(image, file.elf, &stated);
    place_sections(image, file.elf, &stated);
    free(stated.list.items);
    elf_file_close(&file);
}
