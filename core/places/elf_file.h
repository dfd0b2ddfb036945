/* What we take from an ELF file, through libelf. Files are read, never mapped. */
#ifndef PLACES_ELF_FILE_H
#define PLACES_ELF_FILE_H

#include "base/array.h"
#include "base/table.h"

#include <gelf.h>
#include <tracedump/tracedump.h>

/* perf keeps 20 bytes at most, and often loses the size. */
enum { BUILD_ID_SIZE = 20 };

struct build_id {
    uint8_t bytes[BUILD_ID_SIZE]; /* padded with zeros */
    uint8_t size;                 /* 0 if there is none */
};

struct build_id_text {
    char hex[2 * BUILD_ID_SIZE + 1];
};

struct build_id build_id_make(const void *bytes, size_t size);
struct build_id_text build_id_spell(const struct build_id *id);

static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return !memcmp(a->bytes, b->bytes, BUILD_ID_SIZE);
}

enum content { CONTENT_CODE = 1, CONTENT_SYMBOLS = 2, CONTENT_LINES = 4 };

struct file_facts {
    uint64_t size;
    unsigned contents; /* `content` bits; a file that is not ELF counts as code */
    bool is_elf, is_32_bit, has_sections;
    bool is_cut;         /* it ends before its section headers do */
    const char *foreign; /* says what it is, if its format shows that it is not flat code; else NULL */
    uint16_t type, machine;
    uint64_t entry;      /* the address, as linked, at which it starts */
    struct td_span code; /* the offsets around its executable sections; zeros if it shows none */
    struct build_id id;
    char debug_link[256]; /* the name of its debug file, or empty */
    uint32_t debug_crc;
    char supplement[256]; /* the file that holds part of its DWARF, if `supplement_id` has a size */
    struct build_id supplement_id;
};

/* False unless the path is a regular file with something in it. */
bool file_inspect(const char *path, struct file_facts *facts);

/* Whether two files are copies of one, either of which may be stripped. Build-ids decide if both have one. */
bool files_are_copies(const char *path, const struct file_facts *facts, const char *other_path,
                      const struct file_facts *other);

/* The checksum that a debug link holds. */
bool file_has_crc(const char *path, uint32_t crc);

struct elf_file {
    int file;
    Elf *elf;
};

/* False, with nothing to close, unless it is ELF. */
bool elf_file_open(struct elf_file *elf, const char *path);
void elf_file_close(struct elf_file *elf);

struct segment {
    uint64_t address, offset, size;
    bool is_executable;
};

/* Whether a segment is executable, and a mapping of its file takes in any of it. */
static inline bool segment_is_mapped_as_code(const struct segment *segment, const struct segment *mapped)
{
    return segment->is_executable && (segment->offset - mapped->offset < mapped->size ||
                                      mapped->offset - segment->offset < segment->size);
}

struct segments {
    ARRAY(struct segment) list;
};

/* The loadable segments: the parts of them that are in the file, or the whole of each as it lies in memory.
 * False when memory runs out. */
bool segments_read(struct segments *segments, const char *path);
bool segments_read_memory(struct segments *segments, const char *path);
const struct segment *segment_at_address(const struct segments *segments, uint64_t address);
const struct segment *segment_at_offset(const struct segments *segments, uint64_t offset);

/* Steps to the next section that can be read, starting from NULL. */
bool elf_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header);
const char *elf_section_name(Elf *elf, const GElf_Shdr *header); /* never NULL */
Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header);

static inline bool elf_section_is(Elf *elf, const GElf_Shdr *header, const char *name)
{
    return !strcmp(elf_section_name(elf, header), name);
}

/* Where the kernel put a code section of a module. */
struct placed_section {
    struct table_key key;
    uint64_t address;
};

/* A key that a code section has in a module and in its debug file, which number their sections differently.
 * Call it for each in turn, with a `seen` that starts empty. */
struct table_key section_key(struct table *seen, Elf *elf, const GElf_Shdr *header);

/* The addresses in a table of placed sections, by the section numbers of one file. */
struct section_addresses {
    ARRAY(uint64_t) list;
};

/* False when memory runs out. */
bool section_addresses_read(struct section_addresses *addresses, Elf *elf, const struct table *placed);

/* 0 if the section was not placed. */
static inline uint64_t section_address(const struct section_addresses *addresses, size_t index)
{
    return index < addresses->list.count ? addresses->list.items[index] : 0;
}

/* A relocatable file's relocations, one after another. Start with only the first two members set. */
struct relocation_walk {
    Elf *elf;
    uint64_t target_flags; /* which of SHF_ALLOC and SHF_EXECINSTR the relocated sections have */
    Elf_Scn *section;
    GElf_Shdr header; /* its sh_info is the relocated section */
    Elf_Data *entries;
    int index;
    GElf_Rela entry;
    bool has_addend; /* else the relocated bytes hold it */
    GElf_Sym symbol;
    const char *symbol_name;
};

bool elf_next_relocation(struct relocation_walk *walk);

#endif
