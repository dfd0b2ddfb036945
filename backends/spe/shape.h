/* A CPU lays out each sort of record in the same way every time. Once a layout is known, a record that has
 * its headers and padding in the same places can be read without walking its packets. */
#ifndef SPE_SHAPE_H
#define SPE_SHAPE_H

#include "backends/spe/packet.h"

enum { SHAPE_SIZE = 64, SHAPE_COUNT = 8 };

/* The packets that a shape can have. */
#define SHAPE_SLOTS                                                                                          \
    (low_bits(SLOT_PBT + 1) | BIT(SLOT_TOTAL) | BIT(SLOT_ISSUE) | BIT(SLOT_XLAT) | BIT(SLOT_COUNTER6) |      \
     BIT(SLOT_COUNTER7) | BIT(SLOT_CONTEXT) | BIT(SLOT_CONTEXT + 1) | BIT(SLOT_OPERATION) |                  \
     BIT(SLOT_EVENTS) | BIT(SLOT_SOURCE) | BIT(SLOT_TIMESTAMP))

typedef uint64_t shape_part __attribute__((vector_size(16)));

struct spe_shape {
    /* `fixed` has 0xff for each byte that is no payload, and `bytes` says what it is. */
    shape_part fixed[SHAPE_SIZE / sizeof(shape_part)], bytes[SHAPE_SIZE / sizeof(shape_part)];
    uint64_t masks[SLOT_COUNT]; /* of the payloads; 0 for one that it lacks */
    uint8_t offsets[SLOT_COUNT];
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
    shape_part difference = {0}, part;
    for (size_t i = 0; i < COUNT_OF(shape->fixed); i++) {
        memcpy(&part, record + i * sizeof part, sizeof part);
        difference |= (part & shape->fixed[i]) ^ shape->bytes[i];
    }
    return !(difference[0] | difference[1]) && shape->size;
}

/* The loop is unrolled, so a caller pays only for the payloads that it uses. */
static ALWAYS_INLINE void spe_take_payloads(const uint8_t *record, const struct spe_shape *shape,
                                            uint64_t *restrict payloads)
{
#pragma GCC unroll 32
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
        if (SHAPE_SLOTS & BIT(slot))
            payloads[slot] = load_le(record + shape->offsets[slot], 8) & shape->masks[slot];
}

/* For a sound record that did not have its likely shape. */
void spe_remember_shape(struct spe_shapes *shapes, const uint8_t *record, size_t size);

#endif
