/* libFuzzer's way in. FUZZ_TARGET names the target, and an input's last byte picks the way. */
#include "base/common.h"
#include "bundle.h"
#include "rule.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct fuzz_target *target = fuzz_target_named(getenv("FUZZ_TARGET"));
    RULE(target, "FUZZ_TARGET names no target");
    if (size)
        fuzz_target_run(target, data, size - 1, data[size - 1] % fuzz_way_count(target));
    return 0;
}

/* Without this, no changed name or size would get past a tar header's checksum. */
static void mend_tar_checksums(uint8_t *data, size_t size)
{
    enum { HEADER = 512, CHECKSUM = 148, CHECKSUM_SIZE = 8, MAGIC = 257 };
    for (uint8_t *header = data; header + HEADER <= data + size; header++) {
        if (header[MAGIC] != 'u' || memcmp(header + MAGIC, "ustar", 5) != 0)
            continue;
        memset(header + CHECKSUM, ' ', CHECKSUM_SIZE);
        unsigned sum = 0;
        for (size_t i = 0; i < HEADER; i++)
            sum += header[i];
        snprintf((char *)header + CHECKSUM, CHECKSUM_SIZE, "%06o", sum);
    }
}

/* Changes the way now and then, and else one part of the bundle. Each part is as likely as the next, so that
 * a condition of ten bytes gets as much attention as the recording before it. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    if (size < 2)
        return LLVMFuzzerMutate(data, size, max_size);
    if (rand_r(&seed) % 16 == 0) {
        data[size - 1] = (uint8_t)rand_r(&seed);
        return size;
    }
    const uint8_t *end = data + size - 1;
    size_t start = 0, part_size = 0;
    int count = 0;
    for (const uint8_t *part = data, *next; part < end; part = next) {
        next = bundle_part_end(part + 1, end);
        if (rand_r(&seed) % ++count == 0) {
            start = (size_t)(part - data);
            part_size = (size_t)(next - part);
        }
    }
    /* Mostly, a file keeps its name. */
    const uint8_t *name_end = data[start] == '\n' ? memchr(data + start + 1, '\n', part_size - 1) : NULL;
    if (name_end && name_end + 1 < data + start + part_size && rand_r(&seed) % 16) {
        part_size -= (size_t)(name_end + 1 - data) - start;
        start = (size_t)(name_end + 1 - data);
    }
    size_t rest = size - start - part_size;
    memmove(data + max_size - rest, data + size - rest, rest);
    part_size =
        LLVMFuzzerMutate(data + start, part_size, min_u64(max_size - rest - start, 2 * part_size + 16));
    memmove(data + start + part_size, data + max_size - rest, rest);
    mend_tar_checksums(data + start, part_size);
    return start + part_size + rest;
}
