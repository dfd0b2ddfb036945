#include "cli/values.h"

#include "base/numbers.h"
#include "complain.h"

#include <stdlib.h>

static void *allocated(void *memory)
{
    if (!memory)
        complain("out of memory");
    return memory;
}

bool parse_count(const char *option, const char *text, uint64_t least, uint64_t *count)
{
    const char *rest = text;
    if (read_number(&rest, count) && !*rest && *count >= least)
        return true;
    complain("%s takes a whole number from %u up, not '%s'", option, (unsigned)least, text);
    return false;
}

bool parse_set(struct arena *arena, const char *option, const char *text, struct td_set *set)
{
    struct td_span *spans = allocated(arena_alloc(arena, (set->count + strlen(text)) * sizeof *spans));
    if (!spans)
        return false;
    for (size_t i = 0; i < set->count; i++)
        spans[i] = set->spans[i];
    set->spans = spans;
    for (const char *rest = text;; rest++) {
        struct td_span span = {0};
        bool sound = read_number(&rest, &span.first);
        span.last = span.first;
        if (sound && *rest == '-' && rest++)
            sound = read_number(&rest, &span.last);
        if (!sound || span.last < span.first || (*rest && *rest != ',')) {
            complain("%s takes a list such as 1,3-5, not '%s'", option, text);
            return false;
        }
        spans[set->count++] = span;
        if (!*rest)
            return true;
    }
}

static bool read_span(struct arena *arena, const char *text, char joint,
                      bool (*read)(const char **, uint64_t *), struct td_span **span)
{
    *span = allocated(arena_alloc(arena, sizeof **span));
    if (!*span)
        return false;
    (*span)->last = UINT64_MAX;
    return (*text == joint || read(&text, &(*span)->first)) && *text++ == joint &&
           (!*text || read(&text, &(*span)->last)) && !*text && (*span)->first <= (*span)->last;
}

bool parse_offsets(struct arena *arena, const char *text, struct td_set *set)
{
    struct td_span *span;
    if (!read_span(arena, text, '-', read_number, &span) || span->first == span->last) {
        complain("--offset takes A-B, from byte A up to but not including B, such as 0x100-0x200 or 4096-; "
                 "not '%s'",
                 text);
        return false;
    }
    span->last--;
    *set = (struct td_set){span, 1};
    return true;
}

bool parse_length(const char *option, const char *text, uint64_t *length, bool *is_time)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t digits = strspn(text, "0123456789.");
    *is_time = text[digits];
    if (!*is_time)
        return parse_count(option, text, 0, length);
    char *end;
    double nanoseconds = strtod(text, &end);
    for (size_t i = 0; digits && end == text + digits && i < COUNT_OF(units); i++) {
        if (strcmp(end, units[i]) == 0 && nanoseconds < 1e18) {
            *length = (uint64_t)(nanoseconds + 0.5);
            return true;
        }
        nanoseconds *= 1000;
    }
    complain("%s takes a time, such as 2.5us, or a number of instructions; not '%s'", option, text);
    return false;
}

bool parse_times(struct arena *arena, const char *text, struct td_set *set)
{
    struct td_span *span;
    if (!read_span(arena, text, ',', read_time, &span)) {
        complain("--time takes A,B in seconds with a point (12.5,13.0) or in nanoseconds without; not '%s'",
                 text);
        return false;
    }
    *set = (struct td_set){span, 1};
    return true;
}

bool parse_levels(struct arena *arena, const char *format_name, const char *text, uint32_t *levels)
{
    uint32_t offered = 0, bits[32];
    struct td_format format;
    for (size_t i = 0; td_format_get(i, &format); i++)
        if (!format_name || strcmp(format.name, format_name) == 0)
            offered |= format.levels;
    const char *names[32], *const *words = NULL;
    size_t count = 0;
    for (; offered; offered &= offered - 1, count++) {
        bits[count] = offered & -offered;
        names[count] = td_level_name(bits[count]);
    }
    if (!list_append_words(arena, &words, text))
        return false;
    for (; *words; words++) {
        int chosen = choose("level", *words, names, count);
        if (chosen < 0)
            return false;
        *levels |= bits[chosen];
    }
    return true;
}

bool parse_fast_paths(struct arena *arena, const char *text, uint32_t *fast_paths)
{
    static const char *const names[] = {"packets", "paths"}; /* in the order of their bits */
    const char *const *words = NULL;
    if (!list_append_words(arena, &words, text))
        return false;
    for (; *words; words++) {
        int chosen = choose("fast path", *words, names, COUNT_OF(names));
        if (chosen < 0)
            return false;
        *fast_paths |= 1U << chosen;
    }
    return true;
}

bool list_append(struct arena *arena, const char *const **list, const char *word)
{
    size_t count = 0;
    while (*list && (*list)[count])
        count++;
    /* A list has room for the next power of two, so that thousands of files cost little. */
    const char **words = (const char **)*list;
    if (!words || (count & (count - 1)) == 0) {
        words = allocated(arena_alloc(arena, (2 * count + 2) * sizeof *words));
        if (!words)
            return false;
        for (size_t i = 0; i < count; i++)
            words[i] = (*list)[i];
    }
    words[count] = word;
    *list = words;
    return true;
}

bool list_append_words(struct arena *arena, const char *const **list, const char *text)
{
    char *rest = allocated(arena_string(arena, text));
    bool sound = rest;
    while (sound && rest)
        sound = list_append(arena, list, strsep(&rest, ","));
    return sound;
}
