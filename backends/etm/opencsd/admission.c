#include "backends/etm/opencsd/admission.h"

#include "backends/etm/opencsd/follower.h"

/* No real packet comes near this. The library would collect an endless one without limit. */
enum { MAX_PACKET_SIZE = 96 };

_Static_assert(MAX_PACKET_SIZE + SOURCE_CHUNK + 2 * FRAME_SIZE < SOURCE_HISTORY,
               "offsets are forgotten too soon");

void source_feed(struct source *source, const uint8_t *bytes, unsigned count)
{
    for (unsigned part; count && source->synced; bytes += part, count -= part) {
        uint64_t limit = source->next_index + MAX_PACKET_SIZE + 1;
        part = limit > source->fed ? (unsigned)min_u64(count, limit - source->fed) : 1;
        source->fed += part;
        bool is_sound = library_feed(source->tree, source->fed - part, bytes, part);
        if (source->synced && (!is_sound || source->fed > source->next_index + MAX_PACKET_SIZE)) {
            struct packet packet = {.index = (uint32_t)min_u64(source->next_index, source->fed - 1)};
            source_admit(source, &packet);
            source_reject(source, &packet, TD_CAUSE_DAMAGED, "a CoreSight packet does not end", NULL);
            source_lose_sync(source);
        }
    }
}

void source_reject(struct source *source, const struct packet *packet, enum td_cause cause,
                   const char *message, const char *advice)
{
    struct job *job = source->decoding->job;
    source->rejected_end = source->next_index;
    source_note(source, &(struct packet_effect){.is_trouble = true});
    if (source->is_summariser)
        return;
    if (source->follower)
        follower_interrupt(source->follower);
    tracker_publish(&source->tracker);
    job_reach(job, source->position);
    struct td_item *item = emit_error(job, source->packet_offset, cause, message, advice);
    const uint8_t *bytes = packet->size ? job_copy_bytes(job, packet->bytes, packet->size) : NULL;
    item_set_bytes(item, bytes, bytes ? packet->size : 0);
    if (packet->fault)
        item_set_text(item, TD_ERROR_DETAIL, job_copy_text(job, packet->fault, strlen(packet->fault)));
}

void source_lose_sync(struct source *source)
{
    source->synced = false;
    source_note(source, &(struct packet_effect){.is_trouble = true});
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
    if (source->is_summariser)
        return;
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
    bool has_too_many_zeros = packet->size > source->finder.sync_zeros && is_all_zeros(packet);
    if (has_too_many_zeros || source->unit->protocol == PROTOCOL_STM)
        source_lose_sync(source);
}

bool source_admit_unusual(struct source *source, const struct packet *packet)
{
    if (packet->role == PACKET_SYNC)
        source->sync_end = source->next_index;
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
