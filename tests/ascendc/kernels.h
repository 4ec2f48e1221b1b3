/* What the AscendC test programs share, beside the harness of the CANN tests. */
#ifndef TESTS_ASCENDC_KERNELS_H
#define TESTS_ASCENDC_KERNELS_H

#include "cann/harness.h"
#include "kernel_operator.h"
#include "shmem.h"

using namespace AscendC;

constexpr uint32_t UB_SIZE = 192 * 1024;

#define OK(call) CHECK_EQUAL(call, 0)

ACLSHMEM_GLOBAL_VECTOR void test_kernel(void (*body)())
{
    body();
}

inline aclError try_kernel(void (*body)(), uint32_t blocks = 1)
{
    test_kernel<<<blocks, nullptr, stream>>>(body);
    return aclrtSynchronizeStream(stream);
}
#define RUN(...) OK(try_kernel(__VA_ARGS__))

template <typename T> ACLSHMEM_DEVICE GlobalTensor<T> global(__gm__ T *address)
{
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(address);
    return tensor;
}

template <typename T> ACLSHMEM_DEVICE LocalTensor<T> local(uint32_t offset, uint32_t count = 0)
{
    return LocalTensor<T>(TPosition::VECCALC, offset, count);
}

template <typename T> T *device_memory(size_t count)
{
    void *memory = nullptr;
    OK(aclrtMalloc(&memory, count * sizeof(T), ACL_MEM_MALLOC_HUGE_FIRST));
    return static_cast<T *>(memory);
}

#endif
