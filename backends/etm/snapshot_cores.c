#include "backends/etm/snapshot_cores.h"

#include "base/os.h"
#include "core/model/settings.h"

const char *const snapshot_space_names[SPACE_COUNT] = {"EL1S", "EL1N", "EL2N", "EL3",
                                                       "EL2S", "EL1R", "EL2R", "ROOT"};

int32_t core_number_in_name(const char *name)
{
    enum { MAX_CPU = 1 << 20 };
    uint64_t number;
    bool is_numbered = ini_starts_with(name, "cpu_") && ini_number(name + strlen("cpu_"), &number);
    return is_numbered && number < MAX_CPU ? (int32_t)number : NO_CPU;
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
        if (ini_equals(name, snapshot_space_names[i]))
            return 1U << i;
    for (unsigned i = 0; i < COUNT_OF(groups); i++)
        if (ini_equals(name, groups[i].name))
            return groups[i].spaces;
    return (1U << SPACE_COUNT) - 1;
}

static bool has_spaces(const struct ini *core)
{
    for (size_t i = 0; i < core->count; i++)
        if (ini_starts_with(core->entries[i].section, "dump") && ini_equals(core->entries[i].key, "space"))
            return true;
    return false;
}

static void add_dump(struct recording *recording, const struct ini *dump, int32_t cpu, bool by_space)
{
    const char *section = dump->entries->section, *file = ini_value(dump, section, "file");
    const char *length = ini_value(dump, section, "length"), *offset = ini_value(dump, section, "offset");
    struct fixed_code code = {0};
    if (!file || !ini_number(ini_value(dump, section, "address"), &code.address) ||
        (length && !ini_number(length, &code.size)) || (offset && !ini_number(offset, &code.file_offset))) {
        recording_note(recording, TD_CAUSE_DAMAGED, TD_NO_OFFSET, NULL,
                       "%s: %s: it needs a file, and numbers for its address, length and offset", dump->name,
                       section);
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
    if (recording->fixed_code.count > MAX_SNAPSHOT_DUMPS)
        recording_fail(recording, TD_BAD_INPUT, "the snapshot has more than the limit of %d memory dumps",
                       MAX_SNAPSHOT_DUMPS);
}

struct unit core_read(struct recording *recording, const struct ini *core, int32_t cpu)
{
    bool by_space = has_spaces(core);
    for (size_t first = 0, end; first < core->count && !recording->failure.status; first = end) {
        for (end = first; end < core->count && core->entries[end].section == core->entries[first].section;)
            end++;
        if (ini_starts_with(core->entries[first].section, "dump"))
            add_dump(recording, &(struct ini){core->name, core->entries + first, end - first, 0}, cpu,
                     by_space);
    }
    /* Only the M profile decodes differently, so an unknown type does no harm. */
    const char *type = ini_value(core, "device", "type");
    return (struct unit){
        .cpu = cpu,
        .has_spaces = by_space,
        .is_m_profile = type && strcasestr(type, "-M"),
        .is_v7 = ini_starts_with(type, "ARMv7") ||
                 (ini_starts_with(type, "Cortex-M") && strspn(type + strlen("Cortex-M"), "0123456789") == 1),
    };
}
