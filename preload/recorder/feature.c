#include "preload/recorder/feature.h"

bool features_want_every_hook;

static size_t state_bytes;

void features_start(void)
{
    for (const struct feature *const *feature = features; *feature; feature++) {
        if ((*feature)->state) {
            (*feature)->state->offset = state_bytes;
            state_bytes += round_up((*feature)->state->bytes, sizeof(uint64_t));
        }
    }
}

size_t features_recorder_bytes(void)
{
    return sizeof(struct recorder) + state_bytes;
}
