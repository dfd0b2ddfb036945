#include "findings.h"

#include <inttypes.h>

struct findings findings_start(const struct td_reader *reader, const struct td_selection *selection)
{
    struct td_format format;
    td_reader_format(reader, &format);
    return (struct findings){.traces_flow = format.levels & TD_LEVEL_INSN,
                             .needs_binaries = conditions_need_binaries(selection->where)};
}

bool findings_add(struct findings *findings, const struct td_batch *batch)
{
    if (findings->traces_flow)
        assumed_add(&findings->assumed, batch);
    return problems_add(&findings->problems, batch);
}

void findings_free(struct findings *findings)
{
    problems_free(&findings->problems);
}

PyObject *text_object(const char *text)
{
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace")
                : Py_NewRef(Py_None);
}

PyObject *number_if(bool is_known, uint64_t number)
{
    return is_known ? PyLong_FromUnsignedLongLong(number) : Py_NewRef(Py_None);
}

void append_or_clear(PyObject **list, PyObject *item)
{
    if (*list && (!item || PyList_Append(*list, item) != 0))
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *problem_arguments(const struct problem *problem, const struct td_reader *reader)
{
    bool in_stream = problem->context.known & TD_KNOWN_STREAM;
    const char *advice =
        problem->is_gap ? td_reader_gap_advice(reader, (enum td_gap)problem->cause) : problem->advice;
    return Py_BuildValue("ssNNNKNNNNN", problem->is_gap ? "gap" : "error", problem->cause_name,
                         text_object(problem->message), text_object(problem->detail), text_object(advice),
                         (unsigned long long)problem->count, number_if(problem->sized_count, problem->bytes),
                         number_if(in_stream, problem->context.stream), number_if(in_stream, problem->offset),
                         number_if(problem->file_offset != TD_NO_OFFSET, problem->file_offset),
                         number_if(problem->has_address, problem->address));
}

static void add_note(PyObject **list, const char *cause, const char *message)
{
    if (*list)
        append_or_clear(list, Py_BuildValue("ssN", "note", cause, text_object(message)));
}

PyObject *findings_list(struct findings *findings, const struct td_reader *reader)
{
    PyObject *list = PyList_New(0);
    struct td_absence absence;
    for (size_t position = 0;
         absences_next(reader, &findings->problems, findings->needs_binaries, &position, &absence);)
        add_note(&list, "no-symbols", absence.message);
    for (size_t i = 0; td_reader_warning(reader, i); i++)
        add_note(&list, "unreadable", td_reader_warning(reader, i));
    struct line line = {.size = 0};
    assumed_describe(&findings->assumed, &line);
    if (line.size)
        add_note(&list, "assumed", line.text);
    uint64_t lost = td_reader_lost_records(reader);
    if (lost) {
        line.size = 0;
        line_append(&line, LOST_RECORDS_COMPLAINT, lost, plural(lost));
        add_note(&list, "lost-records", line.text);
    }
    problems_sort(&findings->problems);
    TABLE_EACH (const struct problem, problem, findings->problems.table)
        if (list)
            append_or_clear(&list, problem_arguments(problem, reader));
    return list;
}
