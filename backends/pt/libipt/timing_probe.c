#include "backends/pt/libipt/timing_probe.h"

#include <intel-pt.h>

/* Sync points are at most 64 KiB apart with the usual periods, and timing packets come every few packets. */
enum { PROBED_BYTES = 128 << 10, PROBED_PACKETS = 4096 };

struct timing_packets pt_probe_timing(const struct recording *recording)
{
    struct timing_packets found = {0};
    if (!recording->arrivals.count)
        return found;
    const struct buffer *buffer = recording->streams.items[recording->arrivals.items->stream].buffers.items;
    struct input_window window = {0};
    size_t size = min_u64(buffer->size, PROBED_BYTES);
    struct pt_config config;
    pt_config_init(&config);
    config.begin =
        (uint8_t *)input_view(&window, &recording->inputs.items[buffer->input], buffer->position, size, 0);
    config.end = config.begin ? config.begin + size : NULL;
    struct pt_packet_decoder *decoder = config.begin ? pt_pkt_alloc_decoder(&config) : NULL;
    bool is_synced = decoder && pt_pkt_sync_forward(decoder) >= 0;
    for (unsigned count = 0; is_synced && count < PROBED_PACKETS; count++) {
        struct pt_packet packet;
        if (pt_pkt_next(decoder, &packet, sizeof packet) < 0) {
            is_synced = pt_pkt_sync_forward(decoder) >= 0;
            continue;
        }
        found.has_mtc |= packet.type == ppt_mtc;
        found.has_cyc |= packet.type == ppt_cyc;
    }
    pt_pkt_free_decoder(decoder);
    input_window_free(&window);
    return found;
}
