/* What GCC's exception runtime asks of a C library, for one thread that never runs out of memory. */
#include <dlfcn.h>
#include <stddef.h>

extern char frame_index[] __asm__("__GNU_EH_FRAME_HDR");

int _dl_find_object(void *address, struct dl_find_object *result)
{
    (void)address;
    result->dlfo_eh_frame = frame_index;
    return 0;
}

void *malloc(size_t size)
{
    static _Alignas(16) char heap[4096];
    static size_t used;
    char *block = heap + used;
    used += (size + 15) / 16 * 16;
    return block;
}

/* The unwinder's sizes are all whole words. Unrolling keeps the run short. */
void *memset(void *bytes, int value, size_t size)
{
#pragma GCC unroll 16
    for (size_t i = 0; i < size / sizeof(long); i++)
        ((long *)bytes)[i] = value;
    return bytes;
}

void *memcpy(void *to, const void *from, size_t size)
{
#pragma GCC unroll 16
    for (size_t i = 0; i < size / sizeof(long); i++)
        ((long *)to)[i] = ((const long *)from)[i];
    return to;
}

size_t strlen(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

int strcmp(const char *left, const char *right)
{
    while (*left && *left == *right)
        left++, right++;
    return *left - *right;
}

int pthread_once(int *is_done, void (*initialize)(void))
{
    if (!*is_done)
        initialize();
    *is_done = 1;
    return 0;
}

/* The library's own keeps these in thread-local storage. */
void *__cxa_get_globals(void)
{
    static long globals[4];
    return globals;
}

__attribute__((noipa)) void *__cxa_get_globals_fast(void)
{
    return __cxa_get_globals();
}

int do_nothing(void)
{
    return 0;
}

void abort(void)
{
    __builtin_trap();
}

/* The library's own would bring in stdio and the demangler. */
void verbose_terminate(void) __asm__("_ZN9__gnu_cxx27__verbose_terminate_handlerEv");

void verbose_terminate(void)
{
    abort();
}

void free(void *block)
{
    (void)block;
}

char __libc_single_threaded = 1;
