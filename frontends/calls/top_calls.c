/* --top=call: each function's calls, and what was spent in it and under it. */
#include "calls/replay.h"
#include "figures.h"
#include "report.h"
#include "table/text_table.h"

#include <inttypes.h>

enum { SCREEN_ROWS = 20 };

enum column {
    CALLS,
    INSTRUCTIONS,
    SHARE,
    SELF_INSTRUCTIONS,
    SELF_SHARE,
    DURATION,
    SELF_DURATION,
    MAX_DURATION,
    SYMBOL,
    DSO,
    SYMBOL_START,
    COLUMNS
};

static const struct td_field fields[COLUMNS] = {
    FIELD("calls", NUMBER, "how often the function was seen to be called"),
    FIELD("instructions", NUMBER, "those in it and in all that it called; a recursion counts once"),
    FIELD("share", REAL, "those as a percentage of all instructions"),
    FIELD("self_instructions", NUMBER, "those in the function itself"),
    FIELD("self_share", REAL, "those as a percentage of all instructions"),
    FIELD("duration", NUMBER, "nanoseconds in it and in all that it called"),
    FIELD("self_duration", NUMBER, "nanoseconds in the function itself"),
    FIELD("max_duration", NUMBER, "nanoseconds of its longest call"),
    FIELD("symbol", TEXT, "the function, demangled; in code without symbols, its binary and offset"),
    FIELD("dso", TEXT, "the binary"),
    FIELD("symbol_start", ADDRESS,
          "the function's dso_offset, which tells apart those of one name; inlined copies have none"),
};

static const struct td_kind row_kind = {.type = "top.call", .level = TD_LEVEL_SAMPLE, FIELD_TABLE(fields)};

struct row {
    const struct call_frame *frame; /* set for sorting */
    uint64_t order;
    uint64_t calls, longest;
    struct amounts own, total;
};

/* One function on one stack. */
struct activity {
    struct table_key key;
    uint64_t open;    /* how many of its calls */
    uint64_t episode; /* in which `counted` was added to its total */
    struct amounts counted;
};

/* What a stack has spent. Unlike its time, this stands still where the trace has none. */
struct meter {
    struct amounts now, at_episode_start;
    ARRAY(struct amounts) starts; /* of its open calls */
};

struct top_calls {
    const struct options *options;
    enum column sort;
    struct replay replay;
    ARRAY(struct row) rows; /* by frame */
    ARRAY(struct meter) meters;
    struct table activities;
    struct amounts all;
    bool is_timed;
};

static void add_amounts(struct amounts *sum, struct amounts more)
{
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        sum->of[i] = add_saturating(sum->of[i], more.of[i]);
}

static struct amounts less(struct amounts a, struct amounts b)
{
    return (struct amounts){{a.of[0] - b.of[0], a.of[1] - b.of[1]}};
}

static void spend(void *context, struct call_stack *stack, uint64_t instructions, uint64_t nanoseconds)
{
    struct amounts spent = {{instructions, nanoseconds}};
    struct top_calls *top = context;
    add_amounts(&top->rows.items[stack->calls.items[stack->calls.count - 1].frame].own, spent);
    add_amounts(&top->meters.items[stack->number].now, spent);
}

static bool begin_episode(void *context, struct call_stack *stack)
{
    struct top_calls *top = context;
    while (top->meters.count <= stack->number)
        if (!ARRAY_PUSH(top->meters, (struct meter){0}))
            return false;
    top->meters.items[stack->number].at_episode_start = top->meters.items[stack->number].now;
    return true;
}

static bool enter(void *context, struct call_stack *stack, struct open_call *call)
{
    struct top_calls *top = context;
    struct meter *meter = &top->meters.items[stack->number];
    while (top->rows.count <= call->frame)
        if (!ARRAY_PUSH(top->rows, (struct row){0}))
            return false;
    struct activity *activity =
        table_find_or_add(&top->activities, sizeof *activity, (struct table_key){stack->number, call->frame});
    if (!activity)
        return false;
    call->mark = (uint32_t)(activity - (struct activity *)top->activities.entries);
    activity->open++;
    top->rows.items[call->frame].calls += call->arrival == ARRIVAL_CALL;
    return ARRAY_PUSH(meter->starts, call->arrival == ARRIVAL_LATE ? meter->at_episode_start : meter->now);
}

/* Only a function's outermost call adds to its total. A late one holds those that were counted before it. */
static bool leave(void *context, struct call_stack *stack, struct open_call *call)
{
    struct top_calls *top = context;
    struct meter *meter = &top->meters.items[stack->number];
    struct activity *activity = (struct activity *)top->activities.entries + call->mark;
    struct row *row = &top->rows.items[call->frame];
    struct amounts spent = less(meter->now, meter->starts.items[--meter->starts.count]);
    if (--activity->open)
        return true;
    row->longest = max_u64(row->longest, spent.of[MEASURE_TIME]);
    if (activity->episode != stack->episode)
        *activity = (struct activity){.key = activity->key, .episode = stack->episode};
    if (call->arrival == ARRIVAL_LATE)
        spent = less(spent, activity->counted);
    add_amounts(&activity->counted, spent);
    add_amounts(&row->total, spent);
    return true;
}

static void *create(const struct options *options)
{
    int sort = choose_sort_field(options, &row_kind, SYMBOL, INSTRUCTIONS);
    if (sort < 0)
        return NULL;
    struct top_calls *top = malloc(sizeof *top);
    if (top)
        *top = (struct top_calls){.options = options,
                                  .sort = (enum column)sort,
                                  .replay.listener = {top, spend, begin_episode, enter, leave, NULL}};
    else
        complain("out of memory");
    return top;
}

static bool begin(void *report, struct td_reader *reader, struct td_selection *selection,
                  struct td_sink *sink)
{
    return replay_begin(&((struct top_calls *)report)->replay, "--top=call", reader, selection, sink);
}

static void forget_recording(struct top_calls *top)
{
    ARRAY_EACH (meter, top->meters) {
        add_amounts(&top->all, meter->now);
        free(meter->starts.items);
    }
    top->meters.count = 0;
    table_free(&top->activities);
    top->activities = (struct table){0};
    replay_forget_recording(&top->replay);
}

static bool end(void *report, struct td_reader *reader)
{
    (void)reader;
    struct top_calls *top = report;
    bool fits = replay_finish(&top->replay);
    top->is_timed |= top->replay.is_timed;
    forget_recording(top);
    return fits;
}

static uint64_t number_in(const struct row *row, enum column column)
{
    const uint64_t total = row->total.of[MEASURE_INSTRUCTIONS], own = row->own.of[MEASURE_INSTRUCTIONS];
    const uint64_t numbers[SYMBOL] = {
        row->calls,  total, total, own, own, row->total.of[MEASURE_TIME], row->own.of[MEASURE_TIME],
        row->longest};
    return numbers[column];
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = compare_u64(b->order, a->order);
    order = order ? order : compare_names(&a->frame->name, &b->frame->name);
    order = order ? order : compare_names(&a->frame->dso, &b->frame->dso);
    return order ? order : compare_u64(a->frame->start, b->frame->start);
}

static struct td_item item_of(const struct top_calls *top, const struct row *row, union td_value *values)
{
    struct td_item item = report_item(&row_kind, values, 0);
    for (unsigned column = 0; column < SYMBOL; column++) {
        item_set_if(&item, column, (column < DURATION || top->is_timed) && number_in(row, column) < BIT(53),
                    number_in(row, column));
        if (fields[column].type == TD_FIELD_REAL)
            values[column].real =
                rounded(percentage(number_in(row, column), top->all.of[MEASURE_INSTRUCTIONS]));
    }
    bool is_named = row->frame->has_symbol || row->frame->name.data[0] != '[';
    item_set_text(&item, SYMBOL, is_named ? &row->frame->name : NULL);
    item_set_text(&item, DSO, row->frame->dso.data ? &row->frame->dso : NULL);
    item_set_if(&item, SYMBOL_START, row->frame->start != TD_NO_OFFSET, row->frame->start);
    return item;
}

static bool spell_row(void *context, struct text_table *table, size_t index, struct td_text *cells)
{
    const struct top_calls *top = context;
    union td_value values[COLUMNS];
    struct td_item item = item_of(top, &top->rows.items[index], values);
    text_table_spell(table, &item, "[unknown]", cells);
    return true;
}

/* Whether two of the first rows have one name and binary. True if memory runs out. */
static bool has_namesakes(const struct top_calls *top, size_t count)
{
    struct table seen = {0};
    for (const struct row *row = top->rows.items; row < top->rows.items + count; row++) {
        const struct td_text *dso = &row->frame->dso;
        struct table_key key = {row->frame->namesake, dso->data ? table_key_of(dso->data, dso->size).a : 0};
        table_find_or_add(&seen, sizeof key, key);
    }
    bool has = seen.count < count;
    table_free(&seen);
    return has;
}

/* False when memory runs out. */
static bool print_table(struct top_calls *top, size_t count, const struct basis *basis,
                        struct console *console)
{
    uint64_t calls = 0, instructions = top->all.of[MEASURE_INSTRUCTIONS];
    ARRAY_EACH (row, top->rows)
        calls += row->calls;
    console_print(console, "%" PRIu64 " call%s and %" PRIu64 " instruction%s%s\n", calls, plural(calls),
                  instructions, plural(instructions),
                  !top->rows.count ? ""
                  : top->is_timed  ? "; durations are in nanoseconds"
                                   : "; the trace has no time");
    basis_print_text(basis, console, false);
    if (!count)
        return true;
    struct text_table table;
    if (!text_table_init(&table, console, &row_kind, top->options->style.columns))
        text_table_add(&table, low_bits(top->is_timed ? SYMBOL : DURATION) | BIT(SYMBOL) | BIT(DSO) |
                                   (has_namesakes(top, count) ? BIT(SYMBOL_START) : 0));
    console_print(console, "\n");
    bool fits = text_table_print(&table, (struct text_rows){count, top, spell_row, NULL});
    tell_of_rest(console, top->options, count, top->rows.count, "rows");
    text_table_free(&table);
    return fits;
}

static void print_items(const struct top_calls *top, size_t count, const struct basis *basis,
                        struct console *console)
{
    basis_print(basis, console, false);
    console_begin_table(console, &row_kind);
    for (size_t i = 0; i < count; i++) {
        union td_value values[COLUMNS];
        console_print_item(console, item_of(top, &top->rows.items[i], values));
    }
}

static enum exit_status print(void *report, const struct basis *basis, struct console *console)
{
    struct top_calls *top = report;
    const struct options *options = top->options;
    if (top->sort >= DURATION && !top->is_timed && top->rows.count) {
        complain("the trace has no time, so it cannot be sorted by %s", options->sort);
        return EXIT_FAILED;
    }
    if (top->is_timed)
        replay_tell_untimed(&top->replay);
    ARRAY_EACH (row, top->rows) {
        row->frame = call_frames_at(&top->replay.frames, (uint32_t)(row - top->rows.items));
        row->order = number_in(row, top->sort);
    }
    ARRAY_SORT(top->rows, compare_rows);
    size_t count = rows_to_show(options, top->rows.count, SCREEN_ROWS);
    if (options->style.format != FORMAT_TEXT) {
        print_items(top, count, basis, console);
    } else if (!print_table(top, count, basis, console)) {
        complain("out of memory");
        return EXIT_FAILED;
    }
    return EXIT_WHOLE;
}

static void destroy(void *report)
{
    struct top_calls *top = report;
    forget_recording(top);
    replay_free(&top->replay);
    free(top->rows.items);
    free(top->meters.items);
    free(top);
}

const struct report top_calls_report = {
    .create = create,
    .begin = begin,
    .end = end,
    .print = print,
    .destroy = destroy,
    .kinds = (const struct td_kind *const[]){&row_kind, BASIS_KINDS, NULL},
};
