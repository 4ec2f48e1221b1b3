/* Where the executable keeps its variables. */
#ifndef ISM_TRANSPORT_SHM_IMAGE_H
#define ISM_TRANSPORT_SHM_IMAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ISM_MAX_DATA_SEGMENTS = 8
};

/* Whole pages, as offsets from the image's base. */
struct ism_data_segment {
    size_t start;
    size_t file_end; /* from here on, a page is zero until it is written */
    size_t end;
    bool follows_constants; /* the gap before it holds some, as with -mcmodel=medium */
};

struct ism_image {
    char *base;  /* of the first page that stays writable after relocation */
    size_t size; /* to the end of the last; lld and large data models leave gaps between */
    size_t n_segments;
    struct ism_data_segment segments[ISM_MAX_DATA_SEGMENTS];
    char *relro; /* whole pages of constants that the loader writes, so they differ between PEs */
    size_t relro_size;
    uint64_t identity; /* equal for copies of one executable */
    bool holds_libc;   /* linked with -static, so the C library's variables are among them */
    bool holds_isomem; /* linked with libisomem.a */
};

void ism_image_find(struct ism_image *image);

/* Visits the executable's read-only segments, as whole pages. */
void ism_image_each_constant(void (*visit)(const char *start, size_t size, void *context),
                             void *context);

/* True for a range inside one of those segments, which are the same on every PE. */
bool ism_image_is_constant(const void *address, size_t size);

#endif
