#include "check/check.h"

#include <inttypes.h>

struct check {
    const struct options *options;
    struct check_counts total;
    struct problems by_source; /* the run fills this in */
    struct problems by_stream; /* the same problems, folded further at the end */
    bool failed;
    struct arena arena;
    struct check_result result;
};

static void *worker_open(void *context)
{
    struct check_counts *counts = malloc(sizeof *counts);
    if (counts)
        *counts = (struct check_counts){.reader = ((struct check *)context)->total.reader};
    return counts;
}

static bool consume(void *counts, const struct td_batch *batch, struct td_output *output)
{
    (void)output;
    return check_counts_add(counts, batch);
}

static void worker_close(void *context, void *counts)
{
    struct check *check = context;
    check->failed |= !check_counts_merge(&check->total, counts);
    check_counts_free(counts);
    free(counts);
}

static struct problems *problems_of(void *report)
{
    return &((struct check *)report)->by_source;
}

static void *create(const struct options *options)
{
    struct check *check = calloc(1, sizeof *check);
    if (!check) {
        complain("out of memory");
        return NULL;
    }
    check->options = options;
    check->by_source.scope = BY_SOURCE;
    check->by_stream.scope = BY_STREAM;
    return check;
}

static bool begin(void *report, struct td_reader *reader, struct td_selection *selection,
                  struct td_sink *sink)
{
    struct check *check = report;
    struct td_format format;
    td_reader_format(reader, &format);
    check->total.reader = reader;
    struct check_result *result = &check->result;
    result->title = format.title;
    result->traces_flow = format.levels & TD_LEVEL_INSN;
    result->has_sideband = td_reader_recorder(reader) != TD_RECORDER_NONE;
    for (unsigned cause = 0; cause < TD_GAP_COUNT; cause++)
        result->gap_advice[cause] = arena_string(&check->arena, td_reader_gap_advice(reader, cause));
    for (unsigned lack = 0; lack < TD_LACK_COUNT; lack++)
        result->lack_advice[lack] = arena_string(&check->arena, td_reader_lack_advice(reader, lack));
    struct td_error obstacle;
    if (td_reader_can_decode(reader, TD_LEVEL_SAMPLE, &obstacle))
        result->has_samples = format.levels & TD_LEVEL_SAMPLE;
    else
        result->unchecked = arena_string(&check->arena, obstacle.message);
    /* A range is cheaper than its samples, which need the symbol of each instruction. */
    uint32_t deepest = result->has_samples ? result->traces_flow ? TD_LEVEL_RANGE : TD_LEVEL_SAMPLE
                       : td_reader_can_decode(reader, TD_LEVEL_EVENT, NULL) ? format.levels & TD_LEVEL_EVENT
                                                                            : 0;
    result->places_packets = deepest;
    selection->levels = TD_LEVEL_PACKET | deepest;
    selection->flags |= TD_SELECT_SUMS | TD_SELECT_SUM_BY_THREAD;
    sink->context = check;
    sink->worker_open = worker_open;
    sink->consume = consume;
    sink->worker_close = worker_close;
    return true;
}

static int compare_by_name(const void *left, const void *right)
{
    const struct named_count *a = left, *b = right;
    int order = a->stream != b->stream ? compare_u64(a->stream, b->stream) : strcmp(a->name, b->name);
    return order ? order : strcmp(a->build_id ? a->build_id : "", b->build_id ? b->build_id : "");
}

static int compare_counts(const void *left, const void *right)
{
    const struct named_count *a = left, *b = right;
    return a->stream == b->stream && a->count != b->count ? compare_u64(b->count, a->count)
                                                          : compare_by_name(a, b);
}

size_t fold_by_name(struct named_count *counts, size_t count)
{
    size_t kept = 0;
    qsort(counts, count, sizeof *counts, compare_by_name);
    for (size_t i = 0; i < count; i++)
        if (kept && compare_by_name(&counts[kept - 1], &counts[i]) == 0)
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
    TABLE_EACH (const struct stream_counter, counter, *table) {
        const struct td_image *image = counter->what;
        const struct td_kind *kind = counter->what;
        *next = (struct named_count){.stream = (uint32_t)counter->key.b, .count = counter->count};
        next->name = binaries     ? arena_copy(&check->arena, image->name.data, image->name.size)
                     : kind->name ? kind->name
                                  : kind->type;
        if (!next->name)
            return NULL;
        next->build_id = binaries ? arena_string(&check->arena, image->build_id) : NULL;
        next++->path = binaries ? arena_string(&check->arena, td_image_origin(image)) : NULL;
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

/* A table's sorted entries, taken from the front. */
struct problem_queue {
    const struct problem *next;
    size_t left;
};

static struct problem_queue queue_problems(struct problems *problems)
{
    problems_sort(problems);
    return (struct problem_queue){problems->table.entries, problems->table.count};
}

static void drop_problem(struct problem_queue *queue)
{
    queue->next++;
    queue->left--;
}

/* Gives the finding the problems of its owner, and drops those that come before them. */
static void assign_problems(struct problem_queue *queue, struct table_key owner, struct finding *finding)
{
    while (queue->left && compare_owners(queue->next->owner, owner) < 0)
        drop_problem(queue);
    finding->problems = queue->next;
    for (; queue->left && compare_owners(queue->next->owner, owner) == 0; drop_problem(queue)) {
        finding->problem_count++;
        *(queue->next->is_gap ? &finding->gaps : &finding->errors) += queue->next->count;
    }
}

static int compare_sources(const void *left, const void *right)
{
    const struct counted_source *a = left, *b = right;
    return compare_owners(a->key, b->key);
}

/* A source with a trace ID but no CPU, such as an STM, sends messages and runs no code. */
static bool is_packets_only(const struct check_result *result, const struct td_context *source)
{
    return !result->has_samples || (source->known & (TD_KNOWN_ID | TD_KNOWN_CPU)) == TD_KNOWN_ID;
}

/* Leaves out the items of the sink itself, and the sources whose bytes are only counted. */
static bool is_traced_source(const struct counted_source *source)
{
    return source->context.known & TD_KNOWN_ID &&
           (source->counts.source_bytes || source->counts.cells.outcomes[OUTCOME_NO_DECODER]);
}

/* Whether the stream has the trace of several sources, or of a CPU other than the one that it is named after.
 */
static bool is_shared(const struct td_stream *stream, const struct counted_source *sources, size_t count)
{
    size_t traced = 0;
    for (const struct counted_source *source = sources; source < sources + count; source++)
        if (is_traced_source(source) &&
            (traced++ || (source->context.known & stream->context.known & TD_KNOWN_CPU &&
                          source->context.cpu != stream->context.cpu)))
            return true;
    return false;
}

static void conclude(struct finding *finding, const struct check_result *result, uint64_t stream_bytes)
{
    finding->is_packets_only &= !finding->counts.operations.all;
    judge(finding, result);
    picture_draw(finding->picture, &finding->counts.cells, stream_bytes, finding->is_packets_only);
    if (finding->stream.cut_short && stream_bytes)
        finding->picture[min_u64(stream_bytes, PICTURE_WIDTH) - 1] = 'X';
}

static void find_for_sources(struct check *check, struct finding *shared,
                             const struct counted_source *sources, size_t count,
                             struct problem_queue *problems)
{
    shared->stream.context.known &= ~(uint32_t)TD_KNOWN_CPU;
    shared->sources = arena_alloc(&check->arena, count * sizeof *shared->sources);
    check->failed |= !shared->sources;
    for (const struct counted_source *source = sources; shared->sources && source < sources + count;
         source++) {
        if (!is_traced_source(source))
            continue;
        struct finding *finding = &shared->sources[shared->source_count++];
        struct td_context *context = &finding->stream.context;
        *context = source->context;
        context->known &= TD_KNOWN_STREAM | TD_KNOWN_CPU | TD_KNOWN_ID;
        finding->stream.name = context->known & TD_KNOWN_CPU
                                   ? arena_format(&check->arena, "cpu%" PRId32, context->cpu)
                                   : arena_format(&check->arena, "id%" PRIu32, context->id);
        check->failed |= !finding->stream.name;
        finding->stream.bytes = source->counts.source_bytes;
        finding->counts = source->counts;
        /* What the sink lost, each of its sources lost. Those items have no source, and so sort first. */
        finding->counts.cells.gaps |= sources->key.b ? 0 : sources->counts.cells.gaps;
        finding->is_packets_only = is_packets_only(&check->result, context);
        assign_problems(problems, (struct table_key){source->key.a + 1, source->key.b}, finding);
        conclude(finding, &check->result, shared->stream.bytes);
    }
}

static bool is_sliced_away(const struct finding *finding, const struct td_selection *slices)
{
    return finding->stream.bytes && !finding->counts.packet_count && !finding->errors &&
           (slices->cpus.count || slices->ids.count || slices->pids.count || slices->tids.count ||
            slices->times.count || slices->offsets.count);
}

/* Makes a finding of each stream. The counts and the problems are each sorted by stream, so that one pass
 * over the streams hands them all out. */
static bool end(void *report, struct td_reader *reader)
{
    struct check *check = report;
    struct check_result *result = &check->result;
    const struct named_count *kinds = name_counters(check, &check->total.packet_kinds, false);
    const struct named_count *binaries = name_counters(check, &check->total.binaries, true);
    if (!kinds || !binaries || !problems_merge(&check->by_stream, &check->by_source))
        return false;
    struct problem_queue problems = queue_problems(&check->by_stream),
                         source_problems = queue_problems(&check->by_source);
    struct finding whole_file = {0};
    assign_problems(&problems, (struct table_key){0, 0}, &whole_file);
    result->file_problems = whole_file.problems;
    result->file_problem_count = whole_file.problem_count;
    struct counted_source *sources = check->total.sources.entries;
    size_t source_count = check->total.sources.count, next_source = 0;
    if (source_count)
        qsort(sources, source_count, sizeof *sources, compare_sources);

    const struct td_stream *stream;
    for (uint32_t index = 0; !check->failed && (stream = td_reader_stream(reader, index)); index++) {
        struct finding finding = {
            .stream = *stream, .packet_kinds = kinds, .binaries = binaries, .is_packets_only = true};
        finding.stream.name = arena_string(&check->arena, stream->name);
        finding.packet_kind_count = take_counts(&kinds, index);
        finding.binary_count = take_counts(&binaries, index);
        assign_problems(&problems, (struct table_key){index + UINT64_C(1), 0}, &finding);
        size_t first = next_source;
        for (; next_source < source_count && sources[next_source].key.a == index; next_source++) {
            const struct counted_source *source = &sources[next_source];
            stream_counts_add(&finding.counts, &source->counts);
            finding.is_packets_only &=
                !source->counts.packet_count || is_packets_only(result, &source->context);
        }
        if (!td_reader_selects(reader, stream) || is_sliced_away(&finding, &check->options->selection))
            continue;
        if (first < next_source && is_shared(stream, sources + first, next_source - first))
            find_for_sources(check, &finding, sources + first, next_source - first, &source_problems);
        conclude(&finding, result, stream->bytes);
        check->failed |= !ARRAY_PUSH(result->findings, finding);
    }
    if (!result->findings.count) {
        struct finding none = {.stream.name = "none"};
        judge(&none, result);
        check->failed |= !ARRAY_PUSH(result->findings, none);
    }
    check->failed |= check->arena.exhausted;
    if (!check->failed)
        ARRAY_SORT(result->findings, compare_findings);
    return !check->failed;
}

static enum exit_status print(void *report, const struct basis *basis, struct console *console)
{
    struct check *check = report;
    enum output_format format = check->options->style.format;
    struct basis shown = *basis;
    if (!check->result.has_samples) /* then nothing shows where decoding resumes */
        shown.bytes = (struct decoded_bytes){0};
    if (format != FORMAT_TEXT || check->options->style.columns) {
        check_print_items(&check->result, console, format != FORMAT_JSONL);
        if (format == FORMAT_JSONL)
            basis_print_items(&shown, console);
        else
            basis_print_text(&shown, NULL, false);
    } else if (!check_print_text(&check->result, &shown, check->options->verbose, console)) {
        complain("out of memory");
        return EXIT_FAILED;
    }
    enum exit_status status = EXIT_WHOLE;
    ARRAY_EACH (finding, check->result.findings)
        if (finding->verdict != VERDICT_OK && finding->verdict != VERDICT_NO_DATA &&
            finding->verdict != VERDICT_UNATTRIBUTED)
            status = EXIT_PARTIAL;
    return status;
}

static void destroy(void *report)
{
    struct check *check = report;
    check_counts_free(&check->total);
    problems_free(&check->by_source);
    problems_free(&check->by_stream);
    free(check->result.findings.items);
    arena_free(&check->arena);
    free(check);
}

const struct report check_report = {create, begin, end, print, destroy, check_kinds, .problems = problems_of};
