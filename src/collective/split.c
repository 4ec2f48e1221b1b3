/* New teams from old. Each member sets its side up alone, and one sync of the parent tells all
 * whether that worked. */
#include "base/log.h"
#include "base/numbers.h"
#include "collective/sync.h"

static enum ism_status enrol(struct ism_team *team, const char *call)
{
    struct ism_world *world = team->world;
    pthread_mutex_lock(&world->lock);
    const bool fits = world->n_split < ISM_MAX_TEAMS;
    if (fits) {
        TAILQ_INSERT_HEAD(&world->split, team, link);
        world->n_split++;
    }
    pthread_mutex_unlock(&world->lock);
    if (fits)
        return ISM_OK;
    return ism_error(ISM_ERR_LIMIT,
                     "%s: this PE is in %d teams, which is the limit; destroy those that are no "
                     "longer needed",
                     call, ISM_MAX_TEAMS);
}

void ism_team_destroy(struct ism_team *team)
{
    if (team == NULL || team == team->world->all || team == team->world->host)
        return;
    struct ism_world *world = team->world;
    pthread_mutex_lock(&world->lock);
    TAILQ_REMOVE(&world->split, team, link);
    world->n_split--;
    pthread_mutex_unlock(&world->lock);
    ism_team_free(team);
}

/* `part` is valid, and in the parent's numbering. `axis` tells the teams of one split apart. */
static enum ism_status join(struct ism_team *parent, const char *call, struct ism_triplet part,
                            unsigned axis, struct ism_team **team)
{
    if (ism_triplet_rank_of(part, 0, parent->rank) < 0)
        return ISM_OK;
    const struct ism_triplet outer = parent->triplet;
    const struct ism_triplet triplet = {.start = outer.start + part.start * outer.stride,
                                        .stride = part.size > 1 ? part.stride * outer.stride : 1,
                                        .size = part.size,
                                        .list = outer.list};
    const uint64_t origin = ism_digest(ism_digest(parent->id, parent->splits), axis);
    struct ism_team *made;
    enum ism_status status =
        ism_team_create(parent->world, call, ism_triplet_digest(origin, triplet), triplet, &made);
    if (status != ISM_OK)
        return status;
    status = enrol(made, call);
    if (status == ISM_OK)
        *team = made;
    else
        ism_team_free(made);
    return status;
}

/* Keeps the new teams on all members or on none. */
static enum ism_status conclude(struct ism_team *parent, const struct ism_sync_request *sync,
                                struct ism_team **teams, size_t count)
{
    const enum ism_status status = ism_sync_exchange(parent, sync);
    if (status == ISM_OK)
        parent->splits++;
    for (size_t i = 0; i < count && status != ISM_OK; i++) {
        ism_team_destroy(teams[i]);
        teams[i] = NULL;
    }
    return status;
}

enum ism_status ism_team_split(struct ism_team *parent, const char *call, int start, int stride,
                               int size, struct ism_team **team)
{
    const uint64_t began = ism_collective_begin(parent, call);
    const struct ism_triplet part = {.start = start, .stride = stride, .size = size};
    struct ism_sync_request sync = {
        .call = call,
        .signature = {ISM_KIND_SPLIT, {(uint64_t)start, (uint64_t)stride, (uint64_t)size}},
        .failure = ism_triplet_check(call, part, parent->triplet.size)};
    *team = NULL;
    if (sync.failure == ISM_OK)
        sync.failure = join(parent, call, part, 0, team);
    return ism_collective_end(parent, call, began, conclude(parent, &sync, team, 1));
}

static enum ism_status join_grid(struct ism_team *parent, const char *call, int x_range,
                                 struct ism_team *teams[2])
{
    if (x_range < 1)
        return ism_error(ISM_ERR_INVALID, "%s: the x range is %d; pass at least 1", call, x_range);
    const int size = parent->triplet.size;
    const int width = x_range < size ? x_range : size;
    const int x = parent->rank % width;
    const int left = size - (parent->rank - x);
    const struct ism_triplet row = {
        .start = parent->rank - x, .stride = 1, .size = left < width ? left : width};
    const struct ism_triplet column = {
        .start = x, .stride = width, .size = (size - x + width - 1) / width};
    const enum ism_status status = join(parent, call, row, 0, &teams[0]);
    return status != ISM_OK ? status : join(parent, call, column, 1, &teams[1]);
}

enum ism_status ism_team_split_2d(struct ism_team *parent, const char *call, int x_range,
                                  struct ism_team **row, struct ism_team **column)
{
    const uint64_t began = ism_collective_begin(parent, call);
    struct ism_team *teams[2] = {NULL, NULL};
    const struct ism_sync_request sync = {.call = call,
                                          .signature = {ISM_KIND_SPLIT_2D, {(uint64_t)x_range}},
                                          .failure = join_grid(parent, call, x_range, teams)};
    const enum ism_status status = conclude(parent, &sync, teams, ISM_COUNT_OF(teams));
    *row = teams[0];
    *column = teams[1];
    return ism_collective_end(parent, call, began, status);
}
