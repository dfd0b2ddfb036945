#include "backends/etm/opencsd/source.h"

#include "backends/etm/opencsd/follower.h"
#include "backends/etm/opencsd/packets.h"

/* No real packet comes near this. The library would collect an endless one without limit. */
enum { MAX_PACKET_SIZE = SOURCE_HISTORY - SOURCE_CHUNK - 2 * FRAME_SIZE };

struct source *source_create(struct decoding *decoding, const struct unit *unit, uint8_t id)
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
    source->shows_packets = decoding->job->levels & TD_LEVEL_PACKET;
    source->attributes_packets = decoding->job->selection->attributes_packets;
    source->tree = library_packet_tree(unit, callbacks[unit->protocol], source);
    if (decoding->flow && !(source->follower = follower_create(source))) {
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

void source_start(struct source *source, uint64_t offset)
{
    source->fed = source->unsynced_index = source->burst_start = 0;
    source->unsynced_offset = offset;
    source->waiting = source->zeros = 0;
    source->synced = source->is_ending = false;
    memset(source->recent, 0, sizeof source->recent);
    evidence_init(&source->tracker, source->decoding->job, source->decoding->piece->stream, source->unit,
                  source->id);
    tracker_begin(&source->tracker, offset, NO_TICKS);
    if (source->follower)
        follower_reset(source->follower);
}

void source_take(struct source *source, const struct frame *frame, struct burst burst)
{
    uint64_t index = source->fed + source->waiting;
    /* Copying a whole frame's worth is quicker than counting. The excess is overwritten before it is read. */
    memcpy(source->chunk + source->waiting, frame->data + burst.first, FRAME_SIZE);
    uint64_t *offsets = &source->offsets[index % SOURCE_HISTORY], base = frame->offset;
    for (unsigned i = 0; i < FRAME_SIZE; i++)
        offsets[i] = base + frame->distances[burst.first + i];
    if (index % SOURCE_HISTORY > SOURCE_HISTORY - FRAME_SIZE)
        memcpy(source->offsets, source->offsets + SOURCE_HISTORY, FRAME_SIZE * sizeof *offsets);
    source->waiting += burst.count;
    if (source->waiting >= SOURCE_CHUNK)
        source_flush(source);
}

void source_feed(struct source *source, const uint8_t *bytes, unsigned count)
{
    source->fed += count;
    bool is_sound = library_feed(source->tree, source->fed - count, bytes, count);
    if (source->synced && (!is_sound || source->fed > source->next_index + MAX_PACKET_SIZE)) {
        struct packet packet = {.index = (uint32_t)min_u64(source->next_index, source->fed - 1)};
        source_admit(source, &packet);
        source_reject(source, &packet, TD_CAUSE_DAMAGED, "a CoreSight packet does not end", NULL);
        source_lose_sync(source);
    }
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
    report_ownerless(source->decoding, source->position);
    report_passed_over(source, source->fed);
    source->has_trace_info = source->has_timestamp = false;
    source->synced = source->decoding->saw_sync = true;
    if (source->follower)
        follower_begin(source->follower);
}

/* Passes over bytes up to and including an A-sync. */
static void hunt(struct source *source, const uint8_t *bytes, unsigned count)
{
    static const uint8_t longest_sync[] = {[11] = 0x80};
    unsigned size = protocol_facts[source->unit->protocol].sync_zeros + 1U;
    for (unsigned i = 0; i < count; i++) {
        bool ends_sync = bytes[i] == 0x80 && source->zeros == size - 1;
        source->zeros = bytes[i] ? 0 : (unsigned)min_u64(source->zeros + 1, size - 1);
        if (ends_sync) {
            source->fed += i + 1;
            rewind_to_sync(source, size);
            source_feed(source, longest_sync + sizeof longest_sync - size, size);
            return;
        }
    }
    source->fed += count;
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
    unsigned count = source->waiting;
    uint64_t first = source->chunk_index = source->fed;
    source->waiting = 0;
    for (unsigned done = 0; done < count; done = (unsigned)(source->fed - first)) {
        if (source->unit->protocol == PROTOCOL_STM) {
            feed_stm(source, source->chunk[done]);
            if (!source->synced)
                hunt_stm(source);
        } else if (!source->synced) {
            hunt(source, source->chunk + done, count - done);
        } else {
            (unit_is_etm4(source->unit) ? etm4_feed : source_feed)(source, source->chunk + done,
                                                                   count - done);
            if (!source->synced)
                source->fed = max_u64(min_u64(source->next_index, source->fed), first + done);
        }
    }
}

uint64_t source_unfinished_packet_offset(const struct source *source)
{
    uint64_t index = source->synced ? source->next_index : source->fed - min_u64(source->zeros, source->fed);
    return index < source->fed ? source->offsets[index % SOURCE_HISTORY] : UINT64_MAX;
}

/* A packet that other sources interrupt is ordered by its last part, but an --offset slice goes by its first
 * byte, which is the offset that it shows. */
uint64_t source_position_of_split_packet(const struct source *source)
{
    const struct selection *selection = source->decoding->job->selection;
    uint64_t end = selection_stream_end(selection, source->decoding->piece->stream);
    if (source->packet_offset < selection->bytes.first)
        return source->packet_offset;
    return source->packet_offset < end ? min_u64(source->position, end - 1) : source->position;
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
    if (source->synced)
        library_signal(source->tree, OCSD_OP_EOT);
    if (source->follower)
        follower_finish(source->follower);
}

void source_reject(struct source *source, const struct packet *packet, enum td_cause cause,
                   const char *message, const char *advice)
{
    struct job *job = source->decoding->job;
    if (source->follower)
        follower_interrupt(source->follower);
    tracker_publish(&source->tracker);
    struct td_item *item = emit_error(job, source_packet_position(source), cause, message, advice);
    job_move_back(job, item, source->packet_offset);
    const uint8_t *bytes = packet->size ? job_copy_bytes(job, packet->bytes, packet->size) : NULL;
    item_set_bytes(item, bytes, bytes ? packet->size : 0);
    if (packet->fault)
        item_set_text(item, TD_ERROR_DETAIL, job_copy_text(job, packet->fault, strlen(packet->fault)));
}

void source_lose_sync(struct source *source)
{
    source->synced = false;
    source->zeros = 0;
    source->unsynced_index = source->packet_index;
    source->unsynced_offset = source->packet_offset;
    if (source->follower)
        follower_interrupt(source->follower);
}

void source_refuse_misread(struct source *source, const struct packet *packet, const char *message)
{
    const struct packet plain = {.index = packet->index, .size = packet->size, .bytes = packet->bytes};
    if (!source_admit(source, &plain))
        return;
    source_reject(source, &plain, TD_CAUSE_NO_BACKEND, message, UPGRADE_ADVICE);
    source_lose_sync(source);
}

void source_report_overflow(struct source *source)
{
    tracker_publish(&source->tracker);
    emit_gap(source->decoding->job, source->position, TD_GAP_OVERFLOW, 0);
}

static bool is_all_zeros(const struct packet *packet)
{
    return packet->size && !packet->bytes[0] &&
           memcmp(packet->bytes, packet->bytes + 1, packet->size - 1) == 0;
}

static void reject_bad_packet(struct source *source, const struct packet *packet)
{
    source_reject(source, packet, TD_CAUSE_DAMAGED, "bad CoreSight packet", NULL);
    /* Too many zeros may still end in an A-sync, which the library would miss. */
    unsigned zeros = protocol_facts[source->unit->protocol].sync_zeros;
    if ((packet->size > zeros && is_all_zeros(packet)) || source->unit->protocol == PROTOCOL_STM) {
        source_lose_sync(source);
        source->zeros = zeros;
    }
}

bool source_admit_unusual(struct source *source, const struct packet *packet)
{
    if (packet->role == PACKET_SYNC && source->follower)
        follower_begin(source->follower);
    /* Zeros at the end may be perf's padding, and if they began an A-sync nothing is lost. */
    if (packet->role == PACKET_SYNC ||
        (packet->role == PACKET_UNFINISHED && (source->may_end_in_packet || is_all_zeros(packet))))
        return true;
    if (packet->role == PACKET_UNSYNCED)
        source_lose_sync(source);
    else if (packet->role == PACKET_BAD)
        reject_bad_packet(source, packet);
    else
        source_reject(source, packet, TD_CAUSE_DAMAGED, "the CoreSight trace ends inside a packet", NULL);
    return false;
}
