#!/usr/bin/env bash
# systems.sh FOLDER JOBS [CASE...]: builds isomem under FOLDER for glibc 2.28, for musl and for Arm,
# and runs the one-host suite with each. Arm is emulated, so that shows nothing of its weaker
# ordering of memory.
TEST_SOURCE_DIR=$(realpath "$(dirname "$0")/../..")
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"
folder=$(realpath -m "$1") jobs=$2
tests=$TEST_SOURCE_DIR/tests/openshmem
export SHMEM_UID_SOCK_IFNAME=lo
emulator=()

succeeds() {
    run timeout 900 "$@"
    expect_status 0
}

# build NAME COMPILER FLAGS [CMAKE_OPTION...]: the whole tree, and the tests' programs.
build() {
    tree=$folder/$1
    succeeds cmake -S "$TEST_SOURCE_DIR" -B "$tree" -DCMAKE_C_COMPILER="$2" -DCMAKE_C_FLAGS="$3" \
        -DCMAKE_BUILD_TYPE=MinSizeRel -DCMAKE_C_FLAGS_MINSIZEREL=-O1 -DISOMEM_WERROR=ON \
        -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON -DCMAKE_CXX_COMPILER=NOTFOUND "${@:4}"
    succeeds cmake --build "$tree" -j "$jobs"
    local compile=(env ISOMEM_CC="$2 $3" "${emulator[@]}" "$tree/bin/oshcc" -D_GNU_SOURCE -pthread
        -I "$TEST_SOURCE_DIR/tests")
    succeeds "${compile[@]}" "$tests"/globals.c -o globals
    succeeds "${compile[@]}" "$tests"/{suite,atomics,collectives,memory,random,reductions}.c \
        "$tests"/{rma,setup,teams,threads,waits}.c -lm -o suite
}

# job PES PROGRAM [ARG...]
job() {
    echo "  $1 PEs: ${*:2}"
    succeeds "${emulator[@]}" "$tree/bin/oshrun" --bind-to none -n "$1" "${emulator[@]}" "${@:2}"
}

run_suite() {
    job 3 ./suite rma atomics waits collectives reductions teams memory setup
    job 2 ./suite threads random
    job 2 ./globals
    ISOMEM_GLOBALS=private job 2 ./suite rma atomics
    job 4 "$tree/bin/stencil"
    job 4 "$tree/bin/moe"
}

# RHEL 8's C library, from conda-forge. The programs run with it too.
case_glibc_2_28() {
    local root=$folder/conda/x86_64-conda-linux-gnu/sysroot
    if [[ ! -d $root ]]; then
        command -v micromamba >/dev/null || skip "glibc 2.28 is fetched with micromamba"
        succeeds micromamba create -qy -p "$folder/conda" -c conda-forge sysroot_linux-64=2.28
    fi
    build glibc-2.28 gcc "--sysroot=$root -B$root/usr/lib64 -L$root/usr/lib64 -L$root/lib64 \
-Wl,--dynamic-linker=$root/lib64/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath=$root/lib64"
    run_suite
}

case_musl() {
    build musl musl-gcc ''
    run_suite
}

case_arm() {
    emulator=(qemu-aarch64 -L /usr/aarch64-linux-gnu)
    build arm aarch64-linux-gnu-gcc '' -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
    ISOMEM_GLOBALS=shared run_suite # qemu has a thread of its own, which blocks all signals
}

[[ $(uname -m) == x86_64 ]] || { echo "These builds need an x86-64 machine." && exit; }
run_cases "${@:3}"
