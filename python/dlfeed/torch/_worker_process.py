"""The set-up of a process that does nothing but load data."""

import gc

from .. import _core


def set_up_worker() -> None:
    _core.keep_freed_memory()
    # The collector would go through all of PyTorch's objects again and again, and so also copy their pages after a
    # fork.
    gc.freeze()
