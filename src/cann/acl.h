/* Shared by the parts of the ACL runtime. */
#ifndef ISM_CANN_ACL_H
#define ISM_CANN_ACL_H

#include "aclshmem/acl/acl.h"
#include "base/clock.h"
#include "base/handle.h"
#include "base/log.h"

static inline aclError ism_acl_code(enum ism_status status)
{
    return status == ISM_OK            ? ACL_SUCCESS
           : status == ISM_ERR_INVALID ? ACL_ERROR_INVALID_PARAM
                                       : ACL_ERROR_RT_MEMORY_ALLOCATION;
}

static inline aclError ism_acl_refuse_null(const char *call, const char *argument)
{
    ism_log(ISM_LOG_ERROR, "%s: %s is NULL; pass a valid pointer", call, argument);
    return ACL_ERROR_INVALID_PARAM;
}

/* What a synchronisation returns for the failure of queued work. */
static inline aclError ism_acl_outcome(enum ism_status failure)
{
    return failure == ISM_OK ? ACL_SUCCESS : ACL_ERROR_RT_AICORE_EXCEPTION;
}

/* From a time-out in milliseconds, or -1 for none. False after a message. */
static inline bool ism_acl_deadline(const char *call, int32_t milliseconds, uint64_t *deadline)
{
    *deadline = milliseconds < 0 ? 0 : ism_now() + (uint64_t)milliseconds * ISM_MILLISECOND;
    return milliseconds >= -1 ||
           ism_error(false, "%s: the time-out is %d; use milliseconds, or -1 for none", call,
                     milliseconds);
}

/* The object behind a program's handle; NULL after a message. */
static inline void *ism_acl_find(const char *call, const struct ism_handle_kind *kind,
                                 const void *handle)
{
    const struct ism_handle_slot *slot = ism_handle_find(kind, (uintptr_t)handle);
    if (slot != NULL)
        return slot->object;
    return ism_error(NULL, "%s: %p is not %s, or has been destroyed; pass one from %s", call,
                     handle, kind->name, kind->maker);
}

#endif
