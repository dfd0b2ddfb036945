#include "backends/pt/libipt/counting.h"

/* For call stacks, a path is not counted, and its crossings are listed. A new time needs a new row, which is
 * started only when there is a crossing to put in it. */
struct stack_rows {
    struct follower *follower;
    struct row_end end;
    uint64_t offset;                       /* of the packet in hand */
    const struct path_crossings *absorbed; /* the last path, if it ran later than its row's time */
    uint64_t absorbed_tsc;
    bool is_assumed;
};

/* The copies here are ones that the compiler can keep in registers. */
struct counter {
    struct paths memo;
    struct call_stack *calls;
    struct call_depths depths;
    uint64_t stamped_tag; /* of a path that can be counted, but for its sort of packet */
    uint64_t ip, outcomes;
    struct stack_rows *rows; /* NULL for sums; the loop is compiled once for each */
    /* Until a trace shows a compressed return, the calls of a path are seldom needed. With this set, the path
     * is only noted, and its calls are replayed if the loop stops before the segment's flow ends. */
    bool has_lazy_calls;
    const struct path **next_lazy_path;
};

/* Joins a path's tag and stamp, so that one comparison checks both. */
static ALWAYS_INLINE uint64_t stamp_tag(uint32_t tag, uint32_t stamp)
{
    return (uint64_t)stamp << 32 | tag;
}

/* NULL unless the memo has the path, under the present stamp. */
static ALWAYS_INLINE struct path *find_path(const struct counter *counter, unsigned sort, uint64_t operand)
{
    uint64_t stamped_tag = counter->stamped_tag | sort;
    struct path_key key = {counter->ip, operand, (uint32_t)stamped_tag};
    struct path *path = paths_first_slot(&counter->memo, key);
    if (LIKELY(path->start == key.start) && LIKELY(path->operand == operand) &&
        LIKELY(stamp_tag(path->tag, path->stamp) == stamped_tag))
        return path;
    path = paths_slot(&counter->memo, key);
    return path->stamp == stamped_tag >> 32 ? path : NULL;
}

static __attribute__((noinline)) void start_row(struct follower *follower, uint64_t offset, uint64_t tsc)
{
    if (tsc != follower->tsc)
        follower_set_tsc(follower, tsc);
    crossing_writer_open(follower->walk.execution->items.crossings, &follower->tracker, offset);
}

static ALWAYS_INLINE void move_row_on(struct stack_rows *rows, uint64_t offset, uint64_t tsc)
{
    struct crossing_writer *writer = rows->follower->walk.execution->items.crossings;
    crossing_writer_update(writer, &rows->end);
    start_row(rows->follower, offset, tsc);
    rows->end.next = writer->end.next;
    rows->end.scope = writer->end.scope;
    rows->end.offset = writer->end.offset;
    rows->end.last_distance = writer->end.last_distance;
    rows->absorbed = NULL;
}

/* False if the follower must list the path. */
static ALWAYS_INLINE bool list_crossings(struct stack_rows *rows, const struct path_crossings *path)
{
    if (UNLIKELY(!path || (path->is_assumed != rows->is_assumed && path->count)))
        return false;
    uint64_t tsc = rows->follower->decisions.scanner.timing.tsc;
    if (UNLIKELY(tsc != rows->follower->tsc || !row_has_room(&rows->end))) {
        if (!row_has_room(&rows->end) || (path->count && !row_absorbs(&rows->end, path))) {
            move_row_on(rows, rows->offset, tsc);
        } else if (path->count) {
            rows->absorbed = path;
            rows->absorbed_tsc = tsc;
        }
    }
    row_add_path(&rows->end, path, rows->offset);
    return true;
}

/* Gives the last instructions the time at which they ran. */
static ALWAYS_INLINE void end_rows(struct stack_rows *rows)
{
    const struct path_crossings *absorbed = rows->absorbed;
    if (absorbed) {
        uint64_t offset = rows->end.offset + rows->end.last_distance;
        rows->end.next[-1].count -= absorbed->items->count;
        move_row_on(rows, offset, rows->absorbed_tsc);
        row_add_path(&rows->end, absorbed, offset);
    }
    crossing_writer_update(rows->follower->walk.execution->items.crossings, &rows->end);
}

static ALWAYS_INLINE struct path *count_path(struct counter *counter, unsigned sort, uint64_t operand)
{
    struct path *path = find_path(counter, sort, operand);
    if (UNLIKELY(!path) || (counter->rows && !list_crossings(counter->rows, path->body->crossings)))
        return NULL;
    if (!counter->rows)
        path->times++;
    counter->ip = path->end.address;
    if (counter->has_lazy_calls)
        *counter->next_lazy_path++ = path;
    else
        replay_calls(counter->calls, &counter->depths, &path->end);
    return path;
}

/* False if the follower must take the outcomes that are left. Otherwise any that are wait for a TIP. */
static ALWAYS_INLINE bool count_outcomes(struct counter *counter)
{
    do {
        const struct path *path = count_path(counter, TAG_OUTCOMES, counter->outcomes);
        if (UNLIKELY(!path))
            return false;
        counter->outcomes = path->end.state & END_OUTCOMES;
        if (LIKELY(!(path->end.state & END_AT_RETURN)))
            return true;
        uint64_t later = path->end.state >> END_LATER_SHIFT & END_OUTCOMES;
        if (counter->has_lazy_calls || !later ||
            !count_path(counter, OPCODE_TIP, call_stack_top_at(counter->calls, &counter->depths)))
            return false;
        counter->outcomes = later;
    } while (counter->outcomes != NO_OUTCOMES);
    return true;
}

/* A tight loop gives the same TNT again and again. Counts those that lead back to where they start. */
static __attribute__((noinline)) const uint8_t *count_loop(struct path *path, const uint8_t *next,
                                                           const uint8_t *limit)
{
    const uint8_t *first = next;
    if (!path || path->end.address != path->start || path->end.state != NO_OUTCOMES)
        return first;
    while (limit - next > 8 && load_le(next, 8) == load_le(next + 1, 8))
        next += 8;
    path->times += (uint64_t)(next - first);
    return next;
}

/* How far the counter may move before the tracker has to hear of it. */
static uint64_t ticks_to_next_change(const struct follower *follower)
{
    const struct tracker *tracker = &follower->tracker;
    if (!tracker_is_timed(tracker))
        return UINT64_MAX;
    uint64_t time = min_u64(follower->walk.execution->regions.now.until, tracker->thread_until);
    if (!tracker_switch_is_due(tracker))
        time = min_u64(time, tracker->switch_time);
    uint64_t ticks = tracker_ticks_at(tracker, time);
    return ticks - min_u64(ticks, tracker->shown.ticks);
}

static bool may_count(const struct follower *follower)
{
    const struct decisions *decisions = &follower->decisions;
    const struct walk *walk = &follower->walk;
    return !decisions->is_from_library && !decisions->count && !decisions->scanner.header_cbr &&
           decisions->scanner.interrupted_ip == NO_ADDRESS &&
           decisions->scanner.timing.tsc == follower->tsc &&
           walk->state == (decisions->scanner.is_enabled ? WALK_ON : WALK_OFF) &&
           follower->outcomes <= END_OUTCOMES &&
           (follower->outcomes == NO_OUTCOMES || walk->state == WALK_ON) &&
           (!(follower->job->levels & (TD_LEVEL_PACKET | TD_LEVEL_EVENT)) ||
            follower_sums_packets(follower)) &&
           walk_is_plain(walk) && !tracker_awaits_mapping(&follower->tracker);
}

/* Takes the TSC, TMA and CBR packets that come in a row, while they keep the counter below `room` past the
 * follower's. Returns the first packet that it leaves. */
static __attribute__((noinline)) const uint8_t *
take_clock_packets(struct follower *follower, const uint8_t *next, const uint8_t *limit, uint64_t room)
{
    const uint64_t taken = BIT(PACKET_TSC) | BIT(PACKET_TMA) | BIT(PACKET_CBR);
    struct packet packet;
    while (next < limit && follower->tsc != NO_TSC && read_common_packet(next, &packet) &&
           taken & BIT(packet.type) && packet.size <= limit - next &&
           (packet.type != PACKET_TSC || packet.value - follower->tsc < min_u64(room, UINT32_MAX)) &&
           timing_take(&follower->decisions.scanner.timing, &packet, next, false))
        next += packet.size;
    return next;
}

/* Whether the rest of a segment may hold flow. While tracing is off that takes a TIP.PGE, and a short rest is
 * searched for any byte that could start one. */
static bool may_hold_flow(const uint8_t *next, const uint8_t *end, bool is_enabled)
{
    enum { SHORT_REST = 64 };
    if (!is_enabled && end - next <= SHORT_REST)
        while (next < end && (*next & OPCODE_IP_MASK) != OPCODE_TIP_PGE)
            next++;
    return next < end;
}

/* Returns where it stopped, and in `unfinished` the packet whose outcomes it left over, if any. */
static ALWAYS_INLINE const uint8_t *count_up_to(struct follower *follower, const uint8_t *limit,
                                                const uint8_t **unfinished, struct stack_rows *rows,
                                                bool has_lazy_calls)
{
    struct scanner *scanner = &follower->decisions.scanner;
    struct walk *walk = &follower->walk;
    struct counter counter = {
        .memo = walk->execution->paths,
        .calls = &walk->calls,
        .depths = walk->calls.depths,
        .stamped_tag = stamp_tag((uint32_t)walk->isa << TAG_ISA_SHIFT, walk->execution->regions.now.stamp),
        .ip = walk->ip,
        .outcomes = follower->outcomes,
        .rows = rows,
        .has_lazy_calls = has_lazy_calls,
        .next_lazy_path = follower->lazy_paths};
    const uint8_t *next = scanner->reader.bytes + scanner->position;
    const uint8_t *end = scanner->reader.bytes + scanner->reader.size;
    uint64_t last_ip = scanner->last_ip, first_tsc = follower->tsc, tsc_room = ticks_to_next_change(follower);
    /* A switch that is due is made where tracing next starts. */
    unsigned barred_opcode = tracker_switch_is_due(&follower->tracker) ? OPCODE_TIP_PGD : 0;
    uint64_t first_offset = follower->segment->offset;
    uint8_t last_tnt = follower->was_full ? UINT8_MAX : 0;
    while (next < limit) {
        uint8_t first = *next;
        if (rows)
            rows->offset = first_offset + (uint64_t)(next - scanner->reader.bytes);
        if (!(first & 1)) {
            if (!first) {
                next += count_padding(next);
                continue;
            }
            if (UNLIKELY(first == OPCODE_EXTENDED || counter.outcomes != NO_OUTCOMES))
                break;
            counter.outcomes = first >> 1;
            last_tnt = first;
            if (!rows && UNLIKELY(load_le(next, 8) == load_le(next + 1, 8)))
                next = count_loop(find_path(&counter, TAG_OUTCOMES, counter.outcomes), next, limit);
            if (UNLIKELY(!count_outcomes(&counter))) {
                *unfinished = next++;
                break;
            }
            next++;
        } else if (!is_cyc(first) && first != OPCODE_MTC) {
            /* Only TIP, TIP.PGE and TIP.PGD have paths, so the look-up also sorts out all other packets. */
            unsigned opcode = first & OPCODE_IP_MASK, size = ip_packet_size(next);
            if (UNLIKELY(size - 1 >= end - next || opcode == barred_opcode ||
                         (counter.outcomes != NO_OUTCOMES && opcode != OPCODE_TIP)))
                break;
            uint64_t ip = expand_ip(next, last_ip), target = ip | -(uint64_t)(ip_form_of(next) == IP_NONE);
            if (UNLIKELY(!count_path(&counter, opcode, target))) {
                /* Call stacks need each time, and the loop with lazy calls is quicker without this. */
                const uint8_t *stopped = next;
                if (rows || has_lazy_calls || first != OPCODE_TSC ||
                    (next = take_clock_packets(follower, next, limit, tsc_room)) == stopped)
                    break;
                continue;
            }
            /* The path says the same, but this way the next look-up need not wait for it. */
            counter.ip = target | -(uint64_t)(opcode == OPCODE_TIP_PGD);
            last_ip = ip;
            follower->has_moved = true;
            next += size;
            if (UNLIKELY(counter.outcomes != NO_OUTCOMES) && !count_outcomes(&counter)) {
                *unfinished = next - size;
                break;
            }
        } else {
            struct packet packet = {.size = 2};
            if (UNLIKELY((is_cyc(first) && !read_cyc(next, &packet)) || packet.size > end - next))
                break;
            if (is_cyc(first))
                timing_take_cyc(&scanner->timing, packet.value);
            else
                timing_take_mtc(&scanner->timing, next[1]);
            next += packet.size;
            if (UNLIKELY(scanner->timing.tsc - first_tsc >= tsc_room))
                break;
        }
    }
    if (has_lazy_calls &&
        (counter.outcomes != NO_OUTCOMES || may_hold_flow(next, end, counter.ip != NO_ADDRESS)))
        for (const struct path **path = follower->lazy_paths; path < counter.next_lazy_path; path++)
            replay_calls(counter.calls, &counter.depths, &(*path)->end);
    scanner->last_ip = last_ip;
    walk->ip = counter.ip;
    walk->calls.depths = counter.depths;
    follower->was_full = is_full_tnt(last_tnt >> 1);
    follower->outcomes = counter.outcomes;
    return next;
}

static __attribute__((noinline)) const uint8_t *sum_up_to(struct follower *follower, const uint8_t *limit,
                                                          const uint8_t **unfinished)
{
    return count_up_to(follower, limit, unfinished, NULL, false);
}

static __attribute__((noinline)) const uint8_t *
sum_with_lazy_calls(struct follower *follower, const uint8_t *limit, const uint8_t **unfinished)
{
    const uint8_t *first = follower->segment->bytes + follower->decisions.scanner.position;
    return count_up_to(follower, first + min_u64((uint64_t)(limit - first), MAX_LAZY_SIZE), unfinished, NULL,
                       true);
}

static __attribute__((noinline)) const uint8_t *list_up_to(struct follower *follower, const uint8_t *limit,
                                                           const uint8_t **unfinished)
{
    struct execution *execution = follower->walk.execution;
    struct stack_rows rows = {follower, execution->items.crossings->end,
                              .is_assumed = follower->tracker.shown.context.known & TD_KNOWN_ASSUMED};
    const uint8_t *first = follower->segment->bytes + follower->decisions.scanner.position;
    const uint8_t *next = count_up_to(follower, limit, unfinished, &rows, false);
    end_rows(&rows);
    execution->paths.reuses += (uint64_t)(next - first) / 2; /* near enough */
    return next;
}

bool count_common_packets(struct follower *follower, struct decision *decision)
{
    const struct segment *segment = follower->segment;
    struct scanner *scanner = &follower->decisions.scanner;
    struct walk *walk = &follower->walk;
    uint8_t first = segment->bytes[scanner->position];
    /* These come several in a row, and each would stop the loop at once. */
    if (first == OPCODE_TSC || first == OPCODE_EXTENDED)
        return false;
    uint64_t limit = may_count(follower) ? execution_counting_limit(walk->execution) : 0;
    limit = min_u64(min_u64(limit, follower->tracker.bounds.end), segment->offset + segment->size);
    if (limit <= segment->offset + scanner->position)
        return false;

    const uint8_t *unfinished = NULL;
    scanner->position = (size_t)((!walk->execution->sums        ? list_up_to
                                  : walk->has_compressed_return ? sum_up_to
                                                                : sum_with_lazy_calls)(
                                     follower, segment->bytes + (limit - segment->offset), &unfinished) -
                                 segment->bytes);
    scanner->is_enabled = follower->is_enabled = walk->ip != NO_ADDRESS;
    follower->in_kernel = follower->is_enabled && is_kernel_address(walk->ip);
    walk->state = follower->is_enabled ? WALK_ON : WALK_OFF;
    if (!unfinished)
        return false;
    *decision = (struct decision){.type = DECISION_OUTCOMES,
                                  .position = (size_t)(unfinished - segment->bytes),
                                  .tsc = scanner->timing.tsc,
                                  .values = {follower->outcomes, follower->was_full}};
    follower->outcomes = NO_OUTCOMES;
    return true;
}
