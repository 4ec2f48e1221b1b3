/* Routines that OpenSHMEM 1.6 deprecates. They mix freely with the others. A part of shmem.h. */

/* As shmem_init, but a second call does nothing, and an exit with status 0 finalizes. */
ISOMEM_ROUTINE(void, start_pes, int npes);

/* As shmem_my_pe, shmem_n_pes, shmem_malloc, shmem_align, shmem_realloc and shmem_free. */
ISOMEM_ROUTINE(int, _my_pe, void);
ISOMEM_ROUTINE(int, _num_pes, void);
ISOMEM_ROUTINE(void *, shmalloc, size_t size);
ISOMEM_ROUTINE(void *, shmemalign, size_t alignment, size_t size);
ISOMEM_ROUTINE(void *, shrealloc, void *ptr, size_t size);
ISOMEM_ROUTINE(void, shfree, void *ptr);

/* Removed in OpenSHMEM 1.5. Caches are coherent, so these do nothing. */
ISOMEM_ROUTINE(void, shmem_set_cache_inv, void);
ISOMEM_ROUTINE(void, shmem_clear_cache_inv, void);
ISOMEM_ROUTINE(void, shmem_udcflush, void);
ISOMEM_ROUTINE(void, shmem_set_cache_line_inv, void *dest);
ISOMEM_ROUTINE(void, shmem_clear_cache_line_inv, void *dest);
ISOMEM_ROUTINE(void, shmem_udcflush_line, void *dest);

/* As the shmem_TYPENAME_atomic_ routines. */
#define ISOMEM_OLD_EXTENDED_ATOMICS(N, T, A)                                                       \
    ISOMEM_ROUTINE(T, shmem_##N##_fetch, const T *source, int pe);                                 \
    ISOMEM_ROUTINE(T, shmem_##N##_swap, T *dest, T value, int pe);                                 \
    ISOMEM_ROUTINE(void, shmem_##N##_set, T *dest, T value, int pe);
ISOMEM_OLD_EXTENDED(ISOMEM_OLD_EXTENDED_ATOMICS, )

#define ISOMEM_OLD_STANDARD_ATOMICS(N, T, A)                                                       \
    ISOMEM_ROUTINE(T, shmem_##N##_cswap, T *dest, T cond, T value, int pe);                        \
    ISOMEM_ROUTINE(T, shmem_##N##_finc, T *dest, int pe);                                          \
    ISOMEM_ROUTINE(T, shmem_##N##_fadd, T *dest, T value, int pe);                                 \
    ISOMEM_ROUTINE(void, shmem_##N##_inc, T *dest, int pe);                                        \
    ISOMEM_ROUTINE(void, shmem_##N##_add, T *dest, T value, int pe);
ISOMEM_SIGNED(ISOMEM_OLD_STANDARD_ATOMICS, )

/* A _wait is a _wait_until with SHMEM_CMP_NE. */
#define ISOMEM_OLD_WAIT(N, T, A) ISOMEM_ROUTINE(void, shmem_##N##_wait, T *ivar, T cmp_value);
ISOMEM_OLD_INTEGER(ISOMEM_OLD_WAIT, )
ISOMEM_ROUTINE(void, shmem_wait, long *ivar, long cmp_value);
ISOMEM_ROUTINE(void, shmem_wait_until, long *ivar, int cmp, long cmp_value);

/* Collectives on an active set: `PE_size` PEs from `PE_start`, 2^logPE_stride apart. Only they
 * call. The contracts are those of the team routines, except that a broadcast leaves the root's
 * `dest` alone. pSync and pWrk are never read or written, and can be reused at once. Threads that
 * run collectives on one set at the same time pass different symmetric pSync arrays. */
#define ISOMEM_ACTIVE_SET int PE_start, int logPE_stride, int PE_size

ISOMEM_ROUTINE(void, shmem_barrier, ISOMEM_ACTIVE_SET, long *pSync);
ISOMEM_ROUTINE(void, shmem_sync, ISOMEM_ACTIVE_SET, long *pSync);

#define ISOMEM_OLD_MOVING(SIZE)                                                                    \
    ISOMEM_ROUTINE(void, shmem_broadcast##SIZE, void *dest, const void *source, size_t nelems,     \
                   int PE_root, ISOMEM_ACTIVE_SET, long *pSync);                                   \
    ISOMEM_ROUTINE(void, shmem_fcollect##SIZE, void *dest, const void *source, size_t nelems,      \
                   ISOMEM_ACTIVE_SET, long *pSync);                                                \
    ISOMEM_ROUTINE(void, shmem_collect##SIZE, void *dest, const void *source, size_t nelems,       \
                   ISOMEM_ACTIVE_SET, long *pSync);                                                \
    ISOMEM_ROUTINE(void, shmem_alltoall##SIZE, void *dest, const void *source, size_t nelems,      \
                   ISOMEM_ACTIVE_SET, long *pSync);                                                \
    ISOMEM_ROUTINE(void, shmem_alltoalls##SIZE, void *dest, const void *source, ptrdiff_t dst,     \
                   ptrdiff_t sst, size_t nelems, ISOMEM_ACTIVE_SET, long *pSync);
ISOMEM_OLD_SIZES(ISOMEM_OLD_MOVING)

#define ISOMEM_OLD_COMBINING(N, T, op)                                                             \
    ISOMEM_ROUTINE(void, shmem_##N##op, T *dest, const T *source, int nreduce, ISOMEM_ACTIVE_SET,  \
                   T *pWrk, long *pSync);
ISOMEM_OLD_INTEGER(ISOMEM_OLD_COMBINING, _and_to_all)
ISOMEM_OLD_INTEGER(ISOMEM_OLD_COMBINING, _or_to_all)
ISOMEM_OLD_INTEGER(ISOMEM_OLD_COMBINING, _xor_to_all)
ISOMEM_OLD_ORDERED(ISOMEM_OLD_COMBINING, _max_to_all)
ISOMEM_OLD_ORDERED(ISOMEM_OLD_COMBINING, _min_to_all)
ISOMEM_OLD_SUM(ISOMEM_OLD_COMBINING, _sum_to_all)
ISOMEM_OLD_SUM(ISOMEM_OLD_COMBINING, _prod_to_all)
