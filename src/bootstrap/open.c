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
    struct ism_hello hello;
};

static struct opening *opening_of(struct ism_control *control)
{
    return (struct opening *)control;
}

static void await_hub(struct ism_control *control)
{
    ism_rendezvous_await(opening_of(control)->rendezvous);
}

static bool greet(struct ism_control *control, int fd, uint64_t deadline,
                  struct ism_framed_socket *socket)
{
    const struct opening *opening = opening_of(control);
    return ism_rendezvous_greet(&opening->info, opening->hello, fd, deadline, socket);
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
    opening->control.outage_time = settings->outage_time;
    opening->control.release = release;
    opening->info.listen_fd = -1;
    /* The control channel must outlive any one of the links that the user names. */
    if (settings->links[0] == '\0')
        memcpy(opening->info.wanted, settings->session_interface, sizeof opening->info.wanted);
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
    if (status == ISM_OK && control->pe == 0 && ism_address_is_own_name(address, &info->addresses))
        info->addresses = (struct ism_addresses){
            1, {ism_address_everywhere(ism_address_port(&info->addresses.list[0]))}};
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

static enum ism_status join(struct ism_control *control, const struct ism_boot_config *config,
                            const struct ism_settings *settings,
                            const struct ism_launch_info *launch);

static uint64_t time_to_connect(const struct ism_boot_config *config,
                                const struct ism_settings *settings)
{
    return config->connect_time != 0 ? config->connect_time : settings->connect_time;
}

static enum ism_status introduce_by_search(const struct ism_task *task,
                                           const struct ism_boot_config *config,
                                           const struct ism_settings *settings,
                                           struct ism_introduction *introduction)
{
    struct ism_control *control = create(settings);
    if (control == NULL)
        return ism_memory_error("the job's control channel");
    control->background = config->background;
    enum ism_status status = take_place(control, task->pe, task->n_pes);
    if (status == ISM_OK)
        status = ism_search_plan(task, &opening_of(control)->info);
    if (status == ISM_OK)
        status = join(control, config, settings, NULL);
    if (status == ISM_OK)
        return ism_search_introduce(control, task, settings, introduction);
    ism_control_free(control);
    return status;
}

static enum ism_status plan_by_launcher(struct ism_control *control, enum ism_launcher launcher,
                                        const struct ism_boot_config *config,
                                        const struct ism_settings *settings)
{
    struct ism_introduction introduction;
    struct ism_task task;
    uint16_t port = 0;
    enum ism_status status;
    if (launcher == ISM_LAUNCHER_UNUSABLE)
        return ism_launcher_explain_unusable();
    if (launcher == ISM_LAUNCHER_PMIX) {
        status = ism_pmix_introduce(settings, time_to_connect(config, settings), &introduction);
    } else if (launcher == ISM_LAUNCHER_PMI) {
        status = ism_pmi_introduce(settings, time_to_connect(config, settings), &introduction);
    } else if ((status = ism_task_read(launcher, &task)) != ISM_OK) {
        return status;
    } else if (ism_boot_address_is_valid(settings->session_address, &port) && port != 0) {
        opening_of(control)->info.has_launcher = true;
        return plan_by_address(
            control, &(struct ism_boot_config){
                         .pe = task.pe, .n_pes = task.n_pes, .address = settings->session_address});
    } else {
        status = introduce_by_search(&task, config, settings, &introduction);
    }
    return status == ISM_OK ? plan_by_introduction(control, &introduction) : status;
}

/* Finds this PE's number, and either oshrun's launch info or where to meet. */
static enum ism_status plan(struct ism_control *control, const struct ism_boot_config *config,
                            const struct ism_settings *settings, struct ism_origin_details *details)
{
    if (config->method == ISM_BOOT_ADDRESS)
        return plan_by_address(control, config);
    if (config->method == ISM_BOOT_UNIQUE_ID)
        return plan_by_id(control, config->pe, config->n_pes, config->unique_id);

    const enum ism_origin origin = ism_origin_of(settings, details);
    ism_origin_claim(settings);
    if (config->method == ISM_BOOT_MPI) {
        struct ism_introduction introduction;
        const enum ism_status status = ism_mpi_introduce(settings, config->mpi_comm, &introduction);
        return status == ISM_OK ? plan_by_introduction(control, &introduction) : status;
    }
    if (origin == ISM_STARTED_BY_OTHER_LAUNCHER)
        return plan_by_launcher(control, details->launcher, config, settings);
    if (origin == ISM_STARTED_BY_HAND)
        return plan_by_hand(control, settings);
    if (origin == ISM_STARTED_BY_OSHRUN) {
        control->under_oshrun = true;
        return take_place(control, details->launch.pe, details->launch.n_pes);
    }
    if (settings->n_pes != 1 && settings->launcher[0] == '\0')
        ism_launcher_check_alone();
    return take_place(control, 0, 1);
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
    if (info->listen_fd >= 0 || control->pe != 0 || info->job != 0)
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
        opening_of(control)->hello = *hello;
        control->hub_addresses = info->ways_back.list;
        control->n_hub_addresses = info->ways_back.count;
        control->greet = greet;
        return status;
    }
    control->hub_pe = info->hub_pe = control->pe;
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

/* `launch` counts only under oshrun. */
static enum ism_status join(struct ism_control *control, const struct ism_boot_config *config,
                            const struct ism_settings *settings,
                            const struct ism_launch_info *launch)
{
    struct ism_hello hello = {.magic = ISM_PROTOCOL_MAGIC,
                              .protocol = ISM_PROTOCOL_VERSION,
                              .version = ISM_VERSION,
                              .pid = control->pid,
                              .timeout = time_to_connect(config, settings),
                              .remind = settings->stall_time,
                              .outage = settings->outage_time};
    enum ism_status status;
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
        status = ism_launcher_connect(launch, &hello, &control->socket);
    } else if ((status = add_protection(&opening_of(control)->info, config, settings)) == ISM_OK) {
        status = connect_to_hub(control, &hello);
    }
    /* The welcome gives the address at which other hosts reached the hub. That is this PE's too, if
     * it is on the hub's host. */
    const struct sockaddr_storage own_address = control->local_address;
    const bool is_remote = status == ISM_OK && !ism_connection_is_local(control->socket.fd);
    if (status == ISM_OK)
        status = await_welcome(control, ism_deadline(start, hello.timeout));
    if (is_remote) {
        pthread_mutex_lock(&control->lock);
        control->local_address = own_address;
        pthread_mutex_unlock(&control->lock);
    }
    return status;
}

enum ism_status ism_boot_open(const struct ism_boot_config *config,
                              const struct ism_settings *settings, struct ism_control **control)
{
    struct ism_control *opened = create(settings);
    if (opened == NULL)
        return ism_memory_error("the job's control channel");
    opened->background = config->background;
    struct ism_origin_details details = {0};
    enum ism_status status = plan(opened, config, settings, &details);
    if (status == ISM_OK)
        status = join(opened, config, settings, &details.launch);
    if (status == ISM_OK)
        *control = opened;
    else
        ism_control_free(opened);
    return status;
}
