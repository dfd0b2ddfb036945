#include "fixed_packet.h"

#include "arguments.h"
#include "container.h"

#include <string.h>

static uint64_t read_field(struct fx_builder *builder, const struct fx_bit_field *field, bool is_first)
{
    if (field->width == 1)
        return fx_flag(builder, field->key, false);
    return is_first ? fx_operand(builder, field->key, 0) : fx_number(builder, field->key, 0);
}

void fx_write_fixed_packet(struct fx_builder *builder)
{
    const struct fx_fixed_packet *packet = fx_detail(builder);
    uint8_t bytes[16] = {0};
    memcpy(bytes, packet->opcode, sizeof packet->opcode);
    /* Last to first, so that the flags are gone when the first field looks for a bare word. */
    for (size_t i = FX_COUNT(packet->fields); i-- > 0;) {
        const struct fx_bit_field *field = &packet->fields[i];
        uint64_t value = field->key ? read_field(builder, field, i == 0) : 0;
        for (unsigned bit = 0; bit < field->width; bit++) {
            unsigned place = field->first_bit + bit;
            bytes[place / 8] |= (uint8_t)((value >> bit & 1) << place % 8);
        }
    }
    fx_put(fx_out(builder), bytes, packet->size);
}
