/* Output never depends on the number of threads, and readers share nothing. CI runs these under TSan. */
#include "support/needs.h"
#include "support/workspace.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#define FLOW_REPORTS                                                                                         \
    "--dump branch --order time --piece-size 2000", "--dump call,backtrace --lines --piece-size 2000",       \
        "--timeline", "--top=call", "--top=tid,line", "--profile lcov"

static void expect_same_output(const char *description, const char *const *calls)
{
    struct workspace workspace = workspace_create();
    workspace_build(&workspace, "perf.data", description);
    for (; *calls; calls++) {
        struct command_result result =
            workspace_run(&workspace,
                          "run() { tracedump --symdir testdata/programs %s -j $1 2>errors | cksum; "
                          "echo ${PIPESTATUS[0]}; cat errors; }; "
                          "one=$(run 1); [ \"$one\" = \"$(run 5)\" ] && echo $one",
                          *calls);
        size_t size = 0;
        int status = -1;
        sscanf(result.out, "%*u %zu %d", &size, &status); // NOLINT(cert-err34-c): a failure leaves both unmet
        cr_expect(size > 100 && (status == 0 || status == 1), "%s: %s%s", *calls, result.out, result.err);
        command_result_free(&result);
    }
    workspace_remove(&workspace);
}

Test(threads, damaged_spe)
{
    expect_same_output(
        "time_conv\nspe cpus=3\nprogram testdata/programs/hotspots\n"
        "repeat 9 as=b { trace cpu=b%3 flags=(b==4)*COLLISION { repeat 2500 {\n"
        "  spe.load pc=0x400170+4*rand(30) va=rand(1M) total=rand(300) context=100 ts=b*9000+i\n"
        "  if rand(500)==0 { random 3 } } } }\n",
        (const char *[]){"--records --dump raw,packet,record", "--check --format jsonl", "--top=line",
                         "--profile autofdo", "--dump packet,record --order time", NULL});
}

Test(threads, etm)
{
    test_needs("opencsd");
    expect_same_output(
        "time_conv\netm cpus=2 exclude_kernel\nprogram testdata/programs/flow-aarch64 base=0xaaaaaaaa0000\n"
        "program testdata/programs/libnumbers-aarch64.so base=0xfffff7fb0000\nfork tid=101\n"
        "etm.run testdata/steps/flow-aarch64.steps cpus=2 loops=60\n",
        (const char *[]){"--dump packet,element,branch", "--dump insn --lines", "--check", FLOW_REPORTS,
                         NULL});
}

Test(threads, pt)
{
    test_needs("libipt");
    expect_same_output(
        "pt cpus=2 switches=3 exclude_kernel context_switch\nprogram testdata/programs/flow-x86_64 "
        "base=0x555555554000\n"
        "program testdata/programs/libnumbers-x86_64.so base=0x7ffff7fb0000\nfork tid=101\n"
        "pt.run testdata/steps/flow-x86_64.steps cpus=2 loops=90\n",
        (const char *[]){"--dump packet,event,branch", "--dump insn --lines", "--check", FLOW_REPORTS, NULL});
}

static void expect_two_readers_agree(const char *recording)
{
    struct workspace workspace = workspace_create();
    struct command_result result = workspace_run(
        &workspace, "tracedump-two-readers %s testdata/programs | uniq -c | awk '{print $1, ($2 > 100), $4}'",
        recording);
    cr_expect_str_eq(result.out, "3 1 0\n", "three equal readings, with branches and no failure");
    command_result_free(&result);
    workspace_remove(&workspace);
}

Test(threads, two_readers_of_spe)
{
    expect_two_readers_agree("testdata/spe.data");
}

Test(threads, two_readers_of_etm)
{
    test_needs("opencsd");
    expect_two_readers_agree("testdata/etm.data");
}

Test(threads, two_readers_of_pt)
{
    test_needs("libipt");
    expect_two_readers_agree("testdata/pt.data");
}
