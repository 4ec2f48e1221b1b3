/* The functions of OpenSSL that job keys and TLS use, loaded when a job asks for either. */
#ifndef ISM_BOOTSTRAP_OPENSSL_H
#define ISM_BOOTSTRAP_OPENSSL_H

#include <stdbool.h>

#include "base/dynamic.h"
#include "config.h"

/* `directory` may be NULL, and counts only the first time. `purpose` is as for ism_library_load. */
enum ism_status ism_openssl_load(const char *directory, const char *purpose);

/* Loads it if possible, without a message. */
bool ism_openssl_is_available(void);

/* NULL unless it is loaded. */
const char *ism_openssl_version(void);

#if ISM_HAVE_OPENSSL
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/ssl.h>

/* clang-format off */
#define ISM_OPENSSL_FUNCTIONS(X) \
    X(OpenSSL_version) X(HMAC) X(EVP_sha256) X(EVP_PKEY_free) \
    X(ERR_clear_error) X(ERR_get_error) X(ERR_peek_error) X(ERR_reason_error_string) \
    X(BIO_new) X(BIO_new_file) X(BIO_new_mem_buf) X(BIO_free) X(BIO_get_data) X(BIO_set_data) \
    X(BIO_set_init) X(BIO_set_flags) X(BIO_clear_flags) X(BIO_meth_new) X(BIO_meth_free) \
    X(BIO_meth_set_read) X(BIO_meth_set_write) X(BIO_meth_set_ctrl) X(PEM_read_bio_PrivateKey) \
    X(X509_STORE_add_lookup) X(X509_STORE_set_flags) X(X509_LOOKUP_file) X(X509_load_crl_file) \
    X(X509_verify_cert_error_string) X(TLS_method) X(SSL_CTX_new) X(SSL_CTX_free) \
    X(SSL_CTX_ctrl) X(SSL_CTX_set_options) X(SSL_CTX_set_num_tickets) X(SSL_CTX_set_verify) \
    X(SSL_CTX_use_certificate_chain_file) X(SSL_CTX_use_PrivateKey) X(SSL_CTX_check_private_key) \
    X(SSL_CTX_load_verify_file) X(SSL_CTX_get_cert_store) X(SSL_new) X(SSL_free) X(SSL_set_bio) \
    X(SSL_set_accept_state) X(SSL_set_connect_state) X(SSL_read) X(SSL_write) X(SSL_get_error) \
    X(OPENSSL_init_crypto) X(SSL_get_verify_result)
/* clang-format on */

struct ism_openssl {
    ISM_OPENSSL_FUNCTIONS(ISM_FUNCTION_FIELD)
};

/* Valid after a successful load. */
const struct ism_openssl *ism_openssl(void);
#endif

#endif
