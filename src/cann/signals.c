/* Signals, alone and behind a put. */
#include "aclshmem/host/data_plane/shmem_host_so.h"
#include "base/log.h"
#include "cann/engine_rules.h"
#include "cann/operations.h"
#include "cann/staging.h"
#include "core/race.h"
#include "device/memory.h"

/* False after a message on the host, and a fault in a kernel. */
static bool make_update(struct ism_call call, const void *signal, int32_t value, int op,
                        struct ism_atomic *update)
{
    *update = (struct ism_atomic){.op = op == ACLSHMEM_SIGNAL_ADD ? ISM_ATOMIC_ADD : ISM_ATOMIC_SET,
                                  .width = sizeof value,
                                  .operand = (uint32_t)value};
    if (op == ACLSHMEM_SIGNAL_SET || op == ACLSHMEM_SIGNAL_ADD)
        return true;
    ism_log(ISM_LOG_ERROR, "%s: sig_op is %d; use ACLSHMEM_SIGNAL_SET or ACLSHMEM_SIGNAL_ADD",
            call.name, op);
    ism_leave(ism_enter(), (struct ism_site){call.name, signal, call.pe}, ISM_ERR_INVALID);
    return false;
}

/* On an NPU a signal to the caller's own PE may lie in any device memory. */
static bool is_local_signal(const struct ism_job *job, struct ism_call call, const void *signal)
{
    return ISM_UNLIKELY(call.pe == job->pe) && ism_job_is_running(job) &&
           !ism_is_symmetric(job, signal) && ism_device_room(signal) != 0;
}

static enum ism_status put_with_local_signal(struct ism_caller caller, struct ism_call call,
                                             void *dst, const void *src, size_t count, size_t width,
                                             void *signal, const struct ism_atomic *update)
{
    struct ism_job *job = caller.job;
    enum ism_status status = ism_device_check(call.name, "the signal", signal, update->width);
    if (status == ISM_OK)
        status = ism_check_aligned(call.name, "the signal", signal, update->width);
    ism_guard_copy(caller, call);
    if (status == ISM_OK)
        status = ism_put(job, call, dst, src, count, width);
    if (caller.block != NULL)
        ism_block_guard(caller.block, NULL, ISM_NO_PEER); /* the quiet may take a lock */
    if (status == ISM_OK)
        status = ism_quiet(job, call.name, job->pe);
    if (status != ISM_OK)
        return status;
    ISM_RACE(release, NULL, call.name, (uintptr_t)signal);
    ism_atomic_apply(signal, *update);
    ism_bell_ring(job->waits.bell);
    return ISM_OK;
}

void ism_cann_put_signal(struct ism_call call, void *dst, const void *src, size_t count,
                         size_t width, void *signal, const struct ism_atomic *update)
{
    const struct ism_caller caller = ism_enter();
    call.nonblocking &= ism_may_outlast_call(src);
    enum ism_status status =
        ism_check_private(caller, call.name, "src", src, ism_bytes(count, width));
    if (status == ISM_OK && src != NULL && ism_goes_by_mte(caller.block, call.pe) &&
        isomem_ub_offset((uintptr_t)src) == (uintptr_t)src) {
        ism_stage_by_default(call.name);
        ism_guard_copy(caller, call);
        ism_pass_through_staging(caller.block, call.name, src, count * width, width);
        caller.block->staging = NULL;
    }
    if (status == ISM_OK && is_local_signal(caller.job, call, signal)) {
        status = put_with_local_signal(caller, call, dst, src, count, width, signal, update);
    } else if (status == ISM_OK) {
        ism_guard_copy(caller, call);
        status = ism_put_signal(caller.job, call, dst, src, count, width, signal, update);
    }
    ism_leave(caller, (struct ism_site){call.name, dst, call.pe}, status);
}

static void put_signal(struct ism_call call, void *dst, const void *src, size_t count, size_t width,
                       void *signal, int32_t value, int op)
{
    struct ism_atomic update;
    if (make_update(call, signal, value, op, &update))
        ism_cann_put_signal(call, dst, src, count, width, signal, &update);
}

void ism_cann_signal(struct ism_call call, int32_t *signal, int32_t value, int op)
{
    struct ism_atomic update;
    if (!make_update(call, signal, value, op, &update))
        return;
    /* On an NPU a blocking put has landed when it returns, so programs signal it with no fence. The
     * update's own release does as much for a mapped peer. */
    const struct ism_caller caller = ism_enter();
    enum ism_status status =
        ism_takes_network(caller.job, call) ? ism_fence(caller.job, call.name) : ISM_OK;
    if (status == ISM_OK)
        status = is_local_signal(caller.job, call, signal)
                     ? put_with_local_signal(caller, call, NULL, NULL, 0, 1, signal, &update)
                     : ism_update(caller.job, call, signal, &update, NULL);
    ism_leave(caller, (struct ism_site){call.name, signal, call.pe}, status);
}

void aclshmemx_signal_op(int32_t *sig, int32_t signal, int sig_op, int pe)
{
    ism_cann_signal(ISM_THIS_CALL(pe, false), sig, signal, sig_op);
}

#define DEFINE_ONE(name, is_nonblocking, T, width)                                                 \
    void name(T *dst, const T *src, size_t count, void *sig, int32_t signal, int sig_op, int pe)   \
    {                                                                                              \
        put_signal(ISM_THIS_CALL(pe, is_nonblocking), dst, src, count, width, sig, signal,         \
                   sig_op);                                                                        \
    }
#define DEFINE_BOTH(name, T, width)                                                                \
    DEFINE_ONE(name, false, T, width) DEFINE_ONE(name##_nbi, true, T, width)
#define DEFINE_TYPED(N, T) DEFINE_BOTH(aclshmem_##N##_put_signal, T, sizeof(T))
#define DEFINE_SIZED(B) DEFINE_BOTH(aclshmem_put##B##_signal, void, B / 8)
ISOMEM_RMA_TYPES(DEFINE_TYPED)
ISOMEM_RMA_SIZES(DEFINE_SIZED)
DEFINE_BOTH(aclshmemx_putmem_signal, void, 1)
