/* ETMv4 and ETE packets as items. */
#include "backends/etm/opencsd/packets.h"

#include <stdio.h>

static const char *const security_names[] = {"S", "NS", "Root", "Realm"};

/* The value is the number, with this bit for an M-profile core. */
enum { M_PROFILE = 1 << 16 };

static char *append_exception(char *out, uint64_t value)
{
    static const char *const a_names[16] = {
        "PE Reset",   "Debug Halt",       "Call",       "Trap",       "System Error", [6] = "Inst Debug",
        "Data Debug", [10] = "Alignment", "Inst Fault", "Data Fault", [14] = "IRQ",   "FIQ"};
    static const char *const m_names[32] = {
        [1] = "PE Reset",   "NMI",         "HardFault",    "MemManage",     "BusFault",
        "UsageFault",       [11] = "SVC",  "DebugMonitor", [14] = "PendSV", "SysTick",
        [24] = "DebugHalt", "LazyFP Push", "Lockup"};
    unsigned number = value & (M_PROFILE - 1);
    const char *name = NULL;
    if (!(value & M_PROFILE))
        name = number < COUNT_OF(a_names) ? a_names[number] : NULL;
    else if ((number >= 16 && number < 24) || (number >= 0x208 && number < 0x3f0))
        return out + snprintf(out, TD_MAX_APPEND, "IRQ%u", number - (number < 24 ? 16 : 0x200));
    else if (number < COUNT_OF(m_names))
        name = m_names[number];
    return stpcpy(out, name ? name : "Reserved");
}

/* clang-format off */
enum { CONTEXT_EL, CONTEXT_AARCH64, CONTEXT_SECURITY, CONTEXT_ID, CONTEXT_VMID };
#define CONTEXT_FIELDS \
    FIELD("el", NUMBER, "the exception level"), FIELD("aarch64", BOOL, "the core runs A64"), \
    NAMED_FIELD("security", NAME, "the security state", security_names), CONTEXT_ID_FIELD, VMID_FIELD
#define CONTEXT_TEXT \
    "Ctxt: {?el}{?aarch64}AArch64,{/}{!aarch64}AArch32, {/}EL{el}, {security}; " \
    "{?context_id}CID=0x{context_id:8x}; {/}{?vmid}VMID=0x{vmid:4x}; {/}{/}{!el}Same{/}"
#define MATCH_FIELD FIELD("match", NUMBER, "which of the last three addresses comes again")
#define COMMIT_FIELD FIELD("commit", NUMBER, "how many speculative elements now count")

enum { INFO_VALUE, INFO_COUNTS_CYCLES, INFO_IN_TRANSACTION, INFO_THRESHOLD, INFO_DEPTH };
enum { EXCEPTION_NUMBER, EXCEPTION_NAME, EXCEPTION_PENDING, EXCEPTION_HAS_ADDRESS, EXCEPTION_AT_TARGET };

static const struct td_field
    info_fields[] = {FIELD("info", NUMBER, "the INFO section"),
                     FIELD("cc", NUMBER, "1 if cycles are counted"),
                     FIELD("tstate", NUMBER, "1 inside a transaction"),
                     FIELD("cc_threshold", NUMBER, "the smallest count of cycles that is traced"),
                     FIELD("spec_depth", NUMBER, "how many earlier elements are still speculative")},
    timestamp_fields[] = {TIMESTAMP_FIELD, CYCLES_FIELD},
    exception_fields[] = {FIELD("exception_number", NUMBER, "the exception's type"),
                          CUSTOM_FIELD("exception", "its name", append_exception),
                          FIELD("fault_pending", BOOL, "an M-profile fault waits"),
                          FIELD("address_follows", BOOL, "the next address is the return address"),
                          FIELD("at_branch_target", BOOL, "that address is also the last branch's target")},
    cycle_fields[] = {CYCLES_FIELD, COMMIT_FIELD},
    commit_fields[] = {COMMIT_FIELD},
    cancel_fields[] = {ATOMS_FIELD, FIELD("cancel", NUMBER, "how many speculative elements are dropped")},
    atom_fields[] = {ATOMS_FIELD},
    event_fields[] = {FIELD("event_bits", NUMBER, "a bit for each of the four events")},
    marker_fields[] = {FIELD("marker", NUMBER, "the marker's number, or its count of atoms")},
    context_fields[] = {CONTEXT_FIELDS},
    address_fields[] = {ADDRESS_FIELDS},
    address_context_fields[] = {ADDRESS_FIELDS, CONTEXT_FIELDS},
    match_fields[] = {ADDRESS_FIELDS, MATCH_FIELD},
    q_fields[] = {ADDRESS_FIELDS, MATCH_FIELD, FIELD("count", NUMBER, "how many instructions ran")};

#define PLAIN(X, type, name, text) X(type, name, 0, " : " text, NO_FIELDS)
#define ATOM(X, format) \
    X(ETM4_PKT_I_ATOM_F##format, "I_ATOM_F" #format, 0, " : Atom format " #format ".; {atoms}", FIELD_TABLE(atom_fields))
#define CYCLES(X, format) \
    X(ETM4_PKT_I_CCNT_F##format, "I_CCNT_F" #format, TD_KIND_TIMING, " : Cycle Count format " #format \
      ".; Count=0x{cycles:x}{!cycles}0{/}{?commit}; Commit({commit}){/}", FIELD_TABLE(cycle_fields))
#define CANCEL(X, type, name, text) X(type, name, 0, " : " text, FIELD_TABLE(cancel_fields))
#define ATOM_TEXT "{?atoms}Atom: {atoms}, {/}"
#define ADDRESS_LINE(text, rest) " : " text "; Addr=" ADDRESS_TEXT(16) "" rest
#define ADDRESS(X, type, name, text, rest, fields) X(type, name, 0, ADDRESS_LINE(text, rest), FIELD_TABLE(fields))
#define SHORT_ADDRESSES(X, set) \
    ADDRESS(X, ETM4_PKT_I_ADDR_S_IS##set, "I_ADDR_S_IS" #set, "Address, Short, IS" #set ".", "", address_fields) \
    ADDRESS(X, ETE_PKT_I_SRC_ADDR_S_IS##set, "I_SRC_ADDR_S_IS" #set, "Source Address, Short, IS" #set ".", "", \
            address_fields)
#define LONG_ADDRESSES(X, bits, set) \
    ADDRESS(X, ETM4_PKT_I_ADDR_L_##bits##IS##set, "I_ADDR_L_" #bits "IS" #set, \
            "Address, Long, " #bits " bit, IS" #set ".", "; ", address_fields) \
    ADDRESS(X, ETE_PKT_I_SRC_ADDR_L_##bits##IS##set, "I_SRC_ADDR_L_" #bits "IS" #set, \
            "Source Address, Long, " #bits " bit, IS" #set ".", "; ", address_fields) \
    ADDRESS(X, ETM4_PKT_I_ADDR_CTXT_L_##bits##IS##set, "I_ADDR_CTXT_L_" #bits "IS" #set, \
            "Address & Context, Long, " #bits " bit, IS" #set ".", "; " CONTEXT_TEXT, address_context_fields)

#if OPENCSD_HAS_ITE
#define INSTRUMENTATION(X) \
    X(ETE_PKT_I_ITE, "I_ITE", 0, " : Instrumentation; EL{el}; Payload=0x{payload:x}", \
      FIELDS(FIELD("el", NUMBER, "the exception level"), FIELD("payload", WIDE, "the value that it carries")))
#else
#define INSTRUMENTATION(X)
#endif

#define PACKETS(X) \
    X(ETM4_PKT_I_ASYNC, "I_ASYNC", TD_KIND_SYNC, " : Alignment Synchronisation.", NO_FIELDS) \
    X(ETM4_PKT_I_TRACE_INFO, "I_TRACE_INFO", 0, " : Trace Info.; INFO=0x{info:x} {{ CC.{cc}" \
      "{?tstate}, TSTATE.{tstate}{/} }{?cc_threshold}; CC_THRESHOLD=0x{cc_threshold:x}{/}" \
      "{?spec_depth}; INIT SPEC DEPTH={spec_depth}{/}", FIELD_TABLE(info_fields)) \
    X(ETM4_PKT_I_TIMESTAMP, "I_TIMESTAMP", TD_KIND_TIMING, \
      " : Timestamp.; Updated val = 0x{timestamp:x}{?cycles}; CC=0x{cycles:x}{/}", FIELD_TABLE(timestamp_fields)) \
    X(ETE_PKT_I_TS_MARKER, "I_TS_MARKER", TD_KIND_TIMING, " : Timestamp Marker", NO_FIELDS) \
    X(ETM4_PKT_I_IGNORE, "I_IGNORE", TD_KIND_PADDING, " : Ignore.", NO_FIELDS) \
    X(ETM4_PKT_I_EXCEPT, "I_EXCEPT", 0, " : Exception.;  {exception};{?fault_pending} Fault Pending;{/}" \
      "{?address_follows} Ret Addr Follows{?at_branch_target}, Match Prev{/};{/}", FIELD_TABLE(exception_fields)) \
    X(ETM4_PKT_I_EVENT, "I_EVENT", 0, " : Trace Event.", FIELD_TABLE(event_fields)) \
    X(ETM4_PKT_I_CTXT, "I_CTXT", 0, " : Context Packet.; " CONTEXT_TEXT, FIELD_TABLE(context_fields)) \
    X(ETM4_PKT_I_COMMIT, "I_COMMIT", 0, " : Commit; Commit({commit})", FIELD_TABLE(commit_fields)) \
    X(ETM4_PKT_I_Q, "I_Q", 0, " : Q Packet.; Count({count}{!count}Unknown{/}){?match}; [{match}]{/}" \
      "{?address}; Addr={/}{?partial_address}; Addr={/}" ADDRESS_TEXT(16), FIELD_TABLE(q_fields)) \
    X(ETM4_PKT_I_NUM_DS_MKR, "I_NUM_DS_MKR", 0, " : Data Synchronisation Marker - Numbered.", \
      FIELD_TABLE(marker_fields)) \
    X(ETM4_PKT_I_UNNUM_DS_MKR, "I_UNNUM_DS_MKR", 0, " : Data Synchronisation Marker - Unnumbered.", \
      FIELD_TABLE(marker_fields)) \
    PLAIN(X, ETM4_PKT_I_INCOMPLETE_EOT, "I_INCOMPLETE_EOT", "Incomplete packet at end of trace.") \
    PLAIN(X, ETM4_PKT_I_TRACE_ON, "I_TRACE_ON", "Trace On.") \
    PLAIN(X, ETM4_PKT_I_FUNC_RET, "I_FUNC_RET", "V8M - function return.") \
    PLAIN(X, ETM4_PKT_I_EXCEPT_RTN, "I_EXCEPT_RTN", "Exception Return.") \
    PLAIN(X, ETM4_PKT_I_DISCARD, "I_DISCARD", "Discard.") \
    PLAIN(X, ETM4_PKT_I_OVERFLOW, "I_OVERFLOW", "Overflow.") \
    PLAIN(X, ETE_PKT_I_PE_RESET, "I_PE_RESET", "PE Reset.") \
    PLAIN(X, ETE_PKT_I_TRANS_ST, "I_TRANS_ST", "Transaction Start.") \
    PLAIN(X, ETE_PKT_I_TRANS_COMMIT, "I_TRANS_COMMIT", "Transaction Commit.") \
    PLAIN(X, ETE_PKT_I_TRANS_FAIL, "I_TRANS_FAIL", "Transaction Fail.") \
    PLAIN(X, ETM4_PKT_I_COND_FLUSH, "I_COND_FLUSH", "Conditional Flush.") \
    PLAIN(X, ETM4_PKT_I_COND_I_F1, "I_COND_I_F1", "Conditional Instruction, format 1.") \
    PLAIN(X, ETM4_PKT_I_COND_I_F2, "I_COND_I_F2", "Conditional Instruction, format 2.") \
    PLAIN(X, ETM4_PKT_I_COND_I_F3, "I_COND_I_F3", "Conditional Instruction, format 3.") \
    PLAIN(X, ETM4_PKT_I_COND_RES_F1, "I_COND_RES_F1", "Conditional Result, format 1.") \
    PLAIN(X, ETM4_PKT_I_COND_RES_F2, "I_COND_RES_F2", "Conditional Result, format 2.") \
    PLAIN(X, ETM4_PKT_I_COND_RES_F3, "I_COND_RES_F3", "Conditional Result, format 3.") \
    PLAIN(X, ETM4_PKT_I_COND_RES_F4, "I_COND_RES_F4", "Conditional Result, format 4.") \
    CANCEL(X, ETM4_PKT_I_CANCEL_F1, "I_CANCEL_F1", "Cancel Format 1.; Cancel({cancel})") \
    CANCEL(X, ETM4_PKT_I_CANCEL_F1_MISPRED, "I_CANCEL_F1_MISPRED", \
           "Cancel Format 1 + Mispredict.; Cancel({cancel}), Mispredict") \
    CANCEL(X, ETM4_PKT_I_CANCEL_F2, "I_CANCEL_F2", "Cancel Format 2.; " ATOM_TEXT "Cancel({cancel}), Mispredict") \
    CANCEL(X, ETM4_PKT_I_CANCEL_F3, "I_CANCEL_F3", "Cancel Format 3.; " ATOM_TEXT "Cancel({cancel}), Mispredict") \
    CANCEL(X, ETM4_PKT_I_MISPREDICT, "I_MISPREDICT", "Mispredict.; " ATOM_TEXT "Mispredict") \
    ADDRESS(X, ETM4_PKT_I_ADDR_MATCH, "I_ADDR_MATCH", "Exact Address Match., [{match}]", "; ", match_fields) \
    ADDRESS(X, ETE_PKT_I_SRC_ADDR_MATCH, "I_SRC_ADDR_MATCH", "Exact Source Address Match., [{match}]", "; ", \
            match_fields) \
    SHORT_ADDRESSES(X, 0) SHORT_ADDRESSES(X, 1) \
    LONG_ADDRESSES(X, 32, 0) LONG_ADDRESSES(X, 32, 1) LONG_ADDRESSES(X, 64, 0) LONG_ADDRESSES(X, 64, 1) \
    ATOM(X, 1) ATOM(X, 2) ATOM(X, 3) ATOM(X, 4) ATOM(X, 5) ATOM(X, 6) \
    CYCLES(X, 1) CYCLES(X, 2) CYCLES(X, 3) INSTRUMENTATION(X)

enum { PACKETS(PACKET_ENUM) KIND_COUNT };
const struct td_kind etm4_kinds[] = {PACKETS(PACKET_KIND)};
const uint8_t etm4_slots[] = {PACKETS(PACKET_SLOT)};
/* clang-format on */

_Static_assert((int)KIND_COUNT == ETM4_KIND_COUNT, "the count in packets.h is wrong");

static void describe_context(struct td_item *item, unsigned first, const ocsd_etmv4_i_pkt *packet)
{
    const etmv4_context_t *context = &packet->context;
    if (!context->updated)
        return;
    item_set(item, first + CONTEXT_EL, context->EL);
    item_set(item, first + CONTEXT_AARCH64, context->SF);
    item_set(item, first + CONTEXT_SECURITY, packet_security_state(packet, item->bytes));
    if (context->updated_c)
        item_set(item, first + CONTEXT_ID, context->ctxtID);
    if (context->updated_v)
        item_set(item, first + CONTEXT_VMID, context->VMID);
}

static void describe_address(struct td_item *item, const ocsd_etmv4_i_pkt *packet,
                             const struct source *source, bool is_match)
{
    unsigned given = is_match ? 0 : packet->v_addr.pkt_bits;
    bool shows_update = given < (packet->type == ETM4_PKT_I_Q ? 64 : 32);
    /* Before a Trace Info the library fills in the other bits from whatever it decoded last. */
    unsigned valid = source->has_trace_info ? 64 : given;
    item_set_address(item, packet->v_addr.val, 64, valid, shows_update ? given : 0);
    if (is_match)
        item_set(item, ADDRESS_FIELD_COUNT, packet->addr_exact_match_idx);
}

static void describe_trace_info(struct td_item *item, const ocsd_etmv4_i_pkt *packet)
{
    item_set(item, INFO_VALUE, packet->trace_info.val & UINT8_MAX);
    item_set(item, INFO_COUNTS_CYCLES, packet->trace_info.bits.cc_enabled);
    if (packet->protocol_version >= ETE_ARCH_VERSION << 4)
        item_set(item, INFO_IN_TRANSACTION, packet->trace_info.bits.in_trans_state);
    if (packet->trace_info.bits.cc_enabled)
        item_set(item, INFO_THRESHOLD, packet->pkt_valid.bits.cc_thresh_valid ? packet->cc_threshold : 0);
    if (packet->curr_spec_depth)
        item_set(item, INFO_DEPTH, packet->curr_spec_depth);
}

static void describe_exception(struct td_item *item, const ocsd_etmv4_i_pkt *packet)
{
    unsigned number = packet->exception_info.exceptionType, address = packet->exception_info.addr_interp;
    item_set(item, EXCEPTION_NUMBER, number);
    item_set(item, EXCEPTION_NAME, number | (packet->exception_info.m_type ? M_PROFILE : 0));
    if (packet->exception_info.m_type)
        item_set(item, EXCEPTION_PENDING, packet->exception_info.m_fault_pending);
    item_set(item, EXCEPTION_HAS_ADDRESS, address == 1 || address == 2);
    item_set(item, EXCEPTION_AT_TARGET, address == 2);
}

/* Format 2 counts from 1, or from 15 below the greatest depth. Before 1.6.1 the library takes the bit that
 * says which from the wrong byte. */
static void describe_short_commit(struct td_item *item, const struct unit *unit)
{
    int64_t count = (item->bytes[1] >> 4) + (item->bytes[0] & 1 ? (int64_t)unit->registers[TRCIDR8] - 15 : 1);
    if (!(unit->registers[TRCIDR0] & IDR0_NEVER_COMMITS) && count >= 0)
        item_set(item, 1, (uint64_t)count);
}

static void describe_cycles(struct td_item *item, const ocsd_etmv4_i_pkt *packet, const struct source *source)
{
    bool is_unknown = packet->type == ETM4_PKT_I_CCNT_F1 && (item->bytes[0] & 1);
    if (!is_unknown)
        item_set(item, 0, packet->cycle_count);
    if (packet->type == ETM4_PKT_I_CCNT_F2)
        describe_short_commit(item, source->unit);
    else if (packet->pkt_valid.bits.commit_elem_valid)
        item_set(item, 1, packet->commit_elements);
}

static void describe_rare(struct td_item *item, const ocsd_etmv4_i_pkt *packet, const struct source *source)
{
    const struct td_field *fields = item->kind->fields;
    if (fields == info_fields) {
        describe_trace_info(item, packet);
    } else if (fields == exception_fields) {
        describe_exception(item, packet);
    } else if (fields == context_fields) {
        describe_context(item, 0, packet);
    } else if (fields == commit_fields) {
        item_set(item, 0, packet->commit_elements);
    } else if (fields == cancel_fields) {
        if (packet->atom.num)
            item_set(item, 0, pack_atoms(packet->atom));
        if (packet->type != ETM4_PKT_I_MISPREDICT)
            item_set(item, 1, packet->cancel_elements);
    } else if (fields == event_fields) {
        item_set(item, 0, packet->event_val);
    } else if (fields == marker_fields) {
        item_set(item, 0, packet->dsm_val);
    } else if (fields == q_fields) {
        if (packet->Q_pkt.addr_present)
            describe_address(item, packet, source, packet->Q_pkt.addr_match);
        if (packet->Q_pkt.count_present)
            item_set(item, ADDRESS_FIELD_COUNT + 1, packet->Q_pkt.q_count);
    }
#if OPENCSD_HAS_ITE
    if (packet->type == ETE_PKT_I_ITE) {
        item_set(item, 0, packet->ite_pkt.el);
        item_set(item, 1, packet->ite_pkt.value);
    }
#endif
}

void etm4_describe(struct td_item *item, const ocsd_etmv4_i_pkt *packet, const struct source *source)
{
    const struct td_field *fields = item->kind->fields;
    if (fields == atom_fields) {
        item_set(item, 0, pack_atoms(packet->atom));
    } else if (fields == address_fields || fields == match_fields) {
        describe_address(item, packet, source, fields == match_fields);
    } else if (fields == address_context_fields) {
        describe_address(item, packet, source, false);
        describe_context(item, ADDRESS_FIELD_COUNT, packet);
    } else if (fields == cycle_fields) {
        describe_cycles(item, packet, source);
    } else if (fields == timestamp_fields) {
        item_set(item, 0, packet->ts.timestamp);
        if (packet->pkt_valid.bits.cc_valid)
            item_set(item, 1, packet->cycle_count);
    } else if (fields) {
        describe_rare(item, packet, source);
    }
}
