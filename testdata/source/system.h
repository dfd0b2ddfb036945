/* The few system calls that the traced programs make. With no C library, they stay small. */
#ifndef SYSTEM_H
#define SYSTEM_H

#define INLINE static inline __attribute__((always_inline))
#define OPAQUE __attribute__((noipa))

/* CLONE_VM, _FS, _FILES, _SIGHAND and _THREAD. */
enum { THREAD_FLAGS = 0x10f00 };

#if defined(__x86_64__)

enum { CALL_WRITE = 1, CALL_CLONE = 56, CALL_EXIT = 60 };

INLINE void system_call(long number, long first, const void *second, long third)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
}

INLINE void start_thread(void (*body)(void), void *stack_top)
{
    long number = CALL_CLONE;
    __asm__ volatile("syscall; test %%eax, %%eax; jnz 1f; call *%%rbx; 1:"
                     : "+a"(number)
                     : "D"((long)THREAD_FLAGS), "S"(stack_top), "b"(body)
                     : "rcx", "r11", "memory");
}

#else

/* qemu-user makes a thread only if CLONE_SYSVSEM is asked for too. */
enum { CALL_WRITE = 64, CALL_EXIT = 93, CALL_CLONE = 220, SHARE_SEMAPHORES = 0x40000 };

INLINE void system_call(long number, long first, const void *second, long third)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = first;
    register const void *x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
}

INLINE void start_thread(void (*body)(void), void *stack_top)
{
    register long x8 __asm__("x8") = CALL_CLONE;
    register long x0 __asm__("x0") = THREAD_FLAGS | SHARE_SEMAPHORES;
    register void *x1 __asm__("x1") = stack_top;
    __asm__ volatile("svc 0; cbnz x0, 1f; blr %3; 1:" : "+r"(x0) : "r"(x8), "r"(x1), "r"(body) : "memory");
}

#endif

/* The process ends when its last thread has. */
INLINE _Noreturn void exit_thread(void)
{
    system_call(CALL_EXIT, 0, 0, 0);
    __builtin_unreachable();
}

#endif
