/* The state of one trace source: where in the stream its latest packet lay, and whether it is in sync.
 * feeder.h hands it bytes, admission.h judges its packets, and each protocol's file turns them into items. */
#ifndef ETM_SOURCE_H
#define ETM_SOURCE_H

#include "backends/etm/frames.h"
#include "backends/etm/opencsd/decoding.h"
#include "backends/etm/opencsd/etm3_addresses.h"
#include "backends/etm/opencsd/evidence.h"
#include "backends/etm/segment.h"

enum {
    SOURCE_CHUNK = 256,   /* bytes that go to the library in one call */
    SOURCE_HISTORY = 512, /* bytes whose offsets are remembered */
};

enum { ETM4_MAX_ADDRESS_SIZE = 9 };

/* What ETMv4 address packets are relative to. The library's own copy misses those that are read natively. */
struct etm4_addresses {
    uint64_t recent[3]; /* newest first */
    uint8_t are_t32;    /* a bit for each */
    bool are_64_bit;    /* a 32-bit address keeps the high half of the one before */
    uint8_t unfinished_size;
    uint8_t unfinished[2 * ETM4_MAX_ADDRESS_SIZE]; /* the start of an address packet, and room for the rest */
};

struct source {
    struct decoding *decoding;
    const struct unit *unit;
    uint8_t id;
    dcd_tree_handle_t tree;    /* NULL if the library refused the unit */
    struct follower *follower; /* NULL unless elements are needed */
    struct tracker tracker;    /* of its packets */
    bool shows_packets, attributes_packets;
    bool reads_natively; /* atoms and plain addresses skip the library */
    bool is_summariser;  /* it only fills in `segment` */
    struct segment_reader segment;
    uint8_t changed_facts; /* the lasting facts that its packets have changed */

    /* Indexes count the source's own bytes. */
    uint64_t fed, packet_index, next_index, unsynced_index;
    uint64_t sync_end;     /* the index after the latest A-sync that the library has seen */
    uint64_t rejected_end; /* the index after the latest packet that was an error */
    uint64_t unsynced_offset;
    uint64_t burst_start; /* where another source last gave way to this one */
    uint64_t packet_offset;
    uint64_t position;  /* what the latest packet's items are ordered by: it never falls */
    uint64_t timestamp; /* the latest; kept only before LIBRARY_READS_LONG_TIMESTAMPS */
    bool has_timestamp; /* a whole one, since the last Trace Info or ARMv7 A-sync */
    bool synced, has_synced;
    bool awaits_i_sync;         /* ETMv3 and PTM: none has followed the latest A-sync */
    bool has_timestamp_marker;  /* ETE only */
    bool has_trace_info;        /* ETMv4 addresses and timestamps are whole only after one */
    uint64_t trace_info_offset; /* of the latest such packet */
    bool has_context;           /* ETMv4: one has followed it, so tracing is on */
    uint64_t break_offset;    /* of the latest packet across which a timestamp says nothing of earlier flow */
    uint64_t whole_timestamp; /* the latest of which every bit is known; a scout clears it */
    bool is_ending, may_end_in_packet;
    struct sync_finder finder;
    struct etm4_addresses addresses;
    uint8_t recent[32]; /* STM only: the latest bytes */
    uint16_t stm_master, stm_channel;
    struct etm3_addresses etm3_addresses;

    unsigned waiting;
    uint64_t chunk_index;
    uint8_t chunk[SOURCE_CHUNK + 2 * FRAME_SIZE];
    uint64_t offsets[SOURCE_HISTORY + FRAME_SIZE]; /* a ring, with room to write past its end */
};

/* Takes what a packet does to the state that outlasts sync points. */
static inline void source_note(struct source *source, const struct packet_effect *effect)
{
    source->changed_facts |= effect->changes | effect->states;
    if (!source->is_summariser)
        return;
    if (effect->states & FACT_TIME)
        source->whole_timestamp = effect->timestamp;
    segment_take(&source->segment, effect);
}

enum packet_role { PACKET_PLAIN, PACKET_SYNC, PACKET_UNSYNCED, PACKET_BAD, PACKET_UNFINISHED };

struct packet {
    enum packet_role role;
    uint32_t index; /* the low bits */
    uint32_t size;
    const uint8_t *bytes;
    const char *fault; /* the library's name for a bad one */
};

static ALWAYS_INLINE void source_locate(struct source *source, uint32_t index, uint32_t size)
{
    source->packet_index = source->fed - (uint32_t)((uint32_t)source->fed - index);
    source->next_index = source->packet_index + size;
    source->packet_offset = source->offsets[index % SOURCE_HISTORY];
    source->position = max_u64(source->packet_offset, source->burst_start);
}

static ALWAYS_INLINE bool has_room_to_keep(const struct decoding *decoding, size_t size)
{
    return decoding->kept_size + size <= sizeof decoding->kept_bytes - TD_BYTES_SLACK;
}

/* The item for the packet just admitted. */
static ALWAYS_INLINE struct td_item *source_emit(struct source *source, const struct td_kind *kind,
                                                 const struct packet *packet)
{
    struct decoding *decoding = source->decoding;
    if (UNLIKELY(!has_room_to_keep(decoding, packet->size))) {
        job_flush(decoding->job);
        decoding->kept_size = 0;
    }
    if (UNLIKELY(source->position != source->packet_offset))
        job_reach(decoding->job, source->position);
    uint8_t *bytes = decoding->kept_bytes + decoding->kept_size;
    decoding->kept_size += packet->size;
    /* The chunk has room after it for a copy of fixed size, which the library's bytes lack. */
    uint64_t at = source->packet_index - source->chunk_index;
    if (LIKELY(at < SOURCE_CHUNK + FRAME_SIZE && packet->size <= TD_BYTES_SLACK))
        memcpy(bytes, source->chunk + at, TD_BYTES_SLACK);
    else
        memcpy(bytes, packet->bytes, packet->size);
    tracker_publish(&source->tracker);
    struct td_item *item = emit(decoding->job, kind, source->packet_offset);
    item_set_bytes(item, bytes, packet->size);
    return item;
}

#endif
