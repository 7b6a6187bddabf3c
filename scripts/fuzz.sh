#!/usr/bin/env bash
# Fuzzes our parsers with libFuzzer, under AddressSanitizer and UndefinedBehaviorSanitizer.
#   scripts/fuzz.sh [CPU_SECONDS] [TARGET...]
# By default each target gets 600 seconds, after scripts/test.sh has set up. The corpus and any find stay in build/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

install_packages clang libclang-rt-dev llvm
cmake --preset fuzz >/dev/null
cmake --build --preset fuzz --parallel "$(nproc)"
build/venv/bin/python tests/fuzz/seeds build/fuzz/corpus

targets=("${@:2}")
((${#targets[@]} > 0)) || mapfile -t targets < <(ls build/fuzz/corpus)
printf '%s\n' "${targets[@]}" | xargs -P "$(nproc)" -I {} tests/fuzz/run.sh {} "${1:-600}"
