#!/usr/bin/env bash
# Builds a wheel that carries its libraries and their licences, on Debian or Ubuntu. PYTHON says for which Python.
# Usage: scripts/build_wheel.sh [FOLDER], which is dist unless given.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
out=$(realpath -m "${1:-$root/dist}")
cd "$root"
source scripts/packages.sh
install_packages "${library_packages[@]}"

python=${PYTHON:-python3}
work=$root/build/wheel-$("$python" -c 'import sysconfig; print(sysconfig.get_config_var("SOABI"))')
[[ -x $work/venv/bin/pip ]] || "$python" -m venv "$work/venv"
PATH=$work/venv/bin:$PATH
pip install --quiet 'pip>=23.1' 'scikit-build-core>=0.11' 'nanobind>=2.9' auditwheel patchelf wheel

rm -rf "$work"/{plain,repaired,unpacked}
echo "Building dlfeed, which takes a few minutes the first time" >&2
pip wheel --quiet --no-build-isolation --no-deps --wheel-dir "$work/plain" \
  --config-settings=build-dir="$work" --config-settings=cmake.define.DLFEED_LAUNCHERS=ON .
auditwheel repair --wheel-dir "$work/repaired" "$work"/plain/*.whl
wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl >/dev/null
python scripts/add_licences.py "$work"/unpacked/*
mkdir -p "$out"
wheel pack --dest-dir "$out" "$work"/unpacked/*
