/* How the algorithms move data and signals between members. Places have been checked. */
#ifndef ISM_COLLECTIVE_TRANSFER_H
#define ISM_COLLECTIVE_TRANSFER_H

#include "base/copy.h"
#include "collective/team_state.h"
#include "core/address.h"

static inline char *ism_own_pointer(const struct ism_job *job, struct ism_place place)
{
    return job->regions[place.region].base + place.offset;
}

/* Before a sync: tells the others on this host where this member's source is. */
static inline void ism_publish_source(const struct ism_team *team, struct ism_place source)
{
    /* A store would take the line from its readers, even if it changed nothing. */
    struct ism_member_slot *slot = team->members[team->local_rank].slot;
    if (slot != NULL &&
        (slot->source.region != source.region || slot->source.offset != source.offset))
        slot->source = source;
}

static inline struct ism_place ism_published_source(const struct ism_team *team, int local_rank)
{
    return team->members[local_rank].slot->source;
}

/* Two members, and the call that they are in. */
struct ism_pair {
    const struct ism_team *team;
    const char *call;
    int pe;
};

/* To or from any member. On return, this PE's buffer is free or filled. */
enum ism_status ism_pair_put(struct ism_pair pair, struct ism_place dest, const void *source,
                             size_t size);
enum ism_status ism_pair_get(struct ism_pair pair, void *dest, struct ism_place source,
                             size_t size);

/* For a member on this host, whose memory is mapped unless its globals are private. Reading gives
 * the bytes where they lie, or else in `spare`. Neither can fail. */
static inline const char *ism_pair_read(struct ism_pair pair, struct ism_place source, size_t size,
                                        char *spare)
{
    const char *mapped = ism_place_pointer(pair.team->job, source, pair.pe);
    if (ISM_LIKELY(mapped != NULL))
        return mapped;
    (void)ism_pair_get(pair, spare, source, size);
    return spare;
}

static inline void ism_pair_write(struct ism_pair pair, struct ism_place dest, const void *source,
                                  size_t size)
{
    char *mapped = ism_place_pointer(pair.team->job, dest, pair.pe);
    if (ISM_LIKELY(mapped != NULL))
        ism_copy_for_reader(mapped, source, size);
    else
        (void)ism_pair_put(pair, dest, source, size);
}

/* `dest` is filled after a quiet. */
enum ism_status ism_pair_start_get(struct ism_pair pair, void *dest, struct ism_place source,
                                   size_t size);

/* The other PE may be ISM_ALL_PES. */
enum ism_status ism_pair_quiet(struct ism_pair pair);

/* Messages go through the network, and arrive in order and after earlier puts. A team has one
 * key: within a collective, both ends know what comes next. */
enum ism_status ism_pair_send(struct ism_pair pair, const void *data, size_t size);

/* NULL if the wait is called off. */
struct ism_message *ism_pair_receive(struct ism_pair pair);
void ism_pair_discard(struct ism_pair pair, struct ism_message *message);

/* Refuses a message that does not have `size` bytes, which only calls that differ can cause. */
enum ism_status ism_pair_expect(struct ism_pair pair, size_t size, struct ism_message **message);

/* Says that this PE's earlier puts have arrived, and waits to be told so. */
enum ism_status ism_pair_announce(struct ism_pair pair);
enum ism_status ism_pair_await_arrival(struct ism_pair pair);

/* Says that data is ready to be fetched, and where; and waits to be told so. */
enum ism_status ism_pair_send_place(struct ism_pair pair, struct ism_place place);
enum ism_status ism_pair_await_place(struct ism_pair pair, struct ism_place *place);

/* Collective on this host, once the leader has all of `dest`: the others copy it. */
enum ism_status ism_spread_on_host(struct ism_team *team, const char *call, struct ism_place dest,
                                   size_t size);

#endif
