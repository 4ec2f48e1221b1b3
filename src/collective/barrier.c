#include "collective/collective.h"
#include "collective/sync.h"

enum ism_status ism_sync(struct ism_team *team, const char *call)
{
    const uint64_t start = ism_collective_begin(team, call);
    return ism_collective_end(team, call, start, ism_sync_again(team, call));
}

enum ism_status ism_barrier(struct ism_team *team, const char *call)
{
    if (ISM_LIKELY(team->job->network == NULL))
        return ism_sync(team, call);
    const uint64_t start = ism_collective_begin(team, call);
    const struct ism_sync_request sync = {.call = call};
    return ism_collective_end(team, call, start, ism_quiet_and_sync(team, &sync));
}

enum ism_status ism_team_agree(struct ism_team *team, const char *call, bool *all_true)
{
    const uint64_t start = ism_collective_begin(team, call);
    uint8_t vote = *all_true;
    const struct ism_share share = {.part = &vote,
                                    .size = 1,
                                    .result = &vote,
                                    .total = 1,
                                    .kernel = ism_reduce_kernel_for(ISM_UINT8, ISM_AND),
                                    .count = 1};
    const struct ism_sync_request sync = {
        .call = call, .signature = {.kind = ISM_KIND_AGREE}, .share = &share};
    const enum ism_status status = ism_sync_exchange(team, &sync);
    *all_true = status == ISM_OK && vote != 0;
    return ism_collective_end(team, call, start, status);
}
