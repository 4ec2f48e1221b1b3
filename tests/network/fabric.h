/* Two PEs in one thread, joined by simulated RDMA links in the place of UCX, on a simulated clock.
 * The same seed gives the same run.
 *
 * The links delay and repeat packets. A cut one moves nothing, and its connections fail after a
 * while; of what was on the wire, some is dropped and some turns up much later. */
#ifndef TESTS_NETWORK_FABRIC_H
#define TESTS_NETWORK_FABRIC_H

#include "transport/ucx/internal.h"

enum {
    FABRIC_REGION = 3,
    FABRIC_STEPS_PER_TICK = 32,
    FABRIC_STEPS_PER_SECOND = FABRIC_STEPS_PER_TICK * ISM_TICKS_PER_SECOND
};

extern struct fabric {
    struct ism_network *networks[2];
    uint64_t steps;
    uint64_t events;                   /* departures and arrivals so far */
    uint64_t cut_until[ISM_MAX_LINKS]; /* a step; by PE 0's numbers, which PE 1 reverses */
    bool refuses_connections;
    void (*observe)(void); /* after every step and every event */
    unsigned long late_packets;
    unsigned long blocked_writes; /* late ones, which found their queue pair closed */
    unsigned warnings;
    char failure[640]; /* why the job was ended */
} fabric;

/* Each PE exposes its part of `memories` as FABRIC_REGION. */
void fabric_open(unsigned n_links, uint64_t seed, void *const memories[2], size_t size);
void fabric_step(void);
void fabric_close(void);

#endif
