/* Summed flow adds up to the flow that is listed item by item, with every fast path off. */
#include "base/table.h"
#include "support/needs.h"
#include "support/random.h"
#include "support/reading.h"
#include "support/workspace.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>
#include <tracedump/tracedump.h>

/* The digests are sums, so they do not depend on the order of items, or on how executions are grouped. */
struct totals {
    uint64_t flow, problems, instructions, items;
    bool by_thread;
};

static uint64_t digest(const struct td_item *item, bool by_thread)
{
    uint64_t words[TD_MAX_FIELDS + 4] = {item->kind->level, item->present};
    for (unsigned i = 0; i < item->kind->field_count; i++) {
        enum td_field_type type = item->kind->fields[i].type;
        if (!td_item_has(item, i) || (item->kind->level == TD_LEVEL_SAMPLE && i == TD_SAMPLE_WEIGHT))
            continue;
        const union td_value *value = &item->values[i];
        words[4 + i] = type == TD_FIELD_TEXT || type == TD_FIELD_IMAGE
                           ? table_key_of(value->text->data, value->text->size).a
                           : value->number;
    }
    if (by_thread) {
        words[2] = item->context->known & TD_KNOWN_TID ? (uint64_t)item->context->tid : UINT64_MAX;
        words[3] = item->context->stream;
    }
    return table_key_of(words, (4 + item->kind->field_count) * sizeof *words).a;
}

static void add_item(struct totals *totals, const struct td_item *item)
{
    uint32_t level = item->kind->level;
    if (level & (TD_LEVEL_GAP | TD_LEVEL_ERROR)) {
        totals->problems += digest(item, true) * (item->offset + 1);
        return;
    }
    uint64_t times = td_context_times(item->context);
    totals->items++;
    totals->flow += digest(item, totals->by_thread) *
                    (level == TD_LEVEL_SAMPLE ? item->values[TD_SAMPLE_WEIGHT].number : times);
    totals->instructions += level == TD_LEVEL_RANGE ? times * item->values[TD_RANGE_COUNT].number : 0;
}

static struct totals add_up(struct td_reader *reader, struct td_selection selection, bool by_thread)
{
    struct totals totals = {.by_thread = by_thread};
    selection.levels = TD_LEVEL_RANGE | TD_LEVEL_BRANCH | TD_LEVEL_SAMPLE;
    select_items(reader, selection);
    for (const struct td_batch *batch; (batch = next_batch(reader));)
        for (size_t i = 0; i < batch->count; i++)
            add_item(&totals, &batch->items[i]);
    return totals;
}

/* Returns the totals of the plain sums. */
static struct totals expect_equal_sums(struct td_reader *reader, struct td_selection slice, const char *what)
{
    struct totals summed = {0};
    for (int by_thread = 1; by_thread >= 0; by_thread--) {
        struct td_selection selection = slice;
        selection.fast_paths_off = TD_FAST_PACKETS | TD_FAST_PATHS;
        struct totals listed = add_up(reader, selection, by_thread);
        selection = slice;
        selection.flags = TD_SELECT_SUMS | (by_thread ? TD_SELECT_SUM_BY_THREAD : 0);
        selection.piece_size = by_thread ? 1000 : 0;
        summed = add_up(reader, selection, by_thread);
        cr_assert(summed.flow == listed.flow && summed.problems == listed.problems,
                  "%s, by_thread=%d: %lu instructions summed, %lu listed", what, by_thread,
                  (unsigned long)summed.instructions, (unsigned long)listed.instructions);
    }
    return summed;
}

static struct td_reader *open_memory(const char *file, size_t size)
{
    struct td_open_options options = {.size = sizeof options, .symdirs = testdata_symdirs};
    return td_reader_open_memory(file, size, &options, NULL);
}

static size_t count_lines(const char *path)
{
    char *text = read_whole_file(path, NULL);
    size_t count = 0;
    for (const char *line = text; (line = strchr(line, '\n')); line++)
        count++;
    free(text);
    return count;
}

/* The description must write the true steps. */
static void check_run(const char *description)
{
    struct workspace workspace = workspace_create();
    size_t size;
    char *file = read_whole_file(workspace_build(&workspace, "perf.data", description).text, &size);
    size_t steps = count_lines(workspace_path(&workspace, "perf.data.truth").text);
    workspace_remove(&workspace);

    struct td_reader *reader = open_memory(file, size);
    struct totals whole = expect_equal_sums(reader, (struct td_selection){0}, "the whole");
    cr_expect_eq(whole.instructions, steps);
    cr_expect_lt(whole.items, steps / 8, "most of the flow is summed");
    const struct td_selection slices[] = {
        {.tids = {&(struct td_span){101, 101}, 1}},
        {.times = {&(struct td_span){200000, 700000}, 1}},
        {.offsets = {&(struct td_span){1234, 9876}, 1}},
        {.where = (const char *const[]){"tid!=101", "cpu=0,1", NULL}},
        {.where = (const char *const[]){"time>=200000", "time<700001", NULL}},
        {.where = (const char *const[]){"symbol~^s", "symbol_offset>8", NULL}},
    };
    for (size_t i = 0; i < COUNT_OF(slices); i++) {
        uint64_t instructions = expect_equal_sums(reader, slices[i], "a slice").instructions;
        cr_expect(instructions > 0 && instructions < steps, "slice %zu", i);
    }
    td_reader_close(reader);

    /* Damage leads flow off the paths that it knows, and sends packets to the vendor's library. */
    uint64_t seed = 1;
    for (int round = 0; round < 4; round++) {
        for (int flip = 0; flip < 40; flip++) {
            size_t at = size / 2 + random_below(&seed, size / 3);
            file[at] = (char)random_below(&seed, 256);
        }
        reader = open_memory(file, size);
        cr_assert_not_null(reader);
        expect_equal_sums(reader, (struct td_selection){0}, "a damaged copy");
        td_reader_close(reader);
    }
    free(file);
}

#define PT_RUN                                                                                               \
    "program testdata/programs/flow-x86_64 base=0x555555554000\n"                                            \
    "program testdata/programs/libnumbers-x86_64.so base=0x7ffff7fb0000\n"                                   \
    "fork tid=101\n"                                                                                         \
    "pt.run testdata/steps/flow-x86_64.steps cpus=2 loops=60 slice=5000 sync=700 truth "

Test(sums, pt_with_timing_packets)
{
    test_needs("libipt");
    check_run("pt cpus=2 switches=3 exclude_kernel context_switch config=0x2603|3<<14\n" PT_RUN
              "timing mtc_period=3\n");
}

Test(sums, pt_with_deferred_tips_and_an_overflow)
{
    test_needs("libipt");
    check_run("pt cpus=2 switches=3 exclude_kernel context_switch\n" PT_RUN "defer overflow=90000\n");
}

Test(sums, etm)
{
    test_needs("opencsd");
    check_run("etm cpus=2 ts_source=1 exclude_kernel context_switch\ntime_conv\n"
              "program testdata/programs/flow-aarch64 base=0xaaaaaaaa0000\n"
              "program testdata/programs/libnumbers-aarch64.so base=0xfffff7fb0000\nfork tid=101\n"
              "etm.run testdata/steps/flow-aarch64.steps cpus=2 loops=60 slice=5000 sync=700 truth\n");
}
