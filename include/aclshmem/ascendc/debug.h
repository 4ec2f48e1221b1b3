/* Assertions, and printing from a kernel, which here goes straight to standard output. */
#ifndef ISOMEM_ASCENDC_DEBUG_H
#define ISOMEM_ASCENDC_DEBUG_H

#include <assert.h>
#include <stdio.h>

#include "ascendc/tensors.h"

namespace isomem
{
/* AscendC's %f takes a short real too. */
template <typename T>
using Printed = typename std::conditional<std::is_class<T>::value, float, T>::type;
} // namespace isomem

namespace AscendC
{

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-security"
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
template <typename... Values> int PRINTF(const char *format, Values... values)
{
    return ::fprintf(stdout, format, static_cast<isomem::Printed<Values>>(values)...);
}
#pragma GCC diagnostic pop

template <typename... Values> int printf(const char *format, Values... values)
{
    return PRINTF(format, values...);
}

/* One line with the first `count` elements. `label` tells the calls apart. */
template <typename Tensor> void DumpTensor(const Tensor &tensor, uint32_t label, uint32_t count)
{
    using T = typename Tensor::PrimType;
    PRINTF("DumpTensor %u, block %u:", label, isomem_block_index());
    for (uint32_t i = 0; i < count; i++)
        if (!std::is_integral<T>::value)
            PRINTF(" %g", static_cast<double>(tensor.GetValue(i)));
        else if (std::is_signed<T>::value)
            PRINTF(" %lld", static_cast<long long>(tensor.GetValue(i)));
        else
            PRINTF(" %llu", static_cast<unsigned long long>(tensor.GetValue(i)));
    PRINTF("\n");
}

/* Printing needs no buffer here. */
template <typename... Arguments> void InitDump(Arguments...)
{
}

/* A fault. */
inline void Trap()
{
    isomem_core_trap(__func__);
}

} // namespace AscendC

using AscendC::PRINTF;

/* A false condition is a fault. A format and its values may follow it. */
#define ascendc_assert(condition, ...)                                                             \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : ((void)AscendC::PRINTF("" __VA_ARGS__), isomem_core_trap("assertion " #condition)))
#ifndef ASSERT
#define ASSERT(condition) ascendc_assert(condition, "")
#endif

#endif
