/* Pulls batches and reads fields by name. Usage: list_branches FILE [SYMDIR] */
#include <inttypes.h>
#include <stdio.h>
#include <tracedump/tracedump.h>

static void show(const struct td_item *item)
{
    union td_value from, to, message;
    if (td_item_get(item, "from", &from) && td_item_get(item, "to", &to))
        printf("0x%" PRIx64 " -> 0x%" PRIx64 "\n", from.number, to.number);
    else if (item->kind->level == TD_LEVEL_ERROR && td_item_get(item, "message", &message))
        fprintf(stderr, "%.*s\n", (int)message.text->size, message.text->data);
}

int main(int argc, char **argv)
{
    const char *symdirs[] = {argc > 2 ? argv[2] : NULL, NULL};
    struct td_open_options options = {.size = sizeof options, .symdirs = symdirs};
    struct td_selection selection = {.size = sizeof selection, .levels = TD_LEVEL_BRANCH};
    struct td_error error;

    struct td_reader *reader = td_reader_open(argc > 1 ? argv[1] : "perf.data", &options, &error);
    if (reader && td_reader_select(reader, &selection, &error) == TD_OK)
        for (const struct td_batch *batch; (batch = td_reader_next(reader, &error));)
            for (size_t i = 0; i < batch->count; i++)
                show(&batch->items[i]);
    td_reader_close(reader);
    if (error.status != TD_OK)
        fprintf(stderr, "%s\n", error.message);
    return error.status != TD_OK;
}
