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
        /* A task's trace stops on its way out. Where filters can stop it too, that tells nothing. */
        if (advance(trial, TO_DISABLE, event->values[0]))
            trial->side = trial->route->setup->filter_count ? SIDE_UNKNOWN : SIDE_LEAVING;
        break;
    case PT_ASYNC_DISABLED:
        if (advance(trial, TO_ADDRESS, event->ip))
            trial->side = trial->route->setup->filter_count ? SIDE_UNKNOWN : SIDE_LEAVING;
        break;
    case PT_OVERFLOW:
        trial->side = SIDE_UNKNOWN;
        break;
    default:
        break;
    }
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
        if (decision.type == DECISION_OUTCOMES) {
            trial->outcomes = decision.values[0];
            take_branches(trial, NO_ADDRESS);
        } else if (decision.type == DECISION_TARGET) {
            take_branches(trial, decision.ip);
        } else if (decision.type == DECISION_EVENT) {
            take_event(trial, &decision);
        }
    }
    if (segment->next)
        advance(trial, TO_ADDRESS, segment->next->ip);
}

bool handover_lies_ahead(struct follower *follower)
{
    const struct segment *first = follower->segment;
    if (!follower->in_kernel || first->header->in_guest || !(follower->job->levels & FLOW_LEVELS) ||
        !tracker_is_in_switch(&follower->tracker))
        return false;
    const struct piece *piece = follower->listing->piece;
    size_t size = min_u64(piece->run->end - first->offset, MAX_TRIAL_SIZE + MAX_HEADER_SIZE);
    size_t limit = min_u64(size, MAX_TRIAL_SIZE);
    const uint8_t *bytes = stream_read(follower->far_reader, piece->stream, first->offset, size);
    struct trial trial = {.route = &follower->walk.route,
                          .tracker = &follower->tracker,
                          .isa = isa_of_mode(first->header->mode_bits)};
    struct segment_header header, next;
    execution_make_room(follower->walk.execution);
    for (size_t begin = 0, end; bytes && begin + PSB_SIZE <= limit && trial.side == SIDE_OPEN; begin = end) {
        size_t from = begin + PSB_SIZE;
        end = from + pt_search_psb(bytes + from, limit - from, size - from);
        struct segment segment = {first->offset + begin, bytes + begin, end - begin, &header, NULL};
        segment_read_header(&header, follower->library, segment.bytes, segment.size);
        if (end < limit) {
            segment_read_header(&next, follower->library, bytes + end, size - end);
            segment.next = &next;
        }
        try_segment(&trial, &follower->decisions, &segment);
    }
    return trial.side == SIDE_LEAVING;
}
