# shellcheck shell=bash
# Runs the linters on JavaScript, Python, C and shell files, and the type checkers on those that are
# not tests. The files in .ci/lint/exempt-files.txt predate these checks, and stay outside them.

need_linters() {
    local requirements=.ci/lint/requirements.txt
    need_packages git:git shellcheck:shellcheck
    npm_install .ci/lint
    npm_install tests/web
    cmp --silent $requirements "${cache:?}/python/lint-requirements.txt" && return
    say "Installing ruff, mypy and clang-tidy from PyPI into $cache"
    from_pypi --requirement $requirements
    cp $requirements "$cache/python/lint-requirements.txt"
}

# list_checked_files PATHSPEC...
list_checked_files() {
    git ls-files --cached --others --exclude-standard -- "$@" |
        grep --invert-match --line-regexp --fixed-strings --file .ci/lint/exempt-files.txt || true
}

list_source_files() { list_checked_files "$@" ':!tests/' ':!*/tests/*'; }

list_shell_files() {
    list_checked_files '*.sh'
    list_checked_files | xargs --no-run-if-empty --delimiter '\n' \
        awk 'FILENAME !~ /\.sh$/ && /^#!.*[\/ ](ba)?sh$/ { print FILENAME } { nextfile }'
}

# run_on_files COMMAND...: appends the paths on standard input, and does nothing without any.
run_on_files() { xargs --no-run-if-empty --delimiter '\n' "$@"; }

check_lints() {
    local python_tools=$cache/python/bin
    local web_modules=tests/web/node_modules
    need_linters
    say "Running ShellCheck"
    list_shell_files | run_on_files shellcheck
    say "Running ruff and mypy"
    list_checked_files '*.py' | run_on_files "$python_tools/ruff" check --config .ci/lint/ruff.toml
    list_checked_files '*.py' |
        run_on_files "$python_tools/ruff" format --check --config .ci/lint/ruff.toml
    list_source_files '*.py' |
        run_on_files "$python_tools/mypy" --strict --cache-dir "${target:?}/mypy"
    say "Running clang-tidy"
    list_checked_files '*.c' '*.h' | run_on_files -I{} "$python_tools/clang-tidy" --quiet \
        --config-file .ci/lint/clang-tidy.yaml {} -- -x c -Wall -Wextra -Iruntime/c/include
    say "Running ESLint and TypeScript"
    list_checked_files '*.js' '*.mjs' '*.ts' | run_on_files .ci/lint/node_modules/.bin/eslint \
        --max-warnings 0 --config .ci/lint/eslint.config.js
    list_source_files '*.js' '*.mjs' '*.ts' | run_on_files $web_modules/.bin/tsc --noEmit --strict \
        --allowJs --checkJs --skipLibCheck --module nodenext --typeRoots $web_modules/@types \
        --types node
}
