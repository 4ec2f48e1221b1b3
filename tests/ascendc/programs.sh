#!/bin/bash
# Compiles the AscendC test programs into $TEST_OUTPUT, and checks that they leave nothing out.
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"

sources=("$TEST_SOURCE_DIR"/tests/ascendc/*.asc)
headers=("$TEST_SOURCE_DIR"/include/aclshmem/ascendc/*.h)

case_compile() {
    local source name level
    mkdir -p "$TEST_OUTPUT"
    for source in "${sources[@]}"; do
        name=$(basename "$source" .asc) level=-O0
        [[ $name != language ]] || level=-O2 # its loops must poll although they are optimised
        aclcc $level -Wall -Wextra -Wshadow -Werror -pthread -I"$TEST_SOURCE_DIR/tests" "$source" \
            "$TEST_HARNESS" -o "$TEST_OUTPUT/$name"
    done

    # Each function that the library exports for AscendC is called,
    nm -D --defined-only "$TEST_BUILD_DIR/lib/libisomem.so" | grep -Eo 'isomem_[a-z_]+' | sort -u >exported
    nm -Du "$TEST_OUTPUT"/* | grep -Eo 'isomem_[a-z_]+' | sort -u >called
    grep -Eoh 'isomem_[a-z_]+' "${headers[@]}" "$TEST_SOURCE_DIR/include/aclshmem/device/shmem_device_core.h" |
        sort -u | comm -12 exported - >wanted
    expect wanted '^isomem_ub_copy$'
    comm -23 wanted called >out
    expect_no out .

    # and each call that the headers define is named in a test.
    echo '#include "shmem.h"' | aclcc -E -xasc - |
        awk '/^# [0-9]+ "/ { ours = $3 ~ /aclshmem\/ascendc\/[a-z_]+\.h"/; next } ours' |
        grep -Eo '\b([A-Z][a-z][A-Za-z0-9]*|aclshmem[xi]_[a-z0-9_]+|(dcci|get|set|wait|pipe)_[a-z_]+) ?\(' |
        tr -d ' (' | sort -u >defined
    expect defined '^DataCopyPad$'
    # All but aclcc's own helpers, and the cube unit's calls, which do not compile.
    for source in "${sources[@]}"; do aclcc -E -xasc -I"$TEST_SOURCE_DIR/tests" "$source"; done |
        awk '/^# [0-9]+ "/ { ours = $3 ~ /\.asc"/; next } ours' | grep -Eo '\w+' | sort -u |
        comm -23 defined - | grep -Evx 'Address|Converted|Launch|Rows|Mmad|LoadData.*|Fixpipe' >out || :
    expect_no out .
}

run_cases "$@"
