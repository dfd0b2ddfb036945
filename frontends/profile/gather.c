#include "profile/gather.h"

#include "periods.h"

static void *open_worker(void *context)
{
    const struct gathering *whole = context;
    struct gathering *worker = calloc(1, sizeof *worker);
    if (!worker)
        return NULL;
    worker->events = whole->events;
    worker->sets_calls_apart = whole->sets_calls_apart;
    ARRAY_EACH (stream, whole->streams)
        worker->exhausted |= !ARRAY_PUSH(worker->streams, (struct stream_facts){.period = stream->period});
    return worker;
}

/* The pointer lasts until the next call. */
static inline struct image_counts *counts_of(struct gathering *gathering, const struct td_image *image)
{
    if (gathering->last_image && gathering->last_image->image == image)
        return gathering->last_image;
    struct image_counts *found =
        table_find_or_add(&gathering->images, sizeof *found, (struct table_key){(uintptr_t)image, 0});
    if (found)
        found->image = image;
    return gathering->last_image = found;
}

/* The library has already summed most of traced flow. */
static inline bool add_traced(struct series *series, const struct td_item *item, uint64_t a, uint64_t b)
{
    return item->context->known & TD_KNOWN_TIMES
               ? series_append(series, a, b, td_context_times(item->context))
               : series_add(series, a, b, 1);
}

/* Adds to the series of each wanted event among `events`. */
static inline bool add_by_event(const struct gathering *worker, struct series *series, struct counter counter,
                                uint64_t events)
{
    for (uint64_t left = worker->events; left; left &= left - 1) {
        unsigned event = (unsigned)__builtin_ctzll(left);
        if (events & profile_event_bits[event] &&
            !series_add(&series[event], counter.key.a, counter.key.b, counter.count))
            return false;
    }
    return true;
}

static bool take_range(struct gathering *worker, const struct td_item *range)
{
    const union td_value *values = range->values;
    if (!td_item_has(range, TD_PLACE_DSO))
        return true;
    struct image_counts *image = counts_of(worker, values[TD_PLACE_DSO].image);
    if (!image)
        return false;
    struct series *series = image->counts.series;
    uint64_t first = values[TD_PLACE_DSO_OFFSET].number;
    uint64_t last = first + (values[TD_RANGE_LAST].number - values[TD_PLACE_ADDRESS].number);
    if (!td_item_has(range, TD_RANGE_EVENTS)) {
        image->weight += td_context_times(range->context);
        return add_traced(&series[RANGES], range, first, last);
    }
    struct stream_facts *stream = &worker->streams.items[range->context->stream];
    uint64_t events = values[TD_RANGE_EVENTS].number;
    stream->has_previous_targets |= first != last;
    image->weight += stream->period;
    if (!add_by_event(worker, &series[ADDRESSES], (struct counter){{last, last}, stream->period}, events))
        return false;
    if (!(events & TD_EVENT_RETIRED) || !(worker->events & BIT(RETIRED)))
        return true;
    return events & TD_EVENT_NOT_TAKEN ? series_add(&series[NOT_TAKEN], last, last, stream->period)
                                       : series_add(&series[RUN_UPS], first, last, stream->period);
}

static inline bool add_branch(struct gathering *worker, const struct td_item *branch,
                              const struct td_image *in, uint64_t from, uint64_t to)
{
    struct image_counts *image = counts_of(worker, in);
    if (!image)
        return false;
    struct series *series = &image->counts.series[BRANCHES];
    if (worker->sets_calls_apart && td_item_has(branch, TD_BRANCH_KIND) &&
        branch->values[TD_BRANCH_KIND].number == TD_BRANCH_CALL)
        series = &image->counts.series[CALLS];
    if (!td_item_has(branch, TD_BRANCH_EVENTS))
        return add_traced(series, branch, from, to);
    struct counter counter = {{from, to}, worker->streams.items[branch->context->stream].period};
    return add_by_event(worker, series, counter, branch->values[TD_BRANCH_EVENTS].number);
}

static bool take_branch(struct gathering *worker, const struct td_item *branch)
{
    /* These are no edges of the program. */
    const uint64_t detours = BIT(TD_BRANCH_SYSCALL) | BIT(TD_BRANCH_EXCEPTION) |
                             BIT(TD_BRANCH_EXCEPTION_RETURN) | BIT(TD_BRANCH_ABORT);
    const union td_value *values = branch->values;
    if (td_item_has(branch, TD_BRANCH_EVENTS)) {
        worker->streams.items[branch->context->stream].sampled_branches++;
        if (!(values[TD_BRANCH_EVENTS].number & TD_EVENT_RETIRED))
            return true;
    }
    if (td_item_has(branch, TD_BRANCH_KIND) && detours >> values[TD_BRANCH_KIND].number & 1)
        return true;
    const union td_value *source = values + TD_BRANCH_FROM, *target = values + TD_BRANCH_TO;
    const struct td_image *from =
        td_item_has(branch, TD_BRANCH_FROM + TD_PLACE_DSO) ? source[TD_PLACE_DSO].image : NULL;
    const struct td_image *to =
        td_item_has(branch, TD_BRANCH_TO + TD_PLACE_DSO) ? target[TD_PLACE_DSO].image : NULL;
    uint64_t arrival = to ? target[TD_PLACE_DSO_OFFSET].number : ELSEWHERE;
    if (from && !add_branch(worker, branch, from, source[TD_PLACE_DSO_OFFSET].number,
                            to == from ? arrival : ELSEWHERE))
        return false;
    /* Where the trace starts, nothing says that a branch led there. */
    return !to || to == from || !td_item_has(branch, TD_BRANCH_FROM) ||
           add_branch(worker, branch, to, ELSEWHERE, arrival);
}

static bool consume(void *state, const struct td_batch *batch, struct td_output *output)
{
    (void)output;
    struct gathering *worker = state;
    bool fits = !worker->exhausted;
    for (const struct td_item *item = batch->items; fits && item < batch->items + batch->count; item++) {
        if (item->kind->level == TD_LEVEL_RANGE)
            fits = take_range(worker, item);
        else if (item->kind->level == TD_LEVEL_BRANCH)
            fits = take_branch(worker, item);
    }
    worker->exhausted = !fits;
    return fits;
}

static void close_worker(void *context, void *state)
{
    struct gathering *whole = context, *worker = state;
    whole->exhausted |= worker->exhausted;
    for (size_t i = 0; i < worker->streams.count; i++) {
        whole->streams.items[i].sampled_branches += worker->streams.items[i].sampled_branches;
        whole->streams.items[i].has_previous_targets |= worker->streams.items[i].has_previous_targets;
    }
    TABLE_EACH (struct image_counts, part, worker->images) {
        struct image_counts *sum = counts_of(whole, part->image);
        whole->exhausted |= !sum || !counts_take(&sum->counts, &part->counts);
        if (sum)
            sum->weight += part->weight;
    }
    gathering_free(worker);
    free(worker);
}

bool gathering_begin(struct gathering *gathering, const struct td_reader *reader, uint64_t events,
                     struct td_sink *sink)
{
    *gathering = (struct gathering){.events = events};
    sink->context = gathering;
    sink->worker_open = open_worker;
    sink->consume = consume;
    sink->worker_close = close_worker;
    const struct td_stream *stream;
    for (size_t i = 0; (stream = td_reader_stream(reader, i)); i++)
        if (!ARRAY_PUSH(gathering->streams, (struct stream_facts){.period = period_of(stream)}))
            return false;
    return true;
}

bool gathering_lacks_previous_targets(const struct gathering *gathering)
{
    /* A CPU that took only a few samples may have had no previous target to give. */
    enum { NEGLIGIBLE_PART = 100 };
    uint64_t with = 0, without = 0;
    bool has_any = false;
    ARRAY_EACH (stream, gathering->streams) {
        has_any |= stream->has_previous_targets;
        *(stream->has_previous_targets ? &with : &without) += stream->sampled_branches;
    }
    return !has_any || without > with / NEGLIGIBLE_PART;
}

void gathering_free(struct gathering *gathering)
{
    TABLE_EACH (struct image_counts, image, gathering->images)
        counts_free(&image->counts);
    table_free(&gathering->images);
    free(gathering->streams.items);
    *gathering = (struct gathering){0};
}
