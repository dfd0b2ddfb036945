/*
 * single_step PROGRAM: writes "THREAD ADDRESS SP FP" to standard error before each instruction that an
 * x86-64 program runs. THREAD counts from 0 in order of appearance. "THREAD signal NUMBER" says that a
 * signal came in place of that thread's last instruction.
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
        long signal = WSTOPSIG(status) == SIGTRAP || WSTOPSIG(status) == SIGSTOP ? 0 : WSTOPSIG(status);
        struct user_regs_struct registers;
        require(ptrace(PTRACE_GETREGS, tid, NULL, &registers), "ptrace");
        require(ptrace(PTRACE_SETOPTIONS, tid, NULL, (long)(PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL)),
                "ptrace");
        /* The stop for a new thread comes in the middle of the system call, not after it. */
        if (signal)
            fprintf(stderr, "%d signal %ld\n", thread_number(threads, tid), signal);
        else if (status >> 16 != PTRACE_EVENT_CLONE)
            fprintf(stderr, "%d %llx %llx %llx\n", thread_number(threads, tid), registers.rip, registers.rsp,
                    registers.rbp);
        require(ptrace(PTRACE_SINGLESTEP, tid, NULL, signal), "ptrace");
    }
    return 0;
}
