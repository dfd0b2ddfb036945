/*
 * Plays a known run through the model of each driver's ring (tests/builder/ring.h), at random sizes and
 * wake-ups, and holds what tracedump reads against the model's ledger:
 *
 * - every item is true, in order, and comes once;
 * - all that reached the file after a sync point comes out;
 * - every loss has a gap of its cause in its place, and there is no other gap and no error;
 * - the AUX records' times bound each item's true time.
 *
 * RING_SEEDS in the environment sets how many seeds each test plays, and RING_FIRST_SEED the first. A failure
 * prints its description, which tracedump-fixture builds again.
 */
#include "support/environment.h"
#include "support/needs.h"
#include "support/reading.h"
#include "support/ring_truth.h"
#include "support/workspace.h"

#include "core/api/open.h"
#include "core/model/backend.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>

enum { QUICK_SEEDS = 12 };

struct format {
    const char *header; /* the statement that opens the recording */
    const char *body;   /* from there up to the options of the replay */
    uint32_t level;
    uint64_t time_slack; /* a PT instruction has the offset of a packet near it, perhaps in the next record */
};

#define FLOW_AARCH64                                                                                         \
    "program testdata/programs/flow-aarch64 base=0xaaaaaaaa0000\n"                                           \
    "program testdata/programs/libnumbers-aarch64.so base=0xfffff7fb0000\nfork tid=101\n"                    \
    "etm.run testdata/steps/flow-aarch64.steps loops=4+rand(12) sync=pick(40,150,600)"

static const struct format pt = {
    "pt switches=3",
    "program testdata/programs/flow-x86_64 base=0x555555554000\n"
    "program testdata/programs/libnumbers-x86_64.so base=0x7ffff7fb0000\nfork tid=101\n"
    "pt.run testdata/steps/flow-x86_64.steps loops=6+rand(20) sync=pick(40,150,1000) faults=pick(0,20)",
    TD_LEVEL_INSN, 3000};

static const struct format spe = {"spe",
                                  "program testdata/programs/hotspots\n"
                                  "spe.run testdata/steps/hotspots.steps loops=1+rand(3) period=2+rand(6) "
                                  "faults=pick(0,3) align=pick(1,16,64)",
                                  TD_LEVEL_SAMPLE, 0};

static const struct format etr = {"etm ts_source=1", FLOW_AARCH64 " sink=pick(256,1K,64K)", TD_LEVEL_INSN, 0};

static const struct format trbe = {"etm unit=ete ts_source=1", FLOW_AARCH64, TD_LEVEL_INSN, 0};

struct setup {
    const struct format *format;
    const char *file;   /* the `file` statement, if any */
    const char *header; /* more for the header statement */
    const char *options;
    const char *gaps; /* the causes that the seeds must have met between them */
    bool has_no_aux_records;
    bool shares_sink; /* a source reports its own unsynced bytes, perhaps after the steps of another */
};

static void describe(char *text, size_t size, const struct setup *setup, unsigned seed)
{
    bool is_per_thread = seed % 2 && !*setup->file && !setup->shares_sink;
    snprintf(text, size,
             "%s\nseed %u\nlet ring=8K<<rand(2) time=1000000000\n"
             "%s cpus=2 exclude_kernel context_switch per_thread=%d %s\ntime_conv\ncomm demo exec\n"
             "%s %s slice=pick(30,200,1500) ring=ring truth %s\n",
             setup->file, seed, setup->format->header, is_per_thread, setup->header, setup->format->body,
             is_per_thread ? "" : "cpus=1+rand(2)", setup->options);
}

/* NULL if the item is as it should be. */
static const char *judge(const struct td_item *item, struct ring_truth *truth,
                         const struct recording *recording, const struct setup *setup,
                         struct ring_tally *tally)
{
    const struct format *format = setup->format;
    const struct td_context *context = item->context;
    const struct stream *stream =
        context->known & TD_KNOWN_STREAM ? &recording->streams.items[context->stream] : NULL;
    const char *name = stream ? stream->info.name : NULL;
    if (item->kind->level == TD_LEVEL_ERROR) {
        uint64_t cause = item->values[TD_ERROR_CAUSE].number;
        bool says_empty = cause == TD_CAUSE_NO_SYNC || cause == TD_CAUSE_NO_DATA;
        return says_empty && !ring_truth_needs_steps(truth, name) ? NULL
                                                                  : item->values[TD_ERROR_MESSAGE].text->data;
    }
    if (item->kind->level == TD_LEVEL_GAP && setup->shares_sink &&
        item->values[TD_GAP_CAUSE].number == TD_GAP_UNSYNCED)
        return NULL;
    if (item->kind->level == TD_LEVEL_GAP)
        return ring_truth_take_gap(truth, name,
                                   item->kind->fields[TD_GAP_CAUSE].names[item->values[TD_GAP_CAUSE].number]);
    if (item->kind->level != format->level)
        return NULL;

    struct ring_step step = {.address = item->values[TD_PLACE_ADDRESS].number,
                             .tid = context->known & TD_KNOWN_TID ? (uint64_t)context->tid : 0,
                             .time = format->level == TD_LEVEL_SAMPLE ? context->time : 0};
    tally->steps_with_tid += step.tid != 0;
    const char *fault = ring_truth_take_step(truth, name, &step);
    if (fault || !stream || !step.time || setup->has_no_aux_records)
        return fault;
    struct time_bounds bounds = stream_time_bounds(stream, min_u64(item->offset, stream->info.bytes - 1));
    bool holds = bounds.latest != NO_TIME && bounds.earliest <= step.time + format->time_slack &&
                 step.time <= bounds.latest + format->time_slack;
    return holds ? NULL : "the AUX records' times do not bound this step";
}

static void play(const struct workspace *workspace, const struct setup *setup, unsigned seed,
                 struct ring_tally *tally)
{
    char description[1024];
    describe(description, sizeof description, setup, seed);
    struct workspace_path path = workspace_build(workspace, "perf.data", description);
    struct ring_truth *truth = ring_truth_read(workspace_path(workspace, "perf.data.truth").text, tally);

    const struct td_open_options options = {.size = sizeof options, .symdirs = testdata_symdirs};
    struct td_reader *reader = open_recording(path.text, options);
    struct recording recording = {0};
    cr_assert(recording_open(&recording, &(struct recording_origin){.path = path.text}, &options, &(int){0}));
    select_items(reader,
                 (struct td_selection){.levels = setup->format->level | (seed & 2 ? TD_LEVEL_PACKET : 0)});

    struct td_error error;
    const char *fault = NULL;
    char place[64] = "the end";
    for (const struct td_batch *batch; !fault && (batch = td_reader_next(reader, &error));)
        for (const struct td_item *item = batch->items; !fault && item < batch->items + batch->count; item++)
            if ((fault = judge(item, truth, &recording, setup, tally)))
                snprintf(place, sizeof place, "offset 0x%" PRIx64 " of stream %u", item->offset,
                         item->context->stream);
    if (!fault)
        fault = error.status == TD_OK ? ring_truth_finish(truth) : error.message;
    cr_expect_null(fault, "seed %u, at %s: %s\n%s", seed, place, fault, description);

    backend_close(&recording);
    recording_free(&recording);
    td_reader_close(reader);
    ring_truth_free(truth);
}

static void play_seeds(struct setup setup)
{
    struct workspace workspace = workspace_create();
    struct ring_tally tally = {0};
    unsigned first = number_from_environment("RING_FIRST_SEED", 0);
    unsigned count = number_from_environment("RING_SEEDS", QUICK_SEEDS);
    for (unsigned seed = first; seed < first + count; seed++)
        play(&workspace, &setup, seed, &tally);
    if (count >= QUICK_SEEDS) {
        cr_expect_gt(tally.steps, 100 * count);
        /* A step with no thread fits any, and a loss can rightly leave the thread unknown for a while. */
        cr_expect_gt(100 * tally.steps_with_tid, 95 * tally.steps,
                     "only %" PRIu64 " of %" PRIu64 " steps have a thread", tally.steps_with_tid,
                     tally.steps);
        cr_expect(ring_tally_has_gaps(&tally, setup.gaps), "the seeds did not meet all of: %s", setup.gaps);
    }
    workspace_remove(&workspace);
}

#define SIMPLEPERF_FILE "file simpleperf\nsimpleperf.meta_info simpleperf_version=1"
#define FULL "watermark=pick(ring/4,ring/2,1+rand(ring-1)) lag=pick(1,4,60) every=pick(0,0,10)"
#define SIMPLEPERF FULL " drop=pick(3,8) compressed=rand(2)"
#define SNAPSHOT "mode=snapshot snapshot_size=pick(ring,ring,ring/2,300+rand(ring)) every=pick(3,15,80,400)"

Test(rings, pt_full)
{
    test_needs("libipt");
    play_seeds((struct setup){&pt, "", "", FULL, .gaps = "truncation partial"});
}

Test(rings, pt_snapshot)
{
    test_needs("libipt");
    play_seeds((struct setup){&pt, "", "snapshot", SNAPSHOT " whole=rand(2)", .gaps = "overwritten"});
}

Test(rings, pt_snapshot_without_aux_records)
{
    test_needs("libipt");
    play_seeds((struct setup){&pt, "", "snapshot",
                              "mode=snapshot every=pick(3,15,80,400) whole=rand(2) aux=0",
                              .gaps = "overwritten", .has_no_aux_records = true});
}

Test(rings, pt_sample)
{
    test_needs("libipt");
    play_seeds((struct setup){
        &pt, "", "\nattr name=cycles type=0 sample_type=IDENTIFIER|IP|TID|TIME|CPU|AUX aux_sample_size=8K",
        "mode=sample snapshot_size=300+rand(4K) every=pick(3,15,40)", .gaps = "overwritten"});
}

Test(rings, spe_full)
{
    play_seeds((struct setup){&spe, "", "", FULL, .gaps = "truncation partial collision"});
}

Test(rings, spe_snapshot)
{
    play_seeds((struct setup){&spe, "", "", SNAPSHOT, .gaps = "overwritten truncation collision"});
}

Test(rings, spe_simpleperf)
{
    play_seeds((struct setup){&spe, SIMPLEPERF_FILE, "", SIMPLEPERF, .gaps = "missing truncation"});
}

Test(rings, etr_full)
{
    test_needs("opencsd");
    play_seeds((struct setup){&etr, "", "", FULL, .gaps = "truncation barrier disabled"});
}

Test(rings, etr_shared)
{
    test_needs("opencsd");
    play_seeds((struct setup){&etr, "", "", FULL " share=2", .gaps = "truncation barrier disabled",
                              .shares_sink = true});
}

Test(rings, etr_snapshot)
{
    test_needs("opencsd");
    play_seeds((struct setup){&etr, "", "snapshot", SNAPSHOT, .gaps = "overwritten barrier"});
}

Test(rings, etr_simpleperf)
{
    test_needs("opencsd");
    play_seeds((struct setup){&etr, SIMPLEPERF_FILE, "", SIMPLEPERF, .gaps = "missing truncation"});
}

Test(rings, trbe_full)
{
    test_needs("opencsd");
    play_seeds((struct setup){&trbe, "", "", FULL " align=pick(1,16,64,512)", .gaps = "wrap truncation"});
}

Test(rings, trbe_with_erratum)
{
    test_needs("opencsd");
    play_seeds((struct setup){&trbe, "", "", FULL " erratum", .gaps = "truncation"});
}

Test(rings, trbe_snapshot)
{
    test_needs("opencsd");
    play_seeds((struct setup){&trbe, "", "snapshot", SNAPSHOT, .gaps = "overwritten wrap"});
}

Test(rings, trbe_simpleperf)
{
    test_needs("opencsd");
    play_seeds(
        (struct setup){&trbe, SIMPLEPERF_FILE, "", SIMPLEPERF " align=pick(1,64)", .gaps = "missing wrap"});
}
