# Builds and checks the programs that run on boards and emulated processors.

programs=(evaluate-m4 mps2 stm32f405 read-log)
# Only the tests run these.
ports=(evaluate-m0 evaluate-m55 evaluate-riscv evaluate-aarch64 evaluate-wasm)
! wants_bochs || ports+=(evaluate-x86)

# board COMMAND PROGRAM [ARG...]: runs a cargo command on one of firmware-demo/boards.
board() {
    local command=$1 program=$2
    shift 2
    local profile=firmware triple=$chip binary=$program feature=$program suffix= settings=()
    case $program in
        evaluate-m0) triple=thumbv6m-none-eabi binary=evaluate-m4 feature=evaluate-m4 ;;
        evaluate-m55)
            triple=thumbv8m.main-none-eabihf binary=evaluate-m4
            settings=(--config "target.'cfg(all())'.rustflags=['-Ctarget-cpu=cortex-m33']") ;;
        evaluate-riscv) triple=riscv32imc-unknown-none-elf ;;
        evaluate-aarch64)
            triple=aarch64-unknown-linux-gnu
            need_packages aarch64-linux-gnu-gcc:{gcc-aarch64-linux-gnu,libc6-dev-arm64-cross}
            settings=(--config "target.$triple.linker='aarch64-linux-gnu-gcc'"
                --config "target.$triple.rustflags=['-Ctarget-feature=+crt-static']") ;;
        evaluate-wasm)
            triple=wasm32-unknown-unknown suffix=.wasm
            settings=(--config "target.$triple.rustflags=['-Ctarget-feature=+simd128']") ;;
        footprint*) binary=footprint ;;
        evaluate-x86) triple=$(rustc --print host-tuple) ;;
        read-log) triple=$(rustc --print host-tuple) profile=tool ;;
    esac
    built=$target/$triple/$profile/$binary$suffix
    cargo_for "$triple" "$command" "${settings[@]}" --profile $profile --target "$triple" \
        --package offblock-boards --features "$feature" --bin "$binary" "$@"
}

build_firmware() {
    for program; do
        say "Building the firmware $program"
        board build "$program"
        install "$built" "$kit/$program"
    done
}

# program_chip IMAGE: writes it to an STM32F405's flash, and restarts the chip.
program_chip() {
    local download=(probe-rs download --chip STM32F405RG --binary-format bin
        --base-address 0x08000000 --verify "$1")
    # Connecting under reset needs NRST, which is optional, so it is the second attempt.
    if ! "${download[@]}"; then
        say "Trying again under reset, in case the chip's present firmware sleeps without debug access"
        "${download[@]}" --connect-under-reset ||
            fail "probe-rs cannot program the chip: check the probe's wiring, and connect NRST"
    fi
    probe-rs reset --chip STM32F405RG
}

# Runs `program_chip` with a mock probe-rs, for a chip that answers always or only under reset.
check_program_chip() (
    probe-rs() { [[ $* == reset* || $* == *"$required_option"* ]] && echo "$1 ${*: -1}"; }
    [ "$(required_option= program_chip image)" = $'download image\nreset STM32F405RG' ] &&
        [ "$(required_option=--connect-under-reset program_chip image 2>/dev/null)" = \
            $'download --connect-under-reset\nreset STM32F405RG' ] ||
        fail "program_chip makes the wrong calls to probe-rs"
)

# The emulators of the processors that only the tests use.
need_port_emulators() {
    local emulator
    need_node
    for emulator in qemu-aarch64 qemu-riscv32; do
        ! have $emulator || continue
        if lacks_unpacked qemu-aarch64; then
            say "Installing QEMU for Linux programs, unpacked into $cache"
            unpack qemu-aarch64 qemu-user
        fi
        ln -sf "$cache/qemu-aarch64/run" "$kit/$emulator"
    done
}

# flash_bytes PROGRAM: builds it, and prints the size of its code and constants.
flash_bytes() {
    board build "$1" --quiet || return
    size "$built" | awk 'NR == 2 { print $1 + $2 }'
}

check_footprint() {
    local bare limit bytes
    bare=$(flash_bytes footprint)
    for limit in forest:24 all:48; do
        bytes=$(flash_bytes "footprint-${limit%:*}")
        bytes=$((bytes - bare))
        say "With the operators '${limit%:*}', the runtime adds $bytes bytes to Cortex-M4 firmware"
        [ $bytes -le $((${limit#*:} * 1024)) ] || fail "that is more than ${limit#*:} KiB"
    done
}

check_firmware() {
    cargo_for $chip clippy --profile firmware --target $chip --package offblock-airport --all-features \
        -- --deny warnings
    for program in "${programs[@]}" "${ports[@]}" footprint-all; do
        board clippy "$program" -- --deny warnings
    done
    build_firmware "${programs[@]}" "${ports[@]}"
    need_port_emulators
    check_footprint
    check_program_chip
}
