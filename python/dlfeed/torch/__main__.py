"""Runs a training script with no line changed. Each of PyTorch's loaders in it takes dlfeed's exact path, and gives the
same batches sooner. At the end, a line for each on standard error says how many images were deferred."""

import argparse
import os
import runpy
import sys

from . import _script_loaders


def main() -> None:
    parser = argparse.ArgumentParser("python -m dlfeed.torch", description=__doc__)
    parser.add_argument("-m", dest="is_module", action="store_true", help="SCRIPT is the name of a module")
    parser.add_argument("script", metavar="SCRIPT")
    parser.add_argument("arguments", metavar="ARGUMENT", nargs=argparse.REMAINDER, help="the script's own")
    # argparse would drop a `--` among the script's arguments, so it gets only what comes before them.
    ours = 2 if sys.argv[1:2] == ["-m"] else 1
    options = parser.parse_args(sys.argv[1 : 1 + ours])
    if not options.is_module and not os.path.exists(options.script):
        parser.error(f"there is no script {options.script!r}")

    _script_loaders.install()
    sys.argv = sys.argv[ours:]
    if options.is_module:
        runpy.run_module(options.script, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = os.path.dirname(os.path.realpath(options.script))
        runpy.run_path(options.script, run_name="__main__")
    if not _script_loaders.has_loaders():
        print("dlfeed: this process iterated none of PyTorch's loaders, so no image was deferred.", file=sys.stderr)


if __name__ == "__main__":
    main()
