#!/usr/bin/env bash
# Installs the system's packages, and then dlfeed and its programs into build/venv.
# Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

install_packages "${library_packages[@]}"

make_venv
build/venv/bin/pip install --quiet --upgrade 'pip>=23.1' 'scikit-build-core>=0.11' 'nanobind>=2.9' 'numpy>=1.23'

# The build folder is kept, so a second run compiles only what has changed.
echo "Building dlfeed, which takes a few minutes the first time" >&2
CMAKE_ARGS="-DDLFEED_COMPONENTS=ON -DDLFEED_BENCH=ON -DDLFEED_TESTS=OFF -DCMAKE_EXPORT_COMPILE_COMMANDS=ON $*" \
  build/venv/bin/pip install --quiet --no-build-isolation --no-deps --config-settings=build-dir=build/python .
