/* The ACL runtime's memory: allocation, copies, and second views of a heap. */
#include <string.h>

#include "cann/acl.h"
#include "cann/acl_graph.h"
#include "cann/instance.h"
#include "core/address.h"
#include "core/race.h"
#include "device/memory.h"
#include "device/stream.h"
#include "device/view.h"

static aclError allocate(const char *call, void **pointer, size_t size)
{
    if (pointer == NULL)
        return ism_acl_refuse_null(call, "the result");
    if (size == 0)
        return ism_error(ACL_ERROR_INVALID_PARAM, "%s: the size is 0; ask for a byte or more",
                         call);
    return ism_acl_code(ism_device_allocate(call, size, pointer));
}

aclError aclrtMalloc(void **pointer, size_t size, aclrtMemMallocPolicy policy)
{
    (void)policy;
    return allocate(__func__, pointer, size);
}

aclError aclrtMallocHost(void **pointer, size_t size)
{
    return allocate(__func__, pointer, size);
}

aclError aclrtFree(void *pointer)
{
    return ism_acl_code(ism_device_free(__func__, pointer));
}

aclError aclrtFreeHost(void *pointer)
{
    return ism_acl_code(ism_device_free(__func__, pointer));
}

/* A copy, or without a source a fill. */
struct write {
    void *dst;
    const void *src;
    int value;
    size_t count;
    struct ism_instance *holder; /* whose finalize waits for it, as it may touch a heap; or NULL */
    uintptr_t holder_handle;
    const char *call;
};

static enum ism_status perform(void *payload)
{
    const struct write *write = payload;
    if (write->src != NULL)
        ISM_RACE(use, NULL, write->call, 0, ism_one_row(write->src, write->count), ISM_RACE_READ);
    ISM_RACE(use, NULL, write->call, 0, ism_one_row(write->dst, write->count), ISM_RACE_WRITE);
    if (write->count != 0 && write->src != NULL)
        memmove(write->dst, write->src, write->count);
    else if (write->count != 0)
        memset(write->dst, write->value, write->count);
    if (write->holder != NULL)
        ism_instance_release(write->holder, false);
    return ISM_OK;
}

static enum ism_status hold_instance(void *payload, struct ism_stream *stream)
{
    (void)stream;
    return ism_instance_hold(((struct write *)payload)->holder_handle, "a copy or a fill", false);
}

static enum ism_status check_range(const char *call, const char *role, const void *address,
                                   size_t count)
{
    if (count == 0)
        return ISM_OK;
    const enum ism_status status =
        ism_check_local(&ism_active_instance()->job, call, role, address, count);
    return status != ISM_OK ? status : ism_device_check(call, role, address, count);
}

/* `stream` is NULL for a write that happens at once. */
static aclError issue(const char *call, struct write write, size_t dst_max,
                      const aclrtStream *stream)
{
    if (write.count > dst_max)
        return ism_error(ACL_ERROR_INVALID_PARAM,
                         "%s: the count is %zu, but dst holds %zu bytes; write less", call,
                         write.count, dst_max);
    const aclError code = stream == NULL ? ism_capture_check_blocking(call) : ACL_SUCCESS;
    if (code != ACL_SUCCESS)
        return code;
    write.call = call;
    struct ism_stream *queue = NULL;
    enum ism_status status = check_range(call, "dst", write.dst, write.count);
    if (status == ISM_OK)
        status = stream != NULL ? ism_stream_find(call, *stream, &queue) : perform(&write);
    if (status != ISM_OK || stream == NULL)
        return ism_acl_code(status);
    struct write *task = ism_task_create(perform, sizeof *task);
    if (task == NULL)
        return ACL_ERROR_RT_MEMORY_ALLOCATION;
    *task = write;
    struct ism_instance *instance = ism_active_instance();
    if (ism_job_is_running(&instance->job)) {
        task->holder = instance;
        task->holder_handle = instance->handle;
        ism_task_on_queue(task, hold_instance);
    }
    ism_stream_submit(queue, task);
    return ACL_SUCCESS;
}

static aclError copy(const char *call, struct write write, size_t dst_max, aclrtMemcpyKind kind,
                     const aclrtStream *stream)
{
    if ((unsigned)kind > ACL_MEMCPY_DEFAULT)
        return ism_error(ACL_ERROR_INVALID_PARAM, "%s: the kind is %d; use an ACL_MEMCPY_ value",
                         call, (int)kind);
    const enum ism_status status = check_range(call, "src", write.src, write.count);
    return status != ISM_OK ? ism_acl_code(status) : issue(call, write, dst_max, stream);
}

aclError aclrtMemcpy(void *dst, size_t dst_max, const void *src, size_t count, aclrtMemcpyKind kind)
{
    return copy(__func__, (struct write){dst, src, .count = count}, dst_max, kind, NULL);
}

aclError aclrtMemcpyAsync(void *dst, size_t dst_max, const void *src, size_t count,
                          aclrtMemcpyKind kind, aclrtStream stream)
{
    return copy(__func__, (struct write){dst, src, .count = count}, dst_max, kind, &stream);
}

aclError aclrtMemset(void *dst, size_t dst_max, int32_t value, size_t count)
{
    return issue(__func__, (struct write){dst, .value = value, .count = count}, dst_max, NULL);
}

aclError aclrtMemsetAsync(void *dst, size_t dst_max, int32_t value, size_t count,
                          aclrtStream stream)
{
    return issue(__func__, (struct write){dst, .value = value, .count = count}, dst_max, &stream);
}

aclError aclrtCmoAsync(void *address, size_t size, aclrtCmoType type, aclrtStream stream)
{
    if (type != ACL_RT_CMO_TYPE_PREFETCH)
        return ism_error(ACL_ERROR_INVALID_PARAM,
                         "%s: the type is %d; use ACL_RT_CMO_TYPE_PREFETCH, the only one on an NPU",
                         __func__, (int)type);
    const enum ism_status status = check_range(__func__, "the memory", address, size);
    return ism_acl_code(status != ISM_OK
                            ? status
                            : ism_stream_find(__func__, stream, &(struct ism_stream *){NULL}));
}

aclError aclrtReserveMemAddress(void **address, size_t size, size_t alignment, void *wanted,
                                uint64_t flags)
{
    if (address == NULL)
        return ism_acl_refuse_null(__func__, "the result");
    if (size == 0 || alignment != 0 || flags != 0)
        return ism_error(ACL_ERROR_INVALID_PARAM,
                         "%s: size is %zu, alignment %zu and flags %zu; pass a size, 0 and 0",
                         __func__, size, alignment, (size_t)flags);
    return ism_acl_code(ism_view_reserve(__func__, wanted, size, address));
}

aclError aclrtReleaseMemAddress(void *address)
{
    return ism_acl_code(ism_view_release(__func__, address));
}

aclError aclrtMemMapSelectedLink(void *dst, size_t size, void *src, uint32_t link)
{
    if (link > ACL_RT_MEM_LINK_IDX_1)
        return ism_error(ACL_ERROR_INVALID_PARAM, "%s: there is no link %u; use 0 or 1", __func__,
                         link);
    const size_t heap_size = ism_instance_heap_at(src);
    if (heap_size == 0)
        return ism_error(ACL_ERROR_INVALID_PARAM,
                         "%s: %p does not start a heap; pass aclshmem_ptr of the heap's base, for "
                         "a PE of this host",
                         __func__, src);
    if (size != heap_size + ACLSHMEM_EXTRA_SIZE)
        return ism_error(ACL_ERROR_INVALID_PARAM,
                         "%s: the size is %zu; pass that of the heap with ACLSHMEM_EXTRA_SIZE, %zu",
                         __func__, size, heap_size + ACLSHMEM_EXTRA_SIZE);
    return ism_acl_code(ism_view_map(__func__, dst, size, src));
}

aclError aclrtUnmapMem(void *address)
{
    return ism_acl_code(ism_view_unmap(__func__, address));
}
