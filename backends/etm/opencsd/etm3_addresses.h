/* ETMv3's addresses. A packet gives only the low bits that changed since the last address of its sort. The
 * library keeps one address for both sorts, so with data trace each spoils the other, and it reads only the
 * first byte of a data address. So they are kept here. */
#ifndef ETM_ETM3_ADDRESSES_H
#define ETM_ETM3_ADDRESSES_H

#include "backends/etm/opencsd/library.h"

/* Zero it wherever the library is reset. */
struct etm3_addresses {
    ocsd_pkt_vaddr instruction, data;
};

/* Takes in a whole packet. */
void etm3_addresses_take(struct etm3_addresses *addresses, const ocsd_etmv3_pkt *packet, const uint8_t *bytes,
                         size_t size);

/* The value in a data packet: its last bytes, as many as its header says. */
uint32_t etm3_data_value(const uint8_t *bytes, size_t size);

#endif
