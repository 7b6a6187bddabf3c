"""Datasets, and looking at their samples."""

import functools
import operator
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _core
from ._roles import Roles, checked_roles, roles_of
from .errors import ArgumentError, Error, IndexError

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

# A column is read in pieces, between which Python sees Ctrl-C.
_COLUMN_PIECE = 16384

# A function that makes a dataset again, and its arguments.
Remake = tuple[Callable[..., "Dataset"], tuple[Any, ...]]


class Field(NamedTuple):
    """`kind` is "image", "array", "text", "text list" or "bytes". The other two describe the array that
    `dataset[i]` gives, with None for an axis that varies, and are None for the last three kinds."""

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
    """Samples by index. Get one from `open`, `from_table`, `concat`, `zip`, `windows` or `pack`.
    It is safe from many threads and after a fork, and pickles by its paths. A pickle is refused where their content
    has changed."""

    def __init__(self, native: _core.Dataset, remake: Remake, has_order: bool = True) -> None:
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

    def __reduce__(self) -> Remake:
        function, arguments = self._remake
        return (function, (*arguments, self._source_version)) if function is _reopen else self._remake

    def __repr__(self) -> str:
        return f"<dlfeed.Dataset of {len(self)} samples with {', '.join(self.fields) or 'no fields'}>"

    @property
    def fields(self) -> dict[str, Field]:
        return {name: _field(kind, dtype, shape) for name, kind, dtype, shape in self._native.fields()}

    @property
    def classes(self) -> list[str]:
        """The name of each label; empty where there are none."""
        return self._native.classes()

    @property
    def roles(self) -> Roles:
        """Which fields are `boxes`, `keypoints`, `per_box` and `masks`, as `Writer` takes them."""
        return roles_of(self._native, checked_roles())

    def key(self, index: int) -> str:
        """The sample's name, such as its file's path inside the folder that it came from."""
        return self._native.key(self._position(index))

    def column(self, name: str) -> Any:
        """One field for all samples, without reading the images beside it: an array, or a list of text or bytes."""
        starts = range(0, max(len(self), 1), _COLUMN_PIECE)
        pieces = (self._native.subset(np.arange(i, min(i + _COLUMN_PIECE, len(self)), dtype=np.uint64)) for i in starts)
        if name in self.fields and self.fields[name].kind in ("text", "text list", "bytes"):
            return [string for piece in pieces for string in piece.string_column(name)]
        return np.concatenate([piece.column(name) for piece in pieces])

    def lengths(self, name: str) -> NDArray[np.int64]:
        """For each sample, the length of an array's first axis, or of text, a list of text or bytes. Where the format
        knows that, no value is read."""
        lengths: NDArray[np.int64] = _core.lengths(self._native, name)
        return lengths

    def subset(self, indices: Iterable[int]) -> "Dataset":
        """The samples at `indices`, in that order, and repeats are allowed. Or those for which a mask is true."""
        indices = np.asarray(indices if hasattr(indices, "__array__") else list(indices))
        if indices.dtype == bool and indices.ndim == 1:
            if len(indices) != len(self):
                raise ArgumentError(
                    f"The mask has {len(indices)} entries, and the dataset has {len(self)} samples. "
                    "Give one for each, or whole numbers."
                )
            indices = np.flatnonzero(indices)
        positions = _arguments.index_array("indices", indices, len(self))
        return Dataset(self._native.subset(positions), (Dataset.subset, (self, positions)), self._has_order)

    @functools.cached_property
    def _source_version(self) -> int:
        return self._native.source_version()

    def _position(self, index: int) -> int:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"There is no sample {index}: the dataset has {len(self)}.")
        return operator.index(index) % len(self)


def _reopen(paths: list[str], options: dict[str, Any], version: int | None = None) -> Dataset:
    """Pickles refer to it by this module and name. Those of the first release have no `version`."""
    from ._open import open, open_in

    storage = options.get("storage")
    try:
        dataset = open(paths, **options) if storage is None else open_in(storage, paths, options, False)
    except Error as error:
        if storage is None or not storage.lacks_secrets:
            raise
        raise Error(
            f"{error} The dataset was opened with credentials or a filesystem, which a pickle leaves out. Open it "
            "again in this process."
        ) from None
    if version is not None and dataset._source_version != version:
        others = f" or one of {len(paths) - 1} other shards" if len(paths) > 1 else ""
        raise Error(
            f"{paths[0]}{others} has changed since this dataset was pickled, so its indices may mean other samples. "
            "Open it again. A large file that dlfeed did not write is known by its size and time, so copy that too."
        )
    return dataset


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
