#include "core/places/scopes.h"
#include "core/places/images.h"

struct scopes {
    os_mutex mutex;
    struct table table;
    struct arena arena;
    uint32_t flags;
    const char *chosen;
};

struct scope_entry {
    struct table_key key;
    const struct scope *scope;
};

struct scopes *scopes_create(uint32_t flags, const char *chosen)
{
    struct scopes *scopes = malloc(sizeof *scopes);
    if (scopes)
        *scopes = (struct scopes){.mutex = OS_MUTEX_INIT, .flags = flags, .chosen = chosen};
    return scopes;
}

void scopes_free(struct scopes *scopes)
{
    if (!scopes)
        return;
    table_free(&scopes->table);
    arena_free(&scopes->arena);
    free(scopes);
}

/* Parameters, a compiler's suffix such as .isra.0, or @plt may follow. */
static bool is_named(const struct td_text *name, const char *word)
{
    size_t size = strlen(word);
    return name->size >= size && !memcmp(name->data, word, size) &&
           (name->size == size || strchr("(.@", name->data[size]));
}

static uint32_t traits_of(const struct scopes *scopes, const struct td_text *name)
{
    static const struct {
        const char *word;
        enum scope_trait trait;
    } words[] = {
        {"setjmp", SCOPE_SETS_JUMP},
        {"getcontext", SCOPE_SETS_JUMP},
        {"longjmp", SCOPE_UNWINDS},
        {"_Unwind_", SCOPE_UNWINDS},
        {"setcontext", SCOPE_UNWINDS},
        {"swapcontext", SCOPE_SWAPS_STACKS},
        {"@plt", SCOPE_IS_STUB},
        {"main", SCOPE_IS_OUTERMOST},
        {"start_thread", SCOPE_IS_OUTERMOST},
        {"kthread", SCOPE_IS_OUTERMOST},
        {"__pthread_start", SCOPE_IS_OUTERMOST},
        {"cpu_startup_entry", SCOPE_IS_OUTERMOST},
        {"__schedule", SCOPE_SWITCHES},
    };
    uint32_t traits = name && scopes->chosen && is_named(name, scopes->chosen) ? SCOPE_IS_CHOSEN : 0;
    for (size_t i = 0; name && i < COUNT_OF(words); i++)
        if (words[i].trait & (SCOPE_IS_OUTERMOST | SCOPE_SWITCHES)
                ? is_named(name, words[i].word)
                : memmem(name->data, name->size, words[i].word, strlen(words[i].word)) != NULL)
            traits |= words[i].trait;
    return traits;
}

/* `draft` lacks the traits of its name. NULL when memory runs out. */
static const struct scope *intern(struct scopes *scopes, struct table_key key, struct scope draft)
{
    os_lock(&scopes->mutex);
    struct scope_entry *entry = table_find_or_add(&scopes->table, sizeof *entry, key);
    struct scope *added = entry && !entry->scope ? arena_alloc(&scopes->arena, sizeof *added) : NULL;
    if (added) {
        *added = draft;
        added->function = draft.outer ? draft.outer->function : added;
        added->nesting = draft.outer ? draft.outer->nesting + 1 : 0;
        added->traits |= traits_of(scopes, draft.name);
        entry->scope = added;
    }
    const struct scope *scope = entry ? entry->scope : NULL;
    os_unlock(&scopes->mutex);
    return scope;
}

struct location scopes_locate(struct scopes *scopes, const struct region *region, uint64_t address)
{
    struct image *image = image_of(region->image);
    uint64_t offset = image ? region_dso_offset(region, address) : 0, into = 0;
    struct scope function = {.image = region->image,
                             .name = image ? image_symbol(image, offset, &into) : NULL};
    const struct unwind_range *range =
        image && !function.name ? image_unwind_range(image, offset, &into) : NULL;
    function.start = function.name || range ? offset - into : UINT64_MAX;
    function.traits = range && range->is_part ? SCOPE_IS_PART : 0;
    if (image && scope_has_bounds(&function) && image_starts_program(image, function.start))
        function.traits |= SCOPE_IS_OUTERMOST;
    bool has_lines = image && scopes->flags & TD_SELECT_SOURCE_LINES;
    if (has_lines && function.name)
        function.source = image_source(image, function.start, function.name, TD_SELECT_NO_INLINE_FRAMES);
    const struct scope *scope =
        intern(scopes, (struct table_key){(uintptr_t)image + !function.name, function.start}, function);

    struct inlined_call calls[MAX_INLINE_NESTING];
    for (size_t i = has_lines ? image_inlined_calls(image, offset, calls, COUNT_OF(calls)) : 0; scope && i--;)
        scope = intern(scopes, (struct table_key){(uintptr_t)scope, (uintptr_t)calls[i].identity},
                       (struct scope){.outer = scope,
                                      .image = region->image,
                                      .name = calls[i].function,
                                      .source = calls[i].source});
    return (struct location){scope, address, offset};
}

static size_t size_before_suffix(const struct td_text *name)
{
    const char *clone = memmem(name->data, name->size, " [clone ", strlen(" [clone "));
    const char *suffix = clone ? clone : memchr(name->data, '.', name->size);
    return suffix ? (size_t)(suffix - name->data) : name->size;
}

bool scopes_are_related(const struct scope *a, const struct scope *b)
{
    if (a->image != b->image || !a->name || !b->name)
        return false;
    size_t size = size_before_suffix(a->name);
    return size && size == size_before_suffix(b->name) && !memcmp(a->name->data, b->name->data, size);
}
