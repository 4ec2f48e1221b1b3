#!/bin/bash
# on-host.sh CASE_FOLDER HOST COMMAND...: becomes the command, on a host that netns.sh has made.
# ip mounts /sys afresh, in a mount namespace of the command's own.
unset SHMEM_UID_SOCK_IFNAME # which pins other tests to loopback
# shellcheck disable=SC2016
PATH=$PATH:/usr/sbin:/sbin exec ip netns exec "isomem-test-${1##*.}-$2" unshare --uts bash -ec '
    hostname "$2"
    [[ ! -e $1/etc-hosts ]] || mount --bind "$1/etc-hosts" /etc/hosts
    exec "${@:3}"' - "$@"
