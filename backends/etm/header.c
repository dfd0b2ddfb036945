#include "backends/etm/header.h"

#include "backends/etm/advice.h"
#include "backends/etm/snapshot.h"
#include "core/model/settings.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

enum { NEWEST_VERSION = 2, MAX_SHOWN_WORDS = 48, MAX_CLAIMS = 4 * MAX_UNITS };

#define MAGIC(byte) (UINT64_C(0x0101010101010101) * (byte))

void coresight_free(void *state)
{
    struct coresight *coresight = state;
    if (!coresight)
        return;
    free(coresight->units.items);
    free(coresight->claims.items);
    free(coresight->stream_framings.items);
    snapshot_free(coresight->snapshot);
    free(coresight);
}

/* Shows words that have no name, by their index. */
static void state_words(struct recording *recording, struct cursor *words, const char *prefix, size_t index)
{
    for (size_t shown = 0; words->left >= 8 && shown < MAX_SHOWN_WORDS; shown++) {
        const char *key = arena_format(&recording->arena, "%s%zu", prefix, index + shown);
        if (recording_allocated(recording, key != NULL))
            setting_number(recording, key, TD_FIELD_ADDRESS, cursor_u64(words));
        else
            return;
    }
}

static enum protocol etm3_or_ptm(uint64_t etmidr)
{
    return bit_field(etmidr, 8, 2) == 3 ? PROTOCOL_PTM : PROTOCOL_ETM3;
}

/* States the protocol, and returns the one in force. */
static enum protocol state_protocol(struct recording *recording, enum protocol protocol)
{
    const char *name = setting_text(recording, "protocol", protocol_facts[protocol].name);
    for (enum protocol each = PROTOCOL_OTHER; name && each <= PROTOCOL_STM; each++)
        if (strcasecmp(name, protocol_facts[each].name) == 0)
            return each;
    recording_fail(recording, TD_BAD_CALL, "protocol must be ETMv3, PTM, ETMv4, ETE or STM");
    return protocol;
}

static enum protocol protocol_of_block(uint64_t magic, struct cursor registers)
{
    if (magic == MAGIC(0x30)) {
        cursor_take(&registers, 3 * sizeof(uint64_t));
        return etm3_or_ptm(cursor_u64(&registers));
    }
    return magic == MAGIC(0x40) ? PROTOCOL_ETM4 : magic == MAGIC(0x50) ? PROTOCOL_ETE : PROTOCOL_OTHER;
}

/* Version 0 does not count a block's registers, and vendors have added some. No register has more than 32
 * bits, so the block ends at the next magic. */
static uint64_t count_up_to_magic(struct cursor words)
{
    uint64_t count = 0;
    for (uint64_t word; words.left >= 8; count++) {
        word = cursor_u64(&words);
        if (word == MAGIC(word & 0xff) && word && word != UINT64_MAX)
            break;
    }
    return count;
}

/* False if the blocks that follow cannot be found. */
static bool read_block(struct recording *recording, struct cursor *words, uint64_t version)
{
    uint64_t magic = cursor_u64(words), cpu = cursor_u64(words);
    uint64_t count =
        version > 0 ? cursor_u64(words) : max_u64(count_up_to_magic(*words), magic == MAGIC(0x30) ? 4 : 7);
    struct cursor registers = cursor_slice(words, count, sizeof(uint64_t));
    if (words->overrun || cpu > INT32_MAX)
        return false;

    struct unit unit = {.cpu = (int32_t)cpu, .stream = -1};
    settings_begin_block(recording, unit.cpu);
    enum protocol layout = protocol_of_block(magic, registers);
    if (layout == PROTOCOL_OTHER) {
        setting_number(recording, "magic", TD_FIELD_ADDRESS, magic);
        state_words(recording, &registers, "register", 0);
        recording_note(recording, TD_CAUSE_NO_BACKEND, TD_NO_OFFSET, NULL,
                       "CPU %" PRIu64 " has a trace unit of the unknown kind 0x%016" PRIx64
                       ", whose trace is not decoded",
                       cpu, magic);
        return true;
    }
    unit.protocol = state_protocol(recording, layout);
    const struct protocol_facts *facts = &protocol_facts[layout];
    /* TS_SOURCE, which is always last, came with version 1. */
    unsigned known = facts->register_count;
    if (version == 0 && facts->registers[known - 1] == TS_SOURCE)
        known--;
    for (unsigned i = 0; i < known && registers.left; i++)
        unit_state_register(recording, &unit, facts->registers[i], cursor_u64(&registers));
    state_words(recording, &registers, "register", known);
    unit_add(recording, &unit);
    return true;
}

static void read_aux_info(struct recording *recording, const struct coresight *coresight)
{
    struct cursor words = recording->aux_info;
    uint64_t version = cursor_u64(&words);
    if (!words.overrun)
        version = setting_number(recording, "version", TD_FIELD_WIDE, version);
    if (version > NEWEST_VERSION) {
        state_words(recording, &words, "word", 1);
        recording_note(recording, TD_CAUSE_NO_BACKEND, TD_NO_OFFSET, "the raw level still works",
                       "the CoreSight header has version %" PRIu64 "; versions 0 to %d are supported",
                       version, NEWEST_VERSION);
        recording->trace.undecodable = true;
        return;
    }

    uint64_t counts = cursor_u64(&words), snapshot = cursor_u64(&words);
    uint64_t block_count = counts & UINT32_MAX, blocks_read = 0;
    if (!words.overrun) {
        uint64_t pmu_type = setting_number(recording, "pmu_type", TD_FIELD_NUMBER, counts >> 32);
        recording->trace.trace_event = recording_event_of_type(recording, pmu_type);
        setting_number(recording, "cpus", TD_FIELD_NUMBER, block_count);
        recording->trace.snapshots = setting_number(recording, "snapshot", TD_FIELD_WIDE, snapshot) != 0;
    }
    while (blocks_read < min_u64(block_count, MAX_UNITS) && read_block(recording, &words, version))
        blocks_read++;
    if (blocks_read == MAX_UNITS && block_count > MAX_UNITS)
        recording_fail(recording, TD_BAD_INPUT, "the CoreSight header has more than the limit of %d CPUs",
                       MAX_UNITS);
    else if (blocks_read < block_count || !block_count)
        recording_note(recording, TD_CAUSE_DAMAGED, TD_NO_OFFSET, NULL,
                       "the CoreSight header is damaged: %" PRIu64 " of its %" PRIu64
                       " CPU blocks can be read",
                       blocks_read, block_count);
    recording->trace.undecodable = coresight->units.count == 0;
}

/* With no header, the registers that the user gives tell the protocol. */
static void read_supplied_unit(struct recording *recording)
{
    struct unit unit = {.cpu = NO_CPU, .stream = -1};
    for (enum unit_register name = 0; name < ITMTCR; name++)
        unit_take_supplied_register(recording, &unit, name);
    enum protocol protocol = PROTOCOL_ETM4;
    if (unit.stated & protocol_facts[PROTOCOL_ETM3].needed)
        protocol = etm3_or_ptm(unit.registers[ETMIDR]);
    else if (unit.stated & BIT(STMTCSR))
        protocol = PROTOCOL_STM;
    else if (unit.stated & BIT(TRCDEVARCH))
        protocol = PROTOCOL_ETE;
    unit.protocol = state_protocol(recording, protocol);
    unit_add(recording, &unit);
}

static enum framing supplied_framing(struct recording *recording)
{
    static const char *const names[] = {
        [FRAMING_NONE] = "0", [FRAMING_MEMORY] = "1", [FRAMING_PORT] = "tpiu", [FRAMING_DSTREAM] = "dstream"};
    const char *name = setting_supplied_text(recording, "framed");
    if (!name)
        return FRAMING_UNSTATED;
    for (enum framing framing = FRAMING_NONE; framing <= FRAMING_DSTREAM; framing++)
        if (strcasecmp(name, names[framing]) == 0)
            return framing;
    recording_fail(recording, TD_BAD_CALL, "framed must be 0, 1, tpiu or dstream");
    return FRAMING_UNSTATED;
}

/* The kernel's HW_ID records, where a CPU has any, replace the ID that the recorder guessed. */
static bool claim_ids(struct recording *recording, struct coresight *coresight)
{
    ARRAY_EACH (unit, coresight->units) {
        uint32_t index = (uint32_t)(unit - coresight->units.items);
        size_t before = coresight->claims.count;
        ARRAY_EACH (record, recording->perf.hardware_ids) {
            if (record->cpu != unit->cpu || bit_field(record->value, 60, 4) != 0)
                continue;
            bool names_sink = bit_field(record->value, 56, 4) > 0;
            struct id_claim claim = {index, names_sink ? (uint32_t)bit_field(record->value, 8, 32) : 0,
                                     (uint8_t)bit_field(record->value, 0, 7)};
            if (!ARRAY_PUSH(coresight->claims, claim))
                return false;
        }
        if (coresight->claims.count > MAX_CLAIMS)
            return recording_fail(recording, TD_BAD_INPUT,
                                  "the CPUs have more than the limit of %d trace IDs", MAX_CLAIMS);
        unit->has_hw_id = coresight->claims.count > before;
        if (!unit->has_hw_id &&
            !ARRAY_PUSH(coresight->claims, (struct id_claim){index, 0, unit_stated_id(unit)}))
            return false;
    }
    return true;
}

static bool has_frames(const struct recording *recording, const struct coresight *coresight)
{
    if (coresight->framing != FRAMING_UNSTATED)
        return coresight->framing != FRAMING_NONE;
    ARRAY_EACH (stream, recording->streams) {
        if (!stream->aux_records.count)
            return true;
        ARRAY_EACH (record, stream->aux_records)
            if (record->size && framing_of_flags(record->flags) != FRAMING_NONE)
                return true;
    }
    return false;
}

static bool has_thread_stream(const struct recording *recording, const struct coresight *coresight,
                              bool is_framed)
{
    ARRAY_EACH (stream, recording->streams) {
        enum framing framing = coresight->framing ? coresight->framing : framing_of_flags(stream->aux_flags);
        if (!(stream->info.context.known & TD_KNOWN_CPU) && (framing != FRAMING_NONE) == is_framed)
            return !coresight->snapshot;
    }
    return false;
}

/* For two units whose trace cannot be told apart. False, with a note, unless it decodes alike. */
static bool check_alike(struct recording *recording, const struct unit *first, const struct unit *other)
{
    const char *name = unit_difference(first, other);
    if (name)
        recording_note(
            recording, TD_CAUSE_NO_SETTING, TD_NO_OFFSET,
            "give the right value in `settings` as KEY=VALUE, or record for each CPU",
            "CPUs %" PRId32 " and %" PRId32
            " differ in %s, and a thread's trace does not say which wrote it; it is decoded as the first's",
            first->cpu, other->cpu, name);
    return !name;
}

/* Without frames, a thread's buffer does not say which CPUs wrote it, so all are decoded as the first. */
static void check_units_are_alike(struct recording *recording, const struct coresight *coresight)
{
    bool must_check = has_thread_stream(recording, coresight, false);
    ARRAY_EACH (unit, coresight->units)
        must_check = must_check && check_alike(recording, coresight->units.items, unit);
}

/* With frames, the same goes for the units that share a trace ID. */
static void mark_shared_ids(struct recording *recording, struct coresight *coresight)
{
    bool must_check = has_thread_stream(recording, coresight, true);
    struct unit *first_with_id[2][ID_COUNT] = {0};
    ARRAY_EACH (claim, coresight->claims) {
        struct unit *unit = &coresight->units.items[claim->unit];
        struct unit **first = &first_with_id[unit->has_hw_id][claim->id];
        if (!*first)
            *first = unit;
        if (*first == unit)
            continue;
        unit->shares_id = (*first)->shares_id = true;
        bool may_have_traced = unit->has_hw_id || !recording->perf.hardware_ids.count;
        if (must_check && may_have_traced)
            must_check = check_alike(recording, *first, unit);
    }
}

void etm_header_read(struct recording *recording)
{
    recording->advise = etm_advise;
    struct coresight *coresight = coresight_of(recording);
    if (!coresight)
        return;
    coresight->framing = supplied_framing(recording);
    if (coresight->snapshot)
        snapshot_state_units(recording, coresight->snapshot);
    else if (recording->has_aux_info)
        read_aux_info(recording, coresight);
    else
        read_supplied_unit(recording);
    recording_allocated(recording, claim_ids(recording, coresight));
    mark_shared_ids(recording, coresight);
    check_units_are_alike(recording, coresight);

    bool may_mix = coresight->snapshot || has_frames(recording, coresight);
    ARRAY_EACH (unit, coresight->units) {
        recording->trace.timed |= unit_is_timed(recording, unit);
        recording->trace.mixes_cpus |= may_mix && unit->cpu != NO_CPU;
        recording->trace.has_timestamps |= unit_has_timestamps(unit);
        recording->trace.hides_returns |= unit_has_return_stack(unit);
    }
    recording->trace.mixes_sources = may_mix && coresight->units.count > 1;
}

bool etm_header_suffices(const struct recording *recording, char *reason, size_t size)
{
    const struct coresight *coresight = recording->backend_state;
    if (recording->has_aux_info || coresight->snapshot || !coresight->units.count)
        return true;
    char missing[128];
    size_t length = unit_list_missing(coresight->units.items, missing, sizeof missing);
    bool lacks_framing = recording->container == CONTAINER_BARE && coresight->framing == FRAMING_UNSTATED;
    if (!length && !lacks_framing)
        return true;
    snprintf(reason, size,
             "%s trace with no header needs a value for %s%s%s: give each in `settings` as KEY=VALUE",
             protocol_facts[coresight->units.items->protocol].name, missing,
             length && lacks_framing ? ", " : "", lacks_framing ? "framed (0 or 1)" : "");
    return false;
}
