/* Whether one cache line is contended, and whether its sharing is true or false.
 *
 * Two uses contend if they are of different threads, one of them writes, and their spans of time overlap or
 * nearly do. That leaves out data that one thread sets up for others to read, and memory that is freed and
 * used again.
 *
 * What a thread pays comes from the other threads' writes. The part of those that fall on bytes which it
 * uses is true sharing, and the rest is false. So counters that lie side by side are falsely shared, even if
 * a third thread now and then reads them all. A line's verdict goes with the greater part of its cost. */
#ifndef SHARING_VERDICT_H
#define SHARING_VERDICT_H

#include "sharing/gather.h"

enum { LINE_SIZE = 64 };

enum sharing_sort { SHARING_FALSE, SHARING_TRUE, SHARING_NONE };

/* An access, as it bears on one line. */
struct use {
    const struct access *access;
    const struct actor_entry *actor;
    uint64_t first_time, last_time; /* of all uses with its offset, thread and instruction */
    uint32_t line;                  /* the caller's number for it */
    uint8_t offset;                 /* in the line */
    uint8_t overhang;               /* bytes of it that lie in the line before */
    bool is_contended;              /* this and the next are set by judge_line */
    bool is_true;
};

/* What the recording does not say, and a line's listing or verdict depends on. */
enum doubt { DOUBT_THREAD, DOUBT_PROCESS, DOUBT_SIZE, DOUBT_TIME, DOUBT_OVERLAP, DOUBT_CPU, DOUBT_COUNT };

struct verdict {
    bool is_contended;
    enum sharing_sort sharing;
    double false_part; /* of the cost, from 0 to 1 */
    uint32_t doubts;
};

/* Tells threads apart. Each CPU has an idle thread of its own, and stands in for a thread that is unknown. */
static inline uint64_t user_of(const struct actor *actor)
{
    return actor->tid > 0 ? (uint64_t)actor->tid : BIT(actor->tid ? 33 : 32) | (uint32_t)actor->cpu;
}

/* Reorders the uses. False when memory runs out. */
bool judge_line(struct use *uses, size_t count, struct verdict *verdict);

#endif
