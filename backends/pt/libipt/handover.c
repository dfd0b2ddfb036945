#include "backends/pt/libipt/handover.h"

#include "backends/pt/libipt/switch_side.h"
#include "backends/pt/sync.h"

/* A switch takes a few hundred bytes of trace. */
enum { MAX_TRIAL_SIZE = 4096 };

struct trial {
    struct route *route;
    const struct tracker *tracker;
    enum switch_side side;
    enum isa isa;
    uint64_t end_tsc; /* of the switch-in record; any __switch_to after that is another switch's */
    uint64_t ip;
    uint64_t outcomes; /* that wait for a deferred TIP */
    struct call_stack calls;
};

/* False once the side is no longer open. */
static bool advance(struct trial *trial, enum route_goal goal, uint64_t address)
{
    if (trial->side != SIDE_OPEN)
        return false;
    bool is_found = is_kernel_address(trial->ip) && trial->ip != NO_ADDRESS &&
                    route_find(trial->route, trial->ip, trial->isa, goal, address) == ROUTE_FOUND;
    if (!is_found) {
        trial->side = SIDE_UNKNOWN;
        return false;
    }
    ARRAY_EACH (block, trial->route->blocks) {
        if ((trial->side = switch_side_before(trial->tracker, (*block)->is.address)) != SIDE_OPEN)
            return false;
        if (call_stack_change(*block) > 0)
            call_stack_move(&trial->calls, 1, block_end(*block));
    }
    return true;
}

/* Takes the route's last branch, which the trace has decided. */
static void branch_to(struct trial *trial, uint64_t target)
{
    if (route_last(trial->route)->is.exit == X86_RETURN)
        call_stack_move(&trial->calls, -1, 0);
    trial->ip = target;
}

/* `target` is that of a TIP, or NO_ADDRESS. Stops short of a branch for which the trace has nothing yet. */
static void take_branches(struct trial *trial, uint64_t target)
{
    while (trial->outcomes != NO_OUTCOMES || target != NO_ADDRESS) {
        struct call_depths depths = trial->calls.depths;
        if (!advance(trial, TO_DECISION, NO_ADDRESS))
            return;
        const struct block *last = route_last(trial->route);
        bool is_conditional = last->is.exit == X86_CONDITIONAL;
        if (trial->outcomes != NO_OUTCOMES && (is_conditional || last->is.exit == X86_RETURN)) {
            branch_to(trial, !is_conditional                   ? call_stack_top(&trial->calls)
                             : oldest_outcome(trial->outcomes) ? last->is.target
                                                               : block_end(last));
            trial->outcomes = later_outcomes(trial->outcomes);
        } else if (target != NO_ADDRESS) {
            branch_to(trial, is_conditional ? NO_ADDRESS : target);
            target = NO_ADDRESS;
        } else {
            trial->calls.depths = depths;
            return;
        }
    }
}

static void take_event(struct trial *trial, const struct decision *event)
{
    switch (event->event) {
    case PT_ASYNC_BRANCH:
        advance(trial, TO_ADDRESS, event->ip);
        trial->ip = event->values[0];
        break;
    case PT_DISABLED:
    case PT_ASYNC_DISABLED:
        /* A task's trace stops on its way out. Where filters can stop it too, that tells nothing. */
        if (event->event == PT_DISABLED ? advance(trial, TO_DISABLE, event->values[0])
                                        : advance(trial, TO_ADDRESS, event->ip))
            trial->side = trial->route->setup->filter_count ? SIDE_UNKNOWN : SIDE_LEAVING;
        break;
    case PT_OVERFLOW:
        if (advance(trial, TO_DECISION, NO_ADDRESS))
            trial->side = SIDE_UNKNOWN;
        break;
    default:
        break;
    }
}

static void take_decision(struct trial *trial, const struct segment *segment, const struct decision *decision)
{
    if (decision->type == DECISION_OUTCOMES) {
        trial->outcomes = decision->values[0];
        take_branches(trial, NO_ADDRESS);
    } else if (decision->type == DECISION_TARGET) {
        take_branches(trial, decision->ip);
    } else if (decision->type == DECISION_EVENT) {
        take_event(trial, decision);
    } else if (decision_is_last(decision) && segment->next) {
        advance(trial, TO_ADDRESS, segment->next->ip);
    }
    uint64_t tsc = decision_is_last(decision) && segment->next ? segment->next->tsc : decision->tsc;
    if (trial->side == SIDE_OPEN && tsc != NO_TSC && tsc > trial->end_tsc)
        trial->side = SIDE_UNKNOWN;
}

static void try_segment(struct trial *trial, struct decisions *decisions, const struct segment *segment)
{
    struct decision decision = {0};
    trial->ip = segment->header->ip;
    trial->outcomes = NO_OUTCOMES;
    call_stack_clear(&trial->calls);
    decisions_begin(decisions, segment);
    while (trial->side == SIDE_OPEN && !decision_is_last(&decision)) {
        decisions_take(decisions, &decision);
        take_decision(trial, segment, &decision);
    }
}

/* `offset` is that of a PSB, or the run's end. */
static void try_segments_from(struct trial *trial, struct follower *follower, uint64_t offset)
{
    const struct piece *piece = follower->listing->piece;
    size_t size = min_u64(piece->run->end - offset, MAX_TRIAL_SIZE + MAX_HEADER_SIZE);
    size_t limit = min_u64(size, MAX_TRIAL_SIZE);
    const uint8_t *bytes = size ? stream_read(follower->far_reader, piece->stream, offset, size) : NULL;
    struct segment_header header, next;
    for (size_t begin = 0, end; bytes && begin + PSB_SIZE <= limit && trial->side == SIDE_OPEN; begin = end) {
        size_t from = begin + PSB_SIZE;
        end = from + pt_search_psb(bytes + from, limit - from, size - from);
        struct segment segment = {offset + begin, bytes + begin, end - begin, &header, NULL};
        segment_read_header(&header, follower->library, segment.bytes, segment.size);
        if (end < limit) {
            segment_read_header(&next, follower->library, bytes + end, size - end);
            segment.next = &next;
        }
        try_segment(trial, &follower->trial_decisions, &segment);
    }
}

/* The library cannot start in mid-segment, so this takes the follower's own look ahead. */
static void try_rest(struct trial *trial, struct follower *follower)
{
    const struct segment *segment = follower->segment;
    for (size_t ahead = 0; ahead < MAX_LOOK_AHEAD && trial->side == SIDE_OPEN; ahead++) {
        const struct decision *decision = decisions_peek(&follower->decisions, ahead);
        take_decision(trial, segment, decision);
        if (decision_is_last(decision)) {
            try_segments_from(trial, follower, segment->offset + segment->size);
            return;
        }
    }
}

bool handover_lies_ahead(struct follower *follower, const struct decision *overflow)
{
    const struct segment *segment = follower->segment;
    uint64_t ip = overflow ? overflow->ip : segment->header->ip;
    bool in_guest = overflow ? follower->walk.next_in_guest : segment->header->in_guest;
    if (ip == NO_ADDRESS || !is_kernel_address(ip) || in_guest || !(follower->job->levels & FLOW_LEVELS))
        return false;
    uint64_t end = tracker_switch_end(&follower->tracker);
    if (end <= follower->tracker.shown.context.time)
        return false;
    struct trial trial = {.route = &follower->walk.route,
                          .tracker = &follower->tracker,
                          .isa = overflow ? follower->walk.next_isa : isa_of_mode(segment->header->mode_bits),
                          .end_tsc = tracker_ticks_at(&follower->tracker, end) - follower->ticks_base,
                          .ip = ip,
                          .outcomes = NO_OUTCOMES};
    execution_make_room(follower->walk.execution);
    if (overflow)
        try_rest(&trial, follower);
    else
        try_segments_from(&trial, follower, segment->offset);
    return trial.side == SIDE_LEAVING || trial.side == SIDE_CROSSING;
}
