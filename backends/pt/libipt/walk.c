#include "backends/pt/libipt/walk.h"

#include "backends/pt/libipt/switch_side.h"
#include "core/execution/missing_code.h"
#include "core/execution/sideband.h"

/* So few that a block has only so many paths, however seldom the longer ones repeat. */
enum { MAX_PATH_OUTCOMES = 6 };

void walk_begin_segment(struct walk *walk)
{
    walk->state = WALK_OFF;
    walk->is_reported = walk->was_lost = false;
    call_stack_clear(&walk->calls);
    if (walk->announced.count)
        table_free(&walk->announced);
}

void walk_free(struct walk *walk)
{
    free(walk->route.blocks.items);
    table_free(&walk->announced);
}

static void lose(struct walk *walk, enum td_cause cause)
{
    walk->state = WALK_LOST;
    walk->loss = cause;
    walk->was_lost = true;
    call_stack_clear(&walk->calls);
}

static struct td_item *report(struct walk *walk, enum td_cause cause, uint64_t address, const char *message,
                              const char *advice)
{
    struct job *job = walk->execution->job;
    const struct td_image *image = places_region(job->places, walk->tracker->moment, address).image;
    execution_commit(walk->execution);
    tracker_publish(walk->tracker);
    struct td_item *item = emit_error(job, walk->execution->offset, cause, message, advice);
    item_set(item, TD_ERROR_ADDRESS, address);
    item->values[TD_ERROR_DSO].image = image;
    item->present |= image ? BIT(TD_ERROR_DSO) : 0;
    lose(walk, cause);
    return item;
}

void walk_mismatch(struct walk *walk, const char *trace_has)
{
    struct td_item *item =
        report(walk, TD_CAUSE_DAMAGED, walk->ip, "the trace does not match the code",
               walk->route.setup->has_cpu
                   ? "check that the binary is the one that ran, and does not patch itself"
                   : "check the binary, and name the CPU for its errata: the `settings` entry cpu=6/85/4");
    item_set_text(item, TD_ERROR_DETAIL,
                  job_format_text(walk->execution->job, "the trace has %s", trace_has));
}

/* A stay in missing code is one fault, however many of its addresses the trace gives. */
static void report_missing(struct walk *walk)
{
    const struct code_region *region = execution_region(walk->execution, walk->ip);
    const struct td_image *image = region ? region->region.image : NULL;
    execution_commit(walk->execution);
    if (!walk->is_reported || walk->reported != image)
        report_missing_code(walk->tracker, walk->execution->offset, walk->ip);
    walk->is_reported = true;
    walk->reported = image;
    lose(walk, TD_CAUSE_NO_IMAGE);
}

static void report_fault(struct walk *walk, enum code_fault fault)
{
    if (fault == CODE_NO_MEMORY)
        job_fail(walk->execution->job, TD_NO_MEMORY, OUT_OF_MEMORY);
    if (fault == CODE_TOO_NEW)
        report(walk, TD_CAUSE_NO_BACKEND, walk->ip, "an APX or AVX512-FP16 instruction needs libipt 2.2",
               "install libipt 2.2 or later");
    else if (fault == CODE_BAD_INSN)
        report(walk, TD_CAUSE_DAMAGED, walk->ip, "an instruction cannot be decoded",
               "check that the binary is the one that ran");
    else
        report_missing(walk);
}

/* Without the kernel's symbols, time alone must do. */
static bool reaches_switch(const struct walk *walk, uint64_t address)
{
    return is_kernel_address(address) && switch_side_before(walk->tracker, address) >= SIDE_CROSSING;
}

static void switch_thread(struct walk *walk)
{
    execution_commit(walk->execution);
    tracker_switch(walk->tracker, walk->execution->offset, true);
}

static void announce_mapping(struct walk *walk, uint64_t address)
{
    struct region region = tracker_region(walk->tracker, address);
    struct table_key key = {region.file_offset, region.mapping_start};
    if (!region.record_type || table_find(&walk->announced, sizeof key, key) ||
        !table_add(&walk->announced, sizeof key, key))
        return;
    execution_commit(walk->execution);
    tracker_publish(walk->tracker);
    emit_sideband(walk->execution->job, walk->execution->offset, region.record_type, region.file_offset);
}

static struct branch_shape branch_from(const struct block *block, uint64_t to, enum td_branch_kind kind)
{
    return (struct branch_shape){block_last(block), to, (uint8_t)kind, 0, block->is.last_size, block->is.isa};
}

static void add_branch(struct walk *walk, const struct block *from, uint64_t to, enum td_branch_kind kind)
{
    execution_add_branch(walk->execution, branch_from(from, to, kind));
}

static void take_block(struct walk *walk, struct block *block)
{
    if (UNLIKELY(tracker_switch_is_due(walk->tracker)) && reaches_switch(walk, block->is.address))
        switch_thread(walk);
    if (UNLIKELY(walk->execution->job->levels & TD_LEVEL_PERF_RECORD))
        announce_mapping(walk, block->is.address);
    execution_add_block(walk->execution, block);
    walk->ip = code_next_address(block);
    walk->is_reported = false;
    int change = call_stack_change(block);
    call_stack_move(&walk->calls, change, block_end(block));
    walk->call_change += change;
    if (block->is.exit == X86_JUMP || block->is.exit == X86_CALL)
        add_branch(walk, block, walk->ip, block->is.exit == X86_CALL ? TD_BRANCH_CALL : TD_BRANCH_JUMP);
}

static void take_route(struct walk *walk)
{
    ARRAY_EACH (block, walk->route.blocks)
        take_block(walk, *block);
}

static void report_spin(struct walk *walk)
{
    take_route(walk);
    report(walk, TD_CAUSE_DAMAGED, walk->ip, "the code spins in a loop that leaves no trace",
           "the trace cannot tell how many times it went round");
}

/* False with the walk no longer on, having reported why. */
static bool find_route(struct walk *walk, enum route_goal goal, uint64_t address)
{
    switch (route_find(&walk->route, walk->ip, walk->isa, goal, address)) {
    case ROUTE_FOUND:
        return true;
    case ROUTE_NEEDS_TRACE:
        walk_mismatch(walk, goal == TO_PTWRITE ? "a PTWRITE that the code does not lead to"
                                               : "an address that the code does not lead to");
        break;
    case ROUTE_TOO_LONG:
        walk_mismatch(walk, "nothing for millions of instructions");
        break;
    case ROUTE_SPINS:
        report_spin(walk);
        break;
    case ROUTE_FAULT:
        take_route(walk);
        report_fault(walk, walk->route.fault);
        break;
    }
    return false;
}

bool walk_can_reach(struct walk *walk, enum route_goal goal, uint64_t address)
{
    return walk->state == WALK_ON &&
           route_find(&walk->route, walk->ip, walk->isa, goal, address) == ROUTE_FOUND;
}

void walk_arrive(struct walk *walk, uint64_t address)
{
    execution_make_room(walk->execution);
    if (walk->state != WALK_ON || address == NO_ADDRESS || !find_route(walk, TO_ADDRESS, address))
        return;
    take_route(walk);
    execution_commit(walk->execution);
}

uint64_t walk_take_ptwrite(struct walk *walk, uint64_t ip)
{
    execution_make_room(walk->execution);
    if (walk->state != WALK_ON || !find_route(walk, TO_PTWRITE, ip))
        return ip;
    take_route(walk);
    execution_commit(walk->execution);
    return block_last(route_last(&walk->route));
}

void walk_end(struct walk *walk)
{
    if (walk->state != WALK_ON)
        return;
    enum route_result result = route_find(&walk->route, walk->ip, walk->isa, TO_DECISION, NO_ADDRESS);
    if (result == ROUTE_SPINS)
        report_spin(walk);
    else if (result == ROUTE_FAULT && walk->route.fault == CODE_MISSING && !walk->route.blocks.count)
        report_missing(walk);
}

void walk_jump(struct walk *walk, uint64_t address)
{
    tracker_set_guest(walk->tracker, walk->next_in_guest);
    walk->isa = walk->next_isa;
    walk->ip = address;
    walk->state = address != NO_ADDRESS && walk->execution->job->levels & FLOW_LEVELS ? WALK_ON : WALK_OFF;
}

void walk_transfer(struct walk *walk, struct branch_shape transfer)
{
    /* One end may be a guest's, and the other the host's. */
    struct code_region *from =
        transfer.from == NO_ADDRESS ? NULL : execution_region(walk->execution, transfer.from);
    if (walk->next_in_guest != tracker_in_guest(walk->tracker))
        execution_commit(walk->execution);
    walk_jump(walk, transfer.to);
    execution_add_branch_from(walk->execution, from, transfer);
    execution_commit(walk->execution);
}

bool walk_finds_code(struct walk *walk, uint64_t address)
{
    struct block *block;
    execution_make_room(walk->execution);
    walk_jump(walk, address);
    enum code_fault fault = code_block_at(walk->route.code, address, walk->isa, &block);
    walk->state = WALK_LOST;
    if (fault != CODE_SOUND)
        report_fault(walk, fault);
    return fault == CODE_SOUND;
}

void walk_resume(struct walk *walk, uint64_t address)
{
    if (walk->state == WALK_LOST && address != NO_ADDRESS && walk_finds_code(walk, address))
        walk_start(walk, address);
}

/* Makes a move as it was made before, and returns how that ended. Otherwise the caller must make it. */
static const struct path_end *recall(struct walk *walk, unsigned sort, uint64_t operand)
{
    struct path *path = NULL;
    if (LIKELY(walk_is_plain(walk)))
        path = execution_recall(walk->execution,
                                (struct path_key){walk->ip, operand, sort | walk->isa << TAG_ISA_SHIFT});
    else
        execution_make_room(walk->execution);
    if (UNLIKELY(!path)) {
        walk->call_change = 0;
        return NULL;
    }
    execution_replay(walk->execution, path);
    walk->ip = path->end.address;
    replay_calls(&walk->calls, &walk->calls.depths, &path->end);
    return &path->end;
}

static void remember(struct walk *walk, uint32_t state)
{
    struct call_stack *calls = &walk->calls;
    int change = walk->call_change;
    struct path_end end = {
        walk->ip, {call_stack_top(calls)}, state | (uint32_t)change << END_CALL_CHANGE_SHIFT};
    if (change > 1) {
        uint64_t *returns = change <= INT8_MAX && walk->execution->is_recording
                                ? graph_allocate(&walk->execution->graph, (size_t)change * sizeof *returns)
                                : NULL;
        for (int i = 0; returns && i < change; i++)
            returns[i] = *call_stack_slot(calls, calls->depths.now - change + 1 + i);
        if (!(end.extra.pointer = returns))
            execution_commit(walk->execution);
    }
    execution_remember(walk->execution, end);
}

void walk_start(struct walk *walk, uint64_t address)
{
    walk_jump(walk, NO_ADDRESS);
    if (!(walk->execution->job->levels & FLOW_LEVELS))
        return;
    walk->state = WALK_ON;
    if (recall(walk, OPCODE_TIP_PGE, address))
        return;
    execution_add_branch(walk->execution,
                         (struct branch_shape){NO_ADDRESS, address, .kind = TD_BRANCH_UNKNOWN});
    walk->ip = address;
    remember(walk, 0);
}

/* For a block that took an address from the trace, or ended tracing. */
static enum td_branch_kind kind_of_exit(enum x86_exit exit)
{
    switch (exit) {
    case X86_CONDITIONAL:
        return TD_BRANCH_CONDITIONAL;
    case X86_RETURN:
        return TD_BRANCH_RETURN;
    case X86_INDIRECT_CALL:
        return TD_BRANCH_CALL;
    case X86_INDIRECT_JUMP:
        return TD_BRANCH_INDIRECT;
    case X86_SYSCALL:
        return TD_BRANCH_SYSCALL;
    case X86_INTERRUPT:
        return TD_BRANCH_EXCEPTION;
    case X86_INTERRUPT_RETURN:
        return TD_BRANCH_EXCEPTION_RETURN;
    default:
        return TD_BRANCH_FAR;
    }
}

void walk_take_target(struct walk *walk, uint64_t target)
{
    if (walk->state != WALK_ON || recall(walk, OPCODE_TIP, target) ||
        !find_route(walk, TO_DECISION, NO_ADDRESS))
        return;
    const struct block *last = route_last(&walk->route);
    if (last->is.exit == X86_CONDITIONAL) {
        walk_mismatch(walk, "a TIP, where the code has a conditional branch");
        return;
    }
    take_route(walk);
    struct branch_shape branch = branch_from(last, target, kind_of_exit(last->is.exit));
    bool is_far = last->is.exit >= X86_SYSCALL || is_kernel_address(target) != is_kernel_address(branch.from);
    if (!is_far && target != NO_ADDRESS && walk_is_plain(walk)) {
        execution_add_branch(walk->execution, branch);
        walk->ip = target;
        remember(walk, 0);
        return;
    }
    if (is_far && !is_kernel_address(target) && tracker_switch_is_due(walk->tracker))
        switch_thread(walk);
    walk_transfer(walk, branch);
    if (target == NO_ADDRESS)
        report(walk, TD_CAUSE_DAMAGED, branch.from, "a TIP packet has no address", NULL);
}

void walk_take_disable(struct walk *walk, uint64_t target)
{
    if (walk->state != WALK_ON || recall(walk, OPCODE_TIP_PGD, target) ||
        !find_route(walk, TO_DISABLE, target))
        return;
    const struct block *last = route_last(&walk->route);
    enum x86_exit exit = last->is.exit;
    if (!route_can_disable(&walk->route, target)) {
        walk_mismatch(walk, "the end of tracing, where the code has a conditional branch");
        return;
    }
    take_route(walk);
    if (exit < X86_JUMP || (exit == X86_CONDITIONAL && target != last->is.target))
        add_branch(walk, last, NO_ADDRESS, TD_BRANCH_UNKNOWN);
    else if (exit >= X86_CONDITIONAL)
        add_branch(walk, last, target, kind_of_exit(exit));
    walk->ip = NO_ADDRESS;
    remember(walk, 0);
}

/* Whether the route ends in a return to a call that the move in hand has made. */
static bool returns_within_move(const struct walk *walk)
{
    int change = walk->call_change;
    ARRAY_EACH (block, walk->route.blocks)
        change += call_stack_change(*block);
    return route_last(&walk->route)->is.exit == X86_RETURN && change >= 0;
}

/* Goes as far as some outcomes lead without an address from elsewhere. Returns the state of a path's end. */
static uint32_t follow_outcomes(struct walk *walk, uint64_t outcomes)
{
    const struct path_end *recalled = recall(walk, TAG_OUTCOMES, outcomes);
    if (LIKELY(recalled))
        return recalled->state;
    uint32_t stop = 0;
    while (outcomes != NO_OUTCOMES) {
        if (!find_route(walk, TO_DECISION, NO_ADDRESS))
            return (uint32_t)outcomes;
        const struct block *last = route_last(&walk->route);
        bool is_return = last->is.exit == X86_RETURN;
        if (last->is.exit != X86_CONDITIONAL && !(oldest_outcome(outcomes) && returns_within_move(walk))) {
            uint32_t later = oldest_outcome(outcomes) ? (uint32_t)later_outcomes(outcomes) : 0;
            stop = is_return ? END_AT_RETURN | later << END_LATER_SHIFT : 0;
            break;
        }
        take_route(walk);
        if (oldest_outcome(outcomes)) {
            walk->ip =
                is_return ? *call_stack_slot(&walk->calls, walk->calls.depths.now + 1) : last->is.target;
            add_branch(walk, last, walk->ip, kind_of_exit(last->is.exit));
        }
        outcomes = later_outcomes(outcomes);
    }
    remember(walk, stop | (uint32_t)outcomes);
    return stop | (uint32_t)outcomes;
}

static void take_compressed_return(struct walk *walk, bool is_taken)
{
    uint64_t target = call_stack_top(&walk->calls);
    walk->has_compressed_return = true;
    if (!is_taken) {
        walk_mismatch(walk, "a branch not taken, where the code returns");
    } else if (target != NO_ADDRESS) {
        /* Only a TIP brings a new mode, or a guest, into force. */
        enum isa next_isa = walk->next_isa;
        bool next_in_guest = walk->next_in_guest;
        walk->next_isa = walk->isa;
        walk->next_in_guest = tracker_in_guest(walk->tracker);
        walk_take_target(walk, target);
        walk->next_isa = next_isa;
        walk->next_in_guest = next_in_guest;
    } else if (find_route(walk, TO_DECISION, NO_ADDRESS)) {
        uint64_t address = block_last(route_last(&walk->route));
        take_route(walk);
        if (walk->was_lost)
            report(walk, walk->loss, address, "a return goes to a call that could not be decoded",
                   "mend the errors before it, or record with noretcomp=1");
        else
            report(walk, TD_CAUSE_DAMAGED, address, "a compressed return has no call", NULL);
    }
}

uint64_t walk_take_outcomes(struct walk *walk, uint64_t outcomes)
{
    while (outcomes != NO_OUTCOMES && walk->state == WALK_ON) {
        /* Cycles count up to a TNT's first branch. */
        unsigned count = tnt_count(outcomes), most = walk->execution->has_new_cycles ? 1 : MAX_PATH_OUTCOMES;
        unsigned later = count > most ? count - most : 0;
        uint32_t state = follow_outcomes(walk, outcomes >> later);
        outcomes = (uint64_t)(state & END_OUTCOMES) << later | (outcomes & low_bits(later));
        if (state & END_AT_RETURN) {
            take_compressed_return(walk, oldest_outcome(outcomes));
            outcomes = later_outcomes(outcomes);
        } else if ((state & END_OUTCOMES) != NO_OUTCOMES) {
            break;
        }
    }
    return outcomes;
}
