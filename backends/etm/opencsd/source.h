/* One trace source's packets. The library splits its bytes; this keeps track of where in the stream each
 * packet lay and whether the source is in sync. Each protocol's file turns the packets into items. */
#ifndef ETM_SOURCE_H
#define ETM_SOURCE_H

#include "backends/etm/frames.h"
#include "backends/etm/opencsd/decoding.h"
#include "backends/etm/opencsd/evidence.h"

enum {
    SOURCE_CHUNK = 128,   /* bytes that go to the library in one call */
    SOURCE_HISTORY = 256, /* bytes whose offsets are remembered */
};

struct source {
    struct decoding *decoding;
    const struct unit *unit;
    uint8_t id;
    dcd_tree_handle_t tree;    /* NULL if the library refused the unit */
    struct follower *follower; /* NULL unless elements are needed */
    struct tracker tracker;    /* of its packets */
    bool shows_packets, attributes_packets;

    /* Indexes count the source's own bytes. */
    uint64_t fed, packet_index, next_index, unsynced_index;
    uint64_t unsynced_offset;
    uint64_t burst_start; /* where another source last gave way to this one */
    uint64_t packet_offset;
    uint64_t position;  /* what the latest packet's items are ordered by: it never falls */
    uint64_t timestamp; /* the latest; kept only before LIBRARY_READS_LONG_TIMESTAMPS */
    bool has_timestamp; /* since the last Trace Info */
    bool synced;
    bool has_trace_info; /* ETMv4 addresses and timestamps are whole only after one */
    bool is_ending, may_end_in_packet;
    unsigned zeros;     /* in a row, while not in sync */
    uint8_t recent[32]; /* STM only: the latest bytes */
    uint16_t stm_master, stm_channel;

    unsigned waiting;
    uint64_t chunk_index;
    uint8_t chunk[SOURCE_CHUNK + 2 * FRAME_SIZE];
    uint64_t offsets[SOURCE_HISTORY + FRAME_SIZE]; /* a ring, with room to write past its end */
};

enum ending { ENDING_CLEAN, ENDING_IN_LOSS, ENDING_IN_CUT_FILE };

/* NULL when memory runs out. */
struct source *source_create(struct decoding *decoding, const struct unit *unit, uint8_t id);
void source_free(struct source *source);

void source_start(struct source *source, uint64_t offset);
void source_take(struct source *source, const struct frame *frame, struct burst burst);
void source_flush(struct source *source);

/* Hands bytes to the library, while in sync. */
void source_feed(struct source *source, const uint8_t *bytes, unsigned count);

/* Where the packet starts that the source is in the middle of, or UINT64_MAX. Flush first. */
uint64_t source_unfinished_packet_offset(const struct source *source);

void source_finish(struct source *source, uint64_t offset, enum ending ending);

enum packet_role { PACKET_PLAIN, PACKET_SYNC, PACKET_UNSYNCED, PACKET_BAD, PACKET_UNFINISHED };

struct packet {
    enum packet_role role;
    uint32_t index; /* the low bits */
    uint32_t size;
    const uint8_t *bytes;
    const char *fault; /* the library's name for a bad one */
};

bool source_admit_unusual(struct source *source, const struct packet *packet);

static ALWAYS_INLINE void source_locate(struct source *source, uint32_t index, uint32_t size)
{
    source->packet_index = source->fed - (uint32_t)((uint32_t)source->fed - index);
    source->next_index = source->packet_index + size;
    source->packet_offset = source->offsets[index % SOURCE_HISTORY];
    source->position = max_u64(source->packet_offset, source->burst_start);
}

/* Notes a packet, and deals with any that is not sound. True if it is to be shown and followed. */
static ALWAYS_INLINE bool source_admit(struct source *source, const struct packet *packet)
{
    if (UNLIKELY(!source->synced))
        return false;
    source_locate(source, packet->index, packet->size);
    return LIKELY(packet->role == PACKET_PLAIN) || source_admit_unusual(source, packet);
}

uint64_t source_position_of_split_packet(const struct source *source);

/* Where to emit the item of the packet just admitted. */
static ALWAYS_INLINE uint64_t source_packet_position(const struct source *source)
{
    return LIKELY(source->position == source->packet_offset) ? source->position
                                                             : source_position_of_split_packet(source);
}

/* The item for the packet just admitted. */
static ALWAYS_INLINE struct td_item *source_emit(struct source *source, const struct td_kind *kind,
                                                 const struct packet *packet)
{
    struct decoding *decoding = source->decoding;
    if (UNLIKELY(decoding->kept_size + packet->size > sizeof decoding->kept_bytes - TD_BYTES_SLACK)) {
        job_flush(decoding->job);
        decoding->kept_size = 0;
    }
    uint8_t *bytes = decoding->kept_bytes + decoding->kept_size;
    decoding->kept_size += packet->size;
    /* The chunk has room after it for a copy of fixed size, which the library's bytes lack. */
    uint64_t at = source->packet_index - source->chunk_index;
    if (LIKELY(at < SOURCE_CHUNK + FRAME_SIZE && packet->size <= TD_BYTES_SLACK))
        memcpy(bytes, source->chunk + at, TD_BYTES_SLACK);
    else
        memcpy(bytes, packet->bytes, packet->size);
    tracker_publish(&source->tracker);
    struct td_item *item = emit(decoding->job, kind, source_packet_position(source));
    job_move_back(decoding->job, item, source->packet_offset);
    item_set_bytes(item, bytes, packet->size);
    return item;
}

/* Reports the packet just admitted as an error. Flow resumes at the next sync point. */
void source_reject(struct source *source, const struct packet *packet, enum td_cause cause,
                   const char *message, const char *advice);

/* Reports a packet whose very length this version of the library gets wrong, and loses sync. */
void source_refuse_misread(struct source *source, const struct packet *packet, const char *message);

/* Passes over everything after the latest packet, up to the next sync point. */
void source_lose_sync(struct source *source);

void source_report_overflow(struct source *source);

#endif
