/* Which engines and protocols go together on which chip. */
#ifndef ISM_HCCL_RULES_H
#define ISM_HCCL_RULES_H

#include "device/chip.h"
#include "hccl/result.h"

enum {
    ISM_HCCL_MODES = 13,
    ISM_HCCL_MAX_NOTIFIES = 64,
    ISM_HCCL_MAX_OFFERED = 256
};

/* An engine and a protocol that some chip supports. Modes are numbered by their place here. */
struct ism_hccl_mode {
    CommEngine engine;
    CommProtocol protocol;
    unsigned chips; /* a bit for each */
};
extern const struct ism_hccl_mode ism_hccl_modes[ISM_HCCL_MODES];

/* Refuses a pair that `chip` lacks, and lists those that it has. `index` is the descriptor's. */
HcclResult ism_hccl_mode_find(const char *call, enum ism_chip chip, CommEngine engine,
                              CommProtocol protocol, uint32_t index, unsigned *mode);

const char *ism_engine_name(CommEngine engine);
const char *ism_protocol_name(CommProtocol protocol);
const char *ism_chip_name(enum ism_chip chip);

HcclResult ism_check_engine(const char *call, CommEngine engine);

/* AICPU is an older name for AICPU_TS. */
static inline CommEngine ism_engine_meant_by(CommEngine engine)
{
    return engine == COMM_ENGINE_AICPU ? COMM_ENGINE_AICPU_TS : engine;
}

static inline bool ism_engine_has_threads(CommEngine engine)
{
    return engine == COMM_ENGINE_CPU_TS || ism_engine_meant_by(engine) == COMM_ENGINE_AICPU_TS;
}

#endif
