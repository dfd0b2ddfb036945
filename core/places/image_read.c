/* A binary's code, for programs that use the library. */
#include "core/places/images.h"

size_t td_image_read(const struct td_image *image, uint64_t dso_offset, void *code, size_t size)
{
    struct code_file source;
    int file = image_code(image_of(image), dso_offset, &source) ? os_open_regular(source.path) : -1;
    if (file < 0)
        return 0;
    uint64_t into = dso_offset - source.address;
    int64_t got = os_read_at(file, code, min_u64(size, source.size - into), source.file_offset + into);
    os_close(file);
    return got > 0 ? (size_t)got : 0;
}
