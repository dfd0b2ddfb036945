#include "sharing/verdict.h"

enum {
    WIDEST_GENERAL_ACCESS = 16,
    READ_MOSTLY = 8,      /* reads for each write or transfer, on a line that was only set up */
    NEAR_TICKS = 1 << 20, /* 1 to 42 ms, as the generic timer runs at 25 MHz to 1 GHz */
};

static bool writes(const struct use *use)
{
    return use->actor->is.traits & TRAIT_WRITES;
}

static uint64_t user(const struct use *use)
{
    return user_of(&use->actor->is);
}

static bool takes_part(const struct use *use, bool takes_unknown_threads)
{
    return takes_unknown_threads || use->actor->is.tid != NOT_KNOWN;
}

/* The two latest ends of different threads, so that one is always another thread's. 0 is no user. */
struct latest {
    uint64_t users[2], times[2];
};

static void latest_add(struct latest *latest, uint64_t who, uint64_t time)
{
    if (who == latest->users[0])
        latest->times[0] = max_u64(latest->times[0], time);
    else if (time >= latest->times[0])
        *latest = (struct latest){{who, latest->users[0]}, {time, latest->times[0]}};
    else if (time >= latest->times[1])
        latest->users[1] = who, latest->times[1] = time;
}

static bool another_lasts_until(const struct latest *latest, uint64_t who, uint64_t time)
{
    size_t other = latest->users[0] == who;
    return latest->users[other] && latest->times[other] >= time;
}

static int compare_starts(const void *left, const void *right)
{
    const struct use *a = left, *b = right;
    return compare_u64(a->first_time, b->first_time);
}

static int compare_ends(const void *left, const void *right)
{
    const struct use *const *a = left, *const *b = right;
    return compare_u64((*a)->last_time, (*b)->last_time);
}

/* One sweep: as each use ends, all that began by then have been seen. */
static bool mark_contended(const struct use *by_start, struct use *const *by_end, size_t count,
                           bool takes_unknown_threads, uint64_t leeway)
{
    struct latest of_writes = {0}, of_all = {0};
    bool any = false;
    for (size_t i = 0, begun = 0; i < count; i++) {
        struct use *use = by_end[i];
        for (; begun < count && by_start[begun].first_time <= add_saturating(use->last_time, leeway);
             begun++) {
            const struct use *next = &by_start[begun];
            if (!takes_part(next, takes_unknown_threads))
                continue;
            latest_add(&of_all, user(next), next->last_time);
            if (writes(next))
                latest_add(&of_writes, user(next), next->last_time);
        }
        any |= use->is_contended = takes_part(use, takes_unknown_threads) &&
                                   another_lasts_until(writes(use) ? &of_all : &of_writes, user(use),
                                                       use->first_time - min_u64(use->first_time, leeway));
    }
    return any;
}

/* How far apart spans of time may lie and still be taken to overlap, and the doubts that then remain. */
struct leeway {
    uint64_t ticks;
    uint32_t doubts;
};

/* Samples show only a few of the accesses, so their spans can fail to overlap where the real ones do. */
static struct leeway leeway_of(const struct use *uses, size_t count)
{
    uint64_t reads = 0, written = 0, with_source = 0, transfers = 0;
    for (const struct use *use = uses; use < uses + count; use++) {
        *(writes(use) ? &written : &reads) += use->access->count;
        with_source += use->actor->is.traits & TRAIT_HAS_SOURCE ? use->access->count : 0;
        transfers += use->actor->is.traits & TRAIT_FROM_PEER ? use->access->count : 0;
    }
    /* If the line was gone for half the loads, something kept taking it away. */
    if (transfers && 2 * transfers >= with_source)
        return (struct leeway){UINT64_MAX, 0};
    if (reads > READ_MOSTLY * (written + transfers))
        return (struct leeway){0, 0};
    /* Handing a line over takes one transfer. */
    return (struct leeway){transfers > 1 ? UINT64_MAX : NEAR_TICKS, BIT(DOUBT_OVERLAP)};
}

/* One bit for each byte. An access of unknown size has the least that it can have, or the most. */
static uint64_t bytes_of(const struct use *use, bool takes_most)
{
    unsigned most = use->actor->is.traits & TRAIT_WIDE ? LINE_SIZE : WIDEST_GENERAL_ACCESS;
    unsigned size = use->actor->size ? (unsigned)(use->actor->size - use->overhang) : takes_most ? most : 1;
    return low_bits(size) << use->offset;
}

/* The contended uses of one line or thread, summed by their bytes. Sizes are few, so these are too. */
struct span_count {
    struct table_key key; /* the bytes; whether they were written */
    uint64_t count;
};

struct footprint {
    struct table spans;
    uint64_t used, written;
};

static bool footprint_add(struct footprint *footprint, const struct use *uses, size_t count, bool takes_most)
{
    for (const struct use *use = uses; use < uses + count; use++) {
        uint64_t bytes = bytes_of(use, takes_most);
        struct span_count *span =
            table_find_or_add(&footprint->spans, sizeof *span, (struct table_key){bytes, writes(use)});
        if (!span)
            return false;
        span->count += use->access->count;
        footprint->used |= bytes;
        footprint->written |= writes(use) ? bytes : 0;
    }
    return true;
}

/* What the other threads do to one thread. */
struct interference {
    uint64_t used, written;
    double true_part;
};

static struct interference interference_with(const struct footprint *own, const struct footprint *line)
{
    struct interference others = {0};
    uint64_t all[2] = {0}, on_own_bytes[2] = {0}; /* reads, then writes */
    TABLE_EACH (const struct span_count, span, line->spans) {
        const struct span_count *own_span = table_find(&own->spans, sizeof *span, span->key);
        uint64_t count = span->count - (own_span ? own_span->count : 0), bytes = count ? span->key.a : 0;
        bool is_write = span->key.b;
        others.used |= bytes;
        others.written |= is_write ? bytes : 0;
        all[is_write] += count;
        on_own_bytes[is_write] += bytes & (is_write ? own->used : own->written) ? count : 0;
    }
    /* A line's only writer pays because others read it. */
    size_t cause = all[1] != 0;
    others.true_part = all[cause] ? (double)on_own_bytes[cause] / (double)all[cause] : 0;
    return others;
}

/* The uses are the contended ones, in the order of their threads. False when memory runs out. */
static bool apportion(struct use *uses, size_t count, bool takes_most, double *false_part)
{
    struct footprint line = {0};
    double all[2] = {0}, falsely[2] = {0}; /* cycles, then accesses */
    bool fits = footprint_add(&line, uses, count, takes_most);
    for (size_t first = 0, end = 0; fits && first < count; first = end) {
        while (end < count && user(&uses[end]) == user(&uses[first]))
            end++;
        struct footprint own = {0};
        fits = footprint_add(&own, uses + first, end - first, takes_most);
        struct interference others = interference_with(&own, &line);
        for (struct use *use = uses + first; use < uses + end; use++) {
            bool overlaps = bytes_of(use, takes_most) & (writes(use) ? others.used : others.written);
            double true_part = overlaps ? others.true_part : 0;
            const double costs[] = {(double)use->access->cycles, (double)use->access->count};
            use->is_true = true_part >= 0.5;
            for (size_t i = 0; i < 2; i++) {
                all[i] += costs[i];
                falsely[i] += (1 - true_part) * costs[i];
            }
        }
        table_free(&own.spans);
    }
    table_free(&line.spans);
    *false_part = all[0] > 0 ? falsely[0] / all[0] : falsely[1] / all[1];
    return fits;
}

/* The contended ones first. */
static int compare_users(const void *left, const void *right)
{
    const struct use *a = left, *b = right;
    int order = b->is_contended - a->is_contended;
    return order ? order : compare_u64(user(a), user(b));
}

static bool find_contention(struct use *uses, size_t count, struct verdict *verdict)
{
    struct use **by_end = malloc(count * sizeof *by_end);
    if (!by_end)
        return false;
    qsort(uses, count, sizeof *uses, compare_starts);
    for (size_t i = 0; i < count; i++)
        by_end[i] = &uses[i];
    qsort(by_end, count, sizeof *by_end, compare_ends);
    struct leeway leeway = leeway_of(uses, count);
    for (int takes_unknown = 0; takes_unknown < 2 && !verdict->is_contended; takes_unknown++) {
        bool overlaps = mark_contended(uses, by_end, count, takes_unknown, 0);
        verdict->is_contended = overlaps || mark_contended(uses, by_end, count, takes_unknown, leeway.ticks);
        verdict->doubts = (takes_unknown ? BIT(DOUBT_THREAD) : 0) | (overlaps ? 0 : leeway.doubts);
    }
    free(by_end);
    return true;
}

bool judge_line(struct use *uses, size_t count, struct verdict *verdict)
{
    *verdict = (struct verdict){.sharing = SHARING_NONE};
    if (!find_contention(uses, count, verdict))
        return false;
    /* It may be one thread that moves between CPUs. */
    if (!verdict->is_contended || verdict->doubts & BIT(DOUBT_THREAD))
        return true;
    qsort(uses, count, sizeof *uses, compare_users);
    size_t contended = 0;
    bool lacks_sizes = false;
    for (; contended < count && uses[contended].is_contended; contended++) {
        lacks_sizes |= !uses[contended].actor->size;
        verdict->doubts |= uses[contended].actor->is.traits & TRAIT_HAS_TIME ? 0 : BIT(DOUBT_TIME);
    }
    double false_if_wide = 0;
    if ((lacks_sizes && !apportion(uses, contended, true, &false_if_wide)) ||
        !apportion(uses, contended, false, &verdict->false_part))
        return false;
    verdict->sharing = verdict->false_part > 0.5 ? SHARING_FALSE : SHARING_TRUE;
    if (lacks_sizes && (false_if_wide > 0.5) != (verdict->false_part > 0.5))
        verdict->doubts |= BIT(DOUBT_SIZE);
    return true;
}
