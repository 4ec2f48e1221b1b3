#!/bin/bash
# Building against the aclshmem package, and scripts/build.sh.
# shellcheck source=tests/cann/jobs.sh
source "$TEST_SOURCE_DIR/tests/cann/jobs.sh"
# shellcheck source=tests/support/netns.sh
source "$TEST_SOURCE_DIR/tests/support/netns.sh"

export PKG_CONFIG_PATH=$TEST_BUILD_DIR/lib/pkgconfig
read -ra cflags < <(pkg-config --cflags aclshmem)
read -ra libs < <(pkg-config --libs aclshmem)
strict=(-Wall -Wextra -Wconversion -Wpedantic -Wshadow -Werror)
headers=$TEST_SOURCE_DIR/include/aclshmem

case_upstream_style() {
    local pe address
    address=tcp://127.0.0.1:$(free_port)
    "$TEST_CXX" "${strict[@]}" "${cflags[@]}" "$TEST_SOURCE_DIR/tests/cann/upstream_style.cpp" \
        "${libs[@]}" -o program
    for pe in 0 1; do start_pe $pe ./program 2 $pe "$address"; done
    wait_for_pes
    expect_status 0
    expect_count 2 out '^0.5 1.5 near$'

    need_ucx
    add_hosts a b
    connect_hosts eth0 a 10.1.0.1/24 b 10.1.0.2/24
    start_pe 0 on_host a ./program 2 0 tcp://10.1.0.1:8899
    start_pe 1 on_host b ./program 2 1 tcp://10.1.0.1:8899
    wait_for_pes
    expect_status 0
    expect_count 2 out '^0.5 1.5 far$'
}

# compiles COMPILER LANGUAGE STANDARD HEADER...
compiles() {
    printf '#include "%s"\n' "${@:4}" |
        "$1" -x "$2" -std="$3" "${strict[@]}" "${cflags[@]}" -fsyntax-only - 2>err
}

case_headers() {
    local header
    for header in $(cd "$headers" && find acl device host host_device -name '*.h'); do
        compiles "$TEST_CC" c c11 "$header" || fail "$header does not stand alone"
    done
    compiles "$TEST_CC" c c99 isomem.h shmem.h || fail "the host's headers are not C99"
    compiles "$TEST_CXX" c++ c++11 isomem.h aclshmem_kernel.h shmem.h || fail "not C++11"
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    sed -n '/^```c$/,/^```$/{/```/d;p}' "$TEST_SOURCE_DIR/docs/cann.md" >manual.h
    expect manual.h ISOMEM_LAUNCH
    compiles "$TEST_CC" c c11 "$PWD/manual.h" || fail "the manual's kernel is not C"
    compiles "$TEST_CXX" c++ c++11 "$PWD/manual.h" || fail "the manual's kernel is not C++"
    ! compiles "$TEST_CC" c c11 shmem.h aclshmem_kernel.h || fail "both kinds of wait compiled"
    expect err 'include aclshmem_kernel.h before shmem.h'
}

# An exported call is a symbol of the tests that use it. A kernel's macro or inline function leaves
# its name there, for its messages.
case_every_call() {
    nm -D --defined-only "$TEST_BUILD_DIR/lib/libisomem.so" |
        grep -Eo ' (acl|isomem_|util_)[A-Za-z0-9_]+' | tr -d ' ' | sort -u >exported
    nm -Du "$programs"/cann_* | grep -Eo '[A-Za-z0-9_]+@' | tr -d @ | sort -u >called
    expect exported '^aclshmem_half_put$'
    # What only AscendC reaches is covered in the same way by tests/ascendc/programs.sh.
    grep -Eoh 'isomem_[a-z_]+' "$headers"/{ascendc/*.h,device/shmem_device_core.h} | sort -u | comm -23 exported - >for_c
    comm -23 for_c called >out
    expect_no out .

    {
        grep -Eho '^#define aclshmemx_[a-z_]+\(' "$headers"/device/*.h
        echo '#include "aclshmem_kernel.h"' | "$TEST_CC" -E -P "${cflags[@]}" - |
            grep -Eo 'static inline [a-z0-9_]+ aclshmem_[a-z0-9_]+'
    } | grep -Eo 'aclshmem[a-z0-9_]+' | sort -u >inline
    strings "$programs"/cann_{engines,atomics,kernel_waits} | grep -Eo 'aclshmem[a-z0-9_]+' | sort -u >named
    expect inline '^aclshmemx_roce_put_nbi$'
    expect inline '^aclshmem_float_test_some_vector$'
    comm -23 inline named >out
    expect_no out .
}

# Runs build.sh with a cmake that only prints its arguments.
build() {
    mkdir -p bin
    printf '%s\n' '#!/bin/sh' 'echo "cmake $*"' >bin/cmake
    chmod +x bin/cmake
    PATH=$PWD/bin:$PATH run "$TEST_SOURCE_DIR/scripts/build.sh" "$@"
}

refuses() {
    build "${@:2}"
    expect_status 1
    grep -Fq -- "Error: $1" err || fail "no such message: $1"
    expect_no out cmake
}

case_script_rules() {
    refuses '-rdma_backend can only be specified when SOC_TYPE is Ascend950.' -rdma_backend XSCALE
    refuses '-rdma_backend requires -enable_rdma to be specified.' \
        -rdma_backend XSCALE -soc_type Ascend950
    refuses '-rdma_backend must be specified when SOC_TYPE is Ascend950 and RDMA is enabled.' \
        -enable_rdma -soc_type Ascend950
    refuses '-rdma_backend can only be specified once.' -rdma_backend XSCALE -rdma_backend XSCALE
    refuses "Invalid RDMA_BACKEND value 'xscale'. Must be 'XSCALE' or 'HNS_1825'." \
        -rdma_backend xscale
    refuses 'Unknown option -fast.' -examples -fast
    refuses '-soc_type needs a value.' -soc_type -debug
    local flag
    for flag in -enable_simt -enable_relay -enable_ascendc_dump -mssanitizer -cann -package -full \
        -python_extension -python_example -gendoc -onlygendoc -use_cxx11_abi0 -use_cxx11_abi1; do
        refuses "$flag has no meaning here: " $flag
    done
}

case_script_options() {
    build
    expect_status 0
    expect out 'BUILD_TYPE=Release .*TESTS=OFF .*REQUIRE_UCX=OFF'
    expect out '^cmake --build .*/build .*--target isomem_shared'
    build -uttests -rdma_backend HNS_1825 -debug -enable_rdma -examples -soc_type Ascend950
    expect_status 0
    expect out 'BUILD_TYPE=Debug .*TESTS=ON .*REQUIRE_UCX=ON'
    expect_no out --target
    expect out 'IBV_EXTEND_DRIVERS=libhrn5-rdmav34.so'
}

run_cases "$@"
