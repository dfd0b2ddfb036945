/* A snapshot's core has one address space for all time, where a recording has one for each process, which
 * changes. So code goes in by rank, and each part of it only where nothing lies yet:
 *
 * 1. Holes, where different code ran at the same address. Either would give wrong flow for the other.
 * 2. The mappings that flow went through.
 * 3. All else that the traced processes and the kernel had at the end, which another decoder may reach. */
#include "backends/etm/dumps.h"

#include "backends/etm/traced_code.h"
#include "base/os.h"
#include "core/places/images.h"

#include <inttypes.h>

enum { MAX_TRACED_FILES = 1 << 14 };

struct written_file {
    struct table_key key;
    size_t number;
    uint64_t size;
};

struct collector {
    struct extraction *extraction;
    dump_list *dumps;
    size_t limit;
    bool is_full;
    struct table files;
    ARRAY(struct code_file) traced; /* without repeats */
    dump_list holes;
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

typedef void code_taker(struct collector *collector, int32_t space, const struct code_file *code);

static bool overlap(uint64_t address, uint64_t size, uint64_t other_address, uint64_t other_size)
{
    return address - other_address < other_size || other_address - address < size;
}

/* Narrows `code` to its first part that none of the list covers. Returns the size that it had past that part.
 */
static uint64_t first_free_part(const dump_list *list, int32_t space, struct code_file *code)
{
    uint64_t whole_size = code->size;
    for (bool moved = true; moved && whole_size;) {
        moved = false;
        code->size = whole_size;
        ARRAY_EACH (dump, *list) {
            if ((dump->space != space && dump->space >= 0) || !code->size ||
                !overlap(code->address, code->size, dump->address, dump->size))
                continue;
            if (dump->address > code->address) {
                code->size = dump->address - code->address;
                continue;
            }
            uint64_t covered = min_u64(dump->size - (code->address - dump->address), whole_size);
            code->address += covered;
            code->file_offset += covered;
            code->size = whole_size -= covered;
            moved = true;
        }
    }
    return whole_size - code->size;
}

/* Hands on the parts of `code` that the list does not cover. `take` may add to the list. */
static void walk_free_parts(struct collector *collector, const dump_list *list, code_taker *take,
                            int32_t space, struct code_file code)
{
    while (code.size && !collector->is_full && !collector->extraction->status) {
        uint64_t rest = first_free_part(list, space, &code);
        if (code.size)
            take(collector, space, &code);
        code = (struct code_file){code.path, code.address + code.size, code.file_offset + code.size, rest};
    }
}

static void write_dump(struct collector *collector, int32_t space, const struct code_file *code)
{
    collector->is_full = collector->dumps->count >= collector->limit;
    if (collector->is_full)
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

static void add_beside_dumps(struct collector *collector, int32_t space, const struct code_file *code)
{
    struct code_file even = *code;
    even.size &= ~UINT64_C(1);
    walk_free_parts(collector, collector->dumps, write_dump, space, even);
}

static void add_code(struct collector *collector, int32_t space, const struct code_file *code)
{
    walk_free_parts(collector, &collector->holes, add_beside_dumps, space, *code);
}

static void add_hole(struct collector *collector, int32_t space, const struct code_file *code)
{
    if (!ARRAY_PUSH(collector->holes, (struct dump){space, code->address, code->size, 0}))
        collector->extraction->status = TD_NO_MEMORY;
}

static bool holds_same_bytes(const struct code_file *a, const struct code_file *b)
{
    return a->address - a->file_offset == b->address - b->file_offset && strcmp(a->path, b->path) == 0;
}

static void note_traced_code(struct collector *collector, int32_t space, const struct code_file *code)
{
    ARRAY_EACH (other, collector->traced)
        if (other->address == code->address && other->size == code->size && holds_same_bytes(other, code))
            return;
    ARRAY_EACH (other, collector->traced) {
        if (!overlap(code->address, code->size, other->address, other->size) || holds_same_bytes(other, code))
            continue;
        uint64_t first = max_u64(code->address, other->address);
        uint64_t last = min_u64(code->address + (code->size - 1), other->address + (other->size - 1));
        walk_free_parts(collector, &collector->holes, add_hole, space,
                        (struct code_file){.address = first, .size = last - first + 1});
    }
    if (!ARRAY_PUSH(collector->traced, *code))
        collector->extraction->status = TD_NO_MEMORY;
}

/* Hands on whatever files hold the code from `first` to `last`. */
static void walk_code(struct collector *collector, code_taker *take, int32_t space, struct moment moment,
                      uint64_t first, uint64_t last)
{
    struct places *places = collector->extraction->places;
    enum { MAX_STEPS = 1 << 16 };
    for (uint64_t address = first, steps = 0;
         address >= first && address <= last && steps < MAX_STEPS && !collector->is_full; steps++) {
        struct region region = places_region(places, moment, address);
        struct code_file code;
        uint64_t next = region.last + 1;
        if (region.image && places_code_file(places, &region, address, &code)) {
            take(collector, space, &code);
            next = code.address + code.size;
        } else if (region.image) {
            uint64_t gap = image_gap_size(image_of(region.image), region_dso_offset(&region, address));
            next = gap && gap <= region.last - address ? address + gap : next;
        }
        if (next <= address)
            break;
        address = next;
    }
}

static void add_recorded_code(struct collector *collector)
{
    struct traced_code traced = {0};
    traced_code_find(collector->extraction, &traced);
    ARRAY_EACH (mapping, traced.mappings)
        if (collector->traced.count < MAX_TRACED_FILES)
            walk_code(collector, note_traced_code, -1, mapping->moment, mapping->first, mapping->last);
    ARRAY_EACH (code, collector->traced)
        add_code(collector, -1, code);
    collector->is_full |= collector->traced.count >= MAX_TRACED_FILES;
    TABLE_EACH (const struct table_key, process, traced.processes)
        walk_code(collector, add_code, -1, moment_at((int32_t)process->a, NO_TIME), 0, UINT64_MAX);
    walk_code(collector, add_code, -1, moment_at(NO_THREAD, NO_TIME), 0, UINT64_MAX);
    traced_code_free(&traced);
}

static void write_omissions(const struct collector *collector)
{
    struct extraction *extraction = collector->extraction;
    if (collector->is_full || collector->holes.count)
        extraction_begin(extraction, "code-is-incomplete.txt");
    if (collector->is_full)
        extraction_print(extraction, "Only the first %zu mappings are in this snapshot.\n",
                         collector->dumps->count);
    ARRAY_EACH (hole, collector->holes)
        extraction_print(extraction,
                         "0x%" PRIx64 "-0x%" PRIx64
                         " is left out, since different code ran there. Selecting one process keeps "
                         "its code.\n",
                         hole->address, hole->address + hole->size);
}

void dumps_write(struct extraction *extraction, size_t limit, dump_list *dumps)
{
    struct collector collector = {.extraction = extraction, .dumps = dumps, .limit = limit};
    const struct recording *recording = extraction->recording;
    if (recording->container == CONTAINER_DIRECTORY) {
        ARRAY_EACH (code, recording->fixed_code)
            walk_code(&collector, add_code, code->space, moment_at(code->space, NO_TIME), code->address,
                      code->address);
    } else {
        add_recorded_code(&collector);
    }
    write_omissions(&collector);
    table_free(&collector.files);
    free(collector.traced.items);
    free(collector.holes.items);
}
