/* For programs that call these two without a declaration, or with their own. They lie in an archive
 * that oshcc links: exported from the library, they could displace a variable of the same name in
 * another one. */
#include <shmem.h>

__attribute__((weak, visibility("hidden"))) int my_pe(void)
{
    return shmem_my_pe();
}

__attribute__((weak, visibility("hidden"))) int num_pes(void)
{
    return shmem_n_pes();
}
