/* Communicators of some of another's ranks. Each is a job of its own, whose root info travels
 * through the store of the other's hub. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "hccl/comm.h"

struct request {
    const char *call;
    struct ism_comm *parent;
    const uint32_t *ranks;
    uint32_t n_ranks;
    uint32_t rank;
    uint64_t id;
};

static HcclResult check_ranks(const struct request *request)
{
    const char *call = request->call;
    const struct ism_job *job = &request->parent->job;
    if (request->n_ranks > (uint32_t)job->n_pes || request->rank >= request->n_ranks)
        return ism_error(HCCL_E_PARA,
                         "%s: rank %u of %u; use 1 to %d ranks, and number them from 0", call,
                         request->rank, request->n_ranks, job->n_pes);
    bool is_listed[ISM_MAX_PES] = {false};
    for (uint32_t i = 0; i < request->n_ranks; i++) {
        const uint32_t rank = request->ranks[i];
        if (ism_comm_check_rank(call, request->parent, "listed rank", rank) != HCCL_SUCCESS)
            return HCCL_E_PARA;
        if (is_listed[rank])
            return ism_error(HCCL_E_PARA, "%s: rank %u is listed twice; list each once", call,
                             rank);
        is_listed[rank] = true;
    }
    if (request->ranks[request->rank] != (uint32_t)job->pe)
        return ism_error(HCCL_E_PARA,
                         "%s: entry %u of the list is rank %u, but this is rank %d; pass this "
                         "rank's index in the list",
                         call, request->rank, request->ranks[request->rank], job->pe);
    return HCCL_SUCCESS;
}

/* The same ranks and id can serve again, so the key also counts how often they have. */
static enum ism_status make_key(const struct request *request, char *key, size_t size)
{
    struct ism_comm *parent = request->parent;
    const uint64_t digest = ism_digest_bytes(ism_digest(0, request->id), request->ranks,
                                             request->n_ranks * sizeof *request->ranks);
    pthread_mutex_lock(&parent->lock);
    size_t earlier = 0;
    for (size_t i = 0; i < parent->n_sub_comms; i++)
        earlier += parent->sub_comms[i] == digest;
    uint64_t *grown = reallocarray(parent->sub_comms, parent->n_sub_comms + 1, sizeof *grown);
    if (grown != NULL) {
        parent->sub_comms = grown;
        grown[parent->n_sub_comms++] = digest;
    }
    pthread_mutex_unlock(&parent->lock);
    snprintf(key, size, "sub-communicator %" PRIx64 " %zu", digest, earlier);
    return grown != NULL ? ISM_OK : ism_memory_error("a communicator");
}

static enum ism_status share_id(const struct request *request, struct ism_unique_id *id)
{
    const struct ism_job *job = &request->parent->job;
    char key[64];
    enum ism_status status = make_key(request, key, sizeof key);
    if (status != ISM_OK)
        return status;
    if (request->rank == 0) {
        status = ism_unique_id_create(&job->settings, id);
        return status != ISM_OK ? status : ism_control_publish(job->control, key, id, sizeof *id);
    }
    void *value;
    size_t size;
    status = ism_control_lookup(job->control, (int)request->ranks[0], key,
                                job->settings.connect_time, &value, &size);
    if (status == ISM_ERR_TIMEOUT)
        return ism_error(status,
                         "%s: rank %u has not made the call within %g s; pass the same ranks and "
                         "id on all that are listed, or raise ISOMEM_CONNECT_SECONDS",
                         request->call, request->ranks[0], ism_seconds(job->settings.connect_time));
    if (status == ISM_OK) {
        memcpy(id, value, ism_min(size, sizeof *id));
        free(value);
    }
    return status;
}

HcclResult HcclCreateSubCommConfig(const HcclComm *comm, uint32_t n_ranks, const uint32_t *ranks,
                                   uint64_t id, uint32_t rank, const HcclCommConfig *config,
                                   HcclComm *sub_comm)
{
    if (comm == NULL)
        return ism_hccl_refuse_null(__func__, "comm");
    struct request request = {__func__, NULL, ranks, n_ranks, rank, id};
    HcclResult result = ism_comm_find(__func__, *comm, &request.parent);
    if (result != HCCL_SUCCESS || (ranks == NULL && id == HCCL_INVALID_SUBCOMM_ID))
        return result;
    if (ranks == NULL || sub_comm == NULL)
        return ism_hccl_refuse_null(__func__, ranks == NULL ? "the list of ranks" : "subComm");
    if ((result = ism_comm_check_config(__func__, config)) != HCCL_SUCCESS ||
        (result = check_ranks(&request)) != HCCL_SUCCESS)
        return result;

    struct ism_comm_plan plan = {.n_ranks = (int)n_ranks, .rank = (int)rank, .config = *config};
    char *name = plan.config.hcclCommName;
    if (name[0] == '\0')
        snprintf(name, sizeof plan.config.hcclCommName, "%.100s_sub_%" PRIu64, request.parent->name,
                 id);
    const enum ism_status status = share_id(&request, &plan.id);
    return ism_hccl_result(status != ISM_OK ? status : ism_comm_open(__func__, &plan, sub_comm));
}
