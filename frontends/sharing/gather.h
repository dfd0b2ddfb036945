/* A recording's sampled loads and stores, summed by address and by who made them.
 *
 * Most addresses are sampled once or twice, so what they have in common is kept apart, in an actor. */
#ifndef SHARING_GATHER_H
#define SHARING_GATHER_H

#include "base/array.h"
#include "base/table.h"

#include <tracedump/tracedump.h>

enum trait {
    TRAIT_STORE = 1 << 0,
    TRAIT_ATOMIC = 1 << 1,
    TRAIT_WIDE = 1 << 2, /* not of general registers, so it may be more than 16 bytes */
    TRAIT_HAS_LATENCY = 1 << 3,
    TRAIT_HAS_SOURCE = 1 << 4, /* the record says whether a peer gave the data */
    TRAIT_FROM_PEER = 1 << 5,
    TRAIT_HAS_VIRTUAL = 1 << 6,
    TRAIT_HAS_PHYSICAL = 1 << 7,
    TRAIT_HAS_TIME = 1 << 8,
    TRAIT_GUEST = 1 << 9,
    TRAIT_WRITES = TRAIT_STORE | TRAIT_ATOMIC,
};

enum { NOT_KNOWN = -1 };

/* One thread running one instruction on one CPU, with one variable and outcome. What is not known is NULL or
 * NOT_KNOWN. */
struct actor {
    const struct td_image *image, *mapping;
    const struct td_text *comm, *variable;
    uint64_t pc, dso_offset, variable_address;
    int32_t pid, tid, cpu;
    uint32_t traits;
};

struct actor_entry {
    struct table_key key; /* a digest of `is` */
    struct actor is;
    uint8_t size; /* of its accesses, once that has been looked up; 0 if it is not known */
};

struct access {
    struct table_key key; /* the physical address if there is one, else the virtual; its actor's digest */
    uint64_t virtual_address;
    uint64_t first_time, last_time; /* in the trace's own ticks */
    uint64_t count, cycles;         /* both weighted */
};

/* What one decoding thread gathered. */
struct gathered {
    struct table actors, accesses;
};

/* All are weighted. */
struct access_totals {
    uint64_t records, accesses, cycles;
    uint64_t not_retired; /* left out of `accesses` */
    uint64_t loads, writes, with_source, with_physical, with_thread, without_binary;
};

enum { RECORD_FIELD_COUNT = 10 };

struct access_gathering {
    unsigned fields[RECORD_FIELD_COUNT]; /* the indexes of those that are read */
    uint64_t peer_sources, general_subclass, snooped_event;
    const uint64_t *weights; /* by stream */
    ARRAY(struct gathered) parts;
    struct access_totals totals;
    bool exhausted;
};

/* Fills in the sink. `format` is NULL if there is no trace. False if the format's records have no data
 * addresses. */
bool access_gathering_begin(struct access_gathering *gathering, const struct td_format *format,
                            struct td_sink *sink);
void access_gathering_free(struct access_gathering *gathering);

static inline const struct actor_entry *actor_of(const struct gathered *part, const struct access *access)
{
    return table_find(&part->actors, sizeof(struct actor_entry), (struct table_key){access->key.b, 0});
}

#endif
