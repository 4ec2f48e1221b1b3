/* The shared memory through which the members of a team talk on one host. Each has a slot, and the
 * team's slots form a team area, which is found by the team's id. */
#ifndef ISM_COLLECTIVE_SYNC_AREA_H
#define ISM_COLLECTIVE_SYNC_AREA_H

#include <stdint.h>

#include "core/job.h"

enum {
    ISM_LINE_PAIR = 2 * ISM_CACHE_LINE, /* CPUs prefetch the other line of a pair */
    ISM_SYNC_HEADER = 16,
    ISM_SYNC_PAYLOAD = 5 * ISM_LINE_PAIR - ISM_SYNC_HEADER,
    ISM_LONG_PAYLOAD = 8192, /* in the world team, and where no member needs a slot */
    ISM_BATON = 128 << 10    /* in a world team of two on one host */
};

/* What a member, or a group of members, has to say in one sync. Its payload follows it. */
struct ism_sync_message {
    alignas(ISM_SYNC_HEADER) _Atomic(uint16_t) sequence; /* of the sync; written last */
    uint8_t mismatch;                                    /* the group's digests differ */
    uint8_t failure;                                     /* the group's greatest ism_status */
    uint16_t offset;                                     /* of the payload in the result */
    uint16_t size;
    uint64_t digest;
};

_Static_assert(sizeof(struct ism_sync_message) == ISM_SYNC_HEADER,
               "payloads are aligned for any type");

union ism_short_sync_message {
    struct ism_sync_message message;
    char bytes[ISM_SYNC_HEADER + ISM_SYNC_PAYLOAD];
};

union ism_long_sync_message {
    alignas(ISM_LINE_PAIR) struct ism_sync_message message;
    char bytes[ISM_LINE_PAIR + ISM_LONG_PAYLOAD];
};

/* A short payload starts in the header's cache line. A long one keeps clear of the lines that its
 * readers poll. */
static inline char *ism_payload(const struct ism_sync_message *message, size_t size)
{
    return (char *)message + (size <= ISM_SYNC_PAYLOAD ? ISM_SYNC_HEADER : ISM_LINE_PAIR);
}

struct ism_member_slot {
    /* By the parity of the sequence. Nobody finishes a sync before all have entered it, so all have
     * read a sync message by the time its owner comes to write it again. */
    alignas(ISM_LINE_PAIR) union ism_short_sync_message messages[2];
    struct ism_bell bell;       /* for those who wait for these sync messages */
    _Atomic(uint64_t) arrivals; /* at a leader whose host is oversubscribed, over all syncs */
    struct ism_place source;    /* of the collective that the owner is in, if others read it */
    struct {
        size_t size; /* from the owner; the rest is its leader's answer */
        size_t offset;
        size_t total;
        size_t largest;
    } part;            /* in a collect of a large team */
    uint16_t sequence; /* the owner's last sync, kept while it is out of the team area */

    /* The sync area's own, under its lock. Slots are numbered from 1. */
    uint32_t next;
    struct {
        uint64_t team_id;
        uint32_t next; /* in its bucket */
        uint32_t users;
    } team_area; /* in a team area's first slot */
};

/* A member of a team that is on this host. */
struct ism_member {
    struct ism_member_slot *slot;
    struct ism_sync_message *messages[2]; /* the slot's, or long ones in their place */
    int rank;
    int pe;
};

/* What each local PE adds to the sync area. */
size_t ism_sync_area_size(void);

/* The first PE to ask answers for its host. All must choose the same algorithm, and one that runs
 * under Valgrind sees another processor. */
bool ism_host_has_chiplets(struct ism_job *job, const char *call);

/* Finds or makes the team area, and fills in the slots of its `count` members. */
enum ism_status ism_team_area_enter(struct ism_job *job, const char *call, uint64_t team_id,
                                    struct ism_member *members, int count);

/* Gives the members long messages. There is one set, for the world team. */
void ism_team_area_lengthen(struct ism_job *job, struct ism_member *members, int count);

/* Two buffers of ISM_BATON bytes, for the world team of a host that has two PEs. */
char *ism_batons(const struct ism_job *job);

/* The last to leave gives the slots back. */
void ism_team_area_leave(struct ism_job *job, struct ism_member *members, int count);

#endif
