#!/bin/bash
# oshrun: its command line, binding, statuses, signals, and what it leaves behind.
# shellcheck disable=SC2016 # the PEs' shells expand what is in single quotes
# shellcheck source=tests/bootstrap/stage.sh
source "$TEST_SOURCE_DIR/tests/bootstrap/stage.sh"

each() { run oshrun --bind-to none -n "$1" bash -c "$2"; }

case_command_line() {
    run oshrun --help
    expect_status 0
    expect out '^usage: oshrun'
    KEPT=kept run oshrun -np 2 -x KEPT -x NEW=a=b --oversubscribe --bind-to=none -- \
        bash -c 'echo "$ISOMEM_PE/$ISOMEM_NPES $KEPT $NEW $0"' -n
    expect_status 0
    expect_count 2 out '^[01]/2 kept a=b -n$'
    local mistake
    for mistake in '' '-n 2' '-n' '-n 0 true' '-n 2x true' '-n 16385 true' '--bind-to socket true' \
        '--hostfile hosts true' '--what true' '-x =1 true'; do
        # shellcheck disable=SC2086 # several words
        run oshrun $mistake
        expect_status 2
        expect err '^isomem: oshrun: '
    done
}

case_what_other_launchers_do_is_refused_by_name() {
    local words
    for words in '-H a,b' '--host=a' '-hosts a,b' '-machinefile list' '-f list' '-N2' '-ppn 1' \
        '--map-by node'; do
        # shellcheck disable=SC2086 # several words
        run oshrun $words true
        expect_status 2
        expect err 'on this host only. Use mpirun, mpiexec or srun'
    done
    run oshrun -n 1 touch one : -n 1 touch two
    expect_status 2
    expect err 'a second program.* Use mpirun or mpiexec'
    [[ ! -e one ]] || fail "the first program ran"
    run oshrun -- echo a : b
    expect out '^a : b$'
}

case_allocation_of_several_nodes() {
    printf 'a\na\nb\n' >nodes
    local setting
    for setting in SLURM_JOB_NUM_NODES=2 PBS_NODEFILE=nodes 'LSB_MCPU_HOSTS=a 2 b 1' NHOSTS=2; do
        run env "$setting" oshrun true
        expect_status 0
        expect err 'warning: .*allocation has 2 nodes.* only this one; use (srun|mpirun)'
    done
    printf 'a\na\n' >nodes
    run env SLURM_JOB_NUM_NODES=1 PBS_NODEFILE=nodes 'LSB_MCPU_HOSTS=a 2 ' oshrun true
    expect_no err .
    run env SLURM_JOB_NUM_NODES=2 SLURM_STEP_NUM_TASKS=2 oshrun true
    expect_no err .
}

case_separate_jobs() {
    local command
    for command in 'env ISOMEM_NPES=1 oshrun -n 2' 'oshrun -n 2 -x ISOMEM_NPES=1' \
        'oshrun -n 2 env ISOMEM_NPES=1'; do
        # shellcheck disable=SC2086 # several words
        run $command actor open hello close
        expect_status 0
        expect_count 2 out '^PE 0 of 1$'
    done
    run oshrun -n 1 oshrun -n 2 actor open hello close
    expect_count 2 out '^PE [01] of 2$'
}

case_tagged_output() {
    run oshrun --tag-output -n 2 bash -c 'seq 30000; echo trouble >&2
        head -c 100000 /dev/zero | tr "\0" x; echo; echo; printf "last of $ISOMEM_PE"'
    expect_status 0
    local pe
    for pe in 0 1; do
        sed -n "s/^\[$pe\] //p" out | tr -d '\n' >got
        { seq 30000 && head -c 100000 /dev/zero | tr '\0' x && echo "last of $pe"; } | tr -d '\n' |
            cmp - got || fail "PE $pe's output has changed"
        expect err "^\[$pe\] trouble$"
    done
    ! grep -qv '^\[[01]\] ' out || fail "a line has no tag"
}

case_missing_program() {
    run oshrun -n 4 ./absent
    expect_status 127
    expect_count 1 err .
    expect err 'cannot run "./absent": No such file'
    touch plain
    run oshrun -n 4 ./plain
    expect_status 126
    printf '#!/bin/sh\necho found\n' >nearby && chmod +x nearby
    run oshrun nearby
    expect out '^found$'
}

allowed_cpus() { run oshrun "$@" bash -c 'echo "$ISOMEM_PE $(grep Cpus_allowed_list /proc/$$/status)"'; }

case_binding() {
    (($(nproc) > 1)) || skip "needs two cores"
    taskset -c 0,1 true 2>/dev/null || skip "needs cores 0 and 1"
    taskset -pc 0,1 $BASHPID >/dev/null
    export HWLOC_SYNTHETIC='core:2 pu:1'
    allowed_cpus -n 2
    expect out '^0 .*:.0$'
    expect out '^1 .*:.1$'
    run oshrun --report-bindings -n 2 true
    expect_count 2 err '^isomem: PE ([01]): bound to CPU \1$'
    run oshrun --report-bindings -n 3 true
    expect_count 3 err '^isomem: PE [012]: not bound, and may run on CPUs 0-1$'
    allowed_cpus -n 3
    expect_count 3 out ':.0-1$'
    allowed_cpus -n 2 --bind-to none
    expect_count 2 out ':.0-1$'
    allowed_cpus -n 3 --bind-to core
    expect_count 2 out ':.0$'
    if grep -q 'ISM_HAVE_HWLOC 1' "$TEST_BUILD_DIR/generated/config.h"; then
        HWLOC_SYNTHETIC='core:1 pu:2' allowed_cpus -n 2
        expect_count 2 out ':.0-1$'
    fi
    unset HWLOC_SYNTHETIC
    taskset -pc 1 $BASHPID >/dev/null
    allowed_cpus --bind-to core
    expect out ':.1$'
}

case_standard_input_goes_to_pe_0() {
    each 3 'echo "$ISOMEM_PE read [$(cat)]"' <<<"text"
    expect out '^0 read \[text\]$'
    expect_count 2 out '^[12] read \[\]$'
    oshrun -n 2 actor open gather close <&- >&- 2>&-
}

case_first_failure_ends_the_rest() {
    each 3 'if ((ISOMEM_PE == 1)); then exit 7; fi; sleep 1000'
    expect_status 7
    expect_count 1 err .
    expect err '^isomem: PE 1: ending the job: PE 1 exited with status 7$'
    each 2 'trap "" TERM; if ((ISOMEM_PE == 0)); then kill -USR1 $$; fi; sleep 1000'
    expect_status 138
    expect err 'PE 0 was killed by signal 10 .SIGUSR1'
}

case_failure_after_finalize_lets_the_rest_finish() {
    each 2 'actor open close; if ((ISOMEM_PE == 1)); then exit 4; fi; sleep 1; echo done'
    expect_status 4
    expect out '^done$'
    expect_no err .
}

case_signals_are_forwarded() {
    launch -n 2 bash -c 'trap "echo got USR1" USR1; trap "echo got TERM; exit 9" TERM
        touch ready.$ISOMEM_PE; while :; do sleep 0.02; done'
    await_files ready.{0,1}
    kill -USR1 "${pids[job]}"
    await awk '/got USR1/ { n++ } END { exit n != 2 }' out.job
    kill -TERM "${pids[job]}"
    finish job 9
    expect_count 2 out 'got TERM'
    expect_no err .
}

# script(1) gives oshrun a terminal, and types what comes through the pipe.
case_terminal_input_and_interrupt() {
    echo 'trap "echo interrupted >>seen; exit 5" INT
        if ((ISOMEM_PE == 0)); then read -r line; echo "$line" >typed; fi
        touch "ready.$ISOMEM_PE"; while :; do sleep 0.02; done' >pe.sh
    run env --default-signal=INT script -qec 'exec oshrun -n 2 bash pe.sh' /dev/null \
        < <(echo words && await_files ready.{0,1} && printf '\003' && await_files seen)
    expect_status 5
    expect typed '^words$'
    expect_count 2 seen interrupted
}

case_pe_that_ignores_sigterm_is_killed() {
    launch -n 2 bash -c 'trap "" TERM; touch ready.$ISOMEM_PE; sleep 1000'
    await_files ready.{0,1}
    kill -TERM "${pids[job]}"
    finish job 143
}

# Each case ends with a check that none of its processes is left.
family='(setsid sleep 1000 &); sleep 1000 & echo $PPID >supervisor; actor open watch mark=pid hold'

case_killed_launcher_leaves_no_process() {
    launch -n 2 bash -c "$family"
    await_files pid.{0,1}
    kill -KILL "${pids[job]}"
    finish job 137
    expect_nothing_left
    expect_count 1 err.job 'oshrun was killed'
    rm pid.*
    launch -n 2 bash -c "$family"
    await_files pid.{0,1}
    kill -KILL "$(<supervisor)"
    finish job 137
}

case_daemons_do_not_outlive_the_job() {
    each 2 '(setsid sleep 1000 &)'
    expect_status 0
    no_case_processes || fail "a process is left"
}

case_hundreds_of_pes() {
    run prlimit --nofile=1024 oshrun -n 300 actor open gather hello close
    expect_status 0
    expect_count 300 out ' of 300$'
    run prlimit --nofile=64:1024 oshrun -n 40 bash -c 'ulimit -n'
    expect_count 40 out '^64$'
    run prlimit --nofile=64 oshrun -n 40 true
    expect_status 1
    expect err 'descriptor limit is 64: raise .ulimit -n'
}

case_script_runs_two_programs_in_turn() {
    each 3 'actor open gather hello close && actor open second hello close'
    expect_status 0
    expect_count 6 out ' of 3$'
}

case_death_behind_a_wrapper() {
    each 2 'actor open watch gather 1:raise=6 hold; sleep 1000'
    expect_failure
    expect err 'ending the job: (PE 1 was killed by signal 6|the connection to PE 1 was lost)'
}

case_valgrind_as_wrapper() {
    command -v valgrind >/dev/null || skip "valgrind is missing"
    need_plain_build
    run oshrun --bind-to none -n 2 valgrind -q --error-exitcode=9 --leak-check=full actor cycles=2
    expect_status 0
    expect_no err .
}

case_wrapper_that_closes_descriptors() {
    each 2 'eval "exec ${ISOMEM_LAUNCHER%%:*}>&-"; actor open'
    expect_status 3
    expect err 'cannot reach oshrun: descriptor [0-9]+ was closed'
}

case_program_started_by_a_pe_is_alone_or_a_new_job() {
    run oshrun --bind-to none -n 2 actor open 'system=actor open hello close' \
        '0:system=oshrun -n 3 actor open hello close' second close
    expect_status 0
    expect_count 2 out '^PE 0 of 1$'
    expect_count 3 out ' of 3$'
}

case_cycles_leak_nothing_in_oshrun() {
    run prlimit --nofile=40 oshrun --bind-to none -n 2 actor cycles=1000
    expect_status 0
}

run_cases "$@"
