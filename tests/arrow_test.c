/* The Arrow export, read by the specification's layouts alone and held against the items themselves. */
#include "support/needs.h"
#include "support/reading.h"
#include "support/workspace.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tracedump/arrow.h>
#include <unistd.h>

static struct td_reader *open_file(const char *path)
{
    return open_recording(path, (struct td_open_options){.symdirs = testdata_symdirs});
}

static struct td_selection selection_of(uint32_t levels)
{
    return (struct td_selection){
        .size = sizeof(struct td_selection), .levels = levels, .flags = TD_SELECT_SAMPLE_VARIABLES};
}

static bool bit_at(const void *bits, int64_t index)
{
    return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

static bool bytes_are(const struct ArrowArray *strings, int64_t index, const void *data, size_t size)
{
    const int32_t *offsets = (const int32_t *)strings->buffers[1] + index;
    return index < strings->length && (size_t)(offsets[1] - offsets[0]) == size &&
           (!size || memcmp((const char *)strings->buffers[2] + offsets[0], data, size) == 0);
}

static bool name_is(const struct ArrowArray *strings, int64_t index, const struct td_field *field,
                    uint64_t value)
{
    char text[TD_MAX_APPEND + 1];
    if (field->type == TD_FIELD_CUSTOM)
        *field->append(text, value) = '\0';
    else if (value < field->name_count && field->names[value])
        snprintf(text, sizeof text, "%s", field->names[value]);
    else
        snprintf(text, sizeof text, "%s%" PRIu64, field->type == TD_FIELD_FLAGS ? "bit" : "", value);
    return bytes_are(strings, index, text, strlen(text));
}

static bool list_is(const struct ArrowArray *list, int64_t row, const struct td_field *field,
                    union td_value value)
{
    const int32_t *offsets = (const int32_t *)list->buffers[1] + row;
    const struct ArrowArray *items = list->children[0];
    if (field->type == TD_FIELD_ADDRESSES)
        return 8U * (size_t)(offsets[1] - offsets[0]) == value.text->size &&
               !memcmp((const uint64_t *)items->buffers[1] + offsets[0], value.text->data, value.text->size);
    int32_t at = offsets[0];
    for (unsigned bit = 0; bit < 64; bit++)
        if (value.number >> bit & 1 && !name_is(items, at++, field, bit))
            return false;
    return at == offsets[1] && at <= items->length;
}

static bool cell_is(const struct ArrowSchema *schema, const struct ArrowArray *column, int64_t row,
                    const struct td_item *item)
{
    const char *name = schema->name;
    const char *constant = !strcmp(name, "type")   ? item->kind->type
                           : !strcmp(name, "name") ? item->kind->name
                                                   : NULL;
    int index = td_kind_find_field(item->kind, name);
    const struct td_field *field = index < 0 ? NULL : &item->kind->fields[index];
    struct td_text room = {constant ? constant : (const char *)item->bytes,
                           (uint32_t)(constant ? strlen(constant) : item->size), 0};
    union td_value value = {.text = &room};
    bool is_present =
        td_item_get(item, name, &value) || (!field && (constant || (!strcmp(name, "bytes") && item->size)));
    bool is_decoded = !(item->kind->level & (TD_LEVEL_GAP | TD_LEVEL_ERROR | TD_LEVEL_PACKET));
    for (const char *const *late = (const char *const[]){"comm", "ticks", "cycles", "guest", "assumed", NULL};
         *late; late++)
        is_present &=
            is_decoded || field || strcmp(name, *late) != 0; /* as in JSON, only decoded items show these */
    if (is_present != (!column->null_count || bit_at(column->buffers[0], row)))
        return false;
    switch (is_present ? *schema->format : '\0') {
    case '\0':
        return true;
    case 'b':
        return bit_at(column->buffers[1], row) == (value.number != 0);
    case 'z':
        return bytes_are(column, row, value.text->data, value.text->size);
    case '+':
        return field && list_is(column, row, field, value);
    case 'i': {
        int32_t cell = ((const int32_t *)column->buffers[1])[row];
        return !field || field->type == TD_FIELD_TEXT || field->type == TD_FIELD_IMAGE
                   ? bytes_are(column->dictionary, cell, value.text->data, value.text->size)
                   : name_is(column->dictionary, cell, field, value.number);
    }
    default:
        return ((const uint64_t *)column->buffers[1])[row] == value.number;
    }
}

/* Returns how many arrays the rows came in. */
static size_t compare_with_items(const char *path, uint32_t levels)
{
    struct td_reader *exported = open_file(path), *pulled = open_file(path);
    const struct td_selection selection = selection_of(levels);
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray array = {0};
    cr_assert_eq(td_reader_export(exported, &selection, NULL, &stream, NULL), TD_OK);
    select_items(pulled, selection);
    cr_assert_eq(stream.get_schema(&stream, &schema), 0);
    size_t array_count = 0;
    int64_t row = 0;
    for (const struct td_batch *batch; (batch = next_batch(pulled));)
        for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++) {
            if (!(item->kind->level & (levels | TD_LEVEL_GAP | TD_LEVEL_ERROR)))
                continue;
            if (row == array.length) {
                if (array.release)
                    array.release(&array);
                cr_assert(stream.get_next(&stream, &array) == 0 && array.release && array.length > 0);
                array_count++;
                row = 0;
            }
            for (int64_t i = 0; i < schema.n_children; i++)
                if (!cell_is(schema.children[i], array.children[i], row, item))
                    cr_assert_fail("%s, levels %#x: row %" PRId64 " differs in %s", path, levels, row,
                                   schema.children[i]->name);
            row++;
        }
    cr_assert(array.release && row == array.length, "%s, levels %#x", path, levels);
    array.release(&array);
    cr_expect(stream.get_next(&stream, &array) == 0 && !array.release);
    schema.release(&schema);
    stream.release(&stream);
    td_reader_close(exported);
    td_reader_close(pulled);
    return array_count;
}

static void compare_each_level(const char *path)
{
    struct td_reader *reader = open_file(path);
    struct td_format format;
    td_reader_format(reader, &format);
    td_reader_close(reader);
    for (uint32_t levels = format.levels | TD_LEVEL_OVERVIEW | TD_LEVEL_HEADER | TD_LEVEL_PERF_RECORD; levels;
         levels &= levels - 1)
        compare_with_items(path, levels & -levels);
    compare_with_items(path, TD_LEVEL_PACKET | TD_LEVEL_BRANCH | TD_LEVEL_SAMPLE);
}

Test(arrow, each_level_of_spe)
{
    compare_each_level(TESTDATA "spe.data");
}

Test(arrow, each_level_of_etm)
{
    test_needs("opencsd");
    compare_each_level(TESTDATA "etm.data");
}

Test(arrow, each_level_of_pt)
{
    test_needs("libipt");
    compare_each_level(TESTDATA "pt.data");
}

static size_t compare_built(const char *description, uint32_t levels)
{
    struct workspace workspace = workspace_create();
    size_t count = compare_with_items(workspace_build(&workspace, "perf.data", description).text, levels);
    workspace_remove(&workspace);
    return count;
}

/* A column may start late in an array, end early, or be absent from one that reuses another's memory. */
Test(arrow, columns_come_and_go_over_several_arrays)
{
    const char *description = "spe\n"
                              "trace { repeat 30001 { spe.branch pc=4*i target=8 ts=i } }\n"
                              "trace flags=TRUNCATED { repeat 9001 { spe.load pc=4 va=rand(1G) ts=i \\\n"
                              "    events=pick(2,rand(1G),~0) source=rand(16) } }\n"
                              "trace { repeat 70001 { if rand(999)==0 { hex ff }; spe.other pc=8 ts=i } }\n";
    cr_expect_geq(compare_built(description, TD_LEVEL_RECORD), 3);
}

/* These texts share the addresses of a batch's scratch memory, and outgrow a dictionary. */
Test(arrow, ever_new_texts_and_long_lists)
{
    const char *description =
        "attr sample_type=IP|TID|CALLCHAIN\n"
        "repeat 40000 {\n"
        "    record 3 { u32 1 1; fill 92 byte=97; u8 65+i%26 65+i/26%26 65+i/676%26 48+i/17576\n"
        "               fill 8; sample_id }\n"
        "    sample callchain=i,2,3\n"
        "}\n";
    cr_expect_geq(compare_built(description, TD_LEVEL_PERF_RECORD), 2);
}

static struct ArrowArrayStream export_records(struct td_reader *reader, struct td_export_options options)
{
    const struct td_selection selection = selection_of(TD_LEVEL_RECORD);
    struct ArrowArrayStream stream;
    options.size = sizeof options;
    cr_assert_eq(td_reader_export(reader, &selection, &options, &stream, NULL), TD_OK);
    return stream;
}

static void close_reader(void *reader)
{
    td_reader_close(reader);
}

Test(arrow, a_column_that_is_moved_out_outlives_all_else)
{
    struct td_reader *reader = open_file(TESTDATA "spe.data");
    struct ArrowArrayStream stream =
        export_records(reader, (struct td_export_options){.columns = (const char *const[]){"dso", NULL},
                                                          .context = reader,
                                                          .release = close_reader});
    struct ArrowSchema schema;
    struct ArrowArray array;
    cr_assert(stream.get_schema(&stream, &schema) == 0 && stream.get_next(&stream, &array) == 0);
    cr_assert_eq(schema.n_children, 4, "with no watch, `type`, `cause` and `message` are added");
    struct ArrowSchema field = *schema.children[1];
    struct ArrowArray column = *array.children[1];
    schema.children[1]->release = NULL;
    array.children[1]->release = NULL;
    schema.release(&schema);
    array.release(&array);
    stream.release(&stream);
    cr_expect(!schema.release && !array.release && !stream.release);
    cr_expect_str_eq(field.name, "dso");
    cr_expect(bytes_are(column.dictionary, *(const int32_t *)column.buffers[1], "/opt/demo/hotspots", 18));
    field.release(&field);
    column.release(&column);
}

static bool refuse(void *context, const struct td_batch *batch, struct td_error *error)
{
    (void)context, (void)batch;
    snprintf(error->message, sizeof error->message, "no \xff");
    return false;
}

Test(arrow, a_watch_fails_the_stream_for_good)
{
    struct td_reader *reader = open_file(TESTDATA "spe.data");
    struct ArrowArrayStream stream = export_records(reader, (struct td_export_options){.watch = refuse});
    struct ArrowArray array;
    for (int i = 0; i < 2; i++)
        cr_expect(stream.get_next(&stream, &array) == ECANCELED && !array.release);
    cr_expect_str_eq(stream.get_last_error(&stream), "no \\xff");
    stream.release(&stream);
    td_reader_close(reader);
}

Test(arrow, a_wrong_column_is_refused_with_a_suggestion)
{
    struct td_reader *reader = open_file(TESTDATA "spe.data");
    const struct td_selection selection = selection_of(TD_LEVEL_RECORD);
    const struct td_export_options options = {sizeof options, (const char *const[]){"vadr", NULL},
                                              .context = reader, .release = close_reader};
    struct ArrowArrayStream stream;
    struct td_error error;
    cr_expect_eq(td_reader_export(reader, &selection, &options, &stream, &error), TD_BAD_CALL);
    cr_expect_not_null(strstr(error.message, "did you mean 'vaddr'"), "%s", error.message);
    td_reader_close(reader);
}

static struct td_reader *open_live(void)
{
    struct workspace workspace = workspace_create();
    struct workspace_path path =
        workspace_build(&workspace, "perf.data", "file pipe; spe; trace { spe.load pc=0x100 }");
    size_t size;
    char *bytes = read_whole_file(path.text, &size);
    workspace_remove(&workspace);
    int ends[2];
    cr_assert(pipe(ends) == 0 && write(ends[1], bytes, size) == (ssize_t)size);
    free(bytes);
    const struct td_open_options options = {.size = sizeof options, .flags = TD_OPEN_LIVE};
    struct td_reader *reader = td_reader_open_fd(ends[0], &options, NULL);
    close(ends[0]);
    close(ends[1]);
    cr_assert_not_null(reader);
    return reader;
}

Test(arrow, the_header_of_live_input_is_exported_unless_that_has_been_read)
{
    const struct td_selection selection = selection_of(TD_LEVEL_HEADER);
    struct td_reader *reader = open_live();
    struct ArrowArrayStream stream;
    struct ArrowArray array;
    cr_assert_eq(td_reader_export(reader, &selection, NULL, &stream, NULL), TD_OK);
    cr_assert(stream.get_next(&stream, &array) == 0 && array.length > 0);
    array.release(&array);
    stream.release(&stream);
    td_reader_close(reader);

    reader = open_live();
    cr_assert(td_reader_select(reader, &selection, NULL) == TD_OK && td_reader_next(reader, NULL));
    cr_expect_eq(td_reader_export(reader, &selection, NULL, &stream, NULL), TD_BAD_CALL);
    td_reader_close(reader);
}
