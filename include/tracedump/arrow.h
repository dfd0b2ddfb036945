/* Items as columns, through Apache Arrow's C stream interface. It needs no Arrow library on this side. */
#ifndef TRACEDUMP_ARROW_H
#define TRACEDUMP_ARROW_H

#include <tracedump/tracedump.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Arrow's specification fixes these structs, and the guards by which any two headers can both have them. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

struct td_export_options {
    size_t size;
    /* Field names, ending in NULL; NULL takes all that the levels have. Gaps and errors are rows too if
     * `cause` or `message` is named. Without a `watch` those two are always added, so that no loss is silent.
     */
    const char *const *columns;
    void *context;
    /* Sees every batch of items, gaps and errors included, and NULL after the last. To make the stream fail,
     * it returns false, and may put a message in `error`. */
    bool (*watch)(void *context, const struct td_batch *batch, struct td_error *error);
    void (*release)(void *context); /* called when the stream is released: a place to close the reader */
};

/* Selects, as td_reader_select does, and fills in a stream that has a row for each item. The reader must stay
 * open, and otherwise unread, until the stream is released. Schemas and arrays can outlive both, and any
 * thread can release them. `options` may be NULL. After a failure, neither of its functions is ever called.
 *
 * Errors: those of td_reader_select. TD_BAD_CALL also for a wrong size, an unknown column, and for
 * TD_SELECT_SUMS with any level but `sample`. The stream's get_next gives EIO, ENOMEM, EINVAL for input past
 * a limit, or ECANCELED if `watch` stopped it. */
TD_API enum td_status td_reader_export(struct td_reader *reader, const struct td_selection *selection,
                                       const struct td_export_options *options,
                                       struct ArrowArrayStream *stream, struct td_error *error);

#ifdef __cplusplus
}
#endif
#endif
