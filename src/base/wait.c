#include "base/wait.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/atomic.h"
#include "base/clock.h"
#include "base/numbers.h"

enum {
    /* A reply from a peer that is already running arrives within these; a pause would delay it. */
    TIGHT_SPINS = 64,
    SPINS = 512,         /* as polls of the network, these outlast a round trip over TCP */
    SPINS_PER_POLL = 32, /* in a wait for a neighbour */
    SLEEP_FRACTION = 16  /* a sleep adds at most this fraction to a wait that nobody rings for */
};

static const uint64_t yield_time = ISM_MILLISECOND;
static const uint64_t costly_yield = ISM_MILLISECOND;
static const uint64_t yield_ban = 50 * ISM_MILLISECOND;
static const uint64_t shortest_sleep = 50 * ISM_MICROSECOND;
static const uint64_t longest_sleep = 20 * ISM_MILLISECOND;

static _Thread_local struct {
    const atomic_bool *cancel;
    bool oversubscribed;
    uint64_t deadline;
    void (*overdue)(void *subject);
    void *subject;
} this_thread;

void ism_wait_limit_thread(uint64_t deadline, void (*overdue)(void *subject), void *subject)
{
    this_thread.deadline = deadline;
    this_thread.overdue = overdue;
    this_thread.subject = subject;
}

void ism_wait_configure_thread(const atomic_bool *cancel, bool oversubscribed)
{
    this_thread.cancel = cancel;
    this_thread.oversubscribed = oversubscribed;
}

static void wake(atomic_uint *word, int count)
{
    /* Pairs with the acquire in prepare_to_sleep: who sees this change also sees the store. */
    atomic_fetch_add_explicit(word, 1, memory_order_release);
    syscall(SYS_futex, word, FUTEX_WAKE, count, NULL, NULL, 0);
}

void ism_bell_wake(struct ism_bell *bell)
{
    if (atomic_exchange_explicit(&bell->sleepers, 0, memory_order_relaxed) != 0)
        wake(&bell->rings, INT_MAX);
}

static void signal_event(struct ism_event *event, int count)
{
    ism_fence_full(); /* pairs with the barrier in prepare_to_sleep, so that no sleeper is missed */
    if (atomic_load_explicit(&event->sleepers, memory_order_relaxed) != 0)
        wake(&event->signals, count);
}

void ism_event_signal_all(struct ism_event *event)
{
    signal_event(event, INT_MAX);
}

void ism_event_signal_one(struct ism_event *event)
{
    signal_event(event, 1);
}

/* Pairs with the store that sets the network, after its functions. */
static void *network_of(const struct ism_waits *waits)
{
    return atomic_load_explicit(&waits->network, memory_order_acquire);
}

static bool poll_network(const struct ism_waits *waits)
{
    void *network = network_of(waits);
    return network != NULL && waits->poll(network);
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

static atomic_uint *futex_of(const struct ism_wait *wait)
{
    return wait->event != NULL ? &wait->event->signals : &bell_of(wait)->rings;
}

/* The caller tests its condition once more before the sleep itself. */
static void prepare_to_sleep(struct ism_wait *wait)
{
    const bool was_awake = wait->stage != ISM_WAIT_SLEEPING;
    void *network = network_of(wait->waits);
    if (was_awake && network != NULL)
        wait->waits->release(network);
    wait->stage = ISM_WAIT_SLEEPING;
    wait->rings_seen = atomic_load_explicit(futex_of(wait), memory_order_acquire);
    /* Either is a full barrier, which keeps that last test behind it. */
    if (wait->event != NULL)
        atomic_fetch_add(&wait->event->sleepers, was_awake);
    else
        atomic_exchange(&bell_of(wait)->sleepers, 1);
}

static bool can_be_cancelled(const struct ism_wait *wait)
{
    return this_thread.cancel != NULL && !wait->ignores_cancel;
}

/* When the wait has to look again although nobody has woken it; 0: never. */
static uint64_t wake_time(const struct ism_wait *wait, uint64_t now)
{
    if (wait->event == NULL && wait->bell == NULL)
        return now + ism_min(ism_max((now - wait->active_at) / SLEEP_FRACTION, shortest_sleep),
                             longest_sleep);
    if (wait->event == NULL) /* only the first sleep can miss a ring */
        return now + (wait->slept_out ? longest_sleep : ISM_MILLISECOND);
    if (can_be_cancelled(wait) || this_thread.overdue != NULL)
        return now + longest_sleep;
    if (wait->call == NULL)
        return 0;
    return ism_earlier(ism_deadline(wait->since, wait->reported ? 0 : wait->waits->stall_after),
                       ism_deadline(wait->since, wait->waits->timeout_after));
}

static void sleep_once(struct ism_wait *wait, uint64_t now)
{
    const uint64_t until = ism_earlier(wake_time(wait, now), wait->deadline);
    const struct timespec time = ism_timespec(until - ism_min(until, now));
    syscall(SYS_futex, futex_of(wait), FUTEX_WAIT, wait->rings_seen, until != 0 ? &time : NULL,
            NULL, 0);
    wait->slept_out =
        atomic_load_explicit(futex_of(wait), memory_order_relaxed) == wait->rings_seen;
    if (wait->slept_out || wait->event != NULL) {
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
    wait->has_polled = network_of(waits) != NULL;
    if (wait->heard || poll_network(waits)) {
        spin_again(wait, now);
        return;
    }
    if (wait->sleeps_at_once || now - wait->active_at >= yield_time ||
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
        LIST_INSERT_HEAD(&waits->long_waits, wait, link);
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

static bool check(struct ism_wait *wait, uint64_t now)
{
    if (wait->stage == ISM_WAIT_SPINNING) {
        wait->stage = ISM_WAIT_YIELDING;
        wait->since = now;
        wait->active_at = now;
    }
    if (wait->call != NULL && (now - wait->since >= yield_time ||
                               (wait->event != NULL && wait->stage == ISM_WAIT_SLEEPING)))
        watch_for_stall(wait, now - wait->since);
    void (*const overdue)(void *) = this_thread.overdue;
    if (overdue != NULL && now >= this_thread.deadline) {
        this_thread.overdue = NULL;
        overdue(this_thread.subject);
    }
    /* Pairs with the store that calls the wait off, so that its reason is visible too. */
    if ((can_be_cancelled(wait) &&
         atomic_load_explicit(this_thread.cancel, memory_order_acquire)) ||
        (wait->waits->abandoned && !wait->ignores_cancel))
        wait->status = ISM_ERR_CANCELLED;
    else if (wait->deadline != 0 && now >= wait->deadline)
        wait->status = ISM_ERR_TIMEOUT;
    return wait->status == ISM_OK;
}

bool ism_wait_check(struct ism_wait *wait)
{
    return check(wait, ism_now());
}

static ISM_NOINLINE bool pause_slowly(struct ism_wait *wait)
{
    const uint64_t now = ism_now();
    if (!check(wait, now))
        return false;
    if (wait->stage == ISM_WAIT_YIELDING)
        yield_once(wait, now);
    else
        sleep_once(wait, now);
    return true;
}

static ISM_NOINLINE bool spin_politely(struct ism_wait *wait)
{
    struct ism_waits *waits = wait->waits;
    if (waits->oversubscribed || wait->pauses >= SPINS || this_thread.oversubscribed ||
        wait->sleeps_at_once)
        return pause_slowly(wait);
    wait->pauses++;
    void *network = network_of(waits);
    if (network != NULL && (!wait->is_for_neighbour || wait->pauses % SPINS_PER_POLL == 0)) {
        wait->has_polled = true;
        wait->heard |= waits->poll(network);
    } else {
        ism_cpu_relax();
    }
    return true;
}

bool ism_waits_may_spin(const struct ism_waits *waits)
{
    return !waits->oversubscribed && network_of(waits) == NULL;
}

bool ism_wait_pause(struct ism_wait *wait)
{
    if (ISM_LIKELY(wait->pauses < TIGHT_SPINS && !wait->sleeps_at_once &&
                   ism_waits_may_spin(wait->waits))) {
        wait->pauses++;
        return true;
    }
    return spin_politely(wait);
}

enum ism_status ism_wait_leave(struct ism_wait *wait)
{
    void *network = wait->has_polled ? network_of(wait->waits) : NULL;
    if (network != NULL)
        wait->waits->leave(network);
    if (wait->event != NULL && wait->stage == ISM_WAIT_SLEEPING)
        atomic_fetch_sub_explicit(&wait->event->sleepers, 1, memory_order_relaxed);
    if (wait->listed) {
        pthread_mutex_lock(&wait->waits->lock);
        LIST_REMOVE(wait, link);
        pthread_mutex_unlock(&wait->waits->lock);
    }
    return wait->status;
}

void ism_waits_describe(struct ism_waits *waits, struct ism_text *text)
{
    pthread_mutex_lock(&waits->lock);
    for (const struct ism_wait *wait = LIST_FIRST(&waits->long_waits); wait != NULL;
         wait = LIST_NEXT(wait, link)) {
        ism_text_add(text, "%sin %s", text->length == 0 ? "" : "; also ", wait->call);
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
