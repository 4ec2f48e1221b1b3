#include "sanitizer/site.h"

#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#include "base/numbers.h"
#include "sanitizer/table.h"
#include "sanitizer/thread.h"

/* Unwinding takes microseconds. So a thread remembers where on its stack a call's return address
 * lay, and believes that place again if it holds an address that has been seen to make that call.
 */
struct ism_site_cache {
    struct {
        uint64_t key;
        const uintptr_t *place;
    } returns[64];
    struct {
        uint64_t key;
        uint32_t site;
    } sites[1024];
};

/* What this process has put into the arena, by a digest: sites, and the paths of modules. */
static void *interned_tree;
static _Atomic uint32_t interned_lock;

static struct {
    struct ism_module modules[16];
    atomic_size_t count; /* publishes them */
} library;

static struct ism_module module_of(const struct dl_phdr_info *info)
{
    struct ism_module module = {info->dlpi_name, info->dlpi_addr, UINTPTR_MAX, 0};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &info->dlpi_phdr[i];
        if (header->p_type != PT_LOAD)
            continue;
        module.start = ism_min(module.start, module.bias + header->p_vaddr);
        module.end = ism_max(module.end, module.bias + header->p_vaddr + header->p_memsz);
    }
    return module;
}

static int match_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct ism_module *wanted = context;
    const struct ism_module module = module_of(info);
    if (wanted->start < module.start || wanted->start >= module.end)
        return 0;
    *wanted = module;
    return 1;
}

struct ism_module ism_module_at(uintptr_t address)
{
    struct ism_module module = {.start = address};
    dl_iterate_phdr(match_module, &module);
    return module;
}

bool ism_is_library_code(uintptr_t address)
{
    for (size_t i = 0, count = library.count; i < count; i++)
        if (address >= library.modules[i].start && address < library.modules[i].end)
            return true;
    return false;
}

static int note_library(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    (void)context;
    static const char *const names[] = {"/libisomem.so", "/libisomem_sanitizer.so",
                                        "/libucp.so",    "/libuct",
                                        "/libucs.so",    "/libucm.so"};
    const struct ism_module module = module_of(info);
    for (size_t i = 0; i < ISM_COUNT_OF(names); i++)
        if (strstr(module.name, names[i]) != NULL && !ism_is_library_code(module.start) &&
            library.count < ISM_COUNT_OF(library.modules)) {
            library.modules[library.count] = module;
            library.count++;
        }
    return 0;
}

__attribute__((constructor)) void ism_find_library_code(void)
{
    dl_iterate_phdr(note_library, NULL);
}

/* Under the lock. */
static uint32_t *interned_value(uint64_t key)
{
    return ism_table_value(&interned_tree, ism_digest(key, ism_arena_generation));
}

static ism_ref intern_path(const struct ism_module *module)
{
    uint32_t *ref = interned_value(module->start);
    char buffer[PATH_MAX];
    if (ref == NULL || *ref != 0)
        return ref != NULL ? *ref : 0;
    const char *path = realpath(module->name[0] != '\0' ? module->name : "/proc/self/exe", buffer);
    if (path != NULL && (*ref = ism_arena_take(strlen(path) + 1)) != 0)
        memcpy(ism_at(*ref), path, strlen(path) + 1);
    return *ref;
}

static bool has(const char *call, const char *part)
{
    return strstr(call, part) != NULL;
}

enum ism_engine_kind ism_engine_named(const char *call)
{
    return has(call, "_mte_")      ? ISM_ENGINE_MTE
           : has(call, "_sdma_")   ? ISM_ENGINE_SDMA
           : has(call, "_roce_")   ? ISM_ENGINE_ROCE
           : has(call, "_udma_")   ? ISM_ENGINE_UDMA
           : has(call, "DataCopy") ? ISM_ENGINE_DATA_COPY
                                   : ISM_ENGINE_ANY;
}

static void read_name(struct ism_code_site *site, const char *call)
{
    memcpy(site->call, call, strnlen(call, sizeof site->call - 1));
    site->is_nonblocking = has(call, "_nbi") || has(call, "DataCopy");
    site->only_observes = has(call, "_signal_fetch");
    const char *last_word = strrchr(call, '_');
    site->moves_one_element =
        last_word != NULL && (strcmp(last_word, "_p") == 0 || strcmp(last_word, "_g") == 0);
    site->engine = ism_engine_named(call);
    if (strncmp(call, "shmem_", 6) != 0) /* CANN promises nothing about types */
        site->datatype = ISM_DATATYPE_ANY;
    else if (has(call, "_signal") || has(call, "_u") || has(call, "_size_"))
        site->datatype = ISM_DATATYPE_UNSIGNED;
    else
        site->datatype =
            has(call, "_float_") || has(call, "_double_") ? ISM_DATATYPE_REAL : ISM_DATATYPE_SIGNED;
}

/* The return address of the running function `age` calls up; 0 past those that a site holds. */
static uintptr_t caller_at(uint32_t age)
{
    const struct ism_thread_state *self = &ism_self;
    return age + 1 < ISM_SITE_FRAMES && age < self->depth
               ? self->returns[(self->depth - age) % ISM_CALLS_KEPT]
               : 0;
}

static void read_frames(struct ism_code_site *site, uintptr_t address)
{
    for (uint32_t i = 0; address != 0; address = caller_at(i++)) {
        const struct ism_module module = ism_module_at(address - 1);
        if (module.name == NULL)
            break;
        site->frames[i].path = intern_path(&module);
        site->frames[i].offset = (uint32_t)(address - 1 - module.bias);
        site->digest = ism_digest_bytes(ism_digest(site->digest, site->frames[i].offset),
                                        module.name, strlen(module.name));
    }
}

/* An address of 0 means the place that queued this thread's task. */
static uint32_t create_site(uintptr_t address, const char *call)
{
    const uint32_t number = ++ism_arena->n_sites;
    if (number >= ISM_MAX_SITES)
        ism_give_up("the job has more than a million places that access shared memory");
    const ism_ref ref = number < ISM_MAX_SITES ? ism_arena_take(sizeof(struct ism_code_site)) : 0;
    if (ref == 0)
        return 0;
    struct ism_code_site *site = ism_at(ref);
    if (address == 0) {
        const struct ism_code_site *queued = ism_site(ism_self.queued_site);
        site->digest = queued->digest;
        memcpy(site->frames, queued->frames, sizeof site->frames);
    }
    read_frames(site, address);
    read_name(site, call);
    if (ism_self.kernel != NULL && address != 0)
        memcpy(site->kernel, ism_self.kernel, strnlen(ism_self.kernel, sizeof site->kernel - 1));
    site->digest = ism_digest_bytes(site->digest, call, strlen(call));
    ism_arena->sites[number] = ref;
    return number;
}

static uint64_t key_of(uintptr_t address, const char *call)
{
    uint64_t key = ism_digest(ism_digest(ism_self.kernel_digest, address), (uintptr_t)call);
    if (address == 0)
        return ism_digest(key, ism_self.queued_site);
    for (uint32_t age = 0; (address = caller_at(age)) != 0; age++)
        key = ism_digest(key, address);
    return key;
}

static struct ism_site_cache *own_cache(void)
{
    if (ISM_UNLIKELY(ism_self.sites == NULL))
        ism_self.sites = calloc(1, sizeof *ism_self.sites);
    return ism_self.sites;
}

static uint32_t cached_site(const struct ism_site_cache *cache, uint64_t key)
{
    const size_t slot = key % ISM_COUNT_OF(cache->sites);
    return cache->sites[slot].key == key ? cache->sites[slot].site : 0;
}

uint32_t ism_site_of_code(uintptr_t return_address, const char *call)
{
    struct ism_site_cache *cache = own_cache();
    if (cache == NULL)
        return 0;
    const uint64_t key = key_of(return_address, call);
    uint32_t site = cached_site(cache, key);
    if (ISM_LIKELY(site != 0))
        return site;
    ism_word_lock(&interned_lock);
    uint32_t *known = interned_value(key);
    if (known != NULL)
        site = *known != 0 ? *known : (*known = create_site(return_address, call));
    ism_word_unlock(&interned_lock, 0);
    cache->sites[key % ISM_COUNT_OF(cache->sites)].key = key;
    cache->sites[key % ISM_COUNT_OF(cache->sites)].site = site;
    return site;
}

struct program_frame {
    uintptr_t return_address;
    const uintptr_t *stack;
};

static _Unwind_Reason_Code find_program(struct _Unwind_Context *frame, void *context)
{
    if (ism_is_library_code(_Unwind_GetIP(frame)))
        return _URC_NO_REASON;
    *(struct program_frame *)context =
        (struct program_frame){_Unwind_GetIP(frame), (const uintptr_t *)_Unwind_GetCFA(frame)};
    return _URC_END_OF_STACK;
}

uint32_t ism_site_of_call(const char *call)
{
    struct ism_site_cache *cache = own_cache();
    if (cache == NULL || (ism_self.depth == 0 && ism_self.queued_site != 0))
        return ism_site_of_code(0, call);
    const uintptr_t *here = __builtin_frame_address(0);
    const uint64_t key = ism_digest(ism_digest(0, (uintptr_t)here), (uintptr_t)call);
    const size_t slot = key % ISM_COUNT_OF(cache->returns);
    if (cache->returns[slot].key == key) {
        const uint32_t site = cached_site(cache, key_of(*cache->returns[slot].place, call));
        if (ISM_LIKELY(site != 0))
            return site;
    }
    struct program_frame program = {0, here};
    _Unwind_Backtrace(find_program, &program);
    for (const uintptr_t *place = program.stack - 1; place > here; place--)
        if (*place == program.return_address) {
            cache->returns[slot].key = key;
            cache->returns[slot].place = place;
            break;
        }
    return ism_site_of_code(program.return_address, call);
}

const struct ism_code_site *ism_site(uint32_t site)
{
    static const struct ism_code_site unknown;
    return site != 0 ? ism_at(ism_arena->sites[site]) : &unknown;
}

const struct ism_source *ism_site_source(uint32_t number)
{
    static const struct ism_source unknown = {
        .file = "", .function = "", .text = "an unknown place"};
    const struct ism_code_site *site = ism_site(number);
    const struct ism_source *source = &unknown;
    for (size_t i = 0; i < ISM_SITE_FRAMES && site->frames[i].path != 0; i++)
        if (!(source = ism_source_in(ism_at(site->frames[i].path), site->frames[i].offset))
                 ->in_header)
            break;
    return source;
}

void ism_site_cache_drop(void)
{
    free(ism_self.sites);
    ism_self.sites = NULL;
}
