/* Copies into, out of and within the UB. A UB operand starts at a multiple of 32 bytes, and a
 * stride is the gap between one row's end and the next one's start. */
#ifndef ISOMEM_ASCENDC_COPIES_H
#define ISOMEM_ASCENDC_COPIES_H

#include "ascendc/tensors.h"

namespace isomem
{
#if __CCE_AICORE__ >= 310
using Stride = int64_t;
constexpr uint32_t most_rows = 65535;
#else
using Stride = uint32_t;
constexpr uint32_t most_rows = 4095;
#endif
} // namespace isomem

namespace AscendC
{

/* For DataCopy, the length and the strides count 32 bytes. For DataCopyPad they are as below. */
struct DataCopyParams {
    DataCopyParams() = default;
    DataCopyParams(uint16_t count, uint16_t length, uint16_t src_stride, uint16_t dst_stride)
        : blockCount(count), blockLen(length), srcStride(src_stride), dstStride(dst_stride)
    {
    }
    uint16_t blockCount = 1;
    uint16_t blockLen = 0;
    uint16_t srcStride = 0;
    uint16_t dstStride = 0;
};

/* The length counts bytes. A stride counts bytes in GM, and 32 bytes in the UB. */
struct DataCopyExtParams {
    DataCopyExtParams() = default;
    DataCopyExtParams(uint16_t count, uint32_t length, isomem::Stride src_stride,
                      isomem::Stride dst_stride, uint32_t reserved)
        : blockCount(count), blockLen(length), srcStride(src_stride), dstStride(dst_stride),
          rsv(reserved)
    {
    }
    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    isomem::Stride srcStride = 0;
    isomem::Stride dstStride = 0;
    uint32_t rsv = 0;
};

/* The paddings count elements. Without `isPad` their contents are undefined. */
template <typename T> struct DataCopyPadExtParams {
    DataCopyPadExtParams() = default;
    DataCopyPadExtParams(bool is_pad, uint8_t left, uint8_t right, T value)
        : isPad(is_pad), leftPadding(left), rightPadding(right), paddingValue(value)
    {
    }
    bool isPad = false;
    uint8_t leftPadding = 0;
    uint8_t rightPadding = 0;
    T paddingValue = T();
};

/* Its value is the element's bits. */
using DataCopyPadParams = DataCopyPadExtParams<uint64_t>;

} // namespace AscendC

namespace isomem
{

/* `unit` is the length's, and that of a stride in GM. */
template <typename Params>
isomem_copy_t copy_of(isomem_pipe_t pipe, isomem_operand_t dst, isomem_operand_t src,
                      const Params &params, int64_t unit, uint32_t width)
{
    return {pipe,
            dst,
            src,
            params.blockCount,
            most_rows,
            static_cast<uint64_t>(params.blockLen * unit),
            params.dstStride * (pipe == ISOMEM_PIPE_MTE3 ? unit : ISOMEM_UB_BLOCK),
            params.srcStride * (pipe == ISOMEM_PIPE_MTE2 ? unit : ISOMEM_UB_BLOCK),
            width,
            0,
            0,
            nullptr};
}

template <typename T, typename Params, typename Value>
void copy_in_padded(const AscendC::LocalTensor<T> &dst, const AscendC::GlobalTensor<T> &src,
                    const Params &params, const AscendC::DataCopyPadExtParams<Value> &pad)
{
    isomem_copy_t copy =
        copy_of(ISOMEM_PIPE_MTE2, operand_of(dst), operand_of(src), params, 1, sizeof(T));
    copy.left = pad.leftPadding;
    copy.right = pad.rightPadding;
    copy.padding = pad.isPad ? &pad.paddingValue : nullptr;
    isomem_ub_copy("DataCopyPad", &copy);
}

template <typename T, typename Params>
void copy_out_padded(const AscendC::GlobalTensor<T> &dst, const AscendC::LocalTensor<T> &src,
                     const Params &params)
{
    const isomem_copy_t copy =
        copy_of(ISOMEM_PIPE_MTE3, operand_of(dst), operand_of(src), params, 1, sizeof(T));
    isomem_ub_copy("DataCopyPad", &copy);
}

template <typename T> constexpr isomem_element_t element_of()
{
    static_assert(std::is_integral<T>::value || std::is_same<T, float>::value ||
                      std::is_same<T, half>::value || std::is_same<T, bfloat16_t>::value,
                  "the vector unit takes integers, half, bfloat16_t and float");
    return std::is_same<T, float>::value  ? ISOMEM_FLOAT
           : std::is_same<T, half>::value ? ISOMEM_HALF
           : std::is_same<T, bfloat16_t>::value
               ? ISOMEM_BFLOAT16
               : static_cast<isomem_element_t>(
                     (std::is_signed<T>::value ? ISOMEM_INT8 : ISOMEM_UINT8) +
                     __builtin_ctz(sizeof(T)));
}

} // namespace isomem

namespace AscendC
{

/* A count of elements is cut down to whole blocks of 32 bytes. */
#define ISOMEM_DATA_COPY(Dst, Src, pipe)                                                           \
    template <typename T>                                                                          \
    void DataCopy(const Dst<T> &dst, const Src<T> &src, const DataCopyParams &params)              \
    {                                                                                              \
        const isomem_copy_t copy = isomem::copy_of(                                                \
            pipe, isomem::operand_of(dst), isomem::operand_of(src), params, ISOMEM_UB_BLOCK, 1);   \
        isomem_ub_copy("DataCopy", &copy);                                                         \
    }                                                                                              \
    template <typename T> void DataCopy(const Dst<T> &dst, const Src<T> &src, uint32_t count)      \
    {                                                                                              \
        isomem_copy_t copy = isomem::copy_of(pipe, isomem::operand_of(dst),                        \
                                             isomem::operand_of(src), DataCopyParams(), 1, 1);     \
        copy.length = count * sizeof(T) / ISOMEM_UB_BLOCK * ISOMEM_UB_BLOCK;                       \
        isomem_ub_copy("DataCopy", &copy);                                                         \
    }
ISOMEM_DATA_COPY(LocalTensor, GlobalTensor, ISOMEM_PIPE_MTE2)
ISOMEM_DATA_COPY(GlobalTensor, LocalTensor, ISOMEM_PIPE_MTE3)
ISOMEM_DATA_COPY(LocalTensor, LocalTensor, ISOMEM_PIPE_V)

/* A copy in also overwrites the rest of each row's last block. A copy out writes only the rows. */
template <typename T>
void DataCopyPad(const LocalTensor<T> &dst, const GlobalTensor<T> &src,
                 const DataCopyExtParams &params, const DataCopyPadExtParams<isomem::Given<T>> &pad)
{
    isomem::copy_in_padded(dst, src, params, pad);
}

template <typename T>
void DataCopyPad(const GlobalTensor<T> &dst, const LocalTensor<T> &src,
                 const DataCopyExtParams &params)
{
    isomem::copy_out_padded(dst, src, params);
}

template <typename T>
void DataCopyPad(const LocalTensor<T> &dst, const GlobalTensor<T> &src,
                 const DataCopyParams &params, const DataCopyPadParams &pad)
{
    isomem::copy_in_padded(dst, src, params, pad);
}

template <typename T>
void DataCopyPad(const GlobalTensor<T> &dst, const LocalTensor<T> &src,
                 const DataCopyParams &params)
{
    isomem::copy_out_padded(dst, src, params);
}

/* Until SetAtomicNone, this block's MTE copies to GM combine each element with what is there. That
 * includes SHMEM's puts and gets by MTE. */
template <typename T> void SetAtomicAdd()
{
    isomem_ub_atomic("SetAtomicAdd", ISOMEM_VECTOR_ADD, isomem::element_of<T>());
}

template <typename T> void SetAtomicMax()
{
    isomem_ub_atomic("SetAtomicMax", ISOMEM_VECTOR_MAX, isomem::element_of<T>());
}

template <typename T> void SetAtomicMin()
{
    isomem_ub_atomic("SetAtomicMin", ISOMEM_VECTOR_MIN, isomem::element_of<T>());
}

inline void SetAtomicNone()
{
    isomem_ub_atomic("SetAtomicNone", ISOMEM_VECTOR_NONE, ISOMEM_INT8);
}

inline void DisableDmaAtomic()
{
    SetAtomicNone();
}

} // namespace AscendC

#endif
