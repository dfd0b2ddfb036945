/* Splits bytes into packets: libipt's packet decoder, and the supplement for what it lacks. */
#ifndef PT_PACKET_READER_H
#define PT_PACKET_READER_H

#include "backends/pt/libipt/library.h"
#include "backends/pt/packet.h"

struct packet_reader {
    struct pt_packet_decoder *decoder;
    const uint8_t *bytes;
    size_t size;
    size_t decoder_position;
    unsigned item_size; /* of the open block */
    bool has_skd007;
};

enum packet_result { PACKET_WHOLE, PACKET_CUT_OFF, PACKET_BAD };

/* False when memory runs out. A reader that is opened again goes on in the same block of items. */
bool packet_reader_open(struct packet_reader *reader, const struct pt_config *config, const uint8_t *bytes,
                        size_t size);
void packet_reader_close(struct packet_reader *reader);

enum packet_result packet_read_rare(struct packet_reader *reader, size_t position, struct packet *packet);

static inline struct packet packet_of_byte(uint8_t byte)
{
    return (struct packet){.type = byte ? PACKET_TNT : PACKET_PAD, .size = 1, .value = byte >> 1};
}

/* Reads the packet at a position below the size. Half of all packets are one byte of padding or of branch
 * outcomes, which is not worth a call. */
static ALWAYS_INLINE enum packet_result packet_read(struct packet_reader *reader, size_t position,
                                                    struct packet *packet)
{
    uint8_t first = reader->bytes[position];
    if (!is_short_tnt(first) || reader->item_size)
        return packet_read_rare(reader, position, packet);
    *packet = packet_of_byte(first);
    return PACKET_WHOLE;
}

#endif
