/* Gathering: each worker counts what it sees, and the counts are merged at the end. */
#include "check/check.h"

/* Keyed by the stream, and by a packet's kind or a binary. */
struct counter {
    struct table_key key;
    const void *what;
    uint64_t count;
};

struct counted_stream {
    struct table_key key;
    struct stream_counts counts;
};

struct tally {
    struct td_reader *reader;
    struct table streams, packet_kinds, binaries;
    struct problems problems;
};

struct check {
    const struct options *options;
    struct tally total;
    bool failed;
    struct arena arena;
    struct check_result result;
};

static bool add_count(struct table *table, uint64_t stream, const void *what, uint64_t count)
{
    struct counter *counter =
        table_find_or_add(table, sizeof *counter, (struct table_key){(uintptr_t)what, stream});
    if (counter) {
        counter->what = what;
        counter->count += count;
    }
    return counter;
}

static void add_time(struct stream_counts *counts, uint64_t first, uint64_t last)
{
    counts->first_time = counts->timed ? min_u64(counts->first_time, first) : first;
    counts->last_time = max_u64(counts->last_time, last);
    counts->timed = true;
}

static uint64_t cell_at(uint64_t offset, double cells_per_byte)
{
    return BIT(min_u64((uint64_t)(int64_t)((double)(int64_t)offset * cells_per_byte), PICTURE_WIDTH - 1));
}

static uint64_t cells_of(uint64_t offset, uint64_t size, double cells_per_byte)
{
    return (cell_at(offset + size - (size != 0), cells_per_byte) << 1) - cell_at(offset, cells_per_byte);
}

static bool count_item(struct tally *tally, struct stream_counts *counts, const struct td_item *item,
                       double cells_per_byte)
{
    uint32_t level = item->kind->level, stream = item->context->stream;
    if (level == TD_LEVEL_PACKET) {
        counts->packets++;
        counts->has_more_than_padding |= !(item->kind->flags & TD_KIND_PADDING);
        counts->sync_points += (item->kind->flags & TD_KIND_SYNC) != 0;
        counts->sound |= cells_of(item->offset, item->size, cells_per_byte);
        return add_count(&tally->packet_kinds, stream, item->kind, 1);
    }
    if (level == TD_LEVEL_SAMPLE) {
        uint64_t weight = item->values[TD_SAMPLE_WEIGHT].number;
        counts->operations += weight;
        return !td_item_has(item, TD_PLACE_DSO) ||
               add_count(&tally->binaries, stream, item->values[TD_PLACE_DSO].image, weight);
    }
    if (level == TD_LEVEL_GAP) {
        bool in_stream =
            item->values[TD_GAP_CAUSE].number == TD_GAP_UNSYNCED && td_item_has(item, TD_GAP_SIZE);
        counts->lost |=
            cells_of(item->offset, in_stream ? item->values[TD_GAP_SIZE].number : 0, cells_per_byte);
    } else if (level == TD_LEVEL_ERROR) {
        uint64_t cause = item->values[TD_ERROR_CAUSE].number;
        if (cause != TD_CAUSE_NO_SYNC)
            *(cause == TD_CAUSE_NO_IMAGE ? &counts->codeless : &counts->damaged) |=
                cells_of(item->offset, item->size, cells_per_byte);
        return !td_item_has(item, TD_ERROR_DSO) ||
               add_count(&tally->binaries, stream, item->values[TD_ERROR_DSO].image, 0);
    }
    return true;
}

static bool consume(void *worker, const struct td_batch *batch, struct td_output *output)
{
    (void)output;
    struct tally *tally = worker;
    const struct td_context *context = NULL;
    struct counted_stream *stream = NULL;
    double cells_per_byte = 0;
    for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++) {
        if (!(item->context->known & TD_KNOWN_STREAM))
            continue;
        if (!stream || stream->key.a != item->context->stream) {
            stream = table_find_or_add(&tally->streams, sizeof *stream,
                                       (struct table_key){item->context->stream, 0});
            if (!stream)
                return false;
            uint64_t bytes = td_reader_stream(tally->reader, item->context->stream)->bytes;
            cells_per_byte = (double)min_u64(bytes, PICTURE_WIDTH) / (double)bytes;
        }
        if (item->context != context && item->context->known & TD_KNOWN_TIME &&
            item->kind->level != TD_LEVEL_GAP)
            add_time(&stream->counts, item->context->time, item->context->time);
        context = item->context;
        if (!count_item(tally, &stream->counts, item, cells_per_byte))
            return false;
    }
    return problems_add(&tally->problems, batch);
}

static void *worker_open(void *context)
{
    struct tally *tally = calloc(1, sizeof *tally);
    if (tally) {
        tally->reader = ((struct check *)context)->total.reader;
        tally->problems.by_stream = true;
    }
    return tally;
}

static void tally_free(struct tally *tally)
{
    table_free(&tally->streams);
    table_free(&tally->packet_kinds);
    table_free(&tally->binaries);
    problems_free(&tally->problems);
}

static bool merge_stream(struct table *streams, const struct counted_stream *theirs)
{
    struct counted_stream *ours = table_find_or_add(streams, sizeof *ours, theirs->key);
    if (!ours)
        return false;
    struct stream_counts *into = &ours->counts;
    const struct stream_counts *from = &theirs->counts;
    into->packets += from->packets;
    into->has_more_than_padding |= from->has_more_than_padding;
    into->sync_points += from->sync_points;
    into->operations += from->operations;
    into->sound |= from->sound;
    into->lost |= from->lost;
    into->codeless |= from->codeless;
    into->damaged |= from->damaged;
    if (from->timed)
        add_time(into, from->first_time, from->last_time);
    return true;
}

static void worker_close(void *context, void *worker)
{
    struct check *check = context;
    struct tally *tally = worker, *total = &check->total;
    TABLE_EACH (const struct counted_stream, stream, tally->streams)
        check->failed |= !merge_stream(&total->streams, stream);
    TABLE_EACH (const struct counter, counter, tally->packet_kinds)
        check->failed |= !add_count(&total->packet_kinds, counter->key.b, counter->what, counter->count);
    TABLE_EACH (const struct counter, counter, tally->binaries)
        check->failed |= !add_count(&total->binaries, counter->key.b, counter->what, counter->count);
    check->failed |= !problems_merge(&total->problems, &tally->problems);
    tally_free(tally);
    free(tally);
}

static void *create(const struct options *options)
{
    struct check *check = calloc(1, sizeof *check);
    if (!check) {
        complain("out of memory");
        return NULL;
    }
    check->options = options;
    check->total.problems.by_stream = true;
    return check;
}

static const char *keep(struct check *check, const char *text)
{
    const char *copy = text ? arena_copy(&check->arena, text, strlen(text)) : NULL;
    check->failed |= text && !copy;
    return copy;
}

static bool begin(void *report, struct td_reader *reader, struct td_selection *selection,
                  struct td_sink *sink)
{
    struct check *check = report;
    struct td_format format;
    td_reader_format(reader, &format);
    check->total.reader = reader;
    check->result.title = format.title;
    check->result.traces_flow = format.levels & TD_LEVEL_INSN;
    selection->levels = TD_LEVEL_PACKET | (format.levels & TD_LEVEL_SAMPLE);
    selection->flags |= TD_SELECT_NO_SUBSET;
    struct td_error error;
    if (td_reader_select(reader, selection, &error) == TD_BAD_CALL) {
        check->result.unchecked = keep(check, error.message);
        selection->levels = TD_LEVEL_PACKET;
    }
    sink->context = check;
    sink->worker_open = worker_open;
    sink->consume = consume;
    sink->worker_close = worker_close;
    return true;
}

static int compare_names(const void *left, const void *right)
{
    const struct named_count *a = left, *b = right;
    int order = a->stream != b->stream ? compare_u64(a->stream, b->stream) : strcmp(a->name, b->name);
    return order ? order : strcmp(a->build_id ? a->build_id : "", b->build_id ? b->build_id : "");
}

static int compare_counts(const void *left, const void *right)
{
    const struct named_count *a = left, *b = right;
    return a->stream == b->stream && a->count != b->count ? compare_u64(b->count, a->count)
                                                          : compare_names(a, b);
}

size_t fold_by_name(struct named_count *counts, size_t count)
{
    size_t kept = 0;
    qsort(counts, count, sizeof *counts, compare_names);
    for (size_t i = 0; i < count; i++)
        if (kept && compare_names(&counts[kept - 1], &counts[i]) == 0)
            counts[kept - 1].count += counts[i].count;
        else
            counts[kept++] = counts[i];
    qsort(counts, kept, sizeof *counts, compare_counts);
    return kept;
}

/* A table's counters by name, in the order of their streams, ending with one of no stream. */
static const struct named_count *name_counters(struct check *check, const struct table *table, bool binaries)
{
    struct named_count *counts = arena_alloc(&check->arena, (table->count + 1) * sizeof *counts),
                       *next = counts;
    if (!counts)
        return NULL;
    TABLE_EACH (const struct counter, counter, *table) {
        const struct td_image *image = counter->what;
        const struct td_kind *kind = counter->what;
        *next = (struct named_count){.stream = (uint32_t)counter->key.b, .count = counter->count};
        next->name = binaries     ? arena_copy(&check->arena, image->name.data, image->name.size)
                     : kind->name ? kind->name
                                  : kind->type;
        if (!next->name)
            return NULL;
        next->build_id = binaries ? keep(check, image->build_id) : NULL;
        next++->path = binaries ? keep(check, td_image_path(image)) : NULL;
    }
    counts[fold_by_name(counts, table->count)].stream = UINT32_MAX;
    return counts;
}

static size_t take_counts(const struct named_count **next, uint32_t stream)
{
    const struct named_count *first = *next;
    while ((*next)->stream == stream)
        ++*next;
    return (size_t)(*next - first);
}

static int compare_findings(const void *a, const void *b)
{
    return strverscmp(((const struct finding *)a)->stream.name, ((const struct finding *)b)->stream.name);
}

static bool end(void *report, struct td_reader *reader)
{
    struct check *check = report;
    struct check_result *result = &check->result;
    const struct named_count *kinds = name_counters(check, &check->total.packet_kinds, false);
    const struct named_count *binaries = name_counters(check, &check->total.binaries, true);
    if (!kinds || !binaries)
        return false;
    problems_sort(&check->total.problems);
    const struct problem *problems = result->file_problems = check->total.problems.table.entries;
    size_t problem = 0, problem_count = check->total.problems.table.count;
    while (problem < problem_count && !(problems[problem].context.known & TD_KNOWN_STREAM))
        result->file_problem_count = ++problem;

    const struct td_stream *stream;
    for (uint32_t index = 0; (stream = td_reader_stream(reader, index)); index++) {
        const struct counted_stream *counted =
            table_find(&check->total.streams, sizeof *counted, (struct table_key){index, 0});
        struct finding finding = {.stream = *stream,
                                  .packet_kinds = kinds,
                                  .binaries = binaries,
                                  .problems = problems ? problems + problem : NULL};
        finding.stream.name = keep(check, stream->name);
        finding.counts = counted ? counted->counts : (struct stream_counts){0};
        finding.packet_kind_count = take_counts(&kinds, index);
        finding.binary_count = take_counts(&binaries, index);
        for (; problem < problem_count && problems[problem].context.stream == index;
             problem++, finding.problem_count++)
            *(problems[problem].is_gap ? &finding.gaps : &finding.errors) += problems[problem].count;
        const struct td_selection *slices = &check->options->selection;
        bool sliced_away = stream->bytes && !finding.counts.packets && !finding.errors &&
                           (slices->cpus.count || slices->ids.count || slices->pids.count ||
                            slices->tids.count || slices->times.count || slices->offsets.count);
        if (td_reader_selects(reader, stream) && !sliced_away)
            check->failed |= !ARRAY_PUSH(result->findings, finding);
    }
    if (!result->findings.count)
        check->failed |= !ARRAY_PUSH(result->findings, (struct finding){.stream.name = "none"});
    if (!check->failed)
        ARRAY_SORT(result->findings, compare_findings);
    ARRAY_EACH (finding, result->findings)
        judge(finding, result);
    return !check->failed;
}

static enum exit_status print(void *report, const struct basis *basis, struct console *console)
{
    (void)basis;
    struct check *check = report;
    enum output_format format = check->options->style.format;
    if (format != FORMAT_TEXT || check->options->style.columns) {
        check_print_items(&check->result, console, format != FORMAT_JSONL);
    } else if (!check_print_text(&check->result, console)) {
        complain("out of memory");
        return EXIT_FAILED;
    }
    enum exit_status status = EXIT_WHOLE;
    ARRAY_EACH (finding, check->result.findings)
        if (finding->verdict != VERDICT_OK && finding->verdict != VERDICT_NO_DATA)
            status = EXIT_PARTIAL;
    return status;
}

static void destroy(void *report)
{
    struct check *check = report;
    tally_free(&check->total);
    free(check->result.findings.items);
    arena_free(&check->arena);
    free(check);
}

const struct report check_report = {create, begin, end, print, destroy, check_kinds, true};
