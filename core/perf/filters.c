#include "core/perf/filters.h"

#include "core/perf/features.h"

#include <inttypes.h>

bool is_trace_event(const struct recording *recording, const struct event *event)
{
    const char *pmu = recording->backend->pmu;
    return (recording->trace.trace_event && event->type == recording->trace.trace_event->type) ||
           (pmu && event->name && strncmp(event->name, pmu, strlen(pmu)) == 0);
}

uint64_t event_option_value(const struct event_option *option, const struct event *event)
{
    return bit_field(event->config[option->word], option->lowest_bit, option->width);
}

uint64_t trace_event_option(const struct recording *recording, const char *name)
{
    for (const struct event_option *option = recording->backend->event_options;
         recording->trace.trace_event && option && option->name; option++)
        if (strcmp(option->name, name) == 0)
            return event_option_value(option, recording->trace.trace_event);
    return 0;
}

struct search {
    struct recording *recording;
    struct table found;
};

/* `value` is NULL if memory ran out. */
static void add_filter(struct search *search, const char *name, const char *value)
{
    if (!recording_allocated(search->recording, value))
        return;
    struct table_key key = table_key_of(value, strlen(value));
    key.a += table_key_of(name, strlen(name)).a;
    if (!table_find(&search->found, sizeof key, key))
        recording_allocated(search->recording,
                            table_add(&search->found, sizeof key, key) &&
                                ARRAY_PUSH(search->recording->filters, (struct td_filter){name, value}));
}

static void add_event_filters(struct search *search, const struct event *event)
{
    struct recording *recording = search->recording;
    for (const struct event_option *option = recording->backend->event_filters; option && option->name;
         option++) {
        uint64_t value = event_option_value(option, event);
        if (value)
            add_filter(search, option->name,
                       arena_format(&recording->arena, event_option_is_hex(option) ? "%#" PRIx64 : "%" PRIu64,
                                    value));
    }
    if (event->flags & EVENT_EXCLUDE_USER)
        add_filter(search, "exclude_user", "1");
    if (event->flags & EVENT_EXCLUDE_KERNEL)
        add_filter(search, "exclude_kernel", "1");
}

/* perf's --filter also takes tracepoint filters, and the traced program may have an option of that name. */
static bool is_address_filter(const char *text)
{
    static const char *const actions[] = {"filter ", "start ", "stop ", "tracestop "};
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        if (strncmp(text, actions[i], strlen(actions[i])) == 0)
            return true;
    return false;
}

/* The attribute has no room for address filters, so for CoreSight only the command line shows them. */
static void add_command_line_filters(struct search *search)
{
    struct recording *recording = search->recording;
    const char *option = recording->perf.from_simpleperf ? "--addr-filter" : "--filter";
    size_t option_size = strlen(option);
    struct cursor words = recording->perf.features[FEATURE_CMDLINE];
    bool follows_option = false;
    for (uint32_t count = cursor_u32(&words); count && !words.overrun; count--) {
        struct string text = cursor_counted_string(&words);
        const char *word = arena_copy(&recording->arena, text.data, text.size);
        if (!recording_allocated(recording, word) || strcmp(word, "--") == 0)
            return;
        bool holds_option = strncmp(word, option, option_size) == 0 && word[option_size] == '=';
        const char *value = holds_option ? word + option_size + 1 : word;
        if ((follows_option || holds_option) && is_address_filter(value))
            add_filter(search, "address", value);
        follows_option = strcmp(word, option) == 0;
    }
}

void filters_find(struct recording *recording)
{
    struct search search = {.recording = recording};
    ARRAY_EACH (event, recording->perf.events)
        if (is_trace_event(recording, event))
            add_event_filters(&search, event);
    const char *in_header = NULL;
    ARRAY_EACH (setting, recording->settings.list)
        if (setting->shown.text && *setting->shown.text && strcmp(setting->shown.key, "filter") == 0)
            in_header = setting->shown.text;
    if (in_header)
        add_filter(&search, "address", in_header);
    else
        add_command_line_filters(&search);
    table_free(&search.found);
}
