#include "core/perf/features.h"

#include "base/os.h"
#include "core/perf/binaries.h"

enum { MAX_LISTED_EVENTS = 4096 };

static const char *keep_string(struct recording *recording, struct string string)
{
    const char *copy = string.size ? arena_copy(&recording->arena, string.data, string.size) : NULL;
    recording_allocated(recording, copy || !string.size);
    return copy;
}

static void check_build_ids(struct recording *recording, struct cursor entries, uint64_t file_offset)
{
    const uint8_t *start = entries.next, *entry_start = start;
    for (struct build_id_entry entry; build_id_next(&entries, &entry);)
        entry_start = entries.next;
    if (entries.overrun)
        recording_note(recording, TD_CAUSE_DAMAGED, file_offset + (uint64_t)(entry_start - start),
                       "binaries whose build-ids were lost are matched by name alone",
                       "the build-id section is damaged");
}

bool cmdline_is_one_string(struct cursor cmdline)
{
    return cmdline.left > 4 && cursor_u32(&cmdline) == cmdline.left;
}

/* The oldest simpleperf has no feature of its own, and is known only by the name that it was run under. */
static void recognise_recorder(struct recording *recording, uint64_t number, struct cursor contents)
{
    recording->perf.from_simpleperf |= number >= FEATURE_FILE && number <= FEATURE_INIT_MAP;
    if (number != FEATURE_CMDLINE)
        return;
    recording->perf.from_hiperf = cmdline_is_one_string(contents);
    cursor_u32(&contents);
    const char *program =
        recording->perf.from_hiperf ? NULL : keep_string(recording, cursor_counted_string(&contents));
    recording->perf.from_simpleperf |= program && strstr(os_file_name(program), "simpleperf");
}

void features_add(struct recording *recording, uint64_t number, struct cursor contents, uint64_t file_offset)
{
    if (number >= FEATURE_COUNT || contents.overrun)
        return;
    recording->perf.feature_bytes += contents.left;
    if (recording->perf.feature_bytes > MAX_FEATURE_BYTES) {
        recording_fail(recording, TD_BAD_INPUT, "more than the limit of %d MiB of feature records",
                       MAX_FEATURE_BYTES >> 20);
        return;
    }
    contents.next = (const uint8_t *)arena_copy(&recording->arena, contents.next, contents.left);
    if (!recording_allocated(recording, contents.next))
        return;
    recording->perf.features[number] = contents;
    if (number == FEATURE_CPUID)
        recording->perf.cpuid = keep_string(recording, cursor_counted_string(&contents));
    else if (number == FEATURE_ARCH)
        recording->perf.arch = keep_string(recording, cursor_counted_string(&contents));
    else if (number == FEATURE_BUILD_ID)
        check_build_ids(recording, contents, file_offset);
    recognise_recorder(recording, number, contents);
}

static void name_from_descriptions(struct recording *recording, struct cursor feature)
{
    uint32_t count = cursor_u32(&feature), attr_size = cursor_u32(&feature);
    for (size_t i = 0; i < count && i < recording->perf.events.count && !feature.overrun; i++) {
        cursor_take(&feature, attr_size);
        uint32_t id_count = cursor_u32(&feature);
        const char *name = keep_string(recording, cursor_counted_string(&feature));
        cursor_slice(&feature, id_count, 8);
        if (name)
            recording->perf.events.items[i].name = name;
    }
}

/* simpleperf lists its events as lines of "name,type,config". */
static void name_from_meta_info(struct recording *recording, struct cursor feature)
{
    struct string lines = {"", 0};
    while (feature.left && !lines.size) {
        bool wanted = strcmp(cursor_string(&feature).data, "event_type_info") == 0;
        struct string value = cursor_string(&feature);
        lines = wanted ? value : lines;
    }
    size_t line_count = 0;
    for (const char *line = lines.data; *line; line += strspn(line, "\n")) {
        struct string name = {line, strcspn(line, ",\n")};
        if (++line_count > MAX_LISTED_EVENTS || name.size > MAX_SHARED_NAME) {
            recording_note(recording, TD_CAUSE_DAMAGED, TD_NO_OFFSET, NULL,
                           "the list of event names passes the limit of %d lines, or of %d bytes for a name",
                           MAX_LISTED_EVENTS, MAX_SHARED_NAME);
            return;
        }
        char *end;
        uint64_t type = line[name.size] == ',' ? strtoull(line + name.size + 1, &end, 10) : UINT64_MAX;
        uint64_t config = type != UINT64_MAX && *end == ',' ? strtoull(end + 1, NULL, 10) : 0;
        /* For a PMU of its own the listed config is only a default. */
        const uint32_t generic_types = 6;
        ARRAY_EACH (event, recording->perf.events)
            if (!event->name && event->type == type && (type >= generic_types || event->config[0] == config))
                event->name = keep_string(recording, name);
        line += strcspn(line, "\n");
    }
}

void features_name_events(struct recording *recording)
{
    name_from_descriptions(recording, recording->perf.features[FEATURE_EVENT_DESC]);
    name_from_meta_info(recording, recording->perf.features[FEATURE_META_INFO]);
}
