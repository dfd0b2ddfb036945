/* The public API, used as an outside program would. */
#include "support/listing.h"
#include "support/reading.h"
#include "support/workspace.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <string.h>
#include <tracedump/print.h>
#include <unistd.h>

#define SPE_FILE TESTDATA "spe.data"

static struct td_reader *open_built(const char *description)
{
    struct workspace workspace = workspace_create();
    struct td_reader *reader = open_recording(workspace_build(&workspace, "perf.data", description).text,
                                              (struct td_open_options){0});
    workspace_remove(&workspace);
    return reader;
}

static enum td_status select_levels(struct td_reader *reader, uint32_t levels)
{
    return td_reader_select(
        reader, &(struct td_selection){.size = sizeof(struct td_selection), .levels = levels}, NULL);
}

Test(api, a_path_a_descriptor_and_memory_give_the_same_items)
{
    size_t size;
    char *memory = read_whole_file(SPE_FILE, &size);
    int fd = open(SPE_FILE, O_RDONLY);
    struct td_reader *readers[] = {td_reader_open(SPE_FILE, NULL, NULL), td_reader_open_fd(fd, NULL, NULL),
                                   td_reader_open_memory(memory, size, NULL, NULL)};
    cr_expect_eq(close(fd), 0, "the descriptor stays the caller's");
    char *first = list_items(readers[0], TD_LEVEL_PACKET, NULL);
    cr_expect_not_null(strstr(first, "\"name\":\"PC\""));
    for (size_t i = 0; i < 3; i++) {
        char *lines = list_items(readers[i], TD_LEVEL_PACKET, NULL);
        cr_expect(strcmp(lines, first) == 0);
        free(lines);
        td_reader_close(readers[i]);
    }
    free(first);
    free(memory);
}

Test(api, lists_streams_and_settings)
{
    struct td_reader *reader =
        open_built("spe version=2 { spe.cpu 3 midr=0x410fd490 }\ntrace cpu=3 every=16 { fill 32 }\n");
    struct td_format format;
    cr_expect(td_reader_format(reader, &format) && strcmp(format.name, "spe") == 0);
    const struct td_stream *stream = td_reader_stream(reader, 0);
    cr_expect(stream->context.cpu == 3 && stream->bytes == 32 && stream->buffer_count == 2);
    cr_expect_null(td_reader_stream(reader, 1));
    const struct td_setting *setting;
    for (size_t i = 0; (setting = td_reader_setting(reader, i)) && strcmp(setting->key, "midr") != 0;)
        i++;
    cr_expect(setting && setting->cpu == 3 && setting->number == 0x410fd490);
    td_reader_close(reader);
}

Test(api, reads_fields_by_name_and_by_index)
{
    struct td_reader *reader = open_built("spe\ntrace { spe.load pc=0x400100 total=77 context=9 }\n");
    select_levels(reader, TD_LEVEL_RECORD);
    const struct td_item *item = td_reader_next(reader, NULL)->items;
    union td_value value;
    cr_expect(td_item_get(item, "pc", &value) && value.number == 0x400100);
    cr_expect(td_item_get(item, "tid", &value) && value.signed_number == 9);
    cr_expect_not(td_item_get(item, "paddr", &value) || td_item_get(item, "time", &value) ||
                  td_item_get(item, "nothing", &value));
    cr_expect_eq(item->values[td_kind_find_field(item->kind, "total_lat")].number, 77);
    td_reader_close(reader);
}

Test(api, a_reader_can_start_again_or_close_in_the_middle)
{
    struct td_reader *reader = open_built("spe\ntrace { repeat 5000 { spe.other pc=0x1000+4*i } }\n");
    for (int round = 0; round < 2; round++) {
        select_levels(reader, TD_LEVEL_RECORD);
        cr_expect_eq(td_reader_next(reader, NULL)->items->values[TD_PLACE_ADDRESS].number, 0x1000);
        cr_expect_gt(td_reader_next(reader, NULL)->items->values[TD_PLACE_ADDRESS].number, 0x1000);
    }
    td_reader_close(reader);
}

Test(api, errors_carry_a_message_and_an_offset)
{
    struct td_error error;
    cr_expect_null(td_reader_open_memory("PERFILE2\x68\0\0\0", 12, NULL, &error));
    cr_expect(error.status == TD_BAD_INPUT && error.offset == 12 && strstr(error.message, "cut short"));
    cr_expect_null(td_reader_open("/nonexistent", NULL, &error));
    cr_expect(error.status == TD_IO_FAILED && error.offset == TD_NO_OFFSET);

    struct td_reader *reader = td_reader_open(SPE_FILE, NULL, NULL);
    cr_expect(!td_reader_next(reader, &error) && error.status == TD_BAD_CALL, "nothing is selected yet");
    cr_expect_eq(select_levels(reader, TD_LEVEL_INSN), TD_BAD_CALL);
    td_reader_close(reader);
}

Test(api, options_may_be_older_or_newer_than_the_library)
{
    struct {
        struct td_open_options known;
        uint64_t newer;
    } options = {{.size = sizeof options}, 0};
    struct td_reader *reader = td_reader_open(SPE_FILE, &options.known, NULL);
    cr_expect_not_null(reader);
    td_reader_close(reader);

    options.newer = 1;
    cr_expect_null(td_reader_open(SPE_FILE, &options.known, NULL), "it asks for something that we lack");

    options.known = (struct td_open_options){.size = sizeof(size_t), .raw_format = "lies past the size"};
    reader = td_reader_open(SPE_FILE, &options.known, NULL);
    cr_expect_not_null(reader);
    td_reader_close(reader);
}

static bool refuse(void *calls, const struct td_batch *batch, struct td_output *output)
{
    (void)batch;
    (void)output;
    ++*(int *)calls;
    return false;
}

Test(api, a_sink_can_stop_the_run)
{
    int calls = 0;
    struct td_reader *reader = td_reader_open(SPE_FILE, NULL, NULL);
    select_levels(reader, TD_LEVEL_PACKET);
    cr_expect_eq(
        td_reader_run(reader,
                      &(struct td_sink){.size = sizeof(struct td_sink), .context = &calls, .consume = refuse},
                      1, NULL),
        TD_STOPPED);
    cr_expect_eq(calls, 1);
    td_reader_close(reader);
}

Test(api, no_kind_repeats_a_field_name)
{
    struct td_format format = {0};
    for (size_t next = 0; next == 0 || td_format_get(next - 1, &format); next++) {
        const struct td_kind *kind;
        for (size_t i = 0; (kind = td_kind_get(format.name, i)); i++) {
            cr_expect_lt(td_kind_find_field(kind, "type"), 0);
            cr_expect_lt(td_kind_find_field(kind, "offset"), 0);
            for (uint32_t field = 0; field < kind->field_count; field++)
                cr_expect_eq(td_kind_find_field(kind, kind->fields[field].name), (int)field, "%s %s",
                             kind->type, kind->fields[field].name);
        }
    }
}

struct opener {
    unsigned allowed, opened, closed, consumed;
};

static void *open_while_allowed(void *context)
{
    struct opener *opener = context;
    return opener->opened < opener->allowed && ++opener->opened ? opener : NULL;
}

static bool count_consumed(void *worker, const struct td_batch *batch, struct td_output *output)
{
    (void)batch, (void)output;
    return ++((struct opener *)worker)->consumed;
}

static void count_closed(void *context, void *worker)
{
    (void)worker;
    ((struct opener *)context)->closed++;
}

Test(api, a_worker_that_does_not_open_stops_the_run_whichever_it_is)
{
    struct td_reader *reader = open_built("spe; trace { repeat 40000 { spe.load pc=4 ts=i } }");
    cr_assert_eq(select_levels(reader, TD_LEVEL_PACKET), TD_OK);
    for (unsigned allowed = 0; allowed < 2; allowed++) {
        struct opener opener = {.allowed = allowed};
        const struct td_sink sink = {sizeof sink, &opener, open_while_allowed, count_consumed,
                                     .worker_close = count_closed};
        cr_expect_eq(td_reader_run(reader, &sink, 2, NULL), TD_STOPPED);
        cr_expect(opener.closed == allowed && !opener.consumed);
    }
    td_reader_close(reader);
}

Test(api, a_struct_is_filled_as_far_as_its_caller_has_it)
{
    struct {
        struct td_format format;
        uint64_t newer;
    } larger = {.newer = 1};
    cr_expect(td_format_get_sized(0, &larger.format, sizeof larger) && larger.format.levels && !larger.newer);
    struct td_format smaller = {.levels = 12345};
    cr_expect(td_format_get_sized(0, &smaller, offsetof(struct td_format, levels)));
    cr_expect(smaller.title == larger.format.title && smaller.levels == 12345);
}

Test(api, messages_name_members_or_the_callers_own_words)
{
    struct td_open_options options = {.size = sizeof options, .raw_format = "spe"};
    struct td_error error;
    cr_expect_null(td_reader_open(SPE_FILE, &options, &error));
    cr_expect_str_eq(error.message, "this is a perf.data, not bare trace: leave out `raw_format`");
    options.wording =
        (const char *const[]){"", "nothing", "out `raw_format`", "%s out", "`raw_format`", "later", NULL};
    cr_expect_null(td_reader_open(SPE_FILE, &options, &error));
    cr_expect_str_eq(error.message, "this is a perf.data, not bare trace: leave %s out");
}

Test(api, the_overview_hints_at_a_level_and_at_no_option)
{
    struct td_reader *reader = td_reader_open(SPE_FILE, NULL, NULL);
    struct td_printer *printer = td_printer_create(NULL, NULL);
    cr_assert(reader && printer && select_levels(reader, TD_LEVEL_OVERVIEW) == TD_OK);
    size_t hints = 0;
    for (const struct td_batch *batch; (batch = td_reader_next(reader, NULL));)
        for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++)
            if (strcmp(item->kind->type, "hint") == 0 && ++hints)
                cr_expect_str_eq(td_printer_line(printer, item),
                                 "next: select the level `packet`, or look for `gap` and `error` items\n");
    cr_expect_eq(hints, 1);
    td_printer_free(printer);
    td_reader_close(reader);
}

Test(api, a_search_that_finds_nothing_gives_empty_batches_only_on_request)
{
    struct td_reader *reader = open_built("spe; trace { repeat 40000 { spe.load pc=4 ts=i } }");
    struct td_selection selection = {
        .size = sizeof selection, .levels = TD_LEVEL_RECORD, .where = (const char *const[]){"op=ST", NULL}};
    cr_expect(td_reader_select(reader, &selection, NULL) == TD_OK && !td_reader_next(reader, NULL));
    selection.flags = TD_SELECT_EMPTY_BATCHES;
    cr_assert_eq(td_reader_select(reader, &selection, NULL), TD_OK);
    for (int i = 0; i < 3; i++) {
        const struct td_batch *batch = td_reader_next(reader, NULL);
        cr_expect(batch && !batch->count);
    }
    td_reader_close(reader);
}
