/* One thread dies of a load through a null pointer, a few calls deep, while another sleeps. */
#include "runtime.h"

struct node {
    struct node *next;
    long value;
};

static _Alignas(16) char worker_stack[4096];
static volatile long sink;

OPAQUE static void sleep_for(long seconds, long nanoseconds)
{
    const long time[] = {seconds, nanoseconds};
    system_call((long)time, 0, 0, 0, CALL_SLEEP);
}

OPAQUE static void worker(void)
{
    sleep_for(60, 0);
    exit_thread();
}

OPAQUE static long value_of(const struct node *node)
{
    sink++;
    return node->value;
}

OPAQUE static long sum_list(const struct node *node, long count)
{
    long sum = 0;
    for (; count > 0; count--, node = node->next)
        sum += value_of(node);
    return sum;
}

OPAQUE static void report(long count)
{
    static struct node last = {0, 2}, first = {&last, 1};
    sink = sum_list(&first, count);
}

int main(void)
{
    clone_thread(worker, worker_stack + sizeof worker_stack);
    sleep_for(0, 200000000);
    report(2);
    report(3);
    exit_thread();
}
