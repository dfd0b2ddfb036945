#include "support/stack_truth.h"

#include "support/workspace.h"

#include "base/array.h"
#include "base/table.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_DEPTH = 256 };

struct step {
    uint64_t address;
    const char *stack;
};

/* Each CPU's idle thread has tid 0, and is a thread of its own. */
struct thread {
    int64_t tid, cpu;
    ARRAY(struct step) steps;
    size_t taken, decoded; /* The decoded steps are moved to the front. */
    bool has_false_step;
};

/* Keyed by a hash of a function's name in the truth. */
struct name {
    struct table_key key;
    char *symbol;
};

struct stack {
    const char *symbols[MAX_DEPTH];
    size_t depth;
};

struct stack_truth {
    char *text;
    ARRAY(struct thread) threads;
    struct table names;
    char fault[4096];
};

static bool is_of_thread(const struct thread *thread, int64_t tid, int64_t cpu)
{
    return thread->tid == tid && (tid != 0 || thread->cpu == cpu);
}

static struct thread *find_thread(struct stack_truth *truth, int64_t tid, int64_t cpu)
{
    ARRAY_EACH (thread, truth->threads)
        if (is_of_thread(thread, tid, cpu))
            return thread;
    if (!ARRAY_PUSH(truth->threads, (struct thread){.tid = tid, .cpu = cpu}))
        abort();
    return ARRAY_LAST(truth->threads);
}

struct stack_truth *stack_truth_read(const char *path)
{
    struct stack_truth *truth = calloc(1, sizeof *truth);
    if (!truth)
        abort();
    truth->text = read_whole_file(path, NULL);
    char *rest = NULL;
    for (char *line = strtok_r(truth->text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        int64_t tid = strtoll(line, &line, 10);
        uint64_t address = strtoull(line, &line, 16);
        int64_t cpu = strtoll(line, &line, 10);
        struct step step = {address, line + 1};
        bool has_run = !strchr(step.stack, ' ');
        struct thread *thread = find_thread(truth, tid, cpu);
        if (has_run && !ARRAY_PUSH(thread->steps, step))
            abort();
    }
    return truth;
}

void stack_truth_free(struct stack_truth *truth)
{
    TABLE_EACH (struct name, name, truth->names)
        free(name->symbol);
    table_free(&truth->names);
    ARRAY_EACH (thread, truth->threads)
        free(thread->steps.items);
    free(truth->threads.items);
    free(truth->text);
    free(truth);
}

void stack_truth_take_instruction(struct stack_truth *truth, int64_t tid, int64_t cpu, uint64_t address,
                                  const char *symbol)
{
    struct thread *thread = find_thread(truth, tid, cpu);
    while (thread->taken < thread->steps.count && thread->steps.items[thread->taken].address != address)
        thread->taken++;
    thread->has_false_step |= thread->taken == thread->steps.count;
    if (thread->has_false_step)
        return;
    struct step step = thread->steps.items[thread->decoded++] = thread->steps.items[thread->taken++];
    const char *last_separator = strrchr(step.stack, ';');
    const char *function = last_separator ? last_separator + 1 : step.stack;
    if (strncmp(function, "_Z", 2) != 0)
        return;
    struct name *name =
        table_find_or_add(&truth->names, sizeof *name, table_key_of(function, strlen(function)));
    if (!name->symbol)
        name->symbol = strndup(symbol, LONGEST_SYMBOL);
}

/* A C function, or one that never ran in the trace, keeps the name that the truth gives it. */
static void read_stack(struct stack_truth *truth, const char *text, struct stack *stack)
{
    for (stack->depth = 0; *text; text += *text == ';') {
        size_t length = strcspn(text, ";");
        struct name *name = table_find_or_add(&truth->names, sizeof *name, table_key_of(text, length));
        if (!name->symbol)
            name->symbol = strndup(text, length);
        stack->symbols[stack->depth++] = name->symbol;
        text += length;
    }
}

static bool is_part_of(const struct stack *ours, const struct stack *true_stack, uint64_t *named_frames)
{
    size_t depth = true_stack->depth;
    for (size_t i = ours->depth; i-- > 0;) {
        bool is_innermost = i + 1 == ours->depth;
        if (!*ours->symbols[i] && !is_innermost)
            continue;
        while (depth > 0 && strcmp(true_stack->symbols[depth - 1], ours->symbols[i]) != 0)
            depth--;
        if (depth-- == 0 || (is_innermost && depth + 1 != true_stack->depth))
            return false;
        ++*named_frames;
    }
    return ours->depth > 0;
}

__attribute__((format(printf, 2, 3))) static const char *add_to_fault(struct stack_truth *truth,
                                                                      const char *format, ...)
{
    size_t length = strlen(truth->fault);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(truth->fault + length, sizeof truth->fault - length, format, arguments);
    va_end(arguments);
    return truth->fault;
}

static const char *describe_difference(struct stack_truth *truth, const struct step *step,
                                       const struct stack *ours)
{
    add_to_fault(truth, "at 0x%" PRIx64 " the stack is\n    %s\nand not\n    ", step->address, step->stack);
    for (size_t i = 0; i < ours->depth; i++)
        add_to_fault(truth, "%s%s", i ? ";" : "", *ours->symbols[i] ? ours->symbols[i] : "?");
    return truth->fault;
}

/* One thread's events and steps, as far as they have been compared. */
struct comparison {
    struct stack ours, true_stack;
    const struct call_event *enters[MAX_DEPTH];
    const char *true_text;
    uint64_t position;
    bool has_run_user_code;
};

static const char *take_event(struct stack_truth *truth, struct comparison *state,
                              const struct call_event *event)
{
    size_t depth = state->ours.depth;
    const struct call_event *open = depth ? state->enters[depth - 1] : NULL;
    if (!event->is_leave) {
        if (depth == MAX_DEPTH || (open && event->depth != open->depth + 1))
            return add_to_fault(truth, "%s is entered at depth %" PRId64, event->symbol, event->depth);
        state->enters[depth] = event;
        state->ours.symbols[state->ours.depth++] = event->symbol;
        return NULL;
    }
    if (!open || open->depth != event->depth || strcmp(open->symbol, event->symbol) != 0)
        return add_to_fault(truth, "%s is left, and is not the innermost frame", event->symbol);
    if (event->instructions != UINT64_MAX && event->instructions != event->position - open->position)
        return add_to_fault(truth, "%s did not run %" PRIu64 " instructions", event->symbol,
                            event->instructions);
    state->ours.depth--;
    return NULL;
}

static const char *take_step(struct stack_truth *truth, struct comparison *state, const struct step *step,
                             bool is_whole, struct stack_tally *tally)
{
    if (strcmp(state->true_text, step->stack) != 0)
        read_stack(truth, step->stack, &state->true_stack);
    state->true_text = step->stack;
    state->has_run_user_code |= step->address >> 63 == 0;
    uint64_t named_frames = 0;
    if (!is_part_of(&state->ours, &state->true_stack, &named_frames) ||
        (is_whole && state->has_run_user_code &&
         (named_frames != state->true_stack.depth || named_frames != state->ours.depth)))
        return describe_difference(truth, step, &state->ours);
    tally->instructions++;
    tally->true_frames += state->true_stack.depth;
    tally->named_frames += named_frames;
    return NULL;
}

static const char *judge_thread(struct stack_truth *truth, const struct thread *thread,
                                const struct call_event *events, size_t count, bool is_whole,
                                struct stack_tally *tally)
{
    struct comparison state = {.true_text = ""};
    const char *fault =
        thread->has_false_step ? add_to_fault(truth, "an instruction is false or out of order") : NULL;
    tally->undecoded_instructions += thread->steps.count - thread->decoded;
    for (const struct call_event *event = events; !fault && event < events + count; event++) {
        if (!is_of_thread(thread, event->tid, event->cpu))
            continue;
        if (event->position < state.position || event->position > thread->decoded)
            fault =
                add_to_fault(truth, "an event of %s has position %" PRIu64, event->symbol, event->position);
        while (!fault && state.position < event->position)
            fault = take_step(truth, &state, &thread->steps.items[state.position++], is_whole, tally);
        fault = fault ? fault : take_event(truth, &state, event);
    }
    if (!fault && (state.position != thread->decoded || state.ours.depth > 0))
        fault = add_to_fault(truth, "the events end too soon");
    if (fault)
        add_to_fault(truth, "\nafter %" PRIu64 " of the %zu instructions of thread %" PRId64, state.position,
                     thread->decoded, thread->tid);
    return fault;
}

const char *stack_truth_judge(struct stack_truth *truth, const struct call_event *events, size_t count,
                              bool is_whole, struct stack_tally *tally)
{
    truth->fault[0] = '\0';
    /* An event of a thread that never ran makes one with no steps. */
    for (size_t i = 0; i < count; i++)
        find_thread(truth, events[i].tid, events[i].cpu);
    ARRAY_EACH (thread, truth->threads)
        if (judge_thread(truth, thread, events, count, is_whole, tally))
            return truth->fault;
    return NULL;
}
