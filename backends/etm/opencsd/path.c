#include "backends/etm/opencsd/path.h"

static void show_branch(const struct path *path, struct moment moment, uint64_t from, uint64_t to,
                        enum td_branch_kind kind)
{
    struct decoding *decoding = path->source->decoding;
    if (!(decoding->job->levels & TD_LEVEL_BRANCH))
        return;
    show_witness(decoding, path->witness);
    flow_branch(decoding->flow, path->source->position, moment, from, to, kind);
}

static void start_branch(struct path *path, enum td_branch_kind kind, bool is_direct_a64)
{
    path->state = PATH_BRANCHING;
    path->kind = kind;
    path->is_direct_a64 = is_direct_a64;
    path->target = NO_ADDRESS;
}

void path_break(struct path *path)
{
    if (path->state == PATH_BRANCHING) {
        uint64_t target = path->is_direct_a64
                              ? a64_branch_target(path->source->decoding, path->moment, path->last)
                              : path->target;
        if (path->last != NO_ADDRESS || target != NO_ADDRESS)
            show_branch(path, path->moment, path->last, target, path->kind);
    } else if (path->state == PATH_STRAIGHT) {
        show_branch(path, path->moment, path->last, NO_ADDRESS, TD_BRANCH_UNKNOWN);
    }
    path->state = PATH_LOST;
}

static void arrive(struct path *path, uint64_t address)
{
    path->moment = path->witness->moment;
    if (path->state == PATH_BRANCHING)
        show_branch(path, path->moment, path->last, address, path->kind);
    else if (path->state == PATH_LOST)
        show_branch(path, path->moment, NO_ADDRESS, address, TD_BRANCH_UNKNOWN);
    else if (address != path->next)
        show_branch(path, path->moment, path->last, address, TD_BRANCH_UNKNOWN);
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

static void take_range(struct path *path, const ocsd_generic_trace_elem *range)
{
    struct decoding *decoding = path->source->decoding;
    enum isa isa = range->isa == ocsd_isa_aarch64 ? ISA_A64 : range->isa == ocsd_isa_arm ? ISA_A32 : ISA_T32;
    arrive(path, range->st_addr);
    path->next = range->en_addr;
    path->last = range->en_addr - range->last_instr_sz;
    path->state = PATH_STRAIGHT;
    if (decoding->job->levels & (FLOW_LEVELS & ~TD_LEVEL_BRANCH))
        flow_block(decoding->flow, path->source->position, path->witness->moment,
                   &(struct block){range->st_addr, path->last, range->num_instr_range, isa});
    bool is_direct = range->last_i_type == OCSD_INSTR_BR;
    if (range->last_instr_exec && (is_direct || range->last_i_type == OCSD_INSTR_BR_INDIRECT))
        start_branch(path, kind_of_branch(range), is_direct && isa == ISA_A64);
}

static bool is_system_call(const struct unit *unit, uint32_t number)
{
    enum { ETM4_CALL = 2, V7_SMC = 2, V7_HVC = 3, V7_SVC = 10, M_SVC = 11 };
    if (unit->is_m_profile)
        return number == M_SVC;
    return unit_is_etm4(unit) ? number == ETM4_CALL
                              : number == V7_SVC || number == V7_SMC || number == V7_HVC;
}

/* An exception leaves from the instruction that ran last, or else from where that one had branched to. */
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
    path->moment = path->witness->moment;
    if (path->state == PATH_LOST)
        path->last = was_branching && has_address ? exception->en_addr : NO_ADDRESS;
    start_branch(path,
                 is_system_call(unit, exception->exception_number) ? TD_BRANCH_SYSCALL : TD_BRANCH_EXCEPTION,
                 false);
}

void path_take(struct path *path, const ocsd_generic_trace_elem *element)
{
    switch (element->elem_type) {
    case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
        take_range(path, element);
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
        path_break(path);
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
