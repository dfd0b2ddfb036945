/* --check: how far each stream decodes, and why no further. */
#ifndef CHECK_CHECK_H
#define CHECK_CHECK_H

#include "base/array.h"
#include "problems.h"
#include "report.h"

enum { PICTURE_WIDTH = 64 };

enum verdict {
    VERDICT_OK,
    VERDICT_NO_DATA,
    VERDICT_NO_SYNC,
    VERDICT_NO_IMAGE,
    VERDICT_NO_BACKEND,
    VERDICT_DAMAGED,
    VERDICT_COUNT
};

/* What the items of one stream add up to. */
struct stream_counts {
    uint64_t packets, sync_points, operations;
    uint64_t first_time, last_time;
    bool timed, has_more_than_padding;
    uint64_t sound, lost, codeless, damaged; /* one bit for each cell of the picture */
};

struct named_count {
    uint32_t stream;
    const char *name;
    uint64_t count;
    const char *build_id, *path; /* for a binary */
};

struct finding {
    struct td_stream stream;
    struct stream_counts counts;
    uint64_t errors, gaps;
    enum verdict verdict;
    const char *advice; /* or NULL */
    char picture[PICTURE_WIDTH + 1];
    const struct problem *problems;
    const struct named_count *packet_kinds, *binaries;
    size_t problem_count, packet_kind_count, binary_count;
};

struct check_result {
    const char *title;
    bool traces_flow;
    const char *unchecked; /* why the deepest level was left out, or NULL */
    const struct problem *file_problems;
    size_t file_problem_count;
    ARRAY(struct finding) findings;
};

extern const char *const verdict_names[VERDICT_COUNT];
extern const struct td_kind *const check_kinds[];

/* Adds up the entries of one stream and name, puts the commonest first, and returns how many are left. */
size_t fold_by_name(struct named_count *counts, size_t count);

/* Fills in the verdict, the advice and the picture. */
void judge(struct finding *finding, const struct check_result *result);

void check_print_items(const struct check_result *result, struct console *console, bool only_streams);
bool check_print_text(const struct check_result *result, struct console *console);

#endif
