# shellcheck shell=bash
# Source this from bash or zsh, in place of the CANN toolkit's script of the same name. A CANN
# project then finds isomem's headers and library, and a `bisheng` that is aclcc.
ASCEND_HOME_PATH=$(dirname "$(readlink -f "${BASH_SOURCE[0]:-$0}")")
if [ -e "$ASCEND_HOME_PATH/bin/bisheng" ]; then
    export ASCEND_HOME_PATH ASCEND_TOOLKIT_HOME="$ASCEND_HOME_PATH"
    export PATH="$ASCEND_HOME_PATH/bin:$PATH"
    export LD_LIBRARY_PATH="${ASCEND_HOME_PATH%/*/*}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
else
    echo "isomem: set_env.sh cannot find its own folder; source it from bash or zsh" >&2
    unset ASCEND_HOME_PATH
    false
fi
