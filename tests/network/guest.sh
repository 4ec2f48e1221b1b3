# shellcheck shell=bash
# For scripts whose cases need the Soft-RoCE guest. Source it after support/scenario.sh.

guest_tools=() # what the script needs beyond the guest's own tools

# enter_guest ARGUMENT...: runs the script again inside the guest, and returns only there.
enter_guest() {
    local tool
    # shellcheck disable=SC2034 # emulated, a job is slow, and so is each look at it
    await_seconds=240 await_pause=0.5
    [[ -z ${TEST_IN_GUEST:-} ]] || return 0
    for tool in qemu-system-x86_64 busybox cpio "${guest_tools[@]}"; do
        command -v "$tool" >/dev/null || skip "the Soft-RoCE guest needs $tool"
    done
    TEST_IN_GUEST=1 exec "$TEST_SOURCE_DIR/tests/network/softroce-vm.sh" "$(realpath "$0")" "$@"
}
