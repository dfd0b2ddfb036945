#include "backends/pt/libipt/follower.h"

#include "backends/pt/exceptions.h"
#include "backends/pt/libipt/counting.h"
#include "backends/pt/libipt/deferral.h"
#include "backends/pt/libipt/handover.h"

enum { TSC_BITS = 56 };

/* The listing also tells of overflows and bad packets, which only the library meets. */
static void list_packets(struct follower *follower, uint64_t limit)
{
    if (!(follower->job->levels & TD_LEVEL_PACKET) && !follower->decisions.is_from_library)
        return;
    if (follower_sums_packets(follower)) {
        listing_put_off(follower->listing, &follower->tracker.shown, limit);
        return;
    }
    listing_settle(follower->listing);
    tracker_publish(&follower->tracker);
    listing_advance(follower->listing, limit);
}

static bool is_event(const struct decision *decision, enum pt_event_kind event)
{
    return decision->type == DECISION_EVENT && decision->event == event;
}

static bool starts_tracing(const struct decision *decision)
{
    return (is_event(decision, PT_ENABLED) || is_event(decision, PT_OVERFLOW)) && decision->ip != NO_ADDRESS;
}

/* User code never changes hands while it runs, and in the kernel the walk can find the very place. */
static void switch_if_out_of_sight(struct follower *follower, const struct decision *decision)
{
    bool starts = starts_tracing(decision);
    if (is_event(decision, PT_OVERFLOW) && handover_lies_ahead(follower, decision))
        tracker_postpone_switch(&follower->tracker, follower->walk.execution->offset);
    else if (starts || !follower->is_enabled || (follower->in_kernel && follower->walk.state != WALK_ON))
        tracker_switch(&follower->tracker, follower->walk.execution->offset, starts || follower->is_enabled);
}

/* The whole counter for a TSC packet's value, or NO_TICKS unless that is the host's. */
static uint64_t host_ticks(const struct follower *follower, uint64_t offset, uint64_t tsc, bool in_guest)
{
    uint64_t ticks = tracker_widen_ticks(&follower->tracker, offset, tsc, TSC_BITS);
    return ticks != NO_TICKS && host_times_hold(&follower->host_times, ticks, in_guest) ? ticks : NO_TICKS;
}

/* Starts to count from a TSC packet's value, which may be NO_TSC. Returns its host_ticks. */
static uint64_t set_ticks_base(struct follower *follower, uint64_t tsc, bool in_guest)
{
    uint64_t ticks = host_ticks(follower, follower->walk.execution->offset, tsc, in_guest);
    follower->has_guest_tsc = ticks == NO_TICKS && tsc != NO_TSC;
    follower->ticks_base = ticks - tsc;
    return ticks;
}

static void report_guest_tsc(struct follower *follower)
{
    if (!(follower->job->levels & PLACED_LEVELS))
        return;
    tracker_publish(&follower->tracker);
    emit_error(follower->job, follower->walk.execution->offset, TD_CAUSE_NO_SETTING,
               "a timestamp is a guest's or lies outside the recording, so the trace after it has no time",
               "if a guest ran, correct its timestamps with perf inject --vm-time-correlation");
}

static void take_tsc(struct follower *follower, uint64_t tsc)
{
    bool had_guest_tsc = follower->has_guest_tsc;
    set_ticks_base(follower, tsc, follower->walk.next_in_guest);
    if (!follower->has_guest_tsc || had_guest_tsc)
        return;
    execution_commit(follower->walk.execution);
    tracker_forget_ticks(&follower->tracker);
    report_guest_tsc(follower);
}

static ALWAYS_INLINE void reach(struct follower *follower, const struct decision *decision)
{
    struct execution *execution = follower->walk.execution;
    struct tracker *tracker = &follower->tracker;
    execution->offset = follower->segment->offset + decision->position;
    list_packets(follower, execution->offset + (decision->type == DECISION_END));
    tracker_reach(tracker, execution->offset);
    if (decision->tsc != follower->tsc && decision->tsc != NO_TSC) {
        if (decision->type == DECISION_TSC)
            take_tsc(follower, decision->tsc);
        follower_set_tsc(follower, decision->tsc);
    }
    if (decision->cycles && follower->is_enabled && execution->shows_cycles) {
        tracker_add_cycles(tracker, decision->cycles);
        follower->cycles += decision->cycles;
        execution->has_new_cycles = true;
    }
    if (UNLIKELY(tracker_switch_is_due(tracker)) && decision->type < DECISION_TSC)
        switch_if_out_of_sight(follower, decision);
    list_packets(follower, execution->offset + 1);
}

uint64_t follower_next_ticks(void *context)
{
    struct follower *follower = context;
    const struct segment *segment = follower->segment;
    uint64_t offset = follower->walk.execution->offset;
    uint64_t tsc = tsc_search_next(&follower->tsc_search, follower->library, segment,
                                   offset - segment->offset, follower->tsc);
    bool may_be_guest = follower->walk.next_in_guest || (segment->next && segment->next->in_guest);
    return host_ticks(follower, offset, tsc, may_be_guest);
}

static void show_event(struct follower *follower, const struct decision *decision, uint64_t ip)
{
    struct job *job = follower->job;
    if (!(job->levels & TD_LEVEL_EVENT))
        return;
    if (ip != NO_ADDRESS &&
        !follower->is_enabled) /* with branches untraced, so are the ways into the kernel */
        tracker_visit_kernel(&follower->tracker);
    if (ip != NO_ADDRESS && job->levels & FLOW_LEVELS)
        tracker_region(&follower->tracker, ip); /* so that it has the binary that flow finds there */
    tracker_publish(&follower->tracker);
    struct td_item *item = emit(job, &pt_event_kinds[decision->event], follower->walk.execution->offset);
    unsigned file_field = item->kind->field_count - TD_SOURCE_FIELDS;
    if (ip != NO_ADDRESS)
        item_set_place(item, PT_EVENT_PLACE, file_field, tracker_place(&follower->tracker, ip));
    item_set_if(item, PT_EVENT_TSC, follower->tsc != NO_TSC && !job->recording->trace.timed, follower->tsc);
    for (unsigned own = 0; PT_EVENT_OWN + own < file_field; own++)
        item_set_if(item, PT_EVENT_OWN + own, !(decision->absent & BIT(own)), decision->values[own]);
}

/* Whether only timestamps remain, and no sound trace follows on. */
static bool trace_breaks_off(struct follower *follower)
{
    struct decisions *decisions = &follower->decisions;
    size_t ahead = 0;
    while (ahead + 1 < MAX_LOOK_AHEAD && decisions_peek(decisions, ahead)->type == DECISION_TSC)
        ahead++;
    return decisions_peek(decisions, ahead)->type == DECISION_END &&
           (!follower->segment->next || decisions_end_in_damage(decisions));
}

static void set_address(struct follower *follower, uint64_t ip)
{
    follower->is_enabled = ip != NO_ADDRESS;
    follower->in_kernel = follower->is_enabled && is_kernel_address(ip);
    follower->has_moved = true;
}

static void start_tracing(struct follower *follower, const struct decision *decision)
{
    struct walk *walk = &follower->walk;
    if (decision->event == PT_OVERFLOW) {
        follower->is_aborting = false;
        call_stack_clear(&walk->calls);
        tracker_visit_kernel(&follower->tracker);
    } else if (walk->state == WALK_ON && follower->has_moved) {
        /* By erratum BDM70, a header just ahead of this may have said that tracing was on already. */
        walk_mismatch(walk, "a TIP.PGE while tracing is on");
    }
    set_address(follower, decision->ip);
    walk_jump(walk, NO_ADDRESS);
    if (decision->ip != NO_ADDRESS && follower->job->levels & PLACED_LEVELS)
        tracker_resume(&follower->tracker, decision->ip);
    /* An overflow's event says where tracing resumed, which a trace that ends here does not tell. */
    if (decision->ip != NO_ADDRESS || !trace_breaks_off(follower))
        show_event(follower, decision, decision->ip);
    if (decision->ip != NO_ADDRESS)
        walk_start(walk, decision->ip);
}

static void stop_tracing(struct follower *follower, const struct decision *decision)
{
    show_event(follower, decision, decision->ip);
    set_address(follower, NO_ADDRESS);
    walk_jump(&follower->walk, NO_ADDRESS);
    tracker_visit_kernel(&follower->tracker);
}

static void interrupt(struct follower *follower, const struct decision *decision)
{
    enum td_branch_kind kind = follower->is_aborting ? TD_BRANCH_ABORT : TD_BRANCH_EXCEPTION;
    uint8_t exception = follower->is_aborting ? 0 : follower->exception;
    follower->is_aborting = false;
    walk_transfer(&follower->walk, (struct branch_shape){decision->ip, decision->values[0], (uint8_t)kind,
                                                         exception, 0, (uint8_t)follower->walk.isa});
}

/* Erratum SKD022: a VM entry that turns tracing off may look like an interrupt just before it. */
static bool is_at_vm_entry(struct follower *follower)
{
    struct walk *walk = &follower->walk;
    return follower->library->config.errata.skd022 && walk_can_reach(walk, TO_DECISION, NO_ADDRESS) &&
           walk->route.blocks.count == 1 && route_last(&walk->route)->is.count == 1 &&
           route_last(&walk->route)->is.exit == X86_VM_ENTRY;
}

static void take_async_branch(struct follower *follower, const struct decision *decision)
{
    struct walk *walk = &follower->walk;
    walk_arrive(walk, decision->ip);
    show_event(follower, decision, decision->ip);
    follower->in_kernel = is_kernel_address(decision->values[0]);
    follower->has_moved = true;
    if (!follower->in_kernel && tracker_switch_is_due(&follower->tracker))
        tracker_switch(&follower->tracker, walk->execution->offset, true);
    /* The library tells of a PIP between the FUP and the TIP only after the branch. */
    const struct decision *next =
        follower->decisions.is_from_library ? decisions_peek(&follower->decisions, 0) : decision;
    if (is_event(next, PT_PAGING) && next->position == decision->position)
        walk->next_in_guest = next->values[1];
    interrupt(follower, decision);
}

/* Brings the walk to the address of an event after which execution goes on from there. */
static void pass_event(struct follower *follower, const struct decision *decision)
{
    struct walk *walk = &follower->walk;
    if (decision->event == PT_TSX) {
        follower->is_aborting = decision->values[0] == PT_TSX_ABORT && decision->ip != NO_ADDRESS;
        /* Erratum BDM64: the target of the branch just before an abort may be wrong. */
        if (follower->is_aborting && follower->library->config.errata.bdm64 && walk->state == WALK_ON &&
            !walk_can_reach(walk, TO_ADDRESS, decision->ip))
            walk_jump(walk, decision->ip);
    }
    walk_arrive(walk, decision->ip);
    walk_resume(walk, decision->ip);
    if (decision->event == PT_EXEC_MODE || decision->event == PT_IFLAGS)
        walk->next_isa = isa_of_mode(decision->values[decision->event == PT_IFLAGS]);
    else if (decision->event == PT_PAGING)
        walk->next_in_guest = decision->values[1];
    show_event(follower, decision, decision->ip);
    /* While branches are not traced, no TIP comes to enter or leave a guest. */
    if (!follower->is_enabled)
        tracker_set_guest(&follower->tracker, walk->next_in_guest);
}

static void take_event(struct follower *follower, const struct decision *decision)
{
    struct walk *walk = &follower->walk;
    switch (decision->event) {
    case PT_ENABLED:
    case PT_OVERFLOW:
        start_tracing(follower, decision);
        break;
    case PT_DISABLED:
        walk_take_disable(walk, decision->values[0]);
        stop_tracing(follower, decision);
        break;
    case PT_ASYNC_DISABLED:
        walk_arrive(walk, decision->ip);
        if (is_at_vm_entry(follower))
            walk_take_disable(walk, decision->values[0]);
        else
            interrupt(follower, decision);
        stop_tracing(follower, decision);
        break;
    case PT_ASYNC_BRANCH:
        take_async_branch(follower, decision);
        break;
    case PT_PTWRITE:
        walk_resume(walk, decision->ip);
        show_event(follower, decision, walk_take_ptwrite(walk, decision->ip));
        break;
    default:
        pass_event(follower, decision);
        break;
    }
}

static void resume_at_target(struct follower *follower, const struct decision *tip)
{
    struct walk *walk = &follower->walk;
    if (tip->ip == NO_ADDRESS || !walk_finds_code(walk, tip->ip))
        return;
    uint64_t due = NO_OUTCOMES;
    unsigned ways = follower->outcomes == NO_OUTCOMES
                        ? 1
                        : count_resumptions(walk, &follower->decisions, tip, follower->outcomes,
                                            follower->was_full, &due);
    if (ways == 1) {
        follower->outcomes = due;
        walk_start(walk, tip->ip);
    } else if (!ways) {
        walk_mismatch(walk, "packets that do not fit the code at this target");
    }
}

static void take_target(struct follower *follower, const struct decision *tip)
{
    struct walk *walk = &follower->walk;
    if (UNLIKELY(follower->in_kernel) && !is_kernel_address(tip->ip))
        tracker_visit_kernel(&follower->tracker);
    walk_take_target(walk, tip->ip);
    if (UNLIKELY(walk->state == WALK_LOST))
        resume_at_target(follower, tip);
    else if (walk->state == WALK_OFF)
        tracker_set_guest(&follower->tracker, walk->next_in_guest);
    follower->in_kernel = is_kernel_address(tip->ip);
    follower->has_moved = true;
    if (UNLIKELY(follower->outcomes != NO_OUTCOMES))
        follower->outcomes = walk_take_outcomes(walk, follower->outcomes);
}

/* Outcomes that wait for a deferred TIP must get it before any other packet, unless that TIP was lost. */
static void give_up_waiting(struct follower *follower, const struct decision *decision)
{
    bool is_lost = is_event(decision, PT_OVERFLOW) || decision->type == DECISION_DISORDER ||
                   (decision->type == DECISION_END && trace_breaks_off(follower));
    if (follower->walk.state == WALK_ON && is_lost)
        follower->walk.state = WALK_LOST;
    else if (follower->walk.state == WALK_ON)
        walk_mismatch(&follower->walk, "a TNT, where the code has an indirect branch");
    follower->outcomes = NO_OUTCOMES;
}

static ALWAYS_INLINE void take_decision(struct follower *follower, const struct decision *decision)
{
    reach(follower, decision);
    if (decision->type == DECISION_TARGET) {
        take_target(follower, decision);
        return;
    }
    if (UNLIKELY(follower->outcomes != NO_OUTCOMES) && decision->type != DECISION_TSC)
        give_up_waiting(follower, decision);
    if (decision->type == DECISION_OUTCOMES) {
        follower->was_full = decision->values[1];
        follower->outcomes = walk_take_outcomes(&follower->walk, decision->values[0]);
    } else if (decision->type == DECISION_EVENT) {
        take_event(follower, decision);
    }
}

static void report_disorder(struct follower *follower, uint64_t error_code)
{
    struct job *job = follower->job;
    tracker_publish(&follower->tracker);
    struct td_item *item = emit_error(
        job, follower->walk.execution->offset, TD_CAUSE_DAMAGED, "the packets that follow are out of order",
        follower->library->setup->has_cpu ? NULL
                                          : "name the CPU for its errata: the `settings` entry cpu=6/85/4");
    item_set_text(item, TD_ERROR_DETAIL,
                  job_format_text(job, "libipt: %s; decoding resumes at the next PSB",
                                  pt_errstr((enum pt_error_code)error_code)));
}

static void begin_segment(struct follower *follower, const struct segment *segment)
{
    const struct segment_header *header = segment->header, *next = segment->next;
    struct tracker *tracker = &follower->tracker;
    struct walk *walk = &follower->walk;
    follower->segment = segment;
    follower->tsc_search.position = 0;
    follower->outcomes = NO_OUTCOMES;
    follower->is_aborting = false;
    follower->cycles = 0;
    set_address(follower, header->ip);
    follower->has_moved = false;

    walk->execution->offset = segment->offset;
    follower->tsc = header->tsc;
    tracker_begin(tracker, segment->offset, set_ticks_base(follower, header->tsc, header->in_guest));
    tracker_set_horizon(tracker,
                        next ? host_ticks(follower, segment->offset, next->tsc, next->in_guest) : NO_TICKS);
    if (tracker_switch_is_due(tracker)) {
        if (handover_lies_ahead(follower, NULL))
            tracker_postpone_switch(tracker, segment->offset);
        else
            tracker_switch(tracker, segment->offset, follower->is_enabled);
    }

    walk->execution->has_new_cycles = false;
    walk_begin_segment(walk);
    walk->next_isa = isa_of_mode(header->mode_bits);
    walk->next_in_guest = header->in_guest;
    walk_jump(walk, header->ip);
    if (follower->has_guest_tsc)
        report_guest_tsc(follower);
    decisions_begin(&follower->decisions, segment);
}

void follow_segment(struct follower *follower, const struct segment *segment)
{
    struct walk *walk = &follower->walk;
    struct decision decision = {0};
    begin_segment(follower, segment);
    while (!decision_is_last(&decision) && !follower->job->stopped) {
        if (!(walk->execution->sums || walk->execution->has_only_stacks) ||
            !count_common_packets(follower, &decision))
            decisions_take(&follower->decisions, &decision);
        take_decision(follower, &decision);
        if (decision.type == DECISION_EVENT || UNLIKELY(follower->exception))
            follower->exception = announced_exception(&decision, follower->exception);
    }
    if (decision.type == DECISION_DISORDER)
        report_disorder(follower, decision.values[0]);
    list_packets(follower, segment->offset + segment->size);
    listing_settle(follower->listing);

    /* The instructions up to the next segment's address ran in this one. */
    if (decision.type == DECISION_END && !decisions_end_in_damage(&follower->decisions)) {
        if (segment->next)
            walk_arrive(walk, segment->next->ip);
        else
            walk_end(walk);
    }
    /* A piece starts at most one segment early, so older cycles must not count. */
    tracker_limit_cycles(&follower->tracker, follower->library->setup->cycles_off ? 0 : follower->cycles);
}
