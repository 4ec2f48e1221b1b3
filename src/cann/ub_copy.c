/* DataCopy and DataCopyPad, and copies to GM that combine instead of overwriting. */
#include <inttypes.h>

#include "cann/operations.h"
#include "cann/vector_core.h"
#include "device/memory.h"

enum {
    POLL_SIZE = 512 /* a longer copy is work, and no look at a flag */
};

void isomem_ub_atomic(const char *call, isomem_vector_op_t op, isomem_element_t type)
{
    struct ism_vector_core *core = ism_require_core(call)->core;
    core->atomic_width = ism_type_size((enum ism_type)type);
    core->atomic =
        op == ISOMEM_VECTOR_NONE
            ? NULL
            : ism_reduce_kernel_for((enum ism_type)type, op == ISOMEM_VECTOR_ADD   ? ISM_SUM
                                                         : op == ISOMEM_VECTOR_MAX ? ISM_MAX
                                                                                   : ISM_MIN);
}

/* A word of elements at a time where it can. */
static void combine_row(const struct ism_vector_core *core, char *dst, const char *src, size_t size)
{
    for (size_t done = 0; done < size;) {
        const bool is_word = (uintptr_t)(dst + done) % 8 == 0 && size - done >= 8;
        struct ism_atomic swap = {.op = ISM_ATOMIC_COMPARE_SWAP,
                                  .width = is_word ? 8 : (unsigned)core->atomic_width};
        uint64_t operand = 0;
        memcpy(&operand, src + done, swap.width);
        uint64_t seen = ism_atomic_load(dst + done, swap.width);
        do {
            swap.compare = seen;
            core->atomic(&swap.operand, &seen, &operand, swap.width / core->atomic_width);
            seen = ism_atomic_apply(dst + done, swap);
        } while (seen != swap.compare);
        done += swap.width;
    }
}

enum ism_status ism_execute_to_gm(struct ism_caller caller, const struct ism_operation *operation)
{
    const struct ism_vector_core *core = caller.block->core;
    if (core == NULL || core->atomic == NULL)
        return ism_execute(caller.job, operation);
    char *remote = ism_operation_pointer(caller.job, operation);
    char *dst = operation->kind == ISM_PUT ? remote : operation->local;
    const char *src = operation->kind == ISM_PUT ? operation->local : remote;
    const struct ism_strides *rows = &operation->strides;
    if (((uintptr_t)dst | rows->size | (size_t)rows->dest_stride) % core->atomic_width != 0)
        return ism_error(ISM_ERR_INVALID,
                         "%s: dst (%p) or its rows are misaligned for an atomic copy of %zu-byte "
                         "elements; align them, or call SetAtomicNone first",
                         operation->call.name, (void *)dst, core->atomic_width);
    /* It may set a flag, behind this pipe's earlier copies. */
    ISM_RACE(pipe_waits, caller.job, ISM_RACE_PIPE_MTE3, ISM_RACE_PIPE_MTE3, 0);
    ISM_RACE(use, NULL, operation->call.name, 0,
             (struct ism_rows){dst, rows->size, rows->blocks, rows->dest_stride}, ISM_RACE_COMBINE);
    for (ptrdiff_t row = 0; row < (ptrdiff_t)rows->blocks; row++)
        combine_row(core, dst + row * rows->dest_stride, src + row * rows->source_stride,
                    rows->size);
    return ISM_OK;
}

/* Checks the GM operand, and points the operation at it. Copies move whole blocks, so a kernel may
 * read into the block after its data. It may write there only in aclrtMalloc's padding. */
static enum ism_status aim(struct ism_caller caller, struct ism_operation *operation,
                           const char *address, size_t span)
{
    const char *call = operation->call.name;
    const char *role = operation->kind == ISM_PUT ? "dst" : "src";
    const size_t slack = span % ISOMEM_UB_BLOCK == 0 ? ISOMEM_UB_BLOCK - 1 : 0;
    if (ism_is_in_ub(caller.block, address))
        return ism_error(ISM_ERR_INVALID,
                         "%s: %s (%p) is not in global memory; set the tensor with "
                         "SetGlobalBuffer",
                         call, role, (const void *)address);
    void *own = (void *)address;
    operation->call.pe = ism_is_symmetric(caller.job, address)
                             ? caller.job->pe
                             : ism_heap_owner_of(caller.job, address, &own);
    if (operation->call.pe != ISM_NO_PEER && !ism_job_shares_host(caller.job, operation->call.pe))
        return ism_error(ISM_ERR_INVALID,
                         "%s: %s lies on PE %d of another host, and MTE reaches only "
                         "mapped peers; use a RoCE or UDMA call",
                         call, role, operation->call.pe);
    if (operation->call.pe == ISM_NO_PEER) {
        ism_operation_aim_here(caller.job, operation, address);
        return ism_job_is_running(caller.job) && !caller.job->settings.checks
                   ? ISM_OK
                   : ism_device_check(call, role, address, span - slack);
    }
    const size_t size = operation->kind == ISM_GET ? span - slack : span;
    return ism_locate_fast(caller.job, own, size, &operation->place)
               ? ISM_OK
               : ism_locate(caller.job, call, role, own, size, ISM_CHECK_BLOCK, &operation->place);
}

static void move(struct ism_block *block, const char *call, enum ism_operation_kind kind, char *ub,
                 const char *gm, struct ism_strides rows)
{
    const struct ism_caller caller = ism_enter_block(block);
    struct ism_operation operation = {
        .kind = kind, .call = {.name = call}, .local = ub, .strides = rows};
    const size_t gm_pitch = (size_t)(kind == ISM_PUT ? rows.dest_stride : rows.source_stride);
    enum ism_status status = aim(caller, &operation, gm, (rows.blocks - 1) * gm_pitch + rows.size);
    ism_block_guard(block, call, ISM_NO_PEER);
    if (status == ISM_OK)
        status = kind == ISM_PUT ? ism_execute_to_gm(caller, &operation)
                                 : ism_execute(caller.job, &operation);
    ism_leave(caller, (struct ism_site){call, gm, ISM_NO_PEER}, status);
}

static void fill(char *start, const char *end, const void *element, size_t width)
{
    for (size_t i = 0; start + i < end; i++)
        start[i] = ((const char *)element)[i % width];
}

/* With no padding asked for, an NPU fills the rest of a row's last block with its first element. */
static void pad_rows(const isomem_copy_t *copy, char *ub, struct ism_ub_use use)
{
    char junk[ISOMEM_UB_BLOCK];
    const void *padding =
        copy->padding != NULL ? copy->padding : memset(junk, ISM_UB_JUNK, sizeof junk);
    for (char *row = ub; row < ub + use.rows * use.pitch; row += use.pitch) {
        char *data = row + (size_t)copy->left * copy->width;
        const void *element = copy->left + copy->right == 0 ? data : padding;
        fill(row, data, element, copy->width);
        fill(data + copy->length, row + use.size, element, copy->width);
    }
}

static void check_shape(struct ism_block *block, const char *call, const isomem_copy_t *copy)
{
    if (copy->rows > copy->most_rows)
        ISM_CORE_FAULT(block, call, NULL, "blockCount is %u; use 1 to %u", copy->rows,
                       copy->most_rows);
    if (copy->dst_gap < 0 || copy->src_gap < 0 || copy->dst_gap > INT64_MAX >> 17 ||
        copy->src_gap > INT64_MAX >> 17)
        ISM_CORE_FAULT(block, call, NULL,
                       "the gaps between rows are %" PRId64 " and %" PRId64
                       " bytes; look for a negative stride",
                       copy->dst_gap, copy->src_gap);
    if (ism_max(copy->left, copy->right) * copy->width > ISOMEM_UB_BLOCK)
        ISM_CORE_FAULT(block, call, NULL,
                       "the padding is %u and %u elements; use at most %d bytes "
                       "on each side",
                       copy->left, copy->right, ISOMEM_UB_BLOCK);
}

static struct ism_ub_use rows_in_ub(const char *call, const isomem_copy_t *copy, bool is_write)
{
    const size_t size = ism_round_up(
        copy->length + (size_t)(copy->left + copy->right) * copy->width, ISOMEM_UB_BLOCK);
    struct ism_ub_use use = ism_ub_use_of(call, is_write ? "dst" : "src", copy->pipe, is_write,
                                          is_write ? size : copy->length);
    use.rows = copy->rows;
    use.pitch = size + (size_t)(is_write ? copy->dst_gap : copy->src_gap);
    return use;
}

void isomem_ub_copy(const char *call, const isomem_copy_t *copy)
{
    struct ism_block *block = ism_require_core(call);
    check_shape(block, call, copy);
    if (copy->rows == 0 || copy->length == 0)
        return;
    if (copy->rows * copy->length > POLL_SIZE)
        block->core->idle_calls = 0;
    struct ism_strides rows = {copy->length, copy->rows, (ptrdiff_t)copy->length + copy->dst_gap,
                               (ptrdiff_t)copy->length + copy->src_gap};
    char *src = (char *)copy->src.address;
    if (copy->pipe != ISOMEM_PIPE_MTE2) {
        const struct ism_ub_use read = rows_in_ub(call, copy, false);
        src = ism_ub_access(block, copy->src, read);
        rows.source_stride = (ptrdiff_t)read.pitch;
    }
    if (copy->pipe == ISOMEM_PIPE_MTE3) {
        move(block, call, ISM_PUT, src, (const char *)copy->dst.address, rows);
        return;
    }
    const struct ism_ub_use write = rows_in_ub(call, copy, true);
    char *dst = ism_ub_access(block, copy->dst, write);
    rows.dest_stride = (ptrdiff_t)write.pitch;
    if (copy->pipe == ISOMEM_PIPE_V) {
        ism_copy_strided(dst, src, &rows);
        return;
    }
    move(block, call, ISM_GET, dst + (size_t)copy->left * copy->width, src, rows);
    if (write.size != copy->length)
        pad_rows(copy, dst, write);
}
