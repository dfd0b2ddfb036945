/* Randomly damaged copies of recordings, at the deepest level. docs/limits.md has the longer runs. */
#include "support/needs.h"
#include "support/workspace.h"

#include <criterion/criterion.h>
#include <stdio.h>

#define PROGRAMS " --symdir testdata/programs"

/* `preparation` is a command that runs first, and `command` gets each copy of `file` as its last argument. */
static void expect_survival_of(const char *preparation, const char *file, const char *command)
{
    struct workspace workspace = workspace_create();
    struct command_result result =
        workspace_run(&workspace, "%s && tracedump-damage 25 1 %s %s", preparation, file, command);
    cr_expect(result.status == 0 && strstr(result.out, "25 copies, 0 failed"), "%s\n%s%s", command,
              result.out, result.err);
    cr_expect(!strstr(result.out, "exit 1: 0,"), "%s: no copy of %s was read in part: %s", command, file,
              result.out);
    command_result_free(&result);
    workspace_remove(&workspace);
}

static void expect_survival(const char *recording, const char *options)
{
    char command[256];
    snprintf(command, sizeof command, "tracedump -j2 %s", options);
    expect_survival_of("true", recording, command);
}

Test(damage, synthetic_spe)
{
    expect_survival("testdata/spe.data", "--records --dump packet,record,branch" PROGRAMS);
}

Test(damage, synthetic_etm)
{
    test_needs("opencsd");
    expect_survival("testdata/etm.data", "--records --dump packet,element,branch,insn" PROGRAMS);
    expect_survival("testdata/etm-ete.data", "--records --dump packet,element,branch,insn" PROGRAMS);
}

Test(damage, synthetic_pt)
{
    test_needs("libipt");
    expect_survival("testdata/pt.data", "--records --dump packet,event,branch,insn" PROGRAMS);
}

static void needs_flow(void)
{
    test_needs("opencsd");
    test_needs("libipt");
}

Test(damage, call_stacks)
{
    needs_flow();
    expect_survival("testdata/etm-calls.data", "--timeline" PROGRAMS);
    expect_survival("testdata/pt-calls.data", "--top=call" PROGRAMS);
    expect_survival("testdata/pt-calls.data", "--profile flame --weight time" PROGRAMS);
    expect_survival("testdata/etm-calls.data", "--dump call,backtrace,branch --lines" PROGRAMS);
    expect_survival("testdata/pt-calls.data", "--dump call,backtrace,branch --lines" PROGRAMS);
}

/* These reports count through the memo of paths, and list nothing. */
Test(damage, counted_paths)
{
    needs_flow();
    expect_survival("testdata/etm.data", "--profile lcov" PROGRAMS);
    expect_survival("testdata/pt.data", "--top=tid,line" PROGRAMS);
}

/* Here it is the archive that is damaged, and the recording is sound. */
Test(damage, archives)
{
    const char *command = "tracedump -j2 --top=line testdata/spe.data --symdir";
    test_needs("program bzip2");
    test_needs("program zip");
    expect_survival_of("tar -c -b1 -f a.tar -C testdata/programs hotspots", "a.tar", command);
    expect_survival_of("tar cjf perf.symbols.tar.bz2 -C testdata/programs hotspots && "
                       "tar -c -b1 -f all.tar perf.symbols.tar.bz2",
                       "all.tar", command);
    expect_survival_of("zip -qjX a.apk testdata/programs/hotspots", "a.apk", command);
}

#define ROOT_WITH_PROGRAMS "mkdir opt && ln -s ../testdata/programs opt/demo"
#define EXPORT(level) "sh -c 'exec \"$0\" --arrow " level " \"$1\" .' '" TRACEDUMP_PULL "'"

Test(damage, arrow_export)
{
    expect_survival_of(ROOT_WITH_PROGRAMS, "testdata/spe.data", EXPORT("record"));
    expect_survival_of(ROOT_WITH_PROGRAMS, "testdata/pt.data", EXPORT("records"));
}

Test(damage, time_order)
{
    expect_survival("testdata/spe.data", "--dump packet,record --order time" PROGRAMS);
}

Test(damage, time_order_of_flow)
{
    test_needs("opencsd");
    expect_survival("testdata/etm.data", "--dump packet,branch --order time --tail 100" PROGRAMS);
}

Test(damage, public_recordings)
{
    test_needs("corpus");
    needs_flow();
    expect_survival("corpus/etm/perf-neoverse-n1.data", "--records --dump element,insn");
    expect_survival("corpus/pt/wrapped-unzip.data", "--records --dump event,branch --symfs corpus/pt/images");
}

Test(damage, conditions)
{
    expect_survival("testdata/spe-sharing.data",
                    "--dump record --where op=LD --where data_symbol~^c" PROGRAMS);
}

Test(damage, conditions_on_flow)
{
    test_needs("libipt");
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
