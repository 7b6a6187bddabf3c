# shellcheck shell=bash
# Sourced by the other scripts.

libraries=(
  liblmdb-dev libhdf5-dev libarchive-dev libprotozero-dev libtbb-dev libxxhash-dev libutf8proc-dev
  libzstd-dev libdeflate-dev zlib1g-dev liblzf-dev liblz4-dev libblosc-dev
  libjpeg-dev libpng-dev libwebp-dev libtiff-dev libgif-dev libavif-dev liblcms2-dev
  libcurl4-openssl-dev libssl-dev libpugixml-dev libsimpleini-dev
  libthrift-dev libboost-dev libsnappy-dev libbrotli-dev libflatbuffers-dev rapidjson-dev
  libhwy-dev libfmt-dev libcli11-dev nlohmann-json3-dev libdlpack-dev libstb-dev
)
# What building dlfeed needs.
# shellcheck disable=SC2034
library_packages=(g++ cmake ninja-build pkg-config python3-dev python3-venv "${libraries[@]}")

# Installs those of the given Debian packages that are missing. Without apt it names them and goes on, and CMake then
# says which library, if any, is really missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so make sure that your system's equals of these are installed: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  local as_root=()
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Have an administrator run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# In build/venv, from the project's root.
make_venv() {
  [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
}

# Usage: fetch_from_conda_forge NAME PACKAGE...  It installs into build/NAME, and does nothing without micromamba.
fetch_from_conda_forge() {
  if [[ -d build/$1 ]] || ! command -v micromamba >/dev/null; then return; fi
  micromamba create --quiet --yes --prefix "$PWD/build/$1" --override-channels --channel conda-forge "${@:2}"
}

# Sets `mirror` and `suite`, from DEBIAN_MIRROR and DEBIAN_SUITE, or else from apt's first source of Debian itself.
find_debian() {
  # shellcheck disable=SC2016
  read -r mirror suite < <(apt-get indextargets --format '$(REPO_URI) $(CODENAME)' 'Label: Debian') || true
  mirror=${DEBIAN_MIRROR:-$mirror} suite=${DEBIAN_SUITE:-$suite}
  [[ -n $mirror && -n $suite ]] && return
  echo "apt knows no Debian mirror. Run apt-get update, or set DEBIAN_MIRROR and DEBIAN_SUITE." >&2
  return 1
}
