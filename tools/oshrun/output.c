#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/numbers.h"
#include "base/thread.h"
#include "control/loop.h"

/* An unfinished line is shown after TIME_TO_SHOW, since it may be a prompt. Other PEs' lines then
 * wait for its end, but no longer than TIME_TO_FINISH. */
#define TIME_TO_SHOW (100 * ISM_MILLISECOND)
#define TIME_TO_FINISH (2 * ISM_SECOND)
#define HELD_MAX (64 * ISM_MIB)

enum {
    READ_SIZE = 65536,
    STDIO_BLOCK = 4096
};

/* Where lines appear. Standard output and error share one if they are the same file. */
struct screen {
    struct stream *writer; /* whose unfinished line is the last thing on it */
    uint64_t contested_at; /* since when another has waited for that line; 0 if none has */
};

struct stream {
    int fd; /* -1 after its end */
    int destination;
    struct screen *screen;
    struct ism_watch watch;
    char *held;
    size_t length;
    size_t capacity;
    size_t whole;      /* how much of `held` is whole lines */
    size_t total;      /* bytes ever read */
    uint64_t since;    /* when the unfinished line began */
    bool ends_a_block; /* stdio cut the line here, and its rest is sure to come */
};

static struct {
    int loop;
    struct stream *streams; /* the first carries our own log */
    size_t n_streams;
    struct screen screens[2];
    bool one_screen;
    bool on_terminal;
    bool tagged;
    int log_writer;
    uint64_t review_at;
    bool broken[STDERR_FILENO + 1];
    bool failed;
    pthread_t thread;
} output;

static void end_stream(struct stream *stream)
{
    ism_loop_watch(output.loop, stream->fd, &stream->watch, 0);
    close(stream->fd);
    stream->fd = -1;
}

/* The PEs then get SIGPIPE, as they would without us in between. */
static void break_destination(int destination, int error)
{
    output.broken[destination] = true;
    if (error != EPIPE) {
        output.failed = true;
        dprintf(STDERR_FILENO, "isomem: oshrun cannot write the PEs' output: %s\n",
                strerror(error));
    }
    for (size_t i = 1; i < output.n_streams; i++)
        if (output.streams[i].destination == destination && output.streams[i].fd >= 0)
            end_stream(&output.streams[i]);
}

static void write_all(int destination, const char *data, size_t size)
{
    while (size > 0 && !output.broken[destination]) {
        const ssize_t written = write(destination, data, size);
        if (written >= 0) {
            data += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            ism_socket_wait(destination, POLLOUT, 0);
        } else if (errno != EINTR) {
            break_destination(destination, errno);
        }
    }
}

/* A line that another PE's output has cut in two gets its tag again. */
static void write_lines(const struct stream *stream, const char *data, size_t size)
{
    if (!output.tagged || stream == output.streams) {
        write_all(stream->destination, data, size);
        return;
    }
    char tag[16];
    const size_t tag_size =
        (size_t)snprintf(tag, sizeof tag, "[%td] ", (stream - output.streams - 1) / 2);
    static char batch[READ_SIZE];
    size_t length = 0;
    for (bool at_start = stream->screen->writer != stream; size > 0;) {
        if (at_start) {
            memcpy(batch + length, tag, tag_size);
            length += tag_size;
        }
        const char *newline = memchr(data, '\n', size);
        const size_t line = newline != NULL ? (size_t)(newline - data) + 1 : size;
        const size_t part = ism_min(line, sizeof batch - length);
        memcpy(batch + length, data, part);
        at_start = part == line;
        length += part;
        data += part;
        size -= part;
        if (size == 0 || length + tag_size >= sizeof batch) {
            write_all(stream->destination, batch, length);
            length = 0;
        }
    }
}

static void show(struct stream *stream, size_t size)
{
    struct screen *screen = stream->screen;
    if (screen->writer != NULL && screen->writer != stream)
        write_all(screen->writer->destination, "\n", 1);
    write_lines(stream, stream->held, size);
    if (screen->writer != stream || stream->whole > 0) {
        if (screen->contested_at != 0)
            output.review_at = 1; /* at once: it is the others' turn */
        screen->contested_at = 0;
    }
    screen->writer = stream->held[size - 1] == '\n' ? NULL : stream;
    stream->length -= size;
    stream->whole = 0;
    memmove(stream->held, stream->held + size, stream->length);
}

static bool is_due(uint64_t time, uint64_t now)
{
    if (now < time)
        output.review_at = ism_earlier(output.review_at, time);
    return now >= time;
}

/* Shows as much of what a stream holds as may be shown now. */
static void review(struct stream *stream, uint64_t now)
{
    struct screen *screen = stream->screen;
    const bool must = stream->length >= HELD_MAX;
    size_t size = stream->whole;
    if (size < stream->length &&
        (stream->fd < 0 || (size == 0 && (must || screen->writer == stream)) ||
         (!stream->ends_a_block && is_due(stream->since + TIME_TO_SHOW, now))))
        size = stream->length;
    if (size == 0)
        return;
    if (screen->writer != NULL && screen->writer != stream && screen->writer->fd >= 0 && !must &&
        stream != output.streams) {
        if (screen->contested_at == 0)
            screen->contested_at = now;
        if (!is_due(screen->contested_at + TIME_TO_FINISH, now))
            return;
    }
    show(stream, size);
}

static void review_all(void)
{
    const uint64_t now = ism_now();
    output.review_at = 0;
    for (size_t i = 0; i < output.n_streams; i++)
        review(&output.streams[i], now);
}

static void hold(struct stream *stream, const char *data, size_t size, uint64_t now)
{
    if (stream->length + size > stream->capacity) {
        const size_t capacity = ism_max(stream->length + size, 2 * stream->capacity);
        char *held = realloc(stream->held, capacity);
        if (held == NULL) { /* a broken line is better than a lost one */
            if (stream->length > 0)
                show(stream, stream->length);
            write_lines(stream, data, size);
            return;
        }
        stream->held = held;
        stream->capacity = capacity;
    }
    const char *last_newline = memrchr(data, '\n', size);
    if (last_newline != NULL || stream->whole == stream->length)
        stream->since = now;
    if (last_newline != NULL)
        stream->whole = stream->length + (size_t)(last_newline - data) + 1;
    memcpy(stream->held + stream->length, data, size);
    stream->length += size;
    stream->total += size;
    stream->ends_a_block = stream->total % STDIO_BLOCK == 0 || size % STDIO_BLOCK == 0;
}

/* Reads once, and returns how much came. */
static size_t pass_on(struct stream *stream)
{
    static char data[READ_SIZE];
    if (stream->fd < 0)
        return 0;
    const ssize_t got = read(stream->fd, data, sizeof data);
    const uint64_t now = ism_now();
    if (got > 0) {
        hold(stream, data, (size_t)got, now);
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
        end_stream(stream);
        if (stream->screen->contested_at != 0)
            output.review_at = 1;
    }
    review(stream, now);
    return got > 0 ? (size_t)got : 0;
}

static void stream_ready(void *subject)
{
    if (subject == output.streams)
        for (size_t i = 1; i < output.n_streams; i++)
            pass_on(&output.streams[i]);
    pass_on(subject);
}

static void *run(void *unused)
{
    while (output.streams[0].fd >= 0) {
        ism_loop_step(output.loop, output.review_at);
        if (output.review_at != 0 && ism_now() >= output.review_at)
            review_all();
    }
    for (size_t i = 1; i < output.n_streams; i++) {
        struct stream *stream = &output.streams[i];
        /* With a bound, since a process that we could not kill may still be writing. */
        const size_t enough = stream->total + 2 * ISM_MIB;
        while (pass_on(stream) > 0 && stream->total < enough) {
        }
        if (stream->fd >= 0)
            end_stream(stream);
    }
    review_all();
    for (size_t i = 0; i < output.n_streams; i++)
        free(output.streams[i].held);
    return unused;
}

/* A PE that writes to a terminal of its own buffers by line, as it would without us. */
static bool open_terminal(int ends[2])
{
    ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (ends[0] < 0)
        return false;
    ends[1] =
        unlockpt(ends[0]) == 0 ? ioctl(ends[0], TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    if (ends[1] < 0) {
        close(ends[0]);
        return false;
    }
    struct termios modes;
    if (tcgetattr(ends[1], &modes) == 0) {
        modes.c_oflag &= ~(tcflag_t)OPOST;
        tcsetattr(ends[1], TCSANOW, &modes);
    }
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(ends[1], TIOCSWINSZ, &size);
    return true;
}

static bool add_stream(int destination, int *writer)
{
    int ends[2];
    const bool wants_terminal = destination == STDOUT_FILENO && output.on_terminal;
    if (!(wants_terminal && open_terminal(ends)) && pipe2(ends, O_CLOEXEC) != 0)
        return false;
    struct stream *stream = &output.streams[output.n_streams++];
    *stream = (struct stream){
        .fd = ends[0],
        .destination = destination,
        .screen = &output.screens[destination == STDERR_FILENO && !output.one_screen],
        .watch = {stream_ready, stream, 0}};
    *writer = ends[1];
    return fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0 &&
           ism_loop_watch(output.loop, ends[0], &stream->watch, EPOLLIN);
}

bool output_prepare(int n_pes, bool tagged)
{
    output.tagged = tagged;
    struct stat out;
    struct stat err;
    output.one_screen = fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
                        out.st_dev == err.st_dev && out.st_ino == err.st_ino;
    output.on_terminal = isatty(STDOUT_FILENO);
    output.streams = calloc(2 * (size_t)n_pes + 1, sizeof *output.streams);
    output.loop = epoll_create1(EPOLL_CLOEXEC);
    return output.streams != NULL && output.loop >= 0 &&
           add_stream(STDERR_FILENO, &output.log_writer) &&
           fcntl(output.log_writer, F_SETFL, O_NONBLOCK) == 0;
}

bool output_add_pe(int writers[2])
{
    return add_stream(STDOUT_FILENO, &writers[0]) && add_stream(STDERR_FILENO, &writers[1]);
}

static void log_through_pipe(int level, const char *message)
{
    (void)level;
    dprintf(output.log_writer, "%s\n", message);
}

bool output_start(void)
{
    if (ism_thread_start(&output.thread, "oshrun-output", run, NULL) != ISM_OK)
        return false;
    ism_log_set_sink(log_through_pipe);
    return true;
}

void output_finish(void)
{
    ism_log_set_sink(NULL);
    close(output.log_writer);
    pthread_join(output.thread, NULL);
}

bool output_failed(void)
{
    return output.failed;
}
