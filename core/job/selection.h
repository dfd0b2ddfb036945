/* What the caller asked for, and which streams, sources and items that takes in. */
#ifndef CORE_JOB_SELECTION_H
#define CORE_JOB_SELECTION_H

#include "core/model/recording.h"

enum {
    FLOW_LEVELS = TD_LEVEL_BRANCH | TD_LEVEL_INSN | TD_LEVEL_RANGE | TD_LEVEL_SAMPLE,
    STACK_LEVELS = TD_LEVEL_CALL | TD_LEVEL_BACKTRACE,
    CROSSING_LEVEL = 1 << 30, /* what those are made from; it never leaves the library */
    /* Levels that need processes and images, those that need a decoder, and those that come from streams. */
    PLACED_LEVELS = TD_LEVEL_RECORD | TD_LEVEL_ELEMENT | TD_LEVEL_EVENT | FLOW_LEVELS | STACK_LEVELS,
    DECODED_LEVELS = TD_LEVEL_PACKET | PLACED_LEVELS,
    TRACE_LEVELS = TD_LEVEL_RAW | DECODED_LEVELS,
};

struct selection {
    struct arena arena;
    struct td_selection asked;
    uint32_t levels;        /* the asked ones that can be given */
    struct note refusal;    /* why some cannot; no message if all can */
    struct td_span bytes;   /* the offsets, or all */
    bool is_in_time_order;  /* which stacks need too */
    bool decodes;           /* the backend has work to do */
    bool slices_by_context; /* or orders: by time, process or thread */
    bool slices_by_time;
    bool filters_items;       /* by a slice or a flag */
    struct where *where;      /* NULL without conditions */
    bool tests_records;       /* the backend must ask job_takes_record */
    bool attributes_packets;  /* packets need a time and a thread too: a slice or a deeper level uses them */
    bool wants_only_contexts; /* the backend may leave out packets that change neither thread, time nor guest
                               */
};

/* Stacks are made from the blocks and branches that these two levels have a backend find. */
static inline uint32_t levels_to_decode(uint32_t levels)
{
    return levels | (levels & STACK_LEVELS ? TD_LEVEL_BRANCH | TD_LEVEL_RANGE : 0);
}

/* Where the selected part of a stream ends. */
static inline uint64_t selection_stream_end(const struct selection *selection, const struct stream *stream)
{
    return min_u64(stream->info.bytes, add_saturating(selection->bytes.last, 1));
}

static inline bool selection_allows(const struct selection *selection, enum td_fast_path fast_path)
{
    return !(selection->asked.fast_paths_off & fast_path);
}

static inline bool selection_sums_flow(const struct selection *selection)
{
    return selection->asked.flags & TD_SELECT_SUMS && !selection->asked.tail &&
           !selection->is_in_time_order && selection->levels & FLOW_LEVELS &&
           !(selection->levels & TD_LEVEL_INSN);
}

bool set_contains(const struct td_set *set, uint64_t value);
bool selection_takes_stream(const struct selection *selection, const struct recording *recording,
                            const struct stream *stream);

/* Lets a backend skip a trace source. Only the context's CPU and ID count. */
bool selection_takes_source(const struct selection *selection, const struct td_context *source);
bool selection_takes_item(const struct selection *selection, const struct td_item *item);

#endif
