/* --profile folded and --profile flame: two ways to write the tree of call stacks. */
#include "base/escape.h"
#include "calls/flame.h"
#include "profile/kinds.h"

#include <inttypes.h>

struct stacks {
    const struct options *options;
    bool is_flame;
    struct call_tree tree;
};

static void destroy(void *report)
{
    struct stacks *stacks = report;
    tree_free(&stacks->tree);
    free(stacks);
}

static void *create(const struct options *options)
{
    int measure = options->weight ? choose("weight", options->weight, measure_names, MEASURE_COUNT) : 0;
    if (measure < 0)
        return NULL;
    struct stacks *stacks = calloc(1, sizeof *stacks);
    if (stacks && tree_init(&stacks->tree, (enum measure)measure, options->selection.under)) {
        stacks->options = options;
        stacks->is_flame = profile_kind_of(options) == FLAME;
        return stacks;
    }
    if (stacks)
        destroy(stacks);
    complain("out of memory");
    return NULL;
}

static bool begin(void *report, struct td_reader *reader, struct td_selection *selection,
                  struct td_sink *sink)
{
    struct stacks *stacks = report;
    return replay_begin(&stacks->tree.replay, stacks->is_flame ? "--profile flame" : "--profile folded",
                        reader, selection, sink);
}

static bool end(void *report, struct td_reader *reader)
{
    (void)reader;
    return tree_end_recording(&((struct stacks *)report)->tree);
}

/* A semicolon would start another frame. */
static char *put_folded_name(char *out, const struct td_text *name)
{
    for (const char *part = name->data, *end = part + name->size;; part++) {
        const char *semicolon = memchr(part, ';', (size_t)(end - part));
        out = put_escaped(out, &(struct td_text){part, (uint32_t)((semicolon ? semicolon : end) - part), 0},
                          FORMAT_TEXT);
        if (!(part = semicolon))
            return out;
        out = stpcpy(out, "\\x3b");
    }
}

static bool write_folded(const struct call_tree *tree, struct console *console)
{
    ARRAY(char) path = {0};
    size_t ends[MOST_TREE_DEPTH + 2] = {0}; /* of the path, at each depth */
    bool fits = true;
    for (uint32_t at = 0; fits && !console_stopped(console) && (at = tree_next(tree, at, false));) {
        const struct call_node *node = tree_node(tree, at);
        const struct td_text *name = &call_frames_at(&tree->replay.frames, node->frame)->name;
        size_t start = ends[node->depth - 1];
        if (!(fits = ARRAY_RESERVE(path, start + 1 + ESCAPED_SIZE(name->size))))
            break;
        path.items[start] = ';';
        ends[node->depth] = (size_t)(put_folded_name(path.items + start + 1, name) - path.items);
        if (node->own) {
            console_append(console, path.items + 1, ends[node->depth] - 1);
            console_print(console, " %" PRIu64 "\n", node->own);
        }
    }
    free(path.items);
    return fits;
}

static enum exit_status print(void *report, const struct basis *basis, struct console *console)
{
    struct stacks *stacks = report;
    struct call_tree *tree = &stacks->tree;
    if (!profile_print_basis(stacks->options, basis, false))
        return EXIT_FAILED;
    bool fits = tree_finish(tree);
    if (fits && !tree_node(tree, 0)->total) {
        complain("%s", tree->measure == MEASURE_TIME && tree->nodes.count > 1
                           ? "no time passes in these calls, or the trace has none: leave out --weight time"
                           : "no profile: no calls were decoded, or none in that slice; --check says more");
        return EXIT_FAILED;
    }
    if (tree->measure == MEASURE_TIME)
        replay_tell_untimed(&tree->replay);
    if (tree->is_cut)
        complain("frames deeper than %d are summed as [deeper]; --under shows the calls of one function",
                 MOST_TREE_DEPTH);
    if (fits &&
        (stacks->is_flame ? write_flame(tree, stacks->options, basis, console) : write_folded(tree, console)))
        return EXIT_WHOLE;
    complain("out of memory");
    return EXIT_FAILED;
}

const struct report stacks_report = {
    .create = create,
    .begin = begin,
    .end = end,
    .print = print,
    .destroy = destroy,
    .kinds = (const struct td_kind *const[]){NULL},
};
