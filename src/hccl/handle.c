#include "hccl/handle.h"

#include <inttypes.h>

static const struct ism_handle_kind kinds[] = {
    [ISM_HCCL_COMM] = {.name = "communicator", .maker = "HcclCommInitRootInfo"},
    [ISM_HCCL_CHANNEL] = {.name = "channel", .maker = "HcclChannelAcquire"},
    [ISM_HCCL_THREAD] = {.name = "thread", .maker = "HcclThreadAcquire"},
    [ISM_HCCL_MEMORY] = {.name = "memory handle", .maker = "HcclCommMemReg"}};

enum ism_status ism_hccl_handle_create(const struct ism_comm *owner, enum ism_hccl_kind kind,
                                       const void *object, uint64_t *handle)
{
    *handle = ism_handle_create(&kinds[kind], owner, (void *)object);
    return *handle != 0 ? ISM_OK : ISM_ERR_NO_MEMORY;
}

HcclResult ism_hccl_handle_find(const char *call, const struct ism_comm *owner,
                                enum ism_hccl_kind kind, uint64_t handle, void **object)
{
    if (handle == 0)
        return ism_error(HCCL_E_PTR, "%s: the %s is null; pass one from %s", call, kinds[kind].name,
                         kinds[kind].maker);
    const struct ism_handle_slot *slot = ism_handle_find(&kinds[kind], handle);
    if (slot == NULL)
        return ism_error(HCCL_E_PARA,
                         "%s: %#" PRIx64 " is not a %s of this process, or HcclCommDestroy has "
                         "ended it; pass one from %s",
                         call, handle, kinds[kind].name, kinds[kind].maker);
    if (owner != NULL && slot->owner != owner)
        return ism_error(HCCL_E_PARA,
                         "%s: %s %#" PRIx64 " belongs to another communicator; call %s on this one",
                         call, kinds[kind].name, handle, kinds[kind].maker);
    *object = slot->object;
    return HCCL_SUCCESS;
}
