/* Starting, ending and asking about the job. A part of shmem.h. */

/* Collective. Calls nest: each needs its own shmem_finalize, which is a barrier, and the last of
 * which frees all teams, contexts and symmetric allocations. The library can then start again.
 *
 * shmem_init provides SHMEM_THREAD_SERIALIZED, and ends the process if it fails. shmem_init_thread
 * provides at least that and at least the level requested, and returns non-zero if it fails. */
ISOMEM_ROUTINE(void, shmem_init, void);
ISOMEM_ROUTINE(int, shmem_init_thread, int requested, int *provided);
ISOMEM_ROUTINE(void, shmem_finalize, void);

/* The thread level in force. */
ISOMEM_ROUTINE(void, shmem_query_thread, int *provided);

/* Flushes the C streams and ends every PE with `status`, which may be 0. The caller, and PEs that
 * wait in a routine, also run their exit handlers and static destructors. */
__attribute__((__noreturn__)) ISOMEM_ROUTINE(void, shmem_global_exit, int status);

/* This PE's number, from 0, and the number of PEs. */
ISOMEM_ROUTINE(int, shmem_my_pe, void);
ISOMEM_ROUTINE(int, shmem_n_pes, void);

/* 1 if the job has that PE, and if `addr` is symmetric; else 0. */
ISOMEM_ROUTINE(int, shmem_pe_accessible, int pe);
ISOMEM_ROUTINE(int, shmem_addr_accessible, const void *addr, int pe);

/* These work at any time, before shmem_init too. `name` has room for SHMEM_MAX_NAME_LEN bytes.
 * *initialized is 1 between shmem_init and the last shmem_finalize, else 0. shmem_pcontrol does
 * nothing: it is there for a profiler to replace. */
ISOMEM_ROUTINE(void, shmem_query_initialized, int *initialized);
ISOMEM_ROUTINE(void, shmem_info_get_version, int *major, int *minor);
ISOMEM_ROUTINE(void, shmem_info_get_name, char *name);
ISOMEM_ROUTINE(void, shmem_pcontrol, int level, ...);
