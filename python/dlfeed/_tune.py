"""Finding a loader's best settings."""

import json
import shutil
import sys
from collections.abc import Iterable
from typing import Any

from . import _arguments, _core
from ._dataset import Dataset, Path
from ._loader import MOST_WORKERS, Loader


class TuneResult(dict[str, Any]):
    """What `dl-tune --json` gives. `tuning["best"]` holds options for `Loader`, and `print(tuning)` shows the table."""

    text = ""

    def __str__(self) -> str:
        return self.text


def _counts(name: str, value: int | Iterable[int] | None, least: int, most: int) -> list[int]:
    values = [] if value is None else list(value) if isinstance(value, Iterable) else [value]
    return [_arguments.whole(name, each, least, most) for each in values]


def tune(
    dataset: Dataset,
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
    it has so far.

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
    interruptions: list[BaseException] = []
    # This loader never starts. It checks the options, and keeps the callables alive.
    with Loader(dataset, sizes[0], **options) as checked:
        result = _core.tune(
            dataset._native,
            checked._options,
            workers,
            sizes,
            step,
            _arguments.real("seconds", seconds),
            bool(cold),
            interruptions,
        )
    tuning = TuneResult(json.loads(result.json()))
    tuning.text = result.text(shutil.get_terminal_size().columns)
    if page is not None:
        page.write_text(result.html(repr(dataset).strip("<>")), encoding="utf-8")
    if interruptions:
        print(tuning, file=sys.stderr)
        raise interruptions[0]
    return tuning
