#include "core/format/variant.h"

#include "base/array.h"
#include "core/format/compiler.h"
#include "core/format/spell_items.h"

_Static_assert(offsetof(struct td_context, pid) == 2 * sizeof(uint64_t), "a key holds all up to the thread");

struct compiled {
    struct table_key key;
    struct program program;
};

struct step_list {
    const struct td_item *item;
    ARRAY(struct step) steps;
    struct step next; /* gathers the literal for the next value */
    bool failed;
};

static void add_step(struct step_list *list, enum operation operation, const struct directive *directive)
{
    list->next.operation = (uint8_t)operation;
    if (directive) {
        list->next.field = directive->field;
        list->next.spelling = directive->spelling;
    }
    list->failed |= !ARRAY_PUSH(list->steps, list->next);
    list->next = (struct step){0};
}

static void add_literal(struct step_list *list, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (list->next.literal_size >= sizeof list->next.literal)
            add_step(list, OP_LITERAL, NULL);
        list->next.literal[list->next.literal_size++] = text[i];
    }
}

static void add_value(struct step_list *list, const struct directive *directive)
{
    const struct td_context *context = list->item->context;
    char text[MAX_DECIMAL + DIGITS_SLACK], *end = text;
    if (directive->operation == OP_TRACE_ID)
        end = context->known & TD_KNOWN_ID ? put_trace_id(text, context->id) : text;
    else if (directive->operation == OP_MEMBER && directive->field <= COMMON_ID)
        end = put_number(text, &directive->spelling, common_field_value(list->item, directive->field));
    else if (directive->operation != OP_LITERAL)
        add_step(list, directive->operation, directive);
    add_literal(list, text, (size_t)(end - text));
    /* Bytes can be empty, and then lose their brackets, so that step closes them itself. */
    if (directive->spelling.closer && directive->operation != OP_ITEM_BYTES)
        add_literal(list, &directive->spelling.closer, 1);
}

static void add_directives(struct step_list *list, const struct directive *directive,
                           const struct directive *end);

/* A section that depends on whether a field is true stays a section. */
static void add_section(struct step_list *list, const struct directive *opening)
{
    size_t first = list->steps.count;
    add_step(list, opening->operation, opening);
    add_directives(list, opening + 1, opening + 1 + opening->spelling.width);
    if (list->next.literal_size)
        add_step(list, OP_LITERAL, NULL);
    if (!list->failed)
        list->steps.items[first].spelling.width = (uint16_t)(list->steps.count - 1 - first);
}

static void add_directives(struct step_list *list, const struct directive *directive,
                           const struct directive *end)
{
    for (; directive < end; directive++) {
        bool is_met = !(directive->needed_fields & ~list->item->present) &&
                      !(directive->needed_context & ~list->item->context->known);
        add_literal(list, directive->literal,
                    (size_t)directive->literal_size - (is_met ? 0U : directive->spelling.opening_size));
        if (directive->operation < OP_SKIP) {
            if (is_met)
                add_value(list, directive);
        } else if (is_met && directive->needs_truth) {
            add_section(list, directive);
            directive += directive->spelling.width;
        } else if (is_met == (directive->operation == OP_SKIP)) {
            directive += directive->spelling.width;
        }
    }
}

/* The steps for the directives from `begin` up to `end`. NULL if memory runs out. */
static const struct step *make_steps(struct arena *arena, const struct td_item *item,
                                     const struct program *program, size_t begin, size_t end)
{
    struct step_list list = {.item = item};
    add_directives(&list, program->directives + begin, program->directives + end);
    add_step(&list, OP_END, NULL);
    const void *steps =
        list.failed ? NULL : arena_copy(arena, list.steps.items, list.steps.count * sizeof(struct step));
    free(list.steps.items);
    return steps;
}

static const struct program *program_for(struct variants *variants, const struct td_kind *kind)
{
    struct compiled *compiled =
        table_find_or_add(&variants->programs, sizeof *compiled, (struct table_key){(uintptr_t)kind, 0});
    if (!compiled || (!compiled->program.directives &&
                      !program_compile(&compiled->program, kind, variants->style, &variants->program_memory)))
        return NULL;
    return &compiled->program;
}

static const struct variant *make_variant(struct variants *variants, const struct td_item *item)
{
    struct arena *arena = &variants->memory;
    const struct program *program = program_for(variants, item->kind);
    struct variant *variant = program ? arena_alloc(arena, sizeof *variant) : NULL;
    if (!variant)
        return NULL;
    *variant = (struct variant){.key = variant_key_of(item),
                                .steps = make_steps(arena, item, program, 0, program->count),
                                .program = *program};
    variant->program.sized_fields &= item->present;
    variant->program.sized_outside_middle &= item->present;
    variant->program.trailing &= item->context->known;
    variant->program.shows_comm &= (item->context->known & TD_KNOWN_COMM) != 0;
    if (program->middle_end) {
        variant->head = make_steps(arena, item, program, 0, program->middle_begin);
        variant->middle = make_steps(arena, item, program, program->middle_begin, program->middle_end);
        variant->tail = make_steps(arena, item, program, program->middle_end, program->count);
        if (!variant->head || !variant->middle || !variant->tail)
            return NULL;
    }
    return variant->steps ? variant : NULL;
}

const struct variant *variants_find_or_add(struct variants *variants, const struct td_item *item)
{
    if (variants->count == VARIANT_SLOTS / 2) {
        memset((void *)variants->slots, 0, sizeof variants->slots);
        arena_reset(&variants->memory);
        variants->count = 0;
    }
    struct variant_key key = variant_key_of(item);
    size_t home = variant_slot(key), slot = home;
    while (variants->slots[slot] && !variant_has_key(variants->slots[slot], key))
        slot = (slot + 1) % VARIANT_SLOTS;
    if (!variants->slots[slot] && (variants->slots[slot] = make_variant(variants, item)))
        variants->count++;
    return variants->slots[slot];
}

void variants_free(struct variants *variants)
{
    table_free(&variants->programs);
    arena_free(&variants->program_memory);
    arena_free(&variants->memory);
}
