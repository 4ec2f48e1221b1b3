/* The memory that a rank has registered. */
#ifndef ISM_HCCL_MEMORY_H
#define ISM_HCCL_MEMORY_H

#include "hccl/comm.h"

enum {
    ISM_HCCL_TAG_SIZE = 256,
    ISM_HCCL_MAX_REGIONS = ISM_MAX_REGIONS - ISM_REGION_COUNT
};

/* It travels in channel infos as it is. */
struct ism_hccl_region {
    char tag[ISM_HCCL_TAG_SIZE]; /* first, so that a region is its own search key */
    uint64_t address;            /* in the owner's address space */
    uint64_t size;
    uint32_t number; /* the network's: its place in the owner's table, plus ISM_REGION_COUNT */
    uint16_t type;
    uint16_t writable;
};

static inline bool ism_range_holds(uint64_t start, uint64_t size, uint64_t address, uint64_t bytes)
{
    return address - start < size && bytes <= size - (address - start);
}

/* Checks the local side of a transfer. `role` names the argument. */
enum ism_status ism_hccl_check_local(const char *call, const struct ism_comm *comm,
                                     const char *role, const void *address, uint64_t bytes,
                                     bool writes);

/* Explains why a range that starts in `region` cannot be used. `owner` is its rank. */
enum ism_status ism_hccl_refuse_range(const char *call, const char *role, uint64_t offset,
                                      uint64_t bytes, const struct ism_hccl_region *region,
                                      int owner);

/* The HCCL buffer of any rank, as a region. */
struct ism_hccl_region ism_hccl_buffer_region(const struct ism_comm *comm, int rank);

void ism_hccl_regions_free(struct ism_comm *comm);

#endif
