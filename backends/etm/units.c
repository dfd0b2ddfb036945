#include "backends/etm/units.h"
#include "core/model/settings.h"

#include <stdio.h>
#include <strings.h>

const char *const register_names[REGISTER_COUNT] = {
    "TRCCONFIGR",  "TRCTRACEIDR",   "TRCIDR0",    "TRCIDR1",   "TRCIDR2",
    "TRCIDR8",     "TRCAUTHSTATUS", "TRCDEVARCH", "TS_SOURCE", "ETMCR",
    "ETMTRACEIDR", "ETMCCER",       "ETMIDR",     "STMTCSR",   "ITMTCR",
};

/* clang-format off */
#define ETM3_FACTS \
    .registers = {ETMCR, ETMTRACEIDR, ETMCCER, ETMIDR}, .register_count = 4, \
    .needed = BIT(ETMCR) | BIT(ETMCCER) | BIT(ETMIDR), .id_register = ETMTRACEIDR, .sync_zeros = 5
#define ETM4_REGISTERS TRCCONFIGR, TRCTRACEIDR, TRCIDR0, TRCIDR1, TRCIDR2, TRCIDR8, TRCAUTHSTATUS
#define ETM4_NEEDS (BIT(TRCCONFIGR) | BIT(TRCIDR0) | BIT(TRCIDR2))

const struct protocol_facts protocol_facts[] = {
    [PROTOCOL_OTHER] = {"unknown", "ITM", {ITMTCR}, 1, 0, ITMTCR, 16, 0},
    [PROTOCOL_ETM3] = {"ETMv3", "ETM3", ETM3_FACTS},
    [PROTOCOL_PTM] = {"PTM", "PTM1", ETM3_FACTS},
    [PROTOCOL_ETM4] = {"ETMv4", "ETM4", {ETM4_REGISTERS, TS_SOURCE}, 8,
                       ETM4_NEEDS | BIT(TRCIDR1), TRCTRACEIDR, 0, 11},
    [PROTOCOL_ETE] = {"ETE", "ETE", {ETM4_REGISTERS, TRCDEVARCH, TS_SOURCE}, 9,
                      ETM4_NEEDS | BIT(TRCDEVARCH), TRCTRACEIDR, 0, 11},
    [PROTOCOL_STM] = {"STM", "STM", {STMTCSR}, 1, 0, STMTCSR, 16, 0},
};
/* clang-format on */

static void keep_register(struct unit *unit, enum unit_register name, uint64_t value)
{
    unit->registers[name] = (uint32_t)value;
    unit->stated |= 1U << name;
}

void unit_state_register(struct recording *recording, struct unit *unit, enum unit_register name,
                         uint64_t value)
{
    keep_register(unit, name, setting_number(recording, register_names[name], TD_FIELD_ADDRESS, value));
}

bool unit_take_supplied_register(struct recording *recording, struct unit *unit, enum unit_register name)
{
    uint64_t value;
    if (!setting_supplied_number(recording, register_names[name], TD_FIELD_ADDRESS, &value))
        return false;
    keep_register(unit, name, value);
    return true;
}

static void take_supplied_profile(struct recording *recording, struct unit *unit)
{
    const char *profile = setting_supplied_text(recording, "profile");
    if (!profile)
        return;
    unit->is_v7 = strcasecmp(profile, "v7-M") == 0;
    unit->is_m_profile = unit->is_v7 || strcasecmp(profile, "v8-M") == 0;
    if (!unit->is_m_profile && strcasecmp(profile, "A") != 0 && strcasecmp(profile, "R") != 0)
        recording_fail(recording, TD_BAD_CALL, "profile must be A, R, v7-M or v8-M");
}

void unit_add(struct recording *recording, struct unit *unit)
{
    struct coresight *coresight = recording->backend_state;
    const struct protocol_facts *facts = &protocol_facts[unit->protocol];
    for (unsigned i = 0; i < facts->register_count; i++)
        if (!(unit->stated & BIT(facts->registers[i])))
            unit_take_supplied_register(recording, unit, facts->registers[i]);

    take_supplied_profile(recording, unit);
    coresight->has_armv7_units |= unit->protocol == PROTOCOL_ETM3 || unit->protocol == PROTOCOL_PTM;
    recording_allocated(recording, ARRAY_PUSH(coresight->units, *unit));
}

size_t unit_list_missing(const struct unit *unit, char *list, size_t size)
{
    size_t length = 0;
    list[0] = '\0';
    for (unsigned name = 0; name < REGISTER_COUNT && length < size; name++)
        if (protocol_facts[unit->protocol].needed & ~unit->stated & BIT(name))
            length += (size_t)snprintf(list + length, size - length, "%s%s", length ? ", " : "",
                                       register_names[name]);
    return length;
}

uint8_t unit_stated_id(const struct unit *unit)
{
    const struct protocol_facts *facts = &protocol_facts[unit->protocol];
    if (!(unit->stated & BIT(facts->id_register)))
        return NO_ID;
    return (uint8_t)bit_field(unit->registers[facts->id_register], facts->id_shift, 7);
}

unsigned unit_version(const struct unit *unit)
{
    /* simpleperf calls any unit with a TRCDEVARCH an ETE, so the register decides. */
    uint32_t architecture = unit->registers[TRCDEVARCH];
    if (unit->protocol == PROTOCOL_ETE && architecture)
        return (unsigned)(bit_field(architecture, 12, 4) << 4 | bit_field(architecture, 16, 4));
    return (unsigned)bit_field(unit->registers[TRCIDR1], 4, 8);
}

uint32_t unit_versioned_idr1(const struct unit *unit)
{
    return (unit->registers[TRCIDR1] & ~UINT32_C(0xff0)) | unit_version(unit) << 4;
}

const char *unit_difference(const struct unit *a, const struct unit *b)
{
    bool has_cycles = a->registers[TRCCONFIGR] & CONFIGR_CYCLES, has_timestamps = unit_has_timestamps(a);
    const uint32_t meaningful[REGISTER_COUNT] = {
        [TRCCONFIGR] = CONFIGR_CYCLES | CONFIGR_CONTEXT_ID | CONFIGR_VMID | CONFIGR_VMID_IS_CONTEXTIDR |
                       CONFIGR_TIMESTAMPS | CONFIGR_RETURN_STACK | CONFIGR_Q_ELEMENTS,
        [TRCIDR0] = (has_timestamps ? IDR0_TIMESTAMP_MARKERS : 0U) | (has_cycles ? IDR0_NEVER_COMMITS : 0U) |
                    (a->registers[TRCIDR8] ? IDR0_TRANSACTION_START_IS_NOT_P0 : 0U),
        [TRCIDR2] = IDR2_ID_SIZES | (uint32_t)BIT(IDR2_WAITS_ARE_P0_BIT),
        [TRCIDR8] = UINT32_MAX,
        [TS_SOURCE] = has_timestamps ? UINT32_MAX : 0,
    };
    for (unsigned name = 0; name < REGISTER_COUNT; name++)
        if ((a->registers[name] ^ b->registers[name]) & meaningful[name])
            return register_names[name];
    return NULL;
}

bool unit_has_timestamps(const struct unit *unit)
{
    return unit->registers[TRCCONFIGR] & CONFIGR_TIMESTAMPS || unit->registers[ETMCR] & ETMCR_TIMESTAMPS;
}

bool unit_has_return_stack(const struct unit *unit)
{
    return unit->registers[TRCCONFIGR] & CONFIGR_RETURN_STACK || unit->registers[ETMCR] & ETMCR_RETURN_STACK;
}

bool unit_is_timed(const struct recording *recording, const struct unit *unit)
{
    enum { VIRTUAL_COUNTER = 1 };
    return recording->clock.known && unit->registers[TS_SOURCE] == VIRTUAL_COUNTER &&
           (unit->registers[TRCCONFIGR] & CONFIGR_TIMESTAMPS);
}

static bool is_own_cpu(const struct unit *unit, const struct stream *stream)
{
    return (stream->info.context.known & TD_KNOWN_CPU) && unit->cpu == stream->info.context.cpu;
}

struct claims {
    const struct id_claim *items;
    size_t count;
};

/* How many of a snapshot's units come before those of a stream. They are in that order, with a claim each. */
static size_t units_before(const struct coresight *coresight, int64_t stream)
{
    size_t low = 0, high = coresight->claims.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (coresight->units.items[middle].stream < stream)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The claims of the units that may have written to a stream. */
static struct claims claims_in(const struct coresight *coresight, const struct stream *stream)
{
    if (!coresight->snapshot || !coresight->claims.count)
        return (struct claims){coresight->claims.items, coresight->claims.count};
    int64_t index = stream->info.context.stream;
    size_t first = units_before(coresight, index);
    return (struct claims){coresight->claims.items + first, units_before(coresight, index + 1) - first};
}

static const struct id_claim *own_claim(const struct coresight *coresight, const struct stream *stream)
{
    struct claims claims = claims_in(coresight, stream);
    ARRAY_EACH (claim, claims)
        if (is_own_cpu(&coresight->units.items[claim->unit], stream))
            return claim;
    return NULL;
}

/* The kernel states the ID of each CPU that traces, so a guess beside that is of one that did not. Guessed
 * IDs repeat on large machines, where the buffer's own CPU is the likely one. */
static unsigned strength_of_claim(const struct unit *unit, const struct stream *stream)
{
    return 2U * unit->has_hw_id + is_own_cpu(unit, stream);
}

const struct unit *unit_of_id(const struct recording *recording, const struct stream *stream, uint8_t id)
{
    const struct coresight *coresight = recording->backend_state;
    const struct id_claim *own = own_claim(coresight, stream);
    const struct unit *found = NULL;
    struct claims claims = claims_in(coresight, stream);
    ARRAY_EACH (claim, claims) {
        const struct unit *unit = &coresight->units.items[claim->unit];
        bool matches = claim->id == id || (claim->id == NO_ID && recording->container == CONTAINER_BARE);
        if (!matches || (own && own->sink != claim->sink))
            continue;
        if (!found || strength_of_claim(unit, stream) > strength_of_claim(found, stream))
            found = unit;
    }
    return found;
}

uint8_t unit_sync_zeros(const struct recording *recording, const struct unit *unit)
{
    const struct coresight *coresight = recording->backend_state;
    if (unit)
        return protocol_facts[unit->protocol].sync_zeros;
    return protocol_facts[coresight->has_armv7_units ? PROTOCOL_ETM3 : PROTOCOL_ETM4].sync_zeros;
}

bool stream_has_known_protocol(const struct recording *recording, const struct stream *stream)
{
    const struct coresight *coresight = recording->backend_state;
    struct claims claims = claims_in(coresight, stream);
    ARRAY_EACH (claim, claims)
        if (coresight->units.items[claim->unit].protocol != PROTOCOL_OTHER)
            return true;
    return false;
}

const struct unit *unit_of_stream(const struct recording *recording, const struct stream *stream, uint8_t *id)
{
    const struct coresight *coresight = recording->backend_state;
    bool by_cpu = recording->container == CONTAINER_PERF && (stream->info.context.known & TD_KNOWN_CPU);
    struct claims claims = claims_in(coresight, stream);
    ARRAY_EACH (claim, claims) {
        const struct unit *unit = &coresight->units.items[claim->unit];
        if (!by_cpu || is_own_cpu(unit, stream)) {
            /* A thread's buffer does not say which CPUs it ran on, so the header checks that theirs are
             * alike. */
            *id = by_cpu || unit->stream >= 0 || coresight->units.count == 1 ? claim->id : NO_ID;
            return unit;
        }
    }
    *id = NO_ID;
    return NULL;
}

struct td_context source_context(const struct stream *stream, const struct unit *unit, uint8_t id)
{
    struct td_context context = stream->info.context;
    if (id != NO_ID) {
        context.id = id;
        context.known |= TD_KNOWN_ID;
    }
    /* A thread's buffer does not say which sink filled it, so there a shared ID tells no CPU. */
    if (unit && unit->cpu != NO_CPU &&
        (unit->stream >= 0 || (id != NO_ID && (!unit->shares_id || context.known & TD_KNOWN_CPU)))) {
        context.cpu = unit->cpu;
        context.known |= TD_KNOWN_CPU;
    }
    return context;
}

enum framing framing_of_run(const struct recording *recording, const struct stream *stream,
                            const struct run *run)
{
    const struct coresight *coresight = recording->backend_state;
    if (coresight->framing != FRAMING_UNSTATED)
        return coresight->framing;
    if (stream->info.context.stream < coresight->stream_framings.count)
        return coresight->stream_framings.items[stream->info.context.stream];
    if (recording->container == CONTAINER_BARE)
        return FRAMING_NONE;
    /* Bytes whose AUX record was lost are like the rest of their stream. */
    return framing_of_flags(run->described ? run->aux_flags : stream->aux_flags);
}

struct coresight *coresight_of(struct recording *recording)
{
    if (!recording->backend_state)
        recording->backend_state = calloc(1, sizeof(struct coresight));
    recording_allocated(recording, recording->backend_state != NULL);
    return recording->backend_state;
}
