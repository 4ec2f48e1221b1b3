# shellcheck shell=bash
# Shared by the tests that drive whole programs. A script defines functions named case_<name> and
# ends with `run_cases "$@"`. Each case runs in a scratch folder of its own, and fails if it leaves
# a process, a socket file or a /dev/shm entry behind.
set -euo pipefail

fail() {
    echo "FAILED: $*" >&2
    for file in out err; do
        [[ ! -s $file ]] || { echo "--- $file" && tail -n 60 "$file"; } >&2
    done
    exit 1
}

# A test that cannot run here skips for a user, and fails in CI.
skip() {
    [[ -z ${CI:-} ]] || fail "cannot skip in CI: $*"
    echo "skipped: $*"
    exit 77
}

# Static linking, valgrind and handlers for SIGSEGV do not go with a sanitizer.
need_plain_build() { ! oshcc --showme:link | grep -q sanitize || skip "the build has a sanitizer"; }

# run COMMAND...: fills the files out and err, and $status.
run() {
    status=0
    "$@" >out 2>err || status=$?
}

expect_status() { [[ $status == "$1" ]] || fail "exit status $status, expected $1"; }
expect_failure() { [[ $status != 0 ]] || fail "exit status 0, expected a failure"; }

# expect FILE REGEX, expect_no FILE REGEX, expect_count N FILE REGEX
expect() { grep -Eq -- "$2" "$1" || fail "no line of $1 matches: $2"; }
expect_no() { expect_count 0 "$@"; }
expect_count() {
    local count
    count=$(grep -Ec -- "$3" "$2") || (($? == 1)) || fail "cannot search $2 for: $3"
    [[ $count == "$1" ]] || fail "$count lines of $2, not $1, match: $3"
}

# await COMMAND...: repeats the command until it succeeds, for $await_seconds at most.
await_seconds=60 await_pause=0.02
await() {
    local deadline=$((SECONDS + await_seconds))
    until "$@"; do
        ((SECONDS < deadline)) || fail "never came true: $*"
        sleep "$await_pause"
    done
}

# Prints an unused TCP port from below the range that the kernel hands out itself.
free_port() {
    local port
    while port=$((10000 + SRANDOM % 20000)); do
        grep -qs ":$(printf %04X "$port") " /proc/net/tcp /proc/net/tcp6 || break
    done
    echo "$port"
}

# Prints the ids of the live processes that this case started: they inherit its mark.
case_processes() {
    (
        mark=$TEST_CASE_MARK
        unset TEST_CASE_MARK
        grep -lsxzF "TEST_CASE_MARK=$mark" /proc/[0-9]*/environ | cut -d/ -f3
    ) || :
}

no_case_processes() { [[ -z $(case_processes) ]]; }

expect_nothing_left() {
    await no_case_processes
    [[ -z $(find . -type s) ]] || fail "a socket file is left: $(find . -type s)"
    [[ -z $(find /dev/shm -iname '*isomem*') ]] || fail "an entry is left in /dev/shm"
}

# on_exit COMMAND: runs when the case ends, however it ends.
on_exit() { exit_commands="$1; ${exit_commands:-}"; }

end_case() {
    local pid
    for pid in $(case_processes); do kill -KILL "$pid" 2>/dev/null || :; done
    set +e
    eval "${exit_commands:-}"
    rm -rf "$TEST_CASE_MARK"
}

# run_cases [NAME...]: the named cases, or all. If one skips, the others still run.
run_cases() {
    local name names=("$@") result skipped=0
    (($#)) || mapfile -t names < <(compgen -A function case_ | grep -vx case_processes | cut -c6-)
    ((${#names[@]})) || fail "no case to run"
    for name in "${names[@]}"; do
        echo "case $name"
        set +e # not `||`, which would turn -e off inside the case
        (
            set -e
            TEST_CASE_MARK=$(mktemp -d)
            export TEST_CASE_MARK TMPDIR=$TEST_CASE_MARK
            trap end_case EXIT
            cd "$TEST_CASE_MARK"
            "case_$name"
            expect_nothing_left
        )
        result=$?
        set -e
        ((result == 0 || result == 77)) || exit "$result"
        ((result == 0)) || skipped=77
    done
    return $skipped
}
