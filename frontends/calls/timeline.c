/* --timeline: the calls as Trace Event JSON, a begin and an end event for each, with a track for each stack.
 *
 * A call goes to the queue once it has lasted long enough, so the calls that wait are always the top of
 * their stack. Gaps and errors are written at once, and the queue at the end. */
#include "base/digits.h"
#include "base/escape.h"
#include "base/os.h"
#include "calls/event_queue.h"
#include "calls/replay.h"
#include "report.h"

#include <inttypes.h>

enum {
    TICKS_IN_UNIT = 1000000, /* of `ts`, which is a microsecond or an instruction */
    NANOSECONDS_IN_SECOND = 1000000000,
    FIRST_MADE_UP_TID = 1 << 23, /* above any that Linux gives */
};

struct track {
    int32_t pid, tid;
    char ids[48]; /* the end of each of its events */
    size_t ids_size;
    size_t added; /* how many of its open calls are in the queue */
    struct amounts episode_start;
    uint64_t count_at_episode_start; /* the queue's */
    uint64_t late_functions;         /* so far, not counting the calls that are inlined into them */
    uint64_t latest;                 /* the ticks of its last event */
    bool began_at_latest;
    uint64_t ended_at_latest; /* a bit for each name, by its number modulo 64 */
};

/* The text of a frame's events, up to the phase. */
struct event_start {
    const char *text;
    size_t size;
    uint64_t name_bit;
    char short_text[64]; /* the same if it fits: a copy of a fixed size is quicker */
};

/* A track, by its tid or by the stream that it was last in. */
struct track_alias {
    struct table_key key;
    uint32_t stack;
};

enum alias_sort { BY_TID, BY_LAST_STREAM };

struct timeline {
    const struct options *options;
    struct console *console;
    struct replay replay;
    int asked_axis; /* a measure, or -1 */
    enum measure axis;
    uint64_t origin; /* nanoseconds */
    bool has_begun, has_events, lacks_time;
    ARRAY(struct track) tracks;
    struct table aliases;
    uint32_t last_stack, last_stream;
    ARRAY(struct event_start) starts; /* by frame */
    struct arena arena;
    struct event_queue queue;
};

/* The text of a JSON string. NULL when memory runs out. */
static const char *escaped(struct timeline *timeline, const struct td_text *text)
{
    char *room = malloc(ESCAPED_SIZE(text->size));
    const char *kept =
        room ? arena_copy(&timeline->arena, room, (size_t)(put_escaped(room, text, FORMAT_JSONL) - room))
             : NULL;
    free(room);
    return kept;
}

/* False if nothing is to be written. */
static bool begin_output(struct timeline *timeline)
{
    if (timeline->has_begun)
        return !timeline->lacks_time;
    const struct options *options = timeline->options;
    bool is_timed = timeline->replay.is_timed;
    timeline->has_begun = true;
    timeline->axis = timeline->asked_axis >= 0 ? (enum measure)timeline->asked_axis
                     : is_timed                ? MEASURE_TIME
                                               : MEASURE_INSTRUCTIONS;
    timeline->lacks_time = !is_timed && (timeline->axis == MEASURE_TIME || options->min_call_is_time);
    if (timeline->lacks_time)
        return false;
    /* Viewers hold times as doubles, which have too few digits for a machine's whole uptime. */
    uint64_t seconds = timeline->replay.time / NANOSECONDS_IN_SECOND;
    if (timeline->axis == MEASURE_TIME) {
        timeline->origin = seconds * NANOSECONDS_IN_SECOND;
        console_print(
            timeline->console,
            "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"unit\":\"microseconds\",\"start_seconds\":%" PRIu64
            "}",
            seconds);
    } else {
        console_print(timeline->console, "{\"otherData\":{\"unit\":\"instructions\"}");
    }
    console_print(timeline->console, ",\"traceEvents\":[");
    return true;
}

/* `start` begins with the comma, which the first event does without. */
static inline void begin_event(struct timeline *timeline, const char *start, size_t size)
{
    console_append(timeline->console, start + !timeline->has_events, size - !timeline->has_events);
    timeline->has_events = true;
}

static inline uint64_t ticks_of(const struct timeline *timeline, const struct amounts *at)
{
    uint64_t value = at->of[timeline->axis], ticks;
    bool overflows =
        __builtin_mul_overflow(value - min_u64(value, timeline->origin),
                               timeline->axis == MEASURE_TIME ? TICKS_IN_UNIT / 1000 : TICKS_IN_UNIT, &ticks);
    return overflows ? UINT64_MAX : ticks;
}

static ALWAYS_INLINE char *put_ticks(char *out, uint64_t ticks)
{
    uint64_t fraction = ticks % TICKS_IN_UNIT;
    out = put_decimal(out, ticks / TICKS_IN_UNIT);
    if (!fraction)
        return out;
    put_eight_digits(out, fraction * 10);
    *out = '.';
    return out + (fraction % 1000 ? strlen(".000000") : strlen(".000"));
}

static bool set_alias(struct timeline *timeline, enum alias_sort sort, uint32_t number, uint32_t stack)
{
    struct track_alias *alias =
        table_find_or_add(&timeline->aliases, sizeof *alias, (struct table_key){sort, number});
    if (alias)
        alias->stack = stack;
    return alias;
}

static const struct track_alias *find_alias(const struct timeline *timeline, enum alias_sort sort,
                                            uint32_t number)
{
    return table_find(&timeline->aliases, sizeof(struct track_alias), (struct table_key){sort, number});
}

static bool is_thread(const struct owner *owner)
{
    return owner->known & TD_KNOWN_TID && owner->tid > 0 && !(owner->known & TD_KNOWN_GUEST);
}

static int32_t pid_of(const struct owner *owner)
{
    return !is_thread(owner) ? 0 : owner->known & TD_KNOWN_PID && owner->pid > 0 ? owner->pid : owner->tid;
}

/* A stack that is no thread's, or whose tid was used before, gets a made-up one. */
static bool begin_episode(void *context, struct call_stack *stack)
{
    struct timeline *timeline = context;
    while (timeline->tracks.count <= stack->number)
        if (!ARRAY_PUSH(timeline->tracks, (struct track){0}))
            return false;
    struct track *track = &timeline->tracks.items[stack->number];
    const struct owner *owner = &stack->owner;
    track->episode_start = stack->now;
    track->count_at_episode_start = timeline->queue.count;
    if (track->ids_size)
        return true;
    bool has_own_tid = is_thread(owner) && !find_alias(timeline, BY_TID, (uint32_t)owner->tid);
    track->pid = pid_of(owner);
    track->tid = has_own_tid ? owner->tid : FIRST_MADE_UP_TID + (int32_t)stack->number;
    char *end = put_signed(stpcpy(track->ids, ",\"pid\":"), track->pid);
    end = stpcpy(put_signed(stpcpy(end, ",\"tid\":"), track->tid), "}");
    track->ids_size = (size_t)(end - track->ids);
    return !is_thread(owner) || set_alias(timeline, BY_TID, (uint32_t)owner->tid, stack->number);
}

static bool spell_names(struct timeline *timeline)
{
    const struct call_frames *frames = &timeline->replay.frames;
    while (timeline->starts.count < frames->list.count) {
        const struct call_frame *frame = call_frames_at(frames, (uint32_t)timeline->starts.count);
        const char *file = frame->dso.data ? os_file_name(frame->dso.data) : "unknown";
        const char *name = escaped(timeline, &frame->name),
                   *binary = escaped(timeline, &(struct td_text){file, (uint32_t)strlen(file), 0});
        const char *start = name && binary ? arena_format(&timeline->arena,
                                                          ",\n{\"cat\":\"%s\",\"name\":\"%s\"", binary, name)
                                           : NULL;
        struct event_start kept = {
            .text = start, .size = start ? strlen(start) : 0, .name_bit = BIT(frame->namesake % 64)};
        if (!start)
            return false;
        memcpy(kept.short_text, start, min_u64(kept.size, sizeof kept.short_text));
        if (!ARRAY_PUSH(timeline->starts, kept))
            return false;
    }
    return true;
}

/* speedscope sorts begins and ends apart. At one time it takes the ends first, unless the next end and the
 * next begin have the same name. Where that would change their order, an event is put one tick later. */
static inline uint64_t keep_order(struct track *track, uint64_t ticks, bool begins, uint64_t name_bit)
{
    if (ticks <= track->latest) {
        bool is_ambiguous =
            begins ? !track->began_at_latest && track->ended_at_latest & name_bit : track->began_at_latest;
        ticks = add_saturating(track->latest, is_ambiguous);
    }
    track->ended_at_latest = (ticks == track->latest ? track->ended_at_latest : 0) | (begins ? 0 : name_bit);
    track->began_at_latest = begins;
    return track->latest = ticks;
}

static ALWAYS_INLINE void write_event(struct timeline *timeline, struct track_event event)
{
    static const char phases[2][sizeof ",\"ph\":\"B\",\"ts\":"] = {",\"ph\":\"E\",\"ts\":",
                                                                   ",\"ph\":\"B\",\"ts\":"};
    struct track *track = &timeline->tracks.items[event.track];
    const struct event_start *start = &timeline->starts.items[event.frame];
    bool is_short = start->size <= sizeof start->short_text && timeline->has_events;
    if (UNLIKELY(!is_short))
        begin_event(timeline, start->text, start->size);
    char *out = console_reserve(timeline->console);
    memcpy(out, start->short_text, sizeof start->short_text);
    out = mempcpy(out + (is_short ? start->size : 0), phases[event.begins], sizeof phases[0]);
    out = put_ticks(out - 1, keep_order(track, event.ticks, event.begins, start->name_bit));
    memcpy(out, track->ids, sizeof track->ids);
    console_commit(timeline->console, out + track->ids_size);
}

static bool write_events(void *context, const struct track_event *events, size_t count)
{
    struct timeline *timeline = context;
    for (size_t i = 0; i < count; i++)
        write_event(timeline, events[i]);
    return !console_stopped(timeline->console);
}

static inline struct track_event event_of(const struct timeline *timeline, const struct call_stack *stack,
                                          const struct open_call *call, bool begins)
{
    return (struct track_event){ticks_of(timeline, begins ? &call->start : &stack->now), call->frame,
                                stack->number & INT32_MAX, begins};
}

/* Adds the begins of the calls that have become long enough. */
static ALWAYS_INLINE bool catch_up(struct timeline *timeline, struct call_stack *stack)
{
    if (UNLIKELY(!timeline->queue.count) && !begin_output(timeline))
        return true;
    if (UNLIKELY(stack->number + 1 != timeline->last_stack || stack->owner.stream != timeline->last_stream)) {
        timeline->last_stack = stack->number + 1;
        timeline->last_stream = stack->owner.stream;
        if (!set_alias(timeline, BY_LAST_STREAM, stack->owner.stream, stack->number))
            return false;
    }
    struct track *track = &timeline->tracks.items[stack->number];
    enum measure measure = timeline->options->min_call_is_time ? MEASURE_TIME : MEASURE_INSTRUCTIONS;
    for (; track->added < stack->calls.count; track->added++) {
        const struct open_call *call = &stack->calls.items[track->added];
        if (stack->now.of[measure] - call->start.of[measure] < timeline->options->min_call)
            break;
        if (UNLIKELY(call->arrival == ARRIVAL_LATE))
            event_queue_insert(&timeline->queue, event_of(timeline, stack, call, true),
                               track->count_at_episode_start, track->late_functions);
        else
            event_queue_add(&timeline->queue, event_of(timeline, stack, call, true));
    }
    return true;
}

static bool enter(void *context, struct call_stack *stack, struct open_call *call)
{
    struct timeline *timeline = context;
    if (UNLIKELY(call->arrival == ARRIVAL_LATE)) {
        struct track *track = &timeline->tracks.items[stack->number];
        call->start = track->episode_start;
        track->late_functions += stack->calls.count == 1;
    }
    return catch_up(timeline, stack);
}

static bool leave(void *context, struct call_stack *stack, struct open_call *call)
{
    struct timeline *timeline = context;
    if (!catch_up(timeline, stack))
        return false;
    struct track *track = &timeline->tracks.items[stack->number];
    if (track->added == stack->calls.count) {
        event_queue_add(&timeline->queue, event_of(timeline, stack, call, false));
        track->added--;
    }
    return true;
}

/* A problem is marked on its thread's track, or else across all of them. Instructions are counted for each
 * track, so there it goes to the track that its stream last added to. */
static bool mark_problem(void *context, const struct owner *owner, bool is_gap, struct td_text text)
{
    struct timeline *timeline = context;
    if (!begin_output(timeline))
        return true;
    const struct track_alias *alias =
        is_thread(owner) ? find_alias(timeline, BY_TID, (uint32_t)owner->tid)
        : timeline->axis == MEASURE_INSTRUCTIONS && owner->known & TD_KNOWN_STREAM
            ? find_alias(timeline, BY_LAST_STREAM, owner->stream)
            : NULL;
    const struct track *track = alias ? &timeline->tracks.items[alias->stack] : NULL;
    struct amounts at = {
        {alias ? timeline->replay.stacks.items[alias->stack].now.of[MEASURE_INSTRUCTIONS] : 0,
         timeline->replay.time}};
    const char *sort = is_gap ? "gap" : "error";
    begin_event(timeline, ",", 1);
    console_print(timeline->console, "\n{\"cat\":\"%s\",\"name\":\"%s: ", sort, sort);
    char *out = put_escaped(console_reserve(timeline->console), &text, FORMAT_JSONL);
    console_commit(timeline->console,
                   put_ticks(stpcpy(out, "\",\"ph\":\"i\",\"ts\":"), ticks_of(timeline, &at)));
    console_print(timeline->console, ",\"s\":\"%c\",\"pid\":%" PRId32 ",\"tid\":%" PRId32,
                  track || is_thread(owner) ? 't' : 'g', track ? track->pid : pid_of(owner),
                  track              ? track->tid
                  : is_thread(owner) ? owner->tid
                                     : 0);
    if (owner->known & TD_KNOWN_CPU)
        console_print(timeline->console, ",\"args\":{\"cpu\":%" PRId32 "}", owner->cpu);
    console_print(timeline->console, "}");
    return true;
}

/* NULL when memory runs out. */
static const char *track_name(struct timeline *timeline, const struct owner *owner)
{
    struct arena *arena = &timeline->arena;
    if (is_thread(owner))
        return owner->comm ? escaped(timeline, owner->comm)
                           : arena_format(arena, "thread %" PRId32, owner->tid);
    const char *what = owner->known & TD_KNOWN_GUEST ? "guest"
                       : owner->known & TD_KNOWN_TID ? "idle"
                                                     : "unknown thread";
    return owner->known & TD_KNOWN_CPU ? arena_format(arena, "%s on CPU %" PRId32, what, owner->cpu) : what;
}

static void write_name(struct timeline *timeline, const char *sort, const char *name,
                       const struct track *track)
{
    begin_event(timeline, ",", 1);
    console_print(timeline->console, "\n{\"name\":\"%s_name\",\"ph\":\"M\",\"args\":{\"name\":\"", sort);
    console_append(timeline->console, name, strlen(name));
    console_print(timeline->console, "%s\"}%s",
                  timeline->axis == MEASURE_TIME || *sort == 'p' ? "" : ", in instructions", track->ids);
}

/* Threads are named last, as they may have changed their names on the way. */
static bool end(void *report, struct td_reader *reader)
{
    (void)reader;
    struct timeline *timeline = report;
    if (!replay_finish(&timeline->replay))
        return false;
    if (!begin_output(timeline))
        return true;
    if (!spell_names(timeline))
        return false;
    event_queue_play(&timeline->queue, write_events, timeline);
    ARRAY_EACH (track, timeline->tracks) {
        const char *name =
            track_name(timeline, &timeline->replay.stacks.items[track - timeline->tracks.items].owner);
        if (!name)
            return false;
        if (track->ids_size)
            write_name(timeline, "thread", name, track);
        if (track->ids_size && track->pid == track->tid)
            write_name(timeline, "process", name, track);
    }
    console_print(timeline->console, "\n]}\n");
    return true;
}

static void *create(const struct options *options)
{
    int axis = options->weight ? choose("weight", options->weight, measure_names, MEASURE_COUNT) : -1;
    if (options->weight && axis < 0)
        return NULL;
    struct timeline *timeline = calloc(1, sizeof *timeline);
    if (!timeline) {
        complain("out of memory");
        return NULL;
    }
    timeline->options = options;
    timeline->asked_axis = axis;
    timeline->replay.listener =
        (struct call_listener){timeline, NULL, begin_episode, enter, leave, mark_problem};
    return timeline;
}

static void give_console(void *report, struct console *console)
{
    ((struct timeline *)report)->console = console;
}

static bool begin(void *report, struct td_reader *reader, struct td_selection *selection,
                  struct td_sink *sink)
{
    return replay_begin(&((struct timeline *)report)->replay, "--timeline", reader, selection, sink);
}

static enum exit_status print(void *report, const struct basis *basis, struct console *console)
{
    (void)console;
    const struct timeline *timeline = report;
    basis_print_text(basis, NULL, false);
    if (timeline->lacks_time)
        complain("the trace has no time: leave out --weight time, and give --min-call in instructions");
    else if (timeline->queue.error)
        complain("cannot keep the timeline in a temporary file: %s; set TMPDIR, or give --min-call",
                 strerror(timeline->queue.error));
    else if (!timeline->tracks.count)
        complain("the timeline is empty: no calls were decoded, or none in that slice; --check says more");
    return timeline->lacks_time || timeline->queue.error ? EXIT_FAILED : EXIT_WHOLE;
}

static void destroy(void *report)
{
    struct timeline *timeline = report;
    replay_free(&timeline->replay);
    free(timeline->tracks.items);
    free(timeline->starts.items);
    table_free(&timeline->aliases);
    arena_free(&timeline->arena);
    event_queue_free(&timeline->queue);
    free(timeline);
}

const struct report timeline_report = {
    .create = create,
    .give_console = give_console,
    .begin = begin,
    .end = end,
    .print = print,
    .destroy = destroy,
    .kinds = (const struct td_kind *const[]){NULL},
};
