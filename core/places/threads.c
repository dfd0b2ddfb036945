#include "core/places/threads.h"

#include "base/sort.h"
#include "core/perf/sample.h"

enum { TRACEPOINT_PMU = 2, USUAL_NEXT_PID_OFFSET = 56 };

/* From this time on, a CPU runs this thread, or a tid belongs to this process. */
struct thread_change {
    uint64_t time, file_offset;
    int32_t pid, tid;
    uint32_t record_type;
    union {
        uint32_t order;    /* in which they were added, until they are sorted */
        uint32_t duration; /* after that: from a CPU's switch-out record to the switch-in record, or 0 */
    };
};

/* From this time on, a thread has this name. */
struct naming {
    uint64_t time, order;
    int32_t tid, parent; /* without a name, a new thread takes its parent's */
    const struct td_text *name;
};

struct departure {
    uint64_t time;
};

/* Of one CPU or one tid. */
struct history {
    struct table_key key;
    ARRAY(struct thread_change) changes;
    struct thread_change before;        /* who left a CPU at its earliest switch, if record_type is set */
    ARRAY(struct departure) departures; /* of a CPU: the switches to a thread that is not traced */
    ARRAY(struct naming) namings;       /* of a tid */
    uint64_t last_time;                 /* of the change or departure that was last added */
    bool is_out_of_order;
    bool has_switched; /* onto a CPU or off one */
    bool is_recorded;  /* a record is its own, and not a CPU's */
};

static struct table_key key_of(int32_t id)
{
    return (struct table_key){(uint32_t)id, 0};
}

/* Moves past the next `text`. */
static bool skip_past(struct cursor *cursor, const char *text)
{
    const uint8_t *found = cursor->left ? memmem(cursor->next, cursor->left, text, strlen(text)) : NULL;
    return found && cursor_take(cursor, (size_t)(found - cursor->next) + strlen(text));
}

static uint64_t take_decimal(struct cursor *cursor)
{
    uint64_t value = 0;
    for (uint8_t digit; (digit = (uint8_t)(cursor_u8(cursor) - '0')) < 10;)
        value = value * 10 + digit;
    return value;
}

void threads_init(struct threads *threads, const struct recording *recording)
{
    const struct event *traced = recording->trace.trace_event;
    *threads = (struct threads){.next_pid_offset = USUAL_NEXT_PID_OFFSET,
                                .has_times = records_have_times(recording),
                                .traces_idle = !traced || !(traced->flags & EVENT_EXCLUDE_KERNEL)};
    struct cursor formats = recording->perf.features[FEATURE_TRACING_DATA];
    bool described = skip_past(&formats, "name: sched_switch\nID: ");
    uint64_t id = take_decimal(&formats);
    if (described && skip_past(&formats, " next_pid;") && skip_past(&formats, "offset:"))
        threads->next_pid_offset = take_decimal(&formats);
    ARRAY_EACH (event, recording->perf.events) {
        bool named = event->name && !strcmp(event->name, "sched:sched_switch");
        if (event->type == TRACEPOINT_PMU && (named || (described && event->config[0] == id)))
            threads->sched_switch = event;
    }
}

static struct thread_change change_of(const struct threads *threads, const struct record *record, int32_t pid,
                                      int32_t tid)
{
    return (struct thread_change){
        record_time(threads, record), record->file_offset, pid, tid, record->type, {0}};
}

static void note_time(struct history *history, uint64_t time)
{
    history->is_out_of_order |= time < history->last_time;
    history->last_time = time;
}

static ALWAYS_INLINE bool add_change(struct history *history, const struct thread_change *change)
{
    note_time(history, change->time);
    struct thread_change added = *change;
    added.order = (uint32_t)history->changes.count;
    return ARRAY_PUSH(history->changes, added);
}

static ALWAYS_INLINE bool add_member(struct threads *threads, const struct thread_change *change,
                                     bool is_switch)
{
    if (change->pid < 0 || change->tid < 0)
        return true;
    struct history *history = table_find_or_add(&threads->by_tid, sizeof *history, key_of(change->tid));
    if (!history)
        return false;
    history->has_switched |= is_switch;
    history->is_recorded |=
        change->record_type != RECORD_SWITCH_CPU_WIDE && change->record_type != RECORD_SAMPLE;
    const struct thread_change *last = ARRAY_LAST(history->changes);
    bool is_known =
        last && change->record_type != RECORD_FORK && last->pid == change->pid && last->time <= change->time;
    return is_known || add_change(history, change);
}

/* One of the two may be NULL. */
static ALWAYS_INLINE bool add_switch(struct threads *threads, const struct record *record,
                                     const struct thread_change *leaving, const struct thread_change *coming)
{
    if ((leaving && !add_member(threads, leaving, true)) || (coming && !add_member(threads, coming, true)))
        return false;
    if (!(record->context.known & TD_KNOWN_CPU))
        return true;
    struct history *history =
        table_find_or_add(&threads->by_cpu, sizeof *history, key_of(record->context.cpu));
    if (!history)
        return false;
    if (leaving && (!history->before.record_type || leaving->time < history->before.time))
        history->before = *leaving;
    threads->has_switches |= record->type != RECORD_ITRACE_START;
    if (coming)
        return add_change(history, coming);
    note_time(history, leaving->time);
    return ARRAY_PUSH(history->departures, (struct departure){leaving->time});
}

/* `body` is what follows the tid in a COMM or FORK record. */
static bool add_naming(struct threads *threads, const struct record *record, int32_t tid, struct cursor body)
{
    struct naming naming = {record_time(threads, record), threads->namings.count, tid, NO_THREAD, NULL};
    if (record->type == RECORD_FORK) {
        naming.parent = cursor_i32(&body);
    } else {
        struct string name = cursor_padded_string(&body, body.left);
        struct td_text text = td_text_make(name.data, name.size);
        if (!(naming.name = arena_text(&threads->names, &text)))
            return false;
    }
    return tid < 0 || body.overrun || ARRAY_PUSH(threads->namings, naming);
}

bool threads_take_record(struct threads *threads, const struct record *record)
{
    const struct td_context *context = &record->context;
    struct thread_change own =
        change_of(threads, record, context->known & TD_KNOWN_PID ? context->pid : NO_THREAD,
                  context->known & TD_KNOWN_TID ? context->tid : NO_THREAD);
    struct thread_change named = change_of(threads, record, NO_THREAD, NO_THREAD);
    struct cursor body = record->body;
    struct sample sample;
    bool is_out = record->misc & MISC_SWITCH_OUT;

    switch (record->type) {
    case RECORD_SWITCH:
        /* The next thread is not traced, and the last of this one's trace comes after the record. */
        return add_switch(threads, record, is_out ? &own : NULL, is_out ? NULL : &own);
    case RECORD_SAMPLE:
        if (record->event != threads->sched_switch || !sample_split(record, &sample))
            return true;
        body = sample.parts[SAMPLE_RAW];
        cursor_take(&body, threads->next_pid_offset);
        named.tid = cursor_i32(&body);
        return body.overrun || add_switch(threads, record, &own, &named);
    case RECORD_MMAP:
    case RECORD_MMAP2:
    case RECORD_COMM:
    case RECORD_FORK:
    case RECORD_EXIT:
    case RECORD_ITRACE_START:
    case RECORD_SWITCH_CPU_WIDE:
        break;
    default:
        return true;
    }

    named.pid = cursor_i32(&body);
    if (record->type == RECORD_FORK || record->type == RECORD_EXIT)
        cursor_take(&body, 4);
    named.tid = cursor_i32(&body);
    if (body.overrun)
        return true;
    if (record->type == RECORD_ITRACE_START)
        return add_switch(threads, record, NULL, &named);
    if (record->type == RECORD_SWITCH_CPU_WIDE)
        return add_switch(threads, record, is_out ? &own : &named, is_out ? &named : &own);
    if ((record->type == RECORD_COMM || record->type == RECORD_FORK) &&
        !add_naming(threads, record, named.tid, body))
        return false;
    struct thread_change leader = change_of(threads, record, named.pid, named.pid);
    return add_member(threads, &named, false) && add_member(threads, &leader, false);
}

static int compare_changes(const void *left, const void *right)
{
    const struct thread_change *a = left, *b = right;
    return a->time != b->time ? compare_u64(a->time, b->time) : compare_u64(a->order, b->order);
}

static void complete_change(const struct threads *threads, struct thread_change *change)
{
    if (change->tid < 0)
        change->pid = change->tid = NO_THREAD;
    else if (change->pid < 0)
        change->pid = threads_with_tid(threads, change->tid, change->time).pid;
}

static int32_t find_only_process(const struct threads *threads)
{
    int32_t pid = NO_THREAD;
    TABLE_EACH (struct history, history, threads->by_tid) {
        ARRAY_EACH (change, history->changes) {
            if (pid != NO_THREAD && pid != change->pid)
                return NO_THREAD;
            pid = change->pid;
        }
    }
    return pid;
}

static int compare_namings(const void *left, const void *right)
{
    const struct naming *a = left, *b = right;
    return a->time != b->time ? compare_u64(a->time, b->time) : compare_u64(a->order, b->order);
}

/* A CPU's records are nearly always in order already. */
static void sort_history(struct history *history)
{
    if (!history->is_out_of_order)
        return;
    ARRAY_SORT(history->changes, compare_changes);
    ARRAY_SORT(history->departures, compare_leading_keys);
}

static const struct history *history_of(const struct table *table, int32_t id)
{
    static const struct history empty;
    const struct history *history = table_find(table, sizeof *history, key_of(id));
    return history ? history : &empty;
}

/* Whether a thread was switched out at a time above `after`, up to `latest`. */
static bool has_departure(const struct history *history, uint64_t after, uint64_t latest)
{
    return ARRAY_RANK(history->departures, time, after) < ARRAY_RANK(history->departures, time, latest);
}

static bool name_threads(struct threads *threads)
{
    ARRAY_SORT(threads->namings, compare_namings);
    ARRAY_EACH (naming, threads->namings) {
        const struct naming *inherited = ARRAY_LAST(history_of(&threads->by_tid, naming->parent)->namings);
        if (inherited)
            naming->name = inherited->name;
        struct history *history = table_find_or_add(&threads->by_tid, sizeof *history, key_of(naming->tid));
        if (!history || !ARRAY_PUSH(history->namings, *naming))
            return false;
    }
    threads->namings.count = 0;
    return true;
}

bool threads_finish(struct threads *threads)
{
    threads->only_process = find_only_process(threads);
    TABLE_EACH (struct history, history, threads->by_tid)
        sort_history(history);
    TABLE_EACH (struct history, history, threads->by_cpu) {
        sort_history(history);
        complete_change(threads, &history->before);
        if (history->changes.count && history->changes.items[0].time < history->before.time)
            history->before.record_type = 0;
        size_t kept = 0;
        ARRAY_EACH (change, history->changes) {
            complete_change(threads, change);
            change->duration = 0;
            struct thread_change *last = kept ? &history->changes.items[kept - 1] : NULL;
            if (!last || last->tid != change->tid || last->pid != change->pid ||
                has_departure(history, last->time, change->time))
                history->changes.items[kept++] = *change;
            else if (last->record_type == RECORD_SWITCH_CPU_WIDE &&
                     change->record_type == last->record_type && !last->duration &&
                     change->time - last->time <= UINT32_MAX)
                last->duration = (uint32_t)(change->time - last->time);
        }
        history->changes.count = kept;
    }
    return name_threads(threads);
}

static void free_histories(struct table *table)
{
    TABLE_EACH (struct history, history, *table) {
        free(history->changes.items);
        free(history->departures.items);
        free(history->namings.items);
    }
    table_free(table);
}

void threads_free(struct threads *threads)
{
    free_histories(&threads->by_cpu);
    free_histories(&threads->by_tid);
    free(threads->namings.items);
    arena_free(&threads->names);
}

/* What holds after `rank` changes. `earliest` stands for the time before the first, unless it is NULL. */
static struct thread_interval interval_after(const struct history *history,
                                             const struct thread_change *earliest, size_t rank)
{
    struct thread_interval interval = {.pid = NO_THREAD, .tid = NO_THREAD, .file_offset = TD_NO_OFFSET};
    const struct thread_change *change = rank ? &history->changes.items[rank - 1] : earliest;
    if (change)
        interval = (struct thread_interval){.pid = change->pid,
                                            .tid = change->tid,
                                            .from = rank ? change->time : 0,
                                            .record_type = change->record_type,
                                            .file_offset = change->file_offset};
    interval.until =
        history->changes.items && rank < history->changes.count ? history->changes.items[rank].time : NO_TIME;
    return interval;
}

/* Trace moves forward in time, so the last answer's `rank` is mostly a step or two short of the next. */
static struct thread_interval cpu_interval_at(const struct history *history, uint64_t time, size_t *rank)
{
    enum { NEAR = 4 };
    const struct thread_change *changes = history->changes.items;
    if (*rank + NEAR < history->changes.count && changes[*rank].time <= time &&
        time < changes[*rank + NEAR].time)
        while (changes[*rank].time <= time)
            ++*rank;
    else
        *rank = ARRAY_RANK(history->changes, time, time);
    return interval_after(history, history->before.record_type ? &history->before : NULL, *rank);
}

struct thread_interval threads_on_cpu_between(const struct threads *threads, int32_t cpu, uint64_t earliest,
                                              uint64_t latest, size_t *bookmark)
{
    const struct history *history = history_of(&threads->by_cpu, cpu);
    struct thread_interval shared = cpu_interval_at(history, earliest, bookmark);
    /* The AUX record that ends a thread's trace comes just after its switch out, and opens the next span. */
    bool is_empty = shared.until <= latest && has_departure(history, shared.from, earliest);
    while (shared.until <= latest) {
        struct thread_interval next = cpu_interval_at(history, shared.until, bookmark);
        is_empty |= shared.pid == NO_THREAD || (!shared.pid && !threads->traces_idle);
        if (is_empty) {
            shared = next;
            is_empty = false;
            continue;
        }
        shared.until = next.until;
        if (next.pid == NO_THREAD || (!next.pid && !threads->traces_idle) || next.tid == shared.tid)
            continue;
        shared.tid = NO_THREAD;
        if (next.pid != shared.pid) {
            shared.pid = NO_THREAD;
            shared.is_mixed = true;
            break;
        }
    }
    return shared;
}

uint64_t threads_switch_end(const struct threads *threads, int32_t cpu, uint64_t time)
{
    const struct history *history = history_of(&threads->by_cpu, cpu);
    size_t rank = ARRAY_RANK(history->changes, time, time);
    return rank ? history->changes.items[rank - 1].time + history->changes.items[rank - 1].duration : 0;
}

bool threads_next_traced(const struct threads *threads, size_t *position, int32_t *tid)
{
    while (*position < threads->by_tid.count) {
        const struct history *history = (const struct history *)threads->by_tid.entries + (*position)++;
        *tid = (int32_t)history->key.a;
        if (*tid && history->is_recorded && (history->has_switched || !threads->has_switches))
            return true;
    }
    return false;
}

struct thread_interval threads_with_tid(const struct threads *threads, int32_t tid, uint64_t time)
{
    static const struct thread_change idle = {.file_offset = TD_NO_OFFSET};
    const struct history *history = history_of(&threads->by_tid, tid);
    const struct thread_change *earliest = history->changes.count ? history->changes.items
                                           : tid                  ? NULL
                                                                  : &idle;
    struct thread_interval interval =
        interval_after(history, earliest, ARRAY_RANK(history->changes, time, time));
    interval.is_unborn = interval.record_type == RECORD_FORK && time < history->changes.items[0].time;
    size_t rank = ARRAY_RANK(history->namings, time, time);
    if (rank) {
        interval.name = history->namings.items[rank - 1].name;
        interval.from = max_u64(interval.from, history->namings.items[rank - 1].time);
    }
    if (rank < history->namings.count)
        interval.until = min_u64(interval.until, history->namings.items[rank].time);
    return interval;
}
