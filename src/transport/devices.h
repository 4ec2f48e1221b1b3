/* This host's network devices, and the choice of links among them. Also serves `isomem doctor`. */
#ifndef ISM_TRANSPORT_DEVICES_H
#define ISM_TRANSPORT_DEVICES_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

#include "base/interfaces.h"
#include "base/settings.h"
#include "base/status.h"
#include "transport/network.h"
#include "transport/pairing.h"
#include "transport/reach.h"
#include "transport/routes.h"

enum {
    ISM_MAX_DEVICES = 64,
    ISM_MAX_CANDIDATES = 16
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
    struct ism_link_end end;         /* for pairing; ism_rdma_devices leaves it zero */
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

/* All of them, at one moment. */
struct ism_host_devices {
    uint32_t machine;
    struct ism_interface *interfaces;
    struct ism_routes routes;
    size_t n_ports;
    struct ism_device ports[ISM_MAX_DEVICES];
};

enum ism_status ism_host_devices_read(const struct ism_settings *settings,
                                      struct ism_host_devices **result);
void ism_host_devices_free(struct ism_host_devices *host);

/* With the address that UCX will use: the first of `family`, or else of the other one. */
void ism_interface_describe(const struct ism_host_devices *host, const char *name, int family,
                            struct ism_device *device);

/* NULL if no interface has the address. */
const struct ism_interface *ism_interface_holding(const struct ism_host_devices *host,
                                                  const struct sockaddr_storage *address);

/* The links that the settings ask for; else the active RDMA ports, if `try_rdma`; else the
 * interfaces of `reach`, which may be NULL on one machine. Named links may have a fault. */
enum ism_status ism_links_plan(const struct ism_settings *settings, const struct ism_reach *reach,
                               bool try_rdma, struct ism_link_plan *plan);

/* The same without a job, if `local` leads to all other hosts. It is NULL on one machine. */
enum ism_status ism_links_choose(const struct ism_settings *settings,
                                 const struct sockaddr_storage *local, bool try_rdma,
                                 struct ism_link_plan *plan);

/* The interfaces that could lead to another host, once for each family. Plain bytes. */
struct ism_link_candidates {
    uint32_t count;
    uint32_t met; /* which of them, from 1, holds `local`; 0 if none does */
    struct ism_link_end ends[ISM_MAX_CANDIDATES];
};

enum ism_status ism_links_candidates(const struct ism_settings *settings,
                                     const struct sockaddr_storage *local,
                                     struct ism_link_candidates *candidates);

/* Loads the providers of IBV_EXTEND_DRIVERS and then UCX, and gives its version. */
enum ism_status ism_ucx_load(const struct ism_settings *settings, const char **version);

#endif
