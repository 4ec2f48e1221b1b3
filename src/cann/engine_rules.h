/* What an NPU's engines demand of a kernel. Each check logs the rule that is broken. */
#ifndef ISM_CANN_ENGINE_RULES_H
#define ISM_CANN_ENGINE_RULES_H

#include "aclshmem/device/shmem_device_entry.h"
#include "cann/caller.h"

struct ism_engine {
    const char *name;
    uint32_t least_buffer;
    aclshmem_ub_config_t default_buffer;
};

/* By ACLSHMEM_DATA_OP_ value. */
extern const struct ism_engine ism_engines[ACLSHMEM_DATA_OP_MAX + 1] ISM_HIDDEN;

/* One transfer, from this PE's side. */
struct ism_engine_move {
    int engine;
    struct ism_call call;
    bool is_put;
    bool local_is_scratch;
    const void *local;
    const void *remote;
    size_t local_size; /* from the first byte to the last */
    size_t remote_size;
};

/* The instance runs and has the engine, and the engine reaches `pe`. */
enum ism_status ism_engine_check_peer(struct ism_caller caller, const char *call, int engine,
                                      int pe);

/* A kernel's local operand, if it is private: it ends inside its scratch or device allocation. */
enum ism_status ism_check_private(struct ism_caller caller, const char *call, const char *role,
                                  const void *address, size_t size);

/* All but what the router checks of the remote operand. */
enum ism_status ism_engine_check_move(struct ism_caller caller, const struct ism_engine_move *move);

#endif
