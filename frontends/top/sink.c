#include "top/sink.h"

#include "table/names.h"

enum { MOST_WORKER_ROWS = 32 * 1024, MOST_PENDING = 32, NO_FIELD = TD_MAX_FIELDS - 1 };

/* Where a kind has the fields that are measured. */
struct layout {
    unsigned weight, op, events, issue, xlat, total, vaddr, source, source_name;
};

static const struct layout sample_layout = {
    TD_SAMPLE_WEIGHT,    TD_SAMPLE_OP,          TD_SAMPLE_EVENTS,
    TD_SAMPLE_ISSUE_LAT, TD_SAMPLE_XLAT_LAT,    TD_SAMPLE_TOTAL_LAT,
    TD_SAMPLE_VADDR,     TD_SAMPLE_DATA_SOURCE, TD_SAMPLE_DATA_SOURCE_NAME,
};

/* The bits of an item's sort. Counting the items of each sort takes one addition for all the totals. */
enum {
    SORT_EVENTS = 1,
    SORT_DSO = 1 << TD_PLACE_DSO,
    SORT_RETIRED = 2 * TD_EVENT_RETIRED,
    SORT_SYMBOL = 1 << TD_PLACE_SYMBOL,
    SORT_OP_AT = 4,
    SORTS = (TD_OP_COUNT + 1) << SORT_OP_AT
};

/* Which fields an item has varies at random, so they are read through masks and not by branches. A mask is
 * all ones if its field was recorded. */
struct recorded {
    uint32_t op, events, issue, xlat, total, source;
    uint32_t source_field, source_addend;
};

/* A sample has the measured fields side by side, so their masks can be looked up. */
enum { MEASURED_FIELDS = TD_SAMPLE_FILE - TD_SAMPLE_OP, EVENT_BITS = 11 };

/* An item on its way to its row. */
struct pending {
    const struct td_item *item;
    uint64_t weight, hash;
    struct measures measures;
    uint32_t present;
    uint64_t words[MAX_PARTS];
};

struct worker {
    struct top_sink *sink;
    struct layout layout;
    struct rows rows;
    struct labels fleeting_texts;
    uint64_t sorts[SORTS];
    uint64_t latency_widths[34]; /* by the bits that the total latency needs, plus 1; the first is for none */
    uint64_t outside_rows, cycles;
    bool is_by_symbol, is_exhausted;
    struct pending pending[MOST_PENDING];
    struct recorded of_sample[1 << MEASURED_FIELDS];
    uint8_t misses_of_events[1 << EVENT_BITS];
};

static ALWAYS_INLINE struct recorded recorded_of(uint64_t present, const struct layout *layout)
{
#define MASK(field) -(uint32_t)(present >> layout->field & 1)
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

static void fill_lookup_tables(struct worker *worker)
{
    static const uint32_t miss_events[MISS_COUNT] = {TD_EVENT_L1D_MISS, TD_EVENT_LLC_MISS, TD_EVENT_TLB_MISS,
                                                     TD_EVENT_REMOTE, TD_EVENT_BRANCH_MISS};
    for (uint64_t present = 0; present < COUNT_OF(worker->of_sample); present++)
        worker->of_sample[present] = recorded_of(present << TD_SAMPLE_OP, &sample_layout);
    for (uint32_t events = 0; events < COUNT_OF(worker->misses_of_events); events++) {
        unsigned misses = HAS_EVENTS;
        for (unsigned i = 0; i < MISS_COUNT; i++)
            misses |= events & miss_events[i] ? 1U << i : 0;
        worker->misses_of_events[events] = (uint8_t)misses;
    }
}

static unsigned find_field(const struct td_kind *kind, const char *name)
{
    int index = td_kind_find_field(kind, name);
    return index < 0 ? NO_FIELD : (unsigned)index;
}

static void *open_worker(void *context)
{
    struct top_sink *sink = context;
    const struct keys *keys = sink->keys;
    const struct td_kind *kind = keys->kind;
    struct worker *worker = calloc(1, sizeof *worker);
    if (!worker)
        return NULL;
    worker->sink = sink;
    worker->rows = (struct rows){.word_count = keys->count, .compared = keys->compared};
    worker->layout = (struct layout){
        find_field(kind, "weight"),    find_field(kind, "op"),          find_field(kind, "events"),
        find_field(kind, "issue_lat"), find_field(kind, "xlat_lat"),    find_field(kind, "total_lat"),
        find_field(kind, "vaddr"),     find_field(kind, "data_source"), find_field(kind, "data_source_name")};
    worker->is_by_symbol = sink->is_sampled && !sink->weights && keys->count == 2 &&
                           keys_find(keys, "symbol") == 0 && keys_find(keys, "dso") == 1;
    fill_lookup_tables(worker);
    return worker;
}

static const struct label *label_of(struct top_sink *sink, const struct part *part, union td_value value)
{
    if (part->field.type == TD_FIELD_IMAGE)
        return sink->by_name ? labels_add(&sink->labels, file_name_of(value.image->name), NULL)
                             : labels_add(&sink->labels, value.image->name, value.image->build_id);
    /* A clone's instructions lie at other offsets than its original's. */
    bool folds_clones =
        sink->by_name && strstr(part->field.name, "symbol") && keys_find(sink->keys, "symbol_offset") < 0;
    return labels_add(&sink->labels, folds_clones ? without_clone_suffix(*value.text) : *value.text, NULL);
}

static bool hand_over(struct worker *worker)
{
    struct top_sink *sink = worker->sink;
    const struct keys *keys = sink->keys;
    bool fits = true;
    os_lock(&sink->mutex);
    for (unsigned part = 0; part < keys->count; part++)
        for (size_t i = 0; keys->parts[part].is_text && i < worker->rows.count; i++) {
            struct row *row = rows_at(&worker->rows, i);
            if (!(row->present & BIT(part)))
                continue;
            row->words[part] =
                (uintptr_t)label_of(sink, &keys->parts[part], (union td_value){row->words[part]});
            fits &= row->words[part] != 0;
        }
    fits &= rows_take(&sink->into->rows, &worker->rows);
    os_unlock(&sink->mutex);
    return fits;
}

static ALWAYS_INLINE uint64_t value_or_zero(const struct td_item *item, unsigned field)
{
    return item->values[field].number & -(item->present >> field & 1);
}

static ALWAYS_INLINE uint32_t low_word(const struct td_item *item, unsigned field)
{
    return field == NO_FIELD ? 0 : (uint32_t)item->values[field].number;
}

/* Adds an item to the totals that do not depend on its row, and gives what was measured of it. */
static ALWAYS_INLINE struct measures measure(struct worker *worker, const struct td_item *item,
                                             const struct layout *layout, uint64_t weight)
{
    bool is_sample = layout == &sample_layout;
    const struct recorded has =
        is_sample ? worker->of_sample[bit_field(item->present, TD_SAMPLE_OP, MEASURED_FIELDS)]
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
                                worker->misses_of_events[events & low_bits(EVENT_BITS)] & has.events};
    worker->sorts[((uint32_t)item->present & (SORT_DSO | SORT_SYMBOL)) + (has.events & SORT_EVENTS) +
                  2 * (events & TD_EVENT_RETIRED) + (op << SORT_OP_AT)] += weight;
    worker->latency_widths[(63 ^ (unsigned)__builtin_clzll(2 * (uint64_t)total + 1)) - has.total] += weight;
    return measures;
}

static ALWAYS_INLINE bool read_part(struct worker *worker, const struct part *part,
                                    const struct td_item *item, uint64_t *word)
{
    union td_value value = {0};
    struct td_text room;
    bool has = field_access_read(&part->access, item, &value, &room);
    if (part->rule == PART_DATA_OWNER)
        has &= !(item->values[worker->layout.vaddr].number >> 63);
    else if (part->rule == PART_OFFSET_IF_UNNAMED)
        has &= !td_item_has(item, TD_PLACE_SYMBOL);
    *word = value.number & part->mask & -(uint64_t)has;
    if (part->rule == PART_OFFSET_OR_ADDRESS && !has)
        *word = value_or_zero(item, TD_PLACE_ADDRESS);
    if (LIKELY(!part->is_fleeting) || !has)
        return has;
    *word = (uintptr_t)labels_add(&worker->fleeting_texts, *value.text, NULL);
    worker->is_exhausted |= !*word;
    return *word;
}

static ALWAYS_INLINE void read_part_of_each(struct worker *worker, unsigned index, size_t count,
                                            bool is_plain)
{
    const struct part part = worker->sink->keys->parts[index];
    const uint32_t bit = 1U << index;
    const uint64_t factor = index < worker->rows.compared ? row_key_factor(index) : 0;
    for (struct pending *pending = worker->pending; pending < worker->pending + count; pending++) {
        uint64_t word = is_plain ? value_or_zero(pending->item, part.access.index) & part.mask : 0;
        bool has = is_plain ? td_item_has(pending->item, part.access.index)
                            : read_part(worker, &part, pending->item, &word);
        pending->words[index] = word;
        pending->present |= bit & -(uint32_t)has;
        pending->hash += word * factor;
    }
}

/* Finds the rows of the first pending items. A step is taken for them all before the next, so that the
 * processor has many independent loads to work on. False when memory runs out. */
static ALWAYS_INLINE bool add_pending(struct worker *worker, size_t count, unsigned compared,
                                      unsigned word_count)
{
    const struct top_sink *sink = worker->sink;
    for (unsigned i = 0; i < word_count; i++) {
        const struct part *part = &sink->keys->parts[i];
        if (!part->access.is_common && !part->is_fleeting && part->rule <= PART_LOWEST)
            read_part_of_each(worker, i, count, true);
        else
            read_part_of_each(worker, i, count, false);
    }
    for (struct pending *pending = worker->pending; pending < worker->pending + count; pending++) {
        pending->hash = row_key_mix(pending->hash);
        rows_prefetch(&worker->rows, pending->hash);
    }
    for (const struct pending *pending = worker->pending; pending < worker->pending + count; pending++) {
        struct row *row = rows_find_or_add(&worker->rows, pending->words, pending->present, pending->hash,
                                           compared, word_count);
        if (UNLIKELY(!row))
            return false;
        if (!sink->is_sampled)
            row_add_count(row, pending->weight);
        else if (UNLIKELY(!rows_add_sample(&worker->rows, row, pending->measures, pending->weight)))
            return false;
    }
    return true;
}

/* Measures up to MOST_PENDING items, and returns how many of them belong in a row. */
static ALWAYS_INLINE size_t make_pending(struct worker *worker, const struct td_item *items, size_t count,
                                         const struct layout *layout)
{
    const struct td_kind *kind = worker->sink->keys->kind;
    const uint64_t *weights = worker->sink->weights;
    const uint64_t needed = worker->sink->keys->needs_data_address ? BIT(layout->vaddr) : 0;
    struct pending *pending = worker->pending;
    uint64_t cycles = 0, outside_rows = 0;
    for (const struct td_item *item = items; item < items + count; item++) {
        if (UNLIKELY(item->kind != kind))
            continue;
        uint64_t weight = UNLIKELY(weights)            ? weights[item->context->stream]
                          : layout->weight == NO_FIELD ? td_context_times(item->context)
                                                       : item->values[layout->weight].number;
        struct measures measures = measure(worker, item, layout, weight);
        pending->item = item;
        pending->weight = weight;
        pending->measures = measures;
        pending->hash = pending->present = 0;
        bool is_in_row = !(needed & ~item->present);
        outside_rows += weight * !is_in_row;
        cycles += (measures.total - !!measures.total) * weight * is_in_row;
        pending += is_in_row;
    }
    worker->cycles += cycles;
    worker->outside_rows += outside_rows;
    return (size_t)(pending - worker->pending);
}

static bool add_any_items(struct worker *worker, const struct td_batch *batch)
{
    const struct keys *keys = worker->sink->keys;
    bool fits = true;
    for (size_t done = 0; fits && done < batch->count; done += MOST_PENDING) {
        size_t count = min_u64(batch->count - done, MOST_PENDING);
        count = keys->kind->level == TD_LEVEL_SAMPLE
                    ? make_pending(worker, batch->items + done, count, &sample_layout)
                    : make_pending(worker, batch->items + done, count, &worker->layout);
        fits = keys->compared == 2 && keys->count == 2
                   ? add_pending(worker, count, 2, 2)
                   : add_pending(worker, count, keys->compared, keys->count);
    }
    return fits;
}

/* The usual case, of unweighted samples by symbol, in one pass. */
static bool add_samples_by_symbol(struct worker *worker, const struct td_batch *batch)
{
    uint64_t cycles = 0;
    for (const struct td_item *item = batch->items, *end = item + batch->count; item < end; item++) {
        if (UNLIKELY(item->kind->level != TD_LEVEL_SAMPLE))
            continue;
        const uint64_t words[] = {value_or_zero(item, TD_PLACE_SYMBOL), value_or_zero(item, TD_PLACE_DSO)};
        struct row *row =
            rows_find_or_add(&worker->rows, words, (words[0] ? 1U : 0) | (words[1] ? 2U : 0),
                             row_key_mix(words[0] * row_key_factor(0) + words[1] * row_key_factor(1)), 2, 2);
        struct measures measures = measure(worker, item, &sample_layout, 1);
        if (UNLIKELY(!row || !rows_add_sample(&worker->rows, row, measures, 1)))
            return false;
        cycles += measures.total - !!measures.total;
    }
    worker->cycles += cycles;
    return true;
}

static bool consume(void *state, const struct td_batch *batch, struct td_output *output)
{
    (void)output;
    struct worker *worker = state;
    bool fits = (worker->is_by_symbol ? add_samples_by_symbol : add_any_items)(worker, batch);
    worker->is_exhausted |= !fits || (worker->rows.count >= MOST_WORKER_ROWS && !hand_over(worker));
    return !worker->is_exhausted;
}

static void add_totals(struct totals *totals, const struct worker *worker)
{
    for (unsigned sort = 0; sort < SORTS; sort++) {
        uint64_t count = worker->sorts[sort];
        totals->all += count;
        totals->in_rows += count;
        totals->with_dso += sort & SORT_DSO ? count : 0;
        totals->with_symbol += sort & SORT_SYMBOL ? count : 0;
        totals->with_events += sort & SORT_EVENTS ? count : 0;
        totals->not_retired += (sort & (SORT_EVENTS | SORT_RETIRED)) == SORT_EVENTS ? count : 0;
        if (sort >> SORT_OP_AT)
            totals->ops[(sort >> SORT_OP_AT) - 1] += count;
    }
    for (size_t i = 1; i < COUNT_OF(worker->latency_widths); i++)
        totals->histogram[min_u64(i, HISTOGRAM_SIZE) - 1] += worker->latency_widths[i];
    totals->in_rows -= worker->outside_rows;
    totals->cycles += worker->cycles;
}

static void close_worker(void *context, void *state)
{
    struct top_sink *sink = context;
    struct worker *worker = state;
    add_totals(&sink->into->totals, worker);
    sink->is_exhausted |= worker->is_exhausted || !hand_over(worker);
    rows_free(&worker->rows);
    labels_free(&worker->fleeting_texts);
    free(worker);
}

void top_sink_fill(struct top_sink *top_sink, struct td_sink *sink)
{
    sink->context = top_sink;
    sink->worker_open = open_worker;
    sink->consume = consume;
    sink->worker_close = close_worker;
}

bool counted_scale(struct counted *counted, uint64_t factor)
{
    uint64_t numbers[sizeof counted->totals / sizeof(uint64_t)];
    memcpy(numbers, &counted->totals, sizeof numbers);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] *= factor;
    memcpy(&counted->totals, numbers, sizeof numbers);
    counted->highest_weight *= factor;
    return rows_scale(&counted->rows, factor);
}
