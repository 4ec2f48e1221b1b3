/* A counter of records that threads wait for. It may lie in shared or exposed memory, and a record
 * wakes only one of the threads that wait for this counter. All zero at first. */
#ifndef ISM_BASE_NOTIFY_H
#define ISM_BASE_NOTIFY_H

#include "base/wait.h"

struct ism_notify {
    _Atomic uint64_t recorded;
    _Atomic uint64_t taken;
    struct ism_event event;
};

static inline void ism_notify_record(struct ism_notify *notify)
{
    /* Pairs with the acquire in ism_notify_take, whose caller goes on to use the earlier data. */
    atomic_fetch_add_explicit(&notify->recorded, 1, memory_order_release);
    ism_event_signal_one(&notify->event);
}

/* Each record goes to one caller. Wait for it on the notify's event. */
static inline bool ism_notify_take(struct ism_notify *notify)
{
    uint64_t taken = notify->taken;
    while (taken < atomic_load_explicit(&notify->recorded, memory_order_acquire))
        if (atomic_compare_exchange_weak(&notify->taken, &taken, taken + 1))
            return true;
    return false;
}

#endif
