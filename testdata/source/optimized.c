/* Code whose lines an optimiser moves, merges or folds away. */
#include "system.h"

#undef OPAQUE
#define OPAQUE __attribute__((noinline, noipa)) /* Clang knows only the first */

static volatile int result, zero, one = 1, five = 5;

OPAQUE static void note(int value)
{
    result = value;
}

/* The 0 is put in its register before the test. */
OPAQUE static int hoisted_return(int *values)
{
    if (values[0] != 5)
        return 0;
    note(values[1]);
    return values[2];
}

/* The shift is made before the test that would lead to it. */
OPAQUE static void hoisted_turn(unsigned long needed)
{
    unsigned long length = 16;
    while (length <= needed)
        length <<= 1;
    note((int)length);
}

/* Both branches end alike, and only one such end is kept. */
OPAQUE static void merged_ends(int kind, int value)
{
    if (kind == 1) {
        note(1);
        note(value * 3);
        note(value);
        note(7);
    } else if (kind == 5) {
        result = 2;
        note(value * 3);
        note(value);
        note(7);
    }
    result = 0;
}

OPAQUE static void merged_ends_too(int kind, int value)
{
    if (kind == 1) {
        note(11);
        note(value * 9);
        note(value);
        note(17);
    } else if (kind == 5) {
        result = 12;
        note(value * 9);
        note(value);
        note(17);
    }
    result = 1;
}

/* The second test is made only on the way on which the first did not decide it. */
OPAQUE static void decided_test(int *pointer)
{
    int found = 0;
    if (pointer)
        found = *pointer;
    if (found)
        note(found);
    note(3);
}

static inline int halve(int value)
{
    if (value > 1000)
        note(value);
    note(one);
    return value / 2;
}

/* In this copy of `halve`, the test is gone. */
OPAQUE static int folded_test(void)
{
    return halve(10);
}

OPAQUE int never_called(int value)
{
    return halve(value);
}

int main(void)
{
    int values[] = {five, one, zero};
    result = hoisted_return(values);
    hoisted_turn((unsigned long)one);
    merged_ends(one, five);
    merged_ends_too(five, five);
    decided_test(zero ? values : 0);
    result = folded_test();
    return 0;
}

void start(void)
{
    main();
    exit_thread();
}
