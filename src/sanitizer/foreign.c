/* MPI, pipes and sockets. We cannot see whom such a call meets, so it comes after every such call
 * that has begun on any PE. That hides some races, and invents none. */
#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "sanitizer/access.h"
#include "sanitizer/interpose.h"
#include "sanitizer/thread.h"

static const struct ism_spot everywhere = {.space = 1};

static void release_to_all(void)
{
    struct ism_actor *actor = ism_checker_enter();
    if (actor == NULL)
        return;
    ism_release(actor, everywhere, 0);
    ism_checker_leave();
}

static void acquire_from_all(const char *call)
{
    struct ism_actor *actor = ism_checker_enter();
    if (actor == NULL)
        return;
    if (ism_is_first(1))
        ism_log_notice("warning: the race checker cannot see whom %s waits for. It takes each call "
                       "of MPI, and each read of a pipe or socket, to wait for all others, and "
                       "so may miss races",
                       call);
    ism_acquire(actor, everywhere);
    ism_checker_leave();
}

static uintptr_t meet(const struct ism_intercepted *call)
{
    release_to_all();
    const uintptr_t result = ism_pass_on(call);
    acquire_from_all(call->name);
    return result;
}

/* clang-format off */
#define COLLECTIVES(X) \
    X(Barrier, Ibarrier) X(Bcast, Ibcast) X(Reduce, Ireduce) X(Allreduce, Iallreduce) \
    X(Gather, Igather) X(Gatherv, Igatherv) X(Scatter, Iscatter) X(Scatterv, Iscatterv) \
    X(Allgather, Iallgather) X(Allgatherv, Iallgatherv) X(Alltoall, Ialltoall) \
    X(Alltoallv, Ialltoallv) X(Alltoallw, Ialltoallw) X(Scan, Iscan) X(Exscan, Iexscan) \
    X(Reduce_scatter, Ireduce_scatter) X(Reduce_scatter_block, Ireduce_scatter_block) \
    X(Neighbor_allgather, Ineighbor_allgather) X(Neighbor_allgatherv, Ineighbor_allgatherv) \
    X(Neighbor_alltoall, Ineighbor_alltoall) X(Neighbor_alltoallv, Ineighbor_alltoallv)
#define OTHER_PAIRS(X) \
    X(Send, Isend) X(Ssend, Issend) X(Bsend, Ibsend) X(Rsend, Irsend) X(Recv, Irecv) \
    X(Probe, Iprobe) X(Mprobe, Improbe) X(Sendrecv, Sendrecv_replace) X(Start, Startall) \
    X(Wait, Test) X(Waitall, Testall) X(Waitany, Testany) X(Waitsome, Testsome) \
    X(Win_fence, Win_flush) X(Win_lock, Win_unlock) X(Win_lock_all, Win_unlock_all) \
    X(Win_post, Win_start) X(Win_complete, Win_wait) X(Comm_split, Comm_dup)
/* clang-format on */
#define DEFINE_PAIR(one, other) ISM_INTERCEPT(MPI_##one, meet) ISM_INTERCEPT(MPI_##other, meet)
COLLECTIVES(DEFINE_PAIR)
OTHER_PAIRS(DEFINE_PAIR)

static ssize_t received(const char *call, int fd, ssize_t result)
{
    const int saved_errno = errno;
    struct stat file;
    if (result >= 0 && fd > STDERR_FILENO && fstat(fd, &file) == 0 && !S_ISREG(file.st_mode) &&
        !S_ISCHR(file.st_mode))
        acquire_from_all(call);
    errno = saved_errno;
    return result;
}

ISM_EXPORT_FUNCTION(ssize_t, __wrap_read, (int fd, void *buffer, size_t size))
{
    return received("read", fd, read(fd, buffer, size));
}

ISM_EXPORT_FUNCTION(ssize_t, __wrap_recv, (int fd, void *buffer, size_t size, int flags))
{
    return received("recv", fd, recv(fd, buffer, size, flags));
}

ISM_EXPORT_FUNCTION(ssize_t, __wrap_write, (int fd, const void *buffer, size_t size))
{
    release_to_all();
    return write(fd, buffer, size);
}

ISM_EXPORT_FUNCTION(ssize_t, __wrap_send, (int fd, const void *buffer, size_t size, int flags))
{
    release_to_all();
    return send(fd, buffer, size, flags);
}
