/* OpenSHMEM's type families. A part of shmem.h, and not for use by programs.
 *
 * A list applies X(TYPENAME, TYPE, A) to each member, and passes A through. A list that ends in
 * _DISTINCT leaves out the typedefs that repeat a type, as _Generic demands. */
#ifndef ISOMEM_SHMEM_FAMILIES_H
#define ISOMEM_SHMEM_FAMILIES_H

/* C++ has these types only as an extension. */
__extension__ typedef float _Complex isomem_complexf;
__extension__ typedef double _Complex isomem_complexd;

/* clang-format off */
#define ISOMEM_SIGNED(X, A)           X(int, int, A) X(long, long, A) X(longlong, long long, A)
#define ISOMEM_UNSIGNED(X, A)         X(uint, unsigned int, A) X(ulong, unsigned long, A) \
                                      X(ulonglong, unsigned long long, A)
#define ISOMEM_SHORT(X, A)            X(short, short, A)
#define ISOMEM_USHORT(X, A)           X(ushort, unsigned short, A)
#define ISOMEM_CHARS(X, A)            X(char, char, A) X(schar, signed char, A)
#define ISOMEM_UCHAR(X, A)            X(uchar, unsigned char, A)
#define ISOMEM_SIGNED_8_16(X, A)      X(int8, int8_t, A) X(int16, int16_t, A)
#define ISOMEM_SIGNED_32_64(X, A)     X(int32, int32_t, A) X(int64, int64_t, A)
#define ISOMEM_UNSIGNED_8_16(X, A)    X(uint8, uint8_t, A) X(uint16, uint16_t, A)
#define ISOMEM_UNSIGNED_32_64(X, A)   X(uint32, uint32_t, A) X(uint64, uint64_t, A)
#define ISOMEM_SIZE(X, A)             X(size, size_t, A)
#define ISOMEM_PTRDIFF(X, A)          X(ptrdiff, ptrdiff_t, A)
#define ISOMEM_REAL(X, A)             X(float, float, A) X(double, double, A)
#define ISOMEM_LONG_DOUBLE(X, A)      X(longdouble, long double, A)
#define ISOMEM_COMPLEX(X, A)          X(complexf, isomem_complexf, A) X(complexd, isomem_complexd, A)

/* Standard atomics. */
#define ISOMEM_AMO_DISTINCT(X, A)     ISOMEM_SIGNED(X, A) ISOMEM_UNSIGNED(X, A)
#define ISOMEM_AMO_TYPEDEFS(X, A)     ISOMEM_SIGNED_32_64(X, A) ISOMEM_UNSIGNED_32_64(X, A) \
                                      ISOMEM_SIZE(X, A) ISOMEM_PTRDIFF(X, A)
#define ISOMEM_AMO(X, A)              ISOMEM_AMO_DISTINCT(X, A) ISOMEM_AMO_TYPEDEFS(X, A)

/* Atomic fetch, set and swap. */
#define ISOMEM_EXTENDED_DISTINCT(X, A) ISOMEM_AMO_DISTINCT(X, A) ISOMEM_REAL(X, A)
#define ISOMEM_EXTENDED(X, A)         ISOMEM_EXTENDED_DISTINCT(X, A) ISOMEM_AMO_TYPEDEFS(X, A)

/* Atomic and, or and xor. The specification lacks int, long and long long. */
#define ISOMEM_BITWISE_DISTINCT(X, A) ISOMEM_AMO_DISTINCT(X, A)
#define ISOMEM_BITWISE(X, A)          ISOMEM_BITWISE_DISTINCT(X, A) ISOMEM_SIGNED_32_64(X, A) \
                                      ISOMEM_UNSIGNED_32_64(X, A)

/* Waits and tests. The two shorts are deprecated. */
#define ISOMEM_SYNC_DISTINCT(X, A)    ISOMEM_AMO_DISTINCT(X, A) ISOMEM_SHORT(X, A) ISOMEM_USHORT(X, A)
#define ISOMEM_SYNC(X, A)             ISOMEM_SYNC_DISTINCT(X, A) ISOMEM_AMO_TYPEDEFS(X, A)

/* Puts, gets, collectives that move data, and max and min. */
#define ISOMEM_RMA_DISTINCT(X, A)     ISOMEM_SYNC_DISTINCT(X, A) ISOMEM_CHARS(X, A) ISOMEM_UCHAR(X, A) \
                                      ISOMEM_REAL(X, A) ISOMEM_LONG_DOUBLE(X, A)
#define ISOMEM_RMA(X, A)              ISOMEM_RMA_DISTINCT(X, A) ISOMEM_AMO_TYPEDEFS(X, A) \
                                      ISOMEM_SIGNED_8_16(X, A) ISOMEM_UNSIGNED_8_16(X, A)

/* Sums, products and scans. */
#define ISOMEM_SUM_DISTINCT(X, A)     ISOMEM_RMA_DISTINCT(X, A) ISOMEM_COMPLEX(X, A)
#define ISOMEM_SUM(X, A)              ISOMEM_RMA(X, A) ISOMEM_COMPLEX(X, A)

/* Reductions by and, or and xor. */
#define ISOMEM_LOGIC_DISTINCT(X, A)   ISOMEM_UNSIGNED(X, A) ISOMEM_SIGNED_32_64(X, A) \
                                      ISOMEM_UCHAR(X, A) ISOMEM_USHORT(X, A) ISOMEM_SIGNED_8_16(X, A)
#define ISOMEM_LOGIC(X, A)            ISOMEM_LOGIC_DISTINCT(X, A) ISOMEM_UNSIGNED_8_16(X, A) \
                                      ISOMEM_UNSIGNED_32_64(X, A) ISOMEM_SIZE(X, A)

/* The families of deprecated routines. */
#define ISOMEM_OLD_EXTENDED(X, A)     ISOMEM_SIGNED(X, A) ISOMEM_REAL(X, A)
#define ISOMEM_OLD_INTEGER(X, A)      ISOMEM_SHORT(X, A) ISOMEM_SIGNED(X, A)
#define ISOMEM_OLD_ORDERED(X, A)      ISOMEM_OLD_INTEGER(X, A) ISOMEM_REAL(X, A) ISOMEM_LONG_DOUBLE(X, A)
#define ISOMEM_OLD_SUM(X, A)          ISOMEM_OLD_ORDERED(X, A) ISOMEM_COMPLEX(X, A)

/* Element sizes in bits, as X(SIZE). */
#define ISOMEM_OLD_SIZES(X)           X(32) X(64)
#define ISOMEM_SIZES(X)               X(8) X(16) ISOMEM_OLD_SIZES(X) X(128)
/* clang-format on */

#endif
