#include "core/router.h"

#include "base/log.h"
#include "core/route.h"
#include "core/trace.h"
#include "transport/shm/image.h"

size_t ism_links(struct ism_job *job, int pe, struct ism_link_info *links)
{
    return job->network != NULL ? job->network->ops->links(job->network, pe, links) : 0;
}

enum ism_status ism_find_link(struct ism_job *job, const char *call, int pe, int link,
                              struct ism_link_info *found)
{
    const enum ism_status status = ism_check_pe(job, call, pe);
    if (status != ISM_OK)
        return status;
    struct ism_link_info links[ISM_MAX_LINKS];
    const size_t count = ism_links(job, pe, links);
    if (link < 0 || (size_t)link >= count)
        return ism_error(
            ISM_ERR_INVALID,
            "%s: there is no link %d to PE %d, which has %zu; ISOMEM_LINKS chooses them", call,
            link, pe, count);
    *found = links[link];
    return ISM_OK;
}

/* For a call that insists on the network, or on one of its links. */
static ISM_NOINLINE enum ism_status insist_on_network(struct ism_job *job, struct ism_call call,
                                                      struct ism_route *route)
{
    struct ism_link_info link;
    if (call.on_link && ism_find_link(job, call.name, call.pe, call.link, &link) != ISM_OK)
        return ISM_ERR_INVALID;
    if (job->network != NULL && route->pointer != NULL) {
        route->pointer = NULL;
        /* Relaxed: a fence covers only the operations that happen before it anyway. */
        if (!atomic_load_explicit(&job->used_loopback, memory_order_relaxed))
            atomic_store_explicit(&job->used_loopback, true, memory_order_relaxed);
    }
    return ISM_OK;
}

ISM_INLINE enum ism_status find_route(struct ism_job *job, struct ism_call call, const char *role,
                                      const void *address, size_t size, enum ism_extent_check check,
                                      struct ism_route *route)
{
    if (ISM_UNLIKELY((unsigned)call.pe >= (unsigned)job->n_pes)) {
        ism_check_pe(job, call.name, call.pe);
        return ISM_ERR_INVALID;
    }
    if (ISM_UNLIKELY(!ism_locate_fast_as(job, address, size, check, &route->place))) {
        const enum ism_status status =
            ism_locate(job, call.name, role, address, size, check, &route->place);
        if (status != ISM_OK)
            return status;
    }
    route->pointer = ism_place_pointer(job, route->place, call.pe);
    return ISM_UNLIKELY(call.by_network || call.on_link) ? insist_on_network(job, call, route)
                                                         : ISM_OK;
}

enum ism_status ism_route(struct ism_job *job, struct ism_call call, const char *role,
                          const void *address, size_t size, enum ism_extent_check check,
                          struct ism_route *route)
{
    return find_route(job, call, role, address, size, check, route);
}

enum ism_status ism_route_source(struct ism_job *job, struct ism_call call, const void *address,
                                 size_t size, enum ism_extent_check check, struct ism_route *route)
{
    if (ISM_UNLIKELY(!ism_is_symmetric(job, address)) &&
        job->regions[ISM_REGION_GLOBALS].base != NULL && ism_image_is_constant(address, size)) {
        *route = (struct ism_route){.pointer = (char *)address};
        return ism_check_pe(job, call.name, call.pe);
    }
    return find_route(job, call, "source", address, size, check, route);
}

enum ism_status ism_report_count(const char *call, size_t count, size_t width)
{
    return ism_error(ISM_ERR_INVALID,
                     "%s: a count of %zu elements of %zu bytes overflows; is it a negative number?",
                     call, count, width);
}

ISM_INLINE enum ism_status check_transfer(struct ism_job *job, struct ism_call call,
                                          const char *local_role, const void *local, size_t count,
                                          size_t width)
{
    const size_t size = ism_bytes(count, width);
    if (ISM_UNLIKELY(size > PTRDIFF_MAX))
        return ism_report_count(call.name, count, width);
    return ism_check_local(job, call.name, local_role, local, size);
}

ISM_INLINE enum ism_status put(struct ism_job *job, struct ism_call call, void *dest,
                               const void *source, size_t size, enum ism_extent_check check)
{
    struct ism_route route;
    enum ism_status status = find_route(job, call, "dest", dest, size, check, &route);
    if (ISM_UNLIKELY(status != ISM_OK))
        return status;
    const uint64_t start = ism_trace_begin(job);
    if (route.pointer != NULL)
        ism_copy(route.pointer, source, size);
    else
        status = job->network->ops->put(job->network, call, route.place, source, size);
    ism_trace_end(job, call.name, start, (struct ism_traffic){.peer = call.pe, .sent = size});
    return status;
}

static enum ism_status get(struct ism_job *job, struct ism_call call, void *dest,
                           const void *source, size_t size, enum ism_extent_check check)
{
    struct ism_route route;
    enum ism_status status = ism_route_source(job, call, source, size, check, &route);
    if (ISM_UNLIKELY(status != ISM_OK))
        return status;
    const uint64_t start = ism_trace_begin(job);
    if (route.pointer != NULL)
        ism_copy(dest, route.pointer, size);
    else
        status = job->network->ops->get(job->network, call, dest, route.place, size);
    ism_trace_end(job, call.name, start, (struct ism_traffic){.peer = call.pe, .fetched = size});
    return status;
}

enum ism_status ism_put(struct ism_job *job, struct ism_call call, void *dest, const void *source,
                        size_t count, size_t width)
{
    if (count == 0)
        return ism_check_running(job, call.name);
    const enum ism_status status = check_transfer(job, call, "source", source, count, width);
    return status != ISM_OK ? status : put(job, call, dest, source, count * width, ISM_CHECK_BLOCK);
}

enum ism_status ism_get(struct ism_job *job, struct ism_call call, void *dest, const void *source,
                        size_t count, size_t width)
{
    if (count == 0)
        return ism_check_running(job, call.name);
    const enum ism_status status = check_transfer(job, call, "dest", dest, count, width);
    return status != ISM_OK ? status : get(job, call, dest, source, count * width, ISM_CHECK_BLOCK);
}

enum ism_status ism_put_element(struct ism_job *job, struct ism_call call, void *dest,
                                const void *source, size_t width)
{
    return put(job, call, dest, source, width, ISM_CHECK_ELEMENT);
}

enum ism_status ism_get_element(struct ism_job *job, struct ism_call call, void *dest,
                                const void *source, size_t width)
{
    return get(job, call, dest, source, width, ISM_CHECK_ELEMENT);
}

ISM_INLINE enum ism_status route_atomic(struct ism_job *job, struct ism_call call, const char *role,
                                        void *target, unsigned width, struct ism_route *route)
{
    const enum ism_status status =
        find_route(job, call, role, target, width, ISM_CHECK_ELEMENT, route);
    return status != ISM_OK ? status : ism_check_aligned(call.name, role, target, width);
}

static void update_mapped(struct ism_job *job, int pe, void *target,
                          const struct ism_atomic *atomic, void *fetched)
{
    const uint64_t old = ism_atomic_apply(target, *atomic);
    if (fetched != NULL)
        ism_atomic_store(fetched, atomic->width, old);
    if (atomic->op != ISM_ATOMIC_FETCH)
        ism_bell_ring(job->bells[pe]);
}

enum ism_status ism_update(struct ism_job *job, struct ism_call call, void *target,
                           const struct ism_atomic *atomic, void *fetched)
{
    struct ism_route route;
    enum ism_status status = route_atomic(job, call, "the target", target, atomic->width, &route);
    if (ISM_UNLIKELY(status != ISM_OK))
        return status;
    const uint64_t start = ism_trace_begin(job);
    if (route.pointer != NULL)
        update_mapped(job, call.pe, route.pointer, atomic, fetched);
    else
        status = job->network->ops->atomic(job->network, call, route.place, atomic, fetched);
    ism_trace_end(job, call.name, start,
                  (struct ism_traffic){.peer = call.pe,
                                       .sent = atomic->op != ISM_ATOMIC_FETCH ? atomic->width : 0,
                                       .fetched = fetched != NULL ? atomic->width : 0});
    return status;
}

enum ism_status ism_put_signal(struct ism_job *job, struct ism_call call, void *dest,
                               const void *source, size_t count, size_t width, void *signal,
                               const struct ism_atomic *update)
{
    if (count == 0)
        return ism_update(job, call, signal, update, NULL);
    const size_t size = ism_bytes(count, width);
    struct ism_route data;
    struct ism_route flag;
    enum ism_status status = check_transfer(job, call, "source", source, count, width);
    if (status == ISM_OK)
        status = find_route(job, call, "dest", dest, size, ISM_CHECK_BLOCK, &data);
    if (status == ISM_OK)
        status = route_atomic(job, call, "the signal", signal, update->width, &flag);
    if (status != ISM_OK)
        return status;

    const uint64_t start = ism_trace_begin(job);
    if (data.pointer != NULL && flag.pointer != NULL) {
        ism_copy(data.pointer, source, size);
        update_mapped(job, call.pe, flag.pointer, update, NULL);
    } else {
        status = job->network->ops->put_signal(job->network, call, data.place, source, size,
                                               flag.place, update);
    }
    ism_trace_end(job, call.name, start,
                  (struct ism_traffic){.peer = call.pe, .sent = size + update->width});
    return status;
}

enum ism_status ism_fence(struct ism_job *job, const char *call)
{
    /* Orders our stores to mapped peers; pairs with the acquire in a waiting PE's load. */
    ism_fence_release();
    if (job->network == NULL)
        return ism_check_running(job, call);
    /* The network's fence cannot hold back a later store to the same PE. */
    if (atomic_load_explicit(&job->used_loopback, memory_order_relaxed))
        return ism_quiet(job, call, ISM_ALL_PES);
    return job->network->ops->fence(job->network, call);
}

enum ism_status ism_quiet(struct ism_job *job, const char *call, int pe)
{
    enum ism_status status =
        pe == ISM_ALL_PES ? ism_check_running(job, call) : ism_check_pe(job, call, pe);
    if (status != ISM_OK)
        return status;
    const uint64_t start = ism_trace_begin(job);
    /* Complete means visible to all: a later load must not pass our stores. Pairs with the same
     * fence in a peer's quiet. */
    ism_fence_full();
    if (job->network != NULL)
        status = job->network->ops->quiet(job->network, (struct ism_call){.name = call, .pe = pe});
    ism_trace_end(job, call, start, (struct ism_traffic){.peer = ISM_NO_PEER});
    return status;
}
