#include "core/order/recorder.h"
#include "core/execution/crossing_writer.h"
#include "core/execution/crossings.h"

static bool share_graph(struct recorder *recorder, struct tape *tape)
{
    if (!recorder->graph && (recorder->graph = calloc(1, sizeof *recorder->graph)))
        atomic_init(&recorder->graph->users, 1);
    if (!recorder->graph || !ARRAY_PUSH(tape->graphs, recorder->graph))
        return false;
    atomic_fetch_add(&recorder->graph->users, 1);
    return true;
}

bool recorder_keep_graph(struct recorder *recorder, struct arena *arena)
{
    if (!recorder->graph)
        return true;
    recorder->graph->arena = *arena;
    *arena = (struct arena){0};
    graph_memory_release(recorder->graph);
    recorder->graph = NULL;
    bool fits = true;
    for (size_t lane = 0; lane < MAX_LANES; lane++)
        fits = fits && (!recorder->heads[lane].tape || share_graph(recorder, recorder->heads[lane].tape));
    return fits;
}

static bool start_tape(struct recorder *recorder, struct tape_head *head)
{
    struct tape *tape = head->tape = tape_create(recorder->pool);
    if (!tape)
        return false;
    tape->stream = recorder->piece->stream;
    tape->run = recorder->piece->run;
    tape->piece_end = recorder->piece->end;
    return share_graph(recorder, tape);
}

struct tape *recorder_cut(struct recorder *recorder, size_t lane)
{
    struct tape_head *head = &recorder->heads[lane];
    struct tape *tape = head->tape;
    if (tape)
        tape_trim(tape);
    head->tape = NULL;
    head->span_size = recorder->size = 0;
    return tape;
}

void recorder_free(struct recorder *recorder)
{
    for (size_t lane = 0; lane < MAX_LANES; lane++)
        tape_release(recorder->heads[lane].tape);
    graph_memory_release(recorder->graph);
}

/* A gap that the container reports has the time of its AUX record, which may be far from the trace's. So it
 * only follows the item before. */
static bool is_container_gap(const struct td_item *item)
{
    return item->kind->level == TD_LEVEL_GAP && !(item->context->known & TD_KNOWN_TICKS);
}

static uint64_t key_of(const struct recording *recording, const struct td_full_context *context)
{
    uint64_t ticks = context_placed_ticks(context);
    return !recording->trace.timed   ? ticks
           : ticks == context->ticks ? context->context.time
                                     : clock_nanoseconds(&recording->clock, ticks);
}

static void time_span(const struct recorder *recorder, struct tape_head *head, struct span *span,
                      const struct td_item *item)
{
    const struct trace_traits *trace = &recorder->job->recording->trace;
    const struct stream *stream = recorder->piece->stream;
    head->span_size = MOST_ROW_DISTANCE;
    span->key = 0;
    span->timing = TIMED;
    if (is_container_gap(item) || head == &recorder->heads[SHARED_LANE]) {
        span->timing = FOLLOWS;
        head->span_size = 0;
    } else if (!trace->has_timestamps) {
        struct time_bounds bounds = stream_time_bounds(stream, min_u64(span->offset, stream->info.bytes - 1));
        span->key = bounds.latest;
        head->span_size =
            min_u64(MOST_ROW_DISTANCE, max_u64(bounds.end - min_u64(bounds.end, span->offset), 1));
    } else if (item->context->known & (trace->timed ? TD_KNOWN_TIME : TD_KNOWN_TICKS)) {
        span->key = key_of(recorder->job->recording, td_context_full(item->context));
    } else if (context_ordering_ticks(td_context_full(item->context))) {
        span->key = key_of(recorder->job->recording, td_context_full(item->context));
        span->timing = TIMED_BY_NEXT;
    } else {
        span->timing = AWAITS_TIME;
    }
}

static const struct crossing_row *row_of(const struct td_item *item)
{
    return (const struct crossing_row *)item->values;
}

/* Whether an item starts by counting more instructions of the function that its lane is in. */
static bool continues_function(const struct tape *tape, const struct td_item *item)
{
    const struct tape_entry *last = ARRAY_LAST(tape->entries);
    if (item->kind != &crossing_kind || last->count >= ENTRY_IS_COPY / 4 || !last->count)
        return false;
    const struct crossing *crossing = row_of(item)->begin->crossing;
    return crossing->type == CROSS_FALL && crossing->to.scope == last->crossing->to.scope &&
           has_same_thread(&ARRAY_LAST(tape->spans)->context, td_context_full(item->context));
}

/* Makes the lane's last span one that takes the item. It may inherit the instructions of a span that it
 * replaces. */
static ALWAYS_INLINE bool open_span(struct recorder *recorder, struct tape_head *head,
                                    const struct td_item *item, uint32_t *inherited)
{
    if (!head->tape && !start_tape(recorder, head))
        return false;
    struct tape *tape = head->tape;
    const struct span *last = ARRAY_LAST(tape->spans);
    bool is_open = last && head->span_size;
    const struct td_full_context *context = td_context_full(item->context);
    if (is_open && last->context.ticks == context->ticks &&
        last->context.context.known == context->context.known &&
        item->offset - last->offset < head->span_size && !is_container_gap(item) &&
        !memcmp(&last->context, context, sizeof *context))
        return true;

    /* While a loop makes no call, only its first and its latest time matter. */
    bool is_repeat = is_open && continues_function(tape, item);
    if (is_repeat && head->repeated_spans > 1 && last->end - span_begin(tape, last) == 1) {
        *inherited = tape->entries.items[--tape->entries.count].count;
        tape->spans.count--;
    }
    head->repeated_spans = is_repeat ? head->repeated_spans + 1 : 0;
    if (!ARRAY_RESERVE(tape->spans, tape->spans.count + 1))
        return false;
    struct span *span = &tape->spans.items[tape->spans.count];
    span->context = *context;
    span->offset = item->offset;
    span->end = (uint32_t)tape->entries.count;
    time_span(recorder, head, span, item);
    if (span_has_time(span) && tape->spans.count && !span_has_time(span - 1))
        tape_settle_times(tape, TIMED_BY_NEXT, span->key);
    tape->spans.count++;
    recorder->size += sizeof *span;
    return true;
}

/* Makes sure of room for `size` bytes among the tape's copies. */
static __attribute__((noinline)) bool make_room(struct recorder *recorder, struct tape *tape, size_t size)
{
    size_t before = tape->copies.size;
    bool fits = size <= (size_t)(tape->copies.end - tape->copies.next) ||
                tape_memory_grow(&tape->copies, &recorder->pool->chunks, size);
    recorder->size += tape->copies.size - before;
    return fits;
}

static size_t in_whole_words(size_t size)
{
    return (size + sizeof(union td_value) - 1) & -sizeof(union td_value);
}

/* Points the item's texts at copies, if they lie in the job's scratch. All others last until the reader
 * closes. */
static __attribute__((noinline)) bool keep_texts(struct recorder *recorder, struct tape *tape,
                                                 const struct td_item *item)
{
    for (uint64_t present = item->present; present; present &= present - 1) {
        unsigned field = (unsigned)__builtin_ctzll(present);
        enum td_field_type type = item->kind->fields[field].type;
        const struct td_text *text = item->values[field].text;
        if (type < TD_FIELD_TEXT || type > TD_FIELD_ADDRESSES || !arena_holds(&recorder->job->scratch, text))
            continue;
        size_t size = in_whole_words(sizeof *text + text->size + TD_BYTES_SLACK);
        if (!make_room(recorder, tape, size))
            return false;
        struct td_text *kept = memset(tape->copies.next, 0, size);
        tape->copies.next += size;
        *kept = (struct td_text){memcpy(kept + 1, text->data, text->size), text->size, text->traits};
        item->values[field].text = kept;
    }
    return true;
}

/* Most items have few values and bytes, for which copies of a fixed size are quickest. */
static ALWAYS_INLINE bool copy_item(struct recorder *recorder, struct tape *tape, const struct td_item *item,
                                    struct tape_entry *entry)
{
    enum { FEW_VALUES = 4, WORD = sizeof(union td_value) };
    const struct td_kind *kind = item->kind;
    size_t value_count = kind->field_count, byte_count = item->bytes ? item->size : 0;
    size_t most_size =
        sizeof(struct lasting_fields) + (value_count + FEW_VALUES) * WORD + byte_count + TD_BYTES_SLACK;
    if (UNLIKELY(recorder->has_scratch) && !keep_texts(recorder, tape, item))
        return false;
    if (UNLIKELY(most_size > (size_t)(tape->copies.end - tape->copies.next)) &&
        !make_room(recorder, tape, most_size))
        return false;
    struct lasting_fields *copy = (void *)tape->copies.next;
    union td_value *values = lasting_values(copy), *end = values + value_count;
    entry->fields = copy;
    entry->count = ENTRY_IS_COPY;
    if (value_count <= FEW_VALUES) /* the job's values lie in an array with room to spare */
        memcpy(values, item->values, FEW_VALUES * WORD);
    else
        memcpy(values, item->values, value_count * WORD);
    if (byte_count > TD_BYTES_SLACK)
        memcpy(end, item->bytes, byte_count);
    else if (byte_count)
        memcpy(end, item->bytes, TD_BYTES_SLACK);
    *copy = (struct lasting_fields){
        kind, item->present, item->bytes ? (const uint8_t *)end : NULL, item->size, {0}};
    tape->copies.next = (char *)end + in_whole_words(byte_count);
    return true;
}

/* Takes items for as long as they fit the last span, and returns the first that does not, or NULL. */
static const struct td_item *fill_span(struct recorder *recorder, const struct tape_head *head,
                                       const struct td_item *item, const struct td_item *end)
{
    struct tape *tape = head->tape;
    if (!ARRAY_RESERVE(tape->entries, tape->entries.count + (size_t)(end - item)))
        return NULL;
    struct span *span = ARRAY_LAST(tape->spans);
    struct tape_entry *first = tape->entries.items + tape->entries.count, *entry = first;
    const struct td_context *context = item->context;
    const uint64_t offset = span->offset, span_size = head->span_size;
    do {
        entry->distance = (uint32_t)(item->offset - offset);
        if (td_item_identity(item)) {
            entry->fields = lasting_fields_of(item);
            entry->count = ENTRY_IS_LASTING;
        } else if (UNLIKELY(item->kind->level & (CROSSING_LEVEL | TD_LEVEL_BUFFER | TD_LEVEL_GAP)) &&
                   (item->kind->level != TD_LEVEL_GAP || (entry != first && is_container_gap(item)))) {
            break;
        } else if (!copy_item(recorder, tape, item, entry)) {
            return NULL;
        }
        entry++;
    } while (++item < end && item->context == context && item->offset - offset < span_size);
    recorder->size += (size_t)(entry - first) * sizeof *entry;
    tape->entries.count = span->end = (uint32_t)(entry - tape->entries.items);
    return item;
}

static bool add_row(struct recorder *recorder, struct tape *tape, const struct td_item *item,
                    uint32_t inherited)
{
    const struct crossing_row *row = row_of(item);
    size_t count = (size_t)(row->end - row->begin);
    if (!ARRAY_RESERVE(tape->entries, tape->entries.count + count))
        return false;
    struct span *span = ARRAY_LAST(tape->spans);
    struct tape_entry *entries = tape->entries.items + tape->entries.count;
    uint32_t distance = (uint32_t)(item->offset - span->offset);
    for (size_t i = 0; i < count; i++)
        entries[i] = (struct tape_entry){
            {row->begin[i].crossing}, distance + row->begin[i].distance, row->begin[i].count};
    entries->count += inherited;
    span->last_offset = row->last_offset;
    span->last_address = row->last_address;
    span->end = (uint32_t)(tape->entries.count += count);
    recorder->size += count * sizeof *entries;
    return true;
}

bool recorder_take(struct recorder *recorder, const struct td_batch *batch)
{
    recorder->has_scratch = !arena_is_empty(&recorder->job->scratch);
    bool has_lanes = lanes_per_stream(recorder->job->recording) > 1;
    for (const struct td_item *item = batch->items, *end = item + batch->count; item < end;) {
        const struct td_context *context = item->context;
        size_t lane = !has_lanes                     ? 0
                      : context->known & TD_KNOWN_ID ? min_u64(context->id, SHARED_LANE)
                                                     : SHARED_LANE;
        struct tape_head *head = &recorder->heads[lane];
        /* A heading tells where the items after it lie, which is no longer so once they are merged. */
        bool is_heading = item->kind->level == TD_LEVEL_BUFFER;
        for (size_t other = 0; lane == SHARED_LANE && !is_heading && other < MAX_LANES; other++)
            recorder->heads[other].span_size = 0;
        bool is_row = item->kind == &crossing_kind;
        if (is_heading || !head->is_wanted || (is_row && row_of(item)->begin == row_of(item)->end)) {
            item++;
            continue;
        }
        uint32_t inherited = 0;
        if (!open_span(recorder, head, item, &inherited))
            return false;
        if (is_row ? !add_row(recorder, head->tape, item++, inherited)
                   : !(item = fill_span(recorder, head, item, end)))
            return false;
    }
    return true;
}
