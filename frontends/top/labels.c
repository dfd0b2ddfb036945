#include "top/labels.h"

#include <ctype.h>

struct entry {
    struct table_key key;
    struct label *label;
};

const struct label *labels_add(struct labels *labels, struct td_text text, const char *build_id)
{
    struct table_key digest = table_key_of(text.data, text.size);
    digest.b += build_id ? table_key_of(build_id, strlen(build_id)).a : 0;
    struct entry *entry = table_find_or_add(&labels->by_digest, sizeof *entry, digest);
    if (!entry || entry->label)
        return entry ? entry->label : NULL;
    text.data = arena_copy(&labels->arena, text.data, text.size);
    entry->label = text.data ? arena_alloc(&labels->arena, sizeof *entry->label) : NULL;
    if (entry->label)
        *entry->label = (struct label){{text, NULL}, digest};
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
    const struct td_text *x = &a->image.name, *y = &b->image.name;
    int order = memcmp(x->data, y->data, min_u64(x->size, y->size));
    order = order ? order : compare_u64(x->size, y->size);
    return order ? order : compare_u64(a->digest.b, b->digest.b);
}

struct td_text without_clone_suffix(struct td_text symbol)
{
    /* A number must follow, since Java's and Go's names have such words between dots too. */
    const char *const marks[] = {".isra.",     ".constprop.", ".part.",  ".cold.",
                                 ".lto_priv.", ".llvm.",      ".__uniq."};
    const char *end = memmem(symbol.data, symbol.size, " [clone ", strlen(" [clone "));
    size_t size = end ? (size_t)(end - symbol.data) : symbol.size, cold = strlen(".cold");
    if (size > cold && memcmp(symbol.data + size - cold, ".cold", cold) == 0)
        size -= cold;
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        const char *mark = memmem(symbol.data, size - !!size, marks[i], strlen(marks[i]));
        if (mark && mark > symbol.data && isdigit((unsigned char)mark[strlen(marks[i])]))
            size = (size_t)(mark - symbol.data);
    }
    symbol.size = (uint32_t)size;
    return symbol;
}
