#include "device/memory.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/machine.h"
#include "base/numbers.h"
#include "base/text.h"
#include "core/race.h"
#include "device/stream.h"

enum {
    SMALL_ALIGNMENT = 512, /* what CANN's kernels assume of device memory */
    PADDING = 32 /* CANN rounds a size up to this and adds it, since kernels move such blocks */
};

/* A kernel may run for ever, and what is freed meanwhile must not pile up. */
static const size_t most_held_back = 256 * ISM_MIB;

struct allocation {
    char *start;
    size_t size;
    bool freed;
};

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static void *allocations;  /* a tree of tsearch */
static size_t freed_bytes; /* of those in the tree */

/* Ranges that overlap are equal, so a range of one byte finds its allocation. */
static int compare(const void *left, const void *right)
{
    const struct allocation *a = left;
    const struct allocation *b = right;
    if ((uintptr_t)a->start < (uintptr_t)b->start)
        return (uintptr_t)b->start - (uintptr_t)a->start >= a->size ? -1 : 0;
    return (uintptr_t)a->start - (uintptr_t)b->start >= b->size ? 1 : 0;
}

/* Under the lock. */
static struct allocation *find(const void *address)
{
    const struct allocation key = {.start = (char *)address, .size = 1};
    struct allocation *const *node = tfind(&key, &allocations, compare);
    return node != NULL ? *node : NULL;
}

enum ism_status ism_device_allocate(const char *call, size_t size, void **pointer)
{
    const size_t page = ism_page_size();
    /* The race checker follows whole pages. */
    const size_t alignment = size < page && !ism_race_checked() ? SMALL_ALIGNMENT : page;
    const size_t padded =
        ism_round_up(ism_round_up(size, PADDING) + PADDING, ism_race_checked() ? page : PADDING);
    void *memory = NULL;
    struct allocation *allocation = malloc(sizeof *allocation);
    /* More than the host has could be granted, and would end the process once it is used. */
    if (allocation != NULL && size < ism_memory_installed() &&
        posix_memalign(&memory, alignment, padded) == 0) {
        *allocation = (struct allocation){.start = memory, .size = size};
        pthread_rwlock_wrlock(&lock);
        const void *node = tsearch(allocation, &allocations, compare);
        pthread_rwlock_unlock(&lock);
        if (node != NULL) {
            ISM_RACE(allocated, call, memory, size, true);
            *pointer = memory;
            return ISM_OK;
        }
    }
    free(memory);
    free(allocation);
    return ism_error(ISM_ERR_NO_MEMORY,
                     "%s: cannot allocate %s; ask for less, or check `ulimit -v` and free memory",
                     call, ism_size_text(size).text);
}

static size_t cost_of(const struct allocation *allocation)
{
    return ism_round_up(allocation->size, SMALL_ALIGNMENT);
}

static void discard(void *argument)
{
    struct allocation *allocation = argument;
    pthread_rwlock_wrlock(&lock);
    tdelete(allocation, &allocations, compare);
    freed_bytes -= cost_of(allocation);
    pthread_rwlock_unlock(&lock);
    ISM_RACE(freed, allocation->start);
    free(allocation->start);
    free(allocation);
}

static void warn_of_early_free(const char *call, const struct allocation *allocation)
{
    static atomic_bool warned;
    if (!atomic_exchange(&warned, true))
        ism_log(ISM_LOG_WARN,
                "%s: streams have work queued, but the %s at %p go at once, since at most %s are "
                "kept for such work; if it uses them, synchronise first",
                call, ism_size_text(allocation->size).text, (void *)allocation->start,
                ism_size_text(most_held_back).text);
}

/* Waiting instead could hang: a kernel may wait for what the caller does next. */
enum ism_status ism_device_free(const char *call, void *pointer)
{
    pthread_rwlock_wrlock(&lock);
    struct allocation *allocation = find(pointer);
    const bool known = allocation != NULL && allocation->start == pointer && !allocation->freed;
    if (known) {
        allocation->freed = true;
        freed_bytes += cost_of(allocation);
    }
    const bool may_hold_back = freed_bytes <= most_held_back;
    pthread_rwlock_unlock(&lock);
    if (!known)
        return ism_error(ISM_ERR_INVALID,
                         "%s: %p is not the start of a live allocation; free each pointer from "
                         "aclrtMalloc or aclrtMallocHost once",
                         call, pointer);
    if (may_hold_back) {
        ism_streams_defer(discard, allocation);
        return ISM_OK;
    }
    if (ism_streams_are_busy())
        warn_of_early_free(call, allocation);
    discard(allocation);
    return ISM_OK;
}

size_t ism_device_room(const void *address)
{
    pthread_rwlock_rdlock(&lock);
    const struct allocation *allocation = find(address);
    const size_t room =
        allocation != NULL ? allocation->size - (size_t)((char *)address - allocation->start) : 0;
    pthread_rwlock_unlock(&lock);
    return room;
}

enum ism_status ism_device_check(const char *call, const char *role, const void *address,
                                 size_t size)
{
    const size_t room = ism_device_room(address);
    if (room == 0 || size <= room)
        return ISM_OK;
    return ism_error(ISM_ERR_INVALID,
                     "%s: %zu bytes at %s %p run past its allocation, which has %zu from there; "
                     "move less or allocate more",
                     call, size, role, address, room);
}
