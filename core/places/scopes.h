/* The functions that flow runs in and, if source lines are asked for, the calls that were inlined into them.
 *
 * Each has one `struct scope` that all threads share, so two instructions are in the same function exactly if
 * their pointers are equal. Where there is no symbol, the unwind tables give a function's bounds. All the
 * code of an image that has neither counts as one function. */
#ifndef PLACES_SCOPES_H
#define PLACES_SCOPES_H

#include "core/places/lines.h"

/* What a function's name or unwind table says of it. */
enum scope_trait {
    SCOPE_SETS_JUMP = 1 << 0,    /* a longjmp may later come back to where it returns */
    SCOPE_UNWINDS = 1 << 1,      /* it leaves by a jump, which is no tail call */
    SCOPE_IS_OUTERMOST = 1 << 2, /* it starts a program, or only a runtime's start-up code calls it */
    SCOPE_IS_CHOSEN = 1 << 3,    /* it has the name that scopes_create was given */
    SCOPE_SWITCHES = 1 << 4,     /* Linux's scheduler, in which a thread leaves its CPU and comes back */
    SCOPE_IS_PART = 1 << 5,      /* it has no name, and starts with a frame set up, as a cold part does */
    SCOPE_SWAPS_STACKS = 1 << 6, /* it goes on in another coroutine */
    SCOPE_IS_STUB = 1 << 7,      /* it is in the PLT, and only jumps to the function that it is named after */
};

enum { MAX_INLINE_NESTING = 64 };

struct scope {
    const struct scope *function; /* the one that is not inlined; perhaps this */
    const struct scope *outer;    /* what it was inlined into, or NULL */
    const struct td_image *image; /* NULL where nothing is mapped */
    const struct td_text *name;   /* or NULL */
    uint64_t start;               /* the function's dso_offset, or UINT64_MAX */
    struct source_texts source;   /* of its first instruction or, if it is inlined, of the call */
    uint32_t nesting;             /* how many scopes are around it */
    uint32_t traits;
};

/* An instruction. */
struct location {
    const struct scope *scope; /* NULL for one outside the trace */
    uint64_t address, dso_offset;
};

static inline bool scope_has_bounds(const struct scope *function)
{
    return function->start != UINT64_MAX;
}

static inline bool location_is_function_start(const struct location *location)
{
    const struct scope *function = location->scope->function;
    return location->dso_offset == function->start && scope_has_bounds(function) &&
           !(function->traits & SCOPE_IS_PART);
}

struct scopes;

/* `flags` are td_select_flags. `chosen` is a function's name that outlasts the result, or NULL. Returns NULL
 * when memory runs out. */
struct scopes *scopes_create(uint32_t flags, const char *chosen);
void scopes_free(struct scopes *scopes);

/* Any thread may call it. The scope is NULL when memory runs out. */
struct location scopes_locate(struct scopes *scopes, const struct region *region, uint64_t address);

/* Whether two are parts of one function, such as `sort` and `sort.cold`. */
bool scopes_are_related(const struct scope *a, const struct scope *b);

#endif
