/* --check: how far each stream decodes, and why no further.
 *
 * counts.c counts the items, and check.c makes a finding of the counts and errors of each stream. picture.c
 * draws it, verdict.c judges it, and text.c and items.c print it. Of the flow they need only weights, with a
 * context and an offset. */
#ifndef CHECK_CHECK_H
#define CHECK_CHECK_H

#include "base/array.h"
#include "check/counts.h"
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
