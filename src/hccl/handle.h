/* HCCL's kinds of handle. A communicator owns all of its own, and a forked child has none. */
#ifndef ISM_HCCL_HANDLE_H
#define ISM_HCCL_HANDLE_H

#include "base/handle.h"
#include "hccl/result.h"

struct ism_comm;

enum ism_hccl_kind {
    ISM_HCCL_COMM,
    ISM_HCCL_CHANNEL,
    ISM_HCCL_THREAD,
    ISM_HCCL_MEMORY
};

enum ism_status ism_hccl_handle_create(const struct ism_comm *owner, enum ism_hccl_kind kind,
                                       const void *object, uint64_t *handle);

/* Unless `owner` is NULL, the object must belong to it. Takes no lock. */
HcclResult ism_hccl_handle_find(const char *call, const struct ism_comm *owner,
                                enum ism_hccl_kind kind, uint64_t handle, void **object);

#endif
