/* What reports read from items, the figures that they work out, and putting those in items. */
#ifndef FRONTENDS_FIGURES_H
#define FRONTENDS_FIGURES_H

#include "base/fields.h"

#include <math.h>
#include <tracedump/tracedump.h>

enum { NO_FIELD = TD_MAX_FIELDS - 1 }; /* an index that no kind reaches */

enum miss { MISS_L1D, MISS_LLC, MISS_TLB, MISS_REMOTE, MISS_BRANCH, MISS_COUNT };

static const uint32_t miss_events[MISS_COUNT] = {TD_EVENT_L1D_MISS, TD_EVENT_LLC_MISS, TD_EVENT_TLB_MISS,
                                                 TD_EVENT_REMOTE, TD_EVENT_BRANCH_MISS};

/* clang-format off */
#define MISS_FIELDS \
    FIELD("l1d_miss", NUMBER, "level 1 data cache misses"), \
    FIELD("llc_miss", NUMBER, "last level cache misses"), \
    FIELD("tlb_miss", NUMBER, "TLB misses"), \
    FIELD("remote", NUMBER, "accesses to another socket"), \
    FIELD("branch_miss", NUMBER, "mispredictions")
/* clang-format on */

/* A format's first kind of that level or, for NULL, the first that all formats share. NULL if there is none.
 */
static inline const struct td_kind *kind_of_level(const char *format, uint32_t level)
{
    const struct td_kind *kind;
    for (size_t i = 0; (kind = td_kind_get(format, i)) && kind->level != level; i++)
        continue;
    return kind;
}

/* Every process shares the kernel's half of the addresses. */
static ALWAYS_INLINE bool is_kernel_address(uint64_t address)
{
    return address >> 63;
}

/* Which fields a sample has varies at random, so this has no branch. */
static ALWAYS_INLINE union td_value value_or_zero(const struct td_item *item, unsigned field)
{
    return (union td_value){item->values[field].number & -(item->present >> field & 1)};
}

/* The `dso_offset` of the function that holds an item's first place, or 0 if that has no symbol. */
static ALWAYS_INLINE uint64_t function_start(const struct td_item *item)
{
    return (item->values[TD_PLACE_DSO_OFFSET].number - item->values[TD_PLACE_SYMBOL_OFFSET].number) &
           -(item->present >> TD_PLACE_SYMBOL & 1);
}

static ALWAYS_INLINE const struct td_text *comm_of(const struct td_context *context)
{
    return context->known & TD_KNOWN_COMM ? td_context_full(context)->comm : NULL;
}

static inline int compare_names(const struct td_text *a, const struct td_text *b)
{
    int order = a->size && b->size ? memcmp(a->data, b->data, min_u64(a->size, b->size)) : 0;
    return order ? order : compare_u64(a->size, b->size);
}

static inline double percentage(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* For "%.1f%%", so that a share which is not all or nothing never prints as either. */
static inline double shown_percentage(double exact)
{
    return exact <= 0 ? 0 : exact >= 100 ? 100 : fmin(fmax(exact, 0.1), 99.9);
}

static inline double rounded(double value)
{
    return round(value * 100) / 100;
}

/* An item of a report, whose first `count` fields are present. It has no CPU, thread or time. */
static inline struct td_item report_item(const struct td_kind *kind, union td_value *values, unsigned count)
{
    static const struct td_context no_context;
    return (struct td_item){kind, &no_context, values, .present = low_bits(count)};
}

static inline void item_set_rounded(struct td_item *item, unsigned field, double value)
{
    item->values[field].real = rounded(value);
    item->present |= BIT(field);
}

/* A part of nothing leaves the field absent. */
static inline void item_set_percentage(struct td_item *item, unsigned field, uint64_t part, uint64_t whole)
{
    if (whole)
        item_set_rounded(item, field, percentage(part, whole));
}

/* So does NULL. */
static inline void item_set_image(struct td_item *item, unsigned field, const struct td_image *image)
{
    item->values[field].image = image;
    item->present |= image ? BIT(field) : 0;
}

#endif
