# shellcheck shell=bash
# Selects the compiler for each Rust target. That is the project's own toolchain wherever rustup can
# add the target. Elsewhere it is a second compiler from conda-forge, which also has the source
# to build the target's standard library from.

fallback_rust_version=$(sed -n 's/^rust-version = "\(.*\)"/\1.0/p' runtime/Cargo.toml)
fallback_rust=${cache:?}/rust-$fallback_rust_version

has_primary_target() { [ -d "$(rustc --print sysroot)/lib/rustlib/$1" ]; }
lacks_target() { ! has_primary_target "$1" && [ ! -d "$fallback_rust/lib/rustlib/$1" ]; }

# cargo_for TRIPLE ARG...: runs the cargo whose compiler has that target.
cargo_for() {
    need_targets "$1"
    if has_primary_target "$1"; then
        cargo "${@:2}"
    else
        PATH=$fallback_rust/bin:$PATH "$fallback_rust/bin/cargo" "${@:2}"
    fi
}

# need_targets TRIPLE...: installs the Rust targets that are missing.
need_targets() {
    local triple
    choose_rust
    for triple; do
        lacks_target "$triple" || continue
        say "Installing Rust's $triple target, through rustup or else built into $cache"
        RUST_BACKTRACE=0 timeout 120 rustup target add "$triple" || build_standard_library "$triple"
    done
}

need_fallback_rust() {
    local packages=(rust rust-src "rust-std-$(rustc --print host-tuple)")
    [ ! -e "$fallback_rust/installed" ] || return 0
    say "Installing Rust $fallback_rust_version from conda-forge into $cache, for cross builds only"
    install_conda_packages --no-deps "$fallback_rust" "${packages[@]/%/=$fallback_rust_version}"
    touch "$fallback_rust/installed"
}

# build_standard_library TRIPLE: adds a target to the fallback compiler. The library serves only
# programs that abort on a panic, as all that ./x builds for other targets do.
build_standard_library() {
    local triple=$1
    local crates=std,panic_abort
    local work=$cache/standard-library-work
    [[ $triple != *-none* ]] || crates=core
    need_fallback_rust
    say "rustup has no $triple here: building its standard library with Rust $fallback_rust_version"
    rm -rf "$work"
    mkdir -p "$work/empty/src" "$work/$triple/lib"
    printf '[package]\nname = "empty"\nedition = "2024"\n[workspace]\n' >"$work/empty/Cargo.toml"
    echo '#![no_std]' >"$work/empty/src/lib.rs"
    PATH=$fallback_rust/bin:$PATH RUSTC_BOOTSTRAP=1 \
        RUSTFLAGS='-Cpanic=abort -Cembed-bitcode=yes -Zforce-unstable-if-unmarked' \
        "$fallback_rust/bin/cargo" build --release --target "$triple" "-Zbuild-std=$crates" \
        --manifest-path "$work/empty/Cargo.toml" --target-dir "$work/built"
    find "$work/built/$triple" \( -name '*.rlib' -o -name '*.rmeta' \) ! -name 'libempty*' \
        -exec cp --target-directory "$work/$triple/lib" {} +
    mv "$work/$triple" "$fallback_rust/lib/rustlib"
    rm -rf "$work"
}
