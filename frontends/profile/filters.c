#include "profile/filters.h"

enum type { BRANCH, LOAD, STORE, SIMD, FLOAT, TYPE_COUNT };

enum { L1D_ACCESS = 1 << 2, TLB_ACCESS = 1 << 4, LLC_ACCESS = 1 << 8 };

static uint64_t value_of(const struct td_reader *reader, const char *name)
{
    uint64_t value = 0;
    const struct td_filter *filter;
    for (size_t i = 0; (filter = td_reader_filter(reader, i)); i++)
        value |= strcmp(filter->name, name) == 0 ? strtoull(filter->value, NULL, 0) : 0;
    return value;
}

/* `types` has a bit for each type that an operation is of. A filter with its mask set must equal that bit.
 * Of the other filters, if any is on, the operation must match one. */
static bool keeps_operation(const struct td_reader *reader, uint64_t types)
{
    static const char *const names[TYPE_COUNT][2] = {{"branch_filter", "branch_filter_mask"},
                                                     {"load_filter", "load_filter_mask"},
                                                     {"store_filter", "store_filter_mask"},
                                                     {"simd_filter", "simd_filter_mask"},
                                                     {"float_filter", "float_filter_mask"}};
    uint64_t filters = 0, masks = 0;
    for (unsigned type = 0; type < TYPE_COUNT; type++) {
        filters |= value_of(reader, names[type][0]) << type;
        masks |= value_of(reader, names[type][1]) << type;
    }
    return !((types ^ filters) & masks) && (!(filters & ~masks) || types & filters & ~masks);
}

bool filters_keep_all_types(const struct td_reader *reader)
{
    for (uint64_t types = 0; types < BIT(TYPE_COUNT); types++)
        if (!keeps_operation(reader, types))
            return false;
    return true;
}

const char *filters_obstacle(const struct td_reader *reader, enum profile_event event)
{
    /* The events that go with each, so that asking for them loses nothing. */
    static const uint64_t implied[EVENT_COUNT] = {[L1D_MISS] = L1D_ACCESS,
                                                  [LLC_MISS] = L1D_ACCESS | TD_EVENT_L1D_MISS | LLC_ACCESS,
                                                  [TLB_MISS] = L1D_ACCESS | TLB_ACCESS};
    uint64_t own = TD_EVENT_RETIRED | profile_event_bits[event] | implied[event];
    bool is_of_memory = implied[event];
    if (value_of(reader, "discard"))
        return "discard=1 kept no samples";
    if (!is_of_memory && !keeps_operation(reader, BIT(BRANCH)))
        return value_of(reader, "load_filter")    ? "load_filter=1 without branch_filter=1 kept no branches"
               : value_of(reader, "store_filter") ? "store_filter=1 without branch_filter=1 kept no branches"
                                                  : "its filters by type of operation kept no branches";
    bool keeps_memory = false;
    for (uint64_t types = 0; types < BIT(TYPE_COUNT); types++)
        keeps_memory |=
            !(types & BIT(BRANCH)) && types & (BIT(LOAD) | BIT(STORE)) && keeps_operation(reader, types);
    if (is_of_memory && !keeps_memory)
        return value_of(reader, "branch_filter")
                   ? "branch_filter=1 without load_filter=1 or store_filter=1 kept no loads or stores"
                   : "its filters by type of operation kept no loads or stores";
    if (value_of(reader, "event_filter") & ~own)
        return "event_filter kept only the operations with other events";
    if (value_of(reader, "inv_event_filter") & (event == RETIRED ? UINT64_MAX : own))
        return "inv_event_filter left out the operations with some events";
    if (!is_of_memory && value_of(reader, "min_latency"))
        return "min_latency kept only the slow operations";
    /* It drops only loads, which matters where they count for themselves. */
    if (event == RETIRED && value_of(reader, "inv_data_src_filter") && filters_keep_all_types(reader))
        return "inv_data_src_filter left out the loads from some sources";
    return NULL;
}
