#include "sanitizer/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/numbers.h"

/* A reference leaves room for the lock's bit. */
#define ARENA_SIZE ((size_t)ISM_WORD_LOCKED * sizeof(uint64_t))

_Atomic(struct ism_arena *) ism_arena;
_Atomic uint16_t ism_arena_generation;

static struct ism_arena_address own;
static atomic_bool given_up;
static bool raced_before; /* in an arena that has been replaced */

struct ism_arena_address ism_arena_address(void)
{
    return own;
}

static bool refuse(const char *what, int fd)
{
    char why[256];
    snprintf(why, sizeof why, "cannot %s its 16 GiB of shared address space: %s", what,
             strerror(errno));
    if (fd >= 0)
        close(fd);
    ism_give_up(why);
    return false;
}

/* The old arena stays mapped, since another thread may be reading it. */
static bool adopt(int fd, uint64_t inode)
{
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0)
        return refuse("open", fd);
    errno = ESRCH; /* of a process in another namespace of process ids */
    if (inode != 0 && file.st_ino != inode)
        return refuse("find", fd);
    struct ism_arena *arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (arena == MAP_FAILED)
        return refuse("map", fd);
    madvise(arena, ARENA_SIZE, MADV_DONTDUMP);
    if (own.inode != 0)
        close(own.fd);
    own = (struct ism_arena_address){file.st_ino, getpid(), fd};
    raced_before = ism_has_raced();
    if (given_up)
        arena->stopped = true;
    ism_arena = arena;
    ism_arena_generation++;
    return true;
}

bool ism_arena_create(void)
{
    struct rlimit limit;
    errno = EFBIG; /* ftruncate would raise SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < ARENA_SIZE)
        return refuse("create", -1);
    const int fd = memfd_create("isomem-races", MFD_CLOEXEC);
    return fd < 0 || ftruncate(fd, (off_t)ARENA_SIZE) != 0 ? refuse("create", fd) : adopt(fd, 0);
}

bool ism_arena_join(struct ism_arena_address address)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", address.process, address.fd);
    return adopt(open(path, O_RDWR | O_CLOEXEC), address.inode);
}

ism_ref ism_arena_take(size_t size)
{
    const size_t words = ism_round_up(size, ISM_CACHE_LINE) / sizeof(uint64_t);
    const uint64_t start =
        sizeof(struct ism_arena) / sizeof(uint64_t) + atomic_fetch_add(&ism_arena->used, words);
    if (start + words < ISM_WORD_LOCKED)
        return (ism_ref)start;
    ism_give_up("its 16 GiB of shadow memory are full; check a smaller problem");
    return 0;
}

uint16_t ism_component_create(void)
{
    unsigned last = ism_arena->n_components;
    while (last + 1 < ISM_CLOCK_WIDTH)
        if (atomic_compare_exchange_weak(&ism_arena->n_components, &last, last + 1))
            return (uint16_t)(last + 1);
    ism_give_up("the job has too many threads, contexts and pairs of PEs that talk; check it with "
                "fewer PEs");
    return 0;
}

bool ism_is_first(uint64_t digest)
{
    digest |= 1;
    for (size_t i = 0; i < ISM_SEEN_SLOTS; i++) {
        _Atomic uint64_t *slot = &ism_arena->seen[((digest >> 1) + i) % ISM_SEEN_SLOTS];
        uint64_t found = *slot;
        if (found == 0 && atomic_compare_exchange_strong(slot, &found, digest))
            return true;
        if (found == digest)
            return false;
    }
    ism_give_up("it has found too many different races");
    return false;
}

void ism_give_up(const char *why)
{
    struct ism_arena *arena = ism_arena;
    const bool said = arena != NULL && atomic_exchange(&arena->stopped, true);
    if (!atomic_exchange(&given_up, true) && !said && why != NULL)
        ism_log_notice("warning: the race checker stops here, and the program goes on: %s", why);
}

bool ism_has_given_up(void)
{
    const struct ism_arena *arena = ism_arena;
    return given_up || (arena != NULL && arena->stopped);
}

bool ism_has_raced(void)
{
    const struct ism_arena *arena = ism_arena;
    return raced_before || (arena != NULL && arena->races != 0);
}

uint32_t ism_word_lock(_Atomic uint32_t *word)
{
    for (unsigned attempt = 0;; attempt++) {
        uint32_t value = atomic_load_explicit(word, memory_order_relaxed);
        /* Acquires: pairs with ism_word_unlock. */
        if ((value & ISM_WORD_LOCKED) == 0 &&
            atomic_compare_exchange_weak_explicit(word, &value, value | ISM_WORD_LOCKED,
                                                  memory_order_acquire, memory_order_relaxed))
            return value;
        if (attempt >= 200)
            sched_yield(); /* the holder may need this core */
    }
}

static void leave_to_parent(void)
{
    ism_arena = NULL;
    given_up = true;
    raced_before = false;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, leave_to_parent);
}
