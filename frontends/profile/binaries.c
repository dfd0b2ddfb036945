#include "profile/binaries.h"

#include "base/os.h"
#include "complain.h"

#include <inttypes.h>

enum { MOST_LISTED = 20, LONGEST_FILE_NAME = 128 };

/* Recorders pad build-ids with zeros. */
static size_t unpadded_size(const char *id)
{
    size_t size = strlen(id);
    while (size && id[size - 1] == '0')
        size--;
    return size;
}

/* By its recorded path or the end of it, by the start of its build-id, or as the file that was found for it.
 */
static bool answers_to(const struct td_image *image, const char *name, const char *wanted)
{
    enum { SHORTEST_ID = 8 };
    size_t size = strlen(wanted), name_size = strlen(name);
    const char *tail = name_size >= size ? name + name_size - size : NULL;
    if (tail && !strcmp(tail, wanted) && (tail == name || tail[-1] == '/'))
        return true;
    if (image->build_id && size >= SHORTEST_ID && !strncmp(image->build_id, wanted, size))
        return true;
    struct os_status given = os_path_status(wanted);
    if (given.type != OS_REGULAR)
        return false;
    if (!td_image_path(image))
        return !strcmp(os_file_name(name), os_file_name(wanted));
    struct os_status found = os_path_status(td_image_path(image));
    return (given.device == found.device && given.inode == found.inode) ||
           (given.size == found.size && !strcmp(os_file_name(name), os_file_name(wanted)));
}

struct binary *binaries_add(struct binaries *binaries, const struct td_image *image, const char *wanted)
{
    const char *id = image->build_id,
               *name = arena_copy(&binaries->arena, image->name.data, image->name.size);
    struct table_key key =
        id ? table_key_of(id, unpadded_size(id)) : table_key_of(image->name.data, image->name.size);
    struct binary *binary = name ? table_find_or_add(&binaries->table, sizeof *binary, key) : NULL;
    if (!binary)
        return NULL;
    if (!binary->name || strcmp(name, binary->name) < 0) {
        binary->name = name;
        binary->build_id = arena_string(&binaries->arena, id);
    }
    binary->is_named |= !wanted || answers_to(image, name, wanted);
    return binary;
}

static bool is_chosen(const struct binary *binary)
{
    return binary->weight && binary->is_named;
}

static int compare_binaries(const void *left, const void *right)
{
    const struct binary *a = left, *b = right;
    int order = is_chosen(b) - is_chosen(a);
    order = order ? order : compare_u64(b->weight, a->weight);
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : memcmp(&a->key, &b->key, sizeof a->key);
}

size_t binaries_choose(struct binaries *binaries)
{
    size_t chosen = 0;
    if (binaries->table.count)
        qsort(binaries->table.entries, binaries->table.count, sizeof(struct binary), compare_binaries);
    TABLE_EACH (const struct binary, binary, binaries->table)
        chosen += is_chosen(binary);
    return chosen;
}

void binaries_complain_of_choice(const struct binaries *binaries, size_t chosen, const char *wanted)
{
    uint64_t total = 0;
    TABLE_EACH (const struct binary, binary, binaries->table)
        total += binary->weight;
    if (!total)
        complain("no profile: nothing in the trace could be tied to a binary; --check says more");
    else if (!chosen)
        complain("no code of %s is in the trace; --binary can be one of:", wanted);
    else if (wanted)
        complain("several binaries answer to %s; give --binary a whole path or a build-id:", wanted);
    else
        complain("a profile is of one binary; choose it with --binary, or write them all with -o DIR/:");
    size_t listed = 0;
    TABLE_EACH (const struct binary, binary, binaries->table) {
        if (binary->weight && (binary->is_named || !chosen) && listed++ < MOST_LISTED)
            complain("  %5.1f%%  %s%s%s", 100.0 * (double)binary->weight / (double)total, binary->name,
                     binary->build_id ? "  build-id " : "", binary->build_id ? binary->build_id : "");
    }
    if (listed > MOST_LISTED)
        complain("  and %zu more, which --top=dso shows", listed - MOST_LISTED);
}

/* The end of a recorded path, with `_` for each character that could surprise a shell or a file system. */
static const char *plain_name(struct arena *arena, const char *path)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+.-";
    const char *name = os_file_name(path);
    size_t size = strlen(name);
    if (size > 2 && name[0] == '[' && name[size - 1] == ']') {
        name++;
        size -= 2;
    }
    char copy[LONGEST_FILE_NAME + 1] = "_";
    for (size_t i = 0; i < min_u64(size, LONGEST_FILE_NAME); i++)
        copy[i] = (char)(strchr(plain, name[i]) && (i || !strchr(".-", name[i])) ? name[i] : '_');
    return arena_string(arena, copy);
}

struct name_use {
    struct table_key key;
    size_t count;
};

static struct name_use *use_of(struct table *uses, const char *name)
{
    return name ? table_find_or_add(uses, sizeof(struct name_use), table_key_of(name, strlen(name))) : NULL;
}

bool binaries_name_files(struct binaries *binaries, size_t chosen)
{
    struct binary *list = binaries->table.entries;
    struct arena *arena = &binaries->arena;
    struct table uses = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < chosen; i++) {
        list[i].file_name = plain_name(arena, list[i].name);
        struct name_use *use = use_of(&uses, list[i].file_name);
        fits = use && ++use->count;
    }
    for (struct binary *binary = list; fits && binary < list + chosen; binary++) {
        if (use_of(&uses, binary->file_name)->count > 1)
            binary->file_name = binary->build_id
                                    ? arena_format(arena, "%s@%s", binary->file_name, binary->build_id)
                                    : arena_format(arena, "%s@%016" PRIx64, binary->file_name, binary->key.b);
        fits = binary->file_name;
    }
    table_free(&uses);
    return fits;
}

void binaries_free(struct binaries *binaries)
{
    TABLE_EACH (struct binary, binary, binaries->table)
        counts_free(&binary->counts);
    table_free(&binaries->table);
    arena_free(&binaries->arena);
}
