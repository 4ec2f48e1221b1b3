#include "core/contacts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/numbers.h"
#include "transport/shm/commit.h"

enum ism_status ism_contacts_survey(struct ism_job *job)
{
    if (job->one_machine)
        return ISM_OK;
    int *leaders = calloc((size_t)job->n_hosts, sizeof *leaders);
    if (leaders == NULL)
        return ism_memory_error("the table of hosts");
    for (int pe = 0; pe < job->n_pes; pe++)
        if (job->place_of[pe] == 0)
            leaders[job->host_of[pe]] = pe;
    const enum ism_status status = ism_reach_survey(
        job->control, &job->settings, leaders, job->n_hosts, job->host_of[job->pe], &job->reach);
    free(leaders);
    return status;
}

static enum ism_status share_keys(struct ism_job *job, enum ism_region_id region)
{
    char key[32];
    snprintf(key, sizeof key, ISM_REGION_KEYS_FORMAT, (unsigned)region);
    return ism_control_replicate(job->control, key);
}

bool ism_has_rdma(struct ism_job *job)
{
    if (job->network == NULL)
        return false;
    struct ism_link_info links[ISM_MAX_LINKS];
    const size_t count = job->network->ops->links(job->network, job->pe, links);
    bool found = false;
    for (size_t i = 0; i < count; i++)
        found |= links[i].rdma;
    return found;
}

enum ism_status ism_contacts_share(struct ism_job *job)
{
    enum ism_status status = ism_control_replicate(job->control, ISM_WORKER_ADDRESS_KEY);
    if (status != ISM_OK)
        return status;
    bool *all = calloc((size_t)job->n_pes, sizeof *all);
    if (all == NULL)
        return ism_memory_error("the table of PEs");
    const bool own = ism_has_rdma(job);
    status = ism_control_allgather(job->control, &own, sizeof own, all);
    job->shares_keys = status == ISM_OK && memchr(all, true, (size_t)job->n_pes) != NULL;
    free(all);
    return job->shares_keys ? share_keys(job, ISM_REGION_GLOBALS) : status;
}

/* PEs grow their heaps by different amounts, but none does without passing a huge page's end. */
void ism_contacts_refresh(struct ism_job *job, enum ism_region_id heap, size_t end)
{
    if (!job->shares_keys || end <= job->keys_shared_up_to[heap])
        return;
    job->keys_shared_up_to[heap] = ism_round_up(end, ISM_HUGE_PAGE);
    if (share_keys(job, heap) != ISM_OK)
        ism_control_fail(job->control, "the PEs cannot exchange the keys of their heaps");
}
