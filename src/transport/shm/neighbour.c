#include "transport/shm/neighbour.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/copy.h"
#include "base/log.h"
#include "base/notify.h"
#include "base/thread.h"

enum {
    BUFFERS = 4,
    BUFFER_SIZE = 256 << 10
};

/* Each change of state is sequentially consistent, and hands the buffer's contents to the reader.
 */
enum buffer_state {
    FREE,
    TAKEN,
    SUBMITTED,
    SERVED
};

struct bounce_buffer {
    alignas(ISM_CACHE_LINE) atomic_uint state;
    struct ism_event served;
    struct ism_span range;
    struct ism_atomic atomic; /* of width 0 for a copy; its operand comes back as the old value */
    alignas(ISM_CACHE_LINE) char data[BUFFER_SIZE];
};

struct bounce_area {
    struct ism_notify submissions;
    pid_t pid;
    uint64_t *token_address; /* private to the owner: shows that `pid` is that process here too */
    uint64_t token;
    struct bounce_buffer buffers[BUFFERS];
};

_Static_assert(sizeof(struct bounce_area) <= ISM_BOUNCE_AREA_SIZE, "the bounce area fits");

enum way {
    UNKNOWN,
    BY_KERNEL,
    BY_SERVER
};

struct ism_neighbours {
    struct ism_neighbours_config config;
    pthread_t server;
    bool serving;
    atomic_bool stopping;
    uint64_t token;
    _Atomic(enum way) ways[]; /* by owner */
};

static struct bounce_area *area_of(const struct ism_neighbours *neighbours, int local)
{
    return (void *)(neighbours->config.areas + (size_t)local * ISM_BOUNCE_AREA_SIZE);
}

/* The client has checked the range, and is a process of our own user. */
static void serve_buffer(const struct ism_neighbours_config *config, struct bounce_buffer *buffer)
{
    const struct ism_span range = buffer->range;
    if (range.size > BUFFER_SIZE || !config->permits(config->context, range)) {
        ism_log(ISM_LOG_FATAL, "a stray store has damaged the library's shared memory; check the "
                               "program's pointers into its buffers");
        ism_control_end_job(config->control, EXIT_FAILURE);
    }
    if (buffer->atomic.width != 0)
        buffer->atomic.operand = ism_atomic_apply(range.base, buffer->atomic);
    else
        ism_copy(range.writable ? range.base : buffer->data,
                 range.writable ? buffer->data : range.base, range.size);
    buffer->state = SERVED;
    ism_event_signal_all(&buffer->served);
}

static void *serve(void *argument)
{
    struct ism_neighbours *neighbours = argument;
    struct bounce_area *area = area_of(neighbours, neighbours->config.local);
    struct ism_wait wait = ism_wait_begin(&(struct ism_waits){0}, NULL, ISM_NO_PEER);
    wait.event = &area->submissions.event;
    wait.sleeps_at_once = true;
    while (!neighbours->stopping) {
        if (!ism_notify_take(&area->submissions))
            ism_wait_pause(&wait);
        for (size_t i = 0; i < BUFFERS; i++)
            if (area->buffers[i].state == SUBMITTED)
                serve_buffer(&neighbours->config, &area->buffers[i]);
    }
    ism_wait_end(&wait);
    return NULL;
}

struct ism_neighbours *ism_neighbours_create(const struct ism_neighbours_config *config)
{
    struct ism_neighbours *neighbours =
        calloc(1, sizeof *neighbours + (size_t)config->n_local * sizeof neighbours->ways[0]);
    if (neighbours == NULL)
        return (void)ism_memory_error("the table of PEs"), NULL;
    neighbours->config = *config;
    return neighbours;
}

enum ism_status ism_neighbours_serve(struct ism_neighbours *neighbours)
{
    if (neighbours->serving)
        return ISM_OK;
    struct bounce_area *area = area_of(neighbours, neighbours->config.local);
    if (getrandom(&neighbours->token, sizeof neighbours->token, 0) == sizeof neighbours->token) {
        area->pid = getpid();
        area->token_address = &neighbours->token;
        area->token = neighbours->token;
    }
    const enum ism_status status =
        ism_thread_start(&neighbours->server, "isomem-bounce", serve, neighbours);
    neighbours->serving = status == ISM_OK;
    return status;
}

void ism_neighbours_destroy(struct ism_neighbours *neighbours)
{
    if (neighbours->serving) {
        neighbours->stopping = true;
        ism_notify_record(&area_of(neighbours, neighbours->config.local)->submissions);
        pthread_join(neighbours->server, NULL);
    }
    free(neighbours);
}

static enum way find_way(const struct bounce_area *area, int pe)
{
    uint64_t token = 0;
    const struct iovec here = {&token, sizeof token};
    const struct iovec there = {area->token_address, sizeof token};
    if (process_vm_readv(area->pid, &here, 1, &there, 1, 0) == sizeof token && token == area->token)
        return BY_KERNEL;
    ism_log(ISM_LOG_INFO,
            "the kernel keeps us out of PE %d's memory, so a thread of that PE serves it", pe);
    return BY_SERVER;
}

/* The bytes moved, or -1 with errno set. */
static ssize_t copy_by_kernel(pid_t pid, struct ism_span range, char *local)
{
    const struct iovec here = {local, range.size};
    const struct iovec there = {range.base, range.size};
    errno = EFAULT; /* for a result of 0 */
    const ssize_t moved =
        (range.writable ? process_vm_writev : process_vm_readv)(pid, &here, 1, &there, 1, 0);
    return moved > 0 ? moved : -1;
}

static struct bounce_buffer *find_free_buffer(struct bounce_area *area)
{
    for (size_t i = 0; i < BUFFERS; i++)
        if (atomic_compare_exchange_strong(&area->buffers[i].state, &(unsigned){FREE}, TAKEN))
            return &area->buffers[i];
    return NULL;
}

/* Neither this wait nor the next can be called off, since the buffer would be lost; both end
 * without the help of the owner's program. */
static struct bounce_buffer *take_buffer(struct bounce_area *area, struct ism_wait wait)
{
    wait.ignores_cancel = true;
    struct bounce_buffer *buffer;
    while ((buffer = find_free_buffer(area)) == NULL)
        ism_wait_pause(&wait);
    ism_wait_end(&wait);
    return buffer;
}

static void submit(struct bounce_area *area, struct bounce_buffer *buffer, struct ism_wait wait)
{
    buffer->state = SUBMITTED;
    ism_notify_record(&area->submissions);
    wait.ignores_cancel = true;
    wait.event = &buffer->served;
    while (buffer->state != SERVED)
        ism_wait_pause(&wait);
    ism_wait_end(&wait);
}

static ssize_t copy_by_server(struct bounce_area *area, struct ism_wait wait, struct ism_span range,
                              char *here)
{
    struct bounce_buffer *buffer = take_buffer(area, wait);
    range.size = ism_min(range.size, BUFFER_SIZE);
    buffer->range = range;
    buffer->atomic.width = 0;
    if (range.writable)
        ism_copy(buffer->data, here, range.size);
    submit(area, buffer, wait);
    if (!range.writable)
        ism_copy(here, buffer->data, range.size);
    buffer->state = FREE;
    return (ssize_t)range.size;
}

uint64_t ism_neighbour_update(struct ism_neighbours *neighbours, struct ism_call call, int owner,
                              void *target, struct ism_atomic atomic)
{
    struct bounce_area *area = area_of(neighbours, owner);
    const struct ism_wait wait = ism_wait_begin(neighbours->config.waits, call.name, call.pe);
    struct bounce_buffer *buffer = take_buffer(area, wait);
    buffer->range = (struct ism_span){target, atomic.width, true};
    buffer->atomic = atomic;
    submit(area, buffer, wait);
    const uint64_t old = buffer->atomic.operand;
    buffer->state = FREE;
    return old;
}

enum ism_status ism_neighbour_copy(struct ism_neighbours *neighbours, struct ism_call call,
                                   int owner, struct ism_span there, char *here)
{
    struct bounce_area *area = area_of(neighbours, owner);
    _Atomic(enum way) *way = &neighbours->ways[owner];
    if (*way == UNKNOWN)
        *way = find_way(area, call.pe);
    while (there.size != 0) {
        const ssize_t moved =
            *way == BY_KERNEL
                ? copy_by_kernel(area->pid, there, here)
                : copy_by_server(area, ism_wait_begin(neighbours->config.waits, call.name, call.pe),
                                 there, here);
        if (moved >= 0) {
            here += moved;
            there.base += moved;
            there.size -= (size_t)moved;
        } else if (neighbours->config.always_served || errno == EPERM || errno == EACCES ||
                   errno == ENOSYS) {
            *way = BY_SERVER;
        } else {
            return ism_system_error(
                errno,
                "%s: cannot reach the registered memory at %p of rank %d; keep it "
                "allocated at both ends while transfers use it",
                call.name, (void *)there.base, call.pe);
        }
    }
    return ISM_OK;
}
