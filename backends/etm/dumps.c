#include "backends/etm/dumps.h"

#include "base/os.h"
#include "core/perf/records.h"
#include "core/places/places.h"

enum { MAX_DUMPS = 4096 };

struct written_file {
    struct table_key key;
    size_t number;
    uint64_t size;
};

struct collector {
    struct extraction *extraction;
    dump_list *dumps;
    struct table files;
    struct table traced; /* a bare key for each process that tracing started in */
};

static uint64_t copy_code(struct extraction *extraction, const struct code_file *code, size_t number)
{
    int file = os_open_regular(code->path);
    if (file < 0)
        return 0;
    uint8_t block[KIB(32)];
    uint64_t done = 0;
    for (int64_t count; done < code->size; done += (uint64_t)count) {
        count = os_read_at(file, block, min_u64(sizeof block, code->size - done), code->file_offset + done);
        if (count <= 0)
            break;
        if (!done)
            extraction_begin(extraction, DUMP_NAME, number);
        extraction_write(extraction, block, (size_t)count);
    }
    os_close(file);
    return done;
}

/* A snapshot's core has one address space, so of two mappings that overlap only the first is kept. */
static bool overlaps(const dump_list *dumps, int32_t space, const struct code_file *code)
{
    ARRAY_EACH (dump, *dumps)
        if ((dump->space == space || dump->space < 0) &&
            (code->address - dump->address < dump->size || dump->address - code->address < code->size))
            return true;
    return false;
}

static void add_code(struct collector *collector, int32_t space, const struct code_file *code)
{
    if (collector->dumps->count >= MAX_DUMPS || overlaps(collector->dumps, space, code))
        return;
    struct table_key key = table_key_of(code->path, strlen(code->path));
    key.a += code->file_offset;
    key.b += code->size + table_hash((struct table_key){code->address, 0}); /* the lister maps a file once */
    struct written_file *file = table_find_or_add(&collector->files, sizeof *file, key);
    if (file && !file->number) {
        file->number = collector->files.count;
        /* The lister refuses a dump of odd length. */
        file->size = copy_code(collector->extraction, code, file->number) & ~UINT64_C(1);
    }
    if (!file || (file->size && !ARRAY_PUSH(*collector->dumps,
                                            (struct dump){space, code->address, file->size, file->number})))
        collector->extraction->status = TD_NO_MEMORY;
}

/* Adds whatever files hold the code from `first` to `last`. */
static void add_span(struct collector *collector, int32_t space, struct moment moment, uint64_t first,
                     uint64_t last)
{
    struct places *places = collector->extraction->places;
    enum { PAGE = 4096, MAX_STEPS = 1 << 16 };
    for (uint64_t address = first, steps = 0; address >= first && address <= last && steps < MAX_STEPS;
         steps++) {
        struct region region = places_region(places, moment, address);
        struct code_file code;
        uint64_t next = region.last + 1;
        if (region.image && places_code_file(places, &region, address, &code)) {
            add_code(collector, space, &code);
            next = code.address + code.size;
        } else if (region.image && td_image_path(region.image)) {
            next = (address | (PAGE - 1)) + 1; /* a later segment of the file may have code */
        }
        if (next <= address)
            break;
        address = next;
    }
}

static bool note_traced_process(void *context, const struct record *record)
{
    struct collector *collector = context;
    struct cursor body = record->body;
    return record->type != RECORD_ITRACE_START ||
           table_find_or_add(&collector->traced, sizeof(struct table_key),
                             (struct table_key){cursor_u32(&body), 0});
}

static void add_process(struct collector *collector, int32_t pid)
{
    if (pid == NO_THREAD || set_contains(&collector->extraction->selection->asked.pids, (uint32_t)pid))
        add_span(collector, -1, moment_at(pid, NO_TIME), 0, UINT64_MAX);
}

static void add_recorded_code(struct collector *collector)
{
    const struct recording *recording = collector->extraction->recording;
    ARRAY_EACH (stream, recording->streams)
        if ((stream->info.context.known & TD_KNOWN_PID) &&
            extraction_stream_file(collector->extraction, stream))
            add_process(collector, stream->info.context.pid);
    records_each(recording, false, note_traced_process, collector);
    TABLE_EACH (struct table_key, process, collector->traced)
        add_process(collector, (int32_t)process->a);
    add_process(collector, NO_THREAD);
}

void dumps_write(struct extraction *extraction, dump_list *dumps)
{
    struct collector collector = {.extraction = extraction, .dumps = dumps};
    const struct recording *recording = extraction->recording;
    if (!extraction->places)
        return;
    if (recording->container == CONTAINER_DIRECTORY) {
        ARRAY_EACH (code, recording->fixed_code)
            add_span(&collector, code->space, moment_at(code->space, NO_TIME), code->address, code->address);
    } else {
        add_recorded_code(&collector);
    }
    if (dumps->count >= MAX_DUMPS) {
        extraction_begin(extraction, "code-is-incomplete.txt");
        extraction_print(extraction, "Only the first %d mappings are in this snapshot.\n", MAX_DUMPS);
    }
    table_free(&collector.files);
    table_free(&collector.traced);
}
