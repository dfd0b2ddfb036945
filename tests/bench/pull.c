/* Pulls one level through the API and reads every value, or exports it as Arrow arrays, for the benchmark and
 * the damaged copies. It exits with 2 if a call fails, and with 1 if an export met a gap or an error item.
 * Usage: tracedump-pull [--arrow] LEVEL FILE [SYMFS] */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <tracedump/arrow.h>

struct totals {
    uint64_t count, sum, problems;
};

static void pull(struct td_reader *reader, const struct td_selection *selection, struct totals *totals,
                 struct td_error *error)
{
    uint64_t count = 0, sum = 0;
    if (td_reader_select(reader, selection, error) != TD_OK)
        return;
    for (const struct td_batch *batch; (batch = td_reader_next(reader, error));)
        for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++) {
            count += item->kind->level == selection->levels;
            for (uint64_t fields = item->present; fields; fields &= fields - 1)
                sum += item->values[__builtin_ctzll(fields)].number;
        }
    totals->count = count;
    totals->sum = sum;
}

static bool count_problems(void *totals, const struct td_batch *batch, struct td_error *error)
{
    (void)error;
    ((struct totals *)totals)->problems += batch ? batch->problem_count : 0;
    return true;
}

static void export(struct td_reader *reader, const struct td_selection *selection, struct totals *totals,
                   struct td_error *error)
{
    struct td_export_options options = {.size = sizeof options, .context = totals, .watch = count_problems};
    struct ArrowArrayStream stream;
    struct ArrowArray array;
    if (td_reader_export(reader, selection, &options, &stream, error) != TD_OK)
        return;
    int fault;
    for (; !(fault = stream.get_next(&stream, &array)) && array.release; array.release(&array))
        totals->count += (uint64_t)array.length;
    if (fault) {
        error->status = TD_IO_FAILED;
        snprintf(error->message, sizeof error->message, "%s", stream.get_last_error(&stream));
    }
    stream.release(&stream);
}

int main(int argc, char **argv)
{
    bool exports = argc > 1 && strcmp(argv[1], "--arrow") == 0;
    argc -= exports;
    argv += exports;
    uint32_t level = 1;
    while (argc > 2 && td_level_name(level) && strcmp(td_level_name(level), argv[1]) != 0)
        level <<= 1;
    if (argc < 3 || !td_level_name(level)) {
        fputs("usage: tracedump-pull [--arrow] LEVEL FILE [SYMFS]\n", stderr);
        return 2;
    }
    struct td_open_options options = {.size = sizeof options, .symfs = argv[3]};
    struct td_selection selection = {.size = sizeof selection, .levels = level};
    struct td_error error;
    struct totals totals = {0};
    struct td_reader *reader = td_reader_open(argv[2], &options, &error);
    if (reader)
        (exports ? export : pull)(reader, &selection, &totals, &error);
    td_reader_close(reader);
    if (error.status != TD_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }
    printf("%" PRIu64 " items, checksum %" PRIx64 "\n", totals.count, totals.sum);
    if (totals.problems)
        fprintf(stderr, "%" PRIu64 " gaps and errors\n", totals.problems);
    return totals.problems != 0;
}
