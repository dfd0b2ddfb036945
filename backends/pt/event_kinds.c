#include "backends/pt/event_kinds.h"

static const char *const transaction_names[] = {"begin", "commit", "abort"};
static const char *const wake_reasons[] = {"interrupt", "store", "hardware"};

/* clang-format off */
#define COMMON_FIELDS \
    PLACE_FIELDS("ip", "", "where it happened"), \
    FIELD("tsc", WIDE, "the time stamp counter, where it cannot be turned into a time")
#define EVENT_HEAD(event_name) \
    .type = "pt.event", .name = (event_name), .level = TD_LEVEL_EVENT, \
    .text = "{who}[{name}]{*}{?ip} at {ip:place}{/}"
#define PLAIN_EVENT(event_name) {EVENT_HEAD(event_name), FIELD_TABLE(common_fields)}
#define EVENT(event_name, ...) {EVENT_HEAD(event_name), FIELDS(COMMON_FIELDS, __VA_ARGS__, SOURCE_FIELDS(""))}
#define TARGET FIELD("to", ADDRESS, "where execution went")
#define VECTOR FIELD("vector", NUMBER, "the interrupt's vector")

static const struct td_field common_fields[] = {COMMON_FIELDS, SOURCE_FIELDS("")};

const struct td_kind pt_event_kinds[PT_EVENT_KINDS] = {
    [PT_ENABLED] = PLAIN_EVENT("enabled"),
    [PT_DISABLED] = EVENT("disabled", TARGET),
    [PT_ASYNC_DISABLED] = EVENT("async_disabled", TARGET),
    [PT_ASYNC_BRANCH] = EVENT("async_branch", TARGET),
    [PT_OVERFLOW] = PLAIN_EVENT("overflow"),
    [PT_STOP] = PLAIN_EVENT("stop"),
    [PT_EXEC_MODE] = EVENT("exec_mode", FIELD("mode", NUMBER, "16, 32 or 64 bits")),
    [PT_IFLAGS] = EVENT("iflags", FIELD("iflag", BOOL, "interrupts are enabled")),
    [PT_TSX] = EVENT("tsx", NAMED_FIELD("state", NAME, "what the transaction did", transaction_names)),
    [PT_PAGING] = EVENT("paging",
        FIELD("cr3", ADDRESS, "the new page tables"),
        FIELD("non_root", BOOL, "a guest is running")),
    [PT_VMCS] = EVENT("vmcs", FIELD("base", ADDRESS, "the new VMCS")),
    [PT_PTWRITE] = EVENT("ptwrite",
        FIELD("payload", ADDRESS, "the operand"),
        FIELD("size", NUMBER, "its size in bytes")),
    [PT_CBR] = EVENT("cbr", FIELD("ratio", NUMBER, "the core's clock over the bus clock")),
    [PT_MWAIT] = EVENT("mwait",
        FIELD("hints", ADDRESS, "MWAIT's EAX"),
        FIELD("extensions", ADDRESS, "MWAIT's ECX")),
    [PT_PWRE] = EVENT("pwre",
        FIELD("state", NUMBER, "the C-state, as MWAIT encodes it"),
        FIELD("sub_state", NUMBER, "its sub-state"),
        FIELD("hw", BOOL, "the hardware chose to sleep")),
    [PT_EXSTOP] = PLAIN_EVENT("exstop"),
    [PT_PWRX] = EVENT("pwrx",
        FIELD("last", NUMBER, "the core's C-state on waking"),
        FIELD("deepest", NUMBER, "its deepest C-state during the sleep"),
        NAMED_FIELD("woken_by", FLAGS, "what woke it", wake_reasons)),
    [PT_MNT] = EVENT("mnt", FIELD("payload", ADDRESS, "model-specific")),
    [PT_TRIG] = EVENT("trig",
        FIELD("triggers", ADDRESS, "a bit for each trigger that fired"),
        FIELD("multiple", BOOL, "several instructions fired"),
        FIELD("count", NUMBER, "instructions since the last known address")),
    [PT_PEBS] = PLAIN_EVENT("pebs"),
    [PT_CFE] = EVENT("cfe", VECTOR, FIELD("event_type", NUMBER, "which event")),
    [PT_INTERRUPT] = EVENT("interrupt", VECTOR, FIELD("cr2", ADDRESS, "the address of a page fault")),
    [PT_IRET] = PLAIN_EVENT("iret"),
    [PT_SMI] = PLAIN_EVENT("smi"),
    [PT_RSM] = PLAIN_EVENT("rsm"),
    [PT_SIPI] = EVENT("sipi", VECTOR),
    [PT_INIT] = PLAIN_EVENT("init"),
    [PT_VMENTRY] = PLAIN_EVENT("vmentry"),
    [PT_VMEXIT] = EVENT("vmexit", VECTOR,
        FIELD("qualification", ADDRESS, "the exit qualification"),
        FIELD("reason", ADDRESS, "the exit reason")),
    [PT_SHUTDOWN] = PLAIN_EVENT("shutdown"),
    [PT_UINTR] = EVENT("uintr", VECTOR),
    [PT_UIRET] = PLAIN_EVENT("uiret"),
    [PT_SWINTR] = EVENT("swintr", VECTOR),
    [PT_SYSCALL] = PLAIN_EVENT("syscall"),
};
/* clang-format on */
