/* libFuzzer's way in. FUZZ_TARGET names the target, and an input's last byte picks the way. */
#include "rule.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct fuzz_target *target = fuzz_target_named(getenv("FUZZ_TARGET"));
    RULE(target, "FUZZ_TARGET names no target");
    if (size)
        fuzz_target_run(target, data, size - 1, data[size - 1] % fuzz_way_count());
    return 0;
}
