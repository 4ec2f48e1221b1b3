#!/usr/bin/env bash
# rules.sh PES SOURCE WRAPPER [OPTION...]: each rule of the source gives its one report, and its twin
# none. RUNS repeats them, and RULES is a pattern for their names.
# shellcheck source=../support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"

pes=$1 source=$2
shift 2
compile=("$@")

# A CANN program finds its PE by who takes a folder first.
run_rule() {
    rm -rf pe0
    RULES_PORT=$(free_port) run timeout 60 oshrun --bind-to none -n "$pes" ./rules "$@"
}

check_rule() {
    local name=$1 pattern=$2 named
    run_rule "$name" racy
    expect_status 66
    expect_count 1 err 'data race'
    expect err "$pattern"
    named=$(sed -En "s/^  .* by .* at $source:([0-9]+) .*/line \1/p" err | sort -u)
    [[ $named == "$(grep '^line' out | sort -u)" ]] || fail "the report names other lines"

    run_rule "$name" mended
    expect_status 0
    expect_no err .
}

case_rules() {
    local name pattern round checked=0
    "${compile[@]}" -fsanitize=shmem -Wall -Werror -I"$TEST_SOURCE_DIR/tests" -o rules \
        "$TEST_SOURCE_DIR/tests/races/$source"
    ./rules >list
    while read -r -u 3 name pattern; do
        [[ $name =~ ${RULES:-.} ]] || continue
        echo "rule $name"
        for ((round = 0; round < ${RUNS:-1}; round++)); do
            check_rule "$name" "$pattern"
            checked=$((checked + 1))
        done
    done 3<list
    ((checked > 0)) || fail "no rule has run"
}

run_cases rules
