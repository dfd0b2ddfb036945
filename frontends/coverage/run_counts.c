#include "coverage/run_counts.h"

bool run_counts_make(struct run_counts *run, const struct counts *counts)
{
    *run = (struct run_counts){.counts = counts};
    /* The sums wrap around, and come right in the end. */
    ARRAY_EACH (range, counts->series[RANGES].list)
        if (!series_append(&run->steps, range->key.a, 0, range->count) ||
            !series_append(&run->steps, range->key.b + 1, 0, -range->count))
            return false;
    if (!series_sort(&run->steps))
        return false;
    uint64_t level = 0;
    ARRAY_EACH (step, run->steps.list)
        step->count = level += step->count;
    return true;
}

void run_counts_free(struct run_counts *run)
{
    series_free(&run->steps);
}

uint64_t run_counts_highest(const struct run_counts *run, uint64_t offset, uint64_t size)
{
    const struct counter *steps = run->steps.list.items;
    size_t next = ARRAY_RANK(run->steps.list, key.a, offset);
    uint64_t highest = next ? steps[next - 1].count : 0;
    for (; next < run->steps.list.count && steps[next].key.a - offset < size; next++)
        highest = max_u64(highest, steps[next].count);
    return highest;
}

struct branch_counts run_counts_of_branch(const struct run_counts *run, const struct transfer *branch)
{
    uint64_t at = branch->offset, count = run_counts_highest(run, at, 0);
    if (!count)
        return (struct branch_counts){0};
    const struct series *series = run->counts->series;
    uint64_t taken = series_count_at(&series[BRANCHES], at) + series_count_at(&series[CALLS], at);
    /* Where the trace breaks off at a branch, it went neither way. */
    return (struct branch_counts){
        min_u64(excess(count, taken), run_counts_highest(run, at + branch->size, 0)), taken};
}
