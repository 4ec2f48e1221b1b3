#!/usr/bin/env bash
# Programs that close streams, run threads, handle signals or fork.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

victim=$TEST_BUILD_DIR/tests/faults/faults_habits

case_closed_streams_stay_dead() {
    for layout in "${layouts[@]}"; do
        ISOMEM_PES_PER_HOST=$layout run oshrun -n 2 "$victim" close-streams
        expect_status 0
    done
}

case_thread_writes_a_global_during_init() {
    for globals in auto shared; do
        ISOMEM_GLOBALS=$globals run oshrun --bind-to none -n 2 "$victim" write-during-init
        expect_status 0
    done
}

case_restored_handler_still_kills() {
    by_hand 2 restore-handler
    finish
    expect_all_failed
    expect err 'PE 0: .*PE 1.*SIGTERM'
}

case_fault_passed_on_still_kills() {
    ulimit -c 0
    need_plain_build
    by_hand 2 chain-handler
    finish
    expect_all_failed
    expect err 'PE 0: .*PE 1.*SIGSEGV'
}

case_handler_that_interrupts_the_network_does_not_hang() {
    ((${#layouts[@]} > 1)) || skip "built without UCX"
    export ISOMEM_PES_PER_HOST=1
    run oshrun -n 2 "$victim" exit-in-handler
    expect_status 1
    expect err 'PE 1: warning: exit: another call holds the network'
    expect err 'PE 1 exited with status 0 without calling finalize'
    ISOMEM_TIMEOUT_SECONDS=4 run oshrun -n 2 "$victim" finalize-in-handler
    expect_status 1
    expect err "PE 1: .*the network's lock"
}

case_fork() {
    run oshrun -n 2 "$victim" fork
    expect_status 0
}

case_fork_is_refused_when_static() {
    need_plain_build
    run oshcc -static -I"$TEST_SOURCE_DIR/tests" -o static "$TEST_SOURCE_DIR/tests/faults/habits.c"
    expect_status 0
    ISOMEM_GLOBALS=shared run oshrun --bind-to none -n 2 ./static write-during-init
    expect_status 0
    run oshrun -n 2 ./static fork
    expect_status 1
    expect err 'fork: .*-static.*posix_spawn'
    ISOMEM_GLOBALS=private run oshrun -n 2 ./static fork
    expect_status 0
}

case_pe_stopped_in_init_is_reported() {
    for pe in 0 1; do
        STOP_PE=$pe ISOMEM_TIMEOUT_SECONDS=3 run oshrun -n 2 "$victim" none
        expect_failure
        expect err "PEs? .*$pe.*: no answer"
    done
}

run_cases "$@"
