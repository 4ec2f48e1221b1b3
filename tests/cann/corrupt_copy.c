/* Linked in place of aclrtMemcpy: the last element of each copy of one kind grows by one. */
#include "acl/acl.h"

#ifndef CORRUPTED_KIND
#define CORRUPTED_KIND ACL_MEMCPY_HOST_TO_DEVICE
#endif

__typeof__(aclrtMemcpy) __real_aclrtMemcpy, __wrap_aclrtMemcpy;

aclError __wrap_aclrtMemcpy(void *dst, size_t dst_max, const void *src, size_t count,
                            aclrtMemcpyKind kind)
{
    const aclError status = __real_aclrtMemcpy(dst, dst_max, src, count, kind);
    if (kind == CORRUPTED_KIND)
        ((int32_t *)dst)[count / sizeof(int32_t) - 1]++;
    return status;
}
