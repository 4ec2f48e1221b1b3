#include "control/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/sockios.h>
#include <linux/tcp.h> /* the C library's tcp_info lacks the counts of packets */
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/ip_address.h"
#include "base/proc.h"

enum {
    LISTED_MAX = 1 << 17,
    PROBE_AFTER_SECONDS = 2,
    MOST_PROBES = 127, /* the kernel's limit; the session judges long before */
    STATE_ESTABLISHED = 1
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

int ism_socket_dial(const struct sockaddr_storage *address)
{
    /* Every IP path carries segments of this size. So a path that drops large packets, as when the
     * MTUs on it differ, still brings the news that the data does not arrive. */
    const int smallest_segment = 536;
    const int on = 1;
    const int fd = ism_socket_open(address->ss_family);
    if (fd < 0)
        return -1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on); /* never in PE 0's way */
    if (!ism_address_is_loopback(address))
        setsockopt(fd, IPPROTO_TCP, TCP_MAXSEG, &smallest_segment, sizeof smallest_segment);
    if (connect(fd, (const struct sockaddr *)address, ism_address_size(address)) == 0 ||
        errno == EINPROGRESS)
        return fd;
    ism_socket_close(fd);
    return -1;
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
                   {IPPROTO_TCP, TCP_KEEPCNT, MOST_PROBES},
                   {SOL_SOCKET, SO_KEEPALIVE, 1},
                   {SOL_SOCKET, SO_OOBINLINE, 1}};
    for (size_t i = 0; i < ISM_COUNT_OF(options); i++)
        setsockopt(fd, options[i].level, options[i].name, &options[i].value, sizeof(int));
    change_role(fd, WATCHED);
}

static bool read_info(int fd, struct tcp_info *info)
{
    socklen_t size = sizeof *info;
    return getsockopt(fd, IPPROTO_TCP, TCP_INFO, info, &size) == 0 &&
           size >= offsetof(struct tcp_info, tcpi_segs_in) + sizeof info->tcpi_segs_in;
}

/* Where the kernel cannot tell, the connection counts as alive until the kernel gives it up. */
bool ism_socket_has_heard(int fd, uint32_t *packets)
{
    struct tcp_info info;
    if (!read_info(fd, &info))
        return true;
    const bool heard = info.tcpi_segs_in != *packets && info.tcpi_state == STATE_ESTABLISHED;
    *packets = info.tcpi_segs_in;
    return heard;
}

struct host_search {
    struct sockaddr_storage host;
    uint64_t silence;
};

static void examine(int fd, void *context)
{
    struct host_search *search = context;
    struct tcp_info info;
    if (!read_info(fd, &info) || info.tcpi_state != STATE_ESTABLISHED)
        return;
    const struct sockaddr_storage peer = ism_peer_address_of(fd);
    const uint64_t silence = info.tcpi_last_ack_recv * ISM_MILLISECOND;
    if (ism_same_host_address(&peer, &search->host) && silence < search->silence)
        search->silence = silence;
}

uint64_t ism_socket_host_silence(int fd)
{
    struct host_search search = {ism_peer_address_of(fd), UINT64_MAX};
    ism_proc_each("/proc/self/fd", examine, &search);
    return search.silence;
}

bool ism_socket_is_drained(int fd)
{
    int outstanding = 0;
    return ioctl(fd, SIOCOUTQ, &outstanding) != 0 || outstanding == 0;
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
