/* A kind, compiled for one style: a list of directives, each of which copies a literal and then appends a
 * value. variant.h cuts it down to the steps that are run. */
#ifndef CORE_FORMAT_PROGRAM_H
#define CORE_FORMAT_PROGRAM_H

#include "base/arena.h"
#include "base/field_access.h"
#include "base/style.h"

enum operation {
    OP_END,
    OP_LITERAL,
    OP_DECIMAL,
    OP_SIGNED,
    OP_HEX,
    OP_UPPER_HEX,
    OP_SECONDS,
    OP_REAL,
    OP_NAME,
    OP_FLAGS,
    OP_CUSTOM,
    OP_TEXT,
    OP_BYTES,
    OP_WORDS,
    OP_MEMBER, /* fetches one of the common fields, then does `then` */
    OP_ITEM_BYTES,
    OP_PACKET_COLUMNS,
    OP_HEXDUMP,
    OP_PLACE, /* the td_place_field values from `field` on; in colour if `width` is set */
    OP_CALL,  /* the same for the td_call_field values */
    OP_WHO,
    OP_TRACE_ID,
    OP_JSON_PLACE, /* the context and the offset */
    OP_COLUMN,
    OP_SKIP,          /* where its needs are met, passes over `width` directives */
    OP_SKIP_IF_UNMET, /* the opposite */
};

#define SYMBOL_COLOR "\033[36m"
#define RESET "\033[0m"

enum { LITERAL_CHUNK = 32, MOST_INDENTED_DEPTH = 48 };

/* Text with LITERAL_CHUNK readable bytes after it. */
struct padded {
    const char *text;
    size_t size;
};

/* How a value is spelled, beside its operation. */
struct spelling {
    uint8_t then;
    uint8_t opening_size; /* the end of the literal, which is left out without the value */
    char closer;          /* follows the value, unless it is NUL */
    char separator;
    uint16_t width;
    uint16_t name_count;
    union {
        const struct padded *names;
        char *(*append)(char *out, uint64_t value);
    };
};

struct directive {
    char literal[2 * LITERAL_CHUNK];
    uint64_t needed_fields;
    uint16_t needed_context; /* td_known bits */
    uint8_t literal_size;
    uint8_t operation;
    uint8_t field;
    bool needs_truth;
    struct spelling spelling;
};

struct program {
    const struct directive *directives;
    size_t count;
    /* For a kind whose items have identities, the directives fall into a head, a middle and a tail. The
     * middle needs only the fields and bytes. Otherwise its end is 0. */
    size_t middle_begin, middle_end;
    bool has_usual_ends;           /* the head is {who} alone, and the tail is empty */
    size_t fixed_size;             /* the most that it writes, but for texts and bytes */
    uint64_t sized_fields;         /* whose length only the item tells */
    uint64_t sized_outside_middle; /* the same, if the head or the tail shows any; else 0 */
    size_t repeats;                /* the most times that it shows one of those */
    uint32_t trailing; /* td_known bits of the members that end its line, where an item has them */
    bool shows_comm;
    /* {who} if streams are mixed, the offset and bytes, and then only the trace ID and fields that are
     * numbers. */
    bool is_packet_line;
};

#endif
