#include "transport/shm/globals.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "base/machine.h"
#include "base/numbers.h"
#include "transport/shm/commit.h"
#include "transport/shm/freeze.h"

/* Where the variables are now. Linked statically, this is one of them. */
static struct home {
    bool shared;
    struct ism_image image;
    int fd;
    ino_t inode; /* tells whether the program has closed `fd` and reused its number */
    size_t offset;
} home;

/* Thread-local, because the child must not read the parent's variables. */
static _Thread_local struct {
    char *copy;
    struct ism_image image;
} forking;

/* The words are volatile, and the sanitizers off, because these pages hold ASan's red zones, which
 * a call to memcpy would trip over. Zero words are skipped so that zero pages cost no memory. */
__attribute__((no_sanitize("address", "thread"))) void
ism_copy_nonzero(char *dest, const char *source, size_t start, size_t end)
{
    volatile uint64_t *to = (volatile uint64_t *)dest;
    const volatile uint64_t *from = (const volatile uint64_t *)source;
    for (size_t i = start / sizeof *to; i < end / sizeof *to; i++) {
        const uint64_t word = from[i];
        if (word != 0)
            to[i] = word;
    }
}

/* Reading gigabytes of untouched .bss would take seconds, so ask which pages exist. */
static void copy_private(char *dest, const char *source, const struct ism_data_segment *segment)
{
    enum {
        BATCH = 512
    };
    const uint64_t present_or_swapped = UINT64_C(3) << 62;
    const size_t page = ism_page_size();
    size_t at = segment->file_end;
    ism_copy_nonzero(dest, source, segment->start, at);

    const int map =
        segment->end - at > ISM_MIB ? open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC) : -1;
    /* An emulator shows the map of its own addresses: then our own stack looks absent. */
    uint64_t entries[BATCH] = {0};
    const bool credible = map >= 0 &&
                          pread(map, entries, 8, (off_t)((uintptr_t)entries / page * 8)) == 8 &&
                          (entries[0] & present_or_swapped) != 0;
    while (credible && at < segment->end) {
        const size_t count = ism_min(BATCH, (segment->end - at) / page);
        const off_t position = (off_t)((uintptr_t)(source + at) / page * 8);
        if (pread(map, entries, count * 8, position) != (ssize_t)(count * 8))
            break;
        for (size_t i = 0; i < count; i++, at += page)
            if ((entries[i] & present_or_swapped) != 0)
                ism_copy_nonzero(dest, source, at, at + page);
    }
    ism_copy_nonzero(dest, source, at, segment->end);
    if (map >= 0)
        close(map);
}

static bool home_fd_is_intact(void)
{
    struct stat file;
    return home.shared && fstat(home.fd, &file) == 0 && file.st_ino == home.inode;
}

/* The next run of the file that holds data, within a segment and from `at` on; empty at the end.
 * The descriptor's position is shared with other PEs, but only the results of lseek are used. */
static struct ism_data_segment next_data(const struct ism_data_segment *segment, size_t at)
{
    const struct ism_data_segment rest = {.start = at, .end = segment->end};
    const off_t data = home_fd_is_intact() ? lseek(home.fd, (off_t)(home.offset + at), SEEK_DATA)
                                           : (errno = EBADF, -1);
    if (data < 0 && errno == ENXIO)
        return (struct ism_data_segment){.start = segment->end, .end = segment->end};
    const off_t hole = data < 0 ? -1 : lseek(home.fd, data, SEEK_HOLE);
    if (hole < 0)
        return rest;
    return (struct ism_data_segment){.start = ism_min((size_t)data - home.offset, segment->end),
                                     .end = ism_min((size_t)hole - home.offset, segment->end)};
}

/* Reading a hole in shared memory would fill it. Huge pages spare the copy of a long run most of
 * its faults. */
static void copy_shared(char *dest, const char *source, const struct ism_data_segment *segment)
{
    struct ism_data_segment run = {.end = segment->start};
    while (run.end < segment->end) {
        run = next_data(segment, run.end);
        if (run.end - run.start >= 2 * ISM_HUGE_PAGE)
            madvise(dest + run.start, run.end - run.start, MADV_HUGEPAGE);
        ism_copy_nonzero(dest, source, run.start, run.end);
    }
}

static void copy_variables(char *dest, const char *source, const struct ism_image *image)
{
    for (size_t i = 0; i < image->n_segments; i++)
        (home.shared ? copy_shared : copy_private)(dest, source, &image->segments[i]);
}

static _Noreturn void refuse_fork(const char *why)
{
    ism_log(ISM_LOG_FATAL,
            "fork: %s, use posix_spawn, system or popen, or set ISOMEM_GLOBALS=private", why);
    _exit(EXIT_FAILURE);
}

/* The copy is made before the fork: afterwards the parent would be writing while the child reads.
 */
static void before_fork(void)
{
    forking.copy = NULL;
    if (!home.shared)
        return;
    /* The child resets the C library's locks and list of threads before any handler runs. */
    if (home.image.holds_libc)
        refuse_fork("in a program linked with -static, the child would damage this PE's C library; "
                    "link it dynamically");
    if ((uintptr_t)__builtin_frame_address(0) - (uintptr_t)home.image.base < home.image.size)
        refuse_fork("this thread's stack is a static array, which the child would share; fork from "
                    "another thread");
    forking.image = home.image;
    forking.copy = mmap(NULL, home.image.size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    /* Read through a mapping of ours, since the program may have closed a page of its own. */
    char *view = home_fd_is_intact() ? mmap(NULL, home.image.size, PROT_READ, MAP_SHARED, home.fd,
                                            (off_t)home.offset)
                                     : MAP_FAILED;
    if (forking.copy != MAP_FAILED)
        copy_variables(forking.copy, view != MAP_FAILED ? view : home.image.base, &home.image);
    if (view != MAP_FAILED)
        munmap(view, home.image.size);
}

static void after_fork_in_parent(void)
{
    if (forking.copy != NULL && forking.copy != MAP_FAILED)
        munmap(forking.copy, forking.image.size);
}

static void after_fork_in_child(void)
{
    if (forking.copy == NULL)
        return;
    for (size_t i = 0; i < forking.image.n_segments; i++) {
        const struct ism_data_segment *segment = &forking.image.segments[i];
        const size_t size = segment->end - segment->start;
        if (forking.copy == MAP_FAILED ||
            mremap(forking.copy + segment->start, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
                   forking.image.base + segment->start) == MAP_FAILED) {
            ism_log_errno(ENOMEM,
                          "fork: the child ends, since it cannot get its own global variables");
            _exit(EXIT_FAILURE);
        }
    }
    if (home_fd_is_intact())
        close(home.fd);
    home.shared = false;
}

/* Child handlers run in the order of their registration, and the program's own may write variables.
 * So ours must come first, before main can register any. It does nothing until a job needs it. */
__attribute__((constructor(101))) static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static const int dumping_signals[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGQUIT, SIGSEGV};
static struct sigaction displaced[ISM_COUNT_OF(dumping_signals)];

/* A core file reads, and so fills, every hole of shared memory that it is not told to leave out.
 * The signal then takes its course: a fault happens again, and one that was sent is raised again.
 */
static void trim_core(int signal_number, siginfo_t *cause, void *unused)
{
    (void)unused;
    for (size_t i = 0; i < home.image.n_segments && home.shared; i++) {
        const struct ism_data_segment *segment = &home.image.segments[i];
        for (size_t at = segment->start; at < segment->end;) {
            const struct ism_data_segment run = next_data(segment, at);
            if (run.start - at >= ISM_MIB)
                madvise(home.image.base + at, run.start - at, MADV_DONTDUMP);
            at = run.end;
        }
    }
    for (size_t i = 0; i < ISM_COUNT_OF(dumping_signals); i++)
        if (dumping_signals[i] == signal_number)
            sigaction(signal_number, &displaced[i], NULL);
    if (cause->si_code <= 0)
        (void)raise(signal_number);
}

/* Only in front of an action that ends the process: the default, or a handler that runs once. */
static void prepare_for_core(void)
{
    const struct sigaction trim = {.sa_sigaction = trim_core, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < ISM_COUNT_OF(dumping_signals); i++) {
        struct sigaction present;
        if (sigaction(dumping_signals[i], NULL, &present) == 0 &&
            (present.sa_handler == SIG_DFL || ((unsigned)present.sa_flags & SA_RESETHAND) != 0))
            sigaction(dumping_signals[i], &trim, &displaced[i]);
    }
}

/* Nothing may write a variable between the copy and the mapping, a signal handler included. */
static int move_variables(const struct ism_image *image, int fd, size_t offset, char *window)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    struct ism_freeze freeze;
    ism_freeze(image, &freeze);
    copy_variables(window, image->base, image);
    int error = 0;
    for (size_t i = 0; i < image->n_segments && error == 0; i++) {
        const struct ism_data_segment *segment = &image->segments[i];
        /* Not mmap: a sanitizer would forget what it knows about these addresses. */
        if (syscall(SYS_mmap, image->base + segment->start, segment->end - segment->start,
                    (long)(PROT_READ | PROT_WRITE), (long)(MAP_SHARED | MAP_FIXED), (long)fd,
                    offset + segment->start) == -1)
            error = errno;
    }
    ism_thaw(image, &freeze);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

uint64_t ism_globals_inode(void)
{
    return home.shared ? home.inode : 0;
}

enum ism_status ism_globals_share(const struct ism_image *image, int fd, size_t offset,
                                  char *window)
{
    struct stat file;
    const int kept = fstat(fd, &file) == 0 ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    const int error = kept < 0 ? errno : move_variables(image, fd, offset, window);
    if (kept < 0 || error != 0) {
        if (kept >= 0)
            close(kept);
        return ism_system_error(error, "cannot share the program's global variables");
    }
    if (home_fd_is_intact())
        close(home.fd);
    home = (struct home){true, *image, kept, file.st_ino, offset};
    if (image->size >= 64 * ISM_MIB)
        prepare_for_core();
    return ISM_OK;
}
