/* The shared-memory transport: the memory of all PEs of one host, mapped into each of them.
 *
 * This is the one place where heap memory is allocated, exported and mapped. It is one memfd per
 * host, so that a PE's start-up does not grow with its neighbours, and nothing has a name that
 * could be left behind. Data moves by plain loads and stores, so there is no table of operations.
 */
#ifndef ISM_TRANSPORT_SHM_SHM_H
#define ISM_TRANSPORT_SHM_SHM_H

#include "base/machine.h"
#include "base/wait.h"
#include "control/control.h"
#include "transport/shm/window.h"

struct ism_shm;

/* PEs are numbered within the host here. */
struct ism_shm_config {
    int first_pe; /* the job's number for local PE 0 */
    int n_local;
    int local;
    unsigned n_heaps;
    size_t heap_size; /* ISM_SIZE_UNSET: the host's memory, or as much as can be reserved */
    size_t heap_tail;
    size_t sync_area_size;
    const struct ism_image *globals; /* NULL: none */
    enum ism_globals_choice globals_choice;
};

/* Called by all PEs of the host. Peers may touch this PE's globals only after a barrier. */
enum ism_status ism_shm_open(struct ism_control *control, const struct ism_shm_config *config,
                             struct ism_shm **opened);
void ism_shm_close(struct ism_shm *shm);

size_t ism_shm_heap_capacity(const struct ism_shm *shm);

/* What the base of a heap of at least this capacity is aligned to. */
size_t ism_shm_heap_alignment(size_t capacity);

char *ism_shm_heap(const struct ism_shm *shm, unsigned heap, int local);
struct ism_bell *ism_shm_bell(const struct ism_shm *shm, int local);
void *ism_shm_sync_area(const struct ism_shm *shm);

/* NULL without globals, and for a PE that is alone on its host, which leaves them where they are.
 */
const struct ism_window *ism_shm_window(const struct ism_shm *shm);

/* Backs this PE's heap with memory from `size` up to `new_size`, and opens the same part of its
 * neighbours' heaps, which grow alike. If the host cannot afford that, nothing changes and *room
 * says why. */
bool ism_shm_grow(struct ism_shm *shm, unsigned heap, size_t size, size_t new_size,
                  struct ism_memory_room *room);

/* For heaps that do not grow in step. The first opens all of the host's, so that pages come as they
 * are touched. The second backs a part of this PE's, and after a failure gives nothing back, since
 * peers may have written there. */
bool ism_shm_open_heaps(struct ism_shm *shm, unsigned heap, size_t size);
bool ism_shm_back(struct ism_shm *shm, unsigned heap, size_t start, size_t end,
                  struct ism_memory_room *room);

/* Takes the memory from under a part of this PE's heap, which stays open; false if it is locked.
 * Refilling changes nothing if the host cannot afford it. */
bool ism_shm_give_back(struct ism_shm *shm, unsigned heap, size_t start, size_t end);
bool ism_shm_refill(struct ism_shm *shm, unsigned heap, size_t start, size_t end,
                    struct ism_memory_room *room);

/* Undoes a growth. */
void ism_shm_shrink(struct ism_shm *shm, unsigned heap, size_t size, size_t new_size);

/* True for the first caller on the host, so that a shortage is reported once. */
bool ism_shm_claim_report(struct ism_shm *shm);

#endif
