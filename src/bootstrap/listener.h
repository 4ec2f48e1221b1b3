/* The listening port of a TCP rendezvous. It brings the hub those who prove to be PEs of the job,
 * and keeps whatever else connects from costing the job more than a few descriptors. */
#ifndef ISM_BOOTSTRAP_LISTENER_H
#define ISM_BOOTSTRAP_LISTENER_H

#include "bootstrap/rendezvous_info.h"
#include "control/hub.h"
#include "control/loop.h"

struct ism_listener {
    int loop;
    struct ism_hub *hub;
    struct ism_rendezvous_info *info; /* its listening socket is ours to close */
    uint64_t pid_space;
    uint64_t ticket; /* random: what a PE that has joined shows to connect again */

    /* The rest starts as zero. */
    struct ism_watch watch;
    struct ism_pending_connection *oldest;
    struct ism_pending_connection *newest;
    int n_pending;
    int n_warnings;
    uint64_t listen_again_at;

    /* For PEs that connect again, once one on another host has joined. */
    int n_pes;
    struct ism_addresses ways_back;
    int second_fd; /* takes only those, if the first socket cannot; else 0 */
    struct ism_watch second_watch;
};

/* False with errno set. */
bool ism_listener_open(struct ism_listener *listener);

/* Frees the port at which PEs join. Connections that are open stay until ism_listener_close. */
void ism_listener_stop_listening(struct ism_listener *listener);
void ism_listener_close(struct ism_listener *listener);

/* Takes over a connection. */
void ism_listener_receive(struct ism_listener *listener, int fd);

/* As ism_hub_advance. */
uint64_t ism_listener_advance(struct ism_listener *listener);

#endif
