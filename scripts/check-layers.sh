#!/usr/bin/env bash
# Fails if a layer includes a header of a layer above or beside it.
set -euo pipefail
cd "$(dirname "$0")/../src"

declare -A height=([base]=0 [control]=1 [bootstrap]=2 [transport]=2 [core]=3 [collective]=4
    [device]=5 [openshmem]=6 [cann]=6 [hccl]=6 [extension]=6 [sanitizer]=6 [python]=6)

status=0
while IFS=: read -r file line text; do
    layer=${file%%/*} header=${text#*\"} header=${header%%\"*} target=${header%%/*}
    if [[ $target == .. ]] || { [[ -f $header && $target != "$layer" ]] &&
        ((height[$target] >= height[$layer])); }; then
        echo "src/$file:$line: the $layer layer may not include $header" >&2
        status=1
    fi
done < <(grep -rn '^#include ".*/' -- */)
# The route is chosen in core/, so nothing above it drives the network itself.
if grep -rn -e '->ops->' collective device openshmem cann hccl extension python >&2; then
    echo "these lines go around the router; use core/operation.h" >&2
    status=1
fi
exit $status
