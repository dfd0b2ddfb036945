#include "instruction.h"

#include "sink.h"

#include <string.h>

struct fx_instruction fx_classify_a64(const uint8_t *code)
{
    static const struct {
        uint32_t mask, value;
        enum fx_instruction_kind kind;
    } patterns[] = {
        {0xfc000000, 0x14000000, FX_JUMP},             /* B */
        {0xfc000000, 0x94000000, FX_CALL},             /* BL */
        {0xff000000, 0x54000000, FX_CONDITIONAL},      /* B.cond */
        {0x7c000000, 0x34000000, FX_CONDITIONAL},      /* CBZ, CBNZ, TBZ, TBNZ */
        {0xfffffc1f, 0xd61f0000, FX_INDIRECT_JUMP},    /* BR */
        {0xfffffc1f, 0xd63f0000, FX_INDIRECT_CALL},    /* BLR */
        {0xfffffc1f, 0xd65f0000, FX_RETURN},           /* RET */
        {0xffffffff, 0xd69f03e0, FX_EXCEPTION_RETURN}, /* ERET */
        {0xfffff0ff, 0xd50330df, FX_BARRIER},          /* ISB */
        {0xffe0001f, 0xd4000001, FX_SYSTEM_CALL},      /* SVC */
        {0x3b000000, 0x18000000, FX_LOAD},             /* LDR (literal) */
        {0x3e800000, 0x38800000, FX_LOAD},             /* LDRSB, LDRSH, LDRSW */
        {0x0a400000, 0x08400000, FX_LOAD},             /* The other loads */
        {0x0a400000, 0x08000000, FX_STORE},
    };
    uint32_t word = code[0] | (uint32_t)code[1] << 8 | (uint32_t)code[2] << 16 | (uint32_t)code[3] << 24;
    for (size_t i = 0; i < FX_COUNT(patterns); i++)
        if ((word & patterns[i].mask) == patterns[i].value)
            return (struct fx_instruction){patterns[i].kind, FX_A64_INSTRUCTION_SIZE};
    return (struct fx_instruction){FX_PLAIN, FX_A64_INSTRUCTION_SIZE};
}

static bool is_x86_prefix(uint8_t byte)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3};
    bool is_rex = (byte & 0xf0) == 0x40;
    return is_rex || memchr(prefixes, byte, sizeof prefixes);
}

/* The SIB byte and displacement that follow a ModR/M byte. */
static unsigned x86_operand_size(const uint8_t *modrm)
{
    unsigned mode = modrm[0] >> 6;
    if (mode == 3)
        return 0;
    bool has_sib = (modrm[0] & 7) == 4;
    bool has_no_base = mode == 0 && (modrm[has_sib] & 7) == 5;
    return has_sib + (mode == 2 || has_no_base ? 4 : mode);
}

struct fx_instruction fx_classify_x86_64(const uint8_t *code)
{
    /* Masks and values cover the opcode byte and the one after it. */
    static const struct {
        uint16_t mask, value;
        struct fx_instruction instruction;
    } patterns[] = {
        {0xf000, 0x7000, {FX_CONDITIONAL, 2}},      /* Jcc rel8 */
        {0xfc00, 0xe000, {FX_CONDITIONAL, 2}},      /* LOOP, JRCXZ */
        {0xfff0, 0x0f80, {FX_CONDITIONAL, 6}},      /* Jcc rel32 */
        {0xfd00, 0xe900, {FX_JUMP, 0}},             /* JMP rel8, rel32 */
        {0xff00, 0xe800, {FX_CALL, 5}},             /* CALL rel32 */
        {0xff38, 0xff20, {FX_INDIRECT_JUMP, 0}},    /* FF /4 */
        {0xff38, 0xff10, {FX_INDIRECT_CALL, 2}},    /* FF /2 */
        {0xfe00, 0xc200, {FX_RETURN, 0}},           /* RET */
        {0xffff, 0x0f05, {FX_SYSTEM_CALL, 2}},      /* SYSCALL */
        {0xffff, 0x0f07, {FX_EXCEPTION_RETURN, 0}}, /* SYSRET */
        {0xff00, 0xcf00, {FX_EXCEPTION_RETURN, 0}}, /* IRET */
    };
    unsigned prefix_count = 0;
    while (prefix_count + 3 < FX_LONGEST_INSTRUCTION && is_x86_prefix(code[prefix_count]))
        prefix_count++;
    int opcode = code[prefix_count] << 8 | code[prefix_count + 1];
    for (size_t i = 0; i < FX_COUNT(patterns); i++) {
        struct fx_instruction instruction = patterns[i].instruction;
        if ((opcode & patterns[i].mask) != patterns[i].value)
            continue;
        if (instruction.kind == FX_INDIRECT_CALL)
            instruction.size += x86_operand_size(code + prefix_count + 1);
        return (struct fx_instruction){instruction.kind, instruction.size + prefix_count};
    }
    return (struct fx_instruction){FX_PLAIN, 0};
}
