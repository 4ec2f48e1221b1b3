/* The members of a team on all hosts. Most teams never need to know them. */
#ifndef ISM_COLLECTIVE_ROSTER_H
#define ISM_COLLECTIVE_ROSTER_H

#include "collective/transfer.h"

struct ism_roster {
    int fewest; /* members on one host */
    int most;
    uint16_t *host_of; /* by rank */
    uint16_t *ranks;   /* in order of their hosts */
    int first[];       /* each host's place in `ranks`, and then the team's size */
};

/* Makes team->roster if it is missing. Needs no other PE. */
enum ism_status ism_roster_prepare(struct ism_team *team);

static inline int ism_roster_count(const struct ism_roster *roster, int host)
{
    return roster->first[host + 1] - roster->first[host];
}

static inline int ism_roster_rank(const struct ism_roster *roster, int host, int local_rank)
{
    return roster->ranks[roster->first[host] + local_rank];
}

static inline struct ism_pair ism_pair_with_member(const struct ism_team *team, const char *call,
                                                   int host, int local_rank)
{
    const int rank = ism_roster_rank(team->roster, host, local_rank);
    return (struct ism_pair){team, call, ism_triplet_pe(team->triplet, rank)};
}

#endif
