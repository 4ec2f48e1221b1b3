/* The constants and types that host code and kernels share. */
#ifndef ISOMEM_SHMEM_COMMON_TYPES_H
#define ISOMEM_SHMEM_COMMON_TYPES_H

#include "acl/acl_rt.h"
#include "host_device/shmem_common_macros.h"

#define ACLSHMEM_MAX_PES 16384
#define ACLSHMEM_MAX_TEAMS 2048 /* alive on one PE in one instance, the world among them */
#define ACLSHMEM_MAX_LOCAL_SIZE (40UL * 1024 * 1024 * 1024)
#define ACLSHMEM_PAGE_SIZE (2UL * 1024 * 1024)
#define ACLSHMEM_EXTRA_SIZE (6UL * 1024 * 1024) /* mapped after each heap, and never allocated */
#define ACLSHMEM_MAX_QP_NUM 32
#define ACLSHMEM_CYCLE_PROF_MAX_BLOCK 64
#define ACLSHMEM_CYCLE_PROF_FRAME_CNT 1024
#define ACLSHMEM_MAX_AIV_PER_NPU 48
#define ACLSHMEM_SIGNAL_SIZE 8
#define ACLSHMEM_RDMA_MTE_STAGING_UB_SIZE 128
#define ACLSHMEM_UDMA_MTE_STAGING_UB_SIZE 128
#define ACLSHMEM_INTERNAL_UB_BUF_START_ADDR (188 * 1024)

enum {
    UB_ALIGN_SIZE = 32,
    UB_ALIGN_SIZE_64 = 64
};

#ifdef ISOMEM_ACLCC /* other programs may have a Result of their own */
typedef int32_t Result;
#endif

/* A team's handle holds in the instance that made it. */
typedef int aclshmem_team_t;

typedef enum aclshmem_team_index_t {
    ACLSHMEM_TEAM_INVALID = -1,
    ACLSHMEM_TEAM_WORLD = 0
} aclshmem_team_index_t;

/* May be combined with |. */
typedef enum data_op_engine_type_t {
    ACLSHMEM_DATA_OP_MTE = 1,
    ACLSHMEM_DATA_OP_SDMA = 2,
    ACLSHMEM_DATA_OP_ROCE = 4,
    ACLSHMEM_DATA_OP_UDMA = 8,
    ACLSHMEM_DATA_OP_MAX = 8
} data_op_engine_type_t;

/* The same engines, in another order. */
typedef enum aclshmem_transport_t {
    ACLSHMEM_TRANSPORT_MTE = 1,
    ACLSHMEM_TRANSPORT_ROCE = 2,
    ACLSHMEM_TRANSPORT_SDMA = 4,
    ACLSHMEM_TRANSPORT_UDMA = 8
} aclshmem_transport_t;

/* The part of the UB that an engine's calls stage their data in, and the event that they use. */
typedef struct aclshmem_ub_config_t {
    int64_t aclshmem_ub; /* an offset */
    uint32_t ub_size;
    uint32_t sync_id;
} aclshmem_ub_config_t;

typedef enum aclshmem_mem_type_t {
    HOST_SIDE,
    DEVICE_SIDE
} aclshmem_mem_type_t;

typedef enum aclshmem_signal_op_type_t {
    ACLSHMEM_SIGNAL_SET,
    ACLSHMEM_SIGNAL_ADD
} aclshmem_signal_op_type_t;

typedef enum aclshmem_cmp_op_type_t {
    ACLSHMEM_CMP_EQ,
    ACLSHMEM_CMP_NE,
    ACLSHMEM_CMP_GT,
    ACLSHMEM_CMP_GE,
    ACLSHMEM_CMP_LT,
    ACLSHMEM_CMP_LE
} aclshmem_cmp_op_type_t;

typedef struct aclshmem_handle_t {
    aclshmem_team_t team_id;
} aclshmem_handle_t;

typedef uint64_t aclshmemx_team_uniqueid_t;

typedef struct aclshmem_team_config_t {
    int32_t version;
    int32_t num_contexts;               /* 0 */
    aclshmemx_team_uniqueid_t uniqueid; /* the same on all members */
    char padding[48];
} aclshmem_team_config_t;

/* `start` and `stride` are in world numbers. pe_mapping[rank] is a member's world number, and
 * pe_mapping[ACLSHMEM_MAX_PES + pe] the rank of a world PE; both are -1 where there is none. */
typedef struct aclshmemx_team_t {
    int mype;
    int start;
    int stride;
    int size;
    int team_idx;
    aclshmem_team_config_t config;
    int32_t pe_mapping[2 * ACLSHMEM_MAX_PES];
} aclshmemx_team_t;

/* By frame: how often a block went through it, and the cycles that took, at 50 a microsecond; at
 * 1000 under ISOMEM_HCCL_CHIP=950. */
typedef struct aclshmem_prof_block_t {
    int64_t ccount[ACLSHMEM_CYCLE_PROF_FRAME_CNT];
    int64_t cycles[ACLSHMEM_CYCLE_PROF_FRAME_CNT];
} aclshmem_prof_block_t;

typedef struct aclshmem_prof_pe_t {
    int32_t pe_id;
    aclshmem_prof_block_t block_prof[ACLSHMEM_CYCLE_PROF_MAX_BLOCK];
} aclshmem_prof_pe_t;

typedef struct aclshmem_instance_ctx {
    uint64_t id;
    void *instance; /* reserved */
} aclshmem_instance_ctx;

#endif
