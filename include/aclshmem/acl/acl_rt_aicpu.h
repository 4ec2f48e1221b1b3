/* AICPU kernels: functions `unsigned f(void *arguments)` of a shared library, which is here built
 * for the host. A part of acl/acl_rt.h. */
#ifndef ISOMEM_ACL_RT_AICPU_H
#define ISOMEM_ACL_RT_AICPU_H

#include "acl/acl_base.h"

typedef void *aclrtBinHandle;
typedef void *aclrtFuncHandle;
typedef void *aclrtArgsHandle;
typedef void *aclrtParamHandle;

/* The options of a load and the attributes of a launch steer an NPU, and are not read. */
typedef enum aclrtBinaryLoadOptionType {
    ACL_RT_BINARY_LOAD_OPT_LAZY_LOAD = 1,
    ACL_RT_BINARY_LOAD_OPT_MAGIC,
    ACL_RT_BINARY_LOAD_OPT_CPU_KERNEL_MODE
} aclrtBinaryLoadOptionType;

typedef union aclrtBinaryLoadOptionValue {
    uint32_t isLazyLoad;
    uint32_t magic;
    int32_t cpuKernelMode;
    uint32_t rsv[4];
} aclrtBinaryLoadOptionValue;

typedef struct aclrtBinaryLoadOption {
    aclrtBinaryLoadOptionType type;
    aclrtBinaryLoadOptionValue value;
} aclrtBinaryLoadOption;

typedef struct aclrtBinaryLoadOptions {
    aclrtBinaryLoadOption *options;
    size_t numOpt;
} aclrtBinaryLoadOptions;

typedef enum aclrtLaunchKernelAttrId {
    ACL_RT_LAUNCH_KERNEL_ATTR_SCHEM_MODE = 1,
    ACL_RT_LAUNCH_KERNEL_ATTR_DATA_DUMP = 6,
    ACL_RT_LAUNCH_KERNEL_ATTR_TIMEOUT = 7
} aclrtLaunchKernelAttrId;

typedef union aclrtLaunchKernelAttrValue {
    uint8_t schemMode;
    uint8_t isDataDump;
    uint16_t timeout;
    uint32_t rsv[4];
} aclrtLaunchKernelAttrValue;

typedef struct aclrtLaunchKernelAttr {
    aclrtLaunchKernelAttrId id;
    aclrtLaunchKernelAttrValue value;
} aclrtLaunchKernelAttr;

typedef struct aclrtLaunchKernelCfg {
    aclrtLaunchKernelAttr *attrs;
    size_t numAttrs;
} aclrtLaunchKernelCfg;

ISOMEM_API_BEGIN

/* `path` is a JSON file of entries "name": {"opInfo": {"kernelSo": ..., "functionName": ...}}.
 * Reading it needs libjson-c. Unloading ends the handles of its functions and their arguments. */
aclError aclrtBinaryLoadFromFile(const char *path, aclrtBinaryLoadOptions *options,
                                 aclrtBinHandle *binary);
aclError aclrtBinaryUnLoad(aclrtBinHandle binary);

/* Loads the entry's library, for the life of the process: from the JSON file's folder if it is
 * there, and otherwise from where the dynamic loader looks. */
aclError aclrtBinaryGetFunction(aclrtBinHandle binary, const char *name, aclrtFuncHandle *function);

/* A function's arguments: 64 KiB at most, each appended at the next multiple of 8. Each thread has
 * one list for each function, so an init empties the one that this thread got before. */
aclError aclrtKernelArgsInit(aclrtFuncHandle function, aclrtArgsHandle *arguments);
aclError aclrtKernelArgsAppend(aclrtArgsHandle arguments, const void *value, size_t size,
                               aclrtParamHandle *parameter);
aclError aclrtKernelArgsFinalize(aclrtArgsHandle arguments);

/* Queues a call of the function, on a copy of the arguments, once for each of 1 to 64 blocks in
 * turn. A result other than 0 fails the stream's synchronisation. */
aclError aclrtLaunchKernelWithConfig(aclrtFuncHandle function, uint32_t blocks, aclrtStream stream,
                                     aclrtLaunchKernelCfg *config, aclrtArgsHandle arguments,
                                     void *reserved);

ISOMEM_API_END

#endif
