/* The collectives as the race checker sees them. An interface calls ISM_WATCHED(ism_barrier) where
 * it would call ism_barrier. */
#ifndef ISM_COLLECTIVE_WATCHED_H
#define ISM_COLLECTIVE_WATCHED_H

#include "collective/collective.h"
#include "collective/memory.h"
#include "core/race.h"

#define ISM_WATCHED(function) (ism_race_checked() ? function##_watched : function)

__typeof__(ism_sync) ism_sync_watched;
__typeof__(ism_barrier) ism_barrier_watched;
__typeof__(ism_broadcast) ism_broadcast_watched;
__typeof__(ism_allgather) ism_allgather_watched;
__typeof__(ism_collect) ism_collect_watched;
__typeof__(ism_alltoall) ism_alltoall_watched;
__typeof__(ism_allreduce) ism_allreduce_watched;
__typeof__(ism_scan) ism_scan_watched;
__typeof__(ism_allocate) ism_allocate_watched;
__typeof__(ism_reallocate) ism_reallocate_watched;
__typeof__(ism_free) ism_free_watched;
__typeof__(ism_team_split) ism_team_split_watched;
__typeof__(ism_team_split_2d) ism_team_split_2d_watched;

/* Whether the team is that of this host's PEs, or was split from it. */
bool ism_team_descends_from_host(const struct ism_team *team);

#endif
