# shellcheck shell=bash
# Both of the README's commands, in a minimal Debian.
# shellcheck source=tests/install/ways/fresh-demo.sh
source "$DLFEED_INSTALLS_DIR/source/tests/install/ways/fresh-demo.sh"

in_root env --chdir=dlfeed scripts/test.sh
