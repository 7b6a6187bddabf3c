# shellcheck shell=bash
# The self-contained wheel: alone, for one user, and beside the packages that bundle the same libraries.
# shellcheck source=tests/install/job.sh
source "$DLFEED_INSTALLS_DIR/source/tests/install/job.sh"

PYTHON=$python "$tree/scripts/build_wheel.sh" "$PWD/dist" 2>build.txt || { cat build.txt >&2 && exit 1; }
pip_install_and_run dist/*.whl
packages=$(echo "$PWD"/venv/lib/python*/site-packages)

notices=$(echo "$packages"/dlfeed-*.dist-info/licenses/third-party)
for library in "$packages"/dlfeed.libs/*; do
  package=$(awk -v file="${library##*/}" '$1 == file { print $2 }' "$notices/index.txt")
  [[ -s $notices/$package.txt ]] || { echo "The wheel has no licence for $library." >&2 && exit 1; }
done

# The programs are then not where their Python keeps its own packages.
"$python" -m venv --system-site-packages shared
PYTHONUSERBASE=$PWD/user shared/bin/pip install --quiet --user --no-deps --no-warn-script-location dist/*.whl
run_programs user/bin env PYTHONUSERBASE="$PWD/user"

if [[ -n ${DLFEED_NEIGHBOURS:-} ]]; then
  realpath "$DLFEED_NEIGHBOURS" >"$packages/neighbours.pth"
else
  venv/bin/pip install --quiet torch h5py pillow
fi
venv/bin/python -B "$tree/tests/install/beside.py" dlfeed torch h5py PIL.Image
venv/bin/python -B "$tree/tests/install/beside.py" torch h5py PIL.Image dlfeed
