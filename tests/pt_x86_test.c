/* Encodings from the opcode maps in Intel's manual. */
#include "backends/pt/x86.h"

#include <criterion/criterion.h>

#define CODE(text) (const uint8_t *)(text), sizeof(text) - 1

Test(pt_x86, reads_the_exit_and_the_size)
{
    static const struct {
        enum isa isa;
        const uint8_t *code;
        size_t size;
        enum x86_exit exit;
        int32_t displacement;
    } rows[] = {
        {ISA_X86_64, CODE("\xcd\x80"), X86_SYSCALL, 0},
        {ISA_X86_64, CODE("\xcd\x03"), X86_INTERRUPT, 0},
        {ISA_X86_64, CODE("\xcc"), X86_INTERRUPT, 0},
        {ISA_X86_64, CODE("\x48\xcf"), X86_INTERRUPT_RETURN, 0},
        {ISA_X86_64, CODE("\x0f\x22\xd8"), X86_LOAD_CR3, 0},
        {ISA_X86_64, CODE("\xc4\xe7\x7b\xf8\xc0\x00\x1b\x00\x00"), X86_NEXT, 0}, /* urdmsr */
        {ISA_X86_32, CODE("\x66\xe9\xfc\xff"), X86_JUMP, -4},
        {ISA_X86_16, CODE("\x66\xe8\x00\x00\x01\x00"), X86_CALL, 0x10000},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct x86_insn insn;
        cr_assert_eq(x86_read(rows[i].isa, rows[i].code, rows[i].size, &insn), X86_READ, "row %zu", i);
        cr_expect(insn.size == rows[i].size && insn.exit == rows[i].exit, "row %zu", i);
        if (insn.exit == X86_JUMP || insn.exit == X86_CALL)
            cr_expect_eq(insn.displacement, rows[i].displacement, "row %zu", i);
    }
}

Test(pt_x86, leaves_the_rest_to_the_library)
{
    struct x86_insn insn;
    cr_expect_eq(x86_read(ISA_X86_64, CODE("\x0f\x22\xc0"), &insn), X86_OTHER, "mov to cr0");
    cr_expect_eq(x86_read(ISA_X86_64, CODE("\x0f\x01\xf8"), &insn), X86_OTHER, "swapgs");
    cr_expect_eq(x86_read(ISA_X86_64, CODE("\xc4\xe2\x79\x18\xc0"), &insn), X86_OTHER, "VEX map 2");
    cr_expect_eq(x86_read(ISA_X86_64, CODE("\x62\xf1\x7c\x48\x10\xc1"), &insn), X86_OTHER, "EVEX map 1");
    cr_expect_eq(x86_read(ISA_X86_32, CODE("\x62\x04\x24"), &insn), X86_OTHER, "bound");
    cr_expect_eq(x86_read(ISA_X86_64, CODE("\x62\xf4\x7c\x18\x01\xc1"), &insn), X86_EXTENDED, "EVEX map 4");
    cr_expect_eq(x86_read(ISA_X86_64, CODE("\xe8\x00\x00"), &insn), X86_CUT_OFF);
}
