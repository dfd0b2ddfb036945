/*
 * What became of each byte that one trace unit made, and from that, what a reader must find in the file.
 *
 * A position counts the unit's bytes from its first. The encoder says where sync points begin and which
 * bytes prove which steps. The driver and the recorder say which bytes were lost, and why, and which reached
 * the file. docs/fixtures.md has the format of the result.
 */
#ifndef FIXTURE_LEDGER_H
#define FIXTURE_LEDGER_H

#include "sink.h"

/* Each is the name of a gap. */
enum fx_loss {
    FX_LOSS_OVERWRITTEN = 1 << 0, /* Every byte starts out so, until the recorder saves it. */
    FX_LOSS_MISSING = 1 << 1,
    FX_LOSS_TRUNCATION = 1 << 2,
    FX_LOSS_WRAP = 1 << 3,
    FX_LOSS_BARRIER = 1 << 4,
    FX_LOSS_PARTIAL = 1 << 5,
    FX_LOSS_COLLISION = 1 << 6,
    FX_LOSS_DISABLED = 1 << 7,
};

struct fx_fate {
    uint8_t lost;           /* Why the byte is not in the file; 0 if it is. */
    uint8_t reported;       /* Losses that the file reports just before it, even if they took no bytes. */
    bool starts_aux_record; /* So it also starts an SPE record. */
    bool is_doubtful_seam;  /* It was saved by a snapshot that cannot be proved to follow the one before. */
};

struct fx_traced_step {
    uint64_t tid, address, time;
    uint64_t sync;  /* Where the last sync point before it begins. */
    uint64_t proof; /* Where the packet that shows it ends. */
    uint64_t batch; /* Counts the proofs, since several can end in one CoreSight frame. */
};

struct fx_ledger {
    bool holds_samples;    /* Steps stand alone, as SPE's do, and each is its own sync point. */
    bool is_overwritten;   /* The recorder takes snapshots. */
    struct fx_fate *fates; /* One more than there are bytes. */
    size_t size, capacity;
    uint64_t *syncs;
    size_t sync_count;
    struct fx_traced_step *steps;
    size_t step_count;
};

void fx_ledger_extend(struct fx_ledger *ledger, size_t size);
void fx_ledger_add_sync(struct fx_ledger *ledger, uint64_t position);
/* Fills in the step's `sync`. */
void fx_ledger_add_step(struct fx_ledger *ledger, struct fx_traced_step step);

/* The first sync point at or after `position`, or the end. */
uint64_t fx_ledger_next_sync(const struct fx_ledger *ledger, uint64_t position);
/* A time that parts the steps which the bytes before `position` may show from those of later sync points.
 * `fallback` if there are no more steps. */
uint64_t fx_ledger_time_at(const struct fx_ledger *ledger, uint64_t position, uint64_t fallback);

void fx_ledger_write(const struct fx_ledger *ledger, FILE *file);
void fx_ledger_free(struct fx_ledger *ledger);

#endif
