"""How good the tuner's settings are, and how true its gains. It runs in the environment of scripts/test.sh."""

import argparse
import contextlib
import subprocess
import sys
from pathlib import Path

from bench.tuning.gains import compare_with_cures
from bench.tuning.settings import compare_with_sweep

PARTS = {"settings": compare_with_sweep, "gains": compare_with_cures}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.tuning", description=__doc__)
    parser.add_argument("folder", type=Path, help="class folders of JPEGs")
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--busy", action="store_true", help="beside a process that keeps one core busy")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        if options.busy:
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        for name in [options.only] if options.only else PARTS:
            PARTS[name](options.folder.resolve())


if __name__ == "__main__":
    main()
