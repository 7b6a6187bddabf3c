"""Asks PyTorch for this process's rank, without importing it."""

import sys


def torch_group() -> tuple[int, int] | None:
    """The rank and the world size, where `torch.distributed` is initialised."""
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not (distributed.is_available() and distributed.is_initialized()):
        return None
    return distributed.get_rank(), distributed.get_world_size()
