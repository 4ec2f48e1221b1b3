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

    /* The rest starts as zero. */
    struct ism_watch watch;
    struct ism_pending_connection *oldest;
    struct ism_pending_connection *newest;
    int n_pending;
    int n_warnings;
    uint64_t listen_again_at;
};

/* False with errno set. */
bool ism_listener_open(struct ism_listener *listener);

/* Takes no more connections. Those that are open stay until ism_listener_close. */
void ism_listener_stop_listening(struct ism_listener *listener);
void ism_listener_close(struct ism_listener *listener);

/* Takes over a connection. */
void ism_listener_receive(struct ism_listener *listener, int fd);

/* As ism_hub_advance. */
uint64_t ism_listener_advance(struct ism_listener *listener);

#endif
