#!/usr/bin/env bash
# Parts of the suite on two hosts that are more than simulated: namespaces, and Soft-RoCE devices.
# shellcheck source=tests/network/common.sh
source "$TEST_SOURCE_DIR/tests/network/common.sh"
# shellcheck source=tests/support/netns.sh
source "$TEST_SOURCE_DIR/tests/support/netns.sh"

suite=$TEST_BUILD_DIR/tests/openshmem/openshmem_suite

# ISOMEM_PES_PER_HOST only tells the suite which layout to expect.
case_namespaces() {
    local pe hosts=(a a b) pids=()
    export ISOMEM_PES_PER_HOST=2
    add_hosts a b
    connect_hosts cable a 10.1.0.1/24 b 10.1.0.2/24
    for pe in 0 1 2; do
        ISOMEM_PE=$pe ISOMEM_NPES=3 SHMEM_UID_SESSION_ID=10.1.0.1:7000 on_host "${hosts[pe]}" \
            "$suite" rma atomics waits collectives teams memory >>out 2>>err &
        pids+=($!)
    done
    for pe in 0 1 2; do wait "${pids[pe]}" || fail "PE $pe failed"; done
    (($(on_host b cat /sys/class/net/cable/statistics/rx_packets) > 1000)) || fail "no traffic"
}

case_roce() {
    command -v qemu-system-x86_64 >/dev/null || skip "the Soft-RoCE guest needs QEMU"
    # shellcheck disable=SC2016 # for the guest's shell
    run "$TEST_SOURCE_DIR/tests/network/softroce-vm.sh" \
        env ISOMEM_LINKS=rxe0 ISOMEM_REQUIRE_RDMA=1 ISOMEM_PES_PER_HOST=1 \
        sh -ec 'oshrun -n 2 "$0" rma atomics waits collectives reductions memory
                oshrun -n 2 "${0%suite}statics" guard
                oshrun -n 2 "${0%suite}constants"' "$suite"
    expect_status 0
}

run_cases "$@"
