#include "backends/spe/record.h"

#include "backends/spe/cut.h"

/* The stream is divided into parts of the first size. A record is held against those before it in its part,
 * and in the second size before that. */
enum { PART_SIZE = 32 * 1024, PART_LEAD = 4 * 1024 };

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
            spe_remember_shape(shapes, bytes, record->end - at);
        return;
    }
    spe_read_by_shape(record, bytes, shape, at);
}

/* A header that damage has turned into END leaves the rest of its record behind, with no PC. */
static enum record_fault judge_by_what_follows(const struct spe_window *window,
                                               const struct spe_record *record)
{
    struct spe_record next;
    if (record->end < window->end && spe_slot_of_header[*spe_bytes_at(window, record->end)] == SLOT_PC)
        return RECORD_SOUND;
    gather(window, record->end, &next);
    if (next.slots & (BIT(SLOT_PC) | (record->slots & (BIT(SLOT_OPERATION) | BIT(SLOT_EVENTS)))))
        return RECORD_SOUND;
    if (next.fault == RECORD_OUT_OF_SIGHT)
        return RECORD_OUT_OF_SIGHT;
    return next.slots & low_bits(SLOT_COUNT) && next.fault != RECORD_UNFINISHED ? RECORD_LACKS_PACKET
                                                                                : RECORD_SOUND;
}

/* Whether a record has every packet that the sound ones before it have had. With none before it, the answer
 * is `if_first`. */
static bool has_usual_packets(const struct usual_packets *usual, const struct spe_record *record,
                              bool if_first)
{
    if (!usual->first_end || usual->first_end > record->begin)
        return if_first;
    for (uint64_t absent = ~record->slots & low_bits(SLOT_COUNT); absent; absent &= absent - 1) {
        uint64_t absent_by = usual->absent_by[__builtin_ctzll(absent)];
        if (!absent_by || absent_by > record->begin)
            return false;
    }
    return true;
}

enum doubt { NO_DOUBT, DOUBT_OF_PACKETS, DOUBT_OF_END };

/* Gives a record the fault that it has, or would have if it turns out unusual. */
static ALWAYS_INLINE enum doubt find_doubt(const struct spe_window *window, uint64_t *after_lost_terminator,
                                           struct spe_record *record)
{
    uint64_t slots = record->slots;
    if (UNLIKELY(record->fault)) {
        if (record->fault == RECORD_WITHOUT_TERMINATOR)
            *after_lost_terminator = record->end;
        return NO_DOUBT;
    }
    if (UNLIKELY(!(slots & BIT(SLOT_PC)))) {
        record->fault = RECORD_WITHOUT_PC;
        return NO_DOUBT;
    }
    /* A packet of unknown type may be new, or may be what damage has made of one that is now missing. */
    if (UNLIKELY(slots & BIT(SLOT_UNKNOWN) || (record->begin && record->begin == *after_lost_terminator))) {
        record->fault = RECORD_LACKS_PACKET;
        return (slots & ESSENTIAL) == ESSENTIAL ? DOUBT_OF_PACKETS : NO_DOUBT;
    }
    if (slots & BIT(SLOT_END))
        record->fault = judge_by_what_follows(window, record);
    return record->fault == RECORD_LACKS_PACKET ? DOUBT_OF_END : NO_DOUBT;
}

static void settle_doubt(const struct spe_window *window, const struct usual_packets *usual, enum doubt doubt,
                         struct spe_record *record)
{
    if (has_usual_packets(usual, record, false))
        record->fault = RECORD_SOUND;
    else if (doubt == DOUBT_OF_PACKETS && has_usual_packets(usual, record, true))
        record->fault = record->slots & BIT(SLOT_END) ? judge_by_what_follows(window, record) : RECORD_SOUND;
}

static void note_usual_packets(const struct spe_window *window, struct record_habits *habits, uint64_t end)
{
    struct spe_record record = {0};
    uint64_t after_lost_terminator = 0;
    for (uint64_t at = window->begin; at < end;) {
        struct spe_packet packet = spe_read_packet(spe_bytes_at(window, at), at);
        if (packet.slot == SLOT_PAD || packet.slot == SLOT_ALIGNMENT) {
            at += packet.size;
            continue;
        }
        gather(window, at, &record);
        at = record.end;
        struct usual_packets *usual = &habits->usual[record.operation >> 8];
        enum doubt doubt = find_doubt(window, &after_lost_terminator, &record);
        if (doubt)
            settle_doubt(window, usual, doubt, &record);
        if (record.fault)
            continue;
        usual->first_end = usual->first_end ? usual->first_end : at;
        for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
            if (!usual->absent_by[slot] && !(record.slots & BIT(slot)))
                usual->absent_by[slot] = at;
    }
}

/* Reads the part of the run in which `offset` lies. */
static void read_part(const struct spe_window *window, struct record_habits *habits, uint64_t offset)
{
    const struct piece *piece = window->piece;
    const struct run *run = piece->run;
    struct job *job = window->job;
    struct stream_reader reader = {.inputs = job->recording->inputs.items};
    uint64_t begin = offset - (offset - run->begin) % PART_SIZE, end = min_u64(begin + PART_SIZE, run->end);
    struct cut cut = {begin, begin};
    struct cut_search search = {job->recording,
                                &reader,
                                piece->stream,
                                run,
                                job->levels,
                                begin - min_u64(begin - run->begin, PART_LEAD),
                                end,
                                NULL};
    memset(habits->usual, 0, sizeof habits->usual);
    habits->usual_until = end;
    if ((begin == run->begin && !run->starts_anywhere) || spe_find_cut(&search, &cut)) {
        struct spe_window part = {.job = job, .piece = piece, .begin = cut.start};
        part.end = min_u64(end + 2 * (uint64_t)MAX_RECORD_BYTES, run->end);
        part.bytes = stream_read(&reader, piece->stream, part.begin, part.end - part.begin);
        if (part.bytes)
            note_usual_packets(&part, habits, end);
    }
    if (reader.failed)
        job_fail(job, TD_IO_FAILED, READ_FAILED);
    stream_reader_free(&reader);
}

void spe_read_record(const struct spe_window *window, struct record_habits *habits, uint64_t at,
                     struct spe_record *record)
{
    gather_by_shape(window, &habits->shapes, at, record);
    enum doubt doubt = find_doubt(window, &habits->after_lost_terminator, record);
    if (LIKELY(!doubt))
        return;
    if (at >= habits->usual_until)
        read_part(window, habits, at);
    settle_doubt(window, &habits->usual[record->operation >> 8], doubt, record);
}
