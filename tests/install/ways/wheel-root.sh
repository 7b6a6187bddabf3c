# shellcheck shell=bash
# The self-contained wheel, in a minimal Debian that has only Python.
# shellcheck source=tests/install/job.sh
source "$DLFEED_INSTALLS_DIR/source/tests/install/job.sh"
source "$tree/tests/install/debian_root.sh"

PYTHON=$python "$tree/scripts/build_wheel.sh" "$PWD/dist" 2>build.txt || { cat build.txt >&2 && exit 1; }
draw_pictures
make_root
cp --recursive dist/*.whl "$pictures" "$tree/examples/train.py" root/root
in_root apt-get update -qq
in_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends python3-venv >/dev/null
in_root dpkg-query --show >packages.txt
if grep -E -- '-dev\b|hdf5|lmdb|jpeg|tbb' packages.txt; then
  echo "The root has these packages, so it would prove little." >&2 && exit 1
fi

in_root python3 -m venv venv
in_root bash -c 'venv/bin/pip install --quiet ./*.whl'
pictures=pictures run_programs venv/bin in_root
train_in_python in_root venv/bin/python train.py train.lmdb
