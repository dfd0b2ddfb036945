#include "backends/etm/opencsd/trail.h"

#include "backends/etm/opencsd/exceptions.h"
#include "backends/etm/opencsd/instructions.h"

/* The branch leaves at the trail's moment. If it `arrives`, it does so at the tracker's, which may be in
 * another address space. */
static void add_branch(struct trail *trail, uint64_t from, uint64_t to, enum td_branch_kind kind,
                       bool arrives)
{
    struct execution *execution = trail_attend(trail);
    struct branch_shape shape = {from,
                                 to,
                                 (uint8_t)kind,
                                 (uint8_t)(kind == TD_BRANCH_EXCEPTION ? trail->exception + 1 : 0),
                                 (uint8_t)(kind == TD_BRANCH_CALL ? trail->next - trail->last : 0),
                                 (uint8_t)trail->isa};
    if (LIKELY(arrives && trail_is_at_present(trail)) || !(execution->job->levels & TD_LEVEL_BRANCH)) {
        execution_add_branch(execution, shape);
        return;
    }
    struct tracker departed = *trail->tracker;
    departed.moment = trail->moment;
    execution->tracker = &departed;
    struct code_region *region = from == NO_ADDRESS ? NULL : execution_region(execution, from);
    execution->tracker = arrives ? trail->tracker : &departed;
    execution_add_branch_from(execution, region, shape);
    execution->tracker = trail->tracker;
}

static void add_block(struct trail *trail)
{
    struct execution *execution = trail_attend(trail);
    execution->has_new_cycles = true;
    blocks_add_range(execution, trail->source->unit, trail->block);
}

void trail_release_block(struct trail *trail)
{
    if (!trail->holds_block)
        return;
    trail->holds_block = false;
    add_block(trail);
    execution_commit(trail->execution);
}

/* They belong to the steps that are added next. */
static void add_cycles(struct trail *trail, uint64_t cycles)
{
    if (!trail->execution->shows_cycles)
        return;
    execution_commit(trail_attend(trail));
    tracker_add_cycles(trail->tracker, cycles);
}

static void start_branch(struct trail *trail, enum td_branch_kind kind, bool is_direct_a64)
{
    trail->state = TRAIL_BRANCHING;
    trail->kind = kind;
    trail->is_direct_a64 = is_direct_a64;
    trail->target = NO_ADDRESS;
}

static void break_trail(struct trail *trail, bool arrives)
{
    trail_release_block(trail);
    if (trail->state == TRAIL_BRANCHING)
        add_branch(trail, trail->last,
                   trail->is_direct_a64
                       ? a64_branch_target(trail->source->decoding, trail->moment, trail->last)
                       : trail->target,
                   trail->kind, arrives);
    else if (trail->state == TRAIL_STRAIGHT)
        add_branch(trail, trail->last, NO_ADDRESS, TD_BRANCH_UNKNOWN, arrives);
    trail->state = TRAIL_LOST;
    execution_commit(trail_attend(trail));
}

void trail_break(struct trail *trail)
{
    break_trail(trail, false);
}

static void arrive(struct trail *trail, uint64_t address)
{
    if (trail->state == TRAIL_BRANCHING)
        add_branch(trail, trail->last, address, trail->kind, true);
    else if (trail->state == TRAIL_LOST)
        add_branch(trail, NO_ADDRESS, address, TD_BRANCH_UNKNOWN, true);
    else if (address != trail->next)
        add_branch(trail, trail->last, address, TD_BRANCH_UNKNOWN, true);
    trail->moment = trail->tracker->moment;
}

static enum td_branch_kind kind_of_branch(const ocsd_generic_trace_elem *range)
{
    switch (range->last_i_subtype) {
    case OCSD_S_INSTR_BR_LINK:
        return TD_BRANCH_CALL;
    case OCSD_S_INSTR_V8_RET:
    case OCSD_S_INSTR_V7_IMPLIED_RET:
        return TD_BRANCH_RETURN;
    case OCSD_S_INSTR_V8_ERET:
        return TD_BRANCH_EXCEPTION_RETURN;
    default:
        if (range->last_i_type == OCSD_INSTR_BR_INDIRECT)
            return TD_BRANCH_INDIRECT;
        return range->last_instr_cond ? TD_BRANCH_CONDITIONAL : TD_BRANCH_JUMP;
    }
}

static void take_range(struct trail *trail, const ocsd_generic_trace_elem *range)
{
    arrive(trail, range->st_addr);
    if (UNLIKELY(range->has_cc || trail->cycles_ahead))
        add_cycles(trail, trail->cycles_ahead + (range->has_cc ? range->cycle_count : 0));
    trail->cycles_ahead = 0;
    trail->block = range_of_element(range, trail->it_state);
    if (trail->tracker->job->levels & BLOCK_LEVELS) {
        trail->holds_block = trail_holds_blocks(trail);
        if (!trail->holds_block)
            add_block(trail);
    }
    trail->isa = trail->block.isa;
    trail->next = range->en_addr;
    trail->last = range->en_addr - range->last_instr_sz;
    trail->state = TRAIL_STRAIGHT;
    bool is_direct = range->last_i_type == OCSD_INSTR_BR;
    if (range->last_instr_exec && (is_direct || range->last_i_type == OCSD_INSTR_BR_INDIRECT))
        start_branch(trail, kind_of_branch(range), is_direct && range->isa == ocsd_isa_aarch64);
}

/* A system call leaves from its instruction. Any other exception leaves from the instruction that it kept
 * from running, which is its return address. ETMv3 gives none, but traces every instruction that ran. */
static void take_exception(struct trail *trail, const ocsd_generic_trace_elem *exception)
{
    const struct unit *unit = trail->source->unit;
    if (exception->excep_data_marker)
        return;
    bool has_address = exception->excep_ret_addr && !(unit->is_m_profile && exception->en_addr >> 28 == 0xf);
    bool was_branching = trail->state == TRAIL_BRANCHING;
    if (was_branching && has_address && trail->target == NO_ADDRESS)
        trail->target = exception->en_addr;
    /* The return address follows the last instruction, or lies inside it if that was interrupted. */
    bool follows_last = exception->en_addr > trail->last && exception->en_addr <= trail->next;
    if (was_branching || (trail->state == TRAIL_STRAIGHT && has_address && !follows_last))
        trail_break(trail);
    trail->moment = trail->tracker->moment;
    trail->exception = exception_of(unit, exception->exception_number);
    bool is_call = is_system_call(unit, exception->exception_number);
    bool is_inside_last = trail->state == TRAIL_STRAIGHT && exception->en_addr != trail->next;
    if (has_address && (is_call ? was_branching : !is_inside_last))
        trail->last = exception->en_addr;
    else if (trail->state == TRAIL_LOST)
        trail->last = NO_ADDRESS;
    else if (!is_call && unit->protocol == PROTOCOL_ETM3 && trail->exception != TD_EXCEPTION_UNDEFINED)
        trail->last = trail->next;
    start_branch(trail, is_call ? TD_BRANCH_SYSCALL : TD_BRANCH_EXCEPTION, false);
}

/* The count in an ETMv4 timestamp is part of the next one, and is not added. */
static void take_cycles(struct trail *trail, const ocsd_generic_trace_elem *element)
{
    if (!unit_is_etm4(trail->source->unit)) {
        trail->cycles_ahead += element->cycle_count;
    } else if (element->elem_type == OCSD_GEN_TRC_ELEM_CYCLE_COUNT) {
        /* The library gives 0 for a count that the unit did not know. */
        if (element->cycle_count)
            add_cycles(trail, element->cycle_count);
        trail_release_block(trail);
    }
}

void trail_take(struct trail *trail, const ocsd_generic_trace_elem *element)
{
    if (element->elem_type != OCSD_GEN_TRC_ELEM_INSTR_RANGE && element->has_cc)
        take_cycles(trail, element);
    switch (element->elem_type) {
    case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
        take_range(trail, element);
        break;
    case OCSD_GEN_TRC_ELEM_EXCEPTION:
        take_exception(trail, element);
        /* The thread may go on elsewhere before this source next traces anything, and its stack must know. */
        if (trail->tracker->job->scopes && !element->excep_data_marker &&
            recording_excludes_kernel(trail->tracker->job->recording))
            trail_break(trail);
        break;
    case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
        if (trail->state == TRAIL_BRANCHING && !trail->is_direct_a64 && trail->kind != TD_BRANCH_EXCEPTION)
            trail->kind = TD_BRANCH_EXCEPTION_RETURN;
        break;
    case OCSD_GEN_TRC_ELEM_ADDR_NACC:
    case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
        if (trail->target == NO_ADDRESS)
            trail->target = element->st_addr;
        break_trail(trail, true);
        /* These cycles went on code that cannot be shown, and not on whatever is shown next. */
        tracker_drop_cycles(trail->tracker, FLOW_LEVELS);
        trail->cycles_ahead = 0;
        break;
    case OCSD_GEN_TRC_ELEM_MEMTRANS:
        if (element->mem_trans == OCSD_MEM_TRANS_FAIL && trail->state == TRAIL_STRAIGHT)
            start_branch(trail, TD_BRANCH_ABORT, false);
        break;
    case OCSD_GEN_TRC_ELEM_TRACE_ON:
    case OCSD_GEN_TRC_ELEM_NO_SYNC:
    case OCSD_GEN_TRC_ELEM_EO_TRACE:
    case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
        trail_break(trail);
        break;
    default:
        break;
    }
}
