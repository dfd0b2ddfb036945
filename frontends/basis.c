#include "basis.h"

#include "base/line.h"
#include "figures.h"

#include <inttypes.h>

enum { LOST_CAUSE, LOST_GAPS, LOST_BYTES, LOST_RECORDS, LOST_FIELDS };
enum { UNDECODED_ERRORS, UNDECODED_NO_IMAGE, UNDECODED_FILE_ERRORS, UNDECODED_PERCENT, UNDECODED_FIELDS };

/* As gaps, they are not trimmed by --fields. */
const struct td_kind basis_lost_kind = {
    .type = "report.lost",
    .level = TD_LEVEL_GAP,
    FIELDS(
        FIELD("cause", TEXT, "a gap's cause, or records"), FIELD("gaps", NUMBER, "how many gaps"),
        FIELD("lost_bytes", WIDE, "the size of those whose size is known"),
        FIELD("lost_records", WIDE, "perf records that the kernel dropped, such as mappings and switches")),
};

const struct td_kind basis_undecoded_kind = {
    .type = "report.undecoded",
    .level = TD_LEVEL_GAP,
    FIELDS(
        FIELD("errors", NUMBER, "how often decoding broke off"),
        FIELD("no_image", NUMBER, "how often that was for want of code"),
        FIELD("file_errors", NUMBER, "errors of the file as a whole"),
        FIELD("percent", REAL, "the share of the trace's bytes that the breaks cost; absent under a slice")),
};

const struct td_kind basis_assumed_kind = {
    .type = "report.assumed",
    .level = TD_LEVEL_GAP,
    FIELDS(FIELD("unit", TEXT, "what is counted: instructions, branches or elements"),
           FIELD("assumed_count", WIDE, "how many come from code that the running system patches"),
           FIELD("total_count", WIDE, "how many there are in all")),
};

const struct td_kind basis_filter_kind = {
    .type = "report.filter",
    .level = TD_LEVEL_GAP,
    FIELDS(FIELD("filter", TEXT, "an option of the trace event, or address"),
           FIELD("value", TEXT, "its value"), FIELD("recordings", NUMBER, "how many of the files had it")),
};

static bool add_filter(struct basis *basis, const struct td_filter *filter)
{
    struct table_key key = table_key_of(filter->value, strlen(filter->value));
    key.a += table_key_of(filter->name, strlen(filter->name)).a;
    struct basis_filter *entry = table_find_or_add(&basis->filters, sizeof *entry, key);
    if (entry && !entry->recordings++)
        entry->filter = (struct td_filter){arena_string(&basis->arena, filter->name),
                                           arena_string(&basis->arena, filter->value)};
    return entry && entry->filter.name && entry->filter.value;
}

static void add_problem(struct basis *basis, const struct problem *problem)
{
    if (problem->is_gap && problem->cause == TD_GAP_OTHER_SOURCE)
        return;
    if (problem->is_gap) {
        struct loss *loss = &basis->losses[problem->cause];
        loss->cause = problem->cause_name;
        loss->gaps += problem->count;
        loss->sized_gaps += problem->sized_count;
        loss->bytes = add_saturating(loss->bytes, problem->bytes);
    } else if (problem->context.known & TD_KNOWN_STREAM) {
        basis->errors += problem->count;
        basis->missing_code_errors += problem->cause == TD_CAUSE_NO_IMAGE ? problem->count : 0;
    } else {
        basis->file_errors += problem->count;
    }
}

bool basis_add(struct basis *basis, const struct td_reader *reader, const struct problems *problems,
               struct decoded_bytes bytes)
{
    basis->recordings++;
    basis->lost_records = add_saturating(basis->lost_records, td_reader_lost_records(reader));
    basis->bytes.tried += bytes.tried;
    basis->bytes.undecoded += bytes.undecoded;
    TABLE_EACH (const struct problem, problem, problems->table)
        add_problem(basis, problem);
    const struct td_stream *stream;
    for (size_t i = 0; (stream = td_reader_stream(reader, i)); i++)
        basis->trace_bytes += td_reader_selects(reader, stream) ? stream->bytes : 0;
    const struct td_filter *filter;
    for (size_t i = 0; (filter = td_reader_filter(reader, i)); i++)
        if (!add_filter(basis, filter))
            return false;
    return true;
}

void basis_free(struct basis *basis)
{
    table_free(&basis->filters);
    arena_free(&basis->arena);
}

static double undecoded_percent(const struct basis *basis)
{
    return percentage(basis->bytes.undecoded, basis->bytes.tried);
}

static void print_loss_item(struct console *console, const struct loss *loss, uint64_t records)
{
    union td_value values[LOST_FIELDS];
    struct td_item item = report_item(&basis_lost_kind, values, 0);
    struct td_text cause = td_text_make(loss->cause, strlen(loss->cause));
    item_set_text(&item, LOST_CAUSE, &cause);
    item_set_if(&item, LOST_GAPS, loss->gaps, loss->gaps);
    item_set_if(&item, LOST_BYTES, loss->bytes, loss->bytes);
    item_set_if(&item, LOST_RECORDS, records, records);
    console_print_items(console, &item, 1);
}

static void print_assumed_item(struct console *console, const struct assumed_flow *flow)
{
    struct assumed_share share;
    const char *name = assumed_unit(flow, &share);
    if (!name)
        return;
    struct td_text unit = td_text_make(name, strlen(name));
    union td_value values[] = {{.text = &unit}, {share.assumed}, {share.all}};
    console_print_item(console, report_item(&basis_assumed_kind, values, COUNT_OF(values)));
}

void basis_print_items(const struct basis *basis, struct console *console)
{
    for (size_t cause = 0; cause < TD_GAP_COUNT; cause++)
        if (basis->losses[cause].gaps)
            print_loss_item(console, &basis->losses[cause], 0);
    if (basis->lost_records)
        print_loss_item(console, &(struct loss){.cause = "records"}, basis->lost_records);
    if (basis->errors || basis->file_errors) {
        union td_value values[UNDECODED_FIELDS] = {
            {basis->errors}, {basis->missing_code_errors}, {basis->file_errors}};
        values[UNDECODED_PERCENT].real = rounded(undecoded_percent(basis));
        console_print_item(console, report_item(&basis_undecoded_kind, values,
                                                basis->bytes.tried ? UNDECODED_FIELDS : UNDECODED_PERCENT));
    }
    print_assumed_item(console, &basis->assumed);
    TABLE_EACH (const struct basis_filter, entry, basis->filters) {
        struct td_text name = td_text_make(entry->filter.name, strlen(entry->filter.name)),
                       value = td_text_make(entry->filter.value, strlen(entry->filter.value));
        union td_value values[] = {{.text = &name}, {.text = &value}, {entry->recordings}};
        console_print_item(console, report_item(&basis_filter_kind, values, COUNT_OF(values)));
    }
}

static void end_line(struct line *line, const char *heading, struct console *console)
{
    if (line->size && console) {
        struct td_text text = td_text_make(line->text, line->size);
        console_print(console, "%s: ", heading);
        console_print_name(console, &text);
        console_print(console, "\n");
    } else if (line->size) {
        complain("%s: %s", heading, line->text);
    }
    line->size = 0;
}

static void describe_losses(const struct basis *basis, struct line *line)
{
    for (const struct loss *loss = basis->losses; loss < basis->losses + TD_GAP_COUNT; loss++) {
        if (loss->gaps)
            line_append(line, "%s%" PRIu64 " %s gap%s", line_comma(line), loss->gaps, loss->cause,
                        plural(loss->gaps));
        if (loss->bytes)
            line_append(line, " of %s%" PRIu64 " byte%s", loss->sized_gaps < loss->gaps ? "at least " : "",
                        loss->bytes, plural(loss->bytes));
    }
    if (line->size)
        line_append(line, " (the trace has %" PRIu64 " bytes)", basis->trace_bytes);
    if (basis->lost_records)
        line_append(line, "%s%" PRIu64 " perf record%s", line_comma(line), basis->lost_records,
                    plural(basis->lost_records));
}

static void describe_errors(const struct basis *basis, struct line *line)
{
    if (basis->errors && basis->bytes.tried)
        line_append(line, "%.1f%% of the trace, after ", shown_percentage(undecoded_percent(basis)));
    else if (basis->errors)
        line_append(line, "what follows ");
    if (basis->errors)
        line_append(line, "%" PRIu64 " error%s", basis->errors, plural(basis->errors));
    if (basis->missing_code_errors)
        line_append(line, " (%" PRIu64 " for missing code)", basis->missing_code_errors);
    if (basis->file_errors)
        line_append(line, "%sthe file itself has %" PRIu64 " error%s", line_comma(line), basis->file_errors,
                    plural(basis->file_errors));
}

static void describe_filters(const struct basis *basis, struct line *line, bool is_of_one_binary)
{
    TABLE_EACH (const struct basis_filter, entry, basis->filters) {
        if (is_of_one_binary && strncmp(entry->filter.name, "exclude_", strlen("exclude_")) == 0)
            continue;
        const char *quote = strchr(entry->filter.value, ' ') ? "'" : "";
        line_append(line, "%s%s=%s%s%s", line_comma(line), entry->filter.name, quote, entry->filter.value,
                    quote);
        if (entry->recordings < basis->recordings)
            line_append(line, " (in %" PRIu64 " of %" PRIu64 " files)", entry->recordings, basis->recordings);
    }
}

void basis_print_text(const struct basis *basis, struct console *console, bool is_of_one_binary)
{
    struct line line = {.size = 0};
    describe_losses(basis, &line);
    end_line(&line, "lost", console);
    describe_errors(basis, &line);
    end_line(&line, "not decoded", console);
    if (console) /* standard error has had it already */
        assumed_describe(&basis->assumed, &line);
    end_line(&line, "assumed", console);
    describe_filters(basis, &line, is_of_one_binary);
    end_line(&line, "recording filters", console);
}

void basis_print(const struct basis *basis, struct console *console, bool is_of_one_binary)
{
    if (console_format(console) == FORMAT_JSONL)
        basis_print_items(basis, console);
    else
        basis_print_text(basis, console_format(console) == FORMAT_TEXT ? console : NULL, is_of_one_binary);
}
