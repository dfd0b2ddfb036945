/* A CPU lays out each sort of record in the same way every time. Once a layout is known, a record that has
 * its headers and padding in the same places can be read without walking its packets. */
#ifndef SPE_SHAPE_H
#define SPE_SHAPE_H

#include "backends/spe/packet.h"

enum { SHAPE_SIZE = 64, SHAPE_PACKETS = 12, SHAPE_COUNT = 8 };

struct spe_shape {
    uint8_t fixed[SHAPE_SIZE]; /* 0xff for each byte that is no payload */
    uint8_t bytes[SHAPE_SIZE]; /* and what it is */
    uint64_t masks[SHAPE_PACKETS];
    uint8_t offsets[SHAPE_PACKETS],
        packet_slots[SHAPE_PACKETS]; /* of the payloads; spare ones go to SLOT_PAD */
    uint64_t slots;
    unsigned operation_class;
    unsigned size; /* 0 until one is known */
};

/* Zero it to start. */
struct spe_shapes {
    struct spe_shape by_operation[SHAPE_COUNT];
    unsigned operation_offset;
    unsigned miss_count;
};

/* Loads, stores and the other classes each have a shape. */
static inline struct spe_shape *spe_likely_shape(struct spe_shapes *shapes, const uint8_t *record)
{
    const uint8_t *operation = record + shapes->operation_offset;
    return &shapes->by_operation[(operation[0] & 3) << 1 | (operation[1] & 1)];
}

/* Reads SHAPE_SIZE bytes. */
static ALWAYS_INLINE bool spe_has_shape(const uint8_t *record, const struct spe_shape *shape)
{
    uint64_t difference = 0;
    for (size_t i = 0; i < SHAPE_SIZE; i += 8)
        difference |= (load_le(record + i, 8) & load_le(shape->fixed + i, 8)) ^ load_le(shape->bytes + i, 8);
    return !difference && shape->size;
}

static ALWAYS_INLINE void spe_take_payloads(const uint8_t *record, const struct spe_shape *shape,
                                            uint64_t *restrict payloads)
{
    for (size_t i = 0; i < SHAPE_PACKETS; i++)
        payloads[shape->packet_slots[i]] = load_le(record + shape->offsets[i], 8) & shape->masks[i];
}

/* For a sound record that did not have its likely shape. */
void spe_remember_shape(struct spe_shapes *shapes, const uint8_t *record, size_t size);

#endif
