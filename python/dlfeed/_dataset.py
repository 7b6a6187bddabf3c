"""Opening datasets, and looking at their samples."""

import builtins
import operator
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _arguments, _core
from .errors import ArgumentError, IndexError

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

# A column is read in pieces, between which Python sees Ctrl-C.
_COLUMN_PIECE = 16384


class Field(NamedTuple):
    """`kind` is "image", "array", "text" or "bytes". The other two describe what `dataset[i]` gives, with None for an
    axis that varies, and are None for text and bytes."""

    kind: str
    dtype: np.dtype[Any] | None
    shape: tuple[int | None, ...] | None


def _field(kind: str, dtype: str, shape: list[int]) -> Field:
    if kind == "image":
        return Field(kind, np.dtype(np.uint8), (None, None, 3))
    if kind != "array":
        return Field(kind, None, None)
    return Field(kind, None if dtype == "bfloat16" else np.dtype(dtype), tuple(None if n < 0 else n for n in shape))


class Dataset:
    """Samples by index. Get one from `open`, `concat` or `zip`. It is safe from many threads and after a fork, and
    pickles by its paths."""

    def __init__(
        self, native: _core.Dataset, remake: tuple[Callable[..., "Dataset"], tuple[Any, ...]], has_order: bool = True
    ) -> None:
        self._native = native
        self._remake = remake
        self._has_order = has_order  # Someone chose the order of its fields.

    def __len__(self) -> int:
        return self._native.size()

    def __getitem__(self, index: int) -> dict[str, Any]:
        """One sample's values. Images are decoded: RGB, uint8, HWC."""
        return self._native.at(self._position(index))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[index] for index in range(len(self)))

    def __reduce__(self) -> tuple[Callable[..., "Dataset"], tuple[Any, ...]]:
        return self._remake

    def __repr__(self) -> str:
        return f"<dlfeed.Dataset of {len(self)} samples with {', '.join(self.fields) or 'no fields'}>"

    @property
    def fields(self) -> dict[str, Field]:
        return {name: _field(kind, dtype, shape) for name, kind, dtype, shape in self._native.fields()}

    @property
    def classes(self) -> list[str]:
        """The name of each label; empty where there are none."""
        return self._native.classes()

    def key(self, index: int) -> str:
        """The sample's name, such as its file's path inside the folder that it came from."""
        return self._native.key(self._position(index))

    def column(self, name: str) -> Any:
        """One field for all samples, without reading the images beside it: an array, or a list of text or bytes."""
        starts = range(0, max(len(self), 1), _COLUMN_PIECE)
        pieces = (self._native.subset(np.arange(i, min(i + _COLUMN_PIECE, len(self)), dtype=np.uint64)) for i in starts)
        if name in self.fields and self.fields[name].kind in ("text", "bytes"):
            return [string for piece in pieces for string in piece.string_column(name)]
        return np.concatenate([piece.column(name) for piece in pieces])

    def subset(self, indices: Iterable[int]) -> "Dataset":
        """The samples at `indices`, in that order. Repeats are allowed."""
        positions = _arguments.index_array("indices", indices, len(self))
        return Dataset(self._native.subset(positions), (Dataset.subset, (self, positions)), self._has_order)

    def _position(self, index: int) -> int:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"There is no sample {index}: the dataset has {len(self)}.")
        return operator.index(index) % len(self)


class _ScanProgress:
    """A line on standard error now and then, where opening takes long. Each call also lets Python see Ctrl-C."""

    def __init__(self) -> None:
        self._next = time.monotonic() + 5

    def __call__(self, entries: int) -> None:
        if time.monotonic() >= self._next:
            self._next = time.monotonic() + 10
            print(f"dlfeed is opening a dataset: {entries:,} entries so far", file=sys.stderr, flush=True)


def open(
    source: Path | Iterable[Path],
    fields: Sequence[str] | Mapping[str, str] | None = None,
    *,
    layout: str | None = None,
    cache_dir: Path | None = None,
    cache_size: int | str | None = None,
    limits: Mapping[str, int] | None = None,
    seek_memory: int | str = "1GiB",
) -> Dataset:
    """Opens LMDB, HDF5, a folder of images, a manifest, an archive or NumPy's files, telling which from the content.

    `source` is a path, a glob, or a list of them: shards, which are joined in natural order. `fields` lists the fields
    to read, or maps new names to stored ones; in HDF5 those may hold `*` and `**`. `layout` names that of an LMDB that
    others wrote. `cache_dir` is a local folder that keeps what is read from a slow mount, up to `cache_size`: bytes, or
    text such as "200GB". `limits` changes the guards on size. `seek_memory` is the most that goes to remembering where
    the rows of JPEGs start, for those with no stored seek index.
    """
    sources = [source] if isinstance(source, str | bytes | os.PathLike) else source
    try:
        patterns = [os.path.expanduser(os.fsdecode(each)) for each in sources]
    except TypeError:
        raise ArgumentError(f"source must be a path or a list of paths, not {source!r}.") from None
    new = [] if fields is None else _arguments.names("fields", fields)
    stored = _arguments.names("fields", list(fields.values())) if isinstance(fields, Mapping) else new
    choices = list(builtins.zip(new, stored, strict=True))
    changes = _arguments.limit_changes(limits)

    cache = None if cache_dir is None else _arguments.path("cache_dir", cache_dir).absolute()
    size = None if cache_size is None else _arguments.byte_count("cache_size", cache_size)
    memory = _arguments.byte_count("seek_memory", seek_memory)

    paths = _core.expand_sources(patterns)
    layout_name = "" if layout is None else str(layout)
    native = _core.open(paths, choices, changes, layout_name, cache, size, memory, _ScanProgress())
    options = {
        "fields": dict(choices) or None,
        "layout": layout,
        "cache_dir": cache,
        "cache_size": size,
        "limits": changes,
        "seek_memory": memory,
    }
    has_order = bool(choices) or len(native.fields()) < 2 or native.has_field_order()
    return Dataset(native, (_reopen, ([os.fspath(path.absolute()) for path in paths], options)), has_order)


def _reopen(paths: list[str], options: dict[str, Any]) -> Dataset:
    return open(paths, **options)


def _parts(function: str, datasets: Iterable[Dataset]) -> list[Dataset]:
    parts = [] if isinstance(datasets, Dataset) else list(datasets)
    if not parts or not all(isinstance(part, Dataset) for part in parts):
        raise ArgumentError(f"{function} takes a list of one or more dlfeed datasets.")
    return parts


def concat(datasets: Iterable[Dataset]) -> Dataset:
    """The datasets end to end. They must have the same fields, and the same classes where they name any."""
    parts = _parts("concat", datasets)
    return Dataset(_core.concat([part._native for part in parts]), (concat, (parts,)), parts[0]._has_order)


def zip(datasets: Iterable[Dataset], by: str = "position") -> Dataset:
    """The datasets side by side: by "position", or by "key", which pairs file names less their extensions. Every sample
    must have a partner in each, and no two fields may share a name."""
    parts = _parts("zip", datasets)
    by_key = _arguments.one_of("by", by, ("position", "key")) == "key"
    has_order = all(part._has_order for part in parts)
    return Dataset(_core.zip([part._native for part in parts], by_key), (zip, (parts, by)), has_order)
