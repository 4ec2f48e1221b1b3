#!/usr/bin/env bash
# Measures a plain shmem_putmem between two network namespaces that shaped links join.
# shellcheck source=bench/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=tests/support/scenario.sh
source "$bench/../tests/support/scenario.sh"
# shellcheck source=tests/support/netns.sh
source "$bench/../tests/support/netns.sh"

usage() {
    cat <<'TEXT'
Usage: bench/links.sh BUILD_DIR [OPTION...]

Measures each link alone, and then all together with the weights and without. Needs root.

  --rates LIST     Each link's rate in Mbit/s, between commas (1200,800)
  --weights LIST   Each link's weight (its rate)
  --case CASE:SIZE What to measure: put or get, and one size (put:16M)
  --seconds S      Time for each measurement (3)
  --cut N          Instead, measure one job before link N is cut, without it, and after its
                   return. Links count from 0. A return takes 2 s, so give at least that time
TEXT
}

use_build "$@"
shift
rates=(1200 800) weights=() request=put:16M seconds=3 cut=
while (($#)); do
    [[ $1 != -h && $1 != --help ]] || use_build "$1"
    [[ $1 =~ ^--(rates|weights|case|seconds|cut)$ ]] || die "unknown option $1; see --help"
    [[ -n ${2:-} ]] || die "$1 needs a value"
    case $1 in
    --rates) IFS=, read -ra rates <<<"$2" ;;
    --weights) IFS=, read -ra weights <<<"$2" ;;
    --case) request=$2 ;;
    --seconds) seconds=$2 ;;
    --cut) cut=$2 ;;
    esac
    shift 2
done
((${#weights[@]})) || weights=("${rates[@]}")
((${#rates[@]} >= 2 && ${#rates[@]} <= 8)) || die "--rates takes 2 to 8 rates"
((${#weights[@]} == ${#rates[@]})) || die "--weights needs one weight for each rate"
for number in "${rates[@]}" "${weights[@]}"; do need_count "each rate and weight" "$number"; done
[[ $request =~ ^(put|get)[a-z_]*:[0-9]+[KkMm]?$ ]] || die "--case is \"$request\", not like put:16M"
[[ -z $cut || ($cut == [0-7] && $cut -lt ${#rates[@]}) ]] || die "--cut is \"$cut\", which is no link"
((EUID == 0)) || die "network namespaces need root"

# One CPU for each PE, where there are two.
mapfile -t cpus < <(taskset -cp $$ | sed 's/.*: //' | tr , '\n' |
    awk -F- '{ for (cpu = $1; cpu <= $NF; cpu++) print cpu }')

# run_pe NUMBER HOST LINKS CASE...
run_pe() {
    on_host "$2" env ISOMEM_PE="$1" ISOMEM_NPES=2 SHMEM_UID_SESSION_ID=10.0.0.1:7000 \
        ISOMEM_LINKS="$3" ISOMEM_TIMEOUT_SECONDS=120 taskset -c "${cpus[$1 % ${#cpus[@]}]}" \
        "$build/bin/isomem" bench --quiet --seconds "$seconds" --csv "$scratch/csv" "${@:4}"
}

# run_job LINKS CASE...
run_job() {
    run_pe 1 b "$@" &
    run_pe 0 a "$@"
    wait $!
}

# print_result NUMBER TITLE SHAPED_RATE
print_result() {
    awk -F, -v number="$1" -v title="$2" -v shaped="$3" 'NR == number + 1 {
        rate = $2 * 8000 / $4
        printf "| %s | %d | %.0f | %.1f%% |\n", title, shaped, rate, 100 * rate / shaped
    }' "$scratch/csv"
}

# measure LINKS SHAPED_RATE
measure() {
    run_job "$1" "$request"
    print_result 1 "\`$1\`" "$2"
}

# queue LINK DISCIPLINE...
queue() {
    local host
    for host in a b; do on_host $host tc qdisc replace dev "link$1" root "${@:2}"; done
}

shape() { queue "$1" tbf rate "${rates[$1]}mbit" burst 256kb latency 20ms; }

has_results() { [[ -f $scratch/csv ]] && (($(wc -l <"$scratch/csv") > $1)); }

# Five sizes, which barely differ; the second and the fourth take the changes. Neither host is told
# of the cut.
measure_cut() {
    local size
    size=$(numfmt --from=iec "$(tr km KM <<<"${request#*:}")")
    run_job "$1" "${request%:*}:$(seq -s , "$size" 8 $((size + 32)))" &
    local job=$!
    await has_results 1
    queue "$cut" pfifo limit 0
    await has_results 3
    shape "$cut"
    wait $job
    print_result 1 "\`$1\`" "$2"
    print_result 3 "\`link$cut\` is cut" $(($2 - rates[cut]))
    print_result 5 "\`link$cut\` has returned" "$2"
}

# The tests' helpers remove the folder, the namespaces and any process with this mark.
scratch=$(mktemp -d)
# shellcheck disable=SC2031 # run_cases, which sets it in a subshell, is not used here
export TEST_CASE_MARK=$scratch
trap end_case EXIT
add_hosts a b
sum=0 weighted='' plain=''
for i in "${!rates[@]}"; do
    connect_hosts "link$i" a "10.0.$i.1/24" b "10.0.$i.2/24"
    shape "$i"
    sum=$((sum + rates[i])) weighted+=,link$i=${weights[i]} plain+=,link$i
done

echo "| ISOMEM_LINKS | Shaped to, Mbit/s | $request, Mbit/s | Share |"
echo "|---|--:|--:|--:|"
if [[ -n $cut ]]; then
    measure_cut "${plain#,}" "$sum"
    exit
fi
for i in "${!rates[@]}"; do measure "link$i" "${rates[i]}"; done
measure "${weighted#,}" "$sum"
measure "${plain#,}" "$sum"
