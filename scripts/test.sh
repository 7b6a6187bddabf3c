#!/usr/bin/env bash
# Installs what is missing, and runs the tests and the linters. Name stages to run only those:
#   scripts/test.sh [cpp] [python] [package] [core] [free-threaded] [asan] [tsan] [lint]
# Tests on real files run where DLFEED_TEST_DATA names a folder with imagenet/ and samples/.
set -euo pipefail
if [[ -n ${DLFEED_TEST_DATA:-} ]]; then DLFEED_TEST_DATA=$(realpath "$DLFEED_TEST_DATA"); fi
cd "$(dirname "$0")/.."
source scripts/packages.sh

stages=("$@")
((${#stages[@]} > 0)) || stages=(cpp python package core free-threaded asan tsan lint)
for stage in "${stages[@]}"; do
  [[ $stage =~ ^(cpp|python|package|core|free-threaded|asan|tsan|lint)$ ]] || { sed -n '2,4s/^# //p' scripts/test.sh >&2 && exit 2; }
done

# The library needs nothing of Python's, so it is compiled for the sanitizers while pip keeps one core busy.
compile_ahead() {
  for stage in "${stages[@]}"; do
    [[ $stage =~ ^(asan|tsan)$ && ! -d build/$stage ]] || continue
    # Any fault shows again in the stage itself.
    cmake --preset "$stage" -DDLFEED_TESTS=OFF || continue
    cmake --build "build/$stage" --target dlfeed-objects --parallel "$(nproc)" || continue
  done >/dev/null 2>&1
}

set_up() {
  install_packages "${library_packages[@]}" git catch2 libsimde-dev libjpeg-turbo-progs libopenmpi-dev openmpi-bin clang-tidy shellcheck \
    libfuse3-dev
  command -v chromium >/dev/null || command -v google-chrome >/dev/null || install_packages chromium
  make_venv
  build/venv/bin/pip install --quiet --upgrade pip
  build/venv/bin/pip install --quiet --requirement tests/requirements.txt &
  compile_ahead
  wait $!
  # Deferred images are also held against the major version of Pillow before.
  [[ -d build/older-pillow ]] || build/venv/bin/pip install --quiet --target build/older-pillow 'pillow==12.*'
  # A real S3 server. Debian 12 has none. Without it those tests are skipped, or in CI fail.
  command -v minio >/dev/null || fetch_from_conda_forge minio minio-server
  # This version takes under half the time of Debian 12's.
  fetch_from_conda_forge clang-tidy clang-tools=22.1 clang-22
  torch=$(build/venv/bin/python -c 'import importlib.util as u; print(*u.find_spec("torch").submodule_search_locations)')
  scripts/install.sh -DDLFEED_TESTS=ON -DDLFEED_WERROR=ON "-DTORCH_ROOT=$torch"
}

# Whether the last loss that a trainer prints is below that share of its first.
loss_falls() { awk -v share="$1" '/loss/ { last = $NF; if (!first) first = last } END { exit !(first && last < share * first) }'; }

# Builds the C++ examples as a user would, against an installed copy of the library, and runs them after the demo.
test_package() {
  local work=$PWD/build/package
  rm -rf "$work"
  cmake --install build/python --component cpp --prefix "$work/prefix" >/dev/null
  cmake -S examples -B "$work/example" -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" -DTORCH_ROOT="$torch" >/dev/null
  cmake --build "$work/example"
  DLFEED_IS_INSTALLED=1 scripts/demo.sh | tee "$work/demo.txt"
  grep -E '^[1-9][0-9]* images/s$' "$work/demo.txt" >/dev/null
  "$work/example/train" build/demo/train.lmdb | tee "$work/train.txt"
  # 512 images of 3 x 224 x 224.
  grep -x 'epoch 1: 8 batches, 77070336 floats' "$work/train.txt" >/dev/null

  head --bytes $((2000 * 3073)) /dev/zero >"$work/cifar.bin"
  "$work/example/own-dataset" "$work/cifar.bin" 5 | tee "$work/own.txt"
  grep '^2000 images' "$work/own.txt" >/dev/null
  grep -E 'up to [1-9][0-9]* reads in flight' "$work/own.txt" >/dev/null

  "$work/example/own-parts" "$work/waves" | tee "$work/parts.txt"
  grep '^epoch 1: 100 waves' "$work/parts.txt" >/dev/null
  # One wave in ten has the frequency 0.
  grep -E '^15 silent waves were replaced' "$work/parts.txt" >/dev/null

  build/venv/bin/python scripts/write_digits.py "$work/digits"
  "$work/example/libtorch-trainer" "$work/digits/train" 8 | tee "$work/libtorch.txt"
  grep -x "libtorch shares the batch's memory" "$work/libtorch.txt" >/dev/null
  loss_falls 0.4 <"$work/libtorch.txt"
  "$work/example/libtorch-trainer" "$work/digits/train" 200 --overfit | loss_falls 0.05
  "$work/example/libtorch-trainer" stripes 10 | loss_falls 0.4

  scripts/build_reference.sh
  grep -r --files-with-matches 'to reject the sample' build/reference/cpp >/dev/null
  grep 'to reject the sample' build/reference/python/dlfeed.html >/dev/null
}

# Debian 12 has no package of such a Python, or of micromamba. CI, and a run that names the stage, fail without them.
test_free_threaded() {
  if (($# > 0)) || [[ -n ${CI:-} ]] || command -v python3.14t python3.13t micromamba >/dev/null; then
    scripts/test_free_threaded.sh
  else
    left_out=", but free-threaded did not run: it needs python3.14t, or micromamba to fetch it"
  fi
}

test_sanitized() {
  cmake --preset "$1" >/dev/null
  cmake --build --preset "$1" --parallel "$(nproc)" | grep -v '^\[' || ((PIPESTATUS[0] == 0))
  # The sanitizers of older compilers cannot start under the wide address randomisation of newer kernels.
  local fixed_addresses=(setarch "$(uname -m)" --addr-no-randomize)
  "${fixed_addresses[@]}" true 2>/dev/null || fixed_addresses=()
  "${fixed_addresses[@]}" ctest --preset "$1" --parallel "$(nproc)"
}

# The linters take the CPU time that the other stages leave. `timeout` passes a signal on to all that they have started.
start_linting() {
  nice -n 19 timeout 1d scripts/lint.sh >build/lint.txt 2>&1 &
  linting=$!
  trap 'kill "$linting" 2>/dev/null || true' EXIT
}

finish_linting() {
  local status=0
  wait "$linting" || status=$?
  trap - EXIT
  cat build/lint.txt
  return "$status"
}

set_up
if [[ " ${stages[*]} " == *" lint "* ]]; then start_linting; fi
for stage in "${stages[@]}"; do
  echo "== $stage, after $SECONDS s"
  case $stage in
    cpp) ctest --test-dir build/python --output-on-failure --timeout 600 --parallel "$(nproc)" ;;
    python) LD_PRELOAD=$PWD/build/python/tests/libfaults.so build/venv/bin/pytest --numprocesses "$(nproc)" ;;
    package) test_package ;;
    core) scripts/test_core.sh ;;
    free-threaded) test_free_threaded "$@" ;;
    asan | tsan) test_sanitized "$stage" ;;
    lint) finish_linting ;;
  esac
done
echo "== All passed, after $SECONDS s${left_out:-}"
