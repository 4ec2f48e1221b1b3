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
TEXT
}

use_build "$@"
shift
rates=(1200 800) weights=() request=put:16M seconds=3
while (($#)); do
    [[ $1 != -h && $1 != --help ]] || use_build "$1"
    [[ $1 =~ ^--(rates|weights|case|seconds)$ ]] || die "unknown option $1; see --help"
    [[ -n ${2:-} ]] || die "$1 needs a value"
    case $1 in
    --rates) IFS=, read -ra rates <<<"$2" ;;
    --weights) IFS=, read -ra weights <<<"$2" ;;
    --case) request=$2 ;;
    --seconds) seconds=$2 ;;
    esac
    shift 2
done
((${#weights[@]})) || weights=("${rates[@]}")
((${#rates[@]} >= 2 && ${#rates[@]} <= 8)) || die "--rates takes 2 to 8 rates"
((${#weights[@]} == ${#rates[@]})) || die "--weights needs one weight for each rate"
for number in "${rates[@]}" "${weights[@]}"; do need_count "each rate and weight" "$number"; done
[[ $request =~ ^(put|get)[a-z_]*:[0-9]+[KkMm]?$ ]] || die "--case is \"$request\", not like put:16M"
((EUID == 0)) || die "network namespaces need root"

# One CPU for each PE, where there are two.
mapfile -t cpus < <(taskset -cp $$ | sed 's/.*: //' | tr , '\n' |
    awk -F- '{ for (cpu = $1; cpu <= $NF; cpu++) print cpu }')

# run_pe NUMBER HOST LINKS ARGUMENT...
run_pe() {
    on_host "$2" env ISOMEM_PE="$1" ISOMEM_NPES=2 SHMEM_UID_SESSION_ID=10.0.0.1:7000 \
        ISOMEM_LINKS="$3" ISOMEM_TIMEOUT_SECONDS=120 taskset -c "${cpus[$1 % ${#cpus[@]}]}" \
        "$build/bin/isomem" bench --quiet --seconds "$seconds" --csv "$scratch/csv" "$request"
}

# measure LINKS SHAPED_RATE
measure() {
    run_pe 1 b "$1" &
    run_pe 0 a "$1"
    wait $!
    awk -F, -v links="$1" -v shaped="$2" 'NR == 2 {
        rate = $2 * 8000 / $4
        printf "| `%s` | %d | %.0f | %.1f%% |\n", links, shaped, rate, 100 * rate / shaped
    }' "$scratch/csv"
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
    for host in a b; do
        on_host $host tc qdisc add dev "link$i" root tbf rate "${rates[i]}mbit" burst 256kb latency 20ms
    done
    sum=$((sum + rates[i])) weighted+=,link$i=${weights[i]} plain+=,link$i
done

echo "| ISOMEM_LINKS | Shaped to, Mbit/s | $request, Mbit/s | Share |"
echo "|---|--:|--:|--:|"
for i in "${!rates[@]}"; do measure "link$i" "${rates[i]}"; done
measure "${weighted#,}" "$sum"
measure "${plain#,}" "$sum"
