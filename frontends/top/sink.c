#include "top/sink.h"

#include "table/names.h"

enum { MOST_WORKER_ROWS = 32 * 1024, NO_FIELD = TD_MAX_FIELDS - 1 };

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
    SORT_DSO = 1,
    SORT_SYMBOL = 2,
    SORT_EVENTS = 4,
    SORT_RETIRED = 8,
    SORT_OP_AT = 4,
    SORTS = (TD_OP_COUNT + 1) << SORT_OP_AT
};

struct worker {
    struct top_sink *sink;
    struct layout layout;
    struct rows rows;
    struct labels fleeting_texts;
    uint64_t sorts[SORTS];
    uint64_t latency_widths[33]; /* by the bits in twice the total latency plus 1; the first is for none */
    uint64_t outside_rows, cycles;
    bool is_exhausted;
};

static unsigned find_field(const struct td_kind *kind, const char *name)
{
    int index = td_kind_find_field(kind, name);
    return index < 0 ? NO_FIELD : (unsigned)index;
}

static void *open_worker(void *context)
{
    struct top_sink *sink = context;
    const struct td_kind *kind = sink->keys->kind;
    struct worker *worker = calloc(1, sizeof *worker);
    if (!worker)
        return NULL;
    worker->sink = sink;
    worker->rows = (struct rows){.word_count = sink->keys->count, .compared = sink->keys->compared};
    worker->layout = (struct layout){
        find_field(kind, "weight"),    find_field(kind, "op"),          find_field(kind, "events"),
        find_field(kind, "issue_lat"), find_field(kind, "xlat_lat"),    find_field(kind, "total_lat"),
        find_field(kind, "vaddr"),     find_field(kind, "data_source"), find_field(kind, "data_source_name")};
    return worker;
}

/* What a compiler adds to the name of a function when it specialises or splits it, and may not add next time.
 */
static struct td_text without_clone_suffix(struct td_text symbol)
{
    const char *const marks[] = {" [clone ", ".isra.",     ".constprop.", ".part.",
                                 ".cold",    ".lto_priv.", ".llvm.",      ".__uniq."};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        const char *mark = memmem(symbol.data, symbol.size, marks[i], strlen(marks[i]));
        const char *after = mark ? mark + strlen(marks[i]) : NULL;
        bool is_whole =
            mark && (strchr(". ", after[-1]) || after == symbol.data + symbol.size || *after == '.');
        if (is_whole && mark > symbol.data)
            symbol.size = (uint32_t)(mark - symbol.data);
    }
    return symbol;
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

/* 0 if it was not recorded, and else the value plus `addend`. */
static ALWAYS_INLINE uint64_t value_of(const struct td_item *item, unsigned field, uint64_t addend)
{
    return field == NO_FIELD ? 0 : (item->values[field].number + addend) & -(item->present >> field & 1);
}

static ALWAYS_INLINE struct measures measures_of(const struct td_item *item, const struct layout *layout)
{
    _Static_assert(TD_EVENT_L1D_MISS >> 3 == 1 << MISS_L1D && TD_EVENT_TLB_MISS >> 3 == 1 << MISS_TLB &&
                       TD_EVENT_BRANCH_MISS >> 3 == 1 << MISS_BRANCH &&
                       TD_EVENT_LLC_MISS >> 8 == 1 << MISS_LLC && TD_EVENT_REMOTE >> 7 == 1 << MISS_REMOTE,
                   "three shifts gather the misses");
    uint64_t events = value_of(item, layout->events, 0);
    uint64_t misses = (events & (TD_EVENT_L1D_MISS | TD_EVENT_TLB_MISS | TD_EVENT_BRANCH_MISS)) >> 3 |
                      (events & TD_EVENT_LLC_MISS) >> 8 | (events & TD_EVENT_REMOTE) >> 7;
    uint64_t number = min_u64(value_of(item, layout->source, 0), MAX_BIN_VALUE) + FIRST_NUMBERED_SOURCE;
    uint64_t name = value_of(item, layout->source_name, 1);
    bool is_numbered =
        td_item_has(item, layout->source) & !name & (value_of(item, layout->op, 0) == TD_OP_LOAD);
    return (struct measures){
        (uint32_t)value_of(item, layout->issue, 1), (uint32_t)value_of(item, layout->xlat, 1),
        (uint32_t)value_of(item, layout->total, 1), (uint32_t)(name | (number & -(uint64_t)is_numbered)),
        (uint32_t)misses | (uint32_t)td_item_has(item, layout->events) * HAS_EVENTS};
}

static ALWAYS_INLINE unsigned sort_of(const struct td_item *item, const struct layout *layout)
{
    return (unsigned)td_item_has(item, TD_PLACE_DSO) * SORT_DSO |
           (unsigned)td_item_has(item, TD_PLACE_SYMBOL) * SORT_SYMBOL |
           (unsigned)td_item_has(item, layout->events) * SORT_EVENTS |
           (unsigned)(value_of(item, layout->events, 0) & TD_EVENT_RETIRED) *
               (SORT_RETIRED / TD_EVENT_RETIRED) |
           (unsigned)value_of(item, layout->op, 1) << SORT_OP_AT;
}

/* Gives a word for each part, and returns which of them were recorded. */
static ALWAYS_INLINE uint32_t read_key(struct worker *worker, const struct td_item *item, uint64_t *words)
{
    const struct keys *keys = worker->sink->keys;
    uint32_t present = 0;
    for (unsigned i = 0; i < keys->count; i++) {
        const struct part *part = &keys->parts[i];
        union td_value value = {0};
        struct td_text room;
        bool has = field_access_read(&part->access, item, &value, &room);
        if (part->rule == PART_DATA_OWNER)
            has &= !(item->values[worker->layout.vaddr].number >> 63);
        else if (part->rule == PART_OFFSET_IF_UNNAMED)
            has &= !td_item_has(item, TD_PLACE_SYMBOL);
        words[i] = value.number & part->mask & -(uint64_t)has;
        if (part->rule == PART_OFFSET_OR_ADDRESS && !has)
            words[i] = value_of(item, TD_PLACE_ADDRESS, 0);
        if (UNLIKELY(part->is_fleeting) && has) {
            words[i] = (uintptr_t)labels_add(&worker->fleeting_texts, *value.text, NULL);
            has = words[i];
            worker->is_exhausted |= !has;
        }
        present |= (uint32_t)has << i;
    }
    return present;
}

/* `is_usual` is for unweighted samples by symbol. */
static ALWAYS_INLINE bool add_batch(struct worker *worker, const struct td_batch *batch,
                                    const struct layout *layout, bool is_usual)
{
    const struct top_sink *sink = worker->sink;
    const struct td_kind *kind = sink->keys->kind;
    uint64_t cycles = 0;
    for (const struct td_item *item = batch->items, *end = item + batch->count; item < end; item++) {
        if (UNLIKELY(item->kind != kind))
            continue;
        uint64_t weight = is_usual                     ? 1
                          : sink->weights              ? sink->weights[item->context->stream]
                          : layout->weight == NO_FIELD ? td_context_times(item->context)
                                                       : item->values[layout->weight].number;
        struct measures measures = measures_of(item, layout);
        worker->sorts[sort_of(item, layout)] += weight;
        worker->latency_widths[63 - __builtin_clzll(2 * (2 * (uint64_t)measures.total - !!measures.total) +
                                                    1)] += weight;
        if (!is_usual && sink->keys->needs_data_address && !td_item_has(item, layout->vaddr)) {
            worker->outside_rows += weight;
            continue;
        }
        cycles += (measures.total - !!measures.total) * weight;
        struct row *row;
        if (is_usual) {
            const uint64_t words[] = {value_of(item, TD_PLACE_SYMBOL, 0), value_of(item, TD_PLACE_DSO, 0), 0};
            row = rows_find_or_add(&worker->rows, words, (words[0] ? 1U : 0) | (words[1] ? 2U : 0), 2);
        } else {
            uint64_t words[MAX_PARTS];
            uint32_t present = read_key(worker, item, words);
            row = rows_find_or_add(&worker->rows, words, present, worker->rows.compared);
        }
        if (UNLIKELY(!row))
            return false;
        if (!is_usual && !sink->is_sampled)
            row_add_count(row, weight);
        else if (UNLIKELY(!rows_add_sample(&worker->rows, row, measures, weight)))
            return false;
    }
    worker->cycles += cycles;
    return true;
}

static bool consume(void *state, const struct td_batch *batch, struct td_output *output)
{
    (void)output;
    struct worker *worker = state;
    const struct top_sink *sink = worker->sink;
    const struct keys *keys = sink->keys;
    bool is_by_symbol = keys->count == 2 && keys_find(keys, "symbol") == 0 && keys_find(keys, "dso") == 1;
    bool fits = keys->kind->level != TD_LEVEL_SAMPLE ? add_batch(worker, batch, &worker->layout, false)
                : is_by_symbol && sink->is_sampled && !sink->weights
                    ? add_batch(worker, batch, &sample_layout, true)
                    : add_batch(worker, batch, &sample_layout, false);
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
