/* A library that runs tasks on its own threads, and is not built for the checker. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

void pool_run(void (*task)(void));

static atomic_bool done;

static void *work(void *task)
{
    (*(void (**)(void))task)();
    done = 1;
    return NULL;
}

void pool_run(void (*task)(void))
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, &task);
    pthread_detach(thread);
    while (!done)
        sched_yield();
}
