/* SPE has no sync packet, and any byte can be a payload's. But one of any 16 bytes in a row starts a packet,
 * so all 16 readings are followed at once. Where they have merged into one, it is the true one. */
#include "backends/spe/cut.h"

#include "backends/spe/packet.h"

enum { WINDOW = 1024 };

bool spe_find_cut(const struct cut_search *search, struct cut *cut)
{
    /* Bit N: some reading has a packet at offset `at` + N. */
    uint64_t readings = search->earlier ? 1 : low_bits(MAX_PACKET_SIZE);
    for (uint64_t at = search->earlier ? *search->earlier : search->lowest; at < search->highest;) {
        uint64_t begin = at, end = min_u64(at + WINDOW, search->highest);
        /* Only headers matter, and they have two bytes at most. */
        const uint8_t *bytes =
            stream_read(search->reader, search->stream, begin, min_u64(end + 1, search->highest) - begin);
        if (!bytes)
            return false;
        while (at < end) {
            struct spe_packet packet = spe_read_packet(bytes + (at - begin), at);
            if (readings == 1 && BIT(packet.slot) & TERMINATORS && at + packet.size >= search->lowest) {
                *cut = (struct cut){at + packet.size, at + packet.size};
                return cut->from <= search->highest;
            }
            readings = (readings - 1) | BIT(packet.size);
            at += (unsigned)__builtin_ctzll(readings);
            readings >>= __builtin_ctzll(readings);
        }
    }
    return false;
}
