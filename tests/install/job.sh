# shellcheck shell=bash
# The main job, which converts a folder and loads batches. Each way sources this, in an empty folder of its own.

work=$DLFEED_INSTALLS_DIR
tree=$work/source
pictures=$work/pictures
python=/usr/bin/python3

draw_pictures() {
  [[ -d $pictures ]] && return
  "$python" -m venv "$work/drawing"
  "$work/drawing/bin/pip" install --quiet pillow
  "$work/drawing/bin/python" "$tree/scripts/draw_pictures.py" "$work/drawing/pictures"
  mv "$work/drawing/pictures" "$pictures"
}

# Runs the command, which must succeed and print a line that matches the pattern.
expect() {
  local output
  output=$("${@:2}")
  grep -E -- "$1" <<<"$output" || { echo "${*:2} printed no line like '$1', but: $output" >&2 && return 1; }
}

# The arguments are the programs' folder, and then any command that they must be run through.
run_programs() {
  local dataset
  for dataset in train.lmdb train.h5; do
    "${@:2}" "$1/dl-convert" --overwrite "$pictures" "$dataset" >/dev/null
    expect '"problems": \[\]' "${@:2}" "$1/dl-inspect" --verify --json "$dataset"
  done
  expect '"bottleneck"' "${@:2}" "$1/dl-tune" --json --workers 1 --batch-size 8 --seconds 1 train.lmdb
}

# The arguments run examples/train.py.
train_in_python() { expect '^epoch 1: 8 batches, the first of shape \(64, 3, 224, 224\)$' "$@"; }

# The arguments run examples/train.cc, which counts 512 images of 3 x 224 x 224.
train_in_cpp() { expect '^epoch 1: 8 batches, 77070336 floats$' "$@"; }

# Gives the argument to pip in a new environment, `venv`, and runs the job there.
pip_install_and_run() {
  draw_pictures
  "$python" -m venv venv
  venv/bin/pip install --quiet --no-cache-dir "$1"
  run_programs venv/bin
  train_in_python venv/bin/python "$tree/examples/train.py" train.lmdb
}

# Sets `wheel` to DLFEED_WHEEL, or to one that it builds for that version of Python.
get_wheel() {
  wheel=${DLFEED_WHEEL:-}
  [[ -z $wheel ]] || return 0
  CMAKE_ARGS='' PYTHON_VERSION=$1 "$tree/scripts/build_wheel.sh" "$PWD/dist" 2>build.txt || { cat build.txt >&2 && return 1; }
  wheel=$(realpath dist/*.whl)
}

# Installs the library and the programs into `prefix`, by way of another folder, since a prefix may be moved.
cmake_install() {
  cmake -S "$tree" --preset release -DDLFEED_WERROR=ON >/dev/null
  cmake --build "$tree/build/release" -- --quiet
  cmake --install "$tree/build/release" --prefix "$PWD/elsewhere" >/dev/null
  mv elsewhere prefix
}

# The C++ tests cannot be configured without cuda.h and nvml.h.
fetch_cuda_headers() {
  [[ -d $work/cuda ]] || "$python" -m venv "$work/cuda"
  "$work/cuda/bin/pip" install --quiet --no-deps nvidia-cuda-runtime nvidia-nvml-dev
  CUDA_HOME=$(dirname "$work"/cuda/lib/python*/site-packages/nvidia/*/include)
  export CUDA_HOME
}
