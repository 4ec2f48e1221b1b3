#include "aclshmem/host/mem/shmem_host_heap.h"
#include "base/log.h"
#include "cann/caller.h"
#include "cann/host_call.h"
#include "collective/memory.h"
#include "collective/watched.h"

static bool find_heap(const char *call, aclshmem_mem_type_t side, enum ism_region_id *heap)
{
    *heap = side == HOST_SIDE ? ISM_REGION_SECOND_HEAP : ISM_REGION_HEAP;
    if (side == HOST_SIDE || side == DEVICE_SIDE)
        return true;
    return ism_error(false, "%s: %d is no kind of memory; use HOST_SIDE or DEVICE_SIDE", call,
                     (int)side);
}

static void *allocate(const char *call, aclshmem_mem_type_t side, size_t size, size_t alignment,
                      bool zeroed)
{
    ism_refuse_in_kernel(call);
    struct ism_instance *instance = ism_active_instance();
    struct ism_allocation_request request = {
        .size = size, .alignment = alignment, .zeroed = zeroed};
    if (ism_check_running(&instance->job, call) != ISM_OK ||
        !find_heap(call, side, &request.heap) || size == 0)
        return NULL;
    if (size == SIZE_MAX)
        return ism_error(NULL, "%s: the size overflows; look for a negative count", call);
    void *pointer = NULL;
    struct ism_host_call host_call;
    ism_host_call_begin(&host_call, instance, call);
    const enum ism_status status =
        ISM_WATCHED(ism_allocate)(ism_world_of(instance), call, &request, &pointer);
    ism_host_call_end(&host_call);
    ism_end_job_on_mismatch(instance, status);
    return pointer;
}

static void release(const char *call, void *pointer)
{
    ism_refuse_in_kernel(call);
    struct ism_instance *instance = ism_active_instance();
    if (pointer == NULL || ism_check_running(&instance->job, call) != ISM_OK)
        return;
    struct ism_host_call host_call;
    ism_host_call_begin(&host_call, instance, call);
    const enum ism_status status = ISM_WATCHED(ism_free)(ism_world_of(instance), call, pointer);
    ism_host_call_end(&host_call);
    ism_end_job_on_mismatch(instance, status);
}

void *aclshmem_malloc(size_t size)
{
    return allocate(__func__, DEVICE_SIDE, size, ISM_GRANULE, false);
}

void *aclshmem_calloc(size_t count, size_t size)
{
    return allocate(__func__, DEVICE_SIDE, ism_bytes(count, size), ISM_GRANULE, true);
}

void *aclshmem_align(size_t alignment, size_t size)
{
    return allocate(__func__, DEVICE_SIDE, size, alignment, false);
}

void *aclshmemx_malloc(size_t size, aclshmem_mem_type_t side)
{
    return allocate(__func__, side, size, ISM_GRANULE, false);
}

void *aclshmemx_calloc(size_t count, size_t size, aclshmem_mem_type_t side)
{
    return allocate(__func__, side, ism_bytes(count, size), ISM_GRANULE, true);
}

void *aclshmemx_align(size_t alignment, size_t size, aclshmem_mem_type_t side)
{
    return allocate(__func__, side, size, alignment, false);
}

void aclshmem_free(void *pointer)
{
    release(__func__, pointer);
}

void aclshmemx_free(void *pointer, aclshmem_mem_type_t side)
{
    (void)side;
    release(__func__, pointer);
}

void *aclshmemx_get_heap_base(aclshmem_mem_type_t side)
{
    enum ism_region_id heap;
    return find_heap(__func__, side, &heap) ? ism_instance_here()->job.regions[heap].base : NULL;
}
