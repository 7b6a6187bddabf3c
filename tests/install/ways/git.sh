# shellcheck shell=bash
# pip install from a git URL.
# shellcheck source=tests/install/job.sh
source "$DLFEED_INSTALLS_DIR/source/tests/install/job.sh"

pip_install_and_run "git+file://$tree"
