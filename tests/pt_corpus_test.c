/* Public Intel PT recordings, which are not part of the project: these tests skip without them. Each expected
 * checksum is that of perf 7.2's output, put in the same form. */
#include "support/needs.h"
#include "support/workspace.h"

#include <criterion/criterion.h>

#define CORPUS TRACEDUMP_SOURCE_DIR "/../shared/corpus/pt"
#define PACKET_LINES " | grep -E '^\\.  [0-9a-f]{8}: ' | cksum"
#define ADDRESSES " --dump-pt insn --format csv --fields ip | sed -n 's/^insn,0x//p' | cksum"

static void expect(const char *command, const char *expected)
{
    test_needs("libipt");
    test_needs("corpus");
    struct workspace workspace = workspace_create();
    struct command_result result = workspace_run(&workspace, "cd '%s' && %s", CORPUS, command);
    cr_expect_str_eq(result.out, expected, "%s\ngave %s%s", command, result.out, result.err);
    command_result_free(&result);
    workspace_remove(&workspace);
}

Test(pt_corpus, packet_lines_are_those_of_perf)
{
    expect("tracedump -D perf-4.14-per-cpu.data" PACKET_LINES, "3124928431 6579236\n");
    expect("tracedump -D wrapped-mruby.data" PACKET_LINES, "3256925496 14138355\n");
    expect("tracedump -D wrapped-unzip.data" PACKET_LINES, "1180819359 697277\n");
    expect("tracedump -D wrapped-hello.data" PACKET_LINES, "2508328288 78779\n");
}

Test(pt_corpus, addresses_are_those_of_perf)
{
    expect("tracedump -j1 --symfs images wrapped-unzip.data" ADDRESSES, "914361069 1047032\n");
    expect("tracedump -j3 --symfs images wrapped-mruby.data" ADDRESSES, "1560694816 44338917\n");
}

Test(pt_corpus, a_bare_guest_trace_takes_its_code_from_an_image)
{
    expect("tracedump -r --set cpu=6/94/3 --image images/mruby.dump@0x400000 mruby.pt" ADDRESSES,
           "1560694816 44338917\n");
}

Test(pt_corpus, overlapping_samples_give_each_ptwrite_once)
{
    expect("tracedump --dump-pt event --format csv --fields name,ip,payload perf-5.5-aux-samples.data"
           " | sed -n 's/^pt.event,ptwrite,//p' | cksum",
           "2602012802 2356382\n");
}

Test(pt_corpus, a_trace_that_ends_in_a_spin_says_where)
{
    expect("code=$(mktemp) && printf '\\353\\376' >$code && tracedump -r --image $code@0x1000 --dump-pt insn"
           " spin.pt 2>&1 >/dev/null | grep -c 'spins.*0x1000'; rm $code",
           "1\n");
}
