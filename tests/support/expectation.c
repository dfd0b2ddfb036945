#include "expectation.h"

#include <stdlib.h>
#include <string.h>

#define WILDCARD "..."

struct checked_output checked_output_start(const char *text)
{
    return (struct checked_output){.text = text, .next_exact = text, .next_ordered = text};
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

static bool line_holds(const char *line, const char *pattern)
{
    const char *end = line + strcspn(line, "\n");
    for (;;) {
        const char *wildcard = strstr(pattern, WILDCARD);
        size_t length = wildcard ? (size_t)(wildcard - pattern) : strlen(pattern);
        while (length <= (size_t)(end - line) && memcmp(line, pattern, length) != 0)
            line++;
        if (length > (size_t)(end - line))
            return false;
        if (!wildcard)
            return true;
        line += length;
        pattern = wildcard + strlen(WILDCARD);
    }
}

static size_t count_lines(const char *text, const char *pattern)
{
    size_t count = 0;
    for (; *text; text = next_line(text))
        count += line_holds(text, pattern);
    return count;
}

static const char *expect_exact(struct checked_output *output, const char *expected)
{
    const char *line = output->next_exact;
    output->is_exact = true;
    output->next_exact = next_line(line);
    if (!*line)
        return "the output ends before this line";
    size_t length = strlen(expected);
    return strncmp(line, expected, length) == 0 && line[length] == '\n' ? NULL : "this line differs";
}

static const char *expect_in_order(struct checked_output *output, const char *pattern)
{
    for (const char *line = output->next_ordered; *line; line = next_line(line)) {
        if (line_holds(line, pattern)) {
            output->next_ordered = next_line(line);
            return NULL;
        }
    }
    return count_lines(output->text, pattern) ? "only an earlier line holds this" : "no line holds this";
}

static const char *expect_count(const struct checked_output *output, const char *count_and_pattern)
{
    char *pattern = NULL;
    size_t expected = strtoul(count_and_pattern, &pattern, 10);
    if (pattern == count_and_pattern)
        return "a count must follow the *";
    size_t count = count_lines(output->text, pattern + (*pattern == ' '));
    if (count == expected)
        return NULL;
    return count < expected ? "fewer lines hold this" : "more lines hold this";
}

const char *checked_output_expect(struct checked_output *output, char sign, const char *text)
{
    output->has_expectation = true;
    bool is_absence = sign == '!' || (sign == '*' && strncmp(text, "0 ", 2) == 0);
    output->has_absence |= is_absence;
    output->has_other |= !is_absence;
    if (sign == '>' && !*text)
        return "every line holds the empty text";
    switch (sign) {
    case '=':
        return expect_exact(output, text);
    case '>':
        return expect_in_order(output, text);
    case '!':
        return count_lines(output->text, text) ? "a line holds this" : NULL;
    case '*':
        return expect_count(output, text);
    default:
        return "an expectation starts with ? = > ! * 2= 2> 2! or 2*";
    }
}

const char *checked_output_finish(const struct checked_output *output)
{
    return output->is_exact && *output->next_exact ? "the output goes on after the last = line" : NULL;
}
