/* From the arguments of aclshmemx_init_attr to the way in which the PEs meet. */
#ifndef ISM_CANN_ATTRIBUTES_H
#define ISM_CANN_ATTRIBUTES_H

#include "aclshmem/host/shmem_host_def.h"
#include "bootstrap/bootstrap.h"

/* `boot` points into the rest. */
struct ism_start_plan {
    struct ism_boot_config boot;
    struct ism_unique_id unique_id;
    char address[ACLSHMEM_MAX_IP_PORT_LEN];
};

/* Both return the interface's status code, after a message. */
int ism_attributes_check(const char *call, const aclshmemx_init_attr_t *attr);
int ism_start_plan_choose(const char *call, aclshmemx_bootstrap_t flags,
                          const aclshmemx_init_attr_t *attr, const struct ism_settings *settings,
                          struct ism_start_plan *plan);

#endif
