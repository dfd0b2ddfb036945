#include "core/calls/calls.h"
#include "core/calls/backtraces.h"
#include "core/calls/blind_spots.h"
#include "core/calls/crossing_rules.h"
#include "core/execution/tracker.h"
#include "core/places/machine_map.h"

/* A stack, and what is known of when and where it last ran. */
struct thread_stack {
    struct stack stack;          /* first, so that the rules' callbacks find the rest */
    struct source_state *source; /* on which it last ran */
    struct bookmark_in_log last_seen;
    struct last_insn last_insn;
    uint64_t last_offset;
    uint64_t closed_spots; /* the blind spots' count when it last ran */
    bool can_move;         /* it is a thread's, and not a source's */
    bool is_anonymous;     /* it stands for threads that nothing tells apart */
    bool is_doubtful;      /* it is to be given up before it next runs */
};

struct source_state {
    struct thread_stack *running;
    struct stream_losses *losses;
    size_t losses_passed;
    uint64_t last_key;
    bool is_broken; /* trace was lost, which may have been that of the next thread too */
};

/* The offsets at which all of a stream's sources lost trace. */
struct stream_losses {
    ARRAY(uint64_t) offsets;
};

struct entry {
    struct table_key key;
    void *state;
};

enum { RECENT_SOURCES = 256 };

struct calls {
    const struct view *view;
    struct log *log;
    struct stack_room room;
    struct rules rules;
    struct blind_spots spots;
    struct backtraces backtraces;
    struct table stacks, sources, losses;
    struct arena arena;
    struct entry recent_sources[RECENT_SOURCES];
    const struct thread_stack *arriving;   /* that of the span in hand */
    struct td_full_context context_before; /* with the next, what it had when it last ran */
    uint64_t time_before;
    uint64_t count_on_arrival;          /* the log's, so that it shows whether that has logged anything yet */
    const struct thread_stack *in_hand; /* set once the span in hand has changed or run its stack */
};

/* NULL when memory runs out. */
static void *find_or_add(struct calls *calls, struct table *table, struct table_key key, size_t size)
{
    struct entry *entry = table_find_or_add(table, sizeof *entry, key);
    if (entry && !entry->state)
        entry->state = arena_alloc(&calls->arena, size);
    calls->log->is_exhausted |= !entry || !entry->state;
    return entry ? entry->state : NULL;
}

static struct table_key key_of_source(const struct calls *calls, const struct td_context *context)
{
    bool has_id = calls->view->recording->trace.mixes_sources && context->known & TD_KNOWN_ID;
    return (struct table_key){context->stream, has_id ? context->id + 1 : 0};
}

static struct stream_losses *losses_of(struct calls *calls, const struct td_context *context)
{
    return find_or_add(calls, &calls->losses, (struct table_key){context->stream, 0},
                       sizeof(struct stream_losses));
}

static ALWAYS_INLINE struct source_state *source_of(struct calls *calls, const struct td_context *context)
{
    struct table_key key = key_of_source(calls, context);
    struct entry *recent = &calls->recent_sources[(key.a + key.b) % RECENT_SOURCES];
    if (LIKELY(recent->state && recent->key.a == key.a && recent->key.b == key.b))
        return recent->state;
    struct source_state *source = find_or_add(calls, &calls->sources, key, sizeof *source);
    if (source && !source->losses)
        source->losses = losses_of(calls, context);
    *recent = (struct entry){key, source && source->losses ? source : NULL};
    return recent->state;
}

static struct table_key key_of_thread(int32_t tid)
{
    return (struct table_key){(uint32_t)tid, 0};
}

static struct thread_stack *stack_of(struct calls *calls, const struct td_context *context)
{
    enum { OF_CPU = 1, OF_SOURCE, IN_GUEST = 4, SORT_BITS = 3 };
    bool has_tid = context->known & TD_KNOWN_TID;
    struct table_key key = key_of_thread(context->tid), source = key_of_source(calls, context);
    if (!has_tid || !context->tid) {
        key.a =
            (has_tid ? BIT(32) : 0) | (context->known & TD_KNOWN_PID ? (uint32_t)context->pid : UINT32_MAX);
        key.b = context->known & TD_KNOWN_CPU ? (uint64_t)(uint32_t)context->cpu << SORT_BITS | OF_CPU
                                              : (source.a << 16 | source.b) << SORT_BITS | OF_SOURCE;
    }
    key.b |= context->known & TD_KNOWN_GUEST ? IN_GUEST : 0;
    struct thread_stack *thread = find_or_add(calls, &calls->stacks, key, sizeof *thread);
    if (thread && !thread->stack.room) {
        thread->stack = (struct stack){.room = &calls->room, .shown.stack = calls->stacks.count - 1};
        thread->can_move = has_tid && context->tid;
        thread->is_anonymous = !has_tid && calls->view->machine->threads.by_tid.count > 1;
    }
    return thread;
}

/* Leaves frames with the time, and at the place in the log, at which their stack last ran. */
static void close_frames(struct calls *calls, struct thread_stack *thread, size_t index,
                         enum td_call_kind kind)
{
    struct stack *stack = &thread->stack;
    stack->has_absent_exception = false;
    if (index >= stack->frames.count)
        return;
    struct td_full_context context = stack->shown.context;
    uint64_t time = stack->time, offset = stack->offset;
    stack->offset = thread->last_offset;
    if (thread != calls->in_hand &&
        (thread != calls->arriving || calls->log->count == calls->count_on_arrival)) {
        if (thread == calls->arriving) {
            stack->shown.context = calls->context_before;
            stack->time = calls->time_before;
        }
        if (calls->room.logs_calls && log_holds(calls->log, &thread->last_seen)) {
            stack->closing_page = thread->last_seen.page;
            stack->closing_insertion = log_begin_insertion(calls->log, &thread->last_seen, false);
        }
    }
    struct event_context published = calls->log->context;
    stack_publish(stack);
    stack_pop(stack, index, kind);
    stack->closing_page = NULL;
    stack->shown.context = context;
    stack->time = time;
    stack->offset = offset;
    calls->log->context = published;
    calls->log->has_context = false;
}

static void lose_frames(void *context, struct stack *stack, size_t index)
{
    stack->follows_loss |= !index && stack->frames.count;
    close_frames(context, (struct thread_stack *)stack, index, TD_CALL_LOST);
}

/* A backtrace at the end still wants the frames, if the thread never runs again. */
static void doubt(struct calls *calls, struct thread_stack *thread)
{
    thread->is_doubtful = true;
    if (!calls->backtraces.is_wanted)
        lose_frames(calls, &thread->stack, 0);
}

static void doubt_thread(void *context, int32_t tid)
{
    struct calls *calls = context;
    const struct entry *entry = table_find(&calls->stacks, sizeof *entry, key_of_thread(tid));
    if (entry && entry->state)
        ((struct thread_stack *)entry->state)->is_doubtful = true;
}

static void report_interruption(void *context, const struct stack *stack,
                                const struct interruption *interruption, const struct location *handler)
{
    backtrace_at_interruption(&((struct calls *)context)->backtraces, stack, interruption, handler);
}

struct calls *calls_create(const struct view *view, struct log *log, struct first_callers *first_callers)
{
    struct calls *calls = calloc(1, sizeof *calls);
    if (!calls)
        return NULL;
    const struct selection *selection = view->selection;
    calls->view = view;
    calls->log = log;
    calls->room = (struct stack_room){.log = log,
                                      .first_callers = first_callers,
                                      .logs_calls = selection->levels & TD_LEVEL_CALL &&
                                                    (!first_callers || first_callers->is_complete)};
    calls->backtraces = backtraces_for(selection, log);
    calls->rules = (struct rules){
        view->recording->trace.hides_returns, view->recording->container != CONTAINER_DIRECTORY,
        calls->backtraces.is_wanted ? report_interruption : NULL, lose_frames, calls};
    log->held_items = calls->room.logs_calls ? HELD_ITEMS : 0;
    if (blind_spots_init(&calls->spots, view, doubt_thread, calls))
        return calls;
    calls_free(calls);
    return NULL;
}

void calls_free(struct calls *calls)
{
    if (!calls)
        return;
    TABLE_EACH (struct entry, entry, calls->stacks)
        if (entry->state)
            stack_free(entry->state);
    TABLE_EACH (struct entry, entry, calls->losses)
        if (entry->state)
            free(((struct stream_losses *)entry->state)->offsets.items);
    table_free(&calls->room.processes);
    table_free(&calls->stacks);
    table_free(&calls->sources);
    table_free(&calls->losses);
    arena_free(&calls->arena);
    free(calls->spots.open.items);
    free(calls);
}

static void break_source(struct calls *calls, struct source_state *source)
{
    if (source->running && source->running->source == source)
        doubt(calls, source->running);
    source->is_broken = true;
}

/* A source's hardware overflows only for a moment, but any other gap can be long enough for threads to come
 * and go. After an error, trace is lost up to the next sync point. That is seldom so long, and is a blind
 * spot only if switch records can tell which threads ran in it. */
static void take_loss(struct calls *calls, const struct tape *tape, const struct span *span,
                      const struct td_item *item)
{
    const struct td_context *context = &span->context.context;
    const struct stream *stream = tape->stream;
    bool is_gap = item->kind->level == TD_LEVEL_GAP;
    bool is_long =
        (is_gap ? item->values[TD_GAP_CAUSE].number != TD_GAP_OVERFLOW : calls->spots.switches != NULL) &&
        !(stream->info.context.known & TD_KNOWN_TID);
    if (calls->view->recording->trace.mixes_sources && !(context->known & TD_KNOWN_ID)) {
        struct stream_losses *losses = losses_of(calls, context);
        calls->log->is_exhausted |= !losses || !ARRAY_PUSH(losses->offsets, item->offset);
        calls->spots.closed_count += is_long && is_gap;
        return;
    }
    struct source_state *source = source_of(calls, context);
    if (!source)
        return;
    break_source(calls, source);
    if (!is_long || !(context->known & TD_KNOWN_CPU))
        return;
    struct blind_spot spot = {
        context->cpu, source->last_key,
        item->offset < stream->info.bytes ? stream_time_bounds(stream, item->offset).latest : NO_TIME, 0};
    if (!calls->view->recording->trace.timed && calls->view->recording->trace.has_timestamps)
        spot.latest_end = NO_TIME; /* keys are in ticks */
    calls->log->is_exhausted |= !blind_spots_open(&calls->spots, spot);
}

/* A span on its way through its stack. */
struct visit {
    struct calls *calls;
    const struct span *span;
    struct source_state *source;
    struct thread_stack *thread; /* NULL until a crossing needs it */
    const struct crossing *last_crossing;
    bool has_moved; /* from another source, or after another thread */
};

static void take_problem(struct visit *visit, const struct tape *tape, const struct td_item *item)
{
    struct calls *calls = visit->calls;
    bool is_gap = item->kind->level == TD_LEVEL_GAP;
    if (is_gap && item->values[TD_GAP_CAUSE].number == TD_GAP_OTHER_SOURCE)
        return;
    if (is_gap || item->values[TD_ERROR_CAUSE].number != TD_CAUSE_NO_IMAGE ||
        !td_item_has(item, TD_ERROR_ADDRESS)) {
        take_loss(calls, tape, visit->span, item);
        return;
    }
    struct thread_stack *thread = stack_of(calls, &visit->span->context.context);
    if (thread)
        rules_miss_code(&calls->rules, &thread->stack, item->values[TD_ERROR_ADDRESS].number);
}

/* Flow that starts or resumes ahead of its timestamp has that one's time. The time for which a thread was
 * away then goes to the call that it was in, and not to one that it makes or returns to straight after. */
static bool precedes_timestamp(const struct span *span)
{
    return span->timing == TIMED_BY_NEXT ||
           (span->timing == TIMED && context_ordering_ticks(&span->context) > span->context.ticks);
}

static void show_span(struct stack *stack, const struct span *span, bool keys_are_times)
{
    uint32_t known = span->context.context.known & ~(uint32_t)TD_KNOWN_CYCLES;
    bool borrows_time = precedes_timestamp(span) && keys_are_times;
    uint64_t time = borrows_time ? span->key : span->context.context.time;
    uint64_t ticks = context_placed_ticks(&span->context);
    known |= (borrows_time ? TD_KNOWN_TIME : 0) | (ticks != span->context.ticks ? TD_KNOWN_TICKS : 0);
    if (stack->position && stack->time != NO_TIME)
        time =
            max_u64(time, stack->time); /* the source's time may lag what the thread has shown on another */
    stack->time = known & TD_KNOWN_TIME ? time : NO_TIME;
    /* To copy one of these from the other would stall on the members that were only just stored. */
    stack_publish(stack);
    struct td_full_context *const copies[] = {&stack->shown.context, &stack->room->log->context.context};
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        *copies[i] = span->context;
        if (UNLIKELY(known != span->context.context.known || time != span->context.context.time ||
                     ticks != span->context.ticks)) {
            copies[i]->ticks = ticks;
            copies[i]->context.known = known;
            copies[i]->context.time = time;
        }
    }
}

/* ETM can tell of a thread's stop only when its source next traces something, which may be after the thread
 * has gone on elsewhere. */
static bool is_stale(const struct thread_stack *thread, const struct source_state *source,
                     const struct crossing *crossing)
{
    return !crossing->to.scope && thread->source && thread->source != source;
}

static bool is_running(const struct source_state *source, const struct td_context *context)
{
    return source->running &&
           !memcmp(&source->running->stack.shown.context.context, context, offsetof(struct td_context, time));
}

/* False if the crossing is to be passed over. */
static bool begin_visit(struct visit *visit, const struct crossing *crossing)
{
    struct calls *calls = visit->calls;
    const struct td_context *context = &visit->span->context.context;
    struct source_state *source = source_of(calls, context);
    struct thread_stack *thread = !source                       ? NULL
                                  : is_running(source, context) ? source->running
                                                                : stack_of(calls, context);
    if (!thread || is_stale(thread, source, crossing))
        return false;
    const struct stream_losses *losses = source->losses;
    for (; source->losses_passed < losses->offsets.count &&
           losses->offsets.items[source->losses_passed] < visit->span->offset;
         source->losses_passed++)
        break_source(calls, source);
    if (calls->spots.open.count && context->known & TD_KNOWN_CPU)
        blind_spots_close(&calls->spots, context->cpu, visit->span->key);
    *visit = (struct visit){calls,  visit->span, source,
                            thread, crossing,    source->running != thread || thread->source != source};
    source->running = thread;
    source->last_key = visit->span->key;
    thread->source = source;
    calls->arriving = thread;
    calls->count_on_arrival = calls->log->count;
    calls->context_before = thread->stack.shown.context;
    calls->time_before = thread->stack.time;
    show_span(&thread->stack, visit->span, calls->view->recording->trace.timed);
    return true;
}

/* Gives the stack up if it may have changed since it last ran. */
static __attribute__((noinline)) void check_continuity(struct visit *visit, const struct crossing *crossing)
{
    struct calls *calls = visit->calls;
    struct thread_stack *thread = visit->thread;
    bool resumes = visit->has_moved || crossing->type == CROSS_START;
    bool leaves_kernel = crossing->type == CROSS_EXCEPTION_RETURN && !is_in_upper_half(crossing->to.address);
    bool was_unseen = resumes && thread->can_move &&
                      blind_spots_check(&calls->spots, visit->span->key, thread->closed_spots);
    if (was_unseen || thread->is_doubtful || visit->source->is_broken ||
        (thread->is_anonymous && (resumes || leaves_kernel))) {
        lose_frames(calls, &thread->stack, 0);
        thread->stack.follows_loss = true;
        thread->stack.may_have_returned = false;
    }
    thread->is_doubtful = visit->source->is_broken = false;
    thread->closed_spots = calls->spots.closed_count;
}

static ALWAYS_INLINE void take_crossing(struct visit *visit, const struct tape_entry *entry)
{
    struct calls *calls = visit->calls;
    const struct crossing *crossing = entry->crossing;
    if (UNLIKELY(!visit->thread) && !begin_visit(visit, crossing))
        return;
    struct thread_stack *thread = visit->thread;
    struct stack *stack = &thread->stack;
    if (UNLIKELY(calls->in_hand != thread || crossing->type == CROSS_START ||
                 crossing->type == CROSS_EXCEPTION_RETURN || visit->source->is_broken))
        check_continuity(visit, crossing);
    stack->offset = visit->span->offset + entry->distance;
    if (crossing->type != CROSS_FALL)
        rules_cross(&calls->rules, stack, crossing);
    const struct scope *scope = crossing->to.scope;
    bool is_elsewhere =
        scope != stack->scope &&
        (entry->count || (scope && stack->scope && scope->function == stack->scope->function));
    if (UNLIKELY(is_elsewhere))
        rules_settle(&calls->rules, stack, crossing, !visit->has_moved || crossing->type != CROSS_FALL);
    if (crossing->type != CROSS_FALL || is_elsewhere || visit->has_moved)
        thread->last_offset = stack->offset;
    stack->position += entry->count;
    calls->in_hand = thread;
    visit->has_moved = false;
    visit->last_crossing = crossing;
}

static void end_visit(struct visit *visit)
{
    struct thread_stack *thread = visit->thread;
    if (!thread)
        return;
    const struct crossing *crossing = visit->last_crossing;
    visit->calls->in_hand = visit->calls->arriving = visit->thread = NULL;
    thread->last_seen = log_bookmark(visit->calls->log);
    if (crossing->to.scope) {
        thread->last_insn = (struct last_insn){crossing->to, visit->span->last_offset};
        thread->last_insn.at.dso_offset += visit->span->last_address - crossing->to.address;
        thread->last_insn.at.address = visit->span->last_address;
    } else {
        thread->last_insn = (struct last_insn){crossing->from, visit->span->last_offset};
    }
}

static bool is_in_slice(const struct calls *calls, const struct span *span)
{
    const struct td_set *times = &calls->view->selection->asked.times;
    return !times->count ||
           (precedes_timestamp(span) ? set_contains(times, span->key) : span->timing == TIMED);
}

static uint32_t level_of(const struct tape_entry *entry)
{
    return entry->count < ENTRY_IS_COPY ? CROSSING_LEVEL : entry->fields->kind->level;
}

/* Logs the items from an entry on, for as long as they are of some levels. Returns the next entry's index. */
static uint32_t log_items(const struct visit *visit, struct tape *tape, uint32_t begin, uint32_t levels)
{
    uint32_t end = begin;
    while (end < visit->span->end && level_of(&tape->entries.items[end]) & levels)
        end++;
    log_add_items(visit->calls->log, &(struct tape_range){tape, visit->span, begin, end});
    return end;
}

/* A span can hold only the rest of the instructions that an earlier one's crossing counted. */
static void note_instructions(struct calls *calls, const struct span *span)
{
    const struct source_state *source = source_of(calls, &span->context.context);
    struct thread_stack *thread = source && !source->is_broken ? source->running : NULL;
    if (thread && thread->source == source && thread == stack_of(calls, &span->context.context))
        thread->last_seen = log_bookmark(calls->log);
}

static __attribute__((noinline)) bool is_early(struct calls *calls, const struct span *span,
                                               const struct crossing *start)
{
    const struct thread_stack *thread = stack_of(calls, &span->context.context);
    if (!context_has_stale_time(&span->context) || !thread || !thread->can_move ||
        !thread->stack.frames.count || thread->stack.is_absent)
        return false;
    /* What it ran unseen will not come, however long it waits. */
    if (blind_spots_check(&calls->spots, span->key, thread->closed_spots) || thread->is_doubtful)
        return false;
    if (stack_top(&thread->stack)->type != FRAME_INTERRUPTION)
        return thread->source != source_of(calls, &span->context.context);
    /* A signal's handler or a return from one can lead anywhere. */
    const struct interruption *last = ARRAY_LAST(thread->stack.interruptions);
    return start->to.address - last->crossing.from.address > sizeof(uint32_t) &&
           !location_is_function_start(&start->to) && thread->stack.interruptions.count == 1;
}

/* Returns the index after the last entry that it took. */
static ALWAYS_INLINE uint32_t take_entries(struct visit *visit, struct tape *tape, uint32_t next,
                                           bool may_wait)
{
    /* A stack is last seen after its instructions, and before any other item. */
    const uint32_t instruction_levels = FLOW_LEVELS & ~(uint32_t)TD_LEVEL_BRANCH;
    struct calls *calls = visit->calls;
    const struct span *span = visit->span;
    bool takes_crossings = is_in_slice(calls, span);
    while (next < span->end && !calls->log->is_exhausted) {
        const struct tape_entry *entry = &tape->entries.items[next];
        if (LIKELY(entry->count < ENTRY_IS_COPY)) {
            if (UNLIKELY(entry->crossing->type == CROSS_START) && may_wait &&
                is_early(calls, span, entry->crossing))
                break;
            if (takes_crossings)
                take_crossing(visit, entry);
            next++;
        } else if (level_of(entry) & instruction_levels) {
            next = log_items(visit, tape, next, instruction_levels);
            if (!visit->thread)
                note_instructions(calls, span);
        } else {
            end_visit(visit);
            struct td_item item = tape_item(span, entry);
            if (item.kind->level & (TD_LEVEL_GAP | TD_LEVEL_ERROR))
                take_problem(visit, tape, &item);
            log_add_items(calls->log, &(struct tape_range){tape, span, next, next + 1});
            next++;
        }
    }
    return next;
}

/* Most spans only give the thread in hand a later time, and its visit can then go on. */
static ALWAYS_INLINE void go_on_to(struct visit *visit, const struct tape *tape, const struct span *span)
{
    struct stack *stack = visit->thread ? &visit->thread->stack : NULL;
    const struct tape_entry *first = &tape->entries.items[span[-1].end];
    if (stack && first->count < ENTRY_IS_COPY && first->crossing->type == CROSS_FALL &&
        first->crossing->to.scope == stack->scope && !visit->source->losses->offsets.count &&
        has_same_thread(&span[-1].context, &span->context) &&
        span->context.context.time >= stack->shown.context.context.time) {
        struct log *log = visit->calls->log;
        log->context.context.context.time = stack->shown.context.context.time = span->context.context.time;
        log->context.context.ticks = stack->shown.context.ticks = context_placed_ticks(&span->context);
        log->has_context = false;
        stack->time = stack->time == NO_TIME ? NO_TIME : span->context.context.time;
        visit->source->last_key = span->key;
    } else {
        end_visit(visit);
    }
    visit->span = span;
}

void calls_take_spans(struct calls *calls, struct tape_range *range, bool may_wait)
{
    struct visit visit = {calls, .span = range->span};
    while ((range->begin = take_entries(&visit, range->tape, range->begin, may_wait)) == visit.span->end &&
           range->begin < range->end)
        go_on_to(&visit, range->tape, visit.span + 1);
    end_visit(&visit);
    range->span = visit.span;
}

static int compare_last_seen(const void *a, const void *b)
{
    const struct thread_stack *first = ((const struct entry *)a)->state,
                              *second = ((const struct entry *)b)->state;
    return compare_u64(first->last_seen.serial, second->last_seen.serial);
}

void calls_finish(struct calls *calls)
{
    if (calls->log->is_exhausted)
        return;
    calls->log->is_closing = true;
    if (calls->stacks.count)
        qsort(calls->stacks.entries, calls->stacks.count, sizeof(struct entry), compare_last_seen);
    backtraces_note_omissions(&calls->backtraces);
    TABLE_EACH (struct entry, entry, calls->stacks) {
        struct thread_stack *thread = entry->state;
        const struct source_state *source = thread->source;
        thread->is_doubtful |=
            source && source->running == thread && source->losses_passed < source->losses->offsets.count;
        if (calls->backtraces.is_wanted && thread->last_insn.at.scope)
            backtrace_at_end(&calls->backtraces, &thread->stack, &thread->last_insn, thread->is_doubtful);
        close_frames(calls, thread, 0, thread->is_doubtful ? TD_CALL_LOST : TD_CALL_UNFINISHED);
    }
}

static bool is_in_slices(const struct calls *calls, int32_t tid)
{
    const struct td_selection *asked = &calls->view->selection->asked;
    int32_t pid = threads_with_tid(&calls->view->machine->threads, tid, settled_time(NO_TIME)).pid;
    return set_contains(&asked->tids, (uint32_t)tid) && set_contains(&asked->pids, (uint32_t)pid);
}

bool calls_are_complete(const struct calls *calls)
{
    TABLE_EACH (const struct entry, entry, calls->stacks) {
        const struct thread_stack *thread = entry->state;
        if (!thread ||
            (!thread->stack.follows_loss && !backtrace_is_complete(&calls->backtraces, &thread->stack)))
            return false;
    }
    int32_t tid;
    for (size_t position = 0; threads_next_traced(&calls->view->machine->threads, &position, &tid);)
        if (is_in_slices(calls, tid) && !table_find(&calls->stacks, sizeof(struct entry), key_of_thread(tid)))
            return false;
    return calls->stacks.count;
}
