/* A queue lock. The word's first half, on the lock's home PE, names the last PE in the queue. Its
 * second half is each PE's own place in the queue, so that a PE waits on local memory. */
#include "core/lock.h"

#include "base/log.h"
#include "core/race.h"
#include "core/router.h"

enum {
    SUCCESSOR = 0xffff, /* its number plus one */
    GRANTED = 0x10000,
    QUEUED = 0x20000
};

struct lock {
    struct ism_job *job;
    const char *call;
    uint32_t *tail; /* a PE's number plus one, or 0 when the lock is free */
    uint32_t *place;
    int home;
    uint64_t key; /* for the race checker */
};

static enum ism_status open_lock(struct ism_job *job, const char *call, void *word,
                                 struct lock *lock)
{
    struct ism_place place;
    enum ism_status status =
        ism_locate(job, call, "the lock", word, sizeof(uint64_t), ISM_CHECK_ELEMENT, &place);
    if (status == ISM_OK)
        status = ism_check_aligned(call, "the lock", word, sizeof(uint64_t));
    if (status == ISM_OK) /* different locks get different homes */
        *lock = (struct lock){job,
                              call,
                              word,
                              (uint32_t *)word + 1,
                              (int)(ism_digest(0, place.offset) % (unsigned)job->n_pes),
                              ism_digest(place.region, place.offset)};
    return status;
}

static uint32_t own_number(const struct lock *lock)
{
    return (uint32_t)lock->job->pe + 1;
}

static uint32_t own_place(const struct lock *lock)
{
    return (uint32_t)ism_atomic_load(lock->place, sizeof *lock->place);
}

static bool is_queued(const struct lock *lock)
{
    return (own_place(lock) & ~(uint32_t)(SUCCESSOR | GRANTED)) == QUEUED;
}

static void set_own_place(const struct lock *lock, uint32_t value)
{
    ism_atomic_store(lock->place, sizeof *lock->place, value);
}

static enum ism_status report_garbage(const struct lock *lock)
{
    return ism_error(ISM_ERR_INVALID,
                     "%s: the lock (%p) holds other data; set it to 0 on every PE before its "
                     "first use, and then touch it only through the lock calls",
                     lock->call, (void *)lock->tail);
}

/* These updates are not the program's, and the race checker is not to take them for that. */
static enum ism_status update(const struct lock *lock, int pe, uint32_t *word,
                              const struct ism_atomic *atomic, uint32_t *old)
{
    ISM_RACE(mute, true);
    const enum ism_status status =
        ism_update(lock->job, (struct ism_call){.name = lock->call, .pe = pe}, word, atomic, old);
    ISM_RACE(mute, false);
    return status;
}

static enum ism_status update_tail(const struct lock *lock, enum ism_atomic_op op, uint32_t compare,
                                   uint32_t value, uint32_t *old)
{
    const struct ism_atomic atomic = {op, sizeof *old, value, compare};
    const enum ism_status status = update(lock, lock->home, lock->tail, &atomic, old);
    return status == ISM_OK && *old > (uint32_t)lock->job->n_pes ? report_garbage(lock) : status;
}

static enum ism_status mark_place_of(const struct lock *lock, uint32_t number, uint32_t bits)
{
    const struct ism_atomic atomic = {.op = ISM_ATOMIC_OR, .width = sizeof bits, .operand = bits};
    const enum ism_status status = update(lock, (int)number - 1, lock->place, &atomic, NULL);
    struct ism_network *network = lock->job->network;
    if (network != NULL)
        network->ops->poll(network); /* that PE is waiting: do not leave this in a batch */
    return status;
}

/* The load acquires, and pairs with the other PE's mark_place_of. */
static enum ism_status await(const struct lock *lock, uint32_t bits, int peer)
{
    struct ism_wait wait = ism_wait_begin(&lock->job->waits, lock->call, peer);
    while ((own_place(lock) & bits) == 0 && ism_wait_pause(&wait)) {
    }
    return ism_wait_end(&wait);
}

static enum ism_status queue_behind(const struct lock *lock, uint32_t previous)
{
    if (previous == own_number(lock))
        return report_garbage(lock);
    const enum ism_status status = mark_place_of(lock, previous, own_number(lock));
    return status != ISM_OK ? status : await(lock, GRANTED, (int)previous - 1);
}

enum ism_status ism_lock_acquire(struct ism_job *job, const char *call, void *word)
{
    struct lock lock;
    enum ism_status status = open_lock(job, call, word, &lock);
    if (status != ISM_OK)
        return status;
    if (is_queued(&lock))
        return ism_error(ISM_ERR_INVALID,
                         "%s: this PE already holds or awaits the lock (%p), which is not "
                         "re-entrant; clear it first, and let one thread of a PE use it at a time",
                         call, word);
    if (own_place(&lock) != 0)
        return report_garbage(&lock);

    set_own_place(&lock, QUEUED);
    uint32_t previous;
    status = update_tail(&lock, ISM_ATOMIC_SWAP, 0, own_number(&lock), &previous);
    if (status == ISM_OK && previous != 0)
        status = queue_behind(&lock, previous);
    ISM_RACE(acquire, job, lock.key);
    return status;
}

enum ism_status ism_lock_try(struct ism_job *job, const char *call, void *word, bool *acquired)
{
    struct lock lock;
    *acquired = false;
    enum ism_status status = open_lock(job, call, word, &lock);
    if (status != ISM_OK || is_queued(&lock))
        return status;
    if (own_place(&lock) != 0)
        return report_garbage(&lock);

    set_own_place(&lock, QUEUED);
    uint32_t previous;
    status = update_tail(&lock, ISM_ATOMIC_COMPARE_SWAP, 0, own_number(&lock), &previous);
    *acquired = status == ISM_OK && previous == 0;
    if (*acquired) {
        ISM_RACE(acquire, job, lock.key);
    } else {
        set_own_place(&lock, 0);
        ism_wait_once(&job->waits);
    }
    return status;
}

enum ism_status ism_lock_release(struct ism_job *job, const char *call, void *word)
{
    struct lock lock;
    enum ism_status status = open_lock(job, call, word, &lock);
    if (status != ISM_OK)
        return status;
    if (!is_queued(&lock))
        return ism_error(ISM_ERR_INVALID,
                         "%s: this PE does not hold the lock (%p); only the PE that set a lock "
                         "can clear it",
                         call, word);
    status = ism_quiet(job, call, ISM_ALL_PES);
    ISM_RACE(release, job, call, lock.key);

    uint32_t last = 0;
    if (status == ISM_OK && (own_place(&lock) & SUCCESSOR) == 0)
        status = update_tail(&lock, ISM_ATOMIC_COMPARE_SWAP, own_number(&lock), 0, &last);
    if (status == ISM_OK && last != own_number(&lock))
        status = await(&lock, SUCCESSOR, ISM_NO_PEER);
    if (status != ISM_OK)
        return status;
    const uint32_t successor = own_place(&lock) & SUCCESSOR;
    set_own_place(&lock, 0);
    return successor != 0 ? mark_place_of(&lock, successor, GRANTED) : ISM_OK;
}
