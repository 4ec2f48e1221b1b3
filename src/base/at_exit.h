/* glibc's on_exit, whose handler learns the status. musl does not tell it: there it is always 0. */
#ifndef ISM_BASE_AT_EXIT_H
#define ISM_BASE_AT_EXIT_H

#include <stdlib.h>

#ifndef __GLIBC__
/* Each file has room for one handler. */
static void (*ism_exit_handler)(int status, void *unused);

static inline void ism_call_exit_handler(void)
{
    ism_exit_handler(0, NULL);
}
#endif

static inline void ism_at_exit(void (*handler)(int status, void *unused))
{
#ifdef __GLIBC__
    on_exit(handler, NULL);
#else
    ism_exit_handler = handler;
    atexit(ism_call_exit_handler);
#endif
}

#endif
