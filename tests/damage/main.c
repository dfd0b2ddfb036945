/* tracedump-damage COPIES SEED FILE COMMAND...
 *
 * Changes 1 to 1,000 random bytes in each copy of FILE, and runs COMMAND with the copy as its last argument.
 * A run fails if it dies, hangs, passes a cap, or exits with an error and says nothing. The copy is then kept
 * as damaged-SEED.data, and one copy with that SEED makes it again. */
#include "../support/random.h"
#include "base/os.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_CHANGES = 1000,
    CPU_SECONDS = TD_SANITIZED ? 60 : 5,
    WAITING_SECONDS = 120, /* a deadlock takes no CPU time */
    MEMORY_MIB = 1024,
    EXIT_STATUSES = 3,
};

struct outcome {
    int status; /* from wait */
    double seconds;
    long mebibytes;
    char *errors;
};

struct totals {
    unsigned long by_status[EXIT_STATUSES], failures;
    double most_seconds;
    long most_mebibytes;
};

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    perror(what);
    exit(2);
}

/* Light damage gets furthest into a decoder, so each scale of damage is as likely as the next. */
static void write_damaged_copy(const char *original, const char *copy, uint64_t seed)
{
    size_t size = 0;
    uint8_t *bytes = (uint8_t *)os_read_file(original, MIB(MEMORY_MIB), &size);
    require(bytes && size, original);
    uint64_t scale = min_u64(BIT(random_below(&seed, 11)), MOST_CHANGES);
    for (uint64_t changes = scale - random_below(&seed, (scale + 1) / 2); changes; changes--) {
        uint64_t at = random_below(&seed, size);
        bytes[at] ^= (uint8_t)(1 + random_below(&seed, UINT8_MAX));
    }
    int file = os_open_for_writing(copy);
    require(file >= 0 && os_write(file, bytes, size) && os_close(file), copy);
    free(bytes);
}

static void become_command(char *const *command, int errors)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_CPU, &(struct rlimit){CPU_SECONDS, CPU_SECONDS});
    /* A sanitizer reserves terabytes. */
    if (!TD_SANITIZED)
        setrlimit(RLIMIT_DATA, &(struct rlimit){MIB(MEMORY_MIB), MIB(MEMORY_MIB)});
    alarm(WAITING_SECONDS);
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    execvp(command[0], command);
    perror(command[0]);
    _exit(127);
}

static struct outcome run(char *const *command)
{
    int errors = os_open_temporary();
    pid_t child = errors < 0 ? -1 : fork();
    require(child >= 0, command[0]);
    if (child == 0)
        become_command(command, errors);
    struct outcome outcome;
    struct rusage usage;
    require(wait4(child, &outcome.status, 0, &usage) == child, command[0]);
    outcome.seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                      (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    outcome.mebibytes = usage.ru_maxrss / 1024;
    size_t size;
    outcome.errors = os_read_file(os_descriptor_path(errors).text, MIB(MEMORY_MIB), &size);
    require(outcome.errors && os_close(errors), "standard error");
    return outcome;
}

static const char *fault_of(const struct outcome *outcome)
{
    if (WIFSIGNALED(outcome->status))
        return strsignal(WTERMSIG(outcome->status));
    if (strstr(outcome->errors, "Sanitizer") || strstr(outcome->errors, "runtime error:"))
        return "a sanitizer's report";
    if (strstr(outcome->errors, "out of memory") || outcome->mebibytes >= MEMORY_MIB)
        return "too much memory";
    if (WEXITSTATUS(outcome->status) >= EXIT_STATUSES)
        return "an unknown exit status";
    return WEXITSTATUS(outcome->status) && !*outcome->errors ? "an error with no message" : NULL;
}

static void try_copy(const char *original, uint64_t seed, char **command, char **last_argument,
                     struct totals *totals)
{
    char copy[64];
    snprintf(copy, sizeof copy, "damaged-%llu.data", (unsigned long long)seed);
    write_damaged_copy(original, copy, seed);
    *last_argument = copy;
    struct outcome outcome = run(command);
    *last_argument = NULL;
    const char *fault = fault_of(&outcome);
    if (fault) {
        printf("%s: %s after %.2f s\n%.2000s", copy, fault, outcome.seconds, outcome.errors);
        fflush(stdout);
        totals->failures++;
    } else {
        totals->by_status[WEXITSTATUS(outcome.status)]++;
        os_remove(copy);
    }
    totals->most_seconds = outcome.seconds > totals->most_seconds ? outcome.seconds : totals->most_seconds;
    totals->most_mebibytes = (long)max_u64((uint64_t)outcome.mebibytes, (uint64_t)totals->most_mebibytes);
    free(outcome.errors);
}

int main(int argc, char **argv)
{
    enum { COPIES = 1, SEED, ORIGINAL, COMMAND };
    if (argc <= COMMAND) {
        fputs("usage: tracedump-damage COPIES SEED FILE COMMAND...\n", stderr);
        return 2;
    }
    size_t word_count = (size_t)argc - COMMAND;
    char **command = calloc(word_count + 2, sizeof *command);
    require(command, "memory");
    memcpy(command, argv + COMMAND, word_count * sizeof *command);
    unsigned long copies = strtoul(argv[COPIES], NULL, 10);
    struct totals totals = {0};
    for (unsigned long i = 0; i < copies; i++)
        try_copy(argv[ORIGINAL], strtoull(argv[SEED], NULL, 10) + i, command, command + word_count, &totals);
    free(command);
    printf("%lu copies, %lu failed; exit 0: %lu, exit 1: %lu, exit 2: %lu; at most %.2f s and %ld MiB\n",
           copies, totals.failures, totals.by_status[0], totals.by_status[1], totals.by_status[2],
           totals.most_seconds, totals.most_mebibytes);
    return totals.failures != 0;
}
