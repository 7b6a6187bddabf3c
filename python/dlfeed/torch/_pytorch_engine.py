"""PyTorch's own loader: for datasets that need it, and to check arguments."""

from collections.abc import Iterator
from typing import Any

import torch
import torch.utils.data

from .. import _core
from ._steps import StepReport


class Model(torch.utils.data.DataLoader[Any]):
    """It never runs. It checks PyTorch's arguments, and has the attributes that follow from them."""

    def __init__(self, dataset: Any, num_workers: int | None, **arguments: Any) -> None:
        super().__init__(
            dataset, num_workers=_core.default_workers() if num_workers is None else num_workers, **arguments
        )

    def check_worker_number_rationality(self) -> None:
        pass


class PyTorchEngine:
    def __init__(self, dataset: Any, arguments: dict[str, Any]) -> None:
        # Processes that nobody asked for could break a script, so by default there are none, unless others need them.
        needs_workers = any(
            arguments[name] for name in ("prefetch_factor", "persistent_workers", "timeout", "multiprocessing_context")
        )
        default = _core.default_workers() if needs_workers else 0
        workers = default if arguments["num_workers"] is None else arguments["num_workers"]
        arguments = arguments | {"num_workers": workers}
        self.model = torch.utils.data.DataLoader(dataset, **arguments)
        self._epoch = 0

    def iterate(self) -> Iterator[Any]:
        return iter(self.model)

    def size(self) -> int:
        return len(self.model)

    def steps(self) -> list[StepReport]:
        return []

    def epoch(self) -> int:
        return self._epoch

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch
        batches = self.model.batch_sampler
        for sampler in (batches, getattr(batches, "sampler", None), self.model.sampler):
            if sampler is not None and hasattr(sampler, "set_epoch"):
                sampler.set_epoch(epoch)
                return

    def close(self) -> None:
        self.model._iterator = None
