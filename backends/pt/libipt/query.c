#include "backends/pt/libipt/query.h"

#define VALUES(...) ((const uint64_t[3]){__VA_ARGS__})

/* Moves the answer to the next packet with a mark. False if there is none. */
static bool find_mark(struct query *query, unsigned mark)
{
    const struct marked_copy *copy = &query->copy;
    size_t from = query->searched[mark];
    /* The library drops some packets at an overflow, but never a TNT. */
    if (mark != PACKET_TNT)
        from = max_u64(from, query->last_ip_packet);
    const uint8_t *found =
        from < copy->size ? memchr(copy->marks.items + from, (int)mark, copy->size - from) : NULL;
    query->searched[mark] = found ? (size_t)(found - copy->marks.items) + 1 : copy->size;
    if (found)
        query->answer.position = max_u64(query->answer.position, query->searched[mark] - 1);
    return found;
}

static void find_ip_packet(struct query *query, unsigned mark)
{
    find_mark(query, mark);
    query->last_ip_packet = query->answer.position + 1;
}

static bool report(struct query *query, enum pt_event_kind event, uint64_t ip, const uint64_t values[3],
                   unsigned absent)
{
    struct decision *answer = &query->answer;
    answer->type = DECISION_EVENT;
    answer->event = event;
    answer->ip = ip;
    answer->absent = absent;
    memcpy(answer->values, values, sizeof answer->values);
    return true;
}

static bool report_at(struct query *query, unsigned mark, enum pt_event_kind event, uint64_t ip,
                      const uint64_t values[3])
{
    find_mark(query, mark);
    return report(query, event, ip, values, 0);
}

static bool report_transfer(struct query *query, unsigned mark, enum pt_event_kind event, uint64_t ip,
                            uint64_t to)
{
    find_ip_packet(query, mark);
    return report(query, event, ip, VALUES(to), to == NO_ADDRESS);
}

/* The address is in a FUP, or by erratum SKD010 in a TIP. */
static bool report_overflow(struct query *query, uint64_t ip)
{
    find_ip_packet(query, PACKET_OVF);
    const uint8_t *marks = query->copy.marks.items;
    for (size_t position = query->answer.position; ip != NO_ADDRESS && position < query->copy.size;
         position++) {
        if (marks[position] == PACKET_FUP || marks[position] == PACKET_TIP) {
            query->answer.position = position;
            query->last_ip_packet = position + 1;
            break;
        }
    }
    return report(query, PT_OVERFLOW, ip, VALUES(0), 0);
}

/* The payload of an EVD of some type among those just ahead of a CFE. */
static bool find_event_data(struct marked_copy *copy, size_t position, unsigned type, uint64_t *payload)
{
    while (position--) {
        unsigned mark = copy->marks.items[position];
        const uint8_t *bytes = copy->reader.bytes + position;
        if (mark == PACKET_EVD) {
            size_t size = marked_copy_packet(copy, position).size;
            *payload = packet_field(PACKET_EVD, EVD_PAYLOAD, bytes, size);
            if (packet_field(PACKET_EVD, EVD_TYPE, bytes, size) == type)
                return true;
        } else if (!(TIMING_PACKETS & BIT(mark))) {
            break;
        }
    }
    return false;
}

static bool report_control_flow_event(struct query *query, size_t position, uint64_t type, uint64_t vector,
                                      uint64_t ip)
{
    enum { VMEXIT_WITHOUT_VECTOR = 8, DATA_CR2 = 0, DATA_QUALIFICATION, DATA_REASON };
    static const uint8_t kinds[] = {PT_CFE,   PT_INTERRUPT, PT_IRET,   PT_SMI,    PT_RSM,      PT_SIPI,
                                    PT_INIT,  PT_VMENTRY,   PT_VMEXIT, PT_VMEXIT, PT_SHUTDOWN, PT_CFE,
                                    PT_UINTR, PT_UIRET,     PT_SWINTR, PT_SYSCALL};
    enum pt_event_kind kind = type < COUNT_OF(kinds) ? kinds[type] : PT_CFE;
    uint64_t values[3] = {vector, type};
    unsigned absent = type == VMEXIT_WITHOUT_VECTOR;
    if (kind != PT_CFE && !find_event_data(&query->copy, position,
                                           kind == PT_VMEXIT ? DATA_QUALIFICATION : DATA_CR2, &values[1]))
        absent |= BIT(1);
    if (kind != PT_VMEXIT || !find_event_data(&query->copy, position, DATA_REASON, &values[2]))
        absent |= BIT(2);
    return report(query, kind, ip, values, absent);
}

static bool report_stand_in(struct query *query, uint64_t ip)
{
    unsigned mark = ip == NO_ADDRESS ? MARK_STAND_IN : MARK_BOUND_STAND_IN;
    if (!find_mark(query, mark))
        return false;
    size_t position = query->searched[mark] - 1;
    struct packet packet = marked_copy_packet(&query->copy, position);
    const uint8_t *bytes = query->copy.reader.bytes + position;
    uint64_t fields[MAX_PACKET_FIELDS] = {0};
    for (unsigned field = 0; field < MAX_PACKET_FIELDS; field++)
        fields[field] = packet_field(packet.type, field, bytes, packet.size);
    switch (packet.type) {
    case PACKET_MODE_EXEC:
        return ip == NO_ADDRESS
                   ? report(query, PT_EXEC_MODE, ip, VALUES(exec_mode_bits(bytes)), 0)
                   : report(query, PT_IFLAGS, ip, VALUES(fields[MODE_IF], exec_mode_bits(bytes)), 0);
    case PACKET_MWAIT:
        return report(query, PT_MWAIT, ip, VALUES(fields[MWAIT_HINTS], fields[MWAIT_EXTENSIONS]), 0);
    case PACKET_PWRE:
        return report(query, PT_PWRE, ip, VALUES(fields[PWRE_STATE], fields[PWRE_SUB_STATE], fields[PWRE_HW]),
                      0);
    case PACKET_CFE:
        return report_control_flow_event(query, position, fields[CFE_TYPE], fields[CFE_VECTOR], ip);
    case PACKET_TRIG:
        return report(query, PT_TRIG, ip,
                      VALUES(fields[TRIG_TRIGGERS], fields[TRIG_MULTIPLE], fields[TRIG_COUNT]),
                      packet.size > packet_layouts[PACKET_TRIG][TRIG_COUNT].first_byte ? 0 : BIT(2));
    default:
        return report(query, packet.type == PACKET_BEP ? PT_PEBS : PT_EXSTOP, ip, VALUES(0), 0);
    }
}

static uint64_t ip_of(const struct pt_event *event, uint64_t ip)
{
    return event->ip_suppressed ? NO_ADDRESS : ip;
}

/* False if the event tells nothing. */
static bool report_event(struct query *query, const struct pt_event *event)
{
    const __typeof__(event->variant) *is = &event->variant;
    /* A header restates what is known, but for the clock ratio, which may appear nowhere else. */
    if (event->status_update && event->type == ptev_cbr) {
        query->answer.position = max_u64(query->answer.position, query->header_size);
        return report(query, PT_CBR, NO_ADDRESS, VALUES(is->cbr.ratio), 0);
    }
    if (event->status_update && event->type != ptev_mnt)
        return false;
    switch (event->type) {
    case ptev_enabled:
        return report_transfer(query, PACKET_TIP_PGE, PT_ENABLED, ip_of(event, is->enabled.ip), 0);
    case ptev_disabled:
        return report_transfer(query, PACKET_TIP_PGD, PT_DISABLED, NO_ADDRESS, ip_of(event, is->disabled.ip));
    case ptev_async_disabled:
        return report_transfer(query, PACKET_TIP_PGD, PT_ASYNC_DISABLED, is->async_disabled.at,
                               ip_of(event, is->async_disabled.ip));
    case ptev_async_branch:
        return report_transfer(query, PACKET_TIP, PT_ASYNC_BRANCH, is->async_branch.from,
                               ip_of(event, is->async_branch.to));
    case ptev_overflow:
        return report_overflow(query, ip_of(event, is->overflow.ip));
    case ptev_tsx:
        return report_at(query, PACKET_MODE_TSX, PT_TSX, ip_of(event, is->tsx.ip),
                         VALUES(transaction_state(is->tsx.aborted, is->tsx.speculative)));
    case ptev_ptwrite:
        return report_at(query, PACKET_PTWRITE, PT_PTWRITE, ip_of(event, is->ptwrite.ip),
                         VALUES(is->ptwrite.payload, is->ptwrite.size));
    case ptev_paging:
        return report_at(query, PACKET_PIP, PT_PAGING, NO_ADDRESS,
                         VALUES(is->paging.cr3, is->paging.non_root));
    case ptev_async_paging:
        return report(query, PT_PAGING, NO_ADDRESS, VALUES(is->async_paging.cr3, is->async_paging.non_root),
                      0);
    case ptev_vmcs:
        return report_at(query, PACKET_VMCS, PT_VMCS, NO_ADDRESS, VALUES(is->vmcs.base));
    case ptev_async_vmcs:
        return report(query, PT_VMCS, NO_ADDRESS, VALUES(is->async_vmcs.base), 0);
    case ptev_exstop:
        return report_stand_in(query, ip_of(event, is->exstop.ip));
    case ptev_cbr:
        return report_at(query, PACKET_CBR, PT_CBR, NO_ADDRESS, VALUES(is->cbr.ratio));
    case ptev_pwrx:
        return report_at(
            query, PACKET_PWRX, PT_PWRX, NO_ADDRESS,
            VALUES(is->pwrx.last, is->pwrx.deepest,
                   BIT(0) * is->pwrx.interrupt | BIT(1) * is->pwrx.store | BIT(2) * is->pwrx.autonomous));
    case ptev_mnt:
        return report_at(query, PACKET_MNT, PT_MNT, NO_ADDRESS, VALUES(is->mnt.payload));
    case ptev_stop: /* with no mark, it is the sentinel */
        return find_mark(query, PACKET_STOP) && report(query, PT_STOP, NO_ADDRESS, VALUES(0), 0);
    default:
        return false;
    }
}

static size_t library_position(const struct query *query)
{
    uint64_t offset = 0;
    pt_qry_get_offset(query->decoder, &offset);
    return offset;
}

/* The library reads ahead after each answer, and may fail there. The answer is then good all the same. */
static bool took_packet(struct query *query, unsigned mark)
{
    size_t position = query->answer.position;
    if (find_mark(query, mark) && (query->status >= 0 || query->searched[mark] <= library_position(query)))
        return true;
    query->answer.position = position;
    return false;
}

/* Takes whichever the trace has next. */
static bool ask_for_branch(struct query *query)
{
    struct decision *answer = &query->answer;
    int taken;
    answer->ip = NO_ADDRESS;
    query->status = pt_qry_cond_branch(query->decoder, &taken);
    if (query->status != -pte_bad_query) {
        if (!took_packet(query, PACKET_TNT))
            return false;
        answer->type = DECISION_OUTCOMES;
        answer->values[0] = marked_copy_packet(&query->copy, query->searched[PACKET_TNT] - 1).value;
        answer->values[1] = is_full_tnt(answer->values[0]);
        return true;
    }
    query->status = pt_qry_indirect_branch(query->decoder, &answer->ip);
    if (!took_packet(query, PACKET_TIP))
        return false;
    query->last_ip_packet = answer->position + 1;
    answer->type = DECISION_TARGET;
    return true;
}

static bool ask_for_event(struct query *query)
{
    struct pt_event event = {.type = ptev_tick}; /* which the query decoder never gives */
    query->status = pt_qry_event(query->decoder, &event, sizeof event);
    return report_event(query, &event);
}

static void ask_library(struct query *query)
{
    struct decision *answer = &query->answer;
    for (bool answered = false; !answered;) {
        if (query->status >= 0 && query->status & pts_event_pending) {
            answered = ask_for_event(query);
        } else if (query->status >= 0 && !(query->status & pts_eos)) {
            answered = ask_for_branch(query);
        } else {
            bool is_sound = query->status >= 0 || query->status == -pte_eos;
            size_t last = max_u64(query->copy.size, 1) - 1;
            answer->type = is_sound ? DECISION_END : DECISION_DISORDER;
            answer->values[0] = pt_errcode(query->status);
            answer->position =
                max_u64(answer->position, is_sound ? last : min_u64(library_position(query), last));
            answered = true;
        }
    }
    if (pt_qry_time(query->decoder, &answer->tsc, NULL, NULL) < 0)
        answer->tsc = NO_TSC;
}

void query_next(struct query *query, struct decision *decision)
{
    if (!query->holds_answer)
        ask_library(query);
    uint64_t cycles = 0;
    for (query->holds_answer = true; query->passed <= query->answer.position; query->passed++) {
        size_t position = query->passed;
        unsigned mark = query->copy.marks.items[position];
        if (mark == PACKET_CYC) {
            cycles += marked_copy_packet(&query->copy, position).value;
        } else if (mark == PACKET_TSC && position > query->header_size) {
            *decision = (struct decision){.type = DECISION_TSC,
                                          .position = query->passed++,
                                          .tsc = marked_copy_packet(&query->copy, position).value,
                                          .cycles = cycles};
            return;
        }
    }
    query->holds_answer = false;
    *decision = query->answer;
    decision->cycles = cycles;
}

bool query_begin(struct query *query, const struct segment *segment)
{
    pt_qry_free_decoder(query->decoder);
    *query = (struct query){
        .copy = query->copy, .header_size = segment->header->size, .last_ip_packet = segment->header->size};
    struct marked_copy *copy = &query->copy;
    if (!marked_copy_make(copy, segment))
        return false;
    struct pt_config config =
        config_with_trace(&copy->reader.library->config, copy->bytes.items, copy->size + SENTINEL_SIZE);
    query->decoder = pt_qry_alloc_decoder(&config);
    /* A header that the trace breaks off in has nothing to tell. */
    bool is_cut_short = query->header_size >= copy->size && (copy->size < segment->size || !segment->next);
    uint64_t ip;
    if (query->decoder)
        query->status = is_cut_short ? -pte_eos : pt_qry_sync_set(query->decoder, &ip, 0);
    return query->decoder;
}

void query_free(struct query *query)
{
    pt_qry_free_decoder(query->decoder);
    marked_copy_free(&query->copy);
}
