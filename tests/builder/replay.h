/*
 * Replays a single-stepped run as if trace hardware had watched it. The instructions of each
 * thread are real. Which thread runs when and where, the times and the overflow are made up here;
 * an encoder for each format turns the resulting stretches into packets.
 */
#ifndef FIXTURE_REPLAY_H
#define FIXTURE_REPLAY_H

#include "ring.h"
#include "steps.h"

enum { FX_TICKS_PER_STEP = 10, FX_MAX_RETURN_STACK = 64 };

enum fx_stretch_start {
    FX_START_TRACE_ON,
    FX_START_AFTER_OVERFLOW,
    FX_START_FLOWING, /* The unit's last stretch ended in FX_END_FLOWING, at this address. */
};

enum fx_stretch_end {
    /* These three enter a kernel that is not traced. */
    FX_END_INTERRUPT,
    FX_END_FAULT,
    FX_END_SYSTEM_CALL,
    FX_END_OVERFLOW,
    FX_END_STOP, /* The kernel switches the unit off. */
    FX_END_FLOWING,
};

/* Steps of one thread with nothing between them; there may be none. Unless a system call ends it,
 * steps[count] exists. If the kernel is traced, its system calls and exceptions lie inside. */
struct fx_stretch {
    const struct fx_step *steps;
    size_t count;
    uint64_t tid;
    uint64_t time;
    enum fx_stretch_start start;
    enum fx_stretch_end end;
};

/* One trace unit. */
struct fx_unit {
    struct fx_sink *out;
    uint64_t sync_period;
    uint64_t next_sync; /* A sync point is due once `out` has taken this many bytes. */
    uint64_t last_address;
    struct fx_ring *ring; /* NULL if the trace goes straight to the file. */
    size_t shown;         /* The steps of this stretch below this index are accounted for. */
    uint64_t timed;       /* What the timing packets have told. */
    uint64_t return_addresses[FX_MAX_RETURN_STACK];
    size_t return_count;
};

struct fx_encoder {
    fx_classifier *classify;
    void (*encode)(void *context, struct fx_unit *unit, const struct fx_stretch *stretch);
    void *context;
    enum fx_driver driver;
};

/* Reads the current statement's steps and options, and writes the sideband and the trace. */
void fx_replay(struct fx_builder *builder, const struct fx_encoder *encoder);

/* True once in each period: the caller then writes a sync point. */
bool fx_take_sync(struct fx_unit *unit);

/* For a ring's ledger: a sync point is about to be written; the packets so far show the first `count` steps.
 */
void fx_mark_sync(struct fx_unit *unit);
void fx_mark_shown(struct fx_unit *unit, const struct fx_stretch *stretch, size_t count);

/* A return stack that holds `depth` addresses already drops its oldest. */
void fx_push_return(struct fx_unit *unit, uint64_t address, size_t depth);

static inline bool fx_ends_in_system_call(const struct fx_stretch *stretch, size_t index)
{
    return stretch->end == FX_END_SYSTEM_CALL && index + 1 == stretch->count;
}

static inline uint64_t fx_time_of_step(const struct fx_stretch *stretch, size_t index)
{
    return stretch->time + index * FX_TICKS_PER_STEP;
}

void fx_replay_as_pt(struct fx_builder *builder);
void fx_replay_as_etm(struct fx_builder *builder);
void fx_replay_as_spe(struct fx_builder *builder);

#endif
