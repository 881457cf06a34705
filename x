#!/usr/bin/env bash
# Sets up, builds, checks and shows offblock. Each command first installs what it lacks.
set -euo pipefail
caller=$PWD
cd "$(dirname "$0")"
for part in .ci/tools.sh .ci/parts/*.sh; do . "$part"; done

usage() {
    cat <<'TEXT'
./x demo             train on real flights, and run the model on an emulated gate display
./x test             run every check
./x fresh            run the demo and every check in a minimal Debian root; it needs root
./x build            build the command, target/release/offblock, and the firmware
./x firmware         build only the firmware, and fetch the emulator
./x models [KIND...] remake the shipped models from their recipes
./x bench [ARG...]   run the benchmarks
./x bench-web [KIND...]
                     time the npm package beside onnxruntime-web
./x web              rebuild the WebAssembly module that `offblock board` carries
./x dist             build the crates, the C and firmware archives and the npm package, in target/dist
./x installs [--learners]
                     install by each route, outside this folder, and run what was installed
./x fuzz [SECONDS] [TARGET]
                     fuzz each parser, or one of link, table, model, state and lightgbm; ten minutes each
./x header           write the C header anew from runtime/c/src
./x gpu [bench]      build the command with GPU training, and check it against the CPU or time it
./x flash M.obm... --key NAME.pub
                     build an STM32F405's image with these models, and flash it through probe-rs
TEXT
}

offblock=$target/release/offblock

build_command() {
    say "Building the command; the first time, its learners take about 15 minutes on two cores"
    cargo build --release --workspace
}

# Unless the learners have been built before, leaves them out, which saves most of the time.
build_quickly() {
    if [[ $("$offblock" train --help 2>/dev/null) == *--test-from* ]]; then build_command; return; fi
    say "Building the command without its learners"
    cargo build --release --package offblock --no-default-features
}

# run ARG...: shows and runs the command.
run() {
    printf '$ offblock %s\n' "$*" >&2
    "$offblock" "$@"
}

sample=(--flights models/nyc-2013/flights.csv.zip --weather models/nyc-2013/weather.csv.gz)

demo() {
    local out=$target/demo
    set_up learners firmware emulator
    mkdir -p "$out"
    build_quickly
    say "The shipped model's forecasts, an hour ahead, of New York's last departures of 2013"
    run predict models/gate.obm "${sample[@]}" --from 2013-12-31 --outcomes >"$out/shipped.csv"
    { head -n 1 "$out/shipped.csv"; tail -n 15 "$out/shipped.csv"; } | as_table

    build_command
    say "Training a gate model for JFK"
    run train gate "${sample[@]}" --airport JFK --test-from 2013-10-20 --out "$out/gate.obm"
    say "Exporting it to ONNX"
    run export "$out/gate.obm" --out "$out/gate.onnx"
    build_firmware evaluate-m4 stm32f405 read-log
    say "Validating it, here and on an emulated Cortex-M4"
    run validate "$out/gate.obm" --on cortex-m4
    say "Replaying a day that it has not seen to an emulated STM32F405 gate display"
    run display feed "$out/gate.obm" "${sample[@]}" --board stm32f405 \
        --from 2013-12-10 --until 2013-12-10T17:00 --flight B61407 --picture "$out/gate.png" \
        >"$out/day.txt"
    head -n 1 "$out/day.txt"
    tail -n 25 "$out/day.txt"
    say "Writing a report on it"
    run report "$out/gate.obm" "${sample[@]}" --out "$out/report.html"
    say "The display's screen is $out/gate.png, the whole day $out/day.txt, and the report $out/report.html"
    if [ -n "${DISPLAY:-}${WAYLAND_DISPLAY:-}" ] && have xdg-open; then
        xdg-open "$out/gate.png" &>/dev/null &
    fi
}

# Lines up the telling columns of `offblock predict --outcomes`.
as_table() {
    awk -F, 'NR == 1 { for (at = 1; at <= NF; at++) column[$at] = at
            print "flight   from to   scheduled (UTC)     forecast  chance late  what happened"; next }
        { actual = $column["actual_departure_delay"]
          printf "%-8s %-4s %-4s %s  %+5d min  %10.0f%%  %13s\n", $1 " " $2, $3, $4, $5,
            int($column["departure_p50"] + 10000.5) - 10000, 100 * $column["late_probability"],
            actual == "" ? "cancelled" : sprintf("%+d min", actual) }'
}

flash() {
    local image=$kit/stm32f405.bin
    set_up firmware emulator
    build_quickly
    build_firmware evaluate-m4 mps2 stm32f405 read-log
    say "Making the image"
    (cd "$caller" && "$offblock" display image "$@" --out "$image")
    set_up probe
    say "Flashing it"
    program_chip "$image"
}

# Trains each model that is named, or all of them, from its recipe on the sample.
remake() {
    [ $# != 0 ] || set -- gate ga-bp dcnn st-lightgbm magc-gru
    for kind; do
        say "Remaking models/$kind.obm"
        run train "$kind" "${sample[@]}" --device cpu --recipe "models/$kind.toml" \
            --out "models/$kind.obm"
    done
}

check() {
    set_up learners firmware emulator checks
    say "Checking the formatting"
    cargo fmt --all --check
    check_lints
    say "Running clippy"
    # Clippy links nothing, so LightGBM is not compiled again for the gpu feature's dependencies.
    CMAKE=true cargo clippy --profile tool --target-dir "$target/clippy" --workspace \
        --features offblock/gpu --all-targets -- --deny warnings
    cargo clippy --release --package offblock --no-default-features --all-targets -- --deny warnings
    check_fuzzer
    check_firmware
    check_no_panic
    build_command
    say "Running the tests"
    cargo test --release --workspace --no-fail-fast
    check_c
    say "Testing the runtime with overflow checks"
    cargo test --profile tool --package offblock-runtime --package offblock-airport --lib --tests
    check_web
    check_released_examples "$target/c/offblock" "$target"/npm/*.tgz
}

command=${1:-}
shift || true
case $command in
    demo) demo ;;
    flash) flash "$@" ;;
    test) check ;;
    fresh) check_fresh_machine ;;
    fuzz) fuzz "$@" ;;
    dist) dist ;;
    installs) check_installs "$@" ;;
    header) write_header ;;
    models) set_up learners; build_command; remake "$@" ;;
    build) set_up learners firmware emulator; build_command; build_firmware "${programs[@]}" ;;
    firmware) set_up firmware emulator; build_firmware "${@:-${programs[@]}}" ;;
    bench) set_up learners firmware emulator; build_firmware evaluate-m4; benches/run "$@" ;;
    bench-web) set_up learners; build_command; bench_web "$@" ;;
    web) build_module board $board_module ;;
    gpu) gpu "$@" ;;
    help | --help | -h) usage ;;
    *) usage >&2; exit 2 ;;
esac
