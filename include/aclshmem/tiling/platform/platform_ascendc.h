/* What host code asks about the chip, to choose its tiles and blocks. The answers are an A2's, and
 * hold for kernels here. */
#ifndef ISOMEM_PLATFORM_ASCENDC_H
#define ISOMEM_PLATFORM_ASCENDC_H

#include "host_device/shmem_common_types.h"

namespace platform_ascendc
{

/* clang-format off */
enum class CoreMemType : uint8_t { L0_A, L0_B, L0_C, L1, L2, UB, HBM };
/* clang-format on */

class PlatformAscendC
{
  public:
    /* 0 for all but the UB. */
    void GetCoreMemSize(CoreMemType type, uint64_t &size) const
    {
        size = type == CoreMemType::UB ? 192 * 1024 : 0;
    }
    uint32_t GetCoreNumAiv() const
    {
        return ACLSHMEM_MAX_AIV_PER_NPU;
    }
    uint32_t GetCoreNum() const
    {
        return GetCoreNumAiv();
    }

    /* The blocks of a mixed kernel that fill the vector cores. */
    uint32_t GetCoreNumAic() const
    {
        return GetCoreNumAiv() / 2;
    }
};

class PlatformAscendCManager
{
  public:
    static PlatformAscendC *GetInstance(const char * /* SoC */ = nullptr)
    {
        static PlatformAscendC platform;
        return &platform;
    }
};

} // namespace platform_ascendc

#endif
