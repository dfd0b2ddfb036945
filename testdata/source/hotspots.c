/* One line that misses the cache, one that is mispredicted, and plain work to hide them in. */
#include "system.h"

enum { NODE_COUNT = 32, ROUNDS = 4 };

struct node {
    const struct node *next;
};

static struct node nodes[NODE_COUNT];
static unsigned char bytes[NODE_COUNT];
static volatile unsigned result;

OPAQUE static void link_nodes(void)
{
    for (unsigned i = 0; i < NODE_COUNT; i++)
        nodes[i].next = &nodes[(5 * i + 1) % NODE_COUNT];
}

OPAQUE static const struct node *chase_pointers(const struct node *node, unsigned hops)
{
    while (hops--)
        node = node->next; /* Planted cache misses. */
    return node;
}

OPAQUE static void count_heads(void)
{
    result++;
}

OPAQUE static unsigned toss_coins(unsigned state, unsigned tosses)
{
    while (tosses--) {
        state = state * 1103515245 + 12345;
        if (state & 0x10000) /* Planted mispredictions. */
            count_heads();
    }
    return state;
}

OPAQUE static unsigned sum_bytes(void)
{
    unsigned sum = 0;
    for (unsigned i = 0; i < NODE_COUNT; i++)
        sum += bytes[i]++;
    return sum;
}

void start(void)
{
    const struct node *node = nodes;
    unsigned state = 1;
    link_nodes();
    for (unsigned round = 0; round < ROUNDS; round++) {
        node = chase_pointers(node, 120);
        state = toss_coins(state, 32);
        result = sum_bytes();
    }
    exit_thread();
}
