/* The event loop that a hub runs in: an epoll descriptor, and a callback per watched descriptor. */
#ifndef ISM_CONTROL_LOOP_H
#define ISM_CONTROL_LOOP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>

#include "control/socket.h"

struct ism_watch {
    void (*ready)(void *subject);
    void *subject;
    uint32_t events; /* 0 while not in the loop */
};

/* Starts, changes or (with no events) ends a watch. False with errno set if the kernel refuses. */
static inline bool ism_loop_watch(int loop, int fd, struct ism_watch *watch, uint32_t events)
{
    if (events == watch->events)
        return true;
    const int change = events == 0 ? EPOLL_CTL_DEL : EPOLL_CTL_MOD;
    struct epoll_event event = {.events = events, .data.ptr = watch};
    if (epoll_ctl(loop, watch->events == 0 ? EPOLL_CTL_ADD : change, fd, &event) != 0)
        return false;
    watch->events = events;
    return true;
}

/* Handles one event, so that a callback may free any watch. False if none came by `deadline`. */
static inline bool ism_loop_step(int loop, uint64_t deadline)
{
    struct epoll_event event;
    if (epoll_wait(loop, &event, 1, ism_milliseconds_until(deadline)) != 1)
        return false;
    const struct ism_watch *watch = event.data.ptr;
    watch->ready(watch->subject);
    return true;
}

#endif
