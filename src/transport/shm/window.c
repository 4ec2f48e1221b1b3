/* Each PE has a part with a header page, its RELRO and its variables. The bounce areas follow. */
#include "transport/shm/window.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/log.h"
#include "base/machine.h"
#include "transport/shm/globals.h"
#include "transport/shm/neighbour.h"

struct part_header {
    enum ism_obstacle obstacle;
    char *base;
};

static size_t part_offset(const struct ism_window *window, size_t local)
{
    return local * (ism_page_size() + window->image.relro_size + window->image.size);
}

static size_t variables_offset(const struct ism_window *window, size_t local)
{
    return part_offset(window, local) + ism_page_size() + window->image.relro_size;
}

static struct part_header *header_of(const struct ism_window *window, size_t local)
{
    return (void *)(window->base + part_offset(window, local));
}

static char *relro_of(const struct ism_window *window, size_t local)
{
    return window->base + part_offset(window, local) + ism_page_size();
}

size_t ism_window_size(const struct ism_window *window)
{
    return part_offset(window, window->n_local) + window->n_local * ISM_BOUNCE_AREA_SIZE;
}

char *ism_window_bounce_areas(const struct ism_window *window)
{
    return window->base + part_offset(window, window->n_local);
}

static void copy_if_between_variables(const char *start, size_t size, void *context)
{
    const struct ism_window *window = context;
    const size_t offset = (uintptr_t)start - (uintptr_t)window->image.base;
    if (offset < window->image.size)
        ism_copy_nonzero(window->base + variables_offset(window, 0), window->image.base, offset,
                         offset + size);
}

/* Constants may lie between two segments of variables, where the inline paths do not tell them
 * apart. The first PE copies them, and that one copy shows in every part. */
static enum ism_status show_constants(const struct ism_window *window, int fd, size_t local)
{
    const struct ism_image *image = &window->image;
    if (local == 0)
        ism_image_each_constant(copy_if_between_variables, (void *)window);
    for (size_t i = 1; i < image->n_segments; i++) {
        const size_t gap = image->segments[i - 1].end;
        for (size_t pe = 0; pe < window->n_local && image->segments[i].follows_constants; pe++)
            if (mmap(window->base + variables_offset(window, pe) + gap,
                     image->segments[i].start - gap, PROT_READ, MAP_SHARED | MAP_FIXED, fd,
                     (off_t)(variables_offset(window, 0) + gap)) == MAP_FAILED)
                return ism_system_error(errno, "cannot share the program's constants");
    }
    madvise(window->base, ism_window_size(window), MADV_DONTDUMP);
    return ISM_OK;
}

enum ism_status ism_window_fill(const struct ism_window *window, int fd, size_t local,
                                enum ism_globals_choice choice)
{
    const struct ism_image *image = &window->image;
    const enum ism_obstacle obstacle = ism_find_obstacle(image, choice);
    *header_of(window, local) = (struct part_header){obstacle, image->base};
    ism_copy_nonzero(relro_of(window, local), image->relro, 0, image->relro_size);
    const size_t offset = variables_offset(window, local);
    const enum ism_status status = show_constants(window, fd, local);
    return status != ISM_OK || obstacle != ISM_NO_OBSTACLE
               ? status
               : ism_globals_share(image, fd, offset, window->base + offset);
}

struct ism_window_part ism_window_part(const struct ism_window *window, size_t local)
{
    const struct part_header header = *header_of(window, local);
    return (struct ism_window_part){header.obstacle,
                                    header.obstacle == ISM_NO_OBSTACLE
                                        ? window->base + variables_offset(window, local)
                                        : header.base,
                                    relro_of(window, local)};
}
