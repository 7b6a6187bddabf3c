#!/usr/bin/env bash
# Runs the linters and the type checker, on the build and the tools that scripts/test.sh has set up.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/build/venv/bin:$PATH
clang_tidy=$(PATH=$PWD/build/clang-tidy/bin:$PATH command -v clang-tidy)

files() { git ls-files --cached --others --exclude-standard -- "$@"; }

files '*.cc' '*.h' | xargs clang-format --dry-run --Werror
files '*.sh' .ci/run | xargs shellcheck --external-sources
python scripts/check_includes.py
ruff format --check --quiet
ruff check --quiet

# The stub of the compiled module is made by the build.
rm -rf build/mypy && mkdir -p build/mypy && cp -r python/dlfeed build/mypy && cp build/python/python/_core.pyi build/mypy/dlfeed
mypy --cache-dir build/mypy-cache build/mypy/dlfeed examples scripts packaging bench

# Most of clang-tidy's time goes on the standard headers, so it takes the library a folder at a time, as the build does.
# Those come first, so that no core is left with a long one at the end. Templates are parsed when they are used, because
# newer Clangs refuse an unused one in RapidJSON 1.1.
sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build/python/compile_commands.json | grep -v /site-packages/ | awk '!seen[$0]++' |
  xargs -d '\n' -P "$(nproc)" -n 1 "$clang_tidy" -p build/python --quiet --checks=-bugprone-suspicious-include \
    --extra-arg=-Wno-error --extra-arg=-Wno-unknown-warning-option --extra-arg=-fno-caret-diagnostics \
    --extra-arg=-fdelayed-template-parsing --extra-arg=-Wno-delayed-template-parsing-in-cxx20
