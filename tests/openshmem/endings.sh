#!/usr/bin/env bash
# The ways in which a program can end, with the shared and the static library; and what it prints at
# its start.
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"
programs=("$TEST_BUILD_DIR"/tests/openshmem/openshmem_endings{,_static})

job() { run oshrun --bind-to none -n 3 "$@"; }

# ends_well ENDING COUNT REGEX
ends_well() {
    local program
    for program in "${programs[@]}"; do
        job "$program" "$1"
        expect_status 0
        expect_count "$2" out "$3"
        expect_no err .
    done
}

case_handler_before_init() { ends_well handler_before_init 3 '^finalized with 7$'; }
case_handler_after_init() { ends_well handler_after_init 3 '^finalized with 7$'; }
case_static_destructor() { ends_well static_destructor 3 '^finalized with 7$'; }
case_forked_child() { ends_well forked_child 3 '^handler saw 7$'; }
case_start_pes() { ends_well start_pes 1 '^read 41$'; }
case_start_pes_handler() { ends_well start_pes_handler 3 '^handler saw 7$'; }
case_start_pes_finalize() { ends_well start_pes_finalize 3 '^finalized with 7$'; }
case_start_pes_forked_child() { ends_well start_pes_forked_child 3 '^handler saw 7$'; }
case_successor_finalizes() { ends_well successor_finalizes 3 '^finalized with 7$'; }
case_start_pes_successor() { ends_well start_pes_successor 3 '^handler saw 7$'; }

case_last_thread_ends_without_finalize() {
    job "${programs[0]}" one_thread_exit
    expect_failure
    expect err 'PE 1.*finalize'
}

case_program_named_like_our_threads() {
    ln -s "${programs[0]}" isomem-namesake
    job ./isomem-namesake successor_finalizes
    expect_status 0
    expect_count 3 out '^finalized with 7$'
}

case_global_exit() {
    local code
    for code in 0 42; do
        job "${programs[0]}" global_exit "$code"
        expect_status "$code"
        expect out '^last words$'
        expect_no err '^isomem: '
    done
}

mpirun=(mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none
    --mca oob_tcp_if_include lo -n 3)

expect_streams() {
    expect_status "$1"
    expect_count 3 out '^PE [0-2] found it$'
    expect_count 3 out '^PE [0-2] cleaned up$'
    expect_no out barrier
    expect_no err '^isomem: '
    [[ $(cat result.{0,1,2}) == $'42\n42\n42' ]] || fail "a file has lost its text"
    rm result.*
}

case_global_exit_writes_out_cxx_streams() {
    job "${programs[0]}" streams 0
    expect_streams 0
    job "${programs[1]}" streams 7
    expect_streams 7
}

case_global_exit_under_mpirun() {
    command -v mpirun.openmpi >/dev/null || skip "Open MPI's mpirun is missing"
    run "${mpirun[@]}" "${programs[0]}" streams 0
    expect_streams 0
    run "${mpirun[@]}" "${programs[0]}" exit_beside_work 0
    expect_status 0
}

case_static_program_is_refused_where_it_cannot_run() {
    command -v mpirun.openmpi >/dev/null || skip "Open MPI's mpirun is missing"
    need_plain_build
    run oshcc -static "$TEST_SOURCE_DIR/tests/release/project/ring.c" -o static
    expect_status 0
    if [[ -n ${ISOMEM_PES_PER_HOST:-} ]]; then
        run oshrun -n 2 ./static
    else
        run "${mpirun[@]}" ./static
    fi
    expect_status 1
    expect err 'a program linked with -static cannot load it'
}

case_early_exit() {
    local ending
    for ending in early_exit start_pes_early_exit; do
        job "${programs[0]}" "$ending" 5
        expect_status 5
        expect err 'PE 1'
    done
    job "${programs[0]}" early_exit 0
    expect_failure
    expect err 'PE 1.*finalize'
}

case_version_and_settings() {
    SHMEM_VERSION=1 job allgather
    expect_count 1 err '^isomem: PE 0: isomem [0-9.]+, OpenSHMEM 1\.6$'
    expect_count 1 err .
    expect_no out OpenSHMEM
    SMA_INFO=1 SHMEM_SYMMETRIC_SIZE=20m job allgather
    expect_status 0
    expect_count 1 err '^isomem: PE 0: SHMEM_SYMMETRIC_SIZE=20m: Size of'
}

run_cases "$@"
