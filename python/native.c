/* tracedump._native: libtracedump for Python, on the stable ABI. It hands out Arrow streams in capsules, and
 * folds their gaps and errors as the command line does. tracedump/__init__.py checks and orders the
 * arguments.
 *
 * A consumer calls a stream from any thread, and mostly without the GIL, so the callbacks take it themselves.
 */
#include "findings.h"

#include "base/os.h"

#include <tracedump/arrow.h>

#define READER_CAPSULE "tracedump.reader"
#define STREAM_CAPSULE "arrow_array_stream" /* Arrow's PyCapsule interface fixes this name */

static const double seconds_between_signal_checks = 0.05;

struct shared_reader {
    struct td_reader *reader;
    bool is_busy; /* a stream has it; guarded by the GIL */
};

/* One reading of the selection, from its start. */
struct pass {
    PyObject *reader_capsule, *report;
    struct shared_reader *shared;
    struct findings findings;
    bool owes_report;
    double next_signal_check;
};

static PyObject *raise_error(const struct td_error *error)
{
    static const char *const classes[] = {
        [TD_BAD_CALL] = "BadCall", [TD_BAD_INPUT] = "BadInput", [TD_IO_FAILED] = "ReadFailed"};
    if (error->status == TD_NO_MEMORY)
        return PyErr_NoMemory();
    const char *name = error->status < COUNT_OF(classes) ? classes[error->status] : "Error";
    PyObject *package = PyImport_ImportModule("tracedump");
    PyObject *class = package ? PyObject_GetAttrString(package, name) : NULL;
    PyObject *message = class ? text_object(error->message) : NULL;
    if (message)
        PyErr_SetObject(class, message);
    Py_XDECREF(message);
    Py_XDECREF(class);
    Py_XDECREF(package);
    return NULL;
}

/* Where a converted argument goes. It must not outlast the tuple that it was made from. */
struct conversion {
    struct arena *arena;
    void *result;
};

static void *allocate_for(PyObject *tuple, struct arena *arena, size_t item_size)
{
    Py_ssize_t count = PyTuple_Size(tuple);
    void *items = count < 0 ? NULL : arena_alloc(arena, ((size_t)count + 1) * item_size);
    if (count >= 0 && !items)
        PyErr_NoMemory();
    return items;
}

/* From None, or a tuple of bytes. */
static int to_list(PyObject *tuple, struct conversion *conversion)
{
    if (tuple == Py_None)
        return true;
    const char **list = allocate_for(tuple, conversion->arena, sizeof *list);
    for (Py_ssize_t i = 0; list && i < PyTuple_Size(tuple); i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "y", &list[i]))
            return false;
    *(const char *const **)conversion->result = list;
    return list != NULL;
}

/* From a tuple of pairs. */
static int to_set(PyObject *tuple, struct conversion *conversion)
{
    struct td_span *spans = allocate_for(tuple, conversion->arena, sizeof *spans);
    for (Py_ssize_t i = 0; spans && i < PyTuple_Size(tuple); i++) {
        unsigned long long first, last;
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "(KK)", &first, &last))
            return false;
        spans[i] = (struct td_span){first, last};
    }
    if (spans)
        *(struct td_set *)conversion->result = (struct td_set){spans, (size_t)PyTuple_Size(tuple)};
    return spans != NULL;
}

/* From None, or bytes. */
static int to_text(PyObject *object, const char **text)
{
    return object == Py_None || PyArg_Parse(object, "y", text);
}

#define LIST(member) to_list, (&(struct conversion){&arena, &(member)})
#define SET(member) to_set, (&(struct conversion){&arena, &(member)})
#define TEXT(member) to_text, &(member)

static void destroy_reader(PyObject *capsule)
{
    struct shared_reader *shared = PyCapsule_GetPointer(capsule, READER_CAPSULE);
    td_reader_close(shared->reader);
    free(shared);
}

static PyObject *wrap_reader(struct td_reader *reader)
{
    struct shared_reader *shared = calloc(1, sizeof *shared);
    PyObject *capsule = shared ? PyCapsule_New(shared, READER_CAPSULE, destroy_reader) : PyErr_NoMemory();
    if (shared && capsule) {
        shared->reader = reader;
    } else {
        td_reader_close(reader);
        free(shared);
    }
    return capsule;
}

static PyObject *open_reader(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct arena arena = {0};
    static const char *const keywords[] = {"`cpus`",
                                           "`cpu`",
                                           "`pids`",
                                           "`pid`",
                                           "`tids`",
                                           "`tid`",
                                           "`ids`",
                                           "`id`",
                                           "`times`",
                                           "`time`",
                                           "`offsets`",
                                           "`offset`",
                                           "into `td_reader_open_fd`",
                                           "first",
                                           NULL};
    struct td_open_options options = {.size = sizeof options, .wording = keywords};
    const char *path;
    PyObject *capsule = NULL;
    if (PyArg_ParseTuple(arguments, "yO&O&O&O&O&O&O&O&", &path, TEXT(options.raw_format),
                         LIST(options.settings), LIST(options.symdirs), LIST(options.images),
                         TEXT(options.symfs), TEXT(options.buildid_dir), TEXT(options.vmlinux),
                         TEXT(options.kallsyms))) {
        struct td_error error;
        PyThreadState *thread = PyEval_SaveThread();
        struct td_reader *reader = td_reader_open(path, &options, &error);
        PyEval_RestoreThread(thread);
        capsule = reader ? wrap_reader(reader) : raise_error(&error);
    }
    arena_free(&arena);
    return capsule;
}

static int raise_later(void *exception)
{
    PyErr_SetObject((PyObject *)Py_TYPE((PyObject *)exception), exception);
    Py_DECREF((PyObject *)exception);
    return -1;
}

/* A Python exception cannot pass through the consumer, which makes one of its own out of the message. Ctrl-C
 * and its like must end the program all the same, so they are raised again once Python runs. */
static void take_exception(struct td_error *error)
{
    PyObject *class, *exception, *traceback;
    PyErr_Fetch(&class, &exception, &traceback);
    PyErr_NormalizeException(&class, &exception, &traceback);
    PyObject *text = PyObject_Repr(exception);
    const char *message = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    snprintf(error->message, sizeof error->message, "%s", message ? message : "");
    PyErr_Clear();
    if (PyErr_GivenExceptionMatches(class, PyExc_Exception) || Py_AddPendingCall(raise_later, exception) != 0)
        Py_XDECREF(exception);
    Py_XDECREF(text);
    Py_XDECREF(class);
    Py_XDECREF(traceback);
}

static bool report(struct pass *pass, bool is_whole)
{
    pass->owes_report = false;
    PyObject *list = findings_list(&pass->findings, pass->shared->reader);
    PyObject *result = list ? PyObject_CallFunction(pass->report, "Oi", list, is_whole) : NULL;
    Py_XDECREF(list);
    Py_XDECREF(result);
    return result;
}

static bool watch(void *context, const struct td_batch *batch, struct td_error *error)
{
    struct pass *pass = context;
    pass->owes_report = true;
    if (batch && !findings_add(&pass->findings, batch)) {
        snprintf(error->message, sizeof error->message, "out of memory");
        return false;
    }
    /* pyarrow reads ahead on a thread of its own, and crashes if that is still running when the process ends.
     */
    if (!Py_IsInitialized())
        return false;
    /* Only a thread that Python started can be the one that handles signals. */
    if (batch && (os_seconds() < pass->next_signal_check || !PyGILState_GetThisThreadState()))
        return true;
    PyGILState_STATE state = PyGILState_Ensure();
    bool goes_on = batch ? PyErr_CheckSignals() == 0 : report(pass, true);
    if (!goes_on) {
        pass->owes_report = false;
        take_exception(error);
    }
    PyGILState_Release(state);
    pass->next_signal_check = os_seconds() + seconds_between_signal_checks;
    return goes_on;
}

/* A stream can be released while an exception is on its way, or after Python has ended. */
static void end_pass(void *context)
{
    struct pass *pass = context;
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        PyObject *class, *exception, *traceback;
        PyErr_Fetch(&class, &exception, &traceback);
        if (pass->owes_report && !report(pass, false))
            PyErr_WriteUnraisable(pass->report);
        pass->shared->is_busy = false;
        Py_DECREF(pass->report);
        Py_DECREF(pass->reader_capsule);
        PyErr_Restore(class, exception, traceback);
        PyGILState_Release(state);
    }
    findings_free(&pass->findings);
    free(pass);
}

static void destroy_stream(PyObject *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
    if (stream->release)
        stream->release(stream);
    free(stream);
}

/* None if the reader is busy. */
static PyObject *start_pass(PyObject *reader_capsule, PyObject *report_function,
                            const struct td_selection *selection, const char *const *columns)
{
    struct shared_reader *shared = PyCapsule_GetPointer(reader_capsule, READER_CAPSULE);
    if (!shared || shared->is_busy)
        return shared ? Py_NewRef(Py_None) : NULL;
    struct pass *pass = calloc(1, sizeof *pass);
    struct ArrowArrayStream *stream = calloc(1, sizeof *stream);
    if (!pass || !stream) {
        free(pass);
        free(stream);
        return PyErr_NoMemory();
    }
    shared->is_busy = true;
    *pass = (struct pass){Py_NewRef(reader_capsule), Py_NewRef(report_function), shared,
                          .findings = findings_start(shared->reader, selection),
                          .next_signal_check = os_seconds() + seconds_between_signal_checks};
    struct td_export_options options = {sizeof options, columns, pass, watch, end_pass};
    struct td_error error;
    PyThreadState *thread = PyEval_SaveThread();
    enum td_status status = td_reader_export(shared->reader, selection, &options, stream, &error);
    PyEval_RestoreThread(thread);
    PyObject *capsule =
        status == TD_OK ? PyCapsule_New(stream, STREAM_CAPSULE, destroy_stream) : raise_error(&error);
    if (capsule)
        return capsule;
    if (status == TD_OK)
        stream->release(stream);
    else
        end_pass(pass);
    free(stream);
    return NULL;
}

static PyObject *export_stream(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct arena arena = {0};
    struct td_selection selection = {.size = sizeof selection};
    const char *const *columns = NULL;
    unsigned long long tail, depth;
    PyObject *reader, *report_function, *capsule = NULL;
    if (PyArg_ParseTuple(arguments, "OOO&IIO&O&O&O&O&O&KO&KO&", &reader, &report_function, LIST(columns),
                         &selection.levels, &selection.flags, SET(selection.cpus), SET(selection.pids),
                         SET(selection.tids), SET(selection.ids), SET(selection.times),
                         SET(selection.offsets), &tail, LIST(selection.where), &depth,
                         TEXT(selection.under))) {
        selection.tail = tail;
        selection.depth = depth;
        capsule = start_pass(reader, report_function, &selection, columns);
    }
    arena_free(&arena);
    return capsule;
}

static PyObject *drain(PyObject *module, PyObject *capsule)
{
    (void)module;
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
    if (!stream)
        return NULL;
    struct ArrowArray array;
    PyThreadState *thread = PyEval_SaveThread();
    int code;
    while (!(code = stream->get_next(stream, &array)) && array.release)
        array.release(&array);
    PyEval_RestoreThread(thread);
    if (!code)
        return Py_NewRef(Py_None);
    if (code == ECANCELED && Py_MakePendingCalls() != 0)
        return NULL;
    struct td_error error = {.status = code == EIO      ? TD_IO_FAILED
                                       : code == ENOMEM ? TD_NO_MEMORY
                                       : code == EINVAL ? TD_BAD_INPUT
                                                        : TD_STOPPED};
    snprintf(error.message, sizeof error.message, "%s", stream->get_last_error(stream));
    return raise_error(&error);
}

static PyObject *describe(PyObject *module, PyObject *capsule)
{
    (void)module;
    const struct shared_reader *shared = PyCapsule_GetPointer(capsule, READER_CAPSULE);
    PyObject *streams = shared ? PyList_New(0) : NULL;
    const struct td_stream *stream;
    for (size_t i = 0; streams && (stream = td_reader_stream(shared->reader, i)); i++) {
        const struct td_context *owner = &stream->context;
        append_or_clear(&streams, Py_BuildValue("NNNKN", text_object(stream->name),
                                                number_if(owner->known & TD_KNOWN_CPU, (uint32_t)owner->cpu),
                                                number_if(owner->known & TD_KNOWN_TID, (uint32_t)owner->tid),
                                                (unsigned long long)stream->bytes,
                                                number_if(stream->period, stream->period)));
    }
    struct td_format format;
    return streams ? Py_BuildValue("zNK", td_reader_format(shared->reader, &format) ? format.name : NULL,
                                   streams, (unsigned long long)td_reader_lost_records(shared->reader))
                   : NULL;
}

static int add_constants(PyObject *module)
{
    PyObject *levels = PyList_New(0);
    for (uint32_t level = 1; levels && td_level_name(level); level <<= 1)
        append_or_clear(&levels, text_object(td_level_name(level)));
    bool failed = PyModule_AddObjectRef(module, "LEVELS", levels) ||
                  PyModule_AddStringConstant(module, "VERSION", td_version());
    Py_XDECREF(levels);
#define ADD_FLAG(name) PyModule_AddIntConstant(module, #name, TD_SELECT_##name)
    return -(failed || ADD_FLAG(NO_PADDING) || ADD_FLAG(NO_TIMING) || ADD_FLAG(SOURCE_LINES) ||
             ADD_FLAG(OUTERMOST_LINE) || ADD_FLAG(SUMS) || ADD_FLAG(TIME_ORDER));
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    static PyMethodDef functions[] = {{"open", open_reader, METH_VARARGS, NULL},
                                      {"export", export_stream, METH_VARARGS, NULL},
                                      {"drain", drain, METH_O, NULL},
                                      {"describe", describe, METH_O, NULL},
                                      {NULL, NULL, 0, NULL}};
    static PyModuleDef_Slot slots[] = {{Py_mod_exec, add_constants}, {0, NULL}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tracedump._native", .m_methods = functions,
                                     .m_slots = slots};
    return PyModuleDef_Init(&definition);
}
