/* The teams that a job has without asking: all PEs, this host's, and the ones that it borrows. */
#include <stdlib.h>

#include "base/log.h"
#include "base/machine.h"
#include "base/numbers.h"
#include "collective/sync.h"

enum {
    BORROWED_KEPT = 32
};

/* Roots of the teams' ids. */
enum origin {
    ORIGIN_ALL = 1,
    ORIGIN_HOST,
    ORIGIN_BORROWED
};

static uint64_t id_from(enum origin origin, uint64_t detail)
{
    return ism_digest(ism_digest(0, origin), detail);
}

static enum ism_status create_world(struct ism_job *job, struct ism_team **all)
{
    struct ism_world *world = calloc(1, sizeof *world + (size_t)job->n_local * sizeof(int));
    if (world == NULL)
        return ism_memory_error("the job's teams");
    world->job = job;
    world->core_cache = ism_caches().second;
    pthread_mutex_init(&world->lock, NULL);
    TAILQ_INIT(&world->split);
    TAILQ_INIT(&world->borrowed);

    const int host = job->host_of[job->pe];
    struct ism_triplet local = {.stride = 1, .list = world->host_pes};
    for (int pe = 0; pe < job->n_pes; pe++) {
        if (ism_job_shares_host(job, pe))
            world->host_pes[local.size++] = pe;
    }
    const struct ism_triplet everyone = {.stride = 1, .size = job->n_pes};
    const char *call = "the start of the job";
    world->has_chiplets = ism_host_has_chiplets(job, call);
    const enum ism_status status =
        ism_team_create(world, call, id_from(ORIGIN_ALL, 0), everyone, &world->all);
    if (status != ISM_OK)
        return status;
    ism_team_area_lengthen(job, world->all->members, job->n_local);
    world->all->capacity = ISM_LONG_PAYLOAD;
    for (int i = 0; i < 2 && job->n_pes == 2 && job->n_local == 2; i++)
        world->all->batons[i] = ism_batons(job) + (size_t)(i ^ job->pe) * ISM_BATON;
    *all = world->all;
    return ism_team_create(world, call, id_from(ORIGIN_HOST, (uint64_t)host), local, &world->host);
}

enum ism_status ism_world_start(struct ism_job *job, const struct ism_job_config *config,
                                struct ism_team **world)
{
    struct ism_job_config with_sync_area = *config;
    with_sync_area.sync_area_size = ism_sync_area_size();
    const enum ism_status status = ism_job_start(job, &with_sync_area);
    if (status != ISM_OK)
        return status;
    /* The other PEs have started, and without a team there is no way to call them back. */
    if (create_world(job, world) != ISM_OK)
        ism_job_end(job, EXIT_FAILURE);
    return ISM_OK;
}

static void free_teams(struct ism_team_list *list)
{
    for (struct ism_team *team = TAILQ_FIRST(list), *next; team != NULL; team = next) {
        next = TAILQ_NEXT(team, link);
        ism_team_free(team);
    }
}

enum ism_status ism_world_finish(struct ism_team *world, const char *call)
{
    const struct ism_sync_request sync = {.call = call, .signature = {.kind = ISM_KIND_FINISH}};
    const uint64_t start = ism_collective_begin(world, call);
    const enum ism_status status =
        ism_collective_end(world, call, start, ism_quiet_and_sync(world, &sync));
    if (status != ISM_OK)
        return status;

    struct ism_world *state = world->world;
    if (state->job->embedded) /* its guard must not look at a job that is being taken apart */
        ism_wait_limit_thread(0, NULL, NULL);
    free_teams(&state->split);
    free_teams(&state->borrowed);
    ism_team_free(state->host);
    ism_team_free(state->all);
    ism_job_stop(state->job);
    pthread_mutex_destroy(&state->lock);
    free(state);
    return ISM_OK;
}

struct ism_team *ism_team_of_host(struct ism_team *world)
{
    return world->world->host;
}

/* Drops the team that has been idle for longest. A broken one stays, to go on refusing calls. */
static void drop_one_borrowed(struct ism_world *world)
{
    struct ism_team *team = TAILQ_LAST(&world->borrowed, ism_team_list);
    while (team != NULL && (team->borrowers != 0 || team->shape == ISM_SHAPE_BROKEN))
        team = TAILQ_PREV(team, ism_team_list, link);
    if (team == NULL)
        return;
    TAILQ_REMOVE(&world->borrowed, team, link);
    world->n_borrowed--;
    ism_team_free(team);
}

/* Under the world's lock. */
static enum ism_status lend(struct ism_world *world, const char *call, uint64_t id,
                            struct ism_triplet triplet, struct ism_team **lent)
{
    struct ism_team *team = TAILQ_FIRST(&world->borrowed);
    while (team != NULL && team->id != id)
        team = TAILQ_NEXT(team, link);
    if (team != NULL) {
        TAILQ_REMOVE(&world->borrowed, team, link);
    } else {
        const enum ism_status status = ism_team_create(world, call, id, triplet, &team);
        if (status != ISM_OK)
            return status;
        if (world->n_borrowed >= BORROWED_KEPT)
            drop_one_borrowed(world);
        world->n_borrowed++;
    }
    TAILQ_INSERT_HEAD(&world->borrowed, team, link);
    team->borrowers++;
    *lent = team;
    return ISM_OK;
}

enum ism_status ism_team_borrow(struct ism_team *world, const char *call, int start, int stride,
                                int size, uint64_t tag, struct ism_team **team)
{
    const struct ism_triplet triplet = {
        .start = start, .stride = size == 1 ? 1 : stride, .size = size};
    if (start == 0 && triplet.stride == 1 && size == world->triplet.size && tag == 0) {
        *team = world;
        return ISM_OK;
    }
    enum ism_status status = ism_triplet_check(call, triplet, world->triplet.size);
    if (status != ISM_OK)
        return status;
    if (ism_triplet_rank_of(triplet, 0, world->rank) < 0)
        return ism_error(ISM_ERR_INVALID,
                         "%s: this PE is not in the active set with start %d, stride %d and size "
                         "%d; only its members may make the call",
                         call, start, stride, size);

    const uint64_t id = ism_triplet_digest(id_from(ORIGIN_BORROWED, tag), triplet);
    pthread_mutex_lock(&world->world->lock);
    status = lend(world->world, call, id, triplet, team);
    pthread_mutex_unlock(&world->world->lock);
    return status;
}

void ism_team_return(struct ism_team *team)
{
    struct ism_world *world = team->world;
    if (team == world->all)
        return;
    pthread_mutex_lock(&world->lock);
    team->borrowers--;
    pthread_mutex_unlock(&world->lock);
}
