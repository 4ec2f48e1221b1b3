/* Signals, alone and behind a put. Each wakes its target. */
#include "openshmem/atomics.h"
#include "openshmem/rma.h"

ISM_INLINE struct ism_osh_form signal_form(bool adds)
{
    return (struct ism_osh_form){
        .op = adds ? ISM_ATOMIC_ADD : ISM_ATOMIC_SET, .width = sizeof(uint64_t), .rings = true};
}

/* In one register. */
struct delivery {
    int pe;
    bool adds;
    bool nonblocking;
};

static ISM_COLD _Noreturn void refuse_op(const char *call, int sig_op)
{
    ism_osh_fatal("%s: sig_op is %d; pass SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD", call, sig_op);
}

ISM_INLINE struct delivery delivery_of(struct ism_call call, int sig_op, bool nonblocking)
{
    if (ISM_UNLIKELY(sig_op != SHMEM_SIGNAL_SET && sig_op != SHMEM_SIGNAL_ADD))
        refuse_op(call.name, sig_op);
    return (struct delivery){call.pe, sig_op == SHMEM_SIGNAL_ADD, nonblocking};
}

static ISM_NOINLINE void put_signal_routed(void *dest, const void *source, size_t size,
                                           uint64_t *sig_addr, uint64_t signal,
                                           struct delivery delivery, const char *name)
{
    const struct ism_call call = {
        .name = name, .pe = delivery.pe, .nonblocking = delivery.nonblocking};
    const struct ism_atomic update = ism_osh_operation(signal_form(delivery.adds), signal, 0);
    ism_osh_require(
        ism_put_signal(ism_osh_job(name), call, dest, source, size, 1, sig_addr, &update));
}

static ISM_NOINLINE void put_signal(void *dest, const void *source, size_t size, uint64_t *sig_addr,
                                    uint64_t signal, struct delivery delivery, const char *name)
{
    const int pe = delivery.pe;
    void *data;
    void *word;
    if (ISM_UNLIKELY(!ism_osh_map_transfer(dest, source, size, pe, &data) ||
                     !ism_map_element(&ism_osh.job, sig_addr, sizeof signal, pe, &word))) {
        put_signal_routed(dest, source, size, sig_addr, signal, delivery, name);
        return;
    }
    ism_copy(data, source, size);
    ism_osh_apply(word, signal_form(delivery.adds), signal, 0);
    ism_bell_ring(ism_osh.job.bells[(unsigned)pe]);
}

/* clang-format off */
#define PUT_SIGNAL_AS(T, width, stem, nonblocking) \
    ISM_WITH_CTX(void, stem, \
                 (T *dest, const T *source, size_t nelems, uint64_t *sig_addr, uint64_t signal, \
                  int sig_op, int pe), \
                 put_signal(dest, source, ism_osh_size(call.name, nelems, width), sig_addr, \
                            signal, delivery_of(call, sig_op, nonblocking), call.name))
#define PUT_SIGNAL(T, width, stem) \
    PUT_SIGNAL_AS(T, width, stem##_signal, false) \
    PUT_SIGNAL_AS(T, width, stem##_signal_nbi, true)
#define TYPED(N, T, A) PUT_SIGNAL(T, sizeof(T), N##_put)
#define SIZED(SIZE) PUT_SIGNAL(void, SIZE / 8, put##SIZE)

#define SIGNAL(stem, adds) \
    ISM_WITH_CTX(void, stem, (uint64_t *sig_addr, uint64_t signal, int pe), \
                 ism_osh_update(call, signal_form(adds), sig_addr, signal, 0))
/* clang-format on */

ISOMEM_RMA(TYPED, )
ISOMEM_SIZES(SIZED)
PUT_SIGNAL(void, 1, putmem)
SIGNAL(signal_set, false)
SIGNAL(signal_add, true)

uint64_t pshmem_signal_fetch(const uint64_t *sig_addr)
{
    const struct ism_call call = {.name = ISM_CALLED, .pe = ism_osh.job.pe};
    const struct ism_osh_form form = {
        .op = ISM_ATOMIC_FETCH, .width = sizeof *sig_addr, .fetches = true};
    /* Programs poll with this, so it lets the signal arrive as a failed test does. */
    if (ism_osh.job.network != NULL || ism_osh.job.waits.oversubscribed)
        ism_wait_once(&ism_osh.job.waits);
    return ism_osh_update(call, form, sig_addr, 0, 0);
}
ISM_PUBLIC(shmem_signal_fetch)
