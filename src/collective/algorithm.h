/* Which algorithm a collective uses. algorithm.c holds the table. */
#ifndef ISM_COLLECTIVE_ALGORITHM_H
#define ISM_COLLECTIVE_ALGORITHM_H

#include "collective/sync.h"

enum ism_algorithm {
    ISM_ALGORITHM_DIRECT,   /* data goes once, from its source to where it is needed */
    ISM_ALGORITHM_IN_SYNC,  /* the sync carries it */
    ISM_ALGORITHM_STAGED,   /* each member copies what the others need, and they read the copy */
    ISM_ALGORITHM_BY_HOST,  /* one message for each pair of hosts */
    ISM_ALGORITHM_DOUBLING, /* whole vectors, along the edges of a cube of hosts */
    ISM_ALGORITHM_HALVING,
    ISM_ALGORITHM_RING,
    /* Forms of the direct one, which each member may choose for itself: */
    ISM_ALGORITHM_PUSHED,   /* the owner of the data writes, where otherwise the others read */
    ISM_ALGORITHM_IN_PIECES /* it serves all receivers with one piece before it takes the next */
};

/* `size` is the bytes per member, or per pair in an all-to-all. */
enum ism_algorithm ism_choose_algorithm(const struct ism_team *team, enum ism_kind kind,
                                        size_t size);

/* The same, with a short cut for what any sync carries: a result of `total` bytes. */
ISM_INLINE enum ism_algorithm ism_algorithm_for(const struct ism_team *team, enum ism_kind kind,
                                                size_t size, size_t total)
{
    return total <= ISM_SYNC_PAYLOAD ? ISM_ALGORITHM_IN_SYNC
                                     : ism_choose_algorithm(team, kind, size);
}

/* How many members of each host share the traffic of an all-reduce. Needs the roster. */
int ism_choose_lanes(const struct ism_team *team, size_t size);

#endif
