/* As much of a C library as these programs need. The assembly is in runtime-ARCH.S. */
#ifndef RUNTIME_H
#define RUNTIME_H

#define OPAQUE __attribute__((noipa))

#if defined(__x86_64__)
enum { CALL_WRITE = 1, CALL_SIGACTION = 13, CALL_SLEEP = 35, CALL_TIMER = 38, CALL_EXIT = 60 };
enum { CALL_GETTID = 186, CALL_TKILL = 200 };
#else
enum { CALL_WRITE = 64, CALL_SIGACTION = 134, CALL_SLEEP = 101, CALL_TIMER = 103, CALL_EXIT = 93 };
enum { CALL_GETTID = 178, CALL_TKILL = 130 };
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef long jump_buffer[16];

long system_call(long first, long second, long third, long fourth, long number);
void clone_thread(void (*body)(void), void *stack_top);
void return_from_signal(void);

/* setjmp, and longjmp in its two shapes: glibc's ends in an indirect jump, and Android's in a return. */
__attribute__((returns_twice)) int setjmp(jump_buffer buffer);
__attribute__((noreturn)) void longjmp(jump_buffer buffer);
__attribute__((noreturn)) void siglongjmp(jump_buffer buffer);

/* Jumps to `on_zero` if `n` is 0, and returns `n` if not. GCC emits no conditional tail calls. */
long branch_if_zero(long n);
long on_zero(long n);

/* Finds its own address with a call to the next instruction. */
void *call_next_instruction(void);

/* What a lazy PLT stub jumps to. It calls bind_symbol, and jumps to the result. */
void resolve_lazily(void);

#ifdef __cplusplus
}
#endif

__attribute__((noreturn)) static inline void exit_thread(void)
{
    system_call(0, 0, 0, 0, CALL_EXIT);
    __builtin_unreachable();
}

#endif
