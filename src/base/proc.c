#include "base/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"

bool ism_read_text(const char *path, char *text, size_t capacity)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = fd < 0 ? 0 : read(fd, text, capacity - 1);
    if (fd >= 0)
        close(fd);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

uint64_t ism_read_number(const char *folder, const char *file, const char *key, int base,
                         uint64_t absent)
{
    char path[PATH_MAX + 64];
    char text[8192];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    const char *found = ism_read_text(path, text, sizeof text) ? strstr(text, key) : NULL;
    if (found == NULL)
        return absent;
    const char *digits = found + strlen(key);
    char *end;
    const uint64_t number = strtoull(digits, &end, base);
    return end == digits ? absent : number;
}

void ism_proc_each(const char *folder, void (*visit)(int number, void *context), void *context)
{
    DIR *entries = opendir(folder);
    if (entries == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;)
        if (isdigit((unsigned char)entry->d_name[0]))
            visit((int)strtol(entry->d_name, NULL, 10), context);
    closedir(entries);
}

bool ism_proc_stat(const char *folder, pid_t id, struct ism_proc_stat *stat)
{
    enum { /* as proc(5) numbers the fields */
        STATE = 3,
        PARENT = 4,
        FLAGS = 9,
        THREADS = 20,
        EXIT_CODE = 52,
        EXITING_FLAG = 4
    };
    char line[1024];
    char path[64] = "/proc/self/stat";
    if (id != 0)
        snprintf(path, sizeof path, "%s/%d/stat", folder, (int)id);
    ism_read_text(path, line, sizeof line);
    const char *name = strchr(line, '(');
    const char *field = strrchr(line, ')');
    if (name == NULL || field == NULL)
        return false;
    long values[EXIT_CODE + 1] = {0};
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(field - name - 1), name + 1);
    stat->is_zombie = strncmp(field, ") Z", 3) == 0;
    int last = STATE - 1;
    while (last < EXIT_CODE && (field = strchr(field + 1, ' ')) != NULL)
        values[++last] = strtol(field, NULL, 10);
    stat->parent = (pid_t)values[PARENT];
    stat->is_exiting = last == EXIT_CODE && (values[FLAGS] & EXITING_FLAG) != 0;
    stat->n_threads = values[THREADS];
    stat->wait_status = (int)values[EXIT_CODE];
    return last >= THREADS;
}

bool ism_proc_each_mapping(bool (*visit)(const struct ism_proc_mapping *mapping, void *context),
                           void *context)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (maps == NULL)
        return false;
    char *line = NULL;
    size_t capacity = 0;
    for (bool goes_on = true; goes_on && getline(&line, &capacity, maps) > 0;) {
        char *rest; /* start-end access offset device inode */
        struct ism_proc_mapping mapping = {.start = strtoull(line, &rest, 16)};
        mapping.end = strtoull(rest + 1, &rest, 16);
        snprintf(mapping.access, sizeof mapping.access, "%.4s", rest + 1);
        for (int skipped = 0; skipped < 3; skipped++)
            rest += 1 + strcspn(rest + 1, " ");
        mapping.inode = strtoull(rest, NULL, 10);
        goes_on = visit(&mapping, context);
    }
    free(line);
    fclose(maps);
    return true;
}

struct readable_run {
    uintptr_t reached;
    uintptr_t end;
    bool writable;
};

static bool extend_run(const struct ism_proc_mapping *mapping, void *context)
{
    struct readable_run *run = context;
    if (mapping->end <= run->reached)
        return true;
    if (run->reached >= run->end || mapping->start > run->reached || mapping->access[0] != 'r')
        return false;
    run->writable &= mapping->access[1] == 'w';
    run->reached = mapping->end;
    return true;
}

size_t ism_proc_readable(const void *start, size_t size, bool *writable)
{
    const uintptr_t first = (uintptr_t)start;
    struct readable_run run = {first, first + ism_min(size, UINTPTR_MAX - first), true};
    const bool known = ism_proc_each_mapping(extend_run, &run);
    *writable = run.writable;
    return known ? ism_min(size, run.reached - first) : size;
}
