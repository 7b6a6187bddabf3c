#!/usr/bin/env bash
# Makes the two API references in build/reference: cpp from the public headers, and python from the docstrings of the
# dlfeed that is installed in build/venv, which needs PyTorch beside it.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh
install_packages doxygen
build/venv/bin/python -c 'import pdoc' 2>/dev/null || build/venv/bin/pip install --quiet pdoc

rm -rf build/reference && mkdir -p build/reference
doxygen docs/Doxyfile
build/venv/bin/pdoc --docformat google --no-show-source --output-directory build/reference/python \
  dlfeed dlfeed.errors dlfeed.torch
echo "Open build/reference/cpp/index.html and build/reference/python/index.html"
