/* The part of a ring that all drivers share, as in the kernel's events/ring_buffer.c. */
#include "ring.h"

#include "arguments.h"
#include "constants.h"
#include "container.h"
#include "expression.h"
#include "trace.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_power_of_two(uint64_t value)
{
    return (value & (value - 1)) == 0;
}

static void read_options(struct fx_rings *rings)
{
    static const char *const modes[] = {"full", "snapshot", "sample", NULL};
    struct fx_builder *builder = rings->builder;
    rings->mode = (enum fx_ring_mode)fx_choice(builder, "mode", modes);
    rings->size = fx_positive(builder, "ring", 1);
    rings->watermark = fx_positive(builder, "watermark", (rings->size + 1) / 2);
    rings->has_erratum = fx_flag(builder, "erratum", false);
    rings->alignment = fx_positive(builder, "align", rings->has_erratum ? FX_PAGE_SIZE : 1);
    rings->sink_size = fx_round_up(fx_positive(builder, "sink", rings->size), FX_FRAME_SIZE);
    rings->snapshot_size = fx_min(fx_positive(builder, "snapshot_size", rings->size), rings->size);
    rings->lag = fx_positive(builder, "lag", 1);
    rings->snapshot_every = fx_number(builder, "every", 0);
    rings->drop_every = fx_number(builder, "drop", 0);
    rings->fault_every = fx_number(builder, "faults", 0);
    rings->share_every = fx_number(builder, "share", 0);
    rings->has_aux_records = fx_flag(builder, "aux", true);
    rings->copies_whole = fx_flag(builder, "whole", false);
    rings->is_compressed = fx_flag(builder, "compressed", false);

    bool is_simpleperf = builder->container->is_simpleperf;
    if (!is_power_of_two(rings->size) || rings->size < 2 * FX_PAGE_SIZE)
        fx_fail(builder, "a ring is a power of two, and at least two pages");
    if (!is_power_of_two(rings->alignment) || rings->alignment > FX_PAGE_SIZE)
        fx_fail(builder, "an alignment is a power of two, and at most a page");
    if (rings->has_erratum && (rings->mode != FX_RING_FULL || rings->alignment != FX_PAGE_SIZE))
        fx_fail(builder, "the erratum needs full mode, and aligns to a page");
    if (rings->mode == FX_RING_SAMPLE && rings->driver != FX_DRIVER_PT)
        fx_fail(builder, "only the Intel PT driver can put trace in samples");
    if (rings->share_every && (rings->driver != FX_DRIVER_ETR || builder->streams->is_per_thread))
        fx_fail(builder, "only CPUs with an ETR can share it");
    if (is_simpleperf && (rings->mode != FX_RING_FULL || builder->streams->is_per_thread))
        fx_fail(builder, "simpleperf records only in full mode, and only for each CPU");
    if (!is_simpleperf && (rings->drop_every || rings->is_compressed))
        fx_fail(builder, "only simpleperf drops or compresses buffers");
}

struct fx_rings *fx_rings_open(struct fx_builder *builder, enum fx_driver driver, size_t count)
{
    struct fx_rings *rings = fx_resize(NULL, 0, 1, sizeof *rings);
    *rings = (struct fx_rings){.builder = builder, .driver = driver, .count = count};
    read_options(rings);
    if (builder->failed) {
        free(rings);
        return NULL;
    }
    rings->list = fx_resize(NULL, 0, count, sizeof *rings->list);
    for (size_t i = 0; i < count; i++) {
        struct fx_ring *ring = &rings->list[i];
        ring->all = rings;
        ring->framer.out = &ring->trace;
        ring->packets = driver == FX_DRIVER_ETR
                            ? (struct fx_sink){.drain = fx_framer_drain, .context = &ring->framer}
                            : (struct fx_sink){.drain = fx_store_unframed, .context = &ring->trace};
        ring->ledger.holds_samples = driver == FX_DRIVER_SPE;
        ring->ledger.is_overwritten = rings->mode != FX_RING_FULL;
        ring->memory = fx_resize(NULL, 0, rings->size, 1);
        ring->origins = fx_resize(NULL, 0, rings->size, sizeof *ring->origins);
    }
    return rings;
}

static void stop_event(struct fx_ring *ring)
{
    ring->all->sink_holder = NULL;
    fx_framer_finish_frame(&ring->framer);
    fx_ledger_extend(&ring->ledger, ring->trace.size);
    fx_drive(ring);
    fx_recorder_end_slice(ring);
}

void fx_rings_close(struct fx_rings *rings, FILE *truth)
{
    if (rings->sink_holder)
        stop_event(rings->sink_holder);
    if (!rings->builder->failed)
        fx_recorder_finish(rings);
    for (struct fx_ring *ring = rings->list; ring < rings->list + rings->count; ring++) {
        bool is_per_thread = rings->builder->streams->is_per_thread;
        if (truth && ring->is_used) {
            fprintf(truth, "stream %s%" PRIu64 "\n", is_per_thread ? "tid" : "cpu",
                    is_per_thread ? ring->identity.tid : ring->identity.cpu);
            fx_ledger_write(&ring->ledger, truth);
        }
        fx_ledger_free(&ring->ledger);
        fx_sink_free(&ring->packets);
        fx_sink_free(&ring->trace);
        free(ring->memory);
        free(ring->origins);
        free(ring->unread);
    }
    free(rings->list);
    free(rings);
}

/* A reader of frames needs the source's ID as well. It goes in the frame where the sync point begins, so
 * that the two are kept or lost together. */
void fx_ring_mark_sync(struct fx_ring *ring)
{
    const size_t room_for_id_and_byte = 3;
    fx_sink_flush(&ring->packets);
    if (ring->framer.used + room_for_id_and_byte >= FX_FRAME_SIZE)
        fx_framer_finish_frame(&ring->framer);
    ring->framer.must_announce = true;
    fx_ledger_add_sync(&ring->ledger, ring->trace.total);
}

uint64_t fx_ring_proof_position(struct fx_ring *ring)
{
    fx_sink_flush(&ring->packets);
    return ring->trace.total + (ring->framer.used > 0 ? FX_FRAME_SIZE : 0);
}

struct fx_ring *fx_rings_begin_slice(struct fx_rings *rings, size_t index)
{
    struct fx_ring *ring = rings->sink_holder ? rings->sink_holder : &rings->list[index];
    ring->framer.id = fx_legacy_trace_id(rings->builder->streams->is_per_thread ? 0 : index);
    return ring;
}

/* A shared sink is emptied when its last user stops, into the ring of that one. */
void fx_ring_end_slice(struct fx_ring *ring, const struct fx_identity *identity)
{
    struct fx_rings *rings = ring->all;
    fx_sink_flush(&ring->packets);
    if (rings->sink_holder && identity->cpu != ring->identity.cpu) {
        ring->identity.time = identity->time;
        return;
    }
    ring->is_used = true;
    ring->identity = *identity;
    if (rings->builder->streams->is_per_thread)
        ring->identity.cpu = FX_ANY_CPU;
    if (fx_chance(rings->builder, rings->share_every))
        rings->sink_holder = ring;
    else
        stop_event(ring);
}

/* One byte always stays free, unless the hardware has filled the last page to its end. */
uint64_t fx_ring_free_space(const struct fx_ring *ring)
{
    return ring->all->size - fx_min(ring->head - ring->tail + 1, ring->all->size);
}

void fx_ring_store(struct fx_ring *ring, uint64_t place, uint64_t count)
{
    ring->ledger.fates[ring->taken].starts_aux_record = true;
    for (uint64_t end = place + count; place < end; place++, ring->taken++) {
        ring->memory[place % ring->all->size] = ring->trace.data[ring->taken];
        ring->origins[place % ring->all->size] = (struct fx_origin){ring->taken, true};
    }
}

void fx_ring_pad(struct fx_ring *ring, uint64_t place, uint64_t count, uint8_t byte)
{
    for (uint64_t end = place + count; place < end; place++) {
        ring->memory[place % ring->all->size] = byte;
        ring->origins[place % ring->all->size] = (struct fx_origin){ring->taken, false};
    }
}

static void move_head(struct fx_ring *ring, uint64_t head)
{
    struct fx_rings *rings = ring->all;
    ring->head = head;
    if (rings->mode == FX_RING_FULL && head - ring->last_wakeup >= rings->watermark) {
        ring->last_wakeup = head - head % rings->watermark;
        rings->is_recorder_woken = true;
    }
}

void fx_ring_skip(struct fx_ring *ring, uint64_t count, uint8_t byte)
{
    fx_ring_pad(ring, ring->head, count, byte);
    move_head(ring, ring->head + count);
}

void fx_ring_lose(struct fx_ring *ring, uint64_t count, enum fx_loss loss)
{
    for (; count > 0; count--)
        ring->ledger.fates[ring->taken++].lost = (uint8_t)loss;
}

void fx_ring_report(struct fx_ring *ring, unsigned losses)
{
    ring->ledger.fates[ring->taken].reported |= (uint8_t)losses;
}

void fx_ring_commit(struct fx_ring *ring, uint64_t head, uint64_t size, uint64_t flags)
{
    struct fx_aux_record record = {ring->head, size, flags, ring->identity};
    record.identity.time = fx_ledger_time_at(&ring->ledger, ring->taken, ring->identity.time);
    /* In a ring that is written over, a record gives the end of its bytes and not their start. */
    if (ring->all->mode != FX_RING_FULL) {
        record.offset = head;
        record.flags |= FX_OVERWRITE;
    }
    ring->unread = fx_grow_by_one(ring->unread, ring->unread_count, sizeof *ring->unread);
    ring->unread[ring->unread_count++] = record;
    move_head(ring, head);
    if (flags & FX_TRUNCATED)
        ring->is_disabled = ring->all->is_recorder_woken = true;
}
