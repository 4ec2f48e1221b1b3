#include "control/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/compiler.h"

enum {
    LISTED_MAX = 1 << 17,
    PROBE_AFTER_SECONDS = 2,
    CUT_AFTER_SECONDS = 7
};

enum role {
    UNLISTED,
    OWNED,
    PARKED,
    WATCHED
};

/* On the heap, because hub threads change it while the executable's globals are being remapped.
 * The lock orders all writes; the atomics are for the signal handler, which cannot take it. */
static struct list {
    pthread_mutex_t lock;
    int n_watched;
    _Atomic pid_t owner;
    atomic_int end;
    _Atomic unsigned char roles[LISTED_MAX];
} * list;

static const int fatal_signals[] = {SIGHUP, SIGINT,  SIGQUIT, SIGILL,  SIGABRT, SIGBUS,
                                    SIGFPE, SIGSEGV, SIGPIPE, SIGTERM, SIGXCPU, SIGXFSZ};

static void say_fatal_signal(int signal_number)
{
    /* Delivery has reset the action, unless the program saved it and put it back with signal(). If
     * there is another, a later handler is chaining to us, and only a fault cannot go on. */
    const bool fault = signal_number == SIGSEGV || signal_number == SIGBUS ||
                       signal_number == SIGILL || signal_number == SIGFPE;
    struct sigaction action;
    if (sigaction(signal_number, NULL, &action) != 0 ||
        (action.sa_handler != SIG_DFL && action.sa_handler != say_fatal_signal && !fault))
        return;
    (void)signal(signal_number, SIG_DFL);
    const unsigned char number = (unsigned char)signal_number;
    const int end = list->owner == getpid() ? list->end : 0;
    for (int fd = 0; fd < end; fd++)
        if (list->roles[fd] == WATCHED)
            (void)send(fd, &number, 1, MSG_OOB | MSG_DONTWAIT | MSG_NOSIGNAL);
    (void)raise(signal_number);
}

/* Only default actions are replaced: a signal that the program or a sanitizer handles is theirs. */
static void replace_actions(void (*from)(int), void (*to)(int))
{
    const struct sigaction wanted = {.sa_handler = to,
                                     .sa_flags = (int)(SA_RESETHAND | SA_ONSTACK)};
    for (size_t i = 0; i < ISM_COUNT_OF(fatal_signals); i++) {
        struct sigaction present;
        if (sigaction(fatal_signals[i], NULL, &present) == 0 && present.sa_handler == from)
            sigaction(fatal_signals[i], &wanted, NULL);
    }
}

static void set_role(int fd, enum role role)
{
    if (list == NULL || fd < 0 || fd >= LISTED_MAX)
        return;
    if (role == WATCHED && list->n_watched++ == 0) {
        list->owner = getpid();
        replace_actions(SIG_DFL, say_fatal_signal);
    }
    if (list->roles[fd] == WATCHED && --list->n_watched == 0)
        replace_actions(say_fatal_signal, SIG_DFL);
    list->roles[fd] = (unsigned char)role;
    if (fd >= list->end)
        list->end = fd + 1;
}

static void lock_list(void);

static void unlock_list(void)
{
    const int saved_errno = errno;
    if (list != NULL)
        pthread_mutex_unlock(&list->lock);
    errno = saved_errno;
}

static void drop_in_child(void)
{
    for (int fd = 0; fd < list->end; fd++) {
        if (list->roles[fd] == OWNED || list->roles[fd] == WATCHED) {
            set_role(fd, UNLISTED);
            close(fd);
        }
    }
    unlock_list();
}

static void create_list(void)
{
    list = calloc(1, sizeof *list);
    if (list == NULL)
        return;
    pthread_mutex_init(&list->lock, NULL);
    pthread_atfork(lock_list, unlock_list, drop_in_child);
}

static void lock_list(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_list);
    if (list != NULL)
        pthread_mutex_lock(&list->lock);
}

/* In a program that runs with a standard stream closed, printf must not reach a channel. */
static int own(int fd)
{
    if (fd >= 0 && fd <= STDERR_FILENO) {
        const int low = fd;
        fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(low);
    }
    set_role(fd, OWNED);
    return fd;
}

static int own_and_unlock(int fd)
{
    fd = own(fd);
    unlock_list();
    return fd;
}

int ism_socket_open(int family)
{
    lock_list();
    return own_and_unlock(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

int ism_socket_accept(int listen_fd)
{
    lock_list();
    return own_and_unlock(accept4(listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

int ism_socket_pair(int ends[2])
{
    lock_list();
    const int result = socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends);
    for (int i = 0; result == 0 && i < 2; i++)
        ends[i] = own(ends[i]);
    unlock_list();
    if (result != 0 || (ends[0] >= 0 && ends[1] >= 0))
        return result;
    ism_socket_close(ends[0]);
    ism_socket_close(ends[1]);
    return -1;
}

int ism_socket_copy(int fd)
{
    if (fcntl(fd, F_SETFL, O_NONBLOCK) != 0)
        return -1;
    lock_list();
    return own_and_unlock(fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

int ism_socket_adopt(int fd)
{
    if (fd < 0)
        return fd;
    lock_list();
    return own_and_unlock(fd);
}

void ism_socket_close(int fd)
{
    if (fd < 0)
        return;
    const int saved_errno = errno;
    lock_list();
    set_role(fd, UNLISTED);
    close(fd);
    unlock_list();
    errno = saved_errno;
}

static void change_role(int fd, enum role role)
{
    lock_list();
    set_role(fd, role);
    unlock_list();
}

void ism_socket_park(int fd)
{
    change_role(fd, PARKED);
}

bool ism_socket_claim(int fd)
{
    lock_list();
    const bool parked = list != NULL && fd >= 0 && fd < LISTED_MAX && list->roles[fd] == PARKED;
    if (parked)
        set_role(fd, OWNED);
    unlock_list();
    return parked;
}

/* The peer's kernel answers the probes, so a stopped process is not taken for a dead one. */
void ism_socket_keep_watch(int fd)
{
    static const struct {
        int level, name, value;
    } options[] = {{IPPROTO_TCP, TCP_KEEPIDLE, PROBE_AFTER_SECONDS},
                   {IPPROTO_TCP, TCP_KEEPINTVL, 1},
                   {IPPROTO_TCP, TCP_KEEPCNT, CUT_AFTER_SECONDS - PROBE_AFTER_SECONDS},
                   {SOL_SOCKET, SO_KEEPALIVE, 1},
                   {SOL_SOCKET, SO_OOBINLINE, 1}};
    for (size_t i = 0; i < ISM_COUNT_OF(options); i++)
        setsockopt(fd, options[i].level, options[i].name, &options[i].value, sizeof(int));
    change_role(fd, WATCHED);
}

/* Keepalive rests while data is outstanding. TCP_USER_TIMEOUT would cover that time, but it also
 * ends the connection to a stopped process whose receive buffer is full. */
bool ism_socket_is_cut(int fd, bool *idle)
{
    int outstanding = 0;
    *idle = ioctl(fd, SIOCOUTQ, &outstanding) != 0 || outstanding == 0;
    struct tcp_info info;
    socklen_t size = sizeof info;
    return !*idle && getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
           info.tcpi_last_ack_recv >= CUT_AFTER_SECONDS * 1000 &&
           (info.tcpi_retransmits >= 2 || info.tcpi_probes >= 2);
}

/* The urgent byte stays in the stream, since out of band a read or a reset would discard it. Once
 * any byte is there, the kernel knows whether it is that one, and a read stops short of a later. */
ssize_t ism_socket_receive(int fd, void *data, size_t size, int *fatal_signal)
{
    for (;;) {
        unsigned char next;
        const ssize_t available = recv(fd, &next, 1, MSG_PEEK | MSG_DONTWAIT);
        if (available <= 0)
            return available;
        if (sockatmark(fd) != 1)
            return recv(fd, data, size, MSG_DONTWAIT);
        if (recv(fd, &next, 1, MSG_DONTWAIT) == 1 && next < NSIG)
            *fatal_signal = next;
    }
}

int ism_milliseconds_until(uint64_t deadline)
{
    if (deadline == 0)
        return -1;
    const uint64_t now = ism_now();
    const uint64_t left = deadline > now ? (deadline - now - 1) / ISM_MILLISECOND + 1 : 0;
    return left > INT_MAX ? INT_MAX : (int)left;
}

int ism_socket_wait(int fd, short events, uint64_t deadline)
{
    struct pollfd watched = {.fd = fd, .events = events};
    while (poll(&watched, 1, ism_milliseconds_until(deadline)) <= 0)
        if (deadline != 0 && ism_now() >= deadline)
            return 0;
    return watched.revents;
}
