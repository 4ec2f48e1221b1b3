/* The typed and named forms of the collectives. */
#include "aclshmem/device/shmem_device_block.h"
#include "aclshmem/host/data_plane/shmem_host_cc.h"
#include "cann/caller.h"
#include "cann/team_call.h"

void aclshmem_barrier(aclshmem_team_t team)
{
    ism_cann_barrier(__func__, team, true);
}

void aclshmem_barrier_all(void)
{
    ism_cann_barrier(__func__, ACLSHMEM_TEAM_WORLD, true);
}

int32_t aclshmemi_control_barrier_all(void)
{
    ism_refuse_in_kernel(__func__);
    return ism_team_call_run(&(struct ism_team_call){
        .name = __func__, .team = ACLSHMEM_TEAM_WORLD, .operation = ISM_TEAM_BARRIER});
}

void aclshmem_sync(aclshmem_team_t team)
{
    ism_cann_barrier(__func__, team, true);
}

void aclshmem_sync_all(void)
{
    ism_cann_barrier(__func__, ACLSHMEM_TEAM_WORLD, true);
}

void aclshmemx_sync_vec(aclshmem_team_t team)
{
    ism_cann_barrier(__func__, team, false);
}

void aclshmemx_sync_vec_all(void)
{
    ism_cann_barrier(__func__, ACLSHMEM_TEAM_WORLD, false);
}

static void queue_barrier(const char *call, aclshmem_team_t team, aclrtStream stream)
{
    if (team != ACLSHMEM_TEAM_INVALID)
        ism_team_call_queue(
            &(struct ism_team_call){.name = call, .team = team, .operation = ISM_TEAM_BARRIER},
            stream);
}

void aclshmemx_barrier_on_stream(aclshmem_team_t team, aclrtStream stream)
{
    queue_barrier(__func__, team, stream);
}

void aclshmemx_barrier_all_on_stream(aclrtStream stream)
{
    queue_barrier(__func__, ACLSHMEM_TEAM_WORLD, stream);
}

void aclshmemx_handle_wait(aclshmem_handle_t handle, aclrtStream stream)
{
    queue_barrier(__func__, handle.team_id, stream);
}

/* clang-format off */
#define TYPE_OF(T) _Generic((T *)NULL, \
    int8_t *: ISM_INT8, int16_t *: ISM_INT16, int32_t *: ISM_INT32, int64_t *: ISM_INT64, \
    uint8_t *: ISM_UINT8, uint16_t *: ISM_UINT16, uint32_t *: ISM_UINT32, uint64_t *: ISM_UINT64, \
    char *: CHAR_MIN < 0 ? ISM_INT8 : ISM_UINT8, float *: ISM_FLOAT, double *: ISM_DOUBLE, \
    isomem_half_t *: ISM_HALF, isomem_bfloat16_t *: ISM_BFLOAT16)
/* clang-format on */

/* The call, from the enclosing function's parameters; `...` sets the operation and what it needs.
 */
#define CALL(width, ...)                                                                           \
    &(struct ism_team_call)                                                                        \
    {                                                                                              \
        .name = __func__, .team = team, .buffers = {dst, src, count, width}, __VA_ARGS__           \
    }

#define DEFINE_COLLECTIVE(stem, T, ...)                                                            \
    int aclshmem_##stem(aclshmem_team_t team, T *dst, const T *src, size_t count)                  \
    {                                                                                              \
        return ism_team_call_run(CALL(__VA_ARGS__));                                               \
    }                                                                                              \
    int aclshmemx_##stem##_on_stream(aclshmem_team_t team, T *dst, const T *src, size_t count,     \
                                     aclrtStream stream)                                           \
    {                                                                                              \
        return ism_team_call_queue(CALL(__VA_ARGS__), stream);                                     \
    }

#define DEFINE_BROADCAST(stem, T, width)                                                           \
    int aclshmem_##stem(aclshmem_team_t team, T *dst, const T *src, size_t count, int root)        \
    {                                                                                              \
        return ism_team_call_run(CALL(width, .operation = ISM_TEAM_BROADCAST, .root = root));      \
    }                                                                                              \
    int aclshmemx_##stem##_on_stream(aclshmem_team_t team, T *dst, const T *src, size_t count,     \
                                     int root, aclrtStream stream)                                 \
    {                                                                                              \
        return ism_team_call_queue(CALL(width, .operation = ISM_TEAM_BROADCAST, .root = root),     \
                                   stream);                                                        \
    }

#define DEFINE_MOVES(prefix, suffix, T, width)                                                     \
    DEFINE_BROADCAST(prefix##broadcast##suffix, T, width)                                          \
    DEFINE_COLLECTIVE(prefix##fcollect##suffix, T, width, .operation = ISM_TEAM_FCOLLECT)          \
    DEFINE_COLLECTIVE(prefix##collect##suffix, T, width, .operation = ISM_TEAM_COLLECT)            \
    DEFINE_COLLECTIVE(prefix##alltoall##suffix, T, width, .operation = ISM_TEAM_ALLTOALL)
DEFINE_MOVES(, mem, void, 1)

#define DEFINE_REDUCTION(stem, T, kind, how)                                                       \
    DEFINE_COLLECTIVE(stem, T, sizeof(T), .operation = ISM_TEAM_##kind, .type = TYPE_OF(T),        \
                      .op = how)

#define DEFINE_TYPED(N, T)                                                                         \
    DEFINE_MOVES(N##_, , T, sizeof(T))                                                             \
    DEFINE_REDUCTION(N##_max_reduce, T, REDUCE, ISM_MAX)                                           \
    DEFINE_REDUCTION(N##_min_reduce, T, REDUCE, ISM_MIN)                                           \
    DEFINE_REDUCTION(N##_sum_reduce, T, REDUCE, ISM_SUM)                                           \
    DEFINE_REDUCTION(N##_prod_reduce, T, REDUCE, ISM_PROD)                                         \
    DEFINE_REDUCTION(N##_sum_inscan, T, INSCAN, ISM_SUM)                                           \
    DEFINE_REDUCTION(N##_sum_exscan, T, EXSCAN, ISM_SUM)
ISOMEM_RMA_TYPES(DEFINE_TYPED)

#define DEFINE_BITWISE(N, T)                                                                       \
    DEFINE_REDUCTION(N##_and_reduce, T, REDUCE, ISM_AND)                                           \
    DEFINE_REDUCTION(N##_or_reduce, T, REDUCE, ISM_OR)                                             \
    DEFINE_REDUCTION(N##_xor_reduce, T, REDUCE, ISM_XOR)
ISOMEM_INTEGER_TYPES(DEFINE_BITWISE)
