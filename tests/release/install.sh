#!/bin/bash
# Each way to get isomem, as root and as an ordinary user.
# shellcheck source=tests/release/outside.sh
source "$TEST_SOURCE_DIR/tests/release/outside.sh"

install_into() { succeeds cmake --install "$TEST_BUILD_DIR" --prefix "$PWD/$1"; }

pack() { succeeds cpack --config "$TEST_BUILD_DIR/CPackConfig.cmake" -G "$1" -B "$PWD"; }

case_moved_tree() {
    install_into first
    mv first moved
    # Only at the start of a path, also after -I or -L: a checkout at /isomem is no include/isomem.
    grep -rlIP "(?:^|[^\w./}@)-]|(?<![\w-])-[IL])(?:\Q$PWD/first\E|\Q$TEST_SOURCE_DIR/\E|\Q$TEST_BUILD_DIR/\E)" \
        moved >out || (($? == 1)) || fail "cannot search the tree"
    expect_no out .
    as_each_user with_tree "$PWD/moved"
}

# A CANN project that names bisheng, against a tree that has moved to a path with a space.
case_cann_project() {
    local compiler address
    install_into first
    mv first 'my tree'
    # shellcheck source=tools/aclcc/set_env.sh
    source 'my tree/lib/isomem/cann/set_env.sh'
    cp -r "$TEST_SOURCE_DIR/tests/release/cann_project" .
    for compiler in g++ clang++; do
        export ISOMEM_CXX=$compiler
        succeeds cmake -S cann_project -B $compiler
        succeeds cmake --build $compiler
        expect_no err .
        grep -rq 'kernel_operator\.h' $compiler --include='*.d' || fail "no header is a dependency"
        address=tcp://127.0.0.1:$(free_port)
        $compiler/ring 2 1 "$address" >second &
        succeeds $compiler/ring 2 0 "$address"
        wait $!
        expect out '^PE 0 heard 2$'
        expect second '^PE 1 heard 0$'
    done
}

case_tarball() {
    pack TGZ
    mkdir tree
    tar -xf isomem-*.tar.gz -C tree --strip-components=1
    as_each_user with_tree "$PWD/tree"
}

with_deb() {
    local PATH=/usr/sbin:/usr/bin:/sbin:/bin # without any other installation of isomem
    with_oshcc oshcc.isomem oshrun.isomem
    with_pkg_config oshrun.isomem
    with_cmake
    succeeds isomem --version
    succeeds oshcc --showme:version
    expect out '^oshcc: Open SHMEM'
}

# Runs in a mount namespace, where what dpkg writes goes to memory.
install_deb_privately() {
    local folder
    mkdir layers
    mount -t tmpfs layers layers
    for folder in /usr /opt /etc /var/lib /var/cache /var/log; do
        mkdir -p "layers$folder"/{upper,work}
        mount -t overlay overlay "$folder" \
            -o "lowerdir=$folder,upperdir=$PWD/layers$folder/upper,workdir=$PWD/layers$folder/work" ||
            skip "cannot mount an overlay on $folder"
    done
    succeeds dpkg --no-triggers --install isomem_*.deb
    as_each_user with_deb
    succeeds dpkg --no-triggers --purge isomem
    [[ ! -e /opt/isomem && ! -L /usr/bin/isomem ]] || fail "the package leaves files behind"
}

case_deb() {
    dpkg -S /usr/bin/oshcc >/dev/null 2>&1 || skip "Debian's Open MPI is not installed"
    pack DEB
    succeeds dpkg-deb --field isomem_*.deb Depends
    expect out '^libc6 \(>= [0-9.]+\)$'
    unshare --mount true 2>/dev/null || skip "installing the package needs root"
    unshare --mount bash -c "set -euo pipefail; $(declare -f); user=(); install_deb_privately"
}

fetch_and_build() {
    succeeds cp -r "$1" source
    succeeds sh -ec 'cd source; git init -qb main; git add .
                     git -c user.name=test -c user.email=test@invalid commit -qm sources'
    with_cmake -DFETCH_FROM="file://$PWD/source"
    expect build/_deps/isomem-build/src/core/CMakeFiles/isomem_core.dir/flags.make ' -O2'
    with_oshcc build/_deps/isomem-build/bin/{oshcc,oshrun}
    succeeds build/_deps/isomem-build/bin/isomem --version
}

# The repository is made here, so that it holds the sources as they are now.
case_fetch_content() {
    mkdir source
    copy_sources source
    as_ordinary_user fetch_and_build "$PWD/source"
}

# Every program has a page that renders, and that has each option of its --help.
case_man_pages() {
    local program name command option
    install_into tree
    for program in tree/bin/*; do
        name=${program##*/}
        succeeds groff -man -ww -Tascii -P-cbou -rLL=200n "tree/share/man/man1/$name.1"
        expect_no err .
        grep -qF -- "$name" out || fail "the page of $name does not name it"
        mv out "$name.txt"
    done
    for command in oshcc oshc++ oshrun isomem 'isomem info' 'isomem doctor' 'isomem bench'; do
        # shellcheck disable=SC2086 # several words
        succeeds tree/bin/$command --help
        expect out '^  -'
        while read -r option; do
            expect "${command% *}.txt" "(^|[ |[])$option([] ,|.=]|\$)"
        done < <(grep -Eo '(^  |, )--?[a-z][a-z:-]*' out | tr -d ' ,')
    done
}

run_cases "$@"
