/* HCCL's collectives: from their arguments to the parts of a staged call. */
#include <stdlib.h>

#include "hccl/collective_task.h"
#include "hccl/types.h"

/* A call that is being put together. After a refusal, the further steps do nothing. */
struct draft {
    HcclResult result;
    struct ism_comm *comm;
    size_t n_ranks;
    struct ism_staged_call call;
    struct ism_part *parts; /* the dests, and then the sources */
    struct ism_part few[2];
};

enum side {
    DEST,
    SOURCE
};

static void begin(struct draft *draft, const char *name, enum ism_staged_kind kind, HcclComm comm)
{
    *draft = (struct draft){.call = {.name = name, .kind = kind}, .parts = draft->few};
    draft->result = ism_comm_find(name, comm, &draft->comm);
    if (draft->result != HCCL_SUCCESS)
        return;
    draft->n_ranks = (size_t)draft->comm->job.n_pes;
    if (kind > ISM_STAGED_REDUCE &&
        (draft->parts = malloc(2 * draft->n_ranks * sizeof *draft->parts)) == NULL)
        draft->result = ism_hccl_result(ism_memory_error("a collective"));
}

static bool is_rank(const struct draft *draft, uint32_t rank)
{
    return draft->result == HCCL_SUCCESS && (uint32_t)draft->comm->job.pe == rank;
}

static void set_root(struct draft *draft, uint32_t root)
{
    if (draft->result == HCCL_SUCCESS)
        draft->result = ism_comm_check_rank(draft->call.name, draft->comm, "root", root);
    draft->call.root = (int)root;
}

static void set_reduction(struct draft *draft, HcclDataType type, HcclReduceOp op)
{
    if (draft->result == HCCL_SUCCESS)
        draft->result =
            ism_hccl_reduction(draft->call.name, type, op, &draft->call.type, &draft->call.op);
}

/* `count` elements from element `start` on. All dests are added before the first source. */
static void add_part(struct draft *draft, enum side side, const void *buffer, uint64_t start,
                     uint64_t count, HcclDataType type)
{
    if (draft->result != HCCL_SUCCESS)
        return;
    struct ism_staged_call *call = &draft->call;
    const char *role = call->kind == ISM_STAGED_BROADCAST ? "buf"
                       : side == DEST                     ? "recvBuf"
                                                          : "sendBuf";
    draft->result = ism_hccl_part(call->name, role, buffer, start, count, type,
                                  &draft->parts[call->n_dests + call->n_sources]);
    ++*(side == DEST ? &call->n_dests : &call->n_sources);
}

static void add_equal_parts(struct draft *draft, enum side side, const void *buffer, uint64_t count,
                            HcclDataType type)
{
    for (size_t rank = 0; rank < draft->n_ranks; rank++)
        add_part(draft, side, buffer, ism_bytes(rank, count), count, type);
}

static bool has_array(struct draft *draft, const void *array)
{
    if (draft->result == HCCL_SUCCESS && array == NULL)
        draft->result =
            ism_hccl_refuse_null(draft->call.name, "an array of counts or displacements");
    return draft->result == HCCL_SUCCESS;
}

static void add_varying_parts(struct draft *draft, enum side side, const void *buffer,
                              const uint64_t *counts, const uint64_t *starts, HcclDataType type)
{
    for (size_t rank = 0;
         rank < draft->n_ranks && has_array(draft, counts) && has_array(draft, starts); rank++)
        add_part(draft, side, buffer, starts[rank], counts[rank], type);
}

/* One after the other, with the counts of this rank's column or row. */
static void add_parts_by_matrix(struct draft *draft, enum side side, const void *buffer,
                                const uint64_t *matrix, HcclDataType type)
{
    uint64_t start = 0;
    for (size_t rank = 0; rank < draft->n_ranks && has_array(draft, matrix); rank++) {
        const size_t own = (size_t)draft->comm->job.pe;
        const uint64_t count =
            matrix[side == DEST ? rank * draft->n_ranks + own : own * draft->n_ranks + rank];
        add_part(draft, side, buffer, start, count, type);
        start += count;
    }
}

static HcclResult submit(struct draft *draft, HcclComm comm, aclrtStream stream)
{
    if (draft->result == HCCL_SUCCESS) {
        draft->call.dests = draft->parts;
        draft->call.sources = draft->parts + draft->call.n_dests;
        draft->result = ism_hccl_result(ism_staged_check(&draft->call));
    }
    if (draft->result == HCCL_SUCCESS)
        draft->result = ism_hccl_queue_collective(comm, draft->comm, &draft->call, stream);
    if (draft->parts != draft->few)
        free(draft->parts);
    return draft->result;
}

HcclResult HcclBarrier(HcclComm comm, aclrtStream stream)
{
    struct draft draft;
    begin(&draft, __func__, ISM_STAGED_BARRIER, comm);
    return submit(&draft, comm, stream);
}

HcclResult HcclBroadcast(void *buf, uint64_t count, HcclDataType type, uint32_t root, HcclComm comm,
                         aclrtStream stream)
{
    struct draft draft;
    begin(&draft, __func__, ISM_STAGED_BROADCAST, comm);
    set_root(&draft, root);
    add_part(&draft, DEST, buf, 0, count, type);
    return submit(&draft, comm, stream);
}

HcclResult HcclAllReduce(const void *send, void *recv, uint64_t count, HcclDataType type,
                         HcclReduceOp op, HcclComm comm, aclrtStream stream)
{
    struct draft draft;
    begin(&draft, __func__, ISM_STAGED_ALLREDUCE, comm);
    set_reduction(&draft, type, op);
    add_part(&draft, DEST, recv, 0, count, type);
    add_part(&draft, SOURCE, send, 0, count, type);
    return submit(&draft, comm, stream);
}

HcclResult HcclReduce(const void *send, void *recv, uint64_t count, HcclDataType type,
                      HcclReduceOp op, uint32_t root, HcclComm comm, aclrtStream stream)
{
    struct draft draft;
    begin(&draft, __func__, ISM_STAGED_REDUCE, comm);
    set_root(&draft, root);
    set_reduction(&draft, type, op);
    if (is_rank(&draft, root))
        add_part(&draft, DEST, recv, 0, count, type);
    add_part(&draft, SOURCE, send, 0, count, type);
    return submit(&draft, comm, stream);
}

HcclResult HcclReduceScatter(const void *send, void *recv, uint64_t recv_count, HcclDataType type,
                             HcclReduceOp op, HcclComm comm, aclrtStream stream)
{
    struct draft draft;
    begin(&draft, __func__, ISM_STAGED_REDUCE_SCATTER, comm);
    set_reduction(&draft, type, op);
    add_part(&draft, DEST, recv, 0, recv_count, type);
    add_equal_parts(&draft, SOURCE, send, recv_count, type);
    return submit(&draft, comm, stream);
}

HcclResult HcclReduceScatterV(const void *send, const void *send_counts, const void *send_displs,
                              void *recv, uint64_t recv_count, HcclDataType type, HcclReduceOp op,
                              HcclComm comm, aclrtStream stream)
{
    struct draft draft;
    begin(&draft, __func__, ISM_STAGED_REDUCE_SCATTER, comm);
    set_reduction(&draft, type, op);
    add_part(&draft, DEST, recv, 0, recv_count, type);
    add_varying_parts(&draft, SOURCE, send, send_counts, send_displs, type);
    return submit(&draft, comm, stream);
}

HcclResult HcclAllGather(const void *send, void *recv, uint64_t send_count, HcclDataType type,
                         HcclComm comm, aclrtStream stream)
{
    struct draft draft;
    begin(&draft, __func__, ISM_STAGED_ALLGATHER, comm);
    add_equal_parts(&draft, DEST, recv, send_count, type);
    add_part(&draft, SOURCE, send, 0, send_count, type);
    return submit(&draft, comm, stream);
}

HcclResult HcclAllGatherV(const void *send, uint64_t send_count, void *recv,
                          const void *recv_counts, const void *recv_displs, HcclDataType type,
                          HcclComm comm, aclrtStream stream)
{
    struct draft draft;
    begin(&draft, __func__, ISM_STAGED_ALLGATHER_VARYING, comm);
    add_varying_parts(&draft, DEST, recv, recv_counts, recv_displs, type);
    add_part(&draft, SOURCE, send, 0, send_count, type);
    return submit(&draft, comm, stream);
}

HcclResult HcclScatter(const void *send, void *recv, uint64_t recv_count, HcclDataType type,
                       uint32_t root, HcclComm comm, aclrtStream stream)
{
    struct draft draft;
    begin(&draft, __func__, ISM_STAGED_SCATTER, comm);
    set_root(&draft, root);
    add_part(&draft, DEST, recv, 0, recv_count, type);
    if (is_rank(&draft, root))
        add_equal_parts(&draft, SOURCE, send, recv_count, type);
    return submit(&draft, comm, stream);
}

HcclResult HcclAlltoAll(const void *send, uint64_t send_count, HcclDataType send_type,
                        const void *recv, uint64_t recv_count, HcclDataType recv_type,
                        HcclComm comm, aclrtStream stream)
{
    struct draft draft;
    begin(&draft, __func__, ISM_STAGED_ALLTOALL, comm);
    add_equal_parts(&draft, DEST, recv, recv_count, recv_type);
    add_equal_parts(&draft, SOURCE, send, send_count, send_type);
    return submit(&draft, comm, stream);
}

HcclResult HcclAlltoAllV(const void *send, const void *send_counts, const void *send_displs,
                         HcclDataType send_type, const void *recv, const void *recv_counts,
                         const void *recv_displs, HcclDataType recv_type, HcclComm comm,
                         aclrtStream stream)
{
    struct draft draft;
    begin(&draft, __func__, ISM_STAGED_ALLTOALL, comm);
    add_varying_parts(&draft, DEST, recv, recv_counts, recv_displs, recv_type);
    add_varying_parts(&draft, SOURCE, send, send_counts, send_displs, send_type);
    return submit(&draft, comm, stream);
}

HcclResult HcclAlltoAllVC(const void *send, const void *count_matrix, HcclDataType send_type,
                          const void *recv, HcclDataType recv_type, HcclComm comm,
                          aclrtStream stream)
{
    struct draft draft;
    begin(&draft, __func__, ISM_STAGED_ALLTOALL, comm);
    add_parts_by_matrix(&draft, DEST, recv, count_matrix, recv_type);
    add_parts_by_matrix(&draft, SOURCE, send, count_matrix, send_type);
    return submit(&draft, comm, stream);
}
