"""Converting any dataset to dlfeed's own formats."""

import contextlib
import os
import pathlib
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from typing import Any, NamedTuple

from . import _arguments, _core, _sample_jobs
from ._dataset import Dataset, Path
from ._open import open
from ._roles import Roles, checked_roles
from ._tables import from_table, is_table
from ._writer import Writer
from .errors import ArgumentError, SampleError, _warn

Report = Callable[[int, int | None], None]


class Skipped(NamedTuple):
    """A bad sample that was left out. `position` is its index in the source."""

    position: int
    message: str


class Conversion(NamedTuple):
    """What `convert` has written: one path, or one for each split."""

    paths: list[pathlib.Path]
    samples: int
    skipped: list[Skipped]


class _ProgressLine:
    """Rewrites one line on a terminal, and elsewhere adds one now and then."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._start = self._last = time.monotonic()
        self._has_shown = False

    def __call__(self, done: int, total: int | None) -> None:
        now = time.monotonic()
        if now - self._last < (0.2 if self._is_terminal else 10):
            return
        self._last, self._has_shown = now, True
        line = f"dlfeed has converted {done:,}{f' of {total:,}' if total else ''} samples in {now - self._start:.0f} s"
        print(f"\r{line}\x1b[K" if self._is_terminal else line + "\n", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._is_terminal and self._has_shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def convert(
    dataset: Any,
    dest: Path,
    *,
    fields: Sequence[str] | Mapping[str, str] | None = None,
    classes: Iterable[str] | None = None,
    kinds: Mapping[str, str] | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    on_error: str = "raise",
    max_side: int | None = None,
    quality: int | None = None,
    raw: bool = False,
    repack: bool = False,
    compress: str | None = None,
    shuffle: int | None = None,
    split: Mapping[str, float] | None = None,
    seed: int = 0,
    seek_index: bool = True,
    progress: bool | Report = True,
    boxes: Mapping[str, str] | None = None,
    keypoints: Sequence[str] | None = None,
    per_box: Sequence[str] | None = None,
    masks: Sequence[str] | None = None,
) -> Conversion:
    """Does what `dl-convert` does, with its options. The result appears whole or not at all.

    Args:
        dataset: One of dlfeed's, anything that `open` or `from_table` takes, or any Python map-style dataset or
            iterable of samples that `Writer` takes.
        dest: A path that ends in .lmdb or .h5.
        fields, classes, kinds: As for `open`, `from_table` or `Writer`, whichever reads the dataset. The classes of a
            Python dataset are by default its attribute `classes`.
        boxes, keypoints, per_box, masks: Roles, which the result remembers, and which `max_side` follows.
        jobs: Threads, or forked processes for a Python map-style dataset. By default one for each CPU.
        on_error: "skip" leaves out bad samples, and those for which a Python dataset raises.
        repack: Whether to store the same pixels in the form that loads fastest.
        shuffle: The seed of a random order to store them in.
        split: Shares such as {"train": 0.9, "val": 0.1}, which are kept within each class. Each split's name takes the
            place of `{split}` in `dest`, or else comes before its extension.
        seed: For `split`, and for the global generators of forked processes.
        progress: Whether to show it on standard error, or a function of the samples done and the total, which may be
            None.
    """
    options = _core.ConvertOptions()
    options.jobs = None if jobs is None else _arguments.whole("jobs", jobs, 1, 4096)
    options.max_side = None if max_side is None else _arguments.whole("max_side", max_side, 1, 1 << 30)
    options.quality = None if quality is None else _arguments.whole("quality", quality, 1, 100)
    options.shuffle = None if shuffle is None else _arguments.whole("shuffle", shuffle, 0, 2**64 - 1)
    options.overwrite, options.raw, options.seek_index = bool(overwrite), bool(raw), bool(seek_index)
    options.repack = bool(repack)
    options.set_compression(str(compress or "none"))
    skips = _arguments.one_of("on_error", on_error, ("raise", "fail", "skip")) == "skip"
    if skips:
        options.skip_bad_samples()
    if not isinstance(split, Mapping | None):
        raise ArgumentError(f'split must be a dict such as {{"train": 0.9, "val": 0.1}}, not {split!r}.')
    shares = [(str(name), _arguments.real(f"The share of {name!r}", share)) for name, share in (split or {}).items()]
    path, seed = _arguments.path("dest", dest), _arguments.whole("seed", seed, 0, 2**64 - 1)
    _core.check_conversion(path, options, shares)

    line = _ProgressLine()
    report = progress if callable(progress) else line if progress else lambda _done, _total: None
    roles = checked_roles(boxes, keypoints, per_box, masks)
    job = _Job(path, options, shares, seed, report, roles)
    with contextlib.closing(line):
        if (source := _native_source(dataset, fields, classes, kinds, roles)) is not None:
            result = job.convert(source)
        else:
            names = None if fields is None else _arguments.names("fields", fields)
            classes = getattr(dataset, "classes", ()) if classes is None else classes
            result = job.write(dataset, _sample_jobs.Preparer(names, kinds or {}, skips), classes, compress)
    if result.skipped:
        _warn(f"{len(result.skipped)} bad sample(s) were left out of {path}. The first: {result.skipped[0].message}")
    return result


def _native_source(dataset: Any, fields: Any, classes: Any, kinds: Any, roles: Roles) -> Dataset | None:
    if isinstance(dataset, str | bytes | os.PathLike):
        return open(dataset, fields, classes=classes, kinds=kinds, **roles)
    if is_table(dataset):
        return from_table(dataset, fields, classes=classes, kinds=kinds, **roles)
    if not isinstance(dataset, Dataset):
        return None
    if fields is not None or classes is not None or kinds is not None or any(roles.values()):
        raise ArgumentError(
            "Give roles, fields, classes and kinds to dlfeed.open, for a dataset that comes from there."
        )
    return dataset


class _Job(NamedTuple):
    path: pathlib.Path
    options: _core.ConvertOptions
    shares: list[tuple[str, float]]
    seed: int
    report: Report
    roles: Roles

    def convert(self, source: Dataset) -> Conversion:
        size = len(source)
        summaries = _core.convert(
            source._native, self.path, self.options, self.shares, self.seed, lambda done: self.report(done, size)
        )
        self.report(size, size)
        skipped = sorted(Skipped(*problem) for summary in summaries for problem in summary.problems())
        return Conversion([each.path for each in summaries], sum(each.samples for each in summaries), skipped)

    def write(self, dataset: Any, preparer: _sample_jobs.Preparer, classes: Any, compress: str | None) -> Conversion:
        """Options that a Writer lacks take a second pass, over a copy beside the destination."""
        options = self.options
        recodes = options.max_side or options.quality or options.raw or options.repack
        if not (recodes or self.shares or options.shuffle is not None):
            settings: dict[str, Any] = {
                "overwrite": options.overwrite,
                "compress": compress,
                "seek_index": options.seek_index,
            }
            with Writer(self.path, classes=classes, kinds=preparer.kinds, **self.roles, **settings) as writer:
                return Conversion([self.path], *self._write_samples(dataset, preparer, writer))
        folder = next(parent for parent in self.path.absolute().parents if parent.is_dir())
        with tempfile.TemporaryDirectory(prefix=".dlfeed-", dir=folder) as temporary:
            path = pathlib.Path(temporary, "samples.lmdb")
            with Writer(path, classes=classes, kinds=preparer.kinds, seek_index=False, **self.roles) as writer:
                _, skipped = self._write_samples(dataset, preparer, writer)
            copy = open(path)
            result = self.convert(copy)
            later = [Skipped(int(copy.key(each.position)), each.message) for each in result.skipped]
        return result._replace(skipped=sorted(skipped + later))

    def _write_samples(
        self, dataset: Any, preparer: _sample_jobs.Preparer, writer: Writer
    ) -> tuple[int, list[Skipped]]:
        """Each sample's key is its index in the source."""
        jobs = self.options.jobs or _core.share_of_cpus()
        if _sample_jobs.is_map_style(dataset):
            samples = _sample_jobs.read_map_style(dataset, preparer, jobs, self.seed)
        elif isinstance(dataset, Iterable):
            samples = _sample_jobs.read_iterable(dataset, preparer, jobs)
        else:
            raise ArgumentError(
                f"dataset must be a dataset, a table, a path or an iterable, not {type(dataset).__name__}."
            )
        total = len(dataset) if isinstance(dataset, Sized) else None
        written, skipped = 0, []
        with contextlib.closing(samples):
            for index, sample in enumerate(samples):
                if isinstance(sample, _sample_jobs.Failure):
                    skipped.append(Skipped(index, sample.message))
                    continue
                try:
                    writer.write(sample, key=str(index))
                    written += 1
                except (ArgumentError, SampleError) as error:
                    if not preparer.skips_failures:
                        raise
                    skipped.append(Skipped(index, str(error)))
                self.report(index + 1, total)
            if skipped and not written:
                raise SampleError(f"Every sample is bad, so nothing was written. The first: {skipped[0].message}")
        return written, skipped
