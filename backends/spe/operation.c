#include "backends/spe/operation.h"

const char *const spe_op_flag_names[OP_FLAG_COUNT] = {
    "ASE",       "FP",      "COND-SELECT",   "INSN-OTHER", "AT",
    "EXCL",      "AR",      "SIMD-FP",       "GP-REG",     "UNSPEC-REG",
    "NV-SYSREG", "MTE-TAG", "MEMCPY",        "MEMSET",     "PRED",
    "SG",        "COND",    "IND",           "GCS",        "COMM",
    "CR-BL",     "CR-RET",  "CR-NON-BL-RET",
};

static uint32_t flag_if(unsigned payload, unsigned bit, enum op_flag flag)
{
    return (payload >> bit & 1) << flag;
}

static uint32_t vector_bits(unsigned payload)
{
    return 32U << (payload >> 4 & 7);
}

static struct operation decode_other(unsigned payload)
{
    uint32_t fp = flag_if(payload, 1, OP_FP);
    if ((payload & 0x89) == 0x08)
        return (struct operation){fp | flag_if(payload, 2, OP_PRED), vector_bits(payload), FORM_SVE_OTHER};
    if ((payload & 0x89) == 0x88)
        return (struct operation){fp, 128U << ((payload >> 4 & 7) * 2 + (payload >> 2 & 1)), FORM_SME_OTHER};
    if (payload < 8)
        return (struct operation){fp | flag_if(payload, 2, OP_ASE) |
                                      1U << (payload & 1 ? OP_COND_SELECT : OP_INSN_OTHER),
                                  0, FORM_OTHER};
    return (struct operation){.form = FORM_UNKNOWN};
}

static struct operation decode_memory(unsigned payload)
{
    static const struct {
        uint8_t mask, value, flag;
    } subclasses[] = {
        {0xfe, 0x04, OP_SIMD_FP},   {0xfe, 0x00, OP_GP_REG},  {0xfe, 0x10, OP_UNSPEC_REG},
        {0xfe, 0x30, OP_NV_SYSREG}, {0xfe, 0x14, OP_MTE_TAG}, {0xfe, 0x20, OP_MEMCPY},
        {0xff, 0x25, OP_MEMSET},
    };
    struct operation operation = {.form = payload & 1 ? FORM_STORE : FORM_LOAD};
    for (size_t i = 0; i < COUNT_OF(subclasses); i++)
        if ((payload & subclasses[i].mask) == subclasses[i].value)
            operation.flags = 1U << subclasses[i].flag;
    if ((payload & 0xe2) == 0x02)
        operation.flags =
            flag_if(payload, 2, OP_AT) | flag_if(payload, 3, OP_EXCL) | flag_if(payload, 4, OP_AR);
    else if ((payload & 0x0a) == 0x08)
        operation = (struct operation){flag_if(payload, 2, OP_PRED) | flag_if(payload, 7, OP_SG),
                                       vector_bits(payload), payload & 1 ? FORM_SVE_STORE : FORM_SVE_LOAD};
    else if ((payload & 0xfa) == 0x40)
        operation.flags = 1U << OP_GCS | flag_if(payload, 2, OP_COMM);
    return operation;
}

static struct operation decode_branch(unsigned payload)
{
    static const uint32_t call_or_return[] = {0, 1U << OP_CALL, 1U << OP_RETURN, 1U << OP_NEITHER};
    return (struct operation){flag_if(payload, 0, OP_COND) | flag_if(payload, 1, OP_IND) |
                                  flag_if(payload, 2, OP_GCS) | call_or_return[payload >> 3 & 3],
                              0, FORM_BRANCH};
}

struct operation operation_decode(unsigned code)
{
    switch (code >> 8) {
    case 0:
        return decode_other(code & 0xff);
    case 1:
        return decode_memory(code & 0xff);
    case 2:
        return decode_branch(code & 0xff);
    default:
        return (struct operation){.form = FORM_UNKNOWN};
    }
}
