/*
 * What the kernel adds to a run. The model kernel (testdata/source/calls/kernel.c) was stepped once along
 * each of its paths, from an entry to the return. Here a path is spliced into a thread at each of its system
 * calls, faults and signals, and at made-up interrupts and page faults. A thread then holds all that runs on
 * its behalf, and the marks in it show where it leaves a CPU and where it comes back.
 */
#ifndef FIXTURE_KERNEL_H
#define FIXTURE_KERNEL_H

#include "steps.h"

struct fx_kernel {
    struct fx_builder *builder;
    struct fx_run paths;              /* Empty if the kernel is not traced. */
    uint64_t interrupts, page_faults; /* One instruction in so many meets one; 0 means never. */
    /* The idle thread: from a switch to its wait, and from there to the next switch. */
    struct fx_thread falling_idle, waking;
};

/* Takes its options from the current statement. */
void fx_kernel_open(struct fx_kernel *kernel, struct fx_builder *builder, fx_classifier *classify);
void fx_kernel_close(struct fx_kernel *kernel);

/* The caller frees the result's steps. With the kernel traced, the first and last have FX_MARK_SWITCH. */
struct fx_thread fx_add_kernel(const struct fx_kernel *kernel, const struct fx_thread *thread);

static inline bool fx_is_traced(const struct fx_kernel *kernel)
{
    return kernel->paths.thread_count > 0;
}

#endif
