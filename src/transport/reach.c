/* Every host tells its interfaces. For each other host, a PE then takes the best pair of one of its
 * own and one of theirs. The other host comes to the same pair. */
#include "transport/reach.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "transport/devices.h"

static const char candidates_key[] = "net.candidates";

/* An interface by which a PE has met the hub is known to lead somewhere. Two others in one subnet
 * may be parts of separate private networks, so a known route is preferred to them. */
static int merit(enum ism_closeness closeness, int n_met)
{
    static const int merits[][3] = {[ISM_APART] = {0, 0, 0},
                                    [ISM_DOUBTFUL] = {0, 1, 2},
                                    [ISM_ROUTED] = {3, 4, 6},
                                    [ISM_ADJACENT] = {5, 7, 8}};
    return merits[closeness][n_met];
}

struct device_pair {
    int merit; /* 0: there is none */
    size_t first;
    size_t second;
};

static struct device_pair best_way(const struct ism_link_candidates *first,
                                   const struct ism_link_candidates *second)
{
    struct device_pair best = {0};
    for (size_t i = 0; i < first->count; i++) {
        for (size_t j = 0; j < second->count; j++) {
            const int found = merit(ism_link_closeness(&first->ends[i], &second->ends[j]),
                                    (first->met == i + 1) + (second->met == j + 1));
            if (found > best.merit)
                best = (struct device_pair){found, i, j};
        }
    }
    return best;
}

static void add_address(struct ism_reach *reach, struct sockaddr_storage address)
{
    for (size_t i = 0; i < reach->count; i++)
        if (ism_same_host_address(&reach->addresses[i], &address))
            return;
    if (reach->count < ISM_MAX_LINKS)
        reach->addresses[reach->count++] = address;
}

/* False unless the two hosts share a subnet. */
static bool add_way(struct ism_reach *reach, const struct ism_link_candidates *ours,
                    const struct ism_link_candidates *theirs, bool we_lead)
{
    const struct device_pair way = we_lead ? best_way(ours, theirs) : best_way(theirs, ours);
    if (way.merit == 0)
        return false;
    const size_t index = we_lead ? way.first : way.second;
    const struct ism_link_end *own = &ours->ends[index];
    const struct ism_link_end *other = &theirs->ends[we_lead ? way.second : way.first];
    const bool adjacent = ism_link_closeness(own, other) == ISM_ADJACENT;
    struct sockaddr_storage source = {0};
    if (!adjacent && ours->met != index + 1) {
        const struct sockaddr_storage destination = ism_link_end_address(other);
        source = ism_route_source(&destination);
    }
    add_address(reach, source.ss_family != AF_UNSPEC ? source : ism_link_end_address(own));
    return adjacent;
}

static enum ism_status fetch(struct ism_control *control, int pe,
                             struct ism_link_candidates *candidates)
{
    void *value;
    size_t size;
    const enum ism_status status =
        ism_control_lookup(control, pe, candidates_key, 0, &value, &size);
    if (status != ISM_OK)
        return status;
    if (size == sizeof *candidates)
        memcpy(candidates, value, size);
    free(value);
    if (size != sizeof *candidates || candidates->count > ISM_MAX_CANDIDATES ||
        candidates->met > candidates->count)
        return ism_error(ISM_ERR_PEER, "PE %d sent a malformed list of its interfaces", pe);
    return ISM_OK;
}

/* A route may or may not lead to the first address, so this is no error. */
static void warn_of_second_address(const struct ism_link_candidates *ours,
                                   const struct sockaddr_storage *local, int peer)
{
    if (ours->met == 0)
        return;
    const struct sockaddr_storage first = ism_link_end_address(&ours->ends[ours->met - 1]);
    if (!ism_same_host_address(&first, local))
        ism_log(ISM_LOG_WARN,
                "this host met the job at %s, but UCX listens only on the first address of a "
                "device, %s, and PE %d is in no subnet with that one; unless a route leads there, "
                "swap the two addresses, or give one a macvlan device of its own",
                ism_address_text_without_port(local).text,
                ism_address_text_without_port(&first).text, peer);
}

enum ism_status ism_reach_survey(struct ism_control *control, const struct ism_settings *settings,
                                 const int *leaders, int n_hosts, int host, struct ism_reach *reach)
{
    const bool leads = ism_control_pe(control) == leaders[host];
    struct sockaddr_storage local;
    ism_control_local_address(control, &local);
    /* A host that cannot tell its interfaces offers none, and takes part all the same. */
    struct ism_link_candidates ours = {0};
    const enum ism_status own = leads ? ism_links_candidates(settings, &local, &ours) : ISM_OK;
    enum ism_status status =
        leads ? ism_control_publish(control, candidates_key, &ours, sizeof ours) : ISM_OK;
    if (status == ISM_OK)
        status = ism_control_replicate(control, candidates_key);
    if (status == ISM_OK)
        status = fetch(control, leaders[host], &ours);

    *reach = (struct ism_reach){0};
    int distant = -1;
    for (int other = 0; other < n_hosts && status == ISM_OK; other++) {
        struct ism_link_candidates theirs;
        status = fetch(control, leaders[other], &theirs);
        if (status == ISM_OK && theirs.ends[0].machine != ours.ends[0].machine &&
            !add_way(reach, &ours, &theirs, host < other))
            distant = leaders[other];
    }
    if (status != ISM_OK)
        return status;
    if (leads && distant >= 0 && settings->links[0] == '\0')
        warn_of_second_address(&ours, &local, distant);
    if (reach->count == 0) /* so that the first contact can say what is wrong */
        add_address(reach, local);
    return own;
}
