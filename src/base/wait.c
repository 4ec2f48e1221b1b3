#include "base/wait.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"

enum {
    /* A reply from a peer that is already running arrives within these; a pause would delay it. */
    TIGHT_SPINS = 64,
    SPINS = 512,        /* as polls of the network, these outlast a round trip over TCP */
    SLEEP_FRACTION = 16 /* a sleep adds at most this fraction to a wait that nobody rings for */
};

static const uint64_t yield_time = ISM_MILLISECOND;
static const uint64_t costly_yield = ISM_MILLISECOND;
static const uint64_t yield_ban = 50 * ISM_MILLISECOND;
static const uint64_t shortest_sleep = 50 * ISM_MICROSECOND;
static const uint64_t longest_sleep = 20 * ISM_MILLISECOND;

static _Thread_local struct {
    const atomic_bool *cancel;
    bool oversubscribed;
} this_thread;

void ism_wait_configure_thread(const atomic_bool *cancel, bool oversubscribed)
{
    this_thread.cancel = cancel;
    this_thread.oversubscribed = oversubscribed;
}

void ism_bell_wake(struct ism_bell *bell)
{
    if (atomic_exchange_explicit(&bell->sleepers, 0, memory_order_relaxed) == 0)
        return;
    /* Pairs with the acquire in prepare_to_sleep: who sees this ring also sees the store. */
    atomic_fetch_add_explicit(&bell->rings, 1, memory_order_release);
    syscall(SYS_futex, &bell->rings, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static bool poll_network(const struct ism_waits *waits)
{
    return waits->poll != NULL && waits->poll(waits->network);
}

void ism_wait_once(struct ism_waits *waits)
{
    if (!poll_network(waits) && (waits->oversubscribed || this_thread.oversubscribed))
        sched_yield();
}

static struct ism_bell *bell_of(const struct ism_wait *wait)
{
    return wait->bell != NULL ? wait->bell : wait->waits->bell;
}

/* The caller tests its condition once more before the sleep itself. */
static void prepare_to_sleep(struct ism_wait *wait)
{
    struct ism_waits *waits = wait->waits;
    if (wait->stage != ISM_WAIT_SLEEPING && waits->release != NULL)
        waits->release(waits->network);
    wait->stage = ISM_WAIT_SLEEPING;
    wait->rings_seen = atomic_load_explicit(&bell_of(wait)->rings, memory_order_acquire);
    /* A full barrier, which keeps that last test behind this store. */
    atomic_exchange(&bell_of(wait)->sleepers, 1);
}

static void sleep_once(struct ism_wait *wait, uint64_t now)
{
    struct ism_bell *bell = bell_of(wait);
    uint64_t share = (now - wait->active_at) / SLEEP_FRACTION;
    if (wait->bell != NULL) /* only the first sleep can miss a ring */
        share = wait->timed_out ? longest_sleep : ISM_MILLISECOND;
    const struct timespec time =
        ism_timespec(ism_min(ism_max(share, shortest_sleep), longest_sleep));
    syscall(SYS_futex, &bell->rings, FUTEX_WAIT, wait->rings_seen, &time, NULL, 0);
    wait->timed_out = atomic_load_explicit(&bell->rings, memory_order_relaxed) == wait->rings_seen;
    if (wait->timed_out) {
        prepare_to_sleep(wait);
    } else {
        wait->stage = ISM_WAIT_YIELDING;
        wait->active_at = ism_now();
    }
}

/* A PE that serves requests while it waits must answer the next one as fast as the first. */
static void spin_again(struct ism_wait *wait, uint64_t now)
{
    wait->active_at = now;
    wait->pauses = 0;
    wait->heard = false;
}

/* Beside a busy process a yield gives away a whole time slice, while a sleeper that is woken runs
 * at once. So one costly yield makes this job's waits sleep instead, for a while. */
static void yield_once(struct ism_wait *wait, uint64_t now)
{
    struct ism_waits *waits = wait->waits;
    if (wait->heard || poll_network(waits)) {
        spin_again(wait, now);
        return;
    }
    if (now - wait->active_at >= yield_time ||
        now < atomic_load_explicit(&waits->no_yield_until, memory_order_relaxed)) {
        prepare_to_sleep(wait);
        return;
    }
    sched_yield();
    const uint64_t after = ism_now();
    if (after - now >= costly_yield)
        atomic_store_explicit(&waits->no_yield_until, after + yield_ban, memory_order_relaxed);
}

static void watch_for_stall(struct ism_wait *wait, uint64_t waited)
{
    struct ism_waits *waits = wait->waits;
    atomic_store_explicit(&wait->listed_peer, wait->peer, memory_order_relaxed);
    if (!wait->listed) {
        pthread_mutex_lock(&waits->lock);
        wait->listed = true;
        wait->next = waits->long_waits;
        waits->long_waits = wait;
        pthread_mutex_unlock(&waits->lock);
    }
    if (waits->stalled == NULL)
        return;
    if (waits->timeout_after != 0 && waited >= waits->timeout_after) {
        waits->stalled(waits->job, waited, true);
    } else if (!wait->reported && waits->stall_after != 0 && waited >= waits->stall_after) {
        wait->reported = true;
        waits->stalled(waits->job, waited, false);
    }
}

static ISM_NOINLINE bool pause_slowly(struct ism_wait *wait)
{
    const uint64_t now = ism_now();
    if (wait->stage == ISM_WAIT_SPINNING) {
        wait->stage = ISM_WAIT_YIELDING;
        wait->since = now;
        wait->active_at = now;
    }
    if (now - wait->since >= yield_time)
        watch_for_stall(wait, now - wait->since);
    /* Pairs with the store that calls the wait off, so that its reason is visible too. */
    if (this_thread.cancel != NULL &&
        atomic_load_explicit(this_thread.cancel, memory_order_acquire)) {
        wait->cancelled = true;
        return false;
    }
    if (wait->stage == ISM_WAIT_YIELDING)
        yield_once(wait, now);
    else
        sleep_once(wait, now);
    return true;
}

static ISM_NOINLINE bool spin_politely(struct ism_wait *wait)
{
    struct ism_waits *waits = wait->waits;
    if (waits->oversubscribed || wait->pauses >= SPINS || this_thread.oversubscribed)
        return pause_slowly(wait);
    wait->pauses++;
    if (waits->poll != NULL)
        wait->heard |= waits->poll(waits->network);
    else
        ism_cpu_relax();
    return true;
}

bool ism_waits_may_spin(const struct ism_waits *waits)
{
    return !waits->oversubscribed && waits->poll == NULL;
}

bool ism_wait_pause(struct ism_wait *wait)
{
    if (ISM_LIKELY(wait->pauses < TIGHT_SPINS && ism_waits_may_spin(wait->waits))) {
        wait->pauses++;
        return true;
    }
    return spin_politely(wait);
}

enum ism_status ism_wait_leave(struct ism_wait *wait)
{
    if (wait->listed) {
        struct ism_waits *waits = wait->waits;
        pthread_mutex_lock(&waits->lock);
        struct ism_wait **link = &waits->long_waits;
        while (*link != wait)
            link = &(*link)->next;
        *link = wait->next;
        wait->listed = false;
        pthread_mutex_unlock(&waits->lock);
    }
    return wait->cancelled ? ISM_ERR_CANCELLED : ISM_OK;
}

void ism_waits_describe(struct ism_waits *waits, struct ism_text *text)
{
    pthread_mutex_lock(&waits->lock);
    if (waits->long_waits == NULL)
        ism_text_add(text, "outside the library");
    for (const struct ism_wait *wait = waits->long_waits; wait != NULL; wait = wait->next) {
        ism_text_add(text, "%sin %s", wait == waits->long_waits ? "" : "; also ", wait->call);
        const int peer = atomic_load_explicit(&wait->listed_peer, memory_order_relaxed);
        if (peer != ISM_NO_PEER)
            ism_text_add(text, ", waiting for PE %d", peer);
        if (wait->explain != NULL) {
            ism_text_add(text, ", ");
            wait->explain(wait->subject, text);
        }
    }
    pthread_mutex_unlock(&waits->lock);
}
