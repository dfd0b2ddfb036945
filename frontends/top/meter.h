/* Reads what was measured of each item, and keeps the totals that do not depend on its row. */
#ifndef TOP_METER_H
#define TOP_METER_H

#include "top/tally.h"

#include <tracedump/tracedump.h>

enum { HISTOGRAM_SIZE = 17 };

/* All are weighted. */
struct totals {
    uint64_t all, in_rows, with_dso, with_symbol;
    uint64_t with_events, not_retired;
    uint64_t cycles; /* the total latency of what is in rows */
    uint64_t ops[TD_OP_COUNT];
    uint64_t
        histogram[HISTOGRAM_SIZE]; /* total latencies, by how many bits they need; the last has the rest */
};

/* The least latency that a place in the histogram stands for. */
static inline uint64_t histogram_start(size_t index)
{
    return BIT(index) >> 1;
}

/* Restates them in a smaller unit. */
void totals_scale(struct totals *totals, uint64_t factor);

/* Where a kind has the fields that are measured. */
struct layout {
    unsigned weight, op, events, issue, xlat, total, vaddr, source, source_name;
};

static const struct layout sample_layout = {
    TD_SAMPLE_WEIGHT,    TD_SAMPLE_OP,          TD_SAMPLE_EVENTS,
    TD_SAMPLE_ISSUE_LAT, TD_SAMPLE_XLAT_LAT,    TD_SAMPLE_TOTAL_LAT,
    TD_SAMPLE_VADDR,     TD_SAMPLE_DATA_SOURCE, TD_SAMPLE_DATA_SOURCE_NAME,
};

/* An item's class says which totals it adds to, so counting each class takes one addition for them all. */
enum {
    CLASS_EVENTS = 1,
    CLASS_DSO = 1 << TD_PLACE_DSO,
    CLASS_RETIRED = 2 * TD_EVENT_RETIRED,
    CLASS_SYMBOL = 1 << TD_PLACE_SYMBOL,
    CLASS_OP_AT = 4,
    CLASSES = (TD_OP_COUNT + 1) << CLASS_OP_AT
};

/* Which fields an item has varies at random, so they are read through masks and not by branches. A mask is
 * all ones if its field was recorded. */
struct recorded {
    uint32_t op, events, issue, xlat, total, source;
    uint32_t source_field, source_addend;
};

/* A sample has the measured fields side by side, so their masks can be looked up. */
enum { MEASURED_FIELDS = TD_SAMPLE_FILE - TD_SAMPLE_OP, EVENT_BITS = 11 };

/* One for each worker. */
struct meter {
    struct layout layout;
    uint64_t classes[CLASSES];
    uint64_t latency_widths[34]; /* by the bits that the total latency needs, plus 1; the first is for none */
    uint64_t outside_rows,
        cycles; /* the caller adds to these: what is in no row, and the latency of the rest */
    struct recorded of_sample[1 << MEASURED_FIELDS];
    uint8_t misses_of_events[1 << EVENT_BITS];
};

/* It must be zeroed. */
void meter_init(struct meter *meter, const struct td_kind *kind);
void meter_add_totals(const struct meter *meter, struct totals *totals);

static ALWAYS_INLINE struct recorded recorded_of(uint64_t present, const struct layout *layout)
{
#define MASK(field) (-(uint32_t)(present >> layout->field & 1))
    bool is_named = MASK(source_name);
    return (struct recorded){MASK(op),
                             MASK(events),
                             MASK(issue),
                             MASK(xlat),
                             MASK(total),
                             MASK(source) | MASK(source_name),
                             is_named ? layout->source_name : layout->source,
                             is_named ? 1 : FIRST_NUMBERED_SOURCE};
#undef MASK
}

static ALWAYS_INLINE uint32_t low_word(const struct td_item *item, unsigned field)
{
    return field == NO_FIELD ? 0 : (uint32_t)item->values[field].number;
}

/* `layout` is the meter's own or, for speed, sample_layout. */
static ALWAYS_INLINE struct measures meter_read(struct meter *meter, const struct td_item *item,
                                                const struct layout *layout, uint64_t weight)
{
    bool is_sample = layout == &sample_layout;
    const struct recorded has =
        is_sample ? meter->of_sample[bit_field(item->present, TD_SAMPLE_OP, MEASURED_FIELDS)]
                  : recorded_of(item->present, layout);
    uint32_t op = (low_word(item, layout->op) + 1) & has.op,
             events = low_word(item, layout->events) & has.events;
    uint32_t total = low_word(item, layout->total) & has.total;
    /* A record has a store's data source too, and a sample only a load's. */
    uint32_t source =
        !is_sample && op != TD_OP_LOAD + 1
            ? 0
            : ((uint32_t)min_u64(item->values[has.source_field].number, MAX_BIN_VALUE) + has.source_addend) &
                  has.source;
    struct measures measures = {(low_word(item, layout->issue) + 1) & has.issue,
                                (low_word(item, layout->xlat) + 1) & has.xlat, total - has.total, source,
                                meter->misses_of_events[events & low_bits(EVENT_BITS)] & has.events};
    meter->classes[((uint32_t)item->present & (CLASS_DSO | CLASS_SYMBOL)) + (has.events & CLASS_EVENTS) +
                   2 * (events & TD_EVENT_RETIRED) + (op << CLASS_OP_AT)] += weight;
    meter->latency_widths[(63 ^ (unsigned)__builtin_clzll(2 * (uint64_t)total + 1)) - has.total] += weight;
    return measures;
}

#endif
