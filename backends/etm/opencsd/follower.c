#include "backends/etm/opencsd/follower.h"

#include "backends/etm/opencsd/instructions.h"
#include "core/execution/missing_code.h"
#include "core/model/error.h"

/* No code runs straight for this long. A damaged address would make the library walk a whole binary. */
enum { MAX_WALK = 1 << 20 };

static size_t read_region(struct follower *follower, uint64_t address, uint8_t *code, size_t size)
{
    struct tracker *tracker = &follower->code_tracker;
    struct region region = tracker_region(tracker, address);
    follower->code_from = max_u64(follower->code_from, region.from);
    follower->code_until = min_u64(follower->code_until, region.until);
    return places_read_code_in(tracker->job->places, &region, address, code, size);
}

static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
                          uint32_t size, uint8_t *code)
{
    (void)space;
    struct follower *follower = (struct follower *)context;
    if (follower->code_budget < size || !follower->running)
        return 0;
    if (UNLIKELY(follower->code_resumes) && !follower->foresees_fresh_time) {
        follower->code_resumes = false;
        tracker_resume(&follower->code_tracker, address);
    }
    size_t count = read_region(follower, address, code, size);
    /* An instruction can lie across two mappings, or two dumps of a snapshot. */
    if (count > 0 && count < 4)
        count += read_region(follower, address + count, code + count, size - count);
    /* The library reads a word for every instruction. With ones above it, a halfword is no A32 or A64 branch.
     */
    if (count < 4 && size >= 4 && is_narrow_t32(code, count)) {
        memset(code + 2, 0xff, 2);
        count = 4;
        follower->padded_end = address + count;
    }
    follower->code_budget -= count;
    return (uint32_t)count;
}

static void forget_code(struct follower *follower)
{
    follower->code_pid = follower->code_tracker.moment.pid;
    follower->code_from = 0;
    follower->code_until = NO_TIME;
    follower->padded_end = NO_ADDRESS;
    if (!library_set_code_reader(follower->tree, read_code, follower))
        job_fail(follower->source->decoding->job, TD_NO_MEMORY, OUT_OF_MEMORY);
}

/* Call it after giving the code's tracker evidence. Returns whether the address space is now another. */
static bool forget_stale_code(struct follower *follower)
{
    const struct moment *moment = &follower->code_tracker.moment;
    bool has_moved = moment->pid != follower->code_pid;
    if (has_moved || !moment_within(moment, follower->code_from, follower->code_until))
        forget_code(follower);
    return has_moved;
}

static struct td_item *complain(struct follower *follower, enum td_cause cause, const char *message,
                                const char *advice)
{
    struct source *source = follower->source;
    trail_break(&follower->trail);
    tracker_publish(&follower->tracker);
    return emit_error(source->decoding->job, source->position, cause, message, advice);
}

static void report_mismatch(struct follower *follower, uint64_t address)
{
    struct td_item *item = complain(follower, TD_CAUSE_DAMAGED, "the trace does not fit the code",
                                    "check that the binary is the one that ran");
    item_set(item, TD_ERROR_ADDRESS, address);
}

/* False if the range holds a branch that this version of the library walks past. */
static bool is_read_rightly(struct follower *follower, const ocsd_generic_trace_elem *range)
{
    struct source *source = follower->source;
    struct decoding *decoding = source->decoding;
    bool may_differ = range->isa == ocsd_isa_aarch64 || source->unit->is_m_profile;
    if (!may_differ || decoding->library >= LIBRARY_KNOWS_ALL_BRANCHES)
        return true;
    const struct block *block = range->isa == ocsd_isa_aarch64
                                    ? blocks_find_waypoint(decoding->execution, source->unit, range->st_addr)
                                    : NULL;
    if (block && range->en_addr - range->st_addr <= block->is.size)
        return true;
    struct finding finding = find_misread_branch(decoding, follower->tracker.moment, range);
    if (!finding.message)
        return true;
    item_set(complain(follower, TD_CAUSE_NO_BACKEND, finding.message, UPGRADE_ADVICE), TD_ERROR_ADDRESS,
             finding.address);
    follower->running = false;
    return false;
}

/* For an exception the library walks to the return address from wherever it last was, even if it has never
 * been anywhere, is past that address, or meets branches on the way. */
static bool is_sound_walk(struct follower *follower, uint32_t index, ocsd_generic_trace_elem *element)
{
    const struct source *source = follower->source;
    if (!unit_is_etm4(source->unit))
        return true;
    struct etm4_guard *guard = &follower->guard;
    const struct exception_note *exception = etm4_guard_exception(guard, index);
    if (!guard->has_address)
        return false;
    if (!exception)
        return true;
    enum { TAIL_CHAINED = -2 };
    bool is_chained = source->unit->is_m_profile && exception->return_address == (uint32_t)TAIL_CHAINED;
    bool is_range = element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE;
    bool is_sound = element->st_addr < exception->return_address && !is_chained;
    if (is_sound && is_range &&
        !end_at_interrupted_instruction(source->decoding, follower->tracker.moment, element,
                                        exception->return_address) &&
        (element->en_addr > exception->return_address ||
         holds_branch(source->decoding, follower->tracker.moment, element))) {
        report_mismatch(follower, element->st_addr);
        is_sound = false;
    }
    if (!is_sound)
        guard->exceptions[exception - guard->exceptions].return_address = 0; /* so is the rest of this walk */
    return is_sound;
}

/* Takes back a padded halfword that the library took for an A32 or A64 instruction. False if that was all. */
static bool drop_padded_instruction(struct follower *follower, ocsd_generic_trace_elem *range)
{
    follower->ran_into_padding = range->isa != ocsd_isa_thumb2;
    if (follower->ran_into_padding) {
        range->en_addr -= 4;
        range->num_instr_range--;
    }
    return range->num_instr_range > 0;
}

/* Call it with the address of any code that the trace shows running, whether or not it can be read. */
static void note_flow(struct follower *follower, uint64_t address)
{
    follower->has_flow_since_sync = true;
    follower->foresees_fresh_time = false;
    if (LIKELY(!follower->resumes))
        return;
    follower->resumes = follower->code_resumes = false;
    tracker_resume(&follower->tracker, address);
    if (follower->code_tracker.shown.ticks == follower->tracker.shown.ticks) {
        tracker_resume(&follower->code_tracker, address);
        forget_stale_code(follower);
    }
}

static bool accept_range(struct follower *follower, uint32_t index, ocsd_generic_trace_elem *range)
{
    if (UNLIKELY(range->en_addr == follower->padded_end) && !drop_padded_instruction(follower, range))
        return false;
    if (UNLIKELY(follower->guard.exception_count || !follower->guard.has_address) &&
        !is_sound_walk(follower, index, range))
        return false;
    if (UNLIKELY(range->en_addr - range->st_addr - 1 >= MAX_WALK / 2 || range->isa > ocsd_isa_aarch64)) {
        report_mismatch(follower, range->st_addr);
        follower->running = false;
        return false;
    }
    follower->has_run = true;
    note_flow(follower, range->st_addr);
    /* The time may lag its mapping. Or the library has read on before it told of a break. */
    const struct code_region *found = execution_region(follower->trail.execution, range->st_addr);
    if (UNLIKELY(follower->tracker.moment.span) && found && !found->region.image &&
        !found->region.is_patched) {
        trail_break(&follower->trail);
        report_missing_code(&follower->tracker, follower->source->position, range->st_addr);
        return false;
    }
    const struct decoding *decoding = follower->source->decoding;
    if (decoding->library >= LIBRARY_KNOWS_COMPARE_AND_BRANCH && range->isa == ocsd_isa_aarch64 &&
        range->last_i_type == OCSD_INSTR_BR && !range->last_instr_cond)
        range->last_instr_cond =
            is_compare_and_branch(decoding, follower->tracker.moment, range->en_addr - 4);
    return is_read_rightly(follower, range);
}

/* Without speculation, all that came before the packet has been walked, so the packet can change the address
 * space that code is read from. So can the first after a sync point, before which nothing is walked. */
void follower_foresee_context(struct follower *follower, const ocsd_etmv4_i_pkt *packet)
{
    if (!follower->running || (follower->has_foreseen_context && follower->source->unit->registers[TRCIDR8]))
        return;
    if (packet->type == ETM4_PKT_I_TRACE_ON)
        tracker_take_trace_on(&follower->code_tracker);
    if (!etm4_updates_context(packet))
        return;
    follower->has_foreseen_context = true;
    evidence_packet_context(&follower->code_tracker, follower->source->unit, &packet->context,
                            follower->guard.context_id.is_given, follower->guard.vmid.is_given);
    forget_stale_code(follower);
}

static uint64_t find_timestamp(const struct follower *follower, bool must_be_own)
{
    uint64_t timestamp;
    return held_times_next(&follower->held_times, must_be_own, &timestamp)
               ? timestamp
               : follower->source->decoding->find_next_timestamp(follower->source, must_be_own);
}

/* Clears what the library has carried over from before its last reset, and takes in the rest. */
static void accept_context(struct follower *follower, uint32_t index, ocsd_generic_trace_elem *element)
{
    const struct source *source = follower->source;
    ocsd_pe_context *context = &element->context;
    if (unit_is_etm4(source->unit)) {
        const struct etm4_guard *guard = &follower->guard;
        uint64_t packet_index = source->packet_index - (uint32_t)((uint32_t)source->packet_index - index);
        context->ctxt_id_valid &= guard->context_id.is_given && packet_index >= guard->context_id.index;
        context->vmid_valid &= guard->vmid.is_given && packet_index >= guard->vmid.index;
    } else if (source->unit->protocol == PROTOCOL_ETM3) {
        element->isa = follower->isa;
    }
    evidence_context(&follower->tracker, source->unit, context);
    evidence_context(&follower->code_tracker, source->unit, context);
    /* If the code's tracker is ahead, the timestamp has come already. */
    if (tracker_may_have_switched(&follower->tracker) &&
        follower->code_tracker.shown.ticks == follower->tracker.shown.ticks) {
        uint64_t ticks = find_timestamp(follower, true);
        tracker_allow_for_switch(&follower->tracker, ticks);
        tracker_allow_for_switch(&follower->code_tracker, ticks);
    }
    if (!forget_stale_code(follower))
        return;
    if (source->unit->registers[TRCIDR8] && source->decoding->library < LIBRARY_REPORTS_CONTEXT_FIRST) {
        complain(follower, TD_CAUSE_NO_BACKEND,
                 "a change of address space inside speculation needs OpenCSD 1.2.1 or later", UPGRADE_ADVICE);
        follower->running = false;
    }
}

/* Makes the code that is read from now on that of a timestamp's time. */
static void advance_code(struct follower *follower, uint64_t timestamp)
{
    evidence_timestamp(&follower->code_tracker, timestamp);
    forget_stale_code(follower);
}

static uint64_t find_next_ticks(void *follower)
{
    return find_timestamp(follower, false);
}

static uint64_t find_own_ticks(void *follower)
{
    return find_timestamp(follower, true);
}

/* The library walks the code that follows a timestamp before it lets out the timestamp's element. Without
 * speculation, all that came before the packet has been walked, so the packet can move the code on. */
void follower_foresee_timestamp(struct follower *follower, uint64_t timestamp)
{
    if (!follower->running)
        return;
    if (follower->source->unit->registers[TRCIDR8]) {
        if (timestamp && timestamp != follower->tracker.shown.ticks)
            held_times_add(&follower->held_times, timestamp);
        return;
    }
    advance_code(follower, timestamp);
    follower->foresees_fresh_time = timestamp && !follower->has_flow_since_sync;
}

void follower_foresee_trace_on(struct follower *follower)
{
    follower->foresees_fresh_time = false;
    if (follower->running && follower->source->unit->registers[TRCIDR8])
        held_times_add(&follower->held_times, HELD_TRACE_ON);
}

static void accept_timestamp(struct follower *follower, uint64_t timestamp)
{
    const struct source *source = follower->source;
    held_times_release(&follower->held_times, timestamp);
    if (source->unit->registers[TRCIDR8] || !unit_is_etm4(source->unit))
        advance_code(follower, timestamp);
    evidence_timestamp(&follower->tracker, timestamp);
    follower->has_run = false;
    if (timestamp && !follower->has_flow_since_sync)
        follower->resumes = follower->code_resumes = false;
}

/* The kernel may run unseen at a break in flow. A timestamp is that of the latest instruction or exception,
 * so one that follows the break does not say when flow resumes, unless it is fresh: none has come before it.
 */
static void note_kernel_visit(struct follower *follower, ocsd_gen_trc_elem_t type)
{
    bool is_break = type == OCSD_GEN_TRC_ELEM_EXCEPTION || type == OCSD_GEN_TRC_ELEM_EXCEPTION_RET ||
                    type == OCSD_GEN_TRC_ELEM_TRACE_ON;
    if (type == OCSD_GEN_TRC_ELEM_EXCEPTION) {
        follower->has_flow_since_sync = true;
        follower->foresees_fresh_time = false;
    }
    /* In ETE, only a context shows a return from the kernel. */
    if (is_break || type == OCSD_GEN_TRC_ELEM_PE_CONTEXT) {
        follower->resumes = follower->code_resumes = true;
        if (tracker_awaits_mapping(&follower->code_tracker))
            forget_code(follower); /* so that the next read shows where */
    }
    if (!is_break || !follower->has_run)
        return;
    tracker_visit_kernel(&follower->tracker);
    /* The code's tracker may have had a later timestamp already. */
    if (follower->code_tracker.shown.ticks == follower->tracker.shown.ticks) {
        tracker_visit_kernel(&follower->code_tracker);
        forget_stale_code(follower);
    }
}

/* On the M profile, exception returns and function returns are P0 elements: commits and cancels count them.
 */
static bool counts_returns(const struct unit *unit)
{
    return unit->is_m_profile && unit_is_etm4(unit);
}

/* False if the element is not to be shown. */
static bool accept_other(struct follower *follower, uint32_t index, ocsd_generic_trace_elem *element)
{
    if (element->elem_type != OCSD_GEN_TRC_ELEM_CYCLE_COUNT)
        trail_release_block(&follower->trail);
    switch (element->elem_type) {
    case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
        accept_context(follower, index, element);
        return true;
    case OCSD_GEN_TRC_ELEM_TIMESTAMP:
        if (follower->source->decoding->library < LIBRARY_READS_LONG_TIMESTAMPS &&
            unit_is_etm4(follower->source->unit))
            element->timestamp = element_timestamp(element, follower->source->timestamp);
        accept_timestamp(follower, element->timestamp);
        return true;
    case OCSD_GEN_TRC_ELEM_ADDR_NACC:
        follower->guard.has_stale_returns = unit_has_return_stack(follower->source->unit);
        follower->guard.awaits_target = false;
        follower->guard.sound_returns = 0;
        note_flow(follower, element->st_addr);
        execution_region(follower->trail.execution, element->st_addr);
        if (follower->ran_into_padding && element->st_addr == follower->padded_end)
            element->st_addr -= 4;
        follower->ran_into_padding = false;
        return is_sound_walk(follower, index, element);
    case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
        return is_sound_walk(follower, index, element);
    case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
        return !counts_returns(follower->source->unit) || index != ETM4_PKT_I_FUNC_RET;
    case OCSD_GEN_TRC_ELEM_SWTRACE:
        /* Before 1.4.2 only the packet decoder knows that a VERSION packet resets these. */
        element->sw_trace_info.swt_master_id = follower->source->stm_master;
        element->sw_trace_info.swt_channel_id = follower->source->stm_channel;
        return true;
    case OCSD_GEN_TRC_ELEM_EXCEPTION:
        etm4_guard_forget_exception(&follower->guard, index);
        return true;
    case OCSD_GEN_TRC_ELEM_NO_SYNC:
        /* Whether a tree is new or used again must not show. */
        if (element->unsync_eot_info == UNSYNC_RESET_DECODER)
            element->unsync_eot_info = UNSYNC_INIT_DECODER;
        return true;
    case OCSD_GEN_TRC_ELEM_EO_TRACE:
        return !follower->hides_end;
    default:
        return true;
    }
}

void follower_show(struct follower *follower, const ocsd_generic_trace_elem *element)
{
    struct tracker *tracker = &follower->tracker;
    follower->guard.idle_packets = 0;
    if (UNLIKELY(follower->trail.holds_block) && element->elem_type != OCSD_GEN_TRC_ELEM_CYCLE_COUNT)
        trail_release_block(&follower->trail);
    if (follower->shows_elements) {
        const struct code_region *region = element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE
                                               ? execution_region(follower->trail.execution, element->st_addr)
                                               : NULL;
        tracker_set_assumed(tracker, region && region->region.is_assumed);
        tracker_publish(tracker);
        emit_element(tracker->job, follower->source->position, element);
        tracker_set_assumed(tracker, false);
    }
    if (follower->shows_flow)
        trail_take(&follower->trail, element);
}

static void show(struct follower *follower, const ocsd_generic_trace_elem *element)
{
    atom_walk_take_element(&follower->walk, follower->source, follower->tracker.moment, element);
    follower_show(follower, element);
    execution_commit(follower->trail.execution);
}

static void report_gap(struct follower *follower, enum td_gap cause)
{
    tracker_publish(&follower->tracker);
    emit_gap(follower->tracker.job, follower->source->position, cause, 0);
}

/* Says why flow stops, where the element alone would not be an error or would not be shown. */
static void explain(struct follower *follower, const ocsd_generic_trace_elem *element)
{
    const struct source *source = follower->source;
    if (element->elem_type == OCSD_GEN_TRC_ELEM_ADDR_NACC) {
        report_missing_code(&follower->tracker, source->position, element->st_addr);
    } else if (element->elem_type == OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH && follower->shows_flow) {
        report_gap(follower, TD_GAP_PARTIAL);
    } else if (element->elem_type != OCSD_GEN_TRC_ELEM_NO_SYNC) {
        return;
    } else if (element->unsync_eot_info == UNSYNC_DISCARD) {
        report_gap(follower, TD_GAP_UNSYNCED);
    } else if (element->unsync_eot_info == UNSYNC_BAD_PACKET && source->unit->protocol != PROTOCOL_STM) {
        complain(follower, TD_CAUSE_DAMAGED, "CoreSight packets come in an impossible order", NULL);
        follower->running = false;
    }
}

/* For use while the return stack is stale. False if the element starts at an address that the library took
 * from that part of it. */
static bool check_return(struct follower *follower, const ocsd_generic_trace_elem *element)
{
    struct etm4_guard *guard = &follower->guard;
    ocsd_gen_trc_elem_t type = element->elem_type;
    guard->has_stale_returns = type != OCSD_GEN_TRC_ELEM_TRACE_ON; /* which empties both stacks */
    /* PTM's exceptions do not say where they struck. */
    if (type != OCSD_GEN_TRC_ELEM_INSTR_RANGE && type != OCSD_GEN_TRC_ELEM_ADDR_NACC &&
        (type != OCSD_GEN_TRC_ELEM_EXCEPTION || unit_is_etm4(follower->source->unit)))
        return true;
    if (guard->awaits_target && !guard->sound_returns) {
        complain(follower, TD_CAUSE_NO_IMAGE, "a return goes to a call that could not be decoded",
                 "mend the errors before it, or record without retstack");
        follower->running = false;
        return false;
    }
    bool branches = type == OCSD_GEN_TRC_ELEM_INSTR_RANGE && element->last_instr_exec;
    guard->sound_returns -= guard->awaits_target;
    guard->sound_returns += branches && element->last_i_subtype == OCSD_S_INSTR_BR_LINK;
    guard->awaits_target = branches && element->last_i_type == OCSD_INSTR_BR_INDIRECT;
    return true;
}

static ocsd_datapath_resp_t on_element(const void *context, ocsd_trc_index_t index, uint8_t id,
                                       const ocsd_generic_trace_elem *element)
{
    (void)id;
    struct follower *follower = (struct follower *)context;
    follower->guard.idle_packets = 0;
    follower->walk.knows_address = false;
    if (!follower->running || follower->walk.is_muted)
        return OCSD_RESP_CONT;
    execution_make_room(trail_attend(&follower->trail));
    if (UNLIKELY(follower->guard.has_stale_returns) && !check_return(follower, element))
        return OCSD_RESP_CONT;
    ocsd_generic_trace_elem corrected = *element;
    if (LIKELY(element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)) {
        if (!accept_range(follower, (uint32_t)index, &corrected))
            return OCSD_RESP_CONT;
        follower->trail.it_state = it_take_range(&follower->it, &follower->tracker, &corrected);
        show(follower, &corrected);
        follower->trail.it_state = 0;
        return OCSD_RESP_CONT;
    }
    it_take_other(&follower->it, element->elem_type);
    if (accept_other(follower, (uint32_t)index, &corrected)) {
        show(follower, &corrected);
        explain(follower, &corrected);
    }
    note_kernel_visit(follower, element->elem_type);
    /* The host may have run unseen. The context that follows says whether this is still a guest. */
    if (element->elem_type == OCSD_GEN_TRC_ELEM_TRACE_ON) {
        held_times_release_trace_on(&follower->held_times);
        tracker_take_trace_on(&follower->tracker);
        tracker_take_trace_on(&follower->code_tracker);
    }
    return OCSD_RESP_CONT;
}

struct follower *follower_create(struct source *source)
{
    struct follower *follower = calloc(1, sizeof *follower);
    if (!follower)
        return NULL;
    follower->source = source;
    follower->shows_elements = source->decoding->job->levels & TD_LEVEL_ELEMENT;
    follower->shows_flow = source->decoding->job->levels & FLOW_LEVELS;
    follower->tree = library_element_tree(source->unit, on_element, follower);
    return follower;
}

void follower_free(struct follower *follower)
{
    if (follower)
        library_free_tree(follower->tree);
    free(follower);
}

void follower_reset(struct follower *follower)
{
    follower->running = follower->reported_refusal = false;
    follower->tracker = follower->source->tracker;
    follower->tracker.source.find_next_ticks = find_next_ticks;
    follower->tracker.source.find_own_ticks = find_own_ticks;
    follower->tracker.source.decoder = follower;
    follower->code_tracker = follower->tracker;
    follower->trail = (struct trail){.source = follower->source,
                                     .tracker = &follower->tracker,
                                     .execution = follower->source->decoding->execution};
}

void follower_begin(struct follower *follower)
{
    struct source *source = follower->source;
    follower->has_flow_since_sync = follower->foresees_fresh_time = false;
    follower->guard.has_stale_returns = false;
    if (follower->running) {
        trail_attend(&follower->trail);
        tracker_pass_sync(&follower->tracker);
        return;
    }
    tracker_begin(&follower->tracker, source->position, NO_TICKS);
    follower->code_tracker = follower->tracker;
    if (!follower->tree) {
        if (!follower->reported_refusal)
            complain(follower, TD_CAUSE_NO_BACKEND,
                     "OpenCSD cannot follow trace that includes data or conditional instructions",
                     "the packet level still works");
        follower->reported_refusal = true;
        return;
    }
    library_signal(follower->tree, OCSD_OP_RESET);
    forget_code(follower);
    follower->guard = (struct etm4_guard){.has_address = !unit_is_etm4(source->unit)};
    follower->it = (struct it_follower){0};
    follower->held_times.count = 0;
    follower->has_foreseen_context = follower->has_run = follower->resumes = follower->code_resumes = false;
    follower->walk =
        atom_walk_for(follower->source, !follower->shows_elements && !trail_holds_blocks(&follower->trail));
    follower->running = true;
}

void follower_feed(struct follower *follower, const uint8_t *bytes, size_t size)
{
    if (!follower->running)
        return;
    follower->code_budget = MAX_WALK;
    uint64_t index = follower->source->packet_index;
    /* Before 1.8.3 the library counts an exception return only for v7-M, which has no function returns. So
     * both go in as the first, with the true header in place of the index, which tells their elements apart.
     */
    static const uint8_t exception_return = ETM4_PKT_I_EXCEPT_RTN;
    if (UNLIKELY(counts_returns(follower->source->unit)) &&
        (bytes[0] == ETM4_PKT_I_EXCEPT_RTN || bytes[0] == ETM4_PKT_I_FUNC_RET)) {
        index = bytes[0];
        bytes = &exception_return;
    }
    if (!library_feed(follower->tree, index, bytes, size) && follower->running) {
        complain(follower, TD_CAUSE_DAMAGED, "OpenCSD cannot follow the trace past this packet", NULL);
        follower->running = false;
    }
}

static void stop(struct follower *follower, bool hides_end)
{
    follower->hides_end = hides_end;
    if (follower->running)
        library_signal(follower->tree, OCSD_OP_EOT);
    trail_break(&follower->trail);
    follower->running = false;
}

void follower_interrupt(struct follower *follower)
{
    stop(follower, true);
}

void follower_finish(struct follower *follower)
{
    stop(follower, false);
}
