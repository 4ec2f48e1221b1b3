/* Transfers, signals and waits in a stream's order. */
#include "aclshmem/host/data_plane/shmem_host_p2p_sync.h"
#include "aclshmem/host/data_plane/shmem_host_rma.h"
#include "aclshmem/host/data_plane/shmem_host_so.h"
#include "cann/launch.h"
#include "cann/operations.h"

/* The end of each one's kernel completes it. */
struct queued_call {
    enum {
        PUT,
        GET,
        SIGNAL,
        WAIT,
        QUIET
    } kind;
    struct ism_call call;
    void *dst;
    const void *src;
    size_t bytes;
    int32_t value;
    int op; /* of the signal, or of the comparison */
};

static void perform(const void *arguments)
{
    const struct queued_call *queued = arguments;
    switch (queued->kind) {
    case PUT:
        ism_cann_put(queued->call, queued->dst, queued->src, queued->bytes, 1);
        break;
    case GET:
        ism_cann_get(queued->call, queued->dst, queued->src, queued->bytes, 1);
        break;
    case SIGNAL:
        ism_cann_signal(queued->call, queued->dst, queued->value, queued->op);
        break;
    case WAIT:
        isomem_wait_signal(queued->call.name, queued->dst, queued->op, queued->value);
        break;
    case QUIET:
        ism_cann_quiet(queued->call.name);
        break;
    }
}

static void queue(struct queued_call queued, aclrtStream stream)
{
    ism_refuse_in_kernel(queued.call.name);
    /* A wait may be for something that the host does only after its next barrier. */
    const bool implicit = stream == NULL && queued.kind != WAIT;
    struct ism_instance *instance = ism_active_instance();
    ism_queue_call(
        instance,
        (struct ism_stream_call){queued.call.name, perform, &queued, sizeof queued,
                                 implicit ? ism_count_implicit_kernel : ism_count_kernel},
        stream);
    if (!ism_job_is_running(&instance->job))
        ism_queue_failure(queued.call.name, stream);
}

void aclshmemx_putmem_on_stream(void *dst, const void *src, size_t bytes, int pe,
                                aclrtStream stream)
{
    queue((struct queued_call){PUT, ISM_THIS_CALL(pe, true), dst, src, .bytes = bytes}, stream);
}

void aclshmemx_getmem_on_stream(void *dst, const void *src, size_t bytes, int pe,
                                aclrtStream stream)
{
    queue((struct queued_call){GET, ISM_THIS_CALL(pe, true), dst, src, .bytes = bytes}, stream);
}

void aclshmemx_signal_op_on_stream(int32_t *sig, int32_t signal, int sig_op, int pe,
                                   aclrtStream stream)
{
    queue((struct queued_call){SIGNAL, ISM_THIS_CALL(pe, true), sig, .value = signal, .op = sig_op},
          stream);
}

void aclshmemx_signal_wait_until_on_stream(int32_t *sig, int cmp, int32_t value, aclrtStream stream)
{
    queue((struct queued_call){WAIT, {.name = __func__}, sig, .value = value, .op = cmp}, stream);
}

void aclshmemx_quiet_on_stream(aclrtStream stream)
{
    queue((struct queued_call){QUIET, .call = {.name = __func__}}, stream);
}
