#include "core/execution/paths.h"

#include "base/os.h"

/* The slots take at most 32 MiB. A sparse table has few collisions, each of which is a mispredicted branch.
 */
enum { FIRST_SLOT_BITS = 9, MOST_SLOT_BITS = 19, CACHE_LINE = 64, MOST_BODY_SIZE = 16 << 20 };

enum { WORTHWHILE_REUSES = 3, CHOOSY_REFUSALS = 250 };

_Static_assert(sizeof(struct path) == CACHE_LINE, "a path is read in one go");

static bool make_slots(struct paths *paths, unsigned bits)
{
    struct path *slots = os_allocate_table(sizeof *slots << bits);
    if (!slots)
        return false;
    paths->slots = slots;
    paths->slot_mask = BIT(bits) - 1;
    paths->hash_shift = 64 - bits;
    return true;
}

bool paths_init(struct paths *paths)
{
    *paths = (struct paths){0};
    return make_slots(paths, FIRST_SLOT_BITS);
}

void paths_free(struct paths *paths)
{
    free(paths->slots);
    free(paths->stamped_paths.items);
    free(paths->counted_steps.items);
    arena_free(&paths->bodies);
}

void paths_count_steps(struct paths *paths, struct flow_step *const *steps, size_t count, uint64_t times)
{
    for (size_t i = 0; i < count; i++) {
        if (!steps[i]->times)
            paths->is_exhausted |= !ARRAY_PUSH(paths->counted_steps, steps[i]);
        steps[i]->times += times;
    }
}

static void spread_count(struct paths *paths, struct path *path)
{
    if (path->times)
        paths_count_steps(paths, path_steps(path), path->body->step_count, path->times);
    paths->reuses += path->times;
    path->times = 0;
}

void paths_spread_counts(struct paths *paths)
{
    ARRAY_EACH (path, paths->stamped_paths) {
        spread_count(paths, *path);
        (*path)->stamp = 0;
    }
    paths->stamped_paths.count = 0;
}

void paths_stamp(struct paths *paths, struct path *path, uint32_t stamp)
{
    if (!path->stamp)
        paths->is_exhausted |= !ARRAY_PUSH(paths->stamped_paths, path);
    path->stamp = stamp;
}

static void grow(struct paths *paths)
{
    struct path *old = paths->slots, *old_end = old + paths->slot_mask + 1;
    if (!make_slots(paths, 64 - paths->hash_shift + 2))
        return;
    for (const struct path *path = old; path < old_end; path++)
        if (path->tag)
            *paths_slot(paths, (struct path_key){path->start, path->operand, path->tag}) = *path;
    free(old);
}

void paths_clear(struct paths *paths)
{
    paths_spread_counts(paths);
    struct path *old = paths->slots;
    paths->refusals = paths->reuses < WORTHWHILE_REUSES * paths->count ? CHOOSY_REFUSALS : 0;
    if (paths->refusals && make_slots(paths, FIRST_SLOT_BITS))
        free(old);
    else
        memset(old, 0, (paths->slot_mask + 1) * sizeof *old);
    arena_reset(&paths->bodies);
    paths->reuses = paths->count = paths->body_size = 0;
}

static void make_room(struct paths *paths)
{
    bool can_grow = 64 - paths->hash_shift < MOST_SLOT_BITS;
    if (can_grow && paths->count > paths->slot_mask / 4) {
        paths_spread_counts(paths);
        grow(paths);
    }
    if (paths->count > paths->slot_mask / 2 || paths->body_size > MOST_BODY_SIZE)
        paths_clear(paths);
}

void *paths_allocate(struct paths *paths, size_t size)
{
    paths->body_size += size;
    return arena_alloc(&paths->bodies, size);
}

struct path *paths_add(struct paths *paths, struct path_key key, struct code_region *const *regions,
                       size_t region_count, const flow_steps *steps)
{
    make_room(paths);
    size_t size = sizeof(struct path_body) + (region_count + steps->count) * sizeof(void *);
    struct path_body *body = paths_allocate(paths, size);
    if (!body)
        return NULL;
    body->region_count = (uint32_t)region_count;
    body->step_count = (uint32_t)steps->count;
    for (size_t i = 0; i < region_count; i++)
        body->parts[i] = regions[i];
    if (steps->count)
        memcpy(body->parts + region_count, steps->items, steps->count * sizeof(void *));
    struct path *path = paths_slot(paths, key);
    spread_count(paths, path);
    paths->count += !path->tag;
    *path = (struct path){key.start, key.operand, key.tag, path->stamp, .body = body};
    return path;
}
