#include "backends/etm/opencsd/etm3_addresses.h"

static void update(ocsd_pkt_vaddr *address, uint64_t low, unsigned bits)
{
    address->val = (address->val & ~low_bits(bits)) | (low & low_bits(bits));
    address->pkt_bits = (uint8_t)bits;
    address->valid_bits = (uint8_t)max_u64(address->valid_bits, bits);
}

/* Seven bits a byte follow the header, for as long as the top bit is set. */
static void update_data(ocsd_pkt_vaddr *address, const uint8_t *bytes, size_t size)
{
    uint64_t low = 0;
    unsigned bits = 0;
    for (size_t at = 1; at < size && bits < 32 && (at == 1 || bytes[at - 1] >> 7); at++, bits += 7)
        low |= (uint64_t)(bytes[at] & 0x7f) << bits;
    update(address, low, (unsigned)min_u64(bits, 32));
}

void etm3_addresses_take(struct etm3_addresses *addresses, const ocsd_etmv3_pkt *packet, const uint8_t *bytes,
                         size_t size)
{
    if (packet->type == ETM3_PKT_A_SYNC) {
        addresses->data = (ocsd_pkt_vaddr){0}; /* as for a decoder that starts here */
    } else if (packet->type == ETM3_PKT_I_SYNC || packet->type == ETM3_PKT_I_SYNC_CYCLE) {
        addresses->data = (ocsd_pkt_vaddr){0};
        if (!packet->isync_info.no_address)
            update(&addresses->instruction, packet->addr.val, 32);
    } else if (packet->type == ETM3_PKT_BRANCH_ADDRESS) {
        update(&addresses->instruction, packet->addr.val, (unsigned)min_u64(packet->addr.pkt_bits, 32));
    } else if (packet->data.update_addr) {
        update_data(&addresses->data, bytes, size);
    }
}

uint32_t etm3_data_value(const uint8_t *bytes, size_t size)
{
    static const uint8_t sizes[] = {0, 1, 2, 4};
    size_t count = min_u64(sizes[bit_field(bytes[0], 2, 2)], size - 1);
    return count ? (uint32_t)load_le(bytes + size - count, count) : 0;
}
