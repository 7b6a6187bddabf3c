"""Page-locks shared memory where it lies, so that a batch is not copied into pinned memory."""

import contextlib
import os
import weakref

import torch

from .._shared_file import Bytes

# `cudaHostRegisterPortable`: the memory counts as pinned for every GPU.
_PORTABLE = 1


def pin(mapping: Bytes) -> bool:
    """It stays pinned for as long as the array lives. False where the driver cannot do it."""
    if not torch.cuda.is_available():
        return False
    address = mapping.ctypes.data
    if int(torch.cuda.cudart().cudaHostRegister(address, mapping.nbytes, _PORTABLE)) != 0:
        # CUDA reports the error once more, at the next kernel. That must not be one of the trainer's.
        with contextlib.suppress(RuntimeError):
            torch.ones(1, device="cuda")
        return False
    weakref.finalize(mapping, _unpin, address, os.getpid()).atexit = False
    return True


def _unpin(address: int, process: int) -> None:
    if process == os.getpid():  # A forked child must not use CUDA.
        wait_for_copies()
        torch.cuda.cudart().cudaHostUnregister(address)


def wait_for_copies() -> None:
    """PyTorch follows queued copies only from its own pinned memory, and the trainer may have queued one on any stream
    of any GPU that it uses."""
    for device in range(torch.cuda.device_count()):
        if torch._C._cuda_hasPrimaryContext(device):
            torch.cuda.synchronize(device)
