/* The packets of each protocol: their kinds, in OpenCSD's names and wording, and the library's callback. */
#ifndef ETM_PACKETS_H
#define ETM_PACKETS_H

#include "backends/etm/opencsd/source.h"

enum {
    ETM4_KIND_COUNT = 62 + OPENCSD_HAS_ITE,
    ETM3_KIND_COUNT = 20,
    PTM_KIND_COUNT = 12,
    STM_KIND_COUNT = 38
};

extern const struct td_kind etm4_kinds[], etm3_kinds[], ptm_kinds[], stm_kinds[];

typedef void packet_callback(const void *source, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
                             const void *packet, uint32_t size, const uint8_t *bytes);
packet_callback etm4_on_packet, etm3_on_packet, ptm_on_packet, stm_on_packet;

/* Like source_feed, but reads atoms and plain addresses itself. */
void etm4_feed(struct source *source, const uint8_t *bytes, unsigned count);

/* For each of the library's types, the index of its kind plus one, or 0. */
extern const uint8_t etm4_slots[ETE_PKT_I_TRANS_FAIL + 1];

/* Sets the fields of an item of that kind. */
void etm4_describe(struct td_item *item, const ocsd_etmv4_i_pkt *packet, const struct source *source);

/* clang-format off */
/* A protocol lists its packets once, as X(library type, name, flags, text, fields). These turn that list into
 * its kinds, and into a table from a type to its kind's index plus one. */
#define PACKET_KIND(type_value, kind_name, kind_flags, rest, ...) \
    {.type = "etm.packet", .name = (kind_name), .level = TD_LEVEL_PACKET, \
     .flags = TD_KIND_BYTES | TD_KIND_PACKET_LINE | (kind_flags), \
     .text = "{trace_id}{name}" rest, __VA_ARGS__},
#define PACKET_ENUM(type_value, ...) INDEX_OF_##type_value,
#define PACKET_SLOT(type_value, ...) [type_value] = INDEX_OF_##type_value + 1,
#define NO_FIELDS .field_count = 0

/* An address comes first among its packet's fields. */
enum { ADDRESS_WHOLE, ADDRESS_PARTIAL, ADDRESS_UPDATE, ADDRESS_FIELD_COUNT };
#define ADDRESS_FIELDS \
    FIELD("address", ADDRESS, "the address, with the bits that earlier packets gave"), \
    CUSTOM_FIELD("partial_address", "in its place, while the high bits are not known", append_partial_address), \
    FIELD("update", ADDRESS, "the low bits that this packet gave")
#define ADDRESS_TEXT(digits) "{?address}0x{address:" #digits "X}{/}{partial_address}{?update} ~[0x{update:X}]{/}"
#define ATOMS_FIELD CUSTOM_FIELD("atoms", "oldest first: E was taken or executed, N was not", append_atoms)
#define CYCLES_FIELD FIELD("cycles", NUMBER, "a count of cycles")
#define TIMESTAMP_FIELD FIELD("timestamp", WIDE, "the trace unit's counter")
#define CONTEXT_ID_FIELD FIELD("context_id", NUMBER, "CONTEXTIDR, where Linux puts the thread")
#define VMID_FIELD FIELD("vmid", NUMBER, "the VMID, or CONTEXTIDR_EL2")
/* clang-format on */

char *append_partial_address(char *out, uint64_t value);
char *append_atoms(char *out, uint64_t value);

static inline uint64_t pack_atoms(ocsd_pkt_atom atoms)
{
    return (atoms.En_bits & low_bits(atoms.num)) | (uint64_t)atoms.num << 32;
}

/* `width` is that of a whole address. `updated` is 0 where the library shows no update. */
static inline void item_set_address(struct td_item *item, uint64_t address, unsigned width, unsigned valid,
                                    unsigned updated)
{
    unsigned known = (unsigned)min_u64(valid, 32);
    if (valid >= width)
        item_set(item, ADDRESS_WHOLE, address);
    else
        item_set(item, ADDRESS_PARTIAL,
                 (address & low_bits(known)) | (uint64_t)known << 32 | (uint64_t)width << 40);
    if (updated)
        item_set(item, ADDRESS_UPDATE, address & low_bits(updated));
}

#endif
