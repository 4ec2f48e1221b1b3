/* What this process can learn about its machine, and ask of it. */
#ifndef ISM_BASE_MACHINE_H
#define ISM_BASE_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Equal for processes on one kernel. */
uint64_t ism_machine_identity(void);

/* Equal for processes that also share a network namespace. */
uint64_t ism_namespace_identity(void);

/* The CPUs that this thread may run on. */
struct ism_affinity {
    uint16_t first;
    uint16_t count;
};
struct ism_affinity ism_affinity(void);

/* Bytes in the data caches of one core; common values where they are not known. */
struct ism_caches {
    size_t first;
    size_t second;
    size_t last;
};
struct ism_caches ism_caches(void);

/* Whether the cores come in groups, each with a last cache of its own. */
bool ism_has_chiplets(void);

/* Raises the soft limit on descriptors, as far as the hard one lets it. */
void ism_allow_connections(size_t count);

size_t ism_page_size(void);
size_t ism_memory_installed(void);

/* What can still be used without swapping, and what sets that bound. */
struct ism_memory_room {
    size_t bytes;
    const char *limit;
};
struct ism_memory_room ism_memory_room(void);

#endif
