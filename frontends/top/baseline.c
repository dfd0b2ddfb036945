/* Compares the rows of two sets of recordings.
 *
 * Rows are paired by their keys, in which a binary is only its file's name. A sample stands for many
 * operations, so a sum of samples varies by chance from run to run, as a Poisson sum does. A change is noise
 * unless it is over three standard deviations of that. Traced flow is counted exactly, and has no noise. */
#include "top/top.h"

#include <inttypes.h>
#include <math.h>

enum side { BEFORE, AFTER, SIDES };
enum { CHANGE = SIDES, PERCENT, MARGIN, VERDICT, SHARES, BEFORE_DSO = SHARES + SIDES };
enum { MEASURE = SHARES, PERIOD, ROWS };
enum verdict { VERDICT_UP, VERDICT_DOWN, VERDICT_NOISE, VERDICT_SAME };

/* Two would call one unchanged row in twenty a change. */
#define STANDARD_DEVIATIONS 3

static const char *const verdict_names[] = {"up", "down", "noise", "same"};

/* clang-format off */
#define CHANGE_FIELDS \
    FIELD("before", NUMBER, "the count, or what --sort names, in the baseline"), \
    FIELD("after", NUMBER, "the same in the other recordings"), \
    FIELD("change", SIGNED, "after less before"), \
    FIELD("change_percent", REAL, "that as a percentage of before, unless before is 0"), \
    FIELD("margin", NUMBER, "the largest change that sampling noise explains; absent for traced flow"), \
    NAMED_FIELD("verdict", NAME, "up or down; noise within the margin; same for equal counts of flow", verdict_names)
/* clang-format on */

const struct td_kind top_change_kind = {
    .type = "top.change",
    .level = TD_LEVEL_SAMPLE,
    FIELDS(CHANGE_FIELDS, FIELD("before_share", REAL, "before, as a percentage of all rows"),
           FIELD("after_share", REAL, "after, likewise"),
           FIELD("before_dso", TEXT, "the baseline's binary, if it had another name")),
};

const struct td_kind top_baseline_kind = {
    .type = "top.baseline",
    .level = TD_LEVEL_SAMPLE,
    FIELDS(CHANGE_FIELDS, FIELD("measure", TEXT, "what is compared, here summed over all rows"),
           FIELD("period", NUMBER, "how many operations a count of 1 stands for"),
           FIELD("rows", NUMBER, "distinct keys, before --limit")),
};

struct change {
    const struct row *rows[SIDES]; /* NULL on a side that lacks it */
    uint64_t sums[SIDES];
    double squares[SIDES]; /* the weighted sum of the square of each sample's value */
    uint64_t margin;
};

struct comparison {
    const struct top *top;
    const struct counted *sides[SIDES];
    int dso_part; /* -1 unless functions or lines can be paired across binaries */
    ARRAY(struct change) changes;
    struct change total;
};

/* Where to find a change. */
struct pairing {
    struct table_key key;
    size_t index;
    unsigned rows[SIDES];
};

static struct table_key digest_of(const struct keys *keys, const struct row *row, int left_out)
{
    uint64_t words[MAX_PARTS + 1] = {row->present};
    for (unsigned i = 0; i < keys->count; i++)
        words[i + 1] = (int)i == left_out ? 0 : row->words[i];
    return table_key_of(words, (keys->count + 1) * sizeof *words);
}

/* False when memory runs out. */
static bool measure(struct comparison *comparison, struct change *change, enum side side,
                    const struct row *row)
{
    unsigned column = comparison->top->sort;
    struct tally room = {0};
    const struct tally *tally = row_tally(&comparison->sides[side]->rows, row, &room);
    change->rows[side] = row;
    if (tally && column == COLUMN_LATENCY_SHARE) {
        change->sums[side] = tally->latency_sums[LATENCY_TOTAL];
        change->squares[side] = tally_latency_squares(tally, LATENCY_TOTAL);
    } else if (tally) {
        change->sums[side] = column < COLUMN_MISSES ? tally->count : tally->misses[column - COLUMN_MISSES];
        change->squares[side] = (double)change->sums[side];
    }
    comparison->total.sums[side] += change->sums[side];
    comparison->total.squares[side] += change->squares[side];
    tally_free(&room);
    return tally;
}

static bool pair_equal_keys(struct comparison *comparison)
{
    struct table pairings = {0};
    bool fits = true;
    for (enum side side = BEFORE; side < SIDES; side++) {
        const struct rows *rows = &comparison->sides[side]->rows;
        for (size_t i = 0; fits && i < rows->count; i++) {
            const struct row *row = rows_at(rows, i);
            struct pairing *pairing =
                table_find_or_add(&pairings, sizeof *pairing, digest_of(&comparison->top->keys, row, -1));
            if (pairing && !pairing->index && ARRAY_PUSH(comparison->changes, (struct change){0}))
                pairing->index = comparison->changes.count;
            fits = pairing && pairing->index && comparison->changes.items &&
                   measure(comparison, &comparison->changes.items[pairing->index - 1], side, row);
        }
    }
    table_free(&pairings);
    return fits;
}

/* The entry that counts a row's binary on each side. NULL when memory runs out. */
static struct pairing *binary_of(const struct comparison *comparison, struct table *binaries,
                                 const struct row *row)
{
    return table_find_or_add(binaries, sizeof(struct pairing),
                             (struct table_key){row->words[comparison->dso_part], 0});
}

/* The entry for a change's key less its binary, if it is a function of a binary that one side lacks. */
static struct pairing *find_stray(const struct comparison *comparison, struct table *binaries,
                                  struct table *strays, const struct change *change, bool *fits)
{
    const struct keys *keys = &comparison->top->keys;
    const struct row *row = change->rows[!change->rows[BEFORE]];
    const struct pairing *binary = binary_of(comparison, binaries, row);
    if (!binary || (binary->rows[BEFORE] && binary->rows[AFTER]) || !row->words[keys_find(keys, "symbol")])
        return NULL;
    struct pairing *stray =
        table_find_or_add(strays, sizeof *stray, digest_of(keys, row, comparison->dso_part));
    *fits &= stray != NULL;
    return stray;
}

/* Two builds may be called app.old and app.new. A function of a binary that one side lacks is paired with its
 * namesake in a binary that the other side lacks, if there is just one of each. */
static bool pair_renamed_binaries(struct comparison *comparison)
{
    struct table binaries = {0}, strays = {0};
    struct change *changes = comparison->changes.items;
    bool fits = true;
    ARRAY_EACH (change, comparison->changes)
        for (enum side side = BEFORE; side < SIDES; side++) {
            struct pairing *binary =
                change->rows[side] ? binary_of(comparison, &binaries, change->rows[side]) : NULL;
            fits &= binary || !change->rows[side];
            if (binary)
                binary->rows[side] = 1;
        }
    ARRAY_EACH (change, comparison->changes) {
        struct pairing *stray = find_stray(comparison, &binaries, &strays, change, &fits);
        if (stray && !stray->rows[!change->rows[BEFORE]]++ && change->rows[BEFORE])
            stray->index = (size_t)(change - changes);
    }
    /* Rows of the baseline come first, so none of them moves here. */
    size_t kept = 0;
    ARRAY_EACH (change, comparison->changes) {
        const struct pairing *stray =
            change->rows[BEFORE] ? NULL : find_stray(comparison, &binaries, &strays, change, &fits);
        if (!stray || stray->rows[BEFORE] != 1 || stray->rows[AFTER] != 1) {
            changes[kept++] = *change;
            continue;
        }
        changes[stray->index].rows[AFTER] = change->rows[AFTER];
        changes[stray->index].sums[AFTER] = change->sums[AFTER];
        changes[stray->index].squares[AFTER] = change->squares[AFTER];
    }
    comparison->changes.count = kept;
    table_free(&binaries);
    table_free(&strays);
    return fits;
}

/* Where the periods differ, the coarser side may have no sample to show how much it varies. So this takes the
 * larger of two variances: that of each side's own samples, and that which they would have if nothing had
 * changed. */
static void set_margin(const struct comparison *comparison, struct change *change)
{
    double before = (double)comparison->sides[BEFORE]->highest_weight,
           after = (double)comparison->sides[AFTER]->highest_weight;
    double variance = fmax(change->squares[BEFORE] * before + change->squares[AFTER] * after,
                           change->squares[BEFORE] * after + change->squares[AFTER] * before);
    change->margin = (uint64_t)(STANDARD_DEVIATIONS * sqrt(variance));
}

static uint64_t size_of(const struct change *change)
{
    return max_u64(change->sums[BEFORE], change->sums[AFTER]) -
           min_u64(change->sums[BEFORE], change->sums[AFTER]);
}

static bool is_real(const struct change *change)
{
    return size_of(change) > change->margin;
}

static const struct row *row_of(const struct change *change)
{
    return change->rows[change->rows[AFTER] != NULL];
}

/* Real changes come first, the largest at the top. */
static int compare_changes(const void *left, const void *right, void *context)
{
    const struct comparison *comparison = context;
    const struct change *a = left, *b = right;
    int order = is_real(b) - is_real(a);
    order = order ? order : compare_u64(size_of(b), size_of(a));
    order = order ? order : compare_u64(b->sums[AFTER], a->sums[AFTER]);
    return order ? order : compare_keys(&comparison->top->keys, row_of(a), row_of(b));
}

static void set_real(struct td_item *item, unsigned field, bool is_present, double value)
{
    item->values[field].real = rounded(value) + 0.0; /* not -0 */
    item->present |= is_present ? BIT(field) : 0;
}

static void set_change(struct td_item *item, const struct change *change, bool is_sampled)
{
    uint64_t before = change->sums[BEFORE], after = change->sums[AFTER];
    item_set(item, BEFORE, before);
    item_set(item, AFTER, after);
    item_set(item, CHANGE, after - before);
    set_real(item, PERCENT, before, percentage(after, before) - 100);
    item_set_if(item, MARGIN, is_sampled, change->margin);
    item_set(item, VERDICT,
             !is_real(change) ? (is_sampled ? VERDICT_NOISE : VERDICT_SAME)
             : after > before ? VERDICT_UP
                              : VERDICT_DOWN);
}

static bool fill_change(const struct listing *listing, size_t index, struct row_item *filled)
{
    const struct comparison *comparison = listing->rows;
    const struct change *change = &comparison->changes.items[index];
    row_item_set_key(filled, listing->kind, &listing->top->keys, row_of(change));
    set_change(&filled->item, change, listing->top->sink.is_sampled);
    for (enum side side = BEFORE; side < SIDES; side++)
        set_real(&filled->item, SHARES + side, true,
                 percentage(change->sums[side], comparison->total.sums[side]));
    if (comparison->dso_part >= 0 && change->rows[BEFORE]) {
        uint64_t dso = change->rows[BEFORE]->words[comparison->dso_part];
        item_set_if(&filled->item, BEFORE_DSO, dso != row_of(change)->words[comparison->dso_part], dso);
    }
    return true;
}

static void print_total(const struct comparison *comparison, const struct basis *basis,
                        struct console *console)
{
    const struct top *top = comparison->top;
    const char *name = top->sort == COLUMN_LATENCY_SHARE ? "cycles of latency"
                       : top->sort > COLUMN_SHARE        ? top_kind.fields[top->sort].name
                                                         : top_unit(top);
    struct td_text measure_name = td_text_make(name, strlen(name));
    union td_value values[ROWS + 1];
    struct td_item item = report_item(&top_baseline_kind, values, 0);
    set_change(&item, &comparison->total, top->sink.is_sampled);
    item_set_text(&item, MEASURE, &measure_name);
    item_set_if(&item, PERIOD, top->periods.has_period, top->periods.unit);
    item_set(&item, ROWS, comparison->changes.count);
    if (top->options->style.format == FORMAT_JSONL)
        console_print_items(console, &item, 1);
    if (top->options->style.format != FORMAT_TEXT)
        return;
    console_print(console, "%s", name);
    if (top->periods.differ)
        console_print(console, ", weighted to the period %" PRIu64, top->periods.unit);
    console_print(console, ": %" PRIu64 " before, %" PRIu64 " after", values[BEFORE].number,
                  values[AFTER].number);
    if (td_item_has(&item, PERCENT))
        console_print(console, ", %+.1f%%", values[PERCENT].real);
    console_print(console, "%s\n",
                  values[VERDICT].number == VERDICT_NOISE ? ", which is within sampling noise" : "");
    basis_print_text(basis, console, false);
}

bool top_print_changes(const struct top *top, const struct basis *basis, struct console *console)
{
    struct comparison comparison = {
        top,
        {&top->baseline, &top->counted},
        .dso_part = keys_find(&top->keys, "symbol") < 0 ? -1 : keys_find(&top->keys, "dso")};
    bool fits =
        pair_equal_keys(&comparison) && (comparison.dso_part < 0 || pair_renamed_binaries(&comparison));
    size_t all = comparison.changes.count;
    set_margin(&comparison, &comparison.total);
    ARRAY_EACH (change, comparison.changes)
        set_margin(&comparison, change);
    if (fits && all)
        qsort_r(comparison.changes.items, all, sizeof(struct change), compare_changes, &comparison);
    struct keyed_kind kind;
    keyed_kind_init(&kind, &top_change_kind, &top->keys);
    struct listing listing = {top, &kind, top_limit(top, all), all, &comparison, fill_change};
    if (fits) {
        print_total(&comparison, basis, console);
        fits = top->options->style.format == FORMAT_TEXT
                   ? listing_print_table(&listing, low_bits(BEFORE_DSO), BIT(BEFORE_DSO), console)
                   : listing_print_items(&listing, basis, console);
    }
    free(comparison.changes.items);
    return fits;
}
