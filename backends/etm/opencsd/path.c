#include "backends/etm/opencsd/path.h"

#include "backends/etm/opencsd/exceptions.h"

/* The branch leaves from the path's moment, and may arrive in another address space. */
static void show_branch(struct path *path, uint64_t from, const struct moment *arrival, uint64_t to,
                        enum td_branch_kind kind)
{
    struct tracker *tracker = path->tracker;
    if (!(tracker->job->levels & TD_LEVEL_BRANCH))
        return;
    tracker_set_assumed(tracker, path->is_assumed);
    struct td_item *item =
        tracker_emit_branch_between(tracker, path->source->position, &path->moment, from, arrival, to, kind);
    (void)item;
}

static void show_block(struct path *path, const struct block *block)
{
    tracker_set_assumed(path->tracker, path->is_assumed);
    flow_tracked_block(path->source->decoding->flow, path->tracker, path->source->position, block);
}

void path_release_block(struct path *path)
{
    if (path->holds_block)
        show_block(path, &path->block);
    path->holds_block = false;
}

static void start_branch(struct path *path, enum td_branch_kind kind, bool is_direct_a64)
{
    path->state = PATH_BRANCHING;
    path->kind = kind;
    path->is_direct_a64 = is_direct_a64;
    path->target = NO_ADDRESS;
}

static void break_towards(struct path *path, const struct moment *arrival)
{
    path_release_block(path);
    if (path->state == PATH_BRANCHING) {
        uint64_t target = path->is_direct_a64
                              ? a64_branch_target(path->source->decoding, path->moment, path->last)
                              : path->target;
        if (path->last != NO_ADDRESS || target != NO_ADDRESS)
            show_branch(path, path->last, arrival, target, path->kind);
    } else if (path->state == PATH_STRAIGHT) {
        show_branch(path, path->last, arrival, NO_ADDRESS, TD_BRANCH_UNKNOWN);
    }
    path->state = PATH_LOST;
    path->is_assumed = false;
}

void path_break(struct path *path)
{
    break_towards(path, &path->moment);
}

static void arrive(struct path *path, uint64_t address, bool is_assumed)
{
    const struct moment *now = &path->tracker->moment;
    if (path->state == PATH_BRANCHING) {
        show_branch(path, path->last, now, address, path->kind);
    } else if (path->state == PATH_LOST) {
        path->is_assumed = is_assumed;
        show_branch(path, NO_ADDRESS, now, address, TD_BRANCH_UNKNOWN);
    } else if (address != path->next) {
        show_branch(path, path->last, now, address, TD_BRANCH_UNKNOWN);
    }
    path->moment = *now;
    path->is_assumed = is_assumed;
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

static void take_range(struct path *path, const ocsd_generic_trace_elem *range, bool is_assumed)
{
    const struct unit *unit = path->source->unit;
    enum isa isa = range->isa == ocsd_isa_aarch64 ? ISA_A64 : range->isa == ocsd_isa_arm ? ISA_A32 : ISA_T32;
    arrive(path, range->st_addr, is_assumed);
    if (UNLIKELY(range->has_cc || path->cycles_ahead)) {
        tracker_add_cycles(path->tracker, path->cycles_ahead + (range->has_cc ? range->cycle_count : 0));
        path->cycles_ahead = 0;
    }
    path->next = range->en_addr;
    path->last = range->en_addr - range->last_instr_sz;
    path->state = PATH_STRAIGHT;
    if (path->tracker->job->levels & (FLOW_LEVELS & ~TD_LEVEL_BRANCH)) {
        path->block = (struct block){range->st_addr, path->last, range->num_instr_range, isa};
        path->holds_block = unit->registers[TRCCONFIGR] & CONFIGR_CYCLES;
        if (!path->holds_block)
            show_block(path, &path->block);
    }
    bool is_direct = range->last_i_type == OCSD_INSTR_BR;
    if (range->last_instr_exec && (is_direct || range->last_i_type == OCSD_INSTR_BR_INDIRECT))
        start_branch(path, kind_of_branch(range), is_direct && isa == ISA_A64);
}

/* A system call leaves from its instruction. Any other exception leaves from the instruction that it kept
 * from running, which is its return address. ETMv3 gives none, but traces every instruction that ran. */
static void take_exception(struct path *path, const ocsd_generic_trace_elem *exception)
{
    const struct unit *unit = path->source->unit;
    if (exception->excep_data_marker)
        return;
    bool has_address = exception->excep_ret_addr && !(unit->is_m_profile && exception->en_addr >> 28 == 0xf);
    bool was_branching = path->state == PATH_BRANCHING;
    if (was_branching && has_address && path->target == NO_ADDRESS)
        path->target = exception->en_addr;
    /* The return address follows the last instruction, or lies inside it if that was interrupted. */
    bool follows_last = exception->en_addr > path->last && exception->en_addr <= path->next;
    if (was_branching || (path->state == PATH_STRAIGHT && has_address && !follows_last))
        path_break(path);
    path->moment = path->tracker->moment;
    path->exception = exception_of(unit, exception->exception_number);
    bool is_call = is_system_call(unit, exception->exception_number);
    bool is_inside_last = path->state == PATH_STRAIGHT && exception->en_addr != path->next;
    if (has_address && (is_call ? was_branching : !is_inside_last))
        path->last = exception->en_addr;
    else if (path->state == PATH_LOST)
        path->last = NO_ADDRESS;
    else if (!is_call && unit->protocol == PROTOCOL_ETM3 && path->exception != TD_EXCEPTION_UNDEFINED)
        path->last = path->next;
    start_branch(path, is_call ? TD_BRANCH_SYSCALL : TD_BRANCH_EXCEPTION, false);
}

/* The count in an ETMv4 timestamp is part of the next one, and is not added. */
static void take_cycles(struct path *path, const ocsd_generic_trace_elem *element)
{
    if (!unit_is_etm4(path->source->unit)) {
        path->cycles_ahead += element->cycle_count;
    } else if (element->elem_type == OCSD_GEN_TRC_ELEM_CYCLE_COUNT) {
        /* The library gives 0 for a count that the unit did not know. */
        if (element->cycle_count)
            tracker_add_cycles(path->tracker, element->cycle_count);
        path_release_block(path);
    }
}

void path_take(struct path *path, const ocsd_generic_trace_elem *element, bool is_assumed)
{
    if (element->elem_type != OCSD_GEN_TRC_ELEM_INSTR_RANGE && element->has_cc)
        take_cycles(path, element);
    switch (element->elem_type) {
    case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
        take_range(path, element, is_assumed);
        break;
    case OCSD_GEN_TRC_ELEM_EXCEPTION:
        take_exception(path, element);
        break;
    case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
        if (path->state == PATH_BRANCHING && !path->is_direct_a64 && path->kind != TD_BRANCH_EXCEPTION)
            path->kind = TD_BRANCH_EXCEPTION_RETURN;
        break;
    case OCSD_GEN_TRC_ELEM_ADDR_NACC:
    case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
        if (path->target == NO_ADDRESS)
            path->target = element->st_addr;
        break_towards(path, &path->tracker->moment);
        /* These cycles went on code that cannot be shown, and not on whatever is shown next. */
        memset(path->tracker->cycles, 0, sizeof path->tracker->cycles);
        path->tracker->levels_with_cycles = 0;
        path->cycles_ahead = 0;
        break;
    case OCSD_GEN_TRC_ELEM_MEMTRANS:
        if (element->mem_trans == OCSD_MEM_TRANS_FAIL && path->state == PATH_STRAIGHT)
            start_branch(path, TD_BRANCH_ABORT, false);
        break;
    case OCSD_GEN_TRC_ELEM_TRACE_ON:
    case OCSD_GEN_TRC_ELEM_NO_SYNC:
    case OCSD_GEN_TRC_ELEM_EO_TRACE:
    case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
        path_break(path);
        break;
    default:
        break;
    }
}
