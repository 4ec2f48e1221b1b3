/* The ACL runtime's streams. */
#include "cann/acl.h"
#include "cann/acl_graph.h"
#include "cann/caller.h"

static aclError create(const char *call, aclrtStream *stream)
{
    if (stream == NULL)
        return ism_acl_refuse_null(call, "stream");
    struct ism_stream *created;
    const enum ism_status status = ism_stream_create(&created);
    if (status == ISM_OK)
        *stream = ism_stream_handle(created);
    return ism_acl_code(status);
}

aclError aclrtCreateStream(aclrtStream *stream)
{
    return create(__func__, stream);
}

aclError aclrtCreateStreamWithConfig(aclrtStream *stream, uint32_t priority, uint32_t flags)
{
    (void)priority;
    if ((flags & ~(ACL_STREAM_FAST_LAUNCH | ACL_STREAM_FAST_SYNC)) != 0)
        return ism_error(ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                         "%s: flags is %#x; isomem has only ACL_STREAM_FAST_LAUNCH and _FAST_SYNC",
                         __func__, flags);
    return create(__func__, stream);
}

aclError aclrtDestroyStream(aclrtStream stream)
{
    if (!ism_may_await_streams(__func__))
        return ACL_ERROR_INVALID_PARAM;
    if (stream == NULL)
        return ism_acl_refuse_null(__func__, "stream");
    struct ism_stream *found;
    const aclError code = ism_find_uncaptured_stream(__func__, stream, &found);
    if (code == ACL_SUCCESS)
        ism_stream_destroy(__func__, found);
    return code;
}

aclError aclrtStreamQuery(aclrtStream stream, aclrtStreamStatus *status)
{
    if (status == NULL)
        return ism_acl_refuse_null(__func__, "status");
    struct ism_stream *found;
    const aclError code = ism_find_uncaptured_stream(__func__, stream, &found);
    if (code == ACL_SUCCESS)
        *status = ism_stream_query(__func__, found) ? ACL_STREAM_STATUS_COMPLETE
                                                    : ACL_STREAM_STATUS_NOT_READY;
    return code;
}

struct host_function {
    aclrtHostFunc function;
    void *argument;
};

static enum ism_status call_host_function(void *payload)
{
    const struct host_function *task = payload;
    task->function(task->argument);
    return ISM_OK;
}

aclError aclrtLaunchHostFunc(aclrtStream stream, aclrtHostFunc function, void *argument)
{
    if (function == NULL)
        return ism_acl_refuse_null(__func__, "the function");
    struct ism_stream *found;
    const enum ism_status status = ism_stream_find(__func__, stream, &found);
    if (status != ISM_OK)
        return ism_acl_code(status);
    struct host_function *task = ism_task_create(call_host_function, sizeof *task);
    if (task == NULL)
        return ACL_ERROR_RT_MEMORY_ALLOCATION;
    *task = (struct host_function){function, argument};
    ism_stream_submit(found, task);
    return ACL_SUCCESS;
}

static aclError synchronize(const char *call, aclrtStream handle, uint64_t deadline)
{
    if (!ism_may_await_streams(call))
        return ACL_ERROR_INVALID_PARAM;
    struct ism_stream *stream;
    const aclError code = ism_find_uncaptured_stream(call, handle, &stream);
    if (code != ACL_SUCCESS)
        return code;
    enum ism_status failure;
    return ism_stream_synchronize(call, stream, deadline, &failure) == ISM_OK
               ? ism_acl_outcome(failure)
               : ACL_ERROR_RT_STREAM_SYNC_TIMEOUT;
}

aclError aclrtSynchronizeStream(aclrtStream stream)
{
    return synchronize(__func__, stream, 0);
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t milliseconds)
{
    uint64_t deadline;
    return ism_acl_deadline(__func__, milliseconds, &deadline)
               ? synchronize(__func__, stream, deadline)
               : ACL_ERROR_INVALID_PARAM;
}

aclError aclrtSynchronizeDevice(void)
{
    if (!ism_may_await_streams(__func__))
        return ACL_ERROR_INVALID_PARAM;
    return ism_acl_outcome(ism_stream_synchronize_all(__func__));
}
