"""PyTorch's own loader, with the methods that dlfeed's has too."""

from typing import Any

import torch.utils.data

from .. import _core

_NEED_WORKERS = ("prefetch_factor", "persistent_workers", "timeout", "multiprocessing_context")


class PyTorchLoader(torch.utils.data.DataLoader[Any]):
    """It loads the datasets that dlfeed cannot read. For the others it only checks PyTorch's arguments, and has the
    attributes that follow from them; `uses_threads` says so."""

    def __init__(self, dataset: Any, arguments: dict[str, Any], uses_threads: bool) -> None:
        self.epoch = 0
        self._uses_threads = uses_threads
        if arguments["num_workers"] is None:
            # Processes that nobody asked for could break a script, so by default there are none.
            has_workers = uses_threads or any(arguments[name] for name in _NEED_WORKERS)
            arguments = arguments | {"num_workers": _core.default_workers() if has_workers else 0}
        super().__init__(dataset, **arguments)

    def check_worker_number_rationality(self) -> None:
        if not self._uses_threads:
            super().check_worker_number_rationality()

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch
        batches = self.batch_sampler
        for sampler in (batches, getattr(batches, "sampler", None), self.sampler):
            if sampler is not None and hasattr(sampler, "set_epoch"):
                sampler.set_epoch(epoch)
                return

    def close(self) -> None:
        self._iterator = None
