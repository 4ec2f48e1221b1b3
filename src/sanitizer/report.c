#include "sanitizer/report.h"

#include <errno.h>
#include <fnmatch.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/numbers.h"
#include "base/settings.h"
#include "base/text.h"
#include "sanitizer/advice.h"
#include "sanitizer/job.h"
#include "sanitizer/pipes.h"
#include "sanitizer/site.h"

struct noted_allocation {
    struct ism_tracked_range range; /* first, for the comparison */
    const char *call;
    bool is_device_memory;
    struct ism_stack stack;
};

static void *allocations;
static _Atomic uint32_t allocations_lock;

void ism_note_allocation(const char *call, const void *start, size_t size, bool is_device_memory)
{
    struct noted_allocation *noted = malloc(sizeof *noted);
    if (noted == NULL) {
        ism_give_up("it is out of memory");
        return;
    }
    *noted = (struct noted_allocation){.range = {.start = (uintptr_t)start, .size = size},
                                       .call = call,
                                       .is_device_memory = is_device_memory};
    ism_stack_capture(&noted->stack);
    ism_word_lock(&allocations_lock);
    /* What overlaps it was left in the heap of a job that has stopped. */
    for (void **stale; (stale = tfind(noted, &allocations, ism_compare_ranges)) != NULL;) {
        void *entry = *stale;
        tdelete(entry, &allocations, ism_compare_ranges);
        free(entry);
    }
    if (tsearch(noted, &allocations, ism_compare_ranges) == NULL)
        free(noted);
    ism_word_unlock(&allocations_lock, 0);
}

/* Under the lock. */
static struct noted_allocation *allocation_at(const void *address)
{
    struct noted_allocation **found =
        tfind(&(struct ism_tracked_range){.start = (uintptr_t)address, .size = 1}, &allocations,
              ism_compare_ranges);
    return found != NULL ? *found : NULL;
}

size_t ism_note_free(const void *start)
{
    ism_word_lock(&allocations_lock);
    struct noted_allocation *noted = allocation_at(start);
    if (noted != NULL)
        tdelete(noted, &allocations, ism_compare_ranges);
    ism_word_unlock(&allocations_lock, 0);
    const size_t size = noted != NULL && noted->is_device_memory ? noted->range.size : 0;
    free(noted);
    return size;
}

/* A byte as this process has it. */
struct located_byte {
    const char *address;
    int pe;                                /* whose copy is meant; -1 for private memory */
    const struct ism_checked_job *checked; /* that numbers the PEs; NULL if none runs */
    struct ism_source_variable variable;   /* with no name unless it is one */
};

static struct located_byte locate(struct ism_spot spot)
{
    struct located_byte byte = {.address = (const char *)(uintptr_t)spot.offset, .pe = -1};
    for (const struct ism_checked_job *checked = ism_first_checked_job(); checked != NULL;
         checked = checked->next) {
        const struct ism_job *job = checked->job;
        if (job != NULL && byte.pe < 0)
            byte.checked = checked;
        for (int pe = 0; job != NULL && pe < job->n_pes; pe++)
            for (unsigned id = 0; id < ISM_REGION_COUNT; id++)
                if (ism_spot_at(checked, pe, ism_place_at(id, 0)).space == spot.space) {
                    byte.address = job->regions[id].base + spot.offset;
                    byte.pe = pe;
                }
    }
    if (!ism_variable_at(byte.address, &byte.variable))
        byte.variable.name[0] = '\0';
    char *suffix = strchr(byte.variable.name, '.'); /* of a function's static variable */
    if (suffix != NULL && suffix[strspn(suffix, ".0123456789")] == '\0')
        *suffix = '\0';
    return byte;
}

static void add_memory(struct ism_text *text, const struct located_byte *byte)
{
    struct noted_allocation noted = {.call = NULL};
    ism_word_lock(&allocations_lock);
    const struct noted_allocation *found = allocation_at(byte->address);
    if (found != NULL)
        noted = *found;
    ism_word_unlock(&allocations_lock, 0);
    size_t offset;
    if (byte->variable.name[0] != '\0') {
        ism_text_add(text, "offset %zu of the variable %s", byte->variable.offset,
                     byte->variable.name);
    } else if (ism_is_in_own_ub(byte->address, &offset)) {
        ism_text_add(text, "offset %zu of the UB", offset);
    } else if (noted.call != NULL) {
        const struct ism_source *source = ism_stack_caller(&noted.stack);
        ism_text_add(text, "offset %zu of the allocation by %s at %s",
                     (size_t)((uintptr_t)byte->address - noted.range.start), noted.call,
                     source != NULL ? source->text : "an unknown place");
    } else {
        ism_text_add(text, "%s memory at %p", byte->pe >= 0 ? "symmetric" : "private",
                     (const void *)byte->address);
    }
    if (byte->pe >= 0)
        ism_text_add(text, ", on PE %d", byte->pe);
}

static void add_actor(struct ism_text *text, const struct ism_checked_job *checked,
                      const struct ism_access *access)
{
    const struct ism_actor *actor = ism_actor_of(access->actor);
    const struct ism_job *job = checked != NULL ? checked->job : NULL;
    int pe = 0;
    while (job != NULL && pe < job->n_pes && checked->processes[pe] != actor->process)
        pe++;
    if (job != NULL && pe < job->n_pes)
        ism_text_add(text, "PE %d", pe);
    else
        ism_text_add(text, "process %d", actor->process);
    const struct ism_code_site *site = ism_site(access->site);
    if (actor->block < 0)
        ism_text_add(text, ", thread %u", actor->number);
    else if (site->kernel[0] != '\0')
        ism_text_add(text, ", block %d of kernel %s", actor->block, site->kernel);
    else
        ism_text_add(text, ", a stream");
    if ((access->flags & ISM_ACCESS_PIPED) != 0)
        ism_text_add(text, ", pipe %s", ism_pipe_name(access->lane));
}

static void add_access(struct ism_text *text, const struct ism_checked_job *checked,
                       const struct ism_access *access)
{
    const bool writes = (access->flags & ISM_ACCESS_WRITES) != 0;
    const char *call = ism_site(access->site)->call;
    ism_text_add(text, "\n  %s%s by ", (access->flags & ISM_ACCESS_ATOMIC) != 0 ? "atomic " : "",
                 writes ? "write" : "read");
    add_actor(text, checked, access);
    ism_text_add(text, ": %s at %s",
                 call[0] != '\0' ? call
                 : writes        ? "a store"
                                 : "a load",
                 ism_site_source(access->site)->text);
}

static bool matches(const char *pattern, const struct ism_source *source)
{
    char line[512];
    const char *slash = strrchr(source->file, '/');
    const char *file = slash != NULL ? slash + 1 : source->file;
    const char *named = strchr(pattern, '/') != NULL ? source->file : file;
    char anywhere[ISM_SETTING_TEXT_MAX + 2]; /* a relative path matches the end of the file's */
    snprintf(anywhere, sizeof anywhere, "%s%s", named != file ? "*" : "", pattern);
    snprintf(line, sizeof line, "%s:%u", named, source->line);
    if (fnmatch(anywhere, named, 0) == 0 || fnmatch(anywhere, line, 0) == 0)
        return true;
    snprintf(line, sizeof line, "%.*s", (int)strcspn(source->function, "("), source->function);
    return fnmatch(pattern, line, 0) == 0;
}

static bool is_ignored(const struct ism_source *one, const struct ism_source *other,
                       const char *variable)
{
    char patterns[ISM_SETTING_TEXT_MAX];
    const char *setting = getenv("ISOMEM_IGNORE_RACES"); /* a job has checked its length */
    snprintf(patterns, sizeof patterns, "%s", setting != NULL ? setting : "");
    char *rest;
    for (const char *pattern = strtok_r(patterns, ",; \t\n", &rest); pattern != NULL;
         pattern = strtok_r(NULL, ",; \t\n", &rest))
        if (matches(pattern, one) || matches(pattern, other) || fnmatch(pattern, variable, 0) == 0)
            return true;
    return false;
}

/* Without debugging information, the code's address stands in for its line. */
static uint64_t line_digest(uint32_t site)
{
    const struct ism_source *source = ism_site_source(site);
    return source->line == 0 ? ism_site(site)->digest
                             : ism_digest_bytes(source->line, source->file, strlen(source->file));
}

static bool is_first_pair(uint64_t kind, uint64_t one, uint64_t other)
{
    return ism_is_first(ism_digest(ism_digest(kind, ism_min(one, other)), ism_max(one, other)));
}

void ism_report_race(const struct ism_actor *actor, struct ism_spot spot,
                     const struct ism_access *earlier, const struct ism_access *later)
{
    if (!is_first_pair(0, ism_site(earlier->site)->digest, ism_site(later->site)->digest))
        return;
    const int saved_errno = errno;
    spot.offset +=
        (uint64_t)__builtin_ctz(earlier->bytes & later->bytes) - spot.offset % ISM_SHADOW_WORD;
    const struct located_byte byte = locate(spot);
    if (!is_ignored(ism_site_source(earlier->site), ism_site_source(later->site),
                    byte.variable.name) &&
        is_first_pair(1, line_digest(earlier->site), line_digest(later->site))) {
        char buffer[2048];
        struct ism_text text = ism_text_over(buffer, sizeof buffer);
        add_memory(&text, &byte);
        add_access(&text, byte.checked, earlier);
        add_access(&text, byte.checked, later);
        ism_text_add(&text, "\n  fix: ");
        ism_add_advice(&text, actor, earlier, later, byte.checked == NULL || byte.checked->is_cann);
        ism_arena->races++;
        ism_log_notice("data race at %s", buffer);
    }
    errno = saved_errno;
}
