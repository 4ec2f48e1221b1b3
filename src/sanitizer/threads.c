/* POSIX and C11 threads, on which C++'s rest. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "base/numbers.h"
#include "sanitizer/interpose.h"
#include "sanitizer/pipes.h"
#include "sanitizer/shadow.h"
#include "sanitizer/site.h"
#include "sanitizer/table.h"
#include "sanitizer/thread.h"

typedef uintptr_t word_function ISM_WORDS;

static void *find_next(const char *name)
{
#ifdef __GLIBC__ /* before 2.36, dlsym finds the old condition variables */
    void *versioned = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
    if (versioned != NULL)
        return versioned;
#endif
    return dlsym(RTLD_NEXT, name);
}

uintptr_t ism_pass_on(const struct ism_intercepted *call)
{
    void *next = *call->next;
    if (ISM_UNLIKELY(next == NULL))
        *call->next = next = find_next(call->name);
    if (ISM_UNLIKELY(next == NULL)) {
        ism_log(ISM_LOG_FATAL, "%s is in none of the program's libraries; link the one that has it",
                call->name);
        _exit(EXIT_FAILURE);
    }
    word_function *function;
    memcpy(&function, &next, sizeof function);
    const uintptr_t *w = call->words;
    return function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11]);
}

static bool counts(const struct ism_intercepted *call)
{
    return !ism_is_library_code(call->caller);
}

static const void *object_of(const struct ism_intercepted *call, size_t index)
{
    return (const void *)call->words[index];
}

/* They all give 0 for success. */
static uintptr_t lock(const struct ism_intercepted *call)
{
    const uintptr_t result = ism_pass_on(call);
    if (((int)result == 0 || (int)result == EOWNERDEAD) && counts(call))
        ism_acquire_at(object_of(call, 0));
    return result;
}

static uintptr_t unlock(const struct ism_intercepted *call)
{
    if (counts(call))
        ism_release_at(object_of(call, 0));
    return ism_pass_on(call);
}

static uintptr_t wait_with_mutex(const struct ism_intercepted *call)
{
    if (!counts(call))
        return ism_pass_on(call);
    ism_release_at(object_of(call, 1));
    const uintptr_t result = ism_pass_on(call);
    ism_acquire_at(object_of(call, 1));
    return result;
}

/* clang-format off */
#define LOCKS(X) \
    X(pthread_mutex_lock) X(pthread_mutex_trylock) X(pthread_mutex_timedlock) \
    X(pthread_mutex_clocklock) X(pthread_spin_lock) X(pthread_spin_trylock) \
    X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock) X(pthread_rwlock_timedrdlock) \
    X(pthread_rwlock_clockrdlock) X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock) \
    X(pthread_rwlock_timedwrlock) X(pthread_rwlock_clockwrlock) X(sem_wait) X(sem_trywait) \
    X(sem_timedwait) X(sem_clockwait) X(mtx_lock) X(mtx_trylock) X(mtx_timedlock)
#define UNLOCKS(X) \
    X(pthread_mutex_unlock) X(pthread_spin_unlock) X(pthread_rwlock_unlock) X(sem_post) \
    X(mtx_unlock)
#define WAITS(X) \
    X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait) X(cnd_wait) \
    X(cnd_timedwait)
/* clang-format on */
#define DEFINE_LOCK(name) ISM_INTERCEPT(name, lock)
#define DEFINE_UNLOCK(name) ISM_INTERCEPT(name, unlock)
#define DEFINE_WAIT(name) ISM_INTERCEPT(name, wait_with_mutex)
LOCKS(DEFINE_LOCK)
UNLOCKS(DEFINE_UNLOCK)
WAITS(DEFINE_WAIT)

/* By barrier: how many threads it takes, and how many have come. */
static void *barriers;
static _Atomic uint32_t barriers_lock;

static uintptr_t start_barrier(const struct ism_intercepted *call)
{
    ism_word_lock(&barriers_lock);
    for (uintptr_t i = 0; i < 2; i++) {
        uint32_t *value = ism_table_value(&barriers, call->words[0] + i);
        if (value != NULL)
            *value = i == 0 ? (uint32_t)call->words[2] : 0;
    }
    ism_word_unlock(&barriers_lock, 0);
    return ism_pass_on(call);
}
ISM_INTERCEPT(pthread_barrier_init, start_barrier)

/* Rounds take turns between two objects, since a fast thread may already be in the next. A barrier
 * of several processes has just one. */
static uintptr_t wait_at_barrier(const struct ism_intercepted *call)
{
    const char *round = object_of(call, 0);
    ism_word_lock(&barriers_lock);
    const uint32_t *size = ism_table_value(&barriers, call->words[0]);
    uint32_t *arrivals = ism_table_value(&barriers, call->words[0] + 1);
    if (size != NULL && arrivals != NULL && *size != 0 && !ism_is_tracked(round)) {
        round += *arrivals / *size;
        *arrivals = (*arrivals + 1) % (2 * *size);
    }
    ism_word_unlock(&barriers_lock, 0);
    ism_release_at(round);
    const uintptr_t result = ism_pass_on(call);
    ism_acquire_at(round);
    return result;
}
ISM_INTERCEPT(pthread_barrier_wait, wait_at_barrier)

static _Thread_local const struct ism_intercepted *running_once;

static void run_once(void)
{
    const struct ism_intercepted *call = running_once;
    ((void (*)(void))call->words[1])();
    ism_release_at(object_of(call, 0));
}

static uintptr_t once(const struct ism_intercepted *call)
{
    if (!counts(call) || ism_self.muted != 0)
        return ism_pass_on(call);
    struct ism_intercepted ours = *call;
    ours.words[1] = (uintptr_t)run_once;
    running_once = call;
    const uintptr_t result = ism_pass_on(&ours);
    ism_acquire_at(object_of(call, 0));
    return result;
}
ISM_INTERCEPT(pthread_once, once)
ISM_INTERCEPT(call_once, once)

struct thread_start {
    void *(*body)(void *);
    void *argument;
    struct ism_race_mark creator;
};

static pthread_key_t ending_key;

/* A destructor, so that it runs however the thread ends; and in the last round of them. */
static void end_thread(void *round)
{
    if ((uintptr_t)round < 3) {
        pthread_setspecific(ending_key, (char *)round + 1);
        return;
    }
    if (ism_self.actor != NULL || ism_self.creator.actor != 0)
        ism_release_at((const void *)pthread_self());
    if (ism_self.actor != NULL && ism_self.generation == ism_arena_generation)
        ism_actor_retire(ism_self.actor);
    ism_self.muted++;
    ism_site_cache_drop();
    ism_pipes_stop();
}

static void *run_thread(void *argument)
{
    const struct thread_start start = *(struct thread_start *)argument;
    free(argument);
    ism_self.creator = start.creator;
    pthread_setspecific(ending_key, (void *)1);
    return start.body(start.argument);
}

__attribute__((constructor)) static void watch_thread_ends(void)
{
    pthread_key_create(&ending_key, end_thread);
}

/* The library's threads get what they need to know from their tasks. */
static uintptr_t create(struct ism_intercepted *call, size_t body, uintptr_t no_memory)
{
    struct thread_start *start = malloc(sizeof *start);
    if (start == NULL)
        return no_memory;
    *start =
        (struct thread_start){(void *(*)(void *))call->words[body], (void *)call->words[body + 1],
                              counts(call) ? ism_mark(NULL) : (struct ism_race_mark){0}};
    call->words[body] = (uintptr_t)run_thread;
    call->words[body + 1] = (uintptr_t)start;
    const uintptr_t result = ism_pass_on(call);
    if ((int)result != 0)
        free(start);
    return result; /* NOLINT(clang-analyzer-unix.Malloc): the thread frees it */
}

static uintptr_t create_posix(struct ism_intercepted *call)
{
    return create(call, 2, EAGAIN);
}

static uintptr_t create_c11(struct ism_intercepted *call)
{
    const uintptr_t thrd_nomem = 3;
    return create(call, 1, thrd_nomem);
}
ISM_INTERCEPT(pthread_create, create_posix)
ISM_INTERCEPT(thrd_create, create_c11)
ISM_INTERCEPT(pthread_join, lock)
ISM_INTERCEPT(pthread_tryjoin_np, lock)
ISM_INTERCEPT(pthread_timedjoin_np, lock)
ISM_INTERCEPT(pthread_clockjoin_np, lock)
ISM_INTERCEPT(thrd_join, lock)

void ism_check_starter(uintptr_t return_address)
{
    static const char *const known[] = {"/libc.so", "/libpthread", "/ld-",    "/libstdc++",
                                        "/libc++",  "/libgomp",    "/libomp", "/libiomp"};
    ism_self.known_starter = return_address;
    if (ism_is_library_code(return_address) || syscall(SYS_gettid) == getpid())
        return;
    const char *name = ism_module_at(return_address).name;
    if (name == NULL || name[0] == '\0')
        return;
    for (size_t i = 0; i < ISM_COUNT_OF(known); i++)
        if (strstr(name, known[i]) != NULL)
            return;
    char why[512];
    snprintf(why, sizeof why, "it cannot see how %s orders its threads", name);
    ism_give_up(why);
}
