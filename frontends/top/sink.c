#include "top/sink.h"

#include "figures.h"
#include "table/names.h"

enum { MOST_WORKER_ROWS = 32 * 1024, MOST_PENDING = 32, SYMBOL_PARTS = 3 };

/* An item on its way to its row. */
struct pending {
    const struct td_item *item;
    uint64_t weight, hash;
    struct measures measures;
    uint32_t present;
    uint64_t words[MAX_PARTS];
};

struct top_worker {
    struct top_sink *sink;
    struct meter meter;
    struct rows rows;
    struct labels fleeting_texts;
    bool is_by_symbol, is_exhausted;
    struct pending pending[MOST_PENDING];
};

static void *open_worker(void *context)
{
    struct top_sink *sink = context;
    const struct keys *keys = sink->keys;
    struct top_worker *worker = calloc(1, sizeof *worker);
    if (!worker)
        return NULL;
    worker->sink = sink;
    worker->rows = (struct rows){.word_count = keys->count, .compared = keys->compared};
    worker->is_by_symbol = sink->is_sampled && !sink->weights && keys->count == SYMBOL_PARTS &&
                           keys_find(keys, "symbol") == 0 && keys_find(keys, "symbol_start") == 2;
    meter_init(&worker->meter, keys->kind);
    return worker;
}

static const struct label *label_of(struct top_sink *sink, const struct part *part, union td_value value)
{
    if (part->field.type == TD_FIELD_IMAGE) {
        struct label *label = sink->by_name
                                  ? labels_add(&sink->labels, file_name_of(value.image->name), NULL)
                                  : labels_add(&sink->labels, value.image->name, value.image->build_id);
        if (label)
            label->original = value.image;
        return label;
    }
    /* A clone's instructions lie at other offsets than its original's. */
    bool folds_clones =
        sink->by_name && strstr(part->field.name, "symbol") && keys_find(sink->keys, "symbol_offset") < 0;
    return labels_add(&sink->labels, folds_clones ? without_clone_suffix(*value.text) : *value.text, NULL);
}

static bool hand_over(struct top_worker *worker)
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

static ALWAYS_INLINE bool read_part(struct top_worker *worker, const struct part *part,
                                    const struct td_item *item, uint64_t *word)
{
    union td_value value = {0};
    struct td_text room;
    bool has = field_access_read(&part->access, item, &value, &room);
    const enum part_rule rule = part->rule;
    uint64_t unshown = 0; /* tells apart the rows that have no value */
    if (rule == PART_FUNCTION_START) {
        has = td_item_has(item, TD_PLACE_SYMBOL);
        value.number = function_start(item);
    } else if (rule == PART_UNSHOWN) {
        unshown = has ? value.number : 0;
        has = false;
    } else if (rule == PART_DATA_OWNER && UNLIKELY(item->context->known & TD_KNOWN_GUEST)) {
        unshown = BIT(32) | (has ? (uint32_t)value.number : 0); /* its pid is that of its host process */
        has = false;
    } else if (rule == PART_DATA_OWNER) {
        has &= !is_kernel_address(item->values[worker->meter.layout.vaddr].number);
    } else if (rule == PART_OFFSET_OR_ADDRESS) {
        unshown = value_or_zero(item, TD_PLACE_ADDRESS).number;
    } else if (rule == PART_OFFSET_IF_UNNAMED) {
        has &= !td_item_has(item, TD_PLACE_SYMBOL);
    } else if (rule == PART_DEFERRED) {
        has = false;
    }
    *word = has ? value.number & part->mask : unshown;
    if (LIKELY(!part->is_fleeting) || !has)
        return has;
    *word = (uintptr_t)labels_add(&worker->fleeting_texts, *value.text, NULL);
    worker->is_exhausted |= !*word;
    return *word;
}

static ALWAYS_INLINE void read_part_of_each(struct top_worker *worker, unsigned index, size_t count,
                                            bool is_plain)
{
    const struct part part = worker->sink->keys->parts[index];
    const uint32_t bit = 1U << index;
    const uint64_t factor = index < worker->rows.compared ? row_key_factor(index) : 0;
    for (struct pending *pending = worker->pending; pending < worker->pending + count; pending++) {
        uint64_t word = is_plain ? value_or_zero(pending->item, part.access.index).number & part.mask : 0;
        bool has = is_plain ? td_item_has(pending->item, part.access.index)
                            : read_part(worker, &part, pending->item, &word);
        pending->words[index] = word;
        pending->present |= bit & -(uint32_t)has;
        pending->hash += word * factor;
    }
}

/* Finds the rows of the first pending items. A step is taken for them all before the next, so that the
 * processor has many independent loads to work on. False when memory runs out. */
static ALWAYS_INLINE bool add_pending(struct top_worker *worker, size_t count, unsigned compared,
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
static ALWAYS_INLINE size_t make_pending(struct top_worker *worker, const struct td_item *items, size_t count,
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
        struct measures measures = meter_read(&worker->meter, item, layout, weight);
        pending->item = item;
        pending->weight = weight;
        pending->measures = measures;
        pending->hash = pending->present = 0;
        bool is_in_row = !(needed & ~item->present);
        outside_rows += weight * !is_in_row;
        cycles += (measures.total - !!measures.total) * weight * is_in_row;
        pending += is_in_row;
    }
    worker->meter.cycles += cycles;
    worker->meter.outside_rows += outside_rows;
    return (size_t)(pending - worker->pending);
}

static bool add_any_items(struct top_worker *worker, const struct td_batch *batch)
{
    const struct keys *keys = worker->sink->keys;
    bool fits = true;
    for (size_t done = 0; fits && done < batch->count; done += MOST_PENDING) {
        size_t count = min_u64(batch->count - done, MOST_PENDING);
        count = keys->kind->level == TD_LEVEL_SAMPLE
                    ? make_pending(worker, batch->items + done, count, &sample_layout)
                    : make_pending(worker, batch->items + done, count, &worker->meter.layout);
        fits = keys->compared == 2 && keys->count == 2
                   ? add_pending(worker, count, 2, 2)
                   : add_pending(worker, count, keys->compared, keys->count);
    }
    return fits;
}

/* The usual case, of unweighted samples by symbol, in one pass. */
static bool add_samples_by_symbol(struct top_worker *worker, const struct td_batch *batch)
{
    uint64_t cycles = 0;
    for (const struct td_item *item = batch->items, *end = item + batch->count; item < end; item++) {
        if (UNLIKELY(item->kind->level != TD_LEVEL_SAMPLE))
            continue;
        const uint64_t words[SYMBOL_PARTS] = {value_or_zero(item, TD_PLACE_SYMBOL).number,
                                              value_or_zero(item, TD_PLACE_DSO).number, function_start(item)};
        struct row *row = rows_find_or_add(&worker->rows, words, (words[0] ? 5U : 0) | (words[1] ? 2U : 0),
                                           row_key_hash(words, SYMBOL_PARTS), SYMBOL_PARTS, SYMBOL_PARTS);
        struct measures measures = meter_read(&worker->meter, item, &sample_layout, 1);
        if (UNLIKELY(!row || !rows_add_sample(&worker->rows, row, measures, 1)))
            return false;
        cycles += measures.total - !!measures.total;
    }
    worker->meter.cycles += cycles;
    return true;
}

static bool consume(void *state, const struct td_batch *batch, struct td_output *output)
{
    (void)output;
    struct top_worker *worker = state;
    bool fits = (worker->is_by_symbol ? add_samples_by_symbol : add_any_items)(worker, batch);
    worker->is_exhausted |= !fits || (worker->rows.count >= MOST_WORKER_ROWS && !hand_over(worker));
    return !worker->is_exhausted;
}

static void close_worker(void *context, void *state)
{
    struct top_sink *sink = context;
    struct top_worker *worker = state;
    meter_add_totals(&worker->meter, &sink->into->totals);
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
    totals_scale(&counted->totals, factor);
    counted->highest_weight *= factor;
    return rows_scale(&counted->rows, factor);
}
