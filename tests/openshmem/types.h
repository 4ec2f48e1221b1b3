/* The specification's tables of types, as X(TYPENAME, TYPE). They are written out here, apart from
 * the library's lists, so that a type missing from those fails to compile. */
#ifndef TESTS_OPENSHMEM_TYPES_H
#define TESTS_OPENSHMEM_TYPES_H

/* clang-format off */
#define WIDE_BITWISE_TYPES(X) \
    X(uint, unsigned) X(ulong, unsigned long) X(ulonglong, unsigned long long) \
    X(int32, int32_t) X(int64, int64_t) X(uint32, uint32_t) X(uint64, uint64_t)
#define OLD_AMO_TYPES(X)          X(int, int) X(long, long) X(longlong, long long)
#define BITWISE_AMO_TYPES(X)      WIDE_BITWISE_TYPES(X) OLD_AMO_TYPES(X) /* the latter are extensions */
#define STANDARD_AMO_TYPES(X)     BITWISE_AMO_TYPES(X) X(size, size_t) X(ptrdiff, ptrdiff_t)
#define FLOAT_AMO_TYPES(X)        X(float, float) X(double, double)
#define EXTENDED_AMO_TYPES(X)     STANDARD_AMO_TYPES(X) FLOAT_AMO_TYPES(X)
#define OLD_EXTENDED_AMO_TYPES(X) OLD_AMO_TYPES(X) FLOAT_AMO_TYPES(X)
#define WAIT_TYPES(X)             STANDARD_AMO_TYPES(X) X(short, short) X(ushort, unsigned short)

#define NARROW_BITWISE_TYPES(X) \
    X(uchar, unsigned char) X(ushort, unsigned short) \
    X(int8, int8_t) X(int16, int16_t) X(uint8, uint8_t) X(uint16, uint16_t)
#define RMA_TYPES(X) \
    EXTENDED_AMO_TYPES(X) NARROW_BITWISE_TYPES(X) \
    X(char, char) X(schar, signed char) X(short, short) X(longdouble, long double)
#define RMA_SIZES(X)              X(8) X(16) X(32) X(64) X(128)

#define COMPLEX_TYPES(X)          X(complexf, float _Complex) X(complexd, double _Complex)
#define BITWISE_REDUCE_TYPES(X)   WIDE_BITWISE_TYPES(X) NARROW_BITWISE_TYPES(X) X(size, size_t)
#define SUM_TYPES(X)              RMA_TYPES(X) COMPLEX_TYPES(X)
#define OLD_INTEGER_TYPES(X)      OLD_AMO_TYPES(X) X(short, short)
#define OLD_MAX_TYPES(X)          OLD_INTEGER_TYPES(X) FLOAT_AMO_TYPES(X) X(longdouble, long double)
#define OLD_SUM_TYPES(X)          OLD_MAX_TYPES(X) COMPLEX_TYPES(X)
/* clang-format on */

#endif
