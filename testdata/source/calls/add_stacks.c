/*
 * add_stacks [ELF LOADED_AT WANTED_AT]...: turns a stepped run's registers into its call stacks.
 *
 * It reads lines of "THREAD PC SP FP [EVENT]", thread by thread, and writes "THREAD ADDRESS STACK [EVENT]".
 * Steps outside the ELF files are dropped.
 *
 * It does not know which instructions are calls or returns. As in an unwinder, a frame is known by its
 * canonical frame address (CFA), which the compiler's unwind tables derive from the registers. A step with a
 * lower CFA than the innermost frame's is in a new frame; with the same CFA it takes that frame's place; and
 * with a higher one, the frames below it are gone.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <err.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_IMAGES = 4, MAX_DEPTH = 256, X86_FP = 6, X86_SP = 7, X86_PC = 16, A64_FP = 29, A64_SP = 31 };

struct image {
    Elf *elf;
    Dwarf_CFI *tables;
    uint64_t loaded_at, wanted_at;
};

struct registers {
    uint64_t pc, sp, fp;
};

struct function {
    const char *name;
    uint64_t start;
};

struct frame {
    const char *name;
    uint64_t cfa;
};

/* The function that starts nearest below: GCC gives its thunks no size. A PLT stub has no symbol, and goes by
 * its section's name. */
static struct function find_function(Elf *elf, uint64_t address)
{
    struct function function = {0};
    size_t section_names = 0;
    elf_getshdrstrndx(elf, &section_names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        gelf_getshdr(section, &header);
        if (header.sh_flags & SHF_EXECINSTR && address - header.sh_addr < header.sh_size)
            function = (struct function){elf_strptr(elf, section_names, header.sh_name), header.sh_addr};
        if (header.sh_type != SHT_SYMTAB || !function.name)
            continue;
        for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++)
            if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_value <= address &&
                symbol.st_value >= function.start)
                function =
                    (struct function){elf_strptr(elf, header.sh_link, symbol.st_name), symbol.st_value};
    }
    return function;
}

/* 0 for a register that the steps do not have. */
static uint64_t register_plus(const struct registers *registers, uint64_t number, uint64_t offset)
{
    if (number == X86_SP || number == A64_SP)
        return registers->sp + offset;
    if (number == X86_FP || number == A64_FP)
        return registers->fp + offset;
    return number == X86_PC ? registers->pc + offset : 0;
}

/* Knows the operations in the tables of compiled code and of x86's PLT. */
static uint64_t evaluate(const Dwarf_Op *operations, size_t count, const struct registers *registers)
{
    uint64_t values[16] = {0};
    uint64_t *top = values;
    for (const Dwarf_Op *operation = operations; operation < operations + count; operation++) {
        uint8_t atom = operation->atom;
        if (atom == DW_OP_bregx)
            *++top = register_plus(registers, operation->number, operation->number2);
        else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
            *++top = register_plus(registers, atom - DW_OP_breg0, operation->number);
        else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
            *++top = atom - DW_OP_lit0;
        else if (atom == DW_OP_and)
            top--, top[0] &= top[1];
        else if (atom == DW_OP_ge)
            top--, top[0] = top[0] >= top[1];
        else if (atom == DW_OP_shl)
            top--, top[0] <<= top[1];
        else if (atom == DW_OP_plus)
            top--, top[0] += top[1];
        else
            errx(1, "unknown operation 0x%x in the unwind tables", atom);
    }
    return *top;
}

static uint64_t find_cfa(const struct image *image, const struct registers *registers, const char *name)
{
    Dwarf_Frame *row = NULL;
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    if (dwarf_cfi_addrframe(image->tables, registers->pc - image->loaded_at, &row) != 0) {
        /* A64's stubs have no tables, and are entered with nothing pushed. */
        if (strcmp(name, ".plt") != 0)
            errx(1, "%s has no unwind table", name);
        return registers->sp;
    }
    dwarf_frame_cfa(row, &operations, &count);
    uint64_t cfa = evaluate(operations, count, registers);
    free(row);
    return cfa;
}

/* Returns the new depth. */
static size_t move(struct frame *frames, size_t depth, struct frame now, bool is_at_start)
{
    /* longjmp and the unwinder load another frame's registers some way before they jump there. So while
     * control stays in a function, only another frame of that function can take over. */
    if (depth > 0 && frames[depth - 1].name == now.name && !is_at_start)
        return depth > 1 && frames[depth - 2].name == now.name && frames[depth - 2].cfa == now.cfa ? depth - 1
                                                                                                   : depth;
    while (depth > 0 && frames[depth - 1].cfa <= now.cfa)
        depth--;
    if (depth == MAX_DEPTH || now.cfa == 0)
        errx(1, "cannot place a frame of %s", now.name);
    frames[depth] = now;
    return depth + 1;
}

static struct image open_image(char **words)
{
    struct image image = {.elf = elf_begin(open(words[0], O_RDONLY), ELF_C_READ, NULL),
                          .loaded_at = strtoull(words[1], NULL, 0),
                          .wanted_at = strtoull(words[2], NULL, 0)};
    image.tables = image.elf ? dwarf_getcfi_elf(image.elf) : NULL;
    if (!image.tables)
        errx(1, "cannot read the unwind tables of %s", words[0]);
    return image;
}

int main(int argc, char **argv)
{
    struct image images[MAX_IMAGES];
    size_t image_count = 0;
    elf_version(EV_CURRENT);
    for (int i = 1; i + 2 < argc && image_count < MAX_IMAGES; i += 3)
        images[image_count++] = open_image(argv + i);

    struct frame frames[MAX_DEPTH];
    size_t depth = 0;
    int last_thread = -1;
    for (char line[256]; fgets(line, sizeof line, stdin);) {
        struct registers registers;
        int thread = 0;
        char event[32] = "";
        if (sscanf(line, "%d %" SCNx64 " %" SCNx64 " %" SCNx64 " %31s", &thread, &registers.pc, &registers.sp,
                   &registers.fp, event) < 4)
            errx(1, "cannot read %s", line);
        depth = thread == last_thread ? depth : 0;
        last_thread = thread;
        for (const struct image *image = images; image < images + image_count; image++) {
            uint64_t address = registers.pc - image->loaded_at;
            struct function function = find_function(image->elf, address);
            if (!function.name)
                continue;
            struct frame now = {function.name, find_cfa(image, &registers, function.name)};
            depth = move(frames, depth, now, address == function.start);
            printf("%d %" PRIx64, thread, address + image->wanted_at);
            for (size_t i = 0; i < depth; i++)
                printf("%c%s", i ? ';' : ' ', frames[i].name);
            printf("%s%s\n", *event ? " " : "", event);
        }
    }
    return 0;
}
