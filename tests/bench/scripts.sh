#!/usr/bin/env bash
# bench/links.sh and bench/footprint.sh run and print their tables. No case judges a speed.
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"

# script NAME OPTION...
script() {
    mkdir -p build
    ln -sfn "$TEST_BUILD_DIR/bin" build/bin
    run "$TEST_SOURCE_DIR/bench/$1" build "${@:2}"
}

case_footprint() {
    script footprint.sh --per-host 2 2 6
    expect_status 0
    expect out '^\| 2 \| an atomic to every PE \| [0-9.]+ \([0-9.]+\) \| [0-9.]+ \([0-9]+\) \| 0\.0 \(0\) \|$'
    expect out '^\| 6 \| an atomic to every PE \| .* \| [4-9]\.[0-9] \([0-9]+\) \|$'
}

case_links() {
    ((EUID == 0)) || skip "network namespaces need root"
    script links.sh --rates 300,100 --weights 3,1 --case put:1M --seconds 0.05
    expect_status 0
    expect out '^\| .link1. \| 100 \| [0-9]+ \| [0-9.]+% \|$'
    expect out '^\| .link0=3,link1=1. \| 400 \| '
    expect out '^\| .link0,link1. \| 400 \| '
    script links.sh --rates 300,100 --cut 0 --case put:1M --seconds 0.05
    expect_status 0
    expect out '^\| .link0. is cut \| 100 \| [0-9]+ \| '
    expect out '^\| .link0. has returned \| 400 \| [0-9]+ \| '
    script links.sh --rates 300,100 --cut 2
    expect_status 2
    script links.sh --rates 300,100 --weights 1
    expect_status 2
    expect err 'one weight for each rate'
}

run_cases "$@"
