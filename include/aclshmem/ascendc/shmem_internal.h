/* Names that are internal to CANN SHMEM, and that its kernels use all the same. */
#ifndef ISOMEM_ASCENDC_SHMEM_INTERNAL_H
#define ISOMEM_ASCENDC_SHMEM_INTERNAL_H

#include "ascendc/copies.h"
#include "ascendc/shmem_engines.h"
#include "host/data_plane/shmem_host_cc.h"
#include "host/team/shmem_host_team.h"

/* Each block has a copy of its own, of the instance that it has chosen. */
inline aclshmem_device_host_state_t *aclshmemi_get_state()
{
    return isomem_core_state();
}

inline aclshmemx_team_t *
aclshmem_device_host_state_t::isomem_team_pools::operator[](aclshmem_team_t team) const
{
    return isomem_team_record(team);
}

/* Of this PE's vector cores. */
inline void aclshmemi_barrier_core_soft()
{
    isomem_sync_blocks();
}

template <bool aiv_only = true> void aclshmemi_barrier(aclshmem_team_t team)
{
    aclshmem_barrier(team);
}

/* A CPU's caches are coherent, so these only order the block's loads and stores. */
inline void dcci_cacheline(const volatile void *)
{
    isomem_core_pause();
}

inline void dcci_cachelines(const volatile void *, uint64_t /* bytes */)
{
    isomem_core_pause();
}

inline void dcci_entire_cache()
{
    isomem_core_pause();
}

/* Relaxed, since a cache call or a barrier orders them. */
template <typename T> void aclshmemi_store(T *address, isomem::Given<T> value)
{
    __atomic_store(address, &value, __ATOMIC_RELAXED);
}

template <typename T> isomem::Given<T> aclshmemi_load(T *address)
{
    isomem::Given<T> value;
    __atomic_load(address, &value, __ATOMIC_RELAXED);
    return value;
}

/* Stores `value` at `address` by way of `buf`. */
template <typename T, typename U>
void aclshmemi_set_value(void *address, T value, const AscendC::LocalTensor<U> &buf,
                         uint32_t sync_id)
{
    const AscendC::LocalTensor<T> staged = buf.template ReinterpretCast<T>();
    AscendC::GlobalTensor<T> target;
    target.SetGlobalBuffer(static_cast<T *>(address));
    staged.SetValue(0, value);
    AscendC::SetFlag<AscendC::HardEvent::S_MTE3>(static_cast<int32_t>(sync_id));
    AscendC::WaitFlag<AscendC::HardEvent::S_MTE3>(static_cast<int32_t>(sync_id));
    AscendC::DataCopyPad(target, staged, AscendC::DataCopyExtParams(1, sizeof(T), 0, 0, 0));
    AscendC::SetFlag<AscendC::HardEvent::MTE3_S>(static_cast<int32_t>(sync_id));
    AscendC::WaitFlag<AscendC::HardEvent::MTE3_S>(static_cast<int32_t>(sync_id));
}

/* A RoCE put of bytes, whose `dst` is from aclshmem_roce_ptr. */
template <typename T>
void aclshmemi_roce_write(T *dst, const isomem::Given<T> *src, uint32_t pe,
                          uint32_t /* queue pair */, uint64_t bytes,
                          const AscendC::LocalTensor<uint64_t> &,
                          const AscendC::LocalTensor<uint32_t> &, uint32_t /* sync_id */ = 0)
{
    const int peer = static_cast<int>(pe);
    const uintptr_t own = reinterpret_cast<uintptr_t>(src);
    const uintptr_t shift =
        reinterpret_cast<uintptr_t>(aclshmem_roce_ptr(reinterpret_cast<void *>(own), peer)) - own;
    isomem_engine_move(__func__, ACLSHMEM_DATA_OP_ROCE, ISOMEM_PUT,
                       reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(dst) - shift), src,
                       bytes, isomem::Rows(1), peer);
}

#endif
