#include "top/meter.h"

static unsigned find_field(const struct td_kind *kind, const char *name)
{
    int index = td_kind_find_field(kind, name);
    return index < 0 ? NO_FIELD : (unsigned)index;
}

void meter_init(struct meter *meter, const struct td_kind *kind)
{
    meter->layout = (struct layout){
        find_field(kind, "weight"),    find_field(kind, "op"),          find_field(kind, "events"),
        find_field(kind, "issue_lat"), find_field(kind, "xlat_lat"),    find_field(kind, "total_lat"),
        find_field(kind, "vaddr"),     find_field(kind, "data_source"), find_field(kind, "data_source_name")};
    for (uint64_t present = 0; present < COUNT_OF(meter->of_sample); present++)
        meter->of_sample[present] = recorded_of(present << TD_SAMPLE_OP, &sample_layout);
    for (uint32_t events = 0; events < COUNT_OF(meter->misses_of_events); events++) {
        unsigned misses = HAS_EVENTS;
        for (unsigned i = 0; i < MISS_COUNT; i++)
            misses |= events & miss_events[i] ? 1U << i : 0;
        meter->misses_of_events[events] = (uint8_t)misses;
    }
}

void meter_add_totals(const struct meter *meter, struct totals *totals)
{
    for (unsigned class = 0; class < CLASSES; class ++) {
        uint64_t count = meter->classes[class];
        totals->all += count;
        totals->in_rows += count;
        totals->with_dso += class & CLASS_DSO ? count : 0;
        totals->with_symbol += class & CLASS_SYMBOL ? count : 0;
        totals->with_events += class & CLASS_EVENTS ? count : 0;
        totals->not_retired += (class & (CLASS_EVENTS | CLASS_RETIRED)) == CLASS_EVENTS ? count : 0;
        if (class >> CLASS_OP_AT)
            totals->ops[(class >> CLASS_OP_AT) - 1] += count;
    }
    for (size_t i = 1; i < COUNT_OF(meter->latency_widths); i++)
        totals->histogram[min_u64(i, HISTOGRAM_SIZE) - 1] += meter->latency_widths[i];
    totals->in_rows -= meter->outside_rows;
    totals->cycles += meter->cycles;
}

void totals_scale(struct totals *totals, uint64_t factor)
{
    uint64_t numbers[sizeof *totals / sizeof(uint64_t)];
    memcpy(numbers, totals, sizeof numbers);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] *= factor;
    memcpy(totals, numbers, sizeof numbers);
}
