#include "sanitizer/shadow.h"

#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"

/* An entry of a leaf may also be a page's reference, whose low bits are free for this. */
enum {
    TRACKED = 2,
    LEAF_SIZE = ISM_LEAF_PAGES * sizeof(uint32_t)
};

_Atomic(_Atomic uint32_t *) ism_leaves[ISM_LEAVES];

static void *ranges;
static _Atomic uint32_t ranges_lock; /* also held to write an entry */
static uint64_t private_space;

__attribute__((constructor)) static void name_private_space(void)
{
    private_space = ism_digest(0, (uint64_t)getpid());
}

uint64_t ism_private_space(void)
{
    return private_space;
}

int ism_compare_ranges(const void *a, const void *b)
{
    const struct ism_tracked_range *left = a;
    const struct ism_tracked_range *right = b;
    return (left->start >= right->start + right->size) - (left->start + left->size <= right->start);
}

static struct ism_tracked_range *range_at(uintptr_t address)
{
    struct ism_tracked_range **found = tfind(
        &(struct ism_tracked_range){.start = address, .size = 1}, &ranges, ism_compare_ranges);
    return found != NULL ? *found : NULL;
}

/* NULL if its leaf has not been made. */
static _Atomic uint32_t *entry_of(uintptr_t address)
{
    const uintptr_t page = address / ISM_SHADOW_PAGE;
    _Atomic uint32_t *leaf = ism_leaves[page / ISM_LEAF_PAGES % ISM_LEAVES];
    return leaf != NULL ? &leaf[page % ISM_LEAF_PAGES] : NULL;
}

/* Under the lock. */
static void set_entry(uintptr_t address, uint32_t value)
{
    if (entry_of(address) == NULL) {
        void *leaf = mmap(NULL, LEAF_SIZE, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (leaf == MAP_FAILED) {
            ism_give_up("it is out of address space; raise `ulimit -v`");
            return;
        }
        ism_leaves[address / ISM_SHADOW_PAGE / ISM_LEAF_PAGES % ISM_LEAVES] = leaf;
    }
    *entry_of(address) = value;
}

/* Under the lock. A heap's address space is large, so whole leaves go at once. */
static void forget_entries(uintptr_t start, size_t size)
{
    const size_t leaf_span = (size_t)ISM_LEAF_PAGES * ISM_SHADOW_PAGE;
    for (uintptr_t address = start; address < start + size;) {
        _Atomic uint32_t *entry = entry_of(address);
        const bool is_whole = address % leaf_span == 0 && start + size - address >= leaf_span;
        if (entry != NULL && is_whole)
            madvise((void *)entry, LEAF_SIZE, MADV_DONTNEED);
        else if (entry != NULL && *entry != 0)
            *entry = 0;
        address =
            ism_round_up(address + 1, entry == NULL || is_whole ? leaf_span : ISM_SHADOW_PAGE);
    }
}

void ism_shadow_forget_pages(void)
{
    ism_word_lock(&ranges_lock);
    forget_entries(0, (size_t)ISM_LEAVES * ISM_LEAF_PAGES * ISM_SHADOW_PAGE);
    ism_word_unlock(&ranges_lock, 0);
}

void ism_track(struct ism_tracked_range range)
{
    struct ism_tracked_range *copy = range.size != 0 ? malloc(sizeof *copy) : NULL;
    if (copy == NULL)
        return;
    *copy = range;
    ism_word_lock(&ranges_lock);
    struct ism_tracked_range **added = tsearch(copy, &ranges, ism_compare_ranges);
    if (added == NULL || *added != copy)
        free(copy);
    forget_entries(range.start, range.size);
    ism_word_unlock(&ranges_lock, 0);
}

void ism_untrack(const void *start)
{
    ism_word_lock(&ranges_lock);
    struct ism_tracked_range *range = range_at((uintptr_t)start);
    if (range != NULL) {
        tdelete(range, &ranges, ism_compare_ranges);
        forget_entries(range->start, range->size);
    }
    ism_word_unlock(&ranges_lock, 0);
    free(range);
}

static ism_ref find_page(uint64_t space, uint64_t number, bool create)
{
    _Atomic ism_ref *bucket = &ism_arena->pages[ism_digest(space, number) % ISM_PAGE_BUCKETS];
    ism_ref made = 0;
    for (ism_ref first = *bucket;;) {
        for (ism_ref ref = first; ref != 0;) {
            const struct ism_shadow_page *page = ism_at(ref);
            if (page->space == space && page->number == number)
                return ref;
            ref = page->next;
        }
        if (!create || (made == 0 && (made = ism_arena_take(sizeof(struct ism_shadow_page))) == 0))
            return 0;
        struct ism_shadow_page *page = ism_at(made);
        page->space = space;
        page->number = number;
        page->next = first;
        if (atomic_compare_exchange_strong(bucket, &first, made))
            return made;
    }
}

static uint32_t look_up(uintptr_t address, bool create)
{
    ism_word_lock(&ranges_lock);
    const struct ism_tracked_range *range = range_at(address);
    const ism_ref page =
        range != NULL ? find_page(range->space,
                                  (range->offset + address - range->start) / ISM_SHADOW_PAGE, true)
                      : find_page(private_space, address / ISM_SHADOW_PAGE, create);
    const uint32_t value = page == 0 ? ISM_PAGE_UNWATCHED : page | (range != NULL ? TRACKED : 0);
    set_entry(address, value);
    ism_word_unlock(&ranges_lock, 0);
    return value;
}

static uint32_t value_of(const void *address, bool create)
{
    const _Atomic uint32_t *entry = entry_of((uintptr_t)address);
    const uint32_t value = entry != NULL ? *entry : 0;
    return value == 0 || (create && value == ISM_PAGE_UNWATCHED)
               ? look_up((uintptr_t)address, create)
               : value;
}

struct ism_spot ism_spot_of(const void *address)
{
    const uint32_t value = value_of(address, false);
    if ((value & TRACKED) == 0)
        return (struct ism_spot){private_space, (uintptr_t)address, address, false};
    const struct ism_shadow_page *page = ism_at(value - TRACKED);
    return (struct ism_spot){page->space,
                             page->number * ISM_SHADOW_PAGE + (uintptr_t)address % ISM_SHADOW_PAGE,
                             address, true};
}

struct ism_shadow_page *ism_shadow_page(struct ism_spot spot, bool create)
{
    const ism_ref page = spot.address != NULL
                             ? value_of(spot.address, create) & ~(uint32_t)(TRACKED | 1)
                             : find_page(spot.space, spot.offset / ISM_SHADOW_PAGE, create);
    return page != 0 ? ism_at(page) : NULL;
}

bool ism_is_tracked(const void *address)
{
    ism_word_lock(&ranges_lock);
    const bool is_tracked = range_at((uintptr_t)address) != NULL;
    ism_word_unlock(&ranges_lock, 0);
    return is_tracked;
}
