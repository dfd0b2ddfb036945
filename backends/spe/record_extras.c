#include "backends/spe/record_extras.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_WORDS_SIZE = 64 }; /* for one packet */

/* A security state is given only where it is not the instruction's own. */
static char *append_security(char *out, const char *name, uint64_t payload, uint64_t pc)
{
    if (spe_non_secure(payload) != spe_non_secure(pc))
        out += sprintf(out, " %s_ns=%" PRIu64, name, spe_non_secure(payload));
    return spe_realm_extension(payload) ? out + sprintf(out, " %s_nse=1", name) : out;
}

static char *append_packet(char *out, const struct spe_window *window, const struct spe_record *record,
                           struct spe_packet packet)
{
    uint64_t payload = packet.payload, pc = record->payloads[SLOT_PC];
    enum slot slot = packet.slot;
    if (slot == SLOT_PC || slot == SLOT_TARGET || slot == SLOT_PBT)
        return append_security(out,
                               slot == SLOT_PC    ? "pc"
                               : slot == SLOT_PBT ? "pbt"
                                                  : "target",
                               payload, pc);
    if (slot == SLOT_PA) {
        out = append_security(out, "pa", payload, pc);
        out = bit_field(payload, 62, 1) ? stpcpy(out, " pa_ch=1") : out;
        return bit_field(payload, 56, 4) ? out + sprintf(out, " pa_pat=%" PRIu64, bit_field(payload, 56, 4))
                                         : out;
    }
    if ((slot > SLOT_PBT && slot < SLOT_TOTAL) || slot == SLOT_FAR_ADDRESS)
        return out + sprintf(out, " address%u=0x%" PRIx64, packet.index, payload);
    if ((slot > SLOT_XLAT && slot < SLOT_COUNTER6) || slot == SLOT_FAR_COUNTER)
        return out + sprintf(out, " counter%u=%" PRIu64, packet.index, payload);
    if (slot >= SLOT_CONTEXT && slot < SLOT_OPERATION)
        return out + sprintf(out, " context_el%u=%" PRIu64, slot - SLOT_CONTEXT + 1U, payload);
    if (slot == SLOT_OPERATION && window->setup->operations[record->operation].form == FORM_UNKNOWN)
        return out + sprintf(out, " op_class=%u op_payload=0x%" PRIx64, packet.index & 3, payload);
    if (slot == SLOT_SOURCE && payload >= BIT(53))
        return out + sprintf(out, " data_source=0x%" PRIx64, payload);
    return out;
}

const struct td_text *spe_record_extras(struct spe_window *window, const struct spe_record *record,
                                        enum slot context)
{
    /* A packet that adds a word has at least two bytes. */
    char *words = job_allocate(window->job, (record->end - record->begin) / 2 * MAX_WORDS_SIZE), *out = words;
    for (uint64_t at = record->begin; words && at < record->end;) {
        struct spe_packet packet = spe_read_packet(spe_bytes_at(window, at), at);
        if (packet.slot != context)
            out = append_packet(out, window, record, packet);
        at += packet.size;
    }
    return out == words ? NULL : job_copy_text(window->job, words + 1, (size_t)(out - words) - 1);
}
