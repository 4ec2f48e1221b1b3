/* The handles that programs hold: of teams, contexts, streams, communicators and so on. A handle is
 * a slot's index under a serial number that is never used again, so a stale one is always refused.
 * All calls are thread-safe. */
#ifndef ISM_BASE_HANDLE_H
#define ISM_BASE_HANDLE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"
#include "base/status.h"

/* A kind is known by its address. */
struct ism_handle_kind {
    const char *name;
    const char *maker; /* the call that gives one */
    bool survives_fork;
};

enum {
    ISM_MAX_HANDLES = 1 << 24, /* every handle is greater, which leaves room for predefined ones */
    ISM_HANDLES_PER_PAGE = 1 << 12
};

struct ism_handle_slot {
    _Atomic uintptr_t handle; /* 0 while free; setting it publishes the rest */
    const struct ism_handle_kind *kind;
    void *object;
    union {
        const void *owner;
        size_t next_free; /* its index plus one */
    };
};

extern ISM_HIDDEN _Atomic(struct ism_handle_slot *) ism_handle_pages[];

/* 0 after a message, if memory runs out. */
uintptr_t ism_handle_create(const struct ism_handle_kind *kind, const void *owner, void *object);
void ism_handle_drop(uintptr_t handle);

/* Drops all handles of a kind and an owner, where NULL stands for any, and returns their number.
 * `dispose` may be NULL. */
size_t ism_handles_drop(const struct ism_handle_kind *kind, const void *owner,
                        void (*dispose)(void *object));

/* Whether it once was a handle, and has been dropped. */
bool ism_handle_is_stale(uintptr_t handle);

/* NULL unless it is a live handle of that kind. Takes no lock. */
ISM_INLINE const struct ism_handle_slot *ism_handle_find(const struct ism_handle_kind *kind,
                                                         uintptr_t handle)
{
    const struct ism_handle_slot *page =
        ism_handle_pages[handle % ISM_MAX_HANDLES / ISM_HANDLES_PER_PAGE];
    if (ISM_UNLIKELY(page == NULL || handle == 0))
        return NULL;
    const struct ism_handle_slot *slot = &page[handle % ISM_HANDLES_PER_PAGE];
    return ISM_LIKELY(slot->handle == handle && slot->kind == kind) ? slot : NULL;
}

#endif
