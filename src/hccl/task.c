#include "hccl/task.h"

#include "core/trace.h"
#include "hccl/reduce.h"

static void explain(const void *subject, struct ism_text *text)
{
    const struct ism_hccl_task *task = subject;
    ism_text_add(text, "for a record on notify %u", task->index);
}

static enum ism_status await_record(const struct ism_hccl_task *task, int peer)
{
    if (ism_notify_take(task->notify))
        return ISM_OK;
    const char *call = task->operation.call.name;
    struct ism_wait wait = ism_wait_begin(&task->comm->job.waits, call, peer);
    wait.event = &task->notify->event;
    wait.deadline = ism_deadline(ism_now(), task->seconds * ISM_SECOND);
    wait.explain = explain;
    wait.subject = task;
    while (!ism_notify_take(task->notify) && ism_wait_pause(&wait)) {
    }
    const enum ism_status status = ism_wait_end(&wait);
    if (status != ISM_ERR_TIMEOUT)
        return status;
    char buffer[32];
    struct ism_text sender = ism_text_over(buffer, sizeof buffer);
    if (peer != ISM_NO_PEER)
        ism_text_add(&sender, "rank %d", peer);
    else
        ism_text_add(&sender, "another thread");
    return ism_error(ISM_ERR_TIMEOUT,
                     "%s: no record came from %s on notify %u within %u s; match each wait with a "
                     "record, or wait longer",
                     call, buffer, task->index, task->seconds);
}

enum ism_status ism_task_run(const struct ism_hccl_task *task)
{
    struct ism_job *job = &task->comm->job;
    const struct ism_operation *operation = &task->operation;
    if (task->kind == ISM_TASK_OPERATION)
        return ism_execute(job, operation);
    const int peer = task->channel != NULL ? task->channel->peer : ISM_NO_PEER;
    const uint64_t start = ism_trace_begin(job);
    enum ism_status status = ISM_OK;
    if (task->kind == ISM_TASK_WAIT)
        status = await_record(task, peer);
    else if (task->kind == ISM_TASK_LOCAL_RECORD)
        ism_notify_record(task->notify);
    else if (task->kind == ISM_TASK_REDUCTION)
        status = ism_task_reduce(task);
    else if (task->kind == ISM_TASK_LOCAL_COPY)
        ism_move(operation->address, operation->local, operation->strides.size);
    ism_trace_end(job, operation->call.name, start, (struct ism_traffic){.peer = peer});
    return status;
}
