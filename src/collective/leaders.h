/* The pattern in which the leaders of a team's hosts exchange data. */
#ifndef ISM_COLLECTIVE_LEADERS_H
#define ISM_COLLECTIVE_LEADERS_H

#include <string.h>

#include "base/reduce.h"
#include "collective/transfer.h"

/* A hypercube of hosts. What exceeds a power of two is folded in: among the first hosts, each odd
 * one hands its data to the one before it, and gets the result back. Corners keep the hosts' order.
 */
struct ism_cube {
    int corners;
    int folded;
    int corner;   /* this host's, or the one that it is folded into */
    bool is_pair; /* this host shares its corner */
    bool sits_out;
};

struct ism_cube ism_cube_of(const struct ism_team *team);

static inline struct ism_pair ism_pair_with_host(const struct ism_team *team, const char *call,
                                                 int host)
{
    return (struct ism_pair){team, call, ism_leader_pe(team, host)};
}

/* The host across the edge of length `distance`, a power of two. */
static inline int ism_cube_neighbour(struct ism_cube cube, int distance)
{
    const int corner = cube.corner ^ distance;
    return corner < cube.folded ? 2 * corner : corner + cube.folded;
}

/* Where another member's data belongs. Lower hosts are always on the left, so that both ends of an
 * exchange get the same bits. */
enum ism_side {
    ISM_SIDE_LEFT,
    ISM_SIDE_RIGHT,
    ISM_SIDE_WHOLE /* it already includes ours */
};

static inline enum ism_side ism_cube_side(struct ism_cube cube, int distance)
{
    return (cube.corner & distance) != 0 ? ISM_SIDE_LEFT : ISM_SIDE_RIGHT;
}

/* A reduction of `count` elements, which are `size` bytes. */
struct ism_leader_step {
    ism_reduce_kernel *kernel;
    size_t count;
    size_t size;
};

static inline void ism_combine(struct ism_leader_step operation, void *dest, const void *ours,
                               const void *theirs, enum ism_side side)
{
    if (side == ISM_SIDE_WHOLE)
        memcpy(dest, theirs, operation.size);
    else if (side == ISM_SIDE_LEFT)
        operation.kernel(dest, theirs, ours, operation.count);
    else
        operation.kernel(dest, ours, theirs, operation.count);
}

/* Recursive doubling by messages. `merge` adds a message, of any length, to `data`, which it may
 * move. */
struct ism_doubling {
    void *data;
    size_t size;
    void (*merge)(struct ism_doubling *doubling, const struct ism_message *message,
                  enum ism_side side);
    void *context;
};

enum ism_status ism_leaders_double(const struct ism_team *team, const char *call,
                                   struct ism_doubling *doubling);

/* Recursive doubling that reduces the leaders' vectors in place. */
enum ism_status ism_leaders_reduce(const struct ism_team *team, const char *call, void *vector,
                                   struct ism_leader_step operation);

#endif
