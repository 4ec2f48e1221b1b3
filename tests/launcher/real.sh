#!/bin/bash
# The launchers of clusters, each starting jobs on hosts in namespaces.
# shellcheck disable=SC2016 # the tasks' shells expand what is in single quotes
# shellcheck source=tests/launcher/cluster.sh
source "$TEST_SOURCE_DIR/tests/launcher/cluster.sh"
PATH=$PATH:/usr/sbin

need() { command -v "$1" >/dev/null || skip "$1 is missing"; }

# What every launcher must do. $launch starts three tasks, on the hosts h1, h2 and h3.
launches() {
    run "${launch[@]}" ring again
    expect_job h1 h2 h3
    run "${launch[@]}" ring exit=0
    expect_job h1 h2 h3
    run "${launch[@]}" ring exit=7
    [[ $status =~ ^(${status_after_7:-7})$ ]] || fail "exit status $status after a global exit with 7"
    run "${launch[@]}" ring abort
    expect_failure
    run "${launch[@]}" env ISOMEM_NPES=1 ring
    expect_status 0
    expect_count 3 out '^PE 0 of 1 on'
    # With direct connections, Slurm's PMIx at times notices the exit first, and cancels the step.
    SLURM_PMIX_DIRECT_CONN=false run "${launch[@]}" env ISOMEM_CONNECT_SECONDS=1 \
        sh -c '[ "$(hostname)" = h2 ] || exec ring'
    expect_failure
    expect err "$1"
}

doctor_sees_all_hosts() {
    run "${launch[@]}" isomem doctor --no-self-test
    expect_status 0
    expect_count 3 out '^Host [012]: h[123]'
    expect_count 3 out '^ +[012] h[123] +eth0 +TCP .*B/s'
}

case_open_mpi() {
    need mpirun.openmpi
    add_cluster 3
    launch=(on_host h1 mpirun.openmpi --allow-run-as-root --bind-to none -H 'h1,h2,h3' -n 3
        --mca plm_rsh_agent "$(remote_shell)" --mca odls_base_sigkill_timeout 0)
    run "${launch[@]}" ring again
    expect_job h1 h2 h3
    add_dead_end h1 eth1 10.99.0.1/24
    on_host h1 ip route add default dev eth1
    run "${launch[@]}" --mca oob_tcp_if_include eth0 ring
    expect_job h1 h2 h3
}

# MPIEXEC names another launcher of the family, such as a newer MPICH's, MVAPICH's or Intel's.
case_mpich() {
    local mpiexec=${MPIEXEC:-mpiexec.hydra} is_intels=false status_after_7
    need "$mpiexec"
    # Intel's kills the other tasks once any has failed, and reports those kills.
    [[ $("$mpiexec" --version) != Intel* ]] || is_intels=true status_after_7='7|255'
    add_cluster 3
    launch=(on_host h1 "$mpiexec" -launcher ssh -launcher-exec "$(remote_shell)" -hosts 'h1,h2,h3'
        -ppn 1 -n 3)
    launches "not all of the launcher's processes reached init"
    doctor_sees_all_hosts
    if ! $is_intels; then
        run "${launch[@]}" -pmi-port ring again
        expect_job h1 h2 h3
    fi
    run on_host h2 "$mpiexec" -n 2 ring
    expect_job h2 h2
}

case_beside_mpich() {
    need mpiexec.hydra
    need with_mpich
    add_hosts h1
    local order
    for order in isomem_first mpi_first through_mpi; do
        run on_host h1 mpiexec.hydra -n 2 with_mpich "$order"
        expect_status 0
        expect_count 2 out '^PE [01] of 2 agrees$'
    done
    MPI_POSES_AS='MVAPICH2 Version : 2.3.7' run on_host h1 mpiexec.hydra -n 2 with_mpich through_mpi
    expect_status 0
    expect_count 2 out '^PE [01] of 2 agrees$'
    MPI_POSES_AS='Other MPI 1.0' run on_host h1 mpiexec.hydra -n 2 with_mpich through_mpi
    expect_failure
    expect err '"Other MPI 1.0", is neither Open MPI nor of the MPICH family'
}

nodes_are_idle() { [[ $(on_host h1 sinfo -h -t idle -o %D 2>/dev/null) == 3 ]]; }

start_slurm() {
    local program host dir=$PWD/slurm
    for program in munged slurmctld slurmd srun; do need $program; done
    add_cluster 3
    mkdir -p "$dir"/{state,local,h1,h2,h3}
    head -c 128 /dev/urandom >"$dir/key"
    chmod 600 "$dir/key"
    export SLURM_CONF=$dir/slurm.conf
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=h1
SlurmUser=root
AuthInfo=socket=$dir/munge
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/%n
SlurmctldPidFile=$dir/controller.pid
SlurmdPidFile=$dir/%n.pid
SlurmctldLogFile=$dir/controller.log
SlurmdLogFile=$dir/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MailProg=/bin/true
ReturnToService=2
KillWait=2
TmpFS=$dir/local
NodeName=h[1-3] CPUs=4
PartitionName=all Nodes=ALL Default=YES State=UP
END
    # Named, so that slurmd does not look for one. No plug-in here uses it.
    echo CgroupPlugin=cgroup/v1 >"$dir/cgroup.conf"
    munged --force --foreground --key-file "$dir/key" --seed-file "$dir/seed" \
        --pid-file "$dir/munge.pid" --socket "$dir/munge" &>"$dir/munge.log" &
    await test -S "$dir/munge"
    on_host h1 slurmctld -D &>/dev/null &
    await grep -qs 'Running as primary' "$dir/controller.log"
    for host in h1 h2 h3; do
        on_host $host sh -c 'mount -t tmpfs none slurm/local && exec slurmd -D' &>/dev/null &
    done
    await nodes_are_idle
}

# A step's daemon can outlive its job by minutes, while it retries a PMIx fence with a node whose
# task has exited.
stop_slurm() {
    local pid
    cat slurm/*.pid | xargs kill
    wait
    for pid in $(case_processes); do
        ! grep -qsx slurmstepd "/proc/$pid/comm" || kill -KILL "$pid" 2>/dev/null || :
    done
    rm -rf slurm
}

case_slurm() {
    start_slurm
    launch=(on_host h1 srun -N 3)
    launches 'PE 1 of 3 did not join'
    doctor_sees_all_hosts
    run "${launch[@]}" sh -c 'ring >/dev/null && ring'
    expect_job h1 h2 h3
    run on_host h1 srun -n 3 -w h3,h1,h3 --distribution=arbitrary ring
    expect_job h3 h1 h3

    # Two steps of one job, and a step of another job, run on the same hosts at once.
    start_on h1 salloc -Q -N 2 -w h1,h2 --ntasks-per-node 2 sh -c 'srun --overlap --ntasks-per-node 1 -n 2 ring hold &
        srun --overlap --ntasks-per-node 1 -n 2 ring hold && wait $!'
    start_on h1 srun -N 3 ring hold
    await has_lines 7 out
    touch go
    finish_tasks
    expect_status 0
    expect_count 4 out '^PE [01] of 2 on'
    expect_count 3 out '^PE [012] of 3 on'

    launch=(on_host h1 srun --mpi=pmi2 -N 3)
    launches "not all of the launcher's processes reached init"
    # Slurm may or may not complete a fence without the task that has exited.
    launch=(on_host h1 srun --mpi=pmix -N 3)
    launches "not all of the launcher's processes reached init|PE 1 of 3 did not join"
    if command -v mpiexec.hydra >/dev/null; then
        run on_host h1 salloc -Q -N 2 -w h1,h2 --ntasks-per-node 2 mpiexec.hydra -ppn 2 -n 4 ring
        expect_job h1 h1 h2 h2
    fi
    stop_slurm
}

case_torchrun() {
    need torchrun
    add_cluster 2
    # PyTorch 1.13 fails on its defaults for these two under Python 3.11. There is no worker 9.
    local node torchrun=(torchrun --redirects 9:1 --tee 9:1 --nproc_per_node 2 --no_python)
    for node in 0 1; do
        start_on "h$((node + 1))" "${torchrun[@]}" --nnodes 2 --node_rank $node --master_addr h1 ring
    done
    finish_tasks
    expect_job h1 h1 h2 h2
    run on_host h2 "${torchrun[@]}" --standalone ring
    expect_job h2 h2
}

run_cases "$@"
