/* Checks the process's limits ahead of UCX, which may abort or try for ever when it meets them. */
#include <errno.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/proc.h"
#include "transport/ucx/internal.h"

int ism_descriptors_check(unsigned count)
{
    int taken[ISM_LINK_DESCRIPTORS];
    const size_t wanted = ism_min(count, ISM_COUNT_OF(taken));
    size_t opened = 0;
    while (opened < wanted && (taken[opened] = eventfd(0, EFD_CLOEXEC)) >= 0)
        opened++;
    const int error = opened < wanted ? errno : 0;
    while (opened > 0)
        close(taken[--opened]);
    return error;
}

/* A privileged process may pass the limit. A locked mapping without pages finds out. */
static bool may_lock(size_t size)
{
    void *probe = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    if (probe == MAP_FAILED)
        return errno != EAGAIN && errno != EPERM;
    munmap(probe, size);
    return true;
}

enum ism_status ism_pinning_check(const struct ism_link *link, size_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return ISM_OK;
    size_t needed = ism_read_number("/proc/self", "status", "VmPin:", 10, 0) * ISM_KIB + size;
    for (unsigned i = 0; i < link->net->n_links; i++)
        if (link->net->links[i].device.rdma)
            needed += ISM_PINNED_RESERVE;
    if (needed <= limit.rlim_cur || may_lock(needed))
        return ISM_OK;
    return ism_error(ISM_ERR_NO_MEMORY,
                     "RDMA over %s needs to lock %s, which is past the locked-memory limit of %s; "
                     "raise it with `ulimit -l unlimited`",
                     link->device.name, ism_size_text(needed).text,
                     ism_size_text(limit.rlim_cur).text);
}

void ism_add_locked_memory_hint(struct ism_text *text)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        ism_text_add(text, "; if the cause is the locked-memory limit of %s, raise `ulimit -l`",
                     ism_size_text(limit.rlim_cur).text);
}
