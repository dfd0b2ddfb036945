/* Reads a recording alone, then in two threads at once, and prints what each reader saw. It is a program of
 * its own because Criterion cannot run under ThreadSanitizer. Usage: tracedump-two-readers FILE SYMDIR */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <tracedump/tracedump.h>

struct reading {
    const char *path, *symdir;
    uint64_t branches, digest;
    struct td_error error;
};

static void *read_all(void *argument)
{
    struct reading *reading = argument;
    const char *symdirs[] = {reading->symdir, NULL};
    struct td_open_options options = {.size = sizeof options, .symdirs = symdirs};
    struct td_selection selection = {.size = sizeof selection,
                                     .levels = TD_LEVEL_PERF_RECORD | TD_LEVEL_PACKET | TD_LEVEL_BRANCH};
    struct td_reader *reader = td_reader_open(reading->path, &options, &reading->error);
    if (reader && td_reader_select(reader, &selection, &reading->error) == TD_OK)
        for (const struct td_batch *batch; (batch = td_reader_next(reader, &reading->error));)
            for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++) {
                bool has_target = item->kind->level == TD_LEVEL_BRANCH && td_item_has(item, TD_BRANCH_TO);
                reading->branches += has_target;
                reading->digest = reading->digest * 31 + item->offset + item->present +
                                  (has_target ? item->values[TD_BRANCH_TO].number : 0);
            }
    td_reader_close(reader);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    struct reading readings[3];
    pthread_t threads[2];
    for (int i = 0; i < 3; i++)
        readings[i] = (struct reading){.path = argv[1], .symdir = argv[2]};
    read_all(&readings[2]);
    for (int i = 0; i < 2; i++)
        if (pthread_create(&threads[i], NULL, read_all, &readings[i]) != 0)
            return 2;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 3; i++)
        printf("%" PRIu64 " %" PRIx64 " %d\n", readings[i].branches, readings[i].digest,
               readings[i].error.status);
    return 0;
}
