/* How a PE and its hub show each other that they know the job's secret. */
#ifndef ISM_BOOTSTRAP_PROOF_H
#define ISM_BOOTSTRAP_PROOF_H

#include "base/settings.h"
#include "control/protocol.h"

enum {
    ISM_SECRET_SIZE = 16
};

/* Asks for no proof when all zero. */
struct ism_secret {
    enum ism_proof_kind kind;
    bool unique; /* no other job has it */
    size_t size;
    unsigned char bytes[ISM_SECRET_SIZE + ISM_SETTING_TEXT_MAX];
};

enum ism_prover {
    ISM_PROVER_PE,
    ISM_PROVER_HUB
};

/* Loads what ISM_PROOF_HMAC needs. `purpose` is as for ism_library_load. */
enum ism_status ism_proof_prepare(const char *purpose);

/* The same without a message. */
bool ism_proof_is_available(void);

/* The proof covers the hello with its nonce, and the hub's nonce, so it serves one connection. */
bool ism_proof_make(const struct ism_secret *secret, enum ism_prover prover,
                    const struct ism_hello *hello, const unsigned char *nonce,
                    unsigned char proof[ISM_PROOF_SIZE]);
bool ism_proof_holds(const struct ism_secret *secret, enum ism_prover prover,
                     const struct ism_hello *hello, const unsigned char *nonce,
                     const unsigned char *proof);

enum ism_status ism_random_fill(void *bytes, size_t size);

#endif
