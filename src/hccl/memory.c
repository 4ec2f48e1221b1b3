#include "hccl/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/proc.h"
#include "core/heap.h"
#include "device/memory.h"

static HcclResult give_buffer(const char *call, HcclComm comm, bool cleared, void **buffer,
                              uint64_t *size)
{
    if (buffer == NULL || size == NULL)
        return ism_hccl_refuse_null(call, buffer == NULL ? "buffer" : "size");
    struct ism_comm *found;
    const HcclResult result = ism_comm_find(call, comm, &found);
    if (result != HCCL_SUCCESS)
        return result;
    pthread_mutex_lock(&found->lock);
    /* One that this rank has never had is zero, but for what faster peers have rightly written. */
    if (cleared && found->buffer_is_backed && !found->buffer_was_cleared)
        memset(ism_comm_buffer(found), 0, found->buffer_size);
    found->buffer_was_cleared |= cleared;
    const enum ism_status status =
        found->buffer_is_backed
            ? ISM_OK
            : ism_heap_back(&found->job, call, "the HCCL buffer",
                            (struct ism_range){found->buffer_offset, found->buffer_size});
    found->buffer_is_backed = status == ISM_OK;
    pthread_mutex_unlock(&found->lock);
    if (status == ISM_OK) {
        *buffer = ism_comm_buffer(found);
        *size = found->buffer_size;
    }
    return ism_hccl_result(status);
}

HcclResult HcclGetHcclBuffer(HcclComm comm, void **buffer, uint64_t *size)
{
    return give_buffer(__func__, comm, false, buffer, size);
}

HcclResult HcclGetHcclBufferCleared(HcclComm comm, void **buffer, uint64_t *size)
{
    return give_buffer(__func__, comm, true, buffer, size);
}

struct ism_hccl_region ism_hccl_buffer_region(const struct ism_comm *comm, int rank)
{
    return (struct ism_hccl_region){.tag = "HcclBuffer",
                                    .address = comm->buffers[rank],
                                    .size = comm->buffer_size,
                                    .number = ISM_REGION_HEAP,
                                    .type = COMM_MEM_TYPE_DEVICE,
                                    .writable = true};
}

struct ism_hccl_region ism_hccl_region_of(const struct ism_registered *registered)
{
    struct ism_hccl_region region = {.address = (uintptr_t)registered->memory.base,
                                     .size = registered->memory.size,
                                     .number = registered->number,
                                     .type = (uint16_t)registered->type,
                                     .writable = registered->memory.writable};
    snprintf(region.tag, sizeof region.tag, "%s", registered->name);
    return region;
}

/* An access to a bad range would crash one of our threads, far from the mistake. */
static enum ism_status inspect(const char *call, const char *role, struct ism_span *memory)
{
    if (ism_device_room(memory->base) != 0)
        return ism_device_check(call, role, memory->base, memory->size);
    const size_t readable = ism_proc_readable(memory->base, memory->size, &memory->writable);
    if (readable == memory->size)
        return ISM_OK;
    return ism_error(ISM_ERR_INVALID,
                     "%s: of the %zu bytes at %s %p, only %zu are readable memory; pass what this "
                     "process has allocated",
                     call, memory->size, role, (void *)memory->base, readable);
}

HcclResult HcclCommMemReg(HcclComm comm, const char *tag, const CommMem *mem, HcclMemHandle *handle)
{
    if (tag == NULL || handle == NULL)
        return ism_hccl_refuse_null(__func__, tag == NULL ? "tag" : "handle");
    if (mem == NULL || mem->addr == NULL)
        return ism_hccl_refuse_null(__func__, mem == NULL ? "mem" : "mem->addr");
    struct ism_comm *found;
    const HcclResult result = ism_comm_find(__func__, comm, &found);
    if (result != HCCL_SUCCESS)
        return result;
    const size_t length = strlen(tag);
    if (length == 0 || length >= ISM_HCCL_TAG_SIZE)
        return ism_error(HCCL_E_PARA, "%s: the tag has %zu characters; use 1 to %d", __func__,
                         length, ISM_HCCL_TAG_SIZE - 1);
    if (mem->type != COMM_MEM_TYPE_DEVICE && mem->type != COMM_MEM_TYPE_HOST)
        return ism_error(HCCL_E_PARA, "%s: the type is %d; use COMM_MEM_TYPE_DEVICE or _HOST",
                         __func__, mem->type);
    if (mem->size == 0 || mem->size > UINTPTR_MAX - (uintptr_t)mem->addr)
        return ism_error(HCCL_E_PARA, "%s: the size is %" PRIu64 "; give the bytes that lie at %p",
                         __func__, mem->size, mem->addr);

    struct ism_span memory = {mem->addr, mem->size, true};
    const struct ism_registered *registered;
    uint64_t created = 0;
    enum ism_status status = inspect(__func__, "addr", &memory);
    if (status == ISM_OK)
        status =
            ism_registry_add(&found->job.registry, __func__, tag, memory, mem->type, &registered);
    if (status == ISM_OK)
        status = ism_hccl_handle_create(found, ISM_HCCL_MEMORY, registered, &created);
    if (status == ISM_OK)
        *handle = (HcclMemHandle)(uintptr_t)created;
    return ism_hccl_result(status);
}

enum ism_status ism_hccl_refuse_range(const char *call, const char *role, uint64_t offset,
                                      uint64_t bytes, const struct ism_hccl_region *region,
                                      int owner)
{
    if (bytes <= region->size - offset)
        return ism_error(ISM_ERR_INVALID,
                         "%s: %s lies in \"%s\" of rank %d, which is read-only; register writable "
                         "memory",
                         call, role, region->tag, owner);
    return ism_error(ISM_ERR_INVALID,
                     "%s: %s runs past \"%s\" of rank %d: %" PRIu64 " bytes at offset %" PRIu64
                     ", but it has %" PRIu64 "; move less, or %s",
                     call, role, region->tag, owner, bytes, offset, region->size,
                     region->number == ISM_REGION_HEAP ? "raise HCCL_BUFFSIZE" : "register more");
}

enum ism_status ism_hccl_check_local(const char *call, struct ism_comm *comm, const char *role,
                                     const void *address, uint64_t bytes, bool writes)
{
    const size_t offset = (uintptr_t)address - (uintptr_t)ism_comm_buffer(comm);
    struct ism_registry *registry = &comm->job.registry;
    if ((offset < comm->buffer_size && bytes <= comm->buffer_size - offset) ||
        ism_registry_find(registry, (struct ism_span){(char *)address, bytes, writes}) != NULL)
        return ISM_OK;
    if (bytes <= ism_device_room(address))
        return ISM_OK;
    const struct ism_registered *nearest =
        ism_registry_find(registry, (struct ism_span){(char *)address, 1, false});
    if (offset < comm->buffer_size || nearest != NULL) {
        const struct ism_hccl_region region = offset < comm->buffer_size
                                                  ? ism_hccl_buffer_region(comm, comm->job.pe)
                                                  : ism_hccl_region_of(nearest);
        return ism_hccl_refuse_range(call, role, (uintptr_t)address - region.address, bytes,
                                     &region, comm->job.pe);
    }
    struct ism_span memory = {(char *)address, bytes, true};
    const enum ism_status status = inspect(call, role, &memory);
    if (status != ISM_OK || memory.writable || !writes)
        return status;
    return ism_error(ISM_ERR_INVALID, "%s: %s %p is read-only; pass writable memory", call, role,
                     address);
}
