/* Kernels may include this header, but cannot use it. */
#ifndef ISOMEM_MATMUL_INTF_H
#define ISOMEM_MATMUL_INTF_H

#include "kernel_operator.h"

namespace AscendC
{
enum class CubeFormat : uint8_t {
    ND,
    NZ
};
template <TPosition position, CubeFormat format, typename T, bool is_transposed = false>
struct MatmulType;
template <typename... Types> class Matmul
{
    static_assert(isomem::Never<Types...>::value, "Matmul: " ISOMEM_NO_CUBE);
};
} // namespace AscendC

namespace matmul = AscendC;

#endif
