#!/usr/bin/env bash
# Each sample runs under the race checker without a report.
# shellcheck source=../support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"

examples=$TEST_SOURCE_DIR/examples

# build NAME SOURCE...: a CANN sample, which its run.sh then finds first on PATH.
build() {
    [[ -e common.o ]] ||
        aclcc -fsanitize=shmem -O1 -c -o common.o "$examples/cann/common/sample.c"
    aclcc -fsanitize=shmem -O1 -I"$examples/cann/common" -o "$@" common.o -lm
    PATH=$PWD:$PATH
}

# runs_clean FOLDER [FLAG...]
runs_clean() {
    echo "$*"
    run timeout 200 "$examples/$1/run.sh" -ipport "tcp://127.0.0.1:$(free_port)" "${@:2}"
    expect_status 0
    expect_no err 'data race|race checker'
}

case_openshmem() {
    local source
    for source in "$examples"/openshmem/*.c; do
        oshcc -fsanitize=shmem -O2 -o sample "$source"
        run timeout 100 oshrun --bind-to none -n 4 ./sample
        expect_status 0
        expect_no err .
    done
}

case_cann() {
    local name
    for name in rdma_demo rdma_atomic_demo rdma_aggregate_demo multi_instance_demo; do
        build "$name" "$examples/cann/$name"/*.c
        runs_clean "cann/$name" -pes 4
    done
    build rdma_perftest_demo "$examples"/cann/rdma_perftest_demo/*.c
    for name in highlevel_put_pingpong_latency postsend_cost highlevel_put_bw rdma_mte_bw; do
        runs_clean cann/rdma_perftest_demo -test_type "$name"
    done
}

case_ascendc() {
    local source name
    build rdma_demo "$examples"/cann/rdma_demo/{main.c,kernel.asc}
    runs_clean cann/rdma_demo -pes 4
    for source in "$examples"/cann/*/main.asc; do
        name=$(basename "${source%/*}")
        build "$name" "$source"
        runs_clean "cann/$name" -pes 4
    done
}

case_dual_link() {
    local mode
    build hccs_sio_link "$examples"/hccs_sio_link/*.c
    for mode in all mixed mixed_get_perf mixed_put_perf; do
        runs_clean hccs_sio_link -mode "$mode" -warmup 2 -rounds 5
    done
}

case_mpi() {
    pkg-config --exists mpi-c || skip "needs MPI"
    # shellcheck disable=SC2046 # several words
    build uid_mpi_demo "$examples/cann/uid_mpi_demo/main.c" $(pkg-config --cflags --libs mpi-c)
    run timeout 100 mpirun --allow-run-as-root --oversubscribe --bind-to none -n 3 \
        --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader --mca osc ^ucx ./uid_mpi_demo
    expect_status 0
    expect_no err 'data race|race checker stops'
}

case_hccl() {
    build hccl_allgather "$examples/hccl/allgather.c"
    run timeout 100 "$examples/hccl/run.sh" 3
    expect_status 0
    expect_count 1 err 'race checker stops here.*cannot see how HCCL orders'
    expect_no err 'data race'
}

run_cases "$@"
