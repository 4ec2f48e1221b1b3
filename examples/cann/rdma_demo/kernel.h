#ifndef RDMA_DEMO_KERNEL_H
#define RDMA_DEMO_KERNEL_H

#include "acl/acl.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Queues the AllGather: `base` is symmetric, with a slot of `bytes` for each PE. */
aclError allgather_demo(uint32_t blocks, aclrtStream stream, uint8_t *base, int bytes);

#ifdef __cplusplus
}
#endif

#endif
