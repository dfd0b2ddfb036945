/* What a reading found to be lost, damaged or doubtful, for tracedump.Problem. */
#ifndef PYTHON_FINDINGS_H
#define PYTHON_FINDINGS_H

#define Py_LIMITED_API 0x030a0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "absences.h"
#include "assumed.h"

struct findings {
    struct problems problems;
    bool traces_flow, needs_binaries;
    struct assumed_flow assumed;
};

/* These three need no GIL. Adding is false when memory runs out. */
struct findings findings_start(const struct td_reader *reader, const struct td_selection *selection);
bool findings_add(struct findings *findings, const struct td_batch *batch);
void findings_free(struct findings *findings);

/* A list with the arguments of each Problem. Nothing can be added after. */
PyObject *findings_list(struct findings *findings, const struct td_reader *reader);

/* None for NULL. A byte that is not UTF-8 becomes \xNN, as in a column. */
PyObject *text_object(const char *text);
PyObject *number_if(bool is_known, uint64_t number);

/* Takes over the reference to `item`, which may be NULL. On any failure the list goes, and becomes NULL. */
void append_or_clear(PyObject **list, PyObject *item);

#endif
