/* A walk over a binary's instructions. It reads the code a chunk at a time, and each chunk is in one
 * instruction set. Arm instructions can be measured here, but x86 needs the disassembler even for that. */
#include "core/execution/disassembler.h"
#include "core/execution/t32.h"
#include "core/model/backend.h"
#include "core/places/listing.h"

#include <tracedump/code.h>

enum { CHUNK_SIZE = 4096, WORD = 4 };

struct walk {
    struct image *image;
    uint32_t flags;
    td_instruction_visitor *visit;
    void *context;
    struct disassembler disassembler;
    enum isa isa;
    uint8_t it_state;
    struct td_instruction next; /* its offset, address and bytes */
    uint64_t left;              /* bytes of the chunk in which an instruction may start */
    size_t readable;            /* and those that it may take up */
    bool is_stopped;
};

static bool is_x86(enum isa isa)
{
    return isa >= ISA_X86_16;
}

/* Returns whether the chunk goes on. */
static bool step(struct walk *walk, enum td_code_sort sort, size_t size)
{
    bool is_t32 = walk->isa == ISA_T32 && sort != TD_CODE_DATA && size >= 2;
    walk->it_state = is_t32 ? it_state_after(walk->it_state, walk->next.bytes) : 0;
    walk->next.sort = sort;
    walk->next.size = size;
    walk->is_stopped = !walk->visit(walk->context, &walk->next);
    walk->next = (struct td_instruction){.dso_offset = walk->next.dso_offset + size,
                                         .address = walk->next.address + size,
                                         .bytes = walk->next.bytes + size,
                                         .target = TD_NO_OFFSET};
    walk->left -= min_u64(size, walk->left);
    walk->readable -= size;
    return walk->left && !walk->is_stopped;
}

/* Until a module is relocated, its branches to elsewhere point at themselves or just past. */
static void set_target(struct walk *walk, size_t size, uint64_t distance)
{
    if (walk->image->is.kind != IMAGE_MODULE || distance > size)
        walk->next.target = walk->next.dso_offset + distance;
}

/* A signed count of words in the low bits of a field, as bytes. */
static uint64_t distance_in(uint64_t field, unsigned bits)
{
    uint64_t sign = (uint64_t)1 << (bits - 1);
    return (((field & (2 * sign - 1)) ^ sign) - sign) * WORD;
}

static enum td_code_sort classify_a64(struct walk *walk)
{
    uint64_t word = load_le(walk->next.bytes, WORD);
    if ((word & 0x7c000000) == 0x14000000) { /* B and BL */
        set_target(walk, WORD, distance_in(word, 26));
        return word >> 31 ? TD_CODE_CALL : TD_CODE_JUMP;
    }
    if (word >> 24 == 0x54 || (word & 0x7c000000) == 0x34000000) { /* B.cond, CBZ, CBNZ, TBZ and TBNZ */
        set_target(walk, WORD, distance_in(word >> 5, word & 1 << 25 ? 14 : 19));
        return word >> 24 == 0x54 && (word & 0xe) == 0xe ? TD_CODE_JUMP : TD_CODE_CONDITIONAL; /* AL and NV */
    }
    if (word >> 25 != 0x6b) /* BR, BLR, RET and ERET, with or without pointer authentication */
        return TD_CODE_INSTRUCTION;
    unsigned operation = word >> 21 & 7;
    return operation == 0 ? TD_CODE_JUMP : operation == 1 ? TD_CODE_CALL : TD_CODE_RETURN;
}

/* A branch by another name, as in "pop {r4, pc}" or "ldr pc, [r0]". */
static bool writes_pc(const char *mnemonic, const char *operands)
{
    static const char only_read[] = "cmp cmn teq tst str stm pus";
    char start[4] = {0};
    memcpy(start, mnemonic, strnlen(mnemonic, sizeof start - 1));
    return !strncmp(mnemonic, "tb", 2) ||
           ((!strncmp(operands, "pc,", 3) || strstr(operands, "pc}")) && !strstr(only_read, start));
}

static bool is_aarch32_conditional(const struct walk *walk, const char *mnemonic, const char *operands)
{
    if (writes_pc(mnemonic, operands))
        return walk->isa == ISA_T32 ? it_state_has_condition(walk->it_state)
                                    : walk->next.bytes[3] >> 4 < ARM_ALWAYS;
    static const char conditions[] = "eq ne hs lo mi pl vs vc hi ls ge lt gt le";
    size_t size = strcspn(mnemonic, ".");
    if (mnemonic[0] != 'b' || size < 3)
        return !strncmp(mnemonic, "cb", 2);
    const char condition[] = {mnemonic[size - 2], mnemonic[size - 1], 0};
    return strspn(mnemonic + 1, "lx") + 3 >= size && strstr(conditions, condition);
}

/* An x86 mnemonic can follow a prefix, as in "bnd jne". */
static const char *last_word(const char *text)
{
    const char *space = strrchr(text, ' ');
    return space ? space + 1 : text;
}

static enum td_code_sort classify_aarch32(const struct walk *walk, const char *mnemonic, const char *operands)
{
    if (is_aarch32_conditional(walk, mnemonic, operands))
        return TD_CODE_CONDITIONAL;
    if (writes_pc(mnemonic, operands))
        return strstr(operands, "pc}") || strstr(operands, "[sp]") ? TD_CODE_RETURN : TD_CODE_JUMP;
    if (!strcmp(mnemonic, "bl") || !strcmp(mnemonic, "blx"))
        return TD_CODE_CALL;
    if (!strcmp(mnemonic, "bx"))
        return strcmp(operands, "lr") ? TD_CODE_JUMP : TD_CODE_RETURN;
    return !strcmp(mnemonic, "b") || !strcmp(mnemonic, "b.w") ? TD_CODE_JUMP : TD_CODE_INSTRUCTION;
}

static enum td_code_sort classify_x86(const char *mnemonic)
{
    mnemonic = last_word(mnemonic);
    if (mnemonic[0] == 'j' || !strncmp(mnemonic, "loop", 4))
        return mnemonic[1] == 'm' ? TD_CODE_JUMP : TD_CODE_CONDITIONAL;
    return !strcmp(mnemonic, "call")      ? TD_CODE_CALL
           : !strncmp(mnemonic, "ret", 3) ? TD_CODE_RETURN
                                          : TD_CODE_INSTRUCTION;
}

/* Also sets the target. */
static enum td_code_sort classify(struct walk *walk, size_t size, const char *mnemonic, const char *operands)
{
    if (walk->isa == ISA_A64)
        return classify_a64(walk);
    enum td_code_sort sort =
        is_x86(walk->isa) ? classify_x86(mnemonic) : classify_aarch32(walk, mnemonic, operands);
    if (sort == TD_CODE_INSTRUCTION || sort == TD_CODE_RETURN ||
        (!is_x86(walk->isa) && writes_pc(mnemonic, operands)))
        return sort;
    const char *digits = last_word(operands);
    char *end;
    uint64_t target = strtoull(digits + (*digits == '#'), &end, 0);
    if (*digits && !*end)
        set_target(walk, size, target - walk->next.address);
    return sort;
}

static bool take_text(void *context, size_t size, const char *mnemonic, const char *operands)
{
    struct walk *walk = context;
    char spelled[INSN_TEXT_ROOM];
    struct td_text text;
    enum td_code_sort sort = classify(walk, size, mnemonic, operands);
    if (walk->flags & TD_WALK_TEXT) {
        text = td_text_make(spelled, insn_text(spelled, mnemonic, operands));
        walk->next.text = &text;
        if (walk->next.target != TD_NO_OFFSET)
            walk->next.target_symbol =
                image_symbol(walk->image, walk->next.target, &walk->next.target_symbol_offset);
    }
    return step(walk, sort, size);
}

static void step_without_text(struct walk *walk)
{
    size_t size = walk->isa == ISA_T32 && walk->readable > 1 ? t32_size(walk->next.bytes) : WORD;
    if (is_x86(walk->isa) || size > walk->readable)
        step(walk, TD_CODE_UNKNOWN, is_x86(walk->isa) ? 1 : walk->readable);
    else
        step(walk, walk->isa == ISA_A64 ? classify_a64(walk) : TD_CODE_INSTRUCTION, size);
}

static void walk_chunk(struct walk *walk, bool is_data)
{
    bool needs_disassembler = walk->isa != ISA_A64 || walk->flags & TD_WALK_TEXT;
    while (walk->left && !walk->is_stopped) {
        const uint8_t *start = walk->next.bytes;
        if (is_data)
            step(walk, TD_CODE_DATA, min_u64(walk->left, WORD));
        else if (needs_disassembler)
            disassemble(&walk->disassembler, walk->isa, walk->isa == ISA_T32 ? walk->it_state : 0,
                        walk->next.address, start, min_u64(walk->readable, walk->left + MAX_INSN_SIZE),
                        take_text, walk);
        if (walk->next.bytes == start)
            step_without_text(walk);
    }
}

/* A file that is not ELF, and a copy of the kernel's memory, are taken to be 64-bit code. */
static enum isa usual_isa(const struct image *image)
{
    const struct recording *recording = image->catalog->recording;
    const char *arch = recording->perf.arch ? recording->perf.arch : recording->backend->arch;
    if (!image->path || !image->facts->is_elf)
        return arch && arch[0] == 'a' ? ISA_A64 : ISA_X86_64;
    switch (image->facts->machine) {
    case EM_AARCH64:
        return ISA_A64;
    case EM_ARM:
        return ISA_A32;
    case EM_386:
        return ISA_X86_32;
    default:
        return ISA_X86_64;
    }
}

enum td_status td_image_walk(const struct td_image *image, uint64_t dso_offset, uint64_t size, uint32_t flags,
                             td_instruction_visitor *visit, void *context, struct td_error *error)
{
    struct walk walk = {image_of(image), flags, visit, context,
                        .next = {.dso_offset = dso_offset, .target = TD_NO_OFFSET}};
    image_load(walk.image, STAGE_FILE);
    enum isa isa = usual_isa(walk.image);
    if ((flags & TD_WALK_TEXT || isa != ISA_A64) && !disassembler_load(error))
        return TD_IO_FAILED;
    enum td_status status = TD_OK;
    for (uint64_t done = 0; done < size && status == TD_OK; done = walk.next.dso_offset - dso_offset) {
        uint8_t code[CHUNK_SIZE + MAX_INSN_SIZE];
        uint64_t offset = dso_offset + done, reach = min_u64(size - done, CHUNK_SIZE);
        int marker = is_x86(isa) ? 0 : image_arm_marker(walk.image, offset, &reach);
        walk.isa = marker == 't' ? ISA_T32 : isa;
        walk.readable = image_read_unrelocated(walk.image, offset, code, reach + MAX_INSN_SIZE);
        walk.left = min_u64(reach, walk.readable);
        walk.next.address = image_listed_address(walk.image, offset);
        walk.next.bytes = code;
        if (!walk.left)
            status = error_set(error, TD_BAD_INPUT, "%s", image_want_of_code(walk.image));
        walk_chunk(&walk, marker == 'd');
        if (walk.is_stopped)
            status = error_set(error, TD_STOPPED, "the walk was stopped");
    }
    disassembler_free(&walk.disassembler);
    return walk.image->catalog->exhausted ? error_set(error, TD_NO_MEMORY, OUT_OF_MEMORY) : status;
}
