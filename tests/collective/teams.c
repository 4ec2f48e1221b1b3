/* Splitting, borrowing, and how many teams there can be. */
#include "collective/harness.h"

static void check_split(int start, int stride, int size)
{
    bool is_member = false;
    for (int rank = 0; rank < size; rank++)
        is_member |= start + rank * stride == job.pe;
    struct ism_team *team = split(world, start, stride, size);
    CHECK_EQUAL(team != NULL, is_member);
    if (team == NULL)
        return;
    check_members(team, start, stride, size);
    CHECK_EQUAL(ism_team_pe_of(team, -1), -1);
    CHECK_EQUAL(ism_team_pe_of(team, size), -1);
    int members = 0;
    for (int pe = -2; pe < job.n_pes + 2; pe++)
        members += ism_team_rank_of(team, pe) >= 0;
    CHECK_EQUAL(members, size);

    struct ism_team *nested = split(team, size - 1, -2, (size + 1) / 2);
    ism_team_destroy(team);
    if (nested != NULL)
        check_members(nested, start + (size - 1) * stride, -2 * stride, (size + 1) / 2);
    ism_team_destroy(nested);
}

static void case_triplets(void)
{
    for (int start = 0; start < job.n_pes; start++) {
        check_split(start, 0, 1);
        check_split(start, INT32_MAX / 2, 1);
        for (int stride = 1; stride <= 3; stride++) {
            check_split(start, stride, (job.n_pes - start + stride - 1) / stride);
            check_split(start, -stride, start / stride + 1);
        }
    }
}

static void case_grid(void)
{
    for (int range = 1; range <= job.n_pes + 1; range++) {
        struct ism_team *row;
        struct ism_team *column;
        CHECK_OK(ism_team_split_2d(world, "split_2d", range, &row, &column));
        const int x = job.pe % range;
        const int rest = job.n_pes - (job.pe - x);
        check_members(row, job.pe - x, 1, rest < range ? rest : range);
        check_members(column, x, range, (job.n_pes - x + range - 1) / range);
        ism_team_destroy(row);
        ism_team_destroy(column);
    }
}

static void case_host(void)
{
    struct ism_team *host = ism_team_of_host(world);
    struct ism_team *reversed = split(host, job.n_local - 1, -1, job.n_local);
    int rank = 0;
    for (int pe = 0; pe < job.n_pes; pe++) {
        const bool is_local = job.host_of[pe] == job.host_of[job.pe];
        CHECK_EQUAL(ism_team_rank_of(host, pe), is_local ? rank : -1);
        CHECK_EQUAL(ism_team_rank_of(reversed, pe), is_local ? job.n_local - 1 - rank : -1);
        if (is_local)
            CHECK_EQUAL(ism_team_pe_of(host, rank++), pe);
    }
    CHECK_EQUAL(ism_team_size(host), rank);
    CHECK_OK(ism_barrier(reversed, "barrier"));
}

/* PE 0 is in one team more than the others, so it alone reaches the limit. */
static void case_limit(void)
{
    static struct ism_team *teams[ISM_MAX_TEAMS];
    for (int round = 0; round < 2; round++) {
        teams[0] = split(world, 0, 1, 1);
        for (int i = 1; i < ISM_MAX_TEAMS; i++)
            teams[i] = split(world, 0, 1, job.n_pes);
        struct ism_team *extra[2];
        CHECK_EQUAL(ism_team_split(world, "split", 0, 1, job.n_pes, &extra[0]), ISM_ERR_LIMIT);
        CHECK(extra[0] == NULL);
        ism_team_destroy(teams[0]);
        CHECK_EQUAL(ism_team_split_2d(world, "split_2d", 1, &extra[0], &extra[1]), ISM_ERR_LIMIT);
        CHECK(extra[0] == NULL && extra[1] == NULL);
        teams[0] = split(world, 0, 1, job.n_pes);
        for (int i = 0; i < ISM_MAX_TEAMS; i++) {
            if (i % 16 == 0)
                check_members(teams[i], 0, 1, job.n_pes);
            ism_team_destroy(teams[i]);
        }
        CHECK_OK(ism_sync(world, "sync"));
    }
}

/* More teams than the sync area has slots for, and old ones again after some members dropped them.
 */
static void case_borrow(void)
{
    uint64_t random = 7;
    const int rounds = job.n_hosts == 1 ? 20000 : 1000;
    for (int round = 0; round < rounds; round++) {
        const int start = (int)random_below(&random, (size_t)(job.n_pes + 1) / 2);
        const int stride = 1 + (int)random_below(&random, 2);
        const int size = (job.n_pes - start + stride - 1) / stride;
        const uint64_t tag = round % 2 == 0 ? (uint64_t)round : random_below(&random, 6);
        if (job.pe < start || (job.pe - start) % stride != 0)
            continue;
        struct ism_team *team;
        CHECK_OK(ism_team_borrow(world, "borrow", start, stride, size, tag, &team));
        CHECK_EQUAL(team == world, size == job.n_pes && tag == 0);
        check_members(team, start, stride, size);
        ism_team_return(team);
    }
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {{"triplets", case_triplets},
                                             {"grid", case_grid},
                                             {"host", case_host},
                                             {"limit", case_limit},
                                             {"borrow", case_borrow}};
    return run_cases(argc, argv, cases, ISM_COUNT_OF(cases));
}
