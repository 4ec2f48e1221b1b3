/* Posting and reading sync messages: what the ways to sync have in common. */
#ifndef ISM_COLLECTIVE_SYNC_MESSAGE_H
#define ISM_COLLECTIVE_SYNC_MESSAGE_H

#include "collective/sync.h"

/* What all members know after a sync. */
struct ism_sync_result {
    enum ism_status failure; /* ISM_ERR_CANCELLED: nothing is known */
    bool mismatch;
};

/* A member's sync message in the current sync. */
ISM_INLINE struct ism_sync_message *ism_sync_message_of(const struct ism_team *team, int local_rank)
{
    return team->members[local_rank].messages[team->sequence & 1U];
}

/* Pairs with the acquire in ism_sync_message_is_posted. It publishes the sync message, and all that
 * this PE has written or seen before. */
ISM_INLINE void ism_sync_message_post(struct ism_sync_message *message, uint16_t sequence)
{
    atomic_store_explicit(&message->sequence, sequence, memory_order_release);
}

ISM_INLINE bool ism_sync_message_is_posted(const struct ism_sync_message *message,
                                           uint16_t sequence)
{
    return atomic_load_explicit(&message->sequence, memory_order_acquire) == sequence;
}

ISM_INLINE struct ism_bell *ism_bell_of(const struct ism_team *team, int local_rank)
{
    return &team->members[local_rank].slot->bell;
}

/* Both give NULL if the wait is called off. The first is the second's slow half. */
const struct ism_sync_message *ism_sync_message_wait(const struct ism_team *team, const char *call,
                                                     int local_rank, struct ism_bell *bell);

ISM_INLINE const struct ism_sync_message *ism_sync_message_await(const struct ism_team *team,
                                                                 const char *call, int local_rank,
                                                                 struct ism_bell *bell)
{
    const struct ism_sync_message *message = ism_sync_message_of(team, local_rank);
    return ism_sync_message_is_posted(message, team->sequence)
               ? message
               : ism_sync_message_wait(team, call, local_rank, bell);
}

/* A sync that compares no calls, for members that are known to differ. */
struct ism_sync_result ism_exchange_unchecked(struct ism_team *team,
                                              const struct ism_sync_request *sync);

/* A sync of ISM_SHAPE_TREE, or its part on this host. */
struct ism_sync_result ism_exchange_in_tree(struct ism_team *team,
                                            const struct ism_sync_request *sync, uint64_t digest,
                                            bool between_hosts);

/* Collective, after a sync that found a mismatch. Returns once the message has been written. */
enum ism_status ism_explain_mismatch(struct ism_team *team, const struct ism_sync_request *sync,
                                     enum ism_status failure);

#endif
