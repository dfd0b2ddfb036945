/* A zstd stream, unpacked into a temporary file that becomes one of the recording's inputs. */
#ifndef CORE_PERF_UNPACK_H
#define CORE_PERF_UNPACK_H

#include "core/model/recording.h"

struct unpacker {
    struct input *output; /* NULL until first used */
    struct ZSTD_DCtx_s *context;
    uint8_t *block;
    uint64_t packed_size;
    bool in_frame; /* the input so far stops inside a frame */
};

/* Appends what these bytes unpack to. False on damage, which is noted, and on failure. */
bool unpack(struct unpacker *unpacker, struct recording *recording, const uint8_t *packed, size_t size,
            uint64_t file_offset);

/* The next bytes start a new stream. */
void unpack_restart(struct unpacker *unpacker);
void unpack_free(struct unpacker *unpacker);

/* Appends to a temporary input, making it on first use. False on failure. */
bool append_to_temporary(struct recording *recording, struct input **temporary, const void *data,
                         size_t size);

#endif
