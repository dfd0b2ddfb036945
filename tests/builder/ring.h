/*
 * A model of how trace gets from the hardware into a file, after Linux 6.12, perf and simpleperf.
 *
 * The replay has a trace unit write one time slice at a time. A driver (ring_drivers.c) moves those bytes
 * into the kernel's AUX ring, as far as there is room, and closes each write with an AUX record (ring.c).
 * A recorder (ring_recorder.c) copies the ring to the file: all that is new when it is woken, or the newest
 * part in a snapshot or a sample. A ledger follows every byte, so that a test knows what must come out.
 */
#ifndef FIXTURE_RING_H
#define FIXTURE_RING_H

#include "events.h"
#include "frames.h"
#include "ledger.h"

enum { FX_PAGE_SIZE = 4096 };

enum fx_driver { FX_DRIVER_PT, FX_DRIVER_SPE, FX_DRIVER_ETR, FX_DRIVER_TRBE };
enum fx_ring_mode { FX_RING_FULL, FX_RING_SNAPSHOT, FX_RING_SAMPLE };

struct fx_aux_record {
    uint64_t offset, size, flags;
    struct fx_identity identity;
};

/* Where a byte of the ring came from. Padding has the position of the trace that follows it. */
struct fx_origin {
    uint64_t position;
    bool is_trace;
};

/* The ring of one CPU or thread. Points into itself, so it must not move. */
struct fx_ring {
    struct fx_rings *all;
    struct fx_identity identity; /* Who ran last, and until when. */
    bool is_used;

    struct fx_sink packets; /* The encoder writes here. */
    struct fx_framer framer;
    struct fx_sink trace; /* All that the unit has made, in frames if it has them. */
    uint64_t taken;       /* How much of that the driver has stored or lost. */
    struct fx_ledger ledger;

    uint8_t *memory;
    struct fx_origin *origins;
    uint64_t head, tail, last_wakeup;
    bool is_disabled;             /* By TRUNCATED, until the recorder enables the event again. */
    struct fx_aux_record *unread; /* They wait in the kernel's other ring. */
    size_t unread_count, late_count;

    uint64_t copied_head; /* The head as the recorder last saw it. */
    uint64_t saved_end;   /* The position after the last byte of trace that it saved. */
    bool has_wrapped;     /* So the recorder believes. */
};

/* docs/fixtures.md describes the options. */
struct fx_rings {
    struct fx_builder *builder;
    struct fx_ring *list;
    size_t count;
    enum fx_driver driver;
    enum fx_ring_mode mode;
    uint64_t size, watermark, alignment, sink_size, snapshot_size;
    uint64_t lag, snapshot_every, drop_every, fault_every, share_every;
    bool has_erratum, copies_whole, is_compressed, has_aux_records;
    bool is_recorder_woken;
    struct fx_ring *sink_holder; /* That of the CPU which keeps a shared sink from being emptied, or NULL. */
};

/* For the replay. The options come from the current statement. NULL if they fail the build. */
struct fx_rings *fx_rings_open(struct fx_builder *builder, enum fx_driver driver, size_t count);
/* The ring that gets the next slice of this CPU or thread. */
struct fx_ring *fx_rings_begin_slice(struct fx_rings *rings, size_t index);
/* Called just before a sync point is written, and just after the packet that shows a step. */
void fx_ring_mark_sync(struct fx_ring *ring);
uint64_t fx_ring_proof_position(struct fx_ring *ring);
/* The thread leaves its CPU, so the event stops. */
void fx_ring_end_slice(struct fx_ring *ring, const struct fx_identity *identity);
/* Has the recorder take what is left. `truth` may be NULL. */
void fx_rings_close(struct fx_rings *rings, FILE *truth);

/* For the drivers. Places in the ring may be given as counts of bytes that run on past its end. */
uint64_t fx_ring_free_space(const struct fx_ring *ring);
void fx_ring_store(struct fx_ring *ring, uint64_t place, uint64_t count);
void fx_ring_pad(struct fx_ring *ring, uint64_t place, uint64_t count, uint8_t byte);
/* Pads at the head, and moves it on with no AUX record. */
void fx_ring_skip(struct fx_ring *ring, uint64_t count, uint8_t byte);
/* The unit's next `count` bytes never reach the ring. */
void fx_ring_lose(struct fx_ring *ring, uint64_t count, enum fx_loss loss);
/* The file will report a loss at the unit's next byte. */
void fx_ring_report(struct fx_ring *ring, unsigned losses);
/* Closes a write of `size` bytes, which leaves the head at `head`. */
void fx_ring_commit(struct fx_ring *ring, uint64_t head, uint64_t size, uint64_t flags);

/* ring_drivers.c: takes all that the unit has made so far. */
void fx_drive(struct fx_ring *ring);

/* ring_recorder.c. A recorder that has been woken may still be busy, unless `at_once`. */
void fx_recorder_wake(struct fx_rings *rings, bool at_once);
void fx_recorder_end_slice(struct fx_ring *ring);
void fx_recorder_finish(struct fx_rings *rings);

#endif
