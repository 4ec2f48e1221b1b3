/* The ACL runtime's streams. */
#include "cann/acl.h"
#include "cann/caller.h"

aclError aclrtCreateStream(aclrtStream *stream)
{
    if (stream == NULL)
        return ism_acl_refuse_null(__func__, "stream");
    struct ism_stream *created;
    const enum ism_status status = ism_stream_create(&created);
    if (status == ISM_OK)
        *stream = ism_stream_handle(created);
    return ism_acl_code(status);
}

aclError aclrtDestroyStream(aclrtStream stream)
{
    if (!ism_may_await_streams(__func__))
        return ACL_ERROR_INVALID_PARAM;
    if (stream == NULL)
        return ism_acl_refuse_null(__func__, "stream");
    struct ism_stream *found;
    const enum ism_status status = ism_stream_find(__func__, stream, &found);
    if (status == ISM_OK)
        ism_stream_destroy(__func__, found);
    return ism_acl_code(status);
}

static aclError outcome(enum ism_status failure)
{
    return failure == ISM_OK ? ACL_SUCCESS : ACL_ERROR_RT_AICORE_EXCEPTION;
}

static aclError synchronize(const char *call, aclrtStream handle, uint64_t deadline)
{
    if (!ism_may_await_streams(call))
        return ACL_ERROR_INVALID_PARAM;
    struct ism_stream *stream;
    const enum ism_status status = ism_stream_find(call, handle, &stream);
    if (status != ISM_OK)
        return ism_acl_code(status);
    enum ism_status failure;
    return ism_stream_synchronize(call, stream, deadline, &failure) == ISM_OK
               ? outcome(failure)
               : ACL_ERROR_RT_STREAM_SYNC_TIMEOUT;
}

aclError aclrtSynchronizeStream(aclrtStream stream)
{
    return synchronize(__func__, stream, 0);
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t milliseconds)
{
    if (milliseconds < -1)
        return ism_error(ACL_ERROR_INVALID_PARAM,
                         "%s: the time-out is %d; use milliseconds, or -1 for none", __func__,
                         milliseconds);
    return synchronize(__func__, stream,
                       milliseconds < 0 ? 0 : ism_now() + (uint64_t)milliseconds * ISM_MILLISECOND);
}

aclError aclrtSynchronizeDevice(void)
{
    if (!ism_may_await_streams(__func__))
        return ACL_ERROR_INVALID_PARAM;
    return outcome(ism_stream_synchronize_all(__func__));
}
