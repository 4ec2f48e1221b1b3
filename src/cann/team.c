/* Team handles: splits and queries. */
#include <stdlib.h>
#include <string.h>

#include "aclshmem/host/team/shmem_host_team.h"
#include "base/log.h"
#include "cann/caller.h"
#include "cann/host_call.h"
#include "collective/collective.h"
#include "collective/watched.h"

enum {
    CONFIG_VERSION = 65536 + sizeof(aclshmem_team_config_t)
};

/* Guards the choice of free slots, since teams with different parents may split at once. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

/* The teams that one split gives this PE: NULL where it is left out. */
struct offspring {
    size_t count;
    struct ism_team *teams[2];
    aclshmem_team_t *handles[2];
};

/* Under the table's lock. A destroyed team's calls may still be queued, and would share their turns
 * with the slot's next team, so such a slot is the last choice. */
static aclshmem_team_t free_handle(const struct ism_instance *instance)
{
    aclshmem_team_t last_choice = ACLSHMEM_TEAM_INVALID;
    for (aclshmem_team_t handle = 0; handle < ACLSHMEM_MAX_TEAMS; handle++) {
        const struct ism_team_slot *slot = &instance->teams[handle];
        if (slot->team != NULL)
            continue;
        if (slot->turns.served == slot->turns.issued && !slot->turns.busy)
            return handle;
        last_choice = handle;
    }
    return last_choice;
}

static aclshmem_team_t assign_handle(struct ism_instance *instance, struct ism_team *team)
{
    pthread_mutex_lock(&table_lock);
    const aclshmem_team_t handle = free_handle(instance);
    if (handle != ACLSHMEM_TEAM_INVALID)
        instance->teams[handle].team = team;
    pthread_mutex_unlock(&table_lock);
    return handle;
}

static void vacate(struct ism_team_slot *slot)
{
    free(atomic_exchange(&slot->record, NULL));
    pthread_mutex_lock(&table_lock);
    slot->team = NULL;
    pthread_mutex_unlock(&table_lock);
}

/* Gives the new teams their handles, on all of the parent's PEs or on none. */
static enum ism_status adopt(struct ism_instance *instance, const char *call,
                             struct ism_team_slot *parent, const struct offspring *offspring)
{
    aclshmem_team_t handles[2] = {ACLSHMEM_TEAM_INVALID, ACLSHMEM_TEAM_INVALID};
    const size_t count = ism_min(offspring->count, ISM_COUNT_OF(handles));
    bool fits = true;
    for (size_t i = 0; i < count; i++) {
        if (offspring->teams[i] != NULL) {
            handles[i] = assign_handle(instance, offspring->teams[i]);
            fits &= handles[i] != ACLSHMEM_TEAM_INVALID;
        }
    }
    if (!fits)
        ism_log(ISM_LOG_ERROR, "%s: this PE is in %d teams, which is the limit; destroy some", call,
                ACLSHMEM_MAX_TEAMS);
    enum ism_status status = ism_team_agree(parent->team, call, &fits);
    if (status == ISM_OK && !fits)
        status = ISM_ERR_LIMIT;

    for (size_t i = 0; i < count; i++) {
        if (status == ISM_OK) {
            *offspring->handles[i] = handles[i];
            continue;
        }
        if (handles[i] != ACLSHMEM_TEAM_INVALID)
            vacate(&instance->teams[handles[i]]);
        if (offspring->teams[i] != NULL)
            ism_team_destroy(offspring->teams[i]);
    }
    return status;
}

/* A grid if the offspring are two, with `stride` as its width. */
static int split(const char *call, aclshmem_team_t handle, int start, int stride, int size,
                 struct offspring *offspring)
{
    ism_refuse_in_kernel(call);
    const bool is_grid = offspring->count == 2;
    for (size_t i = 0; i < offspring->count; i++) {
        if (offspring->handles[i] == NULL)
            return ism_error(ACLSHMEM_INVALID_PARAM, "%s: a result is NULL; pass room for a handle",
                             call);
        *offspring->handles[i] = ACLSHMEM_TEAM_INVALID;
    }
    struct ism_instance *instance = ism_active_instance();
    struct ism_team_slot *parent;
    if (ism_slot_find(instance, call, handle, &parent) != ISM_OK)
        return ACLSHMEM_INVALID_PARAM;
    if (stride < 1)
        return ism_error(ACLSHMEM_INVALID_PARAM, "%s: %s is %d; use 1 or more", call,
                         is_grid ? "x_range" : "the stride", stride);

    struct ism_team **teams = offspring->teams;
    struct ism_host_call host_call;
    ism_host_call_begin(&host_call, instance, call);
    enum ism_status status =
        is_grid ? ISM_WATCHED(ism_team_split_2d)(parent->team, call, stride, &teams[0], &teams[1])
                : ISM_WATCHED(ism_team_split)(parent->team, call, start, stride, size, &teams[0]);
    if (status == ISM_OK)
        status = adopt(instance, call, parent, offspring);
    ism_host_call_end(&host_call);
    return ism_status_code(instance, status);
}

int aclshmem_team_split_strided(aclshmem_team_t parent, int start, int stride, int size,
                                aclshmem_team_t *team)
{
    return split(__func__, parent, start, stride, size,
                 &(struct offspring){.count = 1, .handles = {team}});
}

int aclshmem_team_split_2d(aclshmem_team_t parent, int x_range, aclshmem_team_t *x_team,
                           aclshmem_team_t *y_team)
{
    return split(__func__, parent, 0, x_range, 0,
                 &(struct offspring){.count = 2, .handles = {x_team, y_team}});
}

void aclshmem_team_destroy(aclshmem_team_t team)
{
    ism_refuse_in_kernel(__func__);
    struct ism_team_slot *slot;
    if (team == ACLSHMEM_TEAM_INVALID ||
        ism_slot_find(ism_active_instance(), __func__, team, &slot) != ISM_OK)
        return;
    if (team == ACLSHMEM_TEAM_WORLD) {
        ism_log(ISM_LOG_WARN, "%s: the world team lasts until finalize; leave it be", __func__);
        return;
    }
    ism_team_destroy(slot->team);
    vacate(slot);
}

int aclshmem_team_my_pe(aclshmem_team_t team)
{
    const struct ism_team_slot *slot = ism_slot_of(ism_instance_here(), team);
    return slot != NULL ? ism_team_rank(slot->team) : -1;
}

int aclshmem_team_n_pes(aclshmem_team_t team)
{
    const struct ism_team_slot *slot = ism_slot_of(ism_instance_here(), team);
    return slot != NULL ? ism_team_size(slot->team) : -1;
}

int aclshmem_my_pe(void)
{
    const struct ism_job *job = &ism_instance_here()->job;
    return ism_job_is_running(job) ? job->pe : -1;
}

int aclshmem_n_pes(void)
{
    const struct ism_job *job = &ism_instance_here()->job;
    return ism_job_is_running(job) ? job->n_pes : -1;
}

int aclshmem_team_pe_mapping(aclshmem_team_t team, int pe)
{
    const struct ism_team_slot *slot = ism_slot_of(ism_instance_here(), team);
    return slot != NULL ? ism_team_pe_of(slot->team, pe) : -1;
}

int aclshmem_team_translate_pe(aclshmem_team_t src_team, int src_pe, aclshmem_team_t dest_team)
{
    const int pe = aclshmem_team_pe_mapping(src_team, src_pe);
    const struct ism_team_slot *dest = ism_slot_of(ism_instance_here(), dest_team);
    return pe >= 0 && dest != NULL ? ism_team_rank_of(dest->team, pe) : -1;
}

static aclshmem_team_config_t config_of(const struct ism_team_slot *slot)
{
    return (aclshmem_team_config_t){.version = CONFIG_VERSION,
                                    .uniqueid = ism_team_identity(slot->team).id};
}

int aclshmem_team_get_config(aclshmem_team_t team, aclshmem_team_config_t *config)
{
    const struct ism_caller caller = ism_enter();
    struct ism_team_slot *slot;
    enum ism_status status = ism_slot_find(caller.instance, __func__, team, &slot);
    if (status == ISM_OK && config == NULL)
        status = ism_error(ISM_ERR_INVALID, "%s: config is NULL; pass room for it", __func__);
    if (ism_leave(caller, ism_site_of(__func__), status) != ISM_OK)
        return ACLSHMEM_INVALID_PARAM;
    *config = config_of(slot);
    return ACLSHMEM_SUCCESS;
}

static aclshmemx_team_t *create_record(const struct ism_team_slot *slot, aclshmem_team_t handle)
{
    aclshmemx_team_t *record = malloc(sizeof *record);
    if (record == NULL)
        return (void)ism_memory_error("a team's record"), NULL;
    const struct ism_team_identity identity = ism_team_identity(slot->team);
    record->mype = ism_team_rank(slot->team);
    record->start = identity.start;
    record->stride = identity.stride;
    record->size = identity.size;
    record->team_idx = handle;
    record->config = config_of(slot);
    memset(record->pe_mapping, 0xff, sizeof record->pe_mapping);
    for (int rank = 0; rank < record->size; rank++) {
        const int pe = record->start + rank * record->stride;
        record->pe_mapping[rank] = pe;
        record->pe_mapping[ACLSHMEM_MAX_PES + pe] = rank;
    }
    return record;
}

aclshmemx_team_t *isomem_team_record(aclshmem_team_t team)
{
    struct ism_team_slot *slot = ism_slot_of(ism_instance_here(), team);
    if (slot == NULL)
        return NULL;
    /* Sequentially consistent: whoever sees the pointer sees the record. */
    if (slot->record == NULL) {
        aclshmemx_team_t *record = create_record(slot, team);
        if (!atomic_compare_exchange_strong(&slot->record, &(aclshmemx_team_t *){NULL}, record))
            free(record);
    }
    return slot->record;
}
