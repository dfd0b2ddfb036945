#include "top/keys.h"

#include "complain.h"
#include "figures.h"

#include <stdlib.h>

enum { CACHE_LINE_SIZE = 64, PAGE_SIZE = 4096, MOST_NAMES = 4 * TD_MAX_FIELDS, MOST_KINDS = 8 };

struct part_recipe {
    const char *name;  /* of its column; empty if it has none */
    const char *field; /* NULL if that has the same name */
    enum part_rule rule;
    uint64_t block_size;
};

/* The keys that stand for several parts. */
static const struct compound {
    const char *name;
    enum { ALONE, BY_NAME } use; /* without and with a baseline */
    struct part_recipe parts[7];
} compounds[] = {
    /* clang-format off */
    {"symbol", ALONE, {{.name = "symbol"}, {.name = "dso"}, {"symbol_start", "dso_offset", PART_FUNCTION_START, 0}}},
    {"symbol", BY_NAME, {{.name = "symbol"}, {.name = "dso"}}},
    {"line", ALONE, {{.name = "line", .field = "source"}, {.name = "symbol"}, {.name = "dso"}, {.name = "file"}}},
    {"line", BY_NAME, {{.name = "line", .field = "source"}, {.name = "symbol"}, {.name = "dso"}}},
    {"pc", ALONE, {{.name = "pc", .rule = PART_LOWEST}, {.name = "line", .field = "source"}, {.name = "symbol"},
                   {.name = "symbol_offset"}, {.name = "dso"},
                   {.name = "dso_offset", .rule = PART_OFFSET_OR_ADDRESS}, {.name = "file"}}},
    {"pc", BY_NAME, {{.name = "symbol"}, {.name = "symbol_offset"}, {.name = "dso"},
                     {.name = "dso_offset", .rule = PART_OFFSET_IF_UNNAMED}}},
    {"data", ALONE, {{"data", "vaddr", PART_DATA_BLOCK, CACHE_LINE_SIZE}, {"process", "pid", PART_DATA_OWNER, 0}}},
    {"page", ALONE, {{"page", "vaddr", PART_DATA_BLOCK, PAGE_SIZE}, {"process", "pid", PART_DATA_OWNER, 0}}},
    {"data_symbol", ALONE, {{.name = "data_symbol"}, {.name = "data_mapping"},
                            {"", "data_symbol_start", PART_UNSHOWN, 0}}},
    {"data_symbol", BY_NAME, {{.name = "data_symbol"}, {.name = "data_mapping"}}},
    /* clang-format on */
};

int keys_find(const struct keys *keys, const char *name)
{
    for (unsigned i = 0; i < keys->count; i++)
        if (strcmp(keys->parts[i].field.name, name) == 0)
            return (int)i;
    return -1;
}

static void add_kind(const struct td_kind **kinds, size_t *count, const char *format, uint32_t level)
{
    const struct td_kind *kind = kind_of_level(format, level);
    if (kind && *count < MOST_KINDS)
        kinds[(*count)++] = kind;
}

/* What can be counted, the cheapest first. */
static size_t list_kinds(const struct td_kind *kinds[MOST_KINDS])
{
    size_t count = 0;
    struct td_format format;
    add_kind(kinds, &count, NULL, TD_LEVEL_SAMPLE);
    for (size_t i = 0; td_format_get(i, &format); i++)
        add_kind(kinds, &count, format.name, TD_LEVEL_RECORD);
    add_kind(kinds, &count, NULL, TD_LEVEL_BRANCH);
    add_kind(kinds, &count, NULL, TD_LEVEL_INSN);
    return count;
}

/* False after a complaint. */
static bool is_key(const char *word, const struct td_kind *const *kinds, size_t kind_count)
{
    const char *names[MOST_NAMES] = {"symbol", "line", "pc", "dso", "data", "page", "sharing", "call"}, *name;
    size_t count = 0;
    while (names[count])
        count++;
    for (size_t k = 0; k < kind_count; k++)
        for (size_t i = 0; (name = kind_field_name(kinds[k], i)) && count < MOST_NAMES; i++) {
            bool is_new = !IS_ONE_OF(name, "type", "bytes");
            for (size_t j = 0; is_new && j < count; j++)
                is_new = strcmp(names[j], name) != 0;
            if (is_new)
                names[count++] = name;
        }
    if (IS_ONE_OF(word, "sharing", "call")) {
        complain("--top=%s is a report of its own, and takes no other key", word);
        return false;
    }
    return choose("key for --top", word, names, count) >= 0;
}

struct recipes {
    struct part_recipe list[MAX_PARTS];
    bool is_named[MAX_PARTS];
    unsigned count;
};

/* False after a complaint. */
static bool add_recipe(struct recipes *recipes, struct part_recipe recipe, const char *key)
{
    unsigned i = 0;
    while (i < recipes->count && strcmp(recipes->list[i].name, recipe.name) != 0)
        i++;
    if (i == MAX_PARTS) {
        complain("--top takes at most %d keys, with those that they bring", MAX_PARTS);
        return false;
    }
    if (i == recipes->count || recipe.rule)
        recipes->list[i] = recipe;
    recipes->count += i == recipes->count;
    recipes->is_named[i] |= strcmp(recipe.name, key) == 0;
    return true;
}

/* False after a complaint. */
static bool add_key(struct recipes *recipes, const char *key, bool by_name)
{
    bool is_compound = false;
    for (const struct compound *compound = compounds; compound < compounds + COUNT_OF(compounds);
         compound++) {
        if (strcmp(compound->name, key) != 0)
            continue;
        is_compound = true;
        if (compound->use == (by_name ? ALONE : BY_NAME))
            continue;
        for (size_t i = 0; i < COUNT_OF(compound->parts) && compound->parts[i].name; i++)
            if (!add_recipe(recipes, compound->parts[i], key))
                return false;
        return true;
    }
    if (is_compound)
        complain("--baseline compares by name, and the addresses of --top=%s change from run to run: use "
                 "--top=data_symbol",
                 key);
    return !is_compound && add_recipe(recipes, (struct part_recipe){.name = key}, key);
}

static bool make_part(struct part *part, const struct part_recipe *recipe, const struct td_kind *kind)
{
    struct field_access access = field_access_find(kind, recipe->field ? recipe->field : recipe->name);
    if (!access.field)
        return false;
    *part =
        (struct part){*access.field, access, recipe->rule, ~(recipe->block_size - !!recipe->block_size),
                      .is_text = access.field->type == TD_FIELD_TEXT || access.field->type == TD_FIELD_IMAGE};
    part->field.name = recipe->name;
    part->is_fleeting = IS_ONE_OF(recipe->name, "text", "extra");
    return true;
}

static bool make_parts(struct keys *keys, const struct recipes *recipes, const struct td_kind *kind)
{
    *keys = (struct keys){.kind = kind, .count = recipes->count};
    for (unsigned i = 0; i < recipes->count; i++) {
        const struct part_recipe *recipe = &recipes->list[i];
        struct part *part = &keys->parts[recipe->rule == PART_LOWEST ? recipes->count - 1 : keys->compared++];
        if (!make_part(part, recipe, kind))
            return false;
        part->is_named = recipes->is_named[i];
        keys->needs_data_address |= recipe->rule == PART_DATA_BLOCK;
    }
    return true;
}

static bool is_only_sampled(const struct part *part, const struct td_kind *kind, const struct td_kind *sample)
{
    const char *name = part->access.field->name;
    return field_needs_sampling(name) ||
           (kind->level == TD_LEVEL_RECORD && !field_access_find(sample, name).field);
}

bool keys_parse(struct keys *keys, struct arena *arena, const char *text, bool by_name)
{
    const struct td_kind *kinds[MOST_KINDS];
    size_t kind_count = list_kinds(kinds), chosen = 0;
    struct recipes recipes = {0};
    char *rest = arena_string(arena, text);
    if (!rest) {
        complain("out of memory");
        return false;
    }
    for (const char *key; (key = strsep(&rest, ","));)
        if (!is_key(key, kinds, kind_count) || !add_key(&recipes, key, by_name))
            return false;
    while (chosen < kind_count && !make_parts(keys, &recipes, kinds[chosen]))
        chosen++;
    if (chosen == kind_count) {
        complain(
            "--top=%s mixes the fields of different items: the keys must all be those of a sample, an SPE "
            "record, a branch or an instruction, as --list-fields shows them",
            text);
        return false;
    }
    for (unsigned i = keys->count; i--;)
        if (is_only_sampled(&keys->parts[i], keys->kind, kinds[0]))
            keys->sampled_key = keys->parts[i].field.name;
    if (keys->compared < keys->count)
        keys->tie_breaker = keys->compared;
    else if (keys_find(keys, "line") == 0)
        keys->tie_breaker = (unsigned)keys_find(keys, "symbol");
    /* One key that names a place asks where the program runs. Any other asks where it waits. */
    keys->sorts_by_latency = !IS_ONE_OF(text, "symbol", "line", "pc", "dso", "data");
    return true;
}

bool keys_defer_lines(struct keys *keys)
{
    int line = keys_find(keys, "line"), file = keys_find(keys, "file");
    if (line < 0 || file < 0 || keys->parts[line].is_named || keys->parts[file].is_named)
        return false;
    keys->parts[line].rule = keys->parts[file].rule = PART_DEFERRED;
    return true;
}

void keys_select(const struct keys *keys, struct td_selection *selection)
{
    /* Samples show where decoding resumes after an error, whatever is counted. */
    bool needs_samples = keys->kind->level != TD_LEVEL_RECORD && !selection->tail;
    selection->levels |= keys->kind->level | (needs_samples ? TD_LEVEL_SAMPLE : 0);
    selection->flags |= TD_SELECT_SUMS;
    for (const struct part *part = keys->parts; part < keys->parts + keys->count; part++) {
        if (part->rule != PART_DEFERRED && part->rule != PART_FUNCTION_START)
            selection->flags = flags_to_tell_apart(selection->flags, part->access.field->name);
        if (part->access.is_common && part->access.index == COMMON_TIME)
            selection->flags &= ~(uint32_t)TD_SELECT_SUMS;
        if (part->access.is_common && part->access.index < COMMON_GUEST)
            selection->flags |= TD_SELECT_SUM_BY_THREAD;
    }
}

void keyed_kind_init(struct keyed_kind *keyed, const struct td_kind *base, const struct keys *keys)
{
    keyed->kind = *base;
    keyed->kind.fields = memcpy(keyed->fields, base->fields, base->field_count * sizeof *base->fields);
    for (unsigned i = 0; i < keys->count; i++) {
        const char *name = keys->parts[i].field.name;
        int column = *name ? td_kind_find_field(base, name) : NO_FIELD;
        keyed->columns[i] = column < 0 ? keyed->kind.field_count++ : (unsigned)column;
        if (column < 0)
            keyed->fields[keyed->columns[i]] = keys->parts[i].field;
    }
}
