#include "transport/shm/threads.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "base/proc.h"
#include "base/thread.h"

/* Only ThreadSanitizer has it. That has a thread which blocks all signals, and writes nothing of
 * the program's. */
extern void thread_sanitizer_mark(void) __asm__("__tsan_get_report_data")
    __attribute__((weak, visibility("default")));

struct surveyor {
    const struct ism_image *image;
    void (*on_waiter)(int thread);
    bool expects_sanitizer;
    struct ism_thread_survey found;
};

static const char tasks[] = "/proc/self/task";

static uint64_t status_of(int thread, const char *key, int base)
{
    char file[32];
    snprintf(file, sizeof file, "%d/status", thread);
    return ism_read_number(tasks, file, key, base, 0);
}

static bool lists_fault(int thread, const char *key)
{
    return (status_of(thread, key, 16) >> (SIGSEGV - 1) & 1) != 0;
}

/* False unless the thread sleeps in a system call. */
static bool inspect_sleep(struct surveyor *surveyor, int thread)
{
    enum { /* as /proc gives them */
        NUMBER,
        ADDRESS,
        OPERATION,
        STACK = 7,
        PRIVATE_FUTEX = 128
    };
    char path[64];
    char line[256];
    snprintf(path, sizeof path, "%s/%d/syscall", tasks, thread);
    ism_read_text(path, line, sizeof line);
    uintptr_t fields[STACK + 1];
    char *rest = line;
    for (size_t i = 0; i < ISM_COUNT_OF(fields); i++)
        fields[i] = strtoull(rest, &rest, 0);
    const uintptr_t base = (uintptr_t)surveyor->image->base;
    surveyor->found.has_static_stack |= fields[STACK] - base < surveyor->image->size;
    if (surveyor->on_waiter != NULL && fields[ADDRESS] - base < surveyor->image->size &&
        (fields[NUMBER] == SYS_futex || fields[NUMBER] == SYS_restart_syscall) &&
        (fields[OPERATION] & PRIVATE_FUTEX) == 0)
        surveyor->on_waiter(thread);
    return fields[STACK] != 0;
}

/* The threads of streams run the program's kernels and copies, so they count as the program's. */
static bool is_own_thread(const char *name)
{
    static const char prefix[] = "isomem-";
    static const char *const working_for_program[] = {"isomem-stream", "isomem-block",
                                                      "isomem-copy"};
    for (size_t i = 0; i < ISM_COUNT_OF(working_for_program); i++)
        if (strcmp(name, working_for_program[i]) == 0)
            return false;
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static void inspect(int thread, void *context)
{
    struct surveyor *surveyor = context;
    struct ism_thread_survey *found = &surveyor->found;
    struct ism_proc_stat stat;
    if (thread == ism_thread_id() || !ism_proc_stat(tasks, thread, &stat) || stat.is_zombie)
        return;
    const bool is_ours = is_own_thread(stat.name);
    if (is_ours && !surveyor->image->holds_libc)
        return;
    const bool blocks = lists_fault(thread, "\nSigBlk:");
    if (blocks && surveyor->expects_sanitizer) {
        surveyor->expects_sanitizer = false;
        return;
    }
    found->may_write = true;
    found->blocks_faults |= blocks;
    const bool sleeps = inspect_sleep(surveyor, thread);
    found->has_fault_pending |= !blocks && lists_fault(thread, "\nSigPnd:");
    if (is_ours)
        return;
    found->any = true;
    found->is_awake |= !sleeps;
    found->activity = ism_digest(found->activity + (unsigned)thread,
                                 status_of(thread, "\nvoluntary_ctxt_switches:", 10));
}

struct ism_thread_survey ism_survey_threads(const struct ism_image *image,
                                            void (*on_waiter)(int thread))
{
    struct surveyor surveyor = {
        .image = image, .on_waiter = on_waiter, .expects_sanitizer = thread_sanitizer_mark != NULL};
    ism_proc_each(tasks, inspect, &surveyor);
    return surveyor.found;
}
