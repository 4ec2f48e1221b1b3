/* Puts and gets, from the host or a kernel, by the best route to the peer.
 *
 * The remote operand lies inside one symmetric allocation; the local one is any memory. PEs are
 * world numbers. A put returns when `src` can be reused, a get when `dst` is filled. The _nbi forms
 * may return before that. A quiet or a barrier completes them all, and so does a kernel's end. Any
 * number of threads and blocks may call at once.
 *
 * A mistake moves nothing and is logged. The host call then returns, and the kernel faults. */
#ifndef ISOMEM_SHMEM_HOST_RMA_H
#define ISOMEM_SHMEM_HOST_RMA_H

#include "host/shmem_host_def.h"

ISOMEM_API_BEGIN

/* Where loads and stores reach that PE's copy. NULL for a bad PE, a private address or a PE on
 * another host. */
void *aclshmem_ptr(const void *address, int pe);

/* The same as an operand for aclshmemi_roce_write. A PE on another host has such an address too,
 * which loads and stores cannot use. */
void *aclshmem_roce_ptr(const void *address, int pe);

/* Counts and strides are in elements. A failed _g gives 0. */
#define ISOMEM_DECLARE_TYPED_RMA(N, T)                                                             \
    void aclshmem_##N##_put(T *dst, const T *src, size_t count, int pe);                           \
    void aclshmem_##N##_get(T *dst, const T *src, size_t count, int pe);                           \
    void aclshmem_##N##_put_nbi(T *dst, const T *src, size_t count, int pe);                       \
    void aclshmem_##N##_get_nbi(T *dst, const T *src, size_t count, int pe);                       \
    void aclshmem_##N##_iput(T *dst, const T *src, ptrdiff_t dst_stride, ptrdiff_t src_stride,     \
                             size_t count, int pe);                                                \
    void aclshmem_##N##_iget(T *dst, const T *src, ptrdiff_t dst_stride, ptrdiff_t src_stride,     \
                             size_t count, int pe);                                                \
    void aclshmem_##N##_p(T *dst, T value, int pe);                                                \
    T aclshmem_##N##_g(const T *src, int pe);
ISOMEM_RMA_TYPES(ISOMEM_DECLARE_TYPED_RMA)

#define ISOMEM_DECLARE_SIZED_RMA(B)                                                                \
    void aclshmem_put##B(void *dst, const void *src, uint32_t count, int pe);                      \
    void aclshmem_get##B(void *dst, const void *src, uint32_t count, int pe);                      \
    void aclshmem_put##B##_nbi(void *dst, const void *src, uint32_t count, int pe);                \
    void aclshmem_get##B##_nbi(void *dst, const void *src, uint32_t count, int pe);                \
    void aclshmem_iput##B(void *dst, const void *src, ptrdiff_t dst_stride, ptrdiff_t src_stride,  \
                          size_t count, int pe);                                                   \
    void aclshmem_iget##B(void *dst, const void *src, ptrdiff_t dst_stride, ptrdiff_t src_stride,  \
                          size_t count, int pe);
ISOMEM_RMA_SIZES(ISOMEM_DECLARE_SIZED_RMA)

/* The count is in bytes. */
void aclshmem_putmem(void *dst, const void *src, size_t count, int pe);
void aclshmem_getmem(void *dst, const void *src, size_t count, int pe);
void aclshmem_putmem_nbi(void *dst, const void *src, size_t count, int pe);
void aclshmem_getmem_nbi(void *dst, const void *src, size_t count, int pe);

/* A fence orders the caller's earlier puts and atomics before its later ones, per target. A quiet
 * completes them. */
void aclshmem_fence(void);
void aclshmem_quiet(void);

/* Host only. An on-stream call runs as a kernel of one block: it is complete before the stream goes
 * on, and a mistake makes the stream's synchronisation fail. What is queued here on the NULL stream
 * is also finished before the host's next barrier, quiet or wait begins. */
void aclshmemx_putmem_on_stream(void *dst, const void *src, size_t bytes, int pe,
                                aclrtStream stream);
void aclshmemx_getmem_on_stream(void *dst, const void *src, size_t bytes, int pe,
                                aclrtStream stream);
void aclshmemx_quiet_on_stream(aclrtStream stream);

/* Where in a block's scratch an engine would stage its data. The range must lie inside the scratch,
 * with at least 128 bytes for RDMA and UDMA and 64 for SDMA; else ACLSHMEM_INVALID_VALUE. Nothing
 * is staged on a CPU, so a valid call has no effect. */
int aclshmemx_set_mte_config(uint64_t offset, uint32_t ub_size, uint32_t sync_id);
int aclshmemx_set_sdma_config(uint64_t offset, uint32_t ub_size, uint32_t sync_id);
int aclshmemx_set_rdma_config(uint64_t offset, uint32_t ub_size, uint32_t sync_id);
int aclshmemx_set_udma_config(uint64_t offset, uint32_t ub_size, uint32_t sync_id);
#define aclshmemx_rdma_config aclshmemx_set_rdma_config
#define aclshmemx_sdma_config aclshmemx_set_sdma_config

ISOMEM_API_END

#endif
