/* How a recording holds its advice. advice.h works it out. */
#ifndef CORE_MODEL_ADVICE_TEXTS_H
#define CORE_MODEL_ADVICE_TEXTS_H

#include "base/common.h"
#include <tracedump/tracedump.h>

#define GIVE_THE_ONE_THAT_RAN "give the one that ran in `images` as FILE@ADDRESS"

/* Each is NULL where there is nothing to advise. */
struct advice {
    const char *for_gap[TD_GAP_COUNT];
    const char *for_lack[TD_LACK_COUNT];

    /* For missing code. */
    const char *binary, *vdso, *kernel, *generated;
    const char *two_binaries;  /* that lay at one address in turn */
    const char *kernel_memory; /* what vmlinux lacks: modules, and code that the kernel made */
};

#endif
