#!/usr/bin/env bash
# Every routine that OpenSHMEM 1.6 defines for C is declared, exported, and called by a test.
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"
export LC_ALL=C

# The specification's names. They are written out here, apart from the library's lists.
specified() {
    local type
    for type in float double longdouble char schar short int long longlong uchar ushort uint ulong \
        ulonglong {int,uint}{8,16,32,64} size ptrdiff; do
        echo shmem_{,ctx_}"$type"_{p,g,{put,get,put_signal}{,_nbi},{i,ib}{put,get}}
        echo shmem_"$type"_{broadcast,{,f}collect,alltoall{,s},{max,min,sum,prod}_reduce,sum_{in,ex}scan}
    done
    echo shmem_complex{f,d}_{{sum,prod}_reduce,sum_{in,ex}scan}
    echo shmem_{u{char,short,int,long,longlong},{int,uint}{8,16,32,64},size}_{and,or,xor}_reduce
    echo shmem_{,ctx_}{{put,get}{8,16,32,64,128,mem},put{8,16,32,64,128,mem}_signal}{,_nbi}
    echo shmem_{,ctx_}{i,ib}{put,get}{8,16,32,64,128}
    echo shmem_{broadcast,{,f}collect,alltoall{,s}}{mem,32,64}

    for type in {,u}{int,long,longlong,int32,int64} size ptrdiff; do
        echo shmem_{,ctx_}"$type"_atomic_{{fetch,swap,compare_swap,fetch_{inc,add}}{,_nbi},set,inc,add}
    done
    echo shmem_{{,u}{short,int,long,longlong,int32,int64},size,ptrdiff}_{wait_until,test}{,_{all,any,some}{,_vector}}
    echo shmem_{,ctx_}{float,double}_atomic_{{fetch,swap}{,_nbi},set}
    echo shmem_{,ctx_}{u{int,long,longlong},{int,uint}{32,64}}_atomic_{fetch_{and,or,xor}{,_nbi},and,or,xor}

    echo shmem_{init{,_thread},finalize,global_exit,query_{initialized,thread},my_pe,n_pes,pcontrol}
    echo shmem_{{pe,addr}_accessible,ptr,info_get_{version,name}}
    echo shmem_{malloc{,_with_hints},calloc,align,realloc,free}
    echo shmem_team_{my_pe,n_pes,get_config,translate_pe,split_{strided,2d},destroy,create_ctx,ptr,sync}
    echo shmem_ctx_{create,destroy,get_team,session_{start,stop}}
    echo shmem_{,ctx_}{fence,quiet,pe_quiet,signal_{add,set}} shmem_signal_{fetch,wait_until}
    echo shmem_{barrier,sync}{,_all} shmem_{set,test,clear}_lock

    echo start_pes _my_pe _num_pes shmalloc shfree shrealloc shmemalign
    echo shmem_{int,long,longlong}_{cswap,finc,fadd,inc,add}
    echo shmem_{int,long,longlong,float,double}_{fetch,set,swap}
    echo shmem_{,{short,int,long,longlong}_}wait shmem_wait_until
    echo shmem_{short,int,long,longlong}_{and,or,xor,max,min,sum,prod}_to_all
    echo shmem_{float,double,longdouble}_{max,min,sum,prod}_to_all shmem_complex{f,d}_{sum,prod}_to_all

    # Extensions, and routines of earlier versions.
    echo shmem_{,ctx_}{int,long,longlong}_atomic_{fetch_{and,or,xor}{,_nbi},and,or,xor}
    echo shmem_{set,clear}_cache{,_line}_inv shmem_udcflush{,_line}
}

routine='(shmem_[a-z0-9_]+|start_pes|_my_pe|_num_pes|shmalloc|shfree|shrealloc|shmemalign)'

# expect_all WHAT [PREFIX]: the names on standard input are the specified ones, no more and no fewer.
expect_all() {
    sort -u >"$1"
    specified | tr ' ' '\n' | sed "s/^/${2:-}/" | sort >wanted
    diff wanted "$1" >out || fail "the specified routines (<) differ from those $1 (>)"
    echo "  $(wc -l <"$1") $1"
}

declared() {
    cc -E -P "$TEST_SOURCE_DIR/include/openshmem/pshmem.h" | grep -Eo "\\b$1$routine *\\(" | tr -d ' ('
}

case_declared() {
    declared '' | expect_all declared
    declared p | expect_all declared p
}

# symbols KIND PREFIX NM_ARGUMENT...
symbols() { nm --defined-only "${@:3}" | sed -En "s/.* $1 ($2$routine)(@.*)?\$/\\1/p"; }

case_exported() {
    symbols W '' -D "$TEST_BUILD_DIR/lib/libisomem.so" | expect_all exported
    symbols T p -D "$TEST_BUILD_DIR/lib/libisomem.so" | expect_all exported p
    symbols W '' "$TEST_BUILD_DIR/lib/libisomem.a" | expect_all archived
}

# A profiler would count a public routine that the library itself calls.
case_not_used_inside() {
    objdump -r "$TEST_BUILD_DIR/lib/libisomem.a" >relocations
    expect relocations ' ism_barrier'
    expect_no relocations " $routine([-+]|\$)"
}

# The dynamic linker binds a routine of these programs when it is first called, and says so.
bound_by() {
    LD_DEBUG=bindings "$TEST_BUILD_DIR/tests/openshmem/$1" "${@:2}" >out 2>linker.log ||
        fail "$* failed"
    sed -En "s/.*normal symbol \`$routine'.*/\\1/p" linker.log
}

case_called() {
    bound_by openshmem_suite memory >few
    expect few shmem_realloc
    expect_no few shmem_long_put
    {
        bound_by openshmem_suite rma atomics waits collectives reductions teams memory setup
        bound_by openshmem_endings start_pes_finalize
        bound_by openshmem_endings global_exit
    } | expect_all called
}

run_cases "$@"
