/* Element-wise calls on the first `count` elements of UB tensors. The result may replace an
 * operand. Integers wrap, and half and bfloat16_t round to nearest even after each call. */
#ifndef ISOMEM_ASCENDC_VECTOR_H
#define ISOMEM_ASCENDC_VECTOR_H

#include "ascendc/copies.h"

namespace isomem
{
template <typename T>
void apply(const char *call, isomem_vector_op_t op, const AscendC::LocalTensor<T> &dst,
           isomem_operand_t left, isomem_operand_t right, const void *scalar, int64_t count)
{
    const isomem_vector_t vector = {op,
                                    element_of<T>(),
                                    element_of<T>(),
                                    ISOMEM_ROUND_DEFAULT,
                                    operand_of(dst),
                                    left,
                                    right,
                                    scalar,
                                    count};
    isomem_ub_vector(call, &vector);
}
} // namespace isomem

namespace AscendC
{

#define ISOMEM_VECTOR_CALL(name, op)                                                               \
    template <typename T>                                                                          \
    void name(const LocalTensor<T> &dst, const LocalTensor<T> &src0, const LocalTensor<T> &src1,   \
              int64_t count)                                                                       \
    {                                                                                              \
        static_assert(op != ISOMEM_VECTOR_DIV || !std::is_integral<T>::value,                      \
                      "Div takes no integers");                                                    \
        isomem::apply(#name, op, dst, isomem::operand_of(src0), isomem::operand_of(src1), nullptr, \
                      count);                                                                      \
    }
#define ISOMEM_SCALAR_CALL(name, op)                                                               \
    template <typename T, bool sets_mask = true>                                                   \
    void name(const LocalTensor<T> &dst, const LocalTensor<T> &src, isomem::Given<T> scalar,       \
              int64_t count)                                                                       \
    {                                                                                              \
        isomem::apply(#name, op, dst, isomem::operand_of(src), {}, &scalar, count);                \
    }
ISOMEM_VECTOR_CALL(Add, ISOMEM_VECTOR_ADD)
ISOMEM_VECTOR_CALL(Sub, ISOMEM_VECTOR_SUB)
ISOMEM_VECTOR_CALL(Mul, ISOMEM_VECTOR_MUL)
ISOMEM_VECTOR_CALL(Div, ISOMEM_VECTOR_DIV)
ISOMEM_VECTOR_CALL(Max, ISOMEM_VECTOR_MAX)
ISOMEM_VECTOR_CALL(Min, ISOMEM_VECTOR_MIN)
ISOMEM_SCALAR_CALL(Adds, ISOMEM_VECTOR_ADD)
ISOMEM_SCALAR_CALL(Muls, ISOMEM_VECTOR_MUL)
ISOMEM_SCALAR_CALL(Maxs, ISOMEM_VECTOR_MAX)
ISOMEM_SCALAR_CALL(Mins, ISOMEM_VECTOR_MIN)

template <typename T>
void Duplicate(const LocalTensor<T> &dst, isomem::Given<T> scalar, int64_t count)
{
    isomem::apply("Duplicate", ISOMEM_VECTOR_DUPLICATE, dst, {}, {}, &scalar, count);
}

enum class RoundMode : uint8_t {
    CAST_NONE = ISOMEM_ROUND_DEFAULT,
    CAST_RINT = ISOMEM_ROUND_NEAREST_EVEN,
    CAST_FLOOR = ISOMEM_ROUND_DOWN,
    CAST_CEIL = ISOMEM_ROUND_UP,
    CAST_ROUND = ISOMEM_ROUND_NEAREST_AWAY,
    CAST_TRUNC = ISOMEM_ROUND_TOWARD_ZERO,
    CAST_ODD = ISOMEM_ROUND_ODD
};

/* What overflows is saturated. From float to float it rounds to a whole number. */
template <typename T, typename U>
void Cast(const LocalTensor<T> &dst, const LocalTensor<U> &src, RoundMode mode, int64_t count)
{
    const isomem_vector_t vector = {ISOMEM_VECTOR_CAST,
                                    isomem::element_of<T>(),
                                    isomem::element_of<U>(),
                                    static_cast<isomem_rounding_t>(mode),
                                    isomem::operand_of(dst),
                                    isomem::operand_of(src),
                                    {},
                                    nullptr,
                                    count};
    isomem_ub_vector("Cast", &vector);
}

inline float ToFloat(float value)
{
    return value;
}

inline bfloat16_t ToBfloat16(float value)
{
    return value;
}

} // namespace AscendC

#endif
