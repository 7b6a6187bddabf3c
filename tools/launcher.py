#!python
"""In a portable wheel, this is installed under each program's name, and becomes that program.

The programs lie inside the package, because only there is their way to the bundled libraries fixed. auditwheel's own
launcher would miss them after `pip install --user`.
"""

import importlib.util
import os
import signal
import sys


def main() -> None:
    name = os.path.basename(os.path.realpath(__file__))
    package = importlib.util.find_spec("dlfeed")
    if package is None or package.origin is None:
        sys.exit(f"{name}: {sys.executable} cannot find the dlfeed package. Add its folder to PYTHONPATH.")
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.environ["DLFEED_PYTHON"] = sys.executable  # For `dl-tune MODULE:FUNCTION`.
    os.execv(os.path.join(os.path.dirname(package.origin), "bin", name), sys.argv)


if __name__ == "__main__":
    main()
