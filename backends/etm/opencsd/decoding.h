/* What the sources of one piece share. */
#ifndef ETM_DECODING_H
#define ETM_DECODING_H

#include "backends/etm/context.h"
#include "backends/etm/frames.h"
#include "backends/etm/opencsd/library.h"
#include "core/execution/execution.h"

/* What the library made of an ETMv4 atom packet, which is one byte and depends on nothing else. */
struct known_atoms {
    const struct td_kind *kind; /* NULL until it has been seen */
    uint64_t packed;
    ocsd_etmv4_i_pkt_type type;
    ocsd_pkt_atom atoms;
    uint8_t bytes[1 + TD_BYTES_SLACK];
};

struct source;

struct decoding {
    struct job *job;
    const struct piece *piece;
    struct execution *execution; /* NULL unless elements are needed */
    uint32_t library;            /* the loaded version */
    uint64_t (*find_next_timestamp)(const struct source *source, bool must_be_own); /* see scout.h */
    bool saw_sync;
    struct ownerless ownerless; /* those not yet reported */
    size_t kept_size;
    uint8_t kept_bytes[KIB(32) + TD_BYTES_SLACK]; /* those of packets that wait in the batch */
    struct known_atoms atoms[UINT8_MAX + 1];
    ocsd_etmv4_i_pkt atom_packet;    /* zero but for the type and the atoms */
    ocsd_etmv4_i_pkt address_packet; /* zero but for the type and the address */
};

/* Reports `size` bytes from `first` on that were passed over. `position` is where that became known. */
void report_unsynced(struct decoding *decoding, const struct td_context *context, uint64_t position,
                     uint64_t first, uint64_t size);
void report_ownerless(struct decoding *decoding, uint64_t position);

#endif
