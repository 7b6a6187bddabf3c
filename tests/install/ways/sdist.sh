# shellcheck shell=bash
# pip install from a source distribution.
# shellcheck source=tests/install/job.sh
source "$DLFEED_INSTALLS_DIR/source/tests/install/job.sh"

"$python" -m venv builder
builder/bin/pip install --quiet build
builder/bin/python -m build --sdist --outdir dist "$tree" >/dev/null
pip_install_and_run dist/dlfeed-*.tar.gz
