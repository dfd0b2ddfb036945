/* A caller can come to light after the calls that it made. So each stack gathers its present episode in a
 * tree of its own, which can still grow at the root, and that is merged into the whole when the episode ends.
 */
#include "calls/tree.h"

#define NO_NODE UINT32_MAX

struct later_child {
    struct table_key key;
    uint32_t node;
};

static struct episode_node *episode_node(const struct episode *episode, uint32_t node)
{
    return &episode->nodes.items[node];
}

static uint32_t add_node(struct episode *episode, uint32_t parent, uint32_t frame)
{
    bool fits = episode->nodes.count < NO_NODE &&
                ARRAY_PUSH(episode->nodes, (struct episode_node){parent, frame, 0, NO_NODE, 0});
    return fits ? (uint32_t)episode->nodes.count - 1 : NO_NODE;
}

/* A first child needs no look-up, so a deep recursion only appends. */
static inline uint32_t episode_child(struct episode *episode, uint32_t parent, uint32_t frame)
{
    uint32_t first = episode_node(episode, parent)->first_child;
    if (!first) {
        first = add_node(episode, parent, frame);
        return episode_node(episode, parent)->first_child = first;
    }
    if (episode_node(episode, first)->frame == frame)
        return first;
    struct later_child *child =
        table_find_or_add(&episode->later_children, sizeof *child, (struct table_key){parent, frame});
    if (child && !child->node)
        child->node = add_node(episode, parent, frame);
    return child ? child->node : NO_NODE;
}

static void free_nodes(struct episode *episode)
{
    free(episode->nodes.items);
    table_free(&episode->later_children);
    *episode = (struct episode){.outermost = episode->outermost};
}

static uint32_t tree_child(struct call_tree *tree, uint32_t parent, uint32_t frame)
{
    struct call_frames *frames = &tree->replay.frames;
    if (parent == NO_NODE || tree_node(tree, parent)->depth > MOST_TREE_DEPTH)
        return parent;
    uint32_t depth = tree_node(tree, parent)->depth + 1;
    if (depth > MOST_TREE_DEPTH) {
        tree->is_cut = true;
        frame = call_frames_add_named(frames, "[deeper]");
    }
    if (frame == NO_FRAME)
        return NO_NODE;
    struct table_key key = {parent, call_frames_at(frames, frame)->namesake};
    struct call_node *node = table_find(&tree->nodes, sizeof *node, key);
    if (!node && (node = table_add(&tree->nodes, sizeof *node, key)))
        *node = (struct call_node){.key = key, .parent = parent, .frame = frame, .depth = depth};
    return node ? (uint32_t)(node - tree_node(tree, 0)) : NO_NODE;
}

/* After a loss, a stack that has not been followed back to where it began has callers that are not known. */
static uint32_t merge_outermost(struct call_tree *tree, struct episode *episode, uint32_t frame)
{
    struct call_frames *frames = &tree->replay.frames;
    uint32_t name = call_frames_at(frames, frame)->namesake,
             unknown = call_frames_add_named(frames, "[unknown]");
    if (!episode->follows_loss)
        episode->outermost = name + 1;
    bool is_whole = episode->outermost == name + 1 || name == unknown;
    return tree_child(tree, is_whole ? 0 : tree_child(tree, 0, unknown), frame);
}

static bool merge_episode(struct call_tree *tree, struct episode *episode)
{
    ARRAY(uint32_t) path = {0};
    bool fits = true;
    for (uint32_t i = 0; fits && i < episode->nodes.count; i++) {
        for (uint32_t at = i; fits && at != episode->root && episode_node(episode, at)->merged == NO_NODE;
             at = episode_node(episode, at)->parent)
            fits = ARRAY_PUSH(path, at);
        while (fits && path.count) {
            struct episode_node *node = episode_node(episode, path.items[--path.count]);
            node->merged = node->parent == episode->root
                               ? merge_outermost(tree, episode, node->frame)
                               : tree_child(tree, episode_node(episode, node->parent)->merged, node->frame);
            if ((fits = node->merged != NO_NODE))
                tree_node(tree, node->merged)->own =
                    add_saturating(tree_node(tree, node->merged)->own, node->own);
        }
    }
    free(path.items);
    free_nodes(episode);
    return fits;
}

static bool begin_episode(void *context, struct call_stack *stack)
{
    struct call_tree *tree = context;
    while (tree->episodes.count <= stack->number)
        if (!ARRAY_PUSH(tree->episodes, (struct episode){0}))
            return false;
    struct episode *episode = &tree->episodes.items[stack->number];
    bool fits = merge_episode(tree, episode);
    episode->follows_loss = stack->was_lost && !tree->has_chosen_roots;
    return fits && (episode->root = add_node(episode, NO_NODE, NO_FRAME)) != NO_NODE;
}

static void spend(void *context, struct call_stack *stack, uint64_t instructions, uint64_t nanoseconds)
{
    struct call_tree *tree = context;
    episode_node(&tree->episodes.items[stack->number], stack->calls.items[stack->calls.count - 1].mark)
        ->own += tree->measure == MEASURE_TIME ? nanoseconds : instructions;
}

static bool enter(void *context, struct call_stack *stack, struct open_call *call)
{
    struct call_tree *tree = context;
    struct episode *episode = &tree->episodes.items[stack->number];
    uint32_t *parent = stack->calls.count > 1 ? &call[-1].mark : &episode->root;
    if (LIKELY(call->arrival != ARRIVAL_LATE)) {
        call->mark = episode_child(episode, *parent, call->frame);
        return call->mark != NO_NODE;
    }
    /* It takes over its parent's node, with all that lies under that, and the parent gets a new one. */
    call->mark = *parent;
    *parent = add_node(episode, episode_node(episode, call->mark)->parent,
                       episode_node(episode, call->mark)->frame);
    episode_node(episode, call->mark)->frame = call->frame;
    episode_node(episode, call->mark)->parent = *parent;
    return *parent != NO_NODE;
}

bool tree_init(struct call_tree *tree, enum measure measure, bool has_chosen_roots)
{
    *tree = (struct call_tree){
        .measure = measure,
        .has_chosen_roots = has_chosen_roots,
        .replay.listener = {.context = tree, .spend = spend, .begin_episode = begin_episode, .enter = enter}};
    return table_add(&tree->nodes, sizeof(struct call_node), (struct table_key){NO_NODE, 0});
}

bool tree_end_recording(struct call_tree *tree)
{
    bool fits = replay_finish(&tree->replay);
    ARRAY_EACH (episode, tree->episodes)
        fits &= merge_episode(tree, episode);
    tree->episodes.count = 0;
    replay_forget_recording(&tree->replay);
    return fits;
}

struct named_node {
    const struct td_text *name;
    uint32_t node, parent;
};

static int compare_siblings(const void *left, const void *right)
{
    const struct named_node *a = left, *b = right;
    return a->parent != b->parent ? compare_u64(a->parent, b->parent) : compare_names(a->name, b->name);
}

bool tree_finish(struct call_tree *tree)
{
    ARRAY(struct named_node) sorted = {0};
    if (!ARRAY_RESERVE(sorted, tree->nodes.count))
        return false;
    for (uint32_t i = (uint32_t)tree->nodes.count; --i;) { /* parents come before their children */
        struct call_node *node = tree_node(tree, i), *parent = tree_node(tree, node->parent);
        node->total = add_saturating(node->total, node->own);
        parent->total = add_saturating(parent->total, node->total);
        if (node->total)
            sorted.items[sorted.count++] = (struct named_node){
                &call_frames_at(&tree->replay.frames, node->frame)->name, i, node->parent};
    }
    ARRAY_SORT(sorted, compare_siblings);
    while (sorted.count) {
        const struct named_node *child = &sorted.items[--sorted.count];
        tree_node(tree, child->node)->next_sibling = tree_node(tree, child->parent)->first_child;
        tree_node(tree, child->parent)->first_child = child->node;
    }
    free(sorted.items);
    return true;
}

uint32_t tree_next(const struct call_tree *tree, uint32_t node, bool skips_children)
{
    if (!skips_children && tree_node(tree, node)->first_child)
        return tree_node(tree, node)->first_child;
    while (node && !tree_node(tree, node)->next_sibling)
        node = tree_node(tree, node)->parent;
    return tree_node(tree, node)->next_sibling;
}

void tree_free(struct call_tree *tree)
{
    ARRAY_EACH (episode, tree->episodes)
        free_nodes(episode);
    free(tree->episodes.items);
    table_free(&tree->nodes);
    replay_free(&tree->replay);
}
