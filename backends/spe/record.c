#include "backends/spe/record.h"

#define ESSENTIAL (BIT(SLOT_PC) | BIT(SLOT_OPERATION))

/* A packet that comes twice opens the next record if it also opened this one, and this one looks whole. */
static bool opens_next_record(const struct spe_window *window, const struct spe_record *record,
                              uint64_t slots, enum slot slot)
{
    return (slots & ESSENTIAL) == ESSENTIAL &&
           spe_read_packet(spe_bytes_at(window, record->begin), record->begin).slot == slot;
}

static ALWAYS_INLINE void gather(const struct spe_window *window, uint64_t at, struct spe_record *record)
{
    uint64_t limit = min_u64(at + MAX_RECORD_BYTES, window->end), slots = 0;
    const uint8_t *bytes = spe_bytes_at(window, at);
    enum record_fault fault = RECORD_SOUND;
    record->begin = at;
    record->operation = 0;
    while (!(slots & TERMINATORS)) {
        if (UNLIKELY(at >= limit)) {
            fault = at >= window->end ? RECORD_UNFINISHED : RECORD_TOO_LONG;
            break;
        }
        struct spe_packet packet = spe_read_packet(bytes, at);
        if (packet.slot == SLOT_PAD)
            packet.size = spe_leading_zeros(bytes);
        if (UNLIKELY(slots & BIT(packet.slot) & low_bits(SLOT_COUNT))) {
            if (!fault && opens_next_record(window, record, slots, packet.slot)) {
                fault = RECORD_WITHOUT_TERMINATOR;
                break;
            }
            fault = RECORD_REPEATS_PACKET;
        }
        slots |= BIT(packet.slot);
        record->payloads[packet.slot] = packet.payload;
        if (packet.slot == SLOT_OPERATION)
            record->operation = operation_code(packet.index, packet.payload);
        at += packet.size;
        bytes += packet.size;
    }
    record->fault = at > window->end ? RECORD_UNFINISHED : fault;
    if (UNLIKELY(record->fault == RECORD_UNFINISHED) && window->end < window->piece->run->end)
        record->fault = RECORD_OUT_OF_SIGHT;
    record->end = min_u64(at, window->end);
    record->slots = slots;
}

static ALWAYS_INLINE void gather_by_shape(const struct spe_window *window, struct spe_shapes *shapes,
                                          uint64_t at, struct spe_record *record)
{
    const uint8_t *bytes = spe_bytes_at(window, at);
    const struct spe_shape *shape = spe_likely_shape(shapes, bytes);
    if (UNLIKELY(!spe_has_shape(bytes, shape) || at + shape->size > window->end)) {
        gather(window, at, record);
        if (!record->fault && selection_allows(window->job->selection, TD_FAST_PACKETS))
            spe_learn_shape(shapes, bytes, record->end - at);
        return;
    }
    spe_take_payloads(bytes, shape, record->payloads);
    record->begin = at;
    record->end = at + shape->size;
    record->slots = shape->slots;
    record->operation = operation_code(shape->operation_class, record->payloads[SLOT_OPERATION]);
    record->fault = RECORD_SOUND;
}

/* A header that damage has turned into END leaves the rest of its record behind, with no PC. */
static enum record_fault judge_by_what_follows(const struct spe_window *window,
                                               const struct spe_record *record)
{
    struct spe_record next;
    gather(window, record->end, &next);
    if (next.slots & (BIT(SLOT_PC) | (record->slots & (BIT(SLOT_OPERATION) | BIT(SLOT_EVENTS)))))
        return RECORD_SOUND;
    if (next.fault == RECORD_OUT_OF_SIGHT)
        return RECORD_OUT_OF_SIGHT;
    return next.slots & low_bits(SLOT_COUNT) && next.fault != RECORD_UNFINISHED ? RECORD_LACKS_PACKET
                                                                                : RECORD_SOUND;
}

void spe_read_record(const struct spe_window *window, struct record_habits *habits, uint64_t at,
                     struct spe_record *record)
{
    gather_by_shape(window, &habits->shapes, at, record);
    if (UNLIKELY(record->fault)) {
        if (record->fault == RECORD_WITHOUT_TERMINATOR)
            habits->after_lost_terminator = record->end;
        return;
    }
    uint64_t *usual = &habits->slots[record->operation >> 8], slots = record->slots;
    bool unusual = *usual & ~slots;
    /* A packet of unknown type may be new, or may be what damage has made of one that is now missing. */
    bool doubtful = slots & BIT(SLOT_UNKNOWN) || (at && at == habits->after_lost_terminator);
    if (UNLIKELY(!(slots & BIT(SLOT_PC))))
        record->fault = RECORD_WITHOUT_PC;
    else if (UNLIKELY(doubtful && (unusual || (slots & ESSENTIAL) != ESSENTIAL)))
        record->fault = RECORD_LACKS_PACKET;
    else if (UNLIKELY(slots & BIT(SLOT_END) && (unusual || !*usual)))
        record->fault = judge_by_what_follows(window, record);
    if (LIKELY(!record->fault))
        *usual = (*usual ? *usual : low_bits(SLOT_COUNT)) & slots;
}
