#!/usr/bin/env bash
# lint.sh FOLDER JOBS: checks all code, building in FOLDER. lint.sh FOLDER --format: formats it.
set -euo pipefail
cd "$(dirname "$0")/.."

folders=(.ci bench examples include scripts src tests tools)
mapfile -t code < <(find "${folders[@]}" -name '*.[ch]' -o -name '*.cpp' -o -name '*.asc' | sort)
build=$1 jobs=$2

# Debian has no ruff. Its rules change between releases, so everyone gets the same one.
ruff_version=0.16.9
PATH=$(realpath -m "$build")/ruff/bin:$PATH
if [[ $(ruff --version 2>/dev/null) != "ruff $ruff_version" ]]; then
    command -v micromamba >/dev/null || {
        echo "Install ruff $ruff_version (pip install ruff==$ruff_version), or micromamba." >&2
        exit 1
    }
    echo "Installing: ruff $ruff_version, in $build"
    micromamba create -qy -p "$(realpath -m "$build")/ruff" -c conda-forge "ruff=$ruff_version"
    hash -r
fi

if [[ $2 == --format ]]; then
    ruff format --quiet
    exec clang-format -i "${code[@]}"
fi

echo "== clang-format"
clang-format --dry-run --Werror "${code[@]}"

echo "== shellcheck"
grep -rlE '^(#!.*(/| )(ba)?sh$|# shellcheck shell=)' "${folders[@]}" |
    xargs -P "$jobs" -n 8 shellcheck -x -P SCRIPTDIR

echo "== ruff and mypy"
ruff format --quiet --diff
ruff check --quiet
mypy --no-error-summary

echo "== layers and tags"
scripts/check-layers.sh
scripts/check-tags.sh

# strict NAME OPTION...
strict() {
    echo "== $1, with warnings as errors"
    cmake -S . -B "$build/$1" -DISOMEM_WERROR=ON "${@:2}" >/dev/null
    cmake --build "$build/$1" -j "$jobs" >/dev/null
}
strict gcc -DCMAKE_C_COMPILER=gcc
strict gcc-alone -C scripts/gcc-alone.cmake
strict clang -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Debug \
    -DISOMEM_TESTS=ON

echo "== public interface"
scripts/abi.sh "$build/gcc-alone" "$jobs"

# Files that only scripts compile are not in the database; the extra folders serve those.
echo "== clang-tidy"
printf '%s\n' "${code[@]}" | grep -Ev '\.(h|asc)$' |
    xargs -P "$jobs" -n 4 clang-tidy --quiet -p "$build/clang" \
        --extra-arg=-idirafter"$PWD/include/openshmem" --extra-arg=-idirafter"$PWD/include/common" \
        --extra-arg=-idirafter"$PWD/tests" 2> >(grep -v ' generated\.$' >&2)
