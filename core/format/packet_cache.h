/* The text that follows the offset and bytes on a packet's line, kept by the packet's kind and values. Most
 * packets say what an earlier one said. Copying the text is quicker than spelling it, and takes the same path
 * for every kind, where the processor could not foresee which kind's steps come next. */
#ifndef CORE_FORMAT_PACKET_CACHE_H
#define CORE_FORMAT_PACKET_CACHE_H

#include "core/format/program.h"

enum { PACKET_SLOT_BITS = 12, PACKET_TEXT_SIZE = 80, PACKET_KEY_FIELDS = 4, PACKET_KEY_VALUES = 3 };

struct packet_key {
    const struct td_kind *kind;
    uint64_t presence; /* the fields, the context's members and the trace ID */
    uint64_t values[PACKET_KEY_VALUES];
};

struct cached_packet {
    struct packet_key key;
    size_t size;
    char text[PACKET_TEXT_SIZE];
};

struct packet_cache {
    /* More bits of each key's hash. They tell of most misses, without a wait for the packet's memory. */
    uint16_t tags[1 << PACKET_SLOT_BITS];
    struct cached_packet packets[1 << PACKET_SLOT_BITS];
};

/* Whether an item's key holds all its values. */
static ALWAYS_INLINE bool packet_key_is_whole(const struct td_item *item)
{
    return item->present < BIT(PACKET_KEY_FIELDS) - 1 && item->kind->field_count <= 16;
}

static ALWAYS_INLINE uint64_t packet_source(const struct td_context *context)
{
    return context->known << 16 | (uint64_t)context->id << 32;
}

static ALWAYS_INLINE struct packet_key packet_key_of(const struct td_item *item, uint64_t source)
{
    /* For each set of the first fields, those that are in it. */
    static const uint8_t fields_of[1 << PACKET_KEY_FIELDS][4] = {
        {0, 0, 0}, {0, 0, 0}, {1, 1, 1}, {0, 1, 1}, {2, 2, 2}, {0, 2, 2}, {1, 2, 2}, {0, 1, 2},
        {3, 3, 3}, {0, 3, 3}, {1, 3, 3}, {0, 1, 3}, {2, 3, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2}};
    static const union td_value none[PACKET_KEY_FIELDS];
    uint64_t first = item->present % COUNT_OF(fields_of);
    const union td_value *values = item->values;
    values = first ? values : none;
    const uint8_t *fields = fields_of[first];
    return (struct packet_key){
        item->kind,
        item->present | source,
        {values[fields[0]].number, values[fields[1]].number, values[fields[2]].number}};
}

static ALWAYS_INLINE uint64_t packet_hash(struct packet_key key)
{
    return (key.values[0] + (((uintptr_t)key.kind + 8 * key.values[1] + key.presence) << 20)) *
               GOLDEN_RATIO >>
           32;
}

static ALWAYS_INLINE const struct cached_packet *packet_cache_find(const struct packet_cache *cache,
                                                                   struct packet_key key)
{
    uint64_t hash = packet_hash(key), slot = hash >> (32 - PACKET_SLOT_BITS);
    const struct cached_packet *packet = &cache->packets[slot];
    return LIKELY(cache->tags[slot] == (uint16_t)hash && packet->key.kind == key.kind &&
                  packet->key.presence == key.presence && packet->key.values[0] == key.values[0] &&
                  packet->key.values[1] == key.values[1] && packet->key.values[2] == key.values[2])
               ? packet
               : NULL;
}

static inline void packet_cache_add(struct packet_cache *cache, const struct td_item *item, const char *text,
                                    size_t size)
{
    if (!packet_key_is_whole(item) || size > PACKET_TEXT_SIZE)
        return;
    struct packet_key key = packet_key_of(item, packet_source(item->context));
    uint64_t hash = packet_hash(key), slot = hash >> (32 - PACKET_SLOT_BITS);
    cache->tags[slot] = (uint16_t)hash;
    cache->packets[slot].key = key;
    cache->packets[slot].size = size;
    memcpy(cache->packets[slot].text, text, size);
}

#endif
