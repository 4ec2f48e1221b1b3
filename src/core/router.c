#include "core/router.h"

#include "base/log.h"
#include "core/globals.h"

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

ISM_INLINE enum ism_status locate(struct ism_job *job, struct ism_call call, const char *role,
                                  const void *address, size_t size, enum ism_extent_check check,
                                  struct ism_place *place)
{
    if (ISM_UNLIKELY((unsigned)call.pe >= (unsigned)job->n_pes)) {
        ism_check_pe(job, call.name, call.pe);
        return ISM_ERR_INVALID;
    }
    const enum ism_status status =
        ISM_LIKELY(ism_locate_fast_as(job, address, size, check, place))
            ? ISM_OK
            : ism_locate(job, call.name, role, address, size, check, place);
    if (ISM_UNLIKELY(status == ISM_OK && call.on_link))
        return ism_find_link(job, call.name, call.pe, call.link, &(struct ism_link_info){0});
    return status;
}

static enum ism_status aim_at_constant(struct ism_job *job, struct ism_operation *get,
                                       const void *address)
{
    const struct ism_call call = get->call;
    const enum ism_status status =
        call.on_link ? ism_find_link(job, call.name, call.pe, call.link, &(struct ism_link_info){0})
                     : ism_check_pe(job, call.name, call.pe);
    if (status == ISM_OK)
        ism_aim_at_constant(job, get, address);
    return status;
}

ISM_INLINE enum ism_status aim(struct ism_job *job, struct ism_operation *operation,
                               const void *address, size_t size, enum ism_extent_check check)
{
    const struct ism_call call = operation->call;
    const bool gets = operation->kind == ISM_GET;
    if (gets && ISM_UNLIKELY(!ism_is_symmetric(job, address)) &&
        ism_is_constant(job, address, size))
        return aim_at_constant(job, operation, address);
    return locate(job, call, gets ? "source" : "dest", address, size, check, &operation->place);
}

enum ism_status ism_aim(struct ism_job *job, struct ism_operation *operation, const void *address,
                        size_t size, enum ism_extent_check check)
{
    return aim(job, operation, address, size, check);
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

ISM_INLINE enum ism_status transfer(struct ism_job *job, enum ism_operation_kind kind,
                                    struct ism_call call, const void *remote, const void *local,
                                    size_t size, enum ism_extent_check check)
{
    struct ism_operation operation = ism_transfer_of(kind, call, ism_place_at(0, 0), local, size);
    const enum ism_status status = aim(job, &operation, remote, size, check);
    return ISM_UNLIKELY(status != ISM_OK) ? status : ism_execute(job, &operation);
}

enum ism_status ism_put(struct ism_job *job, struct ism_call call, void *dest, const void *source,
                        size_t count, size_t width)
{
    if (count == 0)
        return ism_check_running(job, call.name);
    const enum ism_status status = check_transfer(job, call, "source", source, count, width);
    return status != ISM_OK
               ? status
               : transfer(job, ISM_PUT, call, dest, source, count * width, ISM_CHECK_BLOCK);
}

enum ism_status ism_get(struct ism_job *job, struct ism_call call, void *dest, const void *source,
                        size_t count, size_t width)
{
    if (count == 0)
        return ism_check_running(job, call.name);
    const enum ism_status status = check_transfer(job, call, "dest", dest, count, width);
    return status != ISM_OK
               ? status
               : transfer(job, ISM_GET, call, source, dest, count * width, ISM_CHECK_BLOCK);
}

enum ism_status ism_put_element(struct ism_job *job, struct ism_call call, void *dest,
                                const void *source, size_t width)
{
    return transfer(job, ISM_PUT, call, dest, source, width, ISM_CHECK_ELEMENT);
}

enum ism_status ism_get_element(struct ism_job *job, struct ism_call call, void *dest,
                                const void *source, size_t width)
{
    return transfer(job, ISM_GET, call, source, dest, width, ISM_CHECK_ELEMENT);
}

ISM_INLINE enum ism_status update(struct ism_job *job, struct ism_operation *operation,
                                  const char *role, void *target)
{
    const unsigned width = operation->atomic->width;
    enum ism_status status =
        locate(job, operation->call, role, target, width, ISM_CHECK_ELEMENT, &operation->variable);
    if (status == ISM_OK)
        status = ism_check_aligned(operation->call.name, role, target, width);
    return ISM_UNLIKELY(status != ISM_OK) ? status : ism_execute(job, operation);
}

enum ism_status ism_update(struct ism_job *job, struct ism_call call, void *target,
                           const struct ism_atomic *atomic, void *fetched)
{
    if (ISM_UNLIKELY(atomic->op == ISM_ATOMIC_FETCH && !ism_is_symmetric(job, target) &&
                     ism_is_constant(job, target, atomic->width)))
        return ism_get_element(job, call, fetched, target, atomic->width);
    struct ism_operation operation = {
        .kind = ISM_UPDATE, .call = call, .local = fetched, .atomic = atomic};
    return update(job, &operation, "the target", target);
}

enum ism_status ism_put_signal(struct ism_job *job, struct ism_call call, void *dest,
                               const void *source, size_t count, size_t width, void *signal,
                               const struct ism_atomic *atomic)
{
    if (count == 0)
        return ism_update(job, call, signal, atomic, NULL);
    const size_t size = ism_bytes(count, width);
    struct ism_operation operation =
        ism_transfer_of(ISM_PUT_SIGNAL, call, ism_place_at(0, 0), source, size);
    operation.atomic = atomic;
    enum ism_status status = check_transfer(job, call, "source", source, count, width);
    if (status == ISM_OK)
        status = aim(job, &operation, dest, size, ISM_CHECK_BLOCK);
    return status != ISM_OK ? status : update(job, &operation, "the signal", signal);
}
