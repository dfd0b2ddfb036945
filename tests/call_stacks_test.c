/*
 * Replays the programs of testdata/source/calls as ETM and PT, scheduled at random, and holds the call level
 * against the stacks that their stepped runs had, at every instruction. The events must also be the same in
 * one piece and in tiny ones, on one thread and on two.
 *
 * STACK_SEEDS in the environment sets how many seeds each test plays, and STACK_FIRST_SEED the first. A
 * failure prints its description, which tracedump-fixture builds again.
 */
#include "support/environment.h"
#include "support/needs.h"
#include "support/reading.h"
#include "support/stack_truth.h"
#include "support/workspace.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>
#include <tracedump/tracedump.h>

enum { QUICK_SEEDS = 4, LONG_RUN_FACTOR = 4, TINY_PIECE = 64 };

struct format {
    const char *name, *need, *arch;
    const char *header, *options;
    uint64_t library;
};

/* `timed` and `compress` are variables of the description. */
static const struct format pt = {
    "pt",
    "libipt",
    "x86_64",
    "let fine=timed&rand(2)\npt switches=3 config=0x2001|timed<<10|(compress^1)<<11|fine*(0x202|3<<14)",
    "timestamps=timed timing=fine mtc_period=3 noretcomp=compress^1 keep_calls=rand(2) "
    "defer=compress&rand(2)",
    0x7ffff7fb0000};

#define ETM_REGISTERS " ts_source=1 configr=0x41|timed<<11|compress<<12"
#define ETM_OPTIONS "timestamps=timed return_stack=compress"

static const struct format etm = {"etm",       "opencsd",     "aarch64", "etm" ETM_REGISTERS,
                                  ETM_OPTIONS, 0xfffff7fb0000};
static const struct format ete = {"etm",       "opencsd",     "aarch64", "etm unit=ete" ETM_REGISTERS,
                                  ETM_OPTIONS, 0xfffff7fb0000};

enum scope { USER_CODE, TASK, WHOLE_SYSTEM };

struct setup {
    const struct format *format;
    const char *program;
    enum scope scope;
    const char *options;
    unsigned least_percent_named; /* of the true frames; with 100, the stacks must equal the truth */
    bool lacks_library;
};

/* Only these can do without timestamps. */
static bool has_thread_buffers(const struct setup *setup, unsigned seed)
{
    return setup->scope != WHOLE_SYSTEM && seed % 4 == 3;
}

static void describe(char *text, size_t size, const struct setup *setup, unsigned seed)
{
    const struct format *format = setup->format;
    bool is_per_thread = has_thread_buffers(setup, seed);
    /* After a long loss, the kernel's repeating paths could not be matched with the right ones of the truth.
     */
    bool may_compress = !setup->lacks_library || setup->scope == USER_CODE;
    char kernel[128] = "", kernel_options[256] = "";
    if (setup->scope != USER_CODE) {
        snprintf(
            kernel, sizeof kernel,
            "program testdata/programs/kernel-%s kernel pid=-1 path=[kernel.kallsyms]_text build_id=none",
            format->arch);
        snprintf(kernel_options, sizeof kernel_options,
                 "kernel=testdata/steps/kernel-%s.steps.zst system_wide=%d interrupts=pick(40,300)",
                 format->arch, setup->scope == WHOLE_SYSTEM);
    }
    snprintf(
        text, size,
        "seed %u\nlet time=1000000000 timed=%s compress=rand(2)&%d sync=pick(40,300,1M)\n"
        "%s cpus=3 context_switch exclude_kernel=%d per_thread=%d\ntime_conv\n%s\ncomm demo exec\n"
        "program testdata/programs/%s-%s\nprogram testdata/programs/libnumbers-%s.so base=0x%" PRIx64 " %s\n"
        "fork tid=101\nfork tid=102\n"
        "%s.run testdata/steps/%s-%s.steps.zst truth %s %s %s \\\n"
        "    slice=pick(8,60,500) sync=sync page_faults=pick(0,100) %s\n",
        seed, is_per_thread ? "rand(2)" : "1", may_compress, format->header, setup->scope == USER_CODE,
        is_per_thread, kernel, setup->program, format->arch, format->arch, format->library,
        setup->lacks_library ? "path=/opt/missing.so build_id=none" : "", format->name, setup->program,
        format->arch, is_per_thread ? "" : "cpus=1+rand(3)", format->options, kernel_options, setup->options);
}

static uint64_t number_of(const struct td_item *item, unsigned field)
{
    return td_item_has(item, field) ? item->values[field].number : UINT64_MAX;
}

/* The truth knows a PLT stub only by its section. The one that all lazy stubs share has no symbol. */
static const char *symbol_of(const struct td_item *item, unsigned place)
{
    if (!td_item_has(item, place + TD_PLACE_SYMBOL))
        return number_of(item, place + TD_PLACE_ADDRESS) <= UINT32_MAX ? ".plt" : "";
    const char *symbol = item->values[place + TD_PLACE_SYMBOL].text->data;
    return strstr(symbol, "@plt") ? ".plt" : symbol;
}

static int64_t tid_of(const struct td_item *item)
{
    return item->context->known & TD_KNOWN_TID ? item->context->tid : -1;
}

static int64_t cpu_of(const struct td_item *item)
{
    return item->context->known & TD_KNOWN_CPU ? item->context->cpu : -1;
}

static bool put_events(void *worker, const struct td_batch *batch, struct td_output *output)
{
    (void)worker;
    for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++) {
        if (item->kind->level != TD_LEVEL_CALL)
            continue;
        struct call_event event;
        memset(&event, 0, sizeof event);
        event.tid = tid_of(item);
        event.cpu = cpu_of(item);
        event.depth = (int64_t)number_of(item, TD_CALL_DEPTH);
        event.position = number_of(item, TD_CALL_POSITION);
        event.instructions = number_of(item, TD_CALL_INSTRUCTIONS);
        event.is_leave = number_of(item, TD_CALL_EVENT) == TD_CALL_LEAVE;
        snprintf(event.symbol, sizeof event.symbol, "%s", symbol_of(item, TD_CALL_PLACE));
        if ((size_t)(output->limit - output->next) < sizeof event)
            td_output_refill(output);
        memcpy(output->next, &event, sizeof event);
        output->next += sizeof event;
    }
    return true;
}

static bool write_events(void *file, const char *data, size_t size)
{
    return fwrite(data, 1, size, file) == size;
}

struct events {
    char *bytes;
    size_t size;
};

static struct events list_events(struct td_reader *reader, uint64_t piece_size, unsigned threads)
{
    struct events events = {0};
    FILE *file = open_memstream(&events.bytes, &events.size);
    struct td_sink sink = {
        .size = sizeof sink, .context = file, .consume = put_events, .write = write_events};
    struct td_error error;
    select_items(reader, (struct td_selection){.levels = TD_LEVEL_CALL, .piece_size = piece_size});
    cr_assert_eq(td_reader_run(reader, &sink, threads, &error), TD_OK, "%s", error.message);
    fclose(file);
    return events;
}

static void take_instructions(struct td_reader *reader, struct stack_truth *truth, bool is_per_thread)
{
    select_items(reader, (struct td_selection){.levels = TD_LEVEL_INSN,
                                               .flags = is_per_thread ? 0 : TD_SELECT_TIME_ORDER});
    for (const struct td_batch *batch; (batch = next_batch(reader));)
        for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++)
            if (item->kind->level == TD_LEVEL_INSN)
                stack_truth_take_instruction(truth, tid_of(item), cpu_of(item),
                                             item->values[TD_PLACE_ADDRESS].number,
                                             symbol_of(item, TD_INSN_PLACE));
}

static void play(const struct workspace *workspace, const struct setup *setup, unsigned seed,
                 struct stack_tally *tally)
{
    char description[2048], kernel[WORKSPACE_PATH_SIZE];
    describe(description, sizeof description, setup, seed);
    struct workspace_path path = workspace_build(workspace, "perf.data", description);
    struct stack_truth *truth = stack_truth_read(workspace_path(workspace, "perf.data.truth").text);
    snprintf(kernel, sizeof kernel, TESTDATA "programs/kernel-%s", setup->format->arch);
    struct td_reader *reader =
        open_recording(path.text, (struct td_open_options){.symdirs = testdata_symdirs,
                                                           .images = (const char *[]){kernel, NULL}});
    take_instructions(reader, truth, has_thread_buffers(setup, seed));

    struct events whole = list_events(reader, UINT32_MAX, 1);
    const char *fault =
        stack_truth_judge(truth, (const void *)whole.bytes, whole.size / sizeof(struct call_event),
                          setup->least_percent_named == 100, tally);
    cr_expect_null(fault, "seed %u: %s\n%s", seed, fault, description);
    for (unsigned threads = 1; threads <= 2; threads++) {
        struct events cut = list_events(reader, TINY_PIECE, threads);
        cr_expect(cut.size == whole.size && memcmp(cut.bytes, whole.bytes, cut.size) == 0,
                  "seed %u: tiny pieces on %u threads give other events\n%s", seed, threads, description);
        free(cut.bytes);
    }
    free(whole.bytes);
    td_reader_close(reader);
    stack_truth_free(truth);
}

static void play_seeds(struct setup setup)
{
    test_needs(setup.format->need);
    struct workspace workspace = workspace_create();
    struct stack_tally tally = {0};
    unsigned first = number_from_environment("STACK_FIRST_SEED", 0);
    unsigned count = number_from_environment("STACK_SEEDS", QUICK_SEEDS);
    if (strcmp(setup.program, "exceptions") == 0)
        count = (count + LONG_RUN_FACTOR - 1) / LONG_RUN_FACTOR;
    for (unsigned seed = first; seed < first + count; seed++)
        play(&workspace, &setup, seed, &tally);
    cr_expect_gt(tally.instructions, 0);
    cr_expect(setup.lacks_library == (tally.undecoded_instructions > 0));
    if (setup.least_percent_named < 100)
        cr_expect_geq(100 * tally.named_frames, setup.least_percent_named * tally.true_frames,
                      "only %" PRIu64 " of %" PRIu64 " frames are named", tally.named_frames,
                      tally.true_frames);
    workspace_remove(&workspace);
}

#define MID_STACK "skip=20+rand(400)"
#define GAPS "overflow=rand(300) overflow_every=pick(150,600) lost=pick(3,40,200)"

#define STACK_TEST(trace, name, ...)                                                                         \
    Test(call_stacks, trace##_##name)                                                                        \
    {                                                                                                        \
        play_seeds((struct setup){.format = &(trace), .program = __VA_ARGS__});                              \
    }

#define BOTH_FORMATS(name, ...) STACK_TEST(pt, name, __VA_ARGS__) STACK_TEST(etm, name, __VA_ARGS__)

/* clang-format off */
BOTH_FORMATS(calls, "calls", USER_CODE, "", 100)
BOTH_FORMATS(crash, "crash", USER_CODE, "", 100)
BOTH_FORMATS(exceptions, "exceptions", USER_CODE, "", 100)
STACK_TEST(etm, late_timestamps, "calls", USER_CODE, "timestamp_delay=1+rand(2)", 100)
STACK_TEST(pt, thunks, "thunks", USER_CODE, "", 100)

BOTH_FORMATS(whole_system, "calls", WHOLE_SYSTEM, "", 100)
BOTH_FORMATS(whole_system_crash, "crash", WHOLE_SYSTEM, "", 100)

/* A task's trace starts again some calls below the scheduler, which are unknown until they are returned to. */
BOTH_FORMATS(task, "calls", TASK, "", 99)
STACK_TEST(ete, task, "calls", TASK, "", 99)

BOTH_FORMATS(mid_stack, "calls", USER_CODE, MID_STACK, 80)
BOTH_FORMATS(mid_stack_task, "calls", TASK, MID_STACK, 80)
STACK_TEST(pt, mid_stack_thunks, "thunks", USER_CODE, MID_STACK, 80)

BOTH_FORMATS(gaps, "calls", USER_CODE, GAPS, 50)
BOTH_FORMATS(gaps_task, "calls", TASK, GAPS, 50)
BOTH_FORMATS(gaps_whole_system, "calls", WHOLE_SYSTEM, GAPS, 50)
BOTH_FORMATS(gaps_exceptions, "exceptions", USER_CODE, GAPS, 10)
STACK_TEST(pt, gaps_thunks, "thunks", USER_CODE, GAPS, 50)

BOTH_FORMATS(missing_code, "calls", USER_CODE, "", 80, .lacks_library = true)
BOTH_FORMATS(missing_code_task, "calls", TASK, "", 80, .lacks_library = true)
/* clang-format on */
