#include "cann/tls.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "aclshmem/host/init/shmem_host_init.h"
#include "base/log.h"

enum {
    INFO_MAX = 10240,
    FILES_MAX = 64,
    PASSWORD_MAX = 4096
};

enum item {
    CA_PATH,
    CA_FILES,
    CRL_PATH,
    CRL_FILES,
    CERTIFICATE,
    KEY_FILE,
    PASSWORD_FILE,
    LIBRARY_PATH,
    ITEM_COUNT
};

static const char *const item_names[ITEM_COUNT] = {"tlsCaPath",  "tlsCaFile",  "tlsCrlPath",
                                                   "tlsCrlFile", "tlsCert",    "tlsPk",
                                                   "tlsPkPwd",   "packagePath"};

struct secret {
    char *text; /* terminated; NULL if not given */
    size_t size;
};

/* Like init itself, it belongs to one thread at a time. */
static struct {
    bool enabled;
    char info[INFO_MAX + 1];
    struct secret key;
    struct secret password;
    aclshmem_decrypt_handler decrypt;
} chosen;

struct tls_files {
    struct ism_tls_config config; /* first */
    char info[INFO_MAX + 1];
    char *authorities[FILES_MAX + 1];
    char *revocations[FILES_MAX + 1];
    char stored[PASSWORD_MAX + 1];
    char decrypted[PASSWORD_MAX + 1];
};

int32_t aclshmemx_set_conf_store_tls(bool enable, const char *tls_info, uint32_t tls_info_len)
{
    /* After a refusal TLS is on and has no certificate, so that no init goes ahead without it. */
    chosen.enabled = enable;
    memset(chosen.info, 0, sizeof chosen.info);
    if (!enable || tls_info == NULL)
        return ACLSHMEM_SUCCESS;
    if (tls_info_len > INFO_MAX)
        return ism_error(ACLSHMEM_INVALID_VALUE, "%s: tls_info has %u bytes; use at most %d",
                         __func__, tls_info_len, INFO_MAX);
    memcpy(chosen.info, tls_info, strnlen(tls_info, tls_info_len));
    return ACLSHMEM_SUCCESS;
}

static bool keep_secret(struct secret *secret, const char *text, size_t size)
{
    if (secret->text != NULL)
        explicit_bzero(secret->text, secret->size);
    free(secret->text);
    *secret = (struct secret){0};
    if (text == NULL || size == 0)
        return true;
    secret->text = calloc(size + 1, 1);
    if (secret->text == NULL)
        return false;
    memcpy(secret->text, text, size);
    secret->size = size;
    return true;
}

int32_t aclshmemx_set_config_store_tls_key(const char *key, uint32_t key_len, const char *password,
                                           uint32_t password_len, aclshmem_decrypt_handler decrypt)
{
    chosen.decrypt = decrypt;
    if (keep_secret(&chosen.key, key, key_len) &&
        keep_secret(&chosen.password, password, password_len))
        return ACLSHMEM_SUCCESS;
    return (void)ism_memory_error("the TLS key"), ACLSHMEM_MALLOC_FAILED;
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t end = strlen(text); end > 0 && isspace((unsigned char)text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

static void split_items(const char *call, char *info, char *items[ITEM_COUNT])
{
    for (char *value; (value = strsep(&info, ";")) != NULL;) {
        const char *name = trim(strsep(&value, ":"));
        size_t item = 0;
        while (item < ITEM_COUNT && strcmp(name, item_names[item]) != 0)
            item++;
        if (item < ITEM_COUNT && value != NULL)
            items[item] = *trim(value) != '\0' ? trim(value) : NULL;
        else if (name[0] != '\0')
            ism_log(ISM_LOG_WARN, "%s: skipping \"%s\" in tls_info, which is no known key:value",
                    call, name);
    }
}

static enum ism_status list_files(const char *call, const char *directory, char *names,
                                  char **paths)
{
    size_t count = 0;
    for (char *name; (name = strsep(&names, ",")) != NULL;) {
        name = trim(name);
        if (name[0] == '\0')
            continue;
        if (count == FILES_MAX)
            return ism_error(ISM_ERR_LIMIT, "%s: a list in tls_info has over %d files; join some",
                             call, FILES_MAX);
        const bool inside = directory != NULL && name[0] != '/';
        char *path;
        if (asprintf(&path, "%s%s%s", inside ? directory : "", inside ? "/" : "", name) < 0)
            return ism_memory_error("the TLS settings");
        paths[count++] = path;
    }
    return ISM_OK;
}

static enum ism_status read_password(const char *call, const char *path, char *password)
{
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return ism_system_error(errno, "%s: cannot read tlsPkPwd, %s", call, path);
    setvbuf(file, NULL, _IONBF, 0); /* leaves no copy behind */
    if (fgets(password, PASSWORD_MAX + 1, file) != NULL)
        password[strcspn(password, "\r\n")] = '\0';
    fclose(file);
    return ISM_OK;
}

static enum ism_status find_password(const char *call, const char *path,
                                     struct tls_files *tls_files)
{
    struct secret password = chosen.password;
    if (password.text == NULL && path != NULL) {
        const enum ism_status status = read_password(call, path, tls_files->stored);
        if (status != ISM_OK)
            return status;
        password = (struct secret){tls_files->stored, strlen(tls_files->stored)};
    }
    tls_files->config.key_password = password.text;
    if (password.text == NULL || chosen.decrypt == NULL)
        return ISM_OK;
    size_t size = PASSWORD_MAX;
    const int result = chosen.decrypt(password.text, password.size, tls_files->decrypted, &size);
    if (result != 0 || size > PASSWORD_MAX)
        return ism_error(ISM_ERR_INVALID,
                         "%s: the decrypt handler returned %d and a length of %zu; it must return "
                         "0 and at most %d",
                         call, result, size, PASSWORD_MAX);
    tls_files->decrypted[size] = '\0';
    tls_files->config.key_password = tls_files->decrypted;
    return ISM_OK;
}

static enum ism_status fill(const char *call, struct tls_files *tls_files)
{
    char *items[ITEM_COUNT] = {0};
    memcpy(tls_files->info, chosen.info, sizeof tls_files->info);
    split_items(call, tls_files->info, items);
    const char *missing = items[CERTIFICATE] == NULL                           ? "tlsCert"
                          : items[CA_FILES] == NULL                            ? "tlsCaFile"
                          : items[KEY_FILE] == NULL && chosen.key.text == NULL ? "tlsPk"
                                                                               : NULL;
    if (missing != NULL)
        return ism_error(ISM_ERR_INVALID,
                         "%s: TLS is enabled, but tls_info has no %s; add it in "
                         "aclshmemx_set_conf_store_tls",
                         call, missing);
    tls_files->config =
        (struct ism_tls_config){.certificate_file = items[CERTIFICATE],
                                .key_file = items[KEY_FILE],
                                .key_pem = chosen.key.text,
                                .authority_files = (const char *const *)tls_files->authorities,
                                .revocation_files = (const char *const *)tls_files->revocations,
                                .library_directory = items[LIBRARY_PATH]};
    enum ism_status status =
        list_files(call, items[CA_PATH], items[CA_FILES], tls_files->authorities);
    if (status == ISM_OK)
        status = list_files(call, items[CRL_PATH], items[CRL_FILES], tls_files->revocations);
    return status != ISM_OK ? status : find_password(call, items[PASSWORD_FILE], tls_files);
}

static void discard(struct tls_files *tls_files)
{
    for (size_t i = 0; i < FILES_MAX; i++) {
        free(tls_files->authorities[i]);
        free(tls_files->revocations[i]);
    }
    explicit_bzero(tls_files, sizeof *tls_files);
    free(tls_files);
}

enum ism_status ism_tls_open(const char *call, const struct ism_tls_config **config)
{
    *config = NULL;
    if (!chosen.enabled)
        return ISM_OK;
    struct tls_files *tls_files = calloc(1, sizeof *tls_files);
    if (tls_files == NULL)
        return ism_memory_error("the TLS settings");
    const enum ism_status status = fill(call, tls_files);
    if (status == ISM_OK)
        *config = &tls_files->config;
    else
        discard(tls_files);
    return status;
}

void ism_tls_close(const struct ism_tls_config *config)
{
    if (config != NULL)
        discard((struct tls_files *)config);
}
