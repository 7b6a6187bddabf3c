"""For `python -m dlfeed.torch`: sends PyTorch's own loaders down the exact path, and reports on them at the end.

Their class stays PyTorch's, with no new attribute, so frameworks treat them as they always do.
"""

import dataclasses
import functools
import multiprocessing
import multiprocessing.util
import os
import sys
import weakref
from collections.abc import Iterator
from typing import Any

import torch.utils.data

from .._samplers import this_rank
from ..errors import Error
from ._exact import ExactEngine, ExactOptions
from ._exact.stats import Totals
from ._import_hook import when_imported


@dataclasses.dataclass
class _Record:
    dataset: str
    workers: int
    totals: Totals


_engines: weakref.WeakKeyDictionary[Any, ExactEngine] = weakref.WeakKeyDictionary()
# By process, because a forked rank inherits its parent's.
_records: dict[int, list[_Record]] = {}


class _InstallInChild:
    """A rank that `multiprocessing` spawns gets its parent's configuration pickled, and this with it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _installed, ()


def _installed() -> _InstallInChild:
    install()
    return _InstallInChild()


@functools.cache
def install() -> None:
    loader_class: Any = torch.utils.data.DataLoader
    original = loader_class.__iter__

    @functools.wraps(original)
    def iterate(loader: Any) -> Iterator[Any]:
        # A subclass with an iterator of its own, as torchdata's, is not PyTorch's loader any more.
        if type(loader)._get_iterator is not loader_class._get_iterator:
            return original(loader)  # type: ignore[no-any-return]
        if loader not in _engines:
            _engines[loader] = ExactEngine(ExactOptions())
            _add_record(_Record(_name_of(loader.dataset), loader.num_workers, _engines[loader].totals))
        return _engines[loader].iterate(loader)

    loader_class.__iter__ = iterate
    multiprocessing.current_process()._config["dlfeed"] = _InstallInChild()  # type: ignore[attr-defined]
    for package in ("lightning.fabric", "lightning_fabric", "lightning.pytorch", "pytorch_lightning"):
        when_imported(f"{package}.strategies.launchers.subprocess_script", _launch_ranks_through_us)


def _launch_ranks_through_us(module: Any) -> None:
    """Lightning starts the other ranks by running the script again."""
    original = module._basic_subprocess_cmd

    def command() -> list[str]:
        python, *script = original()
        return [python, *script] if script[:2] == ["-m", __package__] else [python, "-m", __package__, *script]

    module._basic_subprocess_cmd = command


def _name_of(dataset: Any) -> str:
    inner = getattr(dataset, "dataset", None) if isinstance(dataset, torch.utils.data.Subset) else None
    return type(dataset).__name__ if inner is None else f"a Subset of {_name_of(inner)}"


def _add_record(record: _Record) -> None:
    if os.getpid() not in _records:
        # Unlike `atexit`, this also runs in a child of `multiprocessing`. The rank is asked for while the group is
        # there.
        multiprocessing.util.Finalize(None, _print_report, args=(_rank_text(),), exitpriority=0)
    _records.setdefault(os.getpid(), []).append(record)


def _rank_text() -> str:
    try:
        rank, world_size = this_rank()
    except Error:  # The launcher's variables are incomplete, which is not this script's concern.
        return ""
    return f"rank {rank}, " if world_size > 1 else ""


def _counts_text(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} ({reason})" for reason, count in sorted(counts.items(), key=lambda item: -item[1]))


def _line_of(record: _Record) -> str:
    images = record.totals.images
    line = f"({record.dataset}, {record.workers} workers): {record.totals.samples} samples, "
    line += f"{images.deferred} images deferred"
    if images.not_deferred:
        line += f"; not deferred: {_counts_text(images.not_deferred)}"
    elif not images.deferred:
        line += "; it decodes no image file through Pillow, OpenCV or torchvision"
    if images.left_to_pillow:
        line += f"; finished by Pillow: {_counts_text(images.left_to_pillow)}"
    return line


def _print_report(rank: str) -> None:
    lines = [
        f"dlfeed: {rank}loader {number} {_line_of(record)}.\n" for number, record in enumerate(_records[os.getpid()], 1)
    ]
    print("".join(lines), end="", file=sys.stderr, flush=True)


def has_loaders() -> bool:
    return os.getpid() in _records
