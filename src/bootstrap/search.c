/* Start under srun without PMI, and under torchrun. These tell their tasks only a host. So the
 * tasks first meet as a short job at a port that each derives from the launcher's variables, and
 * that job carries the unique id, as PMIx would. */
#include "bootstrap/foreign.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "bootstrap/rendezvous_info.h"

static enum ism_status listen_at_free_port(const struct ism_task *task,
                                           struct ism_rendezvous_info *info)
{
    enum ism_status status = ISM_OK;
    if (task->one_host)
        status = ism_address_resolve("127.0.0.1:0", &info->addresses);
    else
        info->addresses = (struct ism_addresses){1, {ism_address_everywhere(0)}};
    for (int i = 0; status == ISM_OK && info->listen_fd < 0; i++) {
        ism_addresses_set_port(&info->addresses, ism_job_port(info->job, i));
        info->listen_fd = ism_address_try_listen(&info->addresses.list[0]);
        if (info->listen_fd < 0 && (errno != EADDRINUSE || i + 1 == ISM_JOB_PORTS))
            status =
                ism_system_error(errno,
                                 "cannot start the job; set SHMEM_UID_SESSION_ID to a free "
                                 "port of PE 0's host. The last of %d tries to listen was at %s",
                                 i + 1, ism_address_text(&info->addresses.list[0]).text);
    }
    return status;
}

static enum ism_status find_first_host(const struct ism_task *task,
                                       struct ism_rendezvous_info *info)
{
    const bool bare_ipv6 = strchr(task->first_host, ':') != NULL && task->first_host[0] != '[';
    char address[sizeof task->first_host + 16];
    snprintf(address, sizeof address, "%s%s%s:%u", bare_ipv6 ? "[" : "", task->first_host,
             bare_ipv6 ? "]" : "", ism_job_port(info->job, 0));
    return ism_address_resolve_from(task->source, address, &info->addresses);
}

enum ism_status ism_search_plan(const struct ism_task *task, struct ism_rendezvous_info *info)
{
    static atomic_uint n_rounds;
    info->has_launcher = true;
    info->job = ism_digest(task->job, n_rounds++) | 1;
    /* It keeps nobody out, but with a proof the hub answers before it admits. A task can then walk
     * away from a port that is silent. */
    info->secret = (struct ism_secret){.kind = ISM_PROOF_PLAIN, .size = ISM_SECRET_SIZE};
    return task->is_first ? listen_at_free_port(task, info) : find_first_host(task, info);
}

enum ism_status ism_search_introduce(struct ism_control *control, const struct ism_task *task,
                                     const struct ism_settings *settings,
                                     struct ism_introduction *introduction)
{
    static const char key[] = "unique id";
    struct ism_unique_id *id = &introduction->id;
    *introduction = (struct ism_introduction){.pe = task->pe, .n_pes = task->n_pes};
    enum ism_status status;
    if (task->pe == 0) {
        status = ism_unique_id_create_for(settings, task->one_host, id);
        if (status == ISM_OK)
            status = ism_control_publish(control, key, id, sizeof *id);
    } else {
        void *value = NULL;
        size_t size = 0;
        status = ism_control_lookup(control, 0, key, 0, &value, &size);
        if (status == ISM_OK && size == sizeof *id)
            memcpy(id, value, size);
        free(value);
    }
    if (status == ISM_OK)
        return ism_control_close(control);
    ism_control_abandon(control);
    return status;
}
