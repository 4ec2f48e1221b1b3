#include "cann/attributes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "aclshmem/host/init/shmem_host_init.h"
#include "base/clock.h"
#include "base/log.h"

enum {
    LOWEST_PORT = 1025,
    ALL_ENGINES = 2 * ACLSHMEM_DATA_OP_MAX - 1
};

_Static_assert(sizeof(struct ism_unique_id) == ACLSHMEM_UNIQUE_ID_INNER_LEN, "a unique id's size");
_Static_assert(ACLSHMEM_MAX_PES == ISM_MAX_PES, "the limit on PEs");

static int check_limits(const char *call, int my_pe, int n_pes, uint64_t size)
{
    if (n_pes < 1 || n_pes > ACLSHMEM_MAX_PES)
        return ism_error(ACLSHMEM_INVALID_VALUE, "%s: n_pes is %d; use 1 to %d", call, n_pes,
                         ACLSHMEM_MAX_PES);
    if (my_pe < 0)
        return ism_error(ACLSHMEM_INVALID_VALUE, "%s: my_pe is %d; use 0 to %d", call, my_pe,
                         n_pes - 1);
    if (size == 0 || size > ACLSHMEM_MAX_LOCAL_SIZE)
        return ism_error(ACLSHMEM_INVALID_VALUE,
                         "%s: local_mem_size is %" PRId64 "; use 1 byte to 40 GiB", call,
                         (int64_t)size);
    return ACLSHMEM_SUCCESS;
}

int ism_attributes_check(const char *call, const aclshmemx_init_attr_t *attr)
{
    if (attr == NULL)
        return ism_error(ACLSHMEM_INVALID_PARAM, "%s: attr is NULL; pass the attributes", call);
    const int code = check_limits(call, attr->my_pe, attr->n_pes, attr->local_mem_size);
    if (code != ACLSHMEM_SUCCESS)
        return code;
    if (attr->my_pe >= attr->n_pes)
        return ism_error(ACLSHMEM_INVALID_PARAM, "%s: my_pe is %d, but n_pes is %d; use 0 to %d",
                         call, attr->my_pe, attr->n_pes, attr->n_pes - 1);

    const aclshmem_init_optional_attr_t *options = &attr->option_attr;
    const int engines = (int)options->data_op_engine_type;
    if (engines < 1 || engines > ALL_ENGINES)
        return ism_error(ACLSHMEM_INVALID_VALUE,
                         "%s: data_op_engine_type is %d; combine ACLSHMEM_DATA_OP_ values, or in C "
                         "start from ACLSHMEMX_INIT_ATTR_INITIALIZER",
                         call, engines);
    if (options->shm_init_timeout == 0 || options->control_operation_timeout == 0)
        return ism_error(ACLSHMEM_INVALID_VALUE,
                         "%s: shm_init_timeout is %u and control_operation_timeout %u; give each "
                         "at least a second",
                         call, options->shm_init_timeout, options->control_operation_timeout);
    return ACLSHMEM_SUCCESS;
}

static bool parse_address(const char *address, uint16_t *port)
{
    return memchr(address, '\0', ACLSHMEM_MAX_IP_PORT_LEN) != NULL &&
           (strncmp(address, "tcp://", 6) == 0 || strncmp(address, "tcp6://", 7) == 0) &&
           ism_boot_address_is_valid(address, port);
}

/* Puts the instance's port in place of the 0 that `address` ends with. */
static int assign_port(const char *call, uint64_t instance, struct ism_port_range range,
                       char *address)
{
    if (!range.given)
        return ism_error(ACLSHMEM_INVALID_VALUE,
                         "%s: instance %" PRIu64 " needs a port; set SHMEM_INSTANCE_PORT_RANGE to "
                         "start:end, or meet through a unique id with an empty ip_port",
                         call, instance);
    if (instance > (uint64_t)(range.last - range.first))
        return ism_error(ACLSHMEM_INVALID_VALUE,
                         "%s: SHMEM_INSTANCE_PORT_RANGE=%u:%u has no port for instance %" PRIu64
                         "; widen it",
                         call, range.first, range.last, instance);
    char *colon =
        memchr(address, '\0', ACLSHMEM_MAX_IP_PORT_LEN) != NULL ? strrchr(address, ':') : NULL;
    if (colon == NULL || strcmp(colon, ":0") != 0)
        return ism_error(ACLSHMEM_INVALID_VALUE,
                         "%s: ip_port is \"%.64s\", but instance %" PRIu64 " takes its port from "
                         "SHMEM_INSTANCE_PORT_RANGE; give port 0",
                         call, address, instance);
    const size_t room = ACLSHMEM_MAX_IP_PORT_LEN - (size_t)(colon - address);
    if ((size_t)snprintf(colon, room, ":%" PRIu64, range.first + instance) >= room)
        return ism_error(ACLSHMEM_INVALID_VALUE,
                         "%s: ip_port has no room for the instance's port; use a shorter name",
                         call);
    return ACLSHMEM_SUCCESS;
}

static bool take_unique_id(const aclshmemx_uniqueid_t *uid, struct ism_start_plan *plan)
{
    if (uid == NULL)
        return false;
    memcpy(&plan->unique_id, uid->internal, sizeof plan->unique_id);
    plan->boot.method = ISM_BOOT_UNIQUE_ID;
    plan->boot.unique_id = &plan->unique_id;
    return ism_unique_id_is_valid(&plan->unique_id);
}

static int choose_method(const char *call, aclshmemx_bootstrap_t flags,
                         const aclshmemx_init_attr_t *attr, struct ism_start_plan *plan)
{
    uint16_t port;
    if ((flags & ACLSHMEMX_INIT_WITH_UNIQUEID) != 0) {
        if (!take_unique_id(attr->comm_args, plan))
            return ism_error(ACLSHMEM_INVALID_PARAM,
                             "%s: comm_args does not point to a unique id; get one from "
                             "aclshmemx_get_uniqueid on PE 0, and hand it to every PE",
                             call);
    } else if ((flags & ACLSHMEMX_INIT_WITH_MPI) != 0) {
        plan->boot.method = ISM_BOOT_MPI;
        plan->boot.mpi_comm = attr->comm_args;
    } else if (parse_address(plan->address, &port) && port >= LOWEST_PORT) {
        plan->boot.method = ISM_BOOT_ADDRESS; /* comm_args may dangle */
        plan->boot.address = plan->address;
        plan->boot.listen_fd = attr->option_attr.sockFd > 0 ? attr->option_attr.sockFd : 0;
    } else if (!take_unique_id(attr->comm_args, plan)) {
        return ism_error(ACLSHMEM_INVALID_PARAM,
                         "%s: ip_port is \"%.64s\", and comm_args holds no unique id; give "
                         "tcp://host:port or tcp6://[address]:port, with a port from %d to 65535",
                         call, plan->address, LOWEST_PORT);
    }
    return ACLSHMEM_SUCCESS;
}

int ism_start_plan_choose(const char *call, aclshmemx_bootstrap_t flags,
                          const aclshmemx_init_attr_t *attr, const struct ism_settings *settings,
                          struct ism_start_plan *plan)
{
    if ((flags & (ACLSHMEMX_INIT_WITH_DEFAULT | ACLSHMEMX_INIT_WITH_MPI |
                  ACLSHMEMX_INIT_WITH_UNIQUEID)) == 0)
        return ism_error(ACLSHMEM_INVALID_PARAM,
                         "%s: the flags %#x name no way to meet; pass ACLSHMEMX_INIT_WITH_DEFAULT, "
                         "_MPI or _UNIQUEID",
                         call, flags);
    const uint32_t seconds = attr->option_attr.shm_init_timeout;
    *plan = (struct ism_start_plan){
        .boot = {.pe = attr->my_pe,
                 .n_pes = attr->n_pes,
                 .connect_time = seconds == DEFAULT_TIMEOUT ? 0 : seconds * ISM_SECOND}};
    memcpy(plan->address, attr->ip_port, sizeof plan->address);

    const bool needs_no_port = attr->ip_port[0] == '\0' &&
                               (attr->comm_args != NULL || (flags & ACLSHMEMX_INIT_WITH_MPI) != 0);
    if (attr->instance_id != 0 && !needs_no_port) {
        const int code =
            assign_port(call, attr->instance_id, settings->instance_ports, plan->address);
        if (code != ACLSHMEM_SUCCESS)
            return code;
    }
    return choose_method(call, flags, attr, plan);
}

int aclshmemx_get_uniqueid(aclshmemx_uniqueid_t *uid)
{
    struct ism_settings settings;
    if (ism_settings_read(&settings) != ISM_OK)
        return ACLSHMEM_INVALID_VALUE;
    if (uid == NULL)
        return ism_error(ACLSHMEM_INVALID_PARAM, "%s: uid is NULL; pass room for the id", __func__);
    struct ism_unique_id id;
    if (ism_unique_id_create(&settings, &id) != ISM_OK)
        return ACLSHMEM_BOOTSTRAP_ERROR;
    *uid = (aclshmemx_uniqueid_t)ACLSHMEM_UNIQUEID_INITIALIZER;
    memcpy(uid->internal, &id, sizeof id);
    return ACLSHMEM_SUCCESS;
}

int aclshmemx_set_attr_uniqueid_args(int my_pe, int n_pes, int64_t local_mem_size,
                                     aclshmemx_uniqueid_t *uid, aclshmemx_init_attr_t *attr)
{
    if (uid == NULL || attr == NULL)
        return ism_error(ACLSHMEM_INVALID_PARAM, "%s: uid or attr is NULL; pass both", __func__);
    if (my_pe >= ACLSHMEM_MAX_PES)
        return ism_error(ACLSHMEM_INVALID_VALUE, "%s: my_pe is %d; use less than %d", __func__,
                         my_pe, ACLSHMEM_MAX_PES);
    const int code = check_limits(__func__, my_pe, n_pes, (uint64_t)local_mem_size);
    if (code != ACLSHMEM_SUCCESS)
        return code;
    attr->my_pe = my_pe;
    attr->n_pes = n_pes;
    attr->local_mem_size = (uint64_t)local_mem_size;
    attr->comm_args = uid;
    return ACLSHMEM_SUCCESS;
}
