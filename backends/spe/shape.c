#include "backends/spe/shape.h"

/* Where layouts keep changing, learning each would cost more than it saves. */
enum { MISSES_TO_A_NEW_SHAPE = 8 };

void spe_remember_shape(struct spe_shapes *shapes, const uint8_t *record, size_t size)
{
    if (size > SHAPE_SIZE || shapes->miss_count++ % MISSES_TO_A_NEW_SHAPE)
        return;
    struct spe_shape shape = {.size = (unsigned)size};
    uint8_t *fixed = (uint8_t *)shape.fixed, *bytes = (uint8_t *)shape.bytes;
    unsigned operation_offset = 0;
    for (unsigned at = 0; at < size; at += 1 + spe_payload_size(record[at])) {
        enum slot slot = spe_slot_of_header[record[at]];
        if (!(BIT(slot) & (SHAPE_SLOTS | BIT(SLOT_END) | BIT(SLOT_PAD))))
            return;
        fixed[at] = 0xff;
        bytes[at] = record[at];
        shape.slots |= BIT(slot);
        if (slot == SLOT_PAD)
            continue;
        operation_offset = slot == SLOT_OPERATION ? at : operation_offset;
        shape.offsets[slot] = (uint8_t)(at + 1);
        shape.masks[slot] = low_bits(8 * spe_payload_size(record[at]));
    }
    if (!(shape.slots & BIT(SLOT_OPERATION)))
        return;
    shape.operation_class = record[operation_offset] & 7;
    shapes->operation_offset = operation_offset;
    *spe_likely_shape(shapes, record) = shape;
}
