/* Splits bytes into packets: the common ones here, the rest by libipt's packet decoder, and by the supplement
 * for what that lacks. */
#ifndef PT_PACKET_READER_H
#define PT_PACKET_READER_H

#include "backends/pt/common_packets.h"
#include "backends/pt/libipt/library.h"

/* Zero it, then set `library`. */
struct packet_reader {
    struct library *library;
    const uint8_t *bytes;
    size_t size;
    struct pt_packet_decoder *decoder; /* made for the first packet that needs it */
    size_t decoder_position;
    unsigned item_size; /* of the open block */
};

enum packet_result { PACKET_WHOLE, PACKET_CUT_OFF, PACKET_BAD };

/* STREAM_SLACK bytes past `size` must be readable. Until it is closed, a reader that is opened again goes on
 * in the same block of items. */
void packet_reader_open(struct packet_reader *reader, const uint8_t *bytes, size_t size);
void packet_reader_close(struct packet_reader *reader);

enum packet_result packet_read_rare(struct packet_reader *reader, size_t position, struct packet *packet);

/* Reads the packet at a position below the size. */
static ALWAYS_INLINE enum packet_result packet_read(struct packet_reader *reader, size_t position,
                                                    struct packet *packet)
{
    if (LIKELY(!reader->item_size && !reader->library->reads_all_packets &&
               read_common_packet(reader->bytes + position, packet) &&
               packet->size <= reader->size - position))
        return PACKET_WHOLE;
    struct packet rare = {0}; /* so that the caller's can stay in registers */
    enum packet_result result = packet_read_rare(reader, position, &rare);
    *packet = rare;
    return result;
}

#endif
