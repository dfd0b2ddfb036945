/* Loops, calls and code that never runs. The tests hold its coverage against gcov's, and name its lines. */
#include "../system.h"

int never_called(int value);
int triple(int value);

#include "clamp.h"

static volatile int result, five = 5;

OPAQUE int never_called(int value)
{
    if (value > five)
        result = value;
    return value;
}

OPAQUE static void count_down(volatile int *left)
{
    do
        result = *left;
    while (--*left);
}

OPAQUE static int factorial(int n)
{
    if (n < 2)
        return 1;
    int below = factorial(n - 1);
    result = below;
    return n * below;
}

int main(void)
{
    int limit = 2 * five;
    for (int i = 0; i < limit; i++) {
        if (i % 4 == 0)
            result = triple(i);
        if (result < 0)
            never_called(i);
        result = clamp(result);
    }
    volatile int left = 7;
    count_down(&left);
    result = clamp(factorial(five));
    return 0;
}

void start(void)
{
    main();
    exit_thread();
}
