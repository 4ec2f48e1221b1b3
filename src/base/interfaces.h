/* This host's network interfaces, as the kernel lists them at this moment, and the settings that
 * choose among them. */
#ifndef ISM_BASE_INTERFACES_H
#define ISM_BASE_INTERFACES_H

#include <net/if.h>
#include <stddef.h>

#include "base/ip_address.h"
#include "base/status.h"

/* An interface has one entry without an address, and one more for each of its IP addresses.
 * Link-local ones are left out: using one needs the other host's name for the link. */
struct ism_interface {
    char name[IF_NAMESIZE];          /* with the address's label, if it has one: "eth0:1" */
    char device[IF_NAMESIZE];        /* without it: "eth0" */
    unsigned flags;                  /* IFF_UP and so on */
    struct sockaddr_storage address; /* with port 0, or of family AF_UNSPEC */
    unsigned prefix_bits;            /* of the address's subnet */
};

/* An array for the caller to free, which ends with an empty name. NULL with errno set. */
struct ism_interface *ism_interfaces_list(void);

/* A filter is a list of patterns with commas between, as NCCL and mpirun take them:
 *   eth0          that device, or if the host has none, those whose names start so
 *   eth*, ib[01]  a shell pattern
 *   10.1.0.0/16   the addresses in a subnet; without the length, that one address
 *   eth0:inet6    only addresses of that family, inet4 or inet6
 *   =eth0,eth1    from here on, whole names only
 *   ^docker,lo    from here on, what to leave out */
enum {
    ISM_MAX_PATTERNS = 32,
    ISM_MAX_WEIGHT = 1000000
};

struct ism_interface_pattern {
    char name[64]; /* as written, without its marks and suffixes */
    bool whole_name;
    bool excludes;
    int family;                     /* AF_UNSPEC for both */
    struct sockaddr_storage subnet; /* of family AF_UNSPEC if the pattern is a name */
    unsigned prefix_bits;
    unsigned weight; /* from "=weight"; 0 if none was given */
};

struct ism_interface_filter {
    size_t count;
    size_t including; /* the patterns that include come first */
    struct ism_interface_pattern patterns[ISM_MAX_PATTERNS];
};

/* Reads `text`, the value of `setting`, for a host with the interfaces `all`. A mistake is logged.
 * With `weighted`, a pattern may end in "=weight". An empty text lets everything pass. */
enum ism_status ism_interface_filter_parse(const char *setting, const char *text, bool weighted,
                                           const struct ism_interface *all,
                                           struct ism_interface_filter *filter);

/* Tells the filter of a device that is no interface, so that its name is not taken as a prefix. */
void ism_interface_filter_know(struct ism_interface_filter *filter, const char *name);

/* `address` may be NULL or of family AF_UNSPEC; then only a name can match. */
bool ism_interface_pattern_matches(const struct ism_interface_pattern *pattern, const char *name,
                                   const struct sockaddr_storage *address);

/* The index of the first pattern that includes the entry, so lower is preferred; 0 if the filter
 * only excludes; -1 if the entry does not pass. */
int ism_interface_rank(const struct ism_interface_filter *filter,
                       const struct ism_interface *entry);

/* Whether a pattern after "^" matches. */
bool ism_interface_is_excluded(const struct ism_interface_filter *filter, const char *name,
                               const struct sockaddr_storage *address);

/* Whether both are of one family, and agree in their first `bits` bits. */
bool ism_same_subnet(const struct sockaddr_storage *a, const struct sockaddr_storage *b,
                     unsigned bits);

#endif
