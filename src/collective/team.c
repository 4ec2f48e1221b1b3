/* Works out who is in a team and where, and answers questions about it. */
#include <limits.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/numbers.h"
#include "collective/team_state.h"

_Static_assert(ISM_MAX_PES <= UINT16_MAX, "a leader's rank is kept in 16 bits");

uint64_t ism_triplet_digest(uint64_t digest, struct ism_triplet triplet)
{
    digest = ism_digest(digest, (uint64_t)triplet.start);
    digest = ism_digest(digest, (uint64_t)triplet.stride);
    return ism_digest(digest, (uint64_t)triplet.size);
}

static int compare_ints(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

int ism_triplet_rank_of(struct ism_triplet triplet, int n_listed, int pe)
{
    if (pe < 0 || pe >= ISM_MAX_PES)
        return -1;
    int index = pe;
    if (triplet.list != NULL) {
        const int *found = bsearch(&pe, triplet.list, (size_t)n_listed, sizeof pe, compare_ints);
        if (found == NULL)
            return -1;
        index = (int)(found - triplet.list);
    }
    if (index == triplet.start)
        return 0;
    if (triplet.size == 1 || (index - triplet.start) % triplet.stride != 0)
        return -1;
    const int rank = (index - triplet.start) / triplet.stride;
    return rank > 0 && rank < triplet.size ? rank : -1;
}

enum ism_status ism_triplet_check(const char *call, struct ism_triplet triplet, int parent_size)
{
    const int64_t last = triplet.start + ((int64_t)triplet.size - 1) * triplet.stride;
    if (triplet.size < 1)
        return ism_error(ISM_ERR_INVALID, "%s: the size is %d; pass at least 1", call,
                         triplet.size);
    if (triplet.stride == 0 && triplet.size > 1)
        return ism_error(ISM_ERR_INVALID,
                         "%s: stride 0 with size %d names one PE several times; pass another "
                         "stride, or size 1",
                         call, triplet.size);
    if (triplet.start < 0 || triplet.start >= parent_size || last < 0 || last >= parent_size)
        return ism_error(ISM_ERR_INVALID,
                         "%s: start %d, stride %d and size %d reach from PE %d to PE %lld; keep "
                         "them between 0 and %d",
                         call, triplet.start, triplet.stride, triplet.size, triplet.start,
                         (long long)last, parent_size - 1);
    return ISM_OK;
}

/* Counts the team's hosts and this host's members, and lists them where there is room to. */
static void survey(struct ism_team *team, struct ism_member *members, uint16_t *leaders)
{
    const struct ism_job *job = team->job;
    unsigned char seen[ISM_MAX_PES / CHAR_BIT] = {0};
    team->n_hosts = 0;
    team->n_local = 0;
    for (int rank = 0; rank < team->triplet.size; rank++) {
        const int pe = ism_triplet_pe(team->triplet, rank);
        const int host = job->host_of[pe];
        const bool is_local = ism_job_shares_host(job, pe);
        const unsigned char bit = (unsigned char)(1U << host % CHAR_BIT);
        if ((seen[host / CHAR_BIT] & bit) == 0) {
            seen[host / CHAR_BIT] |= bit;
            if (is_local)
                team->host = team->n_hosts;
            if (leaders != NULL)
                leaders[team->n_hosts] = (uint16_t)rank;
            team->n_hosts++;
        }
        if (pe == job->pe) {
            team->rank = rank;
            team->local_rank = team->n_local;
        }
        if (is_local && members != NULL)
            members[team->n_local] = (struct ism_member){.rank = rank, .pe = pe};
        team->n_local += is_local;
    }
}

static enum ism_shape shape_of(const struct ism_team *team)
{
    if (team->triplet.size == 1)
        return ISM_SHAPE_ALONE;
    return team->n_hosts == 1 && team->n_local <= ISM_FLAT_MEMBERS ? ISM_SHAPE_FLAT
                                                                   : ISM_SHAPE_TREE;
}

enum ism_status ism_team_create(struct ism_world *world, const char *call, uint64_t id,
                                struct ism_triplet triplet, struct ism_team **team)
{
    struct ism_job *job = world->job;
    struct ism_team plan = {.job = job,
                            .digest_mask = job->settings.checks ? UINT64_MAX : 0,
                            .triplet = triplet,
                            .id = id,
                            .world = world};
    survey(&plan, NULL, NULL);
    plan.shape = shape_of(&plan);
    plan.capacity = plan.n_hosts == triplet.size ? ISM_LONG_PAYLOAD : ISM_SYNC_PAYLOAD;

    const size_t n_listed = plan.n_hosts == triplet.size ? 0 : (size_t)plan.n_hosts;
    struct ism_team *made = malloc(sizeof plan + (size_t)plan.n_local * sizeof *made->members +
                                   n_listed * sizeof *made->leaders);
    if (made == NULL)
        return ism_memory_error("a team");
    *made = plan;
    if (n_listed != 0)
        made->leaders = (uint16_t *)(made->members + plan.n_local);
    survey(made, made->members, made->leaders);

    if (made->n_local > 1) {
        const enum ism_status status =
            ism_team_area_enter(job, call, id, made->members, made->n_local);
        if (status != ISM_OK) {
            free(made);
            return status;
        }
        made->sequence = made->members[made->local_rank].slot->sequence;
    }
    *team = made;
    return ISM_OK;
}

void ism_team_free(struct ism_team *team)
{
    if (team->n_local > 1) {
        team->members[team->local_rank].slot->sequence = team->sequence;
        ism_team_area_leave(team->job, team->members, team->n_local);
    }
    free(team->roster);
    free(team->abandoned_scratch);
    free(team);
}

struct ism_team_identity ism_team_identity(const struct ism_team *team)
{
    return (struct ism_team_identity){team->triplet.start, team->triplet.stride, team->triplet.size,
                                      team->id};
}

struct ism_job *ism_team_job(const struct ism_team *team)
{
    return team->job;
}

int ism_team_size(const struct ism_team *team)
{
    return team->triplet.size;
}

int ism_team_rank(const struct ism_team *team)
{
    return team->rank;
}

int ism_team_pe_of(const struct ism_team *team, int rank)
{
    return rank >= 0 && rank < team->triplet.size ? ism_triplet_pe(team->triplet, rank) : -1;
}

int ism_team_rank_of(const struct ism_team *team, int pe)
{
    return ism_triplet_rank_of(team->triplet, team->job->n_local, pe);
}
