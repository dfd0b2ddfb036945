#include "backends/etm/snapshot.h"

#include "backends/etm/header.h"
#include "backends/etm/ini_file.h"
#include "base/os.h"
#include "core/stream/collect.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>

enum { MAX_DEVICES = 1024, MAX_BUFFERS = 1024, MAX_DUMPS = 1 << 20, MAX_ENTRIES = 1 << 20 };

struct snapshot {
    struct ini trace;
    struct ini devices[MAX_DEVICES];
    int32_t cpus[MAX_DEVICES]; /* NO_CPU for all but cores */
    size_t device_count;
    const char *buffer_names[MAX_BUFFERS]; /* by stream */
};

const char *const snapshot_space_names[SPACE_COUNT] = {"EL1S", "EL1N", "EL2N", "EL3",
                                                       "EL2S", "EL1R", "EL2R", "ROOT"};

const char *snapshot_format_name(enum framing framing)
{
    return framing == FRAMING_NONE      ? "source_data"
           : framing == FRAMING_DSTREAM ? "dstream_coresight"
                                        : "coresight";
}

static void note_fault(struct recording *recording, const char *file, const char *what, const char *fault)
{
    recording_note(recording, TD_CAUSE_DAMAGED, TD_NO_OFFSET, NULL, "%s: %s: %s", file, what, fault);
}

static bool starts_with(const char *text, const char *prefix)
{
    return text && strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static bool equals(const char *text, const char *other)
{
    return text && other && strcasecmp(text, other) == 0;
}

static bool parse_number(const char *text, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = text ? strtoull(text, &end, 0) : 0;
    return text && text[0] >= '0' && text[0] <= '9' && !*end && !errno;
}

static const char *device_value(const struct ini *device, const char *key)
{
    return ini_value(device, "device", key);
}

static bool is_core(const struct ini *device)
{
    return equals(device_value(device, "class"), "core");
}

/* The N of a core named cpu_N, or NO_CPU. */
static int32_t number_in_name(const struct ini *core)
{
    enum { MAX_CPU = 1 << 20 };
    const char *name = device_value(core, "name");
    uint64_t number;
    bool is_numbered = starts_with(name, "cpu_") && parse_number(name + strlen("cpu_"), &number);
    return is_numbered && number < MAX_CPU ? (int32_t)number : NO_CPU;
}

/* Unless every core has a number in its name, they count up in the order of the device list. */
static void number_cores(struct snapshot *snapshot)
{
    bool by_name = true;
    for (size_t i = 0; i < snapshot->device_count; i++)
        by_name &= !is_core(&snapshot->devices[i]) || number_in_name(&snapshot->devices[i]) != NO_CPU;
    int32_t next = 0;
    for (size_t i = 0; i < snapshot->device_count; i++) {
        const struct ini *device = &snapshot->devices[i];
        snapshot->cpus[i] = !is_core(device) ? NO_CPU : by_name ? number_in_name(device) : next++;
    }
}

static void add_buffer(struct recording *recording, struct snapshot *snapshot, const char *section)
{
    struct coresight *coresight = recording->backend_state;
    const struct ini *trace = &snapshot->trace;
    const char *file = ini_value(trace, section, "file"), *format = ini_value(trace, section, "format");
    enum framing framing = FRAMING_MEMORY;
    if (format && !equals(format, snapshot_format_name(framing)))
        framing = equals(format, snapshot_format_name(FRAMING_NONE)) ? FRAMING_NONE : FRAMING_DSTREAM;
    if (!file || (format && !equals(format, snapshot_format_name(framing)))) {
        note_fault(recording, trace->name, section,
                   file ? "the format is not coresight, source_data or dstream_coresight"
                        : "no file is named");
        return;
    }
    const char *name = arena_format(&recording->arena, "buffer%zu", recording->streams.count);
    const char *path = arena_format(&recording->arena, "%s/%s", recording->directory, file);
    if (!recording_allocated(recording, name && path))
        return;
    int stream = collect_trace_file(recording, -1, name, path);
    if (stream < 0) {
        note_fault(recording, trace->name, file, strerror(errno));
        return;
    }
    snapshot->buffer_names[stream] = ini_value(trace, section, "name");
    recording_allocated(recording, ARRAY_PUSH(coresight->stream_framings, framing));
}

static void add_buffers(struct recording *recording, struct snapshot *snapshot)
{
    static const char separators[] = ", \t";
    const char *list = ini_value(&snapshot->trace, "trace_buffers", "buffers");
    if (!list)
        recording_fail(recording, TD_BAD_INPUT, "%s has no list of buffers under [trace_buffers]",
                       snapshot->trace.name);
    while (list && *(list += strspn(list, separators))) {
        if (recording->streams.count == MAX_BUFFERS) {
            recording_fail(recording, TD_BAD_INPUT, "the snapshot has more than the limit of %d buffers",
                           MAX_BUFFERS);
            return;
        }
        size_t length = strcspn(list, separators);
        const char *section = arena_copy(&recording->arena, list, length);
        if (recording_allocated(recording, section != NULL))
            add_buffer(recording, snapshot, section);
        list += length;
    }
}

static void read_devices(struct recording *recording, struct snapshot *snapshot, const struct ini *index)
{
    size_t listed_count = 0, entry_count = 0;
    for (size_t i = 0; i < index->count && !recording->failure.status; i++) {
        const char *problem, *name = index->entries[i].value;
        if (!equals(index->entries[i].section, "device_list"))
            continue;
        if (++listed_count > MAX_DEVICES) {
            recording_fail(recording, TD_BAD_INPUT, "the snapshot has more than the limit of %d devices",
                           MAX_DEVICES);
            return;
        }
        struct ini device = {0};
        if (ini_read(recording, name, &device, &problem))
            snapshot->devices[snapshot->device_count++] = device;
        else
            note_fault(recording, index->name, name, problem);
        entry_count += device.count;
        if (entry_count > MAX_ENTRIES)
            recording_fail(recording, TD_BAD_INPUT,
                           "the snapshot's device files have more than the limit of %d entries", MAX_ENTRIES);
    }
}

bool snapshot_open(struct recording *recording)
{
    const char *name = "snapshot.ini", *problem;
    const char *path = arena_format(&recording->arena, "%s/%s", recording->directory, name);
    if (!path || os_path_status(path).type == OS_ABSENT)
        return false;
    struct coresight *coresight = coresight_of(recording);
    struct snapshot *snapshot = arena_alloc(&recording->arena, sizeof *snapshot);
    recording_allocated(recording, snapshot != NULL);
    if (!coresight || !snapshot)
        return true;
    coresight->snapshot = snapshot;

    struct ini index;
    if (ini_read(recording, name, &index, &problem)) {
        const char *metadata = ini_value(&index, "trace", "metadata");
        problem = "it names no metadata under [trace]";
        name = metadata ? metadata : name;
        if (metadata && ini_read(recording, metadata, &snapshot->trace, &problem)) {
            read_devices(recording, snapshot, &index);
            number_cores(snapshot);
            add_buffers(recording, snapshot);
            return true;
        }
    }
    recording_fail(recording, TD_BAD_INPUT, "cannot read the snapshot's %s: %s", name, problem);
    return true;
}

/* A bit for each space that a dump's `space` takes in. */
static unsigned spaces_named(const char *name)
{
    static const struct {
        const char *name;
        unsigned spaces;
    } groups[] = {{"S", BIT(SPACE_EL1S) | BIT(SPACE_EL2S) | BIT(SPACE_EL3)},
                  {"N", BIT(SPACE_EL1N) | BIT(SPACE_EL2N)},
                  {"R", BIT(SPACE_EL1R) | BIT(SPACE_EL2R)},
                  {"EL2", BIT(SPACE_EL2N)},
                  {"H", BIT(SPACE_EL2N)}};
    for (unsigned i = 0; i < SPACE_COUNT; i++)
        if (equals(name, snapshot_space_names[i]))
            return 1U << i;
    for (unsigned i = 0; i < COUNT_OF(groups); i++)
        if (equals(name, groups[i].name))
            return groups[i].spaces;
    return (1U << SPACE_COUNT) - 1;
}

static bool has_spaces(const struct ini *core)
{
    for (size_t i = 0; i < core->count; i++)
        if (starts_with(core->entries[i].section, "dump") && equals(core->entries[i].key, "space"))
            return true;
    return false;
}

static void add_dump(struct recording *recording, const struct ini *dump, int32_t cpu, bool by_space)
{
    const char *section = dump->entries->section, *file = ini_value(dump, section, "file");
    const char *length = ini_value(dump, section, "length"), *offset = ini_value(dump, section, "offset");
    struct fixed_code code = {0};
    if (!file || !parse_number(ini_value(dump, section, "address"), &code.address) ||
        (length && !parse_number(length, &code.size)) ||
        (offset && !parse_number(offset, &code.file_offset))) {
        note_fault(recording, dump->name, section,
                   "it needs a file, and numbers for its address, length and offset");
        return;
    }
    code.path = arena_format(&recording->arena, "%s/%s", recording->directory, file);
    /* With no length either, nothing is mapped, so no error would ever name the file. */
    if (code.path && !code.size && os_path_status(code.path).type != OS_REGULAR) {
        settings_begin_block(recording, cpu);
        setting_text(recording, "missing_dump", file);
    }
    unsigned spaces = by_space ? spaces_named(ini_value(dump, section, "space")) : 1;
    for (int32_t space = 0; space < SPACE_COUNT; space++) {
        code.space = cpu * SPACE_COUNT + space;
        if (spaces & BIT(space))
            recording_allocated(recording, code.path && ARRAY_PUSH(recording->fixed_code, code));
    }
    if (recording->fixed_code.count > MAX_DUMPS)
        recording_fail(recording, TD_BAD_INPUT, "the snapshot has more than the limit of %d memory dumps",
                       MAX_DUMPS);
}

static void add_dumps(struct recording *recording, const struct ini *core, int32_t cpu)
{
    bool by_space = has_spaces(core);
    for (size_t first = 0, end; first < core->count; first = end) {
        for (end = first; end < core->count && core->entries[end].section == core->entries[first].section;)
            end++;
        if (starts_with(core->entries[first].section, "dump"))
            add_dump(recording, &(struct ini){core->name, core->entries + first, end - first}, cpu, by_space);
    }
}

static void tie_to_core(const struct snapshot *snapshot, const char *source_name, struct unit *unit)
{
    const char *core_name = NULL;
    for (size_t i = 0; i < snapshot->trace.count; i++) {
        const struct ini_entry *entry = &snapshot->trace.entries[i];
        if (equals(entry->section, "core_trace_sources") && equals(entry->value, source_name))
            core_name = entry->key;
    }
    for (size_t i = 0; i < snapshot->device_count; i++) {
        const struct ini *core = &snapshot->devices[i];
        if (snapshot->cpus[i] == NO_CPU || !equals(device_value(core, "name"), core_name))
            continue;
        /* Only the M profile decodes differently, so an unknown type does no harm. */
        const char *type = device_value(core, "type");
        unit->cpu = snapshot->cpus[i];
        unit->has_spaces = has_spaces(core);
        unit->is_m_profile = type && strcasestr(type, "-M");
        unit->is_v7 = starts_with(type, "ARMv7") ||
                      (starts_with(type, "Cortex-M") && strspn(type + 8, "0123456789") == 1);
        return;
    }
}

static enum protocol protocol_of_type(const char *type)
{
    for (enum protocol protocol = PROTOCOL_ETM3; protocol <= PROTOCOL_STM; protocol++)
        if (starts_with(type, protocol_facts[protocol].device_type))
            return protocol;
    return starts_with(type, "PFT") ? PROTOCOL_PTM : PROTOCOL_OTHER;
}

static void state_register(struct recording *recording, const struct ini *source, struct unit *unit,
                           enum unit_register name)
{
    const char *text = ini_value(source, "regs", register_names[name]);
    uint64_t value;
    if (parse_number(text, &value))
        unit_state_register(recording, unit, name, value);
    else if (text)
        note_fault(recording, source->name, register_names[name], "its value is not a number");
}

static void add_source(struct recording *recording, const struct snapshot *snapshot, const struct ini *source)
{
    const char *name = device_value(source, "name"), *type = device_value(source, "type");
    const char *buffer = ini_value(&snapshot->trace, "source_buffers", name);
    struct unit unit = {.protocol = protocol_of_type(type), .cpu = NO_CPU, .stream = -1};
    /* With one buffer, the table of sources may be left out. */
    for (size_t i = 0; i < recording->streams.count; i++)
        if (equals(buffer, snapshot->buffer_names[i]) || (!buffer && recording->streams.count == 1))
            unit.stream = (int32_t)i;
    if (unit.stream < 0)
        return;
    tie_to_core(snapshot, name, &unit);
    settings_begin_block(recording, unit.cpu);
    setting_text(recording, "source", name);
    setting_text(recording, "buffer", recording->streams.items[unit.stream].info.name);
    setting_text(recording, "device", type);
    const struct protocol_facts *facts = &protocol_facts[unit.protocol];
    for (unsigned i = 0; i < facts->register_count; i++)
        state_register(recording, source, &unit, facts->registers[i]);
    unit_add(recording, &unit);
}

static bool has_device(const struct snapshot *snapshot, const char *name, const char *class)
{
    for (size_t i = 0; i < snapshot->device_count; i++)
        if (equals(device_value(&snapshot->devices[i], "name"), name) &&
            equals(device_value(&snapshot->devices[i], "class"), class))
            return true;
    return false;
}

static bool has_buffer(const struct ini *trace, const char *name)
{
    for (size_t i = 0; i < trace->count; i++)
        if (equals(trace->entries[i].key, "name") && equals(trace->entries[i].value, name))
            return true;
    return false;
}

/* A name that leads nowhere would otherwise show only as trace with no unit, or with no code. */
static void check_names(struct recording *recording, const struct snapshot *snapshot)
{
    const struct ini *trace = &snapshot->trace;
    for (size_t i = 0; i < min_u64(trace->count, 8 * MAX_DEVICES); i++) {
        const struct ini_entry *entry = &trace->entries[i];
        bool ties_core = equals(entry->section, "core_trace_sources");
        bool ties_buffer = equals(entry->section, "source_buffers");
        const char *source = ties_core ? entry->value : entry->key;
        if (ties_core && !has_device(snapshot, entry->key, "core"))
            note_fault(recording, trace->name, entry->key, "no core has this name");
        if ((ties_core || ties_buffer) && !has_device(snapshot, source, "trace_source"))
            note_fault(recording, trace->name, source, "no trace source has this name");
        if (ties_buffer && !has_buffer(trace, entry->value))
            note_fault(recording, trace->name, entry->value, "no buffer has this name");
    }
}

void snapshot_state_units(struct recording *recording, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->device_count && !recording->failure.status; i++) {
        const struct ini *device = &snapshot->devices[i];
        if (!device_value(device, "class") || !device_value(device, "name"))
            note_fault(recording, device->name, "[device]", "it needs a name and a class");
        else if (is_core(device))
            add_dumps(recording, device, snapshot->cpus[i]);
        else if (equals(device_value(device, "class"), "trace_source"))
            add_source(recording, snapshot, device);
    }
    check_names(recording, snapshot);
}
