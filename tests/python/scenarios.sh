#!/usr/bin/env bash
# The installed Python package: its tests, its samples under torchrun, and its benchmark.
# shellcheck source=tests/cann/jobs.sh
source "$TEST_SOURCE_DIR/tests/cann/jobs.sh"
# shellcheck source=tests/support/netns.sh
source "$TEST_SOURCE_DIR/tests/support/netns.sh"

export PYTHON=${PYTHON:-/usr/bin/python3} PYTHONPATH=$TEST_BUILD_DIR/python
export PYTHONDONTWRITEBYTECODE=1 OMP_NUM_THREADS=1 GLOO_SOCKET_IFNAME=lo ISOMEM_LINKS=lo
samples=$TEST_SOURCE_DIR/examples/python
[[ -d $PYTHONPATH/isomem ]] || skip "the package is not installed; run make test-python"

run_test() {
    run "$PYTHON" "$TEST_SOURCE_DIR/tests/python/$1"
    expect_status 0
    cat out
}

case_operations() { run_test torch_operations.py; }
case_programs() { run_test torch_programs.py; }
case_cann() { run_test cann_calls.py; }

# With Python 3.11, PyTorch 1.13 cannot parse the defaults of these options. There is no rank 9.
torchrun=("$PYTHON" -m torch.distributed.run --redirects 9:3 --tee 9:3)

# run_sample SAMPLE ARGUMENT...
run_sample() {
    run "${torchrun[@]}" --master_addr 127.0.0.1 --master_port "$(free_port)" --nproc_per_node 2 \
        "$samples/$1" "${@:2}"
    expect_status 0
}

# Two ranks add in only one order, so the losses are equal to the last digit.
case_train() {
    run_sample train.py --backend gloo --steps 50
    mv out gloo
    run_sample train.py --steps 50
    expect out '^step 1: loss 2\.'
    expect out '^step 50: loss 0\.'
    cmp out gloo || fail "Gloo's losses differ: $(<gloo)"
}

case_hosts() {
    local node hosts=(a b)
    need_ucx
    add_hosts a b
    name_address a 10.1.0.1
    name_address b 10.1.0.2
    connect_hosts eth0 a 10.1.0.1/24 b 10.1.0.2/24
    for node in 0 1; do
        start_pe $node on_host "${hosts[node]}" env -u SHMEM_UID_SOCK_IFNAME -u ISOMEM_LINKS \
            "${torchrun[@]}" --nnodes 2 --node_rank $node --master_addr a \
            "$samples/train.py" --steps 50
    done
    wait_for_pes
    expect_status 0
    expect out '^step 50: loss 0\.'
    (($(on_host b cat /sys/class/net/eth0/statistics/tx_bytes) > 1 << 20)) ||
        fail "the gradients did not cross the cable"
}

case_decode() {
    run_sample decode.py --layers 2 --heads 2 --tokens 8
    expect_count 2 out '^(isomem|gloo): [0-9.]+ tokens/s$'
}

case_bench() {
    mkdir build
    ln -s "$TEST_BUILD_DIR"/{bin,python} build
    run "$TEST_SOURCE_DIR/bench/compare.sh" build --rounds 1 --seconds 0.001 --transport host \
        --only own,peer --cases torch_float:1M
    expect_status 0
    expect out '^\| torch_float 1 MiB .* peer 4: (met|..missed..) +\|$'
}

run_cases "$@"
