# Shows that no input crashes the runtime: by fuzzing its parsers, and at link time.

fuzz_targets=(link table model state lightgbm)

# fuzz [SECONDS] [TARGET]: fuzzes each target, or one, for that long. The corpus is kept in
# target/fuzz, so the next run goes on from it.
fuzz() {
    local seconds=${1:-600} names=("${fuzz_targets[@]}") name folder
    [[ $seconds =~ ^[1-9][0-9]*$ ]] || fail "'$seconds' is no number of seconds: ./x fuzz 600 model"
    if [ $# -gt 1 ]; then
        [[ " ${names[*]} " == *" $2 "* ]] || fail "'$2' is no target: choose from ${names[*]}"
        names=("$2")
    fi
    set_up
    say "Building the fuzzer"
    RUSTC_WORKSPACE_WRAPPER=$PWD/fuzz/instrument cargo build --release --workspace \
        --no-default-features --features offblock-fuzz/engine --bin fuzz
    for name in "${names[@]}"; do
        folder=$target/fuzz/$name
        mkdir -p "$folder/corpus"
        say "Fuzzing $name for $seconds s; the log is $folder/log"
        # The readers say on standard error what they read, which the mask hides.
        FUZZ_TARGET=$name FUZZ_CORPUS=$folder/corpus RAYON_NUM_THREADS=1 "$target/release/fuzz" \
            -max_total_time="$seconds" -timeout=20 -close_fd_mask=2 -print_final_stats=1 \
            -artifact_prefix="$folder/" "$folder/corpus" 2>"$folder/log" ||
            fail "found a fault. To see it: FUZZ_TARGET=$name $target/release/fuzz" \
                "$(sed -n 's/.*Test unit written to //p' "$folder/log")"
        grep '^Done' "$folder/log"
    done
}

check_fuzzer() {
    cargo clippy --release --workspace --no-default-features --features offblock-fuzz/engine \
        --bin fuzz -- --deny warnings
}

check_no_panic() {
    local refusal
    say "Linking a Cortex-M4 program that may hold no panic"
    board clippy no-panic -- --deny warnings
    if refusal=$(board build no-panic --features no-panic-control 2>&1) ||
        [[ $refusal != *"undefined symbol: a_panic_can_be_reached"* ]]; then
        fail "the control, which can panic, was not refused for that: $refusal"
    fi
    board build no-panic || fail "if a panic can be reached, docs/guarantees.md says how to find it"
    [ "$(size "$built" | awk 'NR == 2 { print $1 }')" -gt 50000 ] ||
        fail "the program is too small to hold the runtime"
}
