#include "base/handle.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/log.h"

_Atomic(struct ism_handle_slot *) ism_handle_pages[ISM_MAX_HANDLES / ISM_HANDLES_PER_PAGE];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t n_slots;
static size_t first_free; /* its index plus one */
static uintptr_t last_serial;

static struct ism_handle_slot *slot_at(size_t index)
{
    return &ism_handle_pages[index / ISM_HANDLES_PER_PAGE][index % ISM_HANDLES_PER_PAGE];
}

static void free_slot(size_t index)
{
    slot_at(index)->handle = 0;
    slot_at(index)->next_free = first_free;
    first_free = index + 1;
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void prune_in_child(void)
{
    for (size_t index = 0; index < n_slots; index++)
        if (slot_at(index)->handle != 0 && !slot_at(index)->kind->survives_fork)
            free_slot(index);
    release_lock();
}

static void watch_forks(void)
{
    pthread_atfork(take_lock, release_lock, prune_in_child);
}

static bool add_free_slot(void)
{
    if (n_slots == ISM_MAX_HANDLES)
        return false;
    _Atomic(struct ism_handle_slot *) *page = &ism_handle_pages[n_slots / ISM_HANDLES_PER_PAGE];
    if (*page == NULL)
        *page = calloc(ISM_HANDLES_PER_PAGE, sizeof(struct ism_handle_slot));
    if (*page == NULL)
        return false;
    free_slot(n_slots++);
    return true;
}

uintptr_t ism_handle_create(const struct ism_handle_kind *kind, const void *owner, void *object)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    uintptr_t handle = 0;
    take_lock();
    if (first_free != 0 || add_free_slot()) {
        struct ism_handle_slot *slot = slot_at(first_free - 1);
        handle = ++last_serial * ISM_MAX_HANDLES + first_free - 1;
        first_free = slot->next_free;
        slot->kind = kind;
        slot->object = object;
        slot->owner = owner;
        slot->handle = handle;
    }
    release_lock();
    if (handle == 0)
        (void)ism_memory_error("a handle");
    return handle;
}

void ism_handle_drop(uintptr_t handle)
{
    take_lock();
    free_slot(handle % ISM_MAX_HANDLES);
    release_lock();
}

size_t ism_handles_drop(const struct ism_handle_kind *kind, const void *owner,
                        void (*dispose)(void *object))
{
    size_t count = 0;
    take_lock();
    for (size_t index = 0; index < n_slots; index++) {
        const struct ism_handle_slot *slot = slot_at(index);
        if (slot->handle == 0 || (kind != NULL && slot->kind != kind) ||
            (owner != NULL && slot->owner != owner))
            continue;
        if (dispose != NULL)
            dispose(slot->object);
        free_slot(index);
        count++;
    }
    release_lock();
    return count;
}

bool ism_handle_is_stale(uintptr_t handle)
{
    const size_t index = handle % ISM_MAX_HANDLES;
    take_lock();
    const bool stale = handle >= ISM_MAX_HANDLES && handle / ISM_MAX_HANDLES <= last_serial &&
                       index < n_slots && slot_at(index)->handle != handle;
    release_lock();
    return stale;
}
