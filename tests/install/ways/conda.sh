# shellcheck shell=bash
# The conda package, whose recipe has tests of its own.
# shellcheck source=tests/install/job.sh
source "$DLFEED_INSTALLS_DIR/source/tests/install/job.sh"

"$tree/scripts/build_conda_package.sh" "$PWD/channel" >build.txt 2>&1 || { tail -n 50 build.txt >&2 && exit 1; }
ls channel/linux-64/dlfeed-*.conda
