#include "hccl/collective_task.h"

#include <string.h>

#include "collective/mailbox.h"
#include "device/stream.h"
#include "hccl/types.h"

/* How each payload starts. A graph may replay it after the communicator has gone. */
struct task_head {
    const char *call;
    HcclComm handle;
    struct ism_comm *comm;
};

struct collective_task {
    struct task_head head;
    uint64_t turn;
    struct ism_staged_call call;
    struct ism_part parts[];
};

struct transfer_task {
    struct task_head head;
    size_t count;
    struct ism_letter letters[];
};

static enum ism_status enter(void *payload, struct ism_stream *stream)
{
    (void)stream;
    struct task_head *head = payload;
    if (ism_comm_find(head->call, head->handle, &head->comm) != HCCL_SUCCESS)
        return ISM_ERR_INVALID;
    head->comm->open_tasks++;
    return ISM_OK;
}

static enum ism_status enter_in_turn(void *payload, struct ism_stream *stream)
{
    struct collective_task *task = payload;
    const enum ism_status status = enter(payload, stream);
    if (status == ISM_OK)
        task->turn = task->head.comm->collectives_queued++;
    return status;
}

static void note_failure(struct ism_comm *comm, enum ism_status status)
{
    if (status != ISM_OK)
        atomic_compare_exchange_strong(&comm->failure, &(enum ism_status){ISM_OK}, status);
}

/* The lock keeps the communicator until the signal is out. */
static enum ism_status leave(struct ism_comm *comm, enum ism_status status)
{
    note_failure(comm, status);
    pthread_mutex_lock(&comm->lock);
    comm->open_tasks--;
    ism_event_signal_all(&comm->task_ended);
    pthread_mutex_unlock(&comm->lock);
    return status;
}

static void await_count(const char *call, struct ism_comm *comm, const _Atomic uint64_t *count,
                        uint64_t value)
{
    struct ism_wait wait = ism_wait_begin(&comm->job.waits, call, ISM_NO_PEER);
    wait.event = &comm->task_ended;
    wait.ignores_cancel = wait.sleeps_at_once = true;
    while (*count != value)
        ism_wait_pause(&wait);
    ism_wait_end(&wait);
}

void ism_hccl_collectives_finish(const char *call, struct ism_comm *comm)
{
    await_count(call, comm, &comm->open_tasks, 0);
    pthread_mutex_lock(&comm->lock);
    pthread_mutex_unlock(&comm->lock);
    ism_mailbox_close(ism_staging_mailbox(comm->staging));
}

static enum ism_status run_collective(void *payload)
{
    struct collective_task *task = payload;
    struct ism_comm *comm = task->head.comm;
    task->call.dests = task->parts;
    task->call.sources = task->parts + task->call.n_dests;
    await_count(task->call.name, comm, &comm->collectives_done, task->turn);
    const enum ism_status status = ism_staged_run(comm->staging, &task->call);
    comm->collectives_done++;
    return leave(comm, status);
}

static enum ism_status report(void *payload)
{
    return *(const enum ism_status *)payload;
}

/* The stream reports a failure, whichever thread has met it. */
static HcclResult run_here(struct ism_comm *comm, const struct ism_staged_call *call,
                           struct ism_stream *stream)
{
    const enum ism_status status = ism_staged_run(comm->staging, call);
    comm->collectives_done++;
    ism_event_signal_all(&comm->task_ended);
    if (status == ISM_OK)
        return HCCL_SUCCESS;
    note_failure(comm, status);
    enum ism_status *task = ism_task_create(report, sizeof *task);
    if (task == NULL)
        return ism_hccl_result(status);
    *task = status;
    ism_stream_submit(stream, task);
    return HCCL_SUCCESS;
}

/* Waking the stream's thread takes longer than most collectives do. The caller may do the work
 * instead if nothing comes before it, and no other rank can keep it waiting. */
static bool take_turn_here(struct ism_comm *comm, const struct ism_staged_call *call,
                           const struct ism_stream *stream)
{
    uint64_t turn = comm->collectives_done;
    return ism_stream_is_idle(stream) && comm->collectives_queued == turn &&
           ism_staging_all_ready(comm->staging, call) &&
           atomic_compare_exchange_strong(&comm->collectives_queued, &turn, turn + 1);
}

HcclResult ism_hccl_queue_collective(HcclComm handle, struct ism_comm *comm,
                                     const struct ism_staged_call *call, aclrtStream stream)
{
    struct ism_stream *found;
    const enum ism_status status = ism_stream_find(call->name, stream, &found);
    if (status != ISM_OK)
        return ism_hccl_result(status);
    if (take_turn_here(comm, call, found))
        return run_here(comm, call, found);
    const size_t size = (call->n_dests + call->n_sources) * sizeof *call->dests;
    struct collective_task *task = ism_task_create(run_collective, sizeof *task + size);
    if (task == NULL)
        return HCCL_E_MEMORY;
    *task = (struct collective_task){.head = {call->name, handle, NULL}, .call = *call};
    memcpy(task->parts, call->dests, size);
    ism_task_on_queue(task, enter_in_turn);
    ism_stream_submit(found, task);
    return HCCL_SUCCESS;
}

static enum ism_status run_transfers(void *payload)
{
    struct transfer_task *task = payload;
    struct ism_mailbox *mailbox = ism_staging_mailbox(task->head.comm->staging);
    enum ism_status status = ISM_OK;
    size_t posted = 0;
    while (posted < task->count &&
           (status = ism_mailbox_post(mailbox, &task->letters[posted])) == ISM_OK)
        posted++;
    /* A message of the wrong size leaves the others on their way. */
    for (size_t i = 0; i < posted && (status == ISM_OK || status == ISM_ERR_MISMATCH); i++) {
        const enum ism_status awaited = ism_mailbox_await(mailbox, &task->letters[i]);
        status = awaited != ISM_OK ? awaited : status;
    }
    return leave(task->head.comm, status);
}

static HcclResult address_letter(const char *call, const struct ism_comm *comm,
                                 const HcclSendRecvItem *item, struct ism_letter *letter)
{
    if (item->sendRecvType != HCCL_SEND && item->sendRecvType != HCCL_RECV)
        return ism_error(HCCL_E_PARA,
                         "%s: an item's sendRecvType is %d; pass HCCL_SEND or HCCL_RECV", call,
                         (int)item->sendRecvType);
    struct ism_part part = {0};
    HcclResult result = ism_comm_check_rank(call, comm, "remote rank", item->remoteRank);
    if (result == HCCL_SUCCESS)
        result = ism_hccl_part(call, "buf", item->buf, 0, item->count, item->dataType, &part);
    *letter = (struct ism_letter){.call = call,
                                  .data = part.data,
                                  .size = part.size,
                                  .pe = (int)item->remoteRank,
                                  .sends = item->sendRecvType == HCCL_SEND};
    return result;
}

static HcclResult queue_transfers(const char *call, const HcclSendRecvItem *items, size_t count,
                                  HcclComm handle, aclrtStream stream)
{
    struct ism_comm *comm;
    struct ism_stream *found;
    HcclResult result = ism_comm_find(call, handle, &comm);
    if (result == HCCL_SUCCESS)
        result = ism_hccl_result(ism_stream_find(call, stream, &found));
    if (result != HCCL_SUCCESS)
        return result;
    struct transfer_task *task =
        ism_task_create(run_transfers, sizeof *task + count * sizeof *task->letters);
    if (task == NULL)
        return HCCL_E_MEMORY;
    *task = (struct transfer_task){.head = {call, handle, NULL}, .count = count};
    for (size_t i = 0; i < count && result == HCCL_SUCCESS; i++)
        result = address_letter(call, comm, &items[i], &task->letters[i]);
    if (result != HCCL_SUCCESS) {
        ism_task_discard(task);
        return result;
    }
    ism_task_on_queue(task, enter);
    ism_stream_submit(found, task);
    return HCCL_SUCCESS;
}

HcclResult HcclSend(const void *buf, uint64_t count, HcclDataType type, uint32_t rank,
                    HcclComm comm, aclrtStream stream)
{
    const HcclSendRecvItem item = {HCCL_SEND, (void *)buf, count, type, rank};
    return queue_transfers(__func__, &item, 1, comm, stream);
}

HcclResult HcclRecv(void *buf, uint64_t count, HcclDataType type, uint32_t rank, HcclComm comm,
                    aclrtStream stream)
{
    const HcclSendRecvItem item = {HCCL_RECV, buf, count, type, rank};
    return queue_transfers(__func__, &item, 1, comm, stream);
}

HcclResult HcclBatchSendRecv(const HcclSendRecvItem *items, uint32_t n_items, HcclComm comm,
                             aclrtStream stream)
{
    if (items == NULL && n_items != 0)
        return ism_hccl_refuse_null(__func__, "the array of items");
    return queue_transfers(__func__, items, n_items, comm, stream);
}

HcclResult HcclGetCommAsyncError(HcclComm comm, HcclResult *error)
{
    if (error == NULL)
        return ism_hccl_refuse_null(__func__, "the place for the result");
    struct ism_comm *found;
    const HcclResult result = ism_comm_find(__func__, comm, &found);
    if (result == HCCL_SUCCESS)
        *error = ism_hccl_result(found->failure);
    return result;
}
