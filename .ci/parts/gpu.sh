# Builds the command with GPU training, and checks or times it.

gpu() {
    set_up learners
    say "Building the command with GPU training; the first time, that takes about 30 minutes on two cores"
    local build=(--release --workspace --features offblock/gpu)
    cargo build "${build[@]}"
    case ${1:-check} in
        check) check_gpu "${build[@]}" ;;
        bench) bench_gpu ;;
        *) fail "./x gpu takes check or bench, not $1" ;;
    esac
}

check_gpu() {
    if ! compgen -G '/usr/share/vulkan/icd.d/lvp_icd*' >/dev/null; then
        say "Installing Mesa's software Vulkan, through apt-get as root"
        install_packages libvulkan1 mesa-vulkan-drivers
    fi
    say "Training a few steps on the GPU, or else on software Vulkan, and on the CPU"
    OFFBLOCK_SOFTWARE_GPU=1 cargo test "$@" --test commands gpu:: -- --include-ignored --nocapture
}

bench_gpu() {
    local python=python3
    if ! python3 -c 'import torch' 2>/dev/null; then
        say "Installing PyTorch into $cache"
        from_pypi torch
        python=$cache/python/bin/python
    fi
    "$python" -B benches/gpu/compare.py "$offblock"
}
