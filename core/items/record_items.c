#include "core/items/record_items.h"

#include "core/perf/sample.h"

/* The recorder makes up records for what ran before it started, and leaves their time and CPU at zero. */
static bool is_made_up(const struct record *record)
{
    const uint64_t types = BIT(RECORD_MMAP) | BIT(RECORD_MMAP2) | BIT(RECORD_COMM) | BIT(RECORD_FORK) |
                           BIT(RECORD_NAMESPACES) | BIT(RECORD_CGROUP) | BIT(RECORD_KSYMBOL) |
                           BIT(RECORD_BPF_EVENT);
    return record->type < RECORD_KERNEL_END && (types & BIT(record->type)) && record->context.time == 0 &&
           record->context.cpu == 0;
}

static bool emit_record(void *context, const struct record *record)
{
    struct job *job = context;
    const struct record_form *form = record_form_of(record_borrows_type(record) ? 0 : record->type);
    struct filler filler = filler_emit(job, &form->kind, &record->context);
    filler.misc = record->misc;
    fill_number(&filler, record->file_offset);
    fill_number(&filler, record->size);
    fill_number(&filler, record->misc);
    if (record->event && job->recording->perf.events.count > 1)
        item_set(filler.item, FIELD_EVENT, (uint64_t)(record->event - job->recording->perf.events.items));
    filler.field = RECORD_FIELDS;

    struct cursor body = record->body;
    fill_layout(&filler, &body, form->layout);
    if (form->fill_rest)
        form->fill_rest(&filler, &body, record);
    if (is_made_up(record))
        filler.context->known &= ~(uint32_t)((filler.context->time ? 0 : TD_KNOWN_TIME) | TD_KNOWN_CPU);
    if (UNLIKELY(body.overrun)) {
        struct td_item *error = emit_error(job, 0, TD_CAUSE_DAMAGED,
                                           record->type == RECORD_SAMPLE && !record->event
                                               ? "a sample belongs to no known event"
                                               : "a record is too short for its fields",
                                           NULL);
        item_set(error, TD_ERROR_FILE_OFFSET, record->file_offset);
    }
    return !job->stopped;
}

void emit_records(struct job *job, const struct section *section, uint64_t begin, uint64_t end)
{
    if (!records_walk(job->recording, &job->records, section, begin, end, emit_record, job) && !job->stopped)
        job_fail(job, TD_IO_FAILED, READ_FAILED);
}
