/*
 * A model of Linux's ways in and out: system calls, interrupts, page faults, signals, the scheduler, a new
 * thread and the idle loop. It has Linux's names and the shapes of its calls, and does none of its work.
 *
 * It is stepped as an ordinary program, once for each path, until the privileged instruction that ends the
 * path kills it. A thread that is switched out runs the same code when it is switched in again, so here it
 * switches to itself. Labels that start with "mark." show a replay where to cut.
 */
#include "runtime.h"

#pragma GCC visibility push(hidden)

/* A path's number is its entry times ACTIONS, plus its action. tests/builder/kernel.c has the same list. */
enum { RESUME, RESCHEDULE, DELIVER_SIGNAL, EXIT, ACTIONS };
enum { KERNEL_INTERRUPT = 3 * ACTIONS, NEW_THREAD, IDLE };

enum { UNMAPPED = 0x8000 };

struct task {
    long *stack;
};

#if defined(__x86_64__)
#define SYSTEM_CALL_ENTRY entry_SYSCALL_64
#define INTERRUPT_ENTRY asm_sysvec_apic_timer_interrupt
#define FAULT_ENTRY asm_exc_page_fault
#define KERNEL_INTERRUPT_ENTRY asm_common_interrupt
#define SWITCH_STACKS __switch_to_asm
#else
#define SYSTEM_CALL_ENTRY enter_for_system_call
#define INTERRUPT_ENTRY enter_for_interrupt
#define FAULT_ENTRY enter_for_fault
#define KERNEL_INTERRUPT_ENTRY enter_for_kernel_interrupt
#define SWITCH_STACKS cpu_switch_to
#endif

/* In kernel-ARCH.S. */
void SYSTEM_CALL_ENTRY(void), INTERRUPT_ENTRY(void), FAULT_ENTRY(void), KERNEL_INTERRUPT_ENTRY(void);
void SWITCH_STACKS(struct task *previous, struct task *next);
void ret_from_fork(void), write_trace_control(void), default_idle(void), account_time(void);

static volatile long sink;
static struct task current;
long action;

/* A fault, since a stepper would take a breakpoint for one of its own. */
static inline _Noreturn void stop(void)
{
    *(volatile long *)UNMAPPED = 0;
    __builtin_unreachable();
}

OPAQUE static void update_counters(long count)
{
    for (long i = 0; i < count; i++)
        sink += i;
}

OPAQUE static void __perf_event_task_sched_out(void)
{
    write_trace_control();
    update_counters(1);
    sink = 0;
}

OPAQUE static void __perf_event_task_sched_in(void)
{
    update_counters(1);
    write_trace_control();
    sink = 0;
}

OPAQUE static void finish_task_switch(void)
{
    __perf_event_task_sched_in();
    sink = 0;
}

#if defined(__x86_64__)
/* __switch_to_asm changes stacks and then jumps here. */
__asm__(".set mark.switch, __switch_to");

OPAQUE void __switch_to(void)
{
    update_counters(2);
    sink = 0;
}

#define switch_to SWITCH_STACKS
#else
/* The barrier stands for the write of the new context ID, which comes before the stacks change. */
OPAQUE static void __switch_to(struct task *previous, struct task *next)
{
    update_counters(2);
    __asm__ volatile("isb; mark.switch:");
    SWITCH_STACKS(previous, next);
    sink = 0;
}

#define switch_to __switch_to
#endif

OPAQUE static void __schedule(void)
{
    __perf_event_task_sched_out();
    switch_to(&current, &current);
    finish_task_switch();
    sink = 0;
}

OPAQUE static void schedule(void)
{
    __schedule();
    sink = 0;
}

OPAQUE static void do_exit(void)
{
    __schedule();
    stop();
}

OPAQUE static void arch_do_signal_or_restart(void)
{
    if (action == EXIT)
        do_exit();
    update_counters(2);
}

OPAQUE static void exit_to_user_mode_prepare(void)
{
    if (action == RESCHEDULE)
        schedule();
    else if (action != RESUME)
        arch_do_signal_or_restart();
    sink = 0;
}

OPAQUE static void sys_call(void)
{
    if (action == EXIT)
        do_exit();
    update_counters(3);
    if (action == RESCHEDULE)
        schedule();
    action = action == RESCHEDULE ? RESUME : action;
}

OPAQUE static void hrtimer_interrupt(void)
{
    account_time();
    update_counters(1);
}

OPAQUE static void handle_mm_fault(void)
{
    update_counters(2);
    sink = 0;
}

static void (*volatile sys_call_table[])(void) = {sys_call};
static void (*volatile timer_handler)(void) = hrtimer_interrupt;

OPAQUE void do_syscall(void)
{
    sys_call_table[0]();
    exit_to_user_mode_prepare();
}

OPAQUE void do_kernel_interrupt(void)
{
    timer_handler();
}

OPAQUE void do_interrupt(void)
{
    timer_handler();
    exit_to_user_mode_prepare();
}

OPAQUE void do_page_fault(void)
{
    handle_mm_fault();
    exit_to_user_mode_prepare();
}

OPAQUE void schedule_tail(void)
{
    finish_task_switch();
    sink = 0;
}

OPAQUE static void do_idle(void)
{
    for (volatile long round = 0; round < 2; round++) {
        default_idle();
        schedule();
    }
    stop();
}

/* The path is the number of arguments. The steps of this function and its caller are left out. */
int main(int argument_count, char **arguments)
{
    enum { STACK_WORDS = 256, SAVED_WORDS = 4 };
    (void)arguments;
    long path = argument_count - 1;
    long new_stack[STACK_WORDS] __attribute__((aligned(16)));
    struct task child = {new_stack + STACK_WORDS - SAVED_WORDS};
    child.stack[1] = (long)ret_from_fork;
    action = path < KERNEL_INTERRUPT ? path % ACTIONS : RESUME;
    if (path < ACTIONS)
        SYSTEM_CALL_ENTRY();
    else if (path < 2 * ACTIONS)
        INTERRUPT_ENTRY();
    else if (path < 3 * ACTIONS)
        FAULT_ENTRY();
    else if (path == KERNEL_INTERRUPT)
        KERNEL_INTERRUPT_ENTRY();
    else if (path == NEW_THREAD)
        switch_to(&current, &child);
    else
        do_idle();
    stop();
}
