/* Every way of entering and leaving a function that C has, in three threads. */
#include "../numbers.h"
#include "runtime.h"

enum { SIGNAL_USER1 = 10, SIGNAL_SEGV = 11, SIGNAL_USER2 = 12, SIGNAL_ALARM = 14 };
enum { HAS_RESTORER = 0x04000000, STAYS_UNBLOCKED = 0x40000000 };

void take_over_binding(void);

static _Alignas(16) char stacks[2][16384];
static volatile long sink, has_rung;
static long *volatile null_pointer;
static jump_buffer recovery;

/* Nested calls. Each stores after its call, so that the call is not a jump. */

OPAQUE static long leaf(long n)
{
    return n + 1;
}

OPAQUE static void inner(long n)
{
    sink = leaf(n);
}

OPAQUE static void outer(long n)
{
    inner(n);
    sink = leaf(n);
}

/* Tail calls. */

static long (*volatile leaf_pointer)(long) = leaf;

OPAQUE static long jump_indirectly(long n)
{
    return leaf_pointer(n);
}

OPAQUE static long jump_directly(long n)
{
    return jump_indirectly(n + 1);
}

OPAQUE long on_zero(long n)
{
    return jump_directly(n);
}

static long is_odd(long n);

OPAQUE static long is_even(long n)
{
    return n ? is_odd(n - 1) : 1;
}

OPAQUE static long is_odd(long n)
{
    return n ? is_even(n - 1) : 0;
}

OPAQUE static void tail_calls(void)
{
    sink = jump_directly(1);
    sink = branch_if_zero(1);
    sink = branch_if_zero(0);
    sink = leaf_pointer(2);
    sink = is_even(5);
}

/* A switch's table is an indirect jump that stays inside its function. */
OPAQUE static void jump_by_table(long n)
{
    switch (n) {
    case 0:
        sink = leaf(3);
        break;
    case 1:
        inner(n);
        break;
    case 2:
        sink += 7;
        break;
    case 3:
        sink ^= 9;
        break;
    case 4:
        outer(n);
        break;
    case 5:
        sink *= 5;
        break;
    }
    sink++;
}

/* Recursion. One is deeper than any trace unit's stack of return addresses. */

OPAQUE static void descend(long n)
{
    if (n > 0)
        descend(n - 1);
    sink = n;
}

OPAQUE static void visit_tree(long n)
{
    if (n > 0) {
        visit_tree(n - 1);
        visit_tree(n - 1);
    }
    sink = leaf(n);
}

/* The compiler moves the call of a cold function into split.cold. */

OPAQUE __attribute__((cold)) static void seldom(long n)
{
    sink = leaf(n);
}

OPAQUE static void split(long n)
{
    if (n == 1) {
        seldom(n);
        seldom(sink);
    }
    sink = leaf(n);
}

/* A shared library, which calls back. */

OPAQUE static int is_smaller(int left, int right)
{
    return left < right;
}

OPAQUE static unsigned jump_to_library(unsigned n)
{
    return collatz_steps(n);
}

OPAQUE static void use_library(void)
{
    int numbers[] = {3, 1, 4, 2};
    sort_numbers(numbers, 4, is_smaller);
    sort_numbers(numbers, 2, is_smaller);
    sink = jump_to_library(4);
    sink = collatz_steps(2);
}

/* longjmp. */

OPAQUE static void give_up(jump_buffer buffer, long depth, long by_return)
{
    if (depth > 0)
        give_up(buffer, depth - 1, by_return);
    else if (by_return == 1)
        siglongjmp(buffer);
    else if (by_return == 0)
        longjmp(buffer);
    sink = depth;
}

OPAQUE static void try_and_give_up(long depth, long by_return)
{
    jump_buffer buffer;
    if (!setjmp(buffer))
        give_up(buffer, depth, by_return);
    inner(depth);
    sink = depth;
}

/* The jump lands in the middle one of several frames of one function. */
OPAQUE static void give_up_halfway(jump_buffer buffer, long depth)
{
    if (depth == 2 && setjmp(buffer))
        inner(depth);
    else if (depth < 4)
        give_up_halfway(buffer, depth + 1);
    else if (depth == 4)
        longjmp(buffer);
    sink = leaf(depth);
}

OPAQUE static void long_jumps(void)
{
    jump_buffer buffer;
    try_and_give_up(0, 0);
    try_and_give_up(3, 0);
    try_and_give_up(3, 1);
    give_up_halfway(buffer, 0);
    sink = 0;
}

/* Signals. */

OPAQUE static void handle(long signal, void (*handler)(void))
{
    const long action[] = {(long)handler, HAS_RESTORER | STAYS_UNBLOCKED, (long)return_from_signal, 0};
    system_call(signal, (long)action, 0, sizeof(long), CALL_SIGACTION);
}

OPAQUE static void raise_signal(long signal)
{
    sink = system_call(system_call(0, 0, 0, 0, CALL_GETTID), signal, 0, 0, CALL_TKILL);
}

OPAQUE static void on_signal(void)
{
    outer(1);
    sink = 0;
}

OPAQUE static void on_signal_raise_another(void)
{
    raise_signal(SIGNAL_USER1);
    sink = 0;
}

OPAQUE static void on_signal_give_up(void)
{
    give_up(recovery, 1, 0);
    sink = 0;
}

OPAQUE static void on_alarm(void)
{
    has_rung = leaf(0);
}

OPAQUE static void wait_for_alarm(void)
{
    const long timer[] = {0, 0, 0, 2000};
    handle(SIGNAL_ALARM, on_alarm);
    system_call(0, (long)timer, 0, 0, CALL_TIMER);
    while (!has_rung)
        outer(0);
}

OPAQUE static long load(const long *pointer)
{
    sink = 0;
    return *(const volatile long *)pointer;
}

OPAQUE static void crash(void)
{
    sink = load(null_pointer);
}

OPAQUE static void signals(void)
{
    handle(SIGNAL_USER1, on_signal);
    raise_signal(SIGNAL_USER1);
    handle(SIGNAL_USER2, on_signal_raise_another);
    raise_signal(SIGNAL_USER2);
    handle(SIGNAL_USER2, on_signal_give_up);
    if (!setjmp(recovery))
        raise_signal(SIGNAL_USER2);
    handle(SIGNAL_SEGV, on_signal_give_up);
    if (!setjmp(recovery))
        crash();
    wait_for_alarm();
    sink = 0;
}

OPAQUE static void plain_calls(void)
{
    outer(1);
    tail_calls();
    for (long n = 0; n < 6; n++)
        jump_by_table(n);
    split(0);
    split(1);
    sink = (long)call_next_instruction();
    visit_tree(3);
    sink = 0;
}

OPAQUE static void first_worker(void)
{
    plain_calls();
    descend(70);
    exit_thread();
}

OPAQUE static void second_worker(void)
{
    long_jumps();
    plain_calls();
    exit_thread();
}

/* Lets the steps be moved to addresses that do not depend on the machine. */
OPAQUE static void report_load_address(void)
{
    const void *address = numbers_load_address();
    system_call(1, (long)&address, sizeof address, 0, CALL_WRITE);
}

int main(void)
{
    take_over_binding();
    report_load_address();
    signals();
    clone_thread(first_worker, stacks[1]);
    clone_thread(second_worker, stacks + 2);
    use_library();
    long_jumps();
    plain_calls();
    exit_thread();
}
