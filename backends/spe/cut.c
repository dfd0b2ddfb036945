/* SPE has no sync packet, and any byte can be a payload's. But one of any 16 bytes in a row starts a packet,
 * so all 16 readings are followed at once. Where they have merged into one, it is the true one. */
#include "backends/spe/cut.h"

#include "backends/spe/packet.h"

enum { WINDOW = 1024 };

bool spe_find_cut(const struct cut_search *search, struct cut *cut)
{
    uint64_t readings = low_bits(MAX_PACKET_SIZE); /* bit N: some reading has a packet at offset `at` + N */
    for (uint64_t at = search->lowest; at < search->highest;) {
        uint64_t begin = at, end = min_u64(at + WINDOW, search->highest);
        const uint8_t *bytes = stream_read(search->reader, search->stream, begin,
                                           min_u64(end + MAX_PACKET_SIZE, search->run->end) - begin);
        if (!bytes)
            return false;
        while (at < end) {
            struct spe_packet packet = spe_read_packet(bytes + (at - begin), at);
            if (readings == 1 && BIT(packet.slot) & TERMINATORS) {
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
