/* What each driver does with the trace of one time slice. Each function makes one write to the ring. */
#include "ring.h"

#include "constants.h"
#include "expression.h"

enum { SPE_PAD = 0x00, SPE_MAX_RECORD = 64 };
enum { ETE_IGNORE = 0x70, TRBE_MIN_ROOM = 64, TRBE_ERRATUM_SKIP = 256 };
enum { PT_MAX_SKID = 2 * FX_PAGE_SIZE };

static uint64_t waiting(const struct fx_ring *ring)
{
    return ring->trace.size - ring->taken;
}

static uint64_t round_down_to_page(uint64_t place)
{
    return place - place % FX_PAGE_SIZE;
}

static uint64_t next_wakeup(const struct fx_ring *ring)
{
    return ring->last_wakeup + ring->all->watermark;
}

static uint64_t room_to_end(const struct fx_ring *ring)
{
    return ring->all->size - ring->head % ring->all->size;
}

static void truncate_for_want_of_room(struct fx_ring *ring, uint64_t flags)
{
    fx_ring_report(ring, FX_LOSS_TRUNCATION);
    fx_ring_commit(ring, ring->head, 0, flags | FX_TRUNCATED);
}

/* SPE and TRBE write from an aligned head up to a limit at a page boundary, and never around the ring's end.
 * Room that they cannot use is padded and skipped. Returns the room, or 0 if the ring is full. */
static uint64_t make_room(struct fx_ring *ring, uint64_t least, uint8_t pad)
{
    for (;;) {
        uint64_t misalignment = fx_round_up(ring->head, ring->all->alignment) - ring->head;
        fx_ring_skip(ring, fx_min(misalignment, fx_ring_free_space(ring)), pad);
        uint64_t free_end = ring->head + fx_ring_free_space(ring);
        uint64_t limit = fx_min(ring->head + room_to_end(ring), round_down_to_page(free_end));
        if (next_wakeup(ring) < free_end)
            limit = fx_min(limit, fx_round_up(next_wakeup(ring), FX_PAGE_SIZE));
        if (limit <= ring->head) {
            fx_ring_skip(ring, fx_ring_free_space(ring), pad);
            return 0;
        }
        if (limit - ring->head >= least)
            return limit - ring->head;
        fx_ring_skip(ring, limit - ring->head, pad);
    }
}

/* intel/pt.c. The interrupt comes some time after its page is full, and the trace goes on in the next write.
 * If the hardware first reaches the last free page's end, it stops there, even inside a packet. */
static void write_pt(struct fx_ring *ring)
{
    struct fx_rings *rings = ring->all;
    uint64_t stop = round_down_to_page(ring->tail + rings->size);
    if (stop <= ring->head) {
        truncate_for_want_of_room(ring, 0);
        return;
    }
    uint64_t interrupt = fx_min(round_down_to_page(next_wakeup(ring)), stop - FX_PAGE_SIZE);
    uint64_t end = interrupt > ring->head ? interrupt + fx_random(rings->builder) % PT_MAX_SKID : stop;
    uint64_t count = fx_min(waiting(ring), fx_min(end, stop) - ring->head), flags = 0;
    fx_ring_store(ring, ring->head, count);
    if (ring->head + count == stop) {
        flags = FX_TRUNCATED;
        fx_ring_report(ring, FX_LOSS_TRUNCATION);
    } else if (!waiting(ring) && fx_chance(rings->builder, rings->fault_every)) {
        flags = FX_PARTIAL; /* VMXON had tracing off for a while. */
        fx_ring_report(ring, FX_LOSS_PARTIAL);
    }
    fx_ring_commit(ring, ring->head + count, count, flags);
}

/* With no interrupt to count laps, the record gives the head's place in the ring, and the ring's size. */
static void overwrite_pt(struct fx_ring *ring)
{
    uint64_t count = waiting(ring);
    fx_ring_store(ring, ring->head, count);
    fx_ring_commit(ring, (ring->head + count) % ring->all->size, ring->all->size, 0);
}

/* A ring that is written over is filled a half at a time, and its head is a place in it. */
static uint64_t make_room_in_half(struct fx_ring *ring)
{
    uint64_t half = ring->all->size / 2, room = half - ring->head % half;
    if (room < SPE_MAX_RECORD) {
        fx_ring_skip(ring, room, SPE_PAD);
        room = half;
    }
    ring->head %= ring->all->size;
    return room;
}

static uint64_t spe_record_size(const struct fx_ring *ring, uint64_t position)
{
    return fx_ledger_next_sync(&ring->ledger, position + 1) - position;
}

/* arm_spe_pmu.c. The hardware writes whole records, and interrupts when the longest would not fit. Only then
 * does the driver learn of collisions, or that the last record is incomplete. */
static void write_spe(struct fx_ring *ring)
{
    struct fx_rings *rings = ring->all;
    uint64_t room =
        rings->mode == FX_RING_FULL ? make_room(ring, SPE_MAX_RECORD, SPE_PAD) : make_room_in_half(ring);
    if (!room) {
        truncate_for_want_of_room(ring, 0);
        return;
    }
    uint64_t count = 0, flags = 0;
    unsigned losses = 0;
    while (count < waiting(ring) && room - count >= SPE_MAX_RECORD)
        count += spe_record_size(ring, ring->taken + count);
    bool interrupts = count < waiting(ring);
    if (interrupts && fx_chance(rings->builder, rings->fault_every)) {
        flags |= FX_COLLISION;
        losses |= FX_LOSS_COLLISION;
    }
    if (interrupts && fx_chance(rings->builder, rings->fault_every)) {
        count += fx_min(room - count, fx_random(rings->builder) % spe_record_size(ring, ring->taken + count));
        flags |= FX_TRUNCATED | FX_PARTIAL;
        losses |= FX_LOSS_TRUNCATION | FX_LOSS_PARTIAL;
    }
    fx_ring_store(ring, ring->head, count);
    fx_ring_report(ring, losses);
    fx_ring_commit(ring, ring->head + count, count, flags);
}

/* coresight-trbe.c. At its limit the hardware stops at any byte, while the trace unit runs on until the
 * interrupt is served. On cores with the fill mode erratum, each write starts with padding. */
static void write_trbe(struct fx_ring *ring)
{
    uint64_t room =
        ring->all->mode == FX_RING_FULL ? make_room(ring, TRBE_MIN_ROOM, ETE_IGNORE) : room_to_end(ring);
    if (!room) {
        truncate_for_want_of_room(ring, FX_UNFRAMED);
        return;
    }
    uint64_t lead = ring->all->has_erratum ? TRBE_ERRATUM_SKIP : 0;
    uint64_t size = fx_min(lead + waiting(ring), room);
    fx_ring_pad(ring, ring->head, lead, ETE_IGNORE);
    fx_ring_store(ring, ring->head + lead, size - lead);
    if (size == room)
        fx_ring_report(ring, FX_LOSS_WRAP);
    fx_ring_commit(ring, ring->head + size, size, FX_UNFRAMED | (size == room ? FX_COLLISION : 0));
    fx_ring_lose(ring, fx_ledger_next_sync(&ring->ledger, ring->taken) - ring->taken, FX_LOSS_WRAP);
}

/* coresight-tmc-etr.c, and -etf.c with a small sink. The sink has memory of its own, which is copied when the
 * event stops. What does not fit there, or in the ring, is lost from the start, and a barrier then replaces
 * the first frame that is left. */
static void write_etr(struct fx_ring *ring)
{
    static const uint8_t barrier_word[] = {0xff, 0xff, 0xff, 0x7f};
    struct fx_rings *rings = ring->all;
    bool is_full_mode = rings->mode == FX_RING_FULL;
    uint64_t count = fx_min(waiting(ring), rings->sink_size);
    if (is_full_mode)
        count = fx_min(count, fx_ring_free_space(ring) / FX_FRAME_SIZE * FX_FRAME_SIZE);
    bool loses = count < waiting(ring) || count == rings->sink_size;
    if (loses && is_full_mode)
        fx_ring_report(ring, FX_LOSS_TRUNCATION);
    fx_ring_lose(ring, waiting(ring) - count, is_full_mode ? FX_LOSS_TRUNCATION : FX_LOSS_BARRIER);
    for (size_t i = 0; loses && count > 0 && i < FX_FRAME_SIZE; i++) {
        ring->trace.data[ring->taken + i] = barrier_word[i % sizeof barrier_word];
        ring->ledger.fates[ring->taken + i].lost |= FX_LOSS_BARRIER;
    }
    fx_ring_store(ring, ring->head, count);
    fx_ring_commit(ring, ring->head + count, count, loses && is_full_mode ? FX_TRUNCATED : 0);
    if (ring->is_disabled)
        fx_ring_report(ring, FX_LOSS_DISABLED);
}

void fx_drive(struct fx_ring *ring)
{
    static void (*const writers[])(struct fx_ring *) = {[FX_DRIVER_PT] = write_pt,
                                                        [FX_DRIVER_SPE] = write_spe,
                                                        [FX_DRIVER_ETR] = write_etr,
                                                        [FX_DRIVER_TRBE] = write_trbe};
    struct fx_rings *rings = ring->all;
    bool overwrites_pt = rings->driver == FX_DRIVER_PT && rings->mode != FX_RING_FULL;
    for (bool is_first = true; waiting(ring) > 0 && !ring->is_disabled; is_first = false) {
        if (!is_first)
            fx_recorder_wake(rings, false);
        (overwrites_pt ? overwrite_pt : writers[rings->driver])(ring);
    }
    fx_ring_lose(ring, waiting(ring), rings->driver == FX_DRIVER_ETR ? FX_LOSS_DISABLED : FX_LOSS_TRUNCATION);
}
