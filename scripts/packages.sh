#!/usr/bin/env bash
# packages.sh GROUP...: installs the Debian packages that those make targets need and that are
# missing. On other systems it only lists them.
set -euo pipefail

optional="pkg-config libucx-dev libpmix-dev libhwloc-dev libssl-dev"
peer="openmpi-bin libopenmpi-dev"
declare -A groups=(
    [build]=""
    [test]="gcc g++ libc6-dev $optional $peer libcmocka-dev clang lld libclang-rt-dev libomp-dev binutils
            iproute2 openssl procps jq libxml2-utils valgrind autoconf git dpkg-dev file
            groff-base gdb abigail-tools libjson-c5 mpich libmpich-dev"
    [slow]="slurmctld slurmd slurm-client munge"
    [python]="gcc libc6-dev $optional python3-pip python3-setuptools python3-wheel python3-numpy
              python3-torch"
    [roce]="qemu-system-x86 busybox-static cpio iproute2 ibverbs-providers tcpdump"
    [systems]="gcc g++ libc6-dev pkg-config musl-tools g++-aarch64-linux-gnu qemu-user"
    [lint]="clang clang-format clang-tidy shellcheck mypy"
    [package]="$optional dpkg-dev file"
    [bench]="gcc g++ libc6-dev $optional $peer"
)

wanted=()
command -v cmake >/dev/null || wanted+=(cmake)
for group in "$@"; do
    read -rd '' -a packages <<<"${groups[$group]}" || :
    wanted+=("${packages[@]}")
done
((${#wanted[@]})) || exit 0

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian. Make sure that you have its packages' equivalents: ${wanted[*]}" >&2
    exit 0
fi

missing=()
for package in $(printf '%s\n' "${wanted[@]}" | sort -u); do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
        missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Installing: ${missing[*]}"
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
if ((EUID != 0)); then
    command -v sudo >/dev/null || {
        echo "There is no sudo. As root, run: apt-get install ${missing[*]}" >&2
        exit 1
    }
    apt=(sudo "${apt[@]}")
fi
"${apt[@]}" update
"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
