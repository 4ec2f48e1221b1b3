/* Copies into and out of symmetric memory. */
#ifndef ISM_BASE_COPY_H
#define ISM_BASE_COPY_H

#include <stddef.h>
#include <string.h>

#include "base/compiler.h"
#include "base/numbers.h"

/* From 1 KiB. Chooses by size and CPU; past the cache it uses non-temporal stores, and fences them.
 */
void ism_copy_large(void *dest, const void *source, size_t size);

/* The ranges are disjoint or equal. A single word is stored exactly once: memcpy may store it
 * twice, and the second store would undo the reset of a flag by the PE that waits on it. */
ISM_INLINE void ism_copy(void *dest, const void *source, size_t size)
{
    if (size > 8) {
        if (size < ISM_KIB)
            memmove(dest, source, size);
        else
            ism_copy_large(dest, source, size);
    } else if (size == 8) {
        memmove(dest, source, 8);
    } else if (size == 4) {
        memmove(dest, source, 4);
    } else if (size == 2) {
        memmove(dest, source, 2);
    } else if (size == 1) {
        memmove(dest, source, 1);
    } else {
        memmove(dest, source, size);
    }
}

/* The same, for data that another core reads next, and has probably read there before. */
void ism_copy_for_reader(void *dest, const void *source, size_t size);

/* ism_copy for ranges that may overlap. */
ISM_INLINE void ism_move(void *dest, const void *source, size_t size)
{
    if (ISM_LIKELY((uintptr_t)dest - (uintptr_t)source >= size &&
                   (uintptr_t)source - (uintptr_t)dest >= size))
        ism_copy(dest, source, size);
    else if (dest != source)
        memmove(dest, source, size);
}

/* `blocks` runs of `size` bytes, whose starts lie a stride of bytes apart. */
struct ism_strides {
    size_t size;
    size_t blocks;
    ptrdiff_t dest_stride;
    ptrdiff_t source_stride;
};

void ism_copy_strided(void *dest, const void *source, const struct ism_strides *strides);

#endif
