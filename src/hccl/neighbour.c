#include "hccl/neighbour.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/copy.h"
#include "base/thread.h"

enum {
    BOUNCE_BUFFERS = 4,
    BOUNCE_BUFFER_SIZE = 256 << 10
};

/* Each change of state is sequentially consistent, and hands the bounce buffer's contents to the
 * reader. */
enum bounce_buffer_state {
    FREE,
    TAKEN,
    SUBMITTED,
    SERVED
};

struct bounce_buffer {
    alignas(ISM_CACHE_LINE) atomic_uint state;
    int client;
    uint32_t region;
    bool writes;
    uint64_t offset;
    size_t size;
    alignas(ISM_CACHE_LINE) char data[BOUNCE_BUFFER_SIZE];
};

struct bounce_area {
    atomic_uint submissions; /* the server sleeps on it */
    pid_t pid;
    uint64_t *token_address; /* private to the owner: shows that `pid` is that process here too */
    uint64_t token;
    struct bounce_buffer bounce_buffers[BOUNCE_BUFFERS];
};
_Static_assert(sizeof(struct bounce_area) <= ISM_HCCL_BOUNCE_AREA_SIZE, "the bounce area fits");

struct ism_server {
    struct ism_comm *comm;
    pthread_t thread;
    uint64_t token;
    atomic_bool stopping;
};

static struct bounce_area *bounce_area_of(const struct ism_comm *comm, int rank)
{
    return (void *)ism_comm_heap(comm, rank);
}

static void call_server(struct bounce_area *bounce_area)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every rank of this host is mapped */
    bounce_area->submissions++;
    syscall(SYS_futex, &bounce_area->submissions, FUTEX_WAKE, 1, NULL, NULL, 0);
}

/* The client has checked the range, and is a process of our own user. */
static void serve_bounce_buffer(struct ism_comm *comm, struct bounce_buffer *bounce_buffer)
{
    const unsigned index = bounce_buffer->region - ISM_REGION_COUNT;
    if (index >= comm->n_regions || bounce_buffer->size > BOUNCE_BUFFER_SIZE ||
        !ism_range_holds(0, comm->regions[index]->size, bounce_buffer->offset,
                         bounce_buffer->size)) {
        ism_log(ISM_LOG_FATAL, "a stray store has damaged the memory below the HCCL buffer; keep "
                               "within the range that HcclGetHcclBuffer gives");
        ism_job_end(&comm->job, EXIT_FAILURE);
    }
    char *memory = (char *)(uintptr_t)(comm->regions[index]->address + bounce_buffer->offset);
    ism_copy(bounce_buffer->writes ? memory : bounce_buffer->data,
             bounce_buffer->writes ? bounce_buffer->data : memory, bounce_buffer->size);
    struct ism_bell *bell = comm->job.bells[bounce_buffer->client];
    bounce_buffer->state = SERVED;
    ism_bell_ring(bell);
}

static void *serve(void *argument)
{
    struct ism_server *server = argument;
    struct bounce_area *bounce_area = bounce_area_of(server->comm, server->comm->job.pe);
    for (unsigned seen = bounce_area->submissions; !server->stopping;
         seen = bounce_area->submissions) {
        for (size_t i = 0; i < BOUNCE_BUFFERS; i++)
            if (bounce_area->bounce_buffers[i].state == SUBMITTED)
                serve_bounce_buffer(server->comm, &bounce_area->bounce_buffers[i]);
        syscall(SYS_futex, &bounce_area->submissions, FUTEX_WAIT, seen, NULL, NULL, 0);
    }
    return NULL;
}

enum ism_status ism_server_start(struct ism_comm *comm)
{
    if (comm->server != NULL)
        return ISM_OK;
    struct ism_server *server = calloc(1, sizeof *server);
    if (server == NULL)
        return ism_memory_error("the server of registered memory");
    server->comm = comm;
    struct bounce_area *bounce_area = bounce_area_of(comm, comm->job.pe);
    if (getrandom(&server->token, sizeof server->token, 0) == sizeof server->token) {
        bounce_area->pid = getpid();
        bounce_area->token_address = &server->token;
        bounce_area->token = server->token;
    }
    const enum ism_status status = ism_thread_start(&server->thread, "isomem-hccl", serve, server);
    if (status == ISM_OK)
        comm->server = server;
    else
        free(server);
    return status;
}

void ism_server_stop(struct ism_comm *comm)
{
    if (comm->server == NULL)
        return;
    comm->server->stopping = true;
    call_server(bounce_area_of(comm, comm->job.pe));
    pthread_join(comm->server->thread, NULL);
    free(comm->server);
}

bool ism_neighbour_is_open(const struct ism_comm *comm, int rank)
{
    const struct bounce_area *bounce_area = bounce_area_of(comm, rank);
    uint64_t token = 0;
    const struct iovec here = {&token, sizeof token};
    const struct iovec there = {bounce_area->token_address, sizeof token};
    const bool open = process_vm_readv(bounce_area->pid, &here, 1, &there, 1, 0) == sizeof token &&
                      token == bounce_area->token;
    if (!open)
        ism_log(ISM_LOG_INFO,
                "the kernel keeps us out of rank %d's memory, so a thread of that rank serves it",
                rank);
    return open;
}

static void advance(struct ism_access *access, size_t bytes)
{
    access->local = (char *)access->local + bytes;
    access->offset += bytes;
    access->size -= bytes;
}

/* Returns an errno, and leaves in `access` what is not done. */
static int copy_by_kernel(pid_t pid, struct ism_access *access)
{
    while (access->size != 0) {
        const struct iovec here = {access->local, access->size};
        const struct iovec there = {(void *)(uintptr_t)(access->region->address + access->offset),
                                    access->size};
        const ssize_t moved = access->writes ? process_vm_writev(pid, &here, 1, &there, 1, 0)
                                             : process_vm_readv(pid, &here, 1, &there, 1, 0);
        if (moved <= 0)
            return moved == 0 ? EFAULT : errno;
        advance(access, (size_t)moved);
    }
    return 0;
}

static struct bounce_buffer *take_bounce_buffer(struct bounce_area *bounce_area)
{
    for (size_t i = 0; i < BOUNCE_BUFFERS; i++)
        if (atomic_compare_exchange_strong(&bounce_area->bounce_buffers[i].state, &(unsigned){FREE},
                                           TAKEN))
            return &bounce_area->bounce_buffers[i];
    return NULL;
}

/* Neither wait can be called off, since the bounce buffer would be lost; both end without the
 * owner's help.
 */
static void copy_by_server(const char *call, struct ism_comm *comm, int rank,
                           struct ism_access *access)
{
    struct bounce_area *bounce_area = bounce_area_of(comm, rank);
    struct ism_wait wait = ism_wait_begin(&comm->job.waits, call, rank);
    struct bounce_buffer *bounce_buffer;
    while ((bounce_buffer = take_bounce_buffer(bounce_area)) == NULL)
        ism_wait_pause(&wait);
    ism_wait_end(&wait);

    const size_t size = ism_min(access->size, BOUNCE_BUFFER_SIZE);
    bounce_buffer->client = comm->job.pe;
    bounce_buffer->region = access->region->number;
    bounce_buffer->writes = access->writes;
    bounce_buffer->offset = access->offset;
    bounce_buffer->size = size;
    if (access->writes)
        ism_copy(bounce_buffer->data, access->local, size);
    bounce_buffer->state = SUBMITTED;
    call_server(bounce_area);

    wait = ism_wait_begin(&comm->job.waits, call, rank);
    while (bounce_buffer->state != SERVED)
        ism_wait_pause(&wait);
    ism_wait_end(&wait);
    if (!access->writes)
        ism_copy(access->local, bounce_buffer->data, size);
    bounce_buffer->state = FREE;
    advance(access, size);
}

enum ism_status ism_neighbour_access(const char *call, struct ism_comm *comm, int rank,
                                     atomic_bool *open, struct ism_access access)
{
    const int error = *open ? copy_by_kernel(bounce_area_of(comm, rank)->pid, &access) : 0;
    if (error == EPERM || error == EACCES || error == ENOSYS)
        *open = false;
    else if (error != 0)
        return ism_system_error(error,
                                "%s: cannot reach \"%s\" of rank %d; keep registered memory "
                                "allocated at both ends while transfers use it",
                                call, access.region->tag, rank);
    while (access.size != 0)
        copy_by_server(call, comm, rank, &access);
    return ISM_OK;
}
