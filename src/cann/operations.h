/* The untyped operations behind the typed calls, for the host and for kernels. Each deals with its
 * own failure, as caller.h says. */
#ifndef ISM_CANN_OPERATIONS_H
#define ISM_CANN_OPERATIONS_H

#include "cann/caller.h"

/* The enclosing function's call to `target`. */
#define ISM_THIS_CALL(target, is_nonblocking)                                                      \
    ((struct ism_call){.name = __func__, .pe = (target), .nonblocking = (is_nonblocking)})

void ism_cann_put(struct ism_call call, void *dst, const void *src, size_t count, size_t width);
void ism_cann_get(struct ism_call call, void *dst, const void *src, size_t count, size_t width);
void ism_cann_quiet(const char *call);

void ism_cann_put_signal(struct ism_call call, void *dst, const void *src, size_t count,
                         size_t width, void *signal, const struct ism_atomic *update);
void ism_cann_signal(struct ism_call call, int32_t *signal, int32_t value, int op);

/* Returns the old value if `fetch`, and otherwise or after a failure 0. */
uint64_t ism_cann_update(struct ism_call call, void *target, struct ism_atomic atomic, bool fetch);

/* The PE whose copy lies at an address from aclshmem_ptr or aclshmem_roce_ptr, with this PE's copy
 * in *own; or ISM_NO_PEER. */
int ism_heap_owner_of(const struct ism_job *job, const void *address, void **own);

/* A value as a bit pattern in the low bytes, and back. */
ISM_INLINE uint64_t ism_pattern_of(const void *value, size_t width)
{
    uint64_t pattern = 0;
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low bytes come first");
    memcpy(&pattern, value, width);
    return pattern;
}

ISM_INLINE void ism_pattern_store(void *value, size_t width, uint64_t pattern)
{
    memcpy(value, &pattern, width);
}

#endif
