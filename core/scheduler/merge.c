#include "core/scheduler/merge.h"

/* How much of a lane is kept waiting for its run's first timestamp. */
enum { MOST_UNTIMED_SIZE = 32 << 20 };

static bool is_shared_lane(const struct lane *lane)
{
    return lane - lane->siblings == SHARED_LANE;
}

static struct lane_cursor *cursor_of(const struct merge *merge, const struct lane *lane)
{
    return &merge->cursors[lane - merge->lanes->list.items];
}

/* The cursor of the lane for what belongs to no source in a lane's stream, or NULL. */
static struct lane_cursor *shared_cursor(const struct merge *merge, const struct lane *lane)
{
    return merge->lanes->per_stream > 1 ? cursor_of(merge, &lane->siblings[SHARED_LANE]) : NULL;
}

/* There is room for every lane. */
static void add_hungry(struct merge *merge, struct lane_cursor *cursor)
{
    merge->hungry.items[merge->hungry.count++] = cursor;
}

static uint64_t window_start(const struct lane *lane, uint64_t size)
{
    return max_u64(lane->first, lane->end - min_u64(lane->end, size));
}

bool merge_init(struct merge *merge)
{
    struct lanes *lanes = merge->lanes;
    const struct recording *recording = lanes->view->recording;
    merge->is_timed = recording->trace.timed;
    merge->times_lag = recording->backend->has_source_ids && recording->trace.has_timestamps &&
                       recording_excludes_kernel(recording);
    size_t count = lanes->list.count;
    merge->cursors = calloc(count + 1, sizeof *merge->cursors);
    if (!merge->cursors || !ARRAY_RESERVE(merge->heap, count) || !ARRAY_RESERVE(merge->hungry, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct lane *lane = &lanes->list.items[i];
        merge->cursors[i] = (struct lane_cursor){lane, .live_siblings = lanes->per_stream - 1};
        lanes_seek(lanes, lane, window_start(lane, merge->window));
        merge->cursors[i].is_placed = lane->begin == lane->first;
        lane->is_parked = is_shared_lane(lane) && lane->begin > lane->first;
    }
    for (size_t i = count; i--;)
        if (!is_shared_lane(&lanes->list.items[i]))
            add_hungry(merge, &merge->cursors[i]);
    return true;
}

void merge_free(struct merge *merge)
{
    for (size_t i = 0; merge->cursors && i < merge->lanes->list.count; i++)
        tape_release(merge->cursors[i].tape);
    free(merge->cursors);
    free(merge->heap.items);
    free(merge->hungry.items);
}

static bool comes_first(const struct contender *a, const struct contender *b)
{
    return a->key < b->key || (a->key == b->key && a->cursor < b->cursor);
}

static void push_contender(struct merge *merge, struct contender contender)
{
    struct contender *heap = merge->heap.items;
    size_t at = merge->heap.count++;
    for (; at && comes_first(&contender, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = contender;
}

static void replace_first_contender(struct merge *merge, struct contender contender)
{
    struct contender *heap = merge->heap.items;
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < merge->heap.count; at = child) {
        child += child + 1 < merge->heap.count && comes_first(&heap[child + 1], &heap[child]);
        if (!comes_first(&heap[child], &contender))
            break;
        heap[at] = heap[child];
    }
    heap[at] = contender;
}

/* Looks for a span from `span` on that has a time, other than `not_key`. */
static bool find_key_in(const struct tape *tape, const struct span *span, uint64_t not_key, uint64_t *key)
{
    for (; span && span < tape->spans.items + tape->spans.count; span++)
        if (span_has_time(span) && span->key != not_key) {
            *key = span->key;
            return true;
        }
    return false;
}

enum look_ahead { KEY_FOUND, KEY_NEEDS_TAPE, KEY_ABSENT };

/* As find_key_in, in the rest of the cursor's run. The lock is held. */
static enum look_ahead find_next_key(struct lane_cursor *cursor, uint64_t not_key, uint64_t *key)
{
    const struct lane *lane = cursor->lane;
    const struct run *run = cursor->tape->run;
    const struct tape_slot *slot = lane->oldest;
    if (find_key_in(cursor->tape, cursor->span, not_key, key))
        return KEY_FOUND;
    for (; slot && slot->tape && slot->tape->run == run; slot = slot->next)
        if (find_key_in(slot->tape, slot->tape->spans.items, not_key, key))
            return KEY_FOUND;
    uint64_t next = slot ? slot->begin : lane->progress.done;
    if (next < min_u64(run->end, lane->end) && lane->queued_size < MOST_UNTIMED_SIZE &&
        cursor->untimed_run != run)
        return KEY_NEEDS_TAPE;
    cursor->untimed_run = run;
    return KEY_ABSENT;
}

/* Finds the key of a span that has none, or must wait. False if that takes a tape that is not there yet. */
static bool settle_key(const struct merge *merge, struct lane_cursor *cursor)
{
    struct tape *tape = cursor->tape;
    uint64_t key = 0;
    enum look_ahead result =
        merge->lanes->list.count == 1 && !merge->is_timed
            ? KEY_ABSENT
            : find_next_key(cursor, cursor->must_wait ? cursor->lagging_key : NO_TIME, &key);
    if (result == KEY_NEEDS_TAPE)
        return false;
    if (result == KEY_ABSENT && merge->is_timed)
        key = stream_time_bounds(tape->stream, min_u64(cursor->span->offset, tape->run->end - 1)).latest;
    key = key == NO_TIME ? 0 : key;
    if (cursor->must_wait)
        cursor->waits_until = max_u64(key, cursor->lagging_key);
    else
        tape_settle_times(tape, result == KEY_FOUND ? TIMED_BY_NEXT : NEVER_TIMED, key);
    cursor->must_wait = false;
    return true;
}

/* Whether the span in hand is ordered by `waits_until`, and not by its own key. */
static bool lags(const struct lane_cursor *cursor)
{
    return cursor->waits_until && cursor->span->key == cursor->lagging_key;
}

static struct contender contender_of(struct lane_cursor *cursor)
{
    return (struct contender){lags(cursor) ? cursor->waits_until : cursor->span->key, cursor};
}

static void pass_span(struct lane_cursor *cursor)
{
    cursor->taken = 0;
    enum { SPANS_AHEAD = 3 };
    const struct span *last = ARRAY_LAST(cursor->tape->spans);
    if (last - cursor->span > SPANS_AHEAD)
        tape_prefetch(cursor->span + SPANS_AHEAD, sizeof *last);
    if (cursor->span++ < last)
        return;
    tape_release(cursor->tape);
    cursor->tape = NULL;
}

enum supply { HAS_SPAN, NEEDS_TAPE, HAS_ENDED };

/* The lock is held. */
static enum supply find_span(struct merge *merge, struct lane_cursor *cursor)
{
    if (!cursor->tape && (cursor->tape = lanes_take_tape(merge->lanes, cursor->lane)))
        cursor->span = cursor->tape->spans.items;
    if (!cursor->tape)
        return lane_has_ended(cursor->lane) ? HAS_ENDED : NEEDS_TAPE;
    return (cursor->span->timing != AWAITS_TIME && !cursor->must_wait) || settle_key(merge, cursor)
               ? HAS_SPAN
               : NEEDS_TAPE;
}

/* Widens the windows of a stream's lanes that have turned out empty, so that they go back together. */
static void widen_windows(struct merge *merge, const struct lane_cursor *cursor)
{
    struct lane *first = cursor->lane->siblings;
    uint64_t begin = cursor->lane->begin, earlier = window_start(first, 4 * (first->end - begin));
    for (struct lane *lane = first; lane < first + merge->lanes->per_stream; lane++) {
        struct lane_cursor *other = cursor_of(merge, lane);
        if (other->is_placed || other->tape || lane->is_parked || lane->begin != begin ||
            !lane_has_ended(lane))
            continue;
        lanes_seek(merge->lanes, lane, earlier);
        other->is_placed = earlier == lane->first;
    }
}

/* As find_span, but a lane that starts in a window is first moved to a timed span, and the window widened if
 * it has none. */
static enum supply place_lane(struct merge *merge, struct lane_cursor *cursor)
{
    enum supply supply;
    while ((supply = find_span(merge, cursor)) != NEEDS_TAPE && !cursor->is_placed) {
        if (supply == HAS_ENDED) {
            widen_windows(merge, cursor);
        } else if (merge->lanes->list.count == 1) {
            cursor->is_placed = merge->is_partial = true; /* nothing can be missing between its items */
        } else if (!span_has_time(cursor->span)) {
            pass_span(cursor);
        } else {
            cursor->is_placed = merge->is_partial = true;
            /* A thread's own stream is whole by itself, as far as its stack goes. */
            if (!merge->calls || !(cursor->lane->stream->info.context.known & TD_KNOWN_TID)) {
                merge->whole_after = max_u64(merge->whole_after, cursor->span->key);
                merge->is_hiding = true;
            }
        }
    }
    return supply;
}

/* In a window, a shared lane starts where the earliest of its stream's sources does. */
static void unpark_shared_lane(struct merge *merge, struct lane *shared)
{
    uint64_t begin = shared->begin;
    for (const struct lane *lane = shared->siblings; lane < shared; lane++)
        begin = lane->has_had_tape ? min_u64(begin, lane->begin) : begin;
    shared->is_parked = false;
    lanes_seek(merge->lanes, shared, begin);
    cursor_of(merge, shared)->is_placed = true;
}

/* For when every other lane has found its first span, or has ended. */
static void start_shared_lanes(struct merge *merge)
{
    merge->has_started = true;
    ARRAY_EACH (lane, merge->lanes->list) {
        if (lane->is_parked)
            unpark_shared_lane(merge, lane);
        if (is_shared_lane(lane) && !cursor_of(merge, lane)->live_siblings)
            add_hungry(merge, cursor_of(merge, lane));
    }
}

/* Puts each hungry lane in the heap, or ends it. False if one must wait. */
static bool feed_lanes(struct merge *merge)
{
    os_lock(merge->mutex);
    while (merge->hungry.count || !merge->has_started) {
        if (!merge->hungry.count) {
            start_shared_lanes(merge);
            continue;
        }
        struct lane_cursor *cursor = *ARRAY_LAST(merge->hungry), *shared = shared_cursor(merge, cursor->lane);
        enum supply supply = place_lane(merge, cursor);
        if (supply == NEEDS_TAPE) {
            merge->needed = cursor->lane;
            break;
        }
        merge->hungry.count--;
        if (supply == HAS_SPAN)
            push_contender(merge, contender_of(cursor));
        else if (shared && shared != cursor && !--shared->live_siblings && merge->has_started)
            add_hungry(merge, shared);
    }
    os_unlock(merge->mutex);
    return !merge->hungry.count;
}

static void note_disorder(struct merge *merge, const struct span *span, const char *message)
{
    struct log *log = merge->log;
    log->context = (struct event_context){.context = span->context};
    log->has_context = false;
    struct log_entry *entry = log_add(log);
    entry->type = LOG_NOTE;
    entry->offset = span->offset;
    entry->note = (struct note){
        .cause = TD_CAUSE_DAMAGED,
        .message = message,
        .advice = "its items keep their own order, but may be misplaced among those of other sources"};
}

/* What a TIMED span's items show. Its key is later where flow resumes ahead of its timestamp. */
static uint64_t shown_time(const struct merge *merge, const struct span *span)
{
    return merge->is_timed ? span->context.context.time : span->context.ticks;
}

/* Says where the order among lanes cannot be trusted. Stacks see to that themselves. */
static void check_time(struct merge *merge, struct lane_cursor *cursor, const struct span *last)
{
    const struct span *span = cursor->span;
    if (span->timing == NEVER_TIMED && !span->key && !cursor->has_had_time && !cursor->has_reported_no_time &&
        (merge->heap.count > 1 || merge->latest_time)) {
        cursor->has_reported_no_time = true;
        note_disorder(merge, span, "a source has no timestamp to order it by");
    }
    if (span->timing != TIMED)
        return;
    if (cursor != merge->last_cursor)
        merge->latest_time_elsewhere = merge->latest_time;
    uint64_t time = shown_time(merge, span);
    if (UNLIKELY(time < cursor->last_time) && time < merge->latest_time_elsewhere)
        note_disorder(merge, span, "time runs backwards in a source");
    merge->last_cursor = cursor;
    merge->latest_time = cursor->last_time = shown_time(merge, last);
    cursor->has_had_time = true;
}

/* The key at which the lane at the top of the heap must give way to another. */
static uint64_t rival_key(const struct merge *merge)
{
    const struct contender *heap = merge->heap.items;
    return merge->heap.count < 2   ? UINT64_MAX
           : merge->heap.count < 3 ? heap[1].key
                                   : min_u64(heap[1].key, heap[2].key);
}

/* The last of the lane's spans that can go to the log in one step with the one in hand. */
static const struct span *last_in_turn(const struct merge *merge, const struct lane_cursor *cursor)
{
    enum { MOST_SPANS = 256 };
    const struct span *last = cursor->span, *end = ARRAY_LAST(cursor->tape->spans);
    const struct lane_cursor *shared = shared_cursor(merge, cursor->lane);
    uint64_t rival = rival_key(merge);
    uint64_t clear_until = !shared ? UINT64_MAX : shared->tape ? shared->span->offset : shared->clear_until;
    end = end - last > MOST_SPANS ? last + MOST_SPANS : end;
    while (last < end && last->timing == TIMED && last[1].timing == TIMED &&
           shown_time(merge, last + 1) >= shown_time(merge, last) && last[1].key < rival &&
           last[1].offset <= clear_until && !lags(cursor))
        last++;
    return last;
}

static void stop_hiding_if_whole(struct merge *merge, const struct span *next)
{
    if (span_has_time(next) && next->key > merge->whole_after)
        merge->is_hiding = false;
}

static void show_spans(struct merge *merge, struct lane_cursor *cursor)
{
    const struct span *span = cursor->span;
    stop_hiding_if_whole(merge, span);
    if (merge->is_hiding) {
        pass_span(cursor);
        return;
    }
    const struct span *last = last_in_turn(merge, cursor);
    struct tape_range range = {cursor->tape, span,
                               cursor->taken ? cursor->taken : span_begin(cursor->tape, span), last->end};
    if (merge->calls) {
        calls_take_spans(merge->calls, &range, merge->times_lag && span->timing == TIMED && !lags(cursor));
    } else {
        check_time(merge, cursor, last);
        log_add_items(merge->log, &range);
    }
    cursor->must_wait = merge->calls && range.begin < range.end;
    cursor->span = cursor->must_wait ? range.span : last;
    if (LIKELY(!cursor->must_wait)) {
        pass_span(cursor);
        return;
    }
    cursor->taken = range.begin;
    cursor->lagging_key = range.span->key;
}

/* HAS_SPAN if the shared lane's next span lies before a cursor's, HAS_ENDED if none does, and NEEDS_TAPE if
 * that is not known yet. A gap is reported only where it ends, so to know takes all of the cursor's piece. */
static enum supply find_shared_span(struct merge *merge, struct lane_cursor *shared,
                                    const struct lane_cursor *cursor)
{
    uint64_t offset = cursor->tape->piece_end;
    if (!shared->tape && offset > shared->clear_until) {
        const struct lane *lane = shared->lane;
        os_lock(merge->mutex);
        enum supply supply = find_span(merge, shared);
        shared->clear_until = supply == HAS_ENDED ? UINT64_MAX
                              : lane->oldest      ? lane->oldest->begin
                                                  : lane->progress.done;
        os_unlock(merge->mutex);
        if (supply == NEEDS_TAPE && offset > shared->clear_until)
            return NEEDS_TAPE;
    }
    return shared->tape && shared->span->offset < cursor->span->offset ? HAS_SPAN : HAS_ENDED;
}

/* The heap has the lanes of sources. A shared lane is shown ahead of them by offset, and enters the heap only
 * when they have all ended. */
enum merge_result merge_run(struct merge *merge)
{
    while (!log_has_page(merge->log) && !merge->log->is_exhausted) {
        if ((merge->hungry.count || !merge->has_started) && !feed_lanes(merge))
            return MERGE_NEEDS_TAPE;
        if (!merge->heap.count)
            return MERGE_ENDED;
        struct lane_cursor *cursor = merge->heap.items->cursor, *shared = shared_cursor(merge, cursor->lane);
        enum supply before = shared && shared != cursor ? find_shared_span(merge, shared, cursor) : HAS_ENDED;
        if (before == NEEDS_TAPE) {
            merge->needed = shared->lane;
            return MERGE_NEEDS_TAPE;
        }
        if (before == HAS_SPAN) {
            stop_hiding_if_whole(merge, cursor->span);
            show_spans(merge, shared);
            continue;
        }
        show_spans(merge, cursor);
        if (cursor->tape && cursor->span->timing != AWAITS_TIME && !cursor->must_wait) {
            replace_first_contender(merge, contender_of(cursor));
        } else {
            add_hungry(merge, cursor);
            replace_first_contender(merge, merge->heap.items[--merge->heap.count]);
        }
    }
    return merge->log->is_exhausted ? MERGE_ENDED : MERGE_HAS_PAGE;
}
