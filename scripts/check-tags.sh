#!/usr/bin/env bash
# Fails if a struct, union or enum tag is defined twice in the library and its tools.
set -euo pipefail
cd "$(dirname "$0")/.."

grep -rnoP --include='*.[ch]' '\b(struct|union|enum) \K\w+(?= \{)' src tools include | awk -F: '
    $3 in first { print $1 ":" $2 ": the tag " $3 " is also defined at " first[$3]; status = 1 }
    { first[$3] = $1 ":" $2 }
    END { exit status }' >&2
