/* The ACL runtime's start and end, and its devices. */
#include "base/machine.h"
#include "cann/acl.h"
#include "cann/caller.h"
#include "device/chip.h"

static atomic_bool initialized;
static const struct ism_handle_kind context_kind = {.name = "a context",
                                                    .maker = "aclrtCreateContext"};
static _Thread_local aclrtContext created_context; /* if that, not its device's own, is current */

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

static void choose(int32_t device, aclrtContext context)
{
    ism_device_choose(device);
    created_context = context;
}

aclError aclrtSetDevice(int32_t device)
{
    const aclError code = check_device(__func__, device);
    if (code == ACL_SUCCESS)
        choose(device, NULL);
    return code;
}

aclError aclrtResetDevice(int32_t device)
{
    if (!ism_may_await_streams(__func__))
        return ACL_ERROR_INVALID_PARAM;
    const aclError code = check_device(__func__, device);
    if (code == ACL_SUCCESS)
        ism_stream_drain_default(__func__, device);
    return code;
}

aclError aclrtGetDevice(int32_t *device)
{
    if (device == NULL)
        return ism_acl_refuse_null(__func__, "device");
    *device = ism_device_current();
    return ACL_SUCCESS;
}

aclError aclrtGetDeviceCount(uint32_t *count)
{
    if (count == NULL)
        return ism_acl_refuse_null(__func__, "count");
    struct ism_settings settings;
    const enum ism_status status = ism_settings_read(&settings);
    if (status == ISM_OK)
        *count = (uint32_t)settings.device_count;
    return ism_acl_code(status);
}

/* A device's own context is the complement of its number, which no handle can be. A created one
 * is a handle to that. */
static aclrtContext context_of(int32_t device)
{
    return (aclrtContext) ~(uintptr_t)device;
}

aclError aclrtCreateContext(aclrtContext *context, int32_t device)
{
    if (context == NULL)
        return ism_acl_refuse_null(__func__, "context");
    const aclError code = check_device(__func__, device);
    if (code != ACL_SUCCESS)
        return code;
    const uintptr_t handle = ism_handle_create(&context_kind, NULL, context_of(device));
    if (handle == 0)
        return ACL_ERROR_RT_MEMORY_ALLOCATION;
    *context = (aclrtContext)handle;
    choose(device, *context);
    return ACL_SUCCESS;
}

aclError aclrtDestroyContext(aclrtContext context)
{
    if (ism_acl_find(__func__, &context_kind, context) == NULL)
        return ACL_ERROR_INVALID_PARAM;
    ism_handle_drop((uintptr_t)context);
    if (context == created_context)
        created_context = NULL;
    return ACL_SUCCESS;
}

aclError aclrtSetCurrentContext(aclrtContext context)
{
    aclrtContext own =
        ~(uintptr_t)context <= INT32_MAX ? context : ism_acl_find(__func__, &context_kind, context);
    if (own == NULL)
        return ACL_ERROR_INVALID_PARAM;
    choose((int32_t) ~(uintptr_t)own, own != context ? context : NULL);
    return ACL_SUCCESS;
}

aclError aclrtGetCurrentContext(aclrtContext *context)
{
    if (context == NULL)
        return ism_acl_refuse_null(__func__, "context");
    *context = created_context != NULL ? created_context : context_of(ism_device_current());
    return ACL_SUCCESS;
}

aclError aclrtGetRunMode(aclrtRunMode *mode)
{
    if (mode == NULL)
        return ism_acl_refuse_null(__func__, "mode");
    *mode = ACL_HOST;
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
    static const char *const names[] = {[ISM_CHIP_ANY] = "isomem-cpu",
                                        [ISM_CHIP_A2] = "isomem-cpu-as-Ascend910B",
                                        [ISM_CHIP_A3] = "isomem-cpu-as-Ascend910_93",
                                        [ISM_CHIP_950] = "isomem-cpu-as-Ascend950"};
    return names[ism_chosen_chip()];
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
