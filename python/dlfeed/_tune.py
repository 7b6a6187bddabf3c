"""Finding a loader's best settings."""

import json
import os
import shutil
import sys
from collections.abc import Iterable
from typing import Any

from . import _arguments, _core
from ._dataset import Dataset, Path
from ._loader import MOST_WORKERS, Loader
from .errors import ArgumentError


class TuneResult(dict[str, Any]):
    """What `dl-tune --json` gives. `tuning["best"]` holds options for the loader, and `print(tuning)` shows the
    table."""

    text = ""

    def __str__(self) -> str:
        return self.text


def _counts(name: str, value: int | Iterable[int] | None, least: int, most: int) -> list[int]:
    values = [] if value is None else list(value) if isinstance(value, Iterable) else [value]
    return [_arguments.whole(name, each, least, most) for each in values]


def tune(
    dataset: Any,
    batch_size: int | Iterable[int] = 64,
    *,
    num_workers: int | Iterable[int] | None = None,
    step_ms: float | None = None,
    seconds: float = 20,
    cold: bool = False,
    report: Path | None = None,
    **options: Any,
) -> TuneResult:
    """Tries a `Loader` that has your `options` with other settings, and names the bottleneck. On Ctrl-C it prints what
    it has so far. For any other dataset than dlfeed's, it tries a `dlfeed.torch.DataLoader`.

    Args:
        batch_size: One, or several to compare. Workers are tried with the first.
        num_workers: The counts to try; by default they are searched for, around this rank's share of the CPUs.
        step_ms: Simulates a trainer that takes this long for a batch, to find the fewest workers that keep it fed.
        seconds: For the whole search.
        cold: Reads past the page cache.
        report: Where to write a page with charts.
    """
    sizes = _counts("batch_size", batch_size, 1, _arguments.MOST_ROWS) or [64]
    workers = _counts("num_workers", num_workers, 0, MOST_WORKERS)
    step = None if step_ms is None else _arguments.real("step_ms", step_ms) / 1000
    page = None if report is None else _arguments.path("report", report)
    seconds = _arguments.real("seconds", seconds)
    if isinstance(dataset, Dataset):
        interruptions: list[BaseException] = []
        # This loader never starts. It checks the options, and keeps the callables alive.
        with Loader(dataset, sizes[0], **options) as checked:
            result = _core.tune(
                dataset._native, checked._options, workers, sizes, step, seconds, bool(cold), interruptions
            )
        tuning, title = _result_of(result), repr(dataset).strip("<>")
    else:
        trials = _pytorch_trials(dataset, options, step or 0, seconds, cold)
        result = _core.tune_pytorch_loader(trials, workers, sizes, step, seconds)
        tuning, title, interruptions = _result_of(result), type(dataset).__name__, trials.interruptions
        _add_images(tuning, trials.images)
    if page is not None:
        page.write_text(result.html(title), encoding="utf-8")
    if interruptions:
        print(tuning, file=sys.stderr)
        raise interruptions[0]
    return tuning


def _result_of(result: _core.TuneResult) -> TuneResult:
    tuning = TuneResult(json.loads(result.json()))
    tuning.text = result.text(shutil.get_terminal_size().columns)
    return tuning


def _pytorch_trials(dataset: Any, options: dict[str, Any], step: float, seconds: float, cold: bool) -> Any:
    if isinstance(dataset, str | bytes | os.PathLike) or not (
        hasattr(dataset, "__getitem__") or isinstance(dataset, Iterable)
    ):
        raise ArgumentError(
            f"tune needs a dataset from dlfeed.open, or one of PyTorch's, not {type(dataset).__name__}."
        )
    if cold:
        raise ArgumentError("cold needs a dataset from dlfeed.open, because any other reads its files itself.")
    from .torch._tuning import Trials  # Only now, because PyTorch is optional.

    return Trials(dataset, options, step, seconds)


def _add_images(tuning: TuneResult, images: dict[str, Any] | None) -> None:
    """Says which images of the last trial were not deferred, or not to the end."""
    if images is None:
        return
    tuning["images"] = images
    for key, words in [
        ("not_deferred", "Images that were not deferred"),
        ("left_to_pillow", "Calls that Pillow finished"),
    ]:
        if images[key]:
            reasons = ", ".join(f"{reason} ({count})" for reason, count in images[key].items())
            tuning.text += f"\n{words}, beside {images['deferred']} deferred ones: {reasons}.\n"
