# Builds what a release consists of, and proves each way of installing it.

crates=(offblock-runtime offblock-airport offblock-display offblock)

dist() {
    local out=$target/dist stage=$target/dist-stage name crate
    local images=(evaluate-m4 mps2 stm32f405 read-log)
    set_up firmware
    name=$(release_version)-$(rustc --print host-tuple)
    rm -rf "$out" "$stage"
    mkdir -p "$stage"/{out,firmware-kit}
    archive() { tar --create --gzip --owner 0 --group 0 --directory "$stage" --file "$stage/out/$1" "$2"; }

    build_c "$stage/offblock" "${c_chips[@]}"
    archive "offblock-c-$name.tar.gz" offblock
    build_firmware "${images[@]}"
    cp "${images[@]/#/$kit/}" LICENSE-* "$stage/firmware-kit"
    cp firmware-demo/fonts/LICENSE "$stage/firmware-kit/LICENSE-FONTS"
    archive "offblock-firmware-$name.tar.gz" firmware-kit
    pack_web "$stage/out"
    say "Packaging the crates"
    # `./x installs` builds them from their packages, which is the verification.
    cargo package --no-verify --allow-dirty "${crates[@]/#/--package=}"
    for crate in "${crates[@]}"; do cp "$target/package/$crate-${name%%-*}.crate" "$stage/out"; done

    (cd "$stage/out" && sha256sum -- * >../SHA256SUMS && mv ../SHA256SUMS .)
    mv "$stage/out" "$out"
    rm -r "$stage"
    say "The release is in $out"
    (cd "$out" && du -h -- *)
}

# says WORDS COMMAND...: the command fails, with these words in its message.
says() {
    local said
    if said=$("${@:2}" 2>&1); then fail "'${*:2}' should have failed"; fi
    [[ $said == *"$1"* ]] || fail "'${*:2}' does not say '$1': $said"
}

# use_command OFFBLOCK: in a folder with a model, three days of data and the firmware.
use_command() {
    local command=$1 data=(--flights f.csv --weather w.csv) board
    if [ -n "$learners" ]; then
        "$command" train gate "${data[@]}" --out new.obm >/dev/null
        "$command" validate new.obm >/dev/null
        "$command" export new.obm --out new.onnx
    else
        says "cargo install" "$command" train gate "${data[@]}" --out new.obm
    fi
    "$command" predict gate.obm "${data[@]}" >found
    same "Its forecasts" predicted found
    "$command" completions bash | bash -n

    says OFFBLOCK_FIRMWARE_KIT "$command" validate gate.obm --on cortex-m4
    local -x OFFBLOCK_FIRMWARE_KIT=firmware-kit
    says qemu-system-arm env PATH="$PWD" "$command" validate gate.obm --on cortex-m4
    local -x PATH=$PATH:$PWD/emulator
    "$command" validate gate.obm --on cortex-m4
    "$command" display feed gate.obm "${data[@]}" --airport JFK --from 2013-12-10T15:00 \
        --until 2013-12-10T15:30 --picture gate.png | grep B6

    coproc { exec "$command" board gate.obm "${data[@]}" --airport JFK --port 0; }
    local server=$COPROC_PID served=0
    read -r -t 120 board <&"${COPROC[0]}" &&
        curl --silent --show-error --fail --noproxy '*' "$board" "${board}offblock.wasm" >served ||
        served=$?
    kill "$server"
    [ $served = 0 ] && grep --quiet '<html' served || fail "the board is not served"
}

# Nothing is built or run in the checkout, and the command's source is gone before it runs.
# The builds are unoptimised and share a folder in the cache, so that dependencies compile once.
check_installs() (
    local learners=${1:-} url=file://$PWD release=$target/dist root=$PWD version work crate file
    local install=(cargo install --locked --debug)
    [[ $learners =~ ^(--learners)?$ ]] || fail "./x installs takes only --learners"
    git diff --quiet HEAD || fail "commit your changes first: cargo installs from git's last commit"
    set_up emulator ${learners:+learners}
    need_packages curl:curl
    dist
    version=$(release_version) work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    mkdir "$work"/{source,run,run/emulator}
    cp models/gate.{obm,training.json.gz} "$work/run"
    [ ! -x "$kit/qemu-system-arm" ] || cp -P "$kit/qemu-system-arm" "$work/run/emulator"
    if [ -z "$learners" ]; then install=(env CMAKE=false "${install[@]}" --no-default-features); fi
    export CARGO_TARGET_DIR=$cache/installs CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0
    unset OFFBLOCK_FIRMWARE_KIT
    # Cargo would take an earlier commit's build of our crates for this one's.
    cargo clean --quiet "${crates[@]/#/--package=}"

    say "Installing the command from $url"
    cd "$work"
    "${install[@]}" --root from-git --git "$url" offblock

    say "Installing the command from the packaged crates, and running their examples"
    cd "$work/source"
    for crate in "${crates[@]}"; do
        tar --extract --file "$release/$crate-$version.crate"
        for file in README.md LICENSE-MIT LICENSE-APACHE; do
            [ -s "$crate-$version/$file" ] || fail "the crate $crate has no $file"
        done
    done
    # Until the crates are in a registry, these patches stand in for it.
    mkdir .cargo
    for crate in offblock-runtime offblock-airport; do
        echo "patch.crates-io.$crate.path = '$PWD/$crate-$version'"
    done >.cargo/config.toml
    (cd "offblock-airport-$version" && cargo test --doc --package offblock-runtime --package offblock-airport)
    (cd "offblock-display-$version" && cargo check)
    cd "offblock-$version"
    # This also brings the patches into the lock file.
    cargo tree --no-default-features --edges normal,build --prefix none >"$work/tree"
    if grep -E '^(cmake|bindgen|clang-sys) ' "$work/tree"; then fail "the light build needs that"; fi
    "${install[@]}" --root "$work/from-crates" --path .
    cd "$work"
    rm -r source

    say "Using the C archive"
    tar --extract --file "$release"/offblock-c-*.tar.gz
    (cd "$root" && check_c_package "$work/offblock" "$work/from-git/bin/offblock" "$work/c")

    say "Building a new project that depends on the runtime by git URL"
    cargo new --quiet --vcs none kiosk
    (cd "$root" && example_in rust) >kiosk/src/main.rs
    cp run/gate.obm kiosk/src
    (cd kiosk && cargo add --quiet --git "$url" offblock-airport && cargo run) | c/bits >found
    same "The new project" c/first.txt found

    cd run
    tar --extract --file "$release"/offblock-firmware-*.tar.gz
    cp ../c/{f,w}.csv .
    ../from-git/bin/offblock predict gate.obm --flights f.csv --weather w.csv >predicted
    for crate in from-git from-crates; do
        say "Using the command that was installed $crate"
        use_command "$work/$crate/bin/offblock"
    done

    cd "$root"
    check_web_package "$release"/*.tgz
    say "Each way of installing works"
)
