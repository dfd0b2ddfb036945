#include "support/listing.h"

#include "base/style.h"

#include <criterion/criterion.h>
#include <stdio.h>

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

    struct td_error error;
    td_reader_select(reader, &(struct td_selection){.size = sizeof(struct td_selection), .levels = levels},
                     &error);
    for (const struct td_batch *batch; (batch = td_reader_next(reader, &error));)
        for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++)
            if (item->kind->level & levels)
                td_printer_print(printer, item, 1, &text->output, flush);
            else if (errors)
                *errors += item->kind->level == TD_LEVEL_ERROR;
    cr_expect_eq(error.status, TD_OK, "%s", error.message);
    flush(&text->output);
    fclose(text->file);
    td_printer_free(printer);
    free(text);
    return lines;
}
