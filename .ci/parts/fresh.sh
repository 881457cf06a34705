# shellcheck shell=bash
# Proves the README's two commands on a minimal Debian that has only a Rust toolchain and a clone.

# copy_rust_toolchain ROOT: installs rustup and the active toolchain, without cross targets.
copy_rust_toolchain() {
    local home=$1/root
    local sysroot proxy triple
    sysroot=$(rustc --print sysroot)
    as_root mkdir -p "$home/.cargo/bin" "$home/.rustup/toolchains"
    as_root cp -a "$sysroot" "$home/.rustup/toolchains"
    as_root cp -L "$(command -v rustup)" "$home/.cargo/bin"
    for proxy in cargo cargo-clippy cargo-fmt clippy-driver rustc rustdoc rustfmt; do
        as_root ln -s rustup "$home/.cargo/bin/$proxy"
    done
    run_in_root "$1" rustup default "${sysroot##*/}"
    for triple in $(rustup target list --installed); do
        [ "$triple" = "$(rustc --print host-tuple)" ] || run_in_root "$1" rustup target remove "$triple"
    done
}

# run_in_root ROOT COMMAND...: runs it in the clone. Only the host's network settings carry over.
# The mounts and the processes end with the command, as they have their own namespaces.
run_in_root() {
    local root=$1
    local certificates=/etc/ssl/certs/ca-certificates.crt
    local name environment=(
        HOME=/root PATH=/root/.cargo/bin:/usr/sbin:/usr/bin:/sbin:/bin
        "SSL_CERT_FILE=$certificates" "PIP_CERT=$certificates" "NODE_EXTRA_CA_CERTS=$certificates"
    )
    for name in {http,https,no}_proxy {HTTP,HTTPS,NO}_PROXY; do
        [ -z "${!name:-}" ] || environment+=("$name=${!name}")
    done
    # shellcheck disable=SC2016 # The inner shell expands these.
    as_root unshare --mount --pid --fork --kill-child sh -ec '
        mount --bind "$1" "$1"
        mount --types proc proc "$1/proc"
        mount --rbind /dev "$1/dev"
        mount --rbind /sys "$1/sys"
        exec chroot "$@"' sh "$root" env -i --chdir /root/offblock "${environment[@]}" "${@:2}"
}

# create_fresh_root ROOT
create_fresh_root() {
    local root=$1
    say "Creating a minimal Debian 12 in $root, as root"
    as_root rm -rf --one-file-system "$root"
    # Installing rustup needs the certificates, so every user has them.
    as_root debootstrap --variant=minbase --include=ca-certificates bookworm "$root" >/dev/null
    as_root cp -L /etc/hosts /etc/resolv.conf "$root/etc"
    as_root cp -rL /usr/local/share/ca-certificates "$root/usr/local/share"
    as_root git -c safe.directory='*' clone --quiet --no-hardlinks . "$root/root/offblock"
    run_in_root "$root" update-ca-certificates >/dev/null
    copy_rust_toolchain "$root"
}

check_fresh_machine() {
    local root=${cache:?}/fresh-root
    local step start_seconds timings=()
    PATH=$PATH:/usr/sbin:/sbin
    choose_rust
    need_packages debootstrap:debootstrap git:git
    git diff --quiet HEAD || fail "commit your changes first: the clone holds git's last commit"
    mkdir -p "$cache"
    create_fresh_root "$root"
    for step in demo test demo; do
        start_seconds=$SECONDS
        run_in_root "$root" ./x $step || fail "./x $step failed. The root is kept in $root"
        timings+=("./x $step: $((SECONDS - start_seconds)) s")
    done
    as_root rm -rf --one-file-system "$root"
    say "On a fresh Debian 12 with $(nproc) cores, in this order:"
    printf '  %s\n' "${timings[@]}" >&2
}
