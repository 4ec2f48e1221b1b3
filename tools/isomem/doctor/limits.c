/* The resource limits that a job can run into. */
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"
#include "checks.h"

/* What UCX's own queues and buffers lock, with room for a small heap. */
#define LEAST_LOCKED (64 * ISM_MIB)

enum {
    LEAST_DESCRIPTORS = 1024
};

static struct rlimit limit_of(uint8_t resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit;
}

static bool may_lock_anything(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {{0}};
    return syscall(SYS_capget, &header, data) == 0 && (data[0].effective >> CAP_IPC_LOCK & 1) != 0;
}

static void check_locked_memory(struct checkup *checkup)
{
    static const char check[] = "locked memory";
    struct findings *findings = &checkup->findings;
    const rlim_t limit = limit_of(RLIMIT_MEMLOCK).rlim_cur;
    if (limit == RLIM_INFINITY || may_lock_anything()) {
        findings_add(findings, SEVERITY_OK, check, NULL, "unlimited%s",
                     limit == RLIM_INFINITY ? "" : " for this privileged process");
        return;
    }
    const struct ism_size_text size = ism_size_text(limit);
    if (checkup->rdma_port == NULL) {
        findings_add(findings, SEVERITY_OK, check, NULL, "%s; only RDMA would need more",
                     size.text);
        return;
    }
    const size_t heap = checkup->settings.symmetric_size;
    const bool too_small = limit < LEAST_LOCKED || (heap != ISM_SIZE_UNSET && limit < heap);
    findings_add(findings, too_small ? SEVERITY_PROBLEM : SEVERITY_WARNING, check,
                 "run `ulimit -l unlimited`; set memlock in /etc/security/limits.conf, or "
                 "LimitMEMLOCK=infinity for a service; in Docker, pass --ulimit memlock=-1",
                 "limited to %s, but RDMA locks all of a PE's heap and its buffers", size.text);
}

static void check_descriptors(struct findings *findings)
{
    const rlim_t limit = limit_of(RLIMIT_NOFILE).rlim_cur;
    const bool few = limit < LEAST_DESCRIPTORS;
    findings_add(findings, few ? SEVERITY_WARNING : SEVERITY_OK, "open files",
                 few ? "raise `ulimit -n`: PE 0 or oshrun holds a connection to every PE" : NULL,
                 "up to %llu", (unsigned long long)limit);
}

static void check_address_space(struct findings *findings)
{
    const rlim_t limit = limit_of(RLIMIT_AS).rlim_cur;
    if (limit == RLIM_INFINITY)
        findings_add(findings, SEVERITY_OK, "address space", NULL, "unlimited");
    else
        findings_add(findings, SEVERITY_WARNING, "address space",
                     "run `ulimit -v unlimited`, or keep SHMEM_SYMMETRIC_SIZE small",
                     "limited to %s, and each PE maps the heaps of all PEs on its host",
                     ism_size_text(limit).text);
}

void check_limits(struct checkup *checkup)
{
    check_locked_memory(checkup);
    check_descriptors(&checkup->findings);
    check_address_space(&checkup->findings);
}
