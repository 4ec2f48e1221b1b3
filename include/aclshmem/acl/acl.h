/* The part of the ACL runtime that CANN SHMEM programs use, on this host's CPU. */
#ifndef ISOMEM_ACL_H
#define ISOMEM_ACL_H

#include "acl/acl_mdl.h"
#include "acl/acl_rt.h"

ISOMEM_API_BEGIN

/* The configuration file describes an NPU and is not read. A second call before aclFinalize gives
 * ACL_ERROR_REPEAT_INITIALIZE. No other call depends on this one. */
aclError aclInit(const char *config_path);

/* Runs what is queued on the default streams, and ends their threads. */
aclError aclFinalize(void);

ISOMEM_API_END

#endif
