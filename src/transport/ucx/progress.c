/* Who drives the links: a thread that waits inside the library, or else the progress thread. */
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/thread.h"
#include "control/ending.h"
#include "transport/ucx/internal.h"

enum {
    /* After this many events, an application that polls is taken to go on doing so. */
    STOLEN_EVENTS = 4,
    FALSE_ALARMS = 2,
    /* This many hand-overs cost about as much as one request that waits for a tick. */
    HAND_OVERS = 64
};

/* How long a batch is held, or a link left alone after the last poll. */
static const uint64_t tick = 500 * ISM_MICROSECOND;
/* Each look costs a poller on the same core some microseconds, so after a while they grow rarer. */
static const uint64_t longest_tick = 2 * ISM_MILLISECOND;
static const uint64_t recently = 100 * ISM_MICROSECOND;
static const uint64_t first_nap = 30 * ISM_MICROSECOND;
static const uint64_t longest_standby = 100 * ISM_MILLISECOND;
static const uint64_t for_ever = UINT64_MAX;

/* A poller would take the lock again and again before a sleeper wakes, so it gives way. */
bool ism_net_lock_within(struct ism_net *net, uint64_t time)
{
    atomic_fetch_add_explicit(&net->contenders, 1, memory_order_relaxed);
    const bool locked = ism_lock_within(&net->lock, time);
    atomic_fetch_sub_explicit(&net->contenders, 1, memory_order_relaxed);
    return locked;
}

/* A lock that stays taken is a stall like any other, and is reported as one. */
void ism_net_lock_slowly(struct ism_net *net)
{
    if (ism_net_lock_within(net, ISM_SECOND))
        return;
    struct ism_wait wait = ism_wait_begin(
        net->config.waits,
        "a wait for the network's lock, which a call that a signal interrupted may hold",
        ISM_NO_PEER);
    while (!ism_net_lock_within(net, tick))
        ism_wait_pause(&wait);
    ism_wait_end(&wait);
}

static void wake_thread(struct ism_net *net)
{
    atomic_store_explicit(&net->alertness, ISM_AWAKE, memory_order_relaxed);
    eventfd_write(net->wake_fd, 1);
}

/* The thread goes below ISM_STANDBY only under the lock, which the caller holds. */
void ism_net_alert(struct ism_net *net, enum ism_alertness needed)
{
    if (atomic_load_explicit(&net->alertness, memory_order_relaxed) < needed)
        wake_thread(net);
}

static bool drive(struct ism_net *net)
{
    /* The peers are leaving too, and UCX 1.13 aborts if one does so in the midst of a handshake. */
    if (ism_is_ending())
        return false;
    unsigned events = 0;
    for (unsigned i = 0; i < net->n_links; i++)
        if (net->links[i].worker != NULL)
            events += ism_ucx.ucp_worker_progress(net->links[i].worker);
    if (net->blocked != NULL)
        events += ism_net_unblock(net);
    if (net->pumping != NULL || net->due != NULL || net->outgoing != NULL || net->changing != NULL)
        ism_net_pump(net);
    return events != 0;
}

void ism_net_glance(struct ism_net *net)
{
    if (drive(net))
        ism_bell_ring(net->config.waits->bell);
}

/* A program whose peers ask for its data while it computes will do so again. */
static void note_poll(struct ism_net *net, uint64_t began, bool active)
{
    if (net->has_served && began > net->driven_at + recently)
        atomic_store_explicit(&net->hand_overs, HAND_OVERS, memory_order_relaxed);
    net->has_served = false;
    net->driven_at = active ? ism_now() : began;
}

bool ism_net_poll(void *network)
{
    struct ism_net *net = network;
    const uint64_t now = ism_now();
    atomic_store_explicit(&net->polled_at, now, memory_order_relaxed);
    if (atomic_load_explicit(&net->contenders, memory_order_relaxed) != 0 ||
        pthread_mutex_trylock(&net->lock) != 0)
        return false;
    net->lone_at = 0; /* it would have left now anyway */
    if (net->held != NULL) {
        ism_net_release_held(net);
        ism_net_transmit(net);
    }
    const bool active = drive(net);
    note_poll(net, now, active);
    /* Each of these events has woken the listening thread for nothing, inside the kernel. */
    if (active && !net->config.waits->oversubscribed && ++net->stolen >= STOLEN_EVENTS)
        ism_net_alert(net, ISM_STANDBY);
    ism_net_unlock(net);
    if (active)
        ism_bell_ring(net->config.waits->bell);
    return active;
}

/* Sequentially consistent, like their counterparts in stand_by: one of the two sees the other. */
void ism_net_release(void *network)
{
    struct ism_net *net = network;
    atomic_store(&net->polled_at, 0);
    if (atomic_load(&net->alertness) == ISM_STANDBY)
        eventfd_write(net->wake_fd, 1);
}

/* Otherwise the thread takes over only after a tick, which spares a loop of waits its wake-ups. */
void ism_net_leave(void *network)
{
    struct ism_net *net = network;
    if (atomic_load_explicit(&net->hand_overs, memory_order_relaxed) <= 0)
        return;
    atomic_fetch_sub_explicit(&net->hand_overs, 1, memory_order_relaxed);
    ism_net_release(net);
}

bool ism_net_pause(struct ism_net *net, struct ism_wait *wait)
{
    ism_net_unlock(net);
    const bool goes_on = ism_wait_pause(wait);
    if (!goes_on && !ism_net_poll(net))
        usleep(50);
    ism_net_lock(net);
    return goes_on;
}

/* On the descriptor for waking, and with `listens` on the links' too. True if a link ended it. */
static bool sleep_for(const struct ism_net *net, uint64_t time, bool listens)
{
    struct pollfd events[ISM_MAX_LINKS + 1] = {{.fd = net->wake_fd, .events = POLLIN}};
    nfds_t count = 1;
    for (unsigned i = 0; listens && i < net->n_links; i++)
        if (net->links[i].worker != NULL)
            events[count++] = (struct pollfd){.fd = net->links[i].event_fd, .events = POLLIN};
    const struct timespec limit = ism_timespec(time);
    eventfd_t wakes;
    const int ready = ppoll(events, count, time == for_ever ? NULL : &limit, NULL);
    const bool woken = ready > 0 && events[0].revents != 0;
    if (woken)
        eventfd_read(net->wake_fd, &wakes);
    return ready > (woken ? 1 : 0);
}

static bool polled_within(struct ism_net *net, uint64_t time)
{
    return atomic_load(&net->polled_at) + time > ism_now();
}

static bool application_polls(struct ism_net *net)
{
    return polled_within(net, recently);
}

/* Sleeps, off the lock and deaf to the links, while somebody else drives them. A large
 * transfer leaves long gaps between polls, so it takes a whole tick without one to end this. */
static void stand_by(struct ism_net *net)
{
    if (!application_polls(net))
        return;
    const uint64_t start = ism_now();
    for (uint64_t waited = 0; waited < longest_standby; waited = ism_now() - start) {
        atomic_store(&net->alertness, ISM_STANDBY); /* each time, since a waker overwrites it */
        if (!polled_within(net, tick))
            break;
        sleep_for(net, ism_min(ism_max(waited / 8, tick), longest_tick), false);
    }
}

static bool arm(const struct ism_net *net)
{
    for (unsigned i = 0; i < net->n_links && !ism_is_ending(); i++)
        if (net->links[i].worker != NULL &&
            ism_ucx.ucp_worker_arm(net->links[i].worker) == UCS_ERR_BUSY)
            return false;
    return true;
}

struct schedule {
    uint64_t tick_at;
    bool ticking;          /* the last tick found batches, so more are likely */
    unsigned false_alarms; /* times in a row that a link woke the thread and had nothing */
};

/* While a TCP connection waits for its peer to accept it, UCX's descriptor stays ready. The peer
 * may be stopped, or in need of this core, so the thread then naps for longer and longer. */
static void listen_for(const struct ism_net *net, struct schedule *schedule, uint64_t time)
{
    if (schedule->false_alarms >= FALSE_ALARMS) {
        const size_t doublings = ism_min(schedule->false_alarms - FALSE_ALARMS,
                                         net->config.waits->oversubscribed ? 8 : 5);
        sleep_for(net, ism_min(time, first_nap << doublings), false);
        time = 0;
    }
    schedule->false_alarms = sleep_for(net, time, true) ? schedule->false_alarms + 1 : 0;
}

static void on_tick(struct ism_net *net, struct schedule *schedule, uint64_t now)
{
    schedule->tick_at = now + tick;
    schedule->ticking = net->held != NULL;
    if (!application_polls(net))
        net->expects_more = false;
    ism_net_release_held(net);
}

/* Says how alert the thread will be, and returns how long it may sleep. */
static uint64_t plan_sleep(struct ism_net *net, const struct schedule *schedule, uint64_t now)
{
    enum ism_alertness alertness = ISM_IDLE;
    uint64_t until = for_ever;
    if (net->held != NULL || schedule->ticking) {
        alertness = ISM_TICKING;
        until = schedule->tick_at;
    } else if (net->watching) {
        alertness = ISM_WATCHING;
        until = net->watch_at;
    }
    net->stolen = 0;
    atomic_store_explicit(&net->alertness, alertness, memory_order_relaxed);
    return until == for_ever ? for_ever : until - ism_min(until, now);
}

static void *serve(void *argument)
{
    struct ism_net *net = argument;
    struct schedule schedule = {0};
    ism_thread_ask_short_slices();
    for (;;) {
        stand_by(net);
        ism_net_lock(net);
        if (net->stopping)
            break;
        atomic_store_explicit(&net->alertness, ISM_AWAKE, memory_order_relaxed);
        const uint64_t now = ism_now();
        if (now >= schedule.tick_at)
            on_tick(net, &schedule, now);
        if (net->watching && now >= net->watch_at)
            ism_net_watch(net, now);
        bool active = drive(net);
        bool sleeps = !active && !application_polls(net) && arm(net);
        /* Verbs promise an event only for completions after the arming, and UCX does not look for
         * one that came just before. */
        if (sleeps && net->has_rdma) {
            active = drive(net);
            sleeps = !active;
        }
        if (active || net->stolen != 0)
            schedule.false_alarms = 0;
        const uint64_t time = sleeps ? plan_sleep(net, &schedule, now) : 0;
        ism_net_unlock(net);
        if (active)
            ism_bell_ring(net->config.waits->bell);
        if (sleeps)
            listen_for(net, &schedule, time);
        else if (atomic_load_explicit(&net->contenders, memory_order_relaxed) != 0)
            sched_yield();
    }
    ism_net_unlock(net);
    return NULL;
}

enum ism_status ism_progress_start(struct ism_net *net)
{
    atomic_init(&net->hand_overs, HAND_OVERS);
    net->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (net->wake_fd < 0)
        return ism_system_error(errno, "cannot create a descriptor for the network's thread");
    const enum ism_status status = ism_thread_start(&net->thread, "isomem-network", serve, net);
    net->has_thread = status == ISM_OK;
    return status;
}

void ism_progress_stop(struct ism_net *net)
{
    if (!net->has_thread)
        return;
    ism_net_lock(net);
    net->stopping = true;
    atomic_store(&net->polled_at, 0);
    wake_thread(net);
    ism_net_unlock(net);
    pthread_join(net->thread, NULL);
    net->has_thread = false;
}
