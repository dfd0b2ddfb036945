#include "core/items/brief_overview.h"

#include "core/items/feature_items.h"
#include "core/items/folded_line.h"
#include "core/items/overview.h"
#include "core/job/job_private.h"
#include "core/model/wording.h"
#include "core/perf/filters.h"

#include <inttypes.h>

enum {
    MAX_STREAMS_LISTED = 8,
    LARGEST_STREAMS = 3, /* listed when there are more */
    MAX_FULL_EVENTS = 2,
    MAX_NAMED_EVENTS = 8,
    MAX_UNFOLDED_FEATURE_BYTES = 1024,
};

static int compare_sizes(const void *left, const void *right)
{
    const struct stream *a = *(const struct stream *const *)left, *b = *(const struct stream *const *)right;
    int order = compare_u64(b->info.bytes, a->info.bytes);
    return order ? order : strverscmp(a->info.name, b->info.name);
}

static void emit_other_streams(struct job *job, const struct stream *const *streams, size_t count)
{
    size_t lossy = 0, empty = 0;
    for (size_t i = 0; i < count; i++) {
        lossy += stream_loss_flags(streams[i]) != 0;
        empty += !streams[i]->info.bytes;
    }
    struct line line = {.size = 0};
    line_append(&line, "and %zu more streams of %" PRIu64, count, streams[count - 1]->info.bytes);
    if (streams[0]->info.bytes != streams[count - 1]->info.bytes)
        line_append(&line, " to %" PRIu64, streams[0]->info.bytes);
    line_append(&line, " bytes");
    if (empty)
        line_append(&line, ", %zu empty", empty);
    if (lossy)
        line_append(&line, ", %zu with losses", lossy);
    emit_line(job, TD_LEVEL_OVERVIEW, &line);
}

static void emit_streams(struct job *job)
{
    const struct recording *recording = job->recording;
    stream_list streams = selected_streams(job);
    uint64_t bytes = 0;
    ARRAY_EACH (stream, streams)
        bytes += (*stream)->info.bytes;
    struct line line = {.size = 0};
    if (recording->backend != &unknown_backend)
        line_append(&line, "%s trace", recording->backend->title);
    else
        line_append(&line,
                    recording->has_aux_info || bytes ? "trace of an unknown format" : "no hardware trace");
    if (streams.count)
        line_append(&line, ": %" PRIu64 " bytes in %zu stream%s", bytes, streams.count,
                    plural(streams.count));
    else if (recording->has_aux_info)
        line_append(&line, ": no streams");
    emit_line(job, TD_LEVEL_OVERVIEW, &line);

    size_t listed = streams.count > MAX_STREAMS_LISTED ? LARGEST_STREAMS : streams.count;
    if (listed < streams.count)
        ARRAY_SORT(streams, compare_sizes);
    for (size_t i = 0; i < listed; i++)
        emit_stream(job, streams.items[i]);
    if (listed < streams.count)
        emit_other_streams(job, streams.items + listed, streams.count - listed);
    free(streams.items);
}

/* The events that are shown in full are the first that trace or, if none does, the first of all. Steps
 * through them with a `rank` that starts at 0. */
static bool is_shown_in_full(const struct recording *recording, const struct event *event, size_t *rank)
{
    return (!recording->trace.trace_event || is_trace_event(recording, event)) && (*rank)++ < MAX_FULL_EVENTS;
}

static void emit_full_events(struct job *job)
{
    size_t rank = 0;
    ARRAY_EACH (event, job->recording->perf.events)
        if (is_shown_in_full(job->recording, event, &rank))
            emit_event(job, event);
}

static void emit_other_events(struct job *job)
{
    struct line line = {.size = 0};
    size_t rank = 0, count = 0;
    ARRAY_EACH (event, job->recording->perf.events) {
        if (is_shown_in_full(job->recording, event, &rank) || count++ >= MAX_NAMED_EVENTS)
            continue;
        line_append(&line, count == 1 ? "other events: " : ", ");
        if (event->name)
            line_append(&line, "%.100s", event->name);
        else
            line_append(&line, "pmu_type=%" PRIu32 " config=0x%" PRIx64, event->type, event->config[0]);
    }
    if (count > MAX_NAMED_EVENTS)
        line_append(&line, ", and %zu more", count - MAX_NAMED_EVENTS);
    if (count)
        emit_line(job, TD_LEVEL_OVERVIEW, &line);
}

void emit_brief_trace(struct job *job)
{
    emit_streams(job);
    if (job->recording->trace.trace_event)
        emit_full_events(job);
}

/* Stands between the features and the sink. All features are read, so that damage to any is reported. */
struct feature_filter {
    struct destination sink;
    const struct td_kind *held_back[FEATURE_COUNT];
    size_t count;
};

static bool is_essential(const struct td_kind *kind)
{
    static const char *const names[] = {"HOSTNAME", "OSRELEASE", "VERSION", "ARCH",
                                        "NRCPUS",   "CPUDESC",   "CPUID",   "CMDLINE"};
    for (size_t i = 0; kind->name && i < COUNT_OF(names); i++)
        if (strcmp(kind->name, names[i]) == 0)
            return true;
    return kind->level == TD_LEVEL_ERROR;
}

static bool filter_features(void *context, const struct td_batch *batch)
{
    struct feature_filter *filter = context;
    for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++) {
        struct td_batch one = {item, 1, item->kind->level == TD_LEVEL_ERROR, batch->sequence};
        if (is_essential(item->kind)) {
            if (!filter->sink.receive(filter->sink.receiver, &one))
                return false;
        } else if (filter->count < FEATURE_COUNT &&
                   (!filter->count || filter->held_back[filter->count - 1] != item->kind)) {
            filter->held_back[filter->count++] = item->kind;
        }
    }
    return true;
}

static void emit_essential_features(struct job *job)
{
    struct feature_filter filter = {.count = 0};
    filter.sink = job_redirect(job, (struct destination){filter_features, &filter});
    emit_features(job);
    job_redirect(job, filter.sink);
    if (!filter.count)
        return;
    struct line line = {.size = 0};
    struct line room;
    line_append(&line, "  with %s:", reword(job->recording, "a selection without `TD_SELECT_BRIEF`", &room));
    for (size_t i = 0; i < filter.count; i++) {
        struct line word = {.size = 0};
        line_append(&word, "%s", filter.held_back[i]->name);
        line_append_wrapped(job, TD_LEVEL_OVERVIEW, &line, &word);
    }
    emit_line(job, TD_LEVEL_OVERVIEW, &line);
}

void emit_brief_file(struct job *job)
{
    emit_file(job);
    if (job->recording->perf.feature_bytes <= MAX_UNFOLDED_FEATURE_BYTES)
        emit_features(job);
    else
        emit_essential_features(job);
    if (!job->recording->trace.trace_event)
        emit_full_events(job);
    emit_other_events(job);
}
