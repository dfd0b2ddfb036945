/* A header has a line for each trace unit, and a machine has few sorts of unit. Units that are alike share a
 * line. A setting with many values, such as the trace ID, does not tell sorts apart: it shows as a span. */
#include "core/items/brief_header.h"

#include "core/items/folded_line.h"
#include "core/model/error.h"
#include "core/model/wording.h"

#include <inttypes.h>

enum { MAX_UNFOLDED_UNITS = 4, MAX_SORTS = 6, MAX_CPU_SPANS = 8, MAX_SETTINGS_IN_COLUMN = 8 };

static struct table_key name_key(const struct setting *setting)
{
    return table_key_of(setting->shown.key, strlen(setting->shown.key));
}

static int compare_values(const struct setting *a, const struct setting *b)
{
    if (a->shown.text && b->shown.text)
        return strverscmp(a->shown.text, b->shown.text);
    return a->shown.text || b->shown.text ? !a->shown.text - !b->shown.text
                                          : compare_u64(a->shown.number, b->shown.number);
}

/* The first few values that the units give to settings of one name. */
struct values {
    struct table_key key;
    const struct setting *distinct[MAX_UNFOLDED_UNITS + 1];
    size_t count;
};

static bool collect_values(struct table *by_name, const struct header_line *unit)
{
    for (const struct setting *setting = unit->settings; setting < unit->settings + unit->count; setting++) {
        struct values *values = table_find_or_add(by_name, sizeof *values, name_key(setting));
        if (!values)
            return false;
        size_t same = 0;
        while (same < values->count && compare_values(values->distinct[same], setting) != 0)
            same++;
        if (same == values->count && same < COUNT_OF(values->distinct))
            values->distinct[values->count++] = setting;
    }
    return true;
}

static bool has_many_values(const struct table *by_name, const struct setting *setting)
{
    const struct values *values = table_find(by_name, sizeof *values, name_key(setting));
    return values && values->count > MAX_UNFOLDED_UNITS;
}

static bool are_alike(const struct table *by_name, const struct header_line *a, const struct header_line *b)
{
    if (a->count != b->count || (a->settings->shown.cpu == ALL_CPUS) != (b->settings->shown.cpu == ALL_CPUS))
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (strcmp(a->settings[i].shown.key, b->settings[i].shown.key) != 0 ||
            (compare_values(&a->settings[i], &b->settings[i]) != 0 &&
             !has_many_values(by_name, &a->settings[i])))
            return false;
    return true;
}

struct sort {
    const struct header_line *first;
    size_t units, span_count;
    struct td_span cpus[MAX_CPU_SPANS];
    const struct setting *lowest[TD_MAX_FIELDS], *highest[TD_MAX_FIELDS];
};

static void add_unit(struct sort *sort, const struct header_line *unit)
{
    uint64_t cpu = (uint32_t)unit->settings->shown.cpu;
    struct td_span *last =
        sort->span_count && sort->span_count <= MAX_CPU_SPANS ? &sort->cpus[sort->span_count - 1] : NULL;
    if (last && cpu == last->last + 1)
        last->last = cpu;
    else if (sort->span_count++ < MAX_CPU_SPANS)
        sort->cpus[sort->span_count - 1] = (struct td_span){cpu, cpu};
    for (size_t i = 0; i < unit->count; i++) {
        const struct setting *setting = &unit->settings[i];
        if (!sort->units || compare_values(setting, sort->lowest[i]) < 0)
            sort->lowest[i] = setting;
        if (!sort->units || compare_values(setting, sort->highest[i]) > 0)
            sort->highest[i] = setting;
    }
    if (!sort->units++)
        sort->first = unit;
}

static void append_value(struct line *line, const struct setting *setting)
{
    if (setting->shown.text)
        line_append(line, "%s", setting->shown.text);
    else
        line_append(line, setting->type == TD_FIELD_ADDRESS ? "0x%" PRIx64 : "%" PRIu64,
                    setting->shown.number);
}

static void append_setting(struct job *job, struct line *line, const struct setting *lowest,
                           const struct setting *highest)
{
    struct line word = {.size = 0};
    line_append(&word, "%s=", lowest->shown.key);
    append_value(&word, lowest);
    if (compare_values(lowest, highest) != 0) {
        line_append(&word, "..");
        append_value(&word, highest);
    }
    line_append_wrapped(job, TD_LEVEL_HEADER, line, &word);
}

static void emit_sort(struct job *job, const struct header *header, const struct sort *sort)
{
    if (sort->units == 1) {
        emit_header_line(job, header, (size_t)(sort->first - header->lines.items));
        return;
    }
    struct line line = {.size = 0};
    bool has_cpus = sort->first->settings->shown.cpu != ALL_CPUS;
    for (size_t i = 0; has_cpus && i < min_u64(sort->span_count, MAX_CPU_SPANS); i++) {
        line_append(&line, "%s%" PRIu64, i ? "," : "  cpus ", sort->cpus[i].first);
        if (sort->cpus[i].last != sort->cpus[i].first)
            line_append(&line, "-%" PRIu64, sort->cpus[i].last);
    }
    if (!has_cpus)
        line_append(&line, "  %zu units", sort->units);
    else if (sort->span_count > MAX_CPU_SPANS)
        line_append(&line, ",... (%zu in all)", sort->units);
    line_append(&line, ":");
    for (size_t i = 0; i < sort->first->count; i++)
        append_setting(job, &line, sort->lowest[i], sort->highest[i]);
    emit_line(job, TD_LEVEL_HEADER, &line);
}

static void emit_sorts(struct job *job, const struct header *header, const struct table *by_name)
{
    struct sort sorts[MAX_SORTS] = {0};
    size_t sort_count = 0, left_out = 0;
    for (size_t index = 1; index < header->lines.count; index++) {
        const struct header_line *unit = &header->lines.items[index];
        size_t i = 0;
        while (i < sort_count && !are_alike(by_name, sorts[i].first, unit))
            i++;
        if (i == MAX_SORTS) {
            left_out++;
            continue;
        }
        sort_count = max_u64(sort_count, i + 1);
        add_unit(&sorts[i], unit);
    }
    for (size_t i = 0; i < sort_count; i++)
        emit_sort(job, header, &sorts[i]);
    if (!left_out)
        return;
    struct line line = {.size = 0};
    struct line room;
    line_append(&line, "  and %zu more, which %s shows", left_out,
                reword(job->recording, "a selection without `TD_SELECT_BRIEF`", &room));
    emit_line(job, TD_LEVEL_HEADER, &line);
}

/* The overview has no room for a long column of settings, such as Intel PT's. */
static void emit_first_line(struct job *job, const struct header *header)
{
    const struct header_line *first = header->lines.items;
    if (!(job->levels & TD_LEVEL_OVERVIEW) || first->count <= MAX_SETTINGS_IN_COLUMN) {
        emit_header_line(job, header, 0);
        return;
    }
    struct line line = {.size = 0};
    if (job->recording->has_aux_info)
        line_append(&line, "AUXTRACE_INFO type %" PRIu32 ": ", job->recording->aux_type);
    line_append(&line, "%s:", job->recording->backend->title);
    for (size_t i = 0; i < first->count; i++)
        append_setting(job, &line, &first->settings[i], &first->settings[i]);
    emit_line(job, TD_LEVEL_HEADER, &line);
}

void emit_brief_header(struct job *job, const struct header *header)
{
    if (!header->lines.count)
        return;
    emit_first_line(job, header);
    bool is_short = header->lines.count - 1 <= MAX_UNFOLDED_UNITS;
    struct table by_name = {0};
    for (size_t i = 1; i < header->lines.count; i++)
        if (is_short)
            emit_header_line(job, header, i);
        else if (!collect_values(&by_name, &header->lines.items[i]))
            job_fail(job, TD_NO_MEMORY, OUT_OF_MEMORY);
    if (!is_short)
        emit_sorts(job, header, &by_name);
    table_free(&by_name);
}
