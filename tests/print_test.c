/* The public printer gives a caller the program's own lines. */
#include "support/workspace.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tracedump/print.h>

static void expect_as_program(struct td_print_options options, const char *arguments)
{
    const struct td_selection selection = {.size = sizeof selection,
                                           .levels = TD_LEVEL_BRANCH | TD_LEVEL_HEADER};
    struct td_reader *reader = td_reader_open(TRACEDUMP_SOURCE_DIR "/testdata/spe.data", NULL, NULL);
    options.size = sizeof options;
    struct td_printer *printer = td_printer_create(&options, NULL);
    cr_assert(reader && printer && td_reader_select(reader, &selection, NULL) == TD_OK);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (const char *const *name = td_printer_columns(printer); options.format == TD_PRINT_CSV && *name;
         name++)
        fprintf(out, "%s%c", *name, name[1] ? ',' : '\n');
    for (const struct td_batch *batch; (batch = td_reader_next(reader, NULL));)
        for (size_t i = 0; i < batch->count; i++)
            fputs(td_printer_line(printer, &batch->items[i]), out);
    fclose(out);

    struct workspace workspace = workspace_create();
    struct command_result result =
        workspace_run(&workspace, "tracedump --dump branch --verbose %s testdata/spe.data", arguments);
    cr_expect(size > 1000 && strcmp(text, result.out) == 0, "%s:\n%.500s", arguments, text);
    command_result_free(&result);
    workspace_remove(&workspace);
    free(text);
    td_printer_free(printer);
    td_reader_close(reader);
}

Test(print, each_format_is_the_programs)
{
    expect_as_program((struct td_print_options){.format = TD_PRINT_TEXT}, "");
    expect_as_program((struct td_print_options){.color = true}, "--color always");
    expect_as_program((struct td_print_options){.columns = (const char *const[]){"to", "time", NULL}},
                      "--fields to,time");
    expect_as_program((struct td_print_options){.format = TD_PRINT_JSONL}, "--format jsonl");
    expect_as_program(
        (struct td_print_options){.format = TD_PRINT_CSV, .levels = TD_LEVEL_BRANCH, .trace_format = "spe"},
        "--format csv");
}

Test(print, wrong_options_are_refused)
{
    const struct td_print_options wrong[] = {{0},
                                             {.size = sizeof *wrong, .format = TD_PRINT_CSV},
                                             {.size = sizeof *wrong, .format = (enum td_print_format)3}};
    for (size_t i = 0; i < 3; i++) {
        struct td_error error;
        cr_expect(!td_printer_create(&wrong[i], &error) && error.status == TD_BAD_CALL);
    }
}
