# Builds, packs and checks the WebAssembly module, its npm package and the departures board.

wasm=wasm32-unknown-unknown
# `offblock board` carries this copy, so that installing the command needs no WebAssembly target.
board_module=trainer/board/offblock.wasm

# wasm_cargo COMMAND [ARG...]. Paths in panic messages must not name the computer that built it.
wasm_cargo() {
    local flags="'-Ctarget-feature=+simd128'" path
    for path in "$PWD" "${CARGO_HOME:-$HOME/.cargo}"/registry/src/* "$cache" "$(rustc --print sysroot)"; do
        flags+=", '--remap-path-prefix=$path/='"
    done
    cargo_for $wasm "$1" --profile web --target $wasm --package offblock-wasm \
        --config "target.$wasm.rustflags=[$flags]" "${@:2}"
}

# build_module FEATURE FILE
build_module() {
    say "Building the WebAssembly module for a $1"
    wasm_cargo rustc --crate-type cdylib --features "$1"
    install -D --mode 644 "$target/$wasm/web/offblock_wasm.wasm" "$2"
}

# Lays the npm package out in $target/npm/offblock.
stage_package() {
    local folder=$target/npm/offblock size most=$((100 * 1024))
    need_node
    rm -rf "$folder"
    build_module kiosk "$folder/offblock.wasm"
    size=$(gzip --stdout <"$folder/offblock.wasm" | wc -c)
    echo "It is $size bytes gzipped." >&2
    [ "$size" -le $most ] || fail "the WebAssembly module must be at most $most bytes gzipped"
    install --mode 644 runtime/wasm/package/* LICENSE-* "$folder"
    install --mode 644 docs/browser.md "$folder/README.md"
    npm pkg set --prefix "$folder" "version=$(release_version)"
}

# pack_web OUT_DIR: writes offblock-VERSION.tgz there.
pack_web() {
    stage_package
    mkdir -p "$1"
    npm pack --loglevel warn --pack-destination "$1" "$target/npm/offblock"
}

# npm_install FOLDER: installs what its lock file lists, unless that is done.
npm_install() {
    need_node
    ! cmp --silent "$1/package-lock.json" "$1/node_modules/installed" || return 0
    say "Installing the npm packages of $1"
    npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund
    cp "$1/package-lock.json" "$1/node_modules/installed"
}

need_browser() {
    [ -n "${CHROMIUM:-}" ] || need_packages chromium:chromium
    export CHROMIUM=${CHROMIUM:-$(command -v chromium)}
    npm_install tests/web
}

# check_web_package TARBALL: a new project installs it, and compiles and runs the manual's
# TypeScript, which must print what the manual says.
check_web_package() (
    local tarball root=$PWD
    tarball=$(realpath "$1")
    npm_install tests/web
    say "Using the npm package in a new project"
    project=$(mktemp -d)
    trap 'rm -rf "$project"' EXIT
    cd "$project"
    echo '{ "private": true, "type": "module" }' >package.json
    npm install --offline --no-audit --no-fund "$tarball"
    cp "$root"/models/*.obm "$root/tests/web/misuse.ts" .
    blocks() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/ { /^\`\`\`/!p }" "$root/docs/browser.md"; }
    blocks ts >manual.ts
    "$root/tests/web/node_modules/.bin/tsc" --strict --module nodenext --target esnext \
        --typeRoots "$root/tests/web/node_modules/@types" --types node manual.ts misuse.ts
    node manual.js >printed
    blocks text | diff - printed
)

# It needs the command in $target/release.
check_web() {
    say "Running clippy on the WebAssembly module"
    wasm_cargo clippy --all-features -- --deny warnings
    rm -rf "$target/npm"
    pack_web "$target/npm"
    check_web_package "$target"/npm/*.tgz
    build_module board "$target/npm/board.wasm"
    need_browser
    say "Checking the JavaScript's formatting"
    tests/web/node_modules/.bin/prettier --print-width 100 --check \
        '{runtime/wasm/package,trainer/board,tests/web,benches/web}/*.{js,ts}'
    say "Testing the npm package and the departures board"
    node --test --test-concurrency=2 --test-reporter=spec tests/web/*.test.js
}

# bench_web [KIND...]: it needs the command, with its ONNX export, in $target/release.
bench_web() {
    stage_package
    need_browser
    npm_install benches/web
    node benches/web/run.js "$@"
}
