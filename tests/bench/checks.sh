#!/usr/bin/env bash
# The benchmark notices wrong results, and gives no time for them.
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"

case_wrong_results() {
    local call cases request
    while read -r call cases; do
        read -ra cases <<<"$cases"
        run oshrun --bind-to none -n 2 -x "FAULTY_CALL=$call" "$FAULTY_BENCH" --seconds 0.001 \
            "${cases[@]}" barrier </dev/null
        expect_status 1
        for request in "${cases[@]}"; do expect err "^${request%:*}:[0-9]+ FAILED"; done
        expect_count 2 out .
        expect out '^barrier,'
    done <<'TABLE'
shmem_long_p p p_global malloc
shmem_ctx_long_p p_threads
shmem_long_g g
shmem_long_atomic_add add random_access:4K
shmem_long_atomic_fetch_add fetch_add
shmem_long_atomic_compare_swap compare_swap
shmem_putmem put:4K put_quiet:4K put_fresh:4K
shmem_getmem get:4K get_fresh:4K
shmem_double_put stencil
shmem_double_sum_reduce allreduce:4K allreduce_fresh:4K allreduce_cached:4K
shmem_double_fcollect allgather:4K allgather_fresh:4K allgather_cached:4K
shmem_double_alltoall alltoall:4K alltoall_fresh:4K alltoall_cached:4K
shmem_double_broadcast broadcast:4K broadcast_fresh:4K broadcast_cached:4K
TABLE
}

run_cases "$@"
