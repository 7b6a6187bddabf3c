#!/usr/bin/env bash
# Builds a manylinux_2_28 wheel for x86-64, which carries its libraries and their licences. It runs on Debian or Ubuntu.
# Usage: scripts/build_wheel.sh [FOLDER], which is dist unless given.
# PYTHON_VERSION says for which Python, and is by default that of PYTHON or python3. The wheel for 3.12 suits all later
# ones too.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
out=$(realpath -m "${1:-$root/dist}")
cd "$root"
source packaging/headers.sh
require_micromamba
copy_debian_headers

version=${PYTHON_VERSION:-$("${PYTHON:-python3}" -c 'import sysconfig; print(sysconfig.get_config_var("LDVERSION"))')}
case $version in
  3.10 | 3.11) python=("python=$version") api="" ;;
  *t) python=("python-freethreading=${version%t}") api="" ;;
  *) version=3.12 python=(python=3.12) api=cp312 ;;
esac

work=$root/build/wheel
prefix=$work/libraries
conda=(micromamba create --quiet --yes --override-channels --channel conda-forge)
[[ -d $prefix ]] || "${conda[@]}" --prefix "$prefix" --file packaging/wheel-environment.yml
# The static libarchive brings only the readers that dlfeed uses, and so neither libxml2 nor libiconv.
rm -f "$prefix"/include/iconv.h "$prefix"/lib/{libarchive.so,libiconv.so,libiconv.a}
sed --in-place 's/-larchive$/& -lbz2 -llzma -llz4 -lzstd -lz -lcrypto/' "$prefix/lib/pkgconfig/libarchive.pc"
[[ -d $work/$version ]] || "${conda[@]}" --prefix "$work/$version" "${python[@]}" pip
PATH=$work/$version/bin:$prefix/bin:$PATH
python -m pip install --quiet --root-user-action=ignore 'scikit-build-core>=0.11' 'nanobind>=2.9' auditwheel wheel

# The system's libstdc++ is too old for C++20, so ours is linked in, and hidden. fmt is compiled in for the same reason.
export CC=x86_64-conda-linux-gnu-gcc CXX=x86_64-conda-linux-gnu-g++ CXXFLAGS="-DFMT_HEADER_ONLY -ffunction-sections -fdata-sections"
export LDFLAGS="-static-libstdc++ -Wl,--as-needed,--gc-sections,--exclude-libs,ALL,--allow-shlib-undefined,-rpath,$prefix/lib"
export CMAKE_PREFIX_PATH=$prefix:$root/build/headers PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig
export CMAKE_ARGS="-DDLFEED_COMPONENTS=ON -DDLFEED_LAUNCHERS=ON -DCMAKE_IGNORE_PREFIX_PATH=/usr;/usr/local;/ ${CMAKE_ARGS:-}"

rm -rf "$work"/{plain,repaired,unpacked}
echo "Building dlfeed, which takes a few minutes the first time" >&2
python -m pip wheel --quiet --no-build-isolation --no-deps --wheel-dir "$work/plain" \
  --config-settings=build-dir="$work/build" --config-settings=wheel.py-api="$api" .
LD_LIBRARY_PATH=$prefix/lib auditwheel repair --strip --plat manylinux_2_28_x86_64 --only-plat \
  --wheel-dir "$work/repaired" "$work"/plain/*.whl
wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl >/dev/null
python packaging/add_licences.py "$work"/unpacked/* "$prefix" build/headers/licences
mkdir -p "$out"
wheel pack --dest-dir "$out" "$work"/unpacked/*
