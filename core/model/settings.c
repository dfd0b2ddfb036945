#include "core/model/settings.h"

#include "base/numbers.h"

#include <stdio.h>
#include <strings.h>

void settings_read_overrides(struct recording *recording)
{
    recording->settings.cpu = ALL_CPUS;
    for (const char *const *pair = recording->options.settings; pair && *pair; pair++) {
        const char *equals = strchr(*pair, '=');
        if (!equals || equals == *pair) {
            recording_fail(recording, TD_BAD_CALL, "the setting '%s' is not KEY=VALUE", *pair);
            return;
        }
        struct override override = {arena_copy(&recording->arena, *pair, (size_t)(equals - *pair)),
                                    equals + 1, false};
        recording_allocated(recording, override.key && ARRAY_PUSH(recording->settings.overrides, override));
    }
}

void settings_check_overrides(struct recording *recording, const char *format_title)
{
    ARRAY_EACH (override, recording->settings.overrides)
        if (!override->used)
            recording_fail(recording, TD_BAD_CALL,
                           "this %s recording has no setting '%s'; the header shows those it has",
                           format_title, override->key);
}

void settings_begin_block(struct recording *recording, int32_t cpu)
{
    recording->settings.block++;
    recording->settings.cpu = cpu;
}

static const char *supplied(struct recording *recording, const char *key)
{
    const char *value = NULL;
    ARRAY_EACH (override, recording->settings.overrides)
        if (strcasecmp(override->key, key) == 0) {
            override->used = true;
            value = override->value;
        }
    return value;
}

static bool parse_number(struct recording *recording, const char *key, const char *text, uint64_t *number)
{
    static const char *const truths[] = {"no", "yes", "false", "true", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(truths); i++)
        if (strcasecmp(text, truths[i]) == 0) {
            *number = i % 2;
            return true;
        }
    const char *end = text;
    return (read_number(&end, number) && !*end) ||
           recording_fail(recording, TD_BAD_CALL,
                          "the setting %s takes a number, such as 12 or 0x1f, not '%s'", key, text);
}

static void add(struct recording *recording, const char *key, enum td_field_type type, const char *text,
                uint64_t number)
{
    struct settings *settings = &recording->settings;
    if ((type == TD_FIELD_NUMBER && number >= BIT(53)) ||
        (type == TD_FIELD_SIGNED && number + BIT(53) > BIT(54)))
        type = TD_FIELD_WIDE;
    struct setting setting = {
        {arena_string(&recording->arena, key), settings->cpu, text, number}, type, settings->block};
    recording_allocated(recording, !recording->arena.exhausted && ARRAY_PUSH(settings->list, setting));
}

bool setting_supplied_number(struct recording *recording, const char *key, enum td_field_type type,
                             uint64_t *value)
{
    const char *text = supplied(recording, key);
    if (!text || !parse_number(recording, key, text, value))
        return false;
    add(recording, key, type, NULL, *value);
    return true;
}

uint64_t setting_number(struct recording *recording, const char *key, enum td_field_type type, uint64_t value)
{
    if (!setting_supplied_number(recording, key, type, &value))
        add(recording, key, type, NULL, value);
    return value;
}

const char *setting_supplied_text(struct recording *recording, const char *key)
{
    const char *text = supplied(recording, key);
    if (text)
        add(recording, key, TD_FIELD_TEXT, text, 0);
    return text;
}

const char *setting_text(struct recording *recording, const char *key, const char *value)
{
    const char *text = setting_supplied_text(recording, key);
    if (!text && value) {
        text = arena_string(&recording->arena, value);
        add(recording, key, TD_FIELD_TEXT, text, 0);
    }
    return text ? text : value;
}

void settings_show_words(struct recording *recording, struct cursor words)
{
    for (unsigned index = 0; words.left >= 8; index++) {
        char key[16];
        snprintf(key, sizeof key, "word%u", index);
        add(recording, key, TD_FIELD_ADDRESS, NULL, cursor_u64(&words));
    }
}
