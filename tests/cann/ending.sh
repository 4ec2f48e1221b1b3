#!/bin/bash
# The ways in which a CANN job ends early.
# shellcheck source=tests/cann/jobs.sh
source "$TEST_SOURCE_DIR/tests/cann/jobs.sh"

expect_statuses() {
    [[ ${statuses[*]} =~ ^$1$ ]] || fail "the statuses are ${statuses[*]}, expected $1"
    expect_no err 'check failed'
}

case_global_exit() {
    act 3 global_exit 7
    expect_statuses "7 7 7"
    act 3 global_exit 0
    expect_statuses "0 0 0"
}

case_no_finalize() {
    act 2 no_finalize
    expect_statuses "[1-9][0-9]* [0-9]+"
    expect err 'PE 1 exited .*without calling finalize'
}

case_mismatch() {
    act 2 finalize_against_barrier
    expect_statuses "1 [14]"
    expect_count 1 err 'mismatched.*aclshmem_barrier_all.*aclshmem_finalize'
}

case_crash_in_library() {
    ulimit -c 0
    act 1 crash_in_library
    expect_statuses 139
    expect err 'kernel test_kernel crashed in block 0: SIGSEGV at address 0x'
}

# PE 1's kernel waits for one that has failed, so its host never comes to the finalize.
case_stranded_peer() {
    act 2 stranded_peer
    expect_statuses "[1-9][0-9]* [1-9][0-9]*"
    expect err 'kernel test_kernel failed in block 0: aclshmem_int32_p'
    expect err 'aclshmem_finalize: a kernel has failed on this PE'
    expect err 'PE 1.* in aclshmem_barrier_all'
}

case_endless_kernel() {
    ISOMEM_STALL_SECONDS=0.2 ISOMEM_TIMEOUT_SECONDS=1 act 2 endless_kernel
    expect_statuses "[1-9][0-9]* [1-9][0-9]*"
    expect err 'in aclrtSynchronizeStream, waiting for the work on a stream'
    expect err ISOMEM_TIMEOUT_SECONDS
}

case_passed_flag() {
    ISOMEM_TIMEOUT_SECONDS=0.5 act 1 passed_flag
    expect_statuses "[1-9][0-9]*"
    expect err 'to be == 2 \(it is 3\), which has already passed that value.*ISOMEM_LAUNCH_BARRIER'
}

run_cases "$@"
