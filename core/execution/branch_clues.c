#include "core/execution/branch_clues.h"

bool may_follow_call(struct places *places, const struct region *region, uint64_t address, enum isa isa)
{
    enum {
        X86_CALL = 0xe8,
        X86_CALL_SIZE = 5,
        X86_GROUP_5 = 0xff,
        X86_REG_FIELD = 0x38,
        X86_NEAR_CALL = 0x10
    };
    uint8_t code[8];
    const uint8_t *end = code + sizeof code;
    if (isa == ISA_A32 || isa == ISA_T32 || address - region->first < sizeof code ||
        places_read_code_in(places, region, address - sizeof code, code, sizeof code) != sizeof code)
        return true;
    if (isa == ISA_A64) /* BL; or BLR, with or without a key */
        return (end[-1] & 0xfc) == 0x94 || ((end[-1] & 0xfe) == 0xd6 && end[-2] == 0x3f);
    for (const uint8_t *opcode = code; opcode + 1 < end; opcode++)
        if (opcode[0] == X86_GROUP_5 && (opcode[1] & X86_REG_FIELD) == X86_NEAR_CALL)
            return true;
    return end[-X86_CALL_SIZE] == X86_CALL;
}

bool follows_clone(struct places *places, const struct region *region, uint64_t address)
{
    enum { SYS_CLONE = 56, SYS_CLONE3 = 435, A64_SYS_CLONE = 220 };
    uint8_t code[8];
    if (address - region->first < sizeof code ||
        places_read_code_in(places, region, address - sizeof code, code, sizeof code) != sizeof code)
        return false;
    uint64_t insns = load_le(code, sizeof code), x86_number = bit_field(insns, 16, 32),
             a64_number = bit_field(insns, 5, 16);
    bool is_x86 = (insns & 0xffff00000000ff00) == 0x050f00000000b800; /* mov $N, %eax; syscall */
    bool is_a64 = (insns & 0xffffffff7fe0001f) == 0xd400000152800008; /* mov x8, #N; svc #0 */
    return (is_x86 && (x86_number == SYS_CLONE || x86_number == SYS_CLONE3)) ||
           (is_a64 && (a64_number == A64_SYS_CLONE || a64_number == SYS_CLONE3));
}

/* What an instruction does to the 64-bit registers, as far as the search needs to know. */
struct move {
    enum { NO_MOVE, COPY, COMPUTE, LOAD, FRAME_LOAD, STORE, END_OF_SEARCH } type;
    uint32_t targets; /* a bit for each register */
    unsigned source;
};

struct register_use {
    struct move (*move_ending_at)(const uint8_t *end);
    unsigned step, longest; /* between the ends of possible instructions; the bytes that are looked at */
    unsigned stack_pointer, frame_pointer;
    uint32_t scratch; /* the registers that calls do not preserve */
};

enum { A64_FP = 29, A64_SP = 31 };

static struct move a64_move(const uint8_t *end)
{
    uint64_t insn = load_le(end - sizeof(uint32_t), sizeof(uint32_t));
    uint32_t target = (uint32_t)BIT(bit_field(insn, 0, 5)), general = (uint32_t)low_bits(A64_SP);
    unsigned source = (unsigned)bit_field(insn, 5, 5);
    bool is_pair = (insn & 0xfe400000) == 0xa8400000;
    if ((insn & 0x7c000000) == 0x14000000 || (insn & 0xfe000000) == 0xd6000000) /* B, BL, BR, BLR, RET */
        return (struct move){.type = END_OF_SEARCH};
    if ((insn & 0xbf800000) == 0x91000000) /* ADD or SUB of a constant, of which MOV to or from SP is one */
        return (struct move){COPY, target, source};
    if (is_pair || (insn & 0xfec00000) == 0xf8400000) /* LDP or LDR */
        return (struct move){source == A64_SP || source == A64_FP ? FRAME_LOAD : LOAD,
                             (target | (is_pair ? (uint32_t)BIT(bit_field(insn, 10, 5)) : 0)) & general, 0};
    if ((insn & 0x1c000000) == 0x10000000 || (insn & 0x0e000000) == 0x0a000000) /* other arithmetic */
        return (struct move){COMPUTE, target & general, 0};
    return (struct move){.type = NO_MOVE};
}

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9 };

/* Instructions cannot be told apart going backwards, so each byte is tried as an operand byte, with the next
 * as its SIB byte. A chance match is rare, and costs only frames, which are then shown as lost. */
static struct move x86_move(const uint8_t *end)
{
    enum { XOR = 0x31, MOV_STORE = 0x89, MOV_LOAD = 0x8b, LEA = 0x8d, RET = 0xc3, LEAVE = 0xc9 };
    enum { GROUP_5 = 0xff, JUMP_TO_REGISTER = 0xe0, REX_W = 0x48, REGISTER_FORM = 3 };
    unsigned rex = end[-3], opcode = end[-2], modrm = end[-1], form = modrm >> 6;
    bool is_mov = opcode == MOV_STORE || opcode == MOV_LOAD;
    if (((modrm == RET || modrm == LEAVE) && !is_mov && opcode != XOR) ||
        (opcode == GROUP_5 && (modrm & 0xf8) == JUMP_TO_REGISTER))
        return (struct move){.type = END_OF_SEARCH};
    if ((rex & 0xf8) != REX_W || (!is_mov && opcode != LEA))
        return (struct move){.type = NO_MOVE};
    bool has_sib = form != REGISTER_FORM && (modrm & 7) == RSP;
    unsigned reg = (modrm >> 3 & 7) | (rex & 4) << 1, rm = ((has_sib ? *end : modrm) & 7) | (rex & 1) << 3;
    if (opcode == LEA)
        return (struct move){reg == RSP && rm == RSP ? NO_MOVE : COMPUTE, 1U << reg, 0};
    if (form == REGISTER_FORM)
        return opcode == MOV_LOAD ? (struct move){COPY, 1U << reg, rm} : (struct move){COPY, 1U << rm, reg};
    if (opcode == MOV_STORE)
        return (struct move){STORE, 0, reg};
    return (struct move){rm == RSP || (rm == RBP && form) ? FRAME_LOAD : LOAD, 1U << reg, 0};
}

static const struct register_use a64_use = {a64_move, 4, 4, A64_SP, A64_FP, BIT(19) - 1};
static const struct register_use x86_use = {
    x86_move, 1, 3, RSP, RBP, BIT(RAX) | BIT(RCX) | BIT(RDX) | BIT(RSI) | BIT(RDI) | BIT(R8) | BIT(R9)};

/* Goes back from the branch to the latest write to the stack pointer, and on to where that value came from. A
 * read of the stack pointer before that write is taken to save the old one. */
static enum stack_pointer_change find_change(const struct register_use *use, const uint8_t *code, size_t size,
                                             bool needs_load)
{
    const uint32_t stack_pointer = 1U << use->stack_pointer, frame_pointer = 1U << use->frame_pointer;
    uint32_t holder = stack_pointer; /* of the new value, or 0 once its origin is settled */
    bool is_new = false, was_saved = false;
    for (; size >= use->longest; size -= use->step) {
        struct move move = use->move_ending_at(code + size);
        if (move.type == END_OF_SEARCH)
            break;
        if (!(move.targets & holder)) {
            was_saved |= holder != stack_pointer && (move.type == COPY || move.type == STORE) &&
                         move.source == use->stack_pointer &&
                         !(move.targets & (stack_pointer | frame_pointer));
        } else if (move.type != COPY) {
            is_new |= move.type == LOAD;
            holder = 0;
        } else if (1U << move.source != holder) {
            holder = 1U << move.source;
            if (holder & (stack_pointer | frame_pointer))
                return SP_KEPT;
            is_new = holder & use->scratch && !needs_load;
        }
    }
    return !is_new ? SP_KEPT : was_saved ? SP_SWAPPED : SP_LOADED;
}

enum stack_pointer_change stack_pointer_change_before(struct places *places, const struct region *region,
                                                      const struct location *branch, enum isa isa,
                                                      bool needs_load)
{
    uint8_t code[256 + 1] = {0}; /* x86_move looks one byte ahead */
    const struct scope *function = branch->scope->function;
    size_t size = min_u64(sizeof code - 1, branch->address - region->first);
    if (scope_has_bounds(function))
        size = min_u64(size, branch->dso_offset - function->start);
    if ((isa != ISA_A64 && isa != ISA_X86_64) ||
        places_read_code_in(places, region, branch->address - size, code, size) != size)
        return SP_KEPT;
    return find_change(isa == ISA_A64 ? &a64_use : &x86_use, code, size, needs_load);
}
