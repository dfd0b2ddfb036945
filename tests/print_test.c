/* The public printer gives a caller the program's own lines. */
#include "support/reading.h"
#include "support/workspace.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tracedump/print.h>

static void expect_as_program(struct td_print_options options, const char *arguments)
{
    const struct td_selection selection = {.size = sizeof selection,
                                           .levels = TD_LEVEL_BRANCH | TD_LEVEL_HEADER};
    struct td_reader *reader = td_reader_open(TESTDATA "spe.data", NULL, NULL);
    options.size = sizeof options;
    struct td_printer *printer = td_printer_create(&options, NULL);
    cr_assert(reader && printer && td_reader_select(reader, &selection, NULL) == TD_OK);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (const char *const *name = td_printer_columns(printer); options.format == TD_PRINT_CSV && *name;
         name++)
        fprintf(out, "%s%c", *name, name[1] ? ',' : '\n');
    for (const struct td_batch *batch; (batch = next_batch(reader));)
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

/* Enough packets for the printer to cache their text, from enough streams that it drops its variants. Many
 * differ only in one value, in which fields they have, or in their trace ID. */
Test(print, kept_text_is_only_for_its_like)
{
    static const struct td_field fields[] = {
        {.name = "a"}, {.name = "b"}, {.name = "c"}, {.name = "d", .type = TD_FIELD_WIDE}, {.name = "e"}};
    static const struct td_kind kind = {.type = "test",
                                        .level = TD_LEVEL_PACKET,
                                        .flags = TD_KIND_BYTES | TD_KIND_PACKET_LINE,
                                        .text = "{trace_id}P{*}",
                                        .fields = fields,
                                        .field_count = 5};
    static const uint8_t bytes[1 + TD_BYTES_SLACK] = {0xab};
    static char text[TD_OUTPUT_MAX_RESERVE];
    struct td_printer *printer = td_printer_create(NULL, NULL);
    cr_assert(printer);
    unsigned short seed[3] = {4, 5, 6};
    for (uint32_t i = 0; i < 100000; i++) {
        uint64_t bits = (uint64_t)nrand48(seed);
        union td_value values[5];
        struct td_context context = {
            .known = TD_KNOWN_STREAM | TD_KNOWN_ID, .stream = i / 500, .id = bits >> 5 & 1};
        struct td_item item = {&kind, &context, values, bits & 31, i, bytes, 1};
        char expected[256],
            *end = expected + sprintf(expected, ".  %08x:  ab%46sID:%x; P", i, "", context.id);
        for (unsigned field = 0; field < 5; field++) {
            values[field].number = (bits >> (6 + 2 * field) & 3) * (field == 3 ? 99999999 : 1);
            if (td_item_has(&item, field))
                end += sprintf(end, " %s=%" PRIu64, fields[field].name, values[field].number);
        }
        sprintf(end, "\n");
        struct td_output output = {text, text + sizeof text};
        bool is_printed = td_printer_print(printer, &item, 1, &output, never_refill);
        *output.next = '\0';
        if (!is_printed || strcmp(text, expected) != 0)
            cr_assert_fail("%s, not %s", text, expected);
    }
    td_printer_free(printer);
}

static char spare[TD_OUTPUT_MAX_RESERVE];

static void move_to_spare(struct td_output *output)
{
    *output = (struct td_output){spare, spare + sizeof spare};
}

Test(print, a_kept_line_has_room_for_a_text_that_is_not_kept)
{
    static const struct td_field fields[] = {{.name = "a"}, {.name = "b", .type = TD_FIELD_TEXT}};
    static const struct td_kind kind = {.type = "test",
                                        .level = TD_LEVEL_BRANCH,
                                        .flags = TD_KIND_IDENTITY,
                                        .text = "{a}{a}{a}{a} {tid} {b}",
                                        .fields = fields,
                                        .field_count = 2};
    static char name[2000], text[TD_OUTPUT_MAX_RESERVE];
    struct td_text long_name = td_text_make(memset(name, 'n', sizeof name), sizeof name);
    union td_value values[] = {{.number = 1}, {.number = 7}, {.text = &long_name}};
    struct td_item item = {
        &kind, &(struct td_context){.known = TD_KNOWN_TID, .tid = 5}, values + 1, 3, 0, NULL, 0};
    struct td_printer *printer = td_printer_create(NULL, NULL);
    struct td_output output = {text, text + sizeof text};
    cr_assert(printer && td_printer_print(printer, &item, 1, &output, never_refill));
    output.limit = output.next + sizeof name;
    cr_assert(td_printer_print(printer, &item, 1, &output, move_to_spare));
    cr_expect(output.next == spare + strlen("7777 5 \n") + sizeof name && memcmp(spare, "7777 5 nn", 9) == 0);
    td_printer_free(printer);
}

Test(print, a_line_has_room_however_often_a_column_repeats)
{
    enum { REPEATS = 4000 };
    static const struct td_field field = {.name = "a", .type = TD_FIELD_TEXT};
    static const struct td_kind kind = {
        .type = "test", .level = TD_LEVEL_BRANCH, .fields = &field, .field_count = 1};
    static const char *columns[REPEATS + 1];
    static char name[2000];
    for (size_t i = 0; i < REPEATS; i++)
        columns[i] = "a";
    struct td_text text = td_text_make(memset(name, 'n', sizeof name), sizeof name);
    struct td_item item = {&kind, &(struct td_context){0}, &(union td_value){.text = &text}, 1, 0, NULL, 0};
    const struct td_print_options options = {.size = sizeof options, .columns = columns};
    struct td_printer *printer = td_printer_create(&options, NULL);
    cr_assert(printer);
    cr_expect_eq(strlen(td_printer_line(printer, &item)), REPEATS * (sizeof name + 1));
    td_printer_free(printer);
}
