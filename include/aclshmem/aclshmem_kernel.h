/* CANN SHMEM for kernels in C11 or plain C++, which need no aclcc.
 *
 * Puts, gets, signals, atomics, teams and collectives are the host's functions, which act on the
 * kernel's instance here. A mistake is a fault: it is logged, the block is unwound without running
 * destructors, its siblings end at their next call, and the stream's synchronisation fails. */
#ifndef ISOMEM_ACLSHMEM_KERNEL_H
#define ISOMEM_ACLSHMEM_KERNEL_H

#ifdef ISOMEM_KERNEL_OPERATOR_H
#error "a file holds either AscendC or kernels for aclshmem_kernel.h"
#endif
#ifdef ISOMEM_SHMEM_HOST_P2P_SYNC_H
#error "include aclshmem_kernel.h before shmem.h, or keep kernels in a source file of their own"
#endif

#include "shmem.h"

#include "device/shmem_device_block.h"
#include "device/shmem_device_engine.h"
#include "device/shmem_device_engine_amo.h"
#include "device/shmem_device_p2p_sync.h"

#endif
