/* What OpenCSD's ETMv4 element decoder has been told, as etm4_guard.h keeps count of it. */
#ifndef ETM_ETM4_STATE_H
#define ETM_ETM4_STATE_H

#include "backends/etm/opencsd/source.h"

static inline bool etm4_is_atom(ocsd_etmv4_i_pkt_type type)
{
    return type >= ETM4_PKT_I_ATOM_F6 && type < ETM4_PKT_I_ASYNC;
}

static inline bool etm4_is_plain_address(ocsd_etmv4_i_pkt_type type)
{
    return type >= ETM4_PKT_I_ADDR_MATCH && type <= ETM4_PKT_I_ADDR_L_64IS1;
}

static inline bool etm4_is_address_with_context(ocsd_etmv4_i_pkt_type type)
{
    return type >= ETM4_PKT_I_ADDR_CTXT_L_32IS0 && type <= ETM4_PKT_I_ADDR_CTXT_L_64IS1;
}

static inline bool etm4_is_source_address(ocsd_etmv4_i_pkt_type type)
{
    return type >= ETE_PKT_I_SRC_ADDR_MATCH && type <= ETE_PKT_I_SRC_ADDR_L_64IS1;
}

struct exception_note {
    uint64_t index; /* of its packet */
    uint64_t return_address;
};

/* The first packet that gave a context ID or a VMID. The library repeats the last ID that it had on each
 * context element, even one from before its reset, so those ahead of this packet's have none of their own. */
struct first_id {
    bool is_given;
    uint64_t index;         /* that its element gets */
    uint64_t element_count; /* the guard's, at that packet */
};

/* What the element decoder has been told since it last started. */
struct etm4_guard {
    enum { AWAITS_SYNC, AWAITS_TRACE_INFO, AWAITS_NOTHING, AWAITS_RETURN_ADDRESS, AWAITS_Q_ADDRESS } awaits;
    bool has_address;
    bool is_at_target; /* the next address is where the last branch went */
    /* Missing code has pushed and popped the unit's return stack, and not the library's copy of it. */
    bool has_stale_returns;
    bool awaits_target; /* while it has: an indirect branch has had no address packet, and so far is a pop */
    uint32_t sound_returns; /* likewise: the entries that have been pushed since */
    struct first_id context_id, vmid;
    uint64_t element_count;   /* of P0 elements, less those cancelled */
    uint64_t committed_count; /* at least so many of them are past cancelling */
    /* A bit for each recent P0 element, newest first. */
    uint64_t atoms, source_addresses, followed_by_address;
    uint32_t idle_packets; /* since the last element came out */
    unsigned exception_count;
    struct exception_note exceptions[16]; /* those not yet decoded, oldest first */
};

/* The exception that the elements with this index belong to, or NULL. */
const struct exception_note *etm4_guard_exception(const struct etm4_guard *guard, uint32_t index);
void etm4_guard_forget_exception(struct etm4_guard *guard, uint32_t index);

#endif
