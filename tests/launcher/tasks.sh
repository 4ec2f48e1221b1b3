#!/bin/bash
# Starts that rest on a launcher's variables alone. The launchers themselves are in real.sh.
# shellcheck source=tests/launcher/cluster.sh
source "$TEST_SOURCE_DIR/tests/launcher/cluster.sh"

# as_srun STEP NODELIST HOST... -- COMMAND...: a task on each host.
as_srun() {
    local step=$1 list=$2 hosts=() task
    shift 2
    while [[ $1 != -- ]]; do hosts+=("$1") && shift; done
    for task in "${!hosts[@]}"; do
        [[ ${hosts[task]} != absent ]] || continue
        start_on "${hosts[task]}" SLURM_JOB_ID=7 SLURM_STEP_ID="$step" SLURM_PROCID="$task" \
            SLURM_STEP_NUM_TASKS=${#hosts[@]} SLURM_STEP_NODELIST="$list" "${@:2}"
    done
}

# as_torchrun RANK HOST SETTING... COMMAND...: one of two workers.
as_torchrun() {
    start_on "$2" TORCHELASTIC_RUN_ID=none RANK="$1" WORLD_SIZE=2 LOCAL_WORLD_SIZE=1 \
        MASTER_ADDR=h1 MASTER_PORT=29500 "${@:3}"
}

listeners() { on_host h1 ss -Htln | awk '{ sub(/.*:/, "", $4); print $4 }'; }
has_listeners() { [[ $(listeners | wc -l) == "$1" ]]; }

case_steps_share_hosts() {
    add_cluster 2
    as_srun 0 'h[1-2]' h1 h2 h1 -- ring again
    finish_tasks
    expect_job h1 h2 h1
    name_address r2n07 10.77.0.1
    as_srun 1 'r[2-3]n[07,09],h2' h1 h2 -- actor open hello close
    as_srun 2 h1,h2 h1 h2 h2 -- actor open hello close
    finish_tasks
    expect_status 0
    expect_count 2 out '^PE [01] of 2$'
    expect_count 3 out '^PE [012] of 3$'
}

case_port_of_a_step_is_taken() {
    add_cluster 2
    as_srun 0 'h[1-2]' h1 absent -- actor open
    await has_listeners 1
    local port
    port=$(listeners)
    kill "$(on_host h1 ss -Htlnp | sed 's/.*pid=\([0-9]*\).*/\1/')"
    finish_tasks
    # Another job holds the port, and must not even notice.
    on_host h1 env ISOMEM_PE=0 ISOMEM_NPES=2 SHMEM_UID_SESSION_ID="0.0.0.0:$port" \
        actor open close 2>other &
    local other=$!
    await has_listeners 1
    as_srun 0 'h[1-2]' h1 h2 -- actor open hello close
    finish_tasks
    expect_status 0
    expect_count 2 out '^PE [01] of 2$'
    on_host h2 env ISOMEM_PE=1 ISOMEM_NPES=2 SHMEM_UID_SESSION_ID="h1:$port" actor open close
    wait "$other"
    expect_no other .
}

case_task_that_never_comes() {
    add_cluster 2
    as_srun 0 'h[1-2]' h1 absent -- ISOMEM_CONNECT_SECONDS=0.2 actor open
    finish_tasks
    expect_failure
    expect err 'PE 1 of 2 did not join within 0.2 s'
    as_srun 0 'h[1-2]' absent h2 -- ISOMEM_CONNECT_SECONDS=0.2 actor open
    finish_tasks
    expect_failure
    expect err 'PE 0 did not appear at 10.77.0.1:.*see that every task calls init'
}

case_node_name_does_not_resolve() {
    add_cluster 2
    as_srun 0 'cloud[1-2]' absent h2 -- RES_OPTIONS=attempts:0 actor open
    finish_tasks
    expect_failure
    expect err 'cannot resolve the host "cloud1" in SLURM_STEP_NODELIST.*SHMEM_UID_SESSION_ID'
    as_srun 0 'cloud[1-2]' h1 h2 -- SHMEM_UID_SESSION_ID=10.77.0.1:7000 actor open hello close
    finish_tasks
    expect_status 0
    expect_count 2 out '^PE [01] of 2$'
}

# Each worker is also the only task of a step with PMIx, as under `srun torchrun`.
case_torchrun() {
    add_cluster 2
    export PMIX_RANK=0 SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0
    as_torchrun 1 h2 ring
    as_torchrun 0 h1 MASTER_ADDR=localhost ring
    finish_tasks
    expect_job h1 h2
    as_torchrun 0 h1 actor open 'system=actor open hello close' close
    as_torchrun 1 h2 actor open 'system=actor open hello close' close
    finish_tasks
    expect_status 0
    expect_count 2 out '^PE 0 of 1$'
}

case_launches_that_cannot_be_joined() {
    run env PMI_SIZE=4 PMI_RANK=1 actor open
    expect_failure
    expect err 'PMI_SIZE=4, but the launcher offers neither PMIx nor PMI.*ISOMEM_NPES=1'
    run env PMI_SIZE=4 PMI_RANK=1 PMI_FD=77 actor open
    expect_failure
    expect err "connection to the launcher's PMI server is closed"
    run env SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=1 actor open
    expect_failure
    expect err 'SLURM_STEP_NODELIST is "", not the name of a host'
    run env TORCHELASTIC_RUN_ID=x WORLD_SIZE=2 RANK=2 actor open
    expect_failure
    expect err 'RANK is "2", not the number of one of the tasks'
    run env PMI_SIZE=4 PMI_RANK=1 isomem doctor --no-self-test
    expect_status 1
    expect out 'the job did not start: .*PMI_SIZE=4'
}

case_jobs_of_one() {
    local launch
    for launch in 'ISOMEM_NPES=1 PMI_SIZE=4' 'ISOMEM_NPES=1 PMIX_RANK=3' \
        'ISOMEM_NPES=1 SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=1' \
        'ISOMEM_NPES=1 TORCHELASTIC_RUN_ID=x WORLD_SIZE=2 RANK=1' \
        'SLURM_NTASKS=4 SLURM_PROCID=0' 'SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0'; do
        # shellcheck disable=SC2086 # several words
        run env $launch actor open hello close
        expect out '^PE 0 of 1$'
        expect_no err .
    done
    # As typed into the shell of `srun -n 4 --pty bash`.
    run env SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 SLURM_PTY_PORT=1 SLURM_TASK_PID=$$ \
        setsid -w actor open hello close
    expect out '^PE 0 of 1$'
    expect err 'warning: .*from the shell of .srun --pty'
}

run_cases "$@"
