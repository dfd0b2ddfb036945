/* libtracedump: open a recording, choose what to see, then pull batches or run a sink.
 *
 * The library never prints or exits. One thread uses a reader at a time; readers share nothing but a
 * td_file_index that they were given.
 *
 * A function that can fail lists its errors. One that lists none cannot fail, whatever the recording holds,
 * with one exception. Those that ask about a td_image load it on first use, and if memory runs out then, they
 * answer as if the binary were missing, and the reader's next batch fails with TD_NO_MEMORY.
 *
 * Structs can grow. One that the caller fills starts with its size: zero it, then set `size` to sizeof. One
 * that the library fills for the caller is passed through a macro, which adds its size. */
#ifndef TRACEDUMP_H
#define TRACEDUMP_H

#include <tracedump/item.h>
#include <tracedump/shared.h>

#ifdef __cplusplus
extern "C" {
#endif

enum td_status {
    TD_OK,
    TD_BAD_CALL,  /* the options make no sense, at all or for this recording */
    TD_BAD_INPUT, /* not a recording, or past a limit */
    TD_IO_FAILED,
    TD_NO_MEMORY,
    TD_STOPPED, /* a callback returned false */
};

#define TD_NO_OFFSET UINT64_MAX

/* Why a call failed. Damage that reading can get past comes as error items instead. A caller that needs no
 * reason passes NULL. This struct never grows. */
struct td_error {
    enum td_status status;
    uint64_t offset; /* in the file, or TD_NO_OFFSET */
    char message[512];
};

struct td_format {
    const char *name;         /* "spe" */
    const char *title;        /* "Arm SPE" */
    uint32_t levels;          /* what the format has */
    uint32_t library_levels;  /* those that need `library` */
    const char *library;      /* NULL if the decoder is native */
    char library_version[32]; /* empty if this build lacks it */
};

TD_API const char *td_version(void);

/* Describes the index-th trace format. False past the last. */
TD_API bool td_format_get_sized(size_t index, struct td_format *format, size_t size);
#define td_format_get(index, format) td_format_get_sized(index, format, sizeof(struct td_format))

/* The index-th kind of the named format, or of those that all share if `format` is NULL. NULL past the
 * last. Header items have kinds of their own, made from the file, which are not listed. */
TD_API const struct td_kind *td_kind_get(const char *format, size_t index);

/* The version of the disassembler, or NULL if this build has none. */
TD_API const char *td_disassembler_version(void);

struct td_file_index;

enum td_open_flags {
    /* Reads a pipe that holds a pipe-mode perf.data as it arrives, and keeps only what is still to be given.
     * Opening then waits just for the recording's header. Perf records, raw bytes and packets come as soon as
     * no later record can change them, and can be read only once. Any other selection waits for the pipe's
     * end. What the reader says of streams, settings and advice holds for what has arrived, and lasts until
     * the next call that selects or reads. A sink's workers are closed and opened again whenever more has
     * arrived, and it is told no progress. It makes no difference to any other input. */
    TD_OPEN_LIVE = 1 << 0,
};

/* Lists end in NULL, and may be NULL. The reader copies what it needs. */
struct td_open_options {
    size_t size;
    const char *raw_format;      /* the input is bare trace of this format; "" recognises SPE and PT */
    const char *const *settings; /* "KEY=VALUE" */
    const char *const *symdirs;
    const char *const *images; /* "FILE" or "FILE@ADDRESS" */
    const char *symfs;
    const char *buildid_dir; /* default: ~/.debug */
    const char *vmlinux;
    const char *kallsyms;
    struct td_file_index *file_index; /* if set, it takes the place of `symdirs` */
    /* Messages and advice name the members of these structs, as in "give its directory with `symdirs`". This
     * list has pairs: some of those words, and what to say instead. Where two could match, the earlier does.
     */
    const char *const *wording;
    uint64_t flags; /* td_open_flags */
};

/* A reader lists the files under `symdirs`, and unpacks archives, when it first looks for a binary. Readers
 * that are given one index, made from their options, do that once between them, on any threads. Free it after
 * they have closed.
 * Errors: NULL if memory runs out or the options' size is wrong. */
TD_API struct td_file_index *td_file_index_create(const struct td_open_options *options);
TD_API void td_file_index_free(struct td_file_index *index);

struct td_reader;

/* `options` may be NULL. A descriptor stays the caller's; memory must last until the reader closes.
 * Errors, with NULL: TD_BAD_CALL for wrong options or settings, or a negative descriptor; TD_BAD_INPUT if it
 * is no recording, or past a limit; TD_IO_FAILED if it cannot be read or unpacked; TD_NO_MEMORY. */
TD_API struct td_reader *td_reader_open(const char *path, const struct td_open_options *options,
                                        struct td_error *error);
TD_API struct td_reader *td_reader_open_fd(int fd, const struct td_open_options *options,
                                           struct td_error *error);
TD_API struct td_reader *td_reader_open_memory(const void *data, size_t size,
                                               const struct td_open_options *options, struct td_error *error);

/* `reader` may be NULL. */
TD_API void td_reader_close(struct td_reader *reader);

/* False if the recording holds no trace of a known format. */
TD_API bool td_reader_format_sized(const struct td_reader *reader, struct td_format *format, size_t size);
#define td_reader_format(reader, format) td_reader_format_sized(reader, format, sizeof(struct td_format))

/* The trace of one CPU or thread: its buffers, joined. */
struct td_stream {
    const char *name;          /* "cpu3"; safe as part of a file name */
    struct td_context context; /* its index, and its CPU or thread */
    uint64_t bytes;
    uint64_t buffer_count;
    uint64_t announced_bytes; /* what the kernel says that it wrote */
    bool cut_short;           /* the file ends inside one of its buffers */
    uint64_t period; /* operations from one sample to the next; 0 for traced flow, or if not stated */
};

struct td_setting {
    const char *key;
    int32_t cpu;      /* -1: for the whole recording */
    const char *text; /* NULL if the value is a number */
    uint64_t number;
};

/* Each returns NULL past the last. */
TD_API const struct td_stream *td_reader_stream(const struct td_reader *reader, size_t index);
TD_API const struct td_setting *td_reader_setting(const struct td_reader *reader, size_t index);

/* Something that the recorder was told to leave out of the trace. */
struct td_filter {
    const char *name; /* an option of the trace event, such as "min_latency", or "address" */
    const char *value;
};

/* NULL past the last. */
TD_API const struct td_filter *td_reader_filter(const struct td_reader *reader, size_t index);

/* How many perf records were dropped while recording. Mappings and context switches may be among them. */
TD_API uint64_t td_reader_lost_records(const struct td_reader *reader);

enum td_recorder {
    TD_RECORDER_NONE, /* bare trace, or a snapshot directory */
    TD_RECORDER_PERF,
    TD_RECORDER_SIMPLEPERF,
    TD_RECORDER_HIPERF,
};

TD_API enum td_recorder td_reader_recorder(const struct td_reader *reader);

/* What a recording can lack, besides what its gaps stand for. */
enum td_lack {
    TD_LACK_TRACE,       /* nothing was traced */
    TD_LACK_SAVED_TRACE, /* the kernel wrote trace, and none is in the file */
    TD_LACK_SYNC,
    TD_LACK_RECORDS, /* see td_reader_lost_records */
    TD_LACK_THREAD,
    TD_LACK_BINARY,
    TD_LACK_TIME,
    TD_LACK_COUNT,
};

/* What to do about a gap or a lack, in the terms of this recording's recorder and options. NULL if there is
 * nothing to do. It lasts until the reader closes. */
TD_API const char *td_reader_gap_advice(const struct td_reader *reader, enum td_gap gap);
TD_API const char *td_reader_lack_advice(const struct td_reader *reader, enum td_lack lack);

/* Errors, with false: TD_BAD_CALL if the way in which it was recorded, or a missing setting, rules out the
 * levels. */
TD_API bool td_reader_can_decode(const struct td_reader *reader, uint32_t levels, struct td_error *reason);

/* The file that stands for a binary, or NULL if none was found. */
TD_API const char *td_image_path(const struct td_image *image);

/* The same for people. What was unpacked has a temporary path, and an origin such as "a.apk!/lib/liba.so". */
TD_API const char *td_image_origin(const struct td_image *image);

/* Turns a `dso_offset` into the address that the binary was linked at. False without the binary. A
 * kernel module is not linked: it has addresses only in its .text section, counted from that section's start.
 */
TD_API bool td_image_address(const struct td_image *image, uint64_t dso_offset, uint64_t *address);

/* Turns a `dso_offset` into an offset in the binary's file. The two differ for the kernel and its modules,
 * and then it is false without the file. */
TD_API bool td_image_file_offset(const struct td_image *image, uint64_t dso_offset, uint64_t *file_offset);

/* Copies a binary's code from a `dso_offset` on, without what the running system changed in it. Returns how
 * many bytes were there: 0 without the binary. Each call opens the file, so read much at a time.
 * Errors: a file that can no longer be read gives fewer bytes. */
TD_API size_t td_image_read(const struct td_image *image, uint64_t dso_offset, void *code, size_t size);

/* A binary in which symbols were looked for, with no file and no other source of them. */
struct td_absence {
    const struct td_image *image;
    const char *message; /* as in the error that traced flow gives for it */
    bool has_namesake;   /* a file was passed over, such as for its build-id; the message names it */
};

/* Steps through those met so far, with a `position` that starts at 0. False past the last. */
TD_API bool td_reader_next_absence_sized(const struct td_reader *reader, size_t *position,
                                         struct td_absence *absence, size_t size);
#define td_reader_next_absence(reader, position, absence)                                                    \
    td_reader_next_absence_sized(reader, position, absence, sizeof(struct td_absence))

/* Says why names are missing: an archive, a symbol list or debug information was there but could not be read,
 * or allowed two answers. These are the ones met so far; NULL past the last. */
TD_API const char *td_reader_warning(const struct td_reader *reader, size_t index);

/* Both ends are included. */
struct td_span {
    uint64_t first, last;
};

/* An empty set leaves nothing out. */
struct td_set {
    const struct td_span *spans;
    size_t count;
};

enum td_select_flags {
    TD_SELECT_NO_PADDING = 1 << 0,
    TD_SELECT_NO_TIMING = 1 << 1,
    TD_SELECT_SOURCE_LINES = 1 << 2,
    TD_SELECT_SAMPLE_EACH_INSN = 1 << 3, /* else a traced block gives one sample for each symbol */
    TD_SELECT_NO_SUBSET =
        1 << 4, /* levels that the way it was recorded rules out fail the call; else they are an error item */
    TD_SELECT_BRIEF = 1 << 5, /* for people: the overview and header are folded, partly into lines of text */
    /* Traced flow comes as counts, at the `range`, `branch` and `sample` levels: most of it as one item for
     * each block or branch, with td_context_times, and with no stream, thread or time. A sample's weight
     * already includes that number. The same place can come in several items, which the caller adds up. Flow
     * is also given unsummed where it resumes after a gap or an error, and at least once in each 256th of a
     * stream. Sampled flow is never summed, and nothing is with `insn` or `tail`. */
    TD_SELECT_SUMS = 1 << 6,
    /* Sums keep their stream, CPU, ID, thread and first time, which is slower. If `packet` is selected beside
     * the flow, a row of packets may then come as a sum for each kind too. Those have no fields, and the
     * first of them has the bytes of the whole row. */
    TD_SELECT_SUM_BY_THREAD = 1 << 7,
    /* These two go with TD_SELECT_SOURCE_LINES. */
    TD_SELECT_NO_INLINE_FRAMES = 1 << 8,  /* leaves out `inlined`, which takes the longest to work out */
    TD_SELECT_OUTERMOST_LINE = 1 << 9,    /* inlined code has the `source` and `file` of its outermost call */
    TD_SELECT_SAMPLE_VARIABLES = 1 << 10, /* a `sample` has the td_variable_field fields, as a record does */
    /* Merges all streams by `time` or, without that, by `ticks`. Trace that has neither is refused, unless it
     * comes from one source, as are the raw level and perf records. `tail` then counts from the end of the
     * whole, there are no sums, and buffers have no headings. */
    TD_SELECT_TIME_ORDER = 1 << 11,
    /* td_reader_next also gives an empty batch now and then, so that a caller can stop a long search for the
     * few items that meet its conditions. */
    TD_SELECT_EMPTY_BATCHES = 1 << 12,
};

/* Quicker ways to the same output. To check a doubtful result, turn them off. */
enum td_fast_path {
    TD_FAST_PACKETS = 1 << 0, /* the commonest packets skip the vendor library; SPE reuses record layouts */
    TD_FAST_PATHS = 1 << 1,   /* paths through the code are remembered, and not walked again */
};

struct td_selection {
    size_t size;
    uint32_t levels;    /* td_level bits */
    uint32_t flags;     /* td_select_flags */
    const char *format; /* any other format is an error item; NULL takes what the file holds */
    struct td_set cpus, pids, tids, ids, times, offsets; /* times and offsets: one span at most */
    uint64_t tail;                                       /* only the last so many items of each stream */
    uint64_t piece_size;     /* bytes of trace that a thread decodes at a time; 0 lets the library choose */
    uint32_t fast_paths_off; /* td_fast_path bits. Neither this nor `piece_size` changes the output */
    /* Conditions that an item must all meet, each "FIELD OP VALUE", such as "op=LD" or "total_lat>=100". The
     * list ends in NULL, may be NULL, and is copied. OP is =, !=, <, <=, >, >=, or ~ for a POSIX extended
     * regular expression. "A,B" is either, and on a list = means "has". An item that lacks the field meets no
     * condition on it but FIELD=[unknown]. Gaps, errors and headings are never left out. A field that is
     * worked out only on request is turned on by being named. Sums hold just the flow that meets the
     * conditions. */
    const char *const *where;
    uint64_t depth; /* calls are shown this many levels deep, and backtraces have so many frames; 0 for any */
    const char *under; /* if not NULL, only the calls of the function with this name and those below them */
};

/* Chooses what the calls below deliver, and goes back to the start. After a failure nothing is selected.
 * Errors: TD_BAD_CALL for a size, format, level, slice, order or condition that is wrong or cannot apply, or
 * an image or symbol list of the options that cannot be used, or live input that has been read from;
 * TD_IO_FAILED if the file cannot be read, a temporary one written or the disassembler loaded; TD_NO_MEMORY;
 * for live input, those of opening. */
TD_API enum td_status td_reader_select(struct td_reader *reader, const struct td_selection *selection,
                                       struct td_error *error);

/* Whether the selection takes in any of a stream. */
TD_API bool td_reader_selects(const struct td_reader *reader, const struct td_stream *stream);

/* The next batch, valid until the next call. NULL at the end, where error->status is TD_OK.
 * Errors, with NULL: TD_BAD_CALL if nothing is selected; TD_IO_FAILED; TD_NO_MEMORY; for live input, those of
 * opening and selecting. */
TD_API const struct td_batch *td_reader_next(struct td_reader *reader, struct td_error *error);

/* Where a sink's worker puts bytes that must come out in file order. Append at `next`, up to `limit`. */
struct td_output {
    char *next, *limit;
};

enum { TD_OUTPUT_MAX_RESERVE = 64 * 1024 };

/* Makes room for TD_OUTPUT_MAX_RESERVE bytes. It may wait for earlier work to be written. */
TD_API void td_output_refill(struct td_output *output);

/* Only `consume` runs on several threads at once, each with a worker of its own. Only it is required; with
 * no `worker_open`, its worker is `context`. Returning false or NULL stops the run. */
struct td_sink {
    size_t size;
    void *context;
    void *(*worker_open)(void *context);
    bool (*consume)(void *worker, const struct td_batch *batch, struct td_output *output);
    void (*worker_close)(void *context, void *worker); /* the place to merge counts */
    bool (*write)(void *context, const char *data, size_t size);
    void (*progress)(void *context, uint64_t done, uint64_t total);
};

/* Runs the selection through a sink on `threads` threads; 0 is one for each core.
 * Errors: TD_BAD_CALL if nothing is selected, the sink lacks its size or `consume`, or live input has been
 * read from; TD_STOPPED if `worker_open` gave NULL, or `consume` or `write` false; TD_IO_FAILED;
 * TD_NO_MEMORY; for live input, those of opening and selecting. */
TD_API enum td_status td_reader_run(struct td_reader *reader, const struct td_sink *sink, unsigned threads,
                                    struct td_error *error);

/* Receives files one after another. Names are the library's own and hold no directory. */
struct td_file_sink {
    size_t size;
    void *context;
    bool (*begin)(void *context, const char *name);
    bool (*write)(void *context, const char *data, size_t size);
    /* May be NULL. Before any file, it gets the errors that need no decoding to find: damage to the
     * recording, or that no trace is selected. What is whole is extracted all the same. */
    bool (*take_errors)(void *context, const struct td_batch *batch);
};

/* Hands over the bytes of each selected stream, and what other tools need beside them.
 * Errors: TD_BAD_CALL if nothing is selected, the selection has conditions or more than a snapshot can hold,
 * the sink lacks its size, begin or write, an image or symbol list of the options cannot be used, or live
 * input has been read from; TD_STOPPED if one of its functions gave false; TD_IO_FAILED; TD_NO_MEMORY; for
 * live input, those of opening and selecting. */
TD_API enum td_status td_reader_extract(struct td_reader *reader, const struct td_file_sink *sink,
                                        struct td_error *error);

/* The functions behind three of the macros, for a pointer to one or a binding from another language. They
 * fill in the members that version 0.1.0 had. */
TD_API bool(td_format_get)(size_t index, struct td_format *format);
TD_API bool(td_reader_format)(const struct td_reader *reader, struct td_format *format);
TD_API bool(td_reader_next_absence)(const struct td_reader *reader, size_t *position,
                                    struct td_absence *absence);

#ifdef __cplusplus
}
#endif
#endif
