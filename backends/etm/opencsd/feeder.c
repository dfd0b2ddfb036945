#include "backends/etm/opencsd/feeder.h"

#include "backends/etm/opencsd/admission.h"
#include "backends/etm/opencsd/follower.h"
#include "backends/etm/opencsd/packets.h"
#include "core/model/error.h"

static struct source *create_packet_decoder(struct decoding *decoding, const struct unit *unit, uint8_t id)
{
    static const FnDefPktDataMon callbacks[] = {
        [PROTOCOL_ETM3] = etm3_on_packet, [PROTOCOL_PTM] = ptm_on_packet, [PROTOCOL_ETM4] = etm4_on_packet,
        [PROTOCOL_ETE] = etm4_on_packet,  [PROTOCOL_STM] = stm_on_packet,
    };
    struct source *source = calloc(1, sizeof *source);
    if (!source)
        return NULL;
    source->decoding = decoding;
    source->unit = unit;
    source->id = id;
    source->reads_natively =
        unit_is_etm4(unit) && selection_allows(decoding->job->selection, TD_FAST_PACKETS);
    source->tree = library_packet_tree(unit, callbacks[unit->protocol], source);
    return source;
}

struct source *source_create_summariser(const struct source *source)
{
    struct source *summariser = create_packet_decoder(source->decoding, source->unit, source->id);
    if (summariser && summariser->tree) {
        summariser->is_summariser = true;
        return summariser;
    }
    source_free(summariser);
    job_fail(source->decoding->job, TD_NO_MEMORY, OUT_OF_MEMORY);
    return NULL;
}

struct source *source_create(struct decoding *decoding, const struct unit *unit, uint8_t id)
{
    struct source *source = create_packet_decoder(decoding, unit, id);
    if (!source)
        return NULL;
    source->shows_packets = decoding->job->levels & TD_LEVEL_PACKET;
    source->attributes_packets = decoding->job->selection->attributes_packets;
    if (decoding->execution && !(source->follower = follower_create(source))) {
        source_free(source);
        return NULL;
    }
    return source;
}

void source_free(struct source *source)
{
    if (!source)
        return;
    follower_free(source->follower);
    library_free_tree(source->tree);
    free(source);
}

void source_start(struct source *source)
{
    /* An ETMv3 decoder holds an instruction back until it knows that no exception cancels it. */
    enum { ARMV7_HELD_ATOMS = 32 };
    const struct unit *unit = source->unit;
    source->fed = source->unsynced_index = source->burst_start = source->sync_end = source->rejected_end = 0;
    source->trace_info_offset = source->break_offset = 0;
    source->waiting = 0;
    source->changed_facts = 0;
    source->finder = (struct sync_finder){.sync_zeros = protocol_facts[unit->protocol].sync_zeros};
    source->segment =
        (struct segment_reader){.margin = unit_is_etm4(unit) ? unit->registers[TRCIDR8] : ARMV7_HELD_ATOMS};
    source->synced = source->has_synced = source->is_ending = false;
    memset(source->recent, 0, sizeof source->recent);
    evidence_init(&source->tracker, source->decoding->job, source->decoding->piece->stream, source->unit,
                  source->id);
    tracker_begin(&source->tracker, source->decoding->piece->run->begin, NO_TICKS);
    if (source->follower)
        follower_reset(source->follower);
}

/* STM packets share bytes, so they cannot be handed on one by one. */
static void feed_stm(struct source *source, uint8_t byte)
{
    memmove(source->recent, source->recent + 1, sizeof source->recent - 1);
    source->recent[sizeof source->recent - 1] = byte;
    if (!source->synced) {
        source->fed++;
        return;
    }
    source_feed(source, &byte, 1);
    if (source->follower)
        follower_feed(source->follower, &byte, 1);
}

static void report_passed_over(struct source *source, uint64_t end_index)
{
    if (end_index > source->unsynced_index)
        report_unsynced(source->decoding, &source->tracker.source.context, source->position,
                        source->unsynced_offset, end_index - source->unsynced_index);
}

/* Readies the library for the sync packet of `size` bytes that has just gone by. Its own search for one
 * misplaces packets, and depends on how the bytes are split over calls. */
static void rewind_to_sync(struct source *source, unsigned size)
{
    library_signal(source->tree, OCSD_OP_EOT); /* a reset leaves part of a PTM packet behind */
    library_signal(source->tree, OCSD_OP_RESET);
    source->fed -= size;
    source_locate(source, (uint32_t)source->fed, 0);
    if (!source->is_summariser) {
        report_ownerless(source->decoding, source->position);
        report_passed_over(source, source->fed);
    }
    source->has_trace_info = source->has_timestamp = false;
    source->has_timestamp_marker = false;
    source->addresses = (struct etm4_addresses){0};
    source->synced = source->has_synced = source->decoding->saw_sync = true;
    if (source->follower)
        follower_begin(source->follower);
}

/* Takes the A-sync that has just gone by, unless the library has. */
static void take_sync(struct source *source)
{
    static const uint8_t longest_sync[] = {[11] = 0x80};
    unsigned size = source->finder.sync_zeros + 1U;
    if (source->synced && source->sync_end == source->fed)
        return;
    if (source->synced) {
        /* The library has taken some of its zeros for the end of a damaged packet. */
        struct packet packet = {.index = (uint32_t)(source->fed - size)};
        source_admit(source, &packet);
        if (source->rejected_end <= source->fed - size)
            source_reject(source, &packet, TD_CAUSE_DAMAGED, "a CoreSight packet runs into an A-sync", NULL);
        source_lose_sync(source);
    }
    rewind_to_sync(source, size);
    source_feed(source, longest_sync + sizeof longest_sync - size, size);
}

void source_start_after_sync(struct source *source, uint64_t offset)
{
    source_start(source);
    source->chunk_index = source->fed = source->finder.sync_zeros + 1U;
    for (size_t i = 0; i < source->fed; i++)
        source->offsets[i] = offset;
    take_sync(source);
}

/* STM's sync is 21 nibbles of ones and one of zeros, low nibble first. */
static void hunt_stm(struct source *source)
{
    static const uint8_t ones[10] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
    uint8_t sync[sizeof ones + 2];
    memcpy(sync, source->recent + sizeof source->recent - sizeof sync, sizeof sync);
    bool starts_mid_byte = sync[0] >= 0xf0 && (sync[sizeof sync - 1] & 15) == 0;
    if (memcmp(sync + 1, ones, sizeof ones) != 0 || !(starts_mid_byte || sync[sizeof sync - 1] == 0x0f))
        return;
    sync[0] = 0xf0;
    rewind_to_sync(source, sizeof sync - !starts_mid_byte);
    for (unsigned i = !starts_mid_byte; i < sizeof sync; i++)
        feed_stm(source, sync[i]);
}

void source_flush(struct source *source)
{
    const uint8_t *bytes = source->chunk, *end = bytes + source->waiting;
    source->chunk_index = source->fed;
    source->waiting = 0;
    if (!source->fed)
        source->unsynced_offset = source->offsets[0];
    for (; source->unit->protocol == PROTOCOL_STM && bytes < end; bytes++) {
        feed_stm(source, *bytes);
        if (!source->synced)
            hunt_stm(source);
    }
    while (bytes < end) {
        unsigned sync_size = sync_finder_scan(&source->finder, bytes, (unsigned)(end - bytes));
        unsigned count = sync_size ? sync_size : (unsigned)(end - bytes);
        uint64_t fed = source->fed + count;
        (source->reads_natively ? etm4_feed : source_feed)(source, bytes, count);
        source->fed = fed; /* also if sync was lost on the way */
        bytes += count;
        if (sync_size)
            take_sync(source);
    }
}

uint64_t source_unfinished_offset(const struct source *source)
{
    if (!source->synced)
        return source->fed ? source->unsynced_offset : UINT64_MAX;
    uint64_t index = min_u64(source->next_index, source->fed - source->finder.zeros);
    return index < source->fed ? source->offsets[index % SOURCE_HISTORY] : UINT64_MAX;
}

void source_finish(struct source *source, uint64_t offset, enum ending ending)
{
    source->burst_start = source->position = offset;
    if (!source->synced)
        report_passed_over(source, source->fed);
    /* The trace went on where the file does not, so there is no end to show. */
    if (ending == ENDING_IN_CUT_FILE)
        return;
    source->may_end_in_packet = ending == ENDING_IN_LOSS;
    source->is_ending = true;
    unsigned unfinished = source->addresses.unfinished_size;
    if (source->synced && unfinished)
        library_feed(source->tree, source->fed - unfinished, source->addresses.unfinished, unfinished);
    if (source->synced)
        library_signal(source->tree, OCSD_OP_EOT);
    if (source->follower)
        follower_finish(source->follower);
}
