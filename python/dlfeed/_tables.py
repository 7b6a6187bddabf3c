"""Datasets of tables in memory."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _core
from ._columns import table_of
from ._dataset import Dataset, Path
from ._open import checked_options, native_options, root_and_storage
from ._roles import checked_roles
from .errors import ArgumentError


def from_table(
    table: Any,
    fields: Sequence[str] | Mapping[str, str] | None = None,
    *,
    classes: Iterable[str] | None = None,
    kinds: Mapping[str, str] | None = None,
    root: Path | None = None,
    suffix: str | None = None,
    limits: Mapping[str, int] | None = None,
    seek_memory: int | str = "1GiB",
    storage_options: Mapping[str, Any] | None = None,
    boxes: Mapping[str, str] | None = None,
    keypoints: Sequence[str] | None = None,
    per_box: Sequence[str] | None = None,
    masks: Sequence[str] | None = None,
) -> Dataset:
    """A dataset of a pandas or Polars frame, an Arrow table, a Hugging Face dataset, or a dict of lists and arrays.

    Each column is a field, and one that lists image files gives those images. The keywords are `open`'s, and `root` is
    by default the working folder. The table's memory is shared where it can be, so do not change it afterwards. A
    pickle holds the whole table.
    """
    root, storage = root_and_storage([], root, None, storage_options, None)
    options = checked_options(
        fields, classes=classes, kinds=kinds, suffix=suffix, limits=limits, seek_memory=seek_memory, root=root
    )
    return _dataset_of(table, options | dict(checked_roles(boxes, keypoints, per_box, masks)), storage)


def is_table(value: Any) -> bool:
    return (
        isinstance(value, Mapping)
        or hasattr(value, "__arrow_c_stream__")
        or _is_pandas(value)
        or _is_hugging_face(value)
    )


def _is_pandas(table: Any) -> bool:
    return hasattr(table, "iloc") and hasattr(table, "columns")


def _is_hugging_face(table: Any) -> bool:
    """A dataset with a transform is code, and no table."""
    return hasattr(table, "features") and hasattr(table, "num_rows") and table.format["type"] != "custom"


def _dataset_of(table: Any, options: dict[str, Any], storage: Any) -> Dataset:
    """Pickles refer to it by this module and name."""
    native = native_options(options, storage)
    return Dataset(_native_dataset(table, native), (_dataset_of, (table, options, storage)))


def _native_dataset(table: Any, options: _core.OpenOptions) -> _core.Dataset:
    if _is_hugging_face(table):
        columns = None if table.format["output_all_columns"] else table.format["columns"]
        table = table.with_format("arrow", columns=columns)[:]
    if _is_pandas(table):
        try:
            stream = table.__arrow_c_stream__()
        except (AttributeError, ImportError, TypeError, ValueError, NotImplementedError):
            # pandas needs pyarrow for that, and pyarrow refuses cells such as arrays of two axes.
            return _core.from_arrow_arrays(table_of(_columns_of_frame(table)), options)
        return _core.from_arrow_stream(stream, options)
    if hasattr(table, "__arrow_c_stream__"):
        return _core.from_arrow_stream(table.__arrow_c_stream__(), options)
    if not isinstance(table, Mapping):
        raise ArgumentError(
            f"A table must be a data frame, an Arrow table or a dict of columns, not {type(table).__name__}."
        )
    return _core.from_arrow_arrays(table_of(table), options)


def _columns_of_frame(frame: Any) -> dict[Any, Any]:
    """With the levels of its index that have names, which Arrow would give too."""
    if not frame.columns.is_unique:
        raise ArgumentError("The frame has several columns of one name.")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return dict(frame.items()) | {name: frame.index.get_level_values(name).to_series() for name in levels}
