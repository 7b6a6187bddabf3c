"""Opening datasets."""

import codecs
import csv
import os
import pathlib
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _arguments, _core
from ._dataset import Dataset, Path, _reopen
from ._roles import checked_roles, native_roles
from ._storage import Storage
from .errors import ArgumentError
from .transforms._parsing import dtype_name

# Where iconv has another name than Python. For the rest, it takes Python's without the hyphens.
_ICONV_NAMES = {"utf-8-sig": "utf-8", "mac-roman": "macintosh", "shift_jis": "shift_jis"}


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
    classes: Iterable[str] | None = None,
    kinds: Mapping[str, str] | None = None,
    root: Path | None = None,
    suffix: str | None = None,
    separator: str | None = None,
    quoting: bool | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    storage_options: Mapping[str, Any] | None = None,
    filesystem: Any = None,
    index_dir: Path | None = None,
    split: str | None = None,
    dtype: Any = None,
    boxes: Mapping[str, str] | None = None,
    keypoints: Sequence[str] | None = None,
    per_box: Sequence[str] | None = None,
    masks: Sequence[str] | None = None,
) -> Dataset:
    """Opens LMDB, HDF5, Zarr, Parquet, Arrow, JSON Lines, COCO, YOLO, a folder, a manifest, an archive, or NumPy's or
    Megatron's files, telling which from the content.

    Args:
        source: A path or a URL, a glob, a brace range such as "{000..127}.tar", or a list of them. Several are shards,
            which are joined in natural order.
        fields: The fields to read, or a dict from new names to stored ones. In HDF5 and Zarr those may hold
            `*` and `**`.
        layout: That of an LMDB that others wrote. For YOLO, "segment" or "pose". For COCO, "upright" if its images were
            annotated as their EXIF turns them.
        cache_dir: A local folder that keeps what is read from slow storage.
        cache_size: The most that it keeps: bytes, or text such as "200GB".
        limits: Changes to the guards on size.
        seek_memory: The most that goes to remembering where the rows of JPEGs start, for those with no stored index.
        classes: The class list, so that training and validation share their numbers. A label outside it is an error.
        kinds: A field's kind where the guess is wrong: "image", "array", "text", "bytes", "path", "class", or "classes"
            for several labels as a multi-hot vector.
        root: The folder of a manifest's files. By default its own, or else the one folder beside it that holds them.
        suffix: What a manifest's ids lack to be the names of their files, such as ".jpg".
        separator: The character between a manifest's cells.
        quoting: True reads a manifest's quotes strictly as CSV has them, and False as ordinary characters.
        encoding: A manifest's, if it is not UTF-8.
        header: Whether a manifest has one.
        storage_options: `endpoint_url`, `region`, `profile` and `anon` for S3, `headers` for HTTP, and for any other
            kind of URL those of its fsspec file system.
        filesystem: An fsspec file system that holds the source.
        index_dir: Where `dl-convert --index` has stored the sources' indexes, if not beside them.
        split: Of a folder that has several, such as "train".
        dtype: Opens files of raw numbers, such as tokens, as the field `value`: one number a sample.
        boxes, keypoints, per_box, masks: Roles, as for a `Loader`, that the dataset is to have.
    """
    sources = [source] if isinstance(source, str | bytes | os.PathLike) else source
    try:
        patterns = [os.path.expanduser(os.fsdecode(each)) for each in sources]
    except TypeError:
        raise ArgumentError(f"source must be a path or a list of paths, not {source!r}.") from None
    if index_dir is not None and not _arguments.is_url(index_dir):
        index_dir = _arguments.path("index_dir", index_dir).absolute()
    root, storage = root_and_storage(patterns, root, index_dir, storage_options, filesystem)
    options = checked_options(
        fields, classes=classes, kinds=kinds, root=root, suffix=suffix, limits=limits, seek_memory=seek_memory
    ) | {
        "layout": layout,
        "cache_dir": None if cache_dir is None else _arguments.path("cache_dir", cache_dir).absolute(),
        "cache_size": None if cache_size is None else _arguments.byte_count("cache_size", cache_size),
        "separator": separator,
        "quoting": _quoting(quoting),
        "encoding": encoding,
        "header": header,
        "index_dir": _without_secrets(index_dir),
        "split": None if split is None else str(split),
        "dtype": None if dtype is None else _raw_dtype(dtype),
        **checked_roles(boxes, keypoints, per_box, masks),
    }
    return open_in(storage, [_core.without_secrets(each) for each in patterns], options, filesystem is None)


def root_and_storage(
    patterns: list[str], root: Path | None, index_dir: Path | None, storage_options: Any, filesystem: Any
) -> tuple[Path | None, Storage | None]:
    """The root as the library takes it, and the store, unless all lies on this machine."""
    places = [*patterns, *(os.fsdecode(each) for each in (root, index_dir) if each and _arguments.is_url(each))]
    has_remote_source = filesystem is not None or any(map(_arguments.is_url, patterns))
    if root is not None and not _arguments.is_url(root):
        root = _arguments.path("root", root) if has_remote_source else _root(root)
        places += [os.fspath(root)] if root.is_absolute() and filesystem is None else []
    is_remote = has_remote_source or any(map(_arguments.is_url, places))
    return root, Storage(places, storage_options, filesystem) if is_remote else None


def checked_options(
    fields: Any, *, classes: Any, kinds: Any, root: Any, suffix: Any, limits: Any, seek_memory: Any
) -> dict[str, Any]:
    """Those that `from_table` takes too, as plain values that do not depend on the working folder, for a pickle."""
    return {
        "fields": _stored_names(fields),
        "classes": None if classes is None else _class_names(classes),
        "kinds": _kinds(kinds),
        "root": _without_secrets(root),
        "suffix": suffix,
        "limits": _arguments.limit_changes(limits),
        "seek_memory": _arguments.byte_count("seek_memory", seek_memory),
    }


def open_in(storage: Storage | None, patterns: list[str], options: dict[str, Any], has_local_paths: bool) -> Dataset:
    """`open`, with its options checked. `has_local_paths` says whether a path that is no URL is this machine's."""
    settings = native_options(options, storage)
    paths: list[Any] = _core.expand_sources(patterns, settings)
    paths = [pathlib.Path(each) if has_local_paths and not _arguments.is_url(each) else each for each in paths]
    native = _core.open(paths, settings, _ScanProgress())
    has_order = options["fields"] is not None or len(native.fields()) < 2 or native.has_field_order()
    paths = [os.fspath(each.absolute()) if isinstance(each, pathlib.Path) else each for each in paths]
    return Dataset(
        native, (_reopen, (paths, options if storage is None else options | {"storage": storage})), has_order
    )


def _without_secrets(place: Any) -> Any:
    return _core.without_secrets(os.fsdecode(place)) if _arguments.is_url(place) else place


def _stored_names(fields: Any) -> dict[str, str] | None:
    if fields is None:
        return None
    new = _arguments.names("fields", fields)
    if twice := [name for name in new if new.count(name) > 1]:
        raise ArgumentError(f"The field {twice[0]!r} is asked for twice.")
    stored = _arguments.names("fields", list(fields.values())) if isinstance(fields, Mapping) else new
    return dict(zip(new, stored, strict=True))


def _class_names(classes: Any) -> list[str]:
    # The order of a set would differ from run to run.
    is_list = isinstance(classes, Iterable) and not isinstance(classes, str | bytes | set | frozenset)
    if not is_list:
        raise ArgumentError(f"classes must be a list of names, not {classes!r}.")
    return [str(name) for name in classes]


def _kinds(kinds: Any) -> dict[str, str]:
    if not isinstance(kinds, Mapping | None):
        raise ArgumentError(f'kinds must be a dict such as {{"label": "classes"}}, not {kinds!r}.')
    return {str(name): str(kind) for name, kind in (kinds or {}).items()}


def _raw_dtype(dtype: Any) -> str:
    name = dtype_name(dtype)
    if isinstance(dtype, str | np.dtype) and name != "bfloat16" and np.dtype(dtype).byteorder == ">":
        raise ArgumentError(f"Raw numbers must be little-endian, and {dtype!r} is not.")
    return name


def _root(root: Path) -> pathlib.Path:
    """One that the working folder does not have counts from the manifest's folder."""
    path = _arguments.path("root", root)
    return path.absolute() if path.is_dir() else path


def _quoting(quoting: Any) -> bool | None:
    """It also takes the constants of the csv module, and "none"."""
    if quoting is None or isinstance(quoting, bool):
        return quoting
    if quoting in (csv.QUOTE_NONE, "none"):
        return False
    if quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC):
        return True
    raise ArgumentError(f"quoting must be True, False or None, not {quoting!r}.")


def _iconv_name(encoding: str) -> str:
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        return encoding  # iconv knows some that Python does not.
    return _ICONV_NAMES.get(name, name.replace("-", "").replace("_", ""))


def native_options(options: Mapping[str, Any], storage: Storage | None) -> _core.OpenOptions:
    native = _core.OpenOptions()
    for name, stored in (options["fields"] or {}).items():
        native.add_field(name, stored)
    for name in options["classes"] or ():
        native.add_class(os.fsencode(name))
    for name, kind in options["kinds"].items():
        native.set_kind(name, kind)
    if options.get("dtype") is not None:
        native.set_dtype(options["dtype"])
    if "boxes" in options:  # Older pickles have no roles.
        native.roles = native_roles(options)
    native.set_limits(options["limits"])
    for name in ("cache_dir", "cache_size", "seek_memory", "root", "index_dir", "quoting", "split"):
        if options.get(name) is not None:
            setattr(native, name, options[name])
    native.layout = str(options.get("layout") or "")
    native.suffix = str(options["suffix"] or "")
    native.encoding = _iconv_name(str(options["encoding"])) if options.get("encoding") else ""

    separator, header = options.get("separator"), options.get("header")
    if separator is not None and not (isinstance(separator, str) and len(separator) == 1 and separator.isascii()):
        raise ArgumentError(f"separator must be one ASCII character, not {separator!r}.")
    if not isinstance(header, bool | None):
        raise ArgumentError(f"header must be True, False or None, not {header!r}.")
    native.separator, native.header = separator, header
    if storage is not None:
        native.set_file_system(storage.connect())
    return native
