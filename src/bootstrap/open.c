/* Chooses how this PE meets the others, and opens its channel. */
#include "bootstrap/control_client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "bootstrap/foreign.h"
#include "bootstrap/origin.h"
#include "bootstrap/rendezvous.h"
#include "config.h"

/* The hub knows who is missing, so a PE gives it this long to say so. */
#define TIME_FOR_VERDICT (2 * ISM_SECOND)

static struct ism_boot *create(const struct ism_settings *settings)
{
    struct ism_boot *boot = calloc(1, sizeof *boot);
    if (boot == NULL)
        return NULL;
    ism_mpi_count_client(+1);
    boot->pid = getpid();
    boot->stall_time = settings->stall_time;
    boot->timeout_time = settings->timeout_time;
    boot->socket.fd = boot->info.listen_fd = boot->hub_process.pidfd = -1;
    pthread_mutex_init(&boot->lock, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&boot->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    return boot;
}

void ism_boot_free(struct ism_boot *boot)
{
    if (boot->pid != getpid())
        return; /* the threads and descriptors that it names are the parent's */
    ism_control_client_stop(boot);
    ism_framed_socket_close(&boot->socket);
    if (boot->rendezvous != NULL)
        ism_rendezvous_free(boot->rendezvous);
    ism_rendezvous_stop_listening(&boot->info);
    ism_tls_destroy(boot->info.tls);
    explicit_bzero(&boot->info.secret, sizeof boot->info.secret);
    ism_process_forget(&boot->hub_process);
    ism_store_clear(&boot->store);
    pthread_cond_destroy(&boot->changed);
    pthread_mutex_destroy(&boot->lock);
    free(boot);
    ism_mpi_count_client(-1);
}

static enum ism_status take_place(struct ism_boot *boot, int pe, int n_pes)
{
    if (n_pes < 1 || n_pes > ISM_MAX_PES)
        return ism_error(ISM_ERR_INVALID, "a job has 1 to %d PEs, not %d", ISM_MAX_PES, n_pes);
    if (pe < 0 || pe >= n_pes)
        return ism_error(ISM_ERR_INVALID, "PE %d is out of range: a job of %d has PEs 0..%d", pe,
                         n_pes, n_pes - 1);
    boot->pe = pe;
    boot->n_pes = n_pes;
    static atomic_bool log_is_numbered;
    if (!atomic_exchange(&log_is_numbered, true) || !boot->background)
        ism_log_set_pe(pe);
    return ISM_OK;
}

static enum ism_status plan_by_address(struct ism_boot *boot, const struct ism_boot_config *config)
{
    struct ism_rendezvous_info *info = &boot->info;
    enum ism_status status = take_place(boot, config->pe, config->n_pes);
    if (status != ISM_OK || boot->n_pes == 1)
        return status;
    if (boot->pe == 0 && config->listen_fd > 0) {
        info->listener_is_lent = true;
        if (listen(config->listen_fd, ISM_MAX_PES) != 0 ||
            (info->listen_fd = ism_socket_copy(config->listen_fd)) < 0)
            return ism_system_error(errno,
                                    "cannot listen on descriptor %d, given as a bound socket",
                                    config->listen_fd);
        return ISM_OK;
    }
    const char *address = config->address != NULL ? config->address : "";
    status = ism_address_resolve(address, &info->addresses);
    if (status == ISM_OK && ism_address_port(&info->addresses.list[0]) == 0)
        return ism_error(ISM_ERR_INVALID,
                         "PE 0's address \"%s\" has port 0, which the other PEs cannot find; "
                         "choose a port",
                         address);
    return status;
}

static enum ism_status plan_by_hand(struct ism_boot *boot, const struct ism_settings *settings)
{
    if (settings->pe < 0 || settings->n_pes < 0 ||
        (settings->n_pes > 1 && settings->session_address[0] == '\0'))
        return ism_error(ISM_ERR_INVALID,
                         "%s is not set; a start by hand needs ISOMEM_PE, ISOMEM_NPES and "
                         "SHMEM_UID_SESSION_ID=host:port",
                         settings->pe < 0      ? "ISOMEM_PE"
                         : settings->n_pes < 0 ? "ISOMEM_NPES"
                                               : "SHMEM_UID_SESSION_ID");
    return plan_by_address(boot, &(struct ism_boot_config){.pe = settings->pe,
                                                           .n_pes = settings->n_pes,
                                                           .address = settings->session_address});
}

static enum ism_status plan_by_id(struct ism_boot *boot, int pe, int n_pes,
                                  const struct ism_unique_id *id)
{
    const enum ism_status status = take_place(boot, pe, n_pes);
    return status == ISM_OK ? ism_unique_id_open(id, pe, boot->background, &boot->info) : status;
}

static enum ism_status plan_by_introduction(struct ism_boot *boot,
                                            const struct ism_introduction *introduction)
{
    boot->info.has_launcher = true;
    if (introduction->n_pes == 1)
        return take_place(boot, 0, 1);
    return plan_by_id(boot, introduction->pe, introduction->n_pes, &introduction->id);
}

/* Finds this PE's number, and either the launch info or where to meet. */
static enum ism_status plan(struct ism_boot *boot, const struct ism_boot_config *config,
                            const struct ism_settings *settings, uint64_t timeout,
                            struct ism_launch_info *launch)
{
    struct ism_introduction introduction;
    enum ism_status status;
    if (config->method == ISM_BOOT_ADDRESS)
        return plan_by_address(boot, config);
    if (config->method == ISM_BOOT_UNIQUE_ID)
        return plan_by_id(boot, config->pe, config->n_pes, config->unique_id);

    const enum ism_origin origin = ism_origin_of(settings, launch);
    ism_origin_claim(settings);
    if (config->method == ISM_BOOT_MPI) {
        status = ism_mpi_introduce(settings, config->mpi_comm, &introduction);
    } else if (origin == ISM_STARTED_BY_PMIX) {
        status = ism_pmix_introduce(settings, timeout, &introduction);
    } else if (origin == ISM_STARTED_BY_OSHRUN) {
        boot->under_oshrun = true;
        return take_place(boot, launch->pe, launch->n_pes);
    } else if (origin == ISM_STARTED_BY_HAND) {
        return plan_by_hand(boot, settings);
    } else {
        ism_origin_check_alone();
        return take_place(boot, 0, 1);
    }
    return status == ISM_OK ? plan_by_introduction(boot, &introduction) : status;
}

static enum ism_status add_protection(struct ism_rendezvous_info *info,
                                      const struct ism_boot_config *config,
                                      const struct ism_settings *settings)
{
    struct ism_secret *secret = &info->secret;
    const size_t key_size = strlen(settings->job_key);
    memcpy(secret->bytes + secret->size, settings->job_key, key_size);
    secret->size += key_size;
    if (key_size > 0)
        secret->kind = ISM_PROOF_HMAC;
    const enum ism_status status = ism_tls_create(config->tls, settings, &info->tls);
    if (status != ISM_OK || secret->kind != ISM_PROOF_HMAC)
        return status;
    return ism_proof_prepare(key_size > 0 ? "for ISOMEM_JOB_KEY" : "to prove PE 0's unique id");
}

/* The PE that holds the listener runs the hub. That is PE 0, unless another made the unique id of a
 * background job: PE 0 then finds the address taken, or on another host. */
static enum ism_status listen_if_due(struct ism_boot *boot)
{
    struct ism_rendezvous_info *info = &boot->info;
    if (info->listen_fd >= 0 || boot->pe != 0)
        return ISM_OK;
    if (!boot->background)
        return ism_address_listen(&info->addresses, &info->listen_fd);
    char reason[512];
    ism_log_capture(reason, sizeof reason);
    const enum ism_status status = ism_address_listen(&info->addresses, &info->listen_fd);
    ism_log_capture(NULL, 0);
    if (status != ISM_OK) {
        info->listen_fd = -1;
        ism_log(ISM_LOG_DEBUG, "another PE seems to have made the unique id: %s", reason);
    }
    return ISM_OK;
}

static enum ism_status connect_to_hub(struct ism_boot *boot, const struct ism_hello *hello)
{
    struct ism_rendezvous_info *info = &boot->info;
    enum ism_status status = listen_if_due(boot);
    if (status != ISM_OK)
        return status;
    if (info->listen_fd < 0) {
        status = ism_rendezvous_dial(info, *hello, &boot->socket, &boot->hub_process);
        boot->local_address = ism_address_of(boot->socket.fd);
        return status;
    }
    info->hub_pe = boot->pe;
    if (boot->pe != 0)
        boot->local_address = info->addresses.list[0];
    return ism_rendezvous_start(info, hello, &boot->socket, &boot->rendezvous);
}

static enum ism_status await_welcome(struct ism_boot *boot, uint64_t deadline)
{
    enum ism_status status = ism_control_client_start(boot);
    if (status != ISM_OK)
        return status;
    if (deadline != 0)
        deadline = (deadline > ism_now() ? deadline : ism_now()) + TIME_FOR_VERDICT;
    pthread_mutex_lock(&boot->lock);
    while (boot->state == ISM_CLIENT_JOINING && ism_control_client_wait(boot, deadline)) {
    }
    if (boot->state == ISM_CLIENT_JOINING)
        status = ism_error(ISM_ERR_TIMEOUT,
                           "cannot start the job: %s has stopped answering; see whether it is "
                           "stopped, or raise ISOMEM_CONNECT_SECONDS",
                           boot->under_oshrun ? "oshrun" : "PE 0");
    else
        status = ism_control_client_status(boot);
    pthread_mutex_unlock(&boot->lock);
    return status;
}

static enum ism_status join(struct ism_boot *boot, const struct ism_boot_config *config,
                            const struct ism_settings *settings)
{
    struct ism_hello hello = {.magic = ISM_PROTOCOL_MAGIC,
                              .protocol = ISM_PROTOCOL_VERSION,
                              .version = ISM_VERSION,
                              .pid = boot->pid,
                              .timeout = config->connect_time != 0 ? config->connect_time
                                                                   : settings->connect_time,
                              .remind = settings->stall_time};
    struct ism_launch_info launch = {0};
    enum ism_status status = plan(boot, config, settings, hello.timeout, &launch);
    if (status != ISM_OK)
        return status;
    if (boot->n_pes == 1 && !boot->under_oshrun) {
        ism_rendezvous_stop_listening(&boot->info);
        boot->alone = true;
        boot->state = ISM_CLIENT_OPEN;
        return ISM_OK;
    }

    const uint64_t start = ism_now();
    hello.pe = boot->pe;
    hello.n_pes = boot->n_pes;
    hello.pid_space = ism_pid_space();
    if (boot->under_oshrun) {
        /* oshrun sees a PE die, so one that has not come is only slow, unless the user says. */
        const char *said = getenv("ISOMEM_CONNECT_SECONDS");
        if (config->connect_time == 0 && (said == NULL || said[0] == '\0'))
            hello.timeout = 0;
        status = ism_launcher_connect(&launch, &hello, &boot->socket);
    } else if ((status = add_protection(&boot->info, config, settings)) == ISM_OK) {
        status = connect_to_hub(boot, &hello);
    }
    /* The welcome gives PE 0 the hub's address, which is not that of a PE 0 that has dialled. */
    const struct sockaddr_storage own_address = boot->local_address;
    if (status == ISM_OK)
        status = await_welcome(boot, ism_deadline(start, hello.timeout));
    if (own_address.ss_family != AF_UNSPEC)
        boot->local_address = own_address;
    return status;
}

enum ism_status ism_boot_open(const struct ism_boot_config *config,
                              const struct ism_settings *settings, struct ism_boot **boot)
{
    struct ism_boot *opened = create(settings);
    if (opened == NULL)
        return ism_memory_error("the job's control channel");
    opened->background = config->background;
    const enum ism_status status = join(opened, config, settings);
    if (status == ISM_OK)
        *boot = opened;
    else
        ism_boot_free(opened);
    return status;
}

bool ism_boot_local_address(const struct ism_boot *boot, struct sockaddr_storage *address)
{
    *address = boot->local_address;
    return address->ss_family != AF_UNSPEC;
}
