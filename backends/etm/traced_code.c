#include "backends/etm/traced_code.h"

#include "core/perf/records.h"

enum { MAX_NAMED_PIDS = 4096, MAX_REMAPPINGS = 4096 };

/* One image at one place in one process. */
struct sighting {
    struct table_key key;
    const struct td_image *image;
    uint64_t address, dso_offset;
    int32_t pid;
};

struct search {
    struct extraction *extraction;
    struct traced_code *traced;
    struct table sightings;
    int32_t mapping_pid; /* the one process with mappings, or NO_THREAD */
    bool is_plain;       /* there is no second one, and no mapping was replaced */
};

static void add_process(struct search *search, int32_t pid)
{
    if (pid != NO_THREAD && set_contains(&search->extraction->selection->asked.pids, (uint32_t)pid) &&
        !table_find_or_add(&search->traced->processes, sizeof(struct table_key),
                           (struct table_key){(uint32_t)pid, 0}))
        search->extraction->status = TD_NO_MEMORY;
}

static bool take_record(void *context, const struct record *record)
{
    struct search *search = context;
    struct cursor body = record->body;
    int32_t pid = cursor_i32(&body);
    if (record->type == RECORD_ITRACE_START)
        add_process(search, pid);
    bool maps = record->type == RECORD_MMAP || record->type == RECORD_MMAP2;
    if (!maps || !search->is_plain || pid == NO_THREAD || (record->misc & MISC_CPU_MODE) == MISC_KERNEL)
        return true;
    cursor_u32(&body); /* tid */
    struct region last =
        places_region(search->extraction->places, moment_at(pid, NO_TIME), cursor_u64(&body));
    search->is_plain = last.image && last.file_offset == record->file_offset &&
                       (search->mapping_pid == NO_THREAD || search->mapping_pid == pid);
    search->mapping_pid = pid;
    return true;
}

static bool add_sighting(struct table *sightings, struct sighting sighting)
{
    struct sighting *kept = table_find_or_add(sightings, sizeof *kept, sighting.key);
    if (kept && (!kept->image || sighting.address < kept->address))
        *kept = sighting;
    return kept;
}

static void *open_worker(void *context)
{
    (void)context;
    return calloc(1, sizeof(struct table));
}

static bool take_ranges(void *sightings, const struct td_batch *batch, struct td_output *output)
{
    (void)output;
    for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++) {
        if (item->kind->level != TD_LEVEL_RANGE || !td_item_has(item, TD_PLACE_DSO))
            continue;
        struct sighting sighting = {.image = item->values[TD_PLACE_DSO].image,
                                    .address = item->values[TD_PLACE_ADDRESS].number,
                                    .dso_offset = item->values[TD_PLACE_DSO_OFFSET].number,
                                    .pid =
                                        item->context->known & TD_KNOWN_PID ? item->context->pid : NO_THREAD};
        const uint64_t place[] = {(uintptr_t)sighting.image, sighting.address - sighting.dso_offset,
                                  (uint32_t)sighting.pid};
        sighting.key = table_key_of(place, sizeof place);
        if (!add_sighting(sightings, sighting))
            return false;
    }
    return true;
}

static void close_worker(void *context, void *worker)
{
    struct search *search = context;
    struct table *sightings = worker;
    TABLE_EACH (const struct sighting, sighting, *sightings)
        if (!add_sighting(&search->sightings, *sighting))
            search->extraction->status = TD_NO_MEMORY;
    table_free(sightings);
    free(sightings);
}

/* An item need not have a time, so this goes back from the end until the image is there. */
static void add_mapping(struct search *search, const struct sighting *sighting)
{
    struct moment moment = moment_at(sighting->pid, NO_TIME);
    for (unsigned step = 0; step < MAX_REMAPPINGS; step++) {
        struct region region = places_region(search->extraction->places, moment, sighting->address);
        if (region.image == sighting->image &&
            region.dso_offset + (sighting->address - region.first) == sighting->dso_offset) {
            struct traced_mapping mapping = {moment, min_u64(region.mapping_start, region.first),
                                             max_u64(region.mapping_end - 1, region.last)};
            if (!ARRAY_PUSH(search->traced->mappings, mapping))
                search->extraction->status = TD_NO_MEMORY;
            return;
        }
        if (!region.from)
            return;
        moment = moment_at(sighting->pid, region.from - 1);
    }
}

static int compare_sightings(const void *left, const void *right)
{
    const struct sighting *a = left, *b = right;
    return a->pid != b->pid           ? compare_u64((uint32_t)a->pid, (uint32_t)b->pid)
           : a->address != b->address ? compare_u64(a->address, b->address)
                                      : compare_u64(a->dso_offset, b->dso_offset);
}

static void decode(struct search *search)
{
    struct td_sink sink = {.size = sizeof sink,
                           .context = search,
                           .worker_open = open_worker,
                           .consume = take_ranges,
                           .worker_close = close_worker};
    extraction_decode(search->extraction, TD_LEVEL_RANGE, &sink);
    /* Threads find them in any order. The table is only walked from here on. */
    if (search->sightings.count)
        qsort(search->sightings.entries, search->sightings.count, sizeof(struct sighting), compare_sightings);
    TABLE_EACH (const struct sighting, sighting, search->sightings) {
        add_process(search, sighting->pid);
        add_mapping(search, sighting);
    }
    table_free(&search->sightings);
}

void traced_code_find(struct extraction *extraction, struct traced_code *traced)
{
    const struct recording *recording = extraction->recording;
    struct search search = {extraction, traced, .mapping_pid = NO_THREAD, .is_plain = true};
    const struct td_set *pids = &extraction->selection->asked.pids;
    for (const struct td_span *span = pids->spans; span < pids->spans + pids->count; span++)
        for (uint64_t pid = span->first; pid <= span->last && pid - span->first < MAX_NAMED_PIDS; pid++)
            add_process(&search, (int32_t)pid);
    ARRAY_EACH (stream, recording->streams)
        if ((stream->info.context.known & TD_KNOWN_PID) && extraction_takes_stream(extraction, stream))
            add_process(&search, stream->info.context.pid);
    if (!records_each(recording, false, take_record, &search))
        extraction->status = TD_IO_FAILED;
    if (search.is_plain)
        add_process(&search, search.mapping_pid);
    else
        decode(&search);
}

void traced_code_free(struct traced_code *traced)
{
    free(traced->mappings.items);
    table_free(&traced->processes);
}
