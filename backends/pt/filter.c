/* Address filters, as perf hands them to the kernel: `filter 0xADDRESS[/0xSIZE][@FILE]`, and so on. */
#include "backends/pt/setup.h"

static const char separators[] = " ,\t\n";

static bool is_word(struct string text, const char *word)
{
    return text.size == strlen(word) && !memcmp(text.data, word, text.size);
}

static struct string take_word(const char **text)
{
    struct string word = {*text, strcspn(*text, separators)};
    *text += word.size;
    return word;
}

/* The kernel also takes spaces around the slash and the at sign. */
static bool take_sign(const char **text, char sign)
{
    const char *next = *text + strspn(*text, " ");
    if (*next == sign)
        *text = next + 1 + strspn(next + 1, " ");
    return *next == sign;
}

static bool take_number(const char **text, uint64_t *value)
{
    char *end;
    *value = strtoull(*text, &end, 0);
    bool found = end != *text;
    *text = end;
    return found;
}

bool pt_parse_filters(struct pt_setup *setup, const char *text)
{
    while (*(text += strspn(text, separators))) {
        struct string action = take_word(&text);
        struct pt_filter filter = {.stops = is_word(action, "stop") || is_word(action, "tracestop")};
        if (!filter.stops && !is_word(action, "filter") && !is_word(action, "start"))
            return false;
        uint64_t size = 0;
        if (!take_number(&text, &filter.first) || (take_sign(&text, '/') && !take_number(&text, &size)))
            return false;
        filter.last = add_saturating(filter.first, size ? size - 1 : 0);
        if (take_sign(&text, '@'))
            filter.file = take_word(&text);
        if (setup->filter_count == PT_MAX_FILTERS)
            return false;
        setup->filters[setup->filter_count++] = filter;
    }
    return true;
}

static bool covers(const struct pt_filter *filter, const struct region *region, uint64_t address)
{
    if (filter->file.size) {
        const struct td_image *image = region->image;
        if (!image || image->name.size != filter->file.size ||
            memcmp(image->name.data, filter->file.data, filter->file.size) != 0)
            return false;
        address += region->dso_offset - region->first;
    }
    return filter->first <= address && address <= filter->last;
}

bool pt_filters_exclude(const struct pt_setup *setup, const struct region *region, uint64_t address)
{
    bool restricted = false, included = false;
    for (const struct pt_filter *filter = setup->filters; filter < setup->filters + setup->filter_count;
         filter++) {
        bool covered = covers(filter, region, address);
        if (covered && filter->stops)
            return true;
        restricted |= !filter->stops;
        included |= covered;
    }
    return restricted && !included;
}
