# shellcheck shell=bash
# The README's first command, in a minimal Debian.
# shellcheck source=tests/install/job.sh
source "$DLFEED_INSTALLS_DIR/source/tests/install/job.sh"
source "$tree/tests/install/debian_root.sh"

make_root
git clone --quiet --no-hardlinks "$tree" root/root/dlfeed
train_in_python in_root env --chdir=dlfeed scripts/demo.sh
