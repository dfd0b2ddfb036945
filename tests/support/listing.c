#include "support/listing.h"

#include "base/style.h"
#include "support/reading.h"

#include <stdio.h>
#include <stdlib.h>

struct text_output {
    struct td_output output;
    FILE *file;
    char block[2 * TD_OUTPUT_MAX_RESERVE];
};

static void flush(struct td_output *output)
{
    struct text_output *text = (struct text_output *)output;
    fwrite(text->block, 1, (size_t)(output->next - text->block), text->file);
    *output = (struct td_output){text->block, text->block + sizeof text->block};
}

char *list_items(struct td_reader *reader, uint32_t levels, size_t *errors)
{
    char *lines = NULL;
    size_t size = 0;
    struct text_output *text = malloc(sizeof *text);
    struct td_printer *printer = printer_for_style(&(struct print_style){.format = FORMAT_JSONL});
    if (!text || !printer)
        abort();
    text->file = open_memstream(&lines, &size);
    text->output = (struct td_output){text->block, text->block + sizeof text->block};

    select_items(reader, (struct td_selection){.levels = levels});
    for (const struct td_batch *batch; (batch = next_batch(reader));)
        for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++)
            if (item->kind->level & levels)
                td_printer_print(printer, item, 1, &text->output, flush);
            else if (errors)
                *errors += item->kind->level == TD_LEVEL_ERROR;
    flush(&text->output);
    fclose(text->file);
    td_printer_free(printer);
    free(text);
    return lines;
}
