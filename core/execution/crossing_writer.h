/* Emitting crossings. They go in rows, each of which is one item of a kind that never reaches a sink.
 *
 * A row stays open for as long as it is the batch's last item and the context stays the same. Instructions in
 * the function that flow is already in only add to the last count. A new row cannot rely on the one before,
 * so it starts by falling into that function again. The rows thus depend on the cuts, but what they say does
 * not.
 *
 * What a remembered path amounts to is kept with it, so that listing it again is a copy with no branch. */
#ifndef EXECUTION_CROSSING_WRITER_H
#define EXECUTION_CROSSING_WRITER_H

#include "core/execution/paths.h"

struct counted_crossing {
    const struct crossing *crossing;
    uint32_t distance; /* in the stream, from its row's item */
    uint32_t count;    /* of the instructions after it */
};

/* The values of an item of `crossing_kind`. A row may be empty. */
struct crossing_row {
    const struct counted_crossing *begin, *end;
    uint64_t last_offset, last_address; /* of the last instruction, in the stream and in memory */
};

extern const struct td_kind crossing_kind;

enum { MOST_PATH_CROSSINGS = 64, MOST_ROW_DISTANCE = 1 << 30, MOST_JOINED_COUNT = 1 << 29 };

struct path_crossings {
    const void *first_scope; /* that its first item falls into; if that is a branch, no scope's address */
    const struct scope *last_scope;
    uint64_t last_address;
    uint32_t count;
    bool is_assumed;
    struct counted_crossing items[]; /* with room to read three more */
};

/* The end of the open row. A loop can keep a copy in registers, and give it back to crossing_writer_update.
 */
struct row_end {
    struct counted_crossing *next, *limit;
    const struct scope *scope; /* that flow is in, or NULL */
    uint64_t offset;           /* of the row's item */
    uint64_t last_address;
    uint32_t last_distance;
};

/* Zero it, then set `graph`. */
struct crossing_writer {
    struct graph *graph;
    struct crossing_row *row;
    struct row_end end;
    struct counted_crossing room[4096];
};

/* Emits what the steps amount to, with the tracker's context. */
void crossing_writer_add_steps(struct crossing_writer *writer, struct tracker *tracker, uint64_t offset,
                               struct flow_step *const *steps, size_t count);

/* Emits the one crossing of a block that lies at an address, if there is one, so that the block's
 * instructions can be listed between its crossings. */
void crossing_writer_add_at(struct crossing_writer *writer, struct tracker *tracker, uint64_t offset,
                            struct flow_step *block, uint64_t address);

/* Emits a path, and leaves its `crossings` set if they can be copied. */
void crossing_writer_add_path(struct crossing_writer *writer, struct tracker *tracker, uint64_t offset,
                              struct paths *paths, const struct path *path);

/* For a backend's innermost loop: makes sure of an open row, with room for a path. */
void crossing_writer_open(struct crossing_writer *writer, struct tracker *tracker, uint64_t offset);

static ALWAYS_INLINE void crossing_writer_update(struct crossing_writer *writer, const struct row_end *end)
{
    /* Member by member, since a wide load of what was only just stored stalls the processor. */
    writer->end.next = end->next;
    writer->end.scope = end->scope;
    writer->end.last_address = end->last_address;
    writer->end.last_distance = end->last_distance;
    writer->row->end = end->next;
    writer->row->last_offset = end->offset + end->last_distance;
    writer->row->last_address = end->last_address;
}

static ALWAYS_INLINE bool row_has_room(const struct row_end *end)
{
    return end->next < end->limit && end->next[-1].count < MOST_JOINED_COUNT;
}

/* Whether a path only runs on in a function that has begun to run. */
static ALWAYS_INLINE bool row_absorbs(const struct row_end *end, const struct path_crossings *path)
{
    return path->count == 1 && path->first_scope == end->scope && end->next[-1].count;
}

/* The row must have room. */
static ALWAYS_INLINE void row_add_path(struct row_end *end, const struct path_crossings *path,
                                       uint64_t offset)
{
    uint32_t joins = path->first_scope == end->scope, count = path->count - joins;
    uint32_t distance = (uint32_t)(offset - end->offset);
    const struct counted_crossing *items = path->items + joins;
    struct counted_crossing *next = end->next;
    next[-1].count += path->items->count & -joins;
    memcpy(next, items, 2 * sizeof *next);
    next[0].distance = next[1].distance = distance;
    for (uint32_t i = 2; UNLIKELY(i < count); i++)
        next[i] = (struct counted_crossing){items[i].crossing, distance, items[i].count};
    end->next = next + count;
    end->scope = path->count ? path->last_scope : end->scope;
    end->last_address = path->count ? path->last_address : end->last_address;
    end->last_distance = path->count ? distance : end->last_distance;
}

#endif
