#!/usr/bin/env bash
# Builds the module for a Python that has no GIL, against the library that scripts/test.sh has built, and tests it there.
# That Python is python3.14t or python3.13t from the PATH, or else conda-forge's, through micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/free-threaded

python=$(command -v python3.14t || command -v python3.13t || echo "$work/python/bin/python")
if [[ ! -x $python ]]; then
  command -v micromamba >/dev/null || { echo "Install python3.14t, or micromamba to fetch it." >&2 && exit 1; }
  micromamba create --quiet --yes --prefix "$work/python" --override-channels --channel conda-forge python-freethreading
fi
[[ -x $work/venv/bin/pip ]] || "$python" -m venv "$work/venv"
"$work/venv/bin/pip" install --quiet --only-binary :all: nanobind numpy pytest

cmake --install build/python --component cpp --prefix "$work/prefix" >/dev/null
cmake -S tests/free_threaded -B "$work/build" -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" \
  -DPython_EXECUTABLE="$work/venv/bin/python" >/dev/null
cmake --build "$work/build" --target _core --parallel "$(nproc)" | grep -v '^\[' || ((PIPESTATUS[0] == 0))
rm -rf "$work/dlfeed" && cp -r python/dlfeed "$work" && cp "$work"/build/python/_core*.so "$work/dlfeed"
PYTHONPATH=$work "$work/venv/bin/pytest" --quiet tests/free_threaded
