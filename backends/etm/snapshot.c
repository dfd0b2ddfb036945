/* snapshot.ini lists the device files, and names the trace metadata. That gives the buffers, says under
 * [source_buffers] which sources wrote to each, and under [core_trace_sources] which core each source traced.
 *
 * Debuggers write the metadata for a whole board, and then save only some of its devices. So a name that
 * leads nowhere, or a device that cannot be read, is an error only where some trace depends on it. Otherwise
 * the header shows it as `ignored`. */
#include "backends/etm/snapshot.h"

#include "backends/etm/snapshot_cores.h"
#include "base/os.h"
#include "core/model/settings.h"
#include "core/stream/collect.h"

#include <ctype.h>
#include <errno.h>

enum {
    MAX_DEVICES = MAX_SNAPSHOT_SOURCES + MAX_UNITS,
    MAX_ENTRIES = 1 << 22,
    MAX_TEXT_MIB = 256,
    MAX_OPEN_FILES = 64, /* of the buffers; the usual limit for a process is 1,024 */
};

struct device {
    struct ini ini;
    const char *name, *class;
    const char *fault; /* why it cannot be used, or NULL */

    /* Of a core: what its sources' units start from. The rest of it is read when one is added. */
    struct unit unit;
    bool is_read;

    /* Of a source. */
    const char *core_name;
};

struct trace_buffer {
    const char *name;
    size_t source_count;
    bool lacks_source; /* [source_buffers] gives it one that is not there */
};

/* A source that wrote to a buffer. */
struct writer {
    size_t stream, device;
};

enum name_kind { CORE_NAME, SOURCE_NAME, SOURCE_LOCATION, BUFFER_NAME, SECTION_NAME };

struct named {
    struct table_key key;
    size_t index; /* of a device, a stream, or the first entry of a section of the metadata */
};

struct snapshot {
    struct ini metadata;
    ARRAY(struct device) devices;
    ARRAY(struct trace_buffer) buffers; /* by stream */
    ARRAY(struct writer) writers;
    struct table names;
    size_t listed_buffer_count;
    bool lacks_device; /* one that some trace may depend on */
};

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    free(snapshot->devices.items);
    free(snapshot->buffers.items);
    free(snapshot->writers.items);
    table_free(&snapshot->names);
    free(snapshot);
}

const char *snapshot_format_name(enum framing framing)
{
    return framing == FRAMING_NONE      ? "source_data"
           : framing == FRAMING_DSTREAM ? "dstream_coresight"
                                        : "coresight";
}

static void report(struct recording *recording, bool is_error, const char *file, const char *what,
                   const char *fault)
{
    const char *text = arena_format(&recording->arena, "%s: %s: %s", file, what, fault);
    if (!recording_allocated(recording, text != NULL))
        return;
    if (is_error) {
        recording_note(recording, TD_CAUSE_DAMAGED, TD_NO_OFFSET, NULL, "%s", text);
    } else {
        settings_begin_block(recording, ALL_CPUS);
        setting_text(recording, "ignored", text);
    }
}

static struct table_key key_of_name(enum name_kind kind, const char *name)
{
    struct table_key key = {kind, 0};
    for (; *name; name++) {
        const uint64_t words[] = {key.a, key.b, (uint64_t)tolower((unsigned char)*name)};
        key = table_key_of(words, sizeof words);
    }
    return key;
}

/* Of two things with one name, the first keeps it. */
static void add_name(struct recording *recording, struct snapshot *snapshot, enum name_kind kind,
                     const char *name, size_t index)
{
    if (!name || table_find(&snapshot->names, sizeof(struct named), key_of_name(kind, name)))
        return;
    struct named *named = table_add(&snapshot->names, sizeof *named, key_of_name(kind, name));
    if (recording_allocated(recording, named != NULL))
        named->index = index;
}

static const struct named *find_name(const struct snapshot *snapshot, enum name_kind kind, const char *name)
{
    return table_find(&snapshot->names, sizeof(struct named), key_of_name(kind, name));
}

static struct device *find_device(const struct snapshot *snapshot, enum name_kind kind, const char *name)
{
    const struct named *named = find_name(snapshot, kind, name);
    return named ? &snapshot->devices.items[named->index] : NULL;
}

static bool is_core(const struct device *device)
{
    return !device->fault && ini_equals(device->class, "core");
}

static bool is_source(const struct device *device)
{
    return !device->fault && ini_equals(device->class, "trace_source");
}

static struct device read_device(struct recording *recording, const char *file)
{
    struct device device = {.ini.name = file};
    const char *problem;
    if (!ini_read(recording, file, &device.ini, &problem)) {
        device.fault = problem;
        return device;
    }
    device.name = ini_value(&device.ini, "device", "name");
    device.class = ini_value(&device.ini, "device", "class");
    device.fault = device.name && device.class ? NULL : "its [device] needs a name and a class";
    return device;
}

static void read_devices(struct recording *recording, struct snapshot *snapshot, const struct ini *index)
{
    size_t entry_count = 0, text_size = 0;
    for (size_t i = 0; i < index->count && !recording->failure.status; i++) {
        if (!ini_equals(index->entries[i].section, "device_list"))
            continue;
        struct device device = read_device(recording, index->entries[i].value);
        size_t number = snapshot->devices.count;
        recording_allocated(recording, ARRAY_PUSH(snapshot->devices, device));
        if (is_core(&device) || is_source(&device))
            add_name(recording, snapshot, is_core(&device) ? CORE_NAME : SOURCE_NAME, device.name, number);
        if (is_source(&device))
            add_name(recording, snapshot, SOURCE_LOCATION, ini_value(&device.ini, "device", "location"),
                     number);
        entry_count += device.ini.count;
        text_size += device.ini.file_size;
        if (number == MAX_DEVICES)
            recording_fail(recording, TD_BAD_INPUT, "the snapshot has more than the limit of %d devices",
                           MAX_DEVICES);
        else if (entry_count > MAX_ENTRIES || text_size > MIB(MAX_TEXT_MIB))
            recording_fail(recording, TD_BAD_INPUT,
                           "the snapshot's device files have more than the limit of %d entries or %d MiB",
                           MAX_ENTRIES, MAX_TEXT_MIB);
    }
}

/* Unless every core has a number in its name, they count up in the order of the device list. */
static void number_cores(struct snapshot *snapshot)
{
    bool by_name = true;
    ARRAY_EACH (device, snapshot->devices)
        by_name &= !is_core(device) || core_number_in_name(device->name) != NO_CPU;
    int32_t next = 0;
    ARRAY_EACH (device, snapshot->devices)
        if (is_core(device))
            device->unit.cpu = by_name ? core_number_in_name(device->name) : next++;
}

/* The metadata from a section's first entry to its last. Searching all of it for each buffer would be slow.
 */
static struct ini metadata_section(const struct snapshot *snapshot, const char *section)
{
    const struct ini *metadata = &snapshot->metadata;
    const struct named *named = find_name(snapshot, SECTION_NAME, section);
    struct ini part = {metadata->name, named ? metadata->entries + named->index : NULL, 0, 0};
    enum { MOST_KEYS = 64 };
    while (named && part.count < min_u64(metadata->count - named->index, MOST_KEYS) &&
           ini_equals(part.entries[part.count].section, section))
        part.count++;
    return part;
}

static enum framing framing_of_buffer(const struct ini *keys, const char *section)
{
    const char *format = ini_value(keys, section, "format");
    if (!format || ini_equals(format, snapshot_format_name(FRAMING_MEMORY)))
        return ini_equals(ini_value(keys, section, PORT_FRAMING_KEY), "1") ? FRAMING_PORT : FRAMING_MEMORY;
    if (ini_equals(format, snapshot_format_name(FRAMING_NONE)))
        return FRAMING_NONE;
    return ini_equals(format, snapshot_format_name(FRAMING_DSTREAM)) ? FRAMING_DSTREAM : FRAMING_UNSTATED;
}

/* A buffer is its files end to end, as far as they can be read. Returns its stream, or -1. */
static int add_buffer_files(struct recording *recording, const struct snapshot *snapshot, const char *files)
{
    const char *name = arena_format(&recording->arena, "buffer%zu", recording->streams.count);
    int stream = -1;
    for (const char *file; (file = ini_next_name(recording, &files));) {
        const char *path = arena_format(&recording->arena, "%s/%s", recording->directory, file);
        if (!recording_allocated(recording, name && path))
            break;
        int grown = collect_trace_file(recording, stream, name, path);
        if (grown < 0) {
            report(recording, true, snapshot->metadata.name, file, strerror(errno));
            break;
        }
        stream = grown;
        if (recording->inputs.count > MAX_OPEN_FILES)
            input_close_between_reads(&recording->inputs.items[recording->inputs.count - 1], path);
    }
    return stream;
}

static void add_buffer(struct recording *recording, struct snapshot *snapshot, const char *section)
{
    struct coresight *coresight = recording->backend_state;
    struct ini keys = metadata_section(snapshot, section);
    const char *files = ini_value(&keys, section, "file");
    enum framing framing = framing_of_buffer(&keys, section);
    if (!files || framing == FRAMING_UNSTATED) {
        report(recording, true, keys.name, section,
               files ? "the format is not coresight, source_data or dstream_coresight" : "no file is named");
        return;
    }
    int stream = add_buffer_files(recording, snapshot, files);
    if (stream < 0)
        return;
    struct trace_buffer buffer = {.name = ini_value(&keys, section, "name")};
    add_name(recording, snapshot, BUFFER_NAME, buffer.name, (size_t)stream);
    buffer.name = buffer.name ? buffer.name : section;
    recording_allocated(recording, ARRAY_PUSH(snapshot->buffers, buffer) &&
                                       ARRAY_PUSH(coresight->stream_framings, framing));
}

static void add_buffers(struct recording *recording, struct snapshot *snapshot)
{
    const struct ini *metadata = &snapshot->metadata;
    for (size_t i = 0; i < metadata->count; i++)
        if (i == 0 || metadata->entries[i].section != metadata->entries[i - 1].section)
            add_name(recording, snapshot, SECTION_NAME, metadata->entries[i].section, i);
    const char *list = ini_value(metadata, "trace_buffers", "buffers");
    if (!list)
        recording_fail(recording, TD_BAD_INPUT, "%s has no list of buffers under [trace_buffers]",
                       metadata->name);
    for (const char *section; !recording->failure.status && (section = ini_next_name(recording, &list));)
        if (++snapshot->listed_buffer_count > MAX_SNAPSHOT_BUFFERS)
            recording_fail(recording, TD_BAD_INPUT, "the snapshot has more than the limit of %d buffers",
                           MAX_SNAPSHOT_BUFFERS);
        else
            add_buffer(recording, snapshot, section);
}

bool snapshot_open(struct recording *recording)
{
    const char *name = "snapshot.ini", *problem;
    const char *path = arena_format(&recording->arena, "%s/%s", recording->directory, name);
    if (!path || os_path_status(path).type == OS_ABSENT)
        return false;
    struct coresight *coresight = coresight_of(recording);
    struct snapshot *snapshot = coresight ? calloc(1, sizeof *snapshot) : NULL;
    recording_allocated(recording, snapshot != NULL);
    if (!snapshot)
        return true;
    coresight->snapshot = snapshot;

    struct ini index;
    if (ini_read(recording, name, &index, &problem)) {
        const char *metadata = ini_value(&index, "trace", "metadata");
        problem = "it names no metadata under [trace]";
        name = metadata ? metadata : name;
        if (metadata && ini_read(recording, metadata, &snapshot->metadata, &problem)) {
            read_devices(recording, snapshot, &index);
            number_cores(snapshot);
            add_buffers(recording, snapshot);
            return true;
        }
    }
    recording_fail(recording, TD_BAD_INPUT, "cannot read the snapshot's %s: %s", name, problem);
    return true;
}

static bool has_trace(const struct recording *recording, size_t stream)
{
    return recording->streams.items[stream].buffers.count > 0;
}

static void add_writer(struct recording *recording, struct snapshot *snapshot, size_t stream,
                       const struct device *source)
{
    struct writer writer = {stream, (size_t)(source - snapshot->devices.items)};
    if (snapshot->writers.count == MAX_SNAPSHOT_SOURCES)
        recording_fail(recording, TD_BAD_INPUT,
                       "the snapshot's buffers have more than the limit of %d sources", MAX_SNAPSHOT_SOURCES);
    else
        recording_allocated(recording, ARRAY_PUSH(snapshot->writers, writer));
}

/* An entry of [source_buffers]. A source's later streams hold data trace, under trace IDs of their own. */
static void add_listed_writers(struct recording *recording, struct snapshot *snapshot,
                               const struct ini_entry *entry)
{
    const struct device *source = find_device(snapshot, SOURCE_NAME, entry->key);
    const char *list = entry->qualifier[0] && !ini_equals(entry->qualifier, "stream:0") ? NULL : entry->value;
    for (const char *name; !recording->failure.status && (name = ini_next_name(recording, &list));) {
        const struct named *buffer = find_name(snapshot, BUFFER_NAME, name);
        if (buffer && source)
            add_writer(recording, snapshot, buffer->index, source);
        else if (buffer)
            snapshot->buffers.items[buffer->index].lacks_source = true;
    }
}

static int compare_writers(const void *left, const void *right)
{
    const struct writer *a = left, *b = right;
    return a->stream != b->stream ? compare_u64(a->stream, b->stream) : compare_u64(a->device, b->device);
}

static void find_writers(struct recording *recording, struct snapshot *snapshot)
{
    const struct ini *metadata = &snapshot->metadata;
    for (size_t i = 0; i < metadata->count; i++)
        if (ini_equals(metadata->entries[i].section, "source_buffers"))
            add_listed_writers(recording, snapshot, &metadata->entries[i]);
    /* With one buffer, the whole section may be left out. */
    if (!find_name(snapshot, SECTION_NAME, "source_buffers") && snapshot->listed_buffer_count == 1 &&
        snapshot->buffers.count == 1) {
        ARRAY_EACH (device, snapshot->devices) {
            if (is_source(device))
                add_writer(recording, snapshot, 0, device);
            snapshot->buffers.items->lacks_source |= device->fault != NULL;
        }
    }
    ARRAY_SORT(snapshot->writers, compare_writers);
    size_t kept = 0;
    ARRAY_EACH (writer, snapshot->writers) {
        if (kept && compare_writers(writer, &snapshot->writers.items[kept - 1]) == 0)
            continue;
        snapshot->buffers.items[writer->stream].source_count++;
        snapshot->writers.items[kept++] = *writer;
    }
    snapshot->writers.count = kept;
}

/* The value of an entry of [core_trace_sources] is a source's name, or its location after an @. */
static struct device *source_of_core(const struct snapshot *snapshot, const struct ini_entry *entry)
{
    bool is_location = entry->value[0] == '@';
    return find_device(snapshot, is_location ? SOURCE_LOCATION : SOURCE_NAME, entry->value + is_location);
}

static struct unit unit_of_core(struct recording *recording, struct snapshot *snapshot,
                                const struct device *source, bool is_needed)
{
    struct device *core = source->core_name ? find_device(snapshot, CORE_NAME, source->core_name) : NULL;
    if (source->core_name && !core) {
        report(recording, is_needed, snapshot->metadata.name, source->core_name, "no core has this name");
        snapshot->lacks_device |= is_needed;
    }
    if (!core)
        return (struct unit){.cpu = NO_CPU};
    if (is_needed && !core->is_read) {
        core->unit = core_read(recording, &core->ini, core->unit.cpu);
        core->is_read = true;
    }
    return core->unit;
}

static enum protocol protocol_of_type(const char *type)
{
    for (enum protocol protocol = PROTOCOL_ETM3; protocol <= PROTOCOL_STM; protocol++)
        if (ini_starts_with(type, protocol_facts[protocol].device_type))
            return protocol;
    return ini_starts_with(type, "PFT") ? PROTOCOL_PTM : PROTOCOL_OTHER;
}

static void state_register(struct recording *recording, const struct ini *source, struct unit *unit,
                           enum unit_register name)
{
    const char *text = ini_value(source, "regs", register_names[name]);
    if (!text && name == ITMTCR)
        text = ini_value(source, "regs", "CONTROL_REGISTER");
    uint64_t value;
    if (ini_number(text, &value))
        unit_state_register(recording, unit, name, value);
    else if (text)
        report(recording, has_trace(recording, (size_t)unit->stream), source->name, register_names[name],
               "its value is not a number");
}

static void add_unit(struct recording *recording, struct snapshot *snapshot, const struct writer *writer)
{
    const struct device *source = &snapshot->devices.items[writer->device];
    const char *type = ini_value(&source->ini, "device", "type");
    struct unit unit = unit_of_core(recording, snapshot, source, has_trace(recording, writer->stream));
    unit.protocol = protocol_of_type(type);
    unit.stream = (int32_t)writer->stream;
    if (!source->core_name && unit.protocol != PROTOCOL_OTHER && unit.protocol != PROTOCOL_STM)
        report(recording, false, snapshot->metadata.name, source->name,
               "[core_trace_sources] gives it no core, so it has no code");
    settings_begin_block(recording, unit.cpu);
    setting_text(recording, "source", source->name);
    setting_text(recording, "buffer", recording->streams.items[writer->stream].info.name);
    setting_text(recording, "device", type ? type : "");
    const struct protocol_facts *facts = &protocol_facts[unit.protocol];
    for (unsigned i = 0; i < facts->register_count; i++)
        state_register(recording, &source->ini, &unit, facts->registers[i]);
    unit_add(recording, &unit);
}

/* Where two sources could have written the same bytes, neither is decoded. */
static void refuse_rivals(struct recording *recording, const struct snapshot *snapshot)
{
    const struct coresight *coresight = recording->backend_state;
    struct unit *latest[ID_COUNT] = {0};
    ARRAY_EACH (unit, coresight->units) {
        const struct stream *stream = &recording->streams.items[unit->stream];
        bool is_framed = framing_of_run(recording, stream, NULL) != FRAMING_NONE;
        uint8_t id = is_framed ? unit_stated_id(unit) : NO_ID;
        struct unit *rival = latest[id];
        latest[id] = unit;
        if (!rival || rival->stream != unit->stream || (is_framed && !id_is_source(id)))
            continue;
        unit->protocol = rival->protocol = PROTOCOL_OTHER;
        report(recording, has_trace(recording, (size_t)unit->stream), snapshot->metadata.name,
               snapshot->buffers.items[unit->stream].name,
               is_framed ? "two of its sources have the same trace ID"
                         : "it has no frames, so [source_buffers] must give it just one source");
    }
}

/* Frames with no source are an error when they are met, if they hold instruction trace. So a name that leads
 * nowhere is one here only if it may be why a whole buffer has no source. */
static void report_loose_names(struct recording *recording, struct snapshot *snapshot)
{
    bool has_orphan = false;
    for (size_t stream = 0; stream < snapshot->buffers.count; stream++) {
        const struct trace_buffer *buffer = &snapshot->buffers.items[stream];
        has_orphan |= has_trace(recording, stream) && !buffer->source_count;
        snapshot->lacks_device |= has_trace(recording, stream) && buffer->lacks_source;
    }
    const struct ini *metadata = &snapshot->metadata;
    for (const struct ini_entry *entry = metadata->entries; entry < metadata->entries + metadata->count;
         entry++) {
        bool lists_buffers = ini_equals(entry->section, "source_buffers");
        const char *list = lists_buffers ? entry->value : NULL;
        if (lists_buffers && !find_name(snapshot, SOURCE_NAME, entry->key))
            report(recording, has_orphan, metadata->name, entry->key, "no trace source has this name");
        for (const char *name; (name = ini_next_name(recording, &list));)
            if (!find_name(snapshot, BUFFER_NAME, name)) {
                report(recording, has_orphan, metadata->name, name, "no buffer has this name");
                break;
            }
        if (ini_equals(entry->section, "core_trace_sources") && !source_of_core(snapshot, entry))
            report(recording, false, metadata->name, entry->value, "no trace source has this name");
    }
    ARRAY_EACH (device, snapshot->devices)
        if (device->fault)
            report(recording, snapshot->lacks_device, "snapshot.ini", device->ini.name, device->fault);
}

void snapshot_state_units(struct recording *recording, struct snapshot *snapshot)
{
    const struct ini *metadata = &snapshot->metadata;
    for (const struct ini_entry *entry = metadata->entries; entry < metadata->entries + metadata->count;
         entry++) {
        struct device *source =
            ini_equals(entry->section, "core_trace_sources") ? source_of_core(snapshot, entry) : NULL;
        if (source)
            source->core_name = entry->key;
    }
    find_writers(recording, snapshot);
    ARRAY_EACH (writer, snapshot->writers)
        if (!recording->failure.status)
            add_unit(recording, snapshot, writer);
    refuse_rivals(recording, snapshot);
    report_loose_names(recording, snapshot);
}
