#include "steps.h"

#include "compress.h"
#include "program.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *const mark_names[] = {"", "stop", "switch", "start", "wait", "fault", "interrupt"};

struct fx_step *fx_add_step(struct fx_thread *thread, const struct fx_step *step)
{
    thread->steps = fx_grow_by_one(thread->steps, thread->count, sizeof *thread->steps);
    thread->steps[thread->count] = *step;
    return &thread->steps[thread->count++];
}

size_t fx_find_mark(const struct fx_thread *thread, size_t from, enum fx_mark mark)
{
    while (from < thread->count && thread->steps[from].mark != mark)
        from++;
    return from;
}

static struct fx_thread *find_thread(struct fx_run *run, uint64_t tid)
{
    for (size_t i = 0; i < run->thread_count; i++)
        if (run->threads[i].tid == tid)
            return &run->threads[i];
    run->threads = fx_grow_by_one(run->threads, run->thread_count, sizeof *run->threads);
    run->threads[run->thread_count].tid = tid;
    return &run->threads[run->thread_count++];
}

static bool read_number(const char *word, int base, uint64_t *number)
{
    char *end = NULL;
    *number = word ? strtoull(word, &end, base) : 0;
    return word && !*end;
}

static bool read_detail(const char *word, struct fx_step *step)
{
    static const char stack_key[] = "stack=";
    if (strncmp(word, stack_key, strlen(stack_key)) == 0) {
        step->stacks[0] = word + strlen(stack_key);
        return true;
    }
    for (size_t i = 0; i < FX_COUNT(mark_names); i++) {
        if (strcmp(word, mark_names[i]) == 0) {
            step->mark = (enum fx_mark)i;
            return true;
        }
    }
    return read_number(word, 16, &step->data_address);
}

static bool read_line(struct fx_builder *builder, struct fx_run *run, char *line, fx_classifier *classify)
{
    char *rest = NULL;
    uint64_t tid = 0;
    struct fx_step step = {0};
    if (!read_number(strtok_r(line, " ", &rest), 10, &tid) ||
        !read_number(strtok_r(NULL, " ", &rest), 16, &step.address))
        return false;
    struct fx_thread *thread = find_thread(run, tid);
    if (thread->count > 0)
        step.stacks[0] = thread->steps[thread->count - 1].stacks[0];
    for (const char *word; (word = strtok_r(NULL, " ", &rest));)
        if (!read_detail(word, &step))
            return false;
    uint8_t code[FX_LONGEST_INSTRUCTION];
    fx_read_code(builder, step.address, code, sizeof code);
    step.instruction = classify(code);
    fx_add_step(thread, &step);
    return true;
}

struct fx_run fx_read_run(struct fx_builder *builder, const char *name, fx_classifier *classify)
{
    struct fx_run run = {0};
    FILE *file = fx_open_input(builder, name);
    if (!file)
        return run;
    fx_put_file(&run.text, file, UINT64_MAX);
    fclose(file);
    const char *extension = strrchr(name, '.');
    if (extension && strcmp(extension, ".zst") == 0)
        fx_decompress_in_place(builder, &run.text);
    fx_put8(&run.text, 0);

    char *rest = NULL;
    char *line = strtok_r((char *)run.text.data, "\n", &rest);
    while (line && read_line(builder, &run, line, classify))
        line = strtok_r(NULL, "\n", &rest);
    if (line || run.thread_count == 0)
        fx_fail(builder, "each line of the steps must be a tid and a hex address");
    return run;
}

void fx_run_free(struct fx_run *run)
{
    for (size_t i = 0; i < run->thread_count; i++)
        free(run->threads[i].steps);
    free(run->threads);
    fx_sink_free(&run->text);
}

void fx_print_step(FILE *file, uint64_t tid, uint64_t cpu, const struct fx_step *step)
{
    fprintf(file, "%" PRIu64 " %" PRIx64, tid, step->address);
    bool has_stack = false;
    for (size_t i = 0; i < FX_STACK_LAYERS; i++) {
        if (step->stacks[i] && has_stack)
            fprintf(file, ";%s", step->stacks[i]);
        else if (step->stacks[i])
            fprintf(file, " %" PRIu64 " %s", cpu, step->stacks[i]);
        has_stack |= step->stacks[i] != NULL;
    }
    if (!fx_step_runs(step))
        fprintf(file, " %s", mark_names[step->mark]);
    fputc('\n', file);
}
