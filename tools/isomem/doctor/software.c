/* The settings, and the libraries that are opened at run time. */
#include <errno.h>
#include <libgen.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../components.h"
#include "base/dynamic.h"
#include "bootstrap/foreign.h"
#include "bootstrap/openssl.h"
#include "bootstrap/tls.h"
#include "checks.h"

/* PE 0 creates the file at init. A job that runs has done so already. */
static void check_trace_file(struct checkup *checkup)
{
    char path[ISM_SETTING_TEXT_MAX];
    snprintf(path, sizeof path, "%s", checkup->settings.trace_file);
    if (path[0] == '\0' || checkup->reach != NULL || access(path, W_OK) == 0 ||
        (errno == ENOENT && access(dirname(path), W_OK | X_OK) == 0))
        return;
    findings_add(&checkup->findings, SEVERITY_PROBLEM, "settings",
                 "name a file that this user may write", "ISOMEM_TRACE: cannot write %s: %s",
                 checkup->settings.trace_file, strerror(errno));
}

void check_settings(struct checkup *checkup)
{
    const size_t before = checkup->findings.count;
    findings_listen(&checkup->findings, SEVERITY_PROBLEM, "settings",
                    "`isomem info` shows every setting and what it accepts");
    checkup->bad_settings = ism_settings_parse(&checkup->settings, environ) != ISM_OK;
    findings_stop_listening();
    if (checkup->bad_settings)
        ism_settings_parse(&checkup->settings, (char *const[]){NULL});
    check_trace_file(checkup);
    if (!checkup->bad_settings && checkup->findings.count == before)
        findings_add(&checkup->findings, SEVERITY_OK, "settings", NULL, "all are valid");
}

static void check_plugins(struct checkup *checkup)
{
    char list[ISM_SETTING_TEXT_MAX];
    snprintf(list, sizeof list, "%s", checkup->settings.verbs_provider);
    findings_listen(&checkup->findings, SEVERITY_PROBLEM, "provider", "give its full path");
    for (char *rest = list; rest != NULL;) {
        struct ism_library plugin = {.files = {strsep(&rest, ":,")}};
        if (*plugin.files[0] != '\0' &&
            ism_library_load(&plugin, "by IBV_EXTEND_DRIVERS") == ISM_OK)
            findings_add(&checkup->findings, SEVERITY_OK, "provider", NULL,
                         "the plug-in %s of IBV_EXTEND_DRIVERS loads", plugin.files[0]);
    }
    findings_stop_listening();
}

static enum ism_status load_hwloc(const char **version)
{
    static const struct ism_symbol symbols[] = {{"hwloc_get_api_version", 0}, {0}};
    static char text[32];
    unsigned (*get_version)(void);
    struct ism_library hwloc = {
        .files = {"libhwloc.so.15", ISM_HWLOC_LIBRARY_DIR "/libhwloc.so.15"},
        .symbols = symbols,
        .table = &get_version};
    const enum ism_status status = ism_library_load(&hwloc, "for binding by topology");
    if (status != ISM_OK)
        return status;
    snprintf(text, sizeof text, "interface %u.%u", get_version() >> 16, get_version() >> 8 & 0xff);
    *version = text;
    return ISM_OK;
}

static enum ism_status load(enum component_id id, const char **version)
{
    static const struct ism_settings without_plugins;
    if (id == COMPONENT_UCX)
        return ism_ucx_load(&without_plugins, version);
    if (id == COMPONENT_PMIX)
        return ism_pmix_load(version);
    if (id == COMPONENT_HWLOC)
        return load_hwloc(version);
    const enum ism_status status = ism_openssl_load(NULL, "for job keys and TLS");
    *version = ism_openssl_version();
    return status;
}

static bool settings_need(const struct ism_settings *settings, enum component_id id)
{
    if (id == COMPONENT_UCX)
        return settings->pes_per_host > 0 || settings->require_rdma || *settings->links != '\0';
    return id == COMPONENT_OPENSSL &&
           (*settings->job_key != '\0' || *settings->tls_certificate != '\0');
}

static bool check_library(struct checkup *checkup, enum component_id id)
{
    const struct component *component = &components[id];
    const bool needed = settings_need(&checkup->settings, id);
    char remedy[96];
    snprintf(remedy, sizeof remedy, "install it (Debian: %s) and build isomem again",
             component->package);
    if (!component->built_in) {
        findings_add(&checkup->findings, needed ? SEVERITY_PROBLEM : SEVERITY_REMARK, "library",
                     remedy, "%s is not built in; it is for %s", component->name,
                     component->purpose);
        return false;
    }
    const char *version = NULL;
    findings_listen(&checkup->findings, needed ? SEVERITY_PROBLEM : SEVERITY_WARNING, "library",
                    remedy);
    const bool loads = load(id, &version) == ISM_OK;
    findings_stop_listening();
    if (!loads)
        return false;
    const char *details = strstr(version, " ("); /* PMIx goes on about its standard */
    findings_add(&checkup->findings, SEVERITY_OK, "library", NULL, "%s loads: %.*s",
                 component->name, details != NULL ? (int)(details - version) : 80, version);
    return true;
}

/* The self-test cannot show this: under oshrun a job has no rendezvous. */
static void check_certificates(struct checkup *checkup)
{
    struct ism_tls *tls = NULL;
    findings_listen(&checkup->findings, SEVERITY_PROBLEM, "settings",
                    "correct ISOMEM_TLS_CERT, ISOMEM_TLS_KEY and ISOMEM_TLS_CA");
    if (ism_tls_create(NULL, &checkup->settings, &tls) == ISM_OK)
        ism_tls_destroy(tls);
    findings_stop_listening();
}

void check_libraries(struct checkup *checkup)
{
    check_plugins(checkup);
    checkup->has_ucx = check_library(checkup, COMPONENT_UCX);
    for (enum component_id id = COMPONENT_UCX + 1; id < COMPONENT_COUNT; id++)
        check_library(checkup, id);
    check_certificates(checkup);
}
