#include "backends/etm/opencsd/elements.h"

#include "backends/etm/opencsd/packets.h"

enum { REASON_BAD_IMAGE = UNSYNC_BAD_PACKET + 1, REASON_END };

static const char *const isa_names[] = {"A32", "T32", "A64", "TEE", "Jaz", "Cst", "Unk"};
static const char *const type_names[] = {"---", "BR", "iBR", "ISB", "DSB.DMB", "WFI.WFE", "TSTART"};
static const char *const subtype_names[] = {"---", "b+link", "A64:ret", "A64:eret", "V7:impl ret"};
static const char *const security_names[] = {"S", "N", "Root", "Realm"};
static const char *const start_reasons[] = {"begin or filter", "overflow", "debug restart"};
static const char *const transaction_names[] = {"Init", "Start", "Commit", "Fail"};
static const char *const stop_reasons[] = {"undefined", "init-decoder", "reset-decoder",     "overflow",
                                           "discard",   "bad-packet",   "bad-program-image", "end-of-trace"};

/* Every kind has a count of cycles as its first field. */
enum { CYCLES, FIRST };
enum {
    RANGE_START = FIRST,
    RANGE_END,
    RANGE_COUNT,
    RANGE_ISA,
    RANGE_SIZE,
    RANGE_TAKEN,
    RANGE_TYPE,
    RANGE_SUBTYPE,
    RANGE_COND
};
enum { CONTEXT_ISA = FIRST, CONTEXT_EL, CONTEXT_SECURITY, CONTEXT_AARCH64, CONTEXT_VMID, CONTEXT_ID };
enum {
    SW_MASTER = FIRST,
    SW_CHANNEL,
    SW_PAYLOAD,
    SW_BITS,
    SW_MARKER,
    SW_TRIGGER,
    SW_TIMESTAMP,
    SW_FREQUENCY,
    SW_ERROR
};

static const char *const software_errors[] = {"Master Error.", "Global Error."};

/* clang-format off */
#define ELEMENT_WITH(suffix, kind_flags, rest, ...) \
    [OCSD_GEN_TRC_ELEM_##suffix - 1] = { \
        .type = "etm.element", .name = "OCSD_GEN_TRC_ELEM_" #suffix, .level = TD_LEVEL_ELEMENT, .flags = (kind_flags), \
        .text = "{who}{trace_id}{name}(" rest "{?cycles} [CC={cycles}]; {/})", FIELDS(CYCLES_FIELD, __VA_ARGS__)}
#define ELEMENT(suffix, ...) ELEMENT_WITH(suffix, 0, __VA_ARGS__)
#define RANGE_FIELDS \
    FIELD("start", ADDRESS, "the first instruction"), FIELD("end", ADDRESS, "the address after the last one"), \
    FIELD("count", NUMBER, "how many instructions ran")
#define ISA_FIELD NAMED_FIELD("isa", NAME, "the instruction set", isa_names)
#define STOP_FIELD NAMED_FIELD("reason", NAME, "why", stop_reasons)

const struct td_kind element_kinds[ELEMENT_KIND_COUNT] = {
    ELEMENT(NO_SYNC, " [{reason}]", STOP_FIELD),
    ELEMENT(EO_TRACE, " [{reason}]", STOP_FIELD),
    ELEMENT(TRACE_ON, " [{reason}]", NAMED_FIELD("reason", NAME, "why", start_reasons)),
    ELEMENT(PE_CONTEXT, "(ISA={isa}) {?el}EL{el}{/}{security}; {?aarch64}64{/}{!aarch64}32{/}-bit; "
            "{?vmid}VMID=0x{vmid:x}; {/}{?context_id}CTXTID=0x{context_id:x}; {/}",
            ISA_FIELD, FIELD("el", NUMBER, "the exception level"),
            NAMED_FIELD("security", NAME, "the security state", security_names),
            FIELD("aarch64", BOOL, "the core runs A64"), VMID_FIELD, CONTEXT_ID_FIELD),
    ELEMENT(INSTR_RANGE, "exec range={start}:[{end}] num_i({count}) last_sz({last_size}) (ISA={isa}) "
            "{?taken}E{/}{!taken}N{/} {last_type}{?last_subtype} {last_subtype}{/}{?conditional} <cond>{/}",
            RANGE_FIELDS, ISA_FIELD, FIELD("last_size", NUMBER, "the last instruction's size"),
            FIELD("taken", BOOL, "it was taken, or passed its condition"),
            NAMED_FIELD("last_type", NAME, "its class", type_names),
            NAMED_FIELD("last_subtype", NAME, "a call or a return", subtype_names),
            FIELD("conditional", BOOL, "it has a condition")),
    ELEMENT(I_RANGE_NOPATH, "first {start}:[next {end}] num_i({count}) ", RANGE_FIELDS),
    ELEMENT(ADDR_NACC, " {address} ", FIELD("address", ADDRESS, "where the code is missing")),
    ELEMENT(ADDR_UNKNOWN, "", ),
    ELEMENT(EXCEPTION, "{?return_address}pref ret addr:{return_address}"
            "{?at_branch_target} [addr also prev br tgt]{/}; {/}excep num (0x{exception_number:2x}) ",
            FIELD("exception_number", NUMBER, "the exception's type"),
            FIELD("return_address", ADDRESS, "where the code would go on"),
            FIELD("at_branch_target", BOOL, "that address is also the last branch's target")),
    ELEMENT(EXCEPTION_RET, "", ),
    ELEMENT_WITH(TIMESTAMP, TD_KIND_TIMING, " [ TS=0x{timestamp:12x}]; ", TIMESTAMP_FIELD),
    ELEMENT_WITH(CYCLE_COUNT, TD_KIND_TIMING, "", ),
    ELEMENT_WITH(SYNC_MARKER, TD_KIND_TIMING, " [Timestamp marker(0x{marker:8x})]",
                 FIELD("marker", NUMBER, "the marker's value")),
    ELEMENT(EVENT, "{?event_bits} Numbered:{event_bits}; {/}{!event_bits} Trigger; {/}",
            FIELD("event_bits", NUMBER, "a bit for each event; absent for a trigger")),
    ELEMENT(SWTRACE, "{?master} (Ma:0x{master:2x}; Ch:0x{channel:2x}) {/}{!master}(Ma:0x?" "?; Ch:0x?" "?) {/}"
            "{?payload}0x{payload:x}; {/}{?marked}+Mrk {/}{?trigger}Trig {/}"
            "{?timestamp} [ TS=0x{timestamp:12x}]; {/}{?is_frequency}Freq{/}{?fault}{{{fault}}{/}",
            FIELD("master", NUMBER, "the STM master"), FIELD("channel", NUMBER, "its channel"),
            FIELD("payload", WIDE, "the value that software wrote"), FIELD("payload_bits", NUMBER, "its width"),
            FIELD("marked", BOOL, "the write was marked"), FIELD("trigger", BOOL, "it is a trigger"),
            TIMESTAMP_FIELD, FIELD("is_frequency", BOOL, "the payload is the clock's frequency"),
            NAMED_FIELD("fault", NAME, "the STM lost data", software_errors)),
    ELEMENT(MEMTRANS, "{transaction}", NAMED_FIELD("transaction", NAME, "what became of it", transaction_names)),
#if OPENCSD_HAS_ITE
    ELEMENT(INSTRUMENTATION, "EL{el}; 0x{payload:16x}", FIELD("el", NUMBER, "the exception level"),
            FIELD("payload", WIDE, "the value that software wrote")),
#endif
};
/* clang-format on */

static void describe_range(struct td_item *item, const ocsd_generic_trace_elem *range)
{
    item_set(item, RANGE_START, range->st_addr);
    item_set(item, RANGE_END, range->en_addr);
    item_set(item, RANGE_COUNT, range->num_instr_range);
    if (range->elem_type != OCSD_GEN_TRC_ELEM_INSTR_RANGE)
        return;
    item_set(item, RANGE_ISA, range->isa);
    item_set(item, RANGE_SIZE, range->last_instr_sz);
    item_set(item, RANGE_TAKEN, range->last_instr_exec);
    item_set(item, RANGE_TYPE, range->last_i_type);
    if (range->last_i_subtype != OCSD_S_INSTR_NONE)
        item_set(item, RANGE_SUBTYPE, range->last_i_subtype);
    item_set(item, RANGE_COND, range->last_instr_cond);
}

static void describe_context(struct td_item *item, const ocsd_generic_trace_elem *element)
{
    const ocsd_pe_context *context = &element->context;
    item_set(item, CONTEXT_ISA, element->isa);
    if (context->el_valid && context->exception_level != ocsd_EL_unknown)
        item_set(item, CONTEXT_EL, (uint64_t)context->exception_level);
    item_set(item, CONTEXT_SECURITY, context->security_level);
    item_set(item, CONTEXT_AARCH64, context->bits64);
    if (context->vmid_valid)
        item_set(item, CONTEXT_VMID, context->vmid);
    if (context->ctxt_id_valid)
        item_set(item, CONTEXT_ID, context->context_id);
}

static void describe_software(struct td_item *item, const ocsd_generic_trace_elem *element)
{
    const ocsd_swt_info_t *info = &element->sw_trace_info;
    unsigned bits = info->swt_payload_pkt_bitsize;
    if (info->swt_id_valid) {
        item_set(item, SW_MASTER, info->swt_master_id);
        item_set(item, SW_CHANNEL, info->swt_channel_id);
    }
    if (bits && bits <= 64 && element->ptr_extended_data) {
        item_set(item, SW_PAYLOAD, load_le(element->ptr_extended_data, (bits + 7) / 8) & low_bits(bits));
        item_set(item, SW_BITS, bits);
    }
    item_set(item, SW_MARKER, info->swt_marker_packet);
    item_set(item, SW_TRIGGER, info->swt_trigger_event);
    item_set(item, SW_FREQUENCY, info->swt_frequency);
    if (info->swt_has_timestamp)
        item_set(item, SW_TIMESTAMP, element->timestamp);
    if (info->swt_master_err || info->swt_global_err)
        item_set(item, SW_ERROR, info->swt_global_err);
}

void emit_element(struct job *job, uint64_t offset, const ocsd_generic_trace_elem *element)
{
    if (element->elem_type - 1U >= ELEMENT_KIND_COUNT)
        return;
    struct td_item *item = emit(job, &element_kinds[element->elem_type - 1], offset);
    if (element->has_cc)
        item_set(item, CYCLES, element->cycle_count);
    switch (element->elem_type) {
    case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
    case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
        describe_range(item, element);
        break;
    case OCSD_GEN_TRC_ELEM_NO_SYNC:
        item_set(item, FIRST, element->unsync_eot_info);
        break;
    case OCSD_GEN_TRC_ELEM_EO_TRACE:
        /* The library's number for the end differs between versions. */
        item_set(item, FIRST, element->unsync_eot_info == UNSYNC_OVERFLOW ? UNSYNC_OVERFLOW : REASON_END);
        break;
    case OCSD_GEN_TRC_ELEM_TRACE_ON:
        item_set(item, FIRST, element->trace_on_reason);
        break;
    case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
        describe_context(item, element);
        break;
    case OCSD_GEN_TRC_ELEM_ADDR_NACC:
        item_set(item, FIRST, element->st_addr);
        break;
    case OCSD_GEN_TRC_ELEM_EXCEPTION:
        item_set(item, FIRST, element->exception_number);
        if (element->excep_ret_addr) {
            item_set(item, FIRST + 1, element->en_addr);
            item_set(item, FIRST + 2, element->excep_ret_addr_br_tgt);
        }
        break;
    case OCSD_GEN_TRC_ELEM_TIMESTAMP:
        item_set(item, FIRST, element->timestamp);
        break;
    case OCSD_GEN_TRC_ELEM_SYNC_MARKER:
        item_set(item, FIRST, element->sync_marker.value);
        break;
    case OCSD_GEN_TRC_ELEM_EVENT:
        if (element->trace_event.ev_type == EVENT_NUMBERED)
            item_set(item, FIRST, element->trace_event.ev_number);
        break;
    case OCSD_GEN_TRC_ELEM_SWTRACE:
        describe_software(item, element);
        break;
    case OCSD_GEN_TRC_ELEM_MEMTRANS:
        item_set(item, FIRST, element->mem_trans);
        break;
#if OPENCSD_HAS_ITE
    case OCSD_GEN_TRC_ELEM_INSTRUMENTATION:
        item_set(item, FIRST, element->sw_ite.el);
        item_set(item, FIRST + 1, element->sw_ite.value);
        break;
#endif
    default:
        break;
    }
}
