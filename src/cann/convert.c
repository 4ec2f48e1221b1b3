/* Conversions between element types, in each of Cast's rounding modes. They work on the bits, so
 * they round once, and need neither libm nor the thread's rounding mode. */
#include "cann/operations.h"
#include "cann/vector_core.h"

/* mantissa x 2^exponent */
struct number {
    enum {
        FINITE,
        INFINITE,
        NOT_A_NUMBER
    } kind;
    bool is_negative;
    uint64_t mantissa;
    int exponent;
};

struct format {
    int bits;
    int fraction_bits; /* 0 in an integer */
    bool is_signed;
};

static struct format format_of(enum ism_type type)
{
    const int fraction_bits = type == ISM_HALF       ? 10
                              : type == ISM_BFLOAT16 ? 7
                              : type == ISM_FLOAT    ? 23
                                                     : 0;
    return (struct format){(int)ism_type_size(type) * 8, fraction_bits,
                           type < ISM_UINT8 || type > ISM_UINT64};
}

static uint64_t ones(int count)
{
    return (unsigned)count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static uint64_t infinity_of(struct format real)
{
    return ones(real.bits - 1) & ~ones(real.fraction_bits);
}

/* The exponent of a subnormal's last place. */
static int least_exponent(struct format real)
{
    return 1 - (int)ones(real.bits - real.fraction_bits - 2) - real.fraction_bits;
}

static struct number decode(uint64_t bits, struct format format)
{
    struct number number = {.is_negative = format.is_signed && bits > ones(format.bits - 1)};
    if (format.fraction_bits == 0) {
        number.mantissa = (number.is_negative ? -bits : bits) & ones(format.bits);
        return number;
    }
    const uint64_t magnitude = bits & ones(format.bits - 1);
    const int field = (int)(magnitude >> format.fraction_bits);
    if (magnitude >= infinity_of(format))
        number.kind = magnitude == infinity_of(format) ? INFINITE : NOT_A_NUMBER;
    number.mantissa =
        (bits & ones(format.fraction_bits)) + (field != 0 ? ones(format.fraction_bits) + 1 : 0);
    number.exponent = least_exponent(format) + field - (field != 0);
    return number;
}

/* The magnitude in units of 2^exponent; UINT64_MAX if it has no room. */
static uint64_t in_units(struct number number, int exponent, isomem_rounding_t rounding)
{
    const int shift = exponent - number.exponent;
    if (number.mantissa == 0)
        return 0;
    if (shift <= 0)
        return -shift > __builtin_clzll(number.mantissa) ? UINT64_MAX : number.mantissa << -shift;
    const uint64_t units = shift < 64 ? number.mantissa >> shift : 0;
    const uint64_t rest = number.mantissa & ones(shift);
    const uint64_t half = shift <= 64 ? UINT64_C(1) << (shift - 1) : UINT64_MAX;
    switch (rounding) {
    case ISOMEM_ROUND_DOWN:
        return units + (rest != 0 && number.is_negative);
    case ISOMEM_ROUND_UP:
        return units + (rest != 0 && !number.is_negative);
    case ISOMEM_ROUND_NEAREST_AWAY:
        return units + (rest >= half);
    case ISOMEM_ROUND_TOWARD_ZERO:
        return units;
    case ISOMEM_ROUND_ODD:
        return units | (rest != 0);
    default:
        return units + (rest > half || (rest == half && units % 2 != 0));
    }
}

static uint64_t encode_integer(struct number number, struct format format,
                               isomem_rounding_t rounding)
{
    const uint64_t limit = format.is_signed     ? ones(format.bits - 1) + number.is_negative
                           : number.is_negative ? 0
                                                : ones(format.bits);
    uint64_t magnitude = number.kind == FINITE ? in_units(number, 0, rounding) : UINT64_MAX;
    if (magnitude > limit)
        magnitude = limit;
    return number.kind == NOT_A_NUMBER ? 0 : number.is_negative ? -magnitude : magnitude;
}

static uint64_t encode_real(struct number number, struct format format, isomem_rounding_t rounding)
{
    const uint64_t sign = number.is_negative ? ones(format.bits - 1) + 1 : 0;
    const uint64_t infinity = infinity_of(format);
    if (number.kind != FINITE)
        return sign | infinity |
               (number.kind == NOT_A_NUMBER ? ones(format.fraction_bits - 1) + 1 : 0);
    if (number.mantissa == 0)
        return sign;
    int last_place = number.exponent + 63 - __builtin_clzll(number.mantissa) - format.fraction_bits;
    if (last_place < least_exponent(format))
        last_place = least_exponent(format);
    /* The leading bit, and a carry out of the fraction, add to the exponent's field. */
    const uint64_t magnitude =
        (uint64_t)(last_place - least_exponent(format)) * (ones(format.fraction_bits) + 1) +
        in_units(number, last_place, rounding);
    return sign | (magnitude < infinity ? magnitude : infinity - 1);
}

void ism_convert(void *dst, enum ism_type dst_type, const void *src, enum ism_type src_type,
                 isomem_rounding_t rounding, size_t count)
{
    const struct format from = format_of(src_type), to = format_of(dst_type);
    const size_t src_width = ism_type_size(src_type), dst_width = ism_type_size(dst_type);
    /* From a real type to itself, a mode rounds to a whole number. */
    const bool makes_whole = dst_type == src_type && rounding != ISOMEM_ROUND_DEFAULT;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = ism_pattern_of((const char *)src + i * src_width, src_width);
        struct number number = decode(bits, from);
        if (makes_whole && number.exponent < 0) {
            number.mantissa = in_units(number, 0, rounding);
            number.exponent = 0;
        }
        bits = to.fraction_bits != 0 ? encode_real(number, to, rounding)
                                     : encode_integer(number, to, rounding);
        ism_pattern_store((char *)dst + i * dst_width, dst_width, bits);
    }
}
