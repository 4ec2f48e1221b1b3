/* Collectives of all of a job's PEs on memory that is not symmetric. The data passes in pieces
 * through a staging area of fixed size. The rules of collective.h hold, but for those on `dest`. */
#ifndef ISM_COLLECTIVE_STAGING_H
#define ISM_COLLECTIVE_STAGING_H

#include "base/numbers.h"
#include "base/reduce.h"
#include "collective/team.h"

/* The most that it takes of the heap. */
#define ISM_STAGING_SIZE (6 * ISM_MIB)

struct ism_staging;

/* The job's first allocation. Needs no other PE, but all must have made it before any uses it. */
enum ism_status ism_staging_create(struct ism_team *world, const char *call,
                                   struct ism_staging **staging);

/* The area itself goes with the job. */
void ism_staging_free(struct ism_staging *staging);

struct ism_mailbox *ism_staging_mailbox(const struct ism_staging *staging);

/* With the number of `dests` and of `sources`, where N is one for each PE. */
enum ism_staged_kind {
    ISM_STAGED_BARRIER,           /* 0, 0 */
    ISM_STAGED_BROADCAST,         /* 1, 0: the root's dest is the source */
    ISM_STAGED_ALLREDUCE,         /* 1, 1 */
    ISM_STAGED_REDUCE,            /* 1 at the root, 1 */
    ISM_STAGED_REDUCE_SCATTER,    /* 1, N */
    ISM_STAGED_ALLGATHER,         /* N, 1, all of one size */
    ISM_STAGED_ALLGATHER_VARYING, /* N, 1 */
    ISM_STAGED_GATHER,            /* N at the root, 1 */
    ISM_STAGED_SCATTER,           /* 1, N at the root */
    ISM_STAGED_ALLTOALL,          /* N, N */
    ISM_STAGED_KIND_COUNT
};

struct ism_part {
    char *data;
    size_t size;
};

/* Parts for different PEs may differ in size. Sums of half and bfloat16 accumulate in float, at
 * least within each host. */
struct ism_staged_call {
    const char *name;
    enum ism_staged_kind kind;
    enum ism_type type; /* these two for a reduction, which the type has */
    enum ism_reduce_op op;
    int root; /* a valid PE, or 0 if the kind has none */
    const struct ism_part *dests;
    const struct ism_part *sources;
    size_t n_dests;
    size_t n_sources;
};

/* Needs no other PE. A dest and a source may overlap only if they start at the same address. */
enum ism_status ism_staged_check(const struct ism_staged_call *call);

enum ism_status ism_staged_run(struct ism_staging *staging, const struct ism_staged_call *call);

/* Promises that this PE's next call is that one, and follows at once on some thread. True if
 * all PEs share a host and promise the same within a moment: then that call cannot block. */
bool ism_staging_all_ready(struct ism_staging *staging, const struct ism_staged_call *call);

#endif
