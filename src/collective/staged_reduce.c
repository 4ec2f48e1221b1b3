/* All-reduce and rooted reduce of private memory. */
#include "base/copy.h"
#include "collective/collective.h"
#include "collective/reduction.h"
#include "collective/staging_state.h"

/* Up to here, one swap is cheaper than sharing the work out in two. */
#define WHOLE_LIMIT (32 * ISM_KIB)

static bool accumulates_in_float(const struct ism_staged_call *call)
{
    return call->op == ISM_SUM && (call->type == ISM_HALF || call->type == ISM_BFLOAT16);
}

static void sum_in_float(const struct ism_staging *staging, enum ism_type type,
                         struct ism_part dest)
{
    enum {
        BLOCK = ISM_REDUCE_BLOCK / sizeof(float)
    };
    alignas(ISM_CACHE_LINE) float sum[BLOCK];
    alignas(ISM_CACHE_LINE) float term[BLOCK];
    ism_reduce_kernel *add = ism_reduce_kernel_for(ISM_FLOAT, ISM_SUM);
    for (size_t done = 0; done < dest.size; done += BLOCK * sizeof(uint16_t)) {
        const size_t count = ism_min(BLOCK, (dest.size - done) / sizeof(uint16_t));
        ism_widen(sum, (const char *)staging->operands[0] + done, count, type);
        for (int pe = 1; pe < staging->job->n_pes; pe++) {
            ism_widen(term, (const char *)staging->operands[pe] + done, count, type);
            add(sum, sum, term, count);
        }
        ism_narrow(dest.data + done, sum, count, type);
    }
}

void ism_reduce_operands(const struct ism_staging *staging, const struct ism_staged_call *call,
                         struct ism_part dest)
{
    const int last = staging->job->n_pes - 1;
    if (last == 0) {
        ism_move(dest.data, staging->operands[0], dest.size);
        return;
    }
    if (last > 1 && accumulates_in_float(call)) { /* a single sum rounds once anyway */
        sum_in_float(staging, call->type, dest);
        return;
    }
    ism_reduce_kernel *kernel = ism_reduce_kernel_for(call->type, call->op);
    const size_t width = ism_type_size(call->type);
    const size_t block = last == 1 ? dest.size : ISM_REDUCE_BLOCK;
    alignas(ISM_CACHE_LINE) char partial[ISM_REDUCE_BLOCK];
    for (size_t done = 0; done < dest.size; done += block) {
        const size_t count = ism_min(block, dest.size - done) / width;
        const char *left = (const char *)staging->operands[0] + done;
        for (int pe = 1; pe <= last; pe++) {
            kernel(pe == last ? dest.data + done : partial, left,
                   (const char *)staging->operands[pe] + done, count);
            left = partial;
        }
    }
}

static struct ism_sync_request sync_of(const struct ism_staged_call *call)
{
    const size_t count = call->sources[0].size / ism_type_size(call->type);
    return (struct ism_sync_request){
        .call = call->name,
        .signature = {call->kind == ISM_STAGED_REDUCE ? ISM_KIND_REDUCE : ISM_KIND_ALLREDUCE,
                      {count, call->type, call->op, (uint64_t)call->root}}};
}

/* Reduces what lies at `offset` in the others' slots with this PE's `own`. */
static void reduce_slots(const struct ism_staging *staging, const struct ism_staged_call *call,
                         size_t offset, const char *own, struct ism_part dest)
{
    for (int pe = 0; pe < staging->job->n_pes; pe++)
        staging->operands[pe] = ism_slot_to_read(staging, pe) + offset;
    staging->operands[staging->job->pe] = own;
    ism_reduce_operands(staging, call, dest);
}

/* Each PE that wants the result reduces all of it. */
static enum ism_status reduce_whole(struct ism_staging *staging, const struct ism_staged_call *call)
{
    const struct ism_sync_request sync = sync_of(call);
    const bool is_read =
        staging->job->n_pes > 1 && (call->kind == ISM_STAGED_ALLREDUCE || call->n_dests == 0);
    const size_t step = ISM_STEP_SIZE;
    size_t done = 0;
    do {
        const struct ism_part source = ism_part_from(call->sources[0], done, step);
        if (is_read && source.size != 0)
            ism_copy_for_reader(ism_slot_to_fill(staging), source.data, source.size);
        const enum ism_status status = ism_swap_slots(staging, &sync, done == 0);
        if (status != ISM_OK)
            return status;
        if (call->n_dests != 0 && source.size != 0)
            reduce_slots(staging, call, 0, source.data, ism_part_from(call->dests[0], done, step));
        done += step;
    } while (done < call->sources[0].size);
    return ISM_OK;
}

/* A slot holds the operands of one step in its first half, and in the second its owner's slice of
 * the result of the step before. So each step takes one swap. */
#define RESULT_OFFSET ISM_STEP_SIZE

static void offer_slices(const struct ism_staging *staging, struct ism_part source)
{
    const struct ism_range own = ism_slice(source.size, staging->job->n_pes, staging->job->pe);
    const size_t end = own.offset + own.size;
    char *slot = ism_slot_to_fill(staging);
    ism_copy_for_reader(slot, source.data, own.offset);
    ism_copy_for_reader(slot + end, source.data + end, source.size - end);
}

static void collect_slices(const struct ism_staging *staging, struct ism_part dest)
{
    const int n_pes = staging->job->n_pes;
    for (int i = 0; i < n_pes; i++) {
        const int pe = (staging->job->pe + i) % n_pes;
        const struct ism_range slice = ism_slice(dest.size, n_pes, pe);
        ism_copy(dest.data + slice.offset, ism_slot_to_read(staging, pe) + RESULT_OFFSET,
                 slice.size);
    }
}

static enum ism_status reduce_in_slices(struct ism_staging *staging,
                                        const struct ism_staged_call *call)
{
    const struct ism_sync_request sync = sync_of(call);
    const size_t step = ISM_STEP_SIZE;
    for (size_t done = 0; done < call->sources[0].size + step; done += step) {
        const struct ism_part source = ism_part_from(call->sources[0], done, step);
        if (source.size != 0)
            offer_slices(staging, source);
        const enum ism_status status = ism_swap_slots(staging, &sync, done == 0);
        if (status != ISM_OK)
            return status;
        const struct ism_range own = ism_slice(source.size, staging->job->n_pes, staging->job->pe);
        if (own.size != 0)
            reduce_slots(staging, call, own.offset, source.data + own.offset,
                         (struct ism_part){ism_slot_to_fill(staging) + RESULT_OFFSET, own.size});
        if (done != 0 && call->n_dests != 0)
            collect_slices(staging, ism_part_from(call->dests[0], done - step, step));
    }
    return ISM_OK;
}

enum ism_status ism_staged_reduce_on_host(struct ism_staging *staging,
                                          const struct ism_staged_call *call)
{
    const size_t n_pes = (size_t)staging->job->n_pes;
    return n_pes <= 2 || call->sources[0].size <= WHOLE_LIMIT / n_pes
               ? reduce_whole(staging, call)
               : reduce_in_slices(staging, call);
}

enum ism_status ism_staged_reduce_between_hosts(struct ism_staging *staging,
                                                const struct ism_staged_call *call)
{
    const bool widens = staging->most_local > 2 && accumulates_in_float(call);
    const enum ism_type type = widens ? ISM_FLOAT : call->type;
    const size_t width = ism_type_size(call->type);
    const size_t step = ISM_PIECE_SIZE / ism_type_size(type) * width;
    void *piece = ism_area_of(staging, staging->job->pe)->piece;
    const struct ism_sync_request sync = sync_of(call);
    const bool is_one_allreduce =
        call->kind == ISM_STAGED_ALLREDUCE && !widens && call->sources[0].size <= step;
    enum ism_status status = is_one_allreduce ? ISM_OK : ism_staging_agree(staging, &sync);
    for (size_t done = 0; status == ISM_OK && (done == 0 || done < call->sources[0].size);
         done += step) {
        const struct ism_part source = ism_part_from(call->sources[0], done, step);
        const struct ism_buffers buffers = {piece, piece, source.size / width, ism_type_size(type)};
        if (widens)
            ism_widen(piece, source.data, buffers.count, call->type);
        else if (source.size != 0)
            ism_copy(piece, source.data, source.size);
        status = ism_allreduce(staging->team, call->name, &buffers, type, call->op);
        if (status != ISM_OK || call->n_dests == 0 || source.size == 0)
            continue;
        if (widens)
            ism_narrow(call->dests[0].data + done, piece, buffers.count, call->type);
        else
            ism_copy(call->dests[0].data + done, piece, source.size);
    }
    return status;
}
