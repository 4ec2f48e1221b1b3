/* What a team is made of. Only this layer looks inside. */
#ifndef ISM_COLLECTIVE_TEAM_STATE_H
#define ISM_COLLECTIVE_TEAM_STATE_H

#include <pthread.h>
#include <sys/queue.h>

#include "collective/sync_area.h"
#include "collective/team.h"

enum {
    ISM_FLAT_MEMBERS = 8
};

/* How a team syncs. */
enum ism_shape {
    ISM_SHAPE_FLAT,  /* a few members on one host: everybody reads everybody */
    ISM_SHAPE_TREE,  /* up to each host's leader, between the leaders, and out again */
    ISM_SHAPE_ALONE, /* one member */
    ISM_SHAPE_BROKEN /* a collective was called off part-way, so the members are out of step */
};

/* The members: PEs start, start + stride and so on, or those places in `list` if there is one. */
struct ism_triplet {
    int start;
    int stride;
    int size;
    const int *list; /* the PEs of this host, which need not be evenly spaced */
};

struct ism_team {
    struct ism_job *job;
    enum ism_shape shape;
    uint16_t sequence;             /* of the last sync on this host */
    uint64_t digest_mask;          /* 0 when ISOMEM_CHECKS is off */
    _Atomic(const char *) running; /* the collective that this PE is in, or NULL */
    int rank;
    int n_local;
    int local_rank; /* 0 is this host's leader */
    int n_hosts;
    int host;          /* hosts are numbered in the order of their leaders' ranks */
    uint16_t *leaders; /* their ranks; NULL if the rank is the host's number */
    struct ism_triplet triplet;
    size_t capacity;           /* of a sync message's payload */
    char *batons[2];           /* this member's and the other's; NULL if the team has none */
    struct ism_roster *roster; /* made on first use */

    uint64_t id; /* the same on all members; names the team area, and keys the messages */
    uint64_t splits;
    struct ism_world *world;
    TAILQ_ENTRY(ism_team) link; /* among the world's split or borrowed teams */
    unsigned borrowers;
    void *abandoned_scratch; /* which a transfer that was called off may still write to */

    struct ism_member members[]; /* those on this host, by rank */
};

TAILQ_HEAD(ism_team_list, ism_team);

/* What the teams of a job share on one PE. */
struct ism_world {
    struct ism_job *job;
    struct ism_team *all;
    struct ism_team *host;
    size_t core_cache;    /* bytes in the largest cache that a core has to itself */
    bool has_chiplets;    /* the same on all PEs of this host */
    pthread_mutex_t lock; /* guards the two lists */
    struct ism_team_list split;
    struct ism_team_list borrowed; /* the last one used comes first */
    int n_split;
    int n_borrowed;
    int host_pes[];
};

/* This PE is a member. Needs no other PE. */
enum ism_status ism_team_create(struct ism_world *world, const char *call, uint64_t id,
                                struct ism_triplet triplet, struct ism_team **team);
void ism_team_free(struct ism_team *team);

uint64_t ism_triplet_digest(uint64_t digest, struct ism_triplet triplet);

/* -1 if the PE is not a member. */
int ism_triplet_rank_of(struct ism_triplet triplet, int n_listed, int pe);

/* Checks that a triplet names distinct members of a team of `parent_size`. */
enum ism_status ism_triplet_check(const char *call, struct ism_triplet triplet, int parent_size);

static inline int ism_triplet_pe(struct ism_triplet triplet, int rank)
{
    const int index = triplet.start + rank * triplet.stride;
    return triplet.list != NULL ? triplet.list[index] : index;
}

static inline int ism_leader_pe(const struct ism_team *team, int host)
{
    return ism_triplet_pe(team->triplet, team->leaders != NULL ? team->leaders[host] : host);
}

#endif
