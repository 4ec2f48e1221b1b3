#!/bin/bash
# scripts/abi.sh notices each kind of change, on a copy of the sources.
# shellcheck source=tests/release/outside.sh
source "$TEST_SOURCE_DIR/tests/release/outside.sh"

# change FILE SED_SCRIPT
change() {
    cp "$1" before
    sed -i -E "$2" "$1"
    ! cmp -s "$1" before || fail "$2 does not change $1"
}

case_changes() {
    copy_sources .
    cp -r "$TEST_SOURCE_DIR"/{abi,scripts} .

    change include/common/isomem.h 's/^#define ISOMEM_H$/&\n#define SHMEM_NOVELTY 1/'
    run scripts/abi.sh build 2
    expect_status 1
    expect out 'constant SHMEM_NOVELTY 1'
    expect err 'has grown.*make abi'
    run scripts/abi.sh --store build 2
    expect_status 0
    run scripts/abi.sh build 2
    expect_status 0

    cp -r abi stored
    change include/common/isomem.h 's/char device\[64\];/char device[56];/'
    change include/common/isomem.h 's/SHMEM_NOVELTY 1/SHMEM_NOVELTY 2/'
    change include/aclshmem/host/shmem_host_def.h 's/(ACLSHMEM_TIMEOUT_ERROR =) -7/\1 -70/'
    change src/isomem.map 's/ util_set_ffts_config;//'
    change docs/settings.md '/^\| .ISOMEM_TRACE/d'
    run scripts/abi.sh --store build 2
    expect_status 1
    expect err 'breaks programs'
    expect out 'struct isomem_link'
    expect out '\[D\].*util_set_ffts_config'
    expect out 'removed or changed: openshmem constant SHMEM_NOVELTY 1'
    expect out 'removed or changed: aclshmem constant ACLSHMEM_TIMEOUT_ERROR -7'
    expect out 'removed or changed: setting ISOMEM_TRACE'
    diff -r abi stored || fail "an incompatible interface was stored"
}

run_cases "$@"
