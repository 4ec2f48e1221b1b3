# shellcheck shell=bash
# Shared by the scripts that start the program `ring` on hosts in namespaces.
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"
# shellcheck source=tests/support/netns.sh
source "$TEST_SOURCE_DIR/tests/support/netns.sh"
PATH=$TEST_BUILD_DIR/tests/launcher:$TEST_BUILD_DIR/tests/bootstrap:$PATH

tasks=()

# start_on HOST SETTING... COMMAND...: in the background; adds to out and err.
start_on() {
    ((${#tasks[@]})) || rm -f out err
    on_host "$1" env "${@:2}" >>out 2>>err &
    tasks+=($!)
}

# Waits for all. $status is 0, or that of one that failed.
finish_tasks() {
    local task
    status=0
    for task in "${tasks[@]}"; do wait "$task" || status=$?; done
    tasks=()
}

# expect_job HOST...: one job ran without a message, with its PEs on these hosts in turn.
expect_job() {
    local pe=0 host
    expect_status 0
    expect_no err 'isomem|UCX'
    expect_count $# out '^PE '
    for host; do expect out "^PE $((pe++)) of $# on $host$"; done
}

has_lines() { [[ -e $2 && $(grep -c . "$2") == "$1" ]]; }
