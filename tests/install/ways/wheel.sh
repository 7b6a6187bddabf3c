# shellcheck shell=bash
# The portable wheel, on a later Python than it was built for: its size and licences, alone, and for one user.
# shellcheck source=tests/install/job.sh
source "$DLFEED_INSTALLS_DIR/source/tests/install/job.sh"

draw_pictures
get_wheel 3.12
[[ $wheel == *-cp312-abi3-manylinux_2_28_x86_64.whl ]]
(($(stat --format=%s "$wheel") < 30000000))
micromamba create --quiet --yes --prefix "$PWD/later" --override-channels --channel conda-forge python=3.14
python=$PWD/later/bin/python
pip_install_and_run "${wheel}[s3]"
venv/bin/python -c 'import botocore, dlfeed; assert all(dlfeed.components().values())'
packages=$(echo "$PWD"/venv/lib/python*/site-packages)

notices=$(echo "$packages"/dlfeed-*.dist-info/licenses/third-party)
for library in "$packages"/dlfeed.libs/*; do
  package=$(awk -v file="${library##*/}" '$1 == file { print $2 }' "$notices/index.txt")
  [[ -n $package && -n $(ls "$notices/$package") ]] || { echo "The wheel has no licence for $library." >&2 && exit 1; }
done
expect '^libhdf5\S+\s+hdf5\s+2\.' cat "$notices/index.txt"

# The programs are then not where their Python keeps its own packages.
"$python" -m venv --system-site-packages shared
PYTHONUSERBASE=$PWD/user shared/bin/pip install --quiet --user --no-deps --no-warn-script-location "$wheel"
run_programs user/bin env PYTHONUSERBASE="$PWD/user"
