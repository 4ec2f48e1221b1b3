/* The one wait routine: spin briefly, yield, then sleep. It drives the network meanwhile, ends at
 * a deadline, and reports a wait that lasts too long.
 *
 *     struct ism_wait wait = ism_wait_begin(waits, call, peer);
 *     while (!done() && ism_wait_pause(&wait)) {}
 *     return ism_wait_end(&wait);
 */
#ifndef ISM_BASE_WAIT_H
#define ISM_BASE_WAIT_H

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "base/compiler.h"
#include "base/status.h"
#include "base/text.h"

/* Where a PE's threads sleep. It lies in shared memory, so that local peers can wake them. Plain
 * stores ring no bell, so every sleep also has a time-out. */
struct ism_bell {
    alignas(2 * ISM_CACHE_LINE) atomic_uint rings;
    atomic_uint sleepers; /* set before each sleep, cleared by whoever rings */
};

/* Where threads sleep for something that is always signalled, so they need no time-out to notice
 * it, and any number of them costs nothing. It may lie in shared memory. All zero at first. */
struct ism_event {
    atomic_uint signals;
    atomic_uint sleepers; /* their number */
};

/* What the waits of one job share. */
struct ism_waits {
    struct ism_bell *bell;
    bool oversubscribed;    /* PEs outnumber cores: never spin */
    uint64_t stall_after;   /* nanoseconds; 0: never */
    uint64_t timeout_after; /* nanoseconds; 0: never */
    atomic_bool abandoned;  /* an embedded job has failed: its waits are called off */

    /* The argument of the next three. It may be set while others wait, after them; NULL: none. */
    _Atomic(void *) network;
    bool (*poll)(void *network);    /* true if anything happened */
    void (*release)(void *network); /* the caller is about to sleep */
    void (*leave)(void *network);   /* a wait that has polled is over */

    void *job;
    void (*stalled)(void *job, uint64_t waited, bool fatal);

    pthread_mutex_t lock; /* guards the list of long waits */
    LIST_HEAD(, ism_wait) long_waits;
    _Atomic uint64_t no_yield_until;
};

enum {
    ISM_NO_PEER = -1
};

struct ism_wait {
    struct ism_waits *waits;
    const char *call; /* NULL: never a stall, and left out of reports */
    int peer;         /* whom it waits for; may change during the wait */
    unsigned pauses;
    uint64_t deadline;     /* optional, on the clock of ism_now */
    bool sleeps_at_once;   /* for what takes too long to spin on */
    bool is_for_neighbour; /* a PE of this host ends it, so it seldom polls the network */
    bool ignores_cancel;   /* for what must be seen to its end */
    /* Optional: a bell to sleep on instead of the PE's. Whoever ends the wait rings it, so the wait
     * seldom wakes up to look, and one ring can wake many PEs. */
    struct ism_bell *bell;
    struct ism_event *event; /* optional, instead of any bell */
    /* Optional: adds what is awaited to a stall report. Runs on another thread. */
    void (*explain)(const void *subject, struct ism_text *text);
    const void *subject;

    bool has_polled;

    /* The rest is valid once the wait has stopped spinning. */
    enum {
        ISM_WAIT_SPINNING,
        ISM_WAIT_YIELDING,
        ISM_WAIT_SLEEPING
    } stage;
    enum ism_status status;
    bool heard; /* the network was active during the last spin */
    bool reported;
    bool slept_out; /* nobody woke its last sleep */
    bool listed;
    unsigned rings_seen;
    atomic_int listed_peer;
    uint64_t since;
    uint64_t active_at;
    LIST_ENTRY(ism_wait) link;
};

ISM_INLINE struct ism_wait ism_wait_begin(struct ism_waits *waits, const char *call, int peer)
{
    return (struct ism_wait){.waits = waits, .call = call, .peer = peer};
}

/* Whether a short spin can pay. Out of line on purpose: on Zen 5 the gap that a call leaves between
 * two looks makes a ping-pong a fifth faster than a bare loop does. */
bool ism_waits_may_spin(const struct ism_waits *waits);

/* False past the deadline, and when the wait is called off (see ism_wait_configure_thread). */
bool ism_wait_pause(struct ism_wait *wait);

/* The same without the pause, for a wait that blocks elsewhere for a short time in each round. */
bool ism_wait_check(struct ism_wait *wait);

enum ism_status ism_wait_leave(struct ism_wait *wait);

/* ISM_OK, ISM_ERR_CANCELLED or ISM_ERR_TIMEOUT. Nothing is logged. */
ISM_INLINE enum ism_status ism_wait_end(struct ism_wait *wait)
{
    return ISM_LIKELY(wait->stage == ISM_WAIT_SPINNING && !wait->has_polled) ? ISM_OK
                                                                             : ism_wait_leave(wait);
}

/* For calls that test and return, which programs repeat in a loop: drives the network, and gives
 * the core away when PEs outnumber cores. Call it when the test has failed. */
void ism_wait_once(struct ism_waits *waits);

/* This thread's waits end early once *cancel is true (NULL: never), and skip spinning if it shares
 * its core with other busy threads. */
void ism_wait_configure_thread(const atomic_bool *cancel, bool oversubscribed);

/* Calls `overdue` once, from any wait that this thread is in after `deadline`. NULL ends that. */
void ism_wait_limit_thread(uint64_t deadline, void (*overdue)(void *subject), void *subject);

/* Adds "in <call>, waiting for ..." per long wait, to a text that holds only such entries. */
void ism_waits_describe(struct ism_waits *waits, struct ism_text *text);

/* Both follow the store that the sleepers wait for. */
void ism_event_signal_all(struct ism_event *event);
void ism_event_signal_one(struct ism_event *event);

void ism_bell_wake(struct ism_bell *bell);

/* Call after the store that a PE may be waiting for. There is no fence between the two, so a ring
 * can miss a thread that is just falling asleep; that thread's first sleep is short. */
ISM_INLINE void ism_bell_ring(struct ism_bell *bell)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (ISM_UNLIKELY(atomic_load_explicit(&bell->sleepers, memory_order_relaxed) != 0))
        ism_bell_wake(bell);
}

ISM_INLINE void ism_cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
