#!/usr/bin/env bash
# Installs the system's packages, and then dlfeed and its programs into build/venv.
# Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

install_packages g++ cmake ninja-build pkg-config python3-dev python3-venv \
  liblmdb-dev libhdf5-dev libarchive-dev libprotozero-dev libtbb-dev libxxhash-dev libutf8proc-dev \
  libzstd-dev libdeflate-dev zlib1g-dev liblzf-dev liblz4-dev libblosc-dev \
  libjpeg-dev libpng-dev libwebp-dev libtiff-dev libgif-dev \
  libhwy-dev libfmt-dev libcli11-dev nlohmann-json3-dev libdlpack-dev libstb-dev

make_venv
build/venv/bin/pip install --quiet --upgrade 'pip>=23.1' 'scikit-build-core>=0.11' 'nanobind>=2.9' 'numpy>=1.23'

# The build folder is kept, so a second run compiles only what has changed.
echo "Building dlfeed, which takes a few minutes the first time" >&2
CMAKE_ARGS="-DDLFEED_BENCH=ON -DDLFEED_TESTS=OFF -DCMAKE_EXPORT_COMPILE_COMMANDS=ON $*" \
  build/venv/bin/pip install --quiet --no-build-isolation --no-deps --config-settings=build-dir=build/python .
