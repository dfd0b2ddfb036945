/*
 * Every kind of branch, in two threads and across a shared library. The threads share nothing, so
 * each runs the same instructions however they are scheduled.
 */
#include "numbers.h"
#include "system.h"

extern const char elf_header[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));

static _Alignas(16) char worker_stack[16384];
static int numbers[] = {31, 4, 15, 92, 65, 35, 89, 79, 32, 38, 46, 26, 43, 3};
static volatile unsigned main_result, worker_result;

OPAQUE static unsigned fibonacci(unsigned n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

OPAQUE static int is_smaller(int left, int right)
{
    return left < right;
}

OPAQUE static void worker(void)
{
    sort_numbers(numbers, sizeof numbers / sizeof numbers[0], is_smaller);
    worker_result = collatz_steps(27);
    exit_thread();
}

/* Lets the steps be moved to addresses that do not depend on the machine. */
OPAQUE static void report_load_addresses(void)
{
    const void *addresses[] = {elf_header, numbers_load_address()};
    system_call(CALL_WRITE, 1, addresses, sizeof addresses);
}

void start(void)
{
    start_thread(worker, worker_stack + sizeof worker_stack);
    report_load_addresses();
    main_result = fibonacci(9) + collatz_steps(25);
    exit_thread();
}
