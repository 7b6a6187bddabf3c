# shellcheck shell=bash
# Sourced from the project's root, by the scripts that build with conda-forge's libraries.

source scripts/packages.sh

# Three libraries are only headers, and come from Debian's packages. They are copied into build/headers with their
# notices, because the rest of /usr/include belongs to another glibc.
copy_debian_headers() {
  local package packages=(libprotozero-dev libsimpleini-dev libstb-dev)
  install_packages "${packages[@]}"
  mkdir -p build/headers/{include,licences}
  cp --archive /usr/include/{protozero,SimpleIni.h,stb/stb_easy_font.h} build/headers/include
  for package in "${packages[@]}"; do cp "/usr/share/doc/$package/copyright" "build/headers/licences/$package.txt"; done
}

require_micromamba() {
  command -v micromamba >/dev/null || { echo "This needs micromamba, to fetch its tools from conda-forge." >&2 && exit 1; }
}
