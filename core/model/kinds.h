/* Declaring item kinds, and the declarations that all formats share. */
#ifndef CORE_MODEL_KINDS_H
#define CORE_MODEL_KINDS_H

#include "base/common.h"

#include <tracedump/tracedump.h>

/* clang-format off */
#define FIELD(field_name, field_type, about) {.name = (field_name), .type = TD_FIELD_##field_type, .help = (about)}
#define NAMED_FIELD(field_name, field_type, about, table) \
    {.name = (field_name), .type = TD_FIELD_##field_type, .help = (about), .names = (table), .name_count = COUNT_OF(table)}
#define CUSTOM_FIELD(field_name, about, function) \
    {.name = (field_name), .type = TD_FIELD_CUSTOM, .help = (about), .append = (function)}

/* Inside a td_kind's initialiser: its fields, from a named array or listed in place. */
#define FIELD_TABLE(table) .fields = (table), .field_count = COUNT_OF(table)
#define FIELDS(...) FIELD_TABLE(((const struct td_field[]){__VA_ARGS__}))

/* The TD_PLACE_FIELDS fields of a place. */
#define PLACE_FIELDS(address, prefix, about) \
    FIELD(address, ADDRESS, about), \
    FIELD(prefix "dso", IMAGE, "the binary mapped there"), \
    FIELD(prefix "dso_offset", ADDRESS, "the offset in that file"), \
    FIELD(prefix "symbol", TEXT, "the function, demangled"), \
    FIELD(prefix "symbol_offset", NUMBER, "bytes from its start"), \
    FIELD(prefix "source", TEXT, "file:line, when asked for")

/* The item that opens a buffer. `heading` is perf's line for the format, and may use {size}. */
#define BUFFER_KIND(heading) \
    {.type = "buffer", .level = TD_LEVEL_BUFFER, FIELD_TABLE(buffer_fields), \
     .text = "\nbuffer of {stream_name} at offset 0x{offset:x}\n.\n. ... " heading}
/* clang-format on */

/* A run of kinds. A list of runs ends with an empty one. */
struct kind_list {
    const struct td_kind *kinds;
    size_t count;
};

extern const struct td_field buffer_fields[3];
extern const struct td_kind error_kind, gap_kind, raw_kind;
extern const struct td_kind branch_kind, insn_kind, range_kind, sample_kind;

/* What the bits of `events`, and the values of `op` and `data_source_name`, are called. */
enum data_source {
    SOURCE_L1D,
    SOURCE_L2D,
    SOURCE_L3,
    SOURCE_PEER_CPU,
    SOURCE_LOCAL_CLUSTER,
    SOURCE_LL_CACHE,
    SOURCE_PEER_CLUSTER,
    SOURCE_LOCAL_CHIP,
    SOURCE_REMOTE,
    SOURCE_DRAM,
    SOURCE_REMOTE_DRAM,
    SOURCE_DEVICE,
    SOURCE_COUNT,
};
extern const char *const event_names[26];
extern const char *const op_names[TD_OP_COUNT];
extern const char *const data_source_names[SOURCE_COUNT];

static inline void item_set(struct td_item *item, unsigned field, uint64_t value)
{
    item->values[field].number = value;
    item->present |= BIT(field);
}

/* NULL leaves the field absent. */
static inline void item_set_text(struct td_item *item, unsigned field, const struct td_text *text)
{
    item->values[field].text = text;
    item->present |= (uint64_t)(text != NULL) << field;
}

static inline void item_set_bytes(struct td_item *item, const uint8_t *bytes, size_t size)
{
    item->bytes = bytes;
    item->size = size;
}

#endif
