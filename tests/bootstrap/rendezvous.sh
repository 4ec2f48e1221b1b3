#!/bin/bash
# PEs that meet over TCP, and what else may come to their port.
# shellcheck source=tests/bootstrap/stage.sh
source "$TEST_SOURCE_DIR/tests/bootstrap/stage.sh"

work=(open watch gather=0 gather=256 publish=70000 lookup=70000 hello close)

case_any_order_twice_on_one_port() {
    plan 3
    start_all "${work[@]}"
    finish_all 0
    expect out '^PE 2 of 3$'
    start 0 "${work[@]}"
    await is_listening
    start 2 "${work[@]}"
    start 1 "${work[@]}"
    finish_all 0
    expect_no err .
}

case_forty_pes() {
    plan 40
    start_all "${work[@]}"
    finish_all 0
}

case_spellings_of_the_address() {
    local host
    for host in localhost tcp://127.0.0.1 '[::1]' 'tcp6://[::1]'; do
        [[ $host != *::* ]] || grep -qs ' lo$' /proc/net/if_inet6 || continue
        plan 2 "$host"
        start_all open address close
        finish_all 0
        if [[ $host == *::* ]]; then expect out.0 "is at \[::1\]:$port"; fi
    done
}

case_listens_only_at_its_address() {
    plan 2 127.0.0.2
    start 0 open close
    await is_listening
    address=127.0.0.3:$port ISOMEM_CONNECT_SECONDS=0.05 start_as astray 1 open
    finish astray 3 'nothing listens there'
    start 1 open close
    finish_all 0
}

case_largest_value() {
    plan 2
    start_all open 0:publish=16777216 1:lookup=16777216 close
    finish_all 0
}

case_cycles_on_one_port_leak_nothing() {
    plan 3
    start_all cycles=200
    finish_all 0
}

case_unique_id_twice_and_beside_another_channel() {
    plan 3
    start_all open id=first second second id=next second gather close
    finish_all 0
}

case_strangers_do_no_harm() {
    plan 3
    start 0 open watch mark=joined await=go gather close
    start 1 open watch gather close
    stranger "$port" pester 1500 >before &
    local before=$!
    await grep -qs 'in place' before
    start 2 open watch gather close
    await_files joined.0
    stranger "$port" pester 1500 >during &
    await grep -qs 'in place' during
    local descriptors=("/proc/$(<joined.0)/fd/"*)
    ((${#descriptors[@]} < 80)) || fail "strangers hold ${#descriptors[@]} of PE 0's descriptors"
    touch go
    finish_all 0
    kill "$before" $!
}

case_strangers_cannot_use_up_the_descriptors() {
    plan 2
    runner=(prlimit --nofile=20)
    start 0 open gather close
    stranger "$port" pester 100 >noise &
    local stranger=$!
    await grep -qs 'in place' noise
    start 1 open gather close
    finish_all 0
    kill "$stranger"
}

case_too_few_descriptors_for_the_pes() {
    plan 20
    runner=(prlimit --nofile=16)
    ISOMEM_CONNECT_SECONDS=10 start_all open
    finish 0 3 'descriptor limit is 16: raise .ulimit -n'
    kill "${pids[@]}" 2>/dev/null || :
}

case_misfits_are_refused_and_the_job_goes_on() {
    plan 2
    start 0 open mark=joined await=go close
    n_pes=3 start_as larger 2 open
    finish larger 3 '^isomem: PE 2: .*PE counts differ: PE 2 says 3 PEs, but PE 0 says 2'
    run stranger "$port" protocol
    expect out 'speaks start-up protocol [0-9]+, but the job speaks [0-9]+'
    run stranger "$port" version
    expect out 'library versions differ: PE 1 has isomem 99.1.0'
    start 1 open close
    await_files joined.0
    start_as twin 1 open
    finish twin 3 'two PEs have the number 1'
    touch go
    finish_all 0
    expect err.0 'warning: .*PE counts differ'
}

case_misfit_with_the_unique_id_fails_the_job() {
    plan 2
    start 0 id=id open
    n_pes=3 start 1 id=id open
    finish_all 3 'PE counts differ'
}

case_time_out_names_the_missing_on_every_pe() {
    plan 7
    start 0 open
    start 3 open
    await is_listening
    # The least patient PE sets the deadline.
    ISOMEM_CONNECT_SECONDS=2 start 4 open
    local pe
    for pe in 0 3 4; do
        finish "$pe" 3 "^isomem: PE $pe: .*PEs 1-2, 5-6 of 7 did not join within 2 s"
        expect out 'failed: timeout'
    done
}

case_time_out_without_pe_0() {
    plan 2
    ISOMEM_CONNECT_SECONDS=0.1 start 1 open
    finish 1 3 "PE 0 did not appear at 127.0.0.1:$port within 0.1 s .nothing listens there"
}

case_busy_port() {
    plan 2
    start 0 open close
    await is_listening
    start_as twin 0 open
    finish twin 3 "address in use for bind listen on 127.0.0.1:$port"
    start 1 open close
    finish_all 0
}

case_incomplete_settings() {
    run env ISOMEM_PE=1 actor open
    expect err 'ISOMEM_NPES is not set'
    run env ISOMEM_PE=1 ISOMEM_NPES=2 actor open
    expect err 'SHMEM_UID_SESSION_ID is not set'
    plan 2
    start 2 open
    finish 2 3 'PE 2 is out of range: a job of 2 has PEs 0..1'
    address=127.0.0.1 start 1 open
    finish 1 3 '"127.0.0.1" is not an address for PE 0; write host:port'
    address=127.0.0.1:0 start 1 open
    finish 1 3 'has port 0'
}

case_program_started_by_a_pe_is_alone() {
    plan 2
    start_all open 'system=actor open hello close' gather close
    finish_all 0
    expect out '^PE 0 of 1$'
}

run_cases "$@"
