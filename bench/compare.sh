#!/usr/bin/env bash
# Runs isomem, the floors and each installed peer in turn, and prints how they compare.
# shellcheck source=bench/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=bench/libraries.sh
source "$bench/libraries.sh"

usage() {
    cat <<'TEXT'
Usage: bench/compare.sh BUILD_DIR [OPTION...]

  --suite LIST       Some of goals, sweep, kernels and crowd, between commas (all)
  --cases 'CASE...'  These instead of a suite, such as 'p put:4K,1M allreduce:8-1M start'.
                     `isomem bench --list` shows the cases; start is a job's start and end.
                     hccl_allreduce and the like use HCCL on private buffers. torch_float:SIZES and
                     torch_bfloat16:SIZES are PyTorch's all_reduce, and need `make python`.
                     ascendc_launch, ascendc_put and ascendc_put_wide are AscendC kernels
  --pes N            PEs for --cases (2)
  --transport LIST   Some of host, tcp and busy (one host, beside a busy process)
  --rounds N         Times that each library takes its turn (3)
  --seconds S        Time for each case and size in a round (0.05; ten times that past 2 PEs)
  --round-trip NS    For a virtual machine whose cores move: a turn counts only if the floor's
                     pingpong takes about NS nanoseconds before and after it, or else is repeated
  --peer [NAME=]DIR  A further OpenSHMEM, with DIR/bin/oshcc and DIR/bin/oshrun; repeatable
  --mpi [NAME=]DIR   A further MPI, with DIR/bin/mpicc and DIR/bin/mpiexec; repeatable
  --only LIST        Some of own, floor, peer and mpi
  --csv FILE         Keep every measurement there (BUILD_DIR/bench/measurements.csv)
  --from FILE        Measure nothing, and report on such a file
  --svg FILE         Draw the sweeps
  --page FILE.md     Replace the short tables in that page, and write FILE.svg and FILE.csv

The exit status is 1 if a run of isomem fails or a result is wrong, but not if a goal is missed.
TEXT
}

use_build "$@"
isolate "$@"
shift
declare -A option=([suite]="goals,sweep,kernels,crowd" [cases]="" [pes]=2 [transport]="" [rounds]=3
    [seconds]=0.05 [only]="own,floor,peer,mpi" [csv]=$build/bench/measurements.csv [from]="" [svg]=""
    [page]="" [round-trip]="")
peers=() mpis=()
while (($#)); do
    [[ $1 != -h && $1 != --help ]] || use_build "$1"
    [[ $1 == --peer || $1 == --mpi || $1 == --?* && -n ${option[${1#--}]+known} ]] ||
        die "unknown option $1; see --help"
    (($# > 1)) || die "$1 needs a value"
    case $1 in
    --peer) peers+=("$2") ;;
    --mpi) mpis+=("$2") ;;
    *) option[${1#--}]=$2 ;;
    esac
    shift 2
done

# need_list OPTION WORD|WORD...
need_list() {
    [[ ${option[$1]} =~ ^($2)(,($2))*$ ]] ||
        die "--$1 takes some of ${2//|/, }, between commas, not \"${option[$1]}\""
}
chosen() { [[ ,${option[$1]}, == *,$2,* ]]; }

[[ -n ${option[transport]} || -n ${option[cases]} ]] || option[transport]=host,tcp,busy
: "${option[transport]:=host,tcp}"
need_list suite 'goals|sweep|kernels|crowd'
need_list transport 'host|tcp|busy'
need_list only 'own|floor|peer|mpi'
need_count --rounds "${option[rounds]}"
need_count --pes "${option[pes]}"
[[ -z ${option[round-trip]} ]] || need_count --round-trip "${option[round-trip]}"
((option[pes] > 1)) || die "--pes must be at least 2"
if [[ ! ${option[seconds]} =~ ^[0-9]{0,2}\.?[0-9]+$ || ${option[seconds]} != *[1-9]* ]]; then
    die "--seconds takes a number above 0, not \"${option[seconds]}\""
fi
if [[ -n ${option[page]} ]]; then
    [[ $(grep -csx '<!-- \(begin\|end\) figures -->' "${option[page]}") == 2 ]] ||
        die "${option[page]} needs the lines <!-- begin figures --> and <!-- end figures -->"
    option[svg]=${option[page]%.md}.svg
fi

# Prints lines of "SETTING PES CASE...".
wanted_cases() {
    if [[ -n ${option[cases]} ]]; then
        printf "%s ${option[pes]} %s\n" host "${option[cases]}" tcp "${option[cases]}" \
            busy "${option[cases]}"
        return
    fi
    ! chosen suite goals ||
        awk '!/^(#|mean |$)/ { print $1, $2, $3 ($4 ? ":" $4 : "") }' "$bench/goals.txt"
    ! chosen suite sweep || cat <<'TEXT'
host 2 put get put_fresh get_fresh:4K,1M allreduce allgather alltoall broadcast
tcp 2 put put_quiet:8-2M get:8-16M allreduce
TEXT
    ! chosen suite kernels || cat <<'TEXT'
host 2 compare_swap random_access stencil:2K,32K,2M p_threads:1,2,4 ascendc_put_wide:1M
tcp 2 compare_swap overlap random_access stencil:2K,32K,2M p_threads:1,2,4
TEXT
    ! chosen suite crowd || cat <<'TEXT'
host 4 barrier allreduce:8,64K stencil
host 16 barrier allreduce:8,64K allgather:64 alltoall:64 stencil start
host 64 barrier allreduce:8,64K
busy 2 pingpong barrier allreduce:8
TEXT
}

# Prints one line of "SETTING PES KIND CASE..." for each job. Each kind needs its own.
plan_jobs() {
    wanted_cases | awk -v settings=",${option[transport]}," 'index(settings, "," $1 ",") {
        for (i = 3; i <= NF; i++) {
            kind = $i ~ /^(ascendc|hccl|torch)_/ ? substr($i, 1, index($i, "_") - 1) : "plain"
            job = $1 " " $2 " " ($i == "start" ? "start" : $i ~ /threads/ ? "threads" : kind)
            if (!(job in cases))
                order[++count] = job
            cases[job] = cases[job] " " $i
        }
    } END { for (i = 1; i <= count; i++) print order[i] cases[order[i]] }'
}

# time_start PES COMMAND...: the best of five runs, or of as many as fit in two seconds.
# shellcheck disable=SC2317 # take_turn calls it
time_start() {
    local pes=$1 run began took best=0 total=0
    for ((run = 0; run < 5 && total < 2000000; run++)); do
        began=${EPOCHREALTIME/./}
        "${@:2}" --start-only || return
        took=$((${EPOCHREALTIME/./} - began)) total=$((total + took))
        ((best && best < took)) || best=$took
    done
    echo "start,0,$pes,${best}000"
}

# run_job LIBRARY SETTING PES KIND CASE...
run_job() {
    local library=$1 setting=$2 pes=$3 kind=$4 role=${role_of[$1]} binding=core
    local program known request requests=() launcher command seconds=${option[seconds]}
    [[ $kind != threads && $pes -le $(nproc) ]] || binding=none
    set_launcher "$library" "$setting" "$pes" "$binding" || return 0
    # Open MPI 4.1 hangs with threads over TCP.
    [[ $kind != threads || $setting != tcp || -z ${open_mpi[$library]:-} ]] || return 0
    program=$(program_of "$library" "$setting")
    if [[ $kind == hccl || $kind == ascendc ]]; then
        [[ $role == own || $kind/$role == hccl/mpi || $kind/$role == ascendc/floor ]] || return 0
        [[ $role != own ]] || program+=-$kind
    fi
    [[ $kind != ascendc || $setting != tcp ]] || return 0 # the UB reaches only this host
    command=(timeout --foreground -k 5 600 "${launcher[@]}" "$program")
    if [[ $kind == start ]]; then
        [[ $role == own || $role == peer ]] || return 0
    else
        known=$("$program" --list | cut -d' ' -f1)
        for request in "${@:5}"; do
            request=${request#"$kind"_}
            # Only the floors and MPI lack cases; isomem explains a mistyped one.
            if [[ $role == own ]] || grep -qxF -- "${request%%:*}" <<<"$known"; then
                requests+=("$request")
            fi
        done
        ((${#requests[@]})) || return 0
        ((pes == 2)) || seconds=$(awk -v seconds="$seconds" 'BEGIN { print seconds * 10 }')
        command+=(--step 8 --seconds "$seconds" "${requests[@]}")
    fi
    record "$library" "$role" "$setting" "$pes" "$kind" "${command[@]}"
}

# run_torch_jobs SETTING PES KIND CASE...: isomem and Gloo, unbound as torchrun leaves them.
run_torch_jobs() {
    local library role launcher requests=("${@:4}")
    [[ -d $build/python/isomem ]] || {
        echo "PyTorch is not measured; run \`make python\` first" >&2
        return
    }
    set_launcher isomem "$1" "$2" none
    for library in isomem gloo; do
        [[ $library == isomem ]] && role=own || role=peer
        chosen only "$role" || continue
        record "$library" "$role" "$1" "$2" torch timeout --foreground -k 5 600 \
            env "PYTHONPATH=$build/python" GLOO_SOCKET_IFNAME=lo "${launcher[@]}" \
            "${PYTHON:-/usr/bin/python3}" "$bench/torch/all_reduce.py" "$scratch/store" "$library" \
            "${option[seconds]}" "${requests[@]#torch_}"
    done
}

# cores_are_in_place SETTING: whether --round-trip holds, within a factor of 1.5. Sets $round_trip.
cores_are_in_place() {
    local wanted=${option[round-trip]}
    [[ -n $wanted && $1 != busy ]] || return 0
    round_trip=$("$work/floor" --seconds "${option[seconds]}" pingpong |
        sed -En 's/^pingpong,.*,([0-9]+)[.0-9]*$/\1/p')
    ((3 * round_trip >= 2 * wanted && 2 * round_trip <= 3 * wanted))
}

# take_turn SETTING COMMAND...: leaves its output in $scratch, and returns its status.
take_turn() {
    local try round_trip
    for ((try = 0; try < 5000; try++)); do
        cores_are_in_place "$1" || continue
        rm -f "$scratch/store" # PyTorch's
        "${@:2}" </dev/null >"$scratch/out" 2>"$scratch/err" || return
        ! cores_are_in_place "$1" || return 0
    done
    die "--round-trip ${option[round-trip]}: the cores keep another distance, now $round_trip ns"
}

# record LIBRARY ROLE SETTING PES KIND COMMAND...
record() {
    local library=$1 role=$2 setting=$3 pes=$4 kind=$5 command=("${@:6}") result=0 prefix=
    [[ ! $kind =~ ^(ascendc|hccl|torch)$ ]] || prefix=${kind}_
    echo "round $round of ${option[rounds]}: $library, $setting, $pes PEs, $kind" >&2
    if [[ $kind == start ]]; then
        take_turn "$setting" time_start "$pes" "${command[@]}"
    else
        take_turn "$setting" "${command[@]}"
    fi || result=$?
    sed -En "s/^[a-z0-9_]+,[0-9]+,[0-9]+,[0-9.]+$/$setting,$library,$role,$prefix&/p" \
        "$scratch/out" >>"$csv"
    ((result)) || return 0
    echo "$library failed with status $result: ${command[*]}" >&2
    tail -n 12 "$scratch/err" >&2
    echo "# A run of $library failed ($setting, $pes PEs); the figures it had printed count." >>"$csv"
    [[ $role == peer || $role == mpi ]] || status=1
    [[ $role != own || $result != 2 ]] || exit 2
}

measure() {
    local library round job words peer built=()
    add_library isomem own "$build"
    add_library floor floor
    add_installed_peers
    for peer in "${peers[@]}"; do add_peer "$peer"; done
    for peer in "${mpis[@]}"; do add_mpi "$peer"; done
    for library in "${libraries[@]}"; do
        chosen only "${role_of[$library]}" || continue
        build_library "$library" || die "cannot build the benchmark for $library"
        built+=("$library")
    done
    [[ -z ${option[round-trip]} ]] || build_library floor || die "cannot build the floor"
    mapfile -t jobs < <(plan_jobs)
    ((${#jobs[@]} && ${#built[@]})) || die "these options leave nothing to measure"
    [[ ${jobs[*]} != *" ascendc "* ]] || build_ascendc || die "cannot build the AscendC benchmark"
    local note=${option[round-trip]:+; round trip between cores: about ${option[round-trip]} ns}
    printf '# %s\nsetting,library,role,case,size,pes,nanoseconds\n' \
        "$(hardware)$note; rounds: ${option[rounds]}." >"$csv"
    for ((round = 1; round <= option[rounds]; round++)); do
        for job in "${jobs[@]}"; do
            read -ra words <<<"$job"
            if [[ ${words[0]} == busy ]]; then
                while kill -0 $$ 2>/dev/null; do :; done &
                neighbour=$!
            fi
            if [[ ${words[2]} == torch ]]; then
                run_torch_jobs "${words[@]}"
            else
                for library in "${built[@]}"; do run_job "$library" "${words[@]}"; done
            fi
            end_neighbour
        done
    done
}

end_neighbour() {
    [[ -z ${neighbour:-} ]] || { kill "$neighbour" && wait "$neighbour"; } 2>/dev/null || :
    neighbour=
}

report() { awk "$@" -f "$bench/report.awk" "$bench/goals.txt" "$csv"; }

draw() {
    report -v plot=1 >"$scratch/samples"
    [[ -s $scratch/samples ]] || die "there is nothing to draw; add sweep to --suite"
    compile "${CC:-cc}" "$work/plot" "$bench"/plot/*.c -lm
    "$work/plot" "isomem and its peers, 2 PEs" "$(sed -n '1s/^# //p' "$csv")" \
        <"$scratch/samples" >"${option[svg]}"
}

rewrite_page() {
    {
        sed '/^<!-- begin figures -->$/q' "${option[page]}"
        printf '\n![Time and bandwidth by size](%s)\n\n' "${option[svg]##*/}"
        report -v brief=1
        echo
        sed -n '/^<!-- end figures -->$/,$p' "${option[page]}"
    } >"$scratch/page"
    cp "$scratch/page" "${option[page]}"
    report -v table=1 >"${option[page]%.md}.csv"
}

status=0
scratch=$(mktemp -d)
trap 'end_neighbour; rm -rf "$scratch"' EXIT
csv=${option[from]:-${option[csv]}}
[[ -n ${option[from]} ]] || measure
[[ -r $csv ]] || die "cannot read $csv"
report
[[ -z ${option[svg]} ]] || draw
[[ -z ${option[page]} ]] || rewrite_page
exit "$status"
