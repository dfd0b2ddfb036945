#include "core/perf/container.h"

#include "base/os.h"
#include "core/perf/events.h"
#include "core/perf/features.h"
#include "core/perf/scan.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

enum { HEADER_SIZE = 104, EXTENT_SIZE = 16 };
enum { MAX_PARTS = 4092 };

struct extent {
    uint64_t offset, size;
};

enum { USES_CLOCK_ID = 1 << 25 }; /* among an event's flags */

struct file_header {
    uint64_t attr_size;
    struct extent attrs, data;
    uint64_t features[FEATURE_COUNT / 64];
};

bool perf_has_magic(const uint8_t first_bytes[8])
{
    return memcmp(first_bytes, "PERFILE2", 8) == 0 || memcmp(first_bytes, "2ELIFREP", 8) == 0;
}

bool perf_read_mode(struct perf_file *perf, const uint8_t first_bytes[PIPE_HEADER_SIZE])
{
    perf->swapped = first_bytes[0] != 'P';
    perf->pipe_mode =
        cursor_u64(&(struct cursor){first_bytes + 8, 8, perf->swapped, false}) == PIPE_HEADER_SIZE;
    perf->data_offset = PIPE_HEADER_SIZE;
    return perf->pipe_mode;
}

static struct extent read_extent(struct cursor *cursor)
{
    uint64_t offset = cursor_u64(cursor);
    return (struct extent){offset, cursor_u64(cursor)};
}

static bool in_file(const struct recording *recording, struct extent extent)
{
    return add_saturating(extent.offset, extent.size) <= recording->inputs.items->size;
}

/* Overrun and empty if the bytes are not all in the file. */
static struct cursor view(const struct recording *recording, struct input_window *window,
                          struct extent extent)
{
    const uint8_t *bytes = input_view(window, recording->inputs.items, extent.offset, extent.size, 4096);
    return (struct cursor){bytes, bytes ? extent.size : 0, recording->perf.swapped, !bytes};
}

static void read_events(struct recording *recording, const struct file_header *header)
{
    if (header->attrs.size &&
        (header->attr_size < MIN_ATTR_SIZE + EXTENT_SIZE || header->attr_size > MAX_ATTR_SIZE)) {
        recording_note(recording, TD_CAUSE_DAMAGED, 16, NULL,
                       "the file header gives an impossible size for event attributes, %" PRIu64,
                       header->attr_size);
        return;
    }
    struct input_window attrs = {0}, ids = {0};
    uint64_t id_bytes = 0;
    for (uint64_t at = 0;
         header->attrs.size && header->attrs.size - at >= header->attr_size && !recording->failure.status;
         at += header->attr_size) {
        struct cursor entry =
            view(recording, &attrs, (struct extent){header->attrs.offset + at, header->attr_size});
        if (entry.overrun) {
            recording_note(recording, TD_CAUSE_DAMAGED,
                           min_u64(header->attrs.offset + at, recording->inputs.items->size), CUT_ADVICE,
                           "the file is cut short in its event attributes");
            break;
        }
        struct cursor attr = cursor_slice(&entry, 1, header->attr_size - EXTENT_SIZE);
        struct extent list = read_extent(&entry);
        id_bytes = add_saturating(id_bytes, list.size);
        if (!in_file(recording, list) || id_bytes > (uint64_t)MAX_EVENT_IDS * 8) {
            recording_note(recording, TD_CAUSE_DAMAGED, header->attrs.offset + at, NULL,
                           "an event's list of IDs lies outside the file, or is too long");
            list = (struct extent){0};
        }
        events_add(recording, attr, view(recording, &ids, list));
    }
    input_window_free(&attrs);
    input_window_free(&ids);
}

/* Returns where simpleperf's starting records are, if it has any. */
static struct extent read_features(struct recording *recording, const struct file_header *header)
{
    struct input_window window = {0};
    struct extent init_map = {0};
    uint64_t entry_offset = header->data.offset + header->data.size,
             file_size = recording->inputs.items->size;
    uint64_t room = min_u64(file_size, MAX_FEATURE_BYTES);
    bool cut = false;
    for (unsigned number = 0; number < FEATURE_COUNT; number++) {
        if (!(header->features[number / 64] & BIT(number % 64)))
            continue;
        struct cursor entry = view(recording, &window, (struct extent){entry_offset, EXTENT_SIZE});
        struct extent extent = read_extent(&entry);
        if (entry.overrun || !in_file(recording, extent)) {
            cut = true;
        } else if (extent.size > room) {
            recording_note(recording, TD_CAUSE_DAMAGED, entry_offset, NULL,
                           "feature section %u overlaps others, or passes the limit of %d MiB for all",
                           number, MAX_FEATURE_BYTES >> 20);
        } else {
            room -= extent.size;
            features_add(recording, number, view(recording, &window, extent), extent.offset);
            init_map = number == FEATURE_INIT_MAP ? extent : init_map;
        }
        entry_offset += EXTENT_SIZE;
    }
    if (cut)
        recording_note(recording, TD_CAUSE_DAMAGED, file_size, CUT_ADVICE,
                       "the file is cut short in its feature sections");
    input_window_free(&window);
    return init_map;
}

/* A header is first written with a data size of 0. What follows tells that from a file without records: read
 * as a section's offset, a record's header is far too large. */
static bool never_finished(const struct recording *recording, const struct file_header *header)
{
    struct input_window window = {0};
    struct cursor entry = view(recording, &window, (struct extent){header->data.offset, EXTENT_SIZE});
    struct extent first = read_extent(&entry);
    input_window_free(&window);
    return header->data.size == 0 &&
           (entry.overrun || first.offset <= header->data.offset || !in_file(recording, first));
}

static void read_ordinary_file(struct recording *recording, struct scan *scan,
                               const struct file_header *header)
{
    const struct input *input = recording->inputs.items;
    recording->perf.data_offset = header->data.offset;
    recording->perf.data_size = header->data.size;
    if (header->data.offset < PIPE_HEADER_SIZE) {
        recording_fail(recording, TD_BAD_INPUT,
                       "the file header is damaged: it puts the records at offset %" PRIu64,
                       header->data.offset);
        return;
    }
    read_events(recording, header);
    uint64_t begin = min_u64(header->data.offset, input->size);
    if (never_finished(recording, header)) {
        recording->perf.unfinished = true;
        scan_records(scan, input, begin, input->size, END_OPEN);
        recording_note(recording, TD_CAUSE_DAMAGED, input->size,
                       "all that is whole was read; stop a recorder with SIGINT, not SIGKILL, so that it can "
                       "write build-ids and CPU details",
                       "the recorder was killed or is still running: the header has a data size of 0, and "
                       "there are no feature sections");
    } else if (!in_file(recording, header->data)) {
        recording->perf.unfinished = true;
        scan_records(scan, input, begin, input->size, END_CUT);
    } else {
        struct extent init_map = read_features(recording, header);
        scan_records(scan, input, init_map.offset, init_map.offset + init_map.size, END_KNOWN);
        scan_records(scan, input, begin, begin + header->data.size, END_KNOWN);
    }
}

static bool note_highest_part(void *context, const char *path, const char *name)
{
    (void)path;
    uint64_t *count = context;
    char *end = NULL;
    uint64_t number =
        strncmp(name, "data.", 5) == 0 && isdigit((unsigned char)name[5]) ? strtoull(name + 5, &end, 10) : 0;
    if (end && !*end)
        *count = max_u64(*count, add_saturating(number, 1));
    return true;
}

/* `perf record --threads` writes data.0, data.1 and so on beside the main file: one for each ring buffer. */
static void read_parts(struct recording *recording, struct scan *scan)
{
    uint64_t count = 0;
    if (recording->directory)
        os_list_directory(recording->directory, false, note_highest_part, &count);
    if (recording->perf.features[FEATURE_DIR_FORMAT].next) {
        if (!recording->directory) {
            recording_note(recording, TD_CAUSE_NO_DATA, TD_NO_OFFSET, "name the directory instead",
                           "this is the main file of a --threads directory; the samples are in data.0, "
                           "data.1 and so on");
            return;
        }
        count = max_u64(count, min_u64(max_u64(scan->ring_count, 1), MAX_PARTS));
    }
    if (count > MAX_PARTS)
        recording_fail(recording, TD_BAD_INPUT, "the directory has a file past the limit of data.%d",
                       MAX_PARTS - 1);
    for (uint64_t part = 0; part < count && !recording->failure.status; part++) {
        const char *name = arena_format(&recording->arena, "data.%" PRIu64, part);
        const char *path = name ? arena_format(&recording->arena, "%s/%s", recording->directory, name) : NULL;
        if (!recording_allocated(recording, path))
            return;
        int file = os_open_regular(path);
        const struct input *input = file < 0 ? NULL : recording_add_input(recording, file, name);
        if (input)
            scan_records(scan, input, 0, input->size, END_OPEN);
        else
            recording_note(recording, TD_CAUSE_NO_DATA, TD_NO_OFFSET, "copy the whole directory",
                           "the directory's file %s is missing or unreadable (%s)", name, strerror(errno));
    }
}

void perf_open(struct recording *recording)
{
    const struct input *input = recording->inputs.items;
    uint8_t bytes[HEADER_SIZE] = {0};
    size_t size = min_u64(sizeof bytes, input->size);
    if (!input_read(input, 0, bytes, size)) {
        recording_fail(recording, TD_IO_FAILED, READ_FAILED);
        return;
    }
    perf_read_mode(&recording->perf, bytes);
    struct cursor cursor = {bytes + 8, size - 8, recording->perf.swapped, false};
    uint64_t header_size = cursor_u64(&cursor);
    struct file_header header = {0};
    if (!recording->perf.pipe_mode) {
        header.attr_size = cursor_u64(&cursor);
        header.attrs = read_extent(&cursor);
        header.data = read_extent(&cursor);
        cursor_take(&cursor, EXTENT_SIZE);
        for (size_t word = 0; header_size >= HEADER_SIZE && word < COUNT_OF(header.features); word++)
            header.features[word] = cursor_u64(&cursor);
    }
    if (cursor.overrun) {
        recording_fail(recording, TD_BAD_INPUT, "the file is cut short in its header, at offset %zu (0x%zx)",
                       size, size);
        recording->failure.offset = size;
        return;
    }

    struct scan scan;
    scan_begin(&scan, recording);
    if (recording->perf.pipe_mode) {
        recording->perf.data_size = input->size - PIPE_HEADER_SIZE;
        scan_records(&scan, input, PIPE_HEADER_SIZE, input->size, END_OPEN);
    } else {
        read_ordinary_file(recording, &scan, &header);
    }
    read_parts(recording, &scan);
    scan_end(&scan);
    perf_combine_facts(recording);
}

void perf_combine_facts(struct recording *recording)
{
    features_name_events(recording);
    /* A counter with no bits gives no time. hiperf writes such a TIME_CONV only so that perf opens its files.
     */
    recording->clock.known &= !recording->clock.is_short || recording->clock.mask;
    /* With perf record -k the records are on another clock, and on arm64 TIME_CONV still describes perf's
     * own. */
    ARRAY_EACH (event, recording->perf.events)
        recording->clock.known &= !(event->flags & USES_CLOCK_ID);
}
