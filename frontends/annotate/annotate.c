#include "annotate/annotate.h"

#include "absences.h"

typedef ARRAY(struct counted_function) function_array;

static void *create(const struct options *options)
{
    if (!*options->annotated) {
        complain("--annotate needs a function's name; --top lists them");
        return NULL;
    }
    struct annotation *annotation = malloc(sizeof *annotation);
    if (annotation)
        *annotation = (struct annotation){
            .options = options, .gathering.wanted = options->annotated, .sources.options = options};
    else
        complain("out of memory");
    return annotation;
}

static bool begin(void *report, struct td_reader *reader, struct td_selection *selection,
                  struct td_sink *sink)
{
    struct annotation *annotation = report;
    struct td_format format;
    annotation->reader = reader;
    annotation->is_sampled = td_reader_format(reader, &format) && format.levels & TD_LEVEL_RECORD;
    if (!periods_add(&annotation->periods, reader, annotation->is_sampled, annotation->options->files[0]))
        return false;
    annotation->gathering.weights = annotation->periods.differ ? annotation->periods.weights.items : NULL;
    selection->levels |= annotation->is_sampled ? TD_LEVEL_SAMPLE : TD_LEVEL_SAMPLE | TD_LEVEL_BRANCH;
    selection->flags |= TD_SELECT_SUMS | TD_SELECT_SAMPLE_EACH_INSN;
    code_gathering_begin(&annotation->gathering, sink);
    return true;
}

/* Keeps only the closest matches. */
static bool offer(function_array *chosen, const struct counted_function *function)
{
    if (!function->match || (chosen->count && function->match < chosen->items[0].match))
        return true;
    if (chosen->count && function->match > chosen->items[0].match)
        chosen->count = 0;
    return ARRAY_PUSH(*chosen, *function);
}

/* A function that never ran can still be shown, if other code of its binary did. */
static bool offer_all_functions(const struct code_gathering *gathering, function_array *chosen)
{
    struct table searched = {0};
    bool fits = true;
    TABLE_EACH (const struct counted_function, seen, gathering->functions) {
        struct table_key key = {seen->key.a, 0};
        if (!fits || table_find(&searched, sizeof key, key))
            continue;
        fits = table_add(&searched, sizeof key, key);
        struct counted_function function = {.key = key, .image = seen->image};
        for (size_t position = 0; fits && td_image_next_function(seen->image, &position, &function.is);) {
            function.key.b = function.is.dso_offset;
            function.match = match_function(&function.is, gathering->wanted);
            fits = offer(chosen, &function);
        }
    }
    table_free(&searched);
    return fits;
}

/* The costliest first. */
static int compare_functions(const void *left, const void *right)
{
    const struct counted_function *a = left, *b = right;
    int order = a->cycles != b->cycles ? compare_u64(b->cycles, a->cycles) : compare_u64(b->count, a->count);
    order = order ? order : compare_names(&a->image->name, &b->image->name);
    order = order ? order : compare_u64(a->is.dso_offset, b->is.dso_offset);
    return order ? order
                 : strcmp(a->image->build_id ? a->image->build_id : "",
                          b->image->build_id ? b->image->build_id : "");
}

static bool choose_functions(const struct code_gathering *gathering, function_array *chosen)
{
    bool fits = !gathering->exhausted;
    TABLE_EACH (const struct counted_function, function, gathering->functions)
        fits = fits && offer(chosen, function);
    fits = fits && (chosen->count || offer_all_functions(gathering, chosen));
    ARRAY_SORT(*chosen, compare_functions);
    return fits;
}

static int compare_strings(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void refuse_name(const struct annotation *annotation)
{
    const struct code_gathering *gathering = &annotation->gathering;
    struct arena arena = {0};
    ARRAY(const char *) names = {0};
    TABLE_EACH (const struct counted_function, function, gathering->functions) {
        const struct td_text *name = function->is.name;
        const char *copy = name ? arena_copy(&arena, name->data, name->size) : NULL;
        if (copy && !ARRAY_PUSH(names, copy))
            break; /* the suggestion is the poorer */
    }
    ARRAY_SORT(names, compare_strings);
    const char *nearest = nearest_choice(gathering->wanted, names.items, names.count);
    if (!gathering->count)
        complain("there is nothing to annotate in that trace, or in that slice; --check says what each "
                 "stream holds");
    else if (nearest)
        complain("no binary that ran has a function '%s' (did you mean '%s'?)", gathering->wanted, nearest);
    else
        complain(
            "no binary that ran has a function '%s'; --top lists them, and inlined code is in its callers",
            gathering->wanted);
    /* The run has named the rest: in errors, for traced flow, or else by the rule of absences.h. */
    bool are_unnamed =
        annotation->is_sampled && !conditions_need_binaries(annotation->options->selection.where);
    struct td_absence absence;
    for (size_t position = 0;
         are_unnamed && td_reader_next_absence(annotation->reader, &position, &absence);) {
        if (!absence.has_namesake)
            complain(ABSENCE_COMPLAINT, absence.message);
    }
    free(names.items);
    arena_free(&arena);
}

static int compare_instructions(const void *left, const void *right)
{
    const struct counted_instruction *a = left, *b = right;
    int order =
        a->key.a != b->key.a ? compare_u64(a->key.a, b->key.a) : compare_u64(a->function, b->function);
    return order ? order : compare_u64(a->key.b, b->key.b);
}

/* The index of the first instruction that is not ordered before the given function. They are sorted. */
static size_t first_from(const struct table *instructions, uint64_t image, uint64_t function)
{
    const struct counted_instruction *all = instructions->entries, bound = {{image, 0}, .function = function};
    size_t low = 0;
    for (size_t high = instructions->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_instructions(&all[middle], &bound) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static enum exit_status print_function(struct annotation *annotation, const struct counted_function *function,
                                       struct console *console)
{
    const struct table *instructions = &annotation->gathering.instructions;
    size_t first = first_from(instructions, function->key.a, function->is.dso_offset);
    size_t count = first_from(instructions, function->key.a, function->is.dso_offset + 1) - first;
    const struct counted_instruction *counted =
        count ? (const struct counted_instruction *)instructions->entries + first
              : &(struct counted_instruction){0};
    struct function_listing listing = {.function = function};
    bool fits = function_listing_make(&listing, counted, count, annotation->options->selection.flags);
    if (fits && annotation->options->style.format == FORMAT_TEXT)
        fits = annotation_print_text(annotation, &listing, console);
    else if (fits)
        annotation_print_items(annotation, &listing, console);
    if (listing.missing_code.status != TD_OK)
        complain("no code, so only the counts are listed: %s", listing.missing_code.message);
    function_listing_free(&listing);
    return !fits || annotation->sources.exhausted ? EXIT_FAILED
           : listing.missing_code.status != TD_OK ? EXIT_PARTIAL
                                                  : EXIT_WHOLE;
}

static enum exit_status print(void *report, const struct basis *basis, struct console *console)
{
    struct annotation *annotation = report;
    struct table *instructions = &annotation->gathering.instructions;
    function_array chosen = {0};
    enum exit_status status = choose_functions(&annotation->gathering, &chosen) ? EXIT_WHOLE : EXIT_FAILED;
    if (status == EXIT_WHOLE && !chosen.count) {
        refuse_name(annotation);
        return EXIT_FAILED;
    }
    /* From here on, they are only an array. */
    if (instructions->count)
        qsort(instructions->entries, instructions->count, sizeof(struct counted_instruction),
              compare_instructions);
    basis_print(basis, console, true);
    console_begin_table(console, &annotation_kind);
    if (!td_disassembler_version())
        complain("this build has no Capstone, so instructions show as bytes");
    for (size_t i = 0; i < chosen.count && status != EXIT_FAILED && !console_stopped(console); i++) {
        if (i && annotation->options->style.format == FORMAT_TEXT)
            console_print(console, "\n");
        status = worse(status, print_function(annotation, &chosen.items[i], console));
    }
    if (status == EXIT_FAILED)
        complain("out of memory");
    free(chosen.items);
    return status;
}

static void destroy(void *report)
{
    struct annotation *annotation = report;
    code_gathering_free(&annotation->gathering);
    sources_free(&annotation->sources);
    periods_free(&annotation->periods);
    free(annotation);
}

const struct report annotate_report = {
    .create = create,
    .begin = begin,
    .print = print,
    .destroy = destroy,
    .kinds = (const struct td_kind *const[]){&annotation_kind, &annotated_function_kind, BASIS_KINDS, NULL},
};
