/* Output never depends on the number of threads, and readers share nothing. CI runs these under TSan. */
#include "support/listing.h"
#include "support/workspace.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static void expect_same_output(const char *description, const char *const *calls)
{
    struct workspace workspace = workspace_create();
    workspace_build(&workspace, "perf.data", description);
    for (; *calls; calls++) {
        struct command_result result = workspace_run(
            &workspace,
            "run() { tracedump --symdir testdata/programs %s -j $1 2>&1 | cksum; echo ${PIPESTATUS[0]}; }; "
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
                         "--profile autofdo", NULL});
}

Test(threads, etm, .disabled = !TD_WITH_OPENCSD)
{
    expect_same_output(
        "time_conv\netm cpus=2 exclude_kernel\nprogram testdata/programs/flow-aarch64 base=0xaaaaaaaa0000\n"
        "program testdata/programs/libnumbers-aarch64.so base=0xfffff7fb0000\nfork tid=101\n"
        "etm.run testdata/steps/flow-aarch64.steps cpus=2 loops=60\n",
        (const char *[]){"--dump packet,element,branch", "--dump insn --lines", "--check", NULL});
}

Test(threads, pt, .disabled = !TD_WITH_LIBIPT)
{
    expect_same_output(
        "pt cpus=2 switches=3 exclude_kernel context_switch\nprogram testdata/programs/flow-x86_64 "
        "base=0x555555554000\n"
        "program testdata/programs/libnumbers-x86_64.so base=0x7ffff7fb0000\nfork tid=101\n"
        "pt.run testdata/steps/flow-x86_64.steps cpus=2 loops=90\n",
        (const char *[]){"--dump packet,event,branch", "--dump insn --lines", "--check", NULL});
}

static void *list_file(void *path)
{
    const char *symdirs[] = {TRACEDUMP_SOURCE_DIR "/testdata/programs", NULL};
    struct td_reader *reader = td_reader_open(
        path, &(struct td_open_options){.size = sizeof(struct td_open_options), .symdirs = symdirs}, NULL);
    char *lines = list_items(reader, TD_LEVEL_PERF_RECORD | TD_LEVEL_PACKET | TD_LEVEL_BRANCH, NULL);
    td_reader_close(reader);
    return lines;
}

Test(threads, two_readers_work_at_once)
{
    char *paths[] = {TRACEDUMP_SOURCE_DIR "/testdata/spe.data", TRACEDUMP_SOURCE_DIR "/testdata/etm.data",
                     TRACEDUMP_SOURCE_DIR "/testdata/pt.data"};
    for (size_t i = 0; i < 3; i++) {
        char *alone = list_file(paths[i]);
        pthread_t threads[2];
        for (size_t t = 0; t < 2; t++)
            pthread_create(&threads[t], NULL, list_file, paths[i]);
        for (size_t t = 0; t < 2; t++) {
            void *lines;
            pthread_join(threads[t], &lines);
            cr_expect(*alone && strcmp(lines, alone) == 0);
            free(lines);
        }
        free(alone);
    }
}
