#include "core/places/file_index.h"

#include "base/arena.h"
#include "base/os.h"
#include "core/model/error.h"
#include "core/places/packed.h"

#include <stdatomic.h>

typedef ARRAY(const char *) path_array;

struct bucket {
    struct table_key key;
    path_array paths;
};

/* A temporary file, made once. */
struct unpacked {
    struct table_key key;
    int file;
    struct opened_file opened;
};

struct tar_member {
    struct table_key key;
    uint64_t header;
};

struct td_file_index {
    os_mutex lock;
    struct arena arena;
    path_array given; /* the roots and the archives that the user named, in order */
    path_array roots, loose_paths, archives, faults;
    size_t named_archives; /* how many of the first were named by the user */
    /* Each is whole before it is first read, and never changes afterwards. */
    struct table shelves[SHELF_COUNT], by_id;
    bool is_listed[SHELF_COUNT], has_ids;
    struct table unpacked, tar_members;
    atomic_bool exhausted;
};

enum key_kind { KEY_NAME, KEY_MODULE, KEY_CACHED, KEY_MEMBER, KEY_DECOMPRESSED };

static struct table_key key_of(enum key_kind kind, const char *text)
{
    struct table_key key = table_key_of(text, strlen(text));
    key.a += kind;
    return key;
}

/* The recording may have padded the id with zeros, or not. */
static struct table_key cached_key(const char *hex, size_t size, const char *name)
{
    while (size && hex[size - 1] == '0')
        size--;
    struct table_key key = key_of(KEY_CACHED, name);
    key.b += table_key_of(hex, size).a;
    return key;
}

struct module_name module_name_of(const char *path)
{
    struct module_name module = {0};
    const char *name = os_file_name(path);
    name += *name == '[';
    memcpy(module.text, name, min_u64(strcspn(name, ".]"), sizeof module.text - 1));
    for (char *dash; (dash = strchr(module.text, '-'));)
        *dash = '_';
    return module;
}

static bool allocated(struct td_file_index *index, bool is_allocated)
{
    if (!is_allocated)
        index->exhausted = true;
    return is_allocated;
}

static const char *kept(struct td_file_index *index, const char *text)
{
    const char *copy = arena_string(&index->arena, text);
    allocated(index, copy);
    return copy;
}

static bool keep_path(struct td_file_index *index, path_array *array, const char *path)
{
    const char *copy = kept(index, path);
    return allocated(index, copy && ARRAY_PUSH(*array, copy));
}

static bool ends_with(const char *text, const char *suffix)
{
    return strlen(text) >= strlen(suffix) && !strcmp(text + strlen(text) - strlen(suffix), suffix);
}

static bool is_archive_file(const char *path)
{
    struct file_facts facts;
    return file_inspect(path, &facts) && !facts.is_elf;
}

struct td_file_index *td_file_index_create(const struct td_open_options *given)
{
    struct td_open_options options;
    struct td_file_index *index =
        copy_sized(&options, sizeof options, given) ? calloc(1, sizeof *index) : NULL;
    if (!index)
        return NULL;
    index->lock = (os_mutex)OS_MUTEX_INIT;
    for (const char *const *root = options.symdirs; root && *root; root++) {
        keep_path(index, &index->given, *root);
        keep_path(index, is_archive_file(*root) ? &index->archives : &index->roots, *root);
    }
    if (options.buildid_dir && is_archive_file(options.buildid_dir))
        keep_path(index, &index->archives, options.buildid_dir);
    index->named_archives = index->archives.count;
    if (!index->exhausted)
        return index;
    td_file_index_free(index);
    return NULL;
}

static void free_buckets(struct table *table)
{
    TABLE_EACH (struct bucket, bucket, *table)
        free(bucket->paths.items);
    table_free(table);
}

void td_file_index_free(struct td_file_index *index)
{
    if (!index)
        return;
    TABLE_EACH (struct unpacked, unpacked, index->unpacked) {
        if (unpacked->file >= 0)
            os_close(unpacked->file);
    }
    table_free(&index->unpacked);
    table_free(&index->tar_members);
    free_buckets(&index->shelves[SHELF_LOOSE]);
    free_buckets(&index->shelves[SHELF_ARCHIVED]);
    free_buckets(&index->by_id);
    free(index->given.items);
    free(index->roots.items);
    free(index->loose_paths.items);
    free(index->archives.items);
    free(index->faults.items);
    arena_free(&index->arena);
    free(index);
}

bool file_index_is_exhausted(const struct td_file_index *index)
{
    return index->exhausted;
}

/* Unpacking. */

static struct opened_file remember(struct td_file_index *index, struct table_key key, int file,
                                   const struct td_error *error, const char *otherwise)
{
    struct unpacked *unpacked = table_add(&index->unpacked, sizeof *unpacked, key);
    if (!allocated(index, unpacked)) {
        if (file >= 0)
            os_close(file);
        return (struct opened_file){0};
    }
    unpacked->file = file;
    const char *path = error->status == TD_OK ? otherwise : NULL;
    if (file >= 0)
        path = kept(index, os_descriptor_path(file).text);
    unpacked->opened =
        (struct opened_file){path, error->status == TD_OK ? NULL : kept(index, error->message)};
    return unpacked->opened;
}

static struct opened_file decompress(struct td_file_index *index, struct opened_file packed)
{
    if (!packed.path || !os_path_status(packed.path).size)
        return (struct opened_file){NULL, packed.fault};
    struct table_key key = key_of(KEY_DECOMPRESSED, packed.path);
    const struct unpacked *known = table_find(&index->unpacked, sizeof *known, key);
    if (known)
        return known->opened;
    struct td_error error = {0};
    int file = packed_decompress_file(packed.path, &error);
    return remember(index, key, file, &error, kept(index, packed.path));
}

/* `archive` is the path that it can be opened by, once decompressed. */
static struct table_key member_key(const char *archive, const char *name)
{
    struct table_key key = key_of(KEY_MEMBER, name);
    key.b += key_of(KEY_MEMBER, archive).a;
    return key;
}

static struct opened_file extract(struct td_file_index *index, struct opened_file archive, const char *name)
{
    archive = decompress(index, archive);
    if (!archive.path)
        return archive;
    struct table_key key = member_key(archive.path, name);
    const struct unpacked *known = table_find(&index->unpacked, sizeof *known, key);
    if (known)
        return known->opened;
    struct td_error error = {0};
    const struct tar_member *listed = table_find(&index->tar_members, sizeof *listed, key);
    int file = packed_extract(archive.path, name, listed ? listed->header : 0, &error);
    return remember(index, key, file, &error, NULL);
}

/* `perf archive --all` puts one archive in another. */
static struct opened_file open_path(struct td_file_index *index, const char *path)
{
    enum { MOST_NESTED = 2 };
    struct opened_file opened = {path, NULL};
    if (!strstr(path, MEMBER_MARK) || os_path_status(path).type != OS_ABSENT)
        return opened;
    char *copy = strdup(path), *mark = copy;
    if (!allocated(index, copy))
        return (struct opened_file){0};
    opened.path = NULL;
    /* A folder's name can end in an exclamation mark too. */
    while (!opened.path && (mark = strstr(mark, MEMBER_MARK))) {
        *mark = '\0';
        opened.path = os_path_status(copy).type == OS_REGULAR ? copy : NULL;
        if (!opened.path)
            *mark++ = *MEMBER_MARK;
    }
    for (int depth = 1; opened.path && mark; depth++) {
        char *name = mark + strlen(MEMBER_MARK);
        mark = depth < MOST_NESTED ? strstr(name, ".tar.bz2" MEMBER_MARK) : NULL;
        if (mark)
            *(mark += strlen(".tar.bz2")) = '\0';
        opened = extract(index, opened, name);
    }
    free(copy);
    return opened;
}

struct opened_file file_index_open(struct td_file_index *index, const char *path)
{
    os_lock(&index->lock);
    struct opened_file opened = open_path(index, path);
    os_unlock(&index->lock);
    return opened;
}

struct opened_file file_index_decompress(struct td_file_index *index, const char *path)
{
    os_lock(&index->lock);
    struct opened_file opened = decompress(index, open_path(index, path));
    os_unlock(&index->lock);
    return opened;
}

/* Listing. */

static bool add_to_bucket(struct table *table, struct table_key key, const char *path)
{
    struct bucket *bucket = table_find_or_add(table, sizeof *bucket, key);
    return bucket && ARRAY_PUSH(bucket->paths, path);
}

/* How many hex digits end at `end`, if they are a whole part of the path and enough for a build-id. */
static size_t id_before(const char *path, const char *end)
{
    const char *start = end;
    while (start > path && start[-1] != '/')
        start--;
    size_t size = (size_t)(end - start);
    return size >= 16 && strspn(start, "0123456789abcdef") == size ? size : 0;
}

static bool shelve(struct table *shelf, const char *path)
{
    const char *name = os_file_name(path), *end = name + strlen(name);
    size_t own_id = id_before(path, end), folder_id = name > path ? id_before(path, name - 1) : 0;
    return add_to_bucket(shelf, key_of(KEY_NAME, name), path) &&
           (!(ends_with(name, ".ko") || strstr(name, ".ko.")) ||
            add_to_bucket(shelf, key_of(KEY_MODULE, module_name_of(name).text), path)) &&
           (!own_id || add_to_bucket(shelf, cached_key(name, own_id, ""), path)) &&
           (!folder_id || add_to_bucket(shelf, cached_key(name - 1 - folder_id, folder_id, name), path));
}

static bool is_perf_archive(const char *name)
{
    return ends_with(name, ".data.tar.bz2") || !strcmp(name, "perf.symbols.tar.bz2");
}

static bool list_loose_file(void *context, const char *path, const char *name)
{
    struct td_file_index *index = context;
    const char *copy = kept(index, path);
    return allocated(index, copy && ARRAY_PUSH(index->loose_paths, copy) &&
                                shelve(&index->shelves[SHELF_LOOSE], copy)) &&
           (!(ends_with(name, ".apk") || is_perf_archive(name)) || keep_path(index, &index->archives, path));
}

struct archive_listing {
    struct td_file_index *index;
    const char *archive, *opened_path;
    bool may_nest;
};

static bool list_member(void *context, const struct packed_member *member)
{
    const struct archive_listing *listing = context;
    struct td_file_index *index = listing->index;
    const char *name = member->name;
    struct table_key key = member_key(listing->opened_path, name);
    if (!member->size)
        return true;
    if (!table_find(&index->tar_members, sizeof(struct tar_member), key)) {
        struct tar_member *listed = table_add(&index->tar_members, sizeof *listed, key);
        if (!allocated(index, listed))
            return false;
        listed->header = member->tar_header;
    }
    const char *path = arena_format(&index->arena, "%s" MEMBER_MARK "%s", listing->archive, name);
    if (path && listing->may_nest && is_perf_archive(name))
        return allocated(index, ARRAY_PUSH(index->archives, path));
    return allocated(index, path && shelve(&index->shelves[SHELF_ARCHIVED], path));
}

static void list_archives(struct td_file_index *index)
{
    size_t outer_count = index->archives.count;
    for (size_t i = 0; i < index->archives.count; i++) {
        const char *archive = index->archives.items[i];
        struct opened_file opened = decompress(index, open_path(index, archive));
        struct archive_listing listing = {index, archive, opened.path, i < outer_count};
        struct td_error error = {0};
        if (opened.path)
            packed_list(opened.path, list_member, &listing, &error);
        bool is_named = i < index->named_archives || i >= outer_count;
        if (!is_named || (!opened.fault && error.status == TD_OK))
            continue;
        const char *fault = arena_format(&index->arena, "%s cannot be read as a tar or zip file: %s", archive,
                                         opened.fault ? opened.fault : error.message);
        allocated(index, fault && ARRAY_PUSH(index->faults, fault));
    }
}

static void list_shelf(struct td_file_index *index, enum file_shelf shelf)
{
    os_lock(&index->lock);
    for (size_t i = 0; !index->is_listed[SHELF_LOOSE] && i < index->roots.count; i++)
        os_list_directory(index->roots.items[i], true, list_loose_file, index);
    if (shelf == SHELF_ARCHIVED && !index->is_listed[shelf])
        list_archives(index);
    index->is_listed[SHELF_LOOSE] = index->is_listed[shelf] = true;
    os_unlock(&index->lock);
}

static struct path_list paths_in(const struct table *table, struct table_key key)
{
    const struct bucket *bucket = table_find(table, sizeof *bucket, key);
    return bucket ? (struct path_list){bucket->paths.items, bucket->paths.count} : (struct path_list){0};
}

static struct path_list look_up(struct td_file_index *index, enum file_shelf shelf, struct table_key key)
{
    list_shelf(index, shelf);
    return paths_in(&index->shelves[shelf], key);
}

struct path_list file_index_named(struct td_file_index *index, enum file_shelf shelf, const char *name)
{
    return look_up(index, shelf, key_of(KEY_NAME, name));
}

struct path_list file_index_modules(struct td_file_index *index, enum file_shelf shelf,
                                    const struct module_name *module)
{
    return look_up(index, shelf, key_of(KEY_MODULE, module->text));
}

struct path_list file_index_cached(struct td_file_index *index, enum file_shelf shelf,
                                   const struct build_id *id, const char *name)
{
    return look_up(index, shelf, cached_key(build_id_spell(id).hex, 2 * (size_t)id->size, name));
}

static bool lies_under(const char *path, const char *root)
{
    size_t size = strlen(root);
    return size && !strncmp(path, root, size) &&
           (root[size - 1] == '/' || path[size] == '/' || path[size] == *MEMBER_MARK);
}

/* The first that has it. */
static const char *root_of(const struct td_file_index *index, const char *path)
{
    ARRAY_EACH (root, index->given)
        if (lies_under(path, *root))
            return *root;
    return NULL;
}

bool file_index_share_root(const struct td_file_index *index, const char *path, const char *other)
{
    return root_of(index, path) == root_of(index, other);
}

struct path_list file_index_with_id(struct td_file_index *index, const struct build_id *id)
{
    list_shelf(index, SHELF_LOOSE);
    os_lock(&index->lock);
    for (size_t i = 0; !index->has_ids && i < index->loose_paths.count; i++) {
        struct file_facts facts;
        const char *path = index->loose_paths.items[i];
        if (file_inspect(path, &facts) && facts.id.size)
            allocated(index, add_to_bucket(&index->by_id, table_key_of(facts.id.bytes, BUILD_ID_SIZE), path));
    }
    index->has_ids = true;
    os_unlock(&index->lock);
    return paths_in(&index->by_id, table_key_of(id->bytes, BUILD_ID_SIZE));
}

struct path_list file_index_faults(struct td_file_index *index)
{
    list_shelf(index, SHELF_ARCHIVED);
    return (struct path_list){index->faults.items, index->faults.count};
}
