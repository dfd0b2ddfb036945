#include "base/line.h"
#include "figures.h"
#include "sharing/sharing.h"
#include "table/text_table.h"

#include <inttypes.h>

enum { INDENT = 2, SCREEN_ACCESSES = 16 };

static void say(struct console *console, const char *text)
{
    if (console)
        console_print(console, "%s\n", text);
    else
        complain("%s", text);
}

void sharing_print_lacks(const struct sharing *sharing, struct console *console)
{
    const struct access_totals *totals = &sharing->gathering.totals;
    if (totals->accesses && !totals->writes)
        say(console, "no stores: none was sampled, so no line can be shown to be written; record without "
                     "load_filter or min_latency");
    if (totals->with_thread < totals->accesses) {
        struct line line = {.size = 0};
        line_append(&line, "no thread: %" PRIu64 " accesses have none, and are told apart only by their CPUs",
                    totals->accesses - totals->with_thread);
        say(console, line.text);
    }
    if (totals->without_binary) {
        struct line line = {.size = 0};
        line_append(&line,
                    "no binary: %.1f%% of the accesses lack it, and so their sizes, variables and lines; "
                    "give it with --symdir DIR",
                    shown_percentage(percentage(totals->without_binary, totals->accesses)));
        say(console, line.text);
    }
    if (totals->accesses && !totals->with_physical)
        say(console,
            "no physical addresses: memory that processes share cannot show; record with pa_enable=1");
    if (totals->loads && !totals->with_source)
        say(console, "no data sources: there are none, or this CPU's codes are not known, so transfers "
                     "cannot be counted");
}

static void print_summary(const struct sharing *sharing, const struct basis *basis, struct console *console)
{
    const struct access_totals *totals = &sharing->gathering.totals;
    const struct shared_lines *lines = &sharing->lines;
    size_t sure = 0;
    ARRAY_EACH (line, lines->contended)
        sure += !(line->verdict.doubts & ~BIT(DOUBT_SIZE)); /* sizes bear only on the verdict */
    console_print(console, "%" PRIu64 " record%s", totals->records, plural(totals->records));
    periods_print_unit(&sharing->periods, console);
    console_print(console,
                  ": %" PRIu64 " loads and stores on %" PRIu64 " cache line%s, of which %zu %s contended",
                  totals->accesses, lines->sampled, plural(lines->sampled), sure, sure == 1 ? "is" : "are");
    if (sure < lines->contended.count)
        console_print(console, " and %zu may be", lines->contended.count - sure);
    console_print(console, "\n");
    basis_print_text(basis, console, false);
    const struct {
        uint64_t count;
        const char *thing, *reason;
    } left_out[] = {
        {lines->of_one_thread, "line", "that one thread took from CPU to CPU"},
        {lines->unwritten, "line", "with transfers but no sampled write"},
        {lines->of_one_cpu, "line", "of the kernel that stayed on one CPU"},
        {lines->used_in_turn, "line", "that threads used one after another"},
        {totals->not_retired, "record", "of accesses that never retired"},
    };
    struct line line = {.size = 0};
    for (size_t i = 0; i < COUNT_OF(left_out); i++) {
        if (left_out[i].count)
            line_append(&line, "%s%" PRIu64 " %s%s %s", line_comma(&line), left_out[i].count,
                        left_out[i].thing, plural(left_out[i].count), left_out[i].reason);
    }
    if (line.size)
        console_print(console, "left out: %s\n", line.text);
    sharing_print_lacks(sharing, console);
}

static void print_place(const struct td_item *line, struct console *console)
{
    const union td_value *values = line->values;
    struct line words = {.size = 0};
    if (td_item_has(line, LINE_DATA))
        line_append(&words, "0x%" PRIx64, values[LINE_DATA].number);
    if (td_item_has(line, LINE_PROCESS))
        line_append(&words, "%sprocess %" PRId64, words.size ? " of " : "",
                    values[LINE_PROCESS].signed_number);
    if (td_item_has(line, LINE_PHYSICAL))
        line_append(&words, "%sphysical 0x%" PRIx64, line_comma(&words), values[LINE_PHYSICAL].number);
    if (td_item_has(line, LINE_VARIABLES))
        console_print_name(console, values[LINE_VARIABLES].text);
    else if (td_item_has(line, LINE_VARIABLE + TD_VARIABLE_MAPPING))
        console_print_name(console, &values[LINE_VARIABLE + TD_VARIABLE_MAPPING].image->name);
    else
        console_print(console, "[unknown]");
    console_print(console, " at %s", words.text);
}

static void print_heading(const struct td_item *line, struct console *console)
{
    static const char *const doubts[DOUBT_COUNT] = {
        [DOUBT_THREAD] = "the threads are not known, so it may be one thread that moved between CPUs",
        [DOUBT_PROCESS] = "the process is not known, so these may be the private memory of several",
        [DOUBT_SIZE] = "some sizes are not known, and the accesses may overlap; a binary gives most sizes",
        [DOUBT_TIME] = "there are no timestamps, so the threads may have used it one after another",
        [DOUBT_OVERLAP] = "the threads' samples do not overlap in time, so it may only have been handed over",
        [DOUBT_CPU] = "the threads were sampled on one CPU, and contend only while they run on several",
    };
    const union td_value *values = line->values;
    bool has_verdict = td_item_has(line, LINE_SHARING), is_true = has_verdict && values[LINE_SHARING].number;
    console_print(console, "\n");
    console_print_colored(console,
                          !has_verdict ? "1"
                          : is_true    ? "1;33"
                                       : "1;31",
                          !has_verdict ? "possible sharing"
                          : is_true    ? "true sharing"
                                       : "false sharing");
    double lesser = !has_verdict ? 0
                    : is_true    ? values[LINE_FALSE_SHARE].real
                                 : 100 - values[LINE_FALSE_SHARE].real;
    if (lesser >= 1)
        console_print(console, " (%.0f%% %s)", lesser, is_true ? "false" : "true");
    console_print(console, ": ");
    print_place(line, console);
    struct line words = {.size = 0};
    if (td_item_has(line, COST_CYCLES))
        line_append(&words, "%" PRIu64 " cycles", values[COST_CYCLES].number);
    if (td_item_has(line, COST_CYCLES) && td_item_has(line, LINE_LATENCY_SHARE))
        line_append(&words, " (%.1f%% of all)", values[LINE_LATENCY_SHARE].real);
    if (td_item_has(line, COST_TRANSFERS))
        line_append(&words, "%s%" PRIu64 " peer transfer%s", line_comma(&words),
                    values[COST_TRANSFERS].number, plural(values[COST_TRANSFERS].number));
    line_append(&words, "%s%" PRIu64 " load%s, %" PRIu64 " store%s", line_comma(&words),
                values[COST_LOADS].number, plural(values[COST_LOADS].number), values[COST_STORES].number,
                plural(values[COST_STORES].number));
    if (values[COST_ATOMICS].number)
        line_append(&words, "; %" PRIu64 " of them atomic", values[COST_ATOMICS].number);
    console_print(console, "\n%*s%s\n", INDENT, "", words.text);
    for (unsigned doubt = 0; doubt < DOUBT_COUNT && td_item_has(line, LINE_DOUBTS); doubt++) {
        if (values[LINE_DOUBTS].number & BIT(doubt))
            console_print(console, "%*sin doubt: %s\n", INDENT, "", doubts[doubt]);
    }
}

/* A row of the table, by the index of its first use. */
struct ranked_row {
    size_t first;
    uint64_t cycles, count;
};

typedef ARRAY(struct ranked_row) row_array;

static int compare_places(const void *left, const void *right)
{
    return compare_u64(((const struct ranked_row *)left)->first, ((const struct ranked_row *)right)->first);
}

static int compare_costs(const void *left, const void *right)
{
    const struct ranked_row *a = left, *b = right;
    int order = a->cycles != b->cycles ? compare_u64(b->cycles, a->cycles) : compare_u64(b->count, a->count);
    return order ? order : compare_places(a, b);
}

/* Keeps the costliest rows, in their order, and returns how many there were. */
static size_t choose_rows(struct sharing *sharing, const struct shared_line *line, row_array *rows)
{
    for (size_t i = 0; i < line->use_count && !sharing->exhausted; i++) {
        if (!i || !uses_share_row(&line->uses[i - 1], &line->uses[i]))
            sharing->exhausted = !ARRAY_PUSH(*rows, (struct ranked_row){.first = i});
        if (!sharing->exhausted) {
            rows->items[rows->count - 1].cycles += line->uses[i].access->cycles;
            rows->items[rows->count - 1].count += line->uses[i].access->count;
        }
    }
    size_t all = rows->count;
    if (!sharing->options->has_limit) {
        ARRAY_SORT(*rows, compare_costs);
        rows->count = min_u64(all, SCREEN_ACCESSES);
        ARRAY_SORT(*rows, compare_places);
    }
    return all;
}

/* The usual columns that any row has, less those that would only repeat the heading. */
static uint64_t usual_columns(struct sharing *sharing, const struct shared_line *line, const row_array *rows)
{
    uint64_t present = 0, varied = 0;
    struct sharing_item first, filled;
    fill_access_item(&first, sharing, line, 0);
    ARRAY_EACH (row, *rows) {
        fill_access_item(&filled, sharing, line, row->first);
        present |= filled.item.present;
        varied |= filled.item.present ^ first.item.present;
        for (unsigned field = 0; field <= ACCESS_PID; field++) {
            if (td_item_has(&first.item, field) && td_item_has(&filled.item, field))
                varied |= filled.values[field].number != first.values[field].number ? BIT(field) : 0;
        }
    }
    uint64_t usual = BIT(ACCESS_OFFSET) | BIT(ACCESS_SIZE) | BIT(ACCESS_TID) | BIT(ACCESS_CPUS) |
                     BIT(ACCESS_COST + COST_CYCLES) | BIT(ACCESS_COST + COST_TRANSFERS) |
                     BIT(ACCESS_COST + COST_LOADS) | BIT(ACCESS_COST + COST_STORES) | BIT(ACCESS_PC) |
                     BIT(ACCESS_SYMBOL) | BIT(ACCESS_SOURCE) | BIT(ACCESS_TEXT);
    usual |= varied & (BIT(ACCESS_DATA) | BIT(ACCESS_SHARING) | BIT(ACCESS_VARIABLE) | BIT(ACCESS_PID));
    usual |= present & BIT(ACCESS_SYMBOL) ? 0 : BIT(ACCESS_DSO) | BIT(ACCESS_DSO_OFFSET);
    return usual & present;
}

struct access_rows {
    struct sharing *sharing;
    const struct shared_line *line;
    const struct ranked_row *rows;
};

static bool spell_access(void *context, struct text_table *table, size_t row, struct td_text *cells)
{
    const struct access_rows *accesses = context;
    struct sharing_item filled;
    fill_access_item(&filled, accesses->sharing, accesses->line, accesses->rows[row].first);
    text_table_spell(table, &filled.item, "-", cells);
    return true;
}

static void print_accesses(struct sharing *sharing, const struct shared_line *line, struct console *console)
{
    row_array rows = {0};
    size_t all = choose_rows(sharing, line, &rows);
    struct text_table table;
    if (!text_table_init(&table, console, &sharing_access_kind, sharing->options->style.columns))
        text_table_add(&table, usual_columns(sharing, line, &rows));
    table.indent = INDENT;
    struct access_rows accesses = {sharing, line, rows.items};
    if (!text_table_print(&table, (struct text_rows){rows.count, &accesses, spell_access, NULL}))
        sharing->exhausted = true;
    if (rows.count < all)
        console_print(console, "%*sthe costliest %zu of %zu; --limit shows all\n", INDENT, "", rows.count,
                      all);
    text_table_free(&table);
    free(rows.items);
}

void sharing_print_text(struct sharing *sharing, const struct basis *basis, struct console *console,
                        size_t count)
{
    print_summary(sharing, basis, console);
    for (size_t i = 0; i < count && !console_stopped(console); i++) {
        struct sharing_item filled;
        fill_line_item(&filled, sharing, &sharing->lines.contended.items[i]);
        print_heading(&filled.item, console);
        print_accesses(sharing, &sharing->lines.contended.items[i], console);
        arena_reset(&sharing->row_texts);
    }
    if (count < sharing->lines.contended.count && !sharing->options->has_limit)
        console_print(console, "\n");
    tell_of_rest(console, sharing->options, count, sharing->lines.contended.count, "lines");
}
