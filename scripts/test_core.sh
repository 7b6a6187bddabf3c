#!/usr/bin/env bash
# Builds the core with no component, as a shared library, and tests it. It needs what scripts/test.sh has set up.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/core

cmake --preset core -DDLFEED_TOOLS=OFF -DDLFEED_WERROR=ON -DBUILD_SHARED_LIBS=ON -DCMAKE_BUILD_TYPE=None >/dev/null
cmake --build "$work" --parallel "$(nproc)" | grep -v '^\[' || ((PIPESTATUS[0] == 0))
cmake --install "$work" --prefix "$work/prefix" >/dev/null
cmake -S tests/core_alone -B "$work/clients" -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build "$work/clients" | grep -v '^\[' || ((PIPESTATUS[0] == 0))
build/venv/bin/pytest --quiet tests/core_alone
