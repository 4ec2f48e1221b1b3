#include "hccl/rules.h"

#include "base/text.h"

enum {
    ON_A2 = 1 << ISM_CHIP_A2,
    ON_A3 = 1 << ISM_CHIP_A3,
    ON_950 = 1 << ISM_CHIP_950
};

const struct ism_hccl_mode ism_hccl_modes[ISM_HCCL_MODES] = {
    {COMM_ENGINE_CPU, COMM_PROTOCOL_ROCE, ON_950},
    {COMM_ENGINE_CPU_TS, COMM_PROTOCOL_HCCS, ON_A2},
    {COMM_ENGINE_CPU_TS, COMM_PROTOCOL_HCCS_ONLY, ON_A2},
    {COMM_ENGINE_CPU_TS, COMM_PROTOCOL_ROCE, ON_A2},
    {COMM_ENGINE_AICPU_TS, COMM_PROTOCOL_HCCS, ON_A3},
    {COMM_ENGINE_AICPU_TS, COMM_PROTOCOL_HCCS_ONLY, ON_A3},
    {COMM_ENGINE_AICPU_TS, COMM_PROTOCOL_ROCE, ON_A3 | ON_950},
    {COMM_ENGINE_AICPU_TS, COMM_PROTOCOL_UB_CTP, ON_950},
    {COMM_ENGINE_AICPU_TS, COMM_PROTOCOL_UBOE, ON_950},
    {COMM_ENGINE_AIV, COMM_PROTOCOL_ROCE, ON_950},
    {COMM_ENGINE_AIV, COMM_PROTOCOL_UB_CTP, ON_950},
    {COMM_ENGINE_AIV, COMM_PROTOCOL_UB_MEM, ON_950},
    {COMM_ENGINE_CCU, COMM_PROTOCOL_UB_CTP, ON_950}};

const char *ism_engine_name(CommEngine engine)
{
    static const char *const names[] = {"CPU", "CPU_TS", "AICPU", "AICPU_TS", "AIV", "CCU"};
    return (unsigned)engine < ISM_COUNT_OF(names) ? names[engine] : "unknown";
}

HcclResult ism_check_engine(const char *call, CommEngine engine)
{
    if ((unsigned)engine <= COMM_ENGINE_CCU)
        return HCCL_SUCCESS;
    return ism_error(HCCL_E_PARA, "%s: %d is not an engine; pass a COMM_ENGINE_ constant", call,
                     (int)engine);
}

const char *ism_protocol_name(CommProtocol protocol)
{
    static const char *const names[] = {"HCCS",   "ROCE",   "PCIE", "SIO",       "UB_CTP",
                                        "UBC_TP", "UB_MEM", "UBOE", "HCCS_ONLY", "UB_RTP"};
    return (unsigned)protocol < ISM_COUNT_OF(names) ? names[protocol] : "unknown";
}

const char *ism_chip_name(enum ism_chip chip)
{
    static const char *const names[] = {"any", "A2", "A3", "950"};
    return names[chip];
}

static bool is_on(const struct ism_hccl_mode *mode, enum ism_chip chip)
{
    return chip == ISM_CHIP_ANY || (mode->chips & 1U << chip) != 0;
}

static void list_modes(enum ism_chip chip, struct ism_text *text)
{
    CommEngine listed = COMM_ENGINE_RESERVED;
    for (size_t i = 0; i < ISM_HCCL_MODES; i++) {
        const struct ism_hccl_mode *mode = &ism_hccl_modes[i];
        if (!is_on(mode, chip))
            continue;
        if (mode->engine == listed)
            ism_text_add(text, ", ");
        else
            ism_text_add(text, "%s%s with ", text->length == 0 ? "" : "; ",
                         ism_engine_name(mode->engine));
        ism_text_add(text, "%s", ism_protocol_name(mode->protocol));
        listed = mode->engine;
    }
}

HcclResult ism_hccl_mode_find(const char *call, enum ism_chip chip, CommEngine engine,
                              CommProtocol protocol, uint32_t index, unsigned *mode)
{
    for (unsigned i = 0; i < ISM_HCCL_MODES; i++) {
        const struct ism_hccl_mode *candidate = &ism_hccl_modes[i];
        if (candidate->engine == engine && candidate->protocol == protocol &&
            is_on(candidate, chip)) {
            *mode = i;
            return HCCL_SUCCESS;
        }
    }
    char buffer[256];
    struct ism_text choices = ism_text_over(buffer, sizeof buffer);
    list_modes(chip, &choices);
    return ism_error(HCCL_E_PARA,
                     "%s: descriptor %u: engine %d (%s) does not go with protocol %d (%s) under "
                     "ISOMEM_HCCL_CHIP=%s; use %s",
                     call, index, engine, ism_engine_name(engine), protocol,
                     ism_protocol_name(protocol), ism_chip_name(chip), buffer);
}
