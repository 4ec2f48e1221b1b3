/* Chooses how this PE meets the others, and opens its channel. */
#include "bootstrap/bootstrap.h"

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
#include "control/client.h"

/* The hub knows who is missing, so a PE gives it this long to say so. */
#define TIME_FOR_VERDICT (2 * ISM_SECOND)

/* A control channel, and what it was opened with. */
struct opening {
    struct ism_control control; /* first, so that it leads here */
    struct ism_rendezvous_info info;
    struct ism_rendezvous *rendezvous; /* the hub, on the PE that hosts it */
};

static struct opening *opening_of(struct ism_control *control)
{
    return (struct opening *)control;
}

static void await_hub(struct ism_control *control)
{
    ism_rendezvous_await(opening_of(control)->rendezvous);
}

static void release(struct ism_control *control)
{
    struct opening *opening = opening_of(control);
    if (opening->rendezvous != NULL)
        ism_rendezvous_free(opening->rendezvous);
    ism_rendezvous_stop_listening(&opening->info);
    ism_tls_destroy(opening->info.tls);
    explicit_bzero(&opening->info.secret, sizeof opening->info.secret);
    free(opening);
    ism_mpi_count_client(-1);
}

static struct ism_control *create(const struct ism_settings *settings)
{
    struct opening *opening = calloc(1, sizeof *opening);
    if (opening == NULL)
        return NULL;
    ism_mpi_count_client(+1);
    ism_control_init(&opening->control, settings->stall_time, settings->timeout_time);
    opening->control.release = release;
    opening->info.listen_fd = -1;
    return &opening->control;
}

static enum ism_status take_place(struct ism_control *control, int pe, int n_pes)
{
    if (n_pes < 1 || n_pes > ISM_MAX_PES)
        return ism_error(ISM_ERR_INVALID, "a job has 1 to %d PEs, not %d", ISM_MAX_PES, n_pes);
    if (pe < 0 || pe >= n_pes)
        return ism_error(ISM_ERR_INVALID, "PE %d is out of range: a job of %d has PEs 0..%d", pe,
                         n_pes, n_pes - 1);
    control->pe = pe;
    control->n_pes = n_pes;
    static atomic_bool log_is_numbered;
    if (!atomic_exchange(&log_is_numbered, true) || !control->background)
        ism_log_set_pe(pe);
    return ISM_OK;
}

static enum ism_status plan_by_address(struct ism_control *control,
                                       const struct ism_boot_config *config)
{
    struct ism_rendezvous_info *info = &opening_of(control)->info;
    enum ism_status status = take_place(control, config->pe, config->n_pes);
    if (status != ISM_OK || control->n_pes == 1)
        return status;
    if (control->pe == 0 && config->listen_fd > 0) {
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

static enum ism_status plan_by_hand(struct ism_control *control,
                                    const struct ism_settings *settings)
{
    if (settings->pe < 0 || settings->n_pes < 0 ||
        (settings->n_pes > 1 && settings->session_address[0] == '\0'))
        return ism_error(ISM_ERR_INVALID,
                         "%s is not set; a start by hand needs ISOMEM_PE, ISOMEM_NPES and "
                         "SHMEM_UID_SESSION_ID=host:port",
                         settings->pe < 0      ? "ISOMEM_PE"
                         : settings->n_pes < 0 ? "ISOMEM_NPES"
                                               : "SHMEM_UID_SESSION_ID");
    return plan_by_address(control,
                           &(struct ism_boot_config){.pe = settings->pe,
                                                     .n_pes = settings->n_pes,
                                                     .address = settings->session_address});
}

static enum ism_status plan_by_id(struct ism_control *control, int pe, int n_pes,
                                  const struct ism_unique_id *id)
{
    const enum ism_status status = take_place(control, pe, n_pes);
    return status == ISM_OK
               ? ism_unique_id_open(id, pe, control->background, &opening_of(control)->info)
               : status;
}

static enum ism_status plan_by_introduction(struct ism_control *control,
                                            const struct ism_introduction *introduction)
{
    opening_of(control)->info.has_launcher = true;
    if (introduction->n_pes == 1)
        return take_place(control, 0, 1);
    return plan_by_id(control, introduction->pe, introduction->n_pes, &introduction->id);
}

/* Finds this PE's number, and either the launch info or where to meet. */
static enum ism_status plan(struct ism_control *control, const struct ism_boot_config *config,
                            const struct ism_settings *settings, uint64_t timeout,
                            struct ism_launch_info *launch)
{
    struct ism_introduction introduction;
    enum ism_status status;
    if (config->method == ISM_BOOT_ADDRESS)
        return plan_by_address(control, config);
    if (config->method == ISM_BOOT_UNIQUE_ID)
        return plan_by_id(control, config->pe, config->n_pes, config->unique_id);

    const enum ism_origin origin = ism_origin_of(settings, launch);
    ism_origin_claim(settings);
    if (config->method == ISM_BOOT_MPI) {
        status = ism_mpi_introduce(settings, config->mpi_comm, &introduction);
    } else if (origin == ISM_STARTED_BY_PMIX) {
        status = ism_pmix_introduce(settings, timeout, &introduction);
    } else if (origin == ISM_STARTED_BY_OSHRUN) {
        control->under_oshrun = true;
        return take_place(control, launch->pe, launch->n_pes);
    } else if (origin == ISM_STARTED_BY_HAND) {
        return plan_by_hand(control, settings);
    } else {
        ism_origin_check_alone();
        return take_place(control, 0, 1);
    }
    return status == ISM_OK ? plan_by_introduction(control, &introduction) : status;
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
static enum ism_status listen_if_due(struct ism_control *control)
{
    struct ism_rendezvous_info *info = &opening_of(control)->info;
    if (info->listen_fd >= 0 || control->pe != 0)
        return ISM_OK;
    if (!control->background)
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

static enum ism_status connect_to_hub(struct ism_control *control, const struct ism_hello *hello)
{
    struct ism_rendezvous_info *info = &opening_of(control)->info;
    enum ism_status status = listen_if_due(control);
    if (status != ISM_OK)
        return status;
    if (info->listen_fd < 0) {
        status = ism_rendezvous_dial(info, *hello, &control->socket, &control->hub_process);
        control->local_address = ism_address_of(control->socket.fd);
        control->hub_pe = info->hub_pe;
        return status;
    }
    control->hub_pe = info->hub_pe = control->pe;
    if (control->pe != 0)
        control->local_address = info->addresses.list[0];
    status = ism_rendezvous_start(info, hello, &control->socket, &opening_of(control)->rendezvous);
    if (status == ISM_OK)
        control->await_hub = await_hub;
    return status;
}

static bool has_joined(const struct ism_control *control, const void *unused)
{
    (void)unused;
    return control->state != ISM_CLIENT_JOINING;
}

static enum ism_status await_welcome(struct ism_control *control, uint64_t deadline)
{
    enum ism_status status = ism_control_client_start(control);
    if (status != ISM_OK)
        return status;
    if (deadline != 0)
        deadline = (deadline > ism_now() ? deadline : ism_now()) + TIME_FOR_VERDICT;
    pthread_mutex_lock(&control->lock);
    ism_control_client_await(control, has_joined, NULL, NULL, deadline);
    if (control->state == ISM_CLIENT_JOINING)
        status = ism_error(ISM_ERR_TIMEOUT,
                           "cannot start the job: %s has stopped answering; see whether it is "
                           "stopped, or raise ISOMEM_CONNECT_SECONDS",
                           control->under_oshrun ? "oshrun" : "PE 0");
    else
        status = ism_control_client_status(control);
    pthread_mutex_unlock(&control->lock);
    return status;
}

static enum ism_status join(struct ism_control *control, const struct ism_boot_config *config,
                            const struct ism_settings *settings)
{
    struct ism_hello hello = {.magic = ISM_PROTOCOL_MAGIC,
                              .protocol = ISM_PROTOCOL_VERSION,
                              .version = ISM_VERSION,
                              .pid = control->pid,
                              .timeout = config->connect_time != 0 ? config->connect_time
                                                                   : settings->connect_time,
                              .remind = settings->stall_time};
    struct ism_launch_info launch = {0};
    enum ism_status status = plan(control, config, settings, hello.timeout, &launch);
    if (status != ISM_OK)
        return status;
    if (control->n_pes == 1 && !control->under_oshrun) {
        ism_rendezvous_stop_listening(&opening_of(control)->info);
        control->alone = true;
        control->state = ISM_CLIENT_OPEN;
        return ISM_OK;
    }

    const uint64_t start = ism_now();
    hello.pe = control->pe;
    hello.n_pes = control->n_pes;
    hello.pid_space = ism_pid_space();
    if (control->under_oshrun) {
        /* oshrun sees a PE die, so one that has not come is only slow, unless the user says. */
        const char *said = getenv("ISOMEM_CONNECT_SECONDS");
        if (config->connect_time == 0 && (said == NULL || said[0] == '\0'))
            hello.timeout = 0;
        status = ism_launcher_connect(&launch, &hello, &control->socket);
    } else if ((status = add_protection(&opening_of(control)->info, config, settings)) == ISM_OK) {
        status = connect_to_hub(control, &hello);
    }
    /* The welcome gives PE 0 the hub's address, which is not that of a PE 0 that has dialled. */
    const struct sockaddr_storage own_address = control->local_address;
    if (status == ISM_OK)
        status = await_welcome(control, ism_deadline(start, hello.timeout));
    if (own_address.ss_family != AF_UNSPEC)
        control->local_address = own_address;
    return status;
}

enum ism_status ism_boot_open(const struct ism_boot_config *config,
                              const struct ism_settings *settings, struct ism_control **control)
{
    struct ism_control *opened = create(settings);
    if (opened == NULL)
        return ism_memory_error("the job's control channel");
    opened->background = config->background;
    const enum ism_status status = join(opened, config, settings);
    if (status == ISM_OK)
        *control = opened;
    else
        ism_control_free(opened);
    return status;
}
