#include "bootstrap/openssl.h"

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

enum ism_status ism_openssl_load(const char *directory, const char *purpose)
{
#define ISM_SYMBOL_TABLE struct ism_openssl
    static const struct ism_symbol symbols[] = {ISM_OPENSSL_FUNCTIONS(ISM_SYMBOL){0}};
    struct ism_library library = {.files = {LIBRARY, ISM_OPENSSL_LIBRARY_DIR "/" LIBRARY},
                                  .symbols = symbols,
                                  .table = &table};
    char path[PATH_MAX];
    pthread_mutex_lock(&lock);
    if (!loaded && directory != NULL && directory[0] != '\0') {
        /* The loader would not look for libssl's companion beside it. */
        snprintf(path, sizeof path, "%s/libcrypto.so.3", directory);
        ism_library_load(&(struct ism_library){.files = {path}}, NULL);
        snprintf(path, sizeof path, "%s/" LIBRARY, directory);
        library.files[0] = path;
        library.files[1] = NULL;
    }
    const enum ism_status status = loaded ? ISM_OK : ism_library_load(&library, purpose);
    if (!loaded && status == ISM_OK) /* sockets are in use after the last atexit handler */
        table.OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
    loaded = status == ISM_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

bool ism_openssl_is_available(void)
{
    return ism_openssl_load(NULL, NULL) == ISM_OK;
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
