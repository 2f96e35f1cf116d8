/* The libFuzzer entry point. An input is a dump; its run id, which the reader does not use here, picks
 * the options. */
#include <string.h>

#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    unsigned variant = 0;
    if (size >= sizeof(struct dump_header))
        memcpy(&variant, bytes + offsetof(struct dump_header, run_id), sizeof variant);
    exercise_dump(bytes, size, variant);
    return 0;
}
