/* The generic forms for C++11, as overloads. A part of shmem.h.
 *
 * They are templates only so that a program's own overloads of the same names take precedence. */
#ifndef ISOMEM_SHMEM_OVERLOADS_H
#define ISOMEM_SHMEM_OVERLOADS_H

/* clang-format off */
#define ISOMEM_UNWRAP(...) __VA_ARGS__
#define ISOMEM_OVERLOAD(type, name, routine, parameters, arguments) \
    template <typename = void> inline type name parameters { return routine arguments; }

/* shmem`form` calls shmem_`routine`. The second also has the form with a context. */
#define ISOMEM_PLAIN(type, routine, form, parameters, arguments) \
    ISOMEM_OVERLOAD(type, shmem##form, shmem_##routine, parameters, arguments)
#define ISOMEM_BOTH(type, routine, form, parameters, arguments) \
    ISOMEM_PLAIN(type, routine, form, parameters, arguments) \
    ISOMEM_OVERLOAD(type, shmem##form, shmem_ctx_##routine, \
                    (shmem_ctx_t ctx, ISOMEM_UNWRAP parameters), (ctx, ISOMEM_UNWRAP arguments))
#define ISOMEM_BOTH_AND_NBI(T, routine, form, parameters, arguments) \
    ISOMEM_BOTH(T, routine, form, parameters, arguments) \
    ISOMEM_BOTH(void, routine##_nbi, form##_nbi, (T *fetch, ISOMEM_UNWRAP parameters), \
                (fetch, ISOMEM_UNWRAP arguments))

/* Each of these is an X for a list of types, whose A is the form. */
#define ISOMEM_AS_GET_ONE(N, T, form) \
    ISOMEM_BOTH(T, N##form, form, (const T *source, int pe), (source, pe))
#define ISOMEM_AS_UPDATE(N, T, form) \
    ISOMEM_BOTH(void, N##form, form, (T *dest, T value, int pe), (dest, value, pe))
#define ISOMEM_AS_TRANSFER(N, T, form) \
    ISOMEM_BOTH(void, N##form, form, (T *dest, const T *source, size_t nelems, int pe), \
                (dest, source, nelems, pe))
#define ISOMEM_AS_SIGNALLED(N, T, form) \
    ISOMEM_BOTH(void, N##form, form, \
                (T *dest, const T *source, size_t nelems, uint64_t *sig_addr, uint64_t signal, \
                 int sig_op, int pe), \
                (dest, source, nelems, sig_addr, signal, sig_op, pe))
#define ISOMEM_AS_STRIDED(N, T, form) \
    ISOMEM_BOTH(void, N##form, form, \
                (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), \
                (dest, source, dst, sst, nelems, pe))
#define ISOMEM_AS_BLOCKS(N, T, form) \
    ISOMEM_BOTH(void, N##form, form, \
                (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, \
                 size_t nblocks, int pe), \
                (dest, source, dst, sst, bsize, nblocks, pe))
#define ISOMEM_AS_EXCHANGE(N, T, form) \
    ISOMEM_BOTH_AND_NBI(T, N##form, form, (T *dest, T value, int pe), (dest, value, pe))
#define ISOMEM_AS_COLLECTIVE(N, T, form) \
    ISOMEM_PLAIN(int, N##form, form, (shmem_team_t team, T *dest, const T *source, size_t nelems), \
                 (team, dest, source, nelems))

#define ISOMEM_OTHER_COLLECTIVES(N, T, A) \
    ISOMEM_PLAIN(int, N##_broadcast, _broadcast, \
                 (shmem_team_t team, T *dest, const T *source, size_t nelems, int PE_root), \
                 (team, dest, source, nelems, PE_root)) \
    ISOMEM_PLAIN(int, N##_alltoalls, _alltoalls, \
                 (shmem_team_t team, T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, \
                  size_t nelems), \
                 (team, dest, source, dst, sst, nelems))
#define ISOMEM_OTHER_EXTENDED(N, T, A) \
    ISOMEM_BOTH_AND_NBI(T, N##_atomic_fetch, _atomic_fetch, (const T *source, int pe), (source, pe)) \
    ISOMEM_BOTH(T, N##_atomic_fetch, _fetch, (const T *source, int pe), (source, pe)) \
    ISOMEM_BOTH(T, N##_atomic_swap, _swap, (T *dest, T value, int pe), (dest, value, pe)) \
    ISOMEM_BOTH(void, N##_atomic_set, _set, (T *dest, T value, int pe), (dest, value, pe))
#define ISOMEM_OTHER_STANDARD(N, T, A) \
    ISOMEM_BOTH_AND_NBI(T, N##_atomic_compare_swap, _atomic_compare_swap, \
                        (T *dest, T cond, T value, int pe), (dest, cond, value, pe)) \
    ISOMEM_BOTH_AND_NBI(T, N##_atomic_fetch_inc, _atomic_fetch_inc, (T *dest, int pe), (dest, pe)) \
    ISOMEM_BOTH(void, N##_atomic_inc, _atomic_inc, (T *dest, int pe), (dest, pe)) \
    ISOMEM_BOTH(T, N##_atomic_compare_swap, _cswap, (T *dest, T cond, T value, int pe), \
                (dest, cond, value, pe)) \
    ISOMEM_BOTH(T, N##_atomic_fetch_inc, _finc, (T *dest, int pe), (dest, pe)) \
    ISOMEM_BOTH(T, N##_atomic_fetch_add, _fadd, (T *dest, T value, int pe), (dest, value, pe)) \
    ISOMEM_BOTH(void, N##_atomic_inc, _inc, (T *dest, int pe), (dest, pe)) \
    ISOMEM_BOTH(void, N##_atomic_add, _add, (T *dest, T value, int pe), (dest, value, pe))

#define ISOMEM_ON_SET(T, all_type, routine, form, vector, last) \
    ISOMEM_PLAIN(all_type, routine##_all##vector, form##_all##vector, \
                 (T *ivars, size_t nelems, const int *status, int cmp, last values), \
                 (ivars, nelems, status, cmp, values)) \
    ISOMEM_PLAIN(size_t, routine##_any##vector, form##_any##vector, \
                 (T *ivars, size_t nelems, const int *status, int cmp, last values), \
                 (ivars, nelems, status, cmp, values)) \
    ISOMEM_PLAIN(size_t, routine##_some##vector, form##_some##vector, \
                 (T *ivars, size_t nelems, size_t *indices, const int *status, int cmp, last values), \
                 (ivars, nelems, indices, status, cmp, values))
#define ISOMEM_CONDITION(T, type, routine, form) \
    ISOMEM_PLAIN(type, routine, form, (T *ivar, int cmp, T cmp_value), (ivar, cmp, cmp_value)) \
    ISOMEM_ON_SET(T, type, routine, form, , T) \
    ISOMEM_ON_SET(T, type, routine, form, _vector, const T *)
#define ISOMEM_CONDITIONS(N, T, A) \
    ISOMEM_CONDITION(T, void, N##_wait_until, _wait_until) ISOMEM_CONDITION(T, int, N##_test, _test)

extern "C++" {
ISOMEM_RMA_DISTINCT(ISOMEM_AS_GET_ONE, _g)
ISOMEM_RMA_DISTINCT(ISOMEM_AS_UPDATE, _p)
ISOMEM_RMA_DISTINCT(ISOMEM_AS_TRANSFER, _put)
ISOMEM_RMA_DISTINCT(ISOMEM_AS_TRANSFER, _put_nbi)
ISOMEM_RMA_DISTINCT(ISOMEM_AS_TRANSFER, _get)
ISOMEM_RMA_DISTINCT(ISOMEM_AS_TRANSFER, _get_nbi)
ISOMEM_RMA_DISTINCT(ISOMEM_AS_SIGNALLED, _put_signal)
ISOMEM_RMA_DISTINCT(ISOMEM_AS_SIGNALLED, _put_signal_nbi)
ISOMEM_RMA_DISTINCT(ISOMEM_AS_STRIDED, _iput)
ISOMEM_RMA_DISTINCT(ISOMEM_AS_STRIDED, _iget)
ISOMEM_RMA_DISTINCT(ISOMEM_AS_BLOCKS, _ibput)
ISOMEM_RMA_DISTINCT(ISOMEM_AS_BLOCKS, _ibget)
ISOMEM_EXTENDED_DISTINCT(ISOMEM_AS_EXCHANGE, _atomic_swap)
ISOMEM_EXTENDED_DISTINCT(ISOMEM_AS_UPDATE, _atomic_set)
ISOMEM_EXTENDED_DISTINCT(ISOMEM_OTHER_EXTENDED, )
ISOMEM_AMO_DISTINCT(ISOMEM_AS_EXCHANGE, _atomic_fetch_add)
ISOMEM_AMO_DISTINCT(ISOMEM_AS_UPDATE, _atomic_add)
ISOMEM_AMO_DISTINCT(ISOMEM_OTHER_STANDARD, )
ISOMEM_BITWISE_DISTINCT(ISOMEM_AS_EXCHANGE, _atomic_fetch_and)
ISOMEM_BITWISE_DISTINCT(ISOMEM_AS_EXCHANGE, _atomic_fetch_or)
ISOMEM_BITWISE_DISTINCT(ISOMEM_AS_EXCHANGE, _atomic_fetch_xor)
ISOMEM_BITWISE_DISTINCT(ISOMEM_AS_UPDATE, _atomic_and)
ISOMEM_BITWISE_DISTINCT(ISOMEM_AS_UPDATE, _atomic_or)
ISOMEM_BITWISE_DISTINCT(ISOMEM_AS_UPDATE, _atomic_xor)
ISOMEM_SYNC_DISTINCT(ISOMEM_CONDITIONS, )
ISOMEM_RMA_DISTINCT(ISOMEM_OTHER_COLLECTIVES, )
ISOMEM_RMA_DISTINCT(ISOMEM_AS_COLLECTIVE, _fcollect)
ISOMEM_RMA_DISTINCT(ISOMEM_AS_COLLECTIVE, _collect)
ISOMEM_RMA_DISTINCT(ISOMEM_AS_COLLECTIVE, _alltoall)
ISOMEM_RMA_DISTINCT(ISOMEM_AS_COLLECTIVE, _max_reduce)
ISOMEM_RMA_DISTINCT(ISOMEM_AS_COLLECTIVE, _min_reduce)
ISOMEM_LOGIC_DISTINCT(ISOMEM_AS_COLLECTIVE, _and_reduce)
ISOMEM_LOGIC_DISTINCT(ISOMEM_AS_COLLECTIVE, _or_reduce)
ISOMEM_LOGIC_DISTINCT(ISOMEM_AS_COLLECTIVE, _xor_reduce)
ISOMEM_SUM_DISTINCT(ISOMEM_AS_COLLECTIVE, _sum_reduce)
ISOMEM_SUM_DISTINCT(ISOMEM_AS_COLLECTIVE, _prod_reduce)
ISOMEM_SUM_DISTINCT(ISOMEM_AS_COLLECTIVE, _sum_inscan)
ISOMEM_SUM_DISTINCT(ISOMEM_AS_COLLECTIVE, _sum_exscan)
ISOMEM_OVERLOAD(int, shmem_sync, shmem_team_sync, (shmem_team_t team), (team))
ISOMEM_OVERLOAD(void, shmem_signal_set, shmem_ctx_signal_set,
                (shmem_ctx_t ctx, uint64_t *sig_addr, uint64_t signal, int pe), (ctx, sig_addr, signal, pe))
ISOMEM_OVERLOAD(void, shmem_signal_add, shmem_ctx_signal_add,
                (shmem_ctx_t ctx, uint64_t *sig_addr, uint64_t signal, int pe), (ctx, sig_addr, signal, pe))
}
/* clang-format on */

#endif
