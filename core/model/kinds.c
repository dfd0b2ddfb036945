#include "core/model/kinds.h"

const char *const event_names[26] = {
    "EXCEPTION-GEN", "RETIRED",          "L1D-ACCESS",     "L1D-REFILL", "TLB-ACCESS",    "TLB-REFILL",
    "NOT-TAKEN",     "MISPRED",          "LLC-ACCESS",     "LLC-REFILL", "REMOTE-ACCESS", "ALIGNMENT",
    [16] = "TXN",    "SVE-PARTIAL-PRED", "SVE-EMPTY-PRED", "L2D-ACCESS", "L2D-MISS",      "HITM",
    "LFB",           "SNOOPED",          "STREAMING-SVE",  "SMCU",
};

const char *const op_names[TD_OP_COUNT] = {"OTHER", "LD", "ST", "B"};

const char *const data_source_names[SOURCE_COUNT] = {
    "L1D",          "L2D",        "L3",     "PEER-CPU", "LOCAL-CLUSTER", "LL-CACHE",
    "PEER-CLUSTER", "LOCAL-CHIP", "REMOTE", "DRAM",     "REMOTE-DRAM",   "DEVICE",
};

static const char *const cause_names[] = {"damaged",  "no-data",    "no-sync",
                                          "no-image", "no-backend", "no-setting"};

static const char *const gap_names[TD_GAP_COUNT] = {
    "overflow", "truncation", "collision",    "barrier", "partial",  "overwritten",
    "missing",  "unsynced",   "other-source", "wrap",    "disabled",
};

static const char *const branch_names[] = {
    "jump",      "conditional",      "indirect", "call",  "return",  "syscall",
    "exception", "exception-return", "far",      "abort", "unknown", "direct",
};

static const char *const exception_names[] = {
    "other",
    "irq",
    "nmi",
    "reset",
    "debug",
    "alignment",
    "undefined",
    "fiq",
    "data-fault",
    "instruction-fault",
    "trap",
    "system-error",
    "instruction-debug",
    "data-debug",
    "debug-halt",
    "hard-fault",
    "mem-manage",
    "bus-fault",
    "usage-fault",
    "secure-fault",
    "pend-sv",
    "sys-tick",
    "lazy-fp",
    "lockup",
    "page-fault",
    "general-protection",
    "divide-error",
    "breakpoint",
    "overflow",
    "bound-range",
    "device-not-available",
    "double-fault",
    "invalid-tss",
    "segment-not-present",
    "stack-fault",
    "floating-point",
    "machine-check",
    "simd",
    "virtualization",
    "control-protection",
    "smi",
    "vm-exit",
    "user-interrupt",
};
_Static_assert(COUNT_OF(exception_names) == TD_EXCEPTION_USER_INTERRUPT + 1, "each exception has a name");

#define EVENTS_FIELD NAMED_FIELD("events", FLAGS, "what happened to a sampled operation", event_names)

const struct td_field buffer_fields[3] = {
    FIELD("size", NUMBER, "bytes in the file, padding included"),
    FIELD("stream_name", TEXT, "the stream that it belongs to"),
    FIELD("repeated", NUMBER, "leading bytes left out because the buffer before has them"),
};

const struct td_kind error_kind = {
    .type = "error",
    .level = TD_LEVEL_ERROR,
    .flags = TD_KIND_BYTES | TD_KIND_PACKET_LINE,
    .text = "error: {message}{?detail}: {detail}{/}{?address} at {address}{/}{?file_offset} at file offset "
            "0x{file_offset:x}{/}",
    FIELDS(NAMED_FIELD("cause", NAME, "the sort of fault", cause_names),
           FIELD("message", TEXT, "what could not be decoded"),
           FIELD("detail", TEXT, "what differs from one such error to the next"),
           FIELD("advice", TEXT, "what to do about it"),
           FIELD("file_offset", NUMBER, "the place, for a fault of the container"),
           FIELD("address", ADDRESS, "the instruction that flow had reached"),
           FIELD("dso", IMAGE, "the binary mapped there")),
};

const struct td_kind gap_kind = {
    .type = "gap",
    .level = TD_LEVEL_GAP,
    .text = "gap: {cause}{?size}, {size} bytes{/}, at offset 0x{offset:x}{?cpu} of cpu {cpu}{/}{?id}, trace "
            "ID 0x{id:x}{/}"
            "{?time}, time {time}{/}",
    FIELDS(NAMED_FIELD("cause", NAME, "how the trace was lost", gap_names),
           FIELD("size", WIDE, "bytes lost, where known")),
};

const struct td_kind raw_kind = {
    .type = "raw",
    .level = TD_LEVEL_RAW,
    .flags = TD_KIND_BYTES,
    .text = "raw {hexdump}",
};

const struct td_kind branch_kind = {
    .type = "branch",
    .level = TD_LEVEL_BRANCH,
    .flags = TD_KIND_IDENTITY,
    .text = "{who}{kind} {from:place}{!from}(trace starts){/} => {to:place}{!to}(trace "
            "stops){/}{events}{?exception} ({exception}){/}",
    FIELDS(PLACE_FIELDS("from", "from_", "the branch; absent where the trace starts"),
           PLACE_FIELDS("to", "to_", "its target; absent where the trace stops"),
           NAMED_FIELD("kind", NAME, "the sort of branch", branch_names), EVENTS_FIELD,
           NAMED_FIELD("exception", NAME, "the sort of exception, where the trace tells it", exception_names),
           SOURCE_FIELDS("from_"), SOURCE_FIELDS("to_")),
};

const struct td_kind insn_kind = {
    .type = "insn",
    .level = TD_LEVEL_INSN,
    .flags = TD_KIND_BYTES | TD_KIND_IDENTITY,
    .text = "{who}{ip:place}  {bytes}{?text}  {text}{/}",
    FIELDS(PLACE_FIELDS("ip", "", "the instruction's address"), FIELD("text", TEXT, "its disassembly"),
           SOURCE_FIELDS("")),
};

const struct td_kind range_kind = {
    .type = "range",
    .level = TD_LEVEL_RANGE,
    .text = "{who}range {start:place} to {last}{?count}, {count} instructions{/}{events}",
    FIELDS(PLACE_FIELDS("start", "", "the first instruction"), FIELD("last", ADDRESS, "the last instruction"),
           FIELD("count", NUMBER, "how many instructions"), EVENTS_FIELD, SOURCE_FIELDS("")),
};

const struct td_kind sample_kind = {
    .type = "sample",
    .level = TD_LEVEL_SAMPLE,
    .text = "{who}sample {pc:place} weight={weight}{?op} {op}{/}{events}",
    FIELDS(PLACE_FIELDS("pc", "", "the instruction's address"),
           FIELD("weight", NUMBER, "how many operations it stands for"),
           NAMED_FIELD("op", NAME, "the sort of operation", op_names), EVENTS_FIELD,
           FIELD("issue_lat", NUMBER, "cycles from dispatch to issue"),
           FIELD("xlat_lat", NUMBER, "cycles spent translating the address"),
           FIELD("total_lat", NUMBER, "cycles from dispatch to finish"),
           FIELD("vaddr", ADDRESS, "the data's virtual address"),
           FIELD("data_source", WIDE, "where the data came from, as the CPU codes it"),
           NAMED_FIELD("data_source_name", NAME, "the same by name", data_source_names), SOURCE_FIELDS(""),
           VARIABLE_FIELDS),
};

static const char *const call_event_names[] = {"enter", "leave"};

static const char *const call_kind_names[] = {
    "call",      "syscall", "exception", "signal", "callback", "open", "late",
    "tail-call", "jump",    "inline",    "return", "unwind",   "lost", "unfinished",
};
_Static_assert(COUNT_OF(call_kind_names) == TD_CALL_UNFINISHED + 1, "each kind of call has a name");

static const struct td_field call_fields[] = {
    NAMED_FIELD("event", NAME, "enter or leave", call_event_names),
    FIELD("depth", SIGNED, "how many frames lie under it"),
    PLACE_FIELDS("ip", "", "the first instruction that was seen in the call"),
    NAMED_FIELD("kind", NAME, "how it was entered or left", call_kind_names),
    FIELD("stack", NUMBER, "which stack it is on: each thread has one"),
    FIELD("position", NUMBER, "how many instructions that stack had run"),
    FIELD("instructions", NUMBER, "on leave: those of the call and all under it"),
    FIELD("duration", NUMBER, "on leave: nanoseconds since it was entered"),
    FIELD("partial", BOOL, "on leave: not all of the call was seen, so those two are lower bounds"),
    SOURCE_FIELDS(""),
};

const struct td_kind call_kind = {
    .type = "call",
    .level = TD_LEVEL_CALL,
    .text = "{who}{call}",
    FIELD_TABLE(call_fields),
};

static const char *const backtrace_reason_names[] = {"end", "gap", "fault", "served-fault", "signal"};

const struct td_kind backtrace_kinds[BACKTRACE_KIND_COUNT] = {
    [BACKTRACE_HEADING] =
        {
            .type = "backtrace",
            .level = TD_LEVEL_BACKTRACE,
            .text = "\n{who}{?comm}({comm}) {/}{summary}, at {ip:place}{?handler}; it goes on in {handler}{/}"
                    "{?omitted} (its {omitted} outermost frames are left out){/}",
            FIELDS(NAMED_FIELD("reason", NAME, "why it is given", backtrace_reason_names),
                   PLACE_FIELDS("ip", "", "the instruction that was interrupted, or else the last that ran"),
                   NAMED_FIELD("exception", NAME, "the sort of exception, where the trace tells it",
                               exception_names),
                   FIELD("handler", TEXT, "the signal's handler"),
                   FIELD("frames", NUMBER, "how many frames are known"),
                   FIELD("omitted", NUMBER, "how many of them are not shown"),
                   FIELD("summary", TEXT, "the reason in words"), SOURCE_FIELDS("")),
        },
    [BACKTRACE_FRAME] =
        {
            .type = "backtrace.frame",
            .level = TD_LEVEL_BACKTRACE,
            .text = "  #{number}{>7}{?symbol_offset}{ip:place}{/}{!symbol_offset}{?symbol}{?ip}{ip} "
                    "{/}{symbol}{?ip} (inlined){/}{?source} {source}{/}{/}"
                    "{!symbol}{ip:place}{!ip}[unknown]{/}{/}{/}",
            FIELDS(
                FIELD("number", NUMBER, "0 for the innermost"),
                PLACE_FIELDS("ip", "", "the frame's present instruction: in all but the innermost, a call"),
                NAMED_FIELD("kind", NAME, "how it was entered", call_kind_names), SOURCE_FIELDS("")),
        },
    [BACKTRACE_INSN] =
        {
            .type = "backtrace.insn",
            .level = TD_LEVEL_BACKTRACE,
            .flags = TD_KIND_BYTES,
            .text = "    {?interrupted}=>{/}{>7}{ip:place}  {bytes}{?text}  {text}{/}",
            FIELDS(PLACE_FIELDS("ip", "", "the instruction's address"),
                   FIELD("text", TEXT, "its disassembly"), SOURCE_FIELDS(""),
                   FIELD("interrupted", BOOL, "the exception kept it from finishing")),
        },
    [BACKTRACE_REMARK] =
        {
            .type = "backtrace.remark",
            .level = TD_LEVEL_BACKTRACE,
            .text = "\n{summary}",
            FIELDS(FIELD("summary", TEXT, "what the backtraces leave out")),
        },
};
