/* The declarations of item kinds that all formats share. */
#ifndef CORE_MODEL_KINDS_H
#define CORE_MODEL_KINDS_H

#include "base/fields.h"

#include <tracedump/tracedump.h>

/* clang-format off */
/* The TD_PLACE_FIELDS fields of a place. */
#define PLACE_FIELDS(address, prefix, about) \
    FIELD(address, ADDRESS, about), \
    FIELD(prefix "dso", IMAGE, "the binary mapped there"), \
    FIELD(prefix "dso_offset", ADDRESS, "the offset in that file"), \
    FIELD(prefix "symbol", TEXT, "the function, demangled"), \
    FIELD(prefix "symbol_offset", NUMBER, "bytes from its start"), \
    FIELD(prefix "source", TEXT, "file:line, when asked for")

/* The TD_SOURCE_FIELDS fields of a place. */
#define SOURCE_FIELDS(prefix) \
    FIELD(prefix "file", TEXT, "the source file's full path, when lines are asked for"), \
    FIELD(prefix "inlined", TEXT, "likewise, in inlined code: FUNCTION at FILE:LINE <- its caller...")

/* The TD_VARIABLE_FIELDS fields. */
#define VARIABLE_FIELDS \
    FIELD("data_symbol", TEXT, "the variable at vaddr, demangled"), \
    FIELD("data_symbol_offset", NUMBER, "bytes from its start"), \
    FIELD("data_mapping", IMAGE, "the file, [heap], [stack] or other mapping at vaddr"), \
    FIELD("data_symbol_start", ADDRESS, "the variable's place in its binary, which tells apart those of one name")

/* The item that opens a buffer. `heading` is perf's line for the format, and may use {size}. */
#define BUFFER_KIND(heading) \
    {.type = "buffer", .level = TD_LEVEL_BUFFER, FIELD_TABLE(buffer_fields), \
     .text = "\nbuffer of {stream_name} at offset 0x{offset:x}\n.\n. ... " heading}
/* clang-format on */

/* An array of kinds. A list of such arrays ends with an empty one. */
struct kind_list {
    const struct td_kind *kinds;
    size_t count;
};

extern const struct td_field buffer_fields[3];
extern const struct td_kind error_kind, gap_kind, raw_kind;
extern const struct td_kind branch_kind, insn_kind, range_kind, sample_kind, call_kind;

enum { BACKTRACE_HEADING, BACKTRACE_FRAME, BACKTRACE_INSN, BACKTRACE_REMARK, BACKTRACE_KIND_COUNT };
extern const struct td_kind backtrace_kinds[BACKTRACE_KIND_COUNT];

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

#endif
