/* The list of a recording's binaries, and what the recording says about them. core/places/images.h loads
 * them. */
#ifndef PLACES_CATALOG_H
#define PLACES_CATALOG_H

#include "base/os.h"
#include "core/perf/binaries.h"
#include "core/places/elf_file.h"
#include "core/places/region.h"
#include "core/places/symbols.h"
#include "core/places/unwind_tables.h"

#define KERNEL_NAME "[kernel.kallsyms]"

/* The comments say what a `dso_offset` counts from. */
enum image_kind {
    IMAGE_FILE,      /* the start of the file */
    IMAGE_GIVEN,     /* the same, for a file that is known by its path and not searched for */
    IMAGE_VDSO,      /* the start of the file */
    IMAGE_ANONYMOUS, /* address 0 */
    IMAGE_KERNEL,    /* the anchor symbol */
    IMAGE_MODULE,    /* the start of its code */
    IMAGE_KSYMBOL,   /* the start of a function that the kernel made */
};

/* What image_load can be asked for. Each needs STAGE_FILE, and loads that first. */
enum image_stage {
    STAGE_FILE = 1,
    STAGE_SYMBOLS = 2,
    STAGE_LINES = 4,
    STAGE_MODULE_CODE = 8,
    STAGE_DATA_SYMBOLS = 16,
    STAGE_UNWIND_TABLES = 32,
};

/* What tells images apart. */
struct image_identity {
    enum image_kind kind;
    struct string name;
    struct build_id id;
    int32_t pid;          /* of anonymous memory */
    uint64_t base;        /* for the kernel's kinds, the address of offset 0 */
    struct image *parent; /* of anonymous memory that came with a fork: the same in the parent process */
};

struct apk_member {
    uint64_t offset, size;
    const char *path;
};

/* Symbols, and how an offset in the image becomes one of their addresses. */
struct image_symbols {
    struct symbols table;
    bool are_linked; /* they have the file's link addresses; else an offset plus `base` */
    uint64_t base;
};

/* One of Arm's mapping symbols, at its linked address. */
struct marker {
    uint64_t address;
    char letter;
};

struct image {
    struct td_image shown;
    struct catalog *catalog;
    struct image_identity is;
    const char *anchor; /* the kernel's: "_text" or "_stext" */
    /* With no id of its own: the recording has two for its path, so no file can be chosen. Else NULL. */
    const char *two_ids;
    atomic_uint stages;

    struct segment mappings[4]; /* the first few ways in which it was mapped as code */
    size_t mapping_count;
    uint64_t mapped_size;             /* of a module */
    ARRAY(struct apk_member) members; /* of an APK: those that can be mapped */
    const char *apk_origin; /* of a library that was named by its offset: the APK that showed it there */

    const char *path;
    const char *origin;       /* where `path` came from, which differs if it was unpacked */
    const char *want_of_code; /* why an address has none; without a path, why there is no file */
    bool has_namesake;        /* without a path: a file was passed over */
    bool has_rivals;          /* without a path: two different files fit equally well */
    bool has_told_cut_file;
    bool is_in_kcore; /* its code comes from that copy of the kernel's memory, and not from `path` */
    const struct file_facts *facts; /* with `path` */
    struct segments segments;       /* for a module, its code sections where the kernel put them */
    uint64_t link_base;             /* of the kernel's kinds: the address, among the segments', of offset 0 */

    struct table placed_sections;     /* a module's */
    uint64_t text_address, text_size; /* of its .text, if that was placed */
    struct segments relocated;        /* its code as it ran, in the catalog's `module_code` file */

    /* What elf_read_symbols gave, or NULL. The names of its symbols lie in these. */
    Elf *symbol_table;    /* the file that has its .symtab: its own, or its debug file */
    Elf *dynamic_symbols; /* its own, if that is another */
    Elf *debugdata;
    bool has_sought_symbol_table, has_read_own_symbols;
    size_t ambiguity_warning;  /* its index plus one, or 0 */
    uint64_t lowest_ambiguity; /* the address that it names */

    struct image_symbols code_symbols, data_symbols;
    struct segments memory; /* whole segments, loaded with the data symbols */
    struct lines *lines;
    struct unwind_tables unwind_tables;
    struct marker *markers; /* NULL until a listing needs them */
    size_t marker_count;
};

struct image_entry {
    struct table_key key;
    struct image *image;
};

/* What the recording says about a path. */
struct description {
    struct table_key key;
    struct build_id id;
    struct build_id other_id; /* if it gives the path a second one */
    bool is_listed;
    struct listed_file listed;
};

struct catalog {
    const struct recording *recording;
    os_mutex lock;
    struct arena arena;
    struct table images, descriptions, texts;
    struct td_file_index *_Atomic files; /* NULL until first needed; read without the lock */
    struct td_file_index *own_files;
    bool has_told_archive_faults;
    ARRAY(const char *) warnings;
    struct kernel *kernel;
    struct image *kernel_image; /* or NULL */
    struct string kallsyms;     /* that simpleperf stored */
    int patch_file;             /* a temporary file of TEXT_POKE bytes, or -1 */
    int own_vdso;               /* a temporary copy, or -1 */
    int module_code;            /* a temporary file, or -1 */
    const char *patch_path, *module_code_path;
    atomic_bool exhausted; /* memory ran out, so an answer may be short */
};

void catalog_init(struct catalog *catalog, const struct recording *recording);

/* Passes `allocated` through, and remembers a failure. */
bool catalog_allocated(struct catalog *catalog, bool allocated);
const char *catalog_format(struct catalog *catalog, const char *format, ...) PRINTF_LIKE(2);

/* These three need the lock. A warning tells the user of a source of names that could not be read. */
void catalog_warn(struct catalog *catalog, const char *format, ...) PRINTF_LIKE(2);
const struct td_text *catalog_text(struct catalog *catalog, struct string string);   /* or NULL */
const struct td_text *catalog_intern(struct catalog *catalog, struct string string); /* one for equal texts */

/* These are for the one thread that builds the machine. */
void catalog_add_build_ids(struct catalog *catalog, struct cursor entries);
struct image *catalog_image(struct catalog *catalog, struct image_identity identity); /* or NULL */
void catalog_finish(struct catalog *catalog);

/* NULL if the recording says nothing about it. */
const struct description *catalog_description(const struct catalog *catalog, const char *path);

/* Adds simpleperf's symbols for the image. False if it has none. The lock must be held. */
bool image_add_listed_symbols(const struct image *image, struct image_symbols *symbols, const char *path);

#endif
