#!/usr/bin/env bash
# Sharing the globals is invisible to the program, or else is not done.
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"
program=$TEST_BUILD_DIR/tests/openshmem/openshmem_statics

job() {
    run oshrun --bind-to none -n 3 "$program" "$1"
    expect_status 0
}

is_mapped() {
    job "$1"
    expect out '^mapped$'
    expect_no err .
}

# stays_private HABIT REASON
stays_private() {
    job "$1"
    expect out '^not mapped$'
    expect_count 1 err "PE 0: warning: there is no pointer to PE 1's global variables, because $2"
}

case_plain() { is_mapped none; }
case_sleeper() { ISOMEM_GLOBALS=shared is_mapped sleeper; }
case_sleeper_that_may_be_late() { job sleeper; } # on a loaded machine it can count as running
case_deaf_sleeper() { stays_private deaf_sleeper 'another thread'; }
case_reader() { stays_private reader 'another thread was running'; }
case_stream() { stays_private stream 'another thread was running'; }
case_other_stack() { stays_private other_stack "(a thread's stack|another thread was running)"; }
case_own_stack() { stays_private own_stack "a thread's stack"; }
case_guard() { stays_private guard 'some of their pages were protected'; }
case_remapped() { stays_private remapped 'some of their pages were protected or mapped anew'; }

case_setting() {
    ISOMEM_GLOBALS=private job none
    expect out '^not mapped$'
    expect_no err .
}

run_cases "$@"
