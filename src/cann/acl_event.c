/* The ACL runtime's events. An event names its latest record. */
#include <stdlib.h>

#include "cann/acl_graph.h"
#include "cann/caller.h"
#include "device/mark.h"

/* At most one of the two is set. */
struct record {
    struct ism_mark *mark;
    struct ism_captured_record captured;
};

struct acl_event {
    struct record record;
    bool starts_complete;
};

static const struct ism_handle_kind kind = {.name = "an event", .maker = "aclrtCreateEvent"};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards every event */

static aclError create(const char *call, aclrtEvent *handle, uint32_t flags, bool starts_complete)
{
    if (handle == NULL)
        return ism_acl_refuse_null(call, "event");
    if ((flags & ~(ACL_EVENT_SYNC | ACL_EVENT_CAPTURE_STREAM_PROGRESS | ACL_EVENT_TIME_LINE)) != 0)
        return ism_error(ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                         "%s: flags is %#x; isomem has only ACL_EVENT_SYNC, _TIME_LINE and "
                         "_CAPTURE_STREAM_PROGRESS",
                         call, flags);
    struct acl_event *event = calloc(1, sizeof *event);
    if (event == NULL)
        return ism_acl_code(ism_memory_error("an event"));
    event->starts_complete = starts_complete;
    *handle = (aclrtEvent)ism_handle_create(&kind, NULL, event);
    if (*handle != NULL)
        return ACL_SUCCESS;
    free(event);
    return ACL_ERROR_RT_MEMORY_ALLOCATION;
}

aclError aclrtCreateEvent(aclrtEvent *event)
{
    return create(__func__, event, 0, false);
}

aclError aclrtCreateEventWithFlag(aclrtEvent *event, uint32_t flags)
{
    return create(__func__, event, flags, false);
}

aclError aclrtCreateEventExWithFlag(aclrtEvent *event, uint32_t flags)
{
    return create(__func__, event, flags, true);
}

aclError aclrtDestroyEvent(aclrtEvent event)
{
    struct acl_event *found = ism_acl_find(__func__, &kind, event);
    if (found == NULL)
        return ACL_ERROR_INVALID_PARAM;
    ism_handle_drop((uintptr_t)event);
    ism_mark_release(found->record.mark);
    free(found);
    return ACL_SUCCESS;
}

static aclError find_both(const char *call, aclrtEvent event_handle, aclrtStream stream_handle,
                          struct acl_event **event, struct ism_stream **stream)
{
    ism_refuse_in_kernel(call);
    *event = ism_acl_find(call, &kind, event_handle);
    return *event == NULL ? ACL_ERROR_INVALID_PARAM
                          : ism_acl_code(ism_stream_find(call, stream_handle, stream));
}

/* Takes over the caller's hold on the mark. */
static void set_record(struct acl_event *event, struct record record)
{
    pthread_mutex_lock(&lock);
    struct ism_mark *previous = event->record.mark;
    event->record = record;
    pthread_mutex_unlock(&lock);
    ism_mark_release(previous);
}

/* The caller releases the mark. */
static struct record hold_record(const struct acl_event *event)
{
    pthread_mutex_lock(&lock);
    const struct record record = event->record;
    ism_mark_hold(record.mark);
    pthread_mutex_unlock(&lock);
    return record;
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream)
{
    struct acl_event *found;
    struct ism_stream *queue;
    const aclError code = find_both(__func__, event, stream, &found, &queue);
    if (code != ACL_SUCCESS)
        return code;
    struct record record = {0};
    ism_capture_record(queue, &record.captured);
    if (record.captured.graph == 0 && (record.mark = ism_mark_queue(queue, false)) == NULL)
        return ACL_ERROR_RT_MEMORY_ALLOCATION;
    set_record(found, record);
    return ACL_SUCCESS;
}

aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream)
{
    struct acl_event *found;
    const aclError code = find_both(__func__, event, stream, &found, &(struct ism_stream *){NULL});
    if (code == ACL_SUCCESS)
        set_record(found, (struct record){0});
    return code;
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event)
{
    struct acl_event *found;
    struct ism_stream *queue;
    aclError code = find_both(__func__, event, stream, &found, &queue);
    if (code != ACL_SUCCESS)
        return code;
    const struct record record = hold_record(found);
    if (record.captured.graph != 0)
        code = ism_capture_wait(__func__, stream, queue, record.captured);
    else if (record.mark != NULL && ism_stream_is_capturing(queue))
        code = ism_error(ACL_ERROR_RT_CAPTURE_DEPENDENCY,
                         "%s: the stream is being captured, but the event was recorded outside "
                         "the capture; wait for it before aclmdlRICaptureBegin",
                         __func__);
    else if (record.mark != NULL)
        code = ism_acl_code(ism_mark_queue_wait(__func__, record.mark, queue));
    ism_mark_release(record.mark);
    return code;
}

/* For the host's questions. The caller releases *mark, which is NULL if there is no record. */
static aclError hold_mark(const char *call, aclrtEvent handle, struct ism_mark **mark,
                          bool *starts_complete)
{
    *mark = NULL;
    const struct acl_event *event = ism_acl_find(call, &kind, handle);
    if (event == NULL)
        return ACL_ERROR_INVALID_PARAM;
    const struct record record = hold_record(event);
    *mark = record.mark;
    *starts_complete = event->starts_complete;
    if (record.captured.graph == 0)
        return ACL_SUCCESS;
    return ism_error(ACL_ERROR_RT_EVENT_CAPTURED,
                     "%s: the event's last record is part of a graph; record it again, after "
                     "aclmdlRIExecuteAsync",
                     call);
}

static aclError synchronize(const char *call, aclrtEvent event, uint64_t deadline)
{
    if (!ism_may_await_streams(call))
        return ACL_ERROR_INVALID_PARAM;
    struct ism_mark *mark;
    aclError code = hold_mark(call, event, &mark, &(bool){false});
    if (mark != NULL)
        code = ism_mark_await(call, mark, deadline) ? ism_acl_outcome(mark->failure)
                                                    : ACL_ERROR_RT_EVENT_SYNC_TIMEOUT;
    ism_mark_release(mark);
    return code;
}

aclError aclrtSynchronizeEvent(aclrtEvent event)
{
    return synchronize(__func__, event, 0);
}

aclError aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t milliseconds)
{
    uint64_t deadline;
    return ism_acl_deadline(__func__, milliseconds, &deadline)
               ? synchronize(__func__, event, deadline)
               : ACL_ERROR_INVALID_PARAM;
}

aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus *status)
{
    if (status == NULL)
        return ism_acl_refuse_null(__func__, "status");
    struct ism_mark *mark;
    bool complete = false;
    const aclError code = hold_mark(__func__, event, &mark, &complete);
    if (mark != NULL)
        complete = ism_mark_query(__func__, mark);
    if (code == ACL_SUCCESS)
        *status =
            complete ? ACL_EVENT_RECORDED_STATUS_COMPLETE : ACL_EVENT_RECORDED_STATUS_NOT_READY;
    ism_mark_release(mark);
    return code;
}

static aclError time_of(const char *call, const char *role, aclrtEvent event, uint64_t *time)
{
    struct ism_mark *mark;
    aclError code = hold_mark(call, event, &mark, &(bool){false});
    if (code != ACL_SUCCESS)
        return code;
    if (mark == NULL)
        code = ism_error(ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID,
                         "%s: the %s event has no record; call aclrtRecordEvent first", call, role);
    else if (!mark->reached)
        code = ism_error(ACL_ERROR_RT_EVENT_NOT_COMPLETE,
                         "%s: the %s event is not complete; synchronise it first", call, role);
    else
        *time = mark->time;
    ism_mark_release(mark);
    return code;
}

aclError aclrtEventElapsedTime(float *milliseconds, aclrtEvent start, aclrtEvent end)
{
    if (milliseconds == NULL)
        return ism_acl_refuse_null(__func__, "the place for the time");
    uint64_t from = 0;
    uint64_t to = 0;
    aclError code = time_of(__func__, "start", start, &from);
    if (code == ACL_SUCCESS)
        code = time_of(__func__, "end", end, &to);
    if (code == ACL_SUCCESS)
        *milliseconds = (float)((double)(int64_t)(to - from) / (double)ISM_MILLISECOND);
    return code;
}
