#!/usr/bin/env bash
# Installs a copy of the working tree in each way that docs/guides/install.md gives, and runs the main job. Name ways to run only those:
#   scripts/test_installs.sh [missing] [cmake] [pkg-config] [fetch-content] [git] [sdist] [wheel] [wheel-root]
#                            [conda] [clang] [aarch64] [fresh-demo] [fresh-root]
# It works in DLFEED_INSTALLS_DIR, or else ~/.cache/dlfeed-installs, and keeps what makes the next run quick.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)

ways=("$@")
((${#ways[@]} > 0)) || ways=(missing cmake pkg-config fetch-content git sdist wheel wheel-root conda clang aarch64 fresh-root)
for way in "${ways[@]}"; do
  [[ -f $checkout/tests/install/ways/$way.sh ]] || { sed -n '2,5s/^# //p' "$0" >&2 && exit 2; }
done

work=$(realpath -m "${DLFEED_INSTALLS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/dlfeed-installs}")
source "$checkout/scripts/packages.sh"
install_packages "${library_packages[@]}" git ccache

# As a commit, so that pip can clone it, and so that only the files that have changed get a new time.
copy_tree() {
  local tree commit
  [[ -d $work/source ]] || git init --quiet --initial-branch=main "$work/source"
  tree=$(
    export GIT_DIR=$work/source/.git GIT_WORK_TREE=$checkout GIT_INDEX_FILE=$work/index
    cd "$checkout" && git read-tree --empty && git add --all && git write-tree
  )
  commit=$(git -C "$work/source" -c user.name=test -c user.email=test@localhost commit-tree -m "Working tree" "$tree")
  git -C "$work/source" reset --quiet --hard "$commit"
}
copy_tree

# Most ways compile the same code two folders below its root, each in another place.
export CXX=g++ CMAKE_GENERATOR=Ninja CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$work CCACHE_NOHASHDIR=1
export SKBUILD_BUILD_DIR=build/pip CMAKE_ARGS=-DDLFEED_WERROR=ON TMPDIR=$work/tmp
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)} DLFEED_INSTALLS_DIR=$work
unset PYTHONPATH LD_LIBRARY_PATH
mkdir -p "$TMPDIR"

for way in "${ways[@]}"; do
  echo "== $way, after $SECONDS s"
  rm -rf --one-file-system "$work/ways/$way" && mkdir -p "$work/ways/$way"
  (cd "$work/ways/$way" && bash -euo pipefail "$work/source/tests/install/ways/$way.sh")
done
echo "== All passed, after $SECONDS s"
