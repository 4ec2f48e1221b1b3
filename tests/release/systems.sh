#!/usr/bin/env bash
# systems.sh FOLDER JOBS [SYSTEM...]: builds isomem under FOLDER for glibc 2.28, for musl and for Arm,
# and runs the one-host suite with each. Arm is emulated, so that shows nothing of its weaker
# ordering of memory.
TEST_SOURCE_DIR=$(realpath "$(dirname "$0")/../..")
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"
folder=$(realpath -m "$1") jobs=$2
tests=$TEST_SOURCE_DIR/tests
samples=$TEST_SOURCE_DIR/examples/cann
conda=$folder/conda
export SHMEM_UID_SOCK_IFNAME=lo PKG_CONFIG_LIBDIR=$conda/lib/pkgconfig
emulator=()

succeeds() {
    run timeout 900 "$@"
    expect_status 0
}

# RHEL 8's C library, and a UCX and a libgcc that run with it. That UCX's headers serve all three
# systems, since it is only loaded on demand.
case_libraries() {
    [[ ! -e $conda/lib/libgcc_eh.a ]] || return 0
    command -v micromamba >/dev/null || fail "micromamba, which fetches glibc 2.28, is missing"
    rm -rf "$conda"
    succeeds micromamba create -qy -p "$conda" --override-channels -c conda-forge \
        sysroot_linux-64=2.28 ucx libgcc
    # Debian's static unwinder needs glibc 2.35, so this one stands in for it.
    echo "INPUT($conda/lib/libgcc_s.so.1)" >"$conda/lib/libgcc_eh.a"
}

# build NAME COMPILER FLAGS [CMAKE_OPTION...]: the whole tree, and the tests' programs. -Og is the
# quickest to compile, but too weak for gcc to follow which variables are set.
build() {
    tree=$folder/$1
    succeeds cmake -S "$TEST_SOURCE_DIR" -B "$tree" -DCMAKE_C_COMPILER="$2" -DCMAKE_C_FLAGS="$3" \
        -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG='-Og -Wno-maybe-uninitialized' -DISOMEM_WERROR=ON \
        -DISOMEM_REQUIRE_UCX=ON -DISOMEM_PYTHON=ON -DCMAKE_CXX_COMPILER=NOTFOUND "${@:4}"
    succeeds cmake --build "$tree" -j "$jobs"
    export ISOMEM_CC="$2 $3"
    oshcc=("${emulator[@]}" "$tree/bin/oshcc" -D_GNU_SOURCE -pthread -I "$tests"
        -idirafter "$tree/generated/system")
    local parts=(suite atomics collectives memory random reductions rma setup teams threads waits)
    printf '%s.c\n' "${parts[@]}" globals constants statics footprint >sources
    succeeds xargs -a sources -P "$jobs" -I{} "${oshcc[@]}" -c "$tests/openshmem/{}"
    succeeds "${oshcc[@]}" "${parts[@]/%/.o}" -lm -o suite
    for program in globals constants statics footprint; do
        succeeds "${oshcc[@]}" $program.o -o $program
    done
}

# launch PES PROGRAM [ARG...]
launch() {
    echo "  ${tree##*/}, $1 PEs: ${*:2}"
    run timeout 900 "${emulator[@]}" "$tree/bin/oshrun" --bind-to none -n "$1" "${emulator[@]}" "${@:2}"
}

job() {
    launch "$@"
    expect_status 0
}

run_suite() {
    job 3 ./suite rma atomics waits collectives reductions teams memory setup
    job 2 ./suite threads random
    job 2 ./globals
    job 2 ./constants
    job 2 ./statics guard
    job 2 "$tree/bin/moe"
    succeeds "${emulator[@]}" "$tree/bin/isomem" info
    succeeds "${emulator[@]}" "$tree/bin/aclcc" -I "$samples/common" -c "$samples/allreduce_demo/main.asc"
}

# Only Arm has a C++ library here that goes with its C library.
run_kernel() {
    local address
    succeeds "${emulator[@]}" "$tree/bin/aclcc" main.o "$samples/common/sample.c" -o allreduce
    address=127.0.0.1:$(free_port)
    export SHMEM_UID_SESSION_ID=$address
    "${emulator[@]}" ./allreduce 2 1 "tcp://$address" 2 0 0 >second &
    succeeds "${emulator[@]}" ./allreduce 2 0 "tcp://$address" 2 0 0
    wait $!
}

find_a_race() {
    succeeds "${oshcc[@]}" -fsanitize=shmem "$tests/races/habits.c" -o habits
    launch 2 ./habits
    expect_status 66
    expect_count 1 err 'data race'
}

case_glibc_2_28() {
    local root=$conda/x86_64-conda-linux-gnu/sysroot
    build glibc-2.28 gcc "--sysroot=$root -B$root/usr/lib64 -L$root/usr/lib64 -L$root/lib64 \
-Wl,--dynamic-linker=$root/lib64/ld-linux-x86-64.so.2,--disable-new-dtags \
-Wl,-rpath=$root/lib64,-rpath=$conda/lib -L$conda/lib"
    run_suite
    job 2 ./footprint
    find_a_race
    ISOMEM_PES_PER_HOST=1 job 2 ./suite rma atomics collectives
}

case_musl() {
    build musl musl-gcc ''
    run_suite
    job 2 ./footprint
}

case_arm() {
    emulator=(qemu-aarch64 -L /usr/aarch64-linux-gnu)
    build arm aarch64-linux-gnu-gcc '' -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
    export ISOMEM_GLOBALS=shared # qemu has a thread of its own, which blocks all signals
    export ISOMEM_CXX=aarch64-linux-gnu-g++
    run_suite
    find_a_race
    run_kernel
}

[[ $(uname -m) == x86_64 ]] || { echo "These builds need an x86-64 machine." && exit; }
systems=("${@:3}") pids=() failed=0
((${#systems[@]})) || systems=(arm glibc_2_28 musl)
run_cases libraries
for system in "${systems[@]}"; do # side by side, since none keeps the cores busy
    run_cases "$system" &
    pids+=($!)
done
for pid in "${pids[@]}"; do wait "$pid" || failed=$((failed + 1)); done
echo "systems: $((${#pids[@]} - failed)) passed, $failed failed"
((failed == 0))
