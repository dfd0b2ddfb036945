/* Collecting the images, and what the recording says about them. */
#include "core/places/catalog.h"

bool catalog_allocated(struct catalog *catalog, bool allocated)
{
    if (!allocated)
        catalog->exhausted = true;
    return allocated;
}

const char *catalog_format(struct catalog *catalog, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vformat(&catalog->arena, format, arguments);
    va_end(arguments);
    catalog_allocated(catalog, text);
    return text;
}

void catalog_warn(struct catalog *catalog, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vformat(&catalog->arena, format, arguments);
    va_end(arguments);
    catalog_allocated(catalog, text && ARRAY_PUSH(catalog->warnings, text));
}

const struct td_text *catalog_text(struct catalog *catalog, struct string string)
{
    struct td_text given = td_text_make(string.data, string.size);
    const struct td_text *text = arena_text(&catalog->arena, &given);
    catalog_allocated(catalog, text);
    return text;
}

const struct td_text *catalog_intern(struct catalog *catalog, struct string string)
{
    struct {
        struct table_key key;
        const struct td_text *text;
    } *entry = table_find_or_add(&catalog->texts, sizeof *entry, table_key_of(string.data, string.size));
    if (!catalog_allocated(catalog, entry))
        return NULL;
    return entry->text ? entry->text : (entry->text = catalog_text(catalog, string));
}

static struct description *describe(struct catalog *catalog, struct string path)
{
    struct description *description =
        table_find_or_add(&catalog->descriptions, sizeof *description, table_key_of(path.data, path.size));
    catalog_allocated(catalog, description);
    return description;
}

const struct description *catalog_description(const struct catalog *catalog, const char *path)
{
    return table_find(&catalog->descriptions, sizeof(struct description), table_key_of(path, strlen(path)));
}

/* With --vmlinux, perf records the kernel under that file's name. */
static bool is_vmlinux(struct string path)
{
    const char *slash = memrchr(path.data, '/', path.size), *name = slash ? slash + 1 : path.data;
    size_t size = (size_t)(path.data + path.size - name);
    return memmem(name, size, "vmlinux", strlen("vmlinux")) && !memmem(name, size, ".ko", strlen(".ko"));
}

void catalog_add_build_ids(struct catalog *catalog, struct cursor entries)
{
    for (struct build_id_entry entry; build_id_next(&entries, &entry);) {
        unsigned mode = entry.misc & MISC_CPU_MODE;
        if (mode > MISC_USER) /* a guest's */
            continue;
        bool is_kernel = mode == MISC_KERNEL && is_vmlinux(entry.path);
        struct description *description =
            describe(catalog, is_kernel ? (struct string){KERNEL_NAME, strlen(KERNEL_NAME)} : entry.path);
        struct build_id id = build_id_make(entry.id, entry.id_size);
        if (description && !description->id.size)
            description->id = id;
        else if (description && id.size && !build_id_equal(&id, &description->id))
            description->other_id = id;
    }
}

static void add_listed_files(struct catalog *catalog, enum feature feature)
{
    struct cursor files = listed_files(catalog->recording, feature);
    for (struct listed_file file; listed_file_next(&files, feature, &file);) {
        struct string path = file.path;
        const char *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;
        if (file.kind == LISTED_SYMBOL_MAP && slash) /* perf-PID.map, wherever it was */
            path = (struct string){slash + 1, (size_t)(path.data + path.size - slash - 1)};
        struct description *description = describe(catalog, path);
        if (description) {
            description->is_listed = true;
            description->listed = file;
            if (!description->id.size)
                description->id = build_id_make(file.build_id, file.build_id_size);
        }
    }
}

void catalog_init(struct catalog *catalog, const struct recording *recording)
{
    *catalog = (struct catalog){
        .recording = recording, .lock = OS_MUTEX_INIT, .patch_file = -1, .own_vdso = -1, .module_code = -1};
    if (recording->perf.features[FEATURE_BUILD_ID].left)
        catalog_add_build_ids(catalog, recording->perf.features[FEATURE_BUILD_ID]);
    add_listed_files(catalog, FEATURE_FILE);
    add_listed_files(catalog, FEATURE_FILE2);
    add_listed_files(catalog, FEATURE_HIPERF_FILES);
}

struct image *catalog_image(struct catalog *catalog, struct image_identity identity)
{
    struct table_key name = table_key_of(identity.name.data, identity.name.size);
    struct table_key id = table_key_of(identity.id.bytes, BUILD_ID_SIZE);
    uint64_t parts[] = {name.a,        name.b,
                        id.a,          id.b,
                        identity.kind, (uint32_t)identity.pid,
                        identity.base, (uintptr_t)identity.parent};
    struct image_entry *entry =
        table_find_or_add(&catalog->images, sizeof *entry, table_key_of(parts, sizeof parts));
    if (!catalog_allocated(catalog, entry))
        return NULL;
    if (entry->image)
        return entry->image;
    struct image *image = arena_alloc(&catalog->arena, sizeof *image);
    identity.name.data = arena_copy(&catalog->arena, identity.name.data, identity.name.size);
    if (!catalog_allocated(catalog, image && identity.name.data))
        return NULL;
    image->shown.name = td_text_make(identity.name.data, identity.name.size);
    image->catalog = catalog;
    image->is = identity;
    return entry->image = image;
}

void catalog_finish(struct catalog *catalog)
{
    TABLE_EACH (struct image_entry, entry, catalog->images) {
        struct image *image = entry->image;
        if (!image || image->shown.build_id || image->two_ids)
            continue;
        const struct description *description = catalog_description(catalog, image->is.name.data);
        bool takes_id = description && !image->is.id.size && image->is.kind != IMAGE_GIVEN;
        /* Containers have their own files at one path, and a binary can be replaced during a recording. */
        if (takes_id && description->other_id.size &&
            (image->is.kind == IMAGE_FILE || image->is.kind == IMAGE_MODULE))
            image->two_ids = catalog_format(catalog,
                                            "%s was more than one file (build-ids %s and %s), and its "
                                            "mappings do not say which: record with --buildid-mmap",
                                            image->is.name.data, build_id_spell(&description->id).hex,
                                            build_id_spell(&description->other_id).hex);
        else if (takes_id)
            image->is.id = description->id;
        if (image->is.id.size)
            image->shown.build_id = catalog_format(catalog, "%s", build_id_spell(&image->is.id).hex);
    }
}

bool image_add_listed_symbols(const struct image *image, struct image_symbols *symbols, const char *path)
{
    const struct description *description = catalog_description(image->catalog, path);
    if (!description || !description->is_listed || image->two_ids || symbols->table.kind != SYMBOLS_OF_CODE)
        return false;
    struct listed_file file = description->listed;
    for (struct listed_symbol symbol; listed_symbol_next(&file, &symbol);)
        symbols_add(&symbols->table, symbol.name, symbol.address, symbol.size, symbol.address + 1,
                    STRENGTH_WEAK);
    if (file.kind == LISTED_KERNEL || (file.kind == LISTED_MODULE && !file.has_lowest_offset))
        symbols->base = image->is.base;
    else if (file.has_lowest_offset)
        symbols->base = file.lowest_address - file.lowest_offset;
    return symbols->table.list.count;
}
