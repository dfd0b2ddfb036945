/* Following the code between the things that the trace tells.
 *
 * Each move is first found as a route, and is taken only once the trace has borne it out, so code that does
 * not match the trace gives an error and no instructions. Flow is then lost, until the follower takes it up
 * again at an address in the trace. The common moves go through the core's memo of paths. */
#ifndef PT_WALK_H
#define PT_WALK_H

#include "backends/pt/decision.h"
#include "backends/pt/libipt/call_stack.h"
#include "backends/pt/libipt/route.h"

enum walk_state {
    WALK_OFF, /* nothing is being traced, or no flow was asked for */
    WALK_ON,
    WALK_LOST,
};

struct walk {
    struct execution *execution;
    struct tracker *tracker;
    struct route route;

    enum walk_state state;
    uint64_t ip;
    enum isa isa, next_isa; /* a mode, like a guest, takes effect at the next jump */
    bool next_in_guest;
    struct call_stack calls;
    bool has_compressed_return; /* in any trace so far; this only chooses the quicker way to count */
    int call_change;            /* what the move in hand has done to the stack's depth */

    enum td_cause loss; /* why flow was last lost */
    bool was_lost;      /* calls may have gone unseen */
    bool is_reported;   /* no code has run since the image below, or none, was reported missing */
    const struct td_image *reported;
    struct table announced; /* the mappings whose records this segment has shown */
};

/* A path's tag is its packet's opcode, or this for outcomes, with the instruction set above. */
enum { TAG_OUTCOMES = 2, TAG_ISA_SHIFT = 5 };

/* The `state` of a path's end. Its `extra` is the return address of a call that it leaves open or, for
 * several, points to them all. */
enum {
    END_OUTCOMES = 0x7f,        /* those that it did not use, under a leading 1 */
    END_AT_RETURN = 1 << 7,     /* they stop at a return to a call from before the path */
    END_LATER_SHIFT = 8,        /* the outcomes after that return's, or 0 if it has "not taken" */
    END_CALL_CHANGE_SHIFT = 24, /* the top byte is the signed change of the stack's depth */
};

static inline int end_call_change(const struct path_end *end)
{
    return (int32_t)end->state >> END_CALL_CHANGE_SHIFT;
}

static ALWAYS_INLINE void replay_calls(struct call_stack *calls, struct call_depths *depths,
                                       const struct path_end *end)
{
    int change = end_call_change(end);
    if (LIKELY(change <= 1))
        call_stack_move_at(calls, depths, change, end->extra.number);
    else
        for (int i = 0; i < change; i++)
            call_stack_move_at(calls, depths, 1, ((const uint64_t *)end->extra.pointer)[i]);
}

static inline bool is_kernel_address(uint64_t address)
{
    return address >> 63;
}

static inline enum isa isa_of_mode(uint64_t bits)
{
    return bits == 16 ? ISA_X86_16 : bits == 32 ? ISA_X86_32 : ISA_X86_64;
}

/* Whether a move from here depends on nothing but its path's key. */
static inline bool walk_is_plain(const struct walk *walk)
{
    return !walk->is_reported && walk->isa == walk->next_isa &&
           walk->next_in_guest == tracker_in_guest(walk->tracker) &&
           !(walk->execution->job->levels & TD_LEVEL_PERF_RECORD) &&
           !(tracker_switch_is_due(walk->tracker) && is_kernel_address(walk->ip));
}

void walk_begin_segment(struct walk *walk);
void walk_free(struct walk *walk);

/* Takes the outcomes of a TNT, and returns those that are left: flow was lost, or waits for a TIP that the
 * CPU has deferred. */
uint64_t walk_take_outcomes(struct walk *walk, uint64_t outcomes);

/* Each takes a packet, if the walk is on. `target` may be NO_ADDRESS. */
void walk_take_target(struct walk *walk, uint64_t target);
void walk_take_disable(struct walk *walk, uint64_t target);

/* Returns the address of the PTWRITE, which is `ip` if the walk cannot tell. */
uint64_t walk_take_ptwrite(struct walk *walk, uint64_t ip);

/* Runs up to an address, if the walk is on and there is one. */
void walk_arrive(struct walk *walk, uint64_t address);

/* Looks for a route, if the walk is on, and neither takes it nor reports its faults. */
bool walk_can_reach(struct walk *walk, enum route_goal goal, uint64_t address);

/* Enters the trace, which is a branch from nowhere. */
void walk_start(struct walk *walk, uint64_t address);

/* A transfer that no instruction made. Either end may be NO_ADDRESS. */
void walk_transfer(struct walk *walk, struct branch_shape transfer);

/* Whether flow could be taken up at an address. If not, this reports why. */
bool walk_finds_code(struct walk *walk, uint64_t address);

/* If flow is lost, takes it up at an address from the trace. */
void walk_resume(struct walk *walk, uint64_t address);

/* Sets the address, showing no branch. */
void walk_jump(struct walk *walk, uint64_t address);

/* Loses flow, which the trace contradicts. */
void walk_mismatch(struct walk *walk, const char *trace_has);

/* Where the trace ends: reports if the code goes on into a loop that leaves no trace. */
void walk_end(struct walk *walk);

#endif
