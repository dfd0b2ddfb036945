/* Binds a selection's conditions to the kinds that it delivers, and refuses those that cannot apply. */
#include "core/job/where_setup.h"

#include "base/suggest.h"
#include "core/job/where.h"
#include "core/model/backend.h"
#include "core/model/error.h"

struct binder {
    struct selection *selection;
    struct where *where;
    ARRAY(const struct td_kind *) kinds; /* the selected ones */
    const struct td_kind *record_kind;   /* what some of those are made from, or NULL */
    ARRAY(const char *) words;           /* for a suggestion */
};

static bool gather_kinds(struct binder *binder, const char *format)
{
    const struct td_kind *kind;
    for (size_t i = 0; (kind = td_kind_get(format, i)); i++) {
        if (kind->level == TD_LEVEL_RECORD && binder->where->levels & FLOW_LEVELS)
            binder->record_kind = kind;
        if (kind->level & binder->where->levels && !ARRAY_PUSH(binder->kinds, kind))
            return false;
    }
    return true;
}

static size_t count_kinds_with(const struct binder *binder, const char *field, uint32_t levels)
{
    size_t count = 0;
    ARRAY_EACH (kind, binder->kinds)
        count += (*kind)->level & levels && (!field || field_access_find(*kind, field).field);
    return count;
}

static bool is_of_record(const struct binder *binder, const struct condition *condition)
{
    return binder->record_kind && field_access_find(binder->record_kind, condition->field).field &&
           count_kinds_with(binder, condition->field, FLOW_LEVELS) <
               count_kinds_with(binder, NULL, FLOW_LEVELS);
}

/* Beside instructions or ranges, a branch goes by the place that it is in. */
static struct field_access find_field(const struct binder *binder, const struct td_kind *kind,
                                      const char *name)
{
    struct field_access access = field_access_find(kind, name);
    if (access.field || kind->level != TD_LEVEL_BRANCH || !count_kinds_with(binder, name, FLOW_LEVELS))
        return access;
    struct line from = {.size = 0};
    line_append(&from, "from_%s", name);
    return field_access_find(kind, IS_ONE_OF(name, "ip", "pc", "start") ? "from" : from.text);
}

static bool make_tests(struct binder *binder, struct tests *tests)
{
    tests->items =
        arena_alloc(&binder->selection->arena, binder->where->condition_count * sizeof *tests->items);
    return tests->items;
}

static bool add_test(struct binder *binder, struct tests *tests, struct condition *condition,
                     const struct td_kind *kind, struct field_access access)
{
    return test_make(&tests->items[tests->count++], &binder->selection->arena, condition, kind, access);
}

/* Whether it is the same for all flow that is counted together, and may be missing from the sum. */
static bool is_of_context(struct field_access access)
{
    return access.is_common &&
           (access.index == COMMON_COMM || (access.index >= COMMON_STREAM && access.index <= COMMON_TIME));
}

static bool bind_kind(struct binder *binder, const struct td_kind *kind)
{
    struct where *where = binder->where;
    struct kind_tests bound = {.key = {(uintptr_t)kind, 0}};
    bool can_pass = true;
    if (!make_tests(binder, &bound.all))
        return false;
    for (int takes_context = 0; takes_context < 2; takes_context++) {
        bound.sum_count = bound.all.count;
        for (size_t i = 0; i < where->condition_count; i++) {
            struct condition *condition = &where->conditions[i];
            if (kind->level & (FLOW_LEVELS | TD_LEVEL_RECORD) && is_of_record(binder, condition))
                continue;
            struct field_access access = find_field(binder, kind, condition->field);
            if (kind->level == TD_LEVEL_CALL && field_names_thread(condition->field) &&
                !(where->levels & TD_LEVEL_BACKTRACE)) {
                if (takes_context && !add_test(binder, &where->of_thread, condition, kind, access))
                    return false;
            } else if (!access.field)
                can_pass &= condition->names_absence && condition->relation == IS;
            else if (is_of_context(access) == takes_context &&
                     !add_test(binder, &bound.all, condition, kind, access))
                return false;
        }
    }
    if (kind->level & FLOW_LEVELS)
        where->of_context =
            (struct tests){bound.all.items + bound.sum_count, bound.all.count - bound.sum_count};
    struct kind_tests *entry = can_pass ? table_add(&where->kinds, sizeof *entry, bound.key) : NULL;
    if (entry)
        *entry = bound;
    return entry || !can_pass;
}

/* Reports show some fields under other names, and a row's value should lead to its items. */
static void resolve_alias(const struct binder *binder, struct condition *condition)
{
    static const struct {
        const char *name, *field;
        uint64_t block_mask;
    } aliases[] = {{"line", "source", 0}, {"data", "vaddr", 63}, {"page", "vaddr", 4095}};
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        if (strcmp(condition->field, aliases[i].name) == 0 &&
            !(condition->has_pattern && aliases[i].block_mask) &&
            !count_kinds_with(binder, condition->field, UINT32_MAX)) {
            condition->field = aliases[i].field;
            condition->block_mask = aliases[i].block_mask;
        }
    }
}

/* Has the decoders work out the field, and keep apart what differs in it. */
static void ask_for_field(struct selection *selection, const char *name)
{
    selection->asked.flags = flags_to_tell_apart(selection->asked.flags, name);
    selection->slices_by_context |= IS_ONE_OF(name, "pid", "tid", "time");
    selection->slices_by_time |= IS_ONE_OF(name, "time");
}

static bool bind(struct binder *binder)
{
    struct where *where = binder->where;
    for (size_t i = 0; i < where->condition_count; i++) {
        resolve_alias(binder, &where->conditions[i]);
        ask_for_field(binder->selection, where->conditions[i].field);
    }
    bool fits = make_tests(binder, &where->of_record) && make_tests(binder, &where->of_thread);
    for (struct condition *condition = where->conditions;
         fits && condition < where->conditions + where->condition_count; condition++)
        fits = !is_of_record(binder, condition) ||
               add_test(binder, &where->of_record, condition, binder->record_kind,
                        field_access_find(binder->record_kind, condition->field));
    ARRAY_EACH (kind, binder->kinds)
        fits = fits && bind_kind(binder, *kind);
    return fits;
}

/* Without memory, the suggestion is the poorer. */
static void add_word(struct binder *binder, const char *word)
{
    ARRAY_EACH (known, binder->words)
        if (word && strcmp(*known, word) == 0)
            return;
    if (word)
        (void)ARRAY_PUSH(binder->words, word);
}

/* Returns the field, as the first kind that has it declares it, and gathers the names of its values. */
static const struct td_field *gather_values(struct binder *binder, const char *name)
{
    const struct td_field *first = NULL;
    binder->words.count = 0;
    ARRAY_EACH (kind, binder->kinds) {
        struct field_access access = field_access_find(*kind, name);
        first = first ? first : access.field;
        if (access.is_common && access.index <= COMMON_NAME)
            add_word(binder, access.index == COMMON_TYPE ? (*kind)->type : (*kind)->name);
        for (uint32_t i = 0; access.field && i < access.field->name_count; i++)
            add_word(binder, access.field->names[i]);
    }
    return first;
}

/* Leaves the line empty if the condition is sound. */
static void describe_fault(struct binder *binder, const struct condition *condition, struct line *line)
{
    const struct td_field *field = gather_values(binder, condition->field);
    if (field && !binder->record_kind && field_needs_sampling(field->name) &&
        !count_kinds_with(binder, field->name, ~(uint32_t)FLOW_LEVELS))
        line_append(line, "only sampled operations have %s, and this trace is not sampled", field->name);
    for (size_t i = 0; field && i < condition->alternative_count && !line->size; i++)
        if (!condition->alternatives[i].is_usable)
            describe_wrong_value(line, condition, field, condition->alternatives[i].text.data,
                                 binder->words.items, binder->words.count);
    if (field)
        return;
    ARRAY_EACH (kind, binder->kinds)
        for (size_t i = 0; kind_field_name(*kind, i); i++)
            add_word(binder, kind_field_name(*kind, i));
    describe_unknown(line, binder->where->levels == TD_LEVEL_OVERVIEW ? "field of the overview" : "field",
                     condition->field, binder->words.items, binder->words.count);
}

static enum td_status check(struct binder *binder, struct td_error *error)
{
    if (binder->record_kind && !ARRAY_PUSH(binder->kinds, binder->record_kind))
        return error_set(error, TD_NO_MEMORY, OUT_OF_MEMORY);
    for (size_t i = 0; i < binder->where->condition_count; i++) {
        struct line line = {.size = 0};
        describe_fault(binder, &binder->where->conditions[i], &line);
        if (line.size)
            return error_set(error, TD_BAD_CALL, "in '%.100s': %s", binder->where->conditions[i].text,
                             line.text);
    }
    return TD_OK;
}

enum td_status where_init(struct selection *selection, const struct recording *recording,
                          struct td_error *error)
{
    const char *const *texts = selection->asked.where;
    size_t count = 0;
    while (texts && texts[count])
        count++;
    selection->asked.where = NULL;
    if (!count)
        return TD_OK;
    /* The list is the caller's, and live input is selected again for each portion. */
    if (!(selection->asked.where = arena_strings(&selection->arena, texts)))
        return error_set(error, TD_NO_MEMORY, OUT_OF_MEMORY);
    struct where *where = selection->where = arena_alloc(&selection->arena, sizeof *where);
    if (!where || !(where->conditions = arena_alloc(&selection->arena, count * sizeof *where->conditions)))
        return error_set(error, TD_NO_MEMORY, OUT_OF_MEMORY);
    for (size_t i = 0; i < count; i++) {
        enum td_status status =
            condition_parse(&where->conditions[where->condition_count++], &selection->arena, texts[i], error);
        if (status != TD_OK)
            return status;
    }
    /* Beside other levels, the overview is their surroundings, as the header always is. */
    uint32_t asked = selection->asked.levels, tested = asked & (TRACE_LEVELS | TD_LEVEL_PERF_RECORD);
    if (!tested && !(asked & TD_LEVEL_OVERVIEW))
        return error_set(error, TD_BAD_CALL, "conditions do not apply to the header, gaps or errors");
    where->levels = selection->levels & (tested ? tested : TD_LEVEL_OVERVIEW);
    selection->asked.flags &= tested ? UINT32_MAX : ~(uint32_t)TD_SELECT_BRIEF;

    struct binder binder = {.selection = selection, .where = where};
    enum td_status status = TD_OK;
    if (!gather_kinds(&binder, recording->backend->name) || !gather_kinds(&binder, NULL) || !bind(&binder))
        status = error_set(error, TD_NO_MEMORY, OUT_OF_MEMORY);
    else if (selection->levels == asked) /* else a field may be of a level that an error stands for */
        status = check(&binder, error);
    selection->tests_records = where->of_record.count;
    free(binder.kinds.items);
    free(binder.words.items);
    return status;
}

void where_free(struct where *where)
{
    if (!where)
        return;
    for (size_t i = 0; i < where->condition_count; i++)
        condition_free(&where->conditions[i]);
    table_free(&where->kinds);
}
