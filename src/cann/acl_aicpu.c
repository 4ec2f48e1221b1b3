/* AICPU kernels: functions of a shared library, which a JSON file names and a stream calls. */

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "aclshmem/host/shmem_host_launch.h"
#include "base/dynamic.h"
#include "cann/acl.h"
#include "cann/caller.h"

/* json-c's objects are opaque, so these few calls need none of its headers. */
struct json_object;
static struct json_calls {
    struct json_object *(*json_object_from_file)(const char *path);
    const char *(*json_util_get_last_err)(void);
    int (*json_object_object_get_ex)(const struct json_object *, const char *key,
                                     struct json_object **value);
    const char *(*json_object_get_string)(struct json_object *);
    int (*json_object_put)(struct json_object *);
} json;

#define ISM_SYMBOL_TABLE struct json_calls
static const struct ism_symbol json_symbols[] = {ISM_SYMBOL(json_object_from_file) ISM_SYMBOL(
    json_util_get_last_err) ISM_SYMBOL(json_object_object_get_ex) ISM_SYMBOL(json_object_get_string)
                                                     ISM_SYMBOL(json_object_put){0}};
static struct ism_library json_library = {
    .files = {"libjson-c.so.5", "libjson-c.so.4"}, .symbols = json_symbols, .table = &json};

typedef unsigned aicpu_kernel(void *arguments);

/* Programs ask for a function and for its arguments at every launch, and nothing but unloading
 * frees either. So each is made once, and found again. */
struct aicpu_arguments {
    struct aicpu_arguments *next;
    uintptr_t handle;
    const struct aicpu_function *function;
    pthread_t thread;
    bool is_final;
    size_t size;
    unsigned char bytes[ISM_KERNEL_ARGUMENTS_MAX];
};

struct aicpu_function {
    struct aicpu_function *next;
    uintptr_t handle;
    const struct binary *binary;
    aicpu_kernel *kernel;
    struct aicpu_arguments *arguments; /* one for each thread */
    char name[];
};

struct binary {
    struct json_object *entries;
    struct aicpu_function *functions;
    char path[];
};

static const struct ism_handle_kind binary_kind = {.name = "a binary",
                                                   .maker = "aclrtBinaryLoadFromFile"};
static const struct ism_handle_kind function_kind = {.name = "a function",
                                                     .maker = "aclrtBinaryGetFunction"};
static const struct ism_handle_kind arguments_kind = {.name = "a list of arguments",
                                                      .maker = "aclrtKernelArgsInit"};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the lists, and json-c */

static void free_binary(struct binary *binary)
{
    ism_handles_drop(NULL, binary, NULL);
    for (struct aicpu_function *function; (function = binary->functions) != NULL; free(function)) {
        binary->functions = function->next;
        for (struct aicpu_arguments *list; (list = function->arguments) != NULL; free(list))
            function->arguments = list->next;
    }
    json.json_object_put(binary->entries);
    free(binary);
}

static aclError read_entries(const char *call, struct binary *binary)
{
    pthread_mutex_lock(&lock);
    binary->entries = json.json_object_from_file(binary->path);
    if (binary->entries == NULL) {
        const char *reason = json.json_util_get_last_err();
        reason = reason != NULL ? reason : "it is empty";
        ism_log(ISM_LOG_ERROR,
                "%s: cannot read %s as JSON (%.*s); pass the file that describes AICPU kernels. "
                "Code that was compiled for an NPU cannot run here",
                call, binary->path, (int)strcspn(reason, "\n"), reason);
    }
    pthread_mutex_unlock(&lock);
    return binary->entries != NULL ? ACL_SUCCESS : ACL_ERROR_INVALID_FILE;
}

aclError aclrtBinaryLoadFromFile(const char *path, aclrtBinaryLoadOptions *options,
                                 aclrtBinHandle *binary)
{
    (void)options;
    if (path == NULL || binary == NULL)
        return ism_acl_refuse_null(__func__, path == NULL ? "path" : "the place for the binary");
    if (ism_library_load(&json_library, "to read the description of AICPU kernels") != ISM_OK)
        return ACL_ERROR_RT_FEATURE_NOT_SUPPORT;
    const size_t size = strlen(path) + 1;
    struct binary *created = calloc(1, sizeof *created + size);
    if (created == NULL)
        return ism_acl_code(ism_memory_error("a binary"));
    memcpy(created->path, path, size);
    aclError code = read_entries(__func__, created);
    if (code == ACL_SUCCESS &&
        (*binary = (aclrtBinHandle)ism_handle_create(&binary_kind, created, created)) == NULL)
        code = ACL_ERROR_RT_MEMORY_ALLOCATION;
    if (code != ACL_SUCCESS)
        free_binary(created);
    return code;
}

aclError aclrtBinaryUnLoad(aclrtBinHandle binary)
{
    struct binary *found = ism_acl_find(__func__, &binary_kind, binary);
    if (found == NULL)
        return ACL_ERROR_INVALID_PARAM;
    free_binary(found);
    return ACL_SUCCESS;
}

/* NULL after a message. */
static const char *field_of(const char *call, const struct binary *binary, const char *name,
                            const char *field)
{
    const char *const keys[] = {name, "opInfo", field};
    struct json_object *value = binary->entries;
    for (size_t i = 0; i < ISM_COUNT_OF(keys); i++)
        if (!json.json_object_object_get_ex(value, keys[i], &value) || value == NULL)
            return ism_error(NULL, "%s: %s has no \"%s\" with an opInfo.%s; check the name", call,
                             binary->path, name, field);
    return json.json_object_get_string(value);
}

static enum ism_status load_kernel(const char *call, struct aicpu_function *function)
{
    const char *path = function->binary->path;
    const char *file = field_of(call, function->binary, function->name, "kernelSo");
    const char *symbol =
        file != NULL ? field_of(call, function->binary, function->name, "functionName") : NULL;
    if (symbol == NULL)
        return ISM_ERR_INVALID;
    const char *slash = strrchr(path, '/');
    char beside[PATH_MAX];
    snprintf(beside, sizeof beside, "%.*s/%s", slash != NULL ? (int)(slash - path) : 1,
             slash != NULL ? path : ".", file);
    const struct ism_symbol symbols[] = {{symbol, 0}, {0}};
    struct ism_library library = {.files = {access(beside, F_OK) == 0 ? beside : file},
                                  .symbols = symbols,
                                  .table = &function->kernel};
    if (ism_library_load(&library, "for an AICPU kernel") == ISM_OK)
        return ISM_OK;
    return ism_error(ISM_ERR_INVALID,
                     "%s: cannot load \"%s\"; build %s for this host, with %s as extern \"C\", and "
                     "put it beside %s or on LD_LIBRARY_PATH",
                     call, function->name, file, symbol, path);
}

/* Under the lock. */
static enum ism_status find_function(const char *call, struct binary *binary, const char *name,
                                     aclrtFuncHandle *handle)
{
    struct aicpu_function *function = binary->functions;
    while (function != NULL && strcmp(function->name, name) != 0)
        function = function->next;
    if (function == NULL) {
        const size_t size = strlen(name) + 1;
        if ((function = malloc(sizeof *function + size)) == NULL)
            return ism_memory_error("a function");
        *function = (struct aicpu_function){.next = binary->functions, .binary = binary};
        memcpy(function->name, name, size);
        const enum ism_status status = load_kernel(call, function);
        if (status != ISM_OK ||
            (function->handle = ism_handle_create(&function_kind, binary, function)) == 0) {
            free(function);
            return status != ISM_OK ? status : ISM_ERR_NO_MEMORY;
        }
        binary->functions = function;
    }
    *handle = (aclrtFuncHandle)function->handle;
    return ISM_OK;
}

aclError aclrtBinaryGetFunction(aclrtBinHandle binary, const char *name, aclrtFuncHandle *function)
{
    if (name == NULL || function == NULL)
        return ism_acl_refuse_null(__func__, name == NULL ? "name" : "the place for the function");
    struct binary *found = ism_acl_find(__func__, &binary_kind, binary);
    if (found == NULL)
        return ACL_ERROR_INVALID_PARAM;
    pthread_mutex_lock(&lock);
    const enum ism_status status = find_function(__func__, found, name, function);
    pthread_mutex_unlock(&lock);
    return ism_acl_code(status);
}

/* Under the lock. NULL after a message. */
static struct aicpu_arguments *own_arguments(struct aicpu_function *function)
{
    struct aicpu_arguments *list = function->arguments;
    while (list != NULL && !pthread_equal(list->thread, pthread_self()))
        list = list->next;
    if (list != NULL)
        return list;
    if ((list = calloc(1, sizeof *list)) == NULL)
        return (void)ism_memory_error("a kernel's arguments"), NULL;
    if ((list->handle = ism_handle_create(&arguments_kind, function->binary, list)) == 0) {
        free(list);
        return NULL;
    }
    list->function = function;
    list->thread = pthread_self();
    list->next = function->arguments;
    return function->arguments = list;
}

aclError aclrtKernelArgsInit(aclrtFuncHandle function, aclrtArgsHandle *arguments)
{
    if (arguments == NULL)
        return ism_acl_refuse_null(__func__, "the place for the arguments");
    struct aicpu_function *found = ism_acl_find(__func__, &function_kind, function);
    if (found == NULL)
        return ACL_ERROR_INVALID_PARAM;
    pthread_mutex_lock(&lock);
    struct aicpu_arguments *list = own_arguments(found);
    if (list != NULL && list->size != 0) {
        /* A new handle, so that a use of the old list is refused and does not get these values. */
        ism_handle_drop(list->handle);
        list->handle = ism_handle_create(&arguments_kind, found->binary, list);
    }
    pthread_mutex_unlock(&lock);
    if (list == NULL)
        return ACL_ERROR_RT_MEMORY_ALLOCATION;
    list->size = 0;
    list->is_final = false;
    *arguments = (aclrtArgsHandle)list->handle;
    return list->handle != 0 ? ACL_SUCCESS : ACL_ERROR_RT_MEMORY_ALLOCATION;
}

aclError aclrtKernelArgsAppend(aclrtArgsHandle arguments, const void *value, size_t size,
                               aclrtParamHandle *parameter)
{
    if (value == NULL || parameter == NULL)
        return ism_acl_refuse_null(__func__, value == NULL ? "the value" : "the parameter's place");
    struct aicpu_arguments *list = ism_acl_find(__func__, &arguments_kind, arguments);
    if (list == NULL)
        return ACL_ERROR_INVALID_PARAM;
    const size_t offset = ism_round_up(list->size, sizeof(uint64_t));
    if (size > sizeof list->bytes - offset)
        return ism_error(ACL_ERROR_INVALID_PARAM,
                         "%s: %zu bytes on top of %zu pass the limit of %zu; pass a pointer to the "
                         "data instead",
                         __func__, size, offset, sizeof list->bytes);
    *parameter = memcpy(list->bytes + offset, value, size);
    list->size = offset + size;
    list->is_final = false;
    return ACL_SUCCESS;
}

aclError aclrtKernelArgsFinalize(aclrtArgsHandle arguments)
{
    struct aicpu_arguments *list = ism_acl_find(__func__, &arguments_kind, arguments);
    if (list == NULL)
        return ACL_ERROR_INVALID_PARAM;
    list->is_final = true;
    return ACL_SUCCESS;
}

struct kernel_call {
    aicpu_kernel *kernel;
    uint32_t blocks;
    char name[ISM_KERNEL_NAME_MAX];
    alignas(max_align_t) unsigned char arguments[];
};

static enum ism_status call_kernel(void *payload)
{
    struct kernel_call *task = payload;
    for (uint32_t block = 0; block < task->blocks; block++) {
        const unsigned result = task->kernel(task->arguments);
        if (result != 0)
            return ism_error(ISM_ERR_INVALID,
                             "AICPU kernel %s failed in block %u: it returned %u, not 0",
                             task->name, block, result);
    }
    return ISM_OK;
}

aclError aclrtLaunchKernelWithConfig(aclrtFuncHandle function, uint32_t blocks, aclrtStream stream,
                                     aclrtLaunchKernelCfg *config, aclrtArgsHandle arguments,
                                     void *reserved)
{
    (void)config;
    (void)reserved;
    ism_refuse_in_kernel(__func__);
    const struct aicpu_function *found = ism_acl_find(__func__, &function_kind, function);
    const struct aicpu_arguments *list =
        found != NULL ? ism_acl_find(__func__, &arguments_kind, arguments) : NULL;
    if (list == NULL)
        return ACL_ERROR_INVALID_PARAM;
    if (list->function != found || !list->is_final)
        return ism_error(ACL_ERROR_INVALID_PARAM,
                         "%s: the arguments are not ready for %s; pass it to aclrtKernelArgsInit, "
                         "and end with aclrtKernelArgsFinalize",
                         __func__, found->name);
    if (blocks < 1 || blocks > ISOMEM_MAX_BLOCKS)
        return ism_error(ACL_ERROR_INVALID_PARAM,
                         "%s: kernel %s cannot have %u blocks; use 1 to %d", __func__, found->name,
                         blocks, ISOMEM_MAX_BLOCKS);
    struct ism_stream *queue;
    const enum ism_status status = ism_stream_find(__func__, stream, &queue);
    if (status != ISM_OK)
        return ism_acl_code(status);
    struct kernel_call *task = ism_task_create(call_kernel, sizeof *task + list->size);
    if (task == NULL)
        return ACL_ERROR_RT_MEMORY_ALLOCATION;
    *task = (struct kernel_call){.kernel = found->kernel, .blocks = blocks};
    snprintf(task->name, sizeof task->name, "%s", found->name);
    memcpy(task->arguments, list->bytes, list->size);
    ism_stream_submit(queue, task);
    return ACL_SUCCESS;
}
