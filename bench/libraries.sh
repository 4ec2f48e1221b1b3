# shellcheck shell=bash disable=SC2154 # $bench, $build and $work come from common.sh
# How each library of the comparison is built and started.

libraries=()
declare -A role_of prefix_of # a role is own, floor, peer or mpi
declare -A open_mpi          # the libraries that take Open MPI's options

add_library() {
    [[ -z ${role_of[$1]:-} ]] || die "two libraries are called \"$1\"; use --peer NAME=PREFIX"
    libraries+=("$1")
    role_of[$1]=$2
    prefix_of[$1]=${3:-}
}

declare -A suffix_of         # of an MPI's mpicc and mpiexec, as in Debian's mpicc.mpich

# open_mpi_version LAUNCHER
open_mpi_version() { "$1" --version 2>/dev/null | sed -n 's/.*(Open *\(RTE\|MPI\)) //p'; }

# name_of [NAME=]PREFIX USUAL_NAME
name_of() {
    local name=$2
    [[ $1 != *=* ]] || name=${1%%=*}
    name=${name:-$(basename "${1#*=}")}
    echo "${name//[^[:alnum:]._+-]/_}"
}

# add_peer [NAME=]PREFIX
add_peer() {
    local prefix=${1#*=} name version
    [[ -x $prefix/bin/oshcc && -x $prefix/bin/oshrun ]] ||
        die "--peer $1: there is no bin/oshcc and bin/oshrun under $prefix"
    version=$(open_mpi_version "$prefix/bin/oshrun") || :
    name=$(name_of "$1" "${version:+openmpi-$version}")
    add_library "$name" peer "$prefix"
    [[ -n $version ]] || return 0
    open_mpi[$name]=$version
    add_mpi "$name-MPI=$prefix" "$([[ ! -x $prefix/bin/mpicc.openmpi ]] || echo .openmpi)"
}

# add_mpi [NAME=]PREFIX [SUFFIX]: Open MPI, or one of the MPICH family.
add_mpi() {
    local prefix=${1#*=} suffix=${2:-} name version
    [[ -x $prefix/bin/mpicc$suffix && -x $prefix/bin/mpiexec$suffix ]] ||
        die "--mpi $1: there is no bin/mpicc and bin/mpiexec under $prefix"
    version=$(open_mpi_version "$prefix/bin/mpiexec$suffix") || :
    name=$(name_of "$1" "${version:+openmpi-$version-MPI}")
    add_library "$name" mpi "$prefix"
    suffix_of[$name]=$suffix
    open_mpi[$name]=$version
}

add_installed_peers() {
    [[ ! -x /usr/bin/oshcc || -z $(open_mpi_version /usr/bin/oshrun) ]] || add_peer /usr
    [[ ! -x /usr/bin/mpicc.mpich || -z $(compgen -G '/usr/include/*/mpich/mpi.h') ]] ||
        add_mpi mpich=/usr .mpich
    [[ ! -x ${I_MPI_ROOT:-/nowhere}/bin/mpicc ]] || add_mpi "intel-mpi=$I_MPI_ROOT"
}

# program_of LIBRARY SETTING
program_of() {
    if [[ $1 == floor && $2 == tcp ]]; then echo "$work/floor-socket"; else echo "$work/$1"; fi
}

build_library() {
    local program=$work/$1 prefix=${prefix_of[$1]}
    local floor=("$bench"/harness/{main,measure,plan}.c "$bench/floor/pair.c")
    local -x OSHMEM_CC=${CC:-cc} OMPI_CC=${CC:-cc} ISOMEM_CC=${CC:-cc} MPICH_CC=${CC:-cc}
    case ${role_of[$1]} in
    own)
        compile_openshmem "$prefix/bin/oshcc" "$program" &&
            compile "$prefix/bin/oshcc" "$program-hccl" "$bench"/{harness,hccl}/*.c \
                -idirafter "$bench/../include/aclshmem"
        ;;
    peer) compile_openshmem "$prefix/bin/oshcc" "$program" ;;
    mpi)
        compile "$prefix/bin/mpicc${suffix_of[$1]}" "$program" "$bench"/{harness,mpi}/*.c \
            "-Wl,-rpath,$prefix/lib"
        ;;
    floor)
        compile "${CC:-cc}" "$program" -I"$bench/floor" "${floor[@]}" "$bench/floor/memory.c" \
            "$bench"/openshmem/{elements,transfers}.c &&
            compile "${CC:-cc}" "$program-socket" "${floor[@]}" "$bench/floor/socket.c"
        ;;
    esac
}

# Only on demand, since it needs a C++ compiler.
build_ascendc() {
    ISOMEM_CC=${CC:-cc} compile "$build/bin/oshcc" "$work/ascendc.o" -c "$bench/ascendc/start.c" &&
        ISOMEM_CXX=${CXX:-c++} compile "$build/bin/aclcc" "$work/isomem-ascendc" "$work/ascendc.o" \
            "$bench"/harness/{main,measure,plan}.c "$bench/ascendc/kernels.asc"
}

# set_launcher LIBRARY SETTING PES BINDING: fills the array `launcher`, which keeps all traffic on
# loopback. Fails if the library cannot run like that.
set_launcher() {
    local oshrun=${prefix_of[$1]}/bin/oshrun setting=$2 pes=$3 binding=$4
    [[ ${role_of[$1]} != mpi ]] || oshrun=${prefix_of[$1]}/bin/mpiexec${suffix_of[$1]}
    launcher=(env UCX_NET_DEVICES=lo)
    if [[ ${role_of[$1]} == floor ]]; then
        ((pes == 2))
    elif [[ ${role_of[$1]} == own ]]; then
        launcher=(env SHMEM_UID_SOCK_IFNAME=lo)
        [[ $setting != tcp ]] || launcher+=(ISOMEM_PES_PER_HOST=1 ISOMEM_LINKS=lo)
        launcher+=("$oshrun" -n "$pes" --bind-to "$binding")
    elif [[ -n ${open_mpi[$1]:-} ]]; then
        [[ $setting != tcp ]] ||
            launcher+=("UCX_TLS=tcp,self" OMPI_MCA_pml=ob1 "OMPI_MCA_btl=tcp,self")
        # With its memory patcher, Open MPI 4.1 crashes at exit.
        launcher+=(OMPI_MCA_memory=^patcher OMPI_MCA_btl_tcp_if_include=lo
            OMPI_MCA_oob_tcp_if_include=lo PRTE_MCA_oob_tcp_if_include=lo PRTE_MCA_prte_if_include=lo
            "$oshrun" --allow-run-as-root --oversubscribe -n "$pes" --bind-to "$binding")
    elif [[ ${role_of[$1]} == mpi ]]; then
        [[ $binding != none ]] || launcher+=(I_MPI_PIN=0)
        launcher+=(I_MPI_FABRICS=shm FI_TCP_IFACE=lo "HYDRA_BINDING=$binding"
            "PATH=${prefix_of[$1]}/bin:$PATH" "$oshrun" -hosts localhost -iface lo -n "$pes")
        [[ $setting != tcp ]] # Intel MPI's collectives use shared memory even then
    else
        launcher+=(FI_TCP_IFACE=lo FI_SOCKETS_IFACE=lo HYDRA_IFACE=lo "HYDRA_BINDING=$binding"
            SHMEM_SYMMETRIC_SIZE=256M "$oshrun" -n "$pes")
        [[ $setting != tcp ]] # we know no way to keep it off shared memory
    fi
}
