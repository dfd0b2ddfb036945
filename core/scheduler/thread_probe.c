#include "core/scheduler/thread_probe.h"

#include "core/job/job_private.h"
#include "core/job/selection_setup.h"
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

static bool can_tell_more(const struct job *job, const struct threads *threads, const struct stream *stream,
                          size_t probes)
{
    bool is_on_record = threads->has_switches || stream->info.context.known & TD_KNOWN_TID;
    bool may_show_guests = probes ? threads->shows_privilege : job->recording->backend->has_source_ids;
    return may_show_guests || (is_on_record && !mostly_agree(threads));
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
            if (index >= stream->runs.count || !can_tell_more(job, threads, stream, probes))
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

/* A sample can miss a thread's time in a guest, so all the trace is searched if the host can have guests. */
static void search_for_guests(struct job *job, const struct threads *threads)
{
    if (!threads->shows_privilege)
        return;
    ARRAY_EACH (stream, job->recording->streams)
        ARRAY_EACH (run, stream->runs)
            if (!run->is_filler && run->begin < run->end && !job->stopped)
                job_decode_piece(job, &(struct piece){stream, run, run->begin, run->begin, run->end, false});
    job_flush(job);
}

static bool probe(const struct recording *recording, struct machine *machine,
                  const struct selection *selection)
{
    const struct backend *backend = recording->backend;
    struct view view = {.recording = recording, .selection = selection, .machine = machine};
    if (backend->create_shared && !(view.backend_shared = backend->create_shared()))
        return false;
    struct job *job = job_create(&view, discard, NULL);
    struct threads *threads = machine_threads(machine);
    threads->numbering = NUMBERING_UNTESTED;
    if (job)
        decode_samples(job, threads);
    enum tid_numbering numbering = judge(threads->matches);
    if (job)
        search_for_guests(job, threads);
    threads->numbering = numbering;
    bool is_done = job && job->core->failure.status != TD_NO_MEMORY;
    job_destroy(job);
    if (view.backend_shared)
        backend->free_shared(view.backend_shared);
    return is_done;
}

bool probe_threads(const struct recording *recording, struct machine *machine)
{
    if (!recording->backend->has_context_ids || recording->container != CONTAINER_PERF)
        return true;
    /* Packets get a thread only for a slice, so this asks for one that takes them all. */
    struct td_selection asked = {.size = sizeof asked,
                                 .levels = TD_LEVEL_PACKET,
                                 .tids = {.spans = &(struct td_span){0, UINT64_MAX}, .count = 1}};
    struct selection selection;
    enum td_status status = selection_init(&selection, recording, &asked, NULL);
    bool is_done =
        status == TD_OK ? !selection.levels || probe(recording, machine, &selection) : status != TD_NO_MEMORY;
    arena_free(&selection.arena);
    return is_done;
}
