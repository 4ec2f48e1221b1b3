/* The host's waits and tests, which write their result to `res_out`. The contract is in
 * host_device/shmem_wait_forms.h. */
#ifndef ISOMEM_SHMEM_HOST_P2P_SYNC_H
#define ISOMEM_SHMEM_HOST_P2P_SYNC_H

#include "host/data_plane/shmem_host_so.h"
#include "host_device/shmem_wait_forms.h"

ISOMEM_API_BEGIN

#define ISOMEM_DECLARE_TEST_ALL(name, T, form, parameter, values)                                  \
    void name(T *ivars, size_t count, const int *status, int cmp, parameter, int *res_out);
#define ISOMEM_DECLARE_ANY(name, T, form, parameter, values)                                       \
    void name(T *ivars, size_t count, const int *status, int cmp, parameter, size_t *res_out);
#define ISOMEM_DECLARE_SOME(name, T, form, parameter, values)                                      \
    void name(T *ivars, size_t count, size_t *indices, const int *status, int cmp, parameter,      \
              size_t *res_out);
#define ISOMEM_DECLARE_HOST_WAITS(N, T)                                                            \
    void aclshmem_##N##_test(T *ivar, int cmp, T value, int *res_out);                             \
    ISOMEM_WAIT_FORMS(N, T, ISOMEM_WAIT_OMITTED, ISOMEM_DECLARE_TEST_ALL, ISOMEM_DECLARE_ANY,      \
                      ISOMEM_DECLARE_SOME)
ISOMEM_WAIT_TYPES(ISOMEM_DECLARE_HOST_WAITS)

#ifndef __CCE_AICORE__ /* in a file with kernels, their form serves the host too */
void aclshmem_signal_wait_until(int32_t *sig, int cmp, int32_t value);
#endif

ISOMEM_API_END

#endif
