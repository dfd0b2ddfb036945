/* Running the parts of a task. */
#include "core/items/brief_header.h"
#include "core/items/brief_overview.h"
#include "core/items/overview.h"
#include "core/items/record_items.h"
#include "core/job/job_private.h"
#include "core/scheduler/planner.h"
#include "core/scheduler/tail.h"

static void emit_preface(struct job *job)
{
    bool is_brief = job->selection->asked.flags & TD_SELECT_BRIEF;
    if (job->levels & TD_LEVEL_OVERVIEW)
        (is_brief ? emit_brief_trace : emit_file_overview)(job);
    if (job->levels & TD_LEVEL_HEADER)
        (is_brief ? emit_brief_header : emit_header)(job, job->core->view->header);
    if (job->levels & TD_LEVEL_OVERVIEW)
        (is_brief ? emit_brief_file : emit_stream_overview)(job);
    if (job->levels & TD_LEVEL_OVERVIEW && !(job->levels & TD_LEVEL_PERF_RECORD))
        emit_hint(job);
    ARRAY_EACH (note, job->recording->notes)
        if (!note->sections_before)
            emit_note(job, note);
    if (job->selection->refusal.message)
        emit_note(job, &job->selection->refusal);
    const struct resumption *resumption = job->core->view->resumption;
    if (resumption)
        ARRAY_EACH (late, resumption->late_marks)
            emit_mark(job, late->stream, &late->mark);
}

void task_execute(struct job *job, const struct task *task)
{
    for (const struct task_part *part = task->parts; part < task->parts + task->part_count && !job->stopped;
         part++) {
        switch (part->type) {
        case PART_PREFACE:
            emit_preface(job);
            break;
        case PART_NOTE:
            emit_note(job, part->note);
            break;
        case PART_RECORDS:
            emit_records(job, part->section, part->piece.begin, part->piece.end);
            break;
        case PART_PIECE:
            job_decode_piece(job, &part->piece);
            break;
        case PART_TAIL:
            emit_tail(job, part->piece.stream);
            break;
        }
    }
    job_flush(job);
}
