#include "binding.h"

#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/dynamic.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/proc.h"
#include "base/text.h"
#include "config.h"

typedef cpu_set_t cpu_mask[CPUS_MAX / CPU_SETSIZE];

#if ISM_HAVE_HWLOC
#include <hwloc.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(hwloc_topology_init) X(hwloc_topology_load) X(hwloc_topology_destroy) \
    X(hwloc_get_type_depth) X(hwloc_get_obj_by_depth) X(hwloc_bitmap_next)
/* clang-format on */

struct hwloc_api {
    FUNCTIONS(ISM_FUNCTION_FIELD)
};

/* With one thread per core and one memory node, the mask's order is as good as any, and loading
 * hwloc would take longer than starting the job. Its users can describe another machine to it. */
static bool topology_matters(void)
{
    char active[2];
    ism_read_text("/sys/devices/system/cpu/smt/active", active, sizeof active);
    return active[0] != '0' || access("/sys/devices/system/node/node1", F_OK) == 0 ||
           getenv("HWLOC_SYNTHETIC") != NULL || getenv("HWLOC_XMLFILE") != NULL;
}

static bool load(struct hwloc_api *api)
{
#define ISM_SYMBOL_TABLE struct hwloc_api
    static const struct ism_symbol symbols[] = {FUNCTIONS(ISM_SYMBOL){0}};
    struct ism_library library = {
        .files = {"libhwloc.so.15", ISM_HWLOC_LIBRARY_DIR "/libhwloc.so.15"},
        .symbols = symbols,
        .table = api};
    return ism_library_load(&library, NULL) == ISM_OK;
}

/* Its plug-ins find devices, which do not concern us, and take most of its time. */
static bool init_without_plugins(const struct hwloc_api *api, hwloc_topology_t *topology)
{
    const bool hide = getenv("HWLOC_PLUGINS_PATH") == NULL && getenv("HWLOC_XMLFILE") == NULL;
    if (hide)
        setenv("HWLOC_PLUGINS_PATH", "", 1);
    const bool ready = api->hwloc_topology_init(topology) == 0;
    if (hide)
        unsetenv("HWLOC_PLUGINS_PATH");
    return ready;
}

static void find_cores_by_topology(struct binding *binding, const cpu_set_t *allowed)
{
    struct hwloc_api api;
    hwloc_topology_t topology;
    if (!topology_matters() || !load(&api) || !init_without_plugins(&api, &topology))
        return;
    const int depth = api.hwloc_topology_load(topology) == 0
                          ? api.hwloc_get_type_depth(topology, HWLOC_OBJ_CORE)
                          : -1;
    for (hwloc_obj_t core = depth < 0 ? NULL : api.hwloc_get_obj_by_depth(topology, depth, 0);
         core != NULL; core = core->next_cousin) {
        bool usable = false;
        for (int cpu = -1; (cpu = api.hwloc_bitmap_next(core->cpuset, cpu)) >= 0;) {
            if (CPU_ISSET_S((size_t)cpu, sizeof(cpu_mask), allowed)) {
                binding->core_of[cpu] = (short)binding->n_cores;
                usable = true;
            }
        }
        binding->n_cores += usable;
    }
    api.hwloc_topology_destroy(topology);
}
#else
static void find_cores_by_topology(struct binding *binding, const cpu_set_t *allowed)
{
    (void)binding, (void)allowed;
}
#endif

static void take_cpus_for_cores(struct binding *binding, const cpu_set_t *allowed)
{
    for (size_t cpu = 0; cpu < CPUS_MAX; cpu++)
        if (CPU_ISSET_S(cpu, sizeof(cpu_mask), allowed))
            binding->core_of[cpu] = (short)binding->n_cores++;
}

void binding_plan(struct binding *binding, enum binding_policy policy, int n_pes)
{
    cpu_mask allowed;
    binding->n_cores = 0;
    if (policy == BIND_NONE || sched_getaffinity(0, sizeof allowed, allowed) != 0)
        return;
    if (policy == BIND_SHARE && (n_pes == 1 || n_pes > CPU_COUNT_S(sizeof allowed, allowed)))
        return;
    memset(binding->core_of, -1, sizeof binding->core_of);
    find_cores_by_topology(binding, allowed);
    if (binding->n_cores == 0)
        take_cpus_for_cores(binding, allowed);
    binding->cores_per_pe = policy == BIND_CORE ? 1 : binding->n_cores / n_pes;
    if (binding->cores_per_pe == 0)
        binding->n_cores = 0;
}

bool binding_apply(const struct binding *binding, int pe)
{
    if (binding->n_cores == 0)
        return false;
    const int first = pe * binding->cores_per_pe % binding->n_cores;
    cpu_mask mask;
    CPU_ZERO_S(sizeof mask, mask);
    for (size_t cpu = 0; cpu < CPUS_MAX; cpu++)
        if (binding->core_of[cpu] >= first && binding->core_of[cpu] < first + binding->cores_per_pe)
            CPU_SET_S(cpu, sizeof mask, mask);
    return sched_setaffinity(0, sizeof mask, mask) == 0;
}

void binding_report(int pe, bool bound)
{
    cpu_mask mask;
    CPU_ZERO_S(sizeof mask, mask);
    sched_getaffinity(0, sizeof mask, mask);
    char buffer[512];
    struct ism_text list = ism_text_over(buffer, sizeof buffer);
    for (size_t cpu = 0; cpu < CPUS_MAX; cpu++) {
        if (!CPU_ISSET_S(cpu, sizeof mask, mask))
            continue;
        const size_t first = cpu;
        while (cpu + 1 < CPUS_MAX && CPU_ISSET_S(cpu + 1, sizeof mask, mask))
            cpu++;
        ism_text_add(&list, "%s%zu", list.length > 0 ? "," : "", first);
        if (cpu > first)
            ism_text_add(&list, "-%zu", cpu);
    }
    ism_log_set_pe(pe);
    ism_log_notice("%s CPU%s %s", bound ? "bound to" : "not bound, and may run on",
                   CPU_COUNT_S(sizeof mask, mask) == 1 ? "" : "s", buffer);
}
