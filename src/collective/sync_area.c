#include "collective/sync_area.h"

#include "base/log.h"
#include "base/machine.h"
#include "collective/team.h"

enum {
    BUCKETS = 1021,
    /* A team area keeps all its slots until its last user leaves, and borrowed teams have team
     * areas too. */
    SLOTS_PER_PE = ISM_MAX_TEAMS + ISM_MAX_TEAMS / 2
};

/* All zero at first. Slots are handed out from the front, so only those in use take memory. */
struct sync_area {
    atomic_bool locked;
    bool knows_processor;
    bool has_chiplets;
    uint32_t slots_touched;
    uint32_t slots_taken;
    uint32_t free_slot;
    uint32_t buckets[BUCKETS];
    struct ism_member_slot slots[];
};

/* Those of all PEs come first, then the struct sync_area, and last the batons. */
struct long_messages {
    union ism_long_sync_message by_parity[2];
};

size_t ism_sync_area_size(void)
{
    return sizeof(struct long_messages) + sizeof(struct sync_area) +
           SLOTS_PER_PE * sizeof(struct ism_member_slot) + ISM_BATON;
}

char *ism_batons(const struct ism_job *job)
{
    return (char *)job->sync_area + 2 * (ism_sync_area_size() - ISM_BATON);
}

void ism_team_area_lengthen(struct ism_job *job, struct ism_member *members, int count)
{
    struct long_messages *messages = job->sync_area;
    for (int i = 0; i < count; i++)
        for (size_t parity = 0; parity < ISM_COUNT_OF(members[i].messages); parity++)
            members[i].messages[parity] = &messages[i].by_parity[parity].message;
}

static struct ism_member_slot *slot_at(struct sync_area *sync_area, uint32_t number)
{
    return &sync_area->slots[number - 1];
}

static struct sync_area *lock_sync_area(struct ism_job *job, const char *call)
{
    struct sync_area *sync_area = (void *)((struct long_messages *)job->sync_area + job->n_local);
    struct ism_wait wait = ism_wait_begin(&job->waits, call, ISM_NO_PEER);
    /* Pairs with the release in unlock_sync_area. The holder waits for nothing, so a thread whose
     * waits are called off can go on trying. */
    while (atomic_exchange_explicit(&sync_area->locked, true, memory_order_acquire))
        (void)ism_wait_pause(&wait);
    (void)ism_wait_end(&wait);
    return sync_area;
}

static void unlock_sync_area(struct sync_area *sync_area)
{
    atomic_store_explicit(&sync_area->locked, false, memory_order_release);
}

bool ism_host_has_chiplets(struct ism_job *job, const char *call)
{
    struct sync_area *sync_area = lock_sync_area(job, call);
    if (!sync_area->knows_processor)
        sync_area->has_chiplets = ism_has_chiplets();
    sync_area->knows_processor = true;
    const bool has_chiplets = sync_area->has_chiplets;
    unlock_sync_area(sync_area);
    return has_chiplets;
}

/* The link that leads to the team area, or the empty one at the end of its bucket. */
static uint32_t *find_team_area(struct sync_area *sync_area, uint64_t team_id)
{
    uint32_t *link = &sync_area->buckets[team_id % BUCKETS];
    while (*link != 0 && slot_at(sync_area, *link)->team_area.team_id != team_id)
        link = &slot_at(sync_area, *link)->team_area.next;
    return link;
}

/* Returns the first of a chain of clean slots. */
static uint32_t take_slots(struct sync_area *sync_area, int count)
{
    uint32_t first = 0;
    for (int i = 0; i < count; i++) {
        const uint32_t number =
            sync_area->free_slot != 0 ? sync_area->free_slot : ++sync_area->slots_touched;
        struct ism_member_slot *slot = slot_at(sync_area, number);
        if (sync_area->free_slot != 0)
            sync_area->free_slot = slot->next;
        slot->sequence = 0;
        atomic_store_explicit(&slot->arrivals, 0, memory_order_relaxed);
        for (size_t parity = 0; parity < ISM_COUNT_OF(slot->messages); parity++)
            atomic_store_explicit(&slot->messages[parity].message.sequence, 0,
                                  memory_order_relaxed);
        slot->next = first;
        first = number;
    }
    sync_area->slots_taken += (uint32_t)count;
    return first;
}

enum ism_status ism_team_area_enter(struct ism_job *job, const char *call, uint64_t team_id,
                                    struct ism_member *members, int count)
{
    struct sync_area *sync_area = lock_sync_area(job, call);
    uint32_t *link = find_team_area(sync_area, team_id);
    if (*link == 0) {
        if (sync_area->slots_taken + (uint32_t)count > (uint32_t)job->n_local * SLOTS_PER_PE) {
            unlock_sync_area(sync_area);
            return ism_error(ISM_ERR_LIMIT,
                             "%s: this host has room for %d teams and active sets per PE, and all "
                             "of it is taken; destroy unused teams on all of their members",
                             call, SLOTS_PER_PE);
        }
        *link = take_slots(sync_area, count);
        struct ism_member_slot *first = slot_at(sync_area, *link);
        first->team_area.team_id = team_id;
        first->team_area.next = 0;
        first->team_area.users = 0;
    }
    uint32_t number = *link;
    slot_at(sync_area, number)->team_area.users++;
    unlock_sync_area(sync_area);

    /* The chain stays as it is while the team area has a user. */
    for (int i = 0; i < count; i++) {
        members[i].slot = slot_at(sync_area, number);
        for (size_t parity = 0; parity < ISM_COUNT_OF(members[i].messages); parity++)
            members[i].messages[parity] = &members[i].slot->messages[parity].message;
        number = members[i].slot->next;
    }
    return ISM_OK;
}

void ism_team_area_leave(struct ism_job *job, struct ism_member *members, int count)
{
    struct sync_area *sync_area = lock_sync_area(job, "the end of a team");
    struct ism_member_slot *first = members[0].slot;
    if (--first->team_area.users == 0) {
        uint32_t *link = find_team_area(sync_area, first->team_area.team_id);
        members[count - 1].slot->next = sync_area->free_slot;
        sync_area->free_slot = *link;
        sync_area->slots_taken -= (uint32_t)count;
        *link = first->team_area.next;
    }
    unlock_sync_area(sync_area);
}
