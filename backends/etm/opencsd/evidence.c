#include "backends/etm/opencsd/evidence.h"

enum thread_source { THREAD_UNTRACED, THREAD_IN_CONTEXT_ID, THREAD_IN_VMID };

/* Only Linux is known to put the thread in one of these, and it uses the VMID when it runs at EL2. */
static enum thread_source thread_source(const struct recording *recording, const struct unit *unit)
{
    enum { ETM3_CONTEXT_ID_SIZE = 3 << 14 };
    if (recording->container != CONTAINER_PERF)
        return THREAD_UNTRACED;
    if (!unit_is_etm4(unit))
        return unit->registers[ETMCR] & ETM3_CONTEXT_ID_SIZE ? THREAD_IN_CONTEXT_ID : THREAD_UNTRACED;
    if (unit->registers[TRCCONFIGR] & (CONFIGR_VMID | CONFIGR_VMID_IS_CONTEXTIDR))
        return THREAD_IN_VMID;
    return unit->registers[TRCCONFIGR] & CONFIGR_CONTEXT_ID ? THREAD_IN_CONTEXT_ID : THREAD_UNTRACED;
}

bool evidence_shows_guests(const struct recording *recording, const struct unit *unit)
{
    return thread_source(recording, unit) == THREAD_IN_VMID;
}

static enum space space_of(const ocsd_pe_context *context)
{
    int level = context->el_valid ? context->exception_level : ocsd_EL1;
    enum security_state state = (enum security_state)context->security_level;
    if (level == ocsd_EL3 || state == SECURITY_ROOT)
        return state == SECURITY_ROOT ? SPACE_ROOT : SPACE_EL3;
    if (state == SECURITY_REALM)
        return level == ocsd_EL2 ? SPACE_EL2R : SPACE_EL1R;
    if (state == SECURITY_SECURE)
        return level == ocsd_EL2 ? SPACE_EL2S : SPACE_EL1S;
    return level == ocsd_EL2 ? SPACE_EL2N : SPACE_EL1N;
}

void evidence_init(struct tracker *tracker, struct job *job, const struct stream *stream,
                   const struct unit *unit, uint8_t id)
{
    const struct recording *recording = job->recording;
    tracker_init(
        tracker, job,
        &(struct trace_source){.stream = stream,
                               .context = source_context(stream, unit, id),
                               .clock = unit_is_timed(recording, unit) ? &recording->clock : NULL,
                               .awaits_context_id = thread_source(recording, unit) != THREAD_UNTRACED});
    if (recording->container == CONTAINER_DIRECTORY && unit->cpu != NO_CPU)
        tracker_set_fixed_space(tracker, unit->cpu * SPACE_COUNT);
}

void evidence_context(struct tracker *tracker, const struct unit *unit, const ocsd_pe_context *context)
{
    enum thread_source source = thread_source(tracker->job->recording, unit);
    if (source == THREAD_IN_VMID && context->vmid_valid)
        tracker_set_context_id(tracker, context->vmid);
    else if (source == THREAD_IN_CONTEXT_ID && context->ctxt_id_valid)
        tracker_set_context_id(tracker, context->context_id);
    else if (tracker
                 ->awaits_context_id) /* in a PID namespace the driver leaves it off, whatever perf asked */
        tracker_set_context_id(tracker, NO_CONTEXT_ID);
    /* A kernel at EL2 leaves EL1 to its guests. */
    if (source == THREAD_IN_VMID && context->el_valid)
        tracker_set_privilege(tracker, context->exception_level == ocsd_EL0   ? IN_USER_CODE
                                       : context->exception_level == ocsd_EL1 ? IN_GUEST_KERNEL
                                                                              : IN_HOST_KERNEL);
    if (unit->has_spaces)
        tracker_set_fixed_space(tracker, unit->cpu * SPACE_COUNT + (int32_t)space_of(context));
}

void evidence_packet_context(struct tracker *tracker, const struct unit *unit, const etmv4_context_t *context,
                             bool has_context_id, bool has_vmid)
{
    evidence_context(tracker, unit,
                     &(ocsd_pe_context){.security_level = context->NS ? ocsd_sec_nonsecure : ocsd_sec_secure,
                                        .exception_level = (ocsd_ex_level)context->EL,
                                        .el_valid = true,
                                        .context_id = context->ctxtID,
                                        .ctxt_id_valid = has_context_id,
                                        .vmid = context->VMID,
                                        .vmid_valid = has_vmid});
}
