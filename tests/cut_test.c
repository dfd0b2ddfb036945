/* A file cut at any byte gives only trace items that the whole file gives, in order, and says that it is cut.
 */
#include "support/listing.h"
#include "support/needs.h"
#include "support/workspace.h"

#include <criterion/criterion.h>
#include <string.h>

static char *list_start(const char *file, size_t size, uint32_t levels, size_t *errors)
{
    struct td_reader *reader = td_reader_open_memory(file, size, NULL, NULL);
    char *lines = reader ? list_items(reader, levels, errors) : strdup("");
    *errors += !reader;
    td_reader_close(reader);
    return lines;
}

/* The first line of `part` that does not follow the one before it in `whole`, or NULL. */
static const char *first_invented(const char *part, const char *whole)
{
    for (size_t size; *part; part += size) {
        size = strcspn(part, "\n") + 1;
        whole = memmem(whole, strlen(whole), part, size);
        if (!whole)
            return part;
        whole += size;
    }
    return NULL;
}

static void cut_everywhere(const char *description, uint32_t levels, const char *wanted_item)
{
    struct workspace workspace = workspace_create();
    size_t size, errors = 0, fruitful_cuts = 0;
    char *file = read_whole_file(workspace_build(&workspace, "perf.data", description).text, &size);
    char *whole = list_start(file, size, levels, &errors);
    cr_expect_eq(errors, 0);
    cr_expect_not_null(strstr(whole, wanted_item), "%s", whole);
    for (size_t cut = 0; cut < size; cut++) {
        errors = 0;
        char *part = list_start(file, cut, levels, &errors);
        const char *invented = first_invented(part, whole);
        cr_assert_null(invented, "cut at %zu invents %.300s", cut, invented);
        cr_assert_gt(errors, 0, "the cut at %zu is not reported", cut);
        fruitful_cuts += *part && strlen(part) < strlen(whole);
        free(part);
    }
    cr_expect_gt(fruitful_cuts, 50);
    free(whole);
    free(file);
    workspace_remove(&workspace);
}

#define SPE_TRACE                                                                                            \
    "{ repeat 5 { spe.load pc=0x400100+4*i va=0x7000 total=256 context=100 ts=100+i align=16 } }\n"

Test(cut, spe)
{
    cut_everywhere("spe version=2 cpus=2\ntrace every=53 " SPE_TRACE "trace cpu=1 " SPE_TRACE,
                   TD_LEVEL_PACKET | TD_LEVEL_RECORD, "spe.record");
}

Test(cut, compressed_spe)
{
    cut_everywhere(
        "file simpleperf\nspe version=2\nsimpleperf.meta_info simpleperf_version=1\nzstd { comm a }\n"
        "trace compressed " SPE_TRACE "trace compressed " SPE_TRACE,
        TD_LEVEL_PACKET | TD_LEVEL_RECORD, "spe.record");
}

Test(cut, bts)
{
    cut_everywhere("bts\ntrace every=40 { repeat 6 { bts.branch 0x1000+i 0x2000 } }\n",
                   TD_LEVEL_PACKET | TD_LEVEL_BRANCH, "\"branch\"");
}

Test(cut, etm)
{
    test_needs("opencsd");
    cut_everywhere(
        "etm cpus=2\nrepeat 2 as=c { trace cpu=c { repeat 3 { etm.start 0x400000; etm.atoms EEN NE; "
        "etm.timestamp 1000+i; etm.address 0x400100 } } }\n",
        TD_LEVEL_PACKET, "I_ATOM_F3");
}

Test(cut, pt)
{
    test_needs("libipt");
    cut_everywhere(
        "pt\ntrace every=64 pad=0 { repeat 3 { pt.sync tsc=1000+i; pt.pge 0x400000; pt.tnt TTN; pt.ptw 5; "
        "pt.tip 0x400100; pt.pgd } }\n",
        TD_LEVEL_PACKET, "TIP.PGE");
}
