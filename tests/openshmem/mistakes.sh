#!/usr/bin/env bash
# Each mistake of a program gets one message, the right exit status, and leaves nothing behind.
# shellcheck source=tests/support/scenario.sh
source "$TEST_SOURCE_DIR/tests/support/scenario.sh"
program=$TEST_BUILD_DIR/tests/openshmem/openshmem_mistakes

# try STATUS MISTAKE REGEX
try() {
    echo "  $2"
    run oshrun --bind-to none -n 2 "$program" "$2"
    expect_status "$1"
    expect err "^isomem: PE [01]: .*$3"
    expect_count "${messages:-1}" err '^isomem: PE [01]: '
    expect_count $((1 - $1)) out survived
    expect_no err 'check failed'
    expect_nothing_left
}
ends() { try 1 "$@"; }
goes_on() { try 0 "$@"; }

case_targets() {
    ends pe_too_high 'shmem_long_p: PE 2 is out of range; .* 0 to 1'
    ends pe_negative 'shmem_long_atomic_fetch: PE -1 is out of range'
    ends pe_in_quiet 'shmem_pe_quiet: PE -1 is out of range'
    ends private_dest 'shmem_long_put: dest \(0x.*\) is not symmetric; use memory from shmem_malloc'
    ends private_source 'shmem_long_g: source .* is not symmetric'
    ends private_signal 'shmem_putmem_signal: the signal .* is not symmetric'
    ends private_wait 'shmem_long_wait_until: .* is not symmetric'
    ends private_lock 'shmem_set_lock: .* is not symmetric'
    ends misaligned_atomic 'shmem_long_atomic_add: .* is misaligned; .* 8 bytes'
}

case_sizes() {
    ends count_overflow 'shmem_long_put: a count of 2305843009213693953 .* overflows'
    ends put_past_end 'shmem_long_put: 72 bytes .* allocation of 64 bytes'
    ends get_past_end 'shmem_getmem_nbi: 57 bytes at offset 8 of source .* allocation of 64 bytes'
    ends local_past_end 'shmem_long_get: 72 bytes .* of dest .* allocation of 64 bytes'
    ends signalled_past_end 'shmem_long_put_signal: 72 bytes .* allocation of 64 bytes'
    ends strided_past_end 'shmem_long_iput: 72 bytes .* allocation of 64 bytes'
    ends use_after_free 'shmem_long_put: dest .* in no allocation; it was freed'
    SHMEM_DEBUG=1 SHMEM_LOG_LEVEL=WARN ends element_past_end 'shmem_long_p: dest .* in no allocation'
}

case_arguments() {
    ends null_source 'shmem_putmem: source is a null pointer'
    ends null_fetch 'shmem_long_atomic_fetch_nbi: fetch is NULL'
    ends zero_stride 'shmem_long_iput: the stride dst is 0; pass at least 1'
    ends short_block_stride 'shmem_long_ibget: the stride sst is 2; pass at least 3'
    ends signal_op 'shmem_putmem_signal: sig_op is 7; pass SHMEM_SIGNAL_SET'
    ends comparison 'shmem_long_test: 9 is not a comparison'
    ends lock_not_held 'shmem_clear_lock: this PE does not hold the lock'
    SHMEM_LOG_LEVEL=FATAL ends comparison 'a call failed; SHMEM_LOG_LEVEL=ERROR shows why'
    goes_on thread_level 'shmem_init_thread: 4 is not a thread level'
}

case_heap() {
    ends double_free 'shmem_free: .* a double free'
    ends interior_free 'shmem_free: .* 8 bytes inside an allocation of 64 bytes'
    ends different_frees 'PE 0 calls shmem_free with .*, but PE 1 calls shmem_free with'
    goes_on different_sizes 'PE 0 calls shmem_malloc with size 64 bytes, but PE 1 .* 128 bytes'
    goes_on different_resizes 'PE 0 calls shmem_realloc with size 640 bytes, but PE 1 .* 1280 bytes'
    goes_on bad_alignment 'shmem_align: the alignment is 24; pass a power of two'
    SHMEM_SYMMETRIC_SIZE=4m goes_on exhaustion 'no room for 1073741824 bytes.*SHMEM_SYMMETRIC_SIZE'
}

case_handles() {
    ends destroyed_context 'shmem_ctx_long_p: context 0x.* has been destroyed'
    ends context_destroyed_twice 'shmem_ctx_destroy: context .* has been destroyed'
    ends context_of_destroyed_team 'shmem_ctx_quiet: context .* has been destroyed'
    ends invalid_context 'shmem_ctx_long_g: the context is SHMEM_CTX_INVALID'
    ends garbage_context 'shmem_ctx_fence: 0x.* is not a context'
    ends pe_outside_context "shmem_ctx_long_atomic_inc: PE 2 .* context's team has PEs 0 to 1"
    ends destroyed_team 'shmem_long_sum_reduce: team 0x.* has been destroyed'
    ends destroyed_team_query 'shmem_team_my_pe: team .* has been destroyed'
    ends destroy_world 'shmem_team_destroy: SHMEM_TEAM_WORLD is predefined'
    ends null_config 'shmem_team_split_strided: the configuration is NULL'
    goes_on context_from_destroyed_team 'shmem_team_create_ctx: team .* has been destroyed'
    goes_on context_options 'shmem_ctx_create: options 0x40 has unknown bits'
    goes_on invalid_team 'shmem_team_sync: the team is SHMEM_TEAM_INVALID'
    goes_on too_many_contexts 'shmem_ctx_create: this PE has 8190 contexts'
    messages=2 goes_on bad_triplet 'shmem_team_split_strided: start 1, stride 1 and size 2 reach .* PE 2'
}

case_collectives() {
    ends different_calls 'PE 0 calls shmem_barrier_all, but PE 1 calls shmem_long_sum_reduce'
    ends finalize_against_barrier 'PE 0 calls shmem_barrier_all, but PE 1 calls shmem_finalize'
    ends inner_init_against_barrier 'PE 0 calls shmem_barrier_all, but PE 1 calls shmem_init;'
    ends allocation_against_barrier 'PE 0 calls shmem_barrier_all, but PE 1 calls shmem_malloc'
    ends different_counts 'PE 0 calls shmem_long_fcollect with .*, but PE 1 .* with'
    ends different_roots 'shmem_long_broadcast with root 0, but PE 1 .* with root 1'
    ends different_operations 'PE 0 calls shmem_long_max_to_all.*PE 1 calls shmem_long_min_to_all'
    ends different_splits 'shmem_team_split_strided with size 1, but PE 1 .* with size 2'
    ends bad_root 'shmem_long_broadcast: the root is 2; .* 0 to 1'
    ends private_result 'shmem_long_sum_reduce: dest .* is not symmetric'
    ends result_past_end 'shmem_long_fcollect: 16 bytes at offset 56 .* allocation of 64 bytes'
    ends alltoall_stride 'shmem_long_alltoalls: the strides are 0 for dest'
}

case_two_threads_on_a_team() {
    local row
    for row in reduction:long_sum_reduce allocation:malloc split:team_split_strided finalize:finalize; do
        ends "overlapping_${row%:*}" "shmem_${row#*:}: this PE is still in shmem_barrier_all on the same team"
    done
}

case_active_sets() {
    ends active_set_too_long 'shmem_barrier: PE_start 1, logPE_stride 0 and PE_size 2 .* 0 to 1'
    ends active_set_stride 'shmem_barrier: PE_start 1, logPE_stride 64 and PE_size 2 are not'
    ends outside_active_set 'shmem_barrier: this PE is not in the active set'
    ends negative_nreduce 'shmem_long_sum_to_all: nreduce is -1'
}

# tolerated MISTAKE REGEX [WARNINGS]
tolerated() {
    run oshrun --bind-to none -n 2 "$program" "$1"
    expect err "$2.*ISOMEM_CHECKS=warn would"
    messages=${3:-1} ISOMEM_CHECKS=warn goes_on "$1" "warning: $2"
}

case_warn_carries_on() {
    tolerated sloppy_padding 'shmem_putmem: 7 bytes .* allocation of 4 bytes'
    tolerated sloppy_nonmember 'shmem_long_sum_to_all: this PE is not in the active set'
    tolerated sloppy_wait 'shmem_short_wait_until: .* is misaligned'
    tolerated sloppy_realloc 'shmem_realloc: .* is not allocated' 2
    tolerated sloppy_free 'shmem_free: .* is not allocated' 2
    tolerated query_after_finalize 'shmem_my_pe: called after shmem_finalize'
    tolerated free_after_finalize 'shmem_free: called after shmem_finalize'
    tolerated sloppy_sizes '.*size.* 1001 .* 2000 bytes'
    expect_count 4 out allocated
    ISOMEM_CHECKS=warn ends private_dest 'shmem_long_put: dest .* is not symmetric'
    expect_no err ISOMEM_CHECKS
}

case_the_caller_is_named() {
    local line
    line=$(grep -n 'shmem_long_p(block, 1, 2);' "$TEST_SOURCE_DIR/tests/openshmem/mistakes.c")
    ends pe_too_high "\(called from mistakes.c:${line%%:*} in misuse_memory\)$"
    objcopy --strip-debug "$program" without_lines
    LD_LIBRARY_PATH=$TEST_BUILD_DIR/lib run oshrun --bind-to none -n 2 ./without_lines pe_too_high
    expect err '\(called from (main|misuse_memory[.a-z0-9]*)\)$'
}

case_a_debugger_stops_at_the_mistake() {
    command -v gdb >/dev/null || skip "gdb is not installed"
    run gdb -nx -batch -iex 'set debuginfod enabled off' -ex run -ex backtrace \
        --args "$program" put_before_init
    expect out 'received signal SIGTRAP'
    expect out '^#[0-9]+ .*misuse_stopped_library .*mistakes.c:[0-9]+'
}

case_outside_the_job() {
    ends put_after_finalize 'shmem_long_p: called after shmem_finalize'
    ends query_after_finalize 'shmem_my_pe: called after shmem_finalize'
    ends context_after_finalize 'shmem_ctx_quiet: called after shmem_finalize'
    goes_on finalize_twice 'warning: shmem_finalize: called after shmem_finalize'
    local row
    for row in put:shmem_long_p query:shmem_my_pe finalize:shmem_finalize; do
        run "$program" "${row%:*}_before_init"
        expect_status 1
        expect_count 1 err "^isomem: .*${row#*:}: called before shmem_init; call shmem_init first"
    done
}

run_cases "$@"
