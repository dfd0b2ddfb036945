/* The memo of paths. From one address, one packet always leads along the same blocks and branches, so the
 * steps that it took the first time are kept. Counting that packet again is then one increment, and listing
 * it is a copy. The memo knows no trace format: a backend makes up the keys, and says what came of each.
 *
 * Its size is bounded. If it fills up with paths that were seldom used again, it has cost more than it saved.
 * It then starts small, and admits only one new path in hundreds, so that the hot ones still get in. */
#ifndef EXECUTION_PATHS_H
#define EXECUTION_PATHS_H

#include "core/execution/graph.h"

struct path_key {
    uint64_t start;   /* the address */
    uint64_t operand; /* such as the packet's outcomes, or its target */
    uint32_t tag;     /* whatever else matters, such as the sort of packet; never 0 */
};

/* The backend's state after a path. */
struct path_end {
    uint64_t address;
    union {
        uint64_t number;
        const void *pointer; /* from graph_allocate */
    } extra;
    uint32_t state;
};

enum { MAX_PATH_REGIONS = 6 };

/* A path holds wherever its process has all of the regions that were looked at to find it. */
struct path_body {
    uint32_t region_count, step_count;
    const struct path_crossings *crossings; /* NULL until stacks need them */
    void *parts[];                          /* each code_region, then each flow_step */
};

/* One cache line. */
struct path {
    uint64_t start, operand;
    uint32_t tag;
    uint32_t stamp; /* under which its regions were last checked, or 0 */
    uint64_t times; /* that it ran and that its steps do not count yet */
    struct path_end end;
    struct path_body *body;
};

typedef ARRAY(struct flow_step *) flow_steps;

/* Start it with paths_init. */
struct paths {
    struct path *slots;
    size_t slot_mask, count;
    unsigned hash_shift;
    uint64_t reuses; /* of any path since the memo was last empty, but for those still in `times` */
    unsigned refusals, refused; /* between two admissions; since the last */
    struct arena bodies;
    size_t body_size;
    ARRAY(struct path *) stamped_paths; /* only these can have been counted */
    flow_steps counted_steps;           /* all whose `times` is not 0 */
    bool is_exhausted;                  /* memory ran out, so counts were lost */
};

/* False when memory runs out. */
bool paths_init(struct paths *paths);
void paths_free(struct paths *paths);

static ALWAYS_INLINE struct path *paths_first_slot(const struct paths *paths, struct path_key key)
{
    uint64_t rest = key.operand + key.tag;
    return &paths->slots[(key.start + (rest << 32 | rest >> 32)) * 0x9e3779b97f4a7c15 >> paths->hash_shift];
}

static ALWAYS_INLINE bool path_has_key(const struct path *path, struct path_key key)
{
    return path->start == key.start && path->operand == key.operand && path->tag == key.tag;
}

/* The key's path or, if its tag is 0, the slot for one. */
static ALWAYS_INLINE struct path *paths_slot(const struct paths *paths, struct path_key key)
{
    struct path *path = paths_first_slot(paths, key);
    while (UNLIKELY(!path_has_key(path, key)) && path->tag)
        path = path == paths->slots + paths->slot_mask ? paths->slots : path + 1;
    return path;
}

static inline struct flow_step *const *path_steps(const struct path *path)
{
    return (struct flow_step *const *)path->body->parts + path->body->region_count;
}

/* Whether a path that was not found is to be added. */
static inline bool paths_admit(struct paths *paths)
{
    paths->refused = paths->refused < paths->refusals ? paths->refused + 1 : 0;
    return !paths->refused;
}

/* Adds a path, in place of any with its key. A full memo is first emptied. Other paths may move. NULL when
 * memory runs out. */
struct path *paths_add(struct paths *paths, struct path_key key, struct code_region *const *regions,
                       size_t region_count, const flow_steps *steps);

/* Zeroed memory that lasts as long as the paths. NULL when memory runs out. */
void *paths_allocate(struct paths *paths, size_t size);

/* A path must have a stamp before it is counted. */
void paths_stamp(struct paths *paths, struct path *path, uint32_t stamp);

void paths_count_steps(struct paths *paths, struct flow_step *const *steps, size_t count, uint64_t times);

/* Moves the count of every path onto its steps, and takes away its stamp. */
void paths_spread_counts(struct paths *paths);

/* Spreads the counts, and forgets every path. */
void paths_clear(struct paths *paths);

#endif
