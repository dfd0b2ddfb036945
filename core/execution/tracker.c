#include "core/execution/tracker.h"

#include "core/execution/guest_search.h"
#include "core/execution/sideband.h"
#include "core/places/images.h"

_Static_assert(FLOW_LEVELS == TD_LEVEL_BRANCH * ((1 << CYCLE_LEVELS) - 1),
               "the flow levels lie side by side");

static const struct thread_interval no_thread = {
    .pid = NO_THREAD, .tid = NO_THREAD, .until = NO_TIME, .file_offset = TD_NO_OFFSET};

static void set_known(struct tracker *tracker, uint32_t bit, bool is_known)
{
    tracker->shown.context.known = (tracker->shown.context.known & ~bit) | (is_known ? bit : 0);
    tracker->job->context_owner = NULL;
}

/* Whether the moment starts at a timestamp, and is not the span of an AUX record. */
static bool is_at_instant(const struct tracker *tracker)
{
    return tracker->places_by_time && tracker_is_timed(tracker);
}

static void choose_space(struct tracker *tracker)
{
    tracker->moment.pid = tracker_in_guest(tracker) || tracker->may_be_guest ? GUEST_SPACE
                          : tracker->fixed_space != NO_THREAD                ? tracker->fixed_space
                                                                             : tracker->shown.context.pid;
}

/* The doubt is only over which code ran, so packets alone need no search. */
static bool runs_guests(const struct tracker *tracker)
{
    return tracker->job->levels & PLACED_LEVELS &&
           thread_runs_guest(tracker->job, tracker->shown.context.tid);
}

static void return_to_timestamp(struct tracker *tracker)
{
    if (is_at_instant(tracker))
        tracker->moment = moment_at(tracker->moment.pid, moment_earliest(&tracker->moment));
}

static uint64_t next_change(const struct tracker *tracker)
{
    const struct moment *moment = &tracker->moment;
    return is_at_instant(tracker) && tracker->job->places
               ? places_next_change(tracker->job->places, moment->pid, moment_earliest(moment))
               : NO_TIME;
}

bool tracker_awaits_mapping(const struct tracker *tracker)
{
    return next_change(tracker) <= settled_time(tracker->horizon);
}

/* The trace in hand is no later than this. */
static uint64_t next_timestamp(const struct tracker *tracker)
{
    uint64_t ticks = tracker->source.find_next_ticks(tracker->source.decoder);
    return min_u64(settled_time(tracker->bounds.latest),
                   ticks == NO_TICKS ? NO_TIME : clock_nanoseconds(tracker->source.clock, ticks));
}

/* Widens the moment up to the next timestamp, if the mappings change before that. */
static void allow_for_mappings(struct tracker *tracker)
{
    if (LIKELY(tracker->kernel_visit == VISIT_NONE) || !tracker_awaits_mapping(tracker))
        return;
    struct places *places = tracker->job->places;
    int32_t pid = tracker->moment.pid;
    uint64_t earliest = moment_earliest(&tracker->moment), latest = next_timestamp(tracker);
    if (tracker->kernel_visit == VISIT_BEFORE_EXEC)
        latest = min_u64(latest, places_next_exec(places, pid, earliest) - 1);
    if (next_change(tracker) > latest)
        return;
    tracker->moment = (struct moment){pid, latest, latest - earliest};
    /* An exec renames the thread. */
    if (tracker->shown.comm && places_thread(places, tracker->shown.context.tid, earliest)->until <= latest) {
        tracker->shown.comm = NULL;
        set_known(tracker, TD_KNOWN_COMM, false);
    }
}

void tracker_visit_kernel(struct tracker *tracker)
{
    tracker->has_just_arrived = false;
    if (tracker->kernel_visit == VISIT_ANY || !is_at_instant(tracker))
        return;
    tracker->kernel_visit = VISIT_ANY;
    allow_for_mappings(tracker);
}

/* Whether flow that resumes at an address can be the first of the process's next program. */
static bool may_start_program(const struct tracker *tracker, uint64_t address)
{
    if (!tracker->source.traces_all_code)
        return true;
    uint64_t earliest = moment_earliest(&tracker->moment), latest = next_timestamp(tracker);
    enum entry_point entry = places_entry_point(
        tracker->job->places,
        (struct moment){tracker->moment.pid, latest, latest - min_u64(earliest, latest)}, address);
    /* Flat code is no file that an exec takes, so a thread that has yet to call one is not thought to be
     * there. */
    return entry == ENTRY_POSSIBLE || (entry == ENTRY_IN_FLAT_CODE && !tracker->has_just_arrived);
}

void tracker_resume(struct tracker *tracker, uint64_t address)
{
    if (tracker->kernel_visit == VISIT_ANY || !tracker_awaits_mapping(tracker))
        return;
    tracker_region(tracker, address); /* an address that is yet to be mapped moves the time on */
    tracker->kernel_visit = may_start_program(tracker, address) ? VISIT_ANY : VISIT_BEFORE_EXEC;
    allow_for_mappings(tracker);
}

/* perf gives its workload this name until the exec, which is what starts the trace. */
static bool is_placeholder(const struct td_text *name)
{
    return !name || strcmp(name->data, "perf-exec") == 0;
}

static uint64_t find_switch_out(const struct tracker *tracker, const struct thread_interval *thread)
{
    if (is_at_instant(tracker))
        return thread->record_type ? thread->until : NO_TIME;
    /* Before a source's first timestamp, any would say more. */
    return tracker->places_by_time && thread->tid == NO_THREAD ? 0 : NO_TIME;
}

/* Shows a thread under the name that it has at this moment. Over a span of time it must have had only one. */
static void take_thread(struct tracker *tracker, struct thread_interval thread)
{
    const struct td_text *name = NULL;
    tracker->switched_out = find_switch_out(tracker, &thread);
    if (thread.tid != NO_THREAD && tracker->job->places) {
        const struct thread_interval *named =
            places_thread(tracker->job->places, thread.tid, tracker->moment.time);
        bool was_renamed = named->from > moment_earliest(&tracker->moment);
        name = named->name;
        thread.from = max_u64(thread.from, named->from);
        thread.until = min_u64(thread.until, named->until);
        if (was_renamed &&
            !is_placeholder(places_thread(tracker->job->places, thread.tid, named->from - 1)->name))
            name = NULL;
    }
    tracker->shown.context.pid = thread.pid;
    tracker->shown.context.tid = thread.tid;
    tracker->shown.comm = name;
    set_known(tracker, TD_KNOWN_PID, thread.pid != NO_THREAD);
    set_known(tracker, TD_KNOWN_TID, thread.tid != NO_THREAD);
    set_known(tracker, TD_KNOWN_COMM, name);
    tracker->has_mixed_processes = thread.is_mixed;
    tracker->has_disputed_thread = thread.is_disputed;
    /* What was found without a timestamp is looked up again at the first. */
    tracker->thread_from = is_at_instant(tracker) ? thread.from : 0;
    tracker->thread_until = is_at_instant(tracker) ? thread.until : 0;
    if (tracker->is_in_unclaimed_user_code)
        tracker->may_be_guest = runs_guests(tracker);
    choose_space(tracker);
    allow_for_mappings(tracker);
}

static struct thread_interval thread_with_tid(const struct tracker *tracker, int32_t tid)
{
    struct places *places = tracker->job->places;
    struct thread_interval thread = places ? *places_thread(places, tid, tracker->moment.time) : no_thread;
    thread.tid = tid;
    thread.record_type = 0;
    return thread;
}

/* The thread that perf was asked to record. simpleperf always writes 0. */
static int32_t recorded_thread(const struct tracker *tracker)
{
    const struct stream *stream = tracker->source.stream;
    int32_t tid = stream->buffers.count ? stream_buffer_at(stream, tracker->offset)->tid : NO_THREAD;
    return tid > 0 ? tid : NO_THREAD;
}

/* Who the records say ran at a moment. */
static struct thread_interval thread_on_record(const struct tracker *tracker, const struct moment *moment)
{
    const struct td_context *owner = &tracker->source.context;
    struct places *places = tracker->job->places;
    if (owner->known & TD_KNOWN_TID) {
        struct thread_interval thread = thread_with_tid(tracker, owner->tid);
        if (thread.pid == NO_THREAD && owner->known & TD_KNOWN_PID)
            thread.pid = owner->pid;
        return thread;
    }
    if (!places)
        return no_thread;
    if (owner->known & TD_KNOWN_CPU) {
        const struct thread_interval *thread = places_thread_on_cpu(places, owner->cpu, moment);
        if (thread->record_type || thread->until != NO_TIME)
            return *thread;
    }
    int32_t tid = recorded_thread(tracker);
    if (tid != NO_THREAD)
        return thread_with_tid(tracker, tid);
    struct thread_interval thread = no_thread;
    thread.pid = places_threads(places)->only_process;
    return thread;
}

/* Whether the records tell of every thread that ran, so that a context ID can be held against this one. */
static bool is_firmly_on_record(const struct tracker *tracker, const struct thread_interval *on_record)
{
    return tracker->source.context.known & TD_KNOWN_TID ||
           (on_record->record_type && places_threads(tracker->job->places)->has_switches);
}

static bool is_unknown_to_records(const struct tracker *tracker, const struct thread_interval *named)
{
    return named->pid == NO_THREAD || (named->is_unborn && tracker->source.has_exact_times);
}

static struct thread_interval thread_of_context_id(const struct tracker *tracker)
{
    bool has_owner = tracker->source.context.known & TD_KNOWN_TID;
    /* A kernel without PID_IN_CONTEXTIDR leaves the register at zero, which is otherwise the idle thread. */
    if (!tracker->context_id && (has_owner || recorded_thread(tracker) != NO_THREAD))
        return thread_on_record(tracker, &tracker->moment);
    if (tracker->context_id > INT32_MAX)
        return no_thread;
    struct thread_interval named = thread_with_tid(tracker, (int32_t)tracker->context_id);
    if (!tracker->job->places)
        return named;
    const struct threads *threads = places_threads(tracker->job->places);
    enum tid_numbering numbering = tracker->context_id ? threads->numbering : NUMBERING_SAME;
    if (numbering == NUMBERING_DIFFERS)
        named.pid = NO_THREAD;
    bool is_unknown = is_unknown_to_records(tracker, &named);
    if (!is_unknown && numbering != NUMBERING_IN_DOUBT)
        return named;

    struct thread_interval on_record = thread_on_record(tracker, &tracker->moment), chosen = named;
    if (!is_firmly_on_record(tracker, &on_record)) {
        chosen.pid = named.pid == NO_THREAD ? threads->only_process : named.pid;
    } else if (is_unknown) {
        chosen = on_record.pid != NO_THREAD || on_record.is_mixed ? on_record : named;
    } else if (on_record.tid != named.tid && on_record.pid != NO_THREAD) {
        chosen.tid = NO_THREAD;
        chosen.pid = named.pid == on_record.pid ? named.pid : NO_THREAD;
        chosen.is_disputed = true;
    }
    /* The choice stands only while both answers do. */
    chosen.from = max_u64(named.from, on_record.from);
    chosen.until = min_u64(named.until, on_record.until);
    return chosen;
}

/* Whether threads take turns on the source, and its decoder says where in the trace they do. */
static bool decoder_finds_switches(const struct tracker *tracker)
{
    uint32_t known = tracker->source.context.known;
    return tracker->source.finds_switches && known & TD_KNOWN_CPU && !(known & TD_KNOWN_TID);
}

static void find_thread(struct tracker *tracker)
{
    struct thread_interval thread = no_thread;
    return_to_timestamp(tracker);
    if (tracker->context_id != NO_CONTEXT_ID) {
        thread = thread_of_context_id(tracker);
    } else if (decoder_finds_switches(tracker) && is_at_instant(tracker)) {
        thread.pid = tracker->shown.context.pid;
        thread.tid = tracker->shown.context.tid;
    } else if (!tracker->awaits_context_id || tracker->source.context.known & TD_KNOWN_TID) {
        thread = thread_on_record(tracker, &tracker->moment);
    }
    take_thread(tracker, thread);
}

static bool is_probing(const struct tracker *tracker)
{
    return tracker->job->places && places_threads(tracker->job->places)->numbering == NUMBERING_UNTESTED;
}

/* Holds the context ID against the records. The two must be of the same time. */
static void test_numbering(const struct tracker *tracker)
{
    struct thread_interval on_record = thread_on_record(tracker, &tracker->moment);
    if (!tracker->context_id || tracker->context_id > INT32_MAX || on_record.tid <= 0 ||
        !is_firmly_on_record(tracker, &on_record))
        return;
    struct thread_interval named = thread_with_tid(tracker, (int32_t)tracker->context_id);
    bool is_private =
        tracker->source.context.known & TD_KNOWN_TID && !tracker->job->recording->trace.mixes_cpus;
    enum context_id_match mismatch =
        is_private || is_unknown_to_records(tracker, &named) ? MATCH_IMPOSSIBLE : MATCH_OTHER_THREAD;
    places_probed_threads(tracker->job->places)
        ->matches[named.tid == on_record.tid ? MATCH_SAME_THREAD : mismatch]++;
}

void tracker_pass_thread(struct tracker *tracker)
{
    find_thread(tracker);
    if (LIKELY(!is_probing(tracker)) || tracker->source.has_exact_times)
        return;
    test_numbering(tracker);
    tracker->thread_from = tracker->thread_until = 0; /* so that the next timestamp comes here too */
}

void tracker_change_context_id(struct tracker *tracker, uint64_t context_id)
{
    tracker->context_id = context_id;
    tracker->awaits_context_id = false;
    find_thread(tracker);
    if (LIKELY(!is_probing(tracker)))
        return;
    /* Time that lags the context ID is of no use until the next timestamp. */
    if (tracker->source.has_exact_times || !is_at_instant(tracker) ||
        tracker->source.context.known & TD_KNOWN_TID)
        test_numbering(tracker);
    tracker->thread_from = tracker->thread_until = 0;
    tracker->awaits_context_id = tracker->source.has_exact_times; /* so that the next item comes here too */
}

static void switch_at(struct tracker *tracker, uint64_t time, uint64_t offset, bool runs)
{
    struct moment moment = moment_at(NO_THREAD, time);
    struct thread_interval thread = thread_on_record(tracker, &moment);
    /* The trace's time lags. Code that runs when no thread is on record is that of the next to arrive. */
    if (runs && thread.tid == NO_THREAD && thread.until != NO_TIME && thread.until <= tracker->horizon) {
        moment.time = thread.until;
        thread = thread_on_record(tracker, &moment);
    }
    /* Until then the switch stays due. */
    if (thread.tid != NO_THREAD || thread.until == NO_TIME)
        tracker->switch_time = thread.until;
    if (tracker->shown.context.tid == thread.tid && tracker->shown.context.pid == thread.pid)
        return;
    tracker->has_just_arrived = tracker->shown.context.tid != NO_THREAD;
    thread.from = 0;
    thread.until = NO_TIME;
    return_to_timestamp(tracker);
    take_thread(tracker, thread);
    tracker_publish(tracker);
    emit_sideband(tracker->job, offset, thread.record_type, thread.file_offset);
}

void tracker_switch(struct tracker *tracker, uint64_t offset, bool runs)
{
    switch_at(tracker, tracker->shown.context.time, offset, runs);
}

uint64_t tracker_switch_end(const struct tracker *tracker)
{
    return threads_switch_end(places_threads(tracker->job->places), tracker->source.context.cpu,
                              tracker->shown.context.time);
}

void tracker_postpone_switch(struct tracker *tracker, uint64_t offset)
{
    struct moment now = moment_at(NO_THREAD, tracker->shown.context.time);
    uint64_t switch_time = thread_on_record(tracker, &now).from;
    switch_at(tracker, switch_time - (switch_time > 0), offset, false);
}

void tracker_init(struct tracker *tracker, struct job *job, const struct trace_source *source)
{
    *tracker = (struct tracker){.job = job,
                                .moment = moment_at(NO_THREAD, NO_TIME),
                                .shown.context = source->context,
                                .switch_time = NO_TIME,
                                .source = *source,
                                .places_by_time = source->clock && records_have_times(job->recording),
                                .switched_out = NO_TIME,
                                .ticks_at_trace_on = NO_TICKS,
                                .stale_ticks = NO_TICKS,
                                .context_id = NO_CONTEXT_ID,
                                .fixed_space = NO_THREAD};
    job->context_owner = NULL;
}

static void take_bounds(struct tracker *tracker, uint64_t offset)
{
    const struct stream *stream = tracker->source.stream;
    tracker->offset = min_u64(offset, stream->info.bytes - 1);
    tracker->bounds = stream_time_bounds(stream, tracker->offset);
    if (offset >= stream->info.bytes)
        tracker->bounds.end = UINT64_MAX;
}

static void take_span(struct tracker *tracker)
{
    uint64_t latest = settled_time(tracker->bounds.latest);
    tracker->moment.time = tracker->bounds.latest;
    tracker->moment.span = latest - min_u64(tracker->bounds.earliest, latest);
    find_thread(tracker);
}

static bool orders_by_looking_ahead(const struct job *job)
{
    return job->selection->is_in_time_order && job->recording->trace.has_timestamps;
}

void tracker_pass_sync(struct tracker *tracker)
{
    if (!orders_by_looking_ahead(tracker->job))
        return;
    tracker->shown.times = tracker->stale_ticks = 0;
    tracker->job->context_owner = NULL;
}

void tracker_begin(struct tracker *tracker, uint64_t offset, uint64_t ticks)
{
    tracker->shown = (struct td_full_context){.context = tracker->source.context};
    tracker->shown.context.pid = tracker->shown.context.tid = NO_THREAD;
    /* Flow that has had no timestamp shows 0 ticks. */
    tracker->stale_ticks = orders_by_looking_ahead(tracker->job) ? 0 : NO_TICKS;
    tracker->ticks_at_trace_on = NO_TICKS;
    tracker->context_id = NO_CONTEXT_ID;
    tracker->awaits_context_id = tracker->source.awaits_context_id;
    tracker->kernel_visit = VISIT_NONE;
    tracker->has_just_arrived = tracker->may_be_guest = tracker->is_in_unclaimed_user_code = false;
    tracker->mapped_time = tracker->thread_from = tracker->thread_until = 0;
    take_bounds(tracker, offset);
    tracker->horizon = tracker->bounds.latest;
    if (ticks != NO_TICKS)
        tracker_set_ticks(tracker, ticks);
    if (!is_at_instant(tracker))
        take_span(tracker);
    tracker->switch_time = decoder_finds_switches(tracker) && tracker->places_by_time ? 0 : NO_TIME;
}

void tracker_pass_bounds(struct tracker *tracker, uint64_t offset)
{
    bool has_own_horizon = tracker->horizon != tracker->bounds.latest;
    take_bounds(tracker, offset);
    if (!has_own_horizon)
        tracker->horizon = tracker->bounds.latest;
    if (is_at_instant(tracker))
        allow_for_mappings(tracker);
    else
        take_span(tracker);
}

void tracker_forget_ticks(struct tracker *tracker)
{
    bool was_timed = is_at_instant(tracker);
    set_known(tracker, TD_KNOWN_TICKS | TD_KNOWN_TIME, false);
    if (was_timed)
        take_span(tracker);
}

/* Rounds down. */
static uint64_t ticks_since_zero(const struct clock *clock, uint64_t time)
{
    __extension__ unsigned __int128 scaled = (unsigned __int128)(time - clock->zero) << (clock->shift & 63);
    __extension__ unsigned __int128 ticks = scaled / clock->mult;
    return ticks < NO_TICKS ? (uint64_t)ticks : NO_TICKS;
}

uint64_t tracker_ticks_at(const struct tracker *tracker, uint64_t time)
{
    const struct clock *clock = tracker->source.clock;
    if (!tracker->places_by_time || time == NO_TIME)
        return NO_TICKS;
    /* A short counter that has wrapped no longer rises with the time. `zero` is often negative. */
    bool has_wrapped = clock->is_short && tracker->shown.ticks - clock->cycles > clock->mask;
    if (has_wrapped || (int64_t)(time - clock->zero) <= 0)
        return 0;
    return ticks_since_zero(clock, time);
}

uint64_t tracker_widen_ticks(const struct tracker *tracker, uint64_t offset, uint64_t ticks, unsigned bits)
{
    const struct stream *stream = tracker->source.stream;
    if (ticks == NO_TICKS)
        return NO_TICKS;
    /* Takes the value nearest to a whole one from about that time. */
    uint64_t reference = stream_buffer_at(stream, offset)->reference;
    if (stream->in_samples)
        reference = tracker->source.clock ? ticks_since_zero(tracker->source.clock, reference) : 0;
    uint64_t lowest = reference - min_u64(reference, BIT(bits - 1));
    return lowest + ((ticks - lowest) & low_bits(bits));
}

void tracker_set_horizon(struct tracker *tracker, uint64_t ticks)
{
    if (tracker->source.clock)
        tracker->horizon = ticks == NO_TICKS ? NO_TIME : clock_nanoseconds(tracker->source.clock, ticks);
}

void tracker_toggle_guest(struct tracker *tracker)
{
    set_known(tracker, TD_KNOWN_GUEST, !tracker_in_guest(tracker));
    choose_space(tracker);
}

void tracker_set_privilege(struct tracker *tracker, enum privilege privilege)
{
    if (privilege != IN_USER_CODE)
        tracker_set_guest(tracker, privilege == IN_GUEST_KERNEL);
    tracker->is_in_unclaimed_user_code = privilege == IN_USER_CODE && !tracker_in_guest(tracker);
    tracker->may_be_guest = tracker->is_in_unclaimed_user_code && runs_guests(tracker);
    choose_space(tracker);
}

void tracker_take_trace_on(struct tracker *tracker)
{
    tracker->may_be_guest |= tracker_in_guest(tracker);
    tracker_set_guest(tracker, false);
    tracker->ticks_at_trace_on = tracker->shown.ticks;
    if (orders_by_looking_ahead(tracker->job) && tracker->shown.context.known & TD_KNOWN_TICKS)
        tracker->stale_ticks = tracker->shown.ticks;
}

void tracker_allow_for_switch(struct tracker *tracker, uint64_t ticks)
{
    tracker->ticks_at_trace_on = NO_TICKS;
    if (ticks != NO_TICKS && clock_nanoseconds(tracker->source.clock, ticks) >= tracker->switched_out)
        tracker_set_ticks(tracker, ticks);
}

void tracker_order_by_next_ticks(struct tracker *tracker)
{
    const struct trace_source *source = &tracker->source;
    uint64_t ticks =
        (tracker->job->scopes && source->find_own_ticks ? source->find_own_ticks
                                                        : source->find_next_ticks)(source->decoder);
    tracker->shown.times = ticks == NO_TICKS ? tracker->shown.ticks : ticks;
    tracker->stale_ticks = NO_TICKS;
    tracker->job->context_owner = NULL;
}

void tracker_set_fixed_space(struct tracker *tracker, int32_t space)
{
    tracker->fixed_space = space;
    choose_space(tracker);
}

/* `region` is unmapped at the tracker's moment. */
static void look_ahead(struct tracker *tracker, uint64_t address, struct region *region)
{
    struct moment moment = moment_at(tracker->moment.pid, tracker->moment.time);
    for (uint64_t until = places_region(tracker->job->places, moment, address).until; until != NO_TIME;) {
        if (until > tracker->horizon) {
            region_restrict_to_moment(region, &tracker->moment); /* another horizon may reach further */
            return;
        }
        moment.time = until;
        struct region later = places_region(tracker->job->places, moment, address);
        if (later.image) {
            *region = later;
            tracker->moment = moment;
            tracker->mapped_time = until;
            if (!time_within(until, tracker->thread_from, tracker->thread_until))
                find_thread(tracker);
            return;
        }
        region->first = max_u64(region->first, later.first);
        region->last = min_u64(region->last, later.last);
        until = later.until;
    }
}

struct region tracker_region(struct tracker *tracker, uint64_t address)
{
    struct region region = places_region(tracker->job->places, tracker->moment, address);
    if (!region.image && !region.candidates[0] && is_at_instant(tracker))
        look_ahead(tracker, address, &region);
    if (region.image && !region.is_patched)
        region.is_assumed = image_code_is_assumed(image_of(region.image)) && td_image_path(region.image);
    return region;
}

struct td_item *tracker_emit_branch_between(struct tracker *tracker, uint64_t offset,
                                            const struct moment *departure, uint64_t from,
                                            const struct moment *arrival, uint64_t to,
                                            enum td_branch_kind kind)
{
    tracker_publish(tracker);
    struct td_item *item = without_identity(tracker->job, emit(tracker->job, &branch_kind, offset));
    if (from != NO_ADDRESS)
        item_set_place(item, TD_BRANCH_FROM, TD_BRANCH_FROM_FILE,
                       places_resolve(tracker->job->places, departure, from));
    if (to != NO_ADDRESS)
        item_set_place(item, TD_BRANCH_TO, TD_BRANCH_TO_FILE,
                       places_resolve(tracker->job->places, arrival, to));
    item_set(item, TD_BRANCH_KIND, kind);
    tracker_give_cycles(tracker, item);
    return item;
}
