/* The router's front: checks the addresses that a program gives, and executes the operation.
 *
 * A mistake is logged and comes back as a status with nothing done; the interface decides whether
 * it ends the job. A count of 0 does nothing. Everything here is thread-safe. */
#ifndef ISM_CORE_ROUTER_H
#define ISM_CORE_ROUTER_H

#include "core/operation.h"

/* `count` elements of `width` bytes. */
enum ism_status ism_put(struct ism_job *job, struct ism_call call, void *dest, const void *source,
                        size_t count, size_t width);
enum ism_status ism_get(struct ism_job *job, struct ism_call call, void *dest, const void *source,
                        size_t count, size_t width);

/* Explains that such a transfer's size overflows. */
ISM_COLD enum ism_status ism_report_count(const char *call, size_t count, size_t width);

/* What ism_map_element turned down: one element, checked as ISM_CHECK_ELEMENT. */
enum ism_status ism_put_element(struct ism_job *job, struct ism_call call, void *dest,
                                const void *source, size_t width);
enum ism_status ism_get_element(struct ism_job *job, struct ism_call call, void *dest,
                                const void *source, size_t width);

/* `blocks` runs of `count` elements. Strides are in elements, and may be zero or negative. */
struct ism_layout {
    size_t width;
    size_t count;
    size_t blocks;
    ptrdiff_t dest_stride;
    ptrdiff_t source_stride;
};

enum ism_status ism_put_strided(struct ism_job *job, struct ism_call call, void *dest,
                                const void *source, const struct ism_layout *layout);
enum ism_status ism_get_strided(struct ism_job *job, struct ism_call call, void *dest,
                                const void *source, const struct ism_layout *layout);

/* `fetched` receives the old value in atomic->width bytes; NULL fetches nothing. Wakes the target.
 */
enum ism_status ism_update(struct ism_job *job, struct ism_call call, void *target,
                           const struct ism_atomic *atomic, void *fetched);

/* A put, and then an update of `signal` that the target sees only after the data. The signal is
 * sent even when the count is 0. */
enum ism_status ism_put_signal(struct ism_job *job, struct ism_call call, void *dest,
                               const void *source, size_t count, size_t width, void *signal,
                               const struct ism_atomic *atomic);

/* For the router's own files: checks the call's PE and link and `size` bytes at `address`, and aims
 * the operation there. The source of a get may also be one of the executable's constants. */
enum ism_status ism_aim(struct ism_job *job, struct ism_operation *operation, const void *address,
                        size_t size, enum ism_extent_check check);

/* The links to a PE, in ISM_MAX_LINKS entries at most; none in a job without a network. */
size_t ism_links(struct ism_job *job, int pe, struct ism_link_info *links);

/* Checks the PE and the link's number. */
enum ism_status ism_find_link(struct ism_job *job, const char *call, int pe, int link,
                              struct ism_link_info *found);

#endif
