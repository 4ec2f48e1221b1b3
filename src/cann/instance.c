#include "cann/instance.h"

#include <inttypes.h>

#include "aclshmem/host/init/shmem_host_init.h"
#include "base/handle.h"
#include "base/log.h"
#include "cann/caller.h"
#include "core/race.h"

static const struct ism_handle_kind kind = {.name = "instance"};
static struct ism_instance no_instance;
_Atomic(struct ism_instance *) ism_active = &no_instance;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ism_instance *instances;

/* A forked child is no PE. */
static void forget_instances(void)
{
    pthread_mutex_init(&lock, NULL);
    instances = NULL;
    ism_active = &no_instance;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_instances);
}

static void activate(struct ism_instance *instance)
{
    ism_active = instance != NULL ? instance : &no_instance;
    if (instance != NULL)
        ism_job_make_current(&instance->job);
}

enum ism_status ism_instance_open(struct ism_instance *instance)
{
    instance->handle = ism_handle_create(&kind, NULL, instance);
    return instance->handle != 0 ? ISM_OK : ISM_ERR_NO_MEMORY;
}

void ism_instance_close(struct ism_instance *instance)
{
    if (instance->handle != 0)
        ism_handle_drop(instance->handle);
}

void ism_instance_add(struct ism_instance *instance)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
    instance->next = instances;
    instances = instance;
    pthread_mutex_unlock(&lock);
    activate(instance);
}

void ism_instance_remove(struct ism_instance *instance)
{
    pthread_mutex_lock(&lock);
    struct ism_instance **link = &instances;
    while (*link != instance)
        link = &(*link)->next;
    *link = instance->next;
    pthread_mutex_unlock(&lock);
    activate(ism_instance_find(0));
}

/* Under the lock. */
static struct ism_instance *find(uint64_t id)
{
    struct ism_instance *instance = instances;
    while (instance != NULL && instance->context.id != id)
        instance = instance->next;
    return instance;
}

struct ism_instance *ism_instance_find(uint64_t id)
{
    pthread_mutex_lock(&lock);
    struct ism_instance *instance = find(id);
    pthread_mutex_unlock(&lock);
    return instance;
}

bool ism_any_instance(void)
{
    pthread_mutex_lock(&lock);
    const bool any = instances != NULL;
    pthread_mutex_unlock(&lock);
    return any;
}

static bool starts_heap(const struct ism_job *job, const void *address)
{
    for (int pe = 0; pe < job->n_pes; pe++)
        if (job->regions[ISM_REGION_HEAP].mapped[pe] == address ||
            job->regions[ISM_REGION_SECOND_HEAP].mapped[pe] == address)
            return address != NULL;
    return false;
}

size_t ism_instance_heap_at(const void *address)
{
    pthread_mutex_lock(&lock);
    const struct ism_instance *instance = instances;
    while (instance != NULL && !starts_heap(&instance->job, address))
        instance = instance->next;
    const size_t size = instance != NULL ? instance->job.regions[ISM_REGION_HEAP].capacity : 0;
    pthread_mutex_unlock(&lock);
    return size;
}

enum ism_status ism_instance_hold(uintptr_t handle, const char *what, bool implicit)
{
    const struct ism_handle_slot *slot = ism_handle_find(&kind, handle);
    if (slot == NULL)
        return ism_error(ISM_ERR_INVALID,
                         "%s was captured for an instance that has been finalized; capture the "
                         "graph again after each init",
                         what);
    struct ism_instance *instance = slot->object;
    instance->kernels++;
    instance->implicit_kernels += implicit;
    return ISM_OK;
}

/* The lock keeps a finalize that has seen the count drop from unmapping the bell before it rings.
 * The counts are sequentially consistent, and so publish the kernel's work to the waiter. */
void ism_instance_release(struct ism_instance *instance, bool implicit)
{
    ISM_RACE_RELEASE(&instance->kernels);
    if (implicit)
        ISM_RACE_RELEASE(&instance->implicit_kernels);
    pthread_mutex_lock(&lock);
    if (implicit)
        instance->implicit_kernels--;
    if (--instance->kernels == 0 || implicit)
        ism_bell_ring(instance->job.waits.bell);
    pthread_mutex_unlock(&lock);
}

static void explain(const void *subject, struct ism_text *text)
{
    (void)subject;
    ism_text_add(text, "waiting for the work on its streams");
}

void ism_instance_await(struct ism_instance *instance, const char *call, atomic_uint *kernels)
{
    struct ism_wait wait = ism_wait_begin(&instance->job.waits, call, ISM_NO_PEER);
    wait.explain = explain;
    while (*kernels != 0 && ism_wait_pause(&wait)) {
    }
    ism_wait_end(&wait);
    ISM_RACE_ACQUIRE(kernels);
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
}

static void set_ending(struct ism_instance *instance, bool is_ending)
{
    pthread_mutex_lock(&lock);
    instance->is_ending = is_ending;
    pthread_mutex_unlock(&lock);
}

void ism_instance_drain(struct ism_instance *instance, const char *call)
{
    ism_instance_await(instance, call, &instance->kernels);
    set_ending(instance, true);
    ism_instance_await(instance, call, &instance->kernels); /* a block that came in between */
}

void ism_instance_resume(struct ism_instance *instance)
{
    set_ending(instance, false);
}

enum ism_status ism_slot_find(struct ism_instance *instance, const char *call,
                              aclshmem_team_t handle, struct ism_team_slot **slot)
{
    *slot = ism_slot_of(instance, handle);
    if (*slot != NULL)
        return ISM_OK;
    if (ism_check_running(&instance->job, call) != ISM_OK)
        return ISM_ERR_INVALID;
    return ism_error(ISM_ERR_INVALID,
                     "%s: %d is not a team of instance %" PRIu64
                     "; it was destroyed, or this PE is no member. Pass a handle from a split",
                     call, handle, instance->context.id);
}

int aclshmemx_init_status(void)
{
    return ism_job_is_running(&ism_instance_here()->job) ? ACLSHMEM_STATUS_IS_INITIALIZED
                                                         : ACLSHMEM_STATUS_NOT_INITIALIZED;
}

aclshmem_instance_ctx *aclshmemx_instance_ctx_get(void)
{
    return &ism_instance_here()->context;
}

static enum ism_status refuse_id(const char *call, uint64_t id)
{
    return ism_error(ISM_ERR_INVALID,
                     "%s: instance %" PRIu64 " is not running; start it with aclshmemx_init_attr",
                     call, id);
}

/* A block counts as a kernel of the instance that it visits, so that a finalize waits for it. */
static enum ism_status switch_block(struct ism_block *block, const char *call, uint64_t id)
{
    struct ism_job *home = block->kernel->launch.job;
    pthread_mutex_lock(&lock);
    struct ism_instance *instance = find(id);
    if (instance != NULL && instance->is_ending && &instance->job != home)
        instance = NULL;
    if (instance != NULL && &instance->job != home)
        instance->kernels++;
    pthread_mutex_unlock(&lock);
    return instance != NULL ? ism_block_switch_job(block, call, &instance->job)
                            : refuse_id(call, id);
}

int aclshmemx_instance_ctx_set(uint64_t instance_id)
{
    const struct ism_caller caller = ism_enter();
    if (caller.block != NULL) {
        ism_leave(caller, ism_site_of(__func__), switch_block(caller.block, __func__, instance_id));
        return ACLSHMEM_SUCCESS;
    }
    struct ism_instance *instance = ism_instance_find(instance_id);
    if (instance == NULL)
        return (void)refuse_id(__func__, instance_id), ACLSHMEM_INNER_ERROR;
    activate(instance);
    return ACLSHMEM_SUCCESS;
}
