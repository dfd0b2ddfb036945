/* The findings as items, for JSON and CSV. */
#include "base/fields.h"
#include "check/check.h"

#define STREAM_FIELD FIELD("stream", NUMBER, "the index of the stream")

static const struct td_field stream_fields[] = {
    STREAM_FIELD,
    FIELD("stream_name", TEXT, "the stream's name"),
    NAMED_FIELD("verdict", NAME, "how far it decodes", verdict_names),
    FIELD("bytes", NUMBER, "bytes of trace"),
    FIELD("buffers", NUMBER, "how many buffers"),
    FIELD("sync_points", NUMBER, "places where decoding can start"),
    FIELD("packets", NUMBER, "how many packets"),
    FIELD("errors", NUMBER, "how many errors"),
    FIELD("gaps", NUMBER, "how many gaps"),
    FIELD("instructions", NUMBER, "instructions followed, for traced flow"),
    FIELD("records", NUMBER, "sampled operations"),
    FIELD("first_time", WIDE, "the earliest time in it"),
    FIELD("last_time", WIDE, "the latest"),
    FIELD("picture", TEXT, "along the stream: " PICTURE_LEGEND),
    FIELD("advice", TEXT, "what to do next"),
    FIELD("with_thread", NUMBER, "instructions or records of a known thread; if there are none, packets"),
    FIELD("with_binary", NUMBER, "instructions or records that are tied to a binary"),
    FIELD("with_time", NUMBER, "as with_thread, for those that have a time"),
};

static const struct td_field packet_fields[] = {
    STREAM_FIELD,
    FIELD("packet", TEXT, "a packet's name"),
    FIELD("count", NUMBER, "how many there are"),
};

static const struct td_field binary_fields[] = {
    STREAM_FIELD,
    FIELD("dso", TEXT, "a binary that the stream runs in"),
    FIELD("build_id", TEXT, "its recorded build-id"),
    FIELD("found", BOOL, "a file for it was found"),
    FIELD("path", TEXT, "that file"),
};

static const struct td_field problem_fields[] = {
    FIELD("cause", TEXT, "the sort of fault or loss"),
    FIELD("count", NUMBER, "in --check: how many; the place is that of the first"),
    FIELD("message", TEXT, "what could not be decoded"),
    FIELD("advice", TEXT, "what to do about it"),
    FIELD("file_offset", NUMBER, "the place, for a fault of the container"),
    FIELD("address", ADDRESS, "the instruction that flow had reached"),
    FIELD("size", WIDE, "bytes lost, where known"),
};

static const struct td_kind
    stream_kind = {.type = "stream", .level = TD_LEVEL_OVERVIEW, FIELD_TABLE(stream_fields)},
    source_kind = {.type = "stream.source", .level = TD_LEVEL_OVERVIEW, FIELD_TABLE(stream_fields)},
    packet_kind = {.type = "stream.packets", .level = TD_LEVEL_OVERVIEW, FIELD_TABLE(packet_fields)},
    binary_kind = {.type = "stream.binary", .level = TD_LEVEL_OVERVIEW, FIELD_TABLE(binary_fields)},
    error_kind = {.type = "error", .level = TD_LEVEL_OVERVIEW, FIELD_TABLE(problem_fields)},
    gap_kind = {.type = "gap", .level = TD_LEVEL_OVERVIEW, FIELD_TABLE(problem_fields)};

const struct td_kind *const check_kinds[] = {&stream_kind, &source_kind, &packet_kind, &binary_kind,
                                             &error_kind,  &gap_kind,    NULL};

struct check_row {
    struct td_item item;
    struct td_context context;
    union td_value values[COUNT_OF(stream_fields)];
    struct td_text texts[COUNT_OF(stream_fields)];
    unsigned field;
};

static void row_begin(struct check_row *row, const struct td_kind *kind, const struct td_context *context)
{
    *row = (struct check_row){.item = {.kind = kind, .context = context, .values = row->values}};
}

static void add_number(struct check_row *row, uint64_t number, bool present)
{
    item_set_if(&row->item, row->field++, present, number);
}

/* Such a row is of a stream, but at no offset in it. */
static void row_begin_for_stream(struct check_row *row, const struct td_kind *kind,
                                 const struct td_stream *stream)
{
    row_begin(row, kind, &row->context);
    row->context = stream->context;
    row->context.known &= ~(uint32_t)TD_KNOWN_STREAM;
    add_number(row, stream->context.stream, stream->context.known & TD_KNOWN_STREAM);
}

static void add_text(struct check_row *row, const char *text)
{
    struct td_text *kept = &row->texts[row->field];
    *kept = td_text_make(text, text ? strlen(text) : 0);
    item_set_text(&row->item, row->field++, text ? kept : NULL);
}

static void print_stream(const struct check_result *result, const struct td_kind *kind,
                         const struct finding *finding, struct console *console)
{
    const struct stream_counts *counts = &finding->counts;
    struct check_row row;
    row_begin_for_stream(&row, kind, &finding->stream);
    add_text(&row, finding->stream.name);
    const uint64_t numbers[] = {finding->verdict,    finding->stream.bytes, finding->stream.buffer_count,
                                counts->sync_points, counts->packet_count,  finding->errors,
                                finding->gaps};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        add_number(&row, numbers[i], true);
    add_number(&row, counts->operations.all, result->traces_flow && !finding->is_packets_only);
    add_number(&row, counts->operations.all, !result->traces_flow && counts->operations.all);
    add_number(&row, counts->first_time, counts->timed);
    add_number(&row, counts->last_time, counts->timed);
    add_text(&row, finding->picture);
    add_text(&row, finding->advice ? finding->advice : result->unchecked);
    const struct attribution *known = deepest_attribution(counts);
    add_number(&row, known->with_thread, known->all && result->places_packets);
    add_number(&row, known->with_binary, known->all && !finding->is_packets_only);
    add_number(&row, known->with_time, known->all && result->places_packets);
    console_print_items(console, &row.item, 1);
}

static void print_problems(const struct problem *problems, size_t count, struct console *console)
{
    for (size_t i = 0; i < count; i++) {
        const struct problem *problem = &problems[i];
        struct check_row row;
        row_begin(&row, problem->is_gap ? &gap_kind : &error_kind, &problem->context);
        row.item.offset = problem->offset;
        add_text(&row, problem->cause_name);
        add_number(&row, problem->count, true);
        add_text(&row, problem->message);
        add_text(&row, problem->advice);
        add_number(&row, problem->file_offset, problem->file_offset != TD_NO_OFFSET);
        add_number(&row, problem->address, problem->has_address);
        add_number(&row, problem->bytes, problem->sized_count);
        console_print_items(console, &row.item, 1);
    }
}

static void print_details(const struct finding *finding, struct console *console)
{
    struct check_row row;
    for (size_t i = 0; i < finding->packet_kind_count; i++) {
        row_begin_for_stream(&row, &packet_kind, &finding->stream);
        add_text(&row, finding->packet_kinds[i].name);
        add_number(&row, finding->packet_kinds[i].count, true);
        console_print_items(console, &row.item, 1);
    }
    for (size_t i = 0; i < finding->binary_count; i++) {
        row_begin_for_stream(&row, &binary_kind, &finding->stream);
        add_text(&row, finding->binaries[i].name);
        add_text(&row, finding->binaries[i].build_id);
        add_number(&row, finding->binaries[i].path != NULL, true);
        add_text(&row, finding->binaries[i].path);
        console_print_items(console, &row.item, 1);
    }
    print_problems(finding->problems, finding->problem_count, console);
}

void check_print_items(const struct check_result *result, struct console *console, bool only_streams)
{
    console_begin_table(console, &stream_kind);
    if (!only_streams)
        print_problems(result->file_problems, result->file_problem_count, console);
    ARRAY_EACH (finding, result->findings) {
        print_stream(result, &stream_kind, finding, console);
        for (size_t i = 0; i < finding->source_count; i++)
            print_stream(result, &source_kind, &finding->sources[i], console);
        if (!only_streams)
            print_details(finding, console);
    }
}
