#include "core/scheduler/thread_probe.h"

#include "core/execution/context_view.h"
#include "core/job/job_private.h"
#include "core/places/threads.h"

enum { MAX_PROBES = 16, PROBE_SIZE = 8192 };

static bool discard(void *context, const struct td_batch *batch)
{
    (void)context;
    (void)batch;
    return true;
}

static bool mostly_agree(const struct threads *threads)
{
    const uint64_t *matches = threads->matches;
    return matches[MATCH_SAME_THREAD] > matches[MATCH_OTHER_THREAD] + matches[MATCH_IMPOSSIBLE];
}

/* Under one numbering, an ID names another thread only in the midst of a switch, or if records were lost or
 * the clock is skewed. If several do so and none agrees, a container is as likely a cause as those. */
static enum tid_numbering judge(const uint64_t matches[MATCH_COUNT])
{
    if (matches[MATCH_IMPOSSIBLE] > matches[MATCH_SAME_THREAD])
        return NUMBERING_DIFFERS;
    return matches[MATCH_OTHER_THREAD] > 1 && !matches[MATCH_SAME_THREAD] ? NUMBERING_IN_DOUBT
                                                                          : NUMBERING_SAME;
}

static bool can_tell_more(const struct threads *threads, const struct stream *stream)
{
    bool is_on_record = threads->has_switches || stream->info.context.known & TD_KNOWN_TID;
    return is_on_record && !mostly_agree(threads);
}

/* Takes the first run of each stream, and then later ones at even intervals. */
static void decode_samples(struct job *job, const struct threads *threads)
{
    size_t probes = 0, streams = 0;
    ARRAY_EACH (stream, job->recording->streams)
        streams += stream->info.bytes > 0;
    size_t rounds = max_u64(MAX_PROBES / max_u64(streams, 1), 1);
    for (size_t round = 0; round < MAX_PROBES; round++) {
        ARRAY_EACH (stream, job->recording->streams) {
            size_t index = round * max_u64(stream->runs.count / rounds, 1);
            if (index >= stream->runs.count || !can_tell_more(threads, stream))
                continue;
            const struct run *run = &stream->runs.items[index];
            if (run->is_filler || run->begin == run->end)
                continue;
            job_decode_piece(job, &(struct piece){stream, run, run->begin, run->begin,
                                                  min_u64(run->begin + PROBE_SIZE, run->end), false});
            job_flush(job);
            if (++probes == MAX_PROBES || job->stopped)
                return;
        }
    }
}

static bool probe(const struct view *view)
{
    struct job *job = job_create(view, discard, NULL);
    if (!job)
        return false;
    struct threads *threads = machine_threads(view->machine);
    threads->numbering = NUMBERING_UNTESTED;
    decode_samples(job, threads);
    threads->numbering = judge(threads->matches);
    bool is_done = job->core->failure.status != TD_NO_MEMORY;
    job_destroy(job);
    return is_done;
}

bool probe_threads(const struct recording *recording, struct machine *machine)
{
    if (!recording->backend->has_context_ids || recording->container != CONTAINER_PERF)
        return true;
    struct context_view contexts;
    bool is_done = context_view_init(&contexts, recording, machine) &&
                   (!contexts.selection.levels || probe(&contexts.view));
    context_view_free(&contexts);
    return is_done;
}
