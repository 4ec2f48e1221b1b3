/* Sites: the places in the program that make accesses. Every PE can read them, by number. */
#ifndef ISM_SANITIZER_SITE_H
#define ISM_SANITIZER_SITE_H

#include "base/source.h"
#include "sanitizer/arena.h"

enum {
    ISM_SITE_FRAMES = 8
};

enum ism_engine_kind {
    ISM_ENGINE_ANY,
    ISM_ENGINE_MTE,
    ISM_ENGINE_SDMA,
    ISM_ENGINE_ROCE,
    ISM_ENGINE_UDMA,
    ISM_ENGINE_DATA_COPY, /* MTE too, but every barrier of blocks completes it */
    ISM_ENGINE_COUNT
};

enum ism_datatype {
    ISM_DATATYPE_ANY,
    ISM_DATATYPE_SIGNED,
    ISM_DATATYPE_UNSIGNED,
    ISM_DATATYPE_REAL
};

struct ism_code_site {
    uint64_t digest; /* the same in every process */
    char call[56];   /* "" for a load or store */
    char kernel[56]; /* "" outside one */
    /* What the call's name says. */
    bool is_nonblocking;
    bool only_observes;
    bool moves_one_element;
    enum ism_engine_kind engine;
    enum ism_datatype datatype;
    /* The innermost may lie in a header's inline function; then one of its callers is the line. */
    struct {
        ism_ref path;
        uint32_t offset;
    } frames[ISM_SITE_FRAMES];
};

enum ism_engine_kind ism_engine_named(const char *call);

/* All but the last are for a thread inside the checker. Site 0 is unknown. */
uint32_t ism_site_of_code(uintptr_t return_address, const char *call);
uint32_t ism_site_of_call(const char *call); /* the program's call that this thread is in */
const struct ism_code_site *ism_site(uint32_t site);
const struct ism_source *ism_site_source(uint32_t number);
void ism_site_cache_drop(void);

/* The loaded file that holds some code. The executable's name is "". */
struct ism_module {
    const char *name; /* NULL if there is none */
    uintptr_t bias;
    uintptr_t start;
    uintptr_t end;
};

struct ism_module ism_module_at(uintptr_t address);

/* Whether that code is libisomem's, UCX's or ours. Their locks order nothing for the program. */
bool ism_is_library_code(uintptr_t address);

/* Looks for those libraries again. One thread at a time. */
void ism_find_library_code(void);

#endif
