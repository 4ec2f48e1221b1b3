/* CANN SHMEM for host code, in C or C++, and under aclcc for AscendC kernels too. Kernels in C
 * include aclshmem_kernel.h instead: some of their calls have the same names and other signatures.
 */
#ifndef ISOMEM_ACLSHMEM_H
#define ISOMEM_ACLSHMEM_H

#include "acl/acl.h"
#include "host/data_plane/shmem_host_amo.h"
#include "host/data_plane/shmem_host_cc.h"
#include "host/data_plane/shmem_host_rma.h"
#include "host/data_plane/shmem_host_so.h"
#include "host/init/shmem_host_init.h"
#include "host/mem/shmem_host_heap.h"
#include "host/shmem_host_launch.h"
#include "host/team/shmem_host_team.h"
#include "host/utils/shmem_host_exception.h"
#include "host/utils/shmem_log.h"
#include "host_device/shmem_legacy.h"

/* After aclshmem_kernel.h, the kernel's waits and tests stand. */
#ifndef ISOMEM_ACLSHMEM_KERNEL_H
#include "host/data_plane/shmem_host_p2p_sync.h"
#ifdef __CCE_AICORE__
#include "ascendc/shmem_device.h"
#endif
#endif

#endif
