/* Puts, gets, fence and quiet. */
#include "aclshmem/host/data_plane/shmem_host_rma.h"
#include "cann/engine_rules.h"
#include "cann/operations.h"
#include "cann/staging.h"

/* The shortest way for the host: both sides are known to fit, and the peer is mapped. */
ISM_INLINE bool map_for_host(const void *remote, const void *local, size_t size, int pe,
                             void **pointer)
{
    const struct ism_job *job = &ism_active_instance()->job;
    return ism_running_block == NULL && local != NULL &&
           ism_map_block(job, remote, size, pe, pointer) && ism_local_surely_fits(job, local, size);
}

typedef enum ism_status router_move(struct ism_job *, struct ism_call, void *, const void *, size_t,
                                    size_t);

static ISM_NOINLINE void route(router_move *move, struct ism_call call, void *dst, const void *src,
                               size_t count, size_t width)
{
    const bool is_put = move == ism_put;
    if (ism_goes_by_mte(ism_running_block, call.pe) && count <= UINT32_MAX) {
        isomem_engine_move(
            call.name, ISOMEM_BEST_ROUTE, is_put ? ISOMEM_PUT : ISOMEM_GET, dst, src, width,
            (non_contiguous_copy_param){.repeat = 1, .length = (uint32_t)count}, call.pe);
        return;
    }
    const struct ism_caller caller = ism_enter();
    call.nonblocking &= ism_may_outlast_call(is_put ? src : dst);
    enum ism_status status = ism_check_private(caller, call.name, is_put ? "src" : "dst",
                                               is_put ? src : dst, ism_bytes(count, width));
    ism_guard_copy(caller, call);
    if (status == ISM_OK)
        status = move(caller.job, call, dst, src, count, width);
    ism_leave(caller, (struct ism_site){call.name, is_put ? dst : src, call.pe}, status);
}

void ism_cann_put(struct ism_call call, void *dst, const void *src, size_t count, size_t width)
{
    const size_t size = ism_bytes(count, width);
    void *remote;
    if (map_for_host(dst, src, size, call.pe, &remote))
        ism_copy(remote, src, size);
    else
        route(ism_put, call, dst, src, count, width);
}

void ism_cann_get(struct ism_call call, void *dst, const void *src, size_t count, size_t width)
{
    const size_t size = ism_bytes(count, width);
    void *remote;
    if (map_for_host(src, dst, size, call.pe, &remote))
        ism_copy(dst, remote, size);
    else
        route(ism_get, call, dst, src, count, width);
}

static ISM_NOINLINE void route_put_element(const char *name, void *dst, uint64_t pattern,
                                           size_t width, int pe)
{
    const struct ism_caller caller = ism_enter();
    const struct ism_call call = {.name = name, .pe = pe};
    ism_leave(caller, (struct ism_site){name, dst, pe},
              ism_put_element(caller.job, call, dst, &pattern, width));
}

static ISM_NOINLINE uint64_t route_get_element(const char *name, const void *src, size_t width,
                                               int pe)
{
    const struct ism_caller caller = ism_enter();
    const struct ism_call call = {.name = name, .pe = pe};
    uint64_t pattern = 0;
    ism_leave(caller, (struct ism_site){name, src, pe},
              ism_get_element(caller.job, call, &pattern, src, width));
    return pattern;
}

ISM_INLINE void put_element(const char *name, void *dst, uint64_t pattern, unsigned width, int pe)
{
    void *remote;
    if (ism_map_element(&ism_instance_here()->job, dst, width, pe, &remote))
        ism_atomic_store(remote, width, pattern);
    else
        route_put_element(name, dst, pattern, width, pe);
}

ISM_INLINE uint64_t get_element(const char *name, const void *src, unsigned width, int pe)
{
    void *remote;
    return ism_map_element(&ism_instance_here()->job, src, width, pe, &remote)
               ? ism_atomic_load(remote, width)
               : route_get_element(name, src, width, pe);
}

static void move_strided(struct ism_call call, bool is_put, void *dst, const void *src,
                         struct ism_layout layout)
{
    const struct ism_caller caller = ism_enter();
    const ptrdiff_t stride = is_put ? layout.source_stride : layout.dest_stride;
    enum ism_status status = ISM_OK;
    if (stride >= 0 && layout.blocks != 0)
        status = ism_check_private(
            caller, call.name, is_put ? "src" : "dst", is_put ? src : dst,
            ism_bytes(ism_bytes(layout.blocks - 1, (size_t)stride) + 1, layout.width));
    ism_guard_copy(caller, call);
    if (status == ISM_OK)
        status = (is_put ? ism_put_strided : ism_get_strided)(caller.job, call, dst, src, &layout);
    ism_leave(caller, (struct ism_site){call.name, is_put ? dst : src, call.pe}, status);
}

#define DEFINE_MOVE(name, move, T, Count, width)                                                   \
    void name(T *dst, const T *src, Count count, int pe)                                           \
    {                                                                                              \
        move(ISM_THIS_CALL(pe, false), dst, src, count, width);                                    \
    }                                                                                              \
    void name##_nbi(T *dst, const T *src, Count count, int pe)                                     \
    {                                                                                              \
        move(ISM_THIS_CALL(pe, true), dst, src, count, width);                                     \
    }

#define DEFINE_STRIDED(name, is_put, T, width)                                                     \
    void name(T *dst, const T *src, ptrdiff_t dst_stride, ptrdiff_t src_stride, size_t count,      \
              int pe)                                                                              \
    {                                                                                              \
        move_strided(ISM_THIS_CALL(pe, false), is_put, dst, src,                                   \
                     (struct ism_layout){width, 1, count, dst_stride, src_stride});                \
    }

#define DEFINE_TYPED(N, T)                                                                         \
    DEFINE_MOVE(aclshmem_##N##_put, ism_cann_put, T, size_t, sizeof(T))                            \
    DEFINE_MOVE(aclshmem_##N##_get, ism_cann_get, T, size_t, sizeof(T))                            \
    DEFINE_STRIDED(aclshmem_##N##_iput, true, T, sizeof(T))                                        \
    DEFINE_STRIDED(aclshmem_##N##_iget, false, T, sizeof(T))                                       \
    void aclshmem_##N##_p(T *dst, T value, int pe)                                                 \
    {                                                                                              \
        put_element(__func__, dst, ism_pattern_of(&value, sizeof(T)), sizeof(T), pe);              \
    }                                                                                              \
    T aclshmem_##N##_g(const T *src, int pe)                                                       \
    {                                                                                              \
        T value;                                                                                   \
        ism_pattern_store(&value, sizeof(T), get_element(__func__, src, sizeof(T), pe));           \
        return value;                                                                              \
    }
ISOMEM_RMA_TYPES(DEFINE_TYPED)

#define DEFINE_SIZED(B)                                                                            \
    DEFINE_MOVE(aclshmem_put##B, ism_cann_put, void, uint32_t, B / 8)                              \
    DEFINE_MOVE(aclshmem_get##B, ism_cann_get, void, uint32_t, B / 8)                              \
    DEFINE_STRIDED(aclshmem_iput##B, true, void, B / 8)                                            \
    DEFINE_STRIDED(aclshmem_iget##B, false, void, B / 8)
ISOMEM_RMA_SIZES(DEFINE_SIZED)

DEFINE_MOVE(aclshmem_putmem, ism_cann_put, void, size_t, 1)
DEFINE_MOVE(aclshmem_getmem, ism_cann_get, void, size_t, 1)

void *aclshmem_ptr(const void *address, int pe)
{
    return ism_pointer(&ism_instance_here()->job, address, pe);
}

void aclshmem_fence(void)
{
    const struct ism_caller caller = ism_enter();
    if (caller.block != NULL)
        ism_block_await_copies(caller.block);
    else
        ism_await_implicit(caller.instance, __func__);
    ism_leave(caller, ism_site_of(__func__), ism_fence(caller.job, __func__));
}

void ism_cann_quiet(const char *call)
{
    const struct ism_caller caller = ism_enter();
    const enum ism_status status = ism_settle(caller, call);
    ism_leave(caller, ism_site_of(call),
              status != ISM_OK ? status : ism_quiet(caller.job, call, ISM_ALL_PES));
}

void aclshmem_quiet(void)
{
    ism_cann_quiet(__func__);
}
