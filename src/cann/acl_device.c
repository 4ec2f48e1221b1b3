/* The ACL runtime's start and end, and its devices. */
#include "base/machine.h"
#include "cann/acl.h"
#include "cann/caller.h"

static atomic_bool initialized;
static atomic_int chosen_device;

aclError aclInit(const char *config_path)
{
    (void)config_path;
    if (atomic_exchange(&initialized, true))
        return ism_error(ACL_ERROR_REPEAT_INITIALIZE,
                         "%s: the runtime is initialized already; call it once before aclFinalize",
                         __func__);
    return ACL_SUCCESS;
}

aclError aclFinalize(void)
{
    if (!ism_may_await_streams(__func__))
        return ACL_ERROR_INVALID_PARAM;
    ism_stream_end_default(__func__);
    initialized = false;
    return ACL_SUCCESS;
}

static aclError check_device(const char *call, int32_t device)
{
    if (device >= 0)
        return ACL_SUCCESS;
    return ism_error(ACL_ERROR_RT_INVALID_DEVICEID, "%s: there is no device %d; use 0 or more",
                     call, device);
}

aclError aclrtSetDevice(int32_t device)
{
    const aclError code = check_device(__func__, device);
    if (code == ACL_SUCCESS)
        chosen_device = device;
    return code;
}

aclError aclrtResetDevice(int32_t device)
{
    if (!ism_may_await_streams(__func__))
        return ACL_ERROR_INVALID_PARAM;
    const aclError code = check_device(__func__, device);
    if (code == ACL_SUCCESS)
        ism_stream_end_default(__func__);
    return code;
}

aclError aclrtGetDevice(int32_t *device)
{
    if (device == NULL)
        return ism_acl_refuse_null(__func__, "device");
    *device = chosen_device;
    return ACL_SUCCESS;
}

aclError aclrtDeviceEnablePeerAccess(int32_t device, uint32_t flags)
{
    if (flags != 0)
        return ism_error(ACL_ERROR_INVALID_PARAM, "%s: flags is %u; pass 0", __func__, flags);
    return check_device(__func__, device);
}

const char *aclrtGetSocName(void)
{
    return "isomem-cpu";
}

aclError aclrtGetMemInfo(aclrtMemAttr attribute, size_t *free_bytes, size_t *total_bytes)
{
    (void)attribute;
    if (free_bytes == NULL || total_bytes == NULL)
        return ism_acl_refuse_null(__func__, "a result");
    *total_bytes = ism_memory_installed();
    *free_bytes = ism_min(ism_memory_room().bytes, *total_bytes);
    return ACL_SUCCESS;
}
