#include "case_file.h"

#include "expectation.h"
#include "needs.h"
#include "workspace.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COMMAND_PREFIX "$ "
#define FILE_PREFIX "--- "

enum { OUTPUT_SHOWN = 6000, LINE_SIZE = 4096 };

struct case_reader {
    const char *path;
    const char *at; /* The start of the current line. */
    char line[LINE_SIZE];
    unsigned line_number;
    struct workspace workspace;
};

struct command_check {
    char command[LINE_SIZE];
    unsigned line_number;
    struct command_result result;
    struct checked_output out, err;
    int expected_status;
    bool has_failed;
};

static void load_line(struct case_reader *reader)
{
    size_t length = strcspn(reader->at, "\n");
    reader->line_number++;
    if (length >= sizeof reader->line)
        cr_assert_fail("%s:%u: the line is too long", reader->path, reader->line_number);
    snprintf(reader->line, sizeof reader->line, "%.*s", (int)length, reader->at);
}

static void advance(struct case_reader *reader)
{
    reader->at += strlen(reader->line);
    reader->at += *reader->at == '\n';
    load_line(reader);
}

/* The rest of the current line if it starts with `prefix`, or NULL. */
static const char *after_prefix(const struct case_reader *reader, const char *prefix)
{
    return strncmp(reader->line, prefix, strlen(prefix)) == 0 ? reader->line + strlen(prefix) : NULL;
}

static bool at_section_end(const struct case_reader *reader)
{
    return !*reader->at || after_prefix(reader, COMMAND_PREFIX) || after_prefix(reader, FILE_PREFIX);
}

static bool at_comment_or_blank(const struct case_reader *reader)
{
    char first = reader->line[strspn(reader->line, " ")];
    return first == '#' || first == '\0';
}

/* Skips the test at the first need that is not met. */
static void read_needs(struct case_reader *reader)
{
    const char *name = reader->path + strlen(TRACEDUMP_SOURCE_DIR "/tests/cases/");
    for (; *reader->at; advance(reader)) {
        const char *need = after_prefix(reader, "needs ");
        if (need)
            case_needs(name, need);
        else if (!at_comment_or_blank(reader))
            break;
    }
}

static void build_section(struct case_reader *reader)
{
    char name[LINE_SIZE] = "perf.data";
    if (after_prefix(reader, FILE_PREFIX)) {
        snprintf(name, sizeof name, "%s", reader->line + strlen(FILE_PREFIX));
        advance(reader);
    }
    const char *start = reader->at;
    size_t lines_before = reader->line_number - 1;
    while (!at_section_end(reader))
        advance(reader);
    /* Blank lines in front make the builder's line numbers those of the case file. */
    size_t length = (size_t)(reader->at - start);
    char *description = calloc(lines_before + length + 1, 1);
    if (!description)
        abort();
    memset(description, '\n', lines_before);
    memcpy(description + lines_before, start, length);
    workspace_build(&reader->workspace, name, description);
    free(description);
}

static void report(const struct case_reader *reader, struct command_check *check, unsigned line_number,
                   const char *problem, const char *line)
{
    if (!problem || check->has_failed)
        return;
    check->has_failed = true;
    cr_expect_fail(
        "%s:%u: %s\n%s\n$ %s\n--- exit status %d; standard output:\n%.*s\n--- standard error:\n%.*s",
        reader->path, line_number, problem, line, check->command, check->result.status, OUTPUT_SHOWN,
        check->result.out, OUTPUT_SHOWN, check->result.err);
}

static void check_line(const struct case_reader *reader, struct command_check *check)
{
    bool is_about_errors = reader->line[0] == '2';
    const char *sign = reader->line + is_about_errors;
    const char *text = sign[0] && sign[1] ? sign + 2 : "";
    const char *problem = NULL;
    if (sign[0] && sign[1] && sign[1] != ' ')
        problem = "a space must follow the sign";
    else if (*sign == '?' && (is_about_errors || !*text || text[strspn(text, "0123456789")]))
        problem = "a ? takes one number";
    else if (*sign == '?')
        check->expected_status = atoi(text);
    else
        problem = checked_output_expect(is_about_errors ? &check->err : &check->out, *sign, text);
    report(reader, check, reader->line_number, problem, reader->line);
}

static const char *check_outcome(const struct command_check *check)
{
    const char *err = check->result.err;
    /* A sanitizer exits with 1, which a case may well expect. */
    if (strstr(err, "Sanitizer") || strstr(err, "runtime error:"))
        return "a sanitizer reported an error";
    if (check->result.status != check->expected_status)
        return "the exit status differs";
    if (check->result.has_nul)
        return "the output has a NUL, past which nothing is checked";
    if (check->expected_status == 0 && !check->err.has_expectation && *err)
        return "standard error is not empty";
    if (check->out.has_absence && !check->out.has_other && !*check->result.out)
        return "there is no output, so an absence proves nothing; write * 0 alone if none is right";
    const char *problem = checked_output_finish(&check->out);
    return problem ? problem : checked_output_finish(&check->err);
}

static void run_command_section(struct case_reader *reader)
{
    struct command_check check = {.line_number = reader->line_number};
    snprintf(check.command, sizeof check.command, "%s", reader->line + strlen(COMMAND_PREFIX));
    check.result = workspace_run(&reader->workspace, "%s", check.command);
    check.out = checked_output_start(check.result.out);
    check.err = checked_output_start(check.result.err);
    for (advance(reader); !at_section_end(reader); advance(reader))
        if (!at_comment_or_blank(reader))
            check_line(reader, &check);
    report(reader, &check, check.line_number, check_outcome(&check), "");
    command_result_free(&check.result);
}

void case_file_run(const char *path)
{
    char *text = read_whole_file(path, NULL);
    struct case_reader reader = {.path = path, .at = text};
    load_line(&reader);
    read_needs(&reader);
    reader.workspace = workspace_create();
    size_t command_count = 0;
    while (*reader.at) {
        if (after_prefix(&reader, COMMAND_PREFIX)) {
            run_command_section(&reader);
            command_count++;
        } else {
            build_section(&reader);
        }
    }
    workspace_remove(&reader.workspace);
    free(text);
    cr_assert(command_count > 0, "%s has no command", path);
}
