#include "base/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "base/proc.h"

uint64_t ism_machine_identity(void)
{
    char text[HOST_NAME_MAX + 1] = "";
    if (!ism_read_text("/proc/sys/kernel/random/boot_id", text, sizeof text))
        gethostname(text, sizeof text - 1);
    return ism_digest_bytes(0, text, strlen(text));
}

uint64_t ism_namespace_identity(void)
{
    struct stat namespace;
    const bool known = stat("/proc/thread-self/ns/net", &namespace) == 0;
    return ism_digest(ism_machine_identity(), known ? namespace.st_ino : 0);
}

struct ism_affinity ism_affinity(void)
{
    cpu_set_t sets[8]; /* 8192 CPUs, the most that Linux is built for */
    if (sched_getaffinity(0, sizeof sets, sets) != 0)
        return (struct ism_affinity){.first = 0, .count = 1};
    struct ism_affinity affinity = {.count = (uint16_t)CPU_COUNT_S(sizeof sets, sets)};
    while (!CPU_ISSET_S(affinity.first, sizeof sets, sets))
        affinity.first++;
    return affinity;
}

/* For two descriptors each, and the program's own. The limit rises no further, since a program that
 * uses select() relies on the usual one. */
void ism_allow_connections(size_t count)
{
    const rlim_t needed = 2 * count + 512;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed) {
        limit.rlim_cur = ism_min(needed, limit.rlim_max);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

size_t ism_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

size_t ism_memory_installed(void)
{
    return (size_t)sysconf(_SC_PHYS_PAGES) * ism_page_size();
}

/* From sysfs, since on AMD the C library reports the last level of the whole package. */
static size_t cache_size(const char *index, size_t usual)
{
    const size_t kib = ism_read_number("/sys/devices/system/cpu/cpu0/cache", index, "", 10, 0);
    return kib != 0 ? kib * ISM_KIB : usual;
}

struct ism_caches ism_caches(void)
{
    return (struct ism_caches){cache_size("index0/size", 32 * ISM_KIB),
                               cache_size("index2/size", ISM_MIB),
                               cache_size("index3/size", 32 * ISM_MIB)};
}

/* By the maker, since a virtual machine is told that all its cores share one cache. */
bool ism_has_chiplets(void)
{
#ifdef __x86_64__
    return __builtin_cpu_is("amd");
#else
    return false;
#endif
}

static const struct cgroup_version {
    const char *marker; /* precedes the group's path in /proc/self/cgroup */
    const char *root;
    const char *limit;
    const char *usage;
    const char *cache_keys[2]; /* file pages, which the kernel drops before it kills anyone */
} cgroup_versions[] = {
    {"\n0::",
     "/sys/fs/cgroup",
     "memory.max",
     "memory.current",
     {"\nactive_file", "\ninactive_file"}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"\ntotal_active_file", "\ntotal_inactive_file"}},
};

/* The least room in this process's group and those above it. */
static size_t cgroup_room(const struct cgroup_version *version, const char *groups)
{
    const char *group = strstr(groups, version->marker);
    if (group == NULL)
        return SIZE_MAX;
    group += strlen(version->marker);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%.*s", version->root, (int)strcspn(group, "\n"), group);

    size_t room = SIZE_MAX;
    for (; strlen(folder) >= strlen(version->root); *strrchr(folder, '/') = '\0') {
        size_t limit = ism_read_number(folder, version->limit, "", 10, SIZE_MAX);
        if (limit >= ism_memory_installed())
            continue;
        for (size_t i = 0; i < 2; i++)
            limit += ism_read_number(folder, "memory.stat", version->cache_keys[i], 10, 0);
        room = ism_min(room,
                       limit - ism_min(limit, ism_read_number(folder, version->usage, "", 10, 0)));
    }
    return room;
}

struct ism_memory_room ism_memory_room(void)
{
    const size_t installed = ism_memory_installed() / ISM_KIB;
    struct ism_memory_room room = {
        ism_read_number("/proc", "meminfo", "MemAvailable:", 10, installed) * ISM_KIB,
        "the host's memory"};
    char groups[4096] = "\n";
    if (!ism_read_text("/proc/self/cgroup", groups + 1, sizeof groups - 1))
        return room;
    for (size_t i = 0; i < ISM_COUNT_OF(cgroup_versions); i++) {
        const size_t bytes = cgroup_room(&cgroup_versions[i], groups);
        if (bytes < room.bytes)
            room = (struct ism_memory_room){bytes, "the control group's memory limit"};
    }
    return room;
}
