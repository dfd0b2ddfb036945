/* The callers that each episode turns out to have had from its start, as one pass over the trace finds them.
 * A second pass can then enter them all first, however long after the start they came to light. */
#ifndef CALLS_FIRST_CALLERS_H
#define CALLS_FIRST_CALLERS_H

#include "base/array.h"
#include "core/places/scopes.h"

struct first_caller {
    uint64_t episode; /* counts from 1 over all stacks, in the order in which they begin */
    int32_t depth;    /* -1 for the innermost */
    struct location at;
};

/* Zero it to start. */
struct first_callers {
    ARRAY(struct first_caller) list;
    bool is_complete; /* the first pass has ended */
    size_t next;      /* the first that the second pass has not entered */
};

static inline int compare_first_callers(const void *left, const void *right)
{
    const struct first_caller *a = left, *b = right;
    return a->episode != b->episode ? compare_u64(a->episode, b->episode) : a->depth - b->depth;
}

static inline void first_callers_complete(struct first_callers *callers)
{
    ARRAY_SORT(callers->list, compare_first_callers);
    callers->is_complete = true;
}

/* The episode's next caller, going inwards, or NULL. Episodes must ask in their order. */
static inline const struct first_caller *first_callers_take(struct first_callers *callers, uint64_t episode)
{
    bool has_one = callers->is_complete && callers->next < callers->list.count &&
                   callers->list.items[callers->next].episode == episode;
    return has_one ? &callers->list.items[callers->next++] : NULL;
}

#endif
