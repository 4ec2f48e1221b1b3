#include "bootstrap/openssl.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

#include "base/dynamic.h"
#include "base/log.h"

#if ISM_HAVE_OPENSSL

#define LIBRARY "libssl.so.3"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ism_openssl table;
static bool loaded;
static const char *const usual_files[] = {LIBRARY, ISM_OPENSSL_LIBRARY_DIR "/" LIBRARY, NULL};

enum ism_status ism_openssl_load(const char *directory, const char *purpose)
{
#define SYMBOL(name) {#name, offsetof(struct ism_openssl, name)},
    static const struct ism_symbol symbols[] = {ISM_OPENSSL_FUNCTIONS(SYMBOL)};
#undef SYMBOL
    char path[PATH_MAX];
    const char *const given_files[] = {path, NULL};
    const bool given = directory != NULL && directory[0] != '\0';
    enum ism_status status = ISM_OK;
    pthread_mutex_lock(&lock);
    if (!loaded && given) {
        /* The loader would not look for libssl's companion beside it. */
        snprintf(path, sizeof path, "%s/libcrypto.so.3", directory);
        (void)dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
        snprintf(path, sizeof path, "%s/" LIBRARY, directory);
    }
    if (!loaded)
        status = ism_dynamic_load(given ? given_files : usual_files, purpose, symbols,
                                  ISM_COUNT_OF(symbols), &table);
    if (!loaded && status == ISM_OK) /* framed sockets are in use after the last atexit handler */
        table.OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
    loaded = status == ISM_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

bool ism_openssl_is_available(void)
{
    for (const char *const *file = usual_files; *file != NULL; file++)
        if (dlopen(*file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE) != NULL)
            return ism_openssl_load(NULL, "to protect a unique id's secret") == ISM_OK;
    return false;
}

const char *ism_openssl_version(void)
{
    pthread_mutex_lock(&lock);
    const char *version = loaded ? table.OpenSSL_version(OPENSSL_VERSION_STRING) : NULL;
    pthread_mutex_unlock(&lock);
    return version;
}

const struct ism_openssl *ism_openssl(void)
{
    return &table;
}

#else

enum ism_status ism_openssl_load(const char *directory, const char *purpose)
{
    (void)directory;
    return ism_error(ISM_ERR_UNSUPPORTED,
                     "OpenSSL is needed %s, but isomem was built without it; install libssl-dev "
                     "and build isomem again",
                     purpose);
}

bool ism_openssl_is_available(void)
{
    return false;
}

const char *ism_openssl_version(void)
{
    return NULL;
}

#endif
