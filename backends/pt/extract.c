/* libipt's tools read sideband as files of bare perf records: in time order, in the host's byte order, all
 * with one layout. A stream's own file is its primary one, and the files that change address spaces are the
 * others' secondary ones. So the records are encoded afresh, with the paths at which their binaries were
 * found. */
#include "backends/pt/extract.h"

#include "backends/pt/setup.h"
#include "base/os.h"
#include "core/perf/records.h"

#include <inttypes.h>

enum { SAMPLE_TID_TIME_CPU = 0x86, MAX_PATH = 4096, MMAP2_FILE_FIELDS = 32 };

/* The sizes of each record's numbers; `s` is text. */
static const char *const layouts[] = {
    [RECORD_MMAP] = "44888s",     [RECORD_MMAP2] = "44888s",
    [RECORD_COMM] = "44s",        [RECORD_FORK] = "44448",
    [RECORD_EXIT] = "44448",      [RECORD_LOST] = "88",
    [RECORD_AUX] = "888",         [RECORD_SWITCH] = "",
    [RECORD_ITRACE_START] = "44", [RECORD_SWITCH_CPU_WIDE] = "44",
};

struct entry {
    uint64_t owner; /* a CPU or a thread */
    uint64_t time, order;
    const char *bytes;
    size_t size;
    bool maps;
};

struct sideband {
    struct extraction *extraction;
    bool by_cpu;
    ARRAY(struct entry) entries;
    ARRAY(uint64_t) mappers; /* the owners whose records change address spaces */
    const char *kernel;
};

struct encoding {
    uint8_t bytes[MAX_PATH + 128];
    size_t size;
};

static void put(struct encoding *encoding, uint64_t value, size_t size)
{
    memcpy(encoding->bytes + encoding->size, &value, size);
    encoding->size += size;
}

static void put_text(struct encoding *encoding, struct string text)
{
    size_t size = min_u64(text.size, MAX_PATH);
    memcpy(encoding->bytes + encoding->size, text.data, size);
    encoding->size += size;
    put(encoding, 0, 8 - size % 8);
}

/* The whole path of the file that holds a mapping's code, or NULL. */
static const char *find_binary(struct extraction *extraction, const struct record *record)
{
    struct cursor body = record->body;
    int32_t pid = cursor_i32(&body);
    cursor_take(&body, 4);
    uint64_t start = cursor_u64(&body);
    struct moment moment =
        moment_at(pid, record->context.known & TD_KNOWN_TIME ? record->context.time : NO_TIME);
    struct region region = places_region(extraction->places, moment, start);
    struct code_file file;
    if (region.file_offset != record->file_offset ||
        !places_code_file(extraction->places, &region, start, &file))
        return NULL;
    char *path = os_real_path(file.path);
    const char *kept = arena_string(&extraction->arena, path);
    free(path);
    return kept;
}

static uint64_t time_of(const struct record *record)
{
    return record->context.known & TD_KNOWN_TIME ? record->context.time : 0;
}

static bool encode(struct encoding *encoding, const struct record *record, const char *binary, uint64_t time)
{
    struct cursor body = record->body;
    encoding->size = 0;
    put(encoding, record->type == RECORD_MMAP2 ? RECORD_MMAP : record->type, 4);
    put(encoding, record->type == RECORD_MMAP2 ? record->misc & MISC_CPU_MODE : record->misc, 4);
    for (const char *field = layouts[record->type]; *field; field++) {
        if (*field != 's') {
            put(encoding, cursor_number(&body, (size_t)(*field - '0')), (size_t)(*field - '0'));
            continue;
        }
        cursor_take(&body, record->type == RECORD_MMAP2 ? MMAP2_FILE_FIELDS : 0);
        put_text(encoding,
                 binary ? (struct string){binary, strlen(binary)} : cursor_padded_string(&body, body.left));
    }
    const struct td_context *context = &record->context;
    put(encoding, context->known & TD_KNOWN_PID ? (uint32_t)context->pid : UINT32_MAX, 4);
    put(encoding, context->known & TD_KNOWN_TID ? (uint32_t)context->tid : UINT32_MAX, 4);
    put(encoding, time, 8);
    put(encoding, context->known & TD_KNOWN_CPU ? (uint32_t)context->cpu : UINT32_MAX, 8);
    memcpy(encoding->bytes + 6, &encoding->size, 2);
    return !body.overrun;
}

static uint64_t owner_of(const struct sideband *sideband, const struct td_context *context)
{
    if (sideband->by_cpu)
        return context->known & TD_KNOWN_CPU ? (uint32_t)context->cpu : UINT32_MAX;
    return context->known & TD_KNOWN_TID ? (uint32_t)context->tid : UINT32_MAX;
}

static bool take_record(void *context, const struct record *record)
{
    struct sideband *sideband = context;
    struct extraction *extraction = sideband->extraction;
    bool is_mmap = record->type == RECORD_MMAP || record->type == RECORD_MMAP2;
    if (record->type >= COUNT_OF(layouts) || !layouts[record->type] ||
        (is_mmap && record->misc & MISC_MMAP_DATA))
        return true;
    const char *binary = is_mmap ? find_binary(extraction, record) : NULL;
    if (binary && (record->misc & MISC_CPU_MODE) == MISC_KERNEL && !sideband->kernel)
        sideband->kernel = binary;
    struct encoding encoding;
    /* Beside a trace with no time, only records of time 0 would ever be applied. */
    if (!encode(&encoding, record, binary, extraction->recording->trace.timed ? time_of(record) : 0))
        return true;
    struct entry entry = {
        .owner = owner_of(sideband, &record->context),
        .time = time_of(record),
        .order = sideband->entries.count,
        .bytes = arena_copy(&extraction->arena, encoding.bytes, encoding.size),
        .size = encoding.size,
        .maps = is_mmap || record->type == RECORD_FORK || record->type == RECORD_COMM,
    };
    if (entry.bytes && ARRAY_PUSH(sideband->entries, entry))
        return true;
    extraction->status = TD_NO_MEMORY;
    return false;
}

/* The tools learn whose trace it is only from sideband, so a thread's stream says so there. */
static void name_owner(struct sideband *sideband, const struct stream *stream)
{
    struct td_context context = stream->info.context;
    context.pid = places_thread(sideband->extraction->places, context.tid, 0)->pid;
    if (!(context.known & TD_KNOWN_TID) || context.pid == NO_THREAD)
        return;
    context.known |= TD_KNOWN_PID;
    const int32_t ids[] = {context.pid, context.tid};
    take_record(sideband, &(struct record){.type = RECORD_ITRACE_START,
                                           .body = {.next = (const uint8_t *)ids, .left = sizeof ids},
                                           .context = context});
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->owner != b->owner)
        return compare_u64(a->owner, b->owner);
    return a->time != b->time ? compare_u64(a->time, b->time) : compare_u64(a->order, b->order);
}

static const char *file_of(const struct sideband *sideband, uint64_t owner)
{
    const char *name = owner == UINT32_MAX
                           ? "common.sideband"
                           : arena_format(&sideband->extraction->arena, "%s%" PRIu64 ".sideband",
                                          sideband->by_cpu ? "cpu" : "tid", owner);
    if (!name)
        sideband->extraction->status = TD_NO_MEMORY;
    return name ? name : "";
}

static void write_sideband(struct sideband *sideband)
{
    struct extraction *extraction = sideband->extraction;
    uint64_t last_mapper = UINT64_MAX;
    ARRAY_SORT(sideband->entries, compare_entries);
    ARRAY_EACH (entry, sideband->entries) {
        if (entry == sideband->entries.items || entry->owner != entry[-1].owner)
            extraction_begin(extraction, "%s", file_of(sideband, entry->owner));
        extraction_write(extraction, entry->bytes, entry->size);
        if (!entry->maps || entry->owner == last_mapper)
            continue;
        last_mapper = entry->owner;
        if (!ARRAY_PUSH(sideband->mappers, entry->owner))
            extraction->status = TD_NO_MEMORY;
    }
}

static void print_sideband_options(const struct sideband *sideband, const struct stream *stream)
{
    struct extraction *extraction = sideband->extraction;
    const struct clock *clock = &((const struct pt_setup *)extraction->recording->backend_state)->clock;
    extraction_print(extraction, "--pevent:sample-type %#x\n--pevent:kernel-start 0x8000000000000000\n",
                     SAMPLE_TID_TIME_CPU);
    if (clock->known)
        extraction_print(extraction,
                         "--pevent:time-shift %" PRIu64 "\n--pevent:time-mult %" PRIu64
                         "\n--pevent:time-zero %" PRIu64 "\n",
                         clock->shift, clock->mult, clock->zero);
    /* The shell will split the options at spaces, and expand patterns in them. */
    if (sideband->kernel && !strpbrk(sideband->kernel, " \t\n*?:"))
        extraction_print(extraction, "--pevent:kcore %s\n", sideband->kernel);
    uint64_t owner = owner_of(sideband, &stream->info.context);
    size_t rank = ARRAY_RANK(sideband->entries, owner, owner);
    if (rank && sideband->entries.items[rank - 1].owner == owner)
        extraction_print(extraction, "--pevent:primary %s\n", file_of(sideband, owner));
    ARRAY_EACH (mapper, sideband->mappers)
        if (*mapper != owner)
            extraction_print(extraction, "--pevent:secondary %s\n", file_of(sideband, *mapper));
}

static void write_options(const struct sideband *sideband, const struct stream *stream)
{
    struct extraction *extraction = sideband->extraction;
    const struct pt_setup *setup = extraction->recording->backend_state;
    extraction_begin(extraction, "%s.options", stream->info.name);
    if (setup->has_cpu)
        extraction_print(extraction, "--cpu %u/%u/%u\n", setup->family, setup->model, setup->stepping);
    if (setup->has_mtc_freq)
        extraction_print(extraction, "--mtc-freq %u\n", setup->mtc_freq);
    if (setup->nom_freq)
        extraction_print(extraction, "--nom-freq %u\n", setup->nom_freq);
    if (setup->tsc_ctc_denominator)
        extraction_print(extraction, "--cpuid-0x15.eax %" PRIu32 "\n--cpuid-0x15.ebx %" PRIu32 "\n",
                         setup->tsc_ctc_denominator, setup->tsc_ctc_numerator);
    if (sideband->entries.count)
        print_sideband_options(sideband, stream);
}

void pt_extract(struct extraction *extraction)
{
    const struct recording *recording = extraction->recording;
    struct sideband sideband = {.extraction = extraction};
    ARRAY_EACH (stream, recording->streams)
        sideband.by_cpu |= stream->info.context.known & TD_KNOWN_CPU;
    ARRAY_EACH (stream, recording->streams)
        if (!sideband.by_cpu && extraction_takes_stream(extraction, stream))
            name_owner(&sideband, stream);
    if (!records_each(recording, false, take_record, &sideband) && extraction->status == TD_OK)
        extraction->status = TD_IO_FAILED;
    write_sideband(&sideband);
    ARRAY_EACH (stream, recording->streams)
        if (extraction_takes_stream(extraction, stream))
            write_options(&sideband, stream);
    free(sideband.entries.items);
    free(sideband.mappers.items);
}
