# Finds or installs what ./x needs. Compilers come from the system's packages. Everything else
# is unpacked into a cache folder, where it cannot conflict with what the user has installed.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/offblock
target=${CARGO_TARGET_DIR:-$PWD/target}
# The command looks here for the firmware and the emulators.
kit=$target/firmware-kit
chip=thumbv7em-none-eabihf

say() { printf '\n\033[1m==> %s\033[0m\n' "$*" >&2; }
fail() { printf 'error: %s\n' "$*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"
    elif have sudo; then sudo "$@"
    else fail "this needs root, and there is no sudo: run '$*' as root, then ./x again"
    fi
}

lacks_venv() { ! python3 -c 'import ensurepip, venv' 2>/dev/null; }
lacks_unpacked() { [ ! -x "$cache/$1/run" ]; }

# lacks_version PROGRAM LEAST
lacks_version() {
    local version
    version=$("$1" --version 2>/dev/null | grep -oE -m1 '[0-9]+(\.[0-9]+)+') || return 0
    ! printf '%s\n' "$2" "$version" | sort -VC
}

# Uses rustup's default toolchain if that is new enough, and leaves the default as it is.
choose_rust() {
    local least
    least=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    have cargo || PATH=$HOME/.cargo/bin:$PATH
    RUSTUP_AUTO_INSTALL=0 lacks_version rustc "$least" || return 0
    have rustup || fail "Rust $least or newer is needed: install rustup, then run ./x again"
    export RUSTUP_TOOLCHAIN=$least.0
    RUSTUP_AUTO_INSTALL=0 lacks_version rustc "$least" || return 0
    say "Installing Rust $RUSTUP_TOOLCHAIN through rustup"
    rustup toolchain install --profile minimal "$RUSTUP_TOOLCHAIN"
}

# Bochs stands in for an x86-64 processor that lacks part of the AVX-512 which the runtime uses.
wants_bochs() {
    [ "$(uname -m)" = x86_64 ] || return 1
    for flag in avx512f avx512bw avx512vl avx512vbmi avx512_vnni; do
        grep -qw $flag /proc/cpuinfo || return 0
    done
    return 1
}

update_package_lists() {
    [ -z "${lists_updated:-}" ] || return 0
    have apt-get || fail "./x installs only on Debian and Ubuntu: install the above yourself"
    # One unreachable third-party source must not stop the rest.
    as_root apt-get update -qq || echo "warning: some package lists could not be updated" >&2
    lists_updated=1
}

# unpack PROGRAM PACKAGE...: the packages, with the libraries that the system lacks, go into the
# cache, beside a script that runs the program from there: or another of the packages' programs, if
# it is called through a link of that name.
unpack() {
    local program=$1 folder=$cache/$1 packages
    shift
    update_package_lists
    packages=$(apt-get --simulate --no-install-recommends --reinstall install "$@" |
        awk '/^Inst / { print $2 }')
    rm -rf "$folder"
    mkdir -p "$folder/packages"
    # shellcheck disable=SC2086
    (cd "$folder/packages" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" $packages)
    for package in "$folder"/packages/*.deb; do dpkg-deb --extract "$package" "$folder"; done
    rm -r "$folder/packages"
    cat >"$folder/run.new" <<SCRIPT
#!/bin/sh
libraries='$folder/usr/lib/$(uname -m)-linux-gnu'
export LD_LIBRARY_PATH="\$libraries:$folder/lib/$(uname -m)-linux-gnu"
export LTDL_LIBRARY_PATH="\$libraries/bochs/plugins"
program=\${0##*/}
[ "\$program" != run ] || program='$program'
exec '$folder/usr/bin/'"\$program" "\$@"
SCRIPT
    chmod +x "$folder/run.new"
    mv "$folder/run.new" "$folder/run"
}

from_pypi() {
    if [ ! -x "$cache/python/bin/pip" ]; then
        ! lacks_venv || install_packages python3-venv
        python3 -m venv "$cache/python"
    fi
    "$cache/python/bin/pip" install --quiet --only-binary :all: "$@"
}

# need_packages PROGRAM:PACKAGE...: installs the system package of each program that is missing.
need_packages() {
    local pair missing=()
    for pair; do have "${pair%%:*}" || missing+=("${pair#*:}"); done
    [ ${#missing[@]} != 0 ] || return 0
    say "Installing the system packages ${missing[*]}, through apt-get as root"
    install_packages "${missing[@]}"
}

# set_up NEED...: says what is missing for `learners`, `firmware`, `emulator`, `probe` and
# `checks`, and then installs it.
set_up() {
    local needs=" $* " system=() plan=() steps=() step
    wanted() { [[ $needs == *" $1 "* ]]; }
    will() { plan+=("$1"); steps+=("$2"); }
    choose_rust
    lacks_version "$cache/python/bin/cmake" 3.28 || export CMAKE=$cache/python/bin/cmake

    ! lacks_compilers || system+=(build-essential)
    if wanted learners; then
        ! lacks_libclang || system+=(libclang-dev)
        if lacks_version "${CMAKE:-cmake}" 3.28; then
            will "CMake from PyPI, as LightGBM needs 3.28, into $cache" install_cmake
        fi
    fi
    if wanted firmware && lacks_target $chip; then
        will "Rust's $chip target, through rustup or else built into $cache" "need_targets $chip"
    fi
    if [ ${#steps[@]} != 0 ] && lacks_venv; then system+=(python3-venv); fi
    if wanted emulator && ! have qemu-system-arm && lacks_unpacked qemu-system-arm; then
        will "QEMU, unpacked into $cache" "unpack qemu-system-arm qemu-system-arm"
    fi
    if wanted probe && PATH=$PATH:$cache/probe-rs/bin && ! have probe-rs; then
        will "probe-rs, built into $cache, which takes some minutes" install_probe
    fi
    if wanted checks; then
        if wants_bochs && lacks_unpacked bochs-bin; then
            will "Bochs, to test AVX-512, unpacked into $cache" "unpack bochs-bin bochs bochs-term"
        fi
        if ! { cargo clippy --version && cargo fmt --version; } &>/dev/null; then
            will "clippy and rustfmt, through rustup" "rustup component add clippy rustfmt"
        fi
    fi
    if [ ${#system[@]} != 0 ]; then
        plan=("the system packages ${system[*]}, through apt-get as root" "${plan[@]}")
        steps=("install_packages ${system[*]}" "${steps[@]}")
    fi

    if [ ${#plan[@]} != 0 ]; then
        say "Installing what is missing:"
        printf '  - %s\n' "${plan[@]}" >&2
        for step in "${steps[@]}"; do $step; done
        ! lacks_compilers || fail "cc, c++ and make cannot build a program: reinstall build-essential"
        if wanted learners && lacks_libclang; then
            fail "no libclang can parse a C++ header: reinstall libclang-dev, or set LIBCLANG_PATH"
        fi
    fi
    mkdir -p "$kit"
    for step in qemu-system-arm bochs-bin; do
        rm -f "$kit/$step"
        lacks_unpacked $step || ln -s "$cache/$step/run" "$kit/$step"
    done
    ! wanted checks || need_check_tools
}

install_packages() {
    update_package_lists
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-remove --no-install-recommends "$@"
}

install_cmake() {
    from_pypi 'cmake>=3.28'
    export CMAKE=$cache/python/bin/cmake
}

install_probe() { cargo install --locked --root "$cache/probe-rs" --bin probe-rs probe-rs-tools; }
