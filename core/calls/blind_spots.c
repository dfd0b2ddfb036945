#include "core/calls/blind_spots.h"
#include "core/places/machine_map.h"

bool blind_spots_init(struct blind_spots *spots, const struct view *view, unseen_thread_visitor *visit,
                      void *context)
{
    const struct recording *recording = view->recording;
    const struct td_selection *asked = &view->selection->asked;
    const struct threads *threads = &view->machine->threads;
    bool has_switches = threads->has_switches && threads->has_times && recording->trace.timed;
    bool is_shared = recording->streams.count > 1 || recording->trace.mixes_cpus;
    *spots = (struct blind_spots){has_switches ? threads : NULL, visit, .context = context};
    if (recording->container != CONTAINER_PERF)
        return true; /* there are no threads to move */
    spots->is_endless =
        (asked->ids.count && is_shared) ||
        (asked->offsets.count && recording->streams.count > 1 && !recording->streams.items->in_samples &&
         recording->streams.items->info.context.known & TD_KNOWN_CPU && !asked->cpus.count);
    if (!asked->cpus.count)
        return true;
    spots->is_endless |= recording->trace.mixes_cpus && !has_switches;
    bool fits = true;
    ARRAY_EACH (stream, recording->streams) {
        const struct td_context *owner = &stream->info.context;
        if (owner->known & TD_KNOWN_CPU && !set_contains(&asked->cpus, (uint32_t)owner->cpu))
            fits = fits && ARRAY_PUSH(spots->open, (struct blind_spot){owner->cpu, 0, NO_TIME, 0});
    }
    return fits;
}

static struct blind_spot *find_spot(const struct blind_spots *spots, int32_t cpu)
{
    ARRAY_EACH (spot, spots->open)
        if (spot->cpu == cpu)
            return spot;
    return NULL;
}

bool blind_spots_open(struct blind_spots *spots, struct blind_spot spot)
{
    enum { MOST_OPEN = 4096 };
    struct blind_spot *known = find_spot(spots, spot.cpu);
    if (known)
        known->latest_end = max_u64(known->latest_end, spot.latest_end);
    spots->is_endless |= spots->open.count >= MOST_OPEN;
    return known || spots->is_endless || ARRAY_PUSH(spots->open, spot);
}

static void read_switches(const struct blind_spots *spots, struct blind_spot *spot, uint64_t now)
{
    while (spots->switches && spot->checked_until <= min_u64(settled_time(now), spot->latest_end)) {
        uint64_t time = spot->checked_until;
        struct thread_interval thread =
            threads_on_cpu_between(spots->switches, spot->cpu, time, time, &spot->bookmark);
        if (thread.tid != NO_THREAD)
            spots->visit(spots->context, thread.tid);
        spot->checked_until = max_u64(thread.until, time + 1);
    }
}

static void close_spot(struct blind_spots *spots, struct blind_spot *spot)
{
    spots->closed_count += !spots->switches;
    *spot = spots->open.items[--spots->open.count];
}

void blind_spots_close(struct blind_spots *spots, int32_t cpu, uint64_t now)
{
    struct blind_spot *spot = find_spot(spots, cpu);
    if (!spot)
        return;
    read_switches(spots, spot, now);
    close_spot(spots, spot);
}

bool blind_spots_check(struct blind_spots *spots, uint64_t now, uint64_t closed_count)
{
    for (size_t i = spots->open.count; i--;) {
        read_switches(spots, &spots->open.items[i], now);
        if (now > spots->open.items[i].latest_end)
            close_spot(spots, &spots->open.items[i]);
    }
    return spots->is_endless || closed_count != spots->closed_count ||
           (spots->open.count && !spots->switches);
}
