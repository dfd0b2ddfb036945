#include "core/perf/unpack.h"

#include <errno.h>
#include <zstd.h>

enum { BLOCK_SIZE = 256 * 1024, FREE_ALLOWANCE = 256 << 20, MAX_RATIO = 4096 };

bool append_to_temporary(struct recording *recording, struct input **temporary, const void *data, size_t size)
{
    bool exists = *temporary || ((*temporary = recording_add_input(recording, -1, NULL)) &&
                                 input_create(*temporary, recording->inputs.items->spool));
    return (exists && input_append(*temporary, data, size)) ||
           recording_fail(recording, TD_IO_FAILED,
                          "cannot unpack into a temporary file (%s); set TMPDIR to a disk with room",
                          strerror(errno));
}

bool unpack(struct unpacker *unpacker, struct recording *recording, const uint8_t *packed, size_t size,
            uint64_t file_offset)
{
    if (!unpacker->context) {
        unpacker->context = ZSTD_createDCtx();
        unpacker->block = malloc(BLOCK_SIZE);
    }
    if (!recording_allocated(recording, unpacker->context && unpacker->block))
        return false;
    unpacker->packed_size += size;
    ZSTD_inBuffer in = {packed, size, 0};
    for (bool more = true; more;) {
        ZSTD_outBuffer out = {unpacker->block, BLOCK_SIZE, 0};
        size_t result = ZSTD_decompressStream(unpacker->context, &out, &in);
        if (!append_to_temporary(recording, &unpacker->output, out.dst, out.pos) || !unpacker->output)
            return false;
        if (ZSTD_isError(result)) {
            recording_note(recording, TD_CAUSE_DAMAGED, file_offset,
                           "what follows in the same zstd frame is lost",
                           "compressed data is damaged (zstd: %s)", ZSTD_getErrorName(result));
            unpack_restart(unpacker);
            return false;
        }
        if (unpacker->output->size > FREE_ALLOWANCE + unpacker->packed_size * MAX_RATIO)
            return recording_fail(
                recording, TD_BAD_INPUT,
                "compressed data unpacks to more than the limit of %d MiB plus %d times its size",
                FREE_ALLOWANCE >> 20, MAX_RATIO);
        unpacker->in_frame = result != 0;
        more = in.pos < in.size || (out.pos == out.size && unpacker->in_frame);
    }
    return true;
}

void unpack_restart(struct unpacker *unpacker)
{
    if (unpacker->context)
        ZSTD_DCtx_reset(unpacker->context, ZSTD_reset_session_only);
    unpacker->in_frame = false;
}

void unpack_free(struct unpacker *unpacker)
{
    ZSTD_freeDCtx(unpacker->context);
    free(unpacker->block);
}
