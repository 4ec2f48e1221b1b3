#!/bin/bash
# aclcc as a compiler, over the one in ISOMEM_CXX.
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"

# refuses PATTERN CODE: by the line of the code, which is the file's third.
refuses() {
    printf '%s\n' 'template <typename> struct Box {};' '' "$2" >kernel.cpp
    run aclcc -c kernel.cpp
    expect_status 1
    expect err "^kernel\.cpp:3: error: aclcc: $1"
    [[ ! -e kernel.o && -z $(compgen -G 'aclcc-*') ]] || fail "a file is left after: $2"
}

case_refusals() {
    refuses 'a launch has the form' '__global__ __aicore__ void k(); void f() { k<<<1>>>(); }'
    refuses 'a launch has the form' '__global__ __aicore__ void k(); void f() { k<<<1, 0, 0>>>; }'
    refuses 'cannot find the kernel' 'void f() { <<<1, 0, 0>>>(); }'
    refuses 'g is not a kernel' 'void g(); void f() { g<<<1, 0, 0>>>(); }'
    refuses 'a global or static variable' '__ubuf__ int *p = (__ubuf__ int *)64;'
    refuses 'a global or static variable' '__aicore__ void f() { static auto p = (__ubuf__ int *)0; }'
    refuses "a __ubuf__ type cannot be a template's" 'Box<__ubuf__ int *> box;'
    refuses "a __ubuf__ type cannot be a template's" 'using P = __ubuf__ int *; Box<P> box;'
    refuses 'P names a __ubuf__ type in one scope' \
        'struct A { using P = __ubuf__ int *; }; struct B { using P = int *; }; __aicore__ void f() { (A::P)0; }'
    refuses 'f is overloaded on __gm__ and __ubuf__' \
        '__aicore__ void f(__gm__ int *) {} __aicore__ void f(__ubuf__ const int *) {}'
    refuses "this '\(' is never closed" '__aicore__ void f('
    refuses 'write the ratio' '[[bisheng::core_ratio(2, 3)]] __global__ __aicore__ void k() {}'
    refuses '.* cube unit' '[[bisheng::core_ratio(1, 0)]] __global__ __aicore__ void k() {}'
    refuses '.* cube unit' '__global__ __aicore__ void k() { KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY); }'
    refuses '__cbuf__ needs the cube unit' '__aicore__ void f(__cbuf__ int *);'
    refuses '__simt_vf__ needs SIMT' '__simt_vf__ void f();'
    refuses 'simt needs SIMT' '__aicore__ void f() { simt::aclshmem_int32_p(0, 0, 0); }'
    run aclcc --cce-aicore-arch=dav-c220-cube -c kernel.cpp
    expect_status 1
    expect err 'needs the cube unit'
}

case_diagnostics() {
    cat >kernel.cpp <<'CODE'
#include "lib/matmul_intf.h"
__global__ __aicore__ void k(int) { first_mistake(); }
void f()
{
    k<<<1,
        nullptr, nullptr>>>(
        second_mistake);
    third_mistake();
}
__aicore__ void cube(AscendC::LocalTensor<half> t)
{
    AscendC::Mmad(t, t, t);
    AscendC::TQue<AscendC::TPosition::A1, 1> queue;
    matmul::Matmul<int> product;
}
struct Big { Big(const Big &); };
__global__ __aicore__ void by_value(Big) {}
CODE
    run aclcc -c kernel.cpp
    expect_status 1
    expect err '^kernel\.cpp:2:.*error: .*first_mistake'
    expect err '^kernel\.cpp:7:.*error: .*second_mistake'
    expect err '^kernel\.cpp:8:.*error: .*third_mistake'
    expect err '^kernel\.cpp:12:'
    expect_count 3 err 'error: .*needs the cube unit'
    expect err "error: .*a kernel's arguments are copied as bytes"
    expect_no err 'aclcc-|\.ii'

    echo '#include "absent.h"' >kernel.cpp
    run aclcc -c kernel.cpp
    expect_status 1
    expect err '^kernel\.cpp:1:.*absent\.h'
    echo '#include "kernel_operator.h"' >kernel.cpp
    run "$ISOMEM_CXX" -I"$TEST_SOURCE_DIR/include/aclshmem" -c kernel.cpp
    expect err 'compile it with aclcc'
}

case_debugging() {
    mkdir 'my src' objects
    echo '#define VALUE 41' >'my src/value.h'
    cat >'my src/main.cpp' <<'CODE'
#include "acl/acl.h"
#include "value.h"
__global__ __vector__ void kernel(int given)
{
    __ubuf__ int *word = (__ubuf__ int *)64;
    *word = given + 1;
    ++*word;
}
int main()
{
    kernel<<<1, nullptr, nullptr>>>(VALUE);
    return aclrtSynchronizeDevice();
}
CODE
    aclcc -g -MMD -MP -c 'my src/main.cpp' -o objects/main.o
    expect objects/main.d '^objects/main\.o: my\\ src/main\.cpp'
    expect objects/main.d '^my\\ src/value\.h:$'
    aclcc -MD -MT target -MF named.d -c 'my src/main.cpp'
    expect named.d '^target: my\\ src/main\.cpp'
    [[ -e main.o && ! -e main.d ]] || fail "the outputs have other names than a compiler gives"
    aclcc objects/main.o -o program
    run gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'break main.cpp:7' -ex run -ex 'print *word' \
        -ex continue ./program
    expect out 'kernel \(given=41\) at my src/main\.cpp:7$'
    expect out '^7\s+\+\+\*word;$'
    expect out '^[$]1 = 42$'
    expect out 'exited normally'
}

case_options() {
    run aclcc -v
    expect out '20[0-9]{2}-[0-9]{2}-[0-9]{2}'
    cat >kernel.cpp <<'CODE'
#include "kernel_operator.h"
#include <stdio.h>
extern "C" int one(void), two(void);
__global__ __aicore__ void k()
{
    if (AscendC::GetBlockIdx() == 0)
        printf("%d %ld %zu %d\n", CHIP, AscendC::GetTaskRatio(), sizeof AscendC::DataCopyExtParams().srcStride,
               one() + two());
}
int main()
{
    k<<<1, nullptr, nullptr>>>();
    return aclrtSynchronizeDevice();
}
CODE
    # Both are C alone.
    echo 'int one(void) { int class = 1; return class; }' >one.c
    echo 'int two(void) { int new = 2; return new; }' >two.c
    aclcc -Werror -xasc --npu-arch=dav-3510 --cce-auto-infer-kernel-type=false -mllvm -cce-aicore-stack-size=0x8000 \
        -Xhost-start -DCHIP=__DAV_C310_VEC__ -Xhost-end kernel.cpp -xnone one.c two.c -lascendcl -o new
    run ./new
    expect out '^1 2 8 3$'
    aclcc -Werror -c one.c two.c
    aclcc -Werror -xcce --cce-aicore-arch=dav-c220-vec -DCHIP=__DAV_C220_VEC__ - one.o two.o -o old <kernel.cpp
    run ./old
    expect out '^1 1 4 3$'

    # A host file is left as it is, with the types that hosts have.
    printf '%s\n' '#include "shmem.h"' '#ifdef __CCE_AICORE__' 'wrong' '#endif' 'struct half {};' \
        'const char *text = "k<<<1, 0, 0>>>() __gm__"; // __global__' >host.cpp
    aclcc -Werror -xc++ -include stdint.h -include stddef.h -c host.cpp
}

case_manual() {
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    sed -n '/^```cpp$/,/^```$/{/```/d;p}' "$TEST_SOURCE_DIR/docs/cann.md" >manual.cpp
    expect manual.cpp '<<<'
    aclcc -Wall -Wextra -Werror -fsyntax-only manual.cpp
}

run_cases "$@"
