/* The ACL runtime's notifies, and those that CANN SHMEM keeps for a kernel's blocks. */
#include <stdlib.h>

#include "aclshmem/device/shmem_device_block.h"
#include "cann/acl.h"
#include "cann/caller.h"
#include "core/jobs.h"

struct notify {
    atomic_uint holders; /* the handle, and each queued task */
    atomic_bool raised;  /* sequentially consistent: it publishes the recorder's earlier work */
    struct ism_event event;
};

struct notify_task {
    const char *call;
    aclrtNotify handle;
    struct notify *notify; /* once it is queued */
    uint32_t seconds;
};

static const struct ism_handle_kind kind = {.name = "a notify", .maker = "aclrtCreateNotify"};

static aclrtNotify create(void)
{
    struct notify *notify = calloc(1, sizeof *notify);
    if (notify == NULL)
        return (void)ism_memory_error("a notify"), NULL;
    notify->holders = 1;
    const uintptr_t handle = ism_handle_create(&kind, NULL, notify);
    if (handle == 0)
        free(notify);
    return (aclrtNotify)handle;
}

static void release(struct notify *notify)
{
    if (--notify->holders == 0)
        free(notify);
}

aclError aclrtCreateNotify(aclrtNotify *notify, uint64_t flags)
{
    if (notify == NULL)
        return ism_acl_refuse_null(__func__, "notify");
    if (flags > ACL_NOTIFY_DEVICE_USE_ONLY)
        return ism_error(ACL_ERROR_INVALID_PARAM, "%s: flags is %#zx; use ACL_NOTIFY_DEFAULT",
                         __func__, (size_t)flags);
    *notify = create();
    return *notify != NULL ? ACL_SUCCESS : ACL_ERROR_RT_MEMORY_ALLOCATION;
}

aclError aclrtDestroyNotify(aclrtNotify notify)
{
    struct notify *found = ism_acl_find(__func__, &kind, notify);
    if (found == NULL)
        return ACL_ERROR_INVALID_PARAM;
    ism_handle_drop((uintptr_t)notify);
    release(found);
    return ACL_SUCCESS;
}

static void raise_notify(struct notify *notify)
{
    ISM_RACE_RELEASE(notify);
    notify->raised = true;
    ism_event_signal_all(&notify->event);
}

static void explain(const void *subject, struct ism_text *text)
{
    const struct notify_task *task = subject;
    ism_text_add(text, "waiting for a record on notify %p", task->handle);
}

static enum ism_status take_notify(const struct notify_task *task)
{
    struct notify *notify = task->notify;
    struct ism_wait wait = ism_wait_begin(ism_process_waits(), task->call, ISM_NO_PEER);
    wait.event = &notify->event;
    wait.deadline = ism_deadline(ism_now(), task->seconds * ISM_SECOND);
    wait.explain = explain;
    wait.subject = task;
    while (!atomic_exchange(&notify->raised, false) && ism_wait_pause(&wait)) {
    }
    ISM_RACE_ACQUIRE(notify);
    if (ism_wait_end(&wait) == ISM_OK)
        return ISM_OK;
    return ism_error(ISM_ERR_TIMEOUT,
                     "%s: notify %p got no record within %u s; match each wait with a record, or "
                     "wait longer",
                     task->call, task->handle, task->seconds);
}

static enum ism_status run_record(void *payload)
{
    const struct notify_task *task = payload;
    raise_notify(task->notify);
    release(task->notify);
    return ISM_OK;
}

static enum ism_status run_wait(void *payload)
{
    const struct notify_task *task = payload;
    const enum ism_status status = take_notify(task);
    release(task->notify);
    return status;
}

static enum ism_status hold_notify(void *payload, struct ism_stream *stream)
{
    (void)stream;
    struct notify_task *task = payload;
    if ((task->notify = ism_acl_find(task->call, &kind, task->handle)) == NULL)
        return ISM_ERR_INVALID;
    task->notify->holders++;
    return ISM_OK;
}

static aclError queue(ism_task_body *body, struct notify_task contents, aclrtStream stream)
{
    ism_refuse_in_kernel(contents.call);
    if (ism_acl_find(contents.call, &kind, contents.handle) == NULL)
        return ACL_ERROR_INVALID_PARAM;
    struct ism_stream *found;
    const enum ism_status status = ism_stream_find(contents.call, stream, &found);
    if (status != ISM_OK)
        return ism_acl_code(status);
    struct notify_task *task = ism_task_create(body, sizeof *task);
    if (task == NULL)
        return ACL_ERROR_RT_MEMORY_ALLOCATION;
    *task = contents;
    ism_task_on_queue(task, hold_notify);
    ism_stream_submit(found, task);
    return ACL_SUCCESS;
}

aclError aclrtRecordNotify(aclrtNotify notify, aclrtStream stream)
{
    return queue(run_record, (struct notify_task){__func__, .handle = notify}, stream);
}

aclError aclrtWaitAndResetNotify(aclrtNotify notify, aclrtStream stream, uint32_t seconds)
{
    return queue(run_wait, (struct notify_task){__func__, notify, .seconds = seconds}, stream);
}

static void create_block_notifies(aclshmem_host_state_t *state)
{
    for (size_t i = 0; i < ISM_COUNT_OF(state->notify_arr); i++)
        state->notify_arr[i] = create();
}

/* Each instance has its own, so a notify that one left raised misleads no later one. */
aclshmem_host_state_t *isomem_host_state(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    aclshmem_host_state_t *state = &ism_instance_here()->host_state;
    pthread_mutex_lock(&lock);
    if (state->notify_arr[0] == NULL)
        create_block_notifies(state);
    pthread_mutex_unlock(&lock);
    return state;
}

void ism_host_state_clear(aclshmem_host_state_t *state)
{
    for (size_t i = 0; i < ISM_COUNT_OF(state->notify_arr); i++)
        if (ism_handle_find(&kind, (uintptr_t)state->notify_arr[i]) != NULL)
            aclrtDestroyNotify(state->notify_arr[i]);
}

void isomem_notify_block(const char *call)
{
    const struct ism_block *block = ism_require_kernel(call);
    if (block == NULL || block->index >= ACLSHMEM_MAX_AIV_PER_NPU)
        return;
    aclrtNotify handle = isomem_host_state()->notify_arr[block->index];
    const struct ism_caller caller = ism_enter();
    ism_block_await_copies(caller.block);
    ISM_RACE(quiet, caller.job, call, 0, ISM_ALL_PES);
    struct notify *notify = ism_acl_find(call, &kind, handle);
    if (notify != NULL)
        raise_notify(notify);
    ism_leave(caller, ism_site_of(call), notify != NULL ? ISM_OK : ISM_ERR_INVALID);
}
