/* What the steps of live input share. live.h says how they fit together. */
#ifndef CORE_LIVE_STATE_H
#define CORE_LIVE_STATE_H

#include "core/live/live.h"
#include "core/perf/scan.h"
#include "core/scheduler/planner.h"

#include <math.h>

/* A point in the input's life. Only time spent waiting for the pipe counts, since the writer cannot be blamed
 * for the rest. */
struct age {
    uint64_t bytes; /* read or unpacked */
    double seconds;
};

/* How long something is held back for a record that may change it. */
#define LONG_PATIENCE ((struct age){MIB(16), 1.0})

/* The same for a buffer that is complete in itself. Only the next can tell that trace is missing after it. */
#define SHORT_PATIENCE ((struct age){MIB(16), 0.05})

/* The same for what is never shown on a guess, such as a jump in AUX offsets. After this, the rest of the
 * input waits for the end. */
#define UNTIMED_PATIENCE ((struct age){MIB(16), INFINITY})

#define DROP_FIRST(array, dropped)                                                                           \
    ((array).count -= (dropped),                                                                             \
     memmove((array).items, (array).items + (dropped), (array).count * sizeof *(array).items))

struct live_stream {
    bool is_selected;
    uint64_t described_end;         /* AUX records have told of the bytes below this */
    uint64_t settled_end;           /* the items below this are whole, whatever follows */
    uint64_t settled_for;           /* the stream's size when that was found */
    uint64_t first_waiting_record;  /* the file offset of an AUX record that waiting.c has judged and kept */
    ARRAY(struct mark) shown_marks; /* in the buffers that are left */
    /* Where the buffers that are gone lay, so that a late AUX record can still be placed. Those that follow
     * on from each other are one entry, and those before a restart of the AUX offsets are forgotten. */
    ARRAY(struct buffer) dropped_buffers;
};

struct live {
    int pipe;
    uint8_t *block; /* for reading it */
    struct recording backlog;
    struct scan scan;
    uint64_t scanned;
    struct age now;
    bool has_begun, wants_trace, waits_for_end, holds_back;

    bool is_deferring; /* see live_defers_portion */
    struct age deferred_since;
    uint64_t old_doubts_end; /* doubts about records before this file offset have had their wait */

    ARRAY(struct age) arrival_ages;    /* when each of the backlog's arrivals came */
    ARRAY(struct live_stream) streams; /* for each of its streams, as in `resumption` */
    struct resumption resumption;
    size_t shown_notes;          /* of the backlog's */
    struct table shown_messages; /* of the notes and refusals that each portion makes anew */

    /* A caller may know the header's kinds by their addresses, so they outlast their portion. */
    enum { HEADER_UNSHOWN, HEADER_IN_PORTION, HEADER_KEPT } header_state;
    struct arena header_arenas[2];
};

static inline bool has_waited(const struct live *live, struct age since, struct age patience)
{
    return live->now.bytes - since.bytes >= patience.bytes ||
           live->now.seconds - since.seconds >= patience.seconds;
}

static inline struct planned_stream *plan_of(const struct live *live, const struct stream *stream)
{
    return &live->resumption.streams.items[stream->info.context.stream];
}

static inline struct live_stream *state_of(const struct live *live, const struct stream *stream)
{
    return &live->streams.items[stream->info.context.stream];
}

static inline const struct aux_driver *driver_of(const struct recording *portion, const struct stream *stream)
{
    return backend_aux_driver(portion->backend, stream->aux_flags);
}

/* Reads until a portion is due. A failure here, or in the next step, is the backlog's. */
void intake_gather(struct live *live);

/* Gives the streams and buffers that the scan has added their state. */
void intake_note_additions(struct live *live);

/* Sets described_end and settled_end for each selected stream of a portion that is not the last. */
void settle_streams(struct live *live, const struct view *view);

/* Call it before the backlog loses any of the records that the portion has. */
void limit_waiting_records(struct live *live, const struct recording *portion);

#endif
