/* HCCL's threads: queues of operations on a stream. */
#ifndef ISM_HCCL_THREAD_H
#define ISM_HCCL_THREAD_H

#include "hccl/task.h"

struct ism_hccl_thread {
    struct ism_comm *comm;
    struct ism_hccl_thread *next;
    uint64_t handle;
    struct ism_stream *own_stream; /* NULL if it runs on the program's */
    aclrtStream lent_stream;
    atomic_size_t queued;
    _Atomic(enum ism_status) failure; /* that no call has returned yet */

    /* What may still be on its way; the stream's own. */
    bool lingers;
    const struct ism_hccl_channel *ordered_on; /* if all of it is blocking, and on this channel */

    uint32_t n_notifies;
    struct ism_notify notifies[];
};

/* Unless `comm` is NULL, the thread must belong to it. */
HcclResult ism_hccl_thread_find(const char *call, const struct ism_comm *comm, uint64_t handle,
                                struct ism_hccl_thread **thread);

/* Without a thread, it runs the task at once. */
enum ism_status ism_hccl_submit(struct ism_hccl_thread *thread, const struct ism_hccl_task *task);

/* Waits until the queued work is complete, and returns its first failure, once. */
enum ism_status ism_hccl_synchronize(const char *call, struct ism_hccl_thread *thread);

/* The same, but a graph that is being captured gets a task that keeps the order. */
enum ism_status ism_hccl_fence(const char *call, struct ism_hccl_thread *thread);

/* Completes what thread 0 has started, in every communicator. */
enum ism_status ism_hccl_fence_thread_zero(const char *call);

/* Waits for all of a communicator's threads, which it then frees. */
enum ism_status ism_hccl_threads_finish(const char *call, struct ism_comm *comm);

#endif
