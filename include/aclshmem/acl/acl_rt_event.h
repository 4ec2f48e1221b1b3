/* Events and notifies, which order streams against each other. A part of acl/acl_rt.h. */
#ifndef ISOMEM_ACL_RT_EVENT_H
#define ISOMEM_ACL_RT_EVENT_H

#include "acl/acl_base.h"

/* Every event can do what these flags ask for. Others, such as ACL_EVENT_IPC, are not supported. */
#define ACL_EVENT_SYNC 0x1U
#define ACL_EVENT_CAPTURE_STREAM_PROGRESS 0x2U
#define ACL_EVENT_TIME_LINE 0x8U

#define ACL_NOTIFY_DEFAULT 0U
#define ACL_NOTIFY_DEVICE_USE_ONLY 1U

typedef enum aclrtEventRecordedStatus {
    ACL_EVENT_RECORDED_STATUS_NOT_READY,
    ACL_EVENT_RECORDED_STATUS_COMPLETE
} aclrtEventRecordedStatus;

ISOMEM_API_BEGIN

/* Destroying an event waits for nothing, and what is queued for it still holds. */
aclError aclrtCreateEvent(aclrtEvent *event);
aclError aclrtCreateEventWithFlag(aclrtEvent *event, uint32_t flags);
aclError aclrtCreateEventExWithFlag(aclrtEvent *event, uint32_t flags);
aclError aclrtDestroyEvent(aclrtEvent event);

/* From a record on, the event stands for the work that the stream has by then. A reset makes it
 * stand for none. Neither changes what earlier calls wait for. */
aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream);
aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream);

/* The stream's later work waits for that of the event. */
aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event);

/* The caller waits. They give ACL_ERROR_RT_AICORE_EXCEPTION if a part of that work failed, which
 * the stream's synchronisation still reports too. A time-out of -1 is none. */
aclError aclrtSynchronizeEvent(aclrtEvent event);
aclError aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t milliseconds);

/* Without a record, only an event from aclrtCreateEventExWithFlag is complete. */
aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus *status);

/* The time between two events that are complete. */
aclError aclrtEventElapsedTime(float *milliseconds, aclrtEvent start, aclrtEvent end);

/* A notify is one bit. In the stream's order, a record raises it, and a wait blocks the stream
 * until it is up and then clears it. So a wait may be queued before its record. A time-out of 0 is
 * none; after one, the stream goes on and its synchronisation fails. */
aclError aclrtCreateNotify(aclrtNotify *notify, uint64_t flags);
aclError aclrtDestroyNotify(aclrtNotify notify);
aclError aclrtRecordNotify(aclrtNotify notify, aclrtStream stream);
aclError aclrtWaitAndResetNotify(aclrtNotify notify, aclrtStream stream, uint32_t seconds);

ISOMEM_API_END

#endif
