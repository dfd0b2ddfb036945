/* What a trace format provides. docs/architecture.md walks through adding one. */
#ifndef CORE_MODEL_BACKEND_H
#define CORE_MODEL_BACKEND_H

#include "core/model/kinds.h"
#include "core/model/recording.h"

struct job;
struct extraction;

/* Decoding afresh from `start` gives exactly the items that lie at or after `from`. */
struct cut {
    uint64_t start, from;
};

/* Where to look for a cut. */
struct cut_search {
    const struct recording *recording;
    struct stream_reader *reader;
    const struct stream *stream;
    const struct run *run;
    uint32_t levels;
    uint64_t lowest, highest; /* lowest <= start <= from <= highest <= run->end */
    const uint64_t *earlier;  /* if not NULL, the start of a cut or run not far below `lowest` */
};

/* Part of a run. The backend decodes from `start`, which is the run's beginning or a cut's start, until it
 * has emitted every item at an offset below `end`. Items outside begin..end are dropped for it, so it may
 * read on past `end` to finish a packet; or it chooses for itself, with job_choose_items. What it emits must
 * not depend on which pieces came before. */
struct piece {
    const struct stream *stream;
    const struct run *run;
    uint64_t start, begin, end;
    bool is_first; /* nothing of the stream is shown before it */
};

/* A named part of an event's config words. A list ends with a NULL name. */
struct event_option {
    const char *name;
    uint8_t word, lowest_bit, width;
};

struct backend {
    uint32_t aux_type;
    const char *name, *title;
    const char *pmu;         /* how the names of its PMUs start */
    const char *arch;        /* of the code that it traces, as uname names it; may be NULL */
    uint32_t levels;         /* td_level bits */
    uint32_t library_levels; /* those that need the vendor's library */
    const char *library, *library_package;
    void (*library_version)(char *text, size_t size); /* NULL if it is not linked */
    struct td_kind buffer_kind;
    const struct kind_list *kinds;
    const struct event_option *event_options;
    const struct event_option *event_filters; /* further options, each of which drops trace unless it is 0 */
    bool has_source_ids;
    bool has_context_ids; /* its trace can name threads */
    bool emits_raw;       /* else the core shows plain bytes */

    /* The driver that wrote an AUX record with these flags. If NULL, the flags mean what the kernel's
     * interface says of them. */
    const struct aux_driver *(*aux_driver)(uint32_t aux_flags);

    /* Reads recording->aux_info into settings and backend_state, and sets the recording's trace flags.
     * Without has_aux_info the settings can come only from the user. Streams are not yet joined. */
    void (*open)(struct recording *recording);
    void (*close)(void *state);

    /* Whether the first bytes of a bare trace are beyond doubt of this format. STREAM_SLACK zeros follow
     * them. It may be NULL. */
    bool (*recognises)(const uint8_t *bytes, size_t size);

    /* Fills in a recording from a directory, before `open`. False if the directory is not this format's. */
    bool (*open_directory)(struct recording *recording);

    /* Refuses levels that cannot be decoded as things stand, such as for want of a setting, by writing the
     * reason and returning false. */
    bool (*can_decode)(const struct recording *recording, uint32_t levels, char *reason, size_t size);

    /* For a format whose sources can share a stream: whether more than one does. It may read the stream. */
    bool (*has_several_sources)(const struct recording *recording, const struct stream *stream);

    /* An early cut within the search's limits, if there is one. */
    bool (*find_cut)(const struct cut_search *search, struct cut *cut);

    void (*decode)(struct job *job, const struct piece *piece);
    void (*finish)(struct job *job);     /* optional: emits what was held back, after the last piece */
    void (*free_decoder)(void *decoder); /* releases job->backend_decoder */

    /* Optional: what all threads share while they decode one selection. NULL when memory runs out. */
    void *(*create_shared)(void);
    void (*free_shared)(void *shared);

    /* Writes what other tools need beside the streams' bytes. */
    void (*extract)(struct extraction *extraction);
};

/* The registry. It ends with NULL. */
extern const struct backend *const backends[];

/* For a file with no AUXTRACE_INFO, or of an unknown type: it has only raw. */
extern const struct backend unknown_backend;

const struct backend *backend_of_type(uint32_t aux_type); /* never NULL */
const struct backend *backend_named(const char *name);    /* or NULL */
const struct aux_driver *backend_aux_driver(const struct backend *backend,
                                            uint32_t aux_flags); /* never NULL */

/* Releases the backend's state. Call it before recording_free. */
void backend_close(struct recording *recording);

#endif
