/* Creating, destroying and asking about teams. */
#include <stdlib.h>

#include "collective/watched.h"
#include "openshmem/context.h"

static struct ism_osh_team describe(struct ism_team *members, shmem_team_t handle, int num_contexts)
{
    return (struct ism_osh_team){members, handle, ism_team_size(members), num_contexts, NULL};
}

void ism_osh_teams_start(struct ism_team *world)
{
    ism_osh_predefined[0] = describe(world, SHMEM_TEAM_WORLD, 0);
    ism_osh_predefined[1] = describe(ism_team_of_host(world), SHMEM_TEAM_SHARED, 0);
}

static void free_team(void *team)
{
    free(((struct ism_osh_team *)team)->pes);
    free(team);
}

void ism_osh_teams_stop(void)
{
    ism_osh_release_contexts_of(NULL);
    ism_handles_drop(&ism_osh_teams, NULL, free_team);
    for (size_t i = 0; i < ISM_COUNT_OF(ism_osh_predefined); i++)
        free(ism_osh_predefined[i].pes);
    memset(ism_osh_predefined, 0, sizeof ism_osh_predefined);
}

/* The other members have the team by now, so a lack of memory ends the job. */
static shmem_team_t handle_for(struct ism_team *members, int num_contexts)
{
    if (members == NULL)
        return SHMEM_TEAM_INVALID;
    struct ism_osh_team *team = malloc(sizeof *team);
    if (team == NULL)
        ism_osh_require(ism_memory_error("a team"));
    const uintptr_t handle = ism_handle_create(&ism_osh_teams, NULL, team);
    if (handle == 0)
        ism_osh_abort();
    *team = describe(members, (shmem_team_t)handle, num_contexts);
    return team->handle;
}

static enum ism_status check_mask(const char *call, const shmem_team_config_t *config, long mask)
{
    if ((mask & ~SHMEM_TEAM_NUM_CONTEXTS) != 0)
        return ism_error(ISM_ERR_INVALID,
                         "%s: the configuration mask %#lx has unknown bits; pass 0 or "
                         "SHMEM_TEAM_NUM_CONTEXTS",
                         call, (unsigned long)mask);
    if (mask != 0 && config == NULL)
        return ism_error(ISM_ERR_INVALID,
                         "%s: the configuration is NULL but its mask is not 0; pass a "
                         "shmem_team_config_t, or a mask of 0",
                         call);
    return ISM_OK;
}

/* Clears one result of a split, and returns its num_contexts. A mistake here may be this PE's
 * alone, and returning would leave the others waiting, so it ends the job. */
static int prepare_result(const char *call, const shmem_team_config_t *config, long mask,
                          shmem_team_t *result)
{
    ism_osh_require_given(call, "the place for the new team", result);
    *result = SHMEM_TEAM_INVALID;
    ism_osh_require(check_mask(call, config, mask));
    if (mask != 0 && config->num_contexts < 0)
        ism_osh_fatal("%s: num_contexts is %d; pass 0 or more", call, config->num_contexts);
    return mask != 0 ? config->num_contexts : 0;
}

/* For the calls that refuse SHMEM_TEAM_INVALID in silence, and return a status. */
static struct ism_osh_team *find_if_valid(const char *call, shmem_team_t team)
{
    return team == SHMEM_TEAM_INVALID ? NULL : ism_osh_find(&ism_osh_teams, call, team);
}

static int split_result(enum ism_status status)
{
    if (status == ISM_ERR_MISMATCH)
        ism_osh_abort();
    return (int)status;
}

int pshmem_team_split_strided(shmem_team_t parent_team, int start, int stride, int size,
                              const shmem_team_config_t *config, long config_mask,
                              shmem_team_t *new_team)
{
    const int num_contexts = prepare_result(ISM_CALLED, config, config_mask, new_team);
    const struct ism_osh_team *parent = find_if_valid(ISM_CALLED, parent_team);
    if (parent == NULL)
        return ISM_ERR_INVALID;
    struct ism_team *team;
    const enum ism_status status =
        ISM_WATCHED(ism_team_split)(parent->members, ISM_CALLED, start, stride, size, &team);
    if (status == ISM_OK)
        *new_team = handle_for(team, num_contexts);
    return split_result(status);
}
ISM_PUBLIC(shmem_team_split_strided)

int pshmem_team_split_2d(shmem_team_t parent_team, int xrange,
                         const shmem_team_config_t *xaxis_config, long xaxis_mask,
                         shmem_team_t *xaxis_team, const shmem_team_config_t *yaxis_config,
                         long yaxis_mask, shmem_team_t *yaxis_team)
{
    const int row_contexts = prepare_result(ISM_CALLED, xaxis_config, xaxis_mask, xaxis_team);
    const int column_contexts = prepare_result(ISM_CALLED, yaxis_config, yaxis_mask, yaxis_team);
    const struct ism_osh_team *parent = find_if_valid(ISM_CALLED, parent_team);
    if (parent == NULL)
        return ISM_ERR_INVALID;
    struct ism_team *row;
    struct ism_team *column;
    const enum ism_status status =
        ISM_WATCHED(ism_team_split_2d)(parent->members, ISM_CALLED, xrange, &row, &column);
    if (status == ISM_OK) {
        *xaxis_team = handle_for(row, row_contexts);
        *yaxis_team = handle_for(column, column_contexts);
    }
    return split_result(status);
}
ISM_PUBLIC(shmem_team_split_2d)

void pshmem_team_destroy(shmem_team_t team)
{
    if (team == SHMEM_TEAM_INVALID)
        return;
    struct ism_osh_team *found = ism_osh_expect(&ism_osh_teams, ISM_CALLED, team);
    if (found == &ism_osh_predefined[0] || found == &ism_osh_predefined[1])
        ism_osh_fatal("%s: %s is predefined; destroy only teams that a split has made", ISM_CALLED,
                      team == SHMEM_TEAM_WORLD ? "SHMEM_TEAM_WORLD" : "SHMEM_TEAM_SHARED");
    if (found->pes != NULL) {
        ism_osh_release_contexts_of(found);
        ISM_RACE(mute, true); /* nobody has promised to complete the default context */
        ism_osh_require(ism_quiet(&ism_osh.job, ISM_CALLED, ISM_ALL_PES));
        ISM_RACE(mute, false);
    }
    ism_handle_drop((uintptr_t)team);
    ism_team_destroy(found->members);
    free_team(found);
}
ISM_PUBLIC(shmem_team_destroy)

static const struct ism_team *team_of(const char *call, shmem_team_t team)
{
    return ism_osh_expect(&ism_osh_teams, call, team)->members;
}

int pshmem_team_my_pe(shmem_team_t team)
{
    return team == SHMEM_TEAM_INVALID ? -1 : ism_team_rank(team_of(ISM_CALLED, team));
}
ISM_PUBLIC(shmem_team_my_pe)

int pshmem_team_n_pes(shmem_team_t team)
{
    return team == SHMEM_TEAM_INVALID ? -1 : ism_team_size(team_of(ISM_CALLED, team));
}
ISM_PUBLIC(shmem_team_n_pes)

int pshmem_team_translate_pe(shmem_team_t src_team, int src_pe, shmem_team_t dest_team)
{
    if (src_team == SHMEM_TEAM_INVALID || dest_team == SHMEM_TEAM_INVALID)
        return -1;
    const int pe = ism_team_pe_of(team_of(ISM_CALLED, src_team), src_pe);
    return ism_team_rank_of(team_of(ISM_CALLED, dest_team), pe);
}
ISM_PUBLIC(shmem_team_translate_pe)

int pshmem_team_get_config(shmem_team_t team, long config_mask, shmem_team_config_t *config)
{
    const struct ism_osh_team *found = find_if_valid(ISM_CALLED, team);
    if (found == NULL || check_mask(ISM_CALLED, config, config_mask) != ISM_OK)
        return ISM_ERR_INVALID;
    if (config_mask != 0)
        config->num_contexts = found->num_contexts;
    return ISM_OK;
}
ISM_PUBLIC(shmem_team_get_config)

void *pshmem_team_ptr(shmem_team_t team, const void *dest, int pe)
{
    if (team == SHMEM_TEAM_INVALID)
        return NULL;
    return ism_pointer(&ism_osh.job, dest, ism_team_pe_of(team_of(ISM_CALLED, team), pe));
}
ISM_PUBLIC(shmem_team_ptr)
