"""How far the exact path has got, and that as a checkpoint."""

import dataclasses
import zlib
from collections.abc import Mapping, Sized
from typing import Any

import torch.utils.data

from ..._samplers import this_rank
from ...errors import ArgumentError
from .draws import Draws
from .fetcher import StreamState

_VERSION = 1


@dataclasses.dataclass
class Position:
    epoch: int = 0
    # Iterations of this epoch before this one.
    pass_number: int = 0
    # Batches of this iteration that have been delivered.
    batches: int = 0
    draws: Draws = dataclasses.field(default_factory=Draws)
    # Of a sampler of dlfeed's, when the iteration began.
    bookmark: Any = None
    # The indices of the latest batch; or, from a checkpoint, their checksum.
    latest_indices: Any = None
    checksum: int | None = None
    # With `in_order=False`, the numbers below `batches` of those that have not been delivered.
    overtaken: list[int] = dataclasses.field(default_factory=list)
    # For an iterable dataset with a `state_dict`: where each worker is, and whose turn is next.
    streams: list[StreamState | None] = dataclasses.field(default_factory=list)
    next_worker: int = 0


@dataclasses.dataclass
class Checkpoint:
    position: Position
    is_epoch_manual: bool
    seed: int | None


def checksum_of(indices: Any) -> int | None:
    """None for indices that are not numbers or text, whose `repr` may hold an address."""
    items = indices.tolist() if hasattr(indices, "tolist") else indices
    items = [
        each.tolist() if hasattr(each, "tolist") else each
        for each in (items if isinstance(items, list | tuple) else [items])
    ]
    return zlib.crc32(repr(items).encode()) if all(isinstance(each, int | str) for each in items) else None


def _layout_of(loader: torch.utils.data.DataLoader[Any]) -> dict[str, Any]:
    """What the count of batches means."""
    dataset = loader.dataset
    is_sized = isinstance(dataset, Sized) and not isinstance(dataset, torch.utils.data.IterableDataset)
    batch_size = getattr(loader.batch_sampler, "batch_size", None)
    return {
        "samples": len(dataset) if is_sized else None,  # type: ignore[arg-type]
        "batch_size": batch_size if isinstance(batch_size, int) else None,
        "world_size": this_rank()[1],
    }


def to_state(checkpoint: Checkpoint, loader: torch.utils.data.DataLoader[Any]) -> dict[str, Any]:
    """`torch.distributed.checkpoint` loads only the keys that a new loader's state has, and takes each from any rank.
    So the keys are always the same, and all that differs among ranks is in one tuple, which it does not look into."""
    position = checkpoint.position
    of_rank = {
        "rank": this_rank()[0],
        "draws": position.draws.as_text(),
        "checksum": position.checksum if position.latest_indices is None else checksum_of(position.latest_indices),
        "overtaken": list(position.overtaken),
        "streams": [None if each is None else each._asdict() for each in position.streams],
        "next_worker": position.next_worker,
    }
    return {
        "version": _VERSION,
        "path": "exact",
        **_layout_of(loader),
        "num_workers": loader.num_workers,
        "seed": None if checkpoint.seed is None else f"{checkpoint.seed:x}",
        "epoch": position.epoch,
        "epoch_was_set": checkpoint.is_epoch_manual,
        "pass": position.pass_number,
        "batches": position.batches,
        "sampler": position.bookmark,
        "of_rank": (of_rank,),
    }


def from_state(state: Mapping[str, Any], loader: torch.utils.data.DataLoader[Any]) -> Checkpoint:
    if not isinstance(state, Mapping) or state.get("path") != "exact":
        is_native = isinstance(state, Mapping) and "sampler_seed" in state
        cause = "it is from the native path, and this loader takes the exact one" if is_native else "it has no 'path'"
        raise ArgumentError(f"This is not the state of this kind of loader: {cause}.")
    try:
        if state["version"] > _VERSION:
            raise ArgumentError(
                f"The state has version {state['version']}, and dlfeed reads up to {_VERSION}. Upgrade dlfeed."
            )
        checkpoint = _parse(state)
        if checkpoint.position.batches > 0:
            _check_layout(state, loader, checkpoint.position)
        return checkpoint
    except ArgumentError:
        raise
    except (KeyError, TypeError, ValueError, zlib.error) as error:
        raise ArgumentError(f"This is not the state of a dlfeed loader: {error!r}.") from None


def _parse(state: Mapping[str, Any]) -> Checkpoint:
    counts = [state[name] for name in ("epoch", "pass", "batches")]
    if not all(type(count) is int and count >= 0 for count in counts):
        raise ValueError("a count is not a whole number")
    [of_rank] = state["of_rank"]
    position = Position(counts[0], counts[1], counts[2], Draws.of_text(of_rank["draws"]), state["sampler"])
    # Another rank has other indices, and another part of a stream. Its count of batches still holds here.
    if of_rank["rank"] == this_rank()[0]:
        position.checksum, position.next_worker = of_rank["checksum"], of_rank["next_worker"]
        position.overtaken = list(of_rank["overtaken"])
        position.streams = [None if each is None else StreamState(**each) for each in of_rank["streams"]]
    return Checkpoint(position, bool(state["epoch_was_set"]), None if state["seed"] is None else int(state["seed"], 16))


def _check_layout(state: Mapping[str, Any], loader: torch.utils.data.DataLoader[Any], position: Position) -> None:
    differences = {name: (state[name], value) for name, value in _layout_of(loader).items() if state[name] != value}
    if isinstance(loader.dataset, torch.utils.data.IterableDataset) and max(state["num_workers"], 1) != max(
        loader.num_workers, 1
    ):
        differences["num_workers"] = (state["num_workers"], loader.num_workers)
    if differences:
        told = " and ".join(f"{name} is {now} where it was {then}" for name, (then, now) in differences.items())
        raise ArgumentError(
            f"The state is from the middle of an epoch of another loader: {told}. To start its epoch afresh, call "
            f"set_epoch({position.epoch}) instead."
        )
