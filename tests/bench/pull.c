/* Pulls one level through the API and reads every value, for the benchmark.
 * Usage: tracedump-pull LEVEL FILE [SYMFS] */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <tracedump/tracedump.h>

int main(int argc, char **argv)
{
    uint32_t level = 1;
    while (argc > 2 && td_level_name(level) && strcmp(td_level_name(level), argv[1]) != 0)
        level <<= 1;
    if (argc < 3 || !td_level_name(level)) {
        fputs("usage: tracedump-pull LEVEL FILE [SYMFS]\n", stderr);
        return 2;
    }
    struct td_open_options options = {.size = sizeof options, .symfs = argv[3]};
    struct td_selection selection = {.size = sizeof selection, .levels = level};
    struct td_error error;
    uint64_t count = 0, sum = 0;
    struct td_reader *reader = td_reader_open(argv[2], &options, &error);
    if (reader && td_reader_select(reader, &selection, &error) == TD_OK)
        for (const struct td_batch *batch; (batch = td_reader_next(reader, &error));)
            for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++) {
                count += item->kind->level == level;
                for (uint64_t fields = item->present; fields; fields &= fields - 1)
                    sum += item->values[__builtin_ctzll(fields)].number;
            }
    td_reader_close(reader);
    if (error.status != TD_OK)
        fprintf(stderr, "%s\n", error.message);
    printf("%" PRIu64 " items, checksum %" PRIx64 "\n", count, sum);
    return error.status != TD_OK;
}
