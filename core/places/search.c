#include "core/places/search.h"

#include "core/perf/features.h"
#include "core/places/elf_symbols.h"
#include "core/places/file_index.h"
#include "core/places/misfit.h"

#include <stdio.h>

enum { PATH_SIZE = 4096, FEATURE_OS_RELEASE = 4 };

struct search {
    struct image *image;
    struct catalog *catalog;
    enum content content;
    struct build_id id;
    const char *root;     /* `symfs`, or empty */
    char path[PATH_SIZE]; /* as recorded */
    bool by_link;         /* the name came from the binary's debug link */
    const char *cut_file; /* the first that might have served if it were whole */
    bool is_undecided;    /* two different files fit equally well, which ends the search */
    bool needs_whole_file;
    struct finding found;
};

/* NULL when memory runs out. */
static struct td_file_index *files_of(struct catalog *catalog)
{
    const struct td_open_options *options = &catalog->recording->options;
    struct td_file_index *files = catalog->files;
    if (!files && !(files = options->file_index))
        files = catalog->own_files = td_file_index_create(options);
    catalog_allocated(catalog, files);
    catalog->files = files;
    return files;
}

/* Why a file is not the one wanted, or NULL if it is. */
static const char *objection(const struct search *search, const char *path, const struct file_facts *facts)
{
    if (search->id.size && build_id_equal(&search->id, &facts->id))
        return NULL;
    if (search->by_link && file_has_crc(path, search->image->facts->debug_crc))
        return NULL;
    if (search->id.size)
        return facts->id.size ? "has build-id " : facts->is_cut ? "is cut short" : "has no build-id";
    if (search->image->path)
        return "is not its debug file";
    /* A snapshot's dumps are memory, whatever they look like. fixed_code.c judges the user's images. */
    return search->image->is.kind == IMAGE_GIVEN ? NULL : image_misfit(search->image, path, facts);
}

PRINTF_LIKE(2) static void pass_over(struct search *search, const char *format, ...)
{
    if (search->found.passed_over || search->content != CONTENT_CODE)
        return;
    va_list arguments;
    va_start(arguments, format);
    search->found.passed_over = arena_vformat(&search->catalog->arena, format, arguments);
    va_end(arguments);
    catalog_allocated(search->catalog, search->found.passed_over);
}

/* The path that holds a candidate's own bytes, or NULL. Distributions compress their modules. */
static const char *inspect(struct search *search, const char *origin, struct file_facts *facts)
{
    struct opened_file opened = file_index_open(search->catalog->files, origin);
    bool is_there = opened.path && file_inspect(opened.path, facts);
    if (is_there && !facts->is_elf && search->image->is.kind == IMAGE_MODULE) {
        opened = file_index_decompress(search->catalog->files, origin);
        is_there = opened.path && !opened.fault && file_inspect(opened.path, facts);
    }
    if (opened.fault)
        pass_over(search, "%s cannot be unpacked: %s", origin, opened.fault);
    return is_there ? opened.path : NULL;
}

PRINTF_LIKE(2) static void try_path(struct search *search, const char *format, ...)
{
    if (search->found.path || search->is_undecided)
        return;
    char origin[PATH_SIZE];
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(origin, sizeof origin, format, arguments);
    va_end(arguments);
    struct file_facts facts;
    const char *path = size < sizeof origin ? inspect(search, origin, &facts) : NULL;
    if (!path || (facts.is_cut && search->needs_whole_file))
        return;

    const char *reason = objection(search, path, &facts);
    /* Without a recorded build-id, what looks like a cut file may be a dump of the memory that it filled. */
    bool is_meant = search->by_link || (!reason && search->image->is.id.size);
    if (facts.is_cut && is_meant && !search->cut_file)
        search->cut_file = catalog_format(search->catalog, "%s", origin);
    if (!reason && !(facts.contents & search->content))
        reason = "has only debug information";
    if (reason) {
        bool shows_id = search->id.size && !build_id_equal(&search->id, &facts.id);
        pass_over(search, "%s %s%s", origin, reason, shows_id ? build_id_spell(&facts.id).hex : "");
        return;
    }
    search->found.facts = (const void *)arena_copy(&search->catalog->arena, &facts, sizeof facts);
    search->found.origin = catalog_format(search->catalog, "%s", origin);
    if (catalog_allocated(search->catalog, search->found.facts && search->found.origin))
        search->found.path = path == origin ? search->found.origin : path;
}

/* How many whole parts two paths share at their ends. */
static size_t shared_ending(const char *a, const char *b)
{
    size_t count = 0, i = strlen(a), j = strlen(b);
    for (; i && j && a[i - 1] == b[j - 1]; i--, j--)
        count += a[i - 1] == '/';
    /* The first part of a relative path has no slash before it. */
    return count + (a[i] != '/' && (!i || a[i - 1] == '/') && (!j || b[j - 1] == '/'));
}

/* Without a build-id, only the likeness of paths and the user's order of directories rank the candidates.
 * Of those that rank equally, an ELF file that fits the mapping beats one of which nothing is known, and a
 * file beats a stripped copy of itself. Any other two are rivals, and neither is taken. */
static void weigh_equals(struct search *search, struct path_list list, size_t found_index)
{
    struct finding best = search->found;
    size_t rank = shared_ending(best.origin, search->path);
    const char *rival = NULL;
    for (size_t i = found_index + 1; i < list.count; i++) {
        search->found = (struct finding){0};
        if (shared_ending(list.paths[i], search->path) == rank &&
            file_index_share_root(search->catalog->files, best.origin, list.paths[i]))
            try_path(search, "%s", list.paths[i]);
        const struct finding *other = &search->found;
        if (!other->path || other->facts->is_elf < best.facts->is_elf)
            continue;
        if (other->facts->is_elf > best.facts->is_elf) {
            best = *other;
            rival = NULL;
        } else if (!rival && !files_are_copies(best.path, best.facts, other->path, other->facts)) {
            rival = other->origin;
        } else if (!rival && other->facts->contents > best.facts->contents) {
            best = *other;
        }
    }
    search->is_undecided = rival;
    search->found = rival ? (struct finding){0} : best;
    if (rival)
        search->found.passed_over =
            catalog_format(search->catalog, "%s and %s both fit, but differ", best.origin, rival);
}

/* Those whose paths end most like the recorded one come first. */
static void try_list(struct search *search, struct path_list list)
{
    size_t below = SIZE_MAX;
    while (list.count && below && !search->found.path && !search->is_undecided) {
        size_t most = 0;
        for (size_t i = 0; i < list.count; i++) {
            size_t rank = shared_ending(list.paths[i], search->path);
            most = rank < below ? max_u64(most, rank) : most;
        }
        for (size_t i = 0; i < list.count && !search->found.path && !search->is_undecided; i++) {
            if (shared_ending(list.paths[i], search->path) == most)
                try_path(search, "%s", list.paths[i]);
            if (search->found.path && !search->id.size && !search->by_link)
                weigh_equals(search, list, i);
        }
        below = most;
    }
}

static void try_named(struct search *search, enum file_shelf shelf, const char *name)
{
    if (!search->found.path)
        try_list(search, file_index_named(search->catalog->files, shelf, name));
}

static void try_namesakes(struct search *search, enum file_shelf shelf)
{
    enum image_kind kind = search->image->is.kind;
    try_named(search, shelf, kind == IMAGE_KERNEL ? "vmlinux" : os_file_name(search->path));
    struct module_name module = module_name_of(search->path);
    if (!search->found.path && kind == IMAGE_MODULE)
        try_list(search, file_index_modules(search->catalog->files, shelf, &module));
}

static void tell_archive_faults(struct catalog *catalog)
{
    struct path_list faults = file_index_faults(catalog->files);
    for (size_t i = 0; !catalog->has_told_archive_faults && i < faults.count; i++)
        catalog_warn(catalog, "%s", faults.paths[i]);
    catalog->has_told_archive_faults = true;
}

/* What perf's cache calls the files of one build-id. Before Linux 4.8 the entry itself was the file. */
static const char *const cached_names[] = {"elf", "vdso", "debug", ""};

static void try_archives(struct search *search)
{
    if (search->found.path)
        return;
    tell_archive_faults(search->catalog);
    for (size_t i = 0; search->id.size && i < COUNT_OF(cached_names); i++)
        try_list(search,
                 file_index_cached(search->catalog->files, SHELF_ARCHIVED, &search->id, cached_names[i]));
    try_namesakes(search, SHELF_ARCHIVED);
}

/* An APK that cannot be read has no members in the index. Trying it by name says what is wrong with it. */
static void try_apk_namesakes(struct search *search)
{
    const char *mark = strstr(search->path, MEMBER_MARK);
    if (!mark || search->found.path)
        return;
    char apk[PATH_SIZE];
    snprintf(apk, sizeof apk, "%.*s", (int)(mark - search->path), search->path);
    struct path_list list = file_index_named(search->catalog->files, SHELF_LOOSE, os_file_name(apk));
    for (size_t i = 0; i < list.count; i++)
        try_path(search, "%s%s", list.paths[i], mark);
}

/* Steps through the sizes that an id may have had before it was padded, longest first. Give it 0 to start. It
 * returns 0 past the last. */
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

const char *search_cache(struct catalog *catalog, const char *folder, const struct build_id *id)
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
                 folder ? folder : ".build-id", text.hex, folder ? "" : "/", text.hex + 2);
        if (os_path_status(path).type != OS_ABSENT)
            return catalog_format(catalog, "%s", path);
    }
    return NULL;
}

static void try_cache(struct search *search)
{
    const char *entry = search->found.path ? NULL : search_cache(search->catalog, NULL, &search->id);
    for (size_t i = 0; entry && i < COUNT_OF(cached_names); i++)
        try_path(search, "%s%s%s", entry, *cached_names[i] ? "/" : "", cached_names[i]);
}

static void try_debug_link(struct search *search)
{
    const struct image *image = search->image;
    const char *link = image->facts->debug_link;
    if (!*link)
        return;
    int beside = (int)(os_file_name(image->origin) - image->origin);
    int recorded = (int)(os_file_name(search->path) - search->path);
    search->by_link = true;
    try_path(search, "%.*s%s", beside, image->origin, link);
    try_path(search, "%.*s.debug/%s", beside, image->origin, link);
    try_path(search, "%s/usr/lib/debug%.*s%s", search->root, recorded, search->path, link);
    try_named(search, SHELF_LOOSE, link);
    try_named(search, SHELF_ARCHIVED, link);
    search->by_link = false;
}

static void try_debug_directories(struct search *search)
{
    struct build_id_text id = build_id_spell(&search->id);
    if (search->id.size)
        try_path(search, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", search->root, id.hex, id.hex + 2);
    try_path(search, "%s/usr/lib/debug%s.debug", search->root, search->path);
    try_path(search, "%s/usr/lib/debug%s", search->root, search->path);
}

static void try_installed_kernels(struct search *search)
{
    struct cursor feature = search->catalog->recording->perf.features[FEATURE_OS_RELEASE];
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

static void try_recorded_path(struct search *search)
{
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
    if (image->apk_origin)
        try_path(search, "%s%s", image->apk_origin, strstr(search->path, MEMBER_MARK));
    try_namesakes(search, SHELF_LOOSE);
    if (!search->found.path && search->id.size)
        try_list(search, file_index_with_id(search->catalog->files, &search->id));
    try_cache(search);
    try_archives(search);
    try_apk_namesakes(search);
    if (is_kernel)
        try_installed_kernels(search);
    else
        try_recorded_path(search);
    if (image->is.kind == IMAGE_VDSO)
        try_own_vdso(search);
}

/* A copy that was cut short still has the build-id, but may lack code. */
static void prefer_whole_file(struct search *search)
{
    struct finding first = search->found;
    if (!first.path || !first.facts->is_cut || !search->id.size)
        return;
    search->found = (struct finding){0};
    search->needs_whole_file = true;
    try_everywhere(search);
    if (!search->found.path)
        search->found = first;
}

struct finding search_binary(struct image *image, enum content content)
{
    if (image->path && image->facts->contents & content)
        return (struct finding){image->path, image->origin, image->facts, NULL};
    const char *symfs = image->catalog->recording->options.symfs;
    struct search search = {.image = image,
                            .catalog = image->catalog,
                            .content = content,
                            .id = image->path ? image->facts->id : image->is.id,
                            .root = symfs ? symfs : ""};
    if (image->is.kind == IMAGE_ANONYMOUS || image->is.kind == IMAGE_KSYMBOL || image->two_ids ||
        image->has_rivals || image->is.name.size >= PATH_SIZE || !files_of(image->catalog))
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
    prefer_whole_file(&search);
    if (content == CONTENT_CODE)
        image->has_rivals = search.is_undecided;
    if (!search.found.path && search.cut_file && !image->has_told_cut_file) {
        catalog_warn(image->catalog, "%s is cut short, so its symbols and lines are missing",
                     search.cut_file);
        image->has_told_cut_file = true;
    }
    return search.found;
}

Elf *search_symbol_table(struct image *image)
{
    if (!image->has_sought_symbol_table)
        image->symbol_table = elf_read_symbols(search_binary(image, CONTENT_SYMBOLS).path);
    image->has_sought_symbol_table = true;
    return image->symbol_table;
}

const char *search_supplement(struct image *image, const struct finding *debug_file)
{
    const char *symfs = image->catalog->recording->options.symfs, *name = debug_file->facts->supplement;
    struct search search = {.image = image,
                            .catalog = image->catalog,
                            .content = CONTENT_CODE | CONTENT_LINES,
                            .id = debug_file->facts->supplement_id,
                            .root = symfs ? symfs : ""};
    if (!files_of(image->catalog))
        return NULL;
    /* A relative name counts from the debug file itself, not from a link to it. */
    char *real = *name == '/' ? NULL : os_real_path(debug_file->origin);
    if (real)
        try_path(&search, "%.*s%s", (int)(os_file_name(real) - real), real, name);
    else
        try_path(&search, "%s%s", search.root, name);
    free(real);
    try_debug_directories(&search);
    try_named(&search, SHELF_LOOSE, os_file_name(name));
    if (!search.found.path)
        try_list(&search, file_index_with_id(search.catalog->files, &search.id));
    try_named(&search, SHELF_ARCHIVED, os_file_name(name));
    return search.found.path;
}

/* The first of a list, as a path that can be opened. */
static const char *open_first(struct catalog *catalog, struct path_list list)
{
    return list.count ? file_index_open(catalog->files, list.paths[0]).path : NULL;
}

const char *search_archived_kallsyms(struct catalog *catalog, const struct build_id *id)
{
    const char *path = NULL;
    for (enum file_shelf shelf = 0; !path && shelf < SHELF_COUNT && files_of(catalog); shelf++) {
        path = open_first(catalog, file_index_cached(catalog->files, shelf, id, "kallsyms"));
        path = path ? path : open_first(catalog, file_index_cached(catalog->files, shelf, id, ""));
    }
    return path;
}

/* Each run in a container gives its processes the same numbers, so one directory can have several maps of one
 * name. Returns one that differs from the list's first, which is open as `path`, or NULL. */
static const char *find_rival_map(struct catalog *catalog, struct path_list list, const char *path)
{
    for (size_t i = 1; i < list.count && file_index_share_root(catalog->files, list.paths[0], list.paths[i]);
         i++) {
        const char *other = file_index_open(catalog->files, list.paths[i]).path;
        struct file_facts facts, other_facts;
        if (other && file_inspect(other, &other_facts) &&
            !(file_inspect(path, &facts) && files_are_copies(path, &facts, other, &other_facts)))
            return list.paths[i];
    }
    return NULL;
}

const char *search_jit_map(struct catalog *catalog, const char *name)
{
    const char *path = NULL;
    for (enum file_shelf shelf = 0; shelf < SHELF_COUNT && files_of(catalog); shelf++) {
        struct path_list list = file_index_named(catalog->files, shelf, name);
        if (!(path = open_first(catalog, list)))
            continue;
        const char *rival = find_rival_map(catalog, list, path);
        if (rival)
            catalog_warn(catalog,
                         "%s and %s differ, so neither gives symbols: keep only the one from the traced run",
                         list.paths[0], rival);
        return rival ? NULL : path;
    }
    const char *symfs = catalog->recording->options.symfs;
    path = catalog_format(catalog, "%s/tmp/%s", symfs ? symfs : "", name);
    return path && os_path_status(path).type == OS_REGULAR ? path : catalog_format(catalog, "/tmp/%s", name);
}
