/* Best-fit allocation of offsets. The same calls give the same offsets on every PE, and the records
 * lie outside the heap, where a stray put cannot reach them. Thread-safe. */
#ifndef ISM_CORE_ALLOCATOR_H
#define ISM_CORE_ALLOCATOR_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/compiler.h"
#include "base/status.h"

enum {
    ISM_GRANULE = 16,
    ISM_HINT_CHUNK_BITS = 16,
    ISM_HINT_LINES = 1024
};

/* A live allocation, or size 0. Records are recycled but never freed, so a stale hint is harmless.
 */
struct ism_extent {
    atomic_size_t offset;
    atomic_size_t size;
};

/* The part that the inline check reads. A hint is the allocation last found in that chunk, or near
 * that line, or NULL. */
struct ism_allocator {
    _Atomic(const struct ism_extent *) *chunk_hints;
    _Atomic(const struct ism_extent *) line_hints[ISM_HINT_LINES];
};

struct ism_range {
    size_t offset;
    size_t size;
};

enum ism_status ism_allocator_create(size_t capacity, struct ism_allocator **created);
void ism_allocator_destroy(struct ism_allocator *handle);

/* `size` is not 0 and `alignment` is a power of two. False if nothing fits. */
bool ism_allocator_take(struct ism_allocator *handle, size_t size, size_t alignment,
                        size_t *offset);

/* False if no allocation starts at `offset`. */
bool ism_allocator_release(struct ism_allocator *handle, size_t offset);

/* Changes an allocation's size where it lies; false if its neighbour is in the way. */
bool ism_allocator_resize(struct ism_allocator *handle, size_t offset, size_t size);

/* The allocation that holds `offset`, with the size that was asked for. Renews the hints. */
bool ism_allocator_find(struct ism_allocator *handle, size_t offset, struct ism_range *found);

/* Moves `range` on to the next free one, by size and then offset. Start with a size just below
 * the least that is wanted. False after the last. */
bool ism_allocator_next_free(struct ism_allocator *handle, struct ism_range *range);

size_t ism_allocator_used(struct ism_allocator *handle);

ISM_INLINE size_t ism_hint_line(size_t offset)
{
    return (offset / ISM_GRANULE ^ offset >> 14) % ISM_HINT_LINES;
}

/* Relaxed throughout: a record that changes under the reader can at worst let one wrong call pass,
 * and a refusal is always looked at again under the lock. */
ISM_INLINE bool ism_extent_holds(const struct ism_extent *extent, size_t offset, size_t size)
{
    if (extent == NULL)
        return false;
    const size_t inside = offset - atomic_load_explicit(&extent->offset, memory_order_relaxed);
    const size_t length = atomic_load_explicit(&extent->size, memory_order_relaxed);
    return inside < length && size <= length - inside;
}

/* True if the hints show the range inside one allocation. False means "ask ism_allocator_find".
 * `offset` lies below the capacity. The loads pair with the release in ism_allocator_find. */
ISM_INLINE bool ism_allocator_surely_holds(const struct ism_allocator *handle, size_t offset,
                                           size_t size)
{
    const size_t chunk = offset >> ISM_HINT_CHUNK_BITS;
    const size_t line = ism_hint_line(offset);
    return ism_extent_holds(atomic_load_explicit(&handle->chunk_hints[chunk], memory_order_acquire),
                            offset, size) ||
           ism_extent_holds(atomic_load_explicit(&handle->line_hints[line], memory_order_acquire),
                            offset, size);
}

#endif
