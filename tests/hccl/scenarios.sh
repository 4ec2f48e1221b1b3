#!/bin/bash
# Starts the ranks of the HCCL tests and of the sample by hand.
# shellcheck source=tests/cann/jobs.sh
source "$TEST_SOURCE_DIR/tests/cann/jobs.sh"
# shellcheck source=tests/support/netns.sh
source "$TEST_SOURCE_DIR/tests/support/netns.sh"

rank_program=$TEST_BUILD_DIR/tests/hccl/hccl_rank

# run_part PART RANKS
run_part() {
    local rank
    for ((rank = 0; rank < $2; rank++)); do
        start_pe "$rank" timeout 100 "$rank_program" "$1" "$2" "$rank" "meeting-$1"
    done
    wait_for_pes
}

case_part() {
    run_part "$TEST_PART" "$TEST_RANKS"
    expect_status 0
    expect_no err 'isomem:'
}

case_stall() {
    ISOMEM_TIMEOUT_SECONDS=3 run_part stall 2
    expect_status 1
    expect err 'in HcommChannelNotifyWaitOnThread, waiting for PE 1, for a record on notify 2'
}

case_lost_rank() {
    for part in lost_rank lost_root; do
        run_part $part 2
        expect_status 1
        expect err 'ending the job: PE 1 '
    done
}

case_sample() {
    local script=$TEST_SOURCE_DIR/examples/hccl/run.sh
    HCCL_BUFFSIZE=1 run "$script" 5 200000
    expect_status 0
    expect_count 5 out '^\[SUCCESS\] rank [0-4] gathered 200000 elements from each of 5 ranks$'
    expect_no err .
    run "$script" 1
    expect_status 0
    expect_count 1 out SUCCESS
    ISOMEM_HCCL_CHIP=A2 run "$script"
    expect_failure
    expect err 'AICPU_TS.*ISOMEM_HCCL_CHIP=A2; use CPU_TS with HCCS'
    run hccl_allgather 2 2 root-info
    expect_failure
    expect err "RANK is '2'; give a number from 0 to 1"
    ISOMEM_TRACE=trace run "$script" 2 1000
    expect_status 0
    expect trace HcommWriteOnThread
    expect trace.csv ',8000,'
}

# on_both COMMAND ARGUMENT... runs rank 0 on host a and rank 1 on host b; RANK stands for the rank.
on_both() {
    local rank hosts=(a b)
    for rank in 0 1; do
        start_pe $rank on_host "${hosts[rank]}" env SHMEM_UID_SOCK_IFNAME=eth0 \
            ISOMEM_LINKS=eth0,eth1 HCCL_BUFFSIZE=1 timeout 100 "${@/#RANK/$rank}"
    done
    wait_for_pes
    expect_status 0
}

case_namespaces() {
    need_ucx
    add_hosts a b
    connect_hosts eth0 a 10.1.0.1/24 b 10.1.0.2/24
    connect_hosts eth1 a 10.2.0.1/24 b 10.2.0.2/24
    on_both "$rank_program" links 2 RANK meeting-links
    expect out '^rank 0 link 0 to 0a010002$'
    expect out '^rank 1 link 1 to 0a020001$'
    (($(on_host a cat /sys/class/net/eth1/statistics/tx_bytes) > 2 << 20)) ||
        fail "the channel on link 1 did not use eth1"
    on_both "$rank_program" registered 2 RANK meeting-registered
    on_both "$rank_program" collectives 2 RANK meeting-collectives
    on_both hccl_allgather 2 RANK root-info 300000
    expect_count 2 out '^\[SUCCESS\]'
    expect_no err .
}

case_headers() {
    local header flags headers=$TEST_SOURCE_DIR/include/aclshmem
    read -ra flags < <(PKG_CONFIG_PATH=$TEST_BUILD_DIR/lib/pkgconfig pkg-config --cflags aclshmem)
    flags+=(-Wall -Wextra -Wconversion -Wpedantic -Wshadow -Werror)
    for header in $(cd "$headers" && echo hccl/*.h hcomm/*.h hcomm_*.h); do
        echo "#include <$header>" >alone.h
        "$TEST_CC" -x c -std=c11 "${flags[@]}" -fsyntax-only alone.h || fail "$header is not C"
    done

    # From C++, beside shmem.h, every declared call links to the shared library.
    {
        printf '#include <%s>\n' shmem.h hccl/hccl.h hcomm/hcomm_primitives.h
        echo 'int main() { int missing = 0;'
        grep -Eho '^(HcclResult|int32_t) H[A-Za-z]+' "$headers"/hccl/*.h "$headers"/hcomm_*.h |
            sed -E 's/.* (.*)/{ auto volatile call = \&\1; missing += !call; }/'
        echo 'HcclChannelDesc desc; HcclChannelDescInit(&desc, 1);'
        echo 'return missing + (desc.roceAttr.tc != 0xff); }'
    } >calls.cpp
    expect calls.cpp HcommReadNbiOnThread
    "$TEST_CXX" -std=c++11 "${flags[@]}" calls.cpp -L"$TEST_BUILD_DIR/lib" -lisomem \
        -Wl,-rpath,"$TEST_BUILD_DIR/lib" -o calls
    run ./calls
    expect_status 0
}

run_cases "$@"
