#include "base/atomic.h"

#include "base/half.h"
#include "base/numbers.h"

bool ism_atomic_is_valid(struct ism_atomic atomic)
{
    if (atomic.op == ISM_ATOMIC_ADD_FLOAT)
        return atomic.width == 2 || atomic.width == 4;
    if (atomic.op == ISM_ATOMIC_ADD_BFLOAT16)
        return atomic.width == 2;
    if (atomic.op == ISM_ATOMIC_NOTIFY)
        return atomic.width == 8;
    return (unsigned)atomic.op < ISM_ATOMIC_OP_COUNT && atomic.width <= 8 &&
           ism_is_power_of_two(atomic.width);
}

static uint64_t real_sum(struct ism_atomic atomic, uint64_t old)
{
    if (atomic.width == 4)
        return ism_float_bits(ism_float_from_bits((uint32_t)old) +
                              ism_float_from_bits((uint32_t)atomic.operand));
    if (atomic.op == ISM_ATOMIC_ADD_BFLOAT16)
        return ism_bfloat16_from_float(ism_bfloat16_to_float((uint16_t)old) +
                                       ism_bfloat16_to_float((uint16_t)atomic.operand));
    return ism_half_from_float(ism_half_to_float((uint16_t)old) +
                               ism_half_to_float((uint16_t)atomic.operand));
}

uint64_t ism_atomic_add_real(void *target, struct ism_atomic atomic)
{
    struct ism_atomic swap = {.op = ISM_ATOMIC_COMPARE_SWAP, .width = atomic.width};
    uint64_t seen = ism_atomic_load(target, atomic.width);
    do {
        swap.compare = seen;
        swap.operand = real_sum(atomic, seen);
        seen = ism_atomic_apply(target, swap);
    } while (seen != swap.compare);
    return seen;
}
