/* The calls that name an engine, as templates on the element's type. Their contract is that of the
 * macros in device/shmem_device_engine.h. A tensor may stand for each pointer, and a LocalTensor
 * for `buf` and `ub_size` together. */
#ifndef ISOMEM_ASCENDC_SHMEM_ENGINES_H
#define ISOMEM_ASCENDC_SHMEM_ENGINES_H

#include "ascendc/tensors.h"
#include "device/shmem_device_engine.h"

namespace isomem
{

/* A count of elements, or a non_contiguous_copy_param. */
struct Rows : non_contiguous_copy_param {
    Rows(const non_contiguous_copy_param &rows) : non_contiguous_copy_param(rows)
    {
    }
    Rows(uint32_t count) : non_contiguous_copy_param{1, count, count, count}
    {
    }
    Rows(uint32_t rows, uint32_t count, uint32_t src_pitch, uint32_t dst_pitch)
        : non_contiguous_copy_param{rows, count, src_pitch, dst_pitch}
    {
    }

    /* In elements. */
    size_t span(size_t pitch) const
    {
        return repeat == 0 || length == 0 ? 0 : (repeat - 1) * pitch + length;
    }
};

/* A pointer or a tensor. */
struct Address {
    Address(const volatile void *pointer) : value(const_cast<void *>(pointer))
    {
    }
    template <typename T>
    Address(const AscendC::GlobalTensor<T> &tensor) : Address(tensor.GetPhyAddr())
    {
    }
    template <typename T>
    Address(const AscendC::LocalTensor<T> &tensor)
        : value(reinterpret_cast<void *>(isomem_ub_address(tensor.GetPhyAddr()))),
          buffer(tensor.address_.bufferHandle)
    {
    }

    /* A tensor from a TPipe must stay inside its buffer, and must not have been freed. */
    void check(const char *call, const char *role, size_t size) const
    {
        if (buffer != 0 && size != 0)
            isomem_ub_check(call, role, {reinterpret_cast<uintptr_t>(value), buffer}, size);
    }

    void *value;
    uint64_t buffer = 0;
};

constexpr uint32_t unstated_size = UINT32_MAX;

inline void use_buffer(const char *call, int engine, Address buf, uint32_t ub_size = unstated_size)
{
    buf.check(call, "buf", ub_size == unstated_size ? ACLSHMEM_RDMA_MTE_STAGING_UB_SIZE : ub_size);
    isomem_engine_buffer(call, engine, buf.value, ub_size);
}

template <typename T>
void move(const char *call, int engine, int direction, Address dst, Address src, Rows rows, int pe)
{
    dst.check(call, "dst", rows.span(rows.dst_ld) * sizeof(T));
    src.check(call, "src", rows.span(rows.src_ld) * sizeof(T));
    isomem_engine_move(call, engine, direction, dst.value, src.value, sizeof(T), rows, pe);
}

template <typename T>
void stage(const char *call, int engine, int direction, Address dst, Address src, Address buf,
           uint32_t ub_size, Rows rows, int pe)
{
    use_buffer(call, engine, buf, ub_size);
    move<T>(call, engine, direction, dst, src, rows, pe);
}

inline void quiet(const char *call, int engine, int pe, Address buf, uint32_t ub_size)
{
    use_buffer(call, engine, buf, ub_size);
    isomem_engine_quiet(call, engine, pe);
}

/* A tensor that was filled in by hand may not know its size. */
template <typename T> uint32_t size_of(const AscendC::LocalTensor<T> &buf, int engine)
{
    return buf.GetLength() != 0             ? buf.GetLength()
           : engine == ACLSHMEM_DATA_OP_MTE ? isomem_core_state()->mte_config.ub_size
                                            : unstated_size;
}

template <typename T>
Given<T> atomic(const char *call, int engine, isomem_atomic_op_t op, bool fetches,
                const volatile T *dst, const Given<T> &value, int pe,
                const Given<T> *cond = nullptr)
{
    static_assert(!std::is_same<Given<T>, double>::value, "no engine has atomics on double");
    Given<T> old = Given<T>();
    isomem_engine_atomic(call, engine, op == ISOMEM_ATOMIC_ADD ? ISOMEM_ADDITION_OF(Given<T>) : op,
                         Address(dst).value, sizeof(T), &value, cond, fetches ? &old : nullptr, pe);
    return old;
}

} // namespace isomem

#define ISOMEM_G const AscendC::GlobalTensor<T> &
#define ISOMEM_L const AscendC::LocalTensor<T> &

/* MTE. For int8_t alone, the short form also takes two GM operands, and then stages as a call that
 * names no engine does. Its last argument, and the staged form's eighth, is a hint for the cache.
 */
#define ISOMEM_MTE_CALLS(name, direction, Dst, Src)                                                \
    template <typename T>                                                                          \
    void name(T *dst, const volatile isomem::Given<T> *src, const volatile void *buf,              \
              uint32_t ub_size, isomem::Rows n, int pe, uint32_t, bool = false)                    \
    {                                                                                              \
        isomem::stage<T>(#name, ACLSHMEM_DATA_OP_MTE, direction, dst, src, buf, ub_size, n, pe);   \
    }                                                                                              \
    template <typename T>                                                                          \
    void name(ISOMEM_G dst, ISOMEM_G src, ISOMEM_L buf, isomem::Rows n, int pe, uint32_t)          \
    {                                                                                              \
        isomem::stage<T>(#name, ACLSHMEM_DATA_OP_MTE, direction, dst, src, buf,                    \
                         isomem::size_of(buf, ACLSHMEM_DATA_OP_MTE), n, pe);                       \
    }                                                                                              \
    template <typename T>                                                                          \
    void name(T *dst, const volatile isomem::Given<T> *src, isomem::Rows n, int pe, uint32_t)      \
    {                                                                                              \
        const int where = std::is_same<T, int8_t>::value ? 0 : ISOMEM_LOCAL_IS_SCRATCH;            \
        isomem::move<T>(#name, ACLSHMEM_DATA_OP_MTE, direction | where, dst, src, n, pe);          \
    }                                                                                              \
    template <typename T> void name(Dst dst, Src src, isomem::Rows n, int pe, uint32_t)            \
    {                                                                                              \
        isomem::move<T>(#name, ACLSHMEM_DATA_OP_MTE, direction | ISOMEM_LOCAL_IS_SCRATCH, dst,     \
                        src, n, pe);                                                               \
    }
ISOMEM_MTE_CALLS(aclshmemx_mte_put_nbi, ISOMEM_PUT, ISOMEM_G, ISOMEM_L)
ISOMEM_MTE_CALLS(aclshmemx_mte_get_nbi, ISOMEM_GET, ISOMEM_L, ISOMEM_G)

inline void aclshmemx_mte_quiet()
{
    isomem_engine_quiet(__func__, ACLSHMEM_DATA_OP_MTE, 0);
}

/* SDMA. */
#define ISOMEM_SDMA_CALLS(name, direction)                                                         \
    template <typename T>                                                                          \
    void name(T *dst, const volatile isomem::Given<T> *src, const volatile void *buf,              \
              uint32_t ub_size, uint32_t n, int pe, uint32_t)                                      \
    {                                                                                              \
        isomem::stage<T>(#name, ACLSHMEM_DATA_OP_SDMA, direction, dst, src, buf, ub_size, n, pe);  \
    }                                                                                              \
    template <typename T>                                                                          \
    void name(ISOMEM_G dst, ISOMEM_G src, ISOMEM_L buf, uint32_t n, int pe, uint32_t)              \
    {                                                                                              \
        isomem::stage<T>(#name, ACLSHMEM_DATA_OP_SDMA, direction, dst, src, buf,                   \
                         isomem::size_of(buf, ACLSHMEM_DATA_OP_SDMA), n, pe);                      \
    }
ISOMEM_SDMA_CALLS(aclshmemx_sdma_put_nbi, ISOMEM_PUT)
ISOMEM_SDMA_CALLS(aclshmemx_sdma_get_nbi, ISOMEM_GET)

template <typename T> void aclshmemx_sdma_quiet(T *buf, uint32_t ub_size, uint32_t)
{
    isomem::quiet(__func__, ACLSHMEM_DATA_OP_SDMA, 0, buf, ub_size);
}

template <typename T> void aclshmemx_sdma_quiet(ISOMEM_L buf, uint32_t)
{
    isomem::quiet(__func__, ACLSHMEM_DATA_OP_SDMA, 0, buf,
                  isomem::size_of(buf, ACLSHMEM_DATA_OP_SDMA));
}

template <typename T> void aclshmemx_sdma_notify_record(T *buf, uint32_t ub_size, uint32_t)
{
    isomem::quiet(__func__, ACLSHMEM_DATA_OP_SDMA, 0, buf, ub_size);
    isomem_notify_block(__func__);
}

template <typename T> void aclshmemx_sdma_notify_record(ISOMEM_L buf, uint32_t)
{
    isomem::quiet(__func__, ACLSHMEM_DATA_OP_SDMA, 0, buf,
                  isomem::size_of(buf, ACLSHMEM_DATA_OP_SDMA));
    isomem_notify_block(__func__);
}

/* A hint, by SDMA, that is checked and changes nothing. As on an NPU, only the first kind works. */
enum ACLSHMEMCMOTYPE {
    CMO_TYPE_PREFETCH = 6,
    CMO_TYPE_WRITEBACK,
    CMO_TYPE_INVALID,
    CMO_TYPE_FLUSH,
    CMO_TYPE_MAX
};

template <typename T>
void aclshmemx_cmo_nbi(T *src, uint32_t n, ACLSHMEMCMOTYPE type, const volatile void *buf,
                       uint32_t ub_size, uint32_t)
{
    isomem::use_buffer(__func__, ACLSHMEM_DATA_OP_SDMA, buf, ub_size);
    isomem_engine_cache_hint(__func__, isomem::Address(src).value, n * sizeof(T),
                             type == CMO_TYPE_PREFETCH);
}

template <typename T>
void aclshmemx_cmo_nbi(ISOMEM_G src, uint32_t n, ACLSHMEMCMOTYPE type, ISOMEM_L buf,
                       uint32_t sync_id)
{
    aclshmemx_cmo_nbi(src.GetPhyAddr(), n, type, isomem::Address(buf).value,
                      isomem::size_of(buf, ACLSHMEM_DATA_OP_SDMA), sync_id);
}

/* RoCE and UDMA. With PIPE_S, which only UDMA has, `buf` is ignored. */
#define ISOMEM_QUEUED_FORM(name, engine, direction, Dst, Src, Buf)                                 \
    template <typename T, pipe_t pipe = PIPE_MTE3>                                                 \
    void name(Dst dst, Src src, Buf buf, uint32_t n, int pe, uint32_t = 0)                         \
    {                                                                                              \
        static_assert(pipe == PIPE_MTE3 || (pipe == PIPE_S && engine == ACLSHMEM_DATA_OP_UDMA),    \
                      "the pipe is PIPE_MTE3, or for UDMA PIPE_S");                                \
        if (pipe != PIPE_S)                                                                        \
            isomem::use_buffer(#name, engine, buf);                                                \
        isomem::move<T>(#name, engine, direction, dst, src, n, pe);                                \
    }                                                                                              \
    template <typename T, pipe_t pipe = PIPE_MTE3, typename Action>                                \
    void name(Dst dst, Src src, Buf buf, uint32_t n, int pe, uint32_t, const Action &action)       \
    {                                                                                              \
        name<T, pipe>(dst, src, buf, n, pe);                                                       \
        isomem_act(#name, action);                                                                 \
    }
#define ISOMEM_RELAY_FORM(name, engine, direction, Dst, Src, Buf)                                  \
    template <typename T, pipe_t pipe = PIPE_MTE3>                                                 \
    void name(Dst dst, Src src, Buf buf, uint32_t n, int pe, int relay_pe, uint32_t = 0)           \
    {                                                                                              \
        isomem_engine_relay(#name, pe, relay_pe);                                                  \
        if (pipe != PIPE_S)                                                                        \
            isomem::use_buffer(#name, engine, buf);                                                \
        isomem::move<T>(#name, engine, direction, dst, src, n, pe);                                \
    }
#define ISOMEM_BOTH_FORMS(FORM, ...)                                                               \
    FORM(__VA_ARGS__, T *, const volatile isomem::Given<T> *, const volatile void *)               \
    FORM(__VA_ARGS__, ISOMEM_G, ISOMEM_G, ISOMEM_L)
#define ISOMEM_PUT_AND_GET(FORM, stem, engine)                                                     \
    ISOMEM_BOTH_FORMS(FORM, aclshmemx_##stem##_put_nbi, engine, ISOMEM_PUT)                        \
    ISOMEM_BOTH_FORMS(FORM, aclshmemx_##stem##_get_nbi, engine, ISOMEM_GET)
ISOMEM_PUT_AND_GET(ISOMEM_QUEUED_FORM, roce, ACLSHMEM_DATA_OP_ROCE)
ISOMEM_PUT_AND_GET(ISOMEM_QUEUED_FORM, udma, ACLSHMEM_DATA_OP_UDMA)
ISOMEM_PUT_AND_GET(ISOMEM_RELAY_FORM, udma_relay, ACLSHMEM_DATA_OP_UDMA)

template <typename T> void aclshmemx_roce_quiet(uint32_t pe, T *buf, uint32_t = 0)
{
    isomem::quiet(__func__, ACLSHMEM_DATA_OP_ROCE, static_cast<int>(pe), buf,
                  isomem::unstated_size);
}

inline void aclshmemx_udma_quiet(int pe)
{
    isomem_engine_quiet(__func__, ACLSHMEM_DATA_OP_UDMA, pe);
}

template <typename T, pipe_t pipe = PIPE_MTE3>
void aclshmemx_udma_put_signal_nbi(T *dst, const isomem::Given<T> *src, uint32_t n, uint64_t *sig,
                                   uint64_t signal, int pe)
{
    isomem_engine_put_signal(__func__, dst, src, sizeof(T), n, sig, signal, pe);
}

template <typename T, pipe_t pipe = PIPE_MTE3>
void aclshmemx_udma_put_signal_nbi(T *dst, const isomem::Given<T> *src, uint32_t n, uint64_t *sig,
                                   uint64_t signal, int pe, const void *buf, uint32_t = 0)
{
    if (pipe != PIPE_S)
        isomem::use_buffer(__func__, ACLSHMEM_DATA_OP_UDMA, buf);
    aclshmemx_udma_put_signal_nbi(dst, src, n, sig, signal, pe);
}

#define ISOMEM_ROCE_BARRIERS(all, on_team, complete)                                               \
    inline void all()                                                                              \
    {                                                                                              \
        isomem_engine_barrier_all(#all, complete);                                                 \
    }                                                                                              \
    inline int on_team(const aclshmemx_team_t *team)                                               \
    {                                                                                              \
        return isomem_engine_barrier(#on_team, team, complete);                                    \
    }                                                                                              \
    template <typename T> void all(T *buf, uint32_t)                                               \
    {                                                                                              \
        isomem::use_buffer(#all, ACLSHMEM_DATA_OP_ROCE, buf);                                      \
        all();                                                                                     \
    }                                                                                              \
    template <typename T> int on_team(const aclshmemx_team_t *team, T *buf, uint32_t)              \
    {                                                                                              \
        isomem::use_buffer(#on_team, ACLSHMEM_DATA_OP_ROCE, buf);                                  \
        return on_team(team);                                                                      \
    }
ISOMEM_ROCE_BARRIERS(aclshmemx_roce_barrier_all, aclshmemx_roce_barrier, true)
ISOMEM_ROCE_BARRIERS(aclshmemx_roce_sync_all, aclshmemx_roce_team_sync, false)
#define aclshmemx_roce_sync aclshmemx_roce_team_sync

/* Atomics. */
#define ISOMEM_UPDATE(name, fetching, engine, op, fetching_op)                                     \
    template <typename T> void name(T *dst, isomem::Given<T> value, int pe)                        \
    {                                                                                              \
        isomem::atomic(#name, engine, ISOMEM_ATOMIC_##op, false, dst, value, pe);                  \
    }                                                                                              \
    template <typename T> isomem::Given<T> fetching(T *dst, isomem::Given<T> value, int pe)        \
    {                                                                                              \
        return isomem::atomic(#fetching, engine, ISOMEM_ATOMIC_##fetching_op, true, dst, value,    \
                              pe);                                                                 \
    }
#define ISOMEM_ENGINE_ATOMICS(stem, engine)                                                        \
    ISOMEM_UPDATE(stem##_set, stem##_swap, engine, SET, SWAP)                                      \
    ISOMEM_UPDATE(stem##_add, stem##_fetch_add, engine, ADD, ADD)                                  \
    template <typename T> isomem::Given<T> stem##_fetch(T *src, int pe)                            \
    {                                                                                              \
        return isomem::atomic(__func__, engine, ISOMEM_ATOMIC_FETCH, true, src, 0, pe);            \
    }                                                                                              \
    template <typename T> void stem##_inc(T *dst, int pe)                                          \
    {                                                                                              \
        isomem::atomic(__func__, engine, ISOMEM_ATOMIC_ADD, false, dst, 1, pe);                    \
    }                                                                                              \
    template <typename T> isomem::Given<T> stem##_fetch_inc(T *dst, int pe)                        \
    {                                                                                              \
        return isomem::atomic(__func__, engine, ISOMEM_ATOMIC_ADD, true, dst, 1, pe);              \
    }                                                                                              \
    template <typename T>                                                                          \
    isomem::Given<T> stem##_compare_swap(T *dst, isomem::Given<T> cond, isomem::Given<T> value,    \
                                         int pe)                                                   \
    {                                                                                              \
        return isomem::atomic(__func__, engine, ISOMEM_ATOMIC_COMPARE_SWAP, true, dst, value, pe,  \
                              &cond);                                                              \
    }
#define ISOMEM_BITWISE_ATOMICS(stem, engine)                                                       \
    ISOMEM_UPDATE(stem##_and, stem##_fetch_and, engine, AND, AND)                                  \
    ISOMEM_UPDATE(stem##_or, stem##_fetch_or, engine, OR, OR)                                      \
    ISOMEM_UPDATE(stem##_xor, stem##_fetch_xor, engine, XOR, XOR)
ISOMEM_ENGINE_ATOMICS(aclshmemx_mte_atomic, ACLSHMEM_DATA_OP_MTE)
ISOMEM_ENGINE_ATOMICS(aclshmemx_roce_atomic, ACLSHMEM_DATA_OP_ROCE)
ISOMEM_ENGINE_ATOMICS(aclshmemx_udma_atomic, ACLSHMEM_DATA_OP_UDMA)
ISOMEM_BITWISE_ATOMICS(aclshmemx_roce_atomic, ACLSHMEM_DATA_OP_ROCE)
ISOMEM_BITWISE_ATOMICS(aclshmemx_udma_atomic, ACLSHMEM_DATA_OP_UDMA)

#undef ISOMEM_G
#undef ISOMEM_L

#endif
