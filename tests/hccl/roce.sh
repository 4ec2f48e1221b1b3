#!/usr/bin/env bash
# Channels over real verbs: the script runs itself again in the Soft-RoCE guest.
# shellcheck source=tests/cann/jobs.sh
source "$TEST_SOURCE_DIR/tests/cann/jobs.sh"
# shellcheck source=tests/network/guest.sh
source "$TEST_SOURCE_DIR/tests/network/guest.sh"

enter_guest "$@"

# over_the_wire PART: a rank on each device.
over_the_wire() {
    local rank
    echo "part $1"
    for rank in 0 1; do
        start_pe $rank env SHMEM_UID_SOCK_IFNAME=lo ISOMEM_LINKS=rxe$rank,rxe$rank \
            ISOMEM_REQUIRE_RDMA=1 timeout 200 "$TEST_BUILD_DIR/tests/hccl/hccl_rank" "$1" 2 $rank \
            "meeting-$1"
    done
    wait_for_pes
}

passes() {
    local part
    for part in "$@"; do
        over_the_wire "$part"
        expect_status 0
        expect_no err 'isomem:'
    done
}

# The part failed_starts is missing, since it names links of its own.
case_between_hosts() {
    ISOMEM_PES_PER_HOST=1 passes transfers registered read_only notifies modes links any_order \
        failed_batch equal_regions large_batch concurrent several streams ranges notifying batches \
        captured
}

case_on_one_host() { passes served read_only kernels exit_quiet chips lazy_buffer arguments; }

case_endings() {
    export ISOMEM_PES_PER_HOST=1
    for part in lost_rank lost_root; do
        over_the_wire $part
        expect_status 1
        expect err 'ending the job: PE 1 '
    done
    ISOMEM_TIMEOUT_SECONDS=10 over_the_wire stall
    expect_status 1
    expect err 'waiting for PE 1, for a record on notify 2'
}

run_cases "$@"
