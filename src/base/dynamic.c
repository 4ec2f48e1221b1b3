#include "base/dynamic.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"

static int has_interpreter(struct dl_phdr_info *executable, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (size_t i = 0; i < executable->dlpi_phnum; i++)
        if (executable->dlpi_phdr[i].p_type == PT_INTERP)
            return 1;
    return -1; /* either result ends the search, at the first object */
}

static enum ism_status load(struct ism_library *library, const char *purpose)
{
    const char *const *files = library->files;
    /* The library would bring a second C library with it, and crash in its first thread. */
    if (files[0] != NULL && dl_iterate_phdr(has_interpreter, NULL) != 1) {
        if (purpose != NULL)
            ism_log(ISM_LOG_ERROR,
                    "%s is needed %s, but a program linked with -static cannot load it; link "
                    "without -static (libisomem.a alone is fine), or use oshrun on one host",
                    files[0], purpose);
        return ISM_ERR_UNSUPPORTED;
    }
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
