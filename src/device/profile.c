#include "device/profile.h"

#include <inttypes.h>

#include "base/log.h"
#include "device/chip.h"
#include "device/kernel.h"

static enum ism_status check_frame(const char *call, unsigned frame)
{
    if (frame < ISM_PROFILE_FRAMES)
        return ISM_OK;
    return ism_error(ISM_ERR_INVALID, "%s: there is no frame %u; use 0 to %d", call, frame,
                     ISM_PROFILE_FRAMES - 1);
}

enum ism_status ism_frame_begin(struct ism_block *block, const char *call, unsigned frame)
{
    const enum ism_status status = check_frame(call, frame);
    if (status == ISM_OK && block->frame_starts != NULL)
        block->frame_starts[frame] = ism_chip_cycles();
    return status;
}

enum ism_status ism_frame_end(struct ism_block *block, const char *call, unsigned frame)
{
    const enum ism_status status = check_frame(call, frame);
    if (status != ISM_OK || block->frame_starts == NULL)
        return status;
    const int64_t now = ism_chip_cycles();
    if (block->frame_starts[frame] == 0)
        return ism_error(ISM_ERR_INVALID, "%s: frame %u has not been started; start it first", call,
                         frame);
    /* Kernels on two streams share the totals. A stream's synchronisation publishes them. */
    struct ism_block_profile *totals = &block->kernel->launch.profile[block->index];
    __atomic_fetch_add(&totals->cycles[frame], now - block->frame_starts[frame], __ATOMIC_RELAXED);
    __atomic_fetch_add(&totals->counts[frame], 1, __ATOMIC_RELAXED);
    block->frame_starts[frame] = 0;
    return ISM_OK;
}

void ism_profile_print(const struct ism_block_profile *profile, FILE *output)
{
    fprintf(output, "%-10s%-10s%-15s%-10s%s\n", "BlockID", "FrameID", "Cycles", "Count",
            "AvgTime(us)");
    for (unsigned block = 0; block < ISM_MAX_BLOCKS; block++) {
        for (unsigned frame = 0; frame < ISM_PROFILE_FRAMES; frame++) {
            const int64_t count = profile[block].counts[frame];
            const int64_t cycles = profile[block].cycles[frame];
            if (count != 0)
                fprintf(output, "%-9u %-9u %-14" PRId64 " %-9" PRId64 " %.3f\n", block, frame,
                        cycles, count,
                        (double)cycles / (double)count / ism_chip_cycles_per_microsecond());
        }
    }
    fflush(output);
}
