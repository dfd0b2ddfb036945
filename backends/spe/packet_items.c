#include "backends/spe/packet_items.h"

#include "backends/spe/packet.h"
#include "core/job/emitter.h"
#include "core/job/packet_sums.h"

#include <stdio.h>

enum { PC, TGT, VA, PA, PBT, ADDR, LAT, OTHER_LAT, CONTEXT, EV, SOURCE, TS, END, PAD, OPERATION };
enum { MOST_FIELDS = 5 };
_Static_assert(OPERATION + FORM_UNKNOWN + 1 == SPE_PACKET_KINDS, "each form of operation has a kind");

#define COMMON_EVENTS (low_bits(COUNT_OF(event_names)) & ~UINT64_C(0xf000))

static char *append_bit_numbers(char *out, uint64_t bits)
{
    for (; bits; bits &= bits - 1)
        out += sprintf(out, bits & (bits - 1) ? "%d," : "%d", __builtin_ctzll(bits));
    return out;
}

static const char *const counter_names[] = {"TOT", "ISSUE", "XLAT"};

/* clang-format off */
#define PACKET(packet_name, more_flags, line, ...) \
    {.type = "spe.packet", .name = (packet_name), .level = TD_LEVEL_PACKET, \
     .flags = TD_KIND_BYTES | TD_KIND_PACKET_LINE | (more_flags), .text = (line), __VA_ARGS__}
#define ADDRESS FIELD("addr", ADDRESS, "the address as the packet holds it")
#define NON_SECURE FIELD("ns", NUMBER, "1 if non-secure")
#define REALM FIELD("nse", NUMBER, "1 in Realm or Root state, and otherwise absent")
#define LEVEL FIELD("el", NUMBER, "the exception level")
#define INDEX FIELD("index", NUMBER, "which address or counter")
#define CYCLES FIELD("cycles", NUMBER, "the latency")
#define CODE_ADDRESS(packet_name) PACKET(packet_name, 0, packet_name " {addr} el{el} ns={ns}", FIELDS(ADDRESS, LEVEL, NON_SECURE, REALM))
#define PAYLOAD FIELD("payload", NUMBER, "the operation's byte")
#define FLAGS NAMED_FIELD("flags", FLAGS, "the operation's properties", spe_op_flag_names)
#define EVLEN FIELD("evlen", NUMBER, "the vector's effective length in bits")

const struct td_kind spe_packet_kinds[SPE_PACKET_KINDS] = {
    [PC] = CODE_ADDRESS("PC"),
    [TGT] = CODE_ADDRESS("TGT"),
    [PBT] = CODE_ADDRESS("PBT"),
    [VA] = PACKET("VA", 0, "VA {addr}", FIELDS(ADDRESS)),
    [PA] = PACKET("PA", 0, "PA {addr} ns={ns} ch={ch} pat={pat:x}",
        FIELDS(ADDRESS, NON_SECURE, FIELD("ch", NUMBER, "1 if the tag was checked"), FIELD("pat", NUMBER, "the physical tag"), REALM)),
    [ADDR] = PACKET("ADDR", 0, "ADDR {addr} ({index})", FIELDS(ADDRESS, INDEX)),
    [LAT] = PACKET("LAT", 0, "LAT {cycles} {counter}", FIELDS(CYCLES, NAMED_FIELD("counter", NAME, "what it measures", counter_names))),
    [OTHER_LAT] = PACKET("LAT", 0, "LAT {cycles} ", FIELDS(CYCLES, INDEX)),
    [CONTEXT] = PACKET("CONTEXT", 0, "CONTEXT 0x{context:x} el{el}", FIELDS(FIELD("context", NUMBER, "CONTEXTIDR; on Linux, the thread"), LEVEL)),
    [EV] = PACKET("EV", 0, "EV{events}{cpu_events}{?impdef} IMPDEF:{impdef}{/}",
        FIELDS(NAMED_FIELD("events", FLAGS, "what happened", event_names),
               NAMED_FIELD("cpu_events", FLAGS, "events that only this CPU defines", spe_own_event_names),
               CUSTOM_FIELD("impdef", "the numbers of the event bits that have no name", append_bit_numbers))),
    [SOURCE] = PACKET("DATA-SOURCE", 0, "DATA-SOURCE {source:s}", FIELDS(FIELD("source", WIDE, "where the data came from, as the CPU codes it"))),
    [TS] = PACKET("TS", TD_KIND_SYNC | TD_KIND_TIMING, "TS {ts:s}", FIELDS(FIELD("ts", WIDE, "the generic timer's count"))),
    [END] = PACKET("END", TD_KIND_SYNC, "END", .field_count = 0),
    [PAD] = PACKET("PAD", TD_KIND_PADDING, "PAD", .field_count = 0),
    [OPERATION + FORM_OTHER] = PACKET("OTHER", 0, "OTHER{flags}", FIELDS(PAYLOAD, FLAGS)),
    [OPERATION + FORM_SVE_OTHER] = PACKET("SVE-OTHER", 0, "SVE-OTHER EVLEN {evlen}{flags}", FIELDS(PAYLOAD, FLAGS, EVLEN)),
    [OPERATION + FORM_SME_OTHER] = PACKET("SME-OTHER", 0, "SME-OTHER ETS {ets}{flags}", FIELDS(PAYLOAD, FLAGS, FIELD("ets", NUMBER, "the tile's effective size in bits"))),
    [OPERATION + FORM_LOAD] = PACKET("LD", 0, "LD{flags}", FIELDS(PAYLOAD, FLAGS)),
    [OPERATION + FORM_STORE] = PACKET("ST", 0, "ST{flags}", FIELDS(PAYLOAD, FLAGS)),
    [OPERATION + FORM_SVE_LOAD] = PACKET("LD", 0, "LD SVE-SME-REG EVLEN {evlen}{flags}", FIELDS(PAYLOAD, FLAGS, EVLEN)),
    [OPERATION + FORM_SVE_STORE] = PACKET("ST", 0, "ST SVE-SME-REG EVLEN {evlen}{flags}", FIELDS(PAYLOAD, FLAGS, EVLEN)),
    [OPERATION + FORM_BRANCH] = PACKET("B", 0, "B{flags}", FIELDS(PAYLOAD, FLAGS)),
    [OPERATION + FORM_UNKNOWN] = PACKET("OP-TYPE", 0, "OP-TYPE 0x{payload:x} ({class})", FIELDS(PAYLOAD, FIELD("class", NUMBER, "the operation's class"))),
};
/* clang-format on */

static ALWAYS_INLINE struct td_item *emit_packet(struct job *job, unsigned kind, uint64_t at,
                                                 const uint8_t *bytes, size_t size)
{
    struct td_item *item = emit(job, &spe_packet_kinds[kind], at);
    item_set_bytes(item, bytes, size);
    return item;
}

static ALWAYS_INLINE void set_first(struct td_item *item, unsigned kind, unsigned count, uint64_t a,
                                    uint64_t b, uint64_t c, uint64_t d)
{
    const uint64_t values[] = {a, b, c, d};
    item->kind = &spe_packet_kinds[kind];
    item->present = low_bits(count);
    for (unsigned i = 0; i < count; i++)
        item->values[i].number = values[i];
}

void spe_emit_unknown_packet(struct spe_window *window, uint64_t at, unsigned size)
{
    struct td_item *item = emit_error(
        window->job, at, TD_CAUSE_DAMAGED, "SPE packet of unknown type",
        "unknown packets are stepped over; the trace is damaged there, or newer than this version");
    item_set_bytes(item, spe_bytes_at(window, at), size);
}

/* Sets the kind and the fields of a packet of known type. */
static ALWAYS_INLINE void describe(const struct spe_window *window, struct spe_packet packet,
                                   struct td_item *item)
{
    uint64_t payload = packet.payload;
    switch ((unsigned)packet.slot) {
    case SLOT_PC:
    case SLOT_TARGET:
    case SLOT_PBT:
        set_first(item, packet.slot, 3, spe_address(payload), spe_exception_level(payload),
                  spe_non_secure(payload), 0);
        if (UNLIKELY(spe_realm_extension(payload)))
            item_set(item, 3, 1);
        break;
    case SLOT_VA:
        set_first(item, VA, 1, payload, 0, 0, 0);
        break;
    case SLOT_PA:
        set_first(item, PA, 4, spe_address(payload), spe_non_secure(payload), bit_field(payload, 62, 1),
                  bit_field(payload, 56, 4));
        item_set_if(item, 4, spe_realm_extension(payload), 1);
        break;
    case SLOT_TOTAL:
    case SLOT_ISSUE:
    case SLOT_XLAT:
        set_first(item, LAT, 2, payload, packet.index, 0, 0);
        break;
    case SLOT_CONTEXT:
    case SLOT_CONTEXT + 1:
    case SLOT_CONTEXT + 2:
    case SLOT_CONTEXT + 3:
        set_first(item, CONTEXT, 2, payload, packet.slot - SLOT_CONTEXT + 1, 0, 0);
        break;
    case SLOT_OPERATION: {
        const struct operation *operation = &window->setup->operations[operation_code(packet.index, payload)];
        set_first(item, OPERATION + operation->form, 2, payload,
                  operation->form == FORM_UNKNOWN ? packet.index & 3 : operation->flags, 0, 0);
        if (operation->bits)
            item_set(item, 2, operation->bits);
        break;
    }
    case SLOT_EVENTS: {
        uint64_t own = payload & window->model->own_events, unnamed = payload & ~(COMMON_EVENTS | own);
        set_first(item, EV, 3, payload & COMMON_EVENTS, own, unnamed, 0);
        item->present = 1 | (own ? 2U : 0) | (unnamed ? 4U : 0);
        break;
    }
    case SLOT_SOURCE:
    case SLOT_TIMESTAMP:
        set_first(item, packet.slot == SLOT_SOURCE ? SOURCE : TS, 1, payload, 0, 0, 0);
        break;
    case SLOT_END:
    case SLOT_ALIGNMENT:
        set_first(item, packet.slot == SLOT_END ? END : PAD, 0, 0, 0, 0, 0);
        break;
    default:
        set_first(item, packet.slot < SLOT_TOTAL || packet.slot == SLOT_FAR_ADDRESS ? ADDR : OTHER_LAT, 2,
                  payload, packet.index, 0, 0);
    }
}

static void emit_any_packet(struct spe_window *window, struct spe_packet packet, uint64_t at,
                            const uint8_t *bytes)
{
    if (packet.slot == SLOT_UNKNOWN) {
        spe_emit_unknown_packet(window, at, packet.size);
        return;
    }
    union td_value values[MOST_FIELDS] = {0};
    struct td_item described = {.values = values};
    describe(window, packet, &described);
    struct td_item *item =
        emit_packet(window->job, (unsigned)(described.kind - spe_packet_kinds), at, bytes, packet.size);
    item->present = described.present;
    memcpy(item->values, values, described.kind->field_count * sizeof *values);
}

/* For a header and slot that are constants. Returns the packet's size. */
static ALWAYS_INLINE size_t describe_common(const struct spe_window *window, const uint8_t *bytes,
                                            uint8_t header, enum slot slot, struct td_item *item)
{
    unsigned size = spe_payload_size(header);
    describe(window, (struct spe_packet){slot, 1 + size, header & 7U, load_le(bytes + 1, size)}, item);
    return 1 + size;
}

/* The usual case is a short header of known type. Returns the packet's size, or 0 for any other. */
static ALWAYS_INLINE size_t describe_usual(const struct spe_window *window, const uint8_t *bytes, uint64_t at,
                                           struct td_item *item)
{
    item->kind = &spe_packet_kinds[PAD];
    /* A size that is a constant lets the processor start on the next packet without waiting for this one. */
#define COMMON(header, slot)                                                                                 \
    case header:                                                                                             \
        return describe_common(window, bytes, header, slot, item)
    switch (*bytes) {
        COMMON(0xb0, SLOT_PC);
        COMMON(0xb1, SLOT_TARGET);
        COMMON(0xb2, SLOT_VA);
        COMMON(0xb3, SLOT_PA);
        COMMON(0xb4, SLOT_PBT);
        COMMON(0x98, SLOT_TOTAL);
        COMMON(0x99, SLOT_ISSUE);
        COMMON(0x9a, SLOT_XLAT);
        COMMON(0x64, SLOT_CONTEXT);
        COMMON(0x65, SLOT_CONTEXT + 1);
        COMMON(0x48, SLOT_OPERATION);
        COMMON(0x49, SLOT_OPERATION);
        COMMON(0x4a, SLOT_OPERATION);
        COMMON(0x52, SLOT_EVENTS);
        COMMON(0x62, SLOT_EVENTS);
        COMMON(0x43, SLOT_SOURCE);
        COMMON(0x53, SLOT_SOURCE);
        COMMON(0x71, SLOT_TIMESTAMP);
    case 0:
        return spe_leading_zeros(bytes);
    default:
        break;
    }
#undef COMMON
    if (UNLIKELY(spe_slot_of_header[*bytes] >= SLOT_COUNT))
        return 0;
    struct spe_packet packet = spe_read_packet(bytes, at);
    describe(window, packet, item);
    return packet.size;
}

/* Each of these two takes usual packets, well before any end, and returns where it stops. */
static __attribute__((noinline)) uint64_t emit_usual_packets(const struct spe_window *window, uint64_t at,
                                                             uint64_t limit)
{
    struct emitter emitter = emitter_open(window->job, at, limit);
    for (const uint8_t *bytes = spe_bytes_at(window, at); emitter_has_room(&emitter, at);) {
        struct td_item item = {.values = emitter.values};
        size_t size = describe_usual(window, bytes, at, &item);
        if (UNLIKELY(!size))
            break;
        emitter_add(&emitter, item.kind, item.present, at, bytes, size, MOST_FIELDS);
        bytes += size;
        at += size;
    }
    emitter_close(&emitter, window->job);
    return at;
}

static uint64_t sum_usual_packets(const struct spe_window *window, uint64_t at, uint64_t limit)
{
    uint32_t counts[SPE_PACKET_KINDS] = {0};
    struct packet_row row = {at, spe_bytes_at(window, at), 0};
    limit = min_u64(limit, job_keeps_until(window->job, at));
    while (at + row.size < limit) {
        union td_value values[MOST_FIELDS];
        struct td_item item = {.values = values};
        size_t size = describe_usual(window, row.bytes + row.size, at + row.size, &item);
        if (UNLIKELY(!size))
            break;
        counts[item.kind - spe_packet_kinds]++;
        row.size += size;
    }
    emit_packet_sums(window->job, row, spe_packet_kinds, counts, SPE_PACKET_KINDS);
    return at + row.size;
}

static const uint8_t zeros[MAX_PACKET_SIZE + TD_BYTES_SLACK];

/* The zeros that round a buffer up are not in the stream, but perf lists them, so they are listed too. */
static uint64_t emit_last_zeros(struct spe_window *window, uint64_t at, unsigned count)
{
    const struct buffer *buffer = window->buffer;
    unsigned total = count + buffer->padding, first = count ? (unsigned)min_u64(total, MAX_PACKET_SIZE) : 0;
    if (buffer->cut_short && total < MAX_PACKET_SIZE) /* the line would have been longer */
        return at + count;
    if (first)
        emit_packet(window->job, PAD, at, zeros, first);
    if (total > first)
        emit_packet(window->job, PAD, at + count - 1, zeros, total - first)->offset = at + first;
    return at + count;
}

static uint64_t emit_cut_packet(struct spe_window *window, uint64_t at)
{
    if (!window->piece->run->ends_in_loss) {
        struct td_item *item =
            emit_error(window->job, at, TD_CAUSE_DAMAGED, "the trace ends inside an SPE packet", NULL);
        item_set_bytes(item, spe_bytes_at(window, at), window->end - at);
    }
    return window->end;
}

uint64_t spe_emit_packets(struct spe_window *window, uint64_t at, uint64_t limit)
{
    while (at < limit) {
        while (at >= window->buffer->offset + window->buffer->size)
            window->buffer++;
        const uint64_t buffer_end = window->buffer->offset + window->buffer->size, end = window->end;
        const uint64_t stop = min_u64(limit, buffer_end), first_end = min_u64(buffer_end, end);
        const uint64_t usual_limit = min_u64(stop, first_end - min_u64(first_end, MAX_PACKET_SIZE));
        while ((at = (window->sums_packets ? sum_usual_packets : emit_usual_packets)(window, at,
                                                                                     usual_limit)) < stop) {
            const uint8_t *bytes = spe_bytes_at(window, at);
            if (*bytes == 0) {
                unsigned count = (unsigned)min_u64(spe_leading_zeros(bytes), first_end - at);
                if (UNLIKELY(at + count == buffer_end)) {
                    at = emit_last_zeros(window, at, count);
                } else {
                    emit_packet(window->job, PAD, at, bytes, count);
                    at += count;
                }
                continue;
            }
            struct spe_packet packet = spe_read_packet(bytes, at);
            if (UNLIKELY(packet.size > end - at))
                return emit_cut_packet(window, at);
            emit_any_packet(window, packet, at, bytes);
            at += packet.size;
            if (UNLIKELY(at == buffer_end))
                emit_last_zeros(window, at, 0);
        }
    }
    return at;
}
