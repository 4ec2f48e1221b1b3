#include "verbs.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>

#include "base/dynamic.h"

/* Declared here, so that the build needs no verbs headers. */
struct ibv_device;
struct ibv_context;

struct verbs {
    struct ibv_device **(*get_device_list)(int *count);
    void (*free_device_list)(struct ibv_device **list);
    const char *(*get_device_name)(struct ibv_device *device);
    struct ibv_context *(*open_device)(struct ibv_device *device);
    int (*close_device)(struct ibv_context *context);
};

#define SYMBOL(name)                                                                               \
    {                                                                                              \
        "ibv_" #name, offsetof(struct verbs, name)                                                 \
    }

static bool load(struct verbs *verbs)
{
    static const struct ism_symbol symbols[] = {SYMBOL(get_device_list), SYMBOL(free_device_list),
                                                SYMBOL(get_device_name), SYMBOL(open_device),
                                                SYMBOL(close_device),    {0}};
    struct ism_library library = {.files = {"libibverbs.so.1"}, .symbols = symbols, .table = verbs};
    return ism_library_load(&library, "for RDMA") == ISM_OK;
}

/* 0, ENODEV if no provider lists the device, or why it does not open. */
static int try_device(const struct verbs *verbs, const char *name)
{
    int count = 0;
    struct ibv_device **devices = verbs->get_device_list(&count);
    if (devices == NULL)
        return ENODEV;
    int error = ENODEV;
    for (int i = 0; i < count; i++) {
        if (strcmp(verbs->get_device_name(devices[i]), name) != 0)
            continue;
        errno = EIO; /* not every provider sets it */
        struct ibv_context *context = verbs->open_device(devices[i]);
        error = context == NULL ? errno : 0;
        if (context != NULL)
            verbs->close_device(context);
    }
    verbs->free_device_list(devices);
    return error;
}

bool verbs_check_device(struct findings *findings, const char *device, enum severity severity)
{
    struct verbs verbs;
    findings_listen(findings, severity, "provider", "install libibverbs1");
    const bool loads = load(&verbs);
    findings_stop_listening();
    if (!loads)
        return false;
    const int error = try_device(&verbs, device);
    if (error == 0)
        findings_add(findings, SEVERITY_OK, "provider", NULL, "%s opens through libibverbs",
                     device);
    else if (error == ENODEV)
        findings_add(findings, severity, "provider",
                     "install ibverbs-providers, or name the vendor's plug-in in "
                     "IBV_EXTEND_DRIVERS; load the module ib_uverbs; in a container, pass "
                     "/dev/infiniband in",
                     "the kernel has %s, but libibverbs does not list it", device);
    else
        findings_add(findings, severity, "provider",
                     "give this user read and write access to /dev/infiniband/uverbs*",
                     "%s does not open: %s", device, strerror(error));
    return error == 0;
}
