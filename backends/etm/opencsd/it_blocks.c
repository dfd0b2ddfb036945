#include "backends/etm/opencsd/it_blocks.h"

#include "backends/etm/opencsd/instructions.h"
#include "core/execution/t32.h"

/* The IT state at an address that flow has not been seen to approach. A function starts outside any block,
 * and what lies before it may be data. */
static uint8_t state_from_code(const struct tracker *tracker, uint64_t address)
{
    enum { LONGEST_LEAD = 14 }; /* an IT instruction and three wide ones */
    struct places *places = tracker->job->places;
    struct region region = places_region(places, tracker->moment, address);
    const struct place *place = tracker_place(tracker, address);
    uint8_t code[64];
    size_t size = min_u64(sizeof code, address - region.first);
    if (place->present & BIT(TD_PLACE_SYMBOL_OFFSET))
        size = min_u64(size, place->values[TD_PLACE_SYMBOL_OFFSET].number);
    size -= size % 2;
    while (size && places_read_code_in(places, &region, address - size, code, size) < size)
        size -= 2;
    /* Whether a halfword that starts no wide instruction is a narrow one or a second half, one ends with it.
     */
    size_t at = size - min_u64(size, LONGEST_LEAD);
    while (at && t32_size(code + at - 2) == 4)
        at -= 2;
    uint8_t state = 0;
    for (; at < size; at += t32_size(code + at))
        state = it_state_after(state, code + at);
    return at == size ? state : 0;
}

uint8_t it_take_range(struct it_follower *it, const struct tracker *tracker, ocsd_generic_trace_elem *range)
{
    bool follows_branch = it->has_branched;
    it->has_branched = range->last_instr_exec && range->last_i_subtype != OCSD_S_INSTR_V8_ERET &&
                       (range->last_i_type == OCSD_INSTR_BR || range->last_i_type == OCSD_INSTR_BR_INDIRECT);
    if (range->isa != ocsd_isa_thumb2)
        return 0;
    uint8_t first = follows_branch               ? 0
                    : range->st_addr == it->next ? it->state
                                                 : state_from_code(tracker, range->st_addr);
    it->state = first;
    for (it->next = range->st_addr; it->next < range->en_addr;) {
        uint8_t code[256 + 2] = {0}; /* with room for a second half that lies in another region */
        size_t size = min_u64(sizeof code - 2, range->en_addr - it->next), at = 0;
        size = places_read_code(tracker->job->places, tracker->moment, it->next, code, size);
        for (; at + 2 <= size && (!at || at + t32_size(code + at) <= size); at += t32_size(code + at)) {
            range->last_instr_cond =
                it_state_has_condition(it->state) || is_conditional_t32_branch(code + at);
            it->state = it_state_after(it->state, code + at);
        }
        if (!at)
            break;
        it->next += at;
    }
    return first;
}

void it_take_other(struct it_follower *it, ocsd_gen_trc_elem_t type)
{
    const uint64_t breaks = BIT(OCSD_GEN_TRC_ELEM_EXCEPTION_RET) | BIT(OCSD_GEN_TRC_ELEM_TRACE_ON) |
                            BIT(OCSD_GEN_TRC_ELEM_NO_SYNC) | BIT(OCSD_GEN_TRC_ELEM_ADDR_NACC) |
                            BIT(OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN) | BIT(OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH);
    if (type == OCSD_GEN_TRC_ELEM_EXCEPTION)
        it->has_branched = true;
    else if (breaks & BIT(type))
        it->has_branched = false;
}
