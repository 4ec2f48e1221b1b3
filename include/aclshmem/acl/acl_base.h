/* The ACL runtime's status codes and handles. */
#ifndef ISOMEM_ACL_BASE_H
#define ISOMEM_ACL_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These bracket the exported declarations of every header in this package. */
#ifdef __cplusplus
#define ISOMEM_API_BEGIN                                                                           \
    extern "C" {                                                                                   \
    _Pragma("GCC visibility push(default)")
#define ISOMEM_API_END                                                                             \
    _Pragma("GCC visibility pop")                                                                  \
    }
#else
#define ISOMEM_API_BEGIN _Pragma("GCC visibility push(default)")
#define ISOMEM_API_END _Pragma("GCC visibility pop")
#endif

typedef int aclError;

/* NULL is the current device's default stream. */
typedef void *aclrtStream;
typedef void *aclrtContext;
typedef void *aclrtEvent;
typedef void *aclrtNotify;
typedef void *aclmdlRI; /* a graph */

/* Every failure but a synchronisation's time-out is also logged. */
#define ACL_SUCCESS 0
#define ACL_ERROR_NONE 0
#define ACL_ERROR_INVALID_PARAM 100000
#define ACL_ERROR_REPEAT_INITIALIZE 100002
#define ACL_ERROR_INVALID_FILE 100003
#define ACL_ERROR_RT_INVALID_DEVICEID 107001
#define ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID 107006
#define ACL_ERROR_RT_CAPTURE_DEPENDENCY 107024
#define ACL_ERROR_RT_STREAM_UNJOINED 107025
#define ACL_ERROR_RT_MODEL_CAPTURED 107026
#define ACL_ERROR_RT_STREAM_CAPTURED 107027
#define ACL_ERROR_RT_EVENT_CAPTURED 107028
#define ACL_ERROR_RT_STREAM_NOT_CAPTURED 107029
#define ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT 107030
#define ACL_ERROR_RT_STREAM_CAPTURE_IMPLICIT 107031
#define ACL_ERROR_STREAM_CAPTURE_CONFLICT 107032
#define ACL_ERROR_RT_STREAM_CAPTURE_UNMATCHED 107036
#define ACL_ERROR_RT_STREAM_CAPTURE_WRONG_THREAD 107038
#define ACL_ERROR_RT_FEATURE_NOT_SUPPORT 207000
#define ACL_ERROR_RT_MEMORY_ALLOCATION 207001 /* also when a thread cannot be started */
#define ACL_ERROR_RT_EVENT_NOT_COMPLETE 507006
#define ACL_ERROR_RT_AICORE_EXCEPTION 507015
#define ACL_ERROR_RT_STREAM_SYNC_TIMEOUT 507046
#define ACL_ERROR_RT_EVENT_SYNC_TIMEOUT 507047

#endif
