"""Datasets whose samples are made of several samples of another."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

from . import _arguments, _core
from ._dataset import Dataset
from .errors import ArgumentError

_LEAST_INT64 = -(2**63)


def _check_dataset(function: str, dataset: Any) -> None:
    if not isinstance(dataset, Dataset):
        raise ArgumentError(f"{function} needs a dataset from dlfeed.open, not {type(dataset).__name__}.")


def _offsets(offsets: Any) -> dict[str, list[int]]:
    by_field = _arguments.by_field("offsets", offsets, '{"obs": [-1, 0]}')
    for name, rows in by_field.items():
        if not isinstance(rows, Iterable):
            raise ArgumentError(f"The offsets of {name!r} must be a list, not {rows!r}.")
    return {name: [_arguments.whole("An offset", row, _LEAST_INT64) for row in rows] for name, rows in by_field.items()}


def windows(
    dataset: Dataset,
    length: int,
    stride: int | None = None,
    *,
    within: str | None = None,
    offsets: Mapping[str, Iterable[int]] | None = None,
    edge: str = "drop",
) -> Dataset:
    """Consecutive samples as one, with a new first axis. A window never crosses a shard, or an HDF5 or Zarr `*` group.

    Args:
        stride: Windows start at its multiples, counted from the start of each sequence. By default `length`.
        within: A field whose value is the same throughout a sequence, such as the episode's number.
        offsets: For a field, its rows counted from the window's start, in place of the first `length`.
        edge: "drop" leaves out a window that reaches beyond its sequence. "repeat" repeats the first or last row for
            it, and adds `<name>_valid`.
    """
    _check_dataset("windows", dataset)
    length = _arguments.whole("length", length, 1)
    stride = length if stride is None else _arguments.whole("stride", stride, 1)
    if not isinstance(within, str | None):
        raise ArgumentError(f"within must be the name of one field, not {within!r}.")
    rows = _offsets(offsets)
    repeats = _arguments.one_of("edge", edge, ("drop", "repeat")) == "repeat"
    native = _core.windows(dataset._native, length, stride, within or "", rows, repeats)
    remake = functools.partial(windows, within=within, offsets=rows, edge=edge)
    return Dataset(native, (remake, (dataset, length, stride)), dataset._has_order)


def pack(
    dataset: Dataset,
    field: str,
    length: int,
    *,
    separator: int | None = None,
    split: bool = True,
    seed: int | None = None,
    pad_value: int = 0,
) -> Dataset:
    """The documents of one field, packed into rows of `length`. `<field>_segments` numbers the pieces of a row from 1,
    and is 0 for padding. `<field>_positions` counts from 0 within each piece. Other fields are not read.

    Args:
        separator: A token that is put after each document.
        split: False keeps documents whole, by best fit, and cuts only those that are longer than a row.
        seed: Shuffles the documents first. The rows are the same in every epoch.
        pad_value: What the rest of a row is filled with.
    """
    _check_dataset("pack", dataset)
    if not isinstance(field, str):
        raise ArgumentError(f"field must be the name of one field, not {field!r}.")
    native = _core.pack(
        dataset._native,
        field,
        _arguments.whole("length", length, 1),
        None if separator is None else _arguments.whole("separator", separator, _LEAST_INT64),
        bool(split),
        None if seed is None else _arguments.seed_bits(seed),
        _arguments.whole("pad_value", pad_value, _LEAST_INT64),
    )
    remake = functools.partial(pack, separator=separator, split=split, seed=seed, pad_value=pad_value)
    return Dataset(native, (remake, (dataset, field, length)))
