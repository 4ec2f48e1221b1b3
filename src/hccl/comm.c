/* The start and the end of a communicator. */
#include "hccl/comm.h"

#include <stdlib.h>
#include <string.h>

#include "hccl/channel.h"
#include "hccl/graph.h"
#include "hccl/thread.h"
#include "transport/shm/commit.h"

_Static_assert(sizeof(struct ism_unique_id) <= sizeof(HcclRootInfo), "the root info holds an id");

HcclResult ism_comm_find(const char *call, HcclComm handle, struct ism_comm **comm)
{
    void *object = NULL;
    const HcclResult result =
        ism_hccl_handle_find(call, NULL, ISM_HCCL_COMM, (uintptr_t)handle, &object);
    *comm = object;
    return result;
}

HcclResult HcclGetRootInfo(HcclRootInfo *info)
{
    if (info == NULL)
        return ism_hccl_refuse_null(__func__, "the root info");
    struct ism_settings settings;
    struct ism_unique_id id;
    enum ism_status status = ism_settings_read(&settings);
    if (status == ISM_OK)
        status = ism_unique_id_create(&settings, &id);
    if (status == ISM_OK) {
        memset(info, 0, sizeof *info);
        memcpy(info->internal, &id, sizeof id);
    }
    return ism_hccl_result(status);
}

static void free_comm(struct ism_comm *comm)
{
    ism_handles_drop(NULL, comm, NULL);
    ism_graph_free(comm);
    free(comm->channels);
    free(comm->buffers);
    pthread_mutex_destroy(&comm->lock);
    free(comm);
}

/* What can fail on one rank alone comes before the ranks meet. */
static enum ism_status prepare(struct ism_comm *comm, int n_ranks, uint64_t *handle)
{
    struct ism_settings settings;
    const enum ism_status status = ism_settings_read(&settings);
    if (status != ISM_OK)
        return status;
    comm->buffer_offset = ism_round_up(ism_notify_offset(n_ranks, 0, 0), ISM_HUGE_PAGE);
    comm->buffer_size = 2 * ISM_MIB * (size_t)settings.hccl_buffer_mib;
    comm->buffers = calloc((size_t)n_ranks, sizeof *comm->buffers);
    comm->channels = calloc(ism_channel_number(n_ranks, 0), sizeof(struct ism_hccl_channel *));

    if (comm->buffers == NULL || comm->channels == NULL)
        return ism_memory_error("a communicator");
    return ism_hccl_handle_create(comm, ISM_HCCL_COMM, comm, handle);
}

/* Fails on all ranks if it fails on one, which then gives no buffer. */
static enum ism_status introduce(const char *call, struct ism_comm *comm)
{
    enum ism_status status = ism_graph_publish(comm);
    const uint64_t own = status == ISM_OK ? (uintptr_t)ism_comm_buffer(comm) : 0;
    const enum ism_status met =
        ism_control_allgather(comm->job.control, &own, sizeof own, comm->buffers);
    if (status == ISM_OK)
        status = met;
    for (int rank = 0; rank < comm->job.n_pes && status == ISM_OK; rank++)
        if (comm->buffers[rank] == 0)
            status = ism_error(ISM_ERR_PEER, "%s: rank %d has failed; see its message", call, rank);
    return status;
}

static enum ism_status start(const char *call, struct ism_comm *comm, int n_ranks, int rank,
                             const struct ism_unique_id *id)
{
    const struct ism_job_config config = {.boot = {.method = ISM_BOOT_UNIQUE_ID,
                                                   .pe = rank,
                                                   .n_pes = n_ranks,
                                                   .unique_id = id,
                                                   .background = true},
                                          .heap_size = comm->buffer_offset + comm->buffer_size,
                                          .heap_size_name = "HCCL_BUFFSIZE",
                                          .on_demand = true};
    enum ism_status status = ism_world_start(&comm->job, &config, &comm->world);
    if (status != ISM_OK)
        return status;
    status = introduce(call, comm);
    if (status != ISM_OK)
        ism_world_finish(comm->world, call);
    return status;
}

HcclResult HcclCommInitRootInfo(uint32_t n_ranks, const HcclRootInfo *info, uint32_t rank,
                                HcclComm *comm)
{
    if (info == NULL || comm == NULL)
        return ism_hccl_refuse_null(__func__, info == NULL ? "the root info" : "comm");
    if (n_ranks > ISM_MAX_PES || rank >= n_ranks)
        return ism_error(HCCL_E_PARA,
                         "%s: rank %u of %u; use 1 to %d ranks, and number them from 0", __func__,
                         rank, n_ranks, ISM_MAX_PES);
    struct ism_unique_id id;
    memcpy(&id, info->internal, sizeof id);
    if (!ism_unique_id_is_valid(&id))
        return ism_error(HCCL_E_PARA,
                         "%s: the root info is not valid; call HcclGetRootInfo on one rank, and "
                         "pass all its bytes to the others",
                         __func__);

    struct ism_comm *created = calloc(1, sizeof *created);
    if (created == NULL)
        return ism_hccl_result(ism_memory_error("a communicator"));
    pthread_mutex_init(&created->lock, NULL);
    uint64_t handle = 0;
    enum ism_status status = prepare(created, (int)n_ranks, &handle);
    if (status == ISM_OK)
        status = start(__func__, created, (int)n_ranks, (int)rank, &id);
    if (status == ISM_OK)
        *comm = (HcclComm)(uintptr_t)handle;
    else
        free_comm(created);
    return ism_hccl_result(status);
}

static HcclResult tell_rank(const char *call, HcclComm handle, bool wants_size, uint32_t *value)
{
    if (value == NULL)
        return ism_hccl_refuse_null(call, "the place for the result");
    struct ism_comm *comm;
    const HcclResult result = ism_comm_find(call, handle, &comm);
    if (result == HCCL_SUCCESS)
        *value = (uint32_t)(wants_size ? comm->job.n_pes : comm->job.pe);
    return result;
}

HcclResult HcclGetRankId(HcclComm comm, uint32_t *rank)
{
    return tell_rank(__func__, comm, false, rank);
}

HcclResult HcclGetRankSize(HcclComm comm, uint32_t *n_ranks)
{
    return tell_rank(__func__, comm, true, n_ranks);
}

HcclResult HcclCommDestroy(HcclComm comm)
{
    struct ism_comm *found;
    const HcclResult result = ism_comm_find(__func__, comm, &found);
    if (result != HCCL_SUCCESS)
        return result;
    ism_handle_drop((uintptr_t)comm);
    const enum ism_status failure = ism_hccl_threads_finish(__func__, found);
    ism_hccl_channels_free(found);
    if (ism_world_finish(found->world, __func__) != ISM_OK)
        ism_job_end(&found->job, EXIT_FAILURE);
    free_comm(found);
    return ism_hccl_result(failure);
}
