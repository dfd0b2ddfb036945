/* How the rings reach the file: perf's util/auxtrace.c with each format's find_snapshot, simpleperf's
 * RecordReadThread, and the kernel's own copy into a sample. */
#include "ring.h"

#include "container.h"
#include "expression.h"
#include "records.h"
#include "trace.h"

enum { PT_WRAP_PROBE = 4096, SPE_WRAP_PROBE = 512, LATE_RECORD_EVERY = 4 };

/* If `keeps_one`, the newest record was written just too late to be read, unless it was so last time too. */
static void read_aux_records(struct fx_ring *ring, bool keeps_one)
{
    size_t kept = keeps_one && ring->unread_count > ring->late_count;
    for (size_t i = 0; i + kept < ring->unread_count && ring->all->has_aux_records; i++) {
        const struct fx_aux_record *record = &ring->unread[i];
        fx_write_aux(ring->all->builder, &record->identity, record->offset, record->size, record->flags);
    }
    if (kept)
        ring->unread[0] = ring->unread[ring->unread_count - 1];
    ring->unread_count = ring->late_count = kept;
}

/* The `size` bytes before `head`, which the ledger then counts as saved. */
static struct fx_sink save(struct fx_ring *ring, uint64_t head, uint64_t size)
{
    struct fx_sink bytes = {0};
    for (uint64_t at = head - size; at != head; at++) {
        const struct fx_origin *origin = &ring->origins[at % ring->all->size];
        fx_put8(&bytes, ring->memory[at % ring->all->size]);
        if (origin->is_trace) {
            ring->ledger.fates[origin->position].lost &= (uint8_t)~FX_LOSS_OVERWRITTEN;
            ring->saved_end = origin->position + 1;
        }
    }
    return bytes;
}

static void write_buffer(struct fx_ring *ring, uint64_t head, uint64_t size)
{
    struct fx_sink bytes = save(ring, head, size);
    fx_write_buffer(ring->all->builder, &ring->identity, (uint64_t)(ring - ring->all->list), head - size,
                    &bytes, ring->all->is_compressed);
}

/* simpleperf frees the ring even when its own queue has no room for the bytes. */
static void drop_buffer(struct fx_ring *ring)
{
    for (uint64_t at = ring->tail; at < ring->head; at++) {
        const struct fx_origin *origin = &ring->origins[at % ring->all->size];
        struct fx_fate *fate = &ring->ledger.fates[origin->position];
        if (origin->is_trace)
            fate->lost = FX_LOSS_MISSING;
    }
}

static bool holds_trace(const struct fx_ring *ring)
{
    for (uint64_t at = ring->tail; at < ring->head; at++)
        if (ring->origins[at % ring->all->size].is_trace)
            return true;
    return false;
}

/* Records are read before trace, so the last one can come after the buffer that it describes. */
static void drain(struct fx_ring *ring)
{
    struct fx_rings *rings = ring->all;
    read_aux_records(ring, fx_chance(rings->builder, LATE_RECORD_EVERY));
    if (holds_trace(ring) && fx_chance(rings->builder, rings->drop_every))
        drop_buffer(ring);
    else if (ring->head > ring->tail)
        write_buffer(ring, ring->head, ring->head - ring->tail);
    ring->tail = ring->head;
    ring->is_disabled = false;
}

/* A ring starts out as zeros, so anything else near its end is taken to mean that it has been all round. */
static bool end_is_used(const struct fx_ring *ring, uint64_t from)
{
    while (from < ring->all->size && ring->memory[from] == 0)
        from++;
    return from < ring->all->size;
}

static bool seems_wrapped(const struct fx_ring *ring)
{
    const struct fx_rings *rings = ring->all;
    if (rings->driver == FX_DRIVER_PT)
        return end_is_used(ring, rings->size - PT_WRAP_PROBE) || (rings->copies_whole && ring->saved_end > 0);
    if (rings->driver != FX_DRIVER_SPE)
        return false;
    uint64_t probe = rings->size - SPE_WRAP_PROBE, head_word = ring->head / 8 * 8;
    return ring->head >= rings->size || end_is_used(ring, head_word > probe ? head_word : probe);
}

/* Where offsets do not count laps, only a sync point that both copies hold proves that they overlap. */
static void note_doubt(struct fx_ring *ring, uint64_t head, uint64_t size)
{
    uint64_t begin = ring->origins[(head - size) % ring->all->size].position;
    if (ring->saved_end > 0 && begin <= ring->saved_end &&
        fx_ledger_next_sync(&ring->ledger, begin) >= ring->saved_end)
        ring->ledger.fates[ring->saved_end].is_doubtful_seam = true;
}

/* perf copies what is new, unless it believes that the ring has wrapped: from then on it copies all, and adds
 * the ring's size to the head. It never believes so of CoreSight, where a head that has gone round more than
 * once gives it only the last lap's bytes. */
static void take_snapshot(struct fx_ring *ring)
{
    struct fx_rings *rings = ring->all;
    uint64_t head = ring->head, old = ring->copied_head;
    read_aux_records(ring, fx_chance(rings->builder, LATE_RECORD_EVERY));
    ring->is_disabled = false;
    ring->has_wrapped = ring->has_wrapped || seems_wrapped(ring);
    if (ring->has_wrapped) {
        head += head < rings->size ? rings->size : 0;
        old = head - rings->size;
    }
    if (head == old)
        return;
    uint64_t size = fx_min((head - old - 1) % rings->size + 1, rings->snapshot_size);
    if (ring->has_wrapped || (size == rings->snapshot_size && rings->driver <= FX_DRIVER_SPE))
        note_doubt(ring, head, size);
    write_buffer(ring, head, size);
    ring->copied_head = head;
}

/* The kernel copies the same number of bytes each time, whether they were ever written or not. */
static void take_sample(struct fx_ring *ring)
{
    uint64_t size = fx_round_up(ring->all->snapshot_size, 8);
    note_doubt(ring, ring->head, size);
    struct fx_sink bytes = save(ring, ring->head, size);
    fx_write_trace_sample(ring->all->builder, &ring->identity, &bytes);
}

static void visit_all(struct fx_rings *rings, void (*visit)(struct fx_ring *ring))
{
    for (size_t i = 0; i < rings->count; i++)
        if (rings->list[i].is_used)
            visit(&rings->list[i]);
    if (!rings->builder->container->is_simpleperf)
        fx_write_finished_round(rings->builder);
}

void fx_recorder_wake(struct fx_rings *rings, bool at_once)
{
    if (rings->mode == FX_RING_FULL && rings->is_recorder_woken &&
        (at_once || fx_chance(rings->builder, rings->lag))) {
        rings->is_recorder_woken = false;
        visit_all(rings, drain);
    }
}

void fx_recorder_end_slice(struct fx_ring *ring)
{
    struct fx_rings *rings = ring->all;
    bool is_due = fx_chance(rings->builder, rings->snapshot_every);
    if (rings->mode == FX_RING_FULL) {
        rings->is_recorder_woken |= is_due;
        fx_recorder_wake(rings, false);
    } else if (is_due && rings->mode == FX_RING_SNAPSHOT) {
        visit_all(rings, take_snapshot);
    } else if (is_due) {
        take_sample(ring);
    }
}

static void read_last_records(struct fx_ring *ring)
{
    read_aux_records(ring, false);
}

void fx_recorder_finish(struct fx_rings *rings)
{
    if (rings->mode != FX_RING_SAMPLE)
        visit_all(rings, rings->mode == FX_RING_FULL ? drain : take_snapshot);
    visit_all(rings, read_last_records);
}
