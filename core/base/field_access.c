#include "base/field_access.h"

#include "base/style.h"

#define ALL_LEVELS UINT32_MAX

/* Those of the tracked levels that tell of flow. */
#define EXECUTED (TRACKED_LEVELS & ~(uint32_t)(TD_LEVEL_RECORD | TD_LEVEL_ELEMENT | TD_LEVEL_EVENT))

const struct common_field common_fields[COMMON_FIELDS] = {
    {FIELD("type", TEXT, "what the item is"), 0, ALL_LEVELS},
    {FIELD("name", TEXT, "which packet, element, event or record"), 0, ALL_LEVELS},
    {FIELD("stream", NUMBER, "the index of its stream"), TD_KNOWN_STREAM, ALL_LEVELS},
    {FIELD("cpu", SIGNED, "the CPU"), TD_KNOWN_CPU, ALL_LEVELS},
    {FIELD("id", NUMBER, "the CoreSight trace ID"), TD_KNOWN_ID, ~(uint32_t)TD_LEVEL_RECORD},
    {FIELD("pid", SIGNED, "the process"), TD_KNOWN_PID, ALL_LEVELS},
    {FIELD("tid", SIGNED, "the thread"), TD_KNOWN_TID, ALL_LEVELS},
    {FIELD("time", WIDE, "nanoseconds on perf's clock"), TD_KNOWN_TIME, ALL_LEVELS},
    {FIELD("offset", NUMBER, "the place in the stream"), TD_KNOWN_STREAM, ALL_LEVELS},
    {FIELD("bytes", BYTES, "its bytes"), 0, ALL_LEVELS},
    {FIELD("comm", TEXT, "the thread's name at that time"), TD_KNOWN_COMM, TRACKED_LEVELS},
    {FIELD("ticks", WIDE, "the trace's own latest timestamp"), TD_KNOWN_TICKS, TRACKED_LEVELS},
    {FIELD("cycles", NUMBER, "cycles since the last item of its level that had them"), TD_KNOWN_CYCLES,
     EXECUTED},
    {FIELD("guest", BOOL, "the code is a guest's"), TD_KNOWN_GUEST, TRACKED_LEVELS},
    {FIELD("assumed", BOOL, "the code was read from a file that the running system patches"),
     TD_KNOWN_ASSUMED, TRACKED_LEVELS & ~(uint32_t)TD_LEVEL_RECORD},
};

bool kind_has_common_field(const struct td_kind *kind, enum common_field_id id)
{
    if (id == COMMON_NAME)
        return kind->name;
    return id == COMMON_BYTES ? kind->flags & TD_KIND_BYTES : kind->level & common_fields[id].levels;
}

struct field_access field_access_find(const struct td_kind *kind, const char *name)
{
    for (unsigned i = 0; i < kind->field_count; i++)
        if (strcmp(kind->fields[i].name, name) == 0)
            return (struct field_access){&kind->fields[i], false, i};
    for (unsigned id = 0; id < COMMON_FIELDS; id++)
        if (kind_has_common_field(kind, id) && strcmp(common_fields[id].field.name, name) == 0)
            return (struct field_access){&common_fields[id].field, true, id};
    return (struct field_access){0};
}

const char *kind_field_name(const struct td_kind *kind, size_t index)
{
    if (index < kind->field_count)
        return kind->fields[index].name;
    index -= kind->field_count;
    for (unsigned id = 0; id < COMMON_FIELDS; id++)
        if (kind_has_common_field(kind, id) && index-- == 0)
            return common_fields[id].field.name;
    return NULL;
}

/* Whether it is this field of a place, or of either end of a branch. */
static bool is_place_field(const char *name, const char *field)
{
    size_t prefix = !strncmp(name, "from_", 5) ? 5 : !strncmp(name, "to_", 3) ? 3 : 0;
    return strcmp(name + prefix, field) == 0;
}

uint32_t flags_for_field(uint32_t flags, const char *name)
{
    bool is_inlined = is_place_field(name, "inlined");
    if (is_inlined || is_place_field(name, "source") || is_place_field(name, "file")) {
        /* Where lines were not asked for, neither were inline frames. */
        flags |= flags & TD_SELECT_SOURCE_LINES ? 0 : TD_SELECT_SOURCE_LINES | TD_SELECT_NO_INLINE_FRAMES;
        flags &= is_inlined ? ~(uint32_t)TD_SELECT_NO_INLINE_FRAMES : UINT32_MAX;
    }
    bool is_variable = !strncmp(name, "data_symbol", strlen("data_symbol")) || !strcmp(name, "data_mapping");
    return flags | (is_variable ? TD_SELECT_SAMPLE_VARIABLES : 0);
}

uint32_t flags_to_tell_apart(uint32_t flags, const char *name)
{
    if (IS_ONE_OF(name, "pc", "dso_offset", "symbol_offset", "source", "file", "inlined"))
        flags |= TD_SELECT_SAMPLE_EACH_INSN;
    if (IS_ONE_OF(name, "offset", "ticks", "cycles", "weight"))
        flags &= ~(uint32_t)TD_SELECT_SUMS;
    return flags_for_field(flags, name);
}

bool field_needs_binary(const char *name)
{
    return strstr(name, "symbol") || flags_for_field(0, name) & TD_SELECT_SOURCE_LINES;
}

bool field_names_thread(const char *name)
{
    return IS_ONE_OF(name, "pid", "tid", "comm");
}

bool field_needs_sampling(const char *name)
{
    return IS_ONE_OF(name, "op", "events", "issue_lat", "xlat_lat", "total_lat", "vaddr") ||
           !strncmp(name, "data_", strlen("data_"));
}
