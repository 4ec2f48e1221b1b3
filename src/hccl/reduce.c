/* On an NPU the memory system reduces, so several ranks may reduce into one buffer at once. Here
 * the caller does, under a lock in the heap of the rank that owns dst. That rank's address space is
 * cut into windows, which share the locks in turn, so large reductions run side by side. */
#include "hccl/reduce.h"

#include <stdlib.h>

#include "hccl/types.h"

enum {
    WINDOW = 256 * 1024
};

HcclResult ism_task_make_reduction(struct ism_hccl_task *task, const void *dst, const void *src,
                                   HcommDataType type, HcommReduceOp op)
{
    const char *call = task->operation.call.name;
    enum ism_type own_type;
    enum ism_reduce_op own_op;
    const HcclResult result =
        ism_hccl_reduction(call, (HcclDataType)type, (HcclReduceOp)op, &own_type, &own_op);
    if (result != HCCL_SUCCESS)
        return result;
    task->kind = ISM_TASK_REDUCTION;
    task->reduce = ism_reduce_kernel_for(own_type, own_op);
    task->width = ism_type_size(own_type);
    task->operation.strides.size = ism_bytes(task->operation.strides.size, task->width);
    if (((uintptr_t)dst | (uintptr_t)src) % task->width == 0)
        return HCCL_SUCCESS;
    return ism_error(HCCL_E_PARA,
                     "%s: dst (%p) or src (%p) is misaligned; elements of %zu bytes must lie at a "
                     "multiple of that",
                     call, dst, src, task->width);
}

static enum ism_status update_lock(struct ism_job *job, struct ism_call call, const char *dst,
                                   enum ism_atomic_op op, uint64_t value, uint64_t *old)
{
    const struct ism_atomic atomic = {.op = op, .width = sizeof value, .operand = value};
    const size_t offset = ism_reduce_lock_offset((uintptr_t)dst / WINDOW % ISM_HCCL_REDUCE_LOCKS);
    return ism_execute(job,
                       &(struct ism_operation){.kind = ISM_UPDATE,
                                               .fenced = true,
                                               .call = call,
                                               .local = (char *)old,
                                               .variable = ism_place_at(ISM_REGION_HEAP, offset),
                                               .atomic = &atomic});
}

static void explain(const void *subject, struct ism_text *text)
{
    (void)subject;
    ism_text_add(text, "behind another reduction into that rank's memory");
}

/* `dst` is an address of call.pe. The swap acquires, and pairs with the release in unlock. */
static enum ism_status lock(struct ism_job *job, struct ism_call call, const char *dst)
{
    struct ism_wait wait = ism_wait_begin(&job->waits, call.name, call.pe);
    wait.explain = explain;
    uint64_t was_taken;
    enum ism_status status;
    while ((status = update_lock(job, call, dst, ISM_ATOMIC_SWAP, 1, &was_taken)) == ISM_OK &&
           was_taken && ism_wait_pause(&wait)) {
    }
    const enum ism_status waited = ism_wait_end(&wait);
    return status != ISM_OK ? status : waited;
}

/* It fetches, and so returns only when it and the write before it have landed. */
static enum ism_status unlock(struct ism_job *job, struct ism_call call, const char *dst)
{
    return update_lock(job, call, dst, ISM_ATOMIC_SWAP, 0, &(uint64_t){0});
}

/* Where loads and stores reach the operation's far side; NULL if they cannot. */
static char *far_pointer(const struct ism_hccl_task *task)
{
    const struct ism_job *job = &task->comm->job;
    const struct ism_operation *operation = &task->operation;
    if (task->channel == NULL)
        return operation->address;
    if (ism_choose_route(job, operation->call, operation->place.region) != ISM_ROUTE_MAPPED)
        return NULL;
    return operation->place.region < ISM_REGION_COUNT
               ? ism_place_pointer(job, operation->place, operation->call.pe)
               : operation->address;
}

/* Between a part of the far side and `copy`. */
static enum ism_status move(const struct ism_hccl_task *task, enum ism_operation_kind kind,
                            struct ism_range part, const char *copy)
{
    const struct ism_operation *whole = &task->operation;
    struct ism_operation operation = ism_transfer_of(
        kind, whole->call, ism_place_plus(whole->place, part.offset), copy, part.size);
    operation.address = whole->address + part.offset;
    return ism_execute(&task->comm->job, &operation);
}

/* `far` holds that part of the far side, or is to hold a copy of it. */
static enum ism_status reduce_part(const struct ism_hccl_task *task, struct ism_range part,
                                   char *far, bool is_copy)
{
    struct ism_job *job = &task->comm->job;
    const struct ism_operation *operation = &task->operation;
    const bool writes = operation->kind == ISM_PUT;
    char *near = operation->local + part.offset;
    const char *dst = writes ? operation->address + part.offset : near;
    const struct ism_call owner = writes && task->channel != NULL
                                      ? operation->call
                                      : (struct ism_call){operation->call.name, .pe = job->pe};
    enum ism_status status = is_copy && !writes ? move(task, ISM_GET, part, far) : ISM_OK;
    if (status != ISM_OK || (status = lock(job, owner, dst)) != ISM_OK)
        return status;
    if (is_copy && writes)
        status = move(task, ISM_GET, part, far);
    if (status == ISM_OK)
        task->reduce(writes ? far : near, writes ? far : near, writes ? near : far,
                     part.size / task->width);
    if (status == ISM_OK && is_copy && writes)
        status = move(task, ISM_PUT, part, far);
    const enum ism_status unlocked = unlock(job, owner, dst);
    return status != ISM_OK ? status : unlocked;
}

enum ism_status ism_task_reduce(const struct ism_hccl_task *task)
{
    const struct ism_operation *operation = &task->operation;
    const size_t size = operation->strides.size;
    const uintptr_t dst =
        (uintptr_t)(operation->kind == ISM_PUT ? operation->address : operation->local);
    char *mapped = far_pointer(task);
    char *copy = mapped == NULL ? malloc(ism_min(size, WINDOW)) : NULL;
    if (mapped == NULL && copy == NULL)
        return ism_memory_error("a reduction");
    enum ism_status status = ISM_OK;
    for (struct ism_range part = {0}; part.offset < size && status == ISM_OK;
         part.offset += part.size) {
        part.size = ism_min(size - part.offset, WINDOW - (dst + part.offset) % WINDOW);
        status = reduce_part(task, part, copy != NULL ? copy : mapped + part.offset, copy != NULL);
    }
    free(copy);
    return status;
}
