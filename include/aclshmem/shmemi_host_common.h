/* The names from inside CANN SHMEM that host programs use. */
#ifndef ISOMEM_SHMEMI_HOST_COMMON_H
#define ISOMEM_SHMEMI_HOST_COMMON_H

#include "acl/acl.h"
#include "host/shmem_host_def.h"

typedef int32_t Result;

typedef struct aclshmem_host_state_t {
    aclrtStream default_stream; /* NULL, which names the stream of the host's own calls */
    /* aclshmemx_sdma_notify_record raises the one of its block's number. */
    aclrtNotify notify_arr[ACLSHMEM_MAX_AIV_PER_NPU];
} aclshmem_host_state_t;

ISOMEM_API_BEGIN

/* The active instance's; never NULL. Its notifies end with the instance. */
aclshmem_host_state_t *isomem_host_state(void);

/* aclshmem_barrier_all on the host, with a status code. */
int32_t aclshmemi_control_barrier_all(void);

ISOMEM_API_END

#define g_state_host (*isomem_host_state())

#endif
