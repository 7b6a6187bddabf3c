# shellcheck shell=bash
# Clang compiles everything without a warning. Its warnings do not depend on the optimiser, so that is off.
# shellcheck source=tests/install/job.sh
source "$DLFEED_INSTALLS_DIR/source/tests/install/job.sh"
source "$tree/scripts/packages.sh"

install_packages clang catch2 libsimde-dev libopenmpi-dev
draw_pictures
fetch_cuda_headers
build=$work/clang
[[ -x $build/venv/bin/pip ]] || "$python" -m venv "$build/venv"
"$build/venv/bin/pip" install --quiet nanobind numpy
CXX=clang++ cmake -S "$tree" -B "$build" -DCMAKE_CXX_FLAGS_RELEASE=-O0 -DDLFEED_{WERROR,PYTHON,TESTS,BENCH}=ON \
  -DPython_EXECUTABLE="$build/venv/bin/python" >/dev/null
cmake --build "$build" --target all train -- --quiet -k 0

run_programs "$build/tools"
train_in_cpp "$build/examples/train" train.lmdb
cp --recursive "$tree/python/dlfeed" . && cp "$build"/python/_core*.so dlfeed
PYTHONPATH=$PWD train_in_python "$build/venv/bin/python" "$tree/examples/train.py" train.lmdb
