/* The start and the end of a communicator. */
#include "hccl/comm.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hccl/channel.h"
#include "hccl/collective_task.h"
#include "hccl/engine_context.h"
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

HcclResult ism_comm_check_rank(const char *call, const struct ism_comm *comm, const char *role,
                               uint32_t rank)
{
    if (rank < (uint32_t)comm->job.n_pes)
        return HCCL_SUCCESS;
    return ism_error(HCCL_E_PARA, "%s: the %s is %u; pass a rank from 0 to %d", call, role, rank,
                     comm->job.n_pes - 1);
}

static const char config_mark[HCCL_COMM_CONFIG_INFO_BYTES] = "HcclCommConfig 1";

void HcclCommConfigInit(HcclCommConfig *config)
{
    if (config == NULL)
        return;
    *config = (HcclCommConfig){.hcclBufferSize = HCCL_COMM_BUFFSIZE_CONFIG_NOT_SET};
    memcpy(config->reserved, config_mark, sizeof config_mark);
}

HcclResult ism_comm_check_config(const char *call, const HcclCommConfig *config)
{
    const uint32_t most_mib = 1U << 20;
    if (config == NULL)
        return ism_hccl_refuse_null(call, "config");
    if (memcmp(config->reserved, config_mark, sizeof config_mark) != 0)
        return ism_error(HCCL_E_PARA,
                         "%s: config is not set up; call HcclCommConfigInit on it first", call);
    const uint32_t mib = config->hcclBufferSize;
    if (mib != HCCL_COMM_BUFFSIZE_CONFIG_NOT_SET && (mib == 0 || mib > most_mib))
        return ism_error(HCCL_E_PARA, "%s: hcclBufferSize is %u; give 1 to %u MiB", call, mib,
                         most_mib);
    if (memchr(config->hcclCommName, '\0', sizeof config->hcclCommName) == NULL)
        return ism_error(HCCL_E_PARA, "%s: hcclCommName has no end; use at most %d characters",
                         call, COMM_NAME_MAX_LENGTH - 1);
    return HCCL_SUCCESS;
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
    ism_engine_contexts_free(comm);
    ism_staging_free(comm->staging);
    free(comm->sub_comms);
    free(comm->channels);
    free(comm->buffers);
    pthread_mutex_destroy(&comm->lock);
    free(comm);
}

/* What can fail on one rank alone comes before the ranks meet. */
static enum ism_status prepare(struct ism_comm *comm, const struct ism_comm_plan *plan,
                               uint64_t *handle)
{
    const int n_ranks = plan->n_ranks;
    const uint32_t mib = plan->config.hcclBufferSize;
    struct ism_settings settings;
    const enum ism_status status = ism_settings_read(&settings);
    if (status != ISM_OK)
        return status;
    comm->buffer_offset = ism_round_up(ism_notify_offset(n_ranks, 0, 0), ISM_HUGE_PAGE);
    comm->buffer_size =
        2 * ISM_MIB *
        (mib != HCCL_COMM_BUFFSIZE_CONFIG_NOT_SET ? mib : (size_t)settings.hccl_buffer_mib);
    memcpy(comm->name, plan->config.hcclCommName, sizeof comm->name);
    comm->buffers = calloc((size_t)n_ranks, sizeof *comm->buffers);
    comm->channels = calloc(ism_channel_number(n_ranks, 0), sizeof(struct ism_hccl_channel *));

    if (comm->buffers == NULL || comm->channels == NULL)
        return ism_memory_error("a communicator");
    return ism_hccl_handle_create(comm, ISM_HCCL_COMM, comm, handle);
}

/* Fails on all ranks if it fails on one, which then gives no buffer. */
static enum ism_status introduce(const char *call, struct ism_comm *comm)
{
    enum ism_status status = ism_staging_create(comm->world, call, &comm->staging);
    if (status == ISM_OK)
        status = ism_graph_publish(comm);
    const uint64_t own = status == ISM_OK ? (uintptr_t)ism_comm_buffer(comm) : 0;
    const enum ism_status met =
        ism_control_allgather(comm->job.control, &own, sizeof own, comm->buffers);
    if (status == ISM_OK)
        status = met;
    for (int rank = 0; rank < comm->job.n_pes && status == ISM_OK; rank++)
        if (comm->buffers[rank] == 0)
            status = ism_error(ISM_ERR_PEER, "%s: rank %d has failed; see its message", call, rank);
    /* The buffers' addresses are the same list on all ranks, and another for each communicator. */
    if (comm->name[0] == '\0')
        snprintf(comm->name, sizeof comm->name, "comm_%016" PRIx64,
                 ism_digest_bytes(0, comm->buffers, (size_t)comm->job.n_pes * sizeof own));
    return status;
}

static enum ism_status start(const char *call, struct ism_comm *comm,
                             const struct ism_comm_plan *plan)
{
    const struct ism_job_config config = {.boot = {.method = ISM_BOOT_UNIQUE_ID,
                                                   .pe = plan->rank,
                                                   .n_pes = plan->n_ranks,
                                                   .unique_id = &plan->id,
                                                   .background = true},
                                          .heap_size = comm->buffer_offset + comm->buffer_size,
                                          .heap_size_name = "HCCL_BUFFSIZE",
                                          .cann_classes = true,
                                          .on_demand = true};
    enum ism_status status = ism_world_start(&comm->job, &config, &comm->world);
    if (status != ISM_OK)
        return status;
    status = introduce(call, comm);
    if (status != ISM_OK)
        ism_world_finish(comm->world, call);
    return status;
}

enum ism_status ism_comm_open(const char *call, const struct ism_comm_plan *plan, HcclComm *handle)
{
    struct ism_comm *comm = calloc(1, sizeof *comm);
    if (comm == NULL)
        return ism_memory_error("a communicator");
    pthread_mutex_init(&comm->lock, NULL);
    uint64_t created = 0;
    enum ism_status status = prepare(comm, plan, &created);
    if (status == ISM_OK)
        status = start(call, comm, plan);
    if (status == ISM_OK)
        *handle = (HcclComm)(uintptr_t)created;
    else
        free_comm(comm);
    return status;
}

static HcclResult init(const char *call, uint32_t n_ranks, const HcclRootInfo *info, uint32_t rank,
                       const HcclCommConfig *config, HcclComm *comm)
{
    if (info == NULL || comm == NULL)
        return ism_hccl_refuse_null(call, info == NULL ? "the root info" : "comm");
    if (n_ranks > ISM_MAX_PES || rank >= n_ranks)
        return ism_error(HCCL_E_PARA,
                         "%s: rank %u of %u; use 1 to %d ranks, and number them from 0", call, rank,
                         n_ranks, ISM_MAX_PES);
    const HcclResult result = ism_comm_check_config(call, config);
    if (result != HCCL_SUCCESS)
        return result;
    struct ism_comm_plan plan = {.n_ranks = (int)n_ranks, .rank = (int)rank, .config = *config};
    memcpy(&plan.id, info->internal, sizeof plan.id);
    if (!ism_unique_id_is_valid(&plan.id))
        return ism_error(HCCL_E_PARA,
                         "%s: the root info is not valid; call HcclGetRootInfo on one rank, and "
                         "pass all its bytes to the others",
                         call);
    return ism_hccl_result(ism_comm_open(call, &plan, comm));
}

HcclResult HcclCommInitRootInfo(uint32_t n_ranks, const HcclRootInfo *info, uint32_t rank,
                                HcclComm *comm)
{
    HcclCommConfig config;
    HcclCommConfigInit(&config);
    return init(__func__, n_ranks, info, rank, &config, comm);
}

HcclResult HcclCommInitRootInfoConfig(uint32_t n_ranks, const HcclRootInfo *info, uint32_t rank,
                                      const HcclCommConfig *config, HcclComm *comm)
{
    return init(__func__, n_ranks, info, rank, config, comm);
}

HcclResult HcclGetCommName(HcclComm comm, char *name)
{
    if (name == NULL)
        return ism_hccl_refuse_null(__func__, "the place for the name");
    struct ism_comm *found;
    const HcclResult result = ism_comm_find(__func__, comm, &found);
    if (result == HCCL_SUCCESS)
        memcpy(name, found->name, strlen(found->name) + 1);
    return result;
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
    ism_hccl_collectives_finish(__func__, found);
    ism_hccl_channels_free(found);
    if (ism_world_finish(found->world, __func__) != ISM_OK)
        ism_job_end(&found->job, EXIT_FAILURE);
    free_comm(found);
    return ism_hccl_result(failure);
}
