/* Checks the process's limits ahead of UCX, which may abort or try for ever when it meets them. */
#include <errno.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/proc.h"
#include "transport/ucx/internal.h"

enum {
    BUFFERS_PER_PE = 64,
    FEWEST_BUFFERS = 256,
    MOST_BUFFERS = 4096,
    BUFFER_SIZE = 8448
};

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

/* UCX aborts if it cannot start its thread. */
int ism_start_check(unsigned descriptors)
{
    pthread_attr_t defaults;
    size_t stack = 0;
    if (pthread_attr_init(&defaults) == 0) {
        pthread_attr_getstacksize(&defaults, &stack);
        pthread_attr_destroy(&defaults);
    }
    const size_t size = stack + 16 * ISM_MIB;
    void *probe = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (probe == MAP_FAILED)
        return errno;
    munmap(probe, size);
    return ism_descriptors_check(descriptors);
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

static rlim_t locked_memory_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_MEMLOCK, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

/* All peers share them, and an overrun costs a millisecond. UCX's own number would have every PE of
 * a small job pin over 30 MiB for each link. */
unsigned ism_receive_buffers(const struct ism_net *net)
{
    return (unsigned)ism_min(ism_max(BUFFERS_PER_PE * (size_t)net->n_pes, FEWEST_BUFFERS),
                             MOST_BUFFERS);
}

size_t ism_pinned_reserve(const struct ism_net *net)
{
    return 12 * ISM_MIB + (size_t)(ism_receive_buffers(net) - FEWEST_BUFFERS) * BUFFER_SIZE;
}

static size_t pinned_with(const struct ism_net *net, size_t size)
{
    size += ism_read_number("/proc/self", "status", "VmPin:", 10, 0) * ISM_KIB;
    for (unsigned i = 0; i < net->n_links; i++)
        if (net->links[i].device.rdma)
            size += ism_pinned_reserve(net);
    return size;
}

bool ism_may_pin(const struct ism_net *net, size_t size)
{
    const rlim_t limit = locked_memory_limit();
    if (limit == RLIM_INFINITY)
        return true;
    const size_t needed = pinned_with(net, size);
    return needed <= limit || may_lock(needed);
}

enum ism_status ism_pinning_check(const struct ism_link *link, size_t size)
{
    if (ism_may_pin(link->net, size))
        return ISM_OK;
    return ism_error(ISM_ERR_NO_MEMORY,
                     "RDMA over %s needs to lock %s, which is past the locked-memory limit of %s; "
                     "raise it with `ulimit -l unlimited`",
                     link->device.name, ism_size_text(pinned_with(link->net, size)).text,
                     ism_size_text(locked_memory_limit()).text);
}

void ism_add_locked_memory_hint(struct ism_text *text)
{
    const rlim_t limit = locked_memory_limit();
    if (limit != RLIM_INFINITY)
        ism_text_add(text, "; if the cause is the locked-memory limit of %s, raise `ulimit -l`",
                     ism_size_text(limit).text);
}
