/* Runs a sink on all cores. Usage: count_packets FILE */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tracedump/tracedump.h>

static void *open_count(void *total)
{
    (void)total;
    return calloc(1, sizeof(uint64_t));
}

static bool count_batch(void *count, const struct td_batch *batch, struct td_output *output)
{
    (void)output;
    for (size_t i = 0; i < batch->count; i++)
        *(uint64_t *)count += batch->items[i].kind->level == TD_LEVEL_PACKET;
    return true;
}

static void merge_count(void *total, void *count)
{
    *(uint64_t *)total += *(uint64_t *)count;
    free(count);
}

int main(int argc, char **argv)
{
    uint64_t total = 0;
    struct td_selection selection = {.size = sizeof selection, .levels = TD_LEVEL_PACKET};
    struct td_sink sink = {.size = sizeof sink,
                           .context = &total,
                           .worker_open = open_count,
                           .consume = count_batch,
                           .worker_close = merge_count};
    struct td_error error;

    struct td_reader *reader = td_reader_open(argc > 1 ? argv[1] : "perf.data", NULL, &error);
    if (reader && td_reader_select(reader, &selection, &error) == TD_OK &&
        td_reader_run(reader, &sink, 0, &error) == TD_OK)
        printf("%" PRIu64 " packets\n", total);
    else
        fprintf(stderr, "%s\n", error.message);
    td_reader_close(reader);
    return error.status != TD_OK;
}
