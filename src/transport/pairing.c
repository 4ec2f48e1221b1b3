#include "transport/pairing.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/interfaces.h"
#include "base/numbers.h"
#include "transport/network.h"

union end_address {
    struct sockaddr_storage any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
};

void ism_link_end_set_address(struct ism_link_end *end, const struct sockaddr_storage *address,
                              unsigned prefix_bits)
{
    const union end_address as = {*address};
    end->family = (uint8_t)address->ss_family;
    end->prefix_bits = (uint8_t)prefix_bits;
    memset(end->address, 0, sizeof end->address);
    if (end->family == AF_INET)
        memcpy(end->address, &as.four.sin_addr, sizeof as.four.sin_addr);
    else
        memcpy(end->address, &as.six.sin6_addr, sizeof as.six.sin6_addr);
}

struct sockaddr_storage ism_link_end_address(const struct ism_link_end *end)
{
    union end_address as = {{.ss_family = end->family}};
    if (end->family == AF_INET)
        memcpy(&as.four.sin_addr, end->address, sizeof as.four.sin_addr);
    else
        memcpy(&as.six.sin6_addr, end->address, sizeof as.six.sin6_addr);
    return as.any;
}

static enum ism_closeness closeness_from(const struct ism_link_end *from,
                                         const struct ism_link_end *to)
{
    const struct sockaddr_storage here = ism_link_end_address(from);
    const struct sockaddr_storage there = ism_link_end_address(to);
    const bool tcp = from->kind == ISM_LINK_TCP;
    if (from->family != to->family || from->family == AF_UNSPEC)
        return tcp ? ISM_APART : ISM_DOUBTFUL;
    /* Separate InfiniBand fabrics often keep the default prefix, which then says nothing. */
    if (from->kind == ISM_LINK_INFINIBAND && from->address[0] == 0xfe && from->address[1] == 0x80)
        return ISM_ROUTED;
    const bool one_machine = from->machine == to->machine;
    /* Two hosts with one address are in private networks of their own, as Docker makes them. */
    if (!one_machine && (ism_address_is_loopback(&here) || ism_same_host_address(&here, &there)))
        return ISM_APART;
    if (ism_same_subnet(&here, &there, from->prefix_bits))
        return ISM_ADJACENT;
    if (ism_address_is_loopback(&here))
        return ISM_DOUBTFUL;
    if (from->routes == ISM_ROUTES_OF_DEVICE || (tcp && one_machine))
        return ISM_ROUTED;
    return from->routes == ISM_ROUTES_OF_HOST || !tcp ? ISM_DOUBTFUL : ISM_APART;
}

enum ism_closeness ism_link_closeness(const struct ism_link_end *a, const struct ism_link_end *b)
{
    if (!a->up || !b->up || a->kind != b->kind)
        return ISM_APART;
    const enum ism_closeness forth = closeness_from(a, b);
    const enum ism_closeness back = closeness_from(b, a);
    return forth < back ? forth : back;
}

/* Where addresses leave it open, position decides: rail 1 of one host leads to rail 1 of the next.
 * A wrong guess costs an outage, so the last rounds guess only if there would be no link at all. */
static const struct round {
    enum ism_closeness least;
    bool any_position;
    bool last_resort;
} rounds[] = {{ISM_ADJACENT, false, false}, {ISM_ADJACENT, true, false},
              {ISM_ROUTED, false, false},   {ISM_ROUTED, true, true},
              {ISM_DOUBTFUL, false, true},  {ISM_DOUBTFUL, true, true}};

/* `partners` gets, for each of the leader's links, the other's link plus one. */
static void match(const struct ism_link_end *leader, size_t n_leader,
                  const struct ism_link_end *other, size_t n_other, unsigned *partners)
{
    unsigned taken = 0;
    for (const struct round *round = rounds; round < rounds + ISM_COUNT_OF(rounds); round++) {
        if (round->last_resort && taken != 0)
            return;
        for (unsigned i = 0; i < n_leader; i++) {
            for (unsigned j = 0; j < n_other && partners[i] == 0; j++) {
                if ((taken & 1U << j) == 0 &&
                    (round->any_position || leader[i].position == other[j].position) &&
                    ism_link_closeness(&leader[i], &other[j]) >= round->least) {
                    partners[i] = j + 1;
                    taken |= 1U << j;
                }
            }
        }
    }
}

size_t ism_links_pair(const struct ism_link_end *ours, size_t n_ours,
                      const struct ism_link_end *theirs, size_t n_theirs, bool we_lead,
                      struct ism_link_pair *pairs)
{
    unsigned partners[ISM_MAX_LINKS] = {0};
    n_ours = ism_min(n_ours, ISM_MAX_LINKS);
    n_theirs = ism_min(n_theirs, ISM_MAX_LINKS);
    if (we_lead)
        match(ours, n_ours, theirs, n_theirs, partners);
    else
        match(theirs, n_theirs, ours, n_ours, partners);
    size_t count = 0;
    for (unsigned i = 0; i < ISM_MAX_LINKS; i++)
        if (partners[i] != 0)
            pairs[count++] = we_lead ? (struct ism_link_pair){i, partners[i] - 1}
                                     : (struct ism_link_pair){partners[i] - 1, i};
    return count;
}

/* Returns whether one of them has an address that UCX cannot use. */
static bool add_ends(const struct ism_link_end *ends, size_t count, struct ism_text *text)
{
    bool more_addresses = false;
    for (const struct ism_link_end *end = ends; end < ends + count; end++) {
        char address[INET6_ADDRSTRLEN];
        const char *kind = end->kind == ISM_LINK_TCP    ? "TCP"
                           : end->kind == ISM_LINK_ROCE ? "RDMA by RoCE"
                                                        : "RDMA by InfiniBand";
        ism_text_add(text, "%s%s", end == ends ? "" : ", ", end->up ? kind : "down");
        if (end->up && inet_ntop(end->family, end->address, address, sizeof address) != NULL)
            ism_text_add(text, " at %s/%u", address, end->prefix_bits);
        more_addresses |= end->up && end->more_addresses;
    }
    return more_addresses;
}

void ism_links_explain(const struct ism_link_end *ours, size_t n_ours,
                       const struct ism_link_end *theirs, size_t n_theirs, struct ism_text *text)
{
    ism_text_add(text, "the links are ");
    bool more_addresses = add_ends(ours, n_ours, text);
    ism_text_add(text, " here and ");
    more_addresses |= add_ends(theirs, n_theirs, text);
    ism_text_add(text, " there; set ISOMEM_LINKS to devices of one kind that share a subnet, or "
                       "add routes between them");
    if (more_addresses)
        ism_text_add(text, ". UCX listens only on the first address of a device: make the one that "
                           "the hosts share the first, or give it a macvlan device of its own");
}
