/* Signals, from the host or a kernel. `sig` is a symmetric, aligned int32_t, and `sig_op` is
 * ACLSHMEM_SIGNAL_SET or ACLSHMEM_SIGNAL_ADD. For the caller's own PE, `sig` may also come from
 * aclrtMalloc. Otherwise the rules are those of puts. */
#ifndef ISOMEM_SHMEM_HOST_SO_H
#define ISOMEM_SHMEM_HOST_SO_H

#include "host/shmem_host_def.h"

ISOMEM_API_BEGIN

/* A put, and then an update of the signal that the target sees only after the data. */
#define ISOMEM_DECLARE_PUT_SIGNAL(name, T)                                                         \
    void name(T *dst, const T *src, size_t count, void *sig, int32_t signal, int sig_op, int pe);  \
    void name##_nbi(T *dst, const T *src, size_t count, void *sig, int32_t signal, int sig_op,     \
                    int pe);
#define ISOMEM_DECLARE_TYPED_SIGNAL(N, T) ISOMEM_DECLARE_PUT_SIGNAL(aclshmem_##N##_put_signal, T)
#define ISOMEM_DECLARE_SIZED_SIGNAL(B) ISOMEM_DECLARE_PUT_SIGNAL(aclshmem_put##B##_signal, void)
ISOMEM_RMA_TYPES(ISOMEM_DECLARE_TYPED_SIGNAL)
ISOMEM_RMA_SIZES(ISOMEM_DECLARE_SIZED_SIGNAL)
ISOMEM_DECLARE_PUT_SIGNAL(aclshmemx_putmem_signal, void)
#define aclshmem_putmem_signal aclshmemx_putmem_signal
#define aclshmem_putmem_signal_nbi aclshmemx_putmem_signal_nbi

/* The target sees it after the caller's earlier blocking puts. */
void aclshmemx_signal_op(int32_t *sig, int32_t signal, int sig_op, int pe);

/* Host only; see aclshmemx_putmem_on_stream. */
void aclshmemx_signal_op_on_stream(int32_t *sig, int32_t signal, int sig_op, int pe,
                                   aclrtStream stream);
void aclshmemx_signal_wait_until_on_stream(int32_t *sig, int cmp, int32_t value,
                                           aclrtStream stream);

ISOMEM_API_END

#endif
