/* What the sources of one piece share, and who and when each of them is at. */
#ifndef ETM_DECODING_H
#define ETM_DECODING_H

#include "backends/etm/opencsd/blocks.h"
#include "backends/etm/piece.h"
#include "core/flow/flow.h"

/* The thread and the time, as far as a source's packets or elements have told them. */
struct witness {
    struct td_context context;
    struct moment moment;
};

/* What the library made of an ETMv4 atom packet, which is one byte and depends on nothing else. */
struct known_atoms {
    const struct td_kind *kind; /* NULL until it has been seen */
    uint64_t packed;
    ocsd_etmv4_i_pkt_type type;
    ocsd_pkt_atom atoms;
    uint8_t bytes[1 + TD_BYTES_SLACK];
};

struct decoding {
    struct job *job;
    const struct piece *piece;
    struct flow *flow;           /* NULL unless elements are needed */
    uint32_t library;            /* the loaded version */
    const struct witness *shown; /* whose context the job has, or NULL */
    bool saw_sync;
    uint64_t ownerless, ownerless_offset; /* bytes ahead of the first trace ID */
    size_t kept_size;
    uint8_t kept_bytes[KIB(32) + TD_BYTES_SLACK]; /* those of packets that wait in the batch */
    struct known_atoms atoms[UINT8_MAX + 1];
    ocsd_etmv4_i_pkt atom_packet; /* zero but for the type and the atoms */
    struct blocks blocks;
};

static inline void show_witness(struct decoding *decoding, const struct witness *witness)
{
    if (decoding->shown != witness) {
        decoding->shown = witness;
        show_context(decoding->job, &witness->context);
    }
}

void witness_reset(struct decoding *decoding, struct witness *witness, const struct unit *unit, uint8_t id);

/* Takes the thread from whichever of the two values holds it. Each is NULL if it is not known. */
void witness_context(struct decoding *decoding, struct witness *witness, const struct unit *unit,
                     const uint32_t *context_id, const uint32_t *vmid);

/* False if it cannot be put on perf's clock. */
bool witness_timestamp(struct decoding *decoding, struct witness *witness, const struct unit *unit,
                       uint64_t timestamp);

/* Reports `size` bytes from `first` on that were passed over. `position` is where that became known, and
 * decides which piece says so. */
void report_unsynced(struct decoding *decoding, const struct td_context *context, uint64_t position,
                     uint64_t first, uint64_t size);
void report_ownerless(struct decoding *decoding, uint64_t position);

#endif
