# shellcheck shell=bash
# What is missing is named, all at once, with the command that installs it.
# shellcheck source=tests/install/job.sh
source "$DLFEED_INSTALLS_DIR/source/tests/install/job.sh"
# shellcheck source=scripts/packages.sh
source "$tree/scripts/packages.sh"

# Prints the packages of the command that a failed configuration gives.
packages_named() {
  if cmake -S "$tree" -B "$1" "${@:2}" >"$1.txt" 2>&1; then return; fi
  sed -n 's/^ *sudo apt-get install //p' "$1.txt" | xargs -n 1 | sort
}

diff <(packages_named one -DCMAKE_DISABLE_FIND_PACKAGE_TBB=ON) <(echo libtbb-dev)
grep -A 3 'dlfeed needs oneTBB' one.txt

# With everything hidden, CMake must ask for just what the scripts install.
mkdir empty
diff <(PKG_CONFIG_LIBDIR=$PWD/empty packages_named all -DDLFEED_COMPONENTS=ON -DDLFEED_PYTHON=ON -DCMAKE_FIND_ROOT_PATH="$PWD/empty" \
  -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}=ONLY) <(printf '%s\n' "${libraries[@]}" python3-dev | sort)

# A component whose library is missing is left out, unless it is asked for.
expect '^-- dlfeed leaves out gif, which needs libgif-dev$' cmake -S "$tree" -B without -Ddlfeed_gif_file=OFF
diff <(packages_named asked -Ddlfeed_gif_file=OFF -DDLFEED_WITH_GIF=ON) <(echo libgif-dev)
