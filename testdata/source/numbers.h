/* The shared library that flow.c calls. */
#ifndef NUMBERS_H
#define NUMBERS_H

const void *numbers_load_address(void);
unsigned collatz_steps(unsigned value);
void sort_numbers(int *numbers, int count, int (*is_before)(int, int));

#endif
