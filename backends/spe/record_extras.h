/* What a record's packets hold beyond its usual fields, so that no value is lost between the two levels. */
#ifndef SPE_RECORD_EXTRAS_H
#define SPE_RECORD_EXTRAS_H

#include "backends/spe/record.h"

/* Whether spe_record_extras may have anything to say. It is quick, and for most records false. */
static ALWAYS_INLINE bool spe_may_have_extras(const struct spe_record *record)
{
    const uint64_t usual = BIT(SLOT_PC) | BIT(SLOT_TARGET) | BIT(SLOT_VA) | BIT(SLOT_PA) | BIT(SLOT_PBT) |
                           BIT(SLOT_TOTAL) | BIT(SLOT_ISSUE) | BIT(SLOT_XLAT) | BIT(SLOT_COUNTER6) |
                           BIT(SLOT_COUNTER7) | BIT(SLOT_CONTEXT) | BIT(SLOT_CONTEXT + 1) |
                           BIT(SLOT_OPERATION) | BIT(SLOT_EVENTS) | BIT(SLOT_SOURCE) | TERMINATORS |
                           BIT(SLOT_PAD) | BIT(SLOT_ALIGNMENT);
    const uint64_t *payloads = record->payloads, slots = record->slots, pc = payloads[SLOT_PC];
    const uint64_t ns = pc & BIT(63), not_level = ~(UINT64_C(3) << 61);
    uint64_t top_bits = (pc ^ ns) & not_level;
    top_bits |= slots & BIT(SLOT_TARGET) ? (payloads[SLOT_TARGET] ^ ns) & not_level : 0;
    top_bits |= slots & BIT(SLOT_PBT) ? (payloads[SLOT_PBT] ^ ns) & not_level : 0;
    top_bits |= slots & BIT(SLOT_PA) ? payloads[SLOT_PA] ^ ns : 0;
    return (slots & ~usual) || top_bits >> 56 || bit_field(slots, SLOT_CONTEXT, 2) == 3;
}

/* KEY=VALUE words for the item last emitted, or NULL if there are none. `context` is the slot that the item
 * shows as its context. */
const struct td_text *spe_record_extras(struct spe_window *window, const struct spe_record *record,
                                        enum slot context);

#endif
