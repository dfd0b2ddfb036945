#include "core/places/search.h"

#include "core/perf/features.h"

#include <stdio.h>

enum { PATH_SIZE = 4096, FEATURE_OS_RELEASE = 4 };

/* The files under every --symdir. Names are listed on first use; build-ids, which take far longer, are read
 * only when a name is not enough. */
struct symdirs {
    struct catalog *catalog;
    ARRAY(const char *) paths;
    struct table by_name, by_id;
    bool has_ids;
};

struct bucket {
    struct table_key key;
    ARRAY(const char *) paths;
};

struct search {
    struct image *image;
    struct catalog *catalog;
    enum content content;
    struct build_id id;
    const char *root;     /* --symfs, or empty */
    char path[PATH_SIZE]; /* as recorded */
    unsigned machine;     /* if set, what a file that has no build-id to go by must be for */
    bool by_link;         /* the name came from the binary's debug link */
    struct finding found;
};

static bool add_to_bucket(struct table *table, struct table_key key, const char *path)
{
    struct bucket *bucket = table_find_or_add(table, sizeof *bucket, key);
    return bucket && ARRAY_PUSH(bucket->paths, path);
}

static bool list_file(void *context, const char *path, const char *name)
{
    struct symdirs *symdirs = context;
    const char *copy = arena_copy(&symdirs->catalog->arena, path, strlen(path));
    return catalog_allocated(symdirs->catalog,
                             copy && ARRAY_PUSH(symdirs->paths, copy) &&
                                 add_to_bucket(&symdirs->by_name, table_key_of(name, strlen(name)), copy));
}

static struct symdirs *listed_symdirs(struct catalog *catalog)
{
    const char *const *directory = catalog->recording->options.symdirs;
    if (catalog->symdirs || !directory)
        return catalog->symdirs;
    catalog->symdirs = calloc(1, sizeof *catalog->symdirs);
    if (!catalog_allocated(catalog, catalog->symdirs))
        return NULL;
    catalog->symdirs->catalog = catalog;
    for (; *directory; directory++)
        os_list_directory(*directory, true, list_file, catalog->symdirs);
    return catalog->symdirs;
}

static const struct bucket *files_named(struct catalog *catalog, const char *name)
{
    struct symdirs *symdirs = listed_symdirs(catalog);
    return symdirs ? table_find(&symdirs->by_name, sizeof(struct bucket), table_key_of(name, strlen(name)))
                   : NULL;
}

static const struct bucket *files_with_id(struct catalog *catalog, const struct build_id *id)
{
    struct symdirs *symdirs = listed_symdirs(catalog);
    if (!symdirs)
        return NULL;
    for (size_t i = 0; !symdirs->has_ids && i < symdirs->paths.count; i++) {
        struct file_facts facts;
        const char *path = symdirs->paths.items[i];
        if (file_inspect(path, &facts) && facts.id.size)
            catalog_allocated(
                catalog, add_to_bucket(&symdirs->by_id, table_key_of(facts.id.bytes, BUILD_ID_SIZE), path));
    }
    symdirs->has_ids = true;
    return table_find(&symdirs->by_id, sizeof(struct bucket), table_key_of(id->bytes, BUILD_ID_SIZE));
}

static void free_buckets(struct table *table)
{
    TABLE_EACH (struct bucket, bucket, *table)
        free(bucket->paths.items);
    table_free(table);
}

void symdirs_free(struct symdirs *symdirs)
{
    if (!symdirs)
        return;
    free_buckets(&symdirs->by_name);
    free_buckets(&symdirs->by_id);
    free(symdirs->paths.items);
    free(symdirs);
}

/* Why a file is not the one wanted, or NULL if it is. */
static const char *objection(const struct search *search, const char *path, const struct file_facts *facts)
{
    if (search->id.size && build_id_equal(&search->id, &facts->id))
        return NULL;
    if (search->by_link && file_has_crc(path, search->image->facts->debug_crc))
        return NULL;
    if (search->id.size)
        return facts->id.size ? "has build-id " : "has no build-id";
    if (search->image->path)
        return "is not its debug file";
    if (facts->is_elf && search->machine && search->machine != facts->machine &&
        !(search->machine == EM_X86_64 && facts->machine == EM_386) &&
        !(search->machine == EM_AARCH64 && facts->machine == EM_ARM))
        return "is for another architecture";
    return NULL;
}

PRINTF_LIKE(2) static void try_path(struct search *search, const char *format, ...)
{
    if (search->found.path)
        return;
    char path[PATH_SIZE];
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    struct file_facts facts;
    if (size >= sizeof path || !file_inspect(path, &facts))
        return;

    const char *reason = objection(search, path, &facts);
    if (!reason && !(facts.contents & search->content))
        reason = "has only debug information";
    if (reason) {
        bool shows_id = search->id.size && !build_id_equal(&search->id, &facts.id);
        if (!search->found.passed_over && search->content == CONTENT_CODE)
            search->found.passed_over = catalog_format(search->catalog, "%s %s%s", path, reason,
                                                       shows_id ? build_id_spell(&facts.id).hex : "");
        return;
    }
    search->found.facts = (const void *)arena_copy(&search->catalog->arena, &facts, sizeof facts);
    if (catalog_allocated(search->catalog, search->found.facts))
        search->found.path = catalog_format(search->catalog, "%s", path);
}

/* Files whose whole path ends in the recorded one come first. */
static void try_bucket(struct search *search, const struct bucket *bucket)
{
    size_t size = strlen(search->path);
    for (int pass = 0; bucket && pass < 2; pass++) {
        ARRAY_EACH (path, bucket->paths) {
            size_t length = strlen(*path);
            bool mirrors = length >= size && !strcmp(*path + length - size, search->path);
            if (mirrors == (pass == 0))
                try_path(search, "%s", *path);
        }
    }
}

/* The sizes that an id may have had before it was padded, longest first, from 0. Ends with 0. */
static uint8_t next_id_size(const struct build_id *id, uint8_t size)
{
    if (!size)
        return BUILD_ID_SIZE;
    while (--size && !id->bytes[size]) {
        if (size == id->size || size == 16 || size == 8)
            return size;
    }
    return 0;
}

const char *search_cache(struct catalog *catalog, const char *shelf, const struct build_id *id)
{
    const char *given = catalog->recording->options.buildid_dir, *home = os_environment("HOME");
    if (!id->size || (!given && !home))
        return NULL;
    for (uint8_t size = 0; (size = next_id_size(id, size));) {
        struct build_id sized = *id;
        sized.size = size;
        struct build_id_text text = build_id_spell(&sized);
        char path[PATH_SIZE];
        snprintf(path, sizeof path, "%s%s/%s/%.2s%s%s", given ? given : home, given ? "" : "/.debug",
                 shelf ? shelf : ".build-id", text.hex, shelf ? "" : "/", text.hex + 2);
        if (os_path_status(path).type != OS_ABSENT)
            return catalog_format(catalog, "%s", path);
    }
    return NULL;
}

static void try_cache(struct search *search)
{
    const char *entry = search->found.path ? NULL : search_cache(search->catalog, NULL, &search->id);
    const char *const names[] = {"/elf", "/vdso", "/debug", ""};
    for (size_t i = 0; entry && i < COUNT_OF(names); i++)
        try_path(search, "%s%s", entry, names[i]);
}

static void try_debug_link(struct search *search)
{
    const struct image *image = search->image;
    const char *link = image->facts->debug_link;
    if (!*link)
        return;
    int beside = (int)(os_file_name(image->path) - image->path);
    int recorded = (int)(os_file_name(search->path) - search->path);
    search->by_link = true;
    try_path(search, "%.*s%s", beside, image->path, link);
    try_path(search, "%.*s.debug/%s", beside, image->path, link);
    try_path(search, "%s/usr/lib/debug%.*s%s", search->root, recorded, search->path, link);
    try_bucket(search, files_named(search->catalog, link));
    search->by_link = false;
}

static void try_debug_directories(struct search *search)
{
    struct build_id_text id = build_id_spell(&search->image->facts->id);
    if (search->id.size)
        try_path(search, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", search->root, id.hex, id.hex + 2);
    try_path(search, "%s/usr/lib/debug%s.debug", search->root, search->path);
    try_path(search, "%s/usr/lib/debug%s", search->root, search->path);
}

static void try_installed_kernels(struct search *search)
{
    struct cursor feature = search->catalog->recording->features[FEATURE_OS_RELEASE];
    struct string release = cursor_counted_string(&feature);
    const char *const places[][2] = {{"/boot/vmlinux-", ""},
                                     {"/usr/lib/debug/boot/vmlinux-", ""},
                                     {"/lib/modules/", "/build/vmlinux"},
                                     {"/usr/lib/debug/lib/modules/", "/vmlinux"}};
    for (size_t i = 0; search->id.size && i < COUNT_OF(places); i++)
        try_path(search, "%s%s%.*s%s", search->root, places[i][0], (int)min_u64(release.size, PATH_SIZE),
                 release.data, places[i][1]);
}

static void try_own_vdso(struct search *search)
{
    struct catalog *catalog = search->catalog;
    if (search->found.path || !search->id.size)
        return;
    if (catalog->own_vdso < 0)
        catalog->own_vdso = os_copy_vdso();
    /* That this machine has another is no news. */
    const char *passed_over = search->found.passed_over;
    if (catalog->own_vdso >= 0)
        try_path(search, "%s", os_descriptor_path(catalog->own_vdso).text);
    search->found.passed_over = passed_over;
}

static unsigned machine_of(const char *arch)
{
    if (arch && !strcmp(arch, "x86_64"))
        return EM_X86_64;
    return arch && (!strcmp(arch, "aarch64") || !strcmp(arch, "arm64")) ? EM_AARCH64 : EM_NONE;
}

static void try_recorded_path(struct search *search)
{
    /* This machine may well have an unrelated file of that name. */
    search->machine = *search->root ? EM_NONE : machine_of(search->catalog->recording->arch);
    if (search->path[0] == '/' || *search->root)
        try_path(search, "%s%s%s", search->root, search->path[0] == '/' ? "" : "/", search->path);
    else if (search->image->is.kind == IMAGE_FILE)
        try_path(search, "%s", search->path);
}

static void try_everywhere(struct search *search)
{
    const struct image *image = search->image;
    bool is_kernel = image->is.kind == IMAGE_KERNEL;
    const char *vmlinux = search->catalog->recording->options.vmlinux;
    if (is_kernel && vmlinux)
        try_path(search, "%s", vmlinux);
    if (!search->found.path)
        try_bucket(search, files_named(search->catalog, is_kernel ? "vmlinux" : os_file_name(search->path)));
    if (!search->found.path && search->id.size)
        try_bucket(search, files_with_id(search->catalog, &search->id));
    try_cache(search);
    if (is_kernel)
        try_installed_kernels(search);
    else
        try_recorded_path(search);
    if (image->is.kind == IMAGE_VDSO)
        try_own_vdso(search);
}

struct finding search_binary(struct image *image, enum content content)
{
    if (image->path && image->facts->contents & content)
        return (struct finding){image->path, image->facts, NULL};
    const char *symfs = image->catalog->recording->options.symfs;
    struct search search = {.image = image,
                            .catalog = image->catalog,
                            .content = content,
                            .id = image->path ? image->facts->id : image->is.id,
                            .root = symfs ? symfs : ""};
    if (image->is.kind == IMAGE_ANONYMOUS || image->is.kind == IMAGE_KSYMBOL ||
        image->is.name.size >= PATH_SIZE)
        return search.found;
    memcpy(search.path, image->is.name.data, image->is.name.size);
    char *deleted = strstr(search.path, " (deleted)");
    if (deleted && search.id.size) /* without an id, what has that name now is another file */
        *deleted = '\0';

    if (image->path) {
        try_debug_link(&search);
        try_debug_directories(&search);
    }
    if (image->is.kind == IMAGE_GIVEN && !image->path)
        try_path(&search, "%s", search.path);
    else
        try_everywhere(&search);
    return search.found;
}

const char *search_jit_map(struct catalog *catalog, const char *name)
{
    const struct bucket *bucket = files_named(catalog, name);
    if (bucket && bucket->paths.count)
        return bucket->paths.items[0];
    const char *symfs = catalog->recording->options.symfs;
    const char *path = catalog_format(catalog, "%s/tmp/%s", symfs ? symfs : "", name);
    return path && os_path_status(path).type == OS_REGULAR ? path : catalog_format(catalog, "/tmp/%s", name);
}
