#include "transport/shm/shm.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "base/settings.h"
#include "transport/shm/commit.h"
#include "transport/shm/handover.h"

/* The globals have a file of their own, since they outlive the job and must not keep its heaps. */
enum {
    HEAP_FILE,
    GLOBALS_FILE
};

/* The heap file holds this, the sync area, and then each heap of each PE. */
struct header {
    atomic_size_t committed; /* by all PEs; an estimate for refusing early */
    atomic_bool shortage_reported;
    struct ism_bell bells[];
};

struct mapping {
    char *base;
    size_t size;
};

struct ism_shm {
    size_t n_local;
    size_t local;
    size_t n_heaps;
    size_t sync_area_offset;
    size_t committed;
    size_t capacity;
    size_t tail;
    size_t stride; /* from one heap to the next */
    int fd;
    struct mapping control; /* the header and the sync area */
    struct mapping reservation;
    char *heaps; /* aligned, inside the reservation */
    struct mapping globals;
    struct ism_window window;
    unsigned open_heaps; /* a bit for each that stays open where it is not backed */
};

size_t ism_shm_heap_alignment(size_t capacity)
{
    size_t alignment = ISM_HUGE_PAGE;
    while (alignment < ISM_GIB && alignment * 16 <= capacity)
        alignment *= 2;
    return alignment;
}

static size_t heaps_size(const struct ism_shm *shm)
{
    return ism_bytes(shm->n_heaps * shm->n_local, shm->stride);
}

static bool reserve(struct ism_shm *shm, size_t capacity)
{
    const size_t alignment = ism_shm_heap_alignment(capacity);
    shm->capacity = capacity;
    shm->stride = ism_round_up(capacity + shm->tail, alignment);
    const size_t size = ism_min(heaps_size(shm), SIZE_MAX / 2) + alignment;
    char *base = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED)
        return false;
    shm->reservation = (struct mapping){base, size};
    shm->heaps = (char *)ism_round_up((uintptr_t)base, alignment);
    return true;
}

static enum ism_status reserve_exactly(struct ism_shm *shm, size_t capacity)
{
    if (reserve(shm, capacity))
        return ISM_OK;
    ism_log_errno(
        ENOMEM,
        "cannot reserve address space for %zu heaps of %s on this host; ask for a smaller heap",
        shm->n_heaps * shm->n_local, ism_size_text(capacity).text);
    return ISM_ERR_NO_MEMORY;
}

static size_t resource_limit(uint8_t resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : SIZE_MAX;
}

/* Leaves half of a limited address space to the program. */
static enum ism_status reserve_most(struct ism_shm *shm)
{
    const size_t budget = ism_min(
        (size_t)1 << 45, ism_min(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_FSIZE)) / 2);
    const size_t most = ism_min(ism_memory_installed(), budget / (shm->n_heaps * shm->n_local));
    for (size_t capacity = most; capacity > ISM_HUGE_PAGE; capacity /= 2)
        if (reserve(shm, ism_round_up(capacity, ISM_HUGE_PAGE)))
            return ISM_OK;
    return reserve_exactly(shm, ISM_HUGE_PAGE);
}

static enum ism_status create_file(const char *name, size_t size, int *fd)
{
    /* Past the limit ftruncate would raise SIGXFSZ. */
    if (size > resource_limit(RLIMIT_FSIZE))
        return ism_system_error(EFBIG, "cannot create %s of shared memory",
                                ism_size_text(size).text);
    *fd = memfd_create(name, MFD_CLOEXEC);
    if (*fd < 0 || ftruncate(*fd, (off_t)size) != 0)
        return ism_system_error(errno, "cannot create %s of shared memory",
                                ism_size_text(size).text);
    return ISM_OK;
}

static enum ism_status create_and_give(struct ism_shm *shm, struct ism_control *control,
                                       size_t heap_size, struct ism_parcel *parcel)
{
    enum ism_status status =
        heap_size == ISM_SIZE_UNSET
            ? reserve_most(shm)
            : reserve_exactly(shm, ism_round_up(ism_max(heap_size, 1), ISM_HUGE_PAGE));
    if (status == ISM_OK)
        status = create_file("isomem-heap", shm->control.size + heaps_size(shm),
                             &parcel->fds[HEAP_FILE]);
    if (status == ISM_OK)
        status = create_file("isomem-globals", shm->globals.size, &parcel->fds[GLOBALS_FILE]);
    parcel->number = shm->capacity;
    return status == ISM_OK ? ism_handover_give(control, "shm", (int)shm->n_local - 1, parcel)
                            : status;
}

/* Left out of core dumps, which would otherwise read, and so allocate, every page of every PE. */
static enum ism_status map_file(char **base, size_t size, int protection, int fd, size_t offset)
{
    char *mapped =
        mmap(*base, size, protection, MAP_SHARED | (*base ? MAP_FIXED : 0), fd, (off_t)offset);
    if (mapped == MAP_FAILED)
        return ism_system_error(errno, "cannot map %s of shared memory", ism_size_text(size).text);
    madvise(mapped, size, MADV_DONTDUMP);
    *base = mapped;
    return ISM_OK;
}

static enum ism_status map_files(struct ism_shm *shm, enum ism_globals_choice choice,
                                 const struct ism_parcel *parcel)
{
    const int globals_fd = parcel->fds[GLOBALS_FILE];
    enum ism_status status =
        map_file(&shm->control.base, shm->control.size, PROT_READ | PROT_WRITE, shm->fd, 0);
    if (status == ISM_OK)
        status = map_file(&shm->heaps, heaps_size(shm), PROT_NONE, shm->fd, shm->control.size);
    if (status != ISM_OK || shm->globals.size == 0)
        return status;
    status = map_file(&shm->globals.base, shm->globals.size, PROT_READ | PROT_WRITE, globals_fd, 0);
    if (status != ISM_OK)
        return status;
    shm->window.base = shm->globals.base;
    return ism_window_fill(&shm->window, globals_fd, shm->local, choice);
}

enum ism_status ism_shm_open(struct ism_control *control, const struct ism_shm_config *config,
                             struct ism_shm **opened)
{
    struct ism_shm *shm = calloc(1, sizeof *shm);
    if (shm == NULL)
        return ism_memory_error("the shared-memory transport");
    shm->n_local = (size_t)config->n_local;
    shm->local = (size_t)config->local;
    shm->n_heaps = config->n_heaps;
    shm->tail = config->heap_tail;
    shm->sync_area_offset = sizeof(struct header) + shm->n_local * sizeof(struct ism_bell);
    shm->control.size =
        ism_round_up(shm->sync_area_offset + shm->n_local * config->sync_area_size, ISM_HUGE_PAGE);
    if (config->globals != NULL && shm->n_local > 1) {
        shm->window = (struct ism_window){.image = *config->globals, .n_local = shm->n_local};
        shm->globals.size = ism_window_size(&shm->window);
    }

    struct ism_parcel parcel = {.fds = {-1, -1}};
    enum ism_status status;
    if (shm->local == 0)
        status = create_and_give(shm, control, config->heap_size, &parcel);
    else if ((status = ism_handover_take(control, "shm", config->first_pe, &parcel)) == ISM_OK)
        status = reserve_exactly(shm, parcel.number);
    shm->fd = parcel.fds[HEAP_FILE];
    if (status == ISM_OK)
        status = map_files(shm, config->globals_choice, &parcel);
    if (parcel.fds[GLOBALS_FILE] >= 0)
        close(parcel.fds[GLOBALS_FILE]);
    if (status == ISM_OK)
        *opened = shm;
    else
        ism_shm_close(shm);
    return status;
}

void ism_shm_close(struct ism_shm *shm)
{
    const struct mapping mappings[] = {shm->control, shm->reservation, shm->globals};
    for (size_t i = 0; i < ISM_COUNT_OF(mappings); i++)
        if (mappings[i].base != NULL)
            munmap(mappings[i].base, mappings[i].size);
    if (shm->fd >= 0)
        close(shm->fd);
    free(shm);
}

static struct header *header_of(const struct ism_shm *shm)
{
    return (struct header *)shm->control.base;
}

size_t ism_shm_heap_capacity(const struct ism_shm *shm)
{
    return shm->capacity;
}

char *ism_shm_heap(const struct ism_shm *shm, unsigned heap, int local)
{
    return shm->heaps + (heap * shm->n_local + (size_t)local) * shm->stride;
}

const struct ism_window *ism_shm_window(const struct ism_shm *shm)
{
    return shm->window.base != NULL ? &shm->window : NULL;
}

struct ism_bell *ism_shm_bell(const struct ism_shm *shm, int local)
{
    return &header_of(shm)->bells[local];
}

void *ism_shm_sync_area(const struct ism_shm *shm)
{
    return shm->control.base + shm->sync_area_offset;
}

bool ism_shm_claim_report(struct ism_shm *shm)
{
    return !atomic_exchange(&header_of(shm)->shortage_reported, true);
}

/* Whether the host has room for this PE, or for all, to grow by `growth`. Neighbours may already be
 * at it: they count memory before they take it, and we read in the other order, so that this errs
 * towards yes. The check before each step catches the rest. */
static bool affordable(const struct ism_shm *shm, size_t growth, bool all_grow,
                       struct ism_memory_room *room)
{
    const size_t spare = 32 * ISM_MIB;
    *room = ism_memory_room();
    const size_t wanted = all_grow ? shm->n_local * (shm->committed + growth) : 0;
    const size_t taken = ism_min(wanted, atomic_load(&header_of(shm)->committed));
    return ism_max(wanted - taken, growth) + spare <= room->bytes;
}

/* The part that is not backed stays closed, so that a stray pointer faults, and tools that scan all
 * writable memory leave it alone. */
static bool protect_all(const struct ism_shm *shm, unsigned heap, size_t start, size_t end,
                        int protection)
{
    bool done = true;
    for (int local = 0; local < (int)shm->n_local; local++)
        done &= mprotect(ism_shm_heap(shm, heap, local) + start, end - start, protection) == 0;
    return done;
}

bool ism_shm_open_heaps(struct ism_shm *shm, unsigned heap, size_t size)
{
    shm->open_heaps |= 1U << heap;
    return protect_all(shm, heap, 0, size, PROT_READ | PROT_WRITE);
}

static void uncount(struct ism_shm *shm, size_t size)
{
    shm->committed -= size;
    atomic_fetch_sub(&header_of(shm)->committed, size);
}

static bool remove_pages(const struct ism_shm *shm, unsigned heap, size_t start, size_t end)
{
    char *first = ism_shm_heap(shm, heap, (int)shm->local) + start;
    if (madvise(first, end - start, MADV_REMOVE) != 0)
        return false;
    madvise(first, end - start, MADV_DONTDUMP);
    return true;
}

bool ism_shm_give_back(struct ism_shm *shm, unsigned heap, size_t start, size_t end)
{
    const bool removed = remove_pages(shm, heap, start, end);
    if (removed)
        uncount(shm, end - start);
    return removed;
}

void ism_shm_shrink(struct ism_shm *shm, unsigned heap, size_t size, size_t new_size)
{
    remove_pages(shm, heap, new_size, size);
    if ((shm->open_heaps >> heap & 1) == 0)
        protect_all(shm, heap, new_size, shm->capacity, PROT_NONE);
    uncount(shm, size - new_size);
}

/* In steps, since the host's other PEs are likely to be doing the same. Advances *reached. */
static bool commit(struct ism_shm *shm, unsigned heap, size_t *reached, size_t end, bool all_grow,
                   struct ism_memory_room *room)
{
    char *own = ism_shm_heap(shm, heap, (int)shm->local);
    const size_t start = *reached;
    bool fine = true;
    while (fine && *reached < end && (fine = affordable(shm, end - *reached, all_grow, room))) {
        const size_t step = ism_min(end - *reached, 64 * ISM_MIB);
        shm->committed += step;
        atomic_fetch_add(&header_of(shm)->committed, step);
        fine = ism_commit(own + *reached, step, shm->fd,
                          shm->control.size + (size_t)(own + *reached - shm->heaps));
        *reached += step;
    }
    if (fine)
        madvise(own + start, end - start, MADV_DODUMP);
    return fine;
}

bool ism_shm_grow(struct ism_shm *shm, unsigned heap, size_t size, size_t new_size,
                  struct ism_memory_room *room)
{
    size_t reached = size;
    *room = (struct ism_memory_room){0, "the limit on mappings, vm.max_map_count,"};
    if (protect_all(shm, heap, size, new_size, PROT_READ | PROT_WRITE) &&
        commit(shm, heap, &reached, new_size, true, room))
        return true;
    ism_shm_shrink(shm, heap, reached, size);
    return false;
}

bool ism_shm_refill(struct ism_shm *shm, unsigned heap, size_t start, size_t end,
                    struct ism_memory_room *room)
{
    size_t reached = start;
    if (commit(shm, heap, &reached, end, true, room))
        return true;
    remove_pages(shm, heap, start, reached);
    uncount(shm, reached - start);
    return false;
}

bool ism_shm_back(struct ism_shm *shm, unsigned heap, size_t start, size_t end,
                  struct ism_memory_room *room)
{
    return commit(shm, heap, &start, end, false, room);
}
