/* ETMv3 and PTM, the protocols of Armv7 cores. Their packets have most of their fields in common. */
#include "backends/etm/opencsd/admission.h"
#include "backends/etm/opencsd/follower.h"
#include "backends/etm/opencsd/packets.h"

#include <stdio.h>

static const char *const isa_names[] = {"ARM(32)", "Thumb2",  "AArch64", "ThumbEE",
                                        "Jazelle", "Unknown", "Unknown"};
static const char *const sync_reasons[] = {"Periodic", "Trace Enable", "Restart Overflow", "Debug Exit"};
static const char *const security_names[] = {"S", "NS"};

/* The value is the number, with this bit for an M-profile core. */
enum { M_PROFILE = 1 << 16 };

static char *append_exception(char *out, uint64_t value)
{
    static const char *const a_names[16] = {"No Exception",
                                            "Debug Halt",
                                            "SMC",
                                            "Hyp",
                                            "Async Data Abort",
                                            "Jazelle",
                                            [8] = "PE Reset",
                                            "Undefined Instr",
                                            "SVC",
                                            "Prefetch Abort",
                                            "Data Fault",
                                            "Generic",
                                            "IRQ",
                                            "FIQ"};
    static const char *const m_names[24] = {"No Exception",
                                            [9] = "usage Fault",
                                            "NMI",
                                            "SVC",
                                            "DebugMonitor",
                                            "Mem Manage",
                                            "PendSV",
                                            "SysTick",
                                            [17] = "PE Reset",
                                            [19] = "HardFault",
                                            [21] = "BusFault"};
    unsigned number = value & (M_PROFILE - 1);
    if ((value & M_PROFILE) && (number - 1 < 8 || number >= COUNT_OF(m_names)))
        return out + snprintf(out, TD_MAX_APPEND, "IRQ%u", number <= 8 ? number % 8 : number - 16);
    const char *name = value & M_PROFILE            ? m_names[number]
                       : number < COUNT_OF(a_names) ? a_names[number]
                                                    : "Unknown";
    return stpcpy(out, name ? name : "Reserved");
}

/* Cycle-accurate ETMv3 puts a W among the atoms for each cycle. The value is pack_atoms's, with the count of
 * leading Ws at this bit, or the flag for a W before each atom. */
enum { WAITS_SHIFT = 40, WAIT_BEFORE_EACH = 48 };

static char *append_waits_and_atoms(char *out, uint64_t value)
{
    size_t waits = bit_field(value, WAITS_SHIFT, 8);
    out = (char *)memset(out, 'W', waits) + waits;
    if (!(value & BIT(WAIT_BEFORE_EACH)))
        return append_atoms(out, value & low_bits(WAITS_SHIFT));
    for (unsigned i = 0; i < bit_field(value, 32, 5); i++)
        out = mempcpy(out, value & BIT(i) ? "WE" : "WN", 2);
    return out;
}

enum {
    ISA = ADDRESS_FIELD_COUNT,
    SECURITY,
    HYP,
    CYCLES,
    /* A branch goes on with these, */
    EXCEPTION_NUMBER,
    EXCEPTION_NAME,
    RESUME,
    CANCELS,
    /* and a sync with these. */
    SYNC_REASON = EXCEPTION_NUMBER,
    SYNC_CONTEXT_ID,
    SYNC_AT_DATA_ACCESS,
};
enum { DATA_HAS_ADDRESS = ADDRESS_FIELD_COUNT, DATA_VALUE, DATA_TAG };

/* clang-format off */
#define STATE_FIELDS \
    ADDRESS_FIELDS, NAMED_FIELD("isa", NAME, "the instruction set", isa_names), \
    NAMED_FIELD("security", NAME, "the security state", security_names), \
    FIELD("hyp", BOOL, "the core is in Hyp mode"), CYCLES_FIELD

static const struct td_field
    branch_fields[] = {STATE_FIELDS, FIELD("exception_number", NUMBER, "the exception's type"),
                       CUSTOM_FIELD("exception", "its name", append_exception),
                       FIELD("resume", NUMBER, "where an M-profile instruction goes on"),
                       FIELD("cancels", BOOL, "the last instruction did not complete")},
    sync_fields[] = {STATE_FIELDS, NAMED_FIELD("reason", NAME, "why", sync_reasons), CONTEXT_ID_FIELD,
                     FIELD("at_data_access", BOOL, "a load or store, whose address is only in the bytes, was in progress")},
    atom_fields[] = {CUSTOM_FIELD("atoms", "oldest first: E was taken or executed, N was not, W is a cycle",
                                  append_waits_and_atoms), CYCLES_FIELD},
    timestamp_fields[] = {TIMESTAMP_FIELD, CYCLES_FIELD, FIELD("update", ADDRESS, "the low bits that this packet gave")},
    cycle_fields[] = {CYCLES_FIELD},
    context_fields[] = {CONTEXT_ID_FIELD},
    vmid_fields[] = {VMID_FIELD},
    data_fields[] = {ADDRESS_FIELDS, FIELD("has_address", BOOL, "the packet's bytes hold a data address"),
                     FIELD("payload", WIDE, "the value that it carries"),
                     FIELD("tag", NUMBER, "pairs a late value with its address")};

#define BRANCH_TEXT "Addr=" ADDRESS_TEXT(8) "; {?isa}ISA={isa}; {/}{?security}{security}; {/}{?hyp}Hyp; {/}"
#define SYNC_TEXT(digits) \
    "({reason}); {?address}{?at_data_access}Curr Instr {/}Addr=0x{address:8x}; {/}{security}; " \
    "{?hyp}Hyp; {/}{!hyp} {/}{?context_id}CtxtID={context_id:" digits "x}; {/}{?isa}ISA={isa}; {/}" CYCLES_TEXT
#define CYCLES_TEXT "{?cycles}Cycles={cycles}; {/}"
#define DATA(X, suffix, text) \
    X(ETM3_PKT_##suffix, #suffix, 0, " : " text "{?has_address}; Addr=" ADDRESS_TEXT(8) "{/}" \
      "{?payload}; Val=0x{payload:x}{/}{?tag}; OO_Tag=0x{tag:x}{/}", \
      FIELD_TABLE(data_fields))
#define PLAIN(X, suffix, text) X(ETM3_PKT_##suffix, #suffix, 0, " : " text, NO_FIELDS)

#define ETM3_PACKETS(X) \
    X(ETM3_PKT_A_SYNC, "A_SYNC", TD_KIND_SYNC, " : Alignment Synchronisation.", NO_FIELDS) \
    X(ETM3_PKT_I_SYNC, "I_SYNC", 0, " : Instruction Packet synchronisation.; " SYNC_TEXT(""), FIELD_TABLE(sync_fields)) \
    X(ETM3_PKT_I_SYNC_CYCLE, "I_SYNC_CYCLE", 0, " : Instruction Packet synchronisation with cycle count.; " \
      SYNC_TEXT(""), FIELD_TABLE(sync_fields)) \
    X(ETM3_PKT_BRANCH_ADDRESS, "BRANCH_ADDRESS", 0, " : Branch address.; " BRANCH_TEXT \
      "{?exception}Exception={exception}; {/}{?resume}Resume={resume}{/}{?cancels}; Cancel prev instr{/}", \
      FIELD_TABLE(branch_fields)) \
    X(ETM3_PKT_P_HDR, "P_HDR", 0, " : Atom P-header.; {atoms}{?cycles}; Cycles={cycles}{/}", FIELD_TABLE(atom_fields)) \
    X(ETM3_PKT_CYCLE_COUNT, "CYCLE_COUNT", TD_KIND_TIMING, " : Cycle Count.; Cycles={cycles}", FIELD_TABLE(cycle_fields)) \
    X(ETM3_PKT_TIMESTAMP, "TIMESTAMP", TD_KIND_TIMING, " : Timestamp Value.; TS=0x{timestamp:x} ({timestamp:d}) ", \
      FIELD_TABLE(timestamp_fields)) \
    X(ETM3_PKT_CONTEXT_ID, "CONTEXT_ID", 0, " : Context ID change.; CtxtID=0x{context_id:x}", FIELD_TABLE(context_fields)) \
    X(ETM3_PKT_VMID, "VMID", 0, " : VMID change.; VMID=0x{vmid:x}", FIELD_TABLE(vmid_fields)) \
    X(ETM3_PKT_IGNORE, "IGNORE", TD_KIND_PADDING, " : Packet ignored.", NO_FIELDS) \
    DATA(X, OOO_DATA, "Out of Order data value packet.") \
    DATA(X, OOO_ADDR_PLC, "Out of Order data address placeholder.") \
    DATA(X, NORM_DATA, "Data trace packet.") \
    DATA(X, VAL_NOT_TRACED, "Data trace value not traced.") \
    PLAIN(X, DATA_SUPPRESSED, "Data trace suppressed.") \
    PLAIN(X, STORE_FAIL, "Data Store Failed.") \
    PLAIN(X, TRIGGER, "Trace Trigger Event.") \
    PLAIN(X, EXCEPTION_ENTRY, "Exception entry data marker.") \
    PLAIN(X, EXCEPTION_EXIT, "Exception return.") \
    PLAIN(X, INCOMPLETE_EOT, "Incomplete packet at end of trace data.")

#define PTM_BRANCH_TEXT BRANCH_TEXT "{?exception}Excep={exception} [{exception_number:2x}]; {/}" CYCLES_TEXT
#define PTM_PACKETS(X) \
    X(PTM_PKT_A_SYNC, "ASYNC", TD_KIND_SYNC, " : Alignment Synchronisation Packet; ", NO_FIELDS) \
    X(PTM_PKT_I_SYNC, "ISYNC", 0, " : Instruction Synchronisation packet; " SYNC_TEXT("8"), FIELD_TABLE(sync_fields)) \
    X(PTM_PKT_BRANCH_ADDRESS, "BRANCH_ADDRESS", 0, " : Branch address packet; " PTM_BRANCH_TEXT, FIELD_TABLE(branch_fields)) \
    X(PTM_PKT_WPOINT_UPDATE, "WP_UPDATE", 0, " : Waypoint update packet; " PTM_BRANCH_TEXT, FIELD_TABLE(branch_fields)) \
    X(PTM_PKT_ATOM, "ATOM", 0, " : Atom packet; {atoms}; " CYCLES_TEXT, FIELD_TABLE(atom_fields)) \
    X(PTM_PKT_TIMESTAMP, "TIMESTAMP", TD_KIND_TIMING, " : Timestamp packet; TS=0x{timestamp:16X}" \
      "{?update} ~[0x{update:X}]{/}({timestamp:d}); " CYCLES_TEXT, FIELD_TABLE(timestamp_fields)) \
    X(PTM_PKT_CONTEXT_ID, "CTXTID", 0, " : Context ID packet; CtxtID=0x{context_id:8x}; ", FIELD_TABLE(context_fields)) \
    X(PTM_PKT_VMID, "VMID", 0, " : VM ID packet; VMID=0x{vmid:2x}; ", FIELD_TABLE(vmid_fields)) \
    X(PTM_PKT_IGNORE, "IGNORE", TD_KIND_PADDING, " : Ignore packet; ", NO_FIELDS) \
    X(PTM_PKT_TRIGGER, "TRIGGER", 0, " : Trigger Event packet; ", NO_FIELDS) \
    X(PTM_PKT_EXCEPTION_RET, "ERET", 0, " : Exception return packet; ", NO_FIELDS) \
    X(PTM_PKT_INCOMPLETE_EOT, "INCOMPLETE_EOT", 0, " : Incomplete packet flushed at end of trace; ", NO_FIELDS)

enum { ETM3_PACKETS(PACKET_ENUM) ETM3_COUNT };
enum { PTM_PACKETS(PACKET_ENUM) PTM_COUNT };
const struct td_kind etm3_kinds[] = {ETM3_PACKETS(PACKET_KIND)};
const struct td_kind ptm_kinds[] = {PTM_PACKETS(PACKET_KIND)};
static const uint8_t etm3_slots[ETM3_PKT_RESERVED + 1] = {ETM3_PACKETS(PACKET_SLOT)};
static const uint8_t ptm_slots[PTM_PKT_RESERVED + 1] = {PTM_PACKETS(PACKET_SLOT)};
/* clang-format on */

_Static_assert((int)ETM3_COUNT == ETM3_KIND_COUNT && (int)PTM_COUNT == PTM_KIND_COUNT,
               "a count in packets.h is wrong");

/* A packet of either protocol. */
struct armv7_packet {
    const struct td_kind *kind;
    ocsd_pkt_vaddr address;
    ocsd_isa isa, previous_isa;
    bool has_state, is_non_secure, is_hyp, has_context_id;
    uint32_t context_id, vmid;
    ocsd_iSync_reason reason;
    bool lacks_address, at_data_access;
    bool has_exception, cancels;
    uint32_t exception, resume;
    uint64_t atoms, timestamp;
    unsigned timestamp_bits;
    bool has_cycles;
    uint32_t cycles;
};

static void describe_state(struct td_item *item, const struct armv7_packet *packet, bool is_sync)
{
    if (!packet->lacks_address)
        item_set_address(item, packet->address.val, 32, is_sync ? 32 : packet->address.valid_bits,
                         is_sync ? 0 : packet->address.pkt_bits);
    if (is_sync ? !packet->lacks_address : packet->isa != packet->previous_isa)
        item_set(item, ISA, packet->isa);
    if (is_sync || packet->has_state) {
        item_set(item, SECURITY, packet->is_non_secure);
        item_set(item, HYP, packet->is_hyp);
    }
    if (packet->has_cycles)
        item_set(item, CYCLES, packet->cycles);
}

static void describe(struct td_item *item, const struct armv7_packet *packet)
{
    const struct td_field *fields = item->kind->fields;
    if (fields == atom_fields || fields == timestamp_fields) {
        item_set(item, 0, fields == atom_fields ? packet->atoms : packet->timestamp);
        if (packet->has_cycles)
            item_set(item, 1, packet->cycles);
        if (fields == timestamp_fields && packet->timestamp_bits)
            item_set(item, 2, packet->timestamp & low_bits(packet->timestamp_bits));
    } else if (fields == branch_fields) {
        describe_state(item, packet, false);
        if (!packet->has_exception)
            return;
        item_set(item, EXCEPTION_NUMBER, packet->exception & (M_PROFILE - 1));
        item_set(item, EXCEPTION_NAME, packet->exception);
        item_set(item, CANCELS, packet->cancels);
        if (packet->resume)
            item_set(item, RESUME, packet->resume);
    } else if (fields == sync_fields) {
        describe_state(item, packet, true);
        item_set(item, SYNC_REASON, packet->reason);
        if (packet->has_context_id)
            item_set(item, SYNC_CONTEXT_ID, packet->context_id);
        if (packet->at_data_access)
            item_set(item, SYNC_AT_DATA_ACCESS, true);
    } else if (fields == cycle_fields) {
        item_set(item, 0, packet->cycles);
    } else if (fields == context_fields || fields == vmid_fields) {
        item_set(item, 0, fields == vmid_fields ? packet->vmid : packet->context_id);
    }
}

enum { SHORTEST_WHOLE_TIMESTAMP = 48 };

static void note_effect(struct source *source, const struct armv7_packet *packet)
{
    const struct td_field *fields = packet->kind->fields;
    struct packet_effect effect = {.changes = packet->has_cycles || fields == cycle_fields ? FACT_CYCLES : 0,
                                   .states = packet->has_context_id ? FACT_CONTEXT_ID : 0};
    if (fields == sync_fields) {
        effect.opens = effect.gives_address = !packet->lacks_address;
        effect.states |= FACT_CPU_STATE;
    } else if (fields == branch_fields) {
        effect.is_execution = true;
        effect.atoms = effect.taken_atoms = 1;
    } else if (fields == atom_fields) {
        effect.is_execution = true;
        effect.atoms = (uint32_t)bit_field(packet->atoms, 32, 8);
    } else if (fields == vmid_fields) {
        effect.states |= FACT_VMID;
    } else if (fields == timestamp_fields) {
        effect.changes |= FACT_TIME;
        effect.states |=
            packet->timestamp_bits >= SHORTEST_WHOLE_TIMESTAMP && packet->timestamp ? FACT_TIME : 0;
        effect.timestamp = packet->timestamp;
    }
    effect.is_execution &= !source->awaits_i_sync; /* see resume_at_i_sync */
    source_note(source, &effect);
}

/* Keeps what a scout needs. Most timestamps give only their low bits, and a scout may start at any A-sync. */
static void note_time(struct source *source, const struct packet *packet, const struct armv7_packet *fields)
{
    if (packet->role == PACKET_SYNC) {
        source->has_timestamp = false;
    } else if (fields->kind->fields == timestamp_fields) {
        source->has_timestamp |= fields->timestamp_bits >= SHORTEST_WHOLE_TIMESTAMP;
        if (source->has_timestamp)
            source->whole_timestamp = fields->timestamp;
        else
            source->break_offset = source->packet_offset;
    } else if (fields->kind->fields == sync_fields && fields->reason != iSync_Periodic) {
        source->break_offset = source->packet_offset;
    }
}

/* ETMv3 puts other packets between an A-sync and its I-sync. If flow stops at one of those, it resumes at the
 * I-sync, as it would for a decoder that had started at the A-sync. */
static void resume_at_i_sync(struct source *source)
{
    static const uint8_t a_sync[] = {[5] = 0x80};
    source->awaits_i_sync = false;
    if (!source->follower || source->follower->running || source->rejected_end > source->sync_end)
        return;
    follower_begin(source->follower);
    follower_feed(source->follower, a_sync, sizeof a_sync);
}

/* Returns the packet's item, if it has one. */
static struct td_item *take(struct source *source, struct packet *packet, const struct armv7_packet *fields)
{
    const struct td_kind *kind = fields->kind;
    if (kind && (kind->flags & TD_KIND_SYNC))
        packet->role = PACKET_SYNC;
    else if (!kind && packet->role == PACKET_PLAIN)
        packet->role = PACKET_BAD;
    if (!source_admit(source, packet) || !kind)
        return NULL;
    source->awaits_i_sync |= packet->role == PACKET_SYNC;
    if (kind->fields == sync_fields && source->awaits_i_sync)
        resume_at_i_sync(source);
    note_effect(source, fields);
    if (source->is_summariser)
        note_time(source, packet, fields);
    if (kind->fields == sync_fields && fields->reason == iSync_TraceRestartAfterOverflow)
        source_report_overflow(source);
    if (source->attributes_packets && kind->fields == timestamp_fields)
        evidence_timestamp(&source->tracker, fields->timestamp);
    if (source->attributes_packets && fields->has_context_id)
        evidence_context(&source->tracker, source->unit,
                         &(ocsd_pe_context){.context_id = fields->context_id, .ctxt_id_valid = true});
    struct td_item *item = source->shows_packets ? source_emit(source, kind, packet) : NULL;
    if (item)
        describe(item, fields);
    if (source->follower && packet->role != PACKET_UNFINISHED && kind->fields != data_fields) {
        source->follower->isa = fields->isa;
        follower_feed(source->follower, packet->bytes, packet->size);
        /* Only an atom takes its target from PTM's return stack, and an I-sync empties that. */
        source->follower->guard.awaits_target &= kind->fields != branch_fields;
        source->follower->guard.has_stale_returns &= kind->fields != sync_fields;
    }
    return item;
}

/* The members that the two protocols' structs have under the same names. */
#define COMMON_MEMBERS(packet)                                                                               \
    .address = (packet)->addr, .isa = (packet)->curr_isa, .previous_isa = (packet)->prev_isa,                \
    .has_state = (packet)->context.updated, .is_non_secure = (packet)->context.curr_NS,                      \
    .is_hyp = (packet)->context.curr_Hyp, .has_context_id = (packet)->context.updated_c,                     \
    .context_id = (packet)->context.ctxtID, .vmid = (packet)->context.VMID,                                  \
    .has_exception = (packet)->exception.bits.present, .exception = (packet)->exception.number,              \
    .atoms = pack_atoms((packet)->atom), .timestamp = (packet)->timestamp,                                   \
    .timestamp_bits = (packet)->ts_update_bits, .cycles = (packet)->cycle_count

static void describe_data(struct td_item *item, const ocsd_etmv3_pkt *packet, ocsd_pkt_vaddr address)
{
    if (packet->data.update_addr)
        item_set_address(item, address.val, 32, address.valid_bits, address.pkt_bits);
    item_set(item, DATA_HAS_ADDRESS, packet->data.update_addr);
    if (packet->data.update_dval || packet->type == ETM3_PKT_OOO_DATA)
        item_set(item, DATA_VALUE, etm3_data_value(item->bytes, item->size));
    if (packet->type == ETM3_PKT_OOO_DATA || packet->type == ETM3_PKT_OOO_ADDR_PLC)
        item_set(item, DATA_TAG, packet->data.ooo_tag);
}

void etm3_on_packet(const void *context, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
                    const void *raw, uint32_t size, const uint8_t *bytes)
{
    struct source *source = (struct source *)context;
    const ocsd_etmv3_pkt *etm3 = raw;
    if (operation == OCSD_OP_RESET)
        source->etm3_addresses = (struct etm3_addresses){0};
    if (operation != OCSD_OP_DATA)
        return;
    /* At the end the library hands over half a packet as if it were whole. */
    ocsd_etmv3_pkt_type type = source->is_ending ? ETM3_PKT_INCOMPLETE_EOT : etm3->type;
    unsigned slot = type < COUNT_OF(etm3_slots) ? etm3_slots[type] : 0;
    bool is_atom = etm3->type == ETM3_PKT_P_HDR;
    struct armv7_packet fields = {
        COMMON_MEMBERS(etm3),
        .kind = slot ? &etm3_kinds[slot - 1] : NULL,
        .reason = etm3->isync_info.reason,
        .lacks_address = etm3->isync_info.no_address,
        .at_data_access = etm3->isync_info.has_LSipAddress,
        .cancels = etm3->exception.bits.cancel,
        .resume = etm3->exception.bits.cm_type ? etm3->exception.bits.cm_resume : 0,
        .has_cycles = is_atom ? etm3->cycle_count > 0 : etm3->isync_info.has_cycle_count,
    };
    if (slot && type != ETM3_PKT_INCOMPLETE_EOT)
        etm3_addresses_take(&source->etm3_addresses, etm3, bytes, size);
    fields.address = source->etm3_addresses.instruction;
    fields.exception |= etm3->exception.bits.cm_type ? M_PROFILE : 0;
    if (is_atom && etm3->cycle_count)
        fields.atoms |=
            etm3->p_hdr_fmt == 1 ? BIT(WAIT_BEFORE_EACH) : (uint64_t)etm3->cycle_count << WAITS_SHIFT;

    struct packet packet = {.index = (uint32_t)index, .size = size, .bytes = bytes};
    if (type == ETM3_PKT_NOTSYNC || type == ETM3_PKT_INCOMPLETE_EOT)
        packet.role = type == ETM3_PKT_NOTSYNC ? PACKET_UNSYNCED : PACKET_UNFINISHED;
    else if (!slot)
        packet.fault = etm3->type == ETM3_PKT_BAD_SEQUENCE    ? "BAD_SEQUENCE"
                       : etm3->type == ETM3_PKT_BAD_TRACEMODE ? "BAD_TRACEMODE"
                                                              : "I_RESERVED";
    struct td_item *item = take(source, &packet, &fields);
    if (item && item->kind->fields == data_fields)
        describe_data(item, etm3, source->etm3_addresses.data);
}

void ptm_on_packet(const void *context, ocsd_datapath_op_t operation, ocsd_trc_index_t index, const void *raw,
                   uint32_t size, const uint8_t *bytes)
{
    const ocsd_ptm_pkt *ptm = raw;
    if (operation != OCSD_OP_DATA)
        return;
    unsigned slot = ptm->type < COUNT_OF(ptm_slots) ? ptm_slots[ptm->type] : 0;
    struct armv7_packet fields = {COMMON_MEMBERS(ptm), .kind = slot ? &ptm_kinds[slot - 1] : NULL,
                                  .reason = ptm->i_sync_reason, .has_cycles = ptm->cc_valid};
    struct packet packet = {.index = (uint32_t)index, .size = size, .bytes = bytes};
    if (ptm->type == PTM_PKT_NOTSYNC || ptm->type == PTM_PKT_INCOMPLETE_EOT)
        packet.role = ptm->type == PTM_PKT_NOTSYNC ? PACKET_UNSYNCED : PACKET_UNFINISHED;
    else if (!slot)
        packet.fault = ptm->type == PTM_PKT_BAD_SEQUENCE ? "BAD_SEQUENCE" : "RESERVED";
    struct source *source = (struct source *)context;
    if (source->decoding->library < LIBRARY_READS_LONG_WAYPOINTS && is_long_waypoint(ptm, size))
        source_refuse_misread(source, &packet, "a waypoint with a long address needs OpenCSD 1.3.3 or later");
    else
        take(source, &packet, &fields);
}
