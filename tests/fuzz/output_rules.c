#include "output_rules.h"

#include "rule.h"

#include <ctype.h>

enum { SHOWN = 2000 };

/* Each skip_ function returns the end of what it names, or NULL if that is not there. */

/* Unicode's table of well-formed UTF-8, less the C0 and C1 controls. */
static const char *skip_character(const char *at)
{
    static const struct {
        uint8_t first, last, second_least, second_most, size;
    } forms[] = {{0xc2, 0xc2, 0xa0, 0xbf, 2}, {0xc3, 0xdf, 0x80, 0xbf, 2}, {0xe0, 0xe0, 0xa0, 0xbf, 3},
                 {0xe1, 0xec, 0x80, 0xbf, 3}, {0xed, 0xed, 0x80, 0x9f, 3}, {0xee, 0xef, 0x80, 0xbf, 3},
                 {0xf0, 0xf0, 0x90, 0xbf, 4}, {0xf1, 0xf3, 0x80, 0xbf, 4}, {0xf4, 0xf4, 0x80, 0x8f, 4}};
    const uint8_t *bytes = (const uint8_t *)at;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (bytes[0] < forms[i].first || bytes[0] > forms[i].last || bytes[1] < forms[i].second_least ||
            bytes[1] > forms[i].second_most)
            continue;
        for (unsigned next = 2; next < forms[i].size; next++)
            if ((bytes[next] & 0xc0) != 0x80)
                return NULL;
        return at + forms[i].size;
    }
    return NULL;
}

/* perf's layout has tabs. */
static const char *skip_printable(const char *at, bool allows_tabs)
{
    while (at && *at != '\n')
        at = (*at >= ' ' && *at <= '~') || (allows_tabs && *at == '\t') ? at + 1 : skip_character(at);
    return at;
}

static const char *skip_string(const char *at)
{
    if (*at != '"')
        return NULL;
    for (at++; *(at += strcspn(at, "\"\\\n")) == '\\'; at += 2)
        if (at[1] == 'u' ? strspn(at + 2, "0123456789abcdefABCDEF") < 4 : !strchr("\"\\/bfnrt", at[1]))
            return NULL;
    return *at == '"' ? at + 1 : NULL;
}

static const char *skip_digits(const char *at)
{
    return isdigit((unsigned char)*at) ? at + strspn(at, "0123456789") : NULL;
}

static const char *skip_number(const char *at)
{
    at += *at == '-';
    at = *at == '0' ? at + 1 : skip_digits(at);
    if (at && *at == '.')
        at = skip_digits(at + 1);
    if (at && (*at == 'e' || *at == 'E'))
        at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

static const char *skip_value(const char *at);

static const char *skip_member(const char *at)
{
    at = skip_string(at);
    return at && *at == ':' ? skip_value(at + 1) : NULL;
}

static const char *skip_list(const char *at, const char *(*skip_element)(const char *), char closer)
{
    if (at[1] == closer)
        return at + 2;
    do
        at = skip_element(at + 1);
    while (at && *at == ',');
    return at && *at == closer ? at + 1 : NULL;
}

static const char *skip_value(const char *at)
{
    switch (*at) {
    case '{':
        return skip_list(at, skip_member, '}');
    case '[':
        return skip_list(at, skip_value, ']');
    case '"':
        return skip_string(at);
    case 't':
        return strncmp(at, "true", 4) == 0 ? at + 4 : NULL;
    case 'f':
        return strncmp(at, "false", 5) == 0 ? at + 5 : NULL;
    case 'n':
        return strncmp(at, "null", 4) == 0 ? at + 4 : NULL;
    default: /* a reader that takes numbers as doubles must lose nothing */
        return strtoull(at + (*at == '-'), NULL, 10) <= BIT(53) ? skip_number(at) : NULL;
    }
}

static const char *skip_cell(const char *at)
{
    const char *first = at + (*at == '"');
    bool is_our_own = strncmp(first, "---,", 4) == 0 || strncmp(first, "---\n", 4) == 0;
    if (strchr("=+@", *first) || (*first == '-' && !skip_number(first) && !is_our_own))
        return NULL;
    if (*at != '"')
        return at + strcspn(at, ",\"\n");
    while (at && *at == '"') {
        at += 1 + strcspn(at + 1, "\"\n");
        at = *at == '"' ? at + 1 : NULL;
    }
    return at;
}

/* 0 if the row is malformed. */
static size_t count_cells(const char *at)
{
    size_t count = 1;
    for (; (at = skip_cell(at)) && *at == ','; at++)
        count++;
    return at && *at == '\n' ? count : 0;
}

void output_rules_check(const char *text, size_t size, enum output_format format)
{
    size_t width = 0;
    for (const char *line = text, *end; line < text + size; line = end + 1) {
        end = skip_printable(line, format == FORMAT_TEXT);
        RULE(end, "%.*s", SHOWN, line);
        int length = (int)min_u64((size_t)(end - line), SHOWN);
        if (format == FORMAT_JSONL)
            RULE(*line == '{' && skip_value(line) == end, "%.*s", length, line);
        if (format == FORMAT_CSV) {
            size_t cells = count_cells(line);
            width = width ? width : cells;
            RULE(cells && cells == width, "%.*s", length, line);
        }
    }
}
