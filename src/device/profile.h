/* The cycle counter, and the time that each block spends in each frame of a kernel. */
#ifndef ISM_DEVICE_PROFILE_H
#define ISM_DEVICE_PROFILE_H

#include <stdio.h>

#include "base/clock.h"
#include "base/status.h"

enum {
    ISM_PROFILE_FRAMES = 1024,
    ISM_CYCLES_PER_MICROSECOND = 50
};

/* A profile is an array of ISM_MAX_BLOCKS of these, in the chosen chip's cycles. */
struct ism_block_profile {
    int64_t counts[ISM_PROFILE_FRAMES];
    int64_t cycles[ISM_PROFILE_FRAMES];
};

struct ism_block;

static inline int64_t ism_cycles(void)
{
    return (int64_t)(ism_now() / (ISM_MICROSECOND / ISM_CYCLES_PER_MICROSECOND));
}

/* Both check the frame, and record only if the kernel was launched with a profile. */
enum ism_status ism_frame_begin(struct ism_block *block, const char *call, unsigned frame);
enum ism_status ism_frame_end(struct ism_block *block, const char *call, unsigned frame);

/* A table of the frames that were entered. */
void ism_profile_print(const struct ism_block_profile *profile, FILE *output);

#endif
