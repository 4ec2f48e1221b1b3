/* CANN SHMEM in AscendC kernels. Most calls are the host's functions; this adds the forms that take
 * tensors. A put or get that names no engine reaches a PE of this host by MTE, and so overwrites
 * the buffer of aclshmemx_set_mte_config, unless its local side lies in the UB itself. */
#ifndef ISOMEM_ASCENDC_SHMEM_DEVICE_H
#define ISOMEM_ASCENDC_SHMEM_DEVICE_H

#include "ascendc/ascendc.h"
#include "ascendc/shmem_engines.h"
#include "ascendc/shmem_internal.h"
#include "device/shmem_device_p2p_sync.h"
#include "host/init/shmem_host_init.h"

#define ACLSHMEM_DEVICE __aicore__ __inline__
#define ACLSHMEM_GLOBAL __global__ __aicore__
#define ACLSHMEM_GLOBAL_VECTOR __global__ __vector__

#undef ACLSHMEM_TYPE_FUNC
#define ACLSHMEM_TYPE_FUNC(FUNC)                                                                   \
    ACLSHMEM_P2P_SYNC_TYPE_FUNC(FUNC);                                                             \
    FUNC(double, double);                                                                          \
    FUNC(half, half);                                                                              \
    FUNC(bfloat16, bfloat16_t)

/* What aclshmemx_instance_ctx_get() means in a kernel. */
inline uint64_t isomem_instance_id()
{
    return aclshmemx_instance_ctx_get()->id;
}

/* These are templates so that only those in use cost time to compile. */
#define ISOMEM_TENSOR_MOVE(name, Dst, Src, T, direction)                                           \
    template <typename U = T>                                                                      \
    void name(const AscendC::Dst<T> &dst, const AscendC::Src<T> &src, isomem::Rows n, int pe)      \
    {                                                                                              \
        isomem::move<U>(#name, ISOMEM_BEST_ROUTE, direction, dst, src, n, pe);                     \
    }
#define ISOMEM_TENSOR_MOVES(put, get, T)                                                           \
    ISOMEM_TENSOR_MOVE(put, GlobalTensor, GlobalTensor, T, ISOMEM_PUT)                             \
    ISOMEM_TENSOR_MOVE(get, GlobalTensor, GlobalTensor, T, ISOMEM_GET)                             \
    ISOMEM_TENSOR_MOVE(put, GlobalTensor, LocalTensor, T, ISOMEM_PUT | ISOMEM_LOCAL_IS_SCRATCH)    \
    ISOMEM_TENSOR_MOVE(get, LocalTensor, GlobalTensor, T, ISOMEM_GET | ISOMEM_LOCAL_IS_SCRATCH)
#define ISOMEM_TENSOR_SIGNAL(name, T)                                                              \
    template <typename U = T>                                                                      \
    void name(const AscendC::GlobalTensor<T> &dst, const AscendC::GlobalTensor<T> &src,            \
              isomem::Rows n, int32_t *sig, int32_t signal, int sig_op, int pe)                    \
    {                                                                                              \
        U *to = dst.GetPhyAddr(), *from = src.GetPhyAddr();                                        \
        n.repeat == 1 ? name(to, from, n.length, sig, signal, sig_op, pe)                          \
                      : name(to, from, n, sig, signal, sig_op, pe);                                \
    }
#define ISOMEM_TENSOR_FORMS(N, T)                                                                  \
    ISOMEM_TENSOR_MOVES(aclshmem_##N##_put_nbi, aclshmem_##N##_get_nbi, T)                         \
    ISOMEM_TENSOR_MOVES(shmem_put_##N##_mem_nbi, shmem_get_##N##_mem_nbi, T)                       \
    ISOMEM_TENSOR_SIGNAL(aclshmem_##N##_put_signal, T)                                             \
    ISOMEM_TENSOR_SIGNAL(aclshmem_##N##_put_signal_nbi, T)
ISOMEM_RMA_TYPES(ISOMEM_TENSOR_FORMS)

#endif
