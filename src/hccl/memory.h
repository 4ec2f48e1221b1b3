/* The memory that a rank has registered. */
#ifndef ISM_HCCL_MEMORY_H
#define ISM_HCCL_MEMORY_H

#include "hccl/comm.h"

enum {
    ISM_HCCL_TAG_SIZE = 256
};

/* A region as a channel's other end learns of it. */
struct ism_hccl_region {
    char tag[ISM_HCCL_TAG_SIZE];
    uint64_t address; /* in the owner's address space */
    uint64_t size;
    uint32_t number; /* for a struct ism_place */
    uint16_t type;
    uint16_t writable;
};

struct ism_hccl_region ism_hccl_region_of(const struct ism_registered *registered);

/* Checks the local side of a transfer. `role` names the argument. */
enum ism_status ism_hccl_check_local(const char *call, struct ism_comm *comm, const char *role,
                                     const void *address, uint64_t bytes, bool writes);

/* Explains why a range that starts in `region` cannot be used. `owner` is its rank. */
enum ism_status ism_hccl_refuse_range(const char *call, const char *role, uint64_t offset,
                                      uint64_t bytes, const struct ism_hccl_region *region,
                                      int owner);

/* The HCCL buffer of any rank, as a region. */
struct ism_hccl_region ism_hccl_buffer_region(const struct ism_comm *comm, int rank);

#endif
