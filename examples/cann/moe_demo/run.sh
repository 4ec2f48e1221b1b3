#!/bin/bash
# Runs moe_demo on this host.
# shellcheck source=examples/cann/common/run.sh
source "$(dirname "$(readlink -f "$0")")/../common/run.sh"

parse_flags "$@"
start_pes moe_demo
