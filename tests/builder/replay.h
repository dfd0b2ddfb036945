/*
 * Replays a single-stepped run as if trace hardware had watched it. The instructions of each
 * thread are real. Which thread runs when and where, the times and the overflow are made up here;
 * an encoder for each format turns the resulting stretches into packets.
 */
#ifndef FIXTURE_REPLAY_H
#define FIXTURE_REPLAY_H

#include "builder.h"
#include "instruction.h"
#include "ring.h"

enum { FX_TICKS_PER_STEP = 10 };

struct fx_step {
    uint64_t address;
    struct fx_instruction instruction;
    uint64_t data_address; /* 0 unless the steps give one. */
};

enum fx_stretch_end { FX_END_INTERRUPT, FX_END_SYSTEM_CALL, FX_END_OVERFLOW };

/* Steps of one thread with nothing between them. Unless a system call ends it, steps[count] exists. */
struct fx_stretch {
    const struct fx_step *steps;
    size_t count;
    uint64_t tid;
    uint64_t time;
    bool follows_overflow;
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
};

struct fx_encoder {
    struct fx_instruction (*classify)(const uint8_t *code);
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

/* For a branch that is not the last step of its thread. */
static inline bool fx_is_taken(const struct fx_step *step)
{
    return step->instruction.kind != FX_CONDITIONAL ||
           step[1].address != step->address + step->instruction.size;
}

static inline uint64_t fx_time_of_step(const struct fx_stretch *stretch, size_t index)
{
    return stretch->time + index * FX_TICKS_PER_STEP;
}

void fx_replay_as_pt(struct fx_builder *builder);
void fx_replay_as_etm(struct fx_builder *builder);
void fx_replay_as_spe(struct fx_builder *builder);

#endif
