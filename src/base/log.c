#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/host_names.h"
#include "base/proc.h"
#include "base/source.h"
#include "base/text.h"

/* Each is one independent value, so the default ordering of atomics is merely convenient. */
static atomic_int own_pe = -1;
static atomic_int chosen_level = ISM_LOG_WARN;
static atomic_int forced_level = -1;
static atomic_int output = STDERR_FILENO;
static _Atomic(ism_log_sink *) outside_sink;

static _Thread_local struct {
    char *buffer;
    size_t size;
} capture;

void ism_log_set_pe(int pe)
{
    own_pe = pe;
}

void ism_log_set_level(enum ism_log_level level)
{
    chosen_level = (int)level;
}

bool ism_log_enabled(enum ism_log_level level)
{
    const int forced = forced_level;
    return (int)level >= (forced >= 0 ? forced : chosen_level);
}

void ism_log_set_sink(ism_log_sink *sink)
{
    outside_sink = sink;
}

void ism_log_capture(char *buffer, size_t size)
{
    capture.buffer = buffer;
    capture.size = size;
    if (buffer != NULL)
        buffer[0] = '\0';
}

static void write_all(int fd, const char *data, size_t size)
{
    while (size > 0) {
        const ssize_t written = write(fd, data, size);
        if (written < 0 && errno != EINTR)
            return;
        if (written > 0) {
            data += written;
            size -= (size_t)written;
        }
    }
}

static ISM_PRINTF(3, 0) void add_message(struct ism_text *text, const struct ism_source *caller,
                                         const char *format, va_list arguments)
{
    ism_text_add_va(text, format, arguments);
    if (caller != NULL)
        ism_text_add(text, " (called from %s)", caller->text);
}

static ISM_PRINTF(3, 0) void emit(enum ism_log_level level, const struct ism_source *caller,
                                  const char *format, va_list arguments)
{
    static const char *const labels[] = {"debug: ", "", "warning: ", "", ""};
    char buffer[16384];
    struct ism_text line = ism_text_over(buffer, sizeof buffer);
    const int pe = own_pe;
    ism_text_add(&line, "isomem: ");
    if (pe >= 0)
        ism_text_add(&line, "PE %d: ", pe);
    ism_text_add(&line, "%s", labels[level]);
    char plain[sizeof buffer];
    struct ism_text message = ism_text_over(plain, sizeof plain);
    add_message(&message, caller, format, arguments);
    ism_add_with_host_names(&line, plain, NULL);

    ism_log_sink *sink = outside_sink;
    if (sink != NULL) {
        sink((int)level, buffer);
    } else {
        buffer[line.length] = '\n'; /* in place of the terminator */
        write_all(output, buffer, line.length + 1);
    }
}

static const struct ism_source *find_caller(void)
{
    struct ism_stack stack;
    ism_stack_capture(&stack);
    return ism_stack_caller(&stack);
}

/* A debugger stops even at a signal that is ignored, and under strace the process lives on. */
static void stop_in_debugger(void)
{
    static atomic_flag stopping = ATOMIC_FLAG_INIT;
    const struct sigaction ignore = {.sa_handler = SIG_IGN};
    struct sigaction before;
    if (ism_read_number("/proc/self", "status", "\nTracerPid:", 10, 0) == 0 ||
        atomic_flag_test_and_set(&stopping))
        return;
    sigaction(SIGTRAP, &ignore, &before);
    (void)raise(SIGTRAP);
    sigaction(SIGTRAP, &before, NULL);
    atomic_flag_clear(&stopping);
}

static ISM_PRINTF(3, 0) void log_va(enum ism_log_level level, bool is_mistake, const char *format,
                                    va_list arguments)
{
    const bool captured = capture.buffer != NULL && level == ISM_LOG_ERROR;
    if (captured ? capture.buffer[0] != '\0' : !ism_log_enabled(level))
        return;
    const int saved_errno = errno;
    const struct ism_source *caller = is_mistake ? find_caller() : NULL;
    if (captured) {
        struct ism_text text = ism_text_over(capture.buffer, capture.size);
        add_message(&text, caller, format, arguments);
    } else {
        emit(level, caller, format, arguments);
    }
    if (is_mistake)
        stop_in_debugger();
    errno = saved_errno;
}

void ism_log(enum ism_log_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_va(level, level >= ISM_LOG_ERROR && strncmp(format, "%s: ", 4) == 0, format, arguments);
    va_end(arguments);
}

void ism_log_mistake(enum ism_log_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_va(level, true, format, arguments);
    va_end(arguments);
}

void ism_log_notice(const char *format, ...)
{
    const int saved_errno = errno;
    va_list arguments;
    va_start(arguments, format);
    emit(ISM_LOG_INFO, NULL, format, arguments);
    va_end(arguments);
    errno = saved_errno;
}

static void add_limit(struct ism_text *text, int error)
{
    struct rlimit limit;
    if (error == EMFILE && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        ism_text_add(text, "; the descriptor limit is %llu: raise `ulimit -n`",
                     (unsigned long long)limit.rlim_cur);
    else if (error == ENFILE)
        ism_text_add(text, "; raise the system's descriptor limit, fs.file-max");
    else if ((error == ENOMEM || error == EAGAIN) && getrlimit(RLIMIT_AS, &limit) == 0 &&
             limit.rlim_cur != RLIM_INFINITY)
        ism_text_add(text, "; the address space limit is %s: raise `ulimit -v`",
                     ism_size_text(limit.rlim_cur).text);
    else if (error == EAGAIN)
        ism_text_add(text, "; check the limit on processes and threads, `ulimit -u`");
    else if (error == EFBIG)
        ism_text_add(text, "; raise the file size limit, `ulimit -f`");
}

void ism_log_errno(int error, const char *format, ...)
{
    char buffer[2048];
    struct ism_text text = ism_text_over(buffer, sizeof buffer);
    va_list arguments;
    va_start(arguments, format);
    ism_text_add_va(&text, format, arguments);
    va_end(arguments);
    ism_text_add(&text, ": %s", strerror(error));
    add_limit(&text, error);
    ism_log(ISM_LOG_ERROR, "%s", buffer);
}

static void make_directories(const char *directory)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/", directory);
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, 0750); /* the caller's stat reports what matters */
        *slash = '/';
    }
}

/* Returns standard error, with a warning, when the directory will not do. */
static int open_log_file(const char *directory)
{
    make_directories(directory);
    struct stat status;
    if (stat(directory, &status) == 0 && (status.st_mode & S_IWOTH) != 0) {
        ism_log(ISM_LOG_ERROR,
                "SHMEM_LOG_PATH=%s is refused, because others can write to it; logging to "
                "standard error. Run `chmod o-w` on it, or choose another directory",
                directory);
        return STDERR_FILENO;
    }
    const time_t now = time(NULL);
    struct tm local;
    char stamp[16];
    strftime(stamp, sizeof stamp, "%Y%m%d%H%M%S", localtime_r(&now, &local));
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/aclshmem_%d_%s.log", directory, (int)getpid(), stamp);
    const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0640);
    if (fd >= 0)
        return fd;
    ism_log_errno(errno, "logging to standard error, since SHMEM_LOG_PATH's %s cannot be written",
                  path);
    return STDERR_FILENO;
}

void ism_log_configure(int level, bool to_stdout, const char *directory)
{
    forced_level = level;
    if (output > STDERR_FILENO)
        return; /* a process keeps its one log file */
    if (to_stdout)
        output = STDOUT_FILENO;
    else
        output = directory[0] != '\0' ? open_log_file(directory) : STDERR_FILENO;
}
