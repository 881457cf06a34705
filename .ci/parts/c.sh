# Builds the C interface into a folder that is laid out for installing, and tests such a folder.

c_chips=(thumbv7em-none-eabihf thumbv6m-none-eabi)
cbindgen=$cache/cbindgen-0.29.4

release_version() { sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml; }

# write_header [FILE]
write_header() {
    choose_rust
    if [ ! -x "$cbindgen/bin/cbindgen" ]; then
        say "Installing cbindgen, built into $cache"
        cargo install --locked --debug --config profile.dev.debug=false --root "$cbindgen" \
            "cbindgen@${cbindgen##*-}"
    fi
    "$cbindgen/bin/cbindgen" --quiet --config runtime/c/cbindgen.toml runtime/c/src/lib.rs \
        --output "${1:-runtime/c/include/offblock.h}"
}

# write_static_library INPUT OUTPUT [BINUTILS_PREFIX]: rustc's archive also exports its own memcpy,
# libm and arithmetic helpers, which would replace the application's. So it is linked into one
# object in which only offblock_* is global. Each function keeps its section, for --gc-sections.
# A chip's memcpy and its relatives stay available, renamed, for offblock-freestanding.ld.
write_static_library() {
    local input=$1 output=$2 tools=${3:-} object=${2%/*}/offblock.o roots renames=() name
    mapfile -t roots < <("${tools}readelf" --syms --wide "$input" |
        awk '$5 == "GLOBAL" && $8 ~ /^offblock_/ { print "--require-defined=" $8 }')
    for name in ${tools:+memcmp memcpy memmove memset}; do
        roots+=("--require-defined=$name") renames+=("--redefine-sym=$name=offblock_$name")
    done
    mkdir -p "${output%/*}"
    "${tools}ld" --relocatable --gc-sections --unique --force-group-allocation "${roots[@]}" \
        "$input" --output "$object"
    "${tools}objcopy" "${renames[@]}" --wildcard --keep-global-symbol 'offblock_*' \
        --remove-section .llvmbc --remove-section .llvmcmd "$object"
    "${tools}ar" crsD "$output" "$object"
    rm "$object"
}

# build_c FOLDER [CHIP...]: the header, the libraries for this machine and for each chip, the files
# for pkg-config and CMake, and the examples.
build_c() {
    local prefix=$1 version series chip file
    shift
    version=$(release_version) series=${version%.*}
    need_targets "$@"
    [ $# = 0 ] || need_packages arm-none-eabi-ld:binutils-arm-none-eabi
    say "Building the C libraries"
    rm -rf "$prefix"
    mkdir -p "$prefix"/{lib/{pkgconfig,cmake/offblock},share/offblock}
    cargo rustc --profile library --package offblock-c --crate-type staticlib,cdylib \
        -- -C "link-arg=-Wl,-soname,liboffblock.so.$series"
    write_static_library "$target/library/liboffblock_c.a" "$prefix/lib/liboffblock.a"
    cp "$target/library/liboffblock_c.so" "$prefix/lib/liboffblock.so.$series"
    ln -s "liboffblock.so.$series" "$prefix/lib/liboffblock.so"
    for chip; do
        cargo_for "$chip" rustc --profile firmware --target "$chip" --package offblock-c --crate-type staticlib
        write_static_library "$target/$chip/firmware/liboffblock_c.a" \
            "$prefix/lib/$chip/liboffblock.a" arm-none-eabi-
    done
    for file in pkgconfig/offblock.pc cmake/offblock/offblock-config{,-version}.cmake; do
        sed "s/@VERSION@/$version/g; s/@SERIES@/$series/g; s/@CHIPS@/$*/" \
            "runtime/c/package/${file##*/}" >"$prefix/lib/$file"
    done
    cp runtime/c/package/offblock-freestanding.ld "$prefix/lib"
    cp -r runtime/c/include "$prefix"
    cp -r runtime/c/examples docs/kiosks.md LICENSE-* "$prefix/share/offblock"
}

# example_in LANGUAGE: the first program in that language in docs/kiosks.md.
example_in() { awk -v start="\`\`\`$1" 'on && /^```/ { exit } on; $0 == start { on = 1 }' docs/kiosks.md; }

# same WHAT EXPECTED FOUND: two files, which must not be empty, have the same lines.
same() {
    [ -s "$2" ] || fail "$1: there is nothing to compare"
    cmp --silent "$2" "$3" || { diff "$2" "$3" | head >&2; fail "$1: the bits differ"; }
    echo "$1: $(wc -l <"$2") lines with the same bits" >&2
}

# check_c_symbols PREFIX SOURCE_DIRECTORY: each static library exports only offblock_*
# functions, and a program that links it first still gets its own C library's.
check_c_symbols() {
    local prefix=$1 source=$2/tests/standard_library.c library flags symbol
    grep -oP '^\w.*\b\Koffblock_\w+(?=\()' "$prefix/include/offblock.h" | sort >declared
    for library in "$prefix"/lib/{,*/}liboffblock.a; do
        readelf --syms --wide "$library" |
            awk '$5 ~ /GLOBAL|WEAK|UNIQUE/ && $7 != "UND" && $8 !~ /^offblock_mem/ { print $8 }' |
            sort >defined
        diff declared defined >&2 || fail "$library must define only the header's functions"
    done
    cc -fno-builtin -I"$prefix/include" "$source" "$prefix/lib/liboffblock.a" -lm -lpthread -ldl \
        -o standard-library
    ./standard-library || fail "sqrt(-1) does not set errno to EDOM beside liboffblock.a"

    need_newlib
    for flags in "thumbv6m-none-eabi -mcpu=cortex-m0" \
        "thumbv7em-none-eabihf -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16"; do
        arm-none-eabi-gcc ${flags#* } -fno-builtin --specs=nosys.specs -I"$prefix/include" \
            "$prefix/lib/offblock-freestanding.ld" "$source" \
            "$prefix/lib/${flags%% *}/liboffblock.a" -lm -o standard-library \
            -Wl,--gc-sections,-z,noexecstack,-y,sinf,-y,powf,-y,sqrt,-y,memcpy 2>link.log ||
            fail "$(cat link.log)"
        for symbol in sinf powf sqrt memcpy; do
            grep --quiet "/lib[cm]\.a(.*definition of $symbol\$" link.log ||
                fail "${flags%% *}: $symbol does not come from newlib: $(cat link.log)"
        done
        arm-none-eabi-nm standard-library >symbols
        if grep offblock_push_ symbols; then fail "${flags%% *}: unused functions are linked"; fi
    done
}

# check_c_package FOLDER OFFBLOCK WORK: builds programs against what `build_c` made, as users do,
# and holds their results against that command's. It leaves the first example's in WORK/first.txt.
check_c_package() (
    local prefix=$1 command=$2 work=$3 source=$PWD/runtime/c models=$PWD/models model name data run
    local strict=(-Wall -Wextra -Wconversion -Werror) examples=$prefix/share/offblock/examples
    local valgrind=(valgrind --quiet --error-exitcode=1 --leak-check=full --errors-for-leak-kinds=all)
    local cmake=${CMAKE:-cmake} qemu=$kit/qemu-system-arm
    need_packages pkg-config:pkgconf valgrind:valgrind arm-none-eabi-gcc:gcc-arm-none-eabi "$cmake:cmake"
    [ -x "$qemu" ] || qemu=qemu-system-arm
    rm -rf "$work"
    mkdir -p "$work"
    example_in c >"$work/first.c"
    cd "$work"
    cp "$models/gate.obm" .

    say "Building C and C++ programs through pkg-config and CMake"
    export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
    # Without -r, `read` keeps the spaces that pkg-config escapes.
    read -a shared <<<"$(pkg-config --cflags --libs offblock)"
    read -a static <<<"$(pkg-config --cflags --libs --static offblock)"
    shared+=("-Wl,-rpath,$prefix/lib")
    cc -O "$source/tests/bits.c" -o bits
    cc -std=c99 -pedantic "${strict[@]}" first.c "${shared[@]}" -o first
    c++ -std=c++11 -pedantic "${strict[@]}" -x c++ first.c \
        "${static[@]/-loffblock/-l:liboffblock.a}" -o first-static
    for name in calls rows; do
        cc -g "${strict[@]}" -pthread "$source/tests/$name.c" "${shared[@]}" -o $name
    done
    "$cmake" -S "$examples" -B host -DCMAKE_PREFIX_PATH="$prefix" \
        -DCMAKE_C_FLAGS="-O -g ${strict[*]}" >/dev/null
    "$cmake" -S "$examples/cortex-m" -B chips -Doffblock_DIR="$prefix/lib/cmake/offblock" \
        -DMODELS="$work" -DCMAKE_C_FLAGS="${strict[*]}" >/dev/null
    for name in host chips; do "$cmake" --build $name >/dev/null; done

    say "Checking the static libraries' symbols, and CMake's version requests"
    check_c_symbols "$prefix" "$source"
    "$cmake" -DVERSION_FILE="$source/package/offblock-config-version.cmake" \
        -P "$source/tests/versions.cmake"

    say "Running the first example here and on emulated Cortex-M processors"
    ./first | ./bits >first.txt
    ./first-static | ./bits >found
    same "C++, linked statically" first.txt found
    for name in cortex-m4 cortex-m0; do
        timeout 60 "$qemu" -machine mps2-an386 -nodefaults -display none -nic none \
            -chardev file,id=out,path=found -semihosting-config enable=on,chardev=out \
            -kernel chips/$name 2>qemu.log || fail "$name: $(cat found qemu.log)"
        same "Firmware for $name" first.txt found
    done

    say "Running the C tests and the example kiosk under valgrind"
    (cd "$models" && "${valgrind[@]}" "$work/calls")
    "$command" ingest --flights "$models/nyc-2013/flights.csv.zip" >flights.csv 2>/dev/null
    "$command" ingest --weather "$models/nyc-2013/weather.csv.gz" >weather.csv 2>/dev/null
    for model in "$models"/*.obm; do
        name=${model##*/}
        "${valgrind[@]}" ./rows "$model" rows.csv | ./bits >found
        "$command" predict "$model" --rows rows.csv 2>/dev/null | tail -n +2 | ./bits >expected
        same "Rows through $name" expected found

        # The outlook needs 90 days of history, which would take valgrind minutes.
        if [ "$name" = magc-gru.obm ]; then run=(host/kiosk-static) data=2013-09-01
        else run=("${valgrind[@]}" host/kiosk) data=2013-12-08
        fi
        # A kiosk gives no forecast for a flight that the replay diverts as it leaves; `predict` does.
        awk -F, -v from=$data '$10 == "diverted" && $7 >= $8 { next }
            NR == 1 || $6 >= from && $6 < "2013-12-11"' flights.csv >f.csv
        awk -F, -v from=$data 'NR == 1 || $2 >= from && $2 < "2013-12-11"' weather.csv >w.csv
        "$command" predict "$model" --flights f.csv --weather w.csv 2>/dev/null |
            awk -F, '$1 == "JFK" || $3 == "JFK"' | ./bits >expected
        # An airport's forecasts end with the last departure in `predict`, and go on in the kiosk.
        "${run[@]}" "$model" f.csv w.csv JFK | ./bits |
            awk -F, -v rows="$(wc -l <expected)" 'NR <= rows || $1 != "JFK"' >found
        same "The kiosk with $name" expected found
    done
)

check_c() {
    say "Checking that the C header is current"
    write_header "$target/offblock.h"
    diff runtime/c/include/offblock.h "$target/offblock.h" || fail "run ./x header"
    cargo_for $chip clippy --profile firmware --target $chip --package offblock-c -- --deny warnings
    build_c "$target/c/offblock" "${c_chips[@]}"
    check_c_package "$target/c/offblock" "$offblock" "$target/c/tests"
}
