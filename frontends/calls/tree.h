/* Call stacks merged into one tree, in which each node has the weight that was spent in it. Frames of one
 * name are one, whichever binary they are in. */
#ifndef CALLS_TREE_H
#define CALLS_TREE_H

#include "calls/replay.h"

/* Each line of folded stacks repeats all of its callers, so without a limit the text of a deep recursion
 * would grow with the square of its depth. */
enum { MOST_TREE_DEPTH = 1024 };

/* Node 0 is the root, which has no frame. So 0 also stands for "none" in the links. */
struct call_node {
    struct table_key key;
    uint32_t parent, frame, depth;
    uint32_t first_child, next_sibling; /* in the order of their names */
    uint64_t own, total;
};

struct episode_node {
    uint32_t parent, frame;
    uint32_t first_child; /* or 0 */
    uint32_t merged;      /* its node in the whole tree, once that is known */
    uint64_t own;
};

/* A stack's own part of the tree. */
struct episode {
    ARRAY(struct episode_node) nodes;
    struct table later_children;
    uint32_t root;      /* has no frame */
    uint32_t outermost; /* the name of the stack's outermost frame before any loss, plus one */
    bool follows_loss;
};

struct call_tree {
    enum measure measure;
    bool has_chosen_roots; /* the selection leaves out their callers, so those are not missed */
    struct replay replay;
    struct table nodes;
    ARRAY(struct episode) episodes; /* the present one of each stack */
    bool is_cut;                    /* at MOST_TREE_DEPTH */
};

static inline struct call_node *tree_node(const struct call_tree *tree, uint32_t node)
{
    return (struct call_node *)tree->nodes.entries + node;
}

/* The tree must then not move. These three are false when memory runs out. */
bool tree_init(struct call_tree *tree, enum measure measure, bool has_chosen_roots);
bool tree_end_recording(struct call_tree *tree);

/* Works out the totals and the links, which leave out what has no weight. */
bool tree_finish(struct call_tree *tree);

/* The next node, going depth first. It starts from 0, and gives 0 after the last. */
uint32_t tree_next(const struct call_tree *tree, uint32_t node, bool skips_children);

void tree_free(struct call_tree *tree);

#endif
