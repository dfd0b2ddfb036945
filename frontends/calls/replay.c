#include "calls/replay.h"

#include "base/line.h"
#include "complain.h"
#include "figures.h"

#include <inttypes.h>

const char *const measure_names[MEASURE_COUNT] = {"instructions", "time"};

/* A trace whose first so many events have no time is taken to have none. */
enum { MOST_HELD = 100000 };

enum record_type { RECORD_ENTER, RECORD_LEAVE, RECORD_OWNER, RECORD_GAP, RECORD_ERROR };

/* A record is this, then a frame_place for an enter, or an owner for the last three types, and then the text
 * of a gap or an error. It is written a word at a time, since a copy of a struct that was just filled in
 * stalls the processor. */
struct record {
    uint64_t head;     /* the type and flags, and from bit 32 the stack, or else the size of the text */
    uint64_t position; /* instructions that the stack's thread has run */
    uint64_t time;
};

enum {
    TYPE_MASK = 7,
    HAS_TIME = 1 << 3,
    BREAKS = 1 << 4, /* the stack is not known to go on from before this enter, or after this leave */
    ARRIVAL_SHIFT = 5,
    NUMBER_SHIFT = 32,
};

static enum record_type type_of(const struct record *record)
{
    return (enum record_type)(record->head & TYPE_MASK);
}

static uint32_t number_in(const struct record *record)
{
    return (uint32_t)(record->head >> NUMBER_SHIFT);
}

/* Packing, on any thread. */

static ALWAYS_INLINE char *put_word(char *out, uint64_t word)
{
    return mempcpy(out, &word, sizeof word);
}

static ALWAYS_INLINE char *put_record(char *out, uint64_t flags, uint64_t number, uint64_t position,
                                      const struct td_context *context)
{
    out = put_word(out, flags | (context->known & TD_KNOWN_TIME ? HAS_TIME : 0) | number << NUMBER_SHIFT);
    return put_word(put_word(out, position), context->time);
}

static char *pack_owner(char *out, enum record_type type, uint64_t number, const struct td_context *context)
{
    struct owner owner = {comm_of(context), context->known, context->stream,
                          context->cpu,     context->pid,   context->tid};
    return mempcpy(put_record(out, type, number, 0, context), &owner, sizeof owner);
}

static char *pack_problem(char *out, const struct td_item *item)
{
    struct line line = {.size = 0};
    bool is_error = item->kind->level == TD_LEVEL_ERROR;
    if (is_error) {
        const struct td_text *message = item->values[TD_ERROR_MESSAGE].text;
        line_append(&line, "%.*s", (int)message->size, message->data);
    } else if (item->values[TD_GAP_CAUSE].number != TD_GAP_OTHER_SOURCE) {
        line_append(&line, "%s", item->kind->fields[TD_GAP_CAUSE].names[item->values[TD_GAP_CAUSE].number]);
    } else {
        return out;
    }
    return mempcpy(pack_owner(out, is_error ? RECORD_ERROR : RECORD_GAP, line.size, item->context), line.text,
                   line.size);
}

static ALWAYS_INLINE char *pack_call(char *out, const struct td_item *item)
{
    const union td_value *values = item->values, *at = values + TD_CALL_PLACE;
    uint64_t kind = values[TD_CALL_KIND].number, stack = values[TD_CALL_STACK].number,
             position = values[TD_CALL_POSITION].number, present = item->present >> TD_CALL_PLACE;
    if (values[TD_CALL_EVENT].number == TD_CALL_LEAVE)
        return put_record(out, RECORD_LEAVE | (kind == TD_CALL_LOST ? BREAKS : 0), stack, position,
                          item->context);
    uint64_t arrival = kind == TD_CALL_LATE                           ? ARRIVAL_LATE
                       : kind == TD_CALL_OPEN || kind == TD_CALL_JUMP ? ARRIVAL_OTHER
                                                                      : ARRIVAL_CALL;
    bool has_image = present & BIT(TD_PLACE_DSO);
    out = put_record(out, RECORD_ENTER | (kind == TD_CALL_OPEN ? BREAKS : 0) | arrival << ARRIVAL_SHIFT,
                     stack, position, item->context);
    _Static_assert(sizeof(struct frame_place) == 3 * sizeof(uint64_t), "a place is three words");
    out = put_word(out, present & BIT(TD_PLACE_SYMBOL) ? (uintptr_t)at[TD_PLACE_SYMBOL].text : 0);
    out = put_word(out, has_image ? (uintptr_t)at[TD_PLACE_DSO].image : 0);
    if (present & BIT(TD_PLACE_SYMBOL))
        return put_word(out, has_image && present & BIT(TD_PLACE_SYMBOL_OFFSET)
                                 ? at[TD_PLACE_DSO_OFFSET].number - at[TD_PLACE_SYMBOL_OFFSET].number
                                 : TD_NO_OFFSET);
    return put_word(out,
                    has_image && arrival == ARRIVAL_CALL ? at[TD_PLACE_DSO_OFFSET].number : TD_NO_OFFSET);
}

static bool has_same_owner(const struct td_item *a, const struct td_item *b)
{
    const struct td_context *x = a->context, *y = b->context;
    return a->values[TD_CALL_STACK].number == b->values[TD_CALL_STACK].number &&
           (x == y || (x->stream == y->stream && comm_of(x) == comm_of(y)));
}

static bool pack(void *worker, const struct td_batch *batch, struct td_output *output)
{
    enum { ROOM = 2 * sizeof(struct line) };
    (void)worker;
    const struct td_item *last_call = NULL;
    char *out = output->next, *limit = output->limit;
    for (const struct td_item *item = batch->items, *end = item + batch->count; item < end; item++) {
        if (UNLIKELY(limit - out < ROOM)) {
            output->next = out;
            td_output_refill(output);
            out = output->next;
            limit = output->limit;
        }
        if (LIKELY(item->kind->level == TD_LEVEL_CALL)) {
            if (UNLIKELY(!last_call || !has_same_owner(last_call, item)))
                out = pack_owner(out, RECORD_OWNER, item->values[TD_CALL_STACK].number, item->context);
            out = pack_call(out, item);
            last_call = item;
        } else if (item->kind->level & (TD_LEVEL_GAP | TD_LEVEL_ERROR)) {
            out = pack_problem(out, item);
        }
    }
    output->next = out;
    return true;
}

/* Playing, in order. */

static size_t size_of(const struct record *record)
{
    return sizeof *record + (type_of(record) == RECORD_ENTER   ? sizeof(struct frame_place)
                             : type_of(record) == RECORD_LEAVE ? 0
                             : type_of(record) == RECORD_OWNER ? sizeof(struct owner)
                                                               : sizeof(struct owner) + number_in(record));
}

/* What lies between an event with a time and one without takes no time. */
static ALWAYS_INLINE void advance(struct replay *replay, struct call_stack *stack,
                                  const struct record *record)
{
    bool has_time = record->head & HAS_TIME, is_timed = has_time && stack->has_time;
    uint64_t *now = stack->now.of, time = has_time ? record->time : replay->time;
    uint64_t instructions = record->position - min_u64(record->position, now[MEASURE_INSTRUCTIONS]),
             nanoseconds = time - min_u64(time, now[MEASURE_TIME]);
    now[MEASURE_INSTRUCTIONS] += instructions;
    now[MEASURE_TIME] += nanoseconds;
    stack->has_time = has_time;
    if (!stack->calls.count)
        return;
    replay->untimed_instructions += is_timed ? 0 : instructions;
    if (replay->listener.spend)
        replay->listener.spend(replay->listener.context, stack, instructions, is_timed ? nanoseconds : 0);
}

static bool enter(struct replay *replay, struct call_stack *stack, const struct record *record,
                  const char *rest)
{
    const struct call_listener *listener = &replay->listener;
    if (UNLIKELY(!stack->calls.count && (record->head & BREAKS || stack->is_broken || !stack->episode))) {
        stack->episode++;
        stack->is_broken = false;
        if (listener->begin_episode && !listener->begin_episode(listener->context, stack))
            return false;
    }
    struct frame_place place;
    memcpy(&place, rest, sizeof place);
    struct open_call call = {call_frames_find(&replay->frames, place), 0, stack->now,
                             (enum arrival)bit_field(record->head, ARRIVAL_SHIFT, 2)};
    return call.frame != NO_FRAME && ARRAY_PUSH(stack->calls, call) &&
           listener->enter(listener->context, stack, ARRAY_LAST(stack->calls));
}

static bool leave(struct replay *replay, struct call_stack *stack, const struct record *record)
{
    if (!stack->calls.count)
        return true;
    bool fits = !replay->listener.leave ||
                replay->listener.leave(replay->listener.context, stack, ARRAY_LAST(stack->calls));
    stack->calls.count--;
    stack->is_broken = record->head & BREAKS && !stack->calls.count;
    stack->was_lost |= stack->is_broken;
    return fits;
}

static bool play_record(struct replay *replay, const struct record *record, const char *rest)
{
    replay->time = max_u64(replay->time, (record->head & HAS_TIME) ? record->time : 0);
    if (LIKELY(type_of(record) <= RECORD_LEAVE)) {
        struct call_stack *stack = &replay->stacks.items[number_in(record)];
        advance(replay, stack, record);
        return type_of(record) == RECORD_ENTER ? enter(replay, stack, record, rest)
                                               : leave(replay, stack, record);
    }
    struct owner owner;
    memcpy(&owner, rest, sizeof owner);
    if (type_of(record) != RECORD_OWNER)
        return !replay->listener.problem ||
               replay->listener.problem(replay->listener.context, &owner, type_of(record) == RECORD_GAP,
                                        td_text_make(rest + sizeof owner, number_in(record)));
    while (replay->stacks.count <= number_in(record)) {
        struct call_stack stack = {.number = (uint32_t)replay->stacks.count};
        if (!ARRAY_PUSH(replay->stacks, stack))
            return false;
    }
    struct owner *kept = &replay->stacks.items[number_in(record)].owner;
    owner.comm = owner.comm ? owner.comm : kept->comm;
    *kept = owner;
    return true;
}

static bool play(struct replay *replay, const char *data, size_t size)
{
    struct record record;
    for (size_t at = 0; at < size; at += size_of(&record)) {
        memcpy(&record, data + at, sizeof record);
        if (!play_record(replay, &record, data + at + sizeof record))
            return false;
    }
    return true;
}

bool replay_finish(struct replay *replay)
{
    bool fits = replay->is_playing || play(replay, replay->held.items, replay->held.count);
    replay->is_playing = true;
    return fits;
}

/* A trace's first calls can come ahead of its first timestamp. */
static bool take_records(void *context, const char *data, size_t size)
{
    struct replay *replay = context;
    if (replay->is_playing)
        return play(replay, data, size);
    if (!ARRAY_APPEND(replay->held, data, size))
        return false;
    struct record record;
    for (size_t at = 0; at < size && !replay->is_timed && replay->looked_at < MOST_HELD;
         at += size_of(&record)) {
        memcpy(&record, data + at, sizeof record);
        replay->looked_at += type_of(&record) != RECORD_OWNER;
        if (record.head & HAS_TIME && !replay->time)
            replay->time = record.time;
        replay->is_timed = record.head & HAS_TIME && type_of(&record) <= RECORD_LEAVE;
    }
    return (!replay->is_timed && replay->looked_at < MOST_HELD) || replay_finish(replay);
}

bool replay_begin(struct replay *replay, const char *option, const struct td_reader *reader,
                  struct td_selection *selection, struct td_sink *sink)
{
    struct td_format format;
    if (td_reader_format(reader, &format) && !(format.levels & TD_LEVEL_CALL)) {
        complain("%s needs the flow of calls, which %s does not record; --top shows the busiest functions",
                 option, format.title);
        return false;
    }
    selection->levels |= TD_LEVEL_CALL;
    sink->context = replay;
    sink->consume = pack;
    sink->write = take_records;
    return true;
}

void replay_tell_untimed(const struct replay *replay)
{
    uint64_t count = replay->untimed_instructions;
    if (count)
        complain("durations leave out %" PRIu64 " instruction%s for which the trace has no time", count,
                 plural(count));
}

void replay_forget_recording(struct replay *replay)
{
    ARRAY_EACH (stack, replay->stacks)
        free(stack->calls.items);
    free(replay->stacks.items);
    free(replay->held.items);
    call_frames_forget_places(&replay->frames);
    *replay = (struct replay){.listener = replay->listener,
                              .frames = replay->frames,
                              .untimed_instructions = replay->untimed_instructions};
}

void replay_free(struct replay *replay)
{
    replay_forget_recording(replay);
    call_frames_free(&replay->frames);
}
