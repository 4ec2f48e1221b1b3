#!/usr/bin/env bash
# Running out of heap, memory, address space and descriptors.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

# limited FLAG VALUE ARG...: a job of two whose PEs have that ulimit.
limited() {
    # shellcheck disable=SC2016 # for the PE's own shell
    run oshrun -n 2 bash -c 'ulimit "$0" "$1" && exec "${@:2}"' "$1" "$2" "$victim" "${@:3}"
}

expect_null_everywhere() {
    expect_status 0
    expect_count 4 out '^null$'
}

case_full_heap() {
    for layout in "${layouts[@]}"; do
        ISOMEM_PES_PER_HOST=$layout SHMEM_SYMMETRIC_SIZE=8m run oshrun -n 2 "$victim" allocate 9
        expect_null_everywhere
        expect_count 1 err 'shmem_malloc: no room for 9437184 bytes.* holds 8 MiB.*Raise SHMEM_SYMMETRIC_SIZE'
    done
    SHMEM_SYMMETRIC_SIZE=8m run oshrun -n 2 "$victim" allocate 8
    expect_count 4 out '^allocated$'
}

case_host_memory() {
    local installed_mib
    installed_mib=$(awk '/MemTotal/ { print int($2 / 1024) }' /proc/meminfo)
    run oshrun -n 2 "$victim" allocate $((installed_mib * 3 / 4))
    expect_null_everywhere
    expect_count 1 err "shmem_malloc: out of memory.* each of this host's 2 PEs, but .* leaves"
}

# A made-up control group, seen only inside a mount namespace of our own.
case_control_group() {
    unshare -m true 2>/dev/null || skip "a mount namespace needs root"
    mkdir -p groups/memory
    echo $((256 << 20)) | tee groups/memory.max >groups/memory/memory.limit_in_bytes
    echo $((56 << 20)) | tee groups/memory.current >groups/memory/memory.usage_in_bytes
    run unshare -m bash -c 'mount --bind groups /sys/fs/cgroup && exec "$@"' - oshrun -n 2 "$victim" allocate 128
    expect_null_everywhere
    expect_count 1 err "the control group's memory limit leaves 200 MiB"
}

case_address_space() {
    limited -v 1000000 allocate 100
    expect_status 0
    expect_count 4 out '^allocated$'
    limited -v 1000000 allocate 900
    expect_null_everywhere
    expect_count 1 err 'no room for .*ulimit -v'
    SHMEM_SYMMETRIC_SIZE=1g limited -v 1000000 work
    expect_failure
    expect err 'cannot reserve address space for 2 heaps of 1 GiB.*limit is 976.6 MiB: raise .ulimit -v.'
}

# Whichever step of the start meets the limit, the message names it.
case_address_space_on_the_network() {
    ((${#layouts[@]} > 1)) || skip "built without UCX"
    local limit failures=0
    for limit in 30000 50000 60000 70000 80000 90000 100000 120000; do
        ISOMEM_PES_PER_HOST=1 limited -v $limit allocate 1
        expect_no err 'Assertion|signal'
        ((status == 0)) || expect err 'ulimit -v'
        ((failures += status != 0, 1))
    done
    ((failures > 0)) || fail "no limit was too low"
}

case_file_size() {
    SHMEM_SYMMETRIC_SIZE=1g limited -f 100000 work
    expect_failure
    expect err 'cannot create .* of shared memory.*ulimit -f'
}

# Whichever call meets the limit first, the message names it.
case_descriptors() {
    local limit failures
    for layout in "${layouts[@]}"; do
        status=1 failures=0
        for ((limit = 5; status != 0; limit++)); do
            ((limit < 100)) || fail "no run passed"
            ISOMEM_PES_PER_HOST=$layout limited -n "$limit" allocate 1
            if ((status != 0)) && ! grep -q 'error while loading shared' err; then
                expect err 'ulimit -n'
                failures=$((failures + 1))
            fi
        done
        ((failures > 0)) || fail "no limit was too low"
    done
}

run_cases "$@"
