/* The layout of a staging area, and the algorithms that use it. */
#ifndef ISM_COLLECTIVE_STAGING_STATE_H
#define ISM_COLLECTIVE_STAGING_STATE_H

#include "collective/staging.h"
#include "collective/sync.h"

#define ISM_SLOT_SIZE (512 * ISM_KIB)
/* What a PE stages at a time if all others read the same. It stays in the cache. */
#define ISM_STEP_SIZE (ISM_SLOT_SIZE / 2)
#define ISM_PIECE_SIZE (4 * ISM_MIB)

struct ism_staging_area {
    /* For the PEs of this host. The owner fills one before a sync, and they read it before the
     * next, so the two take turns and the copies in and out overlap. */
    char slots[2][ISM_SLOT_SIZE];
    alignas(ISM_LINE_PAIR) _Atomic uint64_t promised; /* the number of the owner's latest call */
    alignas(ISM_LINE_PAIR) char rings[ISM_MIB - ISM_LINE_PAIR];
    /* The operand of the calls in collective.h. Only a job of several hosts has it. */
    char piece[ISM_PIECE_SIZE];
};

_Static_assert(sizeof(struct ism_staging_area) == ISM_STAGING_SIZE, "the size is as announced");

struct ism_staging {
    struct ism_team *team;
    struct ism_job *job;
    struct ism_mailbox *mailbox;
    int most_local; /* the PEs of the fullest host */
    bool is_pair;   /* the job is two PEs of one host */
    unsigned turn;  /* the slot to fill next */
    _Atomic uint64_t n_calls;
    const void **operands; /* scratch, by PE */
    struct ism_message **messages;
};

/* For a PE of this host. */
static inline struct ism_staging_area *ism_area_of(const struct ism_staging *staging, int pe)
{
    return (void *)staging->job->regions[ISM_REGION_HEAP].mapped[pe];
}

/* Two PEs pass two slots back and forth: each fills the one that it has just read, and so has in
 * its cache. A PE must then be done with reading before it fills. */
static inline char *ism_slot_of(const struct ism_staging *staging, int pe, unsigned turn)
{
    return staging->is_pair ? ism_area_of(staging, pe ^ (int)turn)->slots[0]
                            : ism_area_of(staging, pe)->slots[turn];
}

static inline char *ism_slot_to_fill(const struct ism_staging *staging)
{
    return ism_slot_of(staging, staging->job->pe, staging->turn);
}

static inline const char *ism_slot_to_read(const struct ism_staging *staging, int pe)
{
    return ism_slot_of(staging, pe, staging->turn ^ 1U);
}

/* Hands the filled slots to their readers. A call's first swap also compares the PEs' calls. */
static inline enum ism_status ism_swap_slots(struct ism_staging *staging,
                                             const struct ism_sync_request *sync, bool is_first)
{
    staging->turn ^= 1U;
    return is_first ? ism_sync_exchange(staging->team, sync)
                    : ism_sync_on_host(staging->team, sync->call);
}

/* The bytes of `part` from `offset` on, and `most` at most. */
static inline struct ism_part ism_part_from(struct ism_part part, size_t offset, size_t most)
{
    return offset < part.size
               ? (struct ism_part){part.data + offset, ism_min(most, part.size - offset)}
               : (struct ism_part){NULL, 0};
}

/* Compares the PEs' calls, ahead of calls from collective.h that see only pieces of them. */
enum ism_status ism_staging_agree(struct ism_staging *staging, const struct ism_sync_request *sync);

/* Reduces the first operands of the scratch, one for each PE. `dest` may be one of them. */
void ism_reduce_operands(const struct ism_staging *staging, const struct ism_staged_call *call,
                         struct ism_part dest);

/* The forms for one host and the exchange run inside a collective. Those for several hosts make
 * collectives of their own. */
enum ism_status ism_staged_reduce_on_host(struct ism_staging *staging,
                                          const struct ism_staged_call *call);
enum ism_status ism_staged_reduce_between_hosts(struct ism_staging *staging,
                                                const struct ism_staged_call *call);
enum ism_status ism_staged_spread_on_host(struct ism_staging *staging,
                                          const struct ism_staged_call *call);
enum ism_status ism_staged_spread_between_hosts(struct ism_staging *staging,
                                                const struct ism_staged_call *call);
enum ism_status ism_staged_exchange(struct ism_staging *staging,
                                    const struct ism_staged_call *call);

#endif
