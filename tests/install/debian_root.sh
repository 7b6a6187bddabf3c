# shellcheck shell=bash
# A system in the folder `root`, by default a minimal Debian. Only root can make or enter it.

# shellcheck source=scripts/packages.sh
source "$DLFEED_INSTALLS_DIR/source/scripts/packages.sh"

# What is mounted in these namespaces, or left running, goes when the command ends.
isolated() { unshare --mount --pid --fork --kill-child --mount-proc "$@"; }

require_root() { ((EUID == 0)) || { echo "This way needs root, to change the root folder." >&2 && return 1; }; }

# What `root` needs in order to reach the same packages as this machine.
share_network() {
  cp /etc/resolv.conf /etc/hosts root/etc
  # Not under its own path, where installing ca-certificates may replace it.
  [[ -z ${PIP_CERT:-} ]] || cp "$PIP_CERT" root/etc/pip.crt
}

make_root() {
  require_root
  install_packages debootstrap
  find_debian
  local base=$DLFEED_INSTALLS_DIR/debian-$suite
  if [[ ! -d $base ]]; then
    rm -rf --one-file-system "$base.part"
    isolated debootstrap --variant=minbase "$suite" "$base.part" "$mirror" >/dev/null
    mv "$base.part" "$base"
  fi
  cp --archive "$base" root
  share_network
  # Nothing here need outlast a power cut.
  echo force-unsafe-io >root/etc/dpkg/dpkg.cfg.d/unsafe-io
}

# Runs the command in the root's /root. Of the environment it keeps the way to the network, and the number of jobs.
in_root() {
  local name kept=(HOME=/root PATH=/usr/sbin:/usr/bin)
  [[ -z ${PIP_CERT:-} ]] || kept+=(PIP_CERT=/etc/pip.crt)
  for name in http_proxy https_proxy no_proxy PIP_INDEX_URL CMAKE_BUILD_PARALLEL_LEVEL; do
    [[ -z ${!name:-} ]] || kept+=("$name=${!name}")
  done
  isolated bash -ec 'mount -t proc proc root/proc; mount --rbind /sys root/sys; mount --rbind /dev root/dev
    exec env --ignore-environment "$@"' in_root "${kept[@]}" unshare --root=root --wd=/root "$@"
}
