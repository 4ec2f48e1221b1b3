#include "transport/ucx/library.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/dynamic.h"
#include "base/log.h"
#include "config.h"
#include "control/ending.h"

struct ism_ucx ism_ucx;

/* UCX reads some settings from the environment alone, and only there do their names and precedence
 * hold in all versions. So for a moment `environ` points to a longer list. Unlike setenv, that is
 * safe beside threads that read it; for their sake the list is never freed. */
enum {
    MAX_DEFAULTS = 32
};

struct overlay {
    struct overlay *next;
    char **original;
    size_t inherited;
    size_t added;
    char defaults[MAX_DEFAULTS][64];
    char *entries[];
};

static pthread_mutex_t overlay_lock = PTHREAD_MUTEX_INITIALIZER;
static struct overlay *overlays;

static struct overlay *overlay_create(void)
{
    size_t count = 0;
    while (environ != NULL && environ[count] != NULL)
        count++;
    struct overlay *overlay =
        calloc(1, sizeof *overlay + (count + MAX_DEFAULTS + 1) * sizeof(char *));
    if (overlay == NULL)
        return NULL;
    for (size_t i = 0; i < count; i++)
        overlay->entries[i] = environ[i];
    overlay->original = environ;
    overlay->inherited = count;
    overlay->next = overlays;
    overlays = overlay;
    return overlay;
}

/* Adds NAME=value, unless the user has set that name. */
ISM_PRINTF(2, 3) static void suggest(struct overlay *overlay, const char *format, ...)
{
    char *entry = overlay->defaults[overlay->added];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(entry, sizeof overlay->defaults[0], format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < overlay->inherited; i++)
        if (strncmp(overlay->entries[i], entry, strcspn(entry, "=") + 1) == 0)
            return;
    overlay->entries[overlay->inherited + overlay->added++] = entry;
}

static void overlay_remove(const struct overlay *overlay)
{
    bool untouched = environ == overlay->entries;
    for (size_t i = 0; untouched && i < overlay->inherited; i++)
        untouched = overlay->entries[i] == overlay->original[i];
    if (untouched) {
        environ = overlay->original;
        return;
    }
    for (size_t i = 0; i < overlay->added; i++) { /* keep what somebody set meanwhile */
        char name[sizeof overlay->defaults[0]];
        const char *entry = overlay->defaults[i];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(entry, "="), entry);
        unsetenv(name);
    }
}

static enum ism_status load_providers(const char *list)
{
    char copy[ISM_SETTING_TEXT_MAX];
    snprintf(copy, sizeof copy, "%s", list);
    enum ism_status status = ISM_OK;
    for (char *rest = copy; status == ISM_OK && rest != NULL;) {
        struct ism_library provider = {.files = {strsep(&rest, ":,")}};
        if (provider.files[0][0] != '\0') /* a provider registers itself as it is loaded */
            status = ism_library_load(&provider, "by IBV_EXTEND_DRIVERS");
    }
    return status;
}

#define ISM_SYMBOL_TABLE struct ism_ucx
static const struct ism_symbol symbols[] = {ISM_UCX_FUNCTIONS(ISM_SYMBOL){0}};
static struct ism_library library = {.files = {"libucp.so.0", ISM_UCX_LIBRARY_DIR "/libucp.so.0"},
                                     .symbols = symbols,
                                     .table = &ism_ucx};

/* When a job ends on purpose, UCX complains of the peers that have gone first. A refused connection
 * can come before the news of the end. If it is a fault, the link's own message reports it. */
static ucs_log_func_rc_t drop_noise(const char *file, unsigned line, const char *function,
                                    ucs_log_level_t level,
                                    const ucs_log_component_config_t *component, const char *format,
                                    va_list arguments)
{
    (void)file, (void)line, (void)function, (void)component, (void)arguments;
    const bool is_noise = ism_is_ending() || strstr(format, "connection establishment") != NULL;
    return is_noise && level != UCS_LOG_LEVEL_FATAL ? UCS_LOG_FUNC_RC_STOP
                                                    : UCS_LOG_FUNC_RC_CONTINUE;
}

static enum ism_status load_ucx(void)
{
    struct overlay *overlay = overlay_create();
    if (overlay == NULL)
        return ism_memory_error("UCX's settings");
    suggest(overlay, "UCX_ERROR_SIGNALS=");
    suggest(overlay, "UCX_DEBUG_SIGNO=0");
    suggest(overlay, "UCX_LOG_FILE=stderr");
    suggest(overlay, "UCX_VFS_ENABLE=n");
    suggest(overlay, "UCX_MEM_MMAP_HOOK_MODE=none");
    suggest(overlay, "UCX_MEMTYPE_CACHE=n");
    suggest(overlay, "UCX_WARN_UNUSED_ENV_VARS=n"); /* no version knows all of our defaults */
    environ = overlay->entries;
    const enum ism_status status = ism_library_load(&library, "for the network");
    overlay_remove(overlay);
    if (status == ISM_OK && getenv("UCX_LOG_LEVEL") == NULL)
        ism_ucx.ucs_log_push_handler(drop_noise);
    return status;
}

enum ism_status ism_ucx_load(const struct ism_settings *settings, const char **version)
{
    pthread_mutex_lock(&overlay_lock);
    enum ism_status status = load_providers(settings->verbs_provider);
    if (status == ISM_OK && !library.loaded)
        status = load_ucx();
    pthread_mutex_unlock(&overlay_lock);
    if (status == ISM_OK)
        *version = ism_ucx.ucp_get_version_string();
    return status;
}

static bool is_newer_than_1_13(void)
{
    unsigned major;
    unsigned minor;
    unsigned release;
    ism_ucx.ucp_get_version(&major, &minor, &release);
    return major > 1 || minor > 13;
}

bool ism_ucx_uses_registrations(void)
{
    return is_newer_than_1_13();
}

bool ism_ucx_must_not_queue(void)
{
    static const char *const limits[] = {"UCX_ZCOPY_THRESH", "UCX_RNDV_THRESH",
                                         "UCX_TCP_TX_SEG_SIZE", "UCX_PROTO_ENABLE"};
    for (size_t i = 0; i < ISM_COUNT_OF(limits); i++)
        if (getenv(limits[i]) != NULL)
            return false;
    return !is_newer_than_1_13();
}

static void suggest_common(struct overlay *overlay)
{
    /* A registration cache would need hooks in mmap and malloc. */
    suggest(overlay, "UCX_RCACHE_ENABLE=n");
    suggest(overlay, "UCX_IB_REG_METHODS=direct");
    suggest(overlay, "UCX_KEEPALIVE_INTERVAL=inf"); /* its timer would wake an idle job */
    suggest(overlay, "UCX_USE_MT_MUTEX=y");         /* not spin locks, since threads share cores */
    suggest(overlay, "UCX_ADAPTIVE_PROGRESS=n");
    suggest(overlay, "UCX_SHM_DEVICES=");
    suggest(overlay, "UCX_SELF_DEVICES=");
}

static void suggest_tcp(struct overlay *overlay, const struct ism_ucx_options *options,
                        const struct ism_device *device)
{
    const struct ism_settings *settings = options->settings;
    const int segment = ISM_TCP_PACKET + 1024; /* with room for the headers */
    suggest(overlay, "UCX_TLS=tcp");
    suggest(overlay, "UCX_TCP_TX_SEG_SIZE=%d", segment);
    suggest(overlay, "UCX_TCP_RX_SEG_SIZE=%d", segment);
    suggest(overlay, "UCX_ZCOPY_THRESH=%s", options->never_queues ? "inf" : "16k");
    if (options->never_queues)
        suggest(overlay, "UCX_RNDV_THRESH=auto");
    else if (options->fails_over) /* a packet that leaves then shows that the handshake is over */
        suggest(overlay, "UCX_RESOLVE_REMOTE_EP_ID=y");
    suggest(overlay, "UCX_TCP_BRIDGE_ENABLE=y");
    suggest(overlay, "UCX_TCP_CONN_NB=y"); /* or connecting over a dead link would stop all links */
    suggest(overlay, "UCX_TCP_KEEPIDLE=inf"); /* an idle connection outlives any outage */
    suggest(overlay,
            "UCX_TCP_TX_MAX_BUFS=-1"); /* the default, which the above overwrites in 1.13 */
    suggest(overlay, "UCX_TCP_AF_PRIO=%s", device->address.ss_family == AF_INET ? "inet" : "inet6");
    if (settings->data_ports.given)
        suggest(overlay, "UCX_TCP_PORT_RANGE=%u-%u", settings->data_ports.first,
                settings->data_ports.last);
}

/* An adapter tries seven times, and its time-out is a power of two times 4.096 microseconds.
 * Without another link, it has to keep trying for as long as an outage may last. */
static double retry_seconds(const struct ism_ucx_options *options)
{
    const uint64_t outage = options->settings->outage_time;
    uint64_t time = UINT64_C(4096) << 16;
    while (!options->fails_over && time < 3600 * ISM_SECOND && (outage == 0 || 7 * time < outage))
        time *= 2;
    return ism_seconds(time);
}

static void suggest_rdma(struct overlay *overlay, const struct ism_ucx_options *options,
                         const struct ism_device *device)
{
    const struct ism_settings *settings = options->settings;
    suggest(overlay, "UCX_TLS=ib"); /* RC, DC, UD or SRD, by the device and the size of the job */
    suggest(overlay, "UCX_ZCOPY_THRESH=%s", ism_ucx_uses_registrations() ? "32k" : "inf");
    suggest(overlay, "UCX_RC_TIMEOUT=%.0fms", 1000 * retry_seconds(options));
    suggest(overlay, "UCX_RC_RETRY_COUNT=6"); /* Soft-RoCE takes the default, 7, to mean for ever */
    /* Connections are made over UD, which the peer's software has to answer. */
    suggest(overlay, "UCX_UD_TIMEOUT=%.0fs",
            settings->connect_time == 0 ? 1e8 : ism_seconds(settings->connect_time) + 1);
    suggest(overlay, "UCX_IB_RX_QUEUE_LEN=%u", options->receive_buffers);
    suggest(overlay, "UCX_IB_RX_BUFS_GROW=128");
    suggest(overlay, "UCX_IB_TX_BUFS_GROW=128");
    if (settings->gid_index >= 0)
        suggest(overlay, "UCX_IB_GID_INDEX=%d", settings->gid_index);
    if (!device->roce)
        return;
    if (options->cann_classes || ism_setting_is_given("HCCL_RDMA_TC"))
        suggest(overlay, "UCX_IB_TRAFFIC_CLASS=%d", settings->traffic_class);
    if (options->cann_classes || ism_setting_is_given("HCCL_RDMA_SL"))
        suggest(overlay, "UCX_IB_SL=%d", settings->service_level);
    suggest(overlay, "UCX_UD_VERBS_ETH_DGID_CHECK=n"); /* Soft-RoCE's packets fail it */
}

static ucs_status_t create_context(const struct ism_device *device, size_t n_pes,
                                   ucp_context_h *context)
{
    char name[80];
    if (device->rdma)
        snprintf(name, sizeof name, "%s:%u", device->hardware, device->port);
    else
        snprintf(name, sizeof name, "%s", device->name);
    const ucp_params_t params = {
        .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
        .estimated_num_eps = device->rdma ? n_pes : 1,
        .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP | (device->rdma ? UCP_FEATURE_RMA : 0)};

    ucp_config_t *config;
    ucs_status_t status = ism_ucx.ucp_config_read(NULL, NULL, &config);
    if (status != UCS_OK)
        return status;
    status = ism_ucx.ucp_config_modify(config, "NET_DEVICES", name);
    if (status == UCS_OK)
        status = ism_ucx.ucp_init_version(1, 13, &params, config, context);
    ism_ucx.ucp_config_release(config);
    return status;
}

static ucs_status_t start(const struct ism_ucx_options *options, const struct ism_device *device,
                          ucp_context_h *context, ucp_worker_h *worker)
{
    struct overlay *overlay = overlay_create();
    if (overlay == NULL)
        return UCS_ERR_NO_MEMORY;
    suggest_common(overlay);
    (device->rdma ? suggest_rdma : suggest_tcp)(overlay, options, device);

    const ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                        .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    environ = overlay->entries;
    ucs_status_t status = create_context(device, options->n_pes, context);
    if (status == UCS_OK) {
        status = ism_ucx.ucp_worker_create(*context, &params, worker);
        if (status != UCS_OK)
            ism_ucx.ucp_cleanup(*context);
    }
    overlay_remove(overlay);
    return status;
}

ucs_status_t ism_ucx_start(const struct ism_ucx_options *options, const struct ism_device *device,
                           ucp_context_h *context, ucp_worker_h *worker)
{
    /* UCX starts a thread, which must take none of the application's signals. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_mutex_lock(&overlay_lock);
    const ucs_status_t status = start(options, device, context, worker);
    pthread_mutex_unlock(&overlay_lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}
