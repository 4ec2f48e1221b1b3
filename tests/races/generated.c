/* Makes a small program from a seed. `model SEED` prints whether it races, by a graph of the
 * specification's rules that shares nothing with the checker, and then the program.
 * `run PROGRAM` runs that on three PEs.
 *
 * A program is one list of steps for all PEs, and so cannot deadlock. It grows only by steps that
 * leave it free of races. Then an odd seed takes one ordering step out again, so that the programs
 * lie close to the border. */
#include <shmem.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PES = 3,
    CELLS = 2,
    STEPS = 24,
    MOST_SIGNALS = 7 /* of one PE, that the checker tells apart */
};

enum step_kind {
    LOAD,
    STORE,
    GET,
    GET_NBI,
    PUT,
    ADD,
    PUT_SIGNAL, /* the target then waits for it, as for a flag */
    FLAG,
    FENCE,
    QUIET,
    PE_QUIET,
    SYNC,
    BARRIER,
    NOTHING
};

struct step {
    enum step_kind kind;
    int pe;
    int target;
    int context;
    int cell;
};

static struct step steps[STEPS];
static int n_steps;

/* A step's nodes in the graph. The signal of a put has its own two. */
enum {
    CALL,
    BEGIN,
    END,
    SIGNAL_BEGIN,
    SIGNAL_END,
    WAIT,
    NODES
};

static bool edges[STEPS * NODES][STEPS * NODES];

static int node(int step, int which)
{
    return step * NODES + which;
}

static bool is_access(const struct step *step)
{
    return step->kind <= PUT_SIGNAL;
}

static bool writes(const struct step *step)
{
    return step->kind == STORE || (step->kind >= PUT && step->kind <= PUT_SIGNAL);
}

static bool has_signal(const struct step *step)
{
    return step->kind == PUT_SIGNAL || step->kind == FLAG;
}

static bool is_fenced(const struct step *step)
{
    return step->kind >= PUT && step->kind <= FLAG;
}

static bool completes(const struct step *step, const struct step *earlier)
{
    if (step->kind == BARRIER)
        return earlier->context == 0;
    return step->pe == earlier->pe && step->context == earlier->context &&
           (step->kind == QUIET || (step->kind == PE_QUIET && step->target == earlier->target));
}

static void add_completion(int i)
{
    const struct step *step = &steps[i];
    bool has_fence = false;
    for (int j = i + 1; j < n_steps; j++) {
        const struct step *later = &steps[j];
        const bool is_same_queue = later->pe == step->pe && later->context == step->context;
        has_fence |= later->kind == FENCE && is_same_queue;
        if (completes(later, step))
            edges[node(i, SIGNAL_END)][node(j, CALL)] = true;
        if (has_fence && is_same_queue && later->target == step->target && is_fenced(step) &&
            is_fenced(later))
            edges[node(i, SIGNAL_END)][node(j, BEGIN)] = true;
    }
}

static void build_graph(void)
{
    int last[PES] = {-1, -1, -1};
    memset(edges, 0, sizeof edges);
    for (int i = 0; i < n_steps; i++) {
        const struct step *step = &steps[i];
        const bool outlasts = step->kind == GET_NBI || is_fenced(step);
        for (int which = CALL; which < SIGNAL_END; which++)
            edges[node(i, which)][node(i, which + 1)] = true;
        for (int pe = 0; pe < PES; pe++)
            if (pe == step->pe || step->kind == SYNC || step->kind == BARRIER) {
                if (last[pe] >= 0)
                    edges[last[pe]][node(i, CALL)] = true;
                last[pe] = node(i, outlasts ? CALL : END);
            }
        if (outlasts)
            add_completion(i);
        if (has_signal(step)) {
            edges[node(i, SIGNAL_END)][node(i, WAIT)] = true;
            if (last[step->target] >= 0)
                edges[last[step->target]][node(i, WAIT)] = true;
            last[step->target] = node(i, WAIT);
        }
    }
}

static bool races(void)
{
    build_graph();
    const int n_nodes = n_steps * NODES;
    for (int from = n_nodes - 1; from >= 0; from--) /* all edges lead forward */
        for (int via = from + 1; via < n_nodes; via++)
            for (int to = via + 1; to < n_nodes && edges[from][via]; to++)
                edges[from][to] |= edges[via][to];
    for (int i = 0; i < n_steps; i++)
        for (int j = i + 1; j < n_steps; j++) {
            const struct step *a = &steps[i];
            const struct step *b = &steps[j];
            if (is_access(a) && is_access(b) && a->target == b->target && a->cell == b->cell &&
                (writes(a) || writes(b)) && !(a->kind == ADD && b->kind == ADD) &&
                !edges[node(i, END)][node(j, BEGIN)])
                return true;
        }
    return false;
}

static int below(unsigned *seed, int limit)
{
    return rand_r(seed) % limit;
}

static void generate(unsigned seed)
{
    const bool is_weakened = seed % 2 != 0;
    int signals[PES] = {0};
    while (n_steps < STEPS) {
        struct step *step = &steps[n_steps++];
        step->kind = (enum step_kind)below(&seed, NOTHING);
        if (step->kind >= SYNC) /* they would order too much */
            step->kind = (enum step_kind)below(&seed, NOTHING);
        step->pe = below(&seed, 2) * below(&seed, PES);
        step->target =
            step->kind <= STORE ? step->pe : (1 + below(&seed, 2) * below(&seed, 3)) % PES;
        step->context = below(&seed, 4) == 0;
        step->cell = below(&seed, CELLS);
        if (races() || (step->kind == PUT_SIGNAL && ++signals[step->pe] > MOST_SIGNALS))
            n_steps--;
    }
    for (int attempt = 0; is_weakened && attempt < 4 && !races(); attempt++) {
        struct step *step = &steps[below(&seed, STEPS)];
        while (step->kind < PUT_SIGNAL && step < &steps[STEPS - 1])
            step++;
        step->kind = step->kind == BARRIER      ? SYNC
                     : step->kind == QUIET      ? FENCE
                     : step->kind == PUT_SIGNAL ? PUT
                                                : NOTHING;
    }
}

static long cells[CELLS];
static uint64_t flags[STEPS];

static void perform(int i, shmem_ctx_t context, long *buffer)
{
    const struct step *step = &steps[i];
    long *cell = &cells[step->cell];
    switch (step->kind) {
    case LOAD:
        *buffer = *cell;
        break;
    case STORE:
        *cell = i;
        break;
    case GET:
        shmem_ctx_long_get(context, buffer, cell, 1, step->target);
        break;
    case GET_NBI:
        shmem_ctx_long_get_nbi(context, buffer, cell, 1, step->target);
        break;
    case PUT:
        shmem_ctx_long_put_nbi(context, cell, buffer, 1, step->target);
        break;
    case ADD:
        shmem_ctx_long_atomic_add(context, cell, 1, step->target);
        break;
    case PUT_SIGNAL:
        shmem_ctx_long_put_signal(context, cell, buffer, 1, &flags[i], 1, SHMEM_SIGNAL_SET,
                                  step->target);
        break;
    case FLAG:
        shmem_ctx_uint64_atomic_set(context, &flags[i], 1, step->target);
        break;
    case FENCE:
        shmem_ctx_fence(context);
        break;
    case QUIET:
        shmem_ctx_quiet(context);
        break;
    case PE_QUIET:
        shmem_ctx_pe_quiet(context, &step->target, 1);
        break;
    default:
        break;
    }
}

static void run(void)
{
    static long buffers[STEPS];
    shmem_ctx_t contexts[2] = {SHMEM_CTX_DEFAULT};
    shmem_init();
    shmem_ctx_create(0, &contexts[1]);
    for (int i = 0; i < STEPS; i++) {
        if (steps[i].kind == BARRIER)
            shmem_barrier_all();
        else if (steps[i].kind == SYNC)
            shmem_sync_all();
        else if (steps[i].pe == shmem_my_pe())
            perform(i, contexts[steps[i].context], &buffers[i]);
        if (has_signal(&steps[i]) && steps[i].target == shmem_my_pe())
            shmem_uint64_wait_until(&flags[i], SHMEM_CMP_EQ, 1);
    }
    shmem_finalize();
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    if (strcmp(argv[1], "model") == 0) {
        generate((unsigned)strtoul(argv[2], NULL, 10));
        printf("%s ", races() ? "racy" : "clean");
        for (const struct step *step = steps; step < steps + STEPS; step++)
            printf("%c%d%d%d%d", 'a' + step->kind, step->pe, step->target, step->context,
                   step->cell);
        return puts("") < 0;
    }
    for (const char *text = argv[2]; n_steps < STEPS && strlen(text) >= 5; text += 5)
        steps[n_steps++] = (struct step){(enum step_kind)(text[0] - 'a'), text[1] - '0',
                                         text[2] - '0', text[3] - '0', text[4] - '0'};
    run();
    return EXIT_SUCCESS;
}
