#include "core/model/wording.h"

#include <stdio.h>

static const char *const *pair_at(const char *const *pairs, const char *text)
{
    for (; pairs[0] && pairs[1]; pairs += 2)
        if (*text == **pairs && strncmp(text, *pairs, strlen(*pairs)) == 0)
            return pairs;
    return NULL;
}

const char *reword(const struct recording *recording, const char *text, struct line *room)
{
    const char *const *pairs = recording->options.wording;
    if (!text || !pairs || !*pairs || !strchr(text, '`'))
        return text;
    /* Missing code can give a million errors, each with its advice, so most letters must be passed quickly.
     */
    bool starts_pair[UINT8_MAX + 1] = {0};
    for (const char *const *pair = pairs; pair[0] && pair[1]; pair += 2)
        starts_pair[(uint8_t) * *pair] = true;
    room->size = 0;
    const char *uncopied = text;
    while (*text) {
        const char *const *pair = starts_pair[(uint8_t)*text] ? pair_at(pairs, text) : NULL;
        if (pair)
            line_append(room, "%.*s%s", (int)(text - uncopied), uncopied, pair[1]);
        text += pair ? strlen(pair[0]) : 1;
        uncopied = pair ? text : uncopied;
    }
    line_append(room, "%s", uncopied);
    return room->text;
}

void reword_error(const struct recording *recording, struct td_error *error)
{
    struct line room;
    if (error && reword(recording, error->message, &room) == room.text)
        snprintf(error->message, sizeof error->message, "%.*s", (int)sizeof error->message - 1, room.text);
}
