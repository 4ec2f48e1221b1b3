#!/usr/bin/env bash
# Waits that last too long.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

expect_report() {
    expect err 'PE 1\b.*outside the library'
    expect err 'PE 2\b.*in shmem_long_wait_until, waiting for a variable to be == 42 \(it is 0\)'
    expect err 'in shmem_barrier_all, waiting for PE [0-9]'
}

case_a_stall_is_reported_and_the_job_goes_on() {
    for layout in "${layouts[@]}"; do
        ISOMEM_PES_PER_HOST=$layout ISOMEM_STALL_SECONDS=1 launch 4 stand-still 1
        await grep -q 'to be == 42' err
        touch go
        finish
        expect_status 0
        expect_report
        expect_count 1 err 'to be == 42'
    done
}

case_a_time_out_ends_the_job() {
    for start in launch by_hand; do
        ISOMEM_TIMEOUT_SECONDS=1 "$start" 4 stand-still 1
        finish
        expect_all_failed
        expect_report
        expect err ISOMEM_TIMEOUT_SECONDS
    done
}

case_a_loop_of_gets_is_inside_the_library() {
    for layout in "${layouts[@]}"; do
        ISOMEM_PES_PER_HOST=$layout ISOMEM_TIMEOUT_SECONDS=1 run oshrun --bind-to none -n 2 "$victim" poll
        expect_failure
        expect err 'PE 1\b.* shmem_long_g'
        expect_no err 'outside the library'
    done
}

case_a_stopped_pe_is_named_and_not_declared_dead() {
    ISOMEM_STALL_SECONDS=1 launch 3 stand-still 1
    await test -e ready
    kill -STOP "$(<pid.1)"
    await grep -Eq 'PE 1\b.*(not answer|stopped)' err
    kill -CONT "$(<pid.1)"
    touch go
    finish
    expect_status 0
}

run_cases "$@"
