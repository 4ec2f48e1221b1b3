/* The limits come from bench/compare.sh; docs/collectives.md explains the algorithms. */
#include "collective/algorithm.h"

#include "base/numbers.h"
#include "collective/roster.h"

#define LEAST_LANE (64 * ISM_KIB)

/* Where a team's members are. */
enum layout {
    PAIR = 1 << 0,      /* two on one host */
    FEW = 1 << 1,       /* up to ISM_FLAT_MEMBERS on one host */
    MANY = 1 << 2,      /* more, or one alone */
    FAR_PAIR = 1 << 3,  /* two on two hosts */
    SPREAD = 1 << 4,    /* more, and one on each host */
    CLUSTERED = 1 << 5, /* several hosts, some with several members */
    NO_CUBE = 1 << 6,   /* besides: the number of hosts is no power of two */
    CHIPLETS = 1 << 7,  /* besides PAIR: the two may share no cache, which makes writes dear */
    ONE_HOST = PAIR | FEW | MANY,
    HOSTS = FAR_PAIR | SPREAD | CLUSTERED
};

/* What a rule limits, for S bytes per member, N members and H hosts. */
enum measure {
    ANY,
    PART,       /* S */
    ALL_PARTS,  /* N S */
    ALL_PAIRS,  /* N N S */
    PER_HOST,   /* S / H */
    CACHE_SHARE /* S, in percent of a core's own cache. Members may see different caches */
};

/* The first rule that fits decides; without one, the algorithm is the direct one. */
static const struct rule {
    unsigned layouts;
    enum measure measure;
    size_t most;
    enum ism_algorithm algorithm;
} *const rules[ISM_KIND_COUNT] = {
    [ISM_KIND_BROADCAST] =
        (const struct rule[]){{FAR_PAIR, PART, 64 * ISM_KIB, ISM_ALGORITHM_IN_SYNC},
                              {PAIR, PART, 128 * ISM_KIB, ISM_ALGORITHM_IN_SYNC},
                              {FEW | HOSTS, PART, 8 * ISM_KIB, ISM_ALGORITHM_IN_SYNC},
                              {PAIR, CACHE_SHARE, 50, ISM_ALGORITHM_PUSHED},
                              {0}},
    [ISM_KIND_ALLGATHER] =
        (const struct rule[]){{PAIR | FEW, PART, 32 * ISM_KIB, ISM_ALGORITHM_IN_SYNC},
                              {CHIPLETS, PART, 64 * ISM_KIB, ISM_ALGORITHM_IN_SYNC},
                              {FAR_PAIR | SPREAD, ALL_PARTS, 128 * ISM_KIB, ISM_ALGORITHM_IN_SYNC},
                              {CLUSTERED, ALL_PARTS, 8 * ISM_KIB, ISM_ALGORITHM_IN_SYNC},
                              {ONE_HOST, CACHE_SHARE, 200, ISM_ALGORITHM_IN_PIECES},
                              {0}},
    [ISM_KIND_ALLTOALL] =
        (const struct rule[]){{PAIR, PART, 32 * ISM_KIB, ISM_ALGORITHM_IN_SYNC},
                              {CHIPLETS | FAR_PAIR, PART, 64 * ISM_KIB, ISM_ALGORITHM_IN_SYNC},
                              {FEW | HOSTS, ALL_PAIRS, 8 * ISM_KIB, ISM_ALGORITHM_IN_SYNC},
                              {CLUSTERED, PART, 2 * ISM_KIB, ISM_ALGORITHM_BY_HOST},
                              {0}},
    [ISM_KIND_ALLREDUCE] =
        (const struct rule[]){{PAIR, PART, 16 * ISM_KIB, ISM_ALGORITHM_IN_SYNC},
                              {FEW, ALL_PARTS, 16 * ISM_KIB, ISM_ALGORITHM_IN_SYNC},
                              {FAR_PAIR, PART, 128 * ISM_KIB, ISM_ALGORITHM_IN_SYNC},
                              {HOSTS, PART, 32 * ISM_KIB, ISM_ALGORITHM_IN_SYNC},
                              {HOSTS, PART, 32 * ISM_KIB, ISM_ALGORITHM_DOUBLING},
                              {HOSTS, PER_HOST, 32 * ISM_KIB - 1, ISM_ALGORITHM_HALVING},
                              /* Folding hosts into a cube moves the whole vector twice more. */
                              {NO_CUBE, ANY, 0, ISM_ALGORITHM_RING},
                              {HOSTS, ANY, 0, ISM_ALGORITHM_HALVING},
                              {PAIR, PART, 256 * ISM_KIB, ISM_ALGORITHM_STAGED},
                              {CHIPLETS, PART, 2 * ISM_MIB, ISM_ALGORITHM_STAGED},
                              {0}},
};

static unsigned layout_of(const struct ism_team *team)
{
    const int size = team->triplet.size;
    if (team->n_hosts == 1 && size == 2)
        return team->world->has_chiplets ? PAIR | CHIPLETS : PAIR;
    if (team->n_hosts == 1)
        return team->shape == ISM_SHAPE_FLAT ? FEW : MANY;
    const unsigned cube = (team->n_hosts & (team->n_hosts - 1)) != 0 ? NO_CUBE : 0;
    return cube | (size == 2 ? FAR_PAIR : team->n_hosts == size ? SPREAD : CLUSTERED);
}

static bool is_within(const struct rule *rule, const struct ism_team *team, size_t size)
{
    const size_t members = (size_t)team->triplet.size;
    switch (rule->measure) {
    case PART:
        return size <= rule->most;
    case ALL_PARTS:
        return ism_bytes(members, size) <= rule->most;
    case ALL_PAIRS:
        return ism_bytes(members * members, size) <= rule->most;
    case PER_HOST:
        return size / (size_t)team->n_hosts <= rule->most;
    case CACHE_SHARE:
        return size <= team->world->core_cache / 100 * rule->most;
    case ANY:
        break;
    }
    return true;
}

static bool fits_sync(const struct ism_team *team, enum ism_kind kind, size_t size)
{
    const size_t members = (size_t)team->triplet.size;
    const size_t part = kind == ISM_KIND_ALLTOALL && members > 2 ? members * size : size;
    const bool gathers = kind == ISM_KIND_ALLGATHER || kind == ISM_KIND_ALLTOALL;
    return team->n_hosts == team->triplet.size ||
           ism_sync_carries(team, part, gathers ? members * part : part);
}

enum ism_algorithm ism_choose_algorithm(const struct ism_team *team, enum ism_kind kind,
                                        size_t size)
{
    const unsigned layout = layout_of(team);
    for (const struct rule *rule = rules[kind]; rule->layouts != 0; rule++) {
        if ((rule->layouts & layout) != 0 && is_within(rule, team, size) &&
            (rule->algorithm != ISM_ALGORITHM_IN_SYNC || fits_sync(team, kind, size)))
            return rule->algorithm;
    }
    return ISM_ALGORITHM_DIRECT;
}

int ism_choose_lanes(const struct ism_team *team, size_t size)
{
    return (int)ism_max(1, ism_min(size / LEAST_LANE, (size_t)team->roster->fewest));
}
