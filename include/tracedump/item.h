/* Items: everything that a reader hands out, from a file header to an instruction.
 *
 * An item is a kind, a place and typed values. A kind is constant data that names the fields, so one
 * piece of code can print or store any item. The library owns all of it: kinds last until the reader
 * closes, items until the next batch. None of the functions here can fail. */
#ifndef TRACEDUMP_ITEM_H
#define TRACEDUMP_ITEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define TD_API __attribute__((visibility("default")))
#else
#define TD_API
#endif

enum td_level {
    TD_LEVEL_OVERVIEW = 1 << 0,    /* file header, events, features, one item a stream */
    TD_LEVEL_HEADER = 1 << 1,      /* AUXTRACE_INFO */
    TD_LEVEL_PERF_RECORD = 1 << 2, /* every record of the container */
    TD_LEVEL_RAW = 1 << 3,         /* trace bytes */
    TD_LEVEL_PACKET = 1 << 4,      /* trace packets */
    TD_LEVEL_RECORD = 1 << 5,      /* sampled operations, with every field of the format */
    TD_LEVEL_ELEMENT = 1 << 6,     /* CoreSight's decoded elements */
    TD_LEVEL_EVENT = 1 << 7,       /* Intel PT's events */
    TD_LEVEL_BRANCH = 1 << 8,      /* taken branches */
    TD_LEVEL_INSN = 1 << 9,        /* executed instructions */
    TD_LEVEL_RANGE = 1 << 10,      /* stretches of code that ran straight through */
    TD_LEVEL_SAMPLE = 1 << 11,     /* weighted places, for counting */
    TD_LEVEL_BUFFER = 1 << 12,     /* where a buffer starts; comes with raw and packet */
    TD_LEVEL_GAP = 1 << 13,        /* trace that was lost; always delivered */
    TD_LEVEL_ERROR = 1 << 14,      /* what could not be decoded; always delivered */
    TD_LEVEL_CALL = 1 << 15,       /* entering and leaving functions; always in time order */
    TD_LEVEL_BACKTRACE = 1 << 16,  /* each thread's stack at its end, and at faults and signals */
};

enum td_text_traits {
    TD_TEXT_PLAIN = 1 << 0, /* printable ASCII with no quote or backslash */
    TD_TEXT_NO_COMMA = 1 << 1,
};

/* Counted bytes. Text from a file can hold any byte, and need not end in NUL. */
struct td_text {
    const char *data;
    uint32_t size;
    uint32_t traits;
};

/* A binary that the recording maps. It lasts until the reader closes. */
struct td_image {
    struct td_text name;  /* the recorded path */
    const char *build_id; /* as recorded, in hex; NULL if none was */
};

enum td_field_type {
    TD_FIELD_NUMBER,    /* .number, below 2^53 */
    TD_FIELD_SIGNED,    /* .signed_number, within 2^53 */
    TD_FIELD_WIDE,      /* .number, any size */
    TD_FIELD_ADDRESS,   /* .number, an address or a register */
    TD_FIELD_BOOL,      /* .number, 0 or 1 */
    TD_FIELD_REAL,      /* .real */
    TD_FIELD_NAME,      /* .number, an index into the field's names */
    TD_FIELD_FLAGS,     /* .number, bit N has names[N] */
    TD_FIELD_CUSTOM,    /* .number, spelled by the field's append function */
    TD_FIELD_TEXT,      /* .text */
    TD_FIELD_BYTES,     /* .text, binary */
    TD_FIELD_ADDRESSES, /* .text, an array of uint64_t in this machine's byte order */
    TD_FIELD_IMAGE,     /* .image */
};

union td_value {
    uint64_t number;
    int64_t signed_number;
    double real;
    const struct td_text *text;
    const struct td_image *image;
};

enum {
    TD_MAX_FIELDS = 64,
    TD_MAX_APPEND = 512, /* the most that an append function writes */
    TD_BYTES_SLACK = 16, /* bytes that may be read past the end of td_item.bytes */
};

struct td_field {
    const char *name;
    enum td_field_type type;
    const char *help;
    const char *const *names; /* for NAME and FLAGS; a value without one shows as its number */
    uint32_t name_count;
    char *(*append)(char *out, uint64_t value); /* for CUSTOM: writes plain text, returns its end */
};

enum td_kind_flags {
    TD_KIND_BYTES = 1 << 0,       /* items carry their bytes */
    TD_KIND_PACKET_LINE = 1 << 1, /* as text, the offset and bytes come first, in perf's columns */
    TD_KIND_SYNC = 1 << 2,        /* decoding can start here */
    TD_KIND_PADDING = 1 << 3,
    TD_KIND_TIMING = 1 << 4,
    TD_KIND_IDENTITY = 1 << 5, /* its items may have an identity; see td_item_identity */
};

struct td_kind {
    const char *type; /* "spe.packet" */
    const char *name; /* "PC", or NULL where the type says all */
    uint32_t level;   /* one td_level */
    uint32_t flags;
    const char *text; /* the line's template; docs/templates.md has the syntax */
    const struct td_field *fields;
    uint32_t field_count;
};

enum td_known {
    TD_KNOWN_STREAM = 1 << 0, /* also means that td_item.offset is a place in that stream */
    TD_KNOWN_CPU = 1 << 1,
    TD_KNOWN_ID = 1 << 2,
    TD_KNOWN_PID = 1 << 3,
    TD_KNOWN_TID = 1 << 4,
    TD_KNOWN_TIME = 1 << 5,
    TD_KNOWN_COMM = 1 << 6, /* this and the next two are members of td_full_context */
    TD_KNOWN_TICKS = 1 << 7,
    TD_KNOWN_CYCLES = 1 << 8,
    TD_KNOWN_GUEST = 1 << 9,    /* the code is a guest's; the bit is all there is to it */
    TD_KNOWN_ASSUMED = 1 << 10, /* likewise: it was read from a file that the running system patches */
    TD_KNOWN_TIMES = 1 << 11,   /* the item is a sum; see TD_SELECT_SUMS */
    TD_KNOWN_FULL = TD_KNOWN_COMM | TD_KNOWN_TICKS | TD_KNOWN_CYCLES | TD_KNOWN_TIMES,
};

/* Who and when. Neighbouring items share one. */
struct td_context {
    uint32_t known; /* td_known bits: the other members mean nothing without theirs */
    uint32_t stream;
    int32_t cpu;
    uint32_t id; /* the trace source within a stream */
    int32_t pid;
    int32_t tid;
    uint64_t time;         /* nanoseconds on perf's clock */
    uint64_t buffer_start; /* an offset less this is the offset in its buffer */
};

/* An item's context is the start of one of these if it has any bit of TD_KNOWN_FULL. Clear those bits in a
 * copy of the td_context alone. */
struct td_full_context {
    struct td_context context;
    const struct td_text *comm; /* the thread's name; lasts until the reader closes */
    uint64_t ticks;             /* the trace's own latest timestamp */
    uint64_t cycles;            /* since the last item of this level and source that had them */
    uint64_t times;             /* how many executions a sum stands for */
};

static inline const struct td_full_context *td_context_full(const struct td_context *context)
{
    return (const struct td_full_context *)context;
}

/* How many times the flow that an item tells of ran: 1, unless it is a sum. */
static inline uint64_t td_context_times(const struct td_context *context)
{
    return context->known & TD_KNOWN_TIMES ? td_context_full(context)->times : 1;
}

struct td_item {
    const struct td_kind *kind;
    const struct td_context *context;
    union td_value *values; /* one for each of the kind's fields */
    uint64_t present;       /* bit N is set if field N was recorded */
    uint64_t offset;
    const uint8_t *bytes;
    size_t size;
};

struct td_batch {
    const struct td_item *items;
    size_t count;
    size_t problem_count; /* how many of them are gaps or errors */
    uint64_t sequence;    /* never falls in file order; tells apart the work of different threads */
};

static inline bool td_item_has(const struct td_item *item, unsigned field)
{
    return (item->present >> field) & 1;
}

/* Flow passes through the same code again and again. Among the items that one worker gets in one run, those
 * with the same identity have the same kind, fields and bytes, so what is made of those can be kept. It is 0
 * for an item that has none. */
static inline uint64_t td_item_identity(const struct td_item *item)
{
    return item->kind->flags & TD_KIND_IDENTITY ? item->values[-1].number : 0;
}

/* The index of the field, or -1. Look it up once for each kind, then index `values`. */
TD_API int td_kind_find_field(const struct td_kind *kind, const char *name);

/* Reads an item's field, or one of its context's, by name. False if it was not recorded. */
TD_API bool td_item_get(const struct td_item *item, const char *name, union td_value *value);

/* Wraps bytes as text and works out their traits. */
TD_API struct td_text td_text_make(const char *data, size_t size);

/* The level's name on the command line, or NULL. */
TD_API const char *td_level_name(uint32_t level);

#ifdef __cplusplus
}
#endif
#endif
