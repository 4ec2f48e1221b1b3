/* The symmetric heap. A part of shmem.h. */

/* Collective on all PEs, with equal arguments, and each includes a barrier. Blocks are aligned to
 * 64 bytes at least. A size of 0 gives NULL with no barrier. If the heap is full, the sizes differ
 * between PEs or `alignment` is no power of two, a message says so and every PE gets NULL. Only
 * shmem_calloc zeroes the block. Hints change nothing. */
ISOMEM_ROUTINE(void *, shmem_malloc, size_t size);
ISOMEM_ROUTINE(void *, shmem_malloc_with_hints, size_t size, long hints);
ISOMEM_ROUTINE(void *, shmem_calloc, size_t count, size_t size);
ISOMEM_ROUTINE(void *, shmem_align, size_t alignment, size_t size);

/* Collective too. shmem_realloc allocates if `ptr` is NULL and frees if `size` is 0; when it fails,
 * it gives NULL and the old block stays as it was. shmem_free(NULL) does nothing. A pointer that is
 * not a live block, or that differs between PEs, ends the job. */
ISOMEM_ROUTINE(void *, shmem_realloc, void *ptr, size_t size);
ISOMEM_ROUTINE(void, shmem_free, void *ptr);

/* A pointer for loads and stores to that PE's copy of a symmetric object; it is no symmetric
 * address itself. NULL if the PE is on another host, if `dest` is not symmetric, if there is no
 * such PE, or for SHMEM_TEAM_INVALID; and, with a warning, for a global of a PE that could not move
 * its globals into shared memory. */
ISOMEM_ROUTINE(void *, shmem_ptr, const void *dest, int pe);
ISOMEM_ROUTINE(void *, shmem_team_ptr, shmem_team_t team, const void *dest, int pe);
