#include "assumed.h"

#include "figures.h"

#include <inttypes.h>

static void add(struct assumed_share *share, const struct td_item *item, uint64_t count)
{
    share->all += count;
    share->assumed += item->context->known & TD_KNOWN_ASSUMED ? count : 0;
}

void assumed_add(struct assumed_flow *total, const struct td_batch *batch)
{
    struct assumed_flow sum = *total, *flow = &sum; /* which the compiler can keep in registers */
    for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++) {
        uint32_t level = item->kind->level;
        if (level == TD_LEVEL_INSN)
            add(&flow->insns, item, 1);
        else if (level & (TD_LEVEL_BRANCH | TD_LEVEL_CALL | TD_LEVEL_BACKTRACE))
            add(&flow->branches, item, td_context_times(item->context));
        else if (level == TD_LEVEL_SAMPLE)
            add(&flow->samples, item, item->values[TD_SAMPLE_WEIGHT].number);
        else if (level == TD_LEVEL_RANGE && td_item_has(item, TD_RANGE_COUNT))
            add(&flow->ranges, item, item->values[TD_RANGE_COUNT].number * td_context_times(item->context));
        else if (level == TD_LEVEL_ELEMENT)
            add(&flow->elements, item, 1);
    }
    *total = sum;
}

static void merge(struct assumed_share *into, const struct assumed_share *from)
{
    into->assumed += from->assumed;
    into->all += from->all;
}

void assumed_merge(struct assumed_flow *into, const struct assumed_flow *from)
{
    merge(&into->insns, &from->insns);
    merge(&into->samples, &from->samples);
    merge(&into->ranges, &from->ranges);
    merge(&into->branches, &from->branches);
    merge(&into->elements, &from->elements);
}

const char *assumed_unit(const struct assumed_flow *flow, struct assumed_share *share)
{
    *share = flow->insns.assumed ? flow->insns : flow->samples.assumed ? flow->samples : flow->ranges;
    if (share->assumed)
        return "instructions";
    *share = flow->branches.assumed ? flow->branches : flow->elements;
    return !share->assumed ? NULL : flow->branches.assumed ? "branches" : "elements";
}

void assumed_describe(const struct assumed_flow *flow, struct line *line)
{
    struct assumed_share share;
    const char *unit = assumed_unit(flow, &share);
    if (unit)
        line_append(line,
                    "%" PRIu64 " of %" PRIu64
                    " %s (%.1f%%) come from the kernel as it was linked; a running kernel "
                    "patches itself, so they may not be what ran; record with --kcore",
                    share.assumed, share.all, unit, shown_percentage(percentage(share.assumed, share.all)));
}
