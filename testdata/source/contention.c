/* Two threads with planted false sharing, true sharing and cache misses, among hot lines that are harmless.
 */
#include "system.h"

#define OWN_LINE __attribute__((aligned(64)))

enum { THREADS = 2, ROUNDS = 32, STACK_WORDS = 64 };

/* A stride as long as the modelled cache, so that each row drives out the one before. */
enum { ROW_SIZE = 64 * 1024 };

static volatile long counters[THREADS] OWN_LINE;
static volatile int sent OWN_LINE;
static volatile int received; /* Lies beside `sent`. */
static long total OWN_LINE;
static volatile long settings[8] OWN_LINE;
static struct {
    volatile long sum OWN_LINE;
} padded[THREADS];
static long stack[STACK_WORDS] OWN_LINE;
static volatile char table[ROUNDS][ROW_SIZE] OWN_LINE;

OPAQUE static void count(long thread)
{
    counters[thread]++; /* Planted false sharing, within one variable. */
}

OPAQUE static void note(volatile int *messages)
{
    ++*messages; /* Planted false sharing, between two variables. */
}

OPAQUE static void add_to_total(long amount)
{
    __atomic_fetch_add(&total, amount, __ATOMIC_RELAXED); /* Planted true sharing. */
}

OPAQUE static long read_settings(long round)
{
    return settings[round & 7] + settings[0]; /* Hot, but only read. */
}

OPAQUE static long look_up(long row)
{
    long value = row;
    if (row & 3)
        value += table[row][0]; /* Planted cache misses. */
    return value;
}

OPAQUE static _Noreturn void work(long thread)
{
    for (long round = 0; round < ROUNDS; round++) {
        count(thread);
        note(thread ? &received : &sent);
        add_to_total(read_settings(round));
        padded[thread].sum += look_up(round); /* Hot and written, but by one thread. */
    }
    exit_thread();
}

static void run_second_thread(void)
{
    work(1);
}

void start(void)
{
    start_thread(run_second_thread, stack + STACK_WORDS);
    work(0);
}
