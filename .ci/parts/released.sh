# shellcheck shell=bash
# Runs the released manual's C and TypeScript examples, unchanged, against today's packages.

# check_released_examples C_PREFIX NPM_TARBALL
check_released_examples() (
    local fixtures=$PWD/tests/fixtures/format-1
    local web_modules=$PWD/tests/web/node_modules
    local prefix=$1
    local tarball=$2
    local project
    npm_install tests/web
    say "Running the released manual's C and TypeScript examples"
    project=$(mktemp -d)
    trap 'rm -rf "$project"' EXIT
    cd "$project" || exit
    cp "$fixtures"/{gate.obm,kiosk.c,kiosk.ts} .

    cc -Wall -Werror kiosk.c "-I$prefix/include" "-L$prefix/lib" -loffblock -o kiosk
    LD_LIBRARY_PATH=$prefix/lib ./kiosk | diff "$fixtures/kiosk.c.txt" -

    echo '{ "private": true, "type": "module" }' >package.json
    npm install --offline --no-audit --no-fund "$tarball"
    "$web_modules/.bin/tsc" --strict --module nodenext --target es2022 \
        --typeRoots "$web_modules/@types" --types node kiosk.ts
    node kiosk.js | diff "$fixtures/kiosk.ts.txt" -
)
