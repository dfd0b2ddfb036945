#include "annotate/gather.h"

#include <stdlib.h>

enum { MOST_AT_ONCE = 256 };

static void *open_worker(void *context)
{
    const struct code_gathering *whole = context;
    struct code_gathering *worker = malloc(sizeof *worker);
    if (worker)
        *worker = (struct code_gathering){.wanted = whole->wanted, .weights = whole->weights};
    return worker;
}

/* The item starts with a place that has a binary. */
static ALWAYS_INLINE struct table_key function_key(const struct td_item *item)
{
    return (struct table_key){(uintptr_t)item->values[TD_PLACE_DSO].image,
                              td_item_has(item, TD_PLACE_SYMBOL) ? function_start(item) : UINT64_MAX};
}

static ALWAYS_INLINE struct table_key *unwanted_slot(struct code_gathering *worker, struct table_key key)
{
    return &worker->unwanted[(key.a + key.b) * 0x9e3779b97f4a7c15 >> (64 - UNWANTED_BITS)];
}

/* NULL when memory runs out. */
static struct counted_function *function_of(struct code_gathering *worker, const struct td_item *item)
{
    const struct td_image *image = item->values[TD_PLACE_DSO].image;
    uint64_t offset = item->values[TD_PLACE_DSO_OFFSET].number;
    bool has_symbol = td_item_has(item, TD_PLACE_SYMBOL);
    struct table_key key = function_key(item);
    struct counted_function *function = table_find(&worker->functions, sizeof *function, key);
    if (!function && (function = table_add(&worker->functions, sizeof *function, key))) {
        function->image = image;
        if (has_symbol && td_image_function(image, offset, &function->is))
            function->match = match_function(&function->is, worker->wanted);
    }
    if (function && !function->match)
        *unwanted_slot(worker, key) = key;
    return function;
}

static struct counted_instruction *instruction_at(struct code_gathering *gathering, struct table_key key,
                                                  uint64_t function, uint64_t pc)
{
    size_t before = gathering->instructions.count;
    struct counted_instruction *instruction =
        table_find_or_add(&gathering->instructions, sizeof *instruction, key);
    if (instruction) {
        instruction->function = function;
        instruction->pc = gathering->instructions.count > before ? pc : min_u64(instruction->pc, pc);
    }
    return instruction;
}

static struct instruction_counts *
counts_at(struct code_gathering *worker, const struct counted_function *function, const struct td_item *item)
{
    struct table_key key = {function->key.a, item->values[TD_PLACE_DSO_OFFSET].number};
    struct counted_instruction *instruction =
        instruction_at(worker, key, function->is.dso_offset, item->values[TD_PLACE_ADDRESS].number);
    return instruction ? &instruction->counts : NULL;
}

static void add_events(struct instruction_counts *counts, const struct td_item *sample, uint64_t weight)
{
    uint64_t events = sample->values[TD_SAMPLE_EVENTS].number;
    for (size_t i = 0; i < MISS_COUNT; i++)
        counts->misses[i] += events & miss_events[i] ? weight : 0;
    if (td_item_has(sample, TD_SAMPLE_OP) && sample->values[TD_SAMPLE_OP].number == TD_OP_BRANCH &&
        events & TD_EVENT_RETIRED) {
        counts->sampled_branches += weight;
        counts->taken += events & TD_EVENT_NOT_TAKEN ? 0 : weight;
    }
}

static ALWAYS_INLINE uint64_t weight_of(const struct code_gathering *worker, const struct td_item *sample)
{
    return sample->values[TD_SAMPLE_WEIGHT].number *
           (worker->weights ? worker->weights[sample->context->stream] : 1);
}

static bool take_sample(struct code_gathering *worker, const struct td_item *sample)
{
    uint64_t weight = weight_of(worker, sample);
    uint64_t cycles = value_or_zero(sample, TD_SAMPLE_TOTAL_LAT).number * weight;
    struct counted_function *function = function_of(worker, sample);
    if (!function || !function->match)
        return function;
    struct instruction_counts *counts = counts_at(worker, function, sample);
    if (!counts)
        return false;
    function->count += weight;
    function->cycles += cycles;
    counts->count += weight;
    counts->cycles += cycles;
    counts->with_latency += td_item_has(sample, TD_SAMPLE_TOTAL_LAT) ? weight : 0;
    if (td_item_has(sample, TD_SAMPLE_EVENTS)) {
        worker->has_events = true;
        add_events(counts, sample, weight);
    }
    return true;
}

static bool take_traced_branch(struct code_gathering *worker, const struct td_item *branch)
{
    /* The instruction that these leave from did not branch. */
    const uint64_t detours = BIT(TD_BRANCH_SYSCALL) | BIT(TD_BRANCH_EXCEPTION) | BIT(TD_BRANCH_ABORT);
    if (!td_item_has(branch, TD_BRANCH_FROM + TD_PLACE_DSO) ||
        (td_item_has(branch, TD_BRANCH_KIND) && detours >> branch->values[TD_BRANCH_KIND].number & 1))
        return true;
    struct counted_function *function = function_of(worker, branch);
    if (!function || !function->match)
        return function;
    struct instruction_counts *counts = counts_at(worker, function, branch);
    if (counts)
        counts->taken += td_context_times(branch->context);
    return counts;
}

/* Samples come in no order, so those that may be wanted are first set apart without a branch. */
static bool take_items(struct code_gathering *worker, const struct td_item *items, size_t count)
{
    const struct td_item *samples[MOST_AT_ONCE];
    size_t sample_count = 0;
    uint64_t weights = 0, cycles = 0;
    bool fits = true;
    for (const struct td_item *item = items; item < items + count; item++) {
        if (item->kind->level != TD_LEVEL_SAMPLE) {
            fits &= item->kind->level != TD_LEVEL_BRANCH || take_traced_branch(worker, item);
            continue;
        }
        uint64_t weight = weight_of(worker, item);
        weights += weight;
        cycles += value_or_zero(item, TD_SAMPLE_TOTAL_LAT).number * weight;
        if (!td_item_has(item, TD_PLACE_DSO))
            continue;
        struct table_key key = function_key(item), unwanted = *unwanted_slot(worker, key);
        samples[sample_count] = item;
        sample_count += (key.a ^ unwanted.a) | (key.b ^ unwanted.b) ? 1 : 0;
    }
    worker->count += weights;
    worker->cycles += cycles;
    for (size_t i = 0; i < sample_count; i++)
        fits &= take_sample(worker, samples[i]);
    return fits;
}

static bool consume(void *state, const struct td_batch *batch, struct td_output *output)
{
    (void)output;
    bool fits = true;
    for (size_t done = 0; fits && done < batch->count; done += MOST_AT_ONCE)
        fits = take_items(state, batch->items + done, min_u64(batch->count - done, MOST_AT_ONCE));
    return fits;
}

static void instruction_counts_add(struct instruction_counts *sum, const struct instruction_counts *part)
{
    sum->count += part->count;
    for (size_t i = 0; i < MISS_COUNT; i++)
        sum->misses[i] += part->misses[i];
    sum->cycles += part->cycles;
    sum->with_latency += part->with_latency;
    sum->taken += part->taken;
    sum->sampled_branches += part->sampled_branches;
}

static void close_worker(void *context, void *state)
{
    struct code_gathering *whole = context, *worker = state;
    whole->count += worker->count;
    whole->cycles += worker->cycles;
    whole->has_events |= worker->has_events;
    TABLE_EACH (struct counted_function, part, worker->functions) {
        struct counted_function *sum = table_find_or_add(&whole->functions, sizeof *sum, part->key);
        whole->exhausted |= !sum;
        if (sum)
            *sum = (struct counted_function){part->key,
                                             part->image,
                                             part->is,
                                             part->match,
                                             sum->count + part->count,
                                             sum->cycles + part->cycles};
    }
    TABLE_EACH (const struct counted_instruction, part, worker->instructions) {
        struct counted_instruction *sum = instruction_at(whole, part->key, part->function, part->pc);
        whole->exhausted |= !sum;
        if (sum)
            instruction_counts_add(&sum->counts, &part->counts);
    }
    code_gathering_free(worker);
    free(worker);
}

void code_gathering_begin(struct code_gathering *gathering, struct td_sink *sink)
{
    sink->context = gathering;
    sink->worker_open = open_worker;
    sink->consume = consume;
    sink->worker_close = close_worker;
}

void code_gathering_free(struct code_gathering *gathering)
{
    table_free(&gathering->functions);
    table_free(&gathering->instructions);
}
