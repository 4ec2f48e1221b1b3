/* What the kernel says of a process. */
#ifndef TESTS_SUPPORT_PROCESS_H
#define TESTS_SUPPORT_PROCESS_H

#include <string.h>
#include <unistd.h>

#include "support/check.h"

/* Waits until the main thread of a process is in a state, such as 'S' (asleep) or 'T' (stopped). */
static inline void await_process_state(pid_t process, char state)
{
    const char field[] = {')', ' ', state, ' ', '\0'};
    char path[64];
    char line[256] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", (int)process);
    while (strstr(line, field) == NULL) {
        usleep(1000);
        FILE *file = fopen(path, "r");
        CHECK(file != NULL && fgets(line, sizeof line, file) != NULL && fclose(file) == 0);
    }
}

#endif
