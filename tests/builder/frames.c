#include "frames.h"

#include <string.h>

enum { FLAG_BYTE = FX_FRAME_SIZE - 1, PADDING_ID = 0, FRAMES_BETWEEN_IDS = 16 };

/* An even slot gives its lowest bit to mark IDs; its flag in the last byte stands in for that. */
static void set_even_slot(struct fx_framer *framer, size_t slot, uint8_t byte, bool flag)
{
    uint8_t bit = (uint8_t)(1U << slot / 2);
    framer->frame[slot] = byte;
    framer->frame[FLAG_BYTE] = (uint8_t)((framer->frame[FLAG_BYTE] & ~bit) | (flag ? bit : 0));
}

static void advance(struct fx_framer *framer)
{
    if (++framer->used < FLAG_BYTE)
        return;
    fx_put(framer->out, framer->frame, FX_FRAME_SIZE);
    memset(framer->frame, 0, FX_FRAME_SIZE);
    framer->used = 0;
    /* Hardware repeats the ID now and then, for readers that start in the middle. */
    if (++framer->frame_count % FRAMES_BETWEEN_IDS == 0)
        framer->must_announce = true;
}

static void announce(struct fx_framer *framer, uint8_t id)
{
    uint8_t id_byte = (uint8_t)(id << 1 | 1);
    framer->announced_id = id;
    framer->must_announce = false;
    if (framer->used % 2 == 0) {
        set_even_slot(framer, framer->used, id_byte, false);
    } else {
        /* IDs fit even slots only: swap with the last data byte, and flag the ID as delayed. */
        size_t even = framer->used - 1;
        framer->frame[framer->used] =
            (uint8_t)(framer->frame[even] | (framer->frame[FLAG_BYTE] >> even / 2 & 1));
        set_even_slot(framer, even, id_byte, true);
    }
    advance(framer);
}

static void put_data(struct fx_framer *framer, uint8_t byte)
{
    if (framer->used % 2 == 0)
        set_even_slot(framer, framer->used, byte & 0xfe, byte & 1);
    else
        framer->frame[framer->used] = byte;
    advance(framer);
}

void fx_framer_drain(void *context, const uint8_t *data, size_t size)
{
    struct fx_framer *framer = context;
    for (size_t i = 0; i < size; i++) {
        while (framer->must_announce || framer->announced_id != framer->id)
            announce(framer, framer->id);
        put_data(framer, data[i]);
    }
}

void fx_framer_finish_frame(struct fx_framer *framer)
{
    if (framer->used > 0)
        announce(framer, PADDING_ID);
    while (framer->used > 0)
        put_data(framer, 0);
    framer->must_announce = true;
}
