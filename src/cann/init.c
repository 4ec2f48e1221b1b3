/* The start and the end of an instance. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "aclshmem/host/init/shmem_host_init.h"
#include "base/log.h"
#include "base/parse.h"
#include "cann/attributes.h"
#include "cann/caller.h"
#include "cann/exception.h"
#include "cann/host_call.h"
#include "cann/logging.h"
#include "cann/tls.h"
#include "collective/collective.h"

/* -1 if none is. */
static int profiled_pe(const struct ism_settings *settings)
{
    long pe;
    if (settings->profiled_pe[0] == '\0')
        return -1;
    if (ism_parse_integer(settings->profiled_pe, 0, ACLSHMEM_MAX_PES - 1, &pe))
        return (int)pe;
    ism_log(ISM_LOG_WARN, "SHMEM_CYCLE_PROF_PE=%s is not a number from 0 to %d; profiling PE 0",
            settings->profiled_pe, ACLSHMEM_MAX_PES - 1);
    return 0;
}

static void free_instance(struct ism_instance *instance)
{
    for (size_t i = 0; instance->teams != NULL && i < ACLSHMEM_MAX_TEAMS; i++)
        free(instance->teams[i].record);
    ism_instance_close(instance);
    ism_host_state_clear(&instance->host_state);
    free(instance->teams);
    free(instance->profile);
    free(instance);
}

/* Everything that can fail on one PE alone comes before the PEs meet. */
static struct ism_instance *create_instance(const aclshmemx_init_attr_t *attr, int profiled)
{
    struct ism_instance *instance = calloc(1, sizeof *instance);
    if (instance == NULL)
        return NULL;
    instance->context = (aclshmem_instance_ctx){attr->instance_id, instance};
    instance->engines = (int)attr->option_attr.data_op_engine_type | ACLSHMEM_DATA_OP_MTE;
    instance->teams = calloc(ACLSHMEM_MAX_TEAMS, sizeof *instance->teams);
    instance->profile = profiled >= 0 ? calloc(1, sizeof *instance->profile) : NULL;
    if (instance->teams != NULL && (profiled < 0 || instance->profile != NULL) &&
        ism_instance_open(instance) == ISM_OK)
        return instance;
    free_instance(instance);
    return NULL;
}

static enum ism_status start_job(struct ism_instance *instance, const char *call,
                                 uint64_t heap_size, const struct ism_boot_config *boot)
{
    struct ism_job_config config = {.boot = *boot,
                                    .heap_size = ism_round_up(heap_size, ACLSHMEM_PAGE_SIZE),
                                    .heap_size_name = "local_mem_size",
                                    .heap_tail = ACLSHMEM_EXTRA_SIZE,
                                    .second_heap = true,
                                    .offers_unallocated = true,
                                    .cann_classes = true,
                                    .wants_network =
                                        (instance->engines & ACLSHMEM_DATA_OP_ROCE) != 0};
    struct ism_team_slot *world = &instance->teams[ACLSHMEM_TEAM_WORLD];
    enum ism_status status = ism_tls_open(call, &config.boot.tls);
    if (status == ISM_OK)
        status = ism_world_start(&instance->job, &config, &world->team);
    ism_tls_close(config.boot.tls);
    return status;
}

static int start_instance(const char *call, const aclshmemx_init_attr_t *attr,
                          const struct ism_boot_config *boot, int profiled)
{
    struct ism_instance *instance = create_instance(attr, profiled);
    if (instance == NULL)
        return (void)ism_memory_error("an instance"), ACLSHMEM_MALLOC_FAILED;
    const enum ism_status status = start_job(instance, call, attr->local_mem_size, boot);
    if (status != ISM_OK) {
        free_instance(instance);
        return status == ISM_ERR_NO_MEMORY ? ACLSHMEM_SMEM_ERROR : ACLSHMEM_INNER_ERROR;
    }

    const struct ism_job *job = &instance->job;
    if (job->pe != attr->my_pe || job->n_pes != attr->n_pes)
        ism_log(ISM_LOG_WARN,
                "%s: attr says PE %d of %d, but the communicator makes this PE %d of %d; fill attr "
                "from MPI_Comm_rank and MPI_Comm_size",
                call, attr->my_pe, attr->n_pes, job->pe, job->n_pes);
    if (job->pe == profiled) {
        instance->profile->pe_id = profiled;
    } else {
        free(instance->profile);
        instance->profile = NULL;
    }
    ism_instance_add(instance);
    ism_log(ISM_LOG_INFO, "%s: instance %" PRIu64 " runs on %d PEs", call, attr->instance_id,
            job->n_pes);
    return ACLSHMEM_SUCCESS;
}

int aclshmemx_init_attr(aclshmemx_bootstrap_t flags, aclshmemx_init_attr_t *attr)
{
    ism_refuse_in_kernel(__func__);
    ism_logging_reset();
    struct ism_settings settings;
    if (ism_settings_read(&settings) != ISM_OK)
        return ACLSHMEM_INVALID_VALUE;
    int code = ism_attributes_check(__func__, attr);
    if (code != ACLSHMEM_SUCCESS)
        return code;
    if (ism_instance_find(attr->instance_id) != NULL)
        return ism_error(ACLSHMEM_INNER_ERROR,
                         "%s: instance %" PRIu64
                         " is running already; finalize it, or choose another instance_id",
                         __func__, attr->instance_id);

    struct ism_start_plan plan;
    code = ism_start_plan_choose(__func__, flags, attr, &settings, &plan);
    if (code == ACLSHMEM_SUCCESS)
        code = start_instance(__func__, attr, &plan.boot, profiled_pe(&settings));
    if (code == ACLSHMEM_SUCCESS)
        memcpy(attr->ip_port, plan.address, sizeof attr->ip_port);
    return code;
}

/* The PEs meet once before the job starts to come apart, while a wait can still be reported. */
static enum ism_status sync_before_end(struct ism_instance *instance, const char *call)
{
    ism_instance_drain(instance, call);
    instance->has_new_fault = instance->has_faulted;
    struct ism_host_call host_call;
    ism_host_call_begin(&host_call, instance, call);
    const enum ism_status status = ism_team_agree(ism_world_of(instance), call, &(bool){true});
    ism_host_call_end(&host_call);
    return status;
}

static int finalize(const char *call, uint64_t id)
{
    if (!ism_may_await_streams(call))
        return ACLSHMEM_INNER_ERROR;
    struct ism_instance *instance = ism_instance_find(id);
    if (instance == NULL && (id == 0 || !ism_any_instance()))
        return ACLSHMEM_SUCCESS;
    if (instance == NULL)
        return ism_error(ACLSHMEM_INNER_ERROR,
                         "%s: instance %" PRIu64 " is not running; finalize each instance once",
                         call, id);
    if (sync_before_end(instance, call) != ISM_OK ||
        ism_world_finish(ism_world_of(instance), call) != ISM_OK) {
        ism_instance_resume(instance);
        return ACLSHMEM_INNER_ERROR;
    }
    ism_instance_remove(instance);
    free_instance(instance);
    if (!ism_any_instance())
        ism_exception_reset();
    return ACLSHMEM_SUCCESS;
}

int aclshmem_finalize(void)
{
    return finalize(__func__, ism_active_instance()->context.id);
}

int aclshmemx_finalize(uint64_t instance_id)
{
    return finalize(__func__, instance_id);
}

void aclshmem_global_exit(int status)
{
    struct ism_job *job = &ism_instance_here()->job;
    if (ism_job_is_running(job))
        ism_job_end(job, status);
}

int aclshmemx_set_qp_num(data_op_engine_type_t engine, uint32_t count)
{
    if (engine != ACLSHMEM_DATA_OP_ROCE && engine != ACLSHMEM_DATA_OP_UDMA &&
        engine != ACLSHMEM_DATA_OP_SDMA)
        return ism_error(ACLSHMEM_NOT_SUPPORTED,
                         "%s: engine %d has no queue pairs; pass one of ROCE, UDMA and SDMA",
                         __func__, (int)engine);
    const uint32_t limit = engine == ACLSHMEM_DATA_OP_SDMA ? ISM_MAX_BLOCKS : ACLSHMEM_MAX_QP_NUM;
    if (count < 1 || count > limit)
        return ism_error(ACLSHMEM_INVALID_VALUE, "%s: the count is %u; use 1 to %u", __func__,
                         count, limit);
    if (ism_any_instance())
        return ism_error(ACLSHMEM_NOT_SUPPORTED,
                         "%s: an instance is running; call it before the first init", __func__);
    return ACLSHMEM_SUCCESS;
}

void aclshmem_info_get_version(int *major, int *minor)
{
    if (major == NULL || minor == NULL)
        return;
    *major = ACLSHMEM_MAJOR_VERSION;
    *minor = ACLSHMEM_MINOR_VERSION;
}

void aclshmem_info_get_name(char *name)
{
    if (name != NULL)
        snprintf(name, ACLSHMEM_MAX_NAME_LEN, "ACLSHMEM v%d.%d.%d", ACLSHMEM_VENDOR_MAJOR_VER,
                 ACLSHMEM_VENDOR_MINOR_VER, ACLSHMEM_VENDOR_PATCH_VER);
}
