#include "backends/pt/x86.h"

enum { OPERAND_SIZE = 0x66, REPNE = 0xf2, REP = 0xf3, ESCAPE = 0x0f, VEX = 0xc4, REX2 = 0xd5, EVEX = 0x62 };

struct reading {
    struct cursor code;
    size_t size;
    uint8_t repeat, rex;
    size_t wide_displacement;
    struct x86_insn *insn;
};

/* Returns the first byte that is no prefix. */
static uint8_t skip_prefixes(struct reading *reading, enum isa isa)
{
    static const bool is_legacy[UINT8_MAX + 1] = {
        [0x26] = true, [0x2e] = true, [0x36] = true, [0x3e] = true,  [0x64] = true,        [0x65] = true,
        [0x67] = true, [0xf0] = true, [REP] = true,  [REPNE] = true, [OPERAND_SIZE] = true};
    reading->wide_displacement = isa == ISA_X86_16 ? 2 : 4;
    for (;;) {
        uint8_t byte = cursor_u8(&reading->code);
        bool is_rex = isa == ISA_X86_64 && byte >> 4 == 4;
        if (!is_rex && !is_legacy[byte])
            return byte;
        reading->rex = is_rex ? byte : 0;
        if (byte == REPNE || byte == REP)
            reading->repeat = byte;
        if (byte == OPERAND_SIZE && isa != ISA_X86_64)
            reading->wide_displacement = isa == ISA_X86_16 ? 4 : 2;
    }
}

/* Takes the operand that ends the instruction. */
static enum x86_reading finish(struct reading *reading, enum x86_exit exit, size_t operand_size)
{
    uint64_t operand = operand_size ? cursor_number(&reading->code, operand_size) : 0;
    uint64_t sign = operand_size ? BIT(8 * operand_size - 1) : 0;
    if (reading->code.overrun)
        return X86_CUT_OFF;
    *reading->insn = (struct x86_insn){(uint8_t)(reading->size - reading->code.left), exit,
                                       (int32_t)((operand ^ sign) - sign)};
    return X86_READ;
}

static enum x86_reading read_system_group(struct reading *reading)
{
    switch (cursor_u8(&reading->code)) {
    case 0xc2: /* vmlaunch */
    case 0xc3: /* vmresume */
        return finish(reading, X86_VM_ENTRY, 0);
    case 0xca: /* erets and eretu; without a prefix, clac */
    case 0xec: /* uiret */
        return finish(reading, reading->repeat ? X86_INTERRUPT_RETURN : X86_NEXT, 0);
    default:
        return X86_OTHER;
    }
}

static enum x86_reading read_escaped(struct reading *reading)
{
    enum { REX_R = 4 };
    uint8_t opcode = cursor_u8(&reading->code);
    if (opcode >> 4 == 8)
        return finish(reading, X86_CONDITIONAL, reading->wide_displacement);
    switch (opcode) {
    case 0x01:
        return read_system_group(reading);
    case 0x05: /* syscall */
    case 0x34: /* sysenter */
        return finish(reading, X86_SYSCALL, 0);
    case 0x07: /* sysret */
    case 0x35: /* sysexit */
        return finish(reading, X86_INTERRUPT_RETURN, 0);
    case 0x22: /* mov to a control register */
        if (bit_field(cursor_u8(&reading->code), 3, 3) == 3 && !(reading->rex & REX_R))
            return finish(reading, X86_LOAD_CR3, 0);
        return X86_OTHER;
    default:
        return X86_OTHER;
    }
}

/* No release of libipt measures both of the newest VEX maps rightly. Their operands are all registers. */
static enum x86_reading read_vex(struct reading *reading)
{
    enum { MAP_AMX_FP8 = 5, MAP_MSR = 7 };
    unsigned map = cursor_u8(&reading->code) & 0x1f;
    cursor_take(&reading->code, 2);
    if ((map != MAP_AMX_FP8 && map != MAP_MSR) || cursor_u8(&reading->code) >> 6 != 3)
        return X86_OTHER;
    return finish(reading, X86_NEXT, map == MAP_MSR ? 4 : 0);
}

enum x86_reading x86_read(enum isa isa, const uint8_t *code, size_t size, struct x86_insn *insn)
{
    enum { LINUX_SYSCALL_VECTOR = 0x80 };
    size = min_u64(size, X86_MAX_SIZE);
    struct reading reading = {.code = {.next = code, .left = size}, .size = size, .insn = insn};
    uint8_t opcode = skip_prefixes(&reading, isa);
    if (opcode >> 4 == 7 || (opcode >= 0xe0 && opcode <= 0xe3)) /* jcc, loop and jrcxz */
        return finish(&reading, X86_CONDITIONAL, 1);
    switch (opcode) {
    case ESCAPE:
        return read_escaped(&reading);
    case 0xc3:
        return finish(&reading, X86_RETURN, 0);
    case 0xe8:
        return finish(&reading, X86_CALL, reading.wide_displacement);
    case 0xe9:
        return finish(&reading, X86_JUMP, reading.wide_displacement);
    case 0xeb:
        return finish(&reading, X86_JUMP, 1);
    case 0xcd: /* int */
        return finish(&reading,
                      cursor_u8(&reading.code) == LINUX_SYSCALL_VECTOR ? X86_SYSCALL : X86_INTERRUPT, 0);
    case 0xcc: /* int3 */
    case 0xf1: /* int1 */
        return finish(&reading, X86_INTERRUPT, 0);
    case 0xcf: /* iret */
        return finish(&reading, X86_INTERRUPT_RETURN, 0);
    case VEX:
        return isa == ISA_X86_64 ? read_vex(&reading) : X86_OTHER;
    case REX2:
        return isa == ISA_X86_64 ? X86_EXTENDED : X86_OTHER;
    case EVEX: {
        uint8_t payload = cursor_u8(&reading.code);
        bool is_bound = isa != ISA_X86_64 && payload >> 6 != 3;
        return !is_bound && (payload & 7) > 3 ? X86_EXTENDED : X86_OTHER;
    }
    default:
        return X86_OTHER;
    }
}
