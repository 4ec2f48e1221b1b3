/* Shadow memory: from a byte of any PE to the list of recent accesses to its word. */
#ifndef ISM_SANITIZER_SHADOW_H
#define ISM_SANITIZER_SHADOW_H

#include "sanitizer/arena.h"

enum {
    ISM_SHADOW_WORD = 8,
    ISM_SHADOW_PAGE = 4096,
    ISM_LEAF_PAGES = 1 << 18,
    ISM_LEAVES = 1 << 18
};

/* A byte. A space is one region of one PE, or all private memory of one process. */
struct ism_spot {
    uint64_t space;
    uint64_t offset;
    const void *address; /* in this process; NULL if the spot was not found by one */
    /* All accesses to tracked memory are kept. In other memory only the buffers of non-blocking
     * calls are, and the rest is compared with them. */
    bool is_tracked;
};

struct ism_shadow_page {
    uint64_t space;
    uint64_t number;
    ism_ref next;
    _Atomic ism_ref words[ISM_SHADOW_PAGE / ISM_SHADOW_WORD]; /* each is its list's lock too */
};

/* Addresses of this process that are tracked: those from `start` on are `space` from `offset` on.
 */
struct ism_tracked_range {
    uintptr_t start;
    size_t size;
    uint64_t space;
    uint64_t offset;
};

/* For tsearch: ranges that overlap are equal. */
int ism_compare_ranges(const void *a, const void *b);

/* Both take whole pages. */
void ism_track(struct ism_tracked_range range);
void ism_untrack(const void *start);

uint64_t ism_private_space(void);
struct ism_spot ism_spot_of(const void *address);

bool ism_is_tracked(const void *address); /* also for a thread outside the checker */

/* The page that holds a spot. NULL if there is none and none is to be made, or can be. */
struct ism_shadow_page *ism_shadow_page(struct ism_spot spot, bool create);

/* What is known of each page of this process's addresses; an entry is 0 until the first look. */
enum {
    ISM_PAGE_UNWATCHED = 1
};
extern ISM_HIDDEN _Atomic(_Atomic uint32_t *) ism_leaves[ISM_LEAVES];

/* The test that every load and store makes. Relaxed: whoever is ordered after the call that made a
 * page watched sees that. */
ISM_INLINE bool ism_is_surely_unwatched(uintptr_t address)
{
    const uintptr_t page = address / ISM_SHADOW_PAGE;
    const _Atomic uint32_t *leaf =
        atomic_load_explicit(&ism_leaves[page / ISM_LEAF_PAGES % ISM_LEAVES], memory_order_relaxed);
    return ISM_LIKELY(leaf != NULL) &&
           atomic_load_explicit(&leaf[page % ISM_LEAF_PAGES], memory_order_relaxed) ==
               ISM_PAGE_UNWATCHED;
}

/* After a change of arena. */
void ism_shadow_forget_pages(void);

#endif
