#include "backends/pt/libipt/deferral.h"

enum { LOOK_AHEAD = 32, MOST_BLOCKS = 2048 };

/* A trial follows the code with one guess at the number of outcomes. It is REFUTED if the trace contradicts
 * it, and STANDS once it can be followed no further. */
enum verdict { OPEN, STANDS, REFUTED };

struct trial {
    struct walk *walk;
    const struct segment *segment;
    /* Assumes that the CPU keeps to the manual, and defers no TIP behind a TNT that it had no need to send.
     */
    bool is_strict;
    bool was_full;
    uint64_t ip, outcomes;
    size_t blocks;
    struct call_stack calls;
};

static enum verdict take_route(struct trial *trial, enum route_goal goal, uint64_t address)
{
    struct route *route = &trial->walk->route;
    enum route_result result = route_find(route, trial->ip, trial->walk->isa, goal, address);
    trial->blocks += route->blocks.count;
    if (result == ROUTE_FAULT || trial->blocks > MOST_BLOCKS)
        return STANDS;
    if (result != ROUTE_FOUND)
        return REFUTED;
    for (size_t i = 0; i + 1 < route->blocks.count; i++)
        call_stack_move(&trial->calls, call_stack_change(route->blocks.items[i]),
                        block_end(route->blocks.items[i]));
    /* The last block waits for its decision. */
    trial->ip = route->blocks.count ? route_last(route)->is.address : trial->ip;
    return OPEN;
}

static enum verdict use_outcomes(struct trial *trial)
{
    for (; trial->outcomes != NO_OUTCOMES; trial->outcomes = later_outcomes(trial->outcomes)) {
        enum verdict verdict = take_route(trial, TO_DECISION, NO_ADDRESS);
        if (verdict != OPEN)
            return verdict;
        const struct block *last = route_last(&trial->walk->route);
        bool is_taken = oldest_outcome(trial->outcomes);
        if (last->is.exit == X86_CONDITIONAL) {
            trial->ip = is_taken ? last->is.target : block_end(last);
            continue;
        }
        if (last->is.exit != X86_RETURN)
            return OPEN;
        if (!is_taken || trial->walk->route.setup->compression_off)
            return REFUTED;
        if ((trial->ip = call_stack_top(&trial->calls)) == NO_ADDRESS)
            return STANDS;
        call_stack_move(&trial->calls, -1, 0);
    }
    return OPEN;
}

static bool precedes_tnt(const struct segment *segment, size_t position)
{
    position += ip_packet_size(segment->bytes + position);
    while (position < segment->size && !segment->bytes[position])
        position++;
    return position < segment->size && is_short_tnt(segment->bytes[position]);
}

static enum verdict go_to_target(struct trial *trial, const struct decision *tip)
{
    if (trial->is_strict && trial->outcomes != NO_OUTCOMES && !trial->was_full &&
        precedes_tnt(trial->segment, tip->position))
        return REFUTED;
    trial->ip = tip->ip;
    return tip->ip == NO_ADDRESS ? STANDS : use_outcomes(trial);
}

static enum verdict take_target(struct trial *trial, const struct decision *tip)
{
    enum verdict verdict = take_route(trial, TO_DECISION, NO_ADDRESS);
    if (verdict != OPEN)
        return verdict;
    const struct block *last = route_last(&trial->walk->route);
    if (last->is.exit == X86_CONDITIONAL || last->is.exit >= X86_SYSCALL)
        return last->is.exit == X86_CONDITIONAL ? REFUTED : STANDS;
    call_stack_move(&trial->calls, call_stack_change(last), block_end(last));
    return go_to_target(trial, tip);
}

/* For a packet that forces out all that was deferred. */
static enum verdict end_at(struct trial *trial, enum route_goal goal, uint64_t address)
{
    if (trial->outcomes != NO_OUTCOMES)
        return REFUTED;
    enum verdict verdict = take_route(trial, goal, address);
    if (verdict != OPEN)
        return verdict;
    return goal != TO_DISABLE || route_can_disable(&trial->walk->route, address) ? STANDS : REFUTED;
}

static enum verdict take_decision(struct trial *trial, const struct decision *decision, bool is_damaged)
{
    const struct segment_header *next = trial->segment->next;
    switch (decision->type) {
    case DECISION_OUTCOMES:
        if (trial->outcomes != NO_OUTCOMES)
            return REFUTED;
        trial->outcomes = decision->values[0];
        trial->was_full = decision->values[1];
        return use_outcomes(trial);
    case DECISION_TARGET:
        return take_target(trial, decision);
    case DECISION_EVENT:
        if (decision->event == PT_DISABLED)
            return end_at(trial, TO_DISABLE, decision->values[0]);
        if (decision->event == PT_ASYNC_BRANCH || decision->event == PT_ASYNC_DISABLED)
            return end_at(trial, TO_ADDRESS, decision->ip);
        return decision->event == PT_CBR ? OPEN : STANDS;
    case DECISION_TSC:
        return OPEN;
    case DECISION_END:
        return !is_damaged && next && next->ip != NO_ADDRESS ? end_at(trial, TO_ADDRESS, next->ip) : STANDS;
    default:
        return STANDS;
    }
}

unsigned count_resumptions(struct walk *walk, struct decisions *decisions, const struct decision *tip,
                           uint64_t outcomes, bool was_full, uint64_t *due)
{
    unsigned standing = 0;
    struct trial trial = {.walk = walk, .segment = decisions->segment};
    /* A CPU is taken to break the manual's rule only where nothing else explains its trace. */
    for (int strictness = 1; strictness >= 0 && !standing; strictness--) {
        for (unsigned count = 0; count <= tnt_count(outcomes) && standing < 2; count++) {
            trial.is_strict = strictness;
            trial.was_full = was_full;
            trial.outcomes = newest_outcomes(outcomes, count);
            trial.blocks = 0;
            call_stack_clear(&trial.calls);
            enum verdict verdict = go_to_target(&trial, tip);
            for (size_t ahead = 0; verdict == OPEN && ahead < LOOK_AHEAD; ahead++) {
                const struct decision *decision = decisions_peek(decisions, ahead);
                verdict = take_decision(&trial, decision, decisions_end_in_damage(decisions));
            }
            if (verdict != REFUTED) {
                standing++;
                *due = newest_outcomes(outcomes, count);
            }
        }
    }
    return standing;
}
