#include "program.h"

#include "arguments.h"
#include "constants.h"
#include "container.h"
#include "feature_sections.h"
#include "records.h"

#include <gelf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE = 4096 };

struct program {
    struct fx_sink contents;
    Elf *elf;
    uint64_t base; /* Added to every address in the file. */
    GElf_Phdr code;
};

struct fx_programs {
    struct program *list;
    size_t count;
};

void fx_programs_open(struct fx_builder *builder)
{
    elf_version(EV_CURRENT);
    builder->programs = fx_resize(NULL, 0, 1, sizeof *builder->programs);
}

void fx_programs_close(struct fx_builder *builder)
{
    for (size_t i = 0; i < builder->programs->count; i++) {
        elf_end(builder->programs->list[i].elf);
        fx_sink_free(&builder->programs->list[i].contents);
    }
    free(builder->programs->list);
    free(builder->programs);
}

size_t fx_program_count(const struct fx_builder *builder)
{
    return builder->programs->count;
}

static Elf_Scn *next_section(Elf *elf, Elf_Scn *section, uint32_t type, GElf_Shdr *header)
{
    while ((section = elf_nextscn(elf, section)))
        if (gelf_getshdr(section, header) && header->sh_type == type)
            break;
    return section;
}

static bool find_symbol(const struct program *program, const char *name, size_t length, GElf_Sym *symbol)
{
    GElf_Shdr header;
    Elf_Scn *section = next_section(program->elf, NULL, SHT_SYMTAB, &header);
    Elf_Data *table = section ? elf_getdata(section, NULL) : NULL;
    for (int i = 0; table && gelf_getsym(table, i, symbol); i++) {
        const char *found = elf_strptr(program->elf, header.sh_link, symbol->st_name);
        if (found && symbol->st_shndx != SHN_UNDEF && strlen(found) == length &&
            memcmp(found, name, length) == 0)
            return true;
    }
    return false;
}

struct fx_symbol fx_find_symbol(struct fx_builder *builder, const char *name, size_t length)
{
    GElf_Sym symbol;
    for (size_t i = builder->programs->count; i-- > 0;)
        if (find_symbol(&builder->programs->list[i], name, length, &symbol))
            return (struct fx_symbol){builder->programs->list[i].base + symbol.st_value, symbol.st_size};
    fx_fail(builder, "no program has the symbol '%.*s'", (int)length, name);
    return (struct fx_symbol){0};
}

void fx_read_code(struct fx_builder *builder, uint64_t address, uint8_t *bytes, size_t size)
{
    memset(bytes, 0, size);
    for (size_t i = builder->programs->count; i-- > 0;) {
        const struct program *program = &builder->programs->list[i];
        uint64_t offset = address - program->base - program->code.p_vaddr;
        if (offset < program->code.p_filesz) {
            memcpy(bytes, program->contents.data + program->code.p_offset + offset,
                   fx_min(size, program->code.p_filesz - offset));
            return;
        }
    }
    fx_fail(builder, "no program has code at 0x%" PRIx64, address);
}

static struct fx_sink read_build_id(Elf *elf)
{
    struct fx_sink build_id = {0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = next_section(elf, section, SHT_NOTE, &header));) {
        Elf_Data *notes = elf_getdata(section, NULL);
        GElf_Nhdr note;
        size_t name = 0;
        size_t contents = 0;
        if (notes && gelf_getnote(notes, 0, &note, &name, &contents) && note.n_type == NT_GNU_BUILD_ID &&
            strcmp((const char *)notes->d_buf + name, ELF_NOTE_GNU) == 0)
            fx_put(&build_id, (const uint8_t *)notes->d_buf + contents, note.n_descsz);
    }
    return build_id;
}

static bool find_code(struct program *program)
{
    GElf_Phdr *segment = &program->code;
    for (int i = 0; gelf_getphdr(program->elf, i, segment); i++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            return segment->p_offset + segment->p_filesz <= program->contents.size;
    return false;
}

static const struct program *load(struct fx_builder *builder, const char *name)
{
    FILE *file = fx_open_input(builder, name);
    if (!file)
        return NULL;
    struct fx_programs *programs = builder->programs;
    programs->list = fx_grow_by_one(programs->list, programs->count, sizeof *programs->list);
    struct program *program = &programs->list[programs->count++];
    fx_put_file(&program->contents, file, UINT64_MAX);
    fclose(file);
    program->base = fx_number(builder, "base", 0);
    program->elf = elf_memory((char *)program->contents.data, program->contents.size);
    if (find_code(program))
        return program;
    fx_fail(builder, "%s is not an ELF file with code", name);
    return NULL;
}

static void write_program(struct fx_builder *builder)
{
    struct fx_identity identity = fx_read_identity(builder);
    uint64_t misc = fx_read_cpu_mode(builder);
    const char *name = fx_required_text(builder);
    const struct program *program = load(builder, name);
    if (!program || builder->container->is_bare)
        return;

    char default_path[256];
    const char *last_slash = strrchr(name, '/');
    snprintf(default_path, sizeof default_path, "/opt/demo/%s", last_slash ? last_slash + 1 : name);
    static const char *const id_places[] = {"feature", "mmap", "none", NULL};
    enum { ID_IN_FEATURE, ID_IN_MMAP };
    size_t id_place = fx_choice(builder, "build_id", id_places);
    struct fx_sink build_id = read_build_id(program->elf);
    const struct fx_sink no_build_id = {0};
    uint64_t into_page = program->code.p_vaddr % PAGE;
    struct fx_mapping mapping = {
        .start = program->base + program->code.p_vaddr - into_page,
        .size = fx_round_up(into_page + program->code.p_memsz, PAGE),
        .file_offset = program->code.p_offset - into_page,
        .protection = FX_PROTECTION_READ_EXECUTE,
        .misc = misc,
        .path = fx_text(builder, "path", default_path),
        .build_id = id_place == ID_IN_MMAP ? &build_id : &no_build_id,
    };
    if (id_place == ID_IN_FEATURE && build_id.size > 0)
        fx_features_add_build_id(builder, mapping.path, &build_id, misc | FX_MISC_BUILD_ID_SIZE);
    fx_write_mmap2(builder, &identity, &mapping);
    fx_sink_free(&build_id);
}

const struct fx_command fx_program_commands[] = {
    {"program", write_program, NULL},
    {NULL, NULL, NULL},
};
