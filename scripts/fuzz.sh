#!/usr/bin/env bash
# Fuzzes the JPEG decoder and its seek index with libFuzzer, under AddressSanitizer and UndefinedBehaviorSanitizer.
#   scripts/fuzz.sh [SECONDS] [libFuzzer's options]
# It runs for 1800 seconds by default, after scripts/test.sh has set up. The corpus and any find stay in build/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

install_packages clang libclang-rt-dev
cmake --preset fuzz >/dev/null
cmake --build --preset fuzz --parallel "$(nproc)"
mkdir -p build/fuzz/corpus
build/venv/bin/python tests/fuzz/jpeg_seeds.py build/fuzz/corpus
# The sanitizers of older compilers cannot start under the wide address randomisation of newer kernels.
exec setarch "$(uname -m)" --addr-no-randomize build/fuzz/tests/fuzz/fuzz-jpeg -max_total_time="${1:-1800}" \
  -max_len=20000 -timeout=10 -artifact_prefix=build/fuzz/ -print_final_stats=1 "${@:2}" build/fuzz/corpus
