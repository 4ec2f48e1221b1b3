/* Start under Open MPI's mpirun, and under `srun --mpi=pmix`. */
#include "bootstrap/foreign.h"

#include "base/log.h"
#include "config.h"

#if ISM_HAVE_PMIX

#include <errno.h>
#include <pmix.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/dynamic.h"
#include "bootstrap/rendezvous_info.h"
#include "control/ending.h"

/* clang-format off */
#define FUNCTIONS(X) \
    X(PMIx_Init) X(PMIx_Finalize) X(PMIx_Put) X(PMIx_Commit) X(PMIx_Fence_nb) X(PMIx_Get) \
    X(PMIx_Error_string) X(PMIx_Get_version) X(PMIx_Register_event_handler)
/* clang-format on */

static struct pmix_api {
    FUNCTIONS(ISM_FUNCTION_FIELD)

} api;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all of this file's state */

static pid_t connected_pid;
static pmix_proc_t self;
static unsigned n_rounds;
static bool in_fence;
static sem_t fence_end;
static _Atomic pmix_status_t fence_result;

#define ISM_SYMBOL_TABLE struct pmix_api
static const struct ism_symbol symbols[] = {FUNCTIONS(ISM_SYMBOL){0}};
static struct ism_library library = {
    .files = {"libpmix.so.2", ISM_PMIX_LIBRARY_DIR "/libpmix.so.2"},
    .symbols = symbols,
    .table = &api};

static enum ism_status load(void)
{
    return ism_library_load(&library, "under mpirun and srun");
}

enum ism_status ism_pmix_load(const char **version)
{
    const enum ism_status status = load();
    if (status == ISM_OK)
        *version = api.PMIx_Get_version();
    return status;
}

static enum ism_status check(pmix_status_t result, const char *call)
{
    if (result == PMIX_SUCCESS)
        return ISM_OK;
    if (result == PMIX_ERR_TIMEOUT)
        return ism_launcher_timed_out();
    return ism_error(ISM_ERR_PEER,
                     "cannot start the job: %s failed with %s; see the launcher's messages, and "
                     "check that its PMIx fits this one, %s",
                     call, api.PMIx_Error_string(result), api.PMIx_Get_version());
}

/* Only at exit: a client cannot connect twice, and MPI may yet want to. PMIx counts its users. */
static void disconnect(void)
{
    if (connected_pid == getpid())
        api.PMIx_Finalize(NULL, 0);
}

/* After a failure mpirun ends the job either way. */
static void disconnect_after_success(int status)
{
    if (status == 0)
        disconnect();
}

static void end_with_launcher(size_t registration, pmix_status_t event, const pmix_proc_t *source,
                              pmix_info_t *details, size_t n_details, pmix_info_t *results,
                              size_t n_results, pmix_event_notification_cbfunc_fn_t done,
                              void *context)
{
    (void)registration, (void)event, (void)source, (void)details, (void)n_details;
    (void)results, (void)n_results, (void)done, (void)context;
    ism_begin_ending(EXIT_FAILURE, ISM_TIME_TO_FAIL);
    ism_log(ISM_LOG_FATAL,
            "ending the job: the connection to mpirun or srun was lost, as when it is killed");
    _exit(EXIT_FAILURE);
}

static void watch_launcher(void)
{
    static pmix_status_t losses[] = {
#ifdef PMIX_ERR_LOST_CONNECTION
        PMIX_ERR_LOST_CONNECTION,
#endif
#ifdef PMIX_ERR_LOST_CONNECTION_TO_SERVER
        PMIX_ERR_LOST_CONNECTION_TO_SERVER,
#endif
    };
    api.PMIx_Register_event_handler(losses, ISM_COUNT_OF(losses), NULL, 0, end_with_launcher, NULL,
                                    NULL);
}

/* PMIx's thread inherits the caller's name, and must pass for one of ours: a thread that seems to
 * be the program's keeps the process alive. */
static pmix_status_t init_under_our_name(void)
{
    char name[16] = "";
    pthread_getname_np(pthread_self(), name, sizeof name);
    pthread_setname_np(pthread_self(), "isomem-pmix");
    const pmix_status_t result = api.PMIx_Init(&self, NULL, 0);
    pthread_setname_np(pthread_self(), name);
    return result;
}

static enum ism_status connect_once(void)
{
    if (connected_pid != 0)
        return ISM_OK;
    enum ism_status status = load();
    if (status == ISM_OK)
        status = check(init_under_our_name(), "PMIx_Init");
    if (status == ISM_OK) {
        connected_pid = getpid();
        watch_launcher();
        atexit(disconnect);
        ism_ending_set_farewell(disconnect_after_success);
    }
    return status;
}

static pmix_status_t get(pmix_rank_t rank, const char *name, pmix_value_t **value)
{
    pmix_proc_t owner = self;
    owner.rank = rank;
    pmix_key_t key = {0};
    snprintf(key, sizeof key, "%s", name);
    return api.PMIx_Get(&owner, key, NULL, 0, value);
}

/* 0 if the launcher does not say. */
static uint32_t get_count(const char *name)
{
    pmix_value_t *value = NULL;
    const bool known = get(PMIX_RANK_WILDCARD, name, &value) == PMIX_SUCCESS;
    const uint32_t count = known && value->type == PMIX_UINT32 ? value->data.uint32 : 0;
    free(value);
    return count;
}

static void fence_ended(pmix_status_t result, void *unused)
{
    (void)unused;
    fence_result = result;
    sem_post(&fence_end); /* publishes the result */
}

/* The time is our own, since Slurm ignores PMIX_TIMEOUT. A fence cannot be called off, so after a
 * time-out the connection is of no more use. */
static enum ism_status fence(uint64_t timeout)
{
    static pmix_info_t collect = {.key = PMIX_COLLECT_DATA,
                                  .value = {.type = PMIX_BOOL, .data.flag = true}};
    if (in_fence)
        return ism_launcher_timed_out();
    sem_init(&fence_end, 0, 0);
    const pmix_status_t result = api.PMIx_Fence_nb(NULL, 0, &collect, 1, fence_ended, NULL);
    if (result != PMIX_SUCCESS)
        return result == PMIX_OPERATION_SUCCEEDED ? ISM_OK : check(result, "PMIx_Fence");
    const uint64_t deadline = ism_deadline(ism_now(), timeout);
    const struct timespec until = ism_timespec(deadline);
    int waited;
    do
        waited = deadline != 0 ? sem_clockwait(&fence_end, CLOCK_MONOTONIC, &until)
                               : sem_wait(&fence_end);
    while (waited != 0 && errno == EINTR);
    in_fence = waited != 0;
    return check(in_fence ? PMIX_ERR_TIMEOUT : fence_result, "PMIx_Fence");
}

static enum ism_status receive_id(const char *key, struct ism_unique_id *id)
{
    pmix_value_t *value = NULL;
    const enum ism_status status = check(get(0, key, &value), "PMIx_Get");
    if (status != ISM_OK)
        return status;
    if (value->type == PMIX_BYTE_OBJECT) {
        if (value->data.bo.size == sizeof *id)
            memcpy(id, value->data.bo.bytes, sizeof *id);
        free(value->data.bo.bytes);
    }
    free(value);
    return ism_unique_id_is_valid(id) ? ISM_OK : ISM_ERR_PEER; /* PE 0 has said why */
}

static enum ism_status introduce(const struct ism_settings *settings, uint64_t timeout,
                                 struct ism_introduction *introduction)
{
    const uint32_t n_pes = get_count(PMIX_JOB_SIZE);
    if (n_pes == 0 || n_pes > ISM_MAX_PES || self.rank >= n_pes)
        return ism_error(ISM_ERR_LIMIT, "the launcher reports %u PEs; a job has 1 to %d", n_pes,
                         ISM_MAX_PES);
    *introduction = (struct ism_introduction){.pe = (int)self.rank, .n_pes = (int)n_pes};
    ism_log_set_pe(introduction->pe);
    if (n_pes == 1)
        return ISM_OK;

    pmix_key_t key = {0};
    snprintf(key, sizeof key, "isomem.id.%u", n_rounds++);
    enum ism_status listening = ISM_OK;
    enum ism_status status = ISM_OK;
    if (self.rank == 0) {
        const bool one_host = get_count(PMIX_LOCAL_SIZE) == n_pes;
        listening = ism_unique_id_create_for(settings, one_host, &introduction->id);
        pmix_value_t value = {.type = PMIX_BYTE_OBJECT,
                              .data.bo = {(char *)&introduction->id, sizeof introduction->id}};
        status = check(api.PMIx_Put(PMIX_GLOBAL, key, &value), "PMIx_Put");
    }
    if (status == ISM_OK)
        status = check(api.PMIx_Commit(), "PMIx_Commit");
    if (status == ISM_OK)
        status = fence(timeout);
    if (status == ISM_OK && self.rank != 0)
        status = receive_id(key, &introduction->id);
    return listening != ISM_OK ? listening : status;
}

enum ism_status ism_pmix_introduce(const struct ism_settings *settings, uint64_t timeout,
                                   struct ism_introduction *introduction)
{
    pthread_mutex_lock(&lock);
    enum ism_status status = connect_once();
    if (status == ISM_OK)
        status = introduce(settings, timeout, introduction);
    pthread_mutex_unlock(&lock);
    return status;
}

#else

enum ism_status ism_pmix_load(const char **version)
{
    (void)version;
    return ism_error(ISM_ERR_UNSUPPORTED,
                     "PMIx is needed under mpirun and srun, but isomem was built without it; use "
                     "oshrun, or install libpmix-dev and build isomem again");
}

enum ism_status ism_pmix_introduce(const struct ism_settings *settings, uint64_t timeout,
                                   struct ism_introduction *introduction)
{
    (void)settings, (void)timeout, (void)introduction;
    return ism_pmix_load(NULL);
}

#endif
