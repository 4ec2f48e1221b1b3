#!/bin/bash
# rdma_demo and the other samples, as a user starts them.
# shellcheck source=tests/cann/jobs.sh
source "$TEST_SOURCE_DIR/tests/cann/jobs.sh"
# shellcheck source=tests/support/netns.sh
source "$TEST_SOURCE_DIR/tests/support/netns.sh"

samples=$TEST_SOURCE_DIR/examples/cann

# by_hand N PORT [PROGRAM_OF_PE_1]: PE 0 comes last.
by_hand() {
    local pe program
    : >out
    : >err
    for ((pe = $1 - 1; pe >= 0; pe--)); do
        program=rdma_demo
        ((pe != 1)) || program=${3:-rdma_demo}
        ((pe != 0)) || sleep 0.1
        start_pe "$pe" "$program" "$1" "$pe" "tcp://127.0.0.1:$2" 8 0 1000
    done
    wait_for_pes
}

expect_success() {
    local pe
    expect_status 0
    for ((pe = 0; pe < $1; pe++)); do
        expect_count 1 out "^\[SUCCESS\] demo run success in relative pe $pe$"
    done
    expect_no err .
}

expect_gathered() {
    expect_success "$1"
    expect_count "$1" out '^check transport result success, relative pe=[0-9]+$'
}

case_by_hand() {
    local port n_pes
    port=$(free_port)
    for n_pes in 2 2 3 3; do
        by_hand "$n_pes" "$port"
        expect_gathered "$n_pes"
    done
}

case_forty() {
    local port
    port=$(free_port)
    for _ in 1 2; do
        by_hand 40 "$port"
        expect_gathered 40
    done
}

case_namespaces() {
    need_ucx
    add_hosts a b
    connect_hosts eth0 a 10.1.0.1/24 b 10.1.0.2/24
    start_pe 2 on_host b rdma_demo 3 2 tcp://10.1.0.1:8899 2 1 0
    start_pe 1 on_host b rdma_demo 3 1 tcp://10.1.0.1:8899 2 1 0
    start_pe 0 on_host a rdma_demo 3 0 tcp://10.1.0.1:8899 1 0 0
    wait_for_pes
    expect_gathered 3
    expect_count 3 out '^PE .: data path: TCP on eth0, because no RDMA device was found$'
}

case_corruption() {
    by_hand 3 "$(free_port)" "$programs/cann_corrupt_demo"
    [[ ${statuses[*]} == "255 255 255" ]] || fail "the statuses are ${statuses[*]}"
    expect_count 3 out '^12 != 11$'
    expect_count 3 out '^\[ERROR\] demo run failed in relative pe [012]$'
    expect_no out 'SUCCESS|result success'
}

refuses() {
    run "${@:2}"
    expect_failure
    expect err "$1"
    expect err '^Usage: '
}

case_usage() {
    local address=tcp://127.0.0.1:8899
    refuses 'n_pes pe_id ipport g_npus f_pe f_npu' rdma_demo
    refuses Usage rdma_demo 2 0 $address 2 0 0 extra
    refuses "n_pes is '2x'" rdma_demo 2x 0 $address 2 0 0
    refuses "n_pes is '0'" rdma_demo 0 0 $address 2 0 0
    refuses "pe_id is '2'; give a number from 0 to 1" rdma_demo 2 2 $address 2 0 0
    refuses "ipport is '8899'" rdma_demo 2 0 8899 2 0 0
    refuses "g_npus is '0'" rdma_demo 2 0 $address 0 0 0
    refuses "f_npu is '-1'" rdma_demo 2 0 $address 2 0 -1
    refuses "test_type is 'fast'" rdma_perftest_demo 2 0 $address 2 0 0 fast 64
    refuses "bytes is '0'" rdma_perftest_demo 2 0 $address 2 0 0 postsend_cost 0
    refuses 'Unknown option -n\.' "$samples/rdma_demo/run.sh" -n 2
    refuses '-pes needs a value' "$samples/rdma_demo/run.sh" -pes
    refuses "-pes is '0'" "$samples/rdma_demo/run.sh" -pes 0
}

sample() { run "$samples/$1/run.sh" -ipport "tcp://127.0.0.1:$(free_port)" "${@:2}"; }

case_script() {
    sample rdma_demo -pes 4
    expect_gathered 4

    # In a copy of the project it finds build/bin, and passes on a failure.
    mkdir -p copy/examples/cann copy/build/bin
    cp -r "$samples"/{common,rdma_demo} copy/examples/cann
    PATH=/usr/bin:/bin run copy/examples/cann/rdma_demo/run.sh
    expect_status 1
    expect err 'run make'
    # shellcheck disable=SC2016 # the stand-in expands these itself
    printf '%s\n' '#!/bin/sh' 'echo "$* $SHMEM_UID_SESSION_ID"; exit $(($2 * 5))' >copy/build/bin/rdma_demo
    chmod +x copy/build/bin/rdma_demo
    PATH=/usr/bin:/bin run copy/examples/cann/rdma_demo/run.sh -pes 3
    expect_status 5
    expect out '^3 2 tcp://127.0.0.1:8899 3 0 0 127.0.0.1:8899$'
}

case_paths() {
    if ((!TEST_HAS_UCX)); then
        sample rdma_demo
        expect_count 2 out '^PE .: data path: shared memory, because UCX is not built in$'
        return
    fi
    ISOMEM_LINKS=lo sample rdma_demo
    expect_count 2 out '^PE .: data path: TCP on lo, because ISOMEM_LINKS names that device$'
    sample rdma_demo -pes 1
    expect_gathered 1
    expect out '^PE 0: data path: none'
    sample rdma_demo
    expect_count 2 out '^PE .: data path: (RDMA on .+|TCP on lo, because no RDMA device was found)$'
}

case_others() {
    local type
    sample rdma_atomic_demo -pes 3
    expect_success 3
    sample rdma_aggregate_demo -pes 3
    expect_success 3
    for type in highlevel_put_pingpong_latency postsend_cost highlevel_put_bw rdma_mte_bw; do
        sample rdma_perftest_demo -test_type $type -bytes 4097
        expect_success 2
        expect out "^$type: 4097 bytes, [0-9]+ rounds: [0-9]+\.[0-9]+ (us|GB/s)"
    done
    local port
    port=$(free_port)
    SHMEM_INSTANCE_PORT_RANGE=$((port - 1)):$port sample multi_instance_demo -pes 5
    expect_success 5
    expect_count 3 out 'instance 1: the sum is 6,'
}

case_ascendc() {
    local block frame n_pes
    PATH=$PWD:$PATH
    ln -s "$(command -v rdma_demo_ascendc)" rdma_demo
    by_hand 3 "$(free_port)"
    expect_gathered 3
    for n_pes in 1 3 8; do
        sample moe_demo -pes $n_pes
        expect_success $n_pes
        sample allreduce_demo -pes $n_pes
        expect_success $n_pes
    done
    # Of 74 tiles on 8 PEs, each of PE 0's blocks has three.
    for block in 0 1 2 3; do
        for frame in 0 1; do expect out "^$block +$frame +[1-9][0-9]* +3 "; done
    done
    ((TEST_HAS_UCX)) || return 0
    ISOMEM_PES_PER_HOST=2 sample moe_demo -pes 4
    expect_success 4
}

# The samples' models notice the last bit of the last element.
case_ascendc_corruption() {
    local name
    for name in allreduce_demo moe_demo; do
        aclcc -DCORRUPTED_KIND=ACL_MEMCPY_DEVICE_TO_HOST -Wl,--wrap=aclrtMemcpy -o $name \
            "$TEST_BUILD_DIR/examples/cann/$name.o" "$samples/common/sample.c" \
            "$TEST_SOURCE_DIR/tests/cann/corrupt_copy.c"
        PATH=$PWD:$PATH sample $name
        expect_status 255
        expect_count 2 out '^(element 300006|token 47, element 126): .* != '
    done
}

run_cases "$@"
