#include "transport/shm/obstacle.h"

#include <dlfcn.h>
#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/proc.h"
#include "transport/shm/globals.h"
#include "transport/shm/threads.h"

/* Loaded by dlopen, as into an interpreter, whose variables no PE means to reach. */
static bool is_plugin(const struct ism_image *image)
{
    void *program = image->holds_isomem ? NULL : dlopen(NULL, RTLD_LAZY);
    if (program == NULL)
        return false;
    const bool is_linked = dlsym(program, "isomem_version") != NULL;
    dlclose(program);
    return !is_linked;
}

struct page_check {
    const struct ism_image *image;
    uint64_t own_file;
    size_t plain_bytes;
};

/* Counts what is still as the loader, or an earlier job, has left it. */
static bool count_plain_pages(const struct ism_proc_mapping *mapping, void *context)
{
    struct page_check *check = context;
    const uintptr_t base = (uintptr_t)check->image->base;
    for (size_t i = 0; i < check->image->n_segments; i++) {
        const struct ism_data_segment *segment = &check->image->segments[i];
        const uintptr_t start = ism_max(mapping->start, base + segment->start);
        const uintptr_t end = ism_min(mapping->end, base + segment->end);
        const bool is_plain =
            check->own_file != 0
                ? strcmp(mapping->access, "rw-s") == 0 && mapping->inode == check->own_file
                : strcmp(mapping->access, "rw-p") == 0 &&
                      (mapping->inode == 0 || end <= base + segment->file_end);
        if (start < end && is_plain)
            check->plain_bytes += end - start;
    }
    return mapping->end < base + check->image->size;
}

static bool has_plain_pages(const struct ism_image *image)
{
    struct page_check check = {image, ism_globals_inode(), 0};
    size_t total = 0;
    for (size_t i = 0; i < image->n_segments; i++)
        total += image->segments[i].end - image->segments[i].start;
    /* RELRO between two segments would be a gap that differs between PEs. */
    return (uintptr_t)image->relro <= (uintptr_t)image->base &&
           (!ism_proc_each_mapping(count_plain_pages, &check) || check.plain_bytes == total);
}

/* The freeze holds up a thread's own stores, but fails a system call that writes a variable. So the
 * threads must have slept for about as long as the move will take. */
static enum ism_obstacle await_quiet(const struct ism_image *image, struct ism_thread_survey survey)
{
    const uint64_t deadline = ism_now() + 250 * ISM_MILLISECOND;
    const struct timespec pause =
        ism_timespec(ism_min(10 + image->size / ISM_MIB, 100) * ISM_MILLISECOND);
    for (int rounds = 0; rounds < 3 || ism_now() < deadline; rounds++) {
        const struct ism_thread_survey before = survey;
        nanosleep(&pause, NULL);
        survey = ism_survey_threads(image, NULL);
        if (survey.has_static_stack)
            return ISM_OBSTACLE_STACK;
        if (!before.is_awake && !survey.is_awake && before.activity == survey.activity)
            return survey.blocks_faults ? ISM_OBSTACLE_BLOCKED_SIGNAL : ISM_NO_OBSTACLE;
    }
    return ISM_OBSTACLE_BUSY_THREAD;
}

enum ism_obstacle ism_find_obstacle(const struct ism_image *image, enum ism_globals_choice choice)
{
    if (choice == ISM_GLOBALS_PRIVATE)
        return ISM_OBSTACLE_SETTING;
    if (choice == ISM_GLOBALS_AUTO && is_plugin(image))
        return ISM_OBSTACLE_PLUGIN;
    if (!has_plain_pages(image))
        return ISM_OBSTACLE_PAGES;
    const struct ism_thread_survey survey = ism_survey_threads(image, NULL);
    if (survey.has_static_stack ||
        (uintptr_t)__builtin_frame_address(0) - (uintptr_t)image->base < image->size)
        return ISM_OBSTACLE_STACK;
    return survey.any && choice == ISM_GLOBALS_AUTO ? await_quiet(image, survey) : ISM_NO_OBSTACLE;
}

const char *ism_obstacle_text(enum ism_obstacle obstacle)
{
    static const char *const texts[] = {
        [ISM_NO_OBSTACLE] = "",
        [ISM_OBSTACLE_SETTING] = "ISOMEM_GLOBALS is private",
        [ISM_OBSTACLE_PLUGIN] = "the library was loaded with dlopen; set ISOMEM_GLOBALS=shared",
        [ISM_OBSTACLE_PAGES] = "some of their pages were protected or mapped anew before "
                               "shmem_init; do that to memory from mmap instead",
        [ISM_OBSTACLE_STACK] = "a thread's stack lay among them; take it from mmap instead",
        [ISM_OBSTACLE_BLOCKED_SIGNAL] =
            "another thread blocked SIGSEGV during shmem_init; start it afterwards, or set "
            "ISOMEM_GLOBALS=shared if it leaves them alone meanwhile",
        [ISM_OBSTACLE_BUSY_THREAD] =
            "another thread was running during shmem_init; start it afterwards, or set "
            "ISOMEM_GLOBALS=shared if it leaves them alone meanwhile"};
    return texts[obstacle];
}
