#include "core/arrow/schema.h"

#include <stdatomic.h>
#include <stdlib.h>

/* A consumer can move any node of the tree out and release it later, so each node counts as a user. */
struct schema_memory {
    atomic_size_t users;
    struct arena arena;
    bool failed;
};

static void drop_user(struct schema_memory *memory)
{
    if (--memory->users)
        return;
    arena_free(&memory->arena);
    free(memory);
}

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    if (schema->dictionary && schema->dictionary->release)
        schema->dictionary->release(schema->dictionary);
    schema->release = NULL;
    drop_user(schema->private_data);
}

static void *allocate(struct schema_memory *memory, size_t size)
{
    void *room = arena_alloc(&memory->arena, size);
    memory->failed |= !room;
    return room;
}

/* `inner` is a list's items, or else a dictionary's values. */
static struct ArrowSchema *make_node(struct schema_memory *memory, const char *format, const char *name,
                                     struct ArrowSchema *inner)
{
    struct node {
        struct ArrowSchema schema, *child;
    } *node = allocate(memory, sizeof *node + strlen(name) + 1);
    if (!node)
        return NULL;
    bool is_list = *format == '+';
    memory->users++;
    node->child = inner;
    node->schema = (struct ArrowSchema){.format = format,
                                        .name = memcpy(node + 1, name, strlen(name) + 1),
                                        .flags = ARROW_FLAG_NULLABLE,
                                        .n_children = is_list,
                                        .children = is_list ? &node->child : NULL,
                                        .dictionary = is_list ? NULL : inner,
                                        .release = release_schema,
                                        .private_data = memory};
    return &node->schema;
}

/* Arrow's format strings, from the outside in, and the type that pandas is to use where its own choice would
 * be wrong. */
static const struct {
    const char *formats[2], *pandas_type;
} forms[] = {
    [FORM_INT64] = {{"l"}, "Int64"},  [FORM_UINT64] = {{"L"}, "UInt64"},
    [FORM_REAL] = {{"g"}, NULL},      [FORM_BOOL] = {{"b"}, "boolean"},
    [FORM_TEXT] = {{"i", "u"}, NULL}, [FORM_NAMES] = {{"+l", "u"}, NULL},
    [FORM_BYTES] = {{"z"}, NULL},     [FORM_ADDRESSES] = {{"+l", "L"}, NULL},
};

static struct ArrowSchema *make_column(struct schema_memory *memory, const struct column_layout *column)
{
    const char *const *formats = forms[column->form].formats;
    struct ArrowSchema *node = NULL;
    for (size_t depth = COUNT_OF(forms->formats); depth--;)
        if (formats[depth])
            node = make_node(memory, formats[depth], depth ? "item" : column->name, node);
    return node;
}

static char *put_counted(char *out, const char *text)
{
    uint32_t size = (uint32_t)strlen(text);
    return mempcpy(mempcpy(out, &size, sizeof size), text, size);
}

/* pandas turns integers into floats where a column has nulls, which would round addresses. It keeps them
 * whole if the schema's metadata names its nullable types, and Parquet files carry that along. */
static const char *make_metadata(struct schema_memory *memory, const struct layout *layout)
{
    const char *columns = "";
    for (size_t i = 0; columns && i < layout->column_count; i++) {
        const char *name = layout->columns[i].name, *type = forms[layout->columns[i].form].pandas_type;
        if (type)
            columns = arena_format(&memory->arena,
                                   "%s%s{\"name\":\"%s\",\"field_name\":\"%s\",\"pandas_type\":\"object\","
                                   "\"numpy_type\":\"%s\",\"metadata\":null}",
                                   columns, *columns ? "," : "", name, name, type);
    }
    const char *json =
        columns ? arena_format(&memory->arena, "{\"index_columns\":[],\"columns\":[%s]}", columns) : NULL;
    const uint32_t pair_count = 1;
    char *metadata = json ? allocate(memory, 3 * sizeof pair_count + strlen("pandas") + strlen(json)) : NULL;
    if (metadata)
        put_counted(put_counted(mempcpy(metadata, &pair_count, sizeof pair_count), "pandas"), json);
    return metadata;
}

bool schema_export(const struct layout *layout, struct ArrowSchema *schema)
{
    struct schema_memory *memory = calloc(1, sizeof *memory);
    if (!memory)
        return false;
    struct ArrowSchema **children = allocate(memory, layout->column_count * sizeof(void *));
    for (size_t i = 0; children && i < layout->column_count; i++)
        children[i] = make_column(memory, &layout->columns[i]);
    const char *metadata = make_metadata(memory, layout);
    if (memory->failed || !metadata) {
        memory->users = 1;
        drop_user(memory);
        return false;
    }
    memory->users++;
    *schema = (struct ArrowSchema){.format = "+s",
                                   .name = "",
                                   .metadata = metadata,
                                   .n_children = (int64_t)layout->column_count,
                                   .children = children,
                                   .release = release_schema,
                                   .private_data = memory};
    return true;
}
