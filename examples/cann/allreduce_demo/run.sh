#!/bin/bash
# Runs allreduce_demo on this host.
# shellcheck source=examples/cann/common/run.sh
source "$(dirname "$(readlink -f "$0")")/../common/run.sh"

parse_flags "$@"
export SHMEM_CYCLE_PROF_PE=${SHMEM_CYCLE_PROF_PE-0}
start_pes allreduce_demo
