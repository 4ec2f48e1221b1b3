/* Views of global memory (GM) and of the block's UB. */
#ifndef ISOMEM_ASCENDC_TENSORS_H
#define ISOMEM_ASCENDC_TENSORS_H

#include "ascendc/cores.h"

namespace AscendC
{

/* The last three are the UB. */
/* clang-format off */
enum class TPosition : uint8_t { GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC };
using QuePosition = TPosition;

enum class CacheMode : uint8_t { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL };
enum class CacheLine : uint8_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint8_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
/* clang-format on */

template <typename T> class GlobalTensor
{
  public:
    using PrimType = T;

    void SetGlobalBuffer(T *buffer, uint64_t count = 0)
    {
        address_ = buffer;
        count_ = count;
    }
    T *GetPhyAddr(uint64_t offset = 0) const
    {
        return address_ + offset;
    }
    uint64_t GetSize() const
    {
        return count_;
    }
    void SetL2CacheHint(CacheMode)
    {
    }

    GlobalTensor operator[](uint64_t offset) const
    {
        GlobalTensor view;
        view.SetGlobalBuffer(address_ + offset, offset < count_ ? count_ - offset : 0);
        return view;
    }
    T &operator()(uint64_t index) const
    {
        __asm__ volatile("" ::: "memory"); /* a kernel may poll with it */
        return address_[index];
    }
    T GetValue(uint64_t index) const
    {
        return (*this)(index);
    }
    void SetValue(uint64_t index, T value) const
    {
        (*this)(index) = value;
    }

    T *address_ = nullptr;

  private:
    uint64_t count_ = 0;
};

/* Kernels may fill in the first three by hand. They often omit `dataLen`, so it bounds nothing. */
struct TBuffAddr {
    uint32_t dataLen = 0;
    uint64_t bufferAddr = 0;
    uint8_t logicPos = 0;
    uint64_t bufferHandle = 0; /* of the TPipe's buffer that it lies in, if any */
};

template <typename T> class LocalTensor
{
  public:
    using PrimType = T;

    LocalTensor() = default;
    LocalTensor(TPosition position, uint32_t offset, uint32_t count)
    {
        address_.logicPos = static_cast<uint8_t>(position);
        address_.bufferAddr = offset;
        SetSize(count);
    }

    /* An offset in the UB. */
    uint64_t GetPhyAddr(uint64_t index = 0) const
    {
        return address_.bufferAddr + index * sizeof(T);
    }
    uint32_t GetSize() const
    {
        return static_cast<uint32_t>(address_.dataLen / sizeof(T));
    }
    void SetSize(uint32_t count)
    {
        address_.dataLen = static_cast<uint32_t>(count * sizeof(T));
    }
    uint32_t GetLength() const
    {
        return address_.dataLen;
    }
    int32_t GetPosition() const
    {
        return address_.logicPos;
    }
    void SetAddr(const TBuffAddr &address)
    {
        address_ = address;
    }

    LocalTensor operator[](uint64_t index) const
    {
        LocalTensor view = *this;
        view.address_.bufferAddr = GetPhyAddr(index);
        view.SetSize(index < GetSize() ? static_cast<uint32_t>(GetSize() - index) : 0);
        return view;
    }
    template <typename U> LocalTensor<U> ReinterpretCast() const
    {
        LocalTensor<U> view;
        view.address_ = address_;
        return view;
    }
    T &operator()(uint64_t index) const
    {
        return element("LocalTensor::operator()", index, false);
    }
    T GetValue(uint64_t index) const
    {
        return element("GetValue", index, false);
    }
    template <typename U> void SetValue(uint64_t index, U value) const
    {
        element("SetValue", index, true) = static_cast<T>(value);
    }

    TBuffAddr address_;

  private:
    T &element(const char *call, uint64_t index, bool is_write) const
    {
        return *static_cast<T *>(isomem_ub_element(call, {GetPhyAddr(index), address_.bufferHandle},
                                                   sizeof(T), is_write));
    }
};

/* A CPU's caches are coherent. */
template <typename T, CacheLine line, DcciDst target = DcciDst::CACHELINE_ALL>
void DataCacheCleanAndInvalid(const GlobalTensor<T> &)
{
    isomem_core_pause();
}

/* The form that meets in a workspace, which is left as it is. */
template <bool aiv_only = true>
void SyncAll(const GlobalTensor<int32_t> &, const LocalTensor<int32_t> &)
{
    isomem_sync_blocks();
}

} // namespace AscendC

namespace isomem
{
template <typename T> isomem_operand_t operand_of(const AscendC::LocalTensor<T> &tensor)
{
    return {tensor.address_.bufferAddr, tensor.address_.bufferHandle};
}

template <typename T> isomem_operand_t operand_of(const AscendC::GlobalTensor<T> &tensor)
{
    return {reinterpret_cast<uintptr_t>(tensor.address_), 0};
}
} // namespace isomem

#endif
