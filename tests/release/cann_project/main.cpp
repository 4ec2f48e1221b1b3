// ring n_pes pe ip_port
#include <iostream>
#include <string>

#include "acl/acl.h"
#include "opdev/fp16_t.h"
#include "runtime/rt_ffts.h"
#include "securec.h"
#include "shmem.h"
#include "tiling/platform/platform_ascendc.h"

void launch_pass(void *stream, uint8_t *slot);

int main(int argc, char **argv)
{
    aclshmemx_init_attr_t attr;
    aclrtStream stream;
    if (argc != 4 || strcpy_s(attr.ip_port, sizeof attr.ip_port, argv[3]) != 0)
        return 2;
    attr.n_pes = std::stoi(argv[1]);
    attr.my_pe = std::stoi(argv[2]);
    attr.local_mem_size = 1 << 21;
    if (aclInit(nullptr) != 0 || aclrtSetDevice(attr.my_pe) != 0 ||
        aclrtCreateStream(&stream) != 0 ||
        aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, &attr) != 0)
        return 1;
    int32_t heard = -1;
    auto *slot = static_cast<uint8_t *>(aclshmem_malloc(sizeof heard));
    launch_pass(stream, slot);
    if (aclrtSynchronizeStream(stream) != 0 ||
        aclrtMemcpy(&heard, sizeof heard, slot, sizeof heard, ACL_MEMCPY_DEVICE_TO_HOST) != 0)
        return 1;
    std::cout << "PE " << attr.my_pe << " heard " << op::fp16_t(heard) << '\n';
    return aclshmem_finalize();
}
