/* What the checker keeps for each thread, and the way into and out of the checker. */
#ifndef ISM_SANITIZER_THREAD_H
#define ISM_SANITIZER_THREAD_H

#include "sanitizer/actor.h"

enum {
    ISM_CALLS_KEPT = 64
};

struct ism_thread_state {
    /* The return addresses of the instrumented functions that are running, as a ring. */
    uint32_t depth;
    uintptr_t returns[ISM_CALLS_KEPT];
    /* Inside a call of the OpenMP runtime: 1 + the depth at which it may start a task. Else 0. */
    uint32_t task_depth;
    uintptr_t known_starter; /* the last return address of an outermost function */

    unsigned muted; /* also while it is in the checker, which a signal handler must not enter */
    uint16_t generation;
    struct ism_actor *actor;
    struct ism_race_mark creator;

    /* A variable that was about to be polled. What the load saw is known only afterwards. */
    const void *polled;
    size_t polled_size;
    bool has_flushed; /* a cache line, as a kernel does before it polls */
    bool has_stored;  /* in a kernel since the last flush, perhaps to a flag */

    uint32_t queued_site; /* of the call that queued the task that a stream's thread runs */
    const char *kernel;   /* the name of the one whose block it runs; or NULL */
    uint64_t kernel_digest;
    struct ism_site_cache *sites;
};

extern ISM_HIDDEN _Thread_local struct ism_thread_state ism_self
    __attribute__((tls_model("initial-exec")));

/* This thread's actor; or NULL if nothing is to be checked now, and then there is no leaving. */
struct ism_actor *ism_checker_enter(void);

ISM_INLINE void ism_checker_leave(void)
{
    atomic_signal_fence(memory_order_seq_cst); /* for this thread's signal handlers */
    ism_self.muted--;
}

/* As in struct ism_race_checker. */
struct ism_race_mark ism_mark(const char *call);
void ism_follow(struct ism_race_mark mark);

/* The same for an object of this process at which threads meet, such as a mutex. */
void ism_release_at(const void *object);
void ism_acquire_at(const void *object);

#endif
