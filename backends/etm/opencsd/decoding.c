#include "backends/etm/opencsd/decoding.h"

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

static void set_thread(struct decoding *decoding, struct witness *witness, int32_t pid, int32_t tid)
{
    witness->context.pid = witness->moment.pid = pid;
    witness->context.tid = tid;
    witness->context.known &= ~(uint32_t)(TD_KNOWN_PID | TD_KNOWN_TID);
    witness->context.known |= (pid != NO_THREAD ? TD_KNOWN_PID : 0) | (tid != NO_THREAD ? TD_KNOWN_TID : 0);
    decoding->shown = NULL;
}

static int32_t process_of(const struct decoding *decoding, int32_t tid, uint64_t time)
{
    const struct td_context *stream = &decoding->piece->stream->info.context;
    int32_t pid = decoding->job->places ? places_thread(decoding->job->places, tid, time)->pid : NO_THREAD;
    /* In a PID namespace the hardware's number for a buffer's thread is not the one in the records. */
    return pid == NO_THREAD && (stream->known & TD_KNOWN_PID) ? stream->pid : pid;
}

static void take_thread_on_cpu(struct decoding *decoding, struct witness *witness, const struct unit *unit)
{
    struct job *job = decoding->job;
    if (!job->places || job->recording->container != CONTAINER_PERF ||
        (decoding->piece->stream->info.context.known & TD_KNOWN_TID))
        return;
    const struct buffer *buffer = stream_buffer_at(decoding->piece->stream, decoding->piece->run->begin);
    struct moment moment = witness->moment;
    struct thread_interval thread = *places_thread_on_cpu(job->places, unit->cpu, &moment);
    if (!thread.record_type && thread.until == NO_TIME) {
        thread.tid = buffer->tid > 0 ? buffer->tid : NO_THREAD;
        thread.pid = buffer->tid > 0 ? places_thread(job->places, buffer->tid, moment.time)->pid
                                     : places_threads(job->places)->only_process;
    } else if (thread.tid == NO_THREAD && !(witness->context.known & TD_KNOWN_TIME) && thread.from) {
        /* A run's AUX record can come just after the switch that ended it. */
        moment.time = thread.from - 1;
        thread = *places_thread_on_cpu(job->places, unit->cpu, &moment);
    }
    set_thread(decoding, witness, thread.pid, thread.tid);
}

void witness_reset(struct decoding *decoding, struct witness *witness, const struct unit *unit, uint8_t id)
{
    bool in_snapshot = decoding->job->recording->container == CONTAINER_DIRECTORY && unit->cpu != NO_CPU;
    witness->context = source_context(decoding->piece->stream, unit, id);
    /* Until a timestamp says better, the mappings are those that stood when the run ended. */
    witness->moment =
        moment_at(in_snapshot ? unit->cpu * SPACE_COUNT : NO_THREAD, decoding->piece->run->time);
    decoding->shown = NULL;
    int32_t tid = witness->context.tid;
    if (witness->context.known & TD_KNOWN_TID)
        set_thread(decoding, witness, process_of(decoding, tid, witness->moment.time), tid);
    else if (thread_source(decoding->job->recording, unit) == THREAD_UNTRACED)
        take_thread_on_cpu(decoding, witness, unit);
}

void witness_context(struct decoding *decoding, struct witness *witness, const struct unit *unit,
                     const uint32_t *context_id, const uint32_t *vmid)
{
    enum thread_source source = thread_source(decoding->job->recording, unit);
    const uint32_t *value = source == THREAD_IN_VMID         ? vmid
                            : source == THREAD_IN_CONTEXT_ID ? context_id
                                                             : NULL;
    if (!value && !(witness->context.known & TD_KNOWN_TID))
        take_thread_on_cpu(decoding, witness, unit);
    /* A kernel without PID_IN_CONTEXTIDR leaves the register at zero. */
    if (!value || (*value == 0 && (decoding->piece->stream->info.context.known & TD_KNOWN_TID)))
        return;
    int32_t tid = *value <= INT32_MAX ? (int32_t)*value : NO_THREAD;
    set_thread(decoding, witness, process_of(decoding, tid, witness->moment.time), tid);
}

bool witness_timestamp(struct decoding *decoding, struct witness *witness, const struct unit *unit,
                       uint64_t timestamp)
{
    const struct recording *recording = decoding->job->recording;
    /* Zero is what a unit gives when its counter is not running. */
    if (!timestamp || !unit_is_timed(recording, unit))
        return false;
    witness->context.time = witness->moment.time = clock_nanoseconds(&recording->clock, timestamp);
    witness->context.known |= TD_KNOWN_TIME;
    decoding->shown = NULL;
    if (thread_source(recording, unit) == THREAD_UNTRACED)
        take_thread_on_cpu(decoding, witness, unit);
    return true;
}

void report_unsynced(struct decoding *decoding, const struct td_context *context, uint64_t position,
                     uint64_t first, uint64_t size)
{
    const struct piece *piece = decoding->piece;
    if (!size || position < piece->start || position >= piece->end)
        return;
    show_context(decoding->job, context);
    decoding->shown = NULL;
    emit_unsynced(decoding->job, max_u64(first, piece->start), size);
}

void report_ownerless(struct decoding *decoding, uint64_t position)
{
    report_unsynced(decoding, &decoding->piece->stream->info.context, position, decoding->ownerless_offset,
                    decoding->ownerless);
    decoding->ownerless = 0;
}
