# shellcheck shell=bash
# Shared by the scripts that build the user's project in project/ against isomem.
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"
PATH=${PATH#"$TEST_BUILD_DIR/bin:"} # a user has no build tree

user=()

# succeeds COMMAND...: as the user of the moment.
succeeds() {
    run "${user[@]}" "$@"
    expect_status 0
}

# copy_sources FOLDER: what a build without tests needs.
copy_sources() {
    cp -r "$TEST_SOURCE_DIR"/{CMakeLists.txt,LICENSE,README.md} \
        "$TEST_SOURCE_DIR"/{bench,cmake,docs,examples,include,man,src,tools} "$1"
}

# in_new_home NAME FUNCTION ARGUMENT...: in a folder of the user's that holds the project.
in_new_home() {
    mkdir "$1"
    cp -r "$TEST_SOURCE_DIR/tests/release/project" "$1"
    ((${#user[@]} == 0)) || chown -R 65534:65534 "$1"
    (
        cd "$1"
        HOME=$PWD TMPDIR=$PWD "${@:2}"
    )
}

# as_ordinary_user FUNCTION ARGUMENT...: root becomes nobody, who can read the case's folder.
as_ordinary_user() {
    local user=()
    if ((EUID == 0)); then
        chmod a+rx .
        user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    fi
    in_new_home ordinary "$@"
}

as_each_user() {
    ((EUID != 0)) || in_new_home root "$@"
    as_ordinary_user "$@"
}

# ring_runs OSHRUN PROGRAM
ring_runs() {
    succeeds "$1" --bind-to none -n 3 "$2"
    expect out '^PE 0 of 3 heard from 2$'
    expect_count 3 out 'heard from [0-2]$'
}

# with_oshcc OSHCC OSHRUN
with_oshcc() {
    succeeds "$1" project/ring.c -o ring
    ring_runs "$2" ./ring
}

# with_pkg_config OSHRUN
with_pkg_config() {
    # shellcheck disable=SC2016 # the user's shell expands these
    succeeds sh -ec 'cc project/ring.c $(pkg-config --cflags --libs isomem) -o ring
                     cc project/cann.c $(pkg-config --cflags --libs aclshmem) -o cann'
    ring_runs "$1" ./ring
    succeeds ./cann
    expect out '^CANN SHMEM 1\.1$'
}

# with_cmake OPTION...
with_cmake() {
    succeeds cmake -S project -B build "$@"
    succeeds cmake --build build -j 2
    succeeds ctest --test-dir build --output-on-failure
    expect out '0 tests failed out of 2'
}

# with_tree FOLDER: each way to build against an installation that nothing searches by itself.
with_tree() {
    with_oshcc "$1/bin/oshcc" "$1/bin/oshrun"
    PKG_CONFIG_PATH=$1/lib/pkgconfig with_pkg_config "$1/bin/oshrun"
    with_cmake -DCMAKE_PREFIX_PATH="$1"
    ldd ring cann build/stencil build/cann "$1/bin/allgather" >out
    expect_count 5 out "libisomem.so.0 => $1/"
    PATH=$1/bin:$PATH succeeds "$1/share/doc/isomem/examples/cann/rdma_demo/run.sh" \
        -ipport "tcp://127.0.0.1:$(free_port)"
}
