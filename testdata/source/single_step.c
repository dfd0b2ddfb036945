/*
 * single_step PROGRAM: writes "THREAD ADDRESS" to standard error for each instruction that an
 * x86-64 program runs. THREAD counts from 0 in order of appearance.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREAD_LIMIT = 16 };

static void require(long result, const char *action)
{
    if (result < 0) {
        perror(action);
        exit(1);
    }
}

static int thread_number(pid_t *threads, pid_t tid)
{
    int number = 0;
    while (number + 1 < THREAD_LIMIT && threads[number] && threads[number] != tid)
        number++;
    threads[number] = tid;
    return number;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    pid_t child = fork();
    require(child, "fork");
    if (child == 0) {
        require(ptrace(PTRACE_TRACEME, 0, NULL, NULL), "ptrace");
        require(execv(argv[1], argv + 1), argv[1]);
    }
    pid_t threads[THREAD_LIMIT] = {0};
    int status = 0;
    for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status))
            continue;
        if (WSTOPSIG(status) != SIGTRAP && WSTOPSIG(status) != SIGSTOP) {
            fprintf(stderr, "the program got signal %d\n", WSTOPSIG(status));
            return 1;
        }
        struct user_regs_struct registers;
        require(ptrace(PTRACE_GETREGS, tid, NULL, &registers), "ptrace");
        require(ptrace(PTRACE_SETOPTIONS, tid, NULL, (long)(PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL)),
                "ptrace");
        /* The stop for a new thread comes in the middle of the system call, not after it. */
        if (status >> 16 != PTRACE_EVENT_CLONE)
            fprintf(stderr, "%d %llx\n", thread_number(threads, tid), registers.rip);
        require(ptrace(PTRACE_SINGLESTEP, tid, NULL, NULL), "ptrace");
    }
    return 0;
}
