/* What older programs, and those written for other libraries, expect beside the specification. */
#include "base/clock.h"
#include "openshmem/routine.h"
#include "openshmem/shmemx.h"

ISM_ROUTINE(void, shmem_set_cache_inv, (void), )
ISM_ROUTINE(void, shmem_clear_cache_inv, (void), )
ISM_ROUTINE(void, shmem_udcflush, (void), )
ISM_ROUTINE(void, shmem_set_cache_line_inv, (void *dest), (void)dest)
ISM_ROUTINE(void, shmem_clear_cache_line_inv, (void *dest), (void)dest)
ISM_ROUTINE(void, shmem_udcflush_line, (void *dest), (void)dest)

__attribute__((weak)) double shmemx_wtime(void)
{
    return ism_seconds(ism_now());
}
