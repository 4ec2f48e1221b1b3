#!/usr/bin/env bash
# Programs work with every common compiler, linker and language.
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"
here=$TEST_SOURCE_DIR/tests/openshmem
includes=(-I "$TEST_SOURCE_DIR/include/openshmem" -I "$TEST_SOURCE_DIR/tests")
shared=(-L "$TEST_BUILD_DIR/lib" "-Wl,-rpath,$TEST_BUILD_DIR/lib" -lisomem)
static=("$TEST_BUILD_DIR/lib/libisomem.a" -pthread -ldl)
strict=(-Wall -Wextra -pedantic -Wconversion -Wshadow -Wundef -Werror)

need() { command -v "$1" >/dev/null || skip "$1 is not installed"; }

check_headers() {
    local dialect
    need "$1"
    for dialect in c:c99 c:c11 c++:c++11 c++:c++17; do
        echo "  $1 $dialect"
        "$1" -x "${dialect%:*}" -std="${dialect#*:}" "${strict[@]}" "${includes[@]}" \
            "$here/headers.c" "${shared[@]}" -o program
        run ./program
        expect_status 0
    done
}

# check_globals COMPILER COMPILE_FLAG LINK_FLAG...: with each of the two libraries.
check_globals() {
    local library
    echo "  $*"
    "$1" -O1 "$2" "${includes[@]}" -c "$here/globals.c"
    "$1" globals.o "${@:3}" "${shared[@]}" -o with_shared
    "$1" globals.o "${@:3}" "${static[@]}" -o with_static
    for library in shared static; do
        run oshrun --bind-to none -n 2 "./with_$library"
        expect_status 0
        expect_count 2 out 'globals are symmetric'
    done
}

# check_constants COMPILER FLAG...
check_constants() {
    echo "  constants: $*"
    "$@" -O1 "${includes[@]}" "$here/constants.c" "${shared[@]}" -o constants
    run oshrun --bind-to none -n 2 ./constants
    expect_status 0
    grep -q 'ISM_HAVE_UCX 1' "$TEST_BUILD_DIR/generated/config.h" || return 0
    ISOMEM_PES_PER_HOST=1 run oshrun --bind-to none -n 2 ./constants
    expect_status 0
}

check_linkers() {
    local linker
    need "$1"
    need ld.lld
    for linker in bfd lld; do
        check_globals "$1" -fPIE -pie -fuse-ld=$linker
        check_globals "$1" -fno-PIE -no-pie -fuse-ld=$linker
        [[ $(uname -m) != x86_64 ]] || check_constants "$1" -mcmodel=medium -fuse-ld=$linker
    done
    check_globals "$1" -fcommon -Wl,-z,now
    check_globals "$1" -fdata-sections -Wl,-z,norelro
    check_constants "$1" -fno-PIE -no-pie -Wl,-z,norelro
}

case_gcc() {
    check_headers gcc
    check_linkers gcc
    check_globals gcc -fsanitize=address -fsanitize=address
}

case_clang() {
    check_headers clang
    check_linkers clang
}

run_cases "$@"
