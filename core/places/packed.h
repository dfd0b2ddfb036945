/* Compressed files, tar files and zip files, through libarchive. What is unpacked goes to a temporary file
 * that has no name. A failure leaves its reason in `error`, which starts zeroed. */
#ifndef PLACES_PACKED_H
#define PLACES_PACKED_H

#include "base/common.h"

#include <tracedump/tracedump.h>

/* The most bytes that anything of this size may unpack to. */
static inline uint64_t most_unpacked_size(uint64_t packed_size)
{
    return 256 * packed_size + MIB(16);
}

/* Each returns the temporary file, or -1 if the bytes are not compressed or nothing could be unpacked. After
 * damage, the file holds what came before it. */
int packed_decompress_file(const char *path, struct td_error *error);
int packed_decompress_memory(const void *data, size_t size, struct td_error *error);

struct packed_member {
    const char *name;
    uint64_t offset, size; /* of its bytes */
    uint64_t tar_header;   /* the offset of its header in a tar file; 0 in a zip file */
};

/* Visits the regular files in a zip file or an uncompressed tar file, until `visit` returns false. */
typedef bool packed_visitor(void *context, const struct packed_member *member);
void packed_list(const char *path, packed_visitor *visit, void *context, struct td_error *error);

/* A whole member of such a file, or -1. A tar file has no directory, so the search for it starts at
 * `tar_header`, which is the member's own or 0. */
int packed_extract(const char *path, const char *name, uint64_t tar_header, struct td_error *error);

#endif
