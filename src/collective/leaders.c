#include "collective/leaders.h"

struct ism_cube ism_cube_of(const struct ism_team *team)
{
    struct ism_cube cube = {.corners = 1};
    while (cube.corners * 2 <= team->n_hosts)
        cube.corners *= 2;
    cube.folded = team->n_hosts - cube.corners;
    cube.is_pair = team->host < 2 * cube.folded;
    cube.sits_out = cube.is_pair && team->host % 2 != 0;
    cube.corner = cube.is_pair ? team->host / 2 : team->host - cube.folded;
    return cube;
}

static enum ism_status merge_from(struct ism_pair pair, struct ism_doubling *doubling,
                                  enum ism_side side)
{
    struct ism_message *message = ism_pair_receive(pair);
    if (message == NULL)
        return ISM_ERR_CANCELLED;
    doubling->merge(doubling, message, side);
    ism_pair_discard(pair, message);
    return ISM_OK;
}

static enum ism_status swap(struct ism_pair pair, struct ism_doubling *doubling, enum ism_side side)
{
    const enum ism_status status = ism_pair_send(pair, doubling->data, doubling->size);
    return status != ISM_OK ? status : merge_from(pair, doubling, side);
}

enum ism_status ism_leaders_double(const struct ism_team *team, const char *call,
                                   struct ism_doubling *doubling)
{
    const struct ism_cube cube = ism_cube_of(team);
    const struct ism_pair twin = ism_pair_with_host(team, call, team->host ^ cube.is_pair);
    if (cube.sits_out)
        return swap(twin, doubling, ISM_SIDE_WHOLE);

    enum ism_status status = cube.is_pair ? merge_from(twin, doubling, ISM_SIDE_RIGHT) : ISM_OK;
    for (int distance = 1; distance < cube.corners && status == ISM_OK; distance *= 2)
        status = swap(ism_pair_with_host(team, call, ism_cube_neighbour(cube, distance)), doubling,
                      ism_cube_side(cube, distance));
    if (cube.is_pair && status == ISM_OK)
        status = ism_pair_send(twin, doubling->data, doubling->size);
    return status;
}

static void merge_vector(struct ism_doubling *doubling, const struct ism_message *message,
                         enum ism_side side)
{
    const struct ism_leader_step *operation = doubling->context;
    /* The sizes can differ only with the checks off. */
    if (message->size == doubling->size)
        ism_combine(*operation, doubling->data, doubling->data, message->data, side);
}

enum ism_status ism_leaders_reduce(const struct ism_team *team, const char *call, void *vector,
                                   struct ism_leader_step operation)
{
    struct ism_doubling doubling = {vector, operation.size, merge_vector, &operation};
    return ism_leaders_double(team, call, &doubling);
}
