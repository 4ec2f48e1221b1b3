#include "device/trap.h"

#include <link.h>
#include <signal.h>
#include <ucontext.h>

#include "base/log.h"
#include "device/kernel.h"

static struct trap {
    int signal;
    const char *name;
    struct sigaction previous;
} traps[] = {{.signal = SIGSEGV, .name = "SIGSEGV"},
             {.signal = SIGBUS, .name = "SIGBUS"},
             {.signal = SIGFPE, .name = "SIGFPE"}};

static const struct trap *trap_of(int signal)
{
    size_t i = 0;
    while (i + 1 < ISM_COUNT_OF(traps) && traps[i].signal != signal)
        i++;
    return &traps[i];
}

const char *ism_trap_name(int signal)
{
    return trap_of(signal)->name;
}

static uintptr_t program_counter(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return (uintptr_t)context->uc_mcontext.pc;
#else
    (void)context;
    return 0; /* in no kernel's code */
#endif
}

/* One that runs only once, as the control channel's does, reports a crash and cannot mend it. */
static bool is_lasting_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
           ((unsigned)action->sa_flags & SA_RESETHAND) == 0;
}

static void pass_on(int signal, siginfo_t *info, void *context)
{
    const struct sigaction *previous = &trap_of(signal)->previous;
    const bool was_sent = info->si_code <= 0;
    if (previous->sa_handler == SIG_IGN && was_sent)
        return;
    if (!is_lasting_handler(previous)) {
        sigaction(signal, previous, NULL);
        if (was_sent)
            raise(signal); /* a real fault comes again by itself */
    } else if ((previous->sa_flags & SA_SIGINFO) != 0) {
        previous->sa_sigaction(signal, info, context);
    } else {
        previous->sa_handler(signal);
    }
}

static void handle(int signal, siginfo_t *info, void *context)
{
    struct ism_block *block = ism_running_block;
    if (block != NULL && info->si_code > 0 &&
        !(block->is_copier && is_lasting_handler(&trap_of(signal)->previous))) {
        const struct ism_code_range code = block->kernel->code;
        const bool guarded = block->guarded.call != NULL;
        const bool in_kernel = program_counter(context) - code.start < code.size;
        if (guarded || (in_kernel && !block->in_library)) {
            block->signal = signal;
            ism_block_fail(block, (struct ism_site){block->guarded.call, info->si_addr,
                                                    guarded ? block->guarded.peer : ISM_NO_PEER});
        }
        ism_log(ISM_LOG_FATAL,
                "kernel %s crashed in block %u: %s at address %p, inside a library that cannot be "
                "unwound; check the pointers that the kernel passes to it",
                block->kernel->name, block->index, ism_trap_name(signal), info->si_addr);
    }
    pass_on(signal, info, context);
}

static void install(void)
{
    /* SA_NODEFER: the jump out of the handler does not restore the signal mask. */
    const struct sigaction action = {.sa_sigaction = handle,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    for (size_t i = 0; i < ISM_COUNT_OF(traps); i++)
        sigaction(traps[i].signal, &action, &traps[i].previous);
}

/* On entry range->start is the address to look for. */
static int find_segment(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    struct ism_code_range *range = argument;
    for (unsigned i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        const uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && range->start - start < segment->p_memsz) {
            *range = (struct ism_code_range){start, segment->p_memsz};
            return 1;
        }
    }
    return 0;
}

struct ism_code_range ism_trap_arm(uintptr_t function)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
    struct ism_code_range range = {.start = function};
    dl_iterate_phdr(find_segment, &range);
    return range;
}
