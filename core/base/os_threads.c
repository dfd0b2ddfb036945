#include "base/os.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_SIZE = 8 << 20, GUARD_SIZE = 64 << 10 };

void os_lock(os_mutex *mutex)
{
    pthread_mutex_lock(mutex);
}

void os_unlock(os_mutex *mutex)
{
    pthread_mutex_unlock(mutex);
}

void os_wait(os_condition *condition, os_mutex *mutex)
{
    pthread_cond_wait(condition, mutex);
}

void os_wake_all(os_condition *condition)
{
    pthread_cond_broadcast(condition);
}

bool os_thread_start(os_thread *thread, void *(*run)(void *), void *argument)
{
    return pthread_create(thread, NULL, run, argument) == 0;
}

void os_thread_join(os_thread thread)
{
    pthread_join(thread, NULL);
}

struct os_fiber {
    ucontext_t own, caller;
    void *stack;
    void (*run)(void *);
    void *argument;
    bool finished;
    const void *caller_stack;
    size_t caller_stack_size;
    void *race_state, *caller_race_state;
};

/* AddressSanitizer and ThreadSanitizer, if they are linked, must be told of each change of stack. */
// NOLINTBEGIN(bugprone-reserved-identifier)
__attribute__((weak, visibility("default"))) void __sanitizer_start_switch_fiber(void **, const void *,
                                                                                 size_t);
__attribute__((weak, visibility("default"))) void __sanitizer_finish_switch_fiber(void *, const void **,
                                                                                  size_t *);
__attribute__((weak, visibility("default"))) void *__tsan_get_current_fiber(void);
__attribute__((weak, visibility("default"))) void *__tsan_create_fiber(unsigned);
__attribute__((weak, visibility("default"))) void __tsan_destroy_fiber(void *);
__attribute__((weak, visibility("default"))) void __tsan_switch_to_fiber(void *, unsigned);
// NOLINTEND(bugprone-reserved-identifier)

static void leaving_for(void **saved, const void *stack, size_t size)
{
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(saved, stack, size);
}

static void arrived_from(void *saved, const void **stack, size_t *size)
{
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(saved, stack, size);
}

static ALWAYS_INLINE void switch_stacks(ucontext_t *from, const ucontext_t *to, void *race_state)
{
    if (__tsan_switch_to_fiber)
        __tsan_switch_to_fiber(race_state, 0);
    swapcontext(from, to);
}

/* makecontext passes only ints. */
static void fiber_main(unsigned high, unsigned low)
{
    struct os_fiber *fiber =
        (void *)(uintptr_t)((uint64_t)high << 32 | low); // NOLINT(performance-no-int-to-ptr)
    arrived_from(NULL, &fiber->caller_stack, &fiber->caller_stack_size);
    fiber->run(fiber->argument);
    fiber->finished = true;
    leaving_for(NULL, fiber->caller_stack, fiber->caller_stack_size);
    switch_stacks(&fiber->own, &fiber->caller, fiber->caller_race_state);
}

static bool prepare_context(struct os_fiber *fiber)
{
    if (getcontext(&fiber->own) != 0)
        return false;
    fiber->own.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_SIZE};
    fiber->race_state = __tsan_create_fiber ? __tsan_create_fiber(0) : NULL;
    uint64_t address = (uintptr_t)fiber;
    makecontext(&fiber->own, (void (*)(void))fiber_main, 2, (unsigned)(address >> 32), (unsigned)address);
    return true;
}

struct os_fiber *os_fiber_create(void (*run)(void *), void *argument)
{
    struct os_fiber *fiber = calloc(1, sizeof *fiber);
    if (!fiber)
        return NULL;
    fiber->run = run;
    fiber->argument = argument;
    fiber->stack =
        mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (fiber->stack != MAP_FAILED && mprotect(fiber->stack, GUARD_SIZE, PROT_NONE) == 0 &&
        prepare_context(fiber))
        return fiber;
    os_fiber_free(fiber);
    return NULL;
}

bool os_fiber_resume(struct os_fiber *fiber)
{
    if (fiber->finished)
        return false;
    void *saved = NULL;
    leaving_for(&saved, fiber->stack, STACK_SIZE);
    fiber->caller_race_state = __tsan_get_current_fiber ? __tsan_get_current_fiber() : NULL;
    switch_stacks(&fiber->caller, &fiber->own, fiber->race_state);
    arrived_from(saved, NULL, NULL);
    return !fiber->finished;
}

void os_fiber_pause(struct os_fiber *fiber)
{
    void *saved = NULL;
    leaving_for(&saved, fiber->caller_stack, fiber->caller_stack_size);
    switch_stacks(&fiber->own, &fiber->caller, fiber->caller_race_state);
    arrived_from(saved, &fiber->caller_stack, &fiber->caller_stack_size);
}

void os_fiber_free(struct os_fiber *fiber)
{
    if (fiber && fiber->stack != MAP_FAILED)
        munmap(fiber->stack, STACK_SIZE);
    if (fiber && fiber->race_state)
        __tsan_destroy_fiber(fiber->race_state);
    free(fiber);
}
