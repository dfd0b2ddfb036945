/* Randomly damaged copies of recordings, at the deepest level. docs/limits.md has the longer runs. */
#include "support/needs.h"
#include "support/workspace.h"

#include <criterion/criterion.h>

#define CORPUS TRACEDUMP_SOURCE_DIR "/../shared/corpus"
#define PROGRAMS " --symdir testdata/programs"

static void expect_survival(const char *recording, const char *options)
{
    struct workspace workspace = workspace_create();
    struct command_result result =
        workspace_run(&workspace, "tracedump-damage 25 1 '%s' tracedump -j2 %s", recording, options);
    cr_expect(result.status == 0 && strstr(result.out, "25 copies, 0 failed"), "%s\n%s%s", recording,
              result.out, result.err);
    cr_expect(!strstr(result.out, "exit 1: 0,"), "no copy of %s was read in part: %s", recording, result.out);
    command_result_free(&result);
    workspace_remove(&workspace);
}

Test(damage, synthetic_spe)
{
    expect_survival("testdata/spe.data", "--records --dump packet,record,branch" PROGRAMS);
}

Test(damage, synthetic_etm)
{
    expect_survival("testdata/etm.data", "--records --dump packet,element,branch,insn" PROGRAMS);
    expect_survival("testdata/etm-ete.data", "--records --dump packet,element,branch,insn" PROGRAMS);
}

Test(damage, synthetic_pt)
{
    expect_survival("testdata/pt.data", "--records --dump packet,event,branch,insn" PROGRAMS);
}

Test(damage, synthetic_calls)
{
    expect_survival("testdata/etm-calls.data", "--dump call,backtrace,branch --lines" PROGRAMS);
    expect_survival("testdata/pt-calls.data", "--dump call,backtrace,branch --lines" PROGRAMS);
}

Test(damage, time_order)
{
    expect_survival("testdata/spe.data", "--dump packet,record --order time" PROGRAMS);
    expect_survival("testdata/etm.data", "--dump packet,branch --order time --tail 100" PROGRAMS);
}

Test(damage, public_recordings)
{
    test_needs("corpus");
    expect_survival(CORPUS "/etm/perf-neoverse-n1.data", "--records --dump element,insn");
    expect_survival(CORPUS "/pt/wrapped-unzip.data",
                    "--records --dump event,branch --symfs '" CORPUS "/pt/images'");
}

Test(damage, conditions)
{
    expect_survival("testdata/spe-sharing.data",
                    "--dump record --where op=LD --where data_symbol~^c" PROGRAMS);
    expect_survival("testdata/pt.data", "--dump insn --where tid=101 --where source~^numbers" PROGRAMS);
}

Test(damage, reports)
{
    expect_survival("testdata/spe-sharing.data", "--top=sharing" PROGRAMS);
    expect_survival("testdata/spe-sharing.data",
                    "--top=comm,data_symbol --baseline testdata/spe.data" PROGRAMS);
}

Test(damage, annotated_flow)
{
    test_needs("opencsd");
    expect_survival("testdata/etm.data", "--annotate fibonacci --source-dir testdata" PROGRAMS);
}

Test(damage, the_tool_sees_a_crash_and_a_silent_error)
{
    struct workspace workspace = workspace_create();
    struct command_result result = workspace_run(
        &workspace,
        "tracedump-damage 1 7 testdata/pt.data sh -c 'kill -SEGV $$';"
        "tracedump-damage 1 8 testdata/pt.data false || ! cmp -s testdata/pt.data damaged-8.data");
    cr_expect(strstr(result.out, "damaged-7.data: Segmentation fault"), "%s", result.out);
    cr_expect(strstr(result.out, "damaged-8.data: an error with no message"), "%s", result.out);
    cr_expect_eq(result.status, 0);
    command_result_free(&result);
    workspace_remove(&workspace);
}
