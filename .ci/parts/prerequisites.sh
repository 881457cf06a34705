# shellcheck shell=bash
# Tests each prerequisite by using it, so that a missing one shows before the long build starts.

node_major_version=26

lacks_compilers() {
    local directory status=1
    directory=$(mktemp -d)
    {
        make --version &&
            cc -x c -o "$directory/c" - <<<$'#include <stdio.h>\nint main(void) {}' &&
            c++ -x c++ -o "$directory/c++" - <<<$'#include <string>\nint main() {}'
    } &>/dev/null || status=0
    rm -r "$directory"
    return $status
}

# Tries the files that bindgen's loader, clang-sys, searches for.
lacks_libclang() {
    local directory libraries status=1
    directory=$(mktemp -d)
    mapfile -t libraries < <(
        find -H ${LIBCLANG_PATH:+"$LIBCLANG_PATH"} /usr/lib* /usr/local/lib* /usr/local/llvm* \
            -maxdepth 3 -name 'libclang*.so*' 2>/dev/null
    )
    {
        cc .ci/probe_libclang.c -ldl -o "$directory/probe" &&
            echo '#include <cstdio>' >"$directory/header.hpp" &&
            "$directory/probe" "$directory/header.hpp" "${libraries[@]}"
    } &>/dev/null || status=0
    rm -r "$directory"
    return $status
}

# install_conda_packages [--no-deps] PREFIX NAME=VERSION...
install_conda_packages() {
    from_pypi py-rattler
    "${cache:?}/python/bin/python" .ci/install_conda_packages.py "$@"
}

# Debian's Node.js is too old, so a missing or older one comes from conda-forge.
need_node() {
    local prefix=$cache/node-$node_major_version
    if have npm && ! lacks_version node $node_major_version; then return; fi
    if ! "$prefix/bin/node" --version &>/dev/null; then
        say "Installing Node.js $node_major_version from conda-forge into $cache"
        install_conda_packages "$prefix" "nodejs=$node_major_version"
    fi
    PATH=$prefix/bin:$PATH
}

need_newlib() {
    [ -f "$(arm-none-eabi-gcc -print-file-name=libm.a)" ] || install_packages libnewlib-arm-none-eabi
}

# Installs all that `./x test` needs beyond `set_up`.
need_check_tools() {
    need_packages git:git pkg-config:pkgconf valgrind:valgrind arm-none-eabi-gcc:gcc-arm-none-eabi \
        aarch64-linux-gnu-gcc:{gcc-aarch64-linux-gnu,libc6-dev-arm64-cross}
    need_newlib
    need_port_emulators
    need_browser
    need_linters
    need_targets "${c_chips[@]:?}" "${wasm:?}" riscv32imc-unknown-none-elf aarch64-unknown-linux-gnu \
        thumbv8m.main-none-eabihf
}
