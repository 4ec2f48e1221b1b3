/* Broadcast and all-gather of private memory: calls in which all PEs get the same bytes. */
#include "base/copy.h"
#include "collective/collective.h"
#include "collective/staging_state.h"

static bool is_broadcast(const struct ism_staged_call *call)
{
    return call->kind == ISM_STAGED_BROADCAST;
}

static struct ism_sync_request sync_of(const struct ism_staged_call *call)
{
    return (struct ism_sync_request){
        .call = call->name,
        .signature = {is_broadcast(call) ? ISM_KIND_BROADCAST : ISM_KIND_ALLGATHER,
                      {call->dests[0].size, (uint64_t)call->root}}};
}

static struct ism_part own_source(const struct ism_staged_call *call, int pe)
{
    if (!is_broadcast(call))
        return call->sources[0];
    return pe == call->root ? call->dests[0] : (struct ism_part){NULL, 0};
}

static void fill(struct ism_part dest, const void *source)
{
    if (dest.data != NULL && source != NULL)
        ism_move(dest.data, source, dest.size);
}

enum ism_status ism_staged_spread_on_host(struct ism_staging *staging,
                                          const struct ism_staged_call *call)
{
    const struct ism_job *job = staging->job;
    const struct ism_sync_request sync = sync_of(call);
    const size_t step = ISM_STEP_SIZE;
    for (size_t done = 0; done == 0 || done < call->dests[0].size; done += step) {
        const struct ism_part source = ism_part_from(own_source(call, job->pe), done, step);
        if (source.size != 0 && job->n_pes > 1)
            ism_copy_for_reader(ism_slot_to_fill(staging), source.data, source.size);
        const enum ism_status status = ism_swap_slots(staging, &sync, done == 0);
        if (status != ISM_OK)
            return status;
        if (is_broadcast(call)) {
            if (job->pe != call->root)
                fill(ism_part_from(call->dests[0], done, step),
                     ism_slot_to_read(staging, call->root));
            continue;
        }
        /* This PE's own part comes first, since the source may be another's dest. */
        for (int i = 0; i < job->n_pes; i++) {
            const int pe = (job->pe + i) % job->n_pes;
            fill(ism_part_from(call->dests[pe], done, step),
                 i == 0 ? source.data : ism_slot_to_read(staging, pe));
        }
    }
    return ISM_OK;
}

enum ism_status ism_staged_spread_between_hosts(struct ism_staging *staging,
                                                const struct ism_staged_call *call)
{
    const int own_pe = staging->job->pe;
    const size_t total = call->dests[0].size;
    const size_t step = ISM_PIECE_SIZE / call->n_dests / ISM_CACHE_LINE * ISM_CACHE_LINE;
    char *piece = ism_area_of(staging, own_pe)->piece;
    const struct ism_sync_request sync = sync_of(call);
    enum ism_status status = total <= step ? ISM_OK : ism_staging_agree(staging, &sync);
    for (size_t done = 0; status == ISM_OK && (done == 0 || done < total); done += step) {
        const size_t size = ism_min(step, total - done);
        const struct ism_part source = ism_part_from(own_source(call, own_pe), done, step);
        char *own = is_broadcast(call) ? piece : piece + (size_t)own_pe * size;
        fill((struct ism_part){own, source.size}, source.data);
        const struct ism_buffers buffers = {piece, own, size, 1};
        status = is_broadcast(call)
                     ? ism_broadcast(staging->team, call->name, &buffers, call->root, false)
                     : ism_allgather(staging->team, call->name, &buffers);
        if (status != ISM_OK || (is_broadcast(call) && own_pe == call->root))
            continue;
        for (size_t i = 0; i < call->n_dests; i++)
            fill(ism_part_from(call->dests[i], done, step), piece + i * size);
    }
    return status;
}
