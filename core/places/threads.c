#include "core/places/threads.h"

#include "core/perf/sample.h"

enum { TRACEPOINT_PMU = 2, USUAL_NEXT_PID_OFFSET = 56 };

struct turn {
    uint64_t time, file_offset;
    int32_t pid, tid;
    uint32_t record_type, order;
};

/* Of one CPU or one tid. */
struct timeline {
    struct table_key key;
    ARRAY(struct turn) turns;
    struct turn before; /* who left a CPU at its earliest switch, if record_type is set */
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
    *threads = (struct threads){.next_pid_offset = USUAL_NEXT_PID_OFFSET};
    struct cursor formats = recording->features[FEATURE_TRACING_DATA];
    bool described = skip_past(&formats, "name: sched_switch\nID: ");
    uint64_t id = take_decimal(&formats);
    if (described && skip_past(&formats, " next_pid;") && skip_past(&formats, "offset:"))
        threads->next_pid_offset = take_decimal(&formats);
    ARRAY_EACH (event, recording->events) {
        bool named = event->name && !strcmp(event->name, "sched:sched_switch");
        if (event->type == TRACEPOINT_PMU && (named || (described && event->config[0] == id)))
            threads->sched_switch = event;
    }
}

static struct turn turn_of(const struct record *record, int32_t pid, int32_t tid)
{
    return (struct turn){record_time(record), record->file_offset, pid, tid, record->type, 0};
}

static bool add_turn(struct timeline *line, struct turn turn)
{
    turn.order = (uint32_t)line->turns.count;
    return ARRAY_PUSH(line->turns, turn);
}

static bool add_member(struct threads *threads, struct turn turn)
{
    if (turn.pid < 0 || turn.tid < 0)
        return true;
    struct timeline *line = table_find_or_add(&threads->by_tid, sizeof *line, key_of(turn.tid));
    if (!line)
        return false;
    if (!line->turns.count || turn.record_type == RECORD_FORK)
        return add_turn(line, turn);
    const struct turn *last = &line->turns.items[line->turns.count - 1];
    return (last->pid == turn.pid && last->time <= turn.time) || add_turn(line, turn);
}

/* Either may be NULL. */
static bool add_switch(struct threads *threads, const struct record *record, const struct turn *leaving,
                       const struct turn *coming)
{
    if ((leaving && !add_member(threads, *leaving)) || (coming && !add_member(threads, *coming)))
        return false;
    if (!(record->context.known & TD_KNOWN_CPU))
        return true;
    struct timeline *line = table_find_or_add(&threads->by_cpu, sizeof *line, key_of(record->context.cpu));
    if (!line)
        return false;
    if (leaving && (!line->before.record_type || leaving->time < line->before.time))
        line->before = *leaving;
    return !coming || add_turn(line, *coming);
}

bool threads_take_record(struct threads *threads, const struct record *record)
{
    const struct td_context *context = &record->context;
    struct turn own = turn_of(record, context->known & TD_KNOWN_PID ? context->pid : NO_THREAD,
                              context->known & TD_KNOWN_TID ? context->tid : NO_THREAD);
    struct turn named = turn_of(record, NO_THREAD, NO_THREAD);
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
    return add_member(threads, named) && add_member(threads, turn_of(record, named.pid, named.pid));
}

static int compare_turns(const void *left, const void *right)
{
    const struct turn *a = left, *b = right;
    return a->time != b->time ? compare_u64(a->time, b->time) : compare_u64(a->order, b->order);
}

static void complete_turn(const struct threads *threads, struct turn *turn)
{
    if (turn->tid < 0)
        turn->pid = turn->tid = NO_THREAD;
    else if (turn->pid < 0)
        turn->pid = threads_with_tid(threads, turn->tid, turn->time).pid;
}

static int32_t find_only_process(const struct threads *threads)
{
    int32_t pid = NO_THREAD;
    TABLE_EACH (struct timeline, line, threads->by_tid) {
        ARRAY_EACH (turn, line->turns) {
            if (pid != NO_THREAD && pid != turn->pid)
                return NO_THREAD;
            pid = turn->pid;
        }
    }
    return pid;
}

void threads_finish(struct threads *threads)
{
    threads->only_process = find_only_process(threads);
    TABLE_EACH (struct timeline, line, threads->by_tid)
        ARRAY_SORT(line->turns, compare_turns);
    TABLE_EACH (struct timeline, line, threads->by_cpu) {
        ARRAY_SORT(line->turns, compare_turns);
        complete_turn(threads, &line->before);
        if (line->turns.count && line->turns.items[0].time < line->before.time)
            line->before.record_type = 0;
        size_t kept = 0;
        ARRAY_EACH (turn, line->turns) {
            complete_turn(threads, turn);
            const struct turn *last = kept ? &line->turns.items[kept - 1] : NULL;
            if (!last || last->tid != turn->tid || last->pid != turn->pid)
                line->turns.items[kept++] = *turn;
        }
        line->turns.count = kept;
    }
}

static void free_timelines(struct table *table)
{
    TABLE_EACH (struct timeline, line, *table)
        free(line->turns.items);
    table_free(table);
}

void threads_free(struct threads *threads)
{
    free_timelines(&threads->by_cpu);
    free_timelines(&threads->by_tid);
}

/* `earliest` stands for the time before the first turn, unless it is NULL. */
static struct tenancy tenancy_at(const struct timeline *line, const struct turn *earliest, uint64_t time)
{
    struct tenancy tenancy = {NO_THREAD, NO_THREAD, 0, NO_TIME, 0, TD_NO_OFFSET};
    size_t rank = ARRAY_RANK(line->turns, time, time);
    const struct turn *turn = rank ? &line->turns.items[rank - 1] : earliest;
    if (turn)
        tenancy = (struct tenancy){turn->pid, turn->tid,         rank ? turn->time : 0,
                                   NO_TIME,   turn->record_type, turn->file_offset};
    if (line->turns.items && rank < line->turns.count)
        tenancy.until = line->turns.items[rank].time;
    return tenancy;
}

static const struct timeline *timeline_of(const struct table *table, int32_t id)
{
    static const struct timeline empty;
    const struct timeline *line = table_find(table, sizeof *line, key_of(id));
    return line ? line : &empty;
}

struct tenancy threads_on_cpu(const struct threads *threads, int32_t cpu, uint64_t time)
{
    const struct timeline *line = timeline_of(&threads->by_cpu, cpu);
    return tenancy_at(line, line->before.record_type ? &line->before : NULL, time);
}

struct tenancy threads_with_tid(const struct threads *threads, int32_t tid, uint64_t time)
{
    static const struct turn idle = {.file_offset = TD_NO_OFFSET};
    const struct timeline *line = timeline_of(&threads->by_tid, tid);
    return tenancy_at(line, line->turns.count ? line->turns.items : tid ? NULL : &idle, time);
}
