/* The trace units of a recording: their registers, and which one wrote which bytes. */
#ifndef ETM_UNITS_H
#define ETM_UNITS_H

#include "core/model/recording.h"

enum protocol { PROTOCOL_OTHER, PROTOCOL_ETM3, PROTOCOL_PTM, PROTOCOL_ETM4, PROTOCOL_ETE, PROTOCOL_STM };

enum unit_register {
    TRCCONFIGR,
    TRCTRACEIDR,
    TRCIDR0,
    TRCIDR1,
    TRCIDR2,
    TRCIDR8,
    TRCAUTHSTATUS,
    TRCDEVARCH,
    TS_SOURCE,
    ETMCR,
    ETMTRACEIDR,
    ETMCCER,
    ETMIDR,
    STMTCSR,
    ITMTCR,
    REGISTER_COUNT,
};

enum {
    CONFIGR_CYCLES = 1 << 4,
    CONFIGR_CONTEXT_ID = 1 << 6,
    CONFIGR_VMID = 1 << 7,
    CONFIGR_TIMESTAMPS = 1 << 11,
    CONFIGR_RETURN_STACK = 1 << 12,
    CONFIGR_Q_ELEMENTS = 3 << 13,
    CONFIGR_VMID_IS_CONTEXTIDR = 1 << 15,
    IDR0_TIMESTAMP_MARKERS = 1 << 23,
    IDR0_NEVER_COMMITS = 1 << 29, /* in a cycle count */
    IDR0_TRANSACTION_START_IS_NOT_P0 = 1 << 30,
    IDR2_ID_SIZES = 0x3ff << 5, /* of context IDs and VMIDs */
    IDR2_WAITS_ARE_P0_BIT = 31,
    ETMCR_TIMESTAMPS = 1 << 28,
    ETMCR_RETURN_STACK = 1 << 29,
};

extern const char *const register_names[REGISTER_COUNT];

struct protocol_facts {
    const char *name;
    const char *device_type; /* in a snapshot */
    uint8_t registers[9];    /* in the order of perf's header */
    uint8_t register_count;
    uint32_t needed; /* a bit for each register that decoding cannot do without */
    uint8_t id_register, id_shift;
    uint8_t sync_zeros; /* how many zeros start an A-sync; 0 if sync points look different */
};

extern const struct protocol_facts protocol_facts[PROTOCOL_STM + 1];

enum { NO_ID = 0x80, ID_COUNT, NO_CPU = -1, MAX_UNITS = 1 << 14 };

/* Where a snapshot's code may lie. A core with such dumps has this many address spaces. */
enum space {
    SPACE_EL1S,
    SPACE_EL1N,
    SPACE_EL2N,
    SPACE_EL3,
    SPACE_EL2S,
    SPACE_EL1R,
    SPACE_EL2R,
    SPACE_ROOT,
    SPACE_COUNT,
};

struct unit {
    enum protocol protocol;
    uint32_t registers[REGISTER_COUNT];
    uint32_t stated; /* a bit for each register that has a value */
    int32_t cpu;
    int32_t stream; /* the only one that it writes to, or -1 */
    bool is_m_profile, is_v7;
    bool has_spaces;
    bool has_hw_id; /* the kernel has stated its trace ID; otherwise that is the recorder's guess */
    bool shares_id; /* another unit has as good a claim to that ID, though perhaps in another sink */
};

/* Trace IDs are unique only among the units of one sink. */
struct id_claim {
    uint32_t unit, sink;
    uint8_t id;
};

enum framing {
    FRAMING_UNSTATED,
    FRAMING_NONE,
    FRAMING_MEMORY,  /* 16-byte frames, from a sink that writes to memory */
    FRAMING_PORT,    /* frames with sync words among them, from a trace port */
    FRAMING_DSTREAM, /* the same, with the probe's footer in every 512 bytes */
};

struct coresight {
    ARRAY(struct unit) units;
    ARRAY(struct id_claim) claims;
    ARRAY(enum framing) stream_framings; /* snapshots only */
    enum framing framing;                /* the user's, which wins */
    struct snapshot *snapshot;
    bool has_armv7_units;
};

static inline bool unit_is_etm4(const struct unit *unit)
{
    return unit->protocol == PROTOCOL_ETM4 || unit->protocol == PROTOCOL_ETE;
}

static inline bool id_is_source(unsigned id)
{
    return id > 0 && id < 0x70;
}

/* Each shows a register in the header, and keeps the value in force. */
void unit_state_register(struct recording *recording, struct unit *unit, enum unit_register name,
                         uint64_t value);
bool unit_take_supplied_register(struct recording *recording, struct unit *unit, enum unit_register name);

/* Completes a unit whose registers from the file have been stated, and adds it. */
void unit_add(struct recording *recording, struct unit *unit);

/* Lists the registers that decoding lacks, and returns the length of the list. */
size_t unit_list_missing(const struct unit *unit, char *list, size_t size);

/* The ID in the unit's registers, or NO_ID. */
uint8_t unit_stated_id(const struct unit *unit);

/* An ETMv4 or ETE unit's version, as 0xMm. */
unsigned unit_version(const struct unit *unit);

/* Its TRCIDR1 with that version in it, which an ETE unit keeps in another register. */
uint32_t unit_versioned_idr1(const struct unit *unit);

/* The name of a register by which two ETMv4 or ETE units would decode the same bytes differently, or NULL. */
const char *unit_difference(const struct unit *a, const struct unit *b);

bool unit_is_timed(const struct recording *recording, const struct unit *unit);

/* Each says how it was set up. */
bool unit_has_timestamps(const struct unit *unit);
bool unit_has_return_stack(const struct unit *unit);

/* The unit behind a trace ID in a stream's frames, or NULL. */
const struct unit *unit_of_id(const struct recording *recording, const struct stream *stream, uint8_t id);

/* How many zeros start an A-sync of `unit`. With no unit, it is the fewest that any of the recording's have.
 */
uint8_t unit_sync_zeros(const struct recording *recording, const struct unit *unit);

/* Whether any unit that writes to a stream has a protocol that can be decoded. */
bool stream_has_known_protocol(const struct recording *recording, const struct stream *stream);

/* The unit that wrote a stream's unframed bytes, or NULL. `id` may come back as NO_ID. */
const struct unit *unit_of_stream(const struct recording *recording, const struct stream *stream,
                                  uint8_t *id);

/* The stream's context, narrowed to one source. `unit` may be NULL. */
struct td_context source_context(const struct stream *stream, const struct unit *unit, uint8_t id);

static inline enum framing framing_of_flags(uint32_t aux_flags)
{
    return bit_field(aux_flags, AUX_FORMAT_SHIFT, 8) == 1 ? FRAMING_NONE : FRAMING_MEMORY;
}

/* `run` may be NULL in a snapshot, whose metadata gives the framing. */
enum framing framing_of_run(const struct recording *recording, const struct stream *stream,
                            const struct run *run);

/* The recording's backend state, made on first use. NULL when memory runs out. */
struct coresight *coresight_of(struct recording *recording);

#endif
