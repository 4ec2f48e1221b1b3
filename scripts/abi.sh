#!/usr/bin/env bash
# abi.sh [--store] FOLDER JOBS: compares the public interface with its description in abi/, building
# in FOLDER. An incompatible change always fails. An addition fails until --store has recorded it.
set -euo pipefail
cd "$(dirname "$0")/.."
export LC_ALL=C

store=false
[[ $1 != --store ]] || { store=true && shift; }
build=$1 jobs=$2

# Optional libraries add nothing to the interface.
cmake -S . -B "$build" -C scripts/gcc-alone.cmake >/dev/null
cmake --build "$build" -j "$jobs" --target isomem_shared >/dev/null
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# describe_headers FOLDER HEADER...: what programs compile in, and abidiff therefore cannot see.
describe_headers() {
    local compile=(gcc -std=c11 -I "include/$1" -I include/common) probe=$scratch/probe.c
    printf '#include <%s>\n' "${@:2}" >"$probe"

    "${compile[@]}" -g -fno-eliminate-unused-debug-types -fkeep-inline-functions -c "$probe" \
        -o "$scratch/probe.o"
    {
        readelf --debug-dump=info "$scratch/probe.o" | awk '
            /DW_TAG_/ { tag = $NF }
            /DW_AT_name/ { name = $NF; if (tag == "(DW_TAG_typedef)") print "type", name }
            /DW_AT_const_value/ && tag == "(DW_TAG_enumerator)" { print "constant", name, $NF }'
        nm "$scratch/probe.o" | awk '$2 == "t" && $3 ~ /^(acl|Hccl|Hcomm)/ { print "inline", $3 }'
    } | awk 'NR == FNR { ours[$0]; next } $1 == "inline" || $2 in ours' \
        <(grep -rhoE '\w+' "include/$1" include/common | grep -vxE '(u?int[0-9]+|size|ptrdiff)_t') -

    # Macros named ISOMEM_ are the headers' own machinery, but for the launch. Versions may rise.
    "${compile[@]}" -E -dD "$probe" | awk '
        /^# [0-9]+ "/ { ours = $3 ~ /^"include\// }
        ours && $1 == "#define" { defined[$2] }
        ours && $1 == "#undef" { for (name in defined) if (index(name "(", $2 "(") == 1) delete defined[name] }
        END {
            for (name in defined)
                if (name ~ /^ISOMEM_/ && name !~ /^ISOMEM_LAUNCH\(/ || name ~ /_VER(SION)?$/) continue
                else if (sub(/\(.*/, "", name)) print "\"@macro " name "\""
                else print "\"@constant " name "\"", name
        }' >"$scratch/macros"
    cat "$probe" "$scratch/macros" | "${compile[@]}" -E -P - | sed -n 's/^"@\([^"]*\)"/\1/p'
}

{
    describe_headers openshmem shmem.h shmemx.h pshmem.h isomem.h | sed 's/^/openshmem /'
    describe_headers aclshmem aclshmem_kernel.h shmem.h acl/acl.h hccl/hccl.h | sed 's/^/aclshmem /'
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    sed -n 's/^| `\([A-Z_]*\)`.*/setting \1/p' docs/settings.md
} | sort -u >"$scratch/names.txt"

abidw --headers-dir include --drop-private-types --drop-undefined-syms --exported-interfaces-only \
    --no-{architecture,comp-dir-path,corpus-path,elf-needed,parameter-names,show-locs} \
    --short-locs --type-id-style hash "$build/lib/libisomem.so" >"$scratch/new.xml"
grep -q '<function-decl' "$scratch/new.xml" || {
    echo "The library in $build has no debug information; remove that folder." >&2
    exit 1
}
gzip -dc abi/library.xml.gz >"$scratch/old.xml"

library_matches() { cmp -s "$scratch"/{old,new}.xml || abidiff "$@" "$scratch"/{old,new}.xml; }

compatible=true
library_matches --no-added-syms || compatible=false
! comm -23 abi/names.txt "$scratch/names.txt" | sed 's/^/removed or changed: /' | grep . ||
    compatible=false
if ! $compatible; then
    echo "This breaks programs that were built for a release; see docs/contributing.md." >&2
    exit 1
fi

if $store; then
    gzip -9n <"$scratch/new.xml" >abi/library.xml.gz
    cp "$scratch/names.txt" abi/names.txt
elif ! library_matches || ! diff abi/names.txt "$scratch/names.txt"; then
    echo "The interface has grown. If that is meant to stay for ever, run: make abi" >&2
    exit 1
fi
