/* Devices, memory and streams. A device is this host's cores, and its memory the host's. */
#ifndef ISOMEM_ACL_RT_H
#define ISOMEM_ACL_RT_H

#include "acl/acl_base.h"
#include "acl/acl_rt_aicpu.h"
#include "acl/acl_rt_event.h"

typedef enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST,
    ACL_MEMCPY_HOST_TO_DEVICE,
    ACL_MEMCPY_DEVICE_TO_HOST,
    ACL_MEMCPY_DEVICE_TO_DEVICE,
    ACL_MEMCPY_DEFAULT
} aclrtMemcpyKind;

typedef enum aclrtMemMallocPolicy {
    ACL_MEM_MALLOC_HUGE_FIRST,
    ACL_MEM_MALLOC_HUGE_ONLY,
    ACL_MEM_MALLOC_NORMAL_ONLY,
    ACL_MEM_MALLOC_HUGE_FIRST_P2P,
    ACL_MEM_MALLOC_HUGE_ONLY_P2P,
    ACL_MEM_MALLOC_NORMAL_ONLY_P2P,
    ACL_MEM_TYPE_LOW_BAND_WIDTH = 0x100,
    ACL_MEM_TYPE_HIGH_BAND_WIDTH = 0x1000
} aclrtMemMallocPolicy;

typedef enum aclrtMemAttr {
    ACL_DDR_MEM,
    ACL_HBM_MEM
} aclrtMemAttr;

typedef enum aclrtCmoType {
    ACL_RT_CMO_TYPE_PREFETCH,
    ACL_RT_CMO_TYPE_WRITEBACK,
    ACL_RT_CMO_TYPE_INVALID,
    ACL_RT_CMO_TYPE_FLUSH
} aclrtCmoType;

typedef enum aclrtRunMode {
    ACL_DEVICE,
    ACL_HOST
} aclrtRunMode;

typedef enum aclrtStreamStatus {
    ACL_STREAM_STATUS_COMPLETE,
    ACL_STREAM_STATUS_NOT_READY,
    ACL_STREAM_STATUS_RESERVED = 0xffff
} aclrtStreamStatus;

typedef void (*aclrtHostFunc)(void *argument);

#define ACL_STREAM_FAST_LAUNCH 1U
#define ACL_STREAM_FAST_SYNC 2U

#define ACL_RT_MEM_LINK_IDX_0 0U /* SIO */
#define ACL_RT_MEM_LINK_IDX_1 1U /* HCCS */

ISOMEM_API_BEGIN

/* Every number from 0 up is a device; a negative one gives ACL_ERROR_RT_INVALID_DEVICEID. The
 * choice holds for the calling thread. One that has made none follows the last choice of any, or
 * has device 0. A reset runs what is queued on that device's default stream. */
aclError aclrtSetDevice(int32_t device);
aclError aclrtResetDevice(int32_t device);
aclError aclrtGetDevice(int32_t *device);

/* ISOMEM_DEVICE_COUNT, for programs that start a rank on each device. It limits nothing. */
aclError aclrtGetDeviceCount(uint32_t *count);

/* A context is another name for its device: creating one or making it current chooses that device.
 * Each device also has a context of its own, which cannot be destroyed. */
aclError aclrtCreateContext(aclrtContext *context, int32_t device);
aclError aclrtDestroyContext(aclrtContext context);
aclError aclrtSetCurrentContext(aclrtContext context);
aclError aclrtGetCurrentContext(aclrtContext *context);

/* ACL_HOST. */
aclError aclrtGetRunMode(aclrtRunMode *mode);

/* Devices share their memory already, so this only checks its arguments. `flags` is 0. */
aclError aclrtDeviceEnablePeerAccess(int32_t device, uint32_t flags);

/* "isomem-cpu". Under ISOMEM_HCCL_CHIP, "-as-Ascend910B", "-as-Ascend910_93" or "-as-Ascend950"
 * follows. */
const char *aclrtGetSocName(void);

/* The host's free and total memory, for either attribute. */
aclError aclrtGetMemInfo(aclrtMemAttr attribute, size_t *free_bytes, size_t *total_bytes);

/* Private memory, aligned to 512 bytes. `size` is not 0, and the policy has no effect. */
aclError aclrtMalloc(void **pointer, size_t size, aclrtMemMallocPolicy policy);
aclError aclrtMallocHost(void **pointer, size_t size);

/* They refuse a pointer that is NULL, freed already or from elsewhere, and wait for no stream. Up
 * to 256 MiB of freed memory last until the work that was queued before has run; past that it goes
 * at once, and the first such case gets a warning. */
aclError aclrtFree(void *pointer);
aclError aclrtFreeHost(void *pointer);

/* They refuse a count above `dst_max`, and a range that runs past an allocation from above. The
 * plain forms act at once and wait for no stream; the others act in the stream's order. */
aclError aclrtMemcpy(void *dst, size_t dst_max, const void *src, size_t count,
                     aclrtMemcpyKind kind);
aclError aclrtMemcpyAsync(void *dst, size_t dst_max, const void *src, size_t count,
                          aclrtMemcpyKind kind, aclrtStream stream);
aclError aclrtMemset(void *dst, size_t dst_max, int32_t value, size_t count);
aclError aclrtMemsetAsync(void *dst, size_t dst_max, int32_t value, size_t count,
                          aclrtStream stream);

/* A hint, which is checked and has no effect. As on an NPU, the type must be the prefetch. */
aclError aclrtCmoAsync(void *address, size_t size, aclrtCmoType type, aclrtStream stream);

/* A stream runs its work in order, beside the caller. Destroying it finishes that work first. */
aclError aclrtCreateStream(aclrtStream *stream);
aclError aclrtDestroyStream(aclrtStream stream);

/* The priority and the two ACL_STREAM_ flags have no effect; other flags are not supported. */
aclError aclrtCreateStreamWithConfig(aclrtStream *stream, uint32_t priority, uint32_t flags);

aclError aclrtStreamQuery(aclrtStream stream, aclrtStreamStatus *status);

/* Calls the function in the stream's order, on its thread. It may not wait for any stream. */
aclError aclrtLaunchHostFunc(aclrtStream stream, aclrtHostFunc function, void *argument);

/* Wait for the work queued so far. They give ACL_ERROR_RT_AICORE_EXCEPTION, once, if a part of it
 * failed; the stream stays usable. A time-out of -1 is none; after one, the work goes on. The
 * last covers the streams that were created on the current device. */
aclError aclrtSynchronizeStream(aclrtStream stream);
aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t milliseconds);
aclError aclrtSynchronizeDevice(void);

/* Reserve `size` bytes of addresses, at `wanted` if that is free. `alignment` and `flags` are 0. A
 * reservation is released unmapped. */
aclError aclrtReserveMemAddress(void **address, size_t size, size_t alignment, void *wanted,
                                uint64_t flags);
aclError aclrtReleaseMemAddress(void *address);

/* Makes the reservation at `dst` a second view of the heap that starts at `src`: this PE's, or a
 * peer's from aclshmem_ptr. Both are `size` bytes long, which for a heap is local_mem_size plus
 * ACLSHMEM_EXTRA_SIZE. Either link shows the same pages at the same speed. */
aclError aclrtMemMapSelectedLink(void *dst, size_t size, void *src, uint32_t link);
aclError aclrtUnmapMem(void *address);

ISOMEM_API_END

#endif
