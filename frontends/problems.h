/* Errors and gaps, folded: one entry for each sort, with a count and the first place. */
#ifndef FRONTENDS_PROBLEMS_H
#define FRONTENDS_PROBLEMS_H

#include "base/arena.h"
#include "base/table.h"

#include <tracedump/tracedump.h>

struct problem {
    struct table_key key;
    struct table_key sort;  /* of its message, or of a gap's cause */
    struct table_key owner; /* as far as the scope tells them apart: 1 + the stream, and its source_key */
    bool is_gap;
    unsigned cause;
    const char *cause_name, *message, *advice; /* a gap has only the first */
    uint64_t count;
    uint64_t sized_count, bytes; /* of the gaps whose size is known */

    /* The first one. */
    uint64_t sequence, ordinal;
    struct td_context context;
    uint64_t offset, file_offset;
    bool has_address;
    uint64_t address;
    const char *detail;
};

/* Where the same fault makes separate entries. */
enum problem_scope { BY_FILE, BY_STREAM, BY_SOURCE };

/* Tells apart the trace sources of a stream, in the order of their CPUs. It is 0 for an item of no source. */
static inline uint64_t source_key(const struct td_context *context)
{
    if (!(context->known & TD_KNOWN_ID))
        return 0;
    uint32_t cpu = context->known & TD_KNOWN_CPU ? (uint32_t)context->cpu : UINT32_MAX;
    return (uint64_t)cpu << 32 | (context->id + 1);
}

static inline int compare_owners(struct table_key a, struct table_key b)
{
    return a.a != b.a ? compare_u64(a.a, b.a) : compare_u64(a.b, b.b);
}

/* Zero it to start. */
struct problems {
    enum problem_scope scope;
    struct arena arena;
    struct table table;
    uint64_t seen;
};

/* Each is false when memory runs out. Merging into a wider scope folds the entries further. */
bool problems_add(struct problems *problems, const struct td_batch *batch);
bool problems_merge(struct problems *into, const struct problems *from);

/* Puts the entries in file order, within each owner. None can be added after. */
void problems_sort(struct problems *problems);
void problems_free(struct problems *problems);

/* "3 times, first at offset 0x40 of cpu2", or nothing if there is nothing to say. `stream_name` may be NULL.
 */
struct problem_position {
    char text[256];
};
struct problem_position problem_position(const struct problem *problem, const char *stream_name);

#endif
