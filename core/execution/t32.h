/* What T32 (Thumb) instructions say by their first halfword.
 *
 * An IT instruction gives conditions to the up to four that follow it, which make an IT block. Those are
 * encoded as if they had none, so they cannot be read without the IT state. That is the byte which the
 * architecture calls ITSTATE: the next instruction's condition, above a mask for those after it. It is 0
 * outside a block. */
#ifndef EXECUTION_T32_H
#define EXECUTION_T32_H

#include "base/common.h"

/* An IT instruction is this, with the state that it starts in its low byte. */
enum { T32_IT = 0xbf00, ARM_ALWAYS = 0xe };

static inline unsigned t32_size(const uint8_t *code)
{
    enum { FIRST_WIDE = 0xe800 };
    return load_le(code, 2) < FIRST_WIDE ? 2 : 4;
}

/* The IT state after the instruction at `code`. */
static inline uint8_t it_state_after(uint8_t state, const uint8_t *code)
{
    if (!state)
        return code[1] == T32_IT >> 8 && code[0] & 15 ? code[0] : 0;
    return state & 7 ? (uint8_t)((state & 0xe0) | (state << 1 & 0x1f)) : 0;
}

static inline bool it_state_has_condition(uint8_t state)
{
    return state && state >> 4 < ARM_ALWAYS;
}

#endif
