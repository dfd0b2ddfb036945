#ifndef FUZZ_RULE_H
#define FUZZ_RULE_H

#include <stdio.h>
#include <stdlib.h>

/* A broken rule ends the process, which libFuzzer and Criterion both take as a failure. */
#define RULE(condition, ...)                                                                                 \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            printf("broken rule: %s: ", #condition);                                                         \
            printf(__VA_ARGS__);                                                                             \
            printf("\n");                                                                                    \
            fflush(stdout);                                                                                  \
            abort();                                                                                         \
        }                                                                                                    \
    } while (0)

#endif
