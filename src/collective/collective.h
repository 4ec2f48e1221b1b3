/* Collectives on a team. One thread per PE and team at a time: a second one ends the job. Different
 * teams run in parallel.
 *
 * Every call checks that all members made the same call with the same sizes. If not, one message
 * names both calls, and all members get ISM_ERR_MISMATCH only after it has been written. A member
 * that refuses its own arguments says why, and all members get its status. `dest` is symmetric and
 * the same on all members; `source` may be any memory. Counts are in elements.
 *
 * After ISM_ERR_CANCELLED the members are out of step, and the team refuses further calls. */
#ifndef ISM_COLLECTIVE_COLLECTIVE_H
#define ISM_COLLECTIVE_COLLECTIVE_H

#include "base/reduce.h"
#include "collective/team.h"

/* A barrier first completes this PE's operations; a sync does not. They match each other. */
enum ism_status ism_sync(struct ism_team *team, const char *call);
enum ism_status ism_barrier(struct ism_team *team, const char *call);

/* A sync that leaves *all_true true only if it was on every member. */
enum ism_status ism_team_agree(struct ism_team *team, const char *call, bool *all_true);

struct ism_buffers {
    void *dest;
    const void *source;
    size_t count;
    size_t width;
};

/* Writes the root's own `dest` only if `to_root`. `dest` may equal `source`. */
enum ism_status ism_broadcast(struct ism_team *team, const char *call,
                              const struct ism_buffers *buffers, int root, bool to_root);

/* Concatenate in rank order. `source` may be this PE's own part of `dest`. In ism_collect the count
 * may differ between PEs. */
enum ism_status ism_allgather(struct ism_team *team, const char *call,
                              const struct ism_buffers *buffers);
enum ism_status ism_collect(struct ism_team *team, const char *call,
                            const struct ism_buffers *buffers);

/* `count` elements per pair; strides are in elements, and at least 1. */
enum ism_status ism_alltoall(struct ism_team *team, const char *call,
                             const struct ism_buffers *buffers, ptrdiff_t dest_stride,
                             ptrdiff_t source_stride);

/* `dest` may equal `source`. All PEs get the same bits, in every run with the same hosts. */
enum ism_status ism_allreduce(struct ism_team *team, const char *call,
                              const struct ism_buffers *buffers, enum ism_type type,
                              enum ism_reduce_op op);

/* Prefix sums. `dest` may equal `source`. */
enum ism_status ism_scan(struct ism_team *team, const char *call, const struct ism_buffers *buffers,
                         enum ism_type type, bool inclusive);

#endif
