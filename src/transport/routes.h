/* What the kernel's routing tables say about this host's devices. */
#ifndef ISM_TRANSPORT_ROUTES_H
#define ISM_TRANSPORT_ROUTES_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

#include "transport/pairing.h"

/* The devices that have a route, in any table, besides the one to their own subnet. */
struct ism_routes {
    bool unknown; /* the kernel did not tell, or there are too many */
    size_t count;
    struct {
        unsigned index;
        int family;
    } devices[64];
};

void ism_routes_read(struct ism_routes *routes);
enum ism_link_routes ism_routes_of(const struct ism_routes *routes, const char *device, int family);

/* The address that this host would send from; of family AF_UNSPEC without a route. Sends nothing.
 */
struct sockaddr_storage ism_route_source(const struct sockaddr_storage *destination);

#endif
