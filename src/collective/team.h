/* Teams: ordered subsets of a job's PEs, with what their collectives need. */
#ifndef ISM_COLLECTIVE_TEAM_H
#define ISM_COLLECTIVE_TEAM_H

#include "core/job.h"

enum {
    ISM_MAX_TEAMS = 4096 /* alive on one PE */
};

struct ism_team;

/* Starts the job and makes the team of all its PEs. Sets the config's sync area size itself. */
enum ism_status ism_world_start(struct ism_job *job, const struct ism_job_config *config,
                                struct ism_team **world);

/* Collective. Completes all operations, destroys every team and stops the job. If another PE is in
 * a different collective, it returns ISM_ERR_MISMATCH with the job still running. */
enum ism_status ism_world_finish(struct ism_team *world, const char *call);

/* The PEs of this host, in order. It lives as long as the world. */
struct ism_team *ism_team_of_host(struct ism_team *world);

/* Collective on the parent, in whose numbering the triplet is. The stride may be negative, or zero
 * for one member. *team is NULL on a PE that is left out. It fails on all PEs or on none:
 * ISM_ERR_INVALID, ISM_ERR_LIMIT or ISM_ERR_MISMATCH. */
enum ism_status ism_team_split(struct ism_team *parent, const char *call, int start, int stride,
                               int size, struct ism_team **team);

/* The same for this PE's row and column in a grid that is `x_range` wide. */
enum ism_status ism_team_split_2d(struct ism_team *parent, const char *call, int x_range,
                                  struct ism_team **row, struct ism_team **column);

/* Needs no other PE. */
void ism_team_destroy(struct ism_team *team);

/* Lends the team of a triplet of world PEs, with no call by PEs outside it. The caller must be a
 * member. Threads that run collectives on one triplet at once pass different `tag`s; others pass
 * 0. Any number of different triplets can be used over time. */
enum ism_status ism_team_borrow(struct ism_team *world, const char *call, int start, int stride,
                                int size, uint64_t tag, struct ism_team **team);
void ism_team_return(struct ism_team *team);

/* What names a team on all its members. Start and stride hold only for one that descends from the
 * world, and are in its numbers. */
struct ism_team_identity {
    int start;
    int stride;
    int size;
    uint64_t id;
};

struct ism_team_identity ism_team_identity(const struct ism_team *team);
struct ism_job *ism_team_job(const struct ism_team *team);
int ism_team_size(const struct ism_team *team);
int ism_team_rank(const struct ism_team *team);

/* Each gives -1 when there is no such member. */
int ism_team_pe_of(const struct ism_team *team, int rank);
int ism_team_rank_of(const struct ism_team *team, int pe);

#endif
