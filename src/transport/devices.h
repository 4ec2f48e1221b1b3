/* This host's network devices, and the choice of links among them. Also serves `isomem doctor`. */
#ifndef ISM_TRANSPORT_DEVICES_H
#define ISM_TRANSPORT_DEVICES_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

#include "base/settings.h"
#include "base/status.h"
#include "transport/network.h"

enum {
    ISM_MAX_DEVICES = 64
};

/* An IP interface, or one port of an RDMA device. */
struct ism_device {
    char name[64];     /* "eth0" or "mlx5_0"; "mlx5_0:2" for a port after the first */
    char hardware[56]; /* the name without the port */
    unsigned port;     /* RDMA only */
    bool rdma;
    bool roce;
    const char *fault; /* why it cannot carry data, such as "is down"; NULL if it can */
    unsigned mbit;     /* its nominal rate; 0 if unknown */
    struct sockaddr_storage address; /* IP only: the one that UCX will use */
};

struct ism_gid {
    char address[48];
    char type[16];      /* such as "RoCE v2" */
    char interface[16]; /* RoCE only */
};

struct ism_link_plan {
    size_t count;
    struct ism_device devices[ISM_MAX_LINKS];
    unsigned weights[ISM_MAX_LINKS]; /* all 0 if none was given */
    bool named;                      /* by the user */
};

/* Fills up to ISM_MAX_DEVICES entries in the order of their names, and returns their number. */
size_t ism_rdma_devices(struct ism_device *devices);

/* False if the port's table has nothing at `index`. */
bool ism_device_gid(const struct ism_device *device, unsigned index, struct ism_gid *gid);

/* The present state of a device, as in ism_device.fault. */
const char *ism_device_fault(const struct ism_device *device);

/* The links that the settings ask for; else the active RDMA ports, if `try_rdma`; else the
 * interface that holds `local`, which is NULL for loopback. Named links may have a fault. */
enum ism_status ism_links_choose(const struct ism_settings *settings,
                                 const struct sockaddr_storage *local, bool try_rdma,
                                 struct ism_link_plan *plan);

/* Loads the providers of IBV_EXTEND_DRIVERS and then UCX, and gives its version. */
enum ism_status ism_ucx_load(const struct ism_settings *settings, const char **version);

#endif
