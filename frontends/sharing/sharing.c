#include "sharing/sharing.h"

enum { SCREEN_LINES = 10 };

static void *create(const struct options *options)
{
    int sort = choose_sort_field(options, &sharing_line_kind, LINE_PHYSICAL + 1, COST_CYCLES);
    struct sharing *sharing = sort < 0 ? NULL : malloc(sizeof *sharing);
    if (sharing)
        *sharing = (struct sharing){.options = options, .sort = (enum line_field)sort};
    else if (sort >= 0)
        complain("out of memory");
    return sharing;
}

static bool begin(void *report, struct td_reader *reader, struct td_selection *selection,
                  struct td_sink *sink)
{
    struct sharing *sharing = report;
    struct td_format format;
    bool has_trace = td_reader_format(reader, &format);
    if (!access_gathering_begin(&sharing->gathering, has_trace ? &format : NULL, sink)) {
        complain("--top=sharing needs data addresses, which %s does not record", format.title);
        return false;
    }
    selection->levels |= TD_LEVEL_RECORD;
    if (!periods_add(&sharing->periods, reader, true, sharing->options->files[0]))
        return false;
    sharing->gathering.weights = sharing->periods.weights.items;
    return true;
}

/* Measures sort downward, and addresses upward. */
static uint64_t rank_of(struct sharing *sharing, const struct shared_line *line)
{
    /* None of its cycles were due to sharing. */
    if (!sharing->options->sort && line->verdict.doubts & BIT(DOUBT_CPU))
        return 0;
    if (sharing->sort == (enum line_field)COST_CYCLES || sharing->sort == LINE_LATENCY_SHARE)
        return line->cost.cycles;
    struct sharing_item filled;
    fill_line_item(&filled, sharing, line);
    arena_reset(&sharing->row_texts);
    union td_value value = filled.values[sharing->sort];
    if (!td_item_has(&filled.item, sharing->sort))
        return 0;
    return sharing->sort == LINE_FALSE_SHARE ? (uint64_t)(value.real * 100) + 1
           : sharing->sort < LINE_DATA       ? value.number + 1
                                             : ~value.number;
}

static int compare_lines(const void *left, const void *right)
{
    const struct shared_line *a = left, *b = right;
    int order = compare_u64(b->rank, a->rank);
    order = order ? order : compare_u64(b->cost.cycles, a->cost.cycles);
    order = order ? order : compare_u64(b->cost.loads + b->cost.stores, a->cost.loads + a->cost.stores);
    order = order ? order : compare_u64(a->identity.a, b->identity.a);
    return order ? order : compare_u64(a->identity.b, b->identity.b);
}

static enum exit_status print(void *report, const struct basis *basis, struct console *console)
{
    struct sharing *sharing = report;
    const struct options *options = sharing->options;
    sharing->exhausted =
        sharing->gathering.exhausted || !shared_lines_find(&sharing->lines, &sharing->gathering);
    ARRAY_EACH (line, sharing->lines.contended)
        line->rank = rank_of(sharing, line);
    ARRAY_SORT(sharing->lines.contended, compare_lines);
    bool is_text = options->style.format == FORMAT_TEXT;
    size_t count = rows_to_show(options, sharing->lines.contended.count, SCREEN_LINES);
    if (!sharing->exhausted)
        (is_text ? sharing_print_text : sharing_print_items)(sharing, basis, console, count);
    if (sharing->exhausted)
        complain("out of memory");
    return sharing->exhausted ? EXIT_FAILED : EXIT_WHOLE;
}

static void destroy(void *report)
{
    struct sharing *sharing = report;
    access_gathering_free(&sharing->gathering);
    shared_lines_free(&sharing->lines);
    table_free(&sharing->instructions);
    arena_free(&sharing->arena);
    arena_free(&sharing->row_texts);
    periods_free(&sharing->periods);
    free(sharing);
}

const struct report sharing_report = {
    .create = create,
    .begin = begin,
    .print = print,
    .destroy = destroy,
    .kinds = (const struct td_kind *const[]){&sharing_line_kind, &sharing_access_kind, &sharing_summary_kind,
                                             BASIS_KINDS, NULL},
    .row_kinds = (const struct td_kind *const[]){&sharing_line_kind, &sharing_access_kind, NULL},
};
