/* The host's collectives run on the team itself. Those of kernels and streams run on a twin that is
 * borrowed under the team's id, so that the two sequences cannot meet. */
#include "cann/team_call.h"

#include "cann/caller.h"
#include "cann/host_call.h"
#include "cann/launch.h"
#include "collective/watched.h"

/* Holds no pointer to the team, which the host may destroy while the call is queued. */
struct device_call {
    struct ism_team_call call;
    struct ism_instance *instance;
    struct ism_team_identity identity;
    struct ism_turns *turns;
    bool has_turn_number;
    uint64_t turn_number;
};

/* The checker is not to count our quiet, which an NPU lacks. */
static enum ism_status sync_watched(struct ism_team *team, const char *name)
{
    isomem_race_checker.mute(true);
    const enum ism_status status = ism_quiet(ism_team_job(team), name, ISM_ALL_PES);
    isomem_race_checker.mute(false);
    return status != ISM_OK ? status : ism_sync_watched(team, name);
}

static enum ism_status perform(struct ism_team *team, const struct ism_team_call *call)
{
    const struct ism_buffers *buffers = &call->buffers;
    switch (call->operation) {
    case ISM_TEAM_SYNC: /* on an NPU, blocking puts have landed by now; here they need the quiet */
        if (ism_race_checked())
            return sync_watched(team, call->name);
        return ism_barrier(team, call->name);
    case ISM_TEAM_BARRIER:
        return ISM_WATCHED(ism_barrier)(team, call->name);
    case ISM_TEAM_BROADCAST:
        return ISM_WATCHED(ism_broadcast)(team, call->name, buffers, call->root, true);
    case ISM_TEAM_FCOLLECT:
        return ISM_WATCHED(ism_allgather)(team, call->name, buffers);
    case ISM_TEAM_COLLECT:
        return ISM_WATCHED(ism_collect)(team, call->name, buffers);
    case ISM_TEAM_ALLTOALL:
        return ISM_WATCHED(ism_alltoall)(team, call->name, buffers, 1, 1);
    case ISM_TEAM_REDUCE:
        return ISM_WATCHED(ism_allreduce)(team, call->name, buffers, call->type, call->op);
    default:
        return ISM_WATCHED(ism_scan)(team, call->name, buffers, call->type,
                                     call->operation == ISM_TEAM_INSCAN);
    }
}

/* The atomics are sequentially consistent: `busy` is the lock on the twin's state. */
static bool take_turn(const struct device_call *device)
{
    struct ism_turns *turns = device->turns;
    return (!device->has_turn_number || turns->served == device->turn_number) && !turns->busy &&
           !atomic_exchange(&turns->busy, true);
}

static void explain_turn(const void *subject, struct ism_text *text)
{
    (void)subject;
    ism_text_add(text, "behind a collective of the same team on another stream");
}

static enum ism_status perform_on_twin(const void *argument)
{
    const struct device_call *device = argument;
    struct ism_waits *waits = &device->instance->job.waits;
    struct ism_wait wait = ism_wait_begin(waits, device->call.name, ISM_NO_PEER);
    wait.explain = explain_turn;
    while (!take_turn(device) && ism_wait_pause(&wait)) {
    }
    enum ism_status status = ism_wait_end(&wait);
    if (status != ISM_OK)
        return status;

    const struct ism_team_identity identity = device->identity;
    struct ism_team *twin;
    status = ism_team_borrow(ism_world_of(device->instance), device->call.name, identity.start,
                             identity.stride, identity.size, identity.id, &twin);
    if (status == ISM_OK) {
        status = perform(twin, &device->call);
        ism_team_return(twin);
    }
    if (device->has_turn_number)
        device->turns->served++;
    device->turns->busy = false;
    ism_bell_ring(waits->bell);
    return status;
}

static uint64_t digest_of(const struct ism_instance *instance, const struct ism_team_call *call)
{
    const uint64_t fields[] = {instance->context.id,
                               (uint64_t)call->team,
                               call->operation,
                               (uintptr_t)call->buffers.dest,
                               (uintptr_t)call->buffers.source,
                               call->buffers.count,
                               call->buffers.width,
                               (uint64_t)call->root,
                               call->type,
                               call->op};
    uint64_t digest = 0;
    for (size_t i = 0; i < ISM_COUNT_OF(fields); i++)
        digest = ism_digest(digest, fields[i]);
    return digest;
}

static enum ism_status run_in_kernel(struct ism_caller caller, struct ism_team_slot *slot,
                                     const struct ism_team_call *call)
{
    const enum ism_status status =
        call->operation != ISM_TEAM_SYNC ? ism_settle(caller, call->name) : ISM_OK;
    if (status != ISM_OK)
        return status;
    const struct device_call device = {.call = *call,
                                       .instance = caller.instance,
                                       .identity = ism_team_identity(slot->team),
                                       .turns = &slot->turns};
    return ism_block_collective(caller.block, call->name, digest_of(caller.instance, call),
                                perform_on_twin, &device);
}

static enum ism_status run_on_host(struct ism_instance *instance, struct ism_team_slot *slot,
                                   const struct ism_team_call *call)
{
    struct ism_host_call host_call;
    ism_host_call_begin(&host_call, instance, call->name);
    const enum ism_status status = perform(slot->team, call);
    ism_host_call_end(&host_call);
    if (call->operation <= ISM_TEAM_BARRIER)
        ism_end_job_on_mismatch(instance, status);
    return status;
}

static struct ism_site site_of(const struct ism_team_call *call)
{
    return (struct ism_site){call->name, call->buffers.dest, ISM_NO_PEER};
}

int ism_team_call_run(const struct ism_team_call *call)
{
    const struct ism_caller caller = ism_enter();
    struct ism_team_slot *slot;
    enum ism_status status = ism_slot_find(caller.instance, call->name, call->team, &slot);
    if (status == ISM_OK)
        status = caller.block != NULL ? run_in_kernel(caller, slot, call)
                                      : run_on_host(caller.instance, slot, call);
    return ism_status_code(caller.instance, ism_leave(caller, site_of(call), status));
}

static void run_queued(const void *arguments)
{
    const struct device_call *device = arguments;
    const struct ism_caller caller = ism_enter();
    ism_leave(caller, site_of(&device->call), perform_on_twin(device));
}

/* Under the stream's lock, so the numbers rise along each stream. */
static enum ism_status draw_turn_number(struct ism_kernel *kernel)
{
    struct device_call *device = (void *)kernel->arguments;
    const enum ism_status status = ism_count_kernel(kernel);
    if (status == ISM_OK)
        device->turn_number = device->turns->issued++;
    return status;
}

static enum ism_status queue_in_turn(struct device_call device, aclrtStream stream)
{
    device.has_turn_number = true;
    return ism_queue_call(device.instance,
                          (struct ism_stream_call){device.call.name, run_queued, &device,
                                                   sizeof device, draw_turn_number},
                          stream);
}

int ism_team_call_queue(const struct ism_team_call *call, aclrtStream stream)
{
    ism_refuse_in_kernel(call->name);
    struct ism_instance *instance = ism_active_instance();
    struct ism_team_slot *slot;
    enum ism_status status = ism_slot_find(instance, call->name, call->team, &slot);
    if (status != ISM_OK) {
        if (call->operation == ISM_TEAM_BARRIER)
            ism_queue_failure(call->name, stream);
        return ism_status_code(instance, status);
    }

    const struct device_call device = {.call = *call,
                                       .instance = instance,
                                       .identity = ism_team_identity(slot->team),
                                       .turns = &slot->turns};
    return ism_status_code(instance, queue_in_turn(device, stream));
}

/* On a twin of its own, so that it cannot meet a collective of a kernel on another stream. */
enum ism_status ism_queue_launch_barrier(struct ism_instance *instance, aclrtStream stream)
{
    struct device_call device = {
        .call = {.name = "ISOMEM_LAUNCH_BARRIER", .operation = ISM_TEAM_BARRIER},
        .instance = instance,
        .identity = ism_team_identity(ism_world_of(instance)),
        .turns = &instance->launch_turns};
    device.identity.id = ~device.identity.id;
    return queue_in_turn(device, stream);
}

void ism_cann_barrier(const char *name, aclshmem_team_t team, bool complete)
{
    if (team != ACLSHMEM_TEAM_INVALID)
        ism_team_call_run(&(struct ism_team_call){
            .name = name, .team = team, .operation = complete ? ISM_TEAM_BARRIER : ISM_TEAM_SYNC});
}
