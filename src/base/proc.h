/* Reads /proc and /sys. Nothing here logs: a file that is missing is an answer too. */
#ifndef ISM_BASE_PROC_H
#define ISM_BASE_PROC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The start of a file. False, with `text` empty, if there is nothing to read. */
bool ism_read_text(const char *path, char *text, size_t capacity);

/* The number that follows `key` in a file; `absent` if there is none, as in "max". */
uint64_t ism_read_number(const char *folder, const char *file, const char *key, int base,
                         uint64_t absent);

/* Visits the entries that are numbers: processes, threads or descriptors. */
void ism_proc_each(const char *folder, void (*visit)(int number, void *context), void *context);

/* A process or a thread, as its stat file shows it. */
struct ism_proc_stat {
    char name[16];
    bool is_zombie;
    bool is_exiting;
    pid_t parent;
    long n_threads;
    int wait_status; /* once it is exiting */
};

/* `folder` is /proc or /proc/self/task, and id 0 this process. False if there is no such entry. */
bool ism_proc_stat(const char *folder, pid_t id, struct ism_proc_stat *stat);

/* A line of /proc/self/maps. */
struct ism_proc_mapping {
    uintptr_t start;
    uintptr_t end;
    char access[5]; /* such as "rw-p" */
    uint64_t inode; /* 0 without a file */
};

/* In rising order, while `visit` gives true. False without /proc. */
bool ism_proc_each_mapping(bool (*visit)(const struct ism_proc_mapping *mapping, void *context),
                           void *context);

/* How many of the bytes from `start` on this process can read, and whether it can write all those.
 * Without /proc, all of both. */
size_t ism_proc_readable(const void *start, size_t size, bool *writable);

#endif
