#include "base/dynamic.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"

static enum ism_status load(struct ism_library *library, const char *purpose)
{
    const char *const *files = library->files;
    char buffer[512];
    struct ism_text first_failure = ism_text_over(buffer, sizeof buffer);
    void *handle = RTLD_DEFAULT;
    for (size_t i = 0; files[i] != NULL; i++) {
        if ((handle = dlopen(files[i], RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)) != NULL)
            break;
        if (i == 0)
            ism_text_add(&first_failure, "%s", dlerror());
    }
    if (files[0] != NULL && handle == NULL) {
        if (purpose != NULL)
            ism_log(ISM_LOG_ERROR,
                    "%s is needed %s but cannot be loaded (%s); install it, or add its "
                    "directory to LD_LIBRARY_PATH",
                    files[0], purpose, buffer);
        return ISM_ERR_UNSUPPORTED;
    }
    for (const struct ism_symbol *at = library->symbols; at != NULL && at->name != NULL; at++) {
        void *function = dlsym(handle, at->name);
        if (function == NULL && purpose != NULL)
            ism_log(ISM_LOG_ERROR, "%s is needed %s but lacks %s; install a newer version",
                    files[0], purpose, at->name);
        if (function == NULL)
            return ISM_ERR_UNSUPPORTED;
        memcpy((char *)library->table + at->offset, &function, sizeof function);
    }
    library->loaded = true;
    return ISM_OK;
}

enum ism_status ism_library_load(struct ism_library *library, const char *purpose)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const enum ism_status status = library->loaded ? ISM_OK : load(library, purpose);
    pthread_mutex_unlock(&lock);
    return status;
}
