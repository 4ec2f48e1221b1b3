/* One checked piece of a thread's work. */
#ifndef ISM_HCCL_TASK_H
#define ISM_HCCL_TASK_H

#include "base/reduce.h"
#include "hccl/channel.h"

enum ism_hccl_task_kind {
    ISM_TASK_OPERATION, /* a transfer or a record on a channel */
    ISM_TASK_WAIT,
    ISM_TASK_LOCAL_RECORD,
    ISM_TASK_LOCAL_COPY,
    ISM_TASK_REDUCTION, /* on a channel, or as a local copy */
    ISM_TASK_FENCE      /* does nothing, but nothing overtakes it */
};

struct ism_hccl_task {
    enum ism_hccl_task_kind kind;
    struct ism_comm *comm;
    struct ism_hccl_channel *channel; /* NULL for copies, and notifies between threads */
    struct ism_operation operation;   /* always has the call's name; a copy goes to its `address` */
    struct ism_notify *notify;        /* of a wait or a local record */
    uint32_t index;                   /* of that notify */
    uint32_t seconds;
    ism_reduce_kernel *reduce;
    size_t width; /* of the elements that it reduces */
};

/* Whether it may still be on its way after it has run, until a quiet. */
static inline bool ism_task_lingers(const struct ism_hccl_task *task)
{
    return task->kind == ISM_TASK_OPERATION && ism_channel_takes_network(task->channel) &&
           (task->operation.kind != ISM_GET || task->operation.call.nonblocking);
}

enum ism_status ism_task_run(const struct ism_hccl_task *task);

#endif
