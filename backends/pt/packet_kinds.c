/* Each packet's fields and line. The lines are those of `perf report -D`. */
#include "backends/pt/packet.h"

static char *append_outcomes(char *out, uint64_t value)
{
    const uint64_t each_byte = 0x0101010101010101;
    unsigned count = tnt_count(value), done = 0;
    uint64_t bits = value << 1 << (63 - count);
    do {
        /* The product holds the top eight bits one to a byte, the highest first. */
        uint64_t taken = ((bits >> 56) * 0x8040201008040201 >> 7) & each_byte;
        uint64_t letters = 'N' * each_byte + ('T' - 'N') * taken;
        memcpy(out + done, &letters, sizeof letters);
        bits <<= 8;
    } while ((done += 8) < count);
    return out + count;
}

/* clang-format off */
#define PACKET(packet_name, kind_flags, line) \
    .type = "pt.packet", .name = (packet_name), .level = TD_LEVEL_PACKET, \
    .flags = TD_KIND_BYTES | TD_KIND_PACKET_LINE | (kind_flags), .text = packet_name line
#define IP_PACKET(packet_name) \
    PACKET(packet_name, 0, " {payload}{!payload}no ip{/}"), FIELD_TABLE(ip_fields)
#define BINDS_FUP FIELD("ip_follows", BOOL, "a FUP with its address follows")
#define PAYLOAD FIELD("payload", ADDRESS, "the packet's payload")

static const struct td_field ip_fields[] = {
    FIELD("payload", ADDRESS, "the low bytes of the address, as compressed"),
    FIELD("ip", ADDRESS, "the whole address"),
};

const struct td_kind packet_kinds[PACKET_TYPES] = {
    [PACKET_PAD] = {PACKET("PAD", TD_KIND_PADDING, "")},
    [PACKET_TNT] = {PACKET("TNT", 0, " {bits} ({count})"), FIELDS(
        CUSTOM_FIELD("bits", "T for taken and N for not, oldest first", append_outcomes),
        FIELD("count", NUMBER, "how many branches"))},
    [PACKET_TIP] = {IP_PACKET("TIP")},
    [PACKET_TIP_PGE] = {IP_PACKET("TIP.PGE")},
    [PACKET_TIP_PGD] = {IP_PACKET("TIP.PGD")},
    [PACKET_FUP] = {IP_PACKET("FUP")},
    [PACKET_CYC] = {PACKET("CYC", TD_KIND_TIMING, "{?cycles} 0x{cycles:x}{/}{!cycles} cut by erratum SKD007{/}"),
        FIELDS(FIELD("cycles", WIDE, "core cycles since the last CYC"))},
    [PACKET_MTC] = {PACKET("MTC", TD_KIND_TIMING, " 0x{ctc:x}"),
        FIELDS(FIELD("ctc", NUMBER, "bits of the crystal clock"))},
    [PACKET_TSC] = {PACKET("TSC", TD_KIND_TIMING, " 0x{tsc:x}"),
        FIELDS(FIELD("tsc", WIDE, "the low 56 bits of the time stamp counter"))},
    [PACKET_TMA] = {PACKET("TMA", TD_KIND_TIMING,
                           "{?ctc} CTC 0x{ctc:x} FC 0x{fc:x}{/}{!ctc} spoilt by erratum SKZ84{/}"), FIELDS(
        FIELD("ctc", NUMBER, "bits of the crystal clock"),
        FIELD("fc", NUMBER, "TSC ticks since that clock's last tick"))},
    [PACKET_CBR] = {PACKET("CBR", TD_KIND_TIMING, " 0x{payload:x}"),
        FIELDS(PAYLOAD, FIELD("ratio", NUMBER, "the core's clock over the bus clock"))},
    [PACKET_PSB] = {PACKET("PSB", TD_KIND_SYNC, "")},
    [PACKET_PSBEND] = {PACKET("PSBEND", 0, "")},
    [PACKET_OVF] = {PACKET("OVF", 0, "")},
    [PACKET_STOP] = {PACKET("TraceSTOP", 0, "")},
    [PACKET_MODE_EXEC] = {PACKET("MODE.Exec", 0, " IF:{iflag:d} {mode}"), FIELDS(
        FIELD("iflag", BOOL, "interrupts are enabled; only with Event Trace"),
        FIELD("mode", NUMBER, "16, 32 or 64 bits"))},
    [PACKET_MODE_TSX] = {PACKET("MODE.TSX", 0, " TXAbort:{aborted:d} InTX:{in_transaction:d}"), FIELDS(
        FIELD("aborted", BOOL, "a transaction was aborted"),
        FIELD("in_transaction", BOOL, "a transaction is open"))},
    [PACKET_PIP] = {PACKET("PIP", 0, " {payload} (NR={non_root:d})"), FIELDS(
        FIELD("payload", ADDRESS, "CR3 shifted right by 5"),
        FIELD("non_root", BOOL, "a guest is running"))},
    [PACKET_VMCS] = {PACKET("VMCS", 0, " {payload}"),
        FIELDS(FIELD("payload", ADDRESS, "the VMCS address shifted right by 12"))},
    [PACKET_MNT] = {PACKET("MNT", 0, " {payload}"), FIELDS(PAYLOAD)},
    [PACKET_PTWRITE] = {PACKET("PTWRITE", 0, " {payload} IP:{ip_follows:d}"), FIELDS(BINDS_FUP, PAYLOAD)},
    [PACKET_EXSTOP] = {PACKET("EXSTOP", 0, " IP:{ip_follows:d}"), FIELDS(BINDS_FUP)},
    [PACKET_MWAIT] = {PACKET("MWAIT", 0, " {payload} Hints 0x{hints:x} Extensions 0x{extensions:x}"), FIELDS(
        PAYLOAD,
        FIELD("hints", NUMBER, "MWAIT's EAX"),
        FIELD("extensions", NUMBER, "MWAIT's ECX"))},
    [PACKET_PWRE] = {PACKET("PWRE", 0, " {payload} HW:{hw:d} CState:{state} Sub-CState:{sub_state}"), FIELDS(
        PAYLOAD,
        FIELD("hw", BOOL, "the hardware chose to sleep"),
        FIELD("state", NUMBER, "the C-state, as MWAIT encodes it"),
        FIELD("sub_state", NUMBER, "its sub-state"))},
    [PACKET_PWRX] = {PACKET("PWRX", 0,
            " {payload} Last CState:{last} Deepest CState:{deepest} Wake Reason 0x{wake_reason:x}"), FIELDS(
        PAYLOAD,
        FIELD("last", NUMBER, "the core's C-state on waking"),
        FIELD("deepest", NUMBER, "its deepest C-state during the sleep"),
        FIELD("wake_reason", NUMBER, "1 an interrupt, 4 a store, 8 the hardware"))},
    [PACKET_BBP] = {PACKET("BBP", 0, " SZ {item_size}-byte Type 0x{block_type:x}"), FIELDS(
        FIELD("item_size", NUMBER, "the bytes in each item of the block"),
        FIELD("block_type", NUMBER, "what the block holds"))},
    [PACKET_BIP] = {PACKET("BIP", 0, " ID 0x{item:2x} Value {value}"), FIELDS(
        FIELD("item", NUMBER, "which item of the block"),
        FIELD("value", ADDRESS, "its value"))},
    [PACKET_BEP] = {PACKET("BEP", 0, " IP:{ip_follows:d}"), FIELDS(BINDS_FUP)},
    [PACKET_CFE] = {PACKET("CFE", 0, " IP:{ip_follows:d} Type 0x{event_type:2x} Vector 0x{vector:x}"), FIELDS(
        BINDS_FUP,
        FIELD("event_type", NUMBER, "which event"),
        FIELD("vector", NUMBER, "the interrupt's vector"))},
    [PACKET_EVD] = {PACKET("EVD", 0, " Type 0x{data_type:2x} Payload {payload}"),
        FIELDS(FIELD("data_type", NUMBER, "what the payload is"), PAYLOAD)},
    [PACKET_TRIG] = {PACKET("TRIG", 0,
            " IP:{ip_follows:d} MULT:{multiple:d} TRBV 0x{triggers:x}{?count} ICNT {count}{/}"), FIELDS(
        BINDS_FUP,
        FIELD("multiple", BOOL, "several instructions fired"),
        FIELD("triggers", NUMBER, "a bit for each trigger that fired"),
        FIELD("count", NUMBER, "instructions since the last known address"))},
};

const struct bit_run packet_layouts[PACKET_TYPES][MAX_PACKET_FIELDS] = {
    [PACKET_MTC] = {{1, 0, 8}},
    [PACKET_TSC] = {{1, 0, 56}},
    [PACKET_TMA] = {{2, 0, 16}, {5, 0, 9}},
    [PACKET_CBR] = {{2, 0, 16}, {2, 0, 8}},
    [PACKET_MODE_EXEC] = {{1, 2, 1}},
    [PACKET_MODE_TSX] = {{1, 1, 1}, {1, 0, 1}},
    [PACKET_PIP] = {{2, 1, 47}, {2, 0, 1}},
    [PACKET_VMCS] = {{2, 0, 40}},
    [PACKET_MNT] = {{3, 0, 64}},
    [PACKET_PTWRITE] = {{1, 7, 1}, {2, 0, 64}},
    [PACKET_EXSTOP] = {{1, 7, 1}},
    [PACKET_MWAIT] = {{2, 0, 64}, {2, 0, 8}, {6, 0, 2}},
    [PACKET_PWRE] = {{2, 0, 16}, {2, 7, 1}, {3, 4, 4}, {3, 0, 4}},
    [PACKET_PWRX] = {{2, 0, 40}, {2, 4, 4}, {2, 0, 4}, {3, 0, 4}},
    [PACKET_BBP] = {[BBP_TYPE] = {2, 0, 5}},
    [PACKET_BIP] = {{0, 3, 5}, {1, 0, 64}},
    [PACKET_BEP] = {{1, 7, 1}},
    [PACKET_CFE] = {{2, 7, 1}, {2, 0, 5}, {3, 0, 8}},
    [PACKET_EVD] = {{2, 0, 6}, {3, 0, 64}},
    [PACKET_TRIG] = {{1, 7, 1}, {1, 5, 1}, {2, 0, 8}, {3, 0, 16}},
};
/* clang-format on */
