#include "backends/pt/libipt/scanner.h"

enum verdict { GO_ON, DECIDED, GIVE_UP };

void scanner_begin(struct scanner *scanner, const struct segment *segment)
{
    const struct segment_header *header = segment->header;
    packet_reader_close(&scanner->reader);
    packet_reader_open(&scanner->reader, segment->bytes, segment->size);
    scanner->position = header->size;
    scanner->is_enabled = header->ip != NO_ADDRESS;
    scanner->last_ip = scanner->is_enabled ? header->ip : 0;
    scanner->interrupted_ip = NO_ADDRESS;
    scanner->cycles = header->cycles;
    scanner->header_cbr = header->cbr;
    scanner->timing = header->timing;
}

static ALWAYS_INLINE enum verdict decide(struct decision *decision, enum decision_type type, uint64_t ip,
                                         uint64_t value)
{
    decision->type = type;
    decision->ip = ip;
    decision->values[0] = value;
    return DECIDED;
}

static enum verdict report(struct decision *decision, enum pt_event_kind event, uint64_t ip, uint64_t value)
{
    decision->event = event;
    decision->absent = value == NO_ADDRESS;
    return decide(decision, DECISION_EVENT, ip, value);
}

static ALWAYS_INLINE enum verdict take_ip_packet(struct scanner *scanner, const struct packet *packet,
                                                 const uint8_t *bytes, struct decision *decision)
{
    if (UNLIKELY(!scanner->is_enabled) && packet->type != PACKET_TIP_PGE)
        return GIVE_UP;
    uint64_t ip = NO_ADDRESS, from = scanner->interrupted_ip;
    if (ip_form_of(bytes) != IP_NONE)
        ip = scanner->last_ip = expand_ip(bytes, scanner->last_ip);
    scanner->interrupted_ip = NO_ADDRESS;
    if (packet->type == PACKET_TIP)
        return from == NO_ADDRESS ? decide(decision, DECISION_TARGET, ip, 0)
                                  : report(decision, PT_ASYNC_BRANCH, from, ip);
    if (packet->type == PACKET_TIP_PGD) {
        scanner->is_enabled = false;
        return report(decision, from == NO_ADDRESS ? PT_DISABLED : PT_ASYNC_DISABLED, from, ip);
    }
    /* By erratum BDM70 a TIP.PGE can follow a header's FUP, which then does not count as the last address. */
    bool is_in_order =
        packet->type == PACKET_FUP || !scanner->is_enabled || ip_form_of(bytes) == IP_SIGNED_48;
    if (ip == NO_ADDRESS || from != NO_ADDRESS || !is_in_order)
        return GIVE_UP;
    if (packet->type == PACKET_FUP) {
        scanner->interrupted_ip = ip;
        return GO_ON;
    }
    scanner->is_enabled = true;
    return report(decision, PT_ENABLED, ip, 0);
}

/* A MODE.Exec that is followed by a FUP belongs to it. */
static bool precedes_fup(struct scanner *scanner, size_t position)
{
    struct packet packet = {.type = PACKET_PAD};
    for (; TIMING_PACKETS & BIT(packet.type) && position < scanner->reader.size; position += packet.size)
        if (packet_read(&scanner->reader, position, &packet) != PACKET_WHOLE)
            return true;
    return packet.type == PACKET_FUP || scanner->reader.item_size;
}

/* Packets that tell of a change of state, and mean something else between a FUP and its TIP. */
static enum verdict take_status(struct scanner *scanner, struct packet packet, const uint8_t *bytes,
                                struct decision *decision)
{
    if (scanner->interrupted_ip != NO_ADDRESS)
        return GIVE_UP;
    switch (packet.type) {
    case PACKET_MODE_EXEC:
        return precedes_fup(scanner, scanner->position + packet.size)
                   ? GIVE_UP
                   : report(decision, PT_EXEC_MODE, NO_ADDRESS, exec_mode_bits(bytes));
    case PACKET_MODE_TSX:
        return scanner->is_enabled
                   ? GIVE_UP
                   : report(decision, PT_TSX, NO_ADDRESS,
                            transaction_state(packet_field(packet.type, TSX_ABORTED, bytes, packet.size),
                                              packet_field(packet.type, TSX_INSIDE, bytes, packet.size)));
    case PACKET_PIP:
        decision->values[1] = packet_field(packet.type, PIP_NON_ROOT, bytes, packet.size);
        return report(decision, PT_PAGING, NO_ADDRESS,
                      packet_field(packet.type, PIP_PAYLOAD, bytes, packet.size) << 5);
    case PACKET_VMCS:
        return report(decision, PT_VMCS, NO_ADDRESS, packet_field(packet.type, 0, bytes, packet.size) << 12);
    case PACKET_CBR:
        return timing_take(&scanner->timing, &packet, bytes, false)
                   ? report(decision, PT_CBR, NO_ADDRESS, bytes[2])
                   : GIVE_UP;
    case PACKET_PSBEND: {
        uint8_t cbr = scanner->header_cbr;
        scanner->header_cbr = 0;
        return cbr ? report(decision, PT_CBR, NO_ADDRESS, cbr) : GO_ON;
    }
    default:
        return GIVE_UP;
    }
}

static ALWAYS_INLINE enum verdict take_packet(struct scanner *scanner, struct packet *packet,
                                              const uint8_t *bytes, struct decision *decision)
{
    switch (packet->type) {
    case PACKET_PAD:
        packet->size = (uint8_t)count_padding(bytes);
        return GO_ON;
    case PACKET_TNT:
        decision->values[1] = is_full_tnt(packet->value);
        return LIKELY(scanner->is_enabled) ? decide(decision, DECISION_OUTCOMES, NO_ADDRESS, packet->value)
                                           : GIVE_UP;
    case PACKET_TIP:
    case PACKET_TIP_PGE:
    case PACKET_TIP_PGD:
    case PACKET_FUP:
        return take_ip_packet(scanner, packet, bytes, decision);
    case PACKET_CYC:
        scanner->cycles += packet->value;
        timing_take_cyc(&scanner->timing, packet->value);
        return packet->spoilt ? GIVE_UP : GO_ON;
    case PACKET_MTC:
    case PACKET_TMA:
    case PACKET_TSC: {
        struct packet timed = *packet;
        if (!timing_take(&scanner->timing, &timed, bytes, false))
            return GIVE_UP;
        return packet->type == PACKET_TSC ? decide(decision, DECISION_TSC, NO_ADDRESS, 0) : GO_ON;
    }
    default:
        return take_status(scanner, *packet, bytes, decision);
    }
}

bool scanner_next(struct scanner *scanner, struct decision *decision)
{
    struct packet_reader *reader = &scanner->reader;
    for (enum verdict verdict = GO_ON; verdict == GO_ON;) {
        struct packet packet;
        if (UNLIKELY(scanner->position >= reader->size)) {
            decision->position = reader->size - 1;
            decide(decision, DECISION_END, NO_ADDRESS, 0);
            break;
        }
        decision->position = scanner->position;
        if (packet_read(reader, scanner->position, &packet) != PACKET_WHOLE ||
            (verdict = take_packet(scanner, &packet, reader->bytes + scanner->position, decision)) == GIVE_UP)
            return false;
        scanner->position += packet.size;
    }
    decision->tsc = scanner->timing.tsc;
    decision->cycles = scanner->cycles;
    scanner->cycles = 0;
    return true;
}
