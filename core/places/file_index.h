/* The files that the user offers as binaries: all under `symdirs`, and the members of archives.
 *
 * Each list is made when first needed, from the cheapest up: names, then build-ids, then archives. Any thread
 * of any reader may call these, and what they return lasts as long as the index. A member is spelled
 * ARCHIVE!/NAME, as Android does. */
#ifndef PLACES_FILE_INDEX_H
#define PLACES_FILE_INDEX_H

#include "core/places/elf_file.h"

#define MEMBER_MARK "!/"

struct path_list {
    const char *const *paths;
    size_t count;
};

/* "/lib/modules/.../snd-pcm.ko.xz" and "[snd_pcm]" are both snd_pcm. */
struct module_name {
    char text[64];
};
struct module_name module_name_of(const char *path);

/* Files that lie in a directory, and members of archives, are listed apart. */
enum file_shelf { SHELF_LOOSE, SHELF_ARCHIVED, SHELF_COUNT };

struct path_list file_index_named(struct td_file_index *index, enum file_shelf shelf, const char *name);
struct path_list file_index_modules(struct td_file_index *index, enum file_shelf shelf,
                                    const struct module_name *module);

/* Files that lie as in perf's cache: in a folder named after the build-id, or with that name themselves if
 * `name` is empty. */
struct path_list file_index_cached(struct td_file_index *index, enum file_shelf shelf,
                                   const struct build_id *id, const char *name);

/* Whether two listed files came from the same directory or archive of those that the user gave. */
bool file_index_share_root(const struct td_file_index *index, const char *path, const char *other);

/* Loose files only. */
struct path_list file_index_with_id(struct td_file_index *index, const struct build_id *id);

/* A message for each archive that the user named and that could not be read to its end. */
struct path_list file_index_faults(struct td_file_index *index);

struct opened_file {
    const char *path;  /* one that can be opened, or NULL */
    const char *fault; /* why not, unless it is simply absent */
};

/* Unpacks a member of an archive. Any other path comes back as it is. */
struct opened_file file_index_open(struct td_file_index *index, const char *path);

/* The same, and it also decompresses a compressed file. */
struct opened_file file_index_decompress(struct td_file_index *index, const char *path);

/* Whether memory ran out, so that a list may be short. */
bool file_index_is_exhausted(const struct td_file_index *index);

#endif
