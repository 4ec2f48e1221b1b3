#include "bootstrap/tls.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "bootstrap/openssl.h"
#include "control/socket.h"

#if ISM_HAVE_OPENSSL

struct ism_tls {
    SSL_CTX *context;
    BIO_METHOD *socket_method;
};

struct tls_session {
    struct ism_cipher cipher; /* first, so that the two convert */
    SSL *ssl;
    int fd;
    int socket_error;
    bool wants_to_write;
    const char *failure;
};

static const char *take_error(void)
{
    const struct ism_openssl *api = ism_openssl();
    const unsigned long code = api->ERR_get_error();
    api->ERR_clear_error();
    const char *reason = ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code))
                                                : api->ERR_reason_error_string(code);
    return reason != NULL ? reason : "unknown error";
}

/* OpenSSL's own socket method would raise SIGPIPE in the application. */
static int socket_result(BIO *bio, ssize_t result, int direction)
{
    const struct ism_openssl *api = ism_openssl();
    struct tls_session *tls_session = api->BIO_get_data(bio);
    tls_session->socket_error = result < 0 ? errno : 0;
    api->BIO_clear_flags(bio, BIO_FLAGS_RWS | BIO_FLAGS_SHOULD_RETRY);
    if (tls_session->socket_error == EAGAIN || tls_session->socket_error == EINTR)
        api->BIO_set_flags(bio, direction | BIO_FLAGS_SHOULD_RETRY);
    return (int)result;
}

static int socket_read(BIO *bio, char *data, int size)
{
    struct tls_session *tls_session = ism_openssl()->BIO_get_data(bio);
    const ssize_t got =
        ism_socket_receive(tls_session->fd, data, (size_t)size, &tls_session->cipher.fatal_signal);
    return socket_result(bio, got, BIO_FLAGS_READ);
}

static int socket_write(BIO *bio, const char *data, int size)
{
    const struct tls_session *tls_session = ism_openssl()->BIO_get_data(bio);
    return socket_result(bio, send(tls_session->fd, data, (size_t)size, MSG_NOSIGNAL),
                         BIO_FLAGS_WRITE);
}

static long socket_control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static ssize_t session_result(struct tls_session *tls_session, int result)
{
    const struct ism_openssl *api = ism_openssl();
    const int error = api->SSL_get_error(tls_session->ssl, result);
    tls_session->wants_to_write = error == SSL_ERROR_WANT_WRITE;
    if (result > 0)
        return result;
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) {
        errno = EAGAIN;
    } else if (error == SSL_ERROR_SSL) {
        const long verdict = api->SSL_get_verify_result(tls_session->ssl);
        const char *reason = take_error();
        if (tls_session->failure == NULL)
            tls_session->failure =
                verdict != X509_V_OK ? api->X509_verify_cert_error_string(verdict) : reason;
        errno = EPROTO;
    } else {
        errno = tls_session->socket_error != 0 ? tls_session->socket_error : ECONNRESET;
    }
    return -1;
}

static ssize_t session_read(struct ism_cipher *cipher, void *data, size_t size)
{
    struct tls_session *tls_session = (struct tls_session *)cipher;
    ism_openssl()->ERR_clear_error();
    return session_result(tls_session, ism_openssl()->SSL_read(tls_session->ssl, data, (int)size));
}

static ssize_t session_write(struct ism_cipher *cipher, const void *data, size_t size)
{
    struct tls_session *tls_session = (struct tls_session *)cipher;
    ism_openssl()->ERR_clear_error();
    return session_result(tls_session, ism_openssl()->SSL_write(tls_session->ssl, data, (int)size));
}

static void session_destroy(struct ism_cipher *cipher)
{
    struct tls_session *tls_session = (struct tls_session *)cipher;
    ism_openssl()->SSL_free(tls_session->ssl);
    free(tls_session);
}

bool ism_tls_secure(struct ism_tls *tls, struct ism_framed_socket *socket, bool as_hub)
{
    const struct ism_openssl *api = ism_openssl();
    struct tls_session *tls_session = malloc(sizeof *tls_session);
    SSL *ssl = api->SSL_new(tls->context);
    BIO *bio = api->BIO_new(tls->socket_method);
    if (tls_session == NULL || ssl == NULL || bio == NULL) {
        api->BIO_free(bio);
        api->SSL_free(ssl);
        free(tls_session);
        return false;
    }
    *tls_session = (struct tls_session){
        .cipher = {.read = session_read, .write = session_write, .destroy = session_destroy},
        .ssl = ssl,
        .fd = socket->fd};
    api->BIO_set_data(bio, tls_session);
    api->BIO_set_init(bio, 1);
    api->SSL_set_bio(ssl, bio, bio);
    (as_hub ? api->SSL_set_accept_state : api->SSL_set_connect_state)(ssl);
    socket->cipher = &tls_session->cipher;
    return true;
}

const char *ism_tls_failure(const struct ism_framed_socket *socket)
{
    return socket->cipher != NULL ? ((const struct tls_session *)socket->cipher)->failure : NULL;
}

bool ism_tls_wants_to_write(const struct ism_framed_socket *socket)
{
    return socket->cipher != NULL && ((const struct tls_session *)socket->cipher)->wants_to_write;
}

static enum ism_status refuse(const char *what, const char *name)
{
    return ism_error(
        ISM_ERR_INVALID,
        "TLS: cannot use the %s %s: %s; check that it is PEM and fits the other TLS settings", what,
        name, take_error());
}

static enum ism_status use_key(SSL_CTX *context, const struct ism_tls_config *config)
{
    const struct ism_openssl *api = ism_openssl();
    BIO *source = config->key_pem != NULL ? api->BIO_new_mem_buf(config->key_pem, -1)
                                          : api->BIO_new_file(config->key_file, "r");
    /* Never NULL, or OpenSSL would ask at the terminal. */
    const char *password = config->key_password != NULL ? config->key_password : "";
    EVP_PKEY *key =
        source != NULL ? api->PEM_read_bio_PrivateKey(source, NULL, NULL, (void *)password) : NULL;
    const bool used = key != NULL && api->SSL_CTX_use_PrivateKey(context, key) == 1 &&
                      api->SSL_CTX_check_private_key(context) == 1;
    api->EVP_PKEY_free(key);
    api->BIO_free(source);
    return used ? ISM_OK
                : refuse("private key", config->key_pem != NULL ? "given" : config->key_file);
}

static enum ism_status use_authorities(SSL_CTX *context, const struct ism_tls_config *config)
{
    const struct ism_openssl *api = ism_openssl();
    for (const char *const *file = config->authority_files; *file != NULL; file++)
        if (api->SSL_CTX_load_verify_file(context, *file) != 1)
            return refuse("authority", *file);
    X509_STORE *store = api->SSL_CTX_get_cert_store(context);
    for (const char *const *file = config->revocation_files; file != NULL && *file != NULL;
         file++) {
        X509_LOOKUP *lookup = api->X509_STORE_add_lookup(store, api->X509_LOOKUP_file());
        if (lookup == NULL || api->X509_load_crl_file(lookup, *file, X509_FILETYPE_PEM) <= 0)
            return refuse("revocation list", *file);
        api->X509_STORE_set_flags(store, X509_V_FLAG_CRL_CHECK);
    }
    return ISM_OK;
}

static enum ism_status configure(struct ism_tls *tls, const struct ism_tls_config *config)
{
    const struct ism_openssl *api = ism_openssl();
    api->ERR_clear_error();
    SSL_CTX *context = tls->context = api->SSL_CTX_new(api->TLS_method());
    tls->socket_method = api->BIO_meth_new(BIO_TYPE_SOURCE_SINK, "isomem");
    if (context == NULL || tls->socket_method == NULL ||
        api->SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION, NULL) != 1)
        return ism_error(ISM_ERR_UNSUPPORTED, "OpenSSL cannot set up TLS 1.3: %s", take_error());
    api->BIO_meth_set_read(tls->socket_method, socket_read);
    api->BIO_meth_set_write(tls->socket_method, socket_write);
    api->BIO_meth_set_ctrl(tls->socket_method, socket_control);
    api->SSL_CTX_ctrl(context, SSL_CTRL_MODE,
                      SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS, NULL);
    /* No session is resumed, so every connection shows a certificate. */
    api->SSL_CTX_ctrl(context, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, NULL);
    api->SSL_CTX_set_num_tickets(context, 0);
    /* The frames tell a whole exchange from one that was cut short. */
    api->SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_IGNORE_UNEXPECTED_EOF);
    api->SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    if (api->SSL_CTX_use_certificate_chain_file(context, config->certificate_file) != 1)
        return refuse("certificate", config->certificate_file);
    const enum ism_status status = use_key(context, config);
    return status == ISM_OK ? use_authorities(context, config) : status;
}

static enum ism_status create(const struct ism_tls_config *config, struct ism_tls **result)
{
    struct ism_tls *tls = calloc(1, sizeof *tls);
    if (tls == NULL)
        return ism_memory_error("TLS");
    const enum ism_status status = configure(tls, config);
    if (status == ISM_OK)
        *result = tls;
    else
        ism_tls_destroy(tls);
    return status;
}

void ism_tls_destroy(struct ism_tls *tls)
{
    if (tls == NULL)
        return;
    ism_openssl()->SSL_CTX_free(tls->context);
    ism_openssl()->BIO_meth_free(tls->socket_method);
    free(tls);
}

#else /* ism_openssl_load refuses, so there never is an ism_tls */

static enum ism_status create(const struct ism_tls_config *config, struct ism_tls **result)
{
    (void)config, (void)result;
    return ISM_ERR_UNSUPPORTED;
}

void ism_tls_destroy(struct ism_tls *tls)
{
    (void)tls;
}

bool ism_tls_secure(struct ism_tls *tls, struct ism_framed_socket *socket, bool as_hub)
{
    (void)tls, (void)socket, (void)as_hub;
    return false;
}

const char *ism_tls_failure(const struct ism_framed_socket *socket)
{
    (void)socket;
    return NULL;
}

bool ism_tls_wants_to_write(const struct ism_framed_socket *socket)
{
    (void)socket;
    return false;
}

#endif

static bool is_given(const char *text)
{
    return text != NULL && text[0] != '\0';
}

enum ism_status ism_tls_create(const struct ism_tls_config *config,
                               const struct ism_settings *settings, struct ism_tls **tls)
{
    *tls = NULL;
    const char *const authorities[] = {settings->tls_authority, NULL};
    const struct ism_tls_config from_settings = {.certificate_file = settings->tls_certificate,
                                                 .key_file = settings->tls_key,
                                                 .authority_files = authorities};
    const struct ism_tls_config *used = config != NULL ? config : &from_settings;
    const bool has_certificate = is_given(used->certificate_file);
    const bool has_key = is_given(used->key_pem) || is_given(used->key_file);
    const bool has_authority = used->authority_files != NULL && is_given(used->authority_files[0]);
    if (config == NULL && !has_certificate && !has_key && !has_authority)
        return ISM_OK;
    if (!has_certificate || !has_key || !has_authority)
        return ism_error(ISM_ERR_INVALID,
                         "TLS needs a certificate, its key and an authority, but the %s is "
                         "missing%s",
                         has_certificate ? has_key ? "authority" : "key" : "certificate",
                         config != NULL
                             ? " from the TLS configuration"
                             : "; set ISOMEM_TLS_CERT, ISOMEM_TLS_KEY and ISOMEM_TLS_CA");
    const enum ism_status status = ism_openssl_load(used->library_directory, "for TLS");
    return status == ISM_OK ? create(used, tls) : status;
}
