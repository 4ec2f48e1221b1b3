/* The forms of wait and test, which host code and kernels spell differently.
 *
 * They watch this PE's symmetric variables, a peer's copy from aclshmem_ptr, or memory from
 * aclrtMalloc. `cmp` is an aclshmem_cmp_op_type_t. `status` is
 * NULL, or non-zero for the variables to ignore. The _vector forms take one value per variable.
 *   test, all  1 if the comparison holds (for all), else 0
 *   any        the index of one variable for which it holds, or SIZE_MAX. A test gives the
 *              lowest, and waits take turns
 *   some       how many there are; their indices are written
 * A wait on no variable returns at once. A mistake is logged, and gives a failed test's result. */
#ifndef ISOMEM_SHMEM_WAIT_FORMS_H
#define ISOMEM_SHMEM_WAIT_FORMS_H

#include "host_device/shmem_common_types.h"

/* A form is a quantifier, a kind of number and flags. */
enum {
    ISOMEM_WAIT_ALL = 0,
    ISOMEM_WAIT_ANY = 1,
    ISOMEM_WAIT_SOME = 2,
    ISOMEM_WAIT_UNSIGNED = 4,
    ISOMEM_WAIT_REAL = 8,
    ISOMEM_WAIT_BLOCKING = 16,
    ISOMEM_WAIT_VECTOR = 32
};

#define ISOMEM_WAIT_KIND(T) ((T)0.5 > 0 ? ISOMEM_WAIT_REAL : (T)-1 > 0 ? ISOMEM_WAIT_UNSIGNED : 0)

/* The calls on arrays, as SHAPE(name, type, form, value's parameter, pointer to the values). */
/* clang-format off */
#define ISOMEM_WAIT_SCALAR_FORM(SHAPE, name, T, form) \
    SHAPE(name, T, ISOMEM_WAIT_KIND(T) | (form), T value, &value)
#define ISOMEM_WAIT_VECTOR_FORM(SHAPE, name, T, form) \
    SHAPE(name##_vector, T, ISOMEM_WAIT_KIND(T) | (form) | ISOMEM_WAIT_VECTOR, const T *values, values)
#define ISOMEM_WAIT_BOTH_FORMS(...) \
    ISOMEM_WAIT_SCALAR_FORM(__VA_ARGS__) ISOMEM_WAIT_VECTOR_FORM(__VA_ARGS__)

#define ISOMEM_WAIT_FORMS(N, T, WAIT_ALL, TEST_ALL, ANY, SOME) \
    ISOMEM_WAIT_BOTH_FORMS(WAIT_ALL, aclshmem_##N##_wait_until_all, T, ISOMEM_WAIT_BLOCKING) \
    ISOMEM_WAIT_BOTH_FORMS(ANY, aclshmem_##N##_wait_until_any, T, ISOMEM_WAIT_ANY | ISOMEM_WAIT_BLOCKING) \
    ISOMEM_WAIT_BOTH_FORMS(SOME, aclshmem_##N##_wait_until_some, T, ISOMEM_WAIT_SOME | ISOMEM_WAIT_BLOCKING) \
    ISOMEM_WAIT_BOTH_FORMS(TEST_ALL, aclshmem_##N##_test_all, T, ISOMEM_WAIT_ALL) \
    ISOMEM_WAIT_BOTH_FORMS(ANY, aclshmem_##N##_test_any, T, ISOMEM_WAIT_ANY) \
    ISOMEM_WAIT_BOTH_FORMS(SOME, aclshmem_##N##_test_some, T, ISOMEM_WAIT_SOME)
/* clang-format on */

/* For the shapes that a header leaves out. */
#define ISOMEM_WAIT_OMITTED(...)

ISOMEM_API_BEGIN

/* The forms that return nothing are the same on both sides. _wait ends when the variable is no
 * longer equal to the value. */
#define ISOMEM_DECLARE_WAIT_ALL(name, T, form, parameter, values)                                  \
    void name(T *ivars, size_t count, const int *status, int cmp, parameter);
#define ISOMEM_DECLARE_PLAIN_WAITS(N, T)                                                           \
    void aclshmem_##N##_wait_until(T *ivar, int cmp, T value);                                     \
    void aclshmem_##N##_wait(T *ivar, T value);                                                    \
    ISOMEM_WAIT_FORMS(N, T, ISOMEM_DECLARE_WAIT_ALL, ISOMEM_WAIT_OMITTED, ISOMEM_WAIT_OMITTED,     \
                      ISOMEM_WAIT_OMITTED)
ISOMEM_WAIT_TYPES(ISOMEM_DECLARE_PLAIN_WAITS)

/* What the other forms forward to. `call` names the caller in messages. */
size_t isomem_wait_form(const char *call, int form, const void *ivars, size_t width, size_t count,
                        size_t *indices, const int *status, int cmp, const void *values);
int32_t isomem_wait_signal(const char *call, const int32_t *sig, int cmp, int32_t value);

ISOMEM_API_END

#endif
