/* Whatever the cuts, and with each fast path on or off, the items are those of a serial decode. So is any
 * slice by offset, or tail, the matching part of them. */
#include "base/array.h"
#include "base/style.h"
#include "base/table.h"
#include "support/needs.h"
#include "support/random.h"
#include "support/reading.h"
#include "support/workspace.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define ONE_PIECE UINT64_MAX
#define ALL_FAST_PATHS (TD_FAST_PACKETS | TD_FAST_PATHS)

enum {
    SLICES = 5,
    DECODED_ETM_LEVELS =
        TD_LEVEL_PACKET | TD_LEVEL_ELEMENT | TD_LEVEL_BRANCH | TD_LEVEL_INSN | TD_LEVEL_RANGE,
};

struct line {
    uint64_t digest, offset;
    uint32_t stream, level;
    bool is_padding;
};

typedef ARRAY(struct line) lines;

/* A recording, and how closely to examine it. */
struct subject {
    const char *path;
    struct td_open_options options;
    uint32_t levels; /* 0 for all that the format has, but calls and backtraces */
    bool is_large;   /* its levels are checked only together */
    bool may_have_empty_levels;
    struct td_reader *reader;
};

/* Lists the items of streams, less the headings, which a slice adds to. The one with the digest `sought`, if
 * any, is printed to `found`. */
static lines list_lines(const struct subject *subject, struct td_selection selection, bool keeps_headings,
                        uint64_t sought, char *found, size_t size)
{
    static char text[4 * TD_OUTPUT_MAX_RESERVE];
    lines listed = {0};
    select_items(subject->reader, selection);
    struct td_printer *printer = printer_for_style(&(struct print_style){.format = FORMAT_JSONL});
    for (const struct td_batch *batch; (batch = next_batch(subject->reader));)
        for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++) {
            if (!(item->context->known & TD_KNOWN_STREAM) ||
                (item->kind->level == TD_LEVEL_BUFFER && !keeps_headings))
                continue;
            struct td_output output = {text, text + sizeof text};
            td_printer_print(printer, item, 1, &output, never_refill);
            struct line line = {
                table_key_of(text, (size_t)(output.next - text)).a + item->context->buffer_start,
                item->offset, item->context->stream, item->kind->level, item->kind->flags & TD_KIND_PADDING};
            if (found && line.digest == sought)
                snprintf(found, size, "%.*s", (int)(output.next - text), text);
            if (!ARRAY_PUSH(listed, line))
                abort();
        }
    td_printer_free(printer);
    return listed;
}

static struct td_selection serial(uint32_t levels)
{
    return (struct td_selection){.levels = levels, .piece_size = ONE_PIECE, .fast_paths_off = ALL_FAST_PATHS};
}

/* Slices cut raw lines short, so those count only where headings do. */
static void expect_lines(const struct subject *subject, struct td_selection selection, const lines *expected)
{
    bool is_whole = !selection.tail && !selection.offsets.count;
    lines got = list_lines(subject, selection, is_whole, 0, NULL, 0);
    size_t same = 0;
    while (same < got.count && same < expected->count &&
           got.items[same].digest == expected->items[same].digest)
        same++;
    if (same < got.count || same < expected->count) {
        char right[1024] = "nothing\n", wrong[1024] = "nothing\n";
        if (same < expected->count)
            free(list_lines(subject, serial(selection.levels), true, expected->items[same].digest, right,
                            sizeof right)
                     .items);
        if (same < got.count)
            free(list_lines(subject, selection, true, got.items[same].digest, wrong, sizeof wrong).items);
        struct td_span span = selection.offsets.count ? *selection.offsets.spans : (struct td_span){0};
        cr_assert_fail("%s, levels 0x%x, pieces of %" PRIu64 ", fast paths off %u, tail %" PRIu64
                       ", offsets %" PRIu64 "-%" PRIu64 ": item %zu should be\n%sbut is\n%s",
                       subject->path, selection.levels, selection.piece_size, selection.fast_paths_off,
                       selection.tail, span.first, span.last, same, right, wrong);
    }
    free(got.items);
}

/* The zeros with which a recorder pads a buffer take no room in the stream. They are listed at the offset
 * where the next buffer starts, and a slice that starts there lacks them. */
static bool pads_buffer_before(const lines *whole, const struct line *line, uint64_t offset)
{
    return line->is_padding && line->offset == offset && line < ARRAY_LAST(*whole) &&
           line[1].level == TD_LEVEL_BUFFER && line[1].offset == offset;
}

static void check_offsets(const struct subject *subject, uint32_t levels, const lines *whole, uint64_t *seed)
{
    /* Slices start and end at items, and beside them. */
    uint64_t one = whole->items[random_below(seed, whole->count)].offset;
    one += random_below(seed, 3);
    uint64_t other = one + random_below(seed, BIT(1 + random_below(seed, 14)));
    uint64_t longest = 0;
    for (size_t i = 0; td_reader_stream(subject->reader, i); i++)
        longest = max_u64(longest, td_reader_stream(subject->reader, i)->bytes);
    struct td_span span = {min_u64(one, longest - 1), other};
    lines part = {0};
    ARRAY_EACH (line, *whole)
        if (line->level != TD_LEVEL_BUFFER && line->offset >= span.first && line->offset <= span.last &&
            td_reader_stream(subject->reader, line->stream)->bytes > span.first &&
            !pads_buffer_before(whole, line, span.first) && !ARRAY_PUSH(part, *line))
            abort();
    expect_lines(subject, (struct td_selection){.levels = levels, .offsets = {&span, 1}}, &part);
    free(part.items);
}

/* A tail counts the items of its levels, and has the gaps and errors after the last one that it leaves out.
 */
static void check_tail(const struct subject *subject, uint32_t levels, const lines *whole, uint64_t tail)
{
    lines part = {0};
    for (uint32_t stream = 0; td_reader_stream(subject->reader, stream); stream++) {
        size_t first = whole->count;
        for (uint64_t count = 0; first; first--) {
            const struct line *line = &whole->items[first - 1];
            if (line->stream == stream && line->level & levels && count++ == tail)
                break;
        }
        for (const struct line *line = whole->items + first; line < whole->items + whole->count; line++)
            if (line->stream == stream && line->level != TD_LEVEL_BUFFER && !ARRAY_PUSH(part, *line))
                abort();
    }
    expect_lines(subject, (struct td_selection){.levels = levels, .tail = tail}, &part);
    free(part.items);
}

static size_t count_and_free(lines listed, uint32_t levels)
{
    size_t count = 0;
    ARRAY_EACH (line, listed)
        count += (line->level & levels) != 0;
    free(listed.items);
    return count;
}

/* Returns the lines of the serial decode. */
static lines check_cuts(const struct subject *subject, uint32_t levels)
{
    lines whole = list_lines(subject, serial(levels), true, 0, NULL, 0);
    const struct td_selection variants[] = {
        {.levels = levels},
        {.levels = levels, .piece_size = 1},
        {.levels = levels, .piece_size = 100, .fast_paths_off = TD_FAST_PACKETS},
        {.levels = levels, .piece_size = 700, .fast_paths_off = TD_FAST_PATHS},
    };
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        expect_lines(subject, variants[i], &whole);
    return whole;
}

/* Returns how many items the levels have. */
static size_t check_levels(const struct subject *subject, uint32_t levels)
{
    uint64_t seed = levels;
    lines whole = check_cuts(subject, levels);
    /* A slice shows the bytes that it is given, so it begins and ends with part of a raw line. */
    for (unsigned i = 0; i < SLICES && whole.count && !(levels & TD_LEVEL_RAW); i++)
        check_offsets(subject, levels, &whole, &seed);
    for (uint64_t tail = 1; tail < 2000 && whole.count; tail *= 41)
        check_tail(subject, levels, &whole, tail);
    return count_and_free(whole, levels);
}

/* Checks each level alone, and all together. */
static void check(struct subject subject)
{
    struct td_format format;
    subject.reader = open_recording(subject.path, subject.options);
    cr_assert(td_reader_format(subject.reader, &format));
    uint32_t levels = subject.levels ? subject.levels : format.levels & (TD_LEVEL_BUFFER - 1);
    for (uint32_t rest = levels; rest && !subject.is_large; rest &= rest - 1)
        if (!check_levels(&subject, rest & -rest) && !subject.may_have_empty_levels)
            cr_expect_fail("%s has no items of the level %s", subject.path, td_level_name(rest & -rest));
    if (levels & TD_LEVEL_RAW && !subject.is_large)
        check_levels(&subject, levels & ~(uint32_t)TD_LEVEL_RAW);
    cr_expect_gt(check_levels(&subject, levels), 0, "%s has no items", subject.path);
    /* A slice has stacks of its own, so these two levels are checked only whole. */
    if (!subject.levels && format.levels & TD_LEVEL_CALL)
        cr_expect(count_and_free(check_cuts(&subject, TD_LEVEL_CALL | TD_LEVEL_BACKTRACE), TD_LEVEL_CALL) ||
                      subject.may_have_empty_levels,
                  "%s has no calls", subject.path);
    td_reader_close(subject.reader);
}

static void check_description(const char *description)
{
    struct workspace workspace = workspace_create();
    /* Three blocks of A64, ending in b.eq, b.eq and ret; and x86's nop, jz, nop, jz, jmp rax. */
    struct workspace_path a64 = workspace_build(
        &workspace, "a64.bin", "file bare\nhex 1f2003d5 00000054 1f2003d5 00000054 1f2003d5 c0035fd6\n");
    struct workspace_path x86 =
        workspace_build(&workspace, "x86.bin", "file bare\nhex 90 7400 90 7400 ffe0\n");
    char images[2][WORKSPACE_PATH_SIZE + 16];
    snprintf(images[0], sizeof images[0], "%s@0x1000", a64.text);
    snprintf(images[1], sizeof images[1], "%s@0x2000", x86.text);
    check((struct subject){
        workspace_build(&workspace, "perf.data", description).text,
        .options = {.images = (const char *[]){images[0], images[1], NULL}, .symdirs = testdata_symdirs}});
    workspace_remove(&workspace);
}

static void check_testdata(const char *path)
{
    check((struct subject){path, .options = {.symdirs = testdata_symdirs}});
}

Test(serial, spe_testdata)
{
    check_testdata(TESTDATA "spe.data");
    check((struct subject){TESTDATA "spe-bare.data", .options.raw_format = "spe"});
}

/* Damage that is judged by the records before it, on two CPUs whose buffers end anywhere. */
Test(serial, spe_with_damage)
{
    check_description(
        "spe version=2 cpus=2\ntime_conv\nrepeat 3 as=k { repeat 2 as=c { trace cpu=c every=173 {\n"
        "repeat 60 { if rand(6)==0 { random 1+rand(3) }; if rand(9)==0 { spe.pc 0x1000; spe.op 0 class=1 }\n"
        " if rand(7)==0 { spe.pc 0x1000; spe.op 0 class=1; hex 50 0000; spe.end }\n"
        " if rand(5)==0 { spe.branch pc=0x1000 target=0x1008 context=100 }\n"
        " spe.load pc=0x1000+4*rand(6) va=64*i total=9 context=100 ts=1000*k+i+1 } } } }\n");
}

Test(serial, bts)
{
    check_description("bts cpus=2\nrepeat 4 as=k { trace cpu=k%2 every=100 { repeat 30 { bts.branch 0x2000+i "
                      "0x2000 } } }\n");
}

Test(serial, pt_testdata)
{
    test_needs("libipt");
    check_testdata(TESTDATA "pt.data");
    check_testdata(TESTDATA "pt-per-thread.data");
}

/* Time, an open branch and the state of tracing are each stated by some sync points only. */
Test(serial, pt_with_sparse_state)
{
    test_needs("libipt");
    check_description("pt cpus=2\nrepeat 4 as=k { trace cpu=k%2 every=211 { repeat 25 {\n"
                      " if i%5==0 { pt.sync tsc=1000*k+i+1 ip=0x2000 }; if i%5 { pt.sync ip=0x2000 }\n"
                      " repeat rand(4) { pt.tnt TN; pt.tip 0x2000; if rand(3)==0 { pt.cyc 5 } }\n"
                      " if rand(6)==0 { pt.tnt TT; pt.pgd; pt.pge 0x2000 }\n"
                      " if rand(9)==0 { pt.ovf; pt.fup 0x2000 }; if rand(9)==0 { pt.tnt NN; pt.tip 0x9000; "
                      "pt.tip 0x2000 } } } }\n");
}

Test(serial, etm_testdata)
{
    test_needs("opencsd");
    check_testdata(TESTDATA "etm.data");
    check_testdata(TESTDATA "etm-ete.data");
}

#define ETM_STEPS                                                                                            \
    "repeat rand(5) { etm.atoms NN E; let r=rand(4); if r==0 { etm.address 0x1000 }\n"                       \
    " if r==1 { etm.address 0x1000 form=short }; if r==2 { etm.address 0x1000 form=32 }\n"                   \
    " if r==3 { etm.match rand(2) } }\n"

/* Each sync point leaves out something, and some stretches have only timestamps. */
#define ETM_SPARSE_SEGMENT                                                                                   \
    "etm.async; if rand(8) { etm.info threshold=4 }; if rand(5)==0 { let t=t+300; etm.timestamp t }\n"       \
    "if rand(4) { let s=rand(5); if s==0 { etm.address_context 0x1000 cid=100+rand(3) }\n"                   \
    " if s==1 { etm.atoms N }; if s { etm.address_context 0x1000 }\n" ETM_STEPS "}\n"                        \
    "if rand(3)==0 { etm.cycles rand(99) }; if rand(6)==0 { repeat 3 { let t=t+1; etm.timestamp t } }\n"     \
    "if rand(9)==0 { etm.address 0x1000; etm.exception 0x1004 }; if rand(25)==0 { etm.overflow }\n"          \
    "if rand(12)==0 { etm.on; etm.address 0x9000; etm.atoms E }\n"

#define ETM_HEADER(keys)                                                                                     \
    "let t=1000\netm ts_source=1 configr=0x851 " keys "\ntime_conv\ncomm a\nfork tid=101\n"

/* The second context is still held back when trace overflows, so the first goes on counting. */
Test(serial, etm_with_a_discarded_context)
{
    test_needs("opencsd");
    check_description(
        ETM_HEADER("") "trace time=900000 { etm.start 0x1000 cid=101; etm.atoms N\n"
                       "etm.start 0x1000 cid=100; etm.overflow\n"
                       "repeat 9 { etm.start 0x1000; repeat 9 { etm.atoms N; etm.address 0x1000 } } }\n");
}

Test(serial, etm_with_sparse_state)
{
    test_needs("opencsd");
    check_description(ETM_HEADER("") "trace time=900000 { repeat 150 {" ETM_SPARSE_SEGMENT "} }\n");
}

#define ETE_SPECULATION                                                                                      \
    ETM_HEADER("unit=ete idr8=6")                                                                            \
    "trace time=900000 every=333 aux_every=4000 { repeat 120 {" ETM_SPARSE_SEGMENT                           \
    "if rand(3)==0 { etm.cancel 1+rand(2) }; if rand(3)==0 { etm.commit 1 } } }\n"

/* The seeds add a cancel of more than is speculative, and one of the first context ID. */
Test(serial, ete_with_speculation)
{
    test_needs("opencsd");
    check_description(ETE_SPECULATION);
    check_description("seed 1\n" ETE_SPECULATION);
    check_description("seed 30\n" ETE_SPECULATION);
}

/* One source is busy, one trickles in the middle of its packets, one never syncs and one has no unit. */
#define ETM_SHARED_SINK(extra)                                                                               \
    "verbatim { fill 32 byte=0x22 }\n"                                                                       \
    "repeat 90 as=k { etm.id 0x10;" ETM_SPARSE_SEGMENT extra                                                 \
    "\n etm.id 0x12; if k%40==9 { etm.start 0x1000 cid=101 }\n"                                              \
    " etm.atoms N; hex 9d 00 08; etm.id 0x14; etm.atoms E; etm.id 0x12; hex 000000000000\n"                  \
    " if rand(4)==0 { etm.id 0x50; random 3; if k>60 { etm.async } } }"

Test(serial, etm_on_a_shared_sink)
{
    test_needs("opencsd");
    check_description(ETM_HEADER("cpus=3") "trace time=900000 {" ETM_SHARED_SINK("") "}\n");
}

Test(serial, etm_with_damage)
{
    test_needs("opencsd");
    check_description(
        ETM_HEADER("cpus=3") "repeat 2 as=c { trace cpu=c time=900000 every=700 {" ETM_SHARED_SINK(
            "if rand(5)==0 { random 1+rand(9) }; if rand(9)==0 { hex 9d }; if rand(30)==0 { hex 01; fill 200 "
            "byte=0x81 }\n"
            "if rand(20)==0 { fill 5 }; if rand(50)==0 { etm.barrier }") "} }\n");
}

static void check_corpus(const char *name, struct subject subject)
{
    char path[WORKSPACE_PATH_SIZE];
    snprintf(path, sizeof path, CORPUS_FOLDER "/%s", name);
    subject.path = path;
    subject.may_have_empty_levels = !subject.options.symfs; /* most come without their binaries */
    check(subject);
}

Test(serial, spe_corpus)
{
    test_needs("corpus");
    check_corpus("spe/all-packets.data", (struct subject){0});
    static const char *const names[] = {"spe/hiperf-1.spe", "spe/hiperf-2.spe", "spe/hiperf-3.spe",
                                        "spe/quipper-el2-ctx.spe", "spe/wperf-b1-ts1.spe"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        check_corpus(names[i], (struct subject){.options.raw_format = "spe"});
}

Test(serial, etm_corpus)
{
    test_needs("corpus");
    test_needs("opencsd");
    static const char *const names[] = {"etm/perf-neoverse-n1.data", "etm/simpleperf-ete-as-etm4.data",
                                        "etm/simpleperf-ete-trbe.data", "etm/simpleperf-loop.data"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        check_corpus(names[i], (struct subject){0});
    const struct subject large = {.levels = TD_LEVEL_PACKET | TD_LEVEL_ELEMENT, .is_large = true};
    check_corpus("etm/simpleperf-kernel.data", large);
}

Test(serial, etm_corpus_of_snapshots)
{
    test_needs("corpus");
    test_needs("opencsd");
    static const char *const names[] = {"TC2",        "a55-test-tpiu", "ete-ite-instr",      "ete_mem",
                                        "ete_spec_1", "juno_r1_1",     "maxspec78_commopt0", "stm_only-2"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char name[64];
        snprintf(name, sizeof name, "etm/snapshots/%s", names[i]);
        check_corpus(name, (struct subject){.levels = DECODED_ETM_LEVELS, .is_large = true});
    }
}

Test(serial, pt_corpus)
{
    test_needs("corpus");
    test_needs("libipt");
    const struct td_open_options images = {.symfs = CORPUS_FOLDER "/pt/images"};
    check_corpus("pt/wrapped-hello.data", (struct subject){0});
    check_corpus("pt/wrapped-unzip.data", (struct subject){.options = images});
    check_corpus("pt/perf-4.14-per-cpu.data",
                 (struct subject){.levels = TD_LEVEL_PACKET | TD_LEVEL_EVENT, .is_large = true});
}
