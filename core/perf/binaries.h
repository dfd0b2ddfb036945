/* What a recording says about its binaries: build-ids, and the symbol tables of simpleperf and hiperf. */
#ifndef CORE_PERF_BINARIES_H
#define CORE_PERF_BINARIES_H

#include "core/perf/records.h"

struct build_id_entry {
    struct string path;
    const uint8_t *id;
    size_t id_size; /* 20, perhaps zero-padded, unless the file gives it */
    uint16_t misc;
    int32_t pid;
};

/* Parses a BUILD_ID record, or steps over one entry of the feature, which has the same form. */
bool build_id_next(struct cursor *entries, struct build_id_entry *entry);

enum listed_file_kind {
    LISTED_KERNEL,
    LISTED_MODULE,
    LISTED_ELF,
    LISTED_DEX,
    LISTED_SYMBOL_MAP,
    LISTED_UNKNOWN
};

/* An entry of simpleperf's `file` or `file2` feature, or of hiperf's list of files. */
struct listed_file {
    struct string path;
    uint32_t kind;
    uint64_t lowest_address;
    bool has_lowest_offset;
    uint64_t lowest_offset; /* where that address lies: in the file, or for a module in its memory */
    uint64_t symbol_count;
    struct cursor symbols;
    enum feature feature;
    uint8_t build_id[20]; /* only hiperf has it here */
    size_t build_id_size;
};

struct listed_symbol {
    uint64_t address, size;
    struct string name;
};

/* The entries of one of those features. */
struct cursor listed_files(const struct recording *recording, enum feature feature);

/* Each is false at the end, and on damage, which sets the cursor's `overrun`. */
bool listed_file_next(struct cursor *entries, enum feature feature, struct listed_file *file);
bool listed_symbol_next(struct listed_file *file, struct listed_symbol *symbol);

#endif
