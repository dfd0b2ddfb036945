/* What an operation packet's class and payload mean. */
#ifndef SPE_OPERATION_H
#define SPE_OPERATION_H

#include "base/common.h"

/* In the order that perf prints them. */
enum op_flag {
    OP_ASE,
    OP_FP,
    OP_COND_SELECT,
    OP_INSN_OTHER,
    OP_AT,
    OP_EXCL,
    OP_AR,
    OP_SIMD_FP,
    OP_GP_REG,
    OP_UNSPEC_REG,
    OP_NV_SYSREG,
    OP_MTE_TAG,
    OP_MEMCPY,
    OP_MEMSET,
    OP_PRED,
    OP_SG,
    OP_COND,
    OP_IND,
    OP_GCS,
    OP_COMM,
    OP_CALL,
    OP_RETURN,
    OP_NEITHER,
    OP_FLAG_COUNT,
};

extern const char *const spe_op_flag_names[OP_FLAG_COUNT];

enum op_form {
    FORM_OTHER,
    FORM_SVE_OTHER,
    FORM_SME_OTHER,
    FORM_LOAD,
    FORM_STORE,
    FORM_SVE_LOAD,
    FORM_SVE_STORE,
    FORM_BRANCH,
    FORM_UNKNOWN
};

struct operation {
    uint32_t flags;
    uint32_t bits; /* a vector's effective length, or a tile's size */
    enum op_form form;
};

enum { OPERATION_COUNT = 4 * 256 };

static inline unsigned operation_code(unsigned header_index, uint64_t payload)
{
    return (header_index & 3) << 8 | (uint8_t)payload;
}

struct operation operation_decode(unsigned code);

#endif
