#include "numbers.h"

extern const char elf_header[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));

const void *numbers_load_address(void)
{
    return elf_header;
}

unsigned collatz_steps(unsigned value)
{
    unsigned steps = 0;
    for (; value != 1; steps++)
        value = value % 2 ? 3 * value + 1 : value / 2;
    return steps;
}

void sort_numbers(int *numbers, int count, int (*is_before)(int, int))
{
    for (int sorted = 1; sorted < count; sorted++) {
        int number = numbers[sorted];
        int place = sorted;
        for (; place > 0 && is_before(number, numbers[place - 1]); place--)
            numbers[place] = numbers[place - 1];
        numbers[place] = number;
    }
}
