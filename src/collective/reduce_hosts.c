/* The part of an all-reduce that crosses the network, if it does not fit a sync message. Each lane
 * has one member on every host, which is its leader there.
 *
 * Up to a size, whole vectors go by recursive doubling. Beyond it, each leader comes to own a slice
 * of the result and then hands it out. It fetches its operands, so that its scratch is never
 * overrun, and puts results straight into dest. A range is overwritten only by a result that was
 * made from it, so nobody can still be reading it. */
#include "collective/algorithm.h"
#include "collective/leaders.h"
#include "collective/reduction.h"
#include "collective/roster.h"

#define PIECE (512 * ISM_KIB)

struct leader {
    const struct ism_reduction *reduction;
    struct ism_range range;
    char *scratch; /* two pieces */
    char *dest;
    struct ism_place operand; /* the source at first, and dest once that holds partial results */
};

size_t ism_reduce_hosts_scratch(size_t size)
{
    return ism_min(size, 2 * PIECE);
}

static const char *own_operand(const struct leader *leader)
{
    return ism_own_pointer(leader->reduction->team->job, leader->operand);
}

static struct ism_pair with_host(const struct leader *leader, int host)
{
    const struct ism_team *team = leader->reduction->team;
    return ism_pair_with_member(team, leader->reduction->call, host, team->local_rank);
}

static struct ism_leader_step operation_on(const struct ism_reduction *reduction, size_t size)
{
    return (struct ism_leader_step){reduction->kernel, size / reduction->width, size};
}

static enum ism_status reduce_by_doubling(const struct leader *leader)
{
    const struct ism_reduction *reduction = leader->reduction;
    ism_copy(leader->dest, own_operand(leader), reduction->size);
    return ism_leaders_reduce(reduction->team, reduction->call, leader->dest,
                              operation_on(reduction, reduction->size));
}

/* Waits until the other leader offers its operand, and combines a range of it with ours into dest.
 * The next piece travels while this one is reduced. */
static enum ism_status absorb(const struct leader *leader, struct ism_pair pair,
                              struct ism_range range, enum ism_side side)
{
    struct ism_place theirs = {0};
    enum ism_status status = ism_pair_await_place(pair, &theirs);
    if (status == ISM_OK)
        status = ism_pair_get(pair, leader->scratch, ism_place_plus(theirs, range.offset),
                              ism_min(PIECE, range.size));
    for (size_t done = 0; done < range.size && status == ISM_OK; done += PIECE) {
        const size_t offset = range.offset + done;
        const size_t size = ism_min(PIECE, range.size - done);
        const size_t next = ism_min(PIECE, range.size - done - size);
        if (next != 0)
            status = ism_pair_start_get(pair, leader->scratch + (done + PIECE) % (2 * PIECE),
                                        ism_place_plus(theirs, offset + size), next);
        ism_combine(operation_on(leader->reduction, size), leader->dest + offset,
                    own_operand(leader) + offset, leader->scratch + done % (2 * PIECE), side);
        if (next != 0 && status == ISM_OK)
            status = ism_pair_quiet(pair);
    }
    return status;
}

static enum ism_status hand_out(const struct leader *leader, struct ism_pair pair,
                                struct ism_range range)
{
    const struct ism_place place = ism_place_plus(leader->reduction->places.dest, range.offset);
    const enum ism_status status =
        ism_pair_put(pair, place, leader->dest + range.offset, range.size);
    return status != ISM_OK ? status : ism_pair_announce(pair);
}

/* Halves the range with the neighbour at `distance`, has the rest of the cube finish our half, and
 * swaps the finished halves. */
static enum ism_status halve_and_double(struct leader *leader, struct ism_cube cube, int distance,
                                        struct ism_range range)
{
    if (distance >= cube.corners)
        return ISM_OK;
    const struct ism_pair pair = with_host(leader, ism_cube_neighbour(cube, distance));
    const enum ism_side side = ism_cube_side(cube, distance);
    struct ism_range half = ism_slice(range.size, 2, side == ISM_SIDE_LEFT);
    half.offset += range.offset;

    enum ism_status status = ism_pair_send_place(pair, leader->operand);
    if (status == ISM_OK)
        status = absorb(leader, pair, half, side);
    leader->operand = leader->reduction->places.dest;
    if (status == ISM_OK)
        status = halve_and_double(leader, cube, 2 * distance, half);
    if (status == ISM_OK)
        status = hand_out(leader, pair, half);
    return status != ISM_OK ? status : ism_pair_await_arrival(pair);
}

static enum ism_status reduce_in_cube(struct leader *leader, struct ism_cube cube)
{
    const struct ism_pair twin = with_host(leader, leader->reduction->team->host ^ cube.is_pair);
    const struct ism_range all = leader->range;
    enum ism_status status = ISM_OK;
    if (cube.sits_out) {
        status = ism_pair_send_place(twin, leader->operand);
        return status != ISM_OK ? status : ism_pair_await_arrival(twin);
    }
    if (cube.is_pair) {
        status = absorb(leader, twin, all, ISM_SIDE_RIGHT);
        leader->operand = leader->reduction->places.dest;
    }
    if (status == ISM_OK)
        status = halve_and_double(leader, cube, 1, all);
    return status == ISM_OK && cube.is_pair ? hand_out(leader, twin, all) : status;
}

/* The slice that set out from the host `distance` places before ours. */
static struct ism_range ring_slice(const struct leader *leader, int distance)
{
    const struct ism_team *team = leader->reduction->team;
    struct ism_range slice = ism_slice(leader->range.size, team->n_hosts,
                                       (team->host - distance + team->n_hosts) % team->n_hosts);
    slice.offset += leader->range.offset;
    return slice;
}

/* Each slice goes round once to be reduced, and once more to be handed out. */
static enum ism_status reduce_in_ring(const struct leader *leader)
{
    const struct ism_team *team = leader->reduction->team;
    const int hosts = team->n_hosts;
    const struct ism_pair before = with_host(leader, (team->host + hosts - 1) % hosts);
    const struct ism_pair after = with_host(leader, (team->host + 1) % hosts);
    enum ism_status status = ISM_OK;
    for (int step = 1; step < hosts && status == ISM_OK; step++) {
        status = ism_pair_send_place(after,
                                     step == 1 ? leader->operand : leader->reduction->places.dest);
        if (status == ISM_OK)
            status = absorb(leader, before, ring_slice(leader, step), ISM_SIDE_LEFT);
    }
    for (int step = 0; step < hosts - 1 && status == ISM_OK; step++) {
        status = hand_out(leader, after, ring_slice(leader, (step + hosts - 1) % hosts));
        if (status == ISM_OK)
            status = ism_pair_await_arrival(before);
    }
    return status;
}

enum ism_status ism_reduce_hosts(const struct ism_reduction *reduction, struct ism_range range,
                                 char *scratch)
{
    const struct ism_team *team = reduction->team;
    struct leader leader = {reduction, range, scratch,
                            ism_own_pointer(team->job, reduction->places.dest),
                            reduction->places.source};
    const enum ism_algorithm algorithm = ism_choose_algorithm(team, ISM_KIND_ALLREDUCE, range.size);
    if (algorithm == ISM_ALGORITHM_DOUBLING && range.size == reduction->size)
        return reduce_by_doubling(&leader);
    return algorithm == ISM_ALGORITHM_RING ? reduce_in_ring(&leader)
                                           : reduce_in_cube(&leader, ism_cube_of(team));
}
