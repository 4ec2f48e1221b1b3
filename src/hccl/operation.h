/* One checked piece of work, and how it is carried out. */
#ifndef ISM_HCCL_OPERATION_H
#define ISM_HCCL_OPERATION_H

#include "hccl/channel.h"

enum ism_hccl_task_kind {
    ISM_OPERATION_TRANSFER,
    ISM_OPERATION_RECORD,
    ISM_OPERATION_WAIT,
    ISM_OPERATION_COPY
};

struct ism_hccl_task {
    enum ism_hccl_task_kind kind;
    const char *call;
    struct ism_comm *comm;
    struct ism_hccl_channel *channel; /* NULL for copies, and notifies between threads */
    bool nonblocking;
    union {
        struct ism_access access;
        struct {
            uint32_t index;
            uint32_t seconds;
            _Atomic uint64_t *recorded; /* NULL for a record that takes the network */
            _Atomic uint64_t *taken;
        } notify;
        struct {
            void *dest;
            const void *source;
            size_t size;
        } copy;
    };
};

/* Whether it may still be on its way after it has run, until a quiet. */
static inline bool ism_operation_lingers(const struct ism_hccl_task *operation)
{
    if (operation->channel == NULL || !operation->channel->by_network)
        return false;
    return operation->kind == ISM_OPERATION_RECORD ||
           (operation->kind == ISM_OPERATION_TRANSFER &&
            (operation->access.writes || operation->nonblocking));
}

/* Writes and records reach a peer in the order in which they run, but for nonblocking ones. */
enum ism_status ism_operation_run(const struct ism_hccl_task *operation);

#endif
