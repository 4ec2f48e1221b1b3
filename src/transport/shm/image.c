#include "transport/shm/image.h"

#include <link.h>
#include <string.h>

#include "base/machine.h"
#include "base/numbers.h"

typedef ElfW(Phdr) program_header;

struct executable {
    uintptr_t bias;
    const program_header *first;
    const program_header *end;
};

static int take_first_object(struct dl_phdr_info *object, size_t size, void *result)
{
    (void)size;
    *(struct executable *)result = (struct executable){object->dlpi_addr, object->dlpi_phdr,
                                                       object->dlpi_phdr + object->dlpi_phnum};
    return 1;
}

static struct executable find_executable(void)
{
    struct executable executable = {0};
    dl_iterate_phdr(take_first_object, &executable);
    return executable;
}

/* The loader protects RELRO up to its last whole page. */
static uintptr_t skip_relro(const struct executable *executable, uintptr_t start, uintptr_t end)
{
    const uintptr_t page_mask = ~(ism_page_size() - 1);
    for (const program_header *header = executable->first; header < executable->end; header++) {
        const uintptr_t relro = executable->bias + header->p_vaddr;
        if (header->p_type == PT_GNU_RELRO && relro >= start && relro < end)
            return (relro + header->p_memsz) & page_mask;
    }
    return start;
}

static void add_segment(struct ism_image *image, const struct executable *executable,
                        const program_header *header)
{
    const program_header *before = header - (header > executable->first);
    const bool after_constants =
        image->n_segments != 0 && before->p_type == PT_LOAD && (before->p_flags & PF_W) == 0;
    const size_t page = ism_page_size();
    const uintptr_t address = executable->bias + header->p_vaddr;
    const uintptr_t end = ism_round_up(address + header->p_memsz, page);
    const uintptr_t start = skip_relro(executable, address & ~(page - 1), end);
    if (start >= end || image->n_segments == ISM_MAX_DATA_SEGMENTS)
        return;
    if (image->n_segments == 0)
        image->base = (char *)start;
    const uintptr_t base = (uintptr_t)image->base;
    const uintptr_t file_end = ism_max(start, ism_round_up(address + header->p_filesz, page));
    image->segments[image->n_segments++] =
        (struct ism_data_segment){start - base, file_end - base, end - base, after_constants};
    image->size = end - base;
}

static void add_relro(struct ism_image *image, uintptr_t address, size_t size)
{
    const size_t page = ism_page_size();
    image->relro = (char *)(address & ~(page - 1));
    image->relro_size = ism_round_up(address + size, page) - (uintptr_t)image->relro;
}

void ism_image_find(struct ism_image *image)
{
    const struct executable executable = find_executable();
    memset(image, 0, sizeof *image);
    image->holds_libc = true;
    for (const program_header *header = executable.first; header < executable.end; header++) {
        if (header->p_type == PT_LOAD) {
            image->identity = ism_digest(image->identity, header->p_memsz);
            if ((header->p_flags & PF_W) != 0)
                add_segment(image, &executable, header);
        } else if (header->p_type == PT_GNU_RELRO) {
            add_relro(image, executable.bias + header->p_vaddr, header->p_memsz);
        } else if (header->p_type == PT_INTERP) {
            image->holds_libc = false;
        } else if (header->p_type == PT_NOTE) { /* the build id is among the notes */
            image->identity =
                ism_digest_bytes(image->identity, (const void *)(executable.bias + header->p_vaddr),
                                 header->p_memsz);
        }
    }
    static char own_variable;
    image->holds_isomem = (uintptr_t)&own_variable - (uintptr_t)image->base < image->size;
}

void ism_image_each_constant(void (*visit)(const char *start, size_t size, void *context),
                             void *context)
{
    const struct executable executable = find_executable();
    const size_t page = ism_page_size();
    for (const program_header *header = executable.first; header < executable.end; header++) {
        const uintptr_t address = executable.bias + header->p_vaddr;
        const uintptr_t start = address & ~(page - 1);
        if (header->p_type == PT_LOAD && (header->p_flags & (PF_R | PF_W)) == PF_R)
            visit((const char *)start, ism_round_up(address + header->p_memsz, page) - start,
                  context);
    }
}

bool ism_image_is_constant(const void *address, size_t size)
{
    const struct executable executable = find_executable();
    for (const program_header *header = executable.first; header < executable.end; header++) {
        const size_t offset = (uintptr_t)address - (executable.bias + header->p_vaddr);
        if (header->p_type == PT_LOAD && (header->p_flags & PF_W) == 0 &&
            offset < header->p_memsz && size <= header->p_memsz - offset)
            return true;
    }
    return false;
}
