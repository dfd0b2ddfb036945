#include "top/labels.h"

#include "figures.h"

struct entry {
    struct table_key key;
    struct label *label;
};

struct label *labels_add(struct labels *labels, struct td_text text, const char *build_id)
{
    struct table_key digest = table_key_of(text.data, text.size);
    digest.b += build_id ? table_key_of(build_id, strlen(build_id)).a : 0;
    struct entry *entry = table_find_or_add(&labels->by_digest, sizeof *entry, digest);
    if (!entry || entry->label)
        return entry ? entry->label : NULL;
    text.data = arena_copy(&labels->arena, text.data, text.size);
    entry->label = text.data ? arena_alloc(&labels->arena, sizeof *entry->label) : NULL;
    if (entry->label)
        *entry->label = (struct label){{text, NULL}, digest, NULL};
    return entry->label;
}

void labels_free(struct labels *labels)
{
    table_free(&labels->by_digest);
    arena_free(&labels->arena);
}

int labels_compare(const struct label *a, const struct label *b)
{
    if (!a || !b || a == b)
        return !a - !b;
    int order = compare_names(&a->image.name, &b->image.name);
    return order ? order : compare_u64(a->digest.b, b->digest.b);
}
