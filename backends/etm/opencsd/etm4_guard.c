#include "backends/etm/opencsd/etm4_guard.h"

#include "backends/etm/opencsd/admission.h"
#include "backends/etm/opencsd/follower.h"

enum {
    MAX_SPECULATION = 1 << 12,  /* real units stay below 256 */
    MAX_IDLE_PACKETS = 1 << 18, /* the library keeps each until an instruction is traced */
    MAX_ATOMS = 24,             /* in one packet */
};

struct objection {
    enum td_cause cause;
    const char *message, *advice;
};

static const struct objection none = {0};

static struct objection damage(const char *message)
{
    return (struct objection){TD_CAUSE_DAMAGED, message, NULL};
}

static struct objection unless_library(const struct source *source, uint32_t version, const char *message)
{
    return source->decoding->library < version
               ? (struct objection){TD_CAUSE_NO_BACKEND, message, UPGRADE_ADVICE}
               : none;
}

static uint32_t max_speculation(const struct source *source)
{
    return (uint32_t)min_u64(source->unit->registers[TRCIDR8], MAX_SPECULATION);
}

static void push_elements(struct etm4_guard *guard, unsigned count, bool are_atoms)
{
    guard->element_count += count;
    guard->atoms = guard->atoms << count | (are_atoms ? low_bits(count) : 0);
    guard->source_addresses <<= count;
    guard->followed_by_address <<= count;
}

static void note_atoms(struct etm4_guard *guard, const ocsd_etmv4_i_pkt *fields)
{
    push_elements(guard, fields->atom.num, true);
    guard->is_at_target = true;
}

static ALWAYS_INLINE void note_address(struct source *source, struct etm4_guard *guard, uint64_t address)
{
    if (guard->awaits == AWAITS_RETURN_ADDRESS) {
        guard->exceptions[guard->exception_count - 1].return_address = address;
    } else {
        guard->has_address = true;
        if (guard->is_at_target && !max_speculation(source)) {
            guard->awaits_target = false;
            trail_announce_target(&source->follower->trail, address);
        }
    }
    guard->awaits = AWAITS_NOTHING;
    guard->followed_by_address |= 1;
    guard->is_at_target = false;
}

static void note_exception(struct etm4_guard *guard, uint64_t index)
{
    if (guard->exception_count == COUNT_OF(guard->exceptions))
        etm4_guard_forget_exception(guard, (uint32_t)guard->exceptions[0].index);
    guard->exceptions[guard->exception_count++] = (struct exception_note){.index = index};
    guard->awaits = AWAITS_RETURN_ADDRESS;
    push_elements(guard, 1, false);
}

static struct objection check_trace_info(const struct source *source, struct etm4_guard *guard,
                                         const ocsd_etmv4_i_pkt *fields)
{
    bool is_first = guard->awaits == AWAITS_TRACE_INFO;
    guard->awaits = AWAITS_NOTHING;
    /* From 1.6.1 on the library allocates for each unit of this depth. */
    if (fields->curr_spec_depth > max_speculation(source))
        return damage("a Trace Info packet is deeper in speculation than TRCIDR8 allows");
    if (is_first) {
        guard->atoms = UINT64_MAX;
        guard->element_count = fields->curr_spec_depth;
    }
    if (fields->curr_spec_depth && (is_first || (source->unit->registers[TRCCONFIGR] & CONFIGR_RETURN_STACK)))
        return unless_library(source, OPENCSD(1, 6, 1),
                              "a sync point inside speculation needs OpenCSD 1.6.1 or later");
    return none;
}

/* How many P0 elements are still speculative. The oldest are committed as the unit's limit is passed. */
static uint64_t speculation_depth(const struct source *source, struct etm4_guard *guard)
{
    uint64_t depth = min_u64(guard->element_count - guard->committed_count, max_speculation(source));
    guard->committed_count = guard->element_count - depth;
    return depth;
}

/* A cancel also takes back the contexts that came after the elements. */
static void cancel_elements(struct etm4_guard *guard, uint32_t count)
{
    guard->source_addresses = count < 64 ? guard->source_addresses >> count : 0;
    guard->atoms = count < 64 ? guard->atoms >> count : 0;
    guard->followed_by_address = count < 64 ? guard->followed_by_address >> count : 0;
    guard->element_count -= count;
    guard->context_id.is_given &= guard->context_id.element_count <= guard->element_count;
    guard->vmid.is_given &= guard->vmid.element_count <= guard->element_count;
}

static struct objection check_speculation(const struct source *source, struct etm4_guard *guard,
                                          const ocsd_etmv4_i_pkt *fields)
{
    uint32_t count = fields->type == ETM4_PKT_I_COMMIT ? fields->commit_elements : fields->cancel_elements;
    if (!max_speculation(source) || count > max_speculation(source) + MAX_ATOMS)
        return damage("a packet resolves more speculation than TRCIDR8 allows");
    if (fields->type == ETM4_PKT_I_COMMIT) {
        uint64_t depth = speculation_depth(source, guard);
        guard->committed_count += min_u64(count, depth);
        return none;
    }
    push_elements(guard, fields->atom.num, true);
    /* Before 1.6.1, whether the library accepts such a packet depends on a variable that it never sets. */
    uint64_t depth = speculation_depth(source, guard);
    if (count > depth)
        return damage("a packet cancels more than is speculative");
    if (guard->source_addresses & low_bits(count))
        return (struct objection){TD_CAUSE_NO_BACKEND,
                                  "OpenCSD miscounts a cancel that takes back a source address", NULL};
    cancel_elements(guard, count);
    if (fields->type == ETM4_PKT_I_CANCEL_F1)
        return none;
    /* The library would take away the address of an exception in between, and later reach for it. */
    if (!(guard->atoms & 1) || count == depth)
        return damage("a mispredict packet follows no atom");
    bool drops_address = guard->followed_by_address & 1;
    guard->followed_by_address &= ~UINT64_C(1);
    return drops_address ? unless_library(source, OPENCSD(1, 4, 1),
                                          "a mispredict after an address needs OpenCSD 1.4.1 or later")
                         : none;
}

static struct objection check_cycle_count(const struct source *source, const ocsd_etmv4_i_pkt *fields)
{
    if ((source->unit->registers[TRCIDR0] & IDR0_NEVER_COMMITS) || !max_speculation(source) ||
        !fields->pkt_valid.bits.commit_elem_valid)
        return none;
    if (fields->type == ETM4_PKT_I_CCNT_F1 && fields->commit_elements == 0)
        return none;
    return unless_library(source, OPENCSD(1, 6, 1), "a commit in a cycle count needs OpenCSD 1.6.1 or later");
}

static bool is_target_address(ocsd_etmv4_i_pkt_type type)
{
    return etm4_is_plain_address(type) || etm4_is_address_with_context(type);
}

static bool is_other_p0(const struct unit *unit, ocsd_etmv4_i_pkt_type type)
{
    if (type == ETE_PKT_I_TRANS_ST)
        return !(unit->registers[TRCIDR0] & IDR0_TRANSACTION_START_IS_NOT_P0);
    return unit->is_m_profile && (type == ETM4_PKT_I_EXCEPT_RTN || type == ETM4_PKT_I_FUNC_RET);
}

/* The library looks for the address without checking that anything is there. */
static struct objection check_awaited_address(const struct etm4_guard *guard, const ocsd_etmv4_i_pkt *fields)
{
    ocsd_etmv4_i_pkt_type type = fields->type;
    if (guard->awaits == AWAITS_Q_ADDRESS && (fields->context.updated || type == ETM4_PKT_I_CTXT))
        return (struct objection){TD_CAUSE_NO_BACKEND,
                                  "OpenCSD cannot follow a Q packet into another context", NULL};
    bool may_come_first = type == ETM4_PKT_I_CTXT || type == ETM4_PKT_I_IGNORE || type == ETM4_PKT_I_ASYNC ||
                          type == ETM4_PKT_I_OVERFLOW || type == ETM4_PKT_I_DISCARD;
    return is_target_address(type) || may_come_first ? none
                                                     : damage("an exception or Q packet lacks its address");
}

static void note_id(const struct source *source, const struct etm4_guard *guard, struct first_id *id)
{
    /* A context that comes with an exception's address is let out under the exception's index. */
    uint64_t index = guard->awaits == AWAITS_RETURN_ADDRESS
                         ? guard->exceptions[guard->exception_count - 1].index
                         : source->packet_index;
    if (!id->is_given)
        *id = (struct first_id){true, index, guard->element_count};
}

static struct objection check(struct source *source, struct etm4_guard *guard, const ocsd_etmv4_i_pkt *fields)
{
    ocsd_etmv4_i_pkt_type type = fields->type;
    if (fields->context.updated_c)
        note_id(source, guard, &guard->context_id);
    if (fields->context.updated_v)
        note_id(source, guard, &guard->vmid);
    if (etm4_is_atom(type)) {
        note_atoms(guard, fields);
    } else if (is_target_address(type)) {
        note_address(source, guard, fields->v_addr.val);
    } else if (type >= ETM4_PKT_I_COMMIT && type <= ETM4_PKT_I_CANCEL_F3) {
        return check_speculation(source, guard, fields);
    } else if (type >= ETM4_PKT_I_CCNT_F2 && type <= ETM4_PKT_I_CCNT_F3) {
        return check_cycle_count(source, fields);
    } else if (etm4_is_source_address(type)) {
        push_elements(guard, 1, false);
        guard->source_addresses |= 1;
        guard->has_address = guard->is_at_target = true;
    } else if (type == ETM4_PKT_I_TRACE_INFO) {
        return check_trace_info(source, guard, fields);
    } else if (type == ETM4_PKT_I_EXCEPT) {
        note_exception(guard, source->packet_index);
    } else if (type == ETM4_PKT_I_Q) {
        if (!(source->unit->registers[TRCCONFIGR] & CONFIGR_Q_ELEMENTS))
            return damage("there is a Q packet, which TRCCONFIGR does not enable");
        push_elements(guard, 1, false);
        guard->is_at_target = false;
        guard->awaits = fields->Q_pkt.addr_present ? AWAITS_NOTHING : AWAITS_Q_ADDRESS;
    } else if (is_other_p0(source->unit, type)) {
        push_elements(guard, 1, false);
    } else if (type == ETM4_PKT_I_TRACE_ON) {
        guard->is_at_target = false;
    } else if (type == ETM4_PKT_I_OVERFLOW || type == ETM4_PKT_I_DISCARD) {
        *guard = (struct etm4_guard){.awaits = AWAITS_SYNC};
    }
    return none;
}

/* Until a Trace Info the library ignores packets, or piles up the events among them. */
static bool passes_before_start(struct etm4_guard *guard, ocsd_etmv4_i_pkt_type type)
{
    if (type == ETM4_PKT_I_ASYNC)
        guard->awaits = AWAITS_TRACE_INFO;
    return type != ETM4_PKT_I_EVENT || guard->idle_packets < MAX_SPECULATION;
}

__attribute__((noinline)) static bool
passes_every_check(struct source *source, const ocsd_etmv4_i_pkt *fields, const struct packet *packet)
{
    struct etm4_guard *guard = &source->follower->guard;
    if (UNLIKELY(guard->awaits == AWAITS_SYNC ||
                 (guard->awaits == AWAITS_TRACE_INFO && fields->type != ETM4_PKT_I_TRACE_INFO)))
        return passes_before_start(guard, fields->type);

    struct objection objection = guard->awaits > AWAITS_NOTHING ? check_awaited_address(guard, fields) : none;
    if (UNLIKELY(source->decoding->library < LIBRARY_KNOWS_REALMS) && etm4_updates_context(fields) &&
        packet_security_state(fields, packet->bytes) >= SECURITY_ROOT)
        objection = (struct objection){TD_CAUSE_NO_BACKEND,
                                       "Root or Realm state needs OpenCSD 1.3.0 or later", UPGRADE_ADVICE};
    if (!objection.message)
        objection = check(source, guard, fields);
    if (UNLIKELY(guard->idle_packets > MAX_IDLE_PACKETS))
        objection = damage("too many packets in a row trace no instruction");
    if (UNLIKELY(objection.message)) {
        source_reject(source, packet, objection.cause, objection.message, objection.advice);
        return false;
    }
    if (UNLIKELY(fields->type == ETE_PKT_I_PE_RESET)) {
        /* The library calls it a bad packet. Trace starts afresh after one in any case. */
        follower_interrupt(source->follower);
        return false;
    }
    return true;
}

bool etm4_guard_passes(struct source *source, const ocsd_etmv4_i_pkt *fields, const struct packet *packet)
{
    struct etm4_guard *guard = &source->follower->guard;
    if (!source->follower->running || fields->type == ETM4_PKT_I_IGNORE)
        return false;
    /* Most packets are atoms and addresses in the run of the flow, to which nothing can object. */
    bool is_flowing = ++guard->idle_packets <= MAX_IDLE_PACKETS && guard->awaits == AWAITS_NOTHING;
    if (is_flowing && etm4_is_atom(fields->type))
        note_atoms(guard, fields);
    else if (is_flowing && etm4_is_plain_address(fields->type))
        note_address(source, guard, fields->v_addr.val);
    else
        return passes_every_check(source, fields, packet);
    return true;
}
