#include "profile/samples.h"

#define NOP UINT32_C(0xd503201f)

enum { WINDOW_SIZE = 16 * 1024 };

/* Reads code in order of address. */
struct code_window {
    const struct td_image *image;
    uint64_t first;
    size_t size;
    uint8_t bytes[WINDOW_SIZE];
};

static bool read_opcode(struct code_window *window, uint64_t at, uint32_t *opcode)
{
    if (at < window->first || add_saturating(at - window->first, SAMPLED_INSN_SIZE) > window->size) {
        window->first = at;
        window->size = td_image_read(window->image, at, window->bytes, sizeof window->bytes);
    }
    if (window->size < SAMPLED_INSN_SIZE)
        return false;
    *opcode = (uint32_t)load_le(window->bytes + (at - window->first), SAMPLED_INSN_SIZE);
    return true;
}

/* A64 has one group of encodings for branches, exceptions and system instructions. */
static bool is_branch(uint32_t opcode)
{
    return (opcode & 0x1c000000) == 0x14000000 && (opcode & 0xfe000000) != 0xd4000000;
}

/* ERET and its forms that authenticate. It resumes a range that was interrupted, and starts none. */
static bool is_exception_return(uint32_t opcode)
{
    return (opcode & 0xfffff000) == 0xd69f0000;
}

/* UDF, which also pads, and BRK. Nothing runs on past them. */
static bool is_trap(uint32_t opcode)
{
    return opcode >> 16 == 0 || (opcode & 0xffe0001f) == 0xd4200000;
}

/* The first branch from `at` on, or else the last instruction that can run. ELSEWHERE if there is none. A NOP
 * from which `branches` were taken is one that the kernel patched. */
static uint64_t end_of_block(struct code_window *window, const struct series *branches, uint64_t at)
{
    uint64_t last = ELSEWHERE;
    for (uint32_t opcode; read_opcode(window, at, &opcode) && !is_trap(opcode); at += SAMPLED_INSN_SIZE) {
        last = at;
        if (is_branch(opcode) || (opcode == NOP && series_count_at(branches, at)))
            break;
    }
    return last;
}

/* Sorted by `first`. Each `last` is the highest so far, and is not itself covered. */
typedef ARRAY(struct td_span) cover_array;

static bool extend_cover(cover_array *cover, uint64_t first, uint64_t beyond)
{
    uint64_t highest = max_u64(beyond, cover->count ? cover->items[cover->count - 1].last : 0);
    return ARRAY_PUSH(*cover, (struct td_span){first, highest});
}

static bool covers(const cover_array *cover, uint64_t address)
{
    size_t rank = ARRAY_RANK(*cover, first, address);
    return rank && address < cover->items[rank - 1].last;
}

static bool add_range(struct counts *counts, uint64_t first, uint64_t last, uint64_t count)
{
    return series_append(&counts->series[first == last ? LONE : SAMPLED_RANGES], first, last, count);
}

static bool end_settling(struct counts *counts, cover_array *cover, bool fits)
{
    free(cover->items);
    series_free(&counts->series[RUN_UPS]);
    series_free(&counts->series[NOT_TAKEN]);
    return fits && counts_sort(counts);
}

/* Every instruction from one taken branch to the next may have a run-up, and each holds the ones before it.
 * Only the taken branch's is kept. */
bool samples_settle_by_previous_targets(struct counts *counts)
{
    struct series *series = counts->series;
    cover_array cover = {0};
    bool fits = true;
    ARRAY_EACH (run_up, series[RUN_UPS].list) {
        uint64_t first = run_up->key.a, last = run_up->key.b;
        if (series_count_at(&series[BRANCHES], last))
            fits = fits && add_range(counts, first, last, run_up->count) && extend_cover(&cover, first, last);
    }
    ARRAY_EACH (sampled, series[ADDRESSES].list) {
        uint64_t at = sampled->key.a;
        if (!covers(&cover, at))
            fits = fits &&
                   add_range(counts, at, at, excess(sampled->count, series_count_at(&series[BRANCHES], at)));
    }
    ARRAY_EACH (branch, series[NOT_TAKEN].list) {
        uint64_t at = branch->key.a;
        if (!covers(&cover, at))
            fits = fits && series_append(&series[JOINS], at, at + SAMPLED_INSN_SIZE, branch->count);
    }
    return end_settling(counts, &cover, fits);
}

/* Where sampled branches led. A conditional select also counts as not taken, but leads nowhere. */
static bool find_block_starts(struct counts *counts, struct code_window *window, struct series *starts)
{
    bool fits = true;
    uint32_t opcode;
    ARRAY_EACH (branch, counts->series[BRANCHES].list) {
        uint64_t from = branch->key.a, to = branch->key.b;
        if (to != ELSEWHERE && to % SAMPLED_INSN_SIZE == 0 &&
            !(from != ELSEWHERE && read_opcode(window, from, &opcode) && is_exception_return(opcode)))
            fits = fits && series_append(starts, to, 0, branch->count);
    }
    ARRAY_EACH (sampled, counts->series[NOT_TAKEN].list) {
        uint64_t at = sampled->key.a, next = at + SAMPLED_INSN_SIZE;
        if (at % SAMPLED_INSN_SIZE == 0 && read_opcode(window, at, &opcode) && is_branch(opcode) &&
            read_opcode(window, next, &opcode))
            fits = fits && series_append(starts, next, 0, sampled->count) &&
                   series_append(&counts->series[JOINS], at, next, sampled->count);
    }
    return fits && series_sort(starts);
}

bool samples_settle_by_code(struct counts *counts, const struct td_image *image)
{
    struct code_window window = {.image = image};
    struct series starts = {0};
    cover_array cover = {0};
    bool fits = find_block_starts(counts, &window, &starts);
    uint64_t last = ELSEWHERE;
    ARRAY_EACH (start, starts.list) {
        uint64_t first = start->key.a;
        if (last == ELSEWHERE || first > last)
            last = end_of_block(&window, &counts->series[BRANCHES], first);
        if (last != ELSEWHERE)
            fits =
                fits && add_range(counts, first, last, start->count) && extend_cover(&cover, first, last + 1);
    }
    series_free(&starts);
    ARRAY_EACH (sampled, counts->series[ADDRESSES].list)
        if (!covers(&cover, sampled->key.a))
            fits = fits && add_range(counts, sampled->key.a, sampled->key.a, sampled->count);
    return end_settling(counts, &cover, fits);
}

bool samples_have_code(const struct counts *counts, const struct td_image *image)
{
    uint32_t opcode;
    ARRAY_EACH (sampled, counts->series[ADDRESSES].list)
        if (td_image_read(image, sampled->key.a, &opcode, sizeof opcode))
            return true;
    return false;
}
