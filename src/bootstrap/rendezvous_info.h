/* What a PE knows before it joins a job over TCP, and the ways to learn it. */
#ifndef ISM_BOOTSTRAP_RENDEZVOUS_INFO_H
#define ISM_BOOTSTRAP_RENDEZVOUS_INFO_H

#include "base/numbers.h"
#include "bootstrap/address.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/proof.h"
#include "bootstrap/tls.h"
#include "control/exit_cause.h"
#include "control/socket.h"

struct ism_rendezvous_info {
    struct ism_addresses addresses; /* PE 0's */
    int listen_fd;                  /* on PE 0, once it listens; else -1 */
    int hub_pe;                     /* 0, unless another PE made the unique id */
    bool listener_is_lent;          /* the program keeps a copy */
    bool frees_port;                /* once all have joined, since another job may want it */
    bool has_launcher;              /* which gathers the PEs' output */
    bool only_these;                /* what arrives at another of PE 0's addresses is turned away */
    struct ism_secret secret;
    struct ism_tls *tls;

    /* If not 0, the hub is at one of the ports that ism_job_port derives from this, and
     * `addresses` have the first. */
    uint64_t job;

    /* For a PE that connects again. The hub offers the interfaces that `wanted` allows. */
    char wanted[ISM_SETTING_TEXT_MAX];
    uint64_t ticket;
    struct ism_addresses ways_back; /* on a PE that has dialled */
};

enum {
    ISM_JOB_PORTS = 8
};

/* Below the ports that the kernel and Kubernetes hand out. `index` is below ISM_JOB_PORTS. */
static inline uint16_t ism_job_port(uint64_t job, int index)
{
    return (uint16_t)(20000 + ism_digest(job, (uint64_t)index) % 10000);
}

/* Frees the port at once, even if a child that is about to exec still has the descriptor. */
static inline void ism_rendezvous_stop_listening(struct ism_rendezvous_info *info)
{
    if (info->listen_fd >= 0 && !info->listener_is_lent)
        shutdown(info->listen_fd, SHUT_RDWR);
    ism_socket_close(info->listen_fd);
    info->listen_fd = -1;
}

/* With `one_host`, PE 0 stays on loopback unless the settings name an address or an interface. */
enum ism_status ism_unique_id_create_for(const struct ism_settings *settings, bool one_host,
                                         struct ism_unique_id *id);

/* Fills in the address and the secret. The listener that waits with the id goes to PE 0, or with
 * `any_may_host` to the first PE that asks in the process that made the id. */
enum ism_status ism_unique_id_open(const struct ism_unique_id *id, int pe, bool any_may_host,
                                   struct ism_rendezvous_info *info);

/* Connects to PE 0, trying until the hello's time-out has run out, and is admitted. */
enum ism_status ism_rendezvous_dial(struct ism_rendezvous_info *info, struct ism_hello hello,
                                    struct ism_framed_socket *socket,
                                    struct ism_process *hub_process);

/* As ism_control.greet, for a PE that ism_rendezvous_dial has admitted with that hello. */
bool ism_rendezvous_greet(const struct ism_rendezvous_info *info, struct ism_hello hello, int fd,
                          uint64_t deadline, struct ism_framed_socket *socket);

#endif
