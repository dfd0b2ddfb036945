/* Address spaces against the plainest model: the last mapping made so far that holds the address. */
#include "core/places/spaces.h"
#include "support/random.h"

#include <criterion/criterion.h>

enum { ADDRESSES = 96, TIMES = 40, GENERATIONS = 9 };

struct family {
    struct space spaces[GENERATIONS];
    uint64_t born[GENERATIONS];
};

/* Each generation forks from the one before, and all go on mapping. */
static void make_family(struct family *family, uint64_t seed)
{
    for (uint64_t time = 0, alive = 1; time < TIMES; time++) {
        if (alive < GENERATIONS && time && !random_below(&seed, 3)) {
            space_inherit(&family->spaces[alive], &family->spaces[alive - 1]);
            family->born[alive++] = time;
        }
        for (uint64_t count = random_below(&seed, 3); count; count--) {
            uint64_t first = random_below(&seed, ADDRESSES), size = random_below(&seed, 24);
            struct space *space = &family->spaces[random_below(&seed, alive)];
            uint64_t last = size ? first + size - 1 : UINT64_MAX;
            cr_assert(space_add(space, (struct mapping){.time = time, .first = first, .last = last}));
        }
    }
    for (size_t i = 0; i < GENERATIONS; i++)
        cr_assert(space_index(&family->spaces[i]));
}

static const struct mapping *model(const struct family *family, size_t generation, uint64_t address,
                                   uint64_t time)
{
    const struct mapping *found = NULL;
    ARRAY_EACH (mapping, family->spaces[generation].mappings) {
        if (mapping->time <= time && mapping->first <= address && address <= mapping->last)
            found = mapping;
    }
    bool has_parent = family->born[generation];
    return found || !has_parent ? found
                                : model(family, generation - 1, address, family->born[generation] - 1);
}

static bool agrees(const struct family *family, size_t generation, uint64_t address, uint64_t time)
{
    struct region region = {.last = UINT64_MAX, .until = NO_TIME};
    const struct mapping *found = space_find(&family->spaces[generation], address, time, &region);
    return region_holds(&region, address, &(struct moment){.time = time}) &&
           found == model(family, generation, address, time) &&
           found == model(family, generation, region.first, region.from) &&
           found == model(family, generation, region.last, region.until - 1);
}

Test(places_spaces, answer_as_the_model_does_all_over_the_region)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct family family = {0};
        make_family(&family, seed);
        size_t wrong = 0;
        for (size_t generation = 0; generation < GENERATIONS; generation++) {
            for (uint64_t point = 0; point < ADDRESSES * TIMES; point++)
                wrong += !agrees(&family, generation, point % ADDRESSES, point / ADDRESSES);
        }
        cr_assert_eq(wrong, 0, "seed %d", (int)seed);
        for (size_t i = 0; i < GENERATIONS; i++)
            space_free(&family.spaces[i]);
    }
}
