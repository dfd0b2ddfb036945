/* --check: how far each stream decodes, and why no further.
 *
 * check.c counts the items, picture.c draws them, verdict.c judges them, and text.c and items.c print the
 * findings. Of the flow they need only samples, as weights with a context and an offset. */
#ifndef CHECK_CHECK_H
#define CHECK_CHECK_H

#include "base/array.h"
#include "check/picture.h"
#include "problems.h"
#include "report.h"

enum verdict {
    VERDICT_OK,
    VERDICT_NO_DATA,
    VERDICT_NO_SYNC,
    VERDICT_NO_IMAGE,
    VERDICT_NO_BACKEND,
    VERDICT_DAMAGED,
    VERDICT_UNATTRIBUTED,
    VERDICT_NO_SETTING,
    VERDICT_COUNT
};

/* How many of some items say where they belong. */
struct attribution {
    uint64_t all, with_thread, with_process, with_binary, with_time;
};

/* What the items of one stream, or of one source in it, add up to. */
struct stream_counts {
    uint64_t packet_count;
    struct attribution packets;    /* without those for padding, syncing and timing */
    struct attribution operations; /* executed instructions, or sampled operations */
    uint64_t source_bytes;         /* in packets, or ahead of a sync point */
    uint64_t sync_points;
    uint64_t first_time, last_time;
    bool timed, has_more_than_padding;
    struct cells cells;
};

struct named_count {
    uint32_t stream;
    const char *name;
    uint64_t count;
    const char *build_id, *path; /* for a binary */
};

/* About a stream, or one source of a stream that several share. */
struct finding {
    struct td_stream stream; /* a source has a name, a context and bytes of its own */
    struct stream_counts counts;
    bool is_packets_only; /* there is no deeper level to decode */
    uint64_t errors, gaps;
    enum verdict verdict;
    const struct problem *reason; /* for the verdict, or NULL */
    const char *advice;           /* or NULL */
    char picture[PICTURE_WIDTH + 1];
    const struct problem *problems;
    const struct named_count *packet_kinds, *binaries;
    size_t problem_count, packet_kind_count, binary_count;
    struct finding *sources; /* only in a shared stream */
    size_t source_count;
};

struct check_result {
    const char *title;
    bool traces_flow, has_samples;
    bool places_packets;   /* a deeper level was decoded, so that packets have a thread and a time */
    bool has_sideband;     /* a recorder wrote down the threads and mappings */
    const char *unchecked; /* why the deepest level was left out, or NULL */
    const char *gap_advice[TD_GAP_COUNT], *lack_advice[TD_LACK_COUNT];
    const struct problem *file_problems;
    size_t file_problem_count;
    ARRAY(struct finding) findings;
};

extern const char *const verdict_names[VERDICT_COUNT];
extern const struct td_kind *const check_kinds[];

void attribution_add(struct attribution *into, const struct attribution *from);

/* Those of the deepest level that gave anything. */
static inline const struct attribution *deepest_attribution(const struct stream_counts *counts)
{
    return counts->operations.all ? &counts->operations : &counts->packets;
}

/* Adds up the entries of one stream and name, puts the commonest first, and returns how many are left. */
size_t fold_by_name(struct named_count *counts, size_t count);

/* Fills in the verdict, its reason and the advice. */
void judge(struct finding *finding, const struct check_result *result);

void check_print_items(const struct check_result *result, struct console *console, bool only_streams);
bool check_print_text(const struct check_result *result, const struct basis *basis, bool verbose,
                      struct console *console);

#endif
