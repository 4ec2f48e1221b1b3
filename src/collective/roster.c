#include "collective/roster.h"

#include <stdlib.h>

#include "base/log.h"

/* `scratch` has a place for each host of the job. */
static void fill(struct ism_roster *roster, const struct ism_team *team, int *scratch)
{
    const int *job_host_of = team->job->host_of;
    for (int host = 0; host < team->n_hosts; host++)
        scratch[job_host_of[ism_leader_pe(team, host)]] = host;
    for (int rank = 0; rank < team->triplet.size; rank++) {
        const int host = scratch[job_host_of[ism_triplet_pe(team->triplet, rank)]];
        roster->host_of[rank] = (uint16_t)host;
        roster->first[host + 1]++;
    }
    roster->fewest = team->triplet.size;
    for (int host = 0; host < team->n_hosts; host++) {
        const int count = roster->first[host + 1];
        roster->fewest = count < roster->fewest ? count : roster->fewest;
        roster->most = count > roster->most ? count : roster->most;
        scratch[host] = roster->first[host];
        roster->first[host + 1] += roster->first[host];
    }
    for (int rank = 0; rank < team->triplet.size; rank++)
        roster->ranks[scratch[roster->host_of[rank]]++] = (uint16_t)rank;
}

enum ism_status ism_roster_prepare(struct ism_team *team)
{
    if (team->roster != NULL)
        return ISM_OK;
    const size_t members = (size_t)team->triplet.size;
    const size_t bounds = (size_t)team->n_hosts + 1;
    struct ism_roster *roster =
        calloc(1, sizeof *roster + bounds * sizeof(int) + 2 * members * sizeof(uint16_t));
    int *scratch = calloc((size_t)team->job->n_hosts, sizeof *scratch);
    if (roster == NULL || scratch == NULL) {
        free(roster);
        free(scratch);
        return ism_memory_error("the list of a team's members");
    }
    roster->host_of = (uint16_t *)(roster->first + bounds);
    roster->ranks = roster->host_of + members;
    fill(roster, team, scratch);
    free(scratch);
    team->roster = roster;
    return ISM_OK;
}
