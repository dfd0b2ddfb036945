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

/* Both searches go back from the branch. The latest write to the stack pointer decides whether it is new, and
 * a read before that is taken to save the old one. */

static enum stack_pointer_change a64_change(const uint8_t *code, size_t size)
{
    enum { SP = 31, FIRST_PRESERVED = 19, FRAME_POINTER = 29 };
    enum stack_pointer_change change = SP_KEPT;
    for (; size >= sizeof(uint32_t); size -= sizeof(uint32_t)) {
        uint64_t insn = load_le(code + size - sizeof(uint32_t), sizeof(uint32_t));
        uint64_t target = bit_field(insn, 0, 5), source = bit_field(insn, 5, 5);
        if ((insn & 0x7c000000) == 0x14000000 || (insn & 0xfe000000) == 0xd6000000) /* B, BL, BR, BLR, RET */
            break;
        if ((insn & 0xbf800000) != 0x91000000 || source == target) /* ADD or SUB, of which MOV is one */
            continue;
        if (change == SP_LOADED && source == SP && target != FRAME_POINTER)
            return SP_SWAPPED;
        if (change == SP_KEPT && target == SP && source >= FIRST_PRESERVED)
            break;
        change = target == SP ? SP_LOADED : change;
    }
    return change;
}

/* Instructions cannot be told apart going backwards, so this looks at every byte. A chance match is rare, and
 * costs only frames, which are then shown as lost. */
static enum stack_pointer_change x86_change(const uint8_t *code, size_t size)
{
    enum { STORE = 0x89, LOAD = 0x8b, LEA = 0x8d, LEAVE = 0xc9, RET = 0xc3, REX_W = 0x48, REGISTER_FORM = 3 };
    enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9 };
    const uint64_t scratch = BIT(RAX) | BIT(RCX) | BIT(RDX) | BIT(RSI) | BIT(RDI) | BIT(R8) | BIT(R9);
    enum stack_pointer_change change = SP_KEPT;
    for (; size >= 3 && code[size - 1] != LEAVE && code[size - 1] != RET; size--) {
        unsigned rex = code[size - 3], opcode = code[size - 2], modrm = code[size - 1], form = modrm >> 6;
        unsigned reg = (modrm >> 3 & 7) | (rex & 4) << 1, rm = (modrm & 7) | (rex & 1) << 3;
        if ((rex & 0xf8) != REX_W)
            continue;
        if (change == SP_LOADED) {
            if (opcode == STORE && reg == RSP && !(form == REGISTER_FORM && rm == RBP))
                return SP_SWAPPED;
        } else if (opcode == STORE ? form == REGISTER_FORM && rm == RSP : opcode == LOAD && reg == RSP) {
            bool is_new = form == REGISTER_FORM ? scratch & BIT(opcode == STORE ? reg : rm)
                                                : rm != RSP && (rm != RBP || !form);
            if (!is_new)
                break;
            change = SP_LOADED;
        } else if (opcode == LEA && reg == RSP && rm != RSP) {
            break;
        }
    }
    return change;
}

enum stack_pointer_change stack_pointer_change_before(struct places *places, const struct region *region,
                                                      const struct location *branch, enum isa isa)
{
    uint8_t code[128];
    const struct scope *function = branch->scope->function;
    size_t size = min_u64(sizeof code, branch->address - region->first);
    if (scope_has_bounds(function))
        size = min_u64(size, branch->dso_offset - function->start);
    if ((isa != ISA_A64 && isa != ISA_X86_64) ||
        places_read_code_in(places, region, branch->address - size, code, size) != size)
        return SP_KEPT;
    return (isa == ISA_A64 ? a64_change : x86_change)(code, size);
}
